"""`--data`: which names of an expression are columns, and which are to be fitted."""

import math
from collections.abc import Sequence

import numpy as np

from gdcli.data.sources.table_file import TableFile
from gdcli.data.trained.schema import Schema
from gdcli.descent.problem.definition import Equation, Formula
from gdcli.descent.problem.least_squares import linear_parameters, mean_square
from gdcli.descent.problem.losses import Loss, log_loss, needs_an_equation
from gdcli.descent.problem.start import Start
from gdcli.descent.problem.table.columns import FitTable, read_columns
from gdcli.descent.problem.table.near_matches import refuse_near_match
from gdcli.errors import DataError, Notify, UsageError, listing, shorten
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.syntax.printer import name_text, to_text
from gdcli.expression.syntax.statement import Statement, parse_statement
from gdcli.expression.tree import CONSTANTS, REDUCTIONS, Node, first_reduction, names_in, walk

_MOST_EXPONENT = 140  # of ten, either way. Beyond it, squared residuals overflow or become 0.


def bind_formula(
    text: str, start: Start, loss: Loss | None, file: TableFile, notify: Notify
) -> Formula:
    if clashes := [name for name in start.named if name in file.names]:
        raise UsageError(f"--x0 names {listing(clashes)}, which {file.name} has as a column.")
    statement = parse_statement(text, start.named, file.names)
    left, right = _without_heading(statement, file.names)
    names = names_in(*filter(None, (left, right)))
    columns = [name for name in names if name in file.names]
    variables = [name for name in names if name not in columns]
    for name in variables:
        if name not in start.named:
            refuse_near_match(name, file, columns)
    for name in CONSTANTS.keys() & columns:
        notify(f"'{name}' is read as the column, not as the constant.")
    equation = _equation(left, right, file, variables) if left else None
    if not equation:
        _check_loss(right, file, columns)
        if loss:
            raise needs_an_equation()
    if not variables:
        raise UsageError("Every name is a column, so there is nothing to fit.", "Try y = m*x + b.")
    table = read_columns(file, columns, notify)
    _check_sizes(equation.residual if equation else right, table)
    if not equation:
        return Formula(right, variables, table.data, None, file.name, table.lines)
    tree = mean_square(equation.residual)
    if loss is Loss.LOG:
        _check_probabilities(equation, variables, table, file, notify)
        tree = log_loss(*equation)
    return Formula(
        tree,
        variables,
        table.data,
        equation,
        file.name,
        table.lines,
        loss=loss or Loss.SQUARED,
        schema=_schema(equation, table, file),
    )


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


def _check_sizes(tree: Node, table: FitTable) -> None:
    """Of the data in each difference, since a loss squares those."""
    for side in (side for node in walk(tree) if node.op == "-" for side in node.args):
        if not ((names := names_in(side)) and table.data.keys() >= {*names}):
            continue
        size = float(np.abs(evaluate(side, table.data, len(table.lines))).max())
        if 0 < size < math.inf and abs(exponent := round(math.log10(size))) > _MOST_EXPONENT:
            text = shorten(to_text(side) or "")
            extreme, sign = ("small", "*") if exponent < 0 else ("large", "/")
            raise DataError(
                f"{text} is about 1e{exponent}, which is too {extreme} to square in a loss.",
                f"Change its unit: type ({text}){sign}1e{abs(exponent)} in its place.",
            )


def _check_probabilities(
    equation: Equation, variables: Sequence[str], table: FitTable, file: TableFile, notify: Notify
) -> None:
    if not table.data.keys() >= {*names_in(equation.observed)}:
        raise UsageError("--loss log needs a left side with no parameter, which is 0 or 1.")
    outcomes = np.broadcast_to(evaluate(equation.observed, table.data), len(table.lines))
    if len(others := np.flatnonzero((outcomes != 0) & (outcomes != 1))):
        left, row = shorten(to_text(equation.observed) or ""), others[0]
        raise DataError(
            f"{file.name}, {file.row_word} {table.lines[row]}: {left} is {outcomes[row]:g}, "
            "but --loss log needs 0 or 1.",
            "Code the two classes as 0 and 1, or leave out --loss.",
        )
    if len(linear_parameters(equation.modelled, variables)) == len(variables):
        notify(
            "--loss log takes the right side as a probability. "
            "For logistic regression, put sigmoid(...) around it."
        )


def _schema(equation: Equation, table: FitTable, file: TableFile) -> Schema:
    """Of y/x = a + b*x, the target is y, since new rows need not have it."""
    left, right = (
        [table.features[n] for n in names_in(side) if n in table.data] for side in equation
    )
    target = min(left, key=right.__contains__)
    layout = file.layout
    return Schema(
        target,
        (),
        tuple(right),
        len(file.names),
        layout.has_header,
        layout.delimiter,
        file.options.missing,
    )


def _columns_hint(file: TableFile) -> str:
    return f"Its columns are {listing([name_text(name) for name in file.names], 30)}."
