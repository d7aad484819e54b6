"""`--data`: which names of an expression are columns, and which are to be fitted."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from gdcli.data.columns import DAY, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.sources.table_file import TableFile
from gdcli.data.table import read_table
from gdcli.data.values.numbers import looks_like_number
from gdcli.descent.problem.definition import Equation, Formula
from gdcli.descent.problem.least_squares import mean_square
from gdcli.descent.problem.start import Start
from gdcli.errors import DataError, Notify, UsageError, listing, plural
from gdcli.expression.syntax.printer import name_text
from gdcli.expression.syntax.statement import Statement, parse_statement
from gdcli.expression.tree import CONSTANTS, REDUCTIONS, Node, first_reduction, names_in


def bind_formula(text: str, start: Start, file: TableFile, notify: Notify) -> Formula:
    if clashes := [name for name in start.named if name in file.names]:
        raise UsageError(f"--x0 names {listing(clashes)}, which {file.name} has as a column.")
    statement = parse_statement(text, start.named, file.names)
    left, right = _without_heading(statement, file.names)
    names = names_in(*filter(None, (left, right)))
    columns = [name for name in names if name in file.names]
    variables = [name for name in names if name not in columns]
    for name in variables:
        if name not in start.named:
            _refuse_near_match(name, file, columns)
    for name in CONSTANTS.keys() & columns:
        notify(f"'{name}' is read as the column, not as the constant.")
    equation = _equation(left, right, file, variables) if left else None
    if not equation:
        _check_loss(right, file, columns)
    if not variables:
        raise UsageError("Every name is a column, so there is nothing to fit.", "Try y = m*x + b.")
    data, lines = _read_columns(file, columns, notify)
    tree = mean_square(equation.residual) if equation else right
    return Formula(tree, variables, data, equation, file.name, lines)


def _without_heading(statement: Statement, columns: Sequence[str]) -> Statement:
    """In `J(m, b) = mean(...)`, J only names the loss."""
    left, right = statement
    names_a_loss = left and left.op == "name" and left.name not in columns
    is_loss = first_reduction(right) and not _bare_columns(right, columns)
    return Statement(None, right) if names_a_loss and is_loss else statement


def _bare_columns(tree: Node, columns: Sequence[str]) -> list[str]:
    return [name for name in names_in(tree, leaves=REDUCTIONS) if name in columns]


def _equation(left: Node, right: Node, file: TableFile, variables: Sequence[str]) -> Equation:
    for place, side in (("left", left), ("right", right)):
        if not any(name in file.names for name in names_in(side)):
            raise UsageError(
                f"The {place} side of the equation has no column of {file.name}.",
                _columns_hint(file),
            )
    is_model = [any(name in variables for name in names_in(side)) for side in (left, right)]
    return Equation(right, left) if is_model == [True, False] else Equation(left, right)


def _check_loss(tree: Node, file: TableFile, columns: Sequence[str]) -> None:
    if not columns:
        raise UsageError(f"The expression uses no column of {file.name}.", _columns_hint(file))
    if bare := _bare_columns(tree, columns):
        raise UsageError(
            f"The column {name_text(bare[0])} has a value for each row, but a loss is one number.",
            "Put mean(...) or sum(...) around it, or type an equation such as y = m*x + b.",
        )


def _refuse_near_match(name: str, file: TableFile, used: Sequence[str]) -> None:
    """A mistyped column would be fitted as a parameter, and the fit would look fine."""
    close = [column for column in file.names if _nearly_matches(name, column, column in used)]
    if close:
        best = max(close, key=lambda column: SequenceMatcher(None, name, column).ratio())
        raise UsageError(
            f"'{name}' is not a column of {file.name}. Did you mean {name_text(best)}?",
            f"If it is a parameter, give it a start: --x0 {name}=1",
        )


def _nearly_matches(name: str, column: str, column_is_used: bool) -> bool:
    typed, real = (re.sub(r"[\W_]", "", text.casefold()) for text in (name, column))
    stems = [re.fullmatch(r"(\D+)\d+", text) for text in (typed, real)]
    lost_its_power = re.fullmatch(f"{re.escape(real)}[2-9]", typed) and "_" not in name
    if typed == real or lost_its_power or (stems[0] and stems[1] and stems[0][1] == stems[1][1]):
        return True
    # Beside the column age, b_age and age0 are its parameters.
    if len(typed) < 3 or (
        column_is_used
        and re.search(r"[_\d]", name.casefold().replace(column.casefold(), ""))
        and real in typed
    ):
        return False
    part_of = typed in real and not column_is_used
    return (
        part_of
        or SequenceMatcher(None, typed, real).ratio() >= 0.75
        or sorted(typed) == sorted(real)
    )


def _read_columns(
    file: TableFile, names: Sequence[str], notify: Notify
) -> tuple[dict[str, Floats], Integers]:
    places = [file.names.index(name) for name in names]
    as_text = file.choose_all(file.options.text, "--text")
    if refused := [file.names[place] for place in places if place in as_text]:
        raise UsageError(
            f"--text keeps {listing(refused)} as text, but an expression needs numbers.",
            "Leave the column out of --text, or out of the expression.",
        )
    table = read_table(file, dict.fromkeys(places), notify)
    incomplete = np.any([column.missing for column in table.columns.values()], axis=0)
    if incomplete.all():
        raise DataError(f"{file.name} has no row with a value in each of {listing(names)}.")
    if count := int(incomplete.sum()):
        notify(f"{file.name}: left out {plural(count, 'row')} with a missing cell.")
    table = table.take(~incomplete)
    data = {}
    for column in table.columns.values():
        if isinstance(column, TextColumn):
            row = int(np.argmax([not looks_like_number(label) for label in column.labels]))
            line = table.lines[np.argmax(column.codes == row)]
            message = f"{file.locate(line, column.name)}: '{column.labels[row]}' is not a number."
            raise DataError(message, "An expression needs numbers. Code two classes as 0 and 1.")
        data[column.name] = _in_plain_units(column, notify)
    return data, table.lines


def _in_plain_units(column: NumberColumn, notify: Notify) -> Floats:
    if column.form.scale == "number":
        return column.values
    if column.form.scale == "time":
        notify(f"Column '{column.name}' counts as seconds since midnight.")
        return column.values
    notify(f"Column '{column.name}' counts as days since 1970-01-01.")
    return column.values / DAY


def _columns_hint(file: TableFile) -> str:
    return f"Its columns are {listing([name_text(name) for name in file.names], 30)}."
