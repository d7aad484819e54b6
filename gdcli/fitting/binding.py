"""`--data`: which names of an expression are columns, and which are to be fitted."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.numbers import looks_like_number
from gdcli.data.schema import Feature, Schema, feature_of
from gdcli.data.sources import TableFile
from gdcli.data.table import Table, read_table
from gdcli.data.text import TRUTHS
from gdcli.descent.given import Start
from gdcli.descent.problem import Formula
from gdcli.errors import DataError, ExpressionError, Notify, UsageError, listing, plural, shorten
from gdcli.expression.derivative import is_linear
from gdcli.expression.parser import parse, parse_statement
from gdcli.expression.printer import name_text, to_text
from gdcli.expression.program import evaluate, per_row
from gdcli.expression.tree import CONSTANTS, REDUCTIONS, Node, names_in, symbol, walk
from gdcli.fitting.equation import Equation, standardized, with_reductions_fixed
from gdcli.fitting.fit import UNIT_NAMES, plain_unit, rows_by_label
from gdcli.fitting.losses import LOSSES, LogLoss, Sides, Weighting
from gdcli.fitting.options import FitOptions

_SHORTEST_WORD = 3  # shorter names are all alike
_ALIKE = 0.75  # as difflib measures it: `year` and `yaer`
_ERROR_BARS = re.compile(r"(sigma|σ|sd|std|stdev|err|error)(_?y)?", re.IGNORECASE)
_MOST_EXPONENT = 140  # of ten, either way. Beyond it, squared residuals overflow or become 0.


class Grouping(NamedTuple):
    column: str
    rows: Mapping[str, Integers]  # by label, in order


class _FitTable(NamedTuple):
    data: dict[str, Floats]
    lines: Integers  # of each row in the file
    features: dict[str, Feature]  # how each column was read
    grouping: Grouping | None


def bind_formula(
    text: str, start: Start, options: FitOptions, file: TableFile, notify: Notify
) -> tuple[Formula, Grouping | None]:
    if clashes := [name for name in start.named if name in file.names]:
        raise UsageError(f"--x0 names {listing(clashes)}, which {file.name} has as a column.")
    left, right = parse_statement(text, start.named, file.names)
    is_loss = right.first_reduction and not _bare_columns(right, file.names)
    if left and left.op == "name" and left.name not in file.names and is_loss:
        left = None  # in `J(m, b) = mean(...)`, J only names the loss
    names = names_in(*filter(None, (left, right)))
    columns = [name for name in names if name in file.names]
    variables = [name for name in names if name not in columns]
    for name in variables:
        if name not in start.named:
            _refuse_near_match(name, file, columns)
    for name in CONSTANTS.keys() & columns:
        notify(f"'{name}' is read as the column, not as the constant.")
    sides = _sides(left, right, file, variables) if left else None
    if sides:
        _note_error_bars(sides[1], columns, notify)
    else:
        _check_loss(right, file, columns)
        options.refuse_without_an_equation()
    if not variables:
        raise UsageError("Every name is a column, so there is nothing to fit.", "Try y = m*x + b.")
    weighting, penalty = _weighting(options, file), _penalty(options.penalty, variables)
    table = _read_columns(file, columns, weighting, options.by, notify)
    _check_sizes(sides[0] - sides[1] if sides else right, table)
    if not sides:
        tree = right + penalty if penalty else right
        return Formula(tree, variables, table.data, file.name, table.lines), table.grouping
    if weighting:
        formula = with_reductions_fixed(weighting.formula, table.data, len(table.lines))
        weighting = weighting._replace(formula=formula)
    equation = Equation(
        variables,
        table.data,
        file.name,
        table.lines,
        observed=sides[0],
        modelled=sides[1],
        loss=LOSSES[options.loss or "squared"],
        schema=_schema(sides, table, file),
        weighting=weighting,
        penalty=penalty,
        row_word=file.row_word,
    )
    if equation.loss is LogLoss:
        _check_probabilities(equation, table.lines, notify)
    return standardized(equation) if options.standardize else equation, table.grouping


def _weighting(options: FitOptions, file: TableFile) -> Weighting | None:
    flag, text = ("--sigma", options.sigma) if options.sigma else ("--weight", options.weight)
    if not text:
        return None
    if not looks_like_number(text) and (place := file.find(text)) is not None:
        return Weighting(symbol(file.names[place]), bool(options.sigma))
    left, formula = parse_statement(text, (), file.names)
    if left or not formula.uses_only(file.names):
        raise UsageError(
            f"{flag} {shorten(text)} is no column, number or formula of columns.",
            _columns_hint(file),
        )
    return Weighting(formula, bool(options.sigma))


def _penalty(text: str | None, variables: Sequence[str]) -> Node | None:
    if not text:
        return None
    penalty = parse(text, variables)
    if not (penalty.uses(variables) and penalty.uses_only(variables)) or penalty.first_reduction:
        raise ExpressionError(
            f"--penalty must be a formula of the parameters alone: {listing(variables)}.",
            text,
            0,
            "Ridge is one such as 0.1*(a^2 + b^2), and a lasso is 0.1*(|a| + |b|).",
        )
    return penalty


def _read_columns(
    file: TableFile, used: list[str], weighting: Weighting | None, by: str | None, notify: Notify
) -> _FitTable:
    names = dict.fromkeys(used + names_in(weighting.formula) if weighting else used)
    places = [file.names.index(name) for name in names]
    as_text = file.choose_all(file.options.text, "--text")
    if refused := [file.names[place] for place in places if place in as_text]:
        raise UsageError(
            f"--text keeps {listing(refused)} as text, but an expression needs numbers.",
            "Leave the column out of --text, or out of the expression.",
        )
    group = file.choose(by, "--by") if by else None
    table = read_table(file, dict.fromkeys(places if group is None else [*places, group]), notify)
    counted = {place: _truths_as_numbers(table.columns[place], notify) for place in places}
    table = replace(table, columns=table.columns | counted)
    features = {column.name: feature_of(column, place) for place, column in table.columns.items()}
    incomplete = np.any([column.missing for column in table.columns.values()], axis=0)
    if incomplete.all():
        raise DataError(f"{file.name} has no row with a value in each of {listing([*features])}.")
    if count := int(incomplete.sum()):
        notify(f"{file.name}: left out {plural(count, 'row')} with a missing cell.")
    table = table.take(~incomplete)
    data = {file.names[place]: _numbers(table, place, file, notify) for place in places}
    if weighting and not (counts := _rows_that_count(weighting, data, table, file, notify)).all():
        table, data = table.take(counts), {name: x[counts] for name, x in data.items()}
    labels = None if group is None else table.columns[group]
    grouping = None if labels is None else Grouping(labels.name, rows_by_label(labels))
    return _FitTable(data, table.lines, features, grouping)


def _numbers(table: Table, place: int, file: TableFile, notify: Notify) -> Floats:
    if isinstance(column := table.columns[place], TextColumn):
        code = int(np.argmax([not looks_like_number(label) for label in column.labels]))
        line = table.lines[np.argmax(column.codes == code)]
        raise DataError(
            f"{file.locate(line, column.name)}: '{column.labels[code]}' is not a number.",
            "An expression needs numbers. Code two classes as 0 and 1, or fit each with --by.",
        )
    if column.form.scale not in UNIT_NAMES:
        return column.values
    notify(f"Column '{column.name}' counts as {UNIT_NAMES[column.form.scale]}.")
    return column.values / plain_unit(column.form)


@np.errstate(all="ignore")
def _rows_that_count(
    weighting: Weighting, data: dict[str, Floats], table: Table, file: TableFile, notify: Notify
) -> Mask:
    """All but those whose weight is 0."""
    values = per_row(weighting.formula, data, len(table.lines))
    weights = np.sign(values) / values**2 if weighting.is_absolute else values
    flag, needed = ("--sigma", "above 0") if weighting.is_absolute else ("--weight", "of 0 or more")
    if len(bad := np.flatnonzero(~np.isfinite(weights + values) | (weights < 0))):
        message = f"{flag} needs a finite number {needed}, but it is {values[bad[0]]:g}."
        if not names_in(weighting.formula):
            raise UsageError(message)
        others = f" {plural(len(bad), 'row')} have such a value." * (len(bad) > 1)
        where = f"{file.name}, {file.row_word} {table.lines[bad[0]]}"
        raise DataError(f"{where}: {message}{others}", "Mend the row, or leave it out.")
    if not weights.any():
        raise DataError(f"{file.name}: every row has a weight of 0.")
    if count := np.count_nonzero(weights == 0):
        notify(f"{file.name}: left out {plural(int(count), 'row')} with a weight of 0.")
    return weights > 0


def _truths_as_numbers(column: Column, notify: Notify) -> Column:
    """A column of yes and no, or of True and False, is 1 and 0."""
    if isinstance(column, NumberColumn):
        return column
    words, (true, false) = [label.casefold() for label in column.labels], TRUTHS
    if not {*words} <= {*true, *false}:
        return column
    counts = (f"{label} as {int(label.casefold() in true)}" for label in column.labels)
    notify(f"Column '{column.name}' counts {' and '.join(counts)}.")
    values = np.array([*(word in true for word in words), np.nan])  # a missing cell's code is -1
    return NumberColumn(column.name, values[column.codes])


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
    stems = [re.fullmatch(r"(\D+)(\d+)", text) for text in (typed, real)]
    is_another_number = stems[0] and stems[1] and stems[0][1] == stems[1][1]  # x3 beside x1
    lacks_its_caret = re.fullmatch(f"{re.escape(real)}[2-9]", typed) and "_" not in name  # x2
    if typed == real or is_another_number or lacks_its_caret:
        return True
    if stems[0] and stems[1] and stems[0][2] == stems[1][2]:  # w100 is no nearer x100 than w is x
        typed, real = stems[0][1], stems[1][1]
    addition = name.casefold().replace(column.casefold(), "")
    is_named_after_it = column_is_used and real in typed and re.search(r"[_\d]", addition)  # b_age
    if len(typed) < _SHORTEST_WORD or is_named_after_it:
        return False
    is_cut_short = typed in real and not column_is_used
    is_alike = SequenceMatcher(None, typed, real).ratio() >= _ALIKE
    return is_cut_short or is_alike or sorted(typed) == sorted(real)


def _bare_columns(tree: Node, columns: Sequence[str]) -> list[str]:
    return [name for name in names_in(tree, leaves=REDUCTIONS) if name in columns]


def _sides(left: Node, right: Node, file: TableFile, variables: Sequence[str]) -> Sides:
    for place, side in (("left", left), ("right", right)):
        if not side.uses(file.names):
            raise UsageError(
                f"The {place} side of the equation has no column of {file.name}.",
                _columns_hint(file),
            )
    return (right, left) if left.uses(variables) and not right.uses(variables) else (left, right)


def _note_error_bars(modelled: Node, columns: Sequence[str], notify: Notify) -> None:
    """A peak's width is often called sigma, and so is the column of each row's error."""
    used = [name for name in names_in(modelled) if name in columns]
    for name in filter(_ERROR_BARS.fullmatch, used if len(used) > 1 else ()):
        notify(f"'{name}' is read as the column. If it is a parameter, give it another name.")


def _check_loss(tree: Node, file: TableFile, columns: Sequence[str]) -> None:
    if not columns:
        raise UsageError(f"The expression uses no column of {file.name}.", _columns_hint(file))
    if bare := _bare_columns(tree, columns):
        raise UsageError(
            f"The column {name_text(bare[0])} has a value for each row, but a loss is one number.",
            "Put mean(...) or sum(...) around it, or type an equation such as y = m*x + b.",
        )


def _check_sizes(tree: Node, table: _FitTable) -> None:
    """Of the data in each difference, since a loss squares those."""
    for side in (side for node in walk(tree) if node.op == "-" for side in node.args):
        if not (side.uses(table.data) and side.uses_only(table.data)):
            continue
        size = float(np.abs(evaluate(side, table.data, len(table.lines))).max())
        if 0 < size < math.inf and abs(exponent := round(math.log10(size))) > _MOST_EXPONENT:
            text = shorten(to_text(side) or "")
            extreme, sign = ("small", "*") if exponent < 0 else ("large", "/")
            raise DataError(
                f"{text} is about 1e{exponent}, which is too {extreme} to square in a loss.",
                f"Change its unit: type ({text}){sign}1e{abs(exponent)} in its place.",
            )


def _check_probabilities(equation: Equation, lines: Integers, notify: Notify) -> None:
    if not equation.predicts_data:
        raise UsageError("--loss log needs a left side with no parameter, which is 0 or 1.")
    diagnoses = per_row(equation.observed, equation.data, len(lines))
    if len(others := np.flatnonzero((diagnoses != 0) & (diagnoses != 1))):
        left, row = shorten(to_text(equation.observed) or ""), others[0]
        raise DataError(
            f"{equation.source}, {equation.row_word} {lines[row]}: {left} is {diagnoses[row]:g}, "
            "but --loss log needs 0 or 1.",
            "Code the two classes as 0 and 1, or leave out --loss.",
        )
    if is_linear(equation.modelled, equation.variables):
        notify(
            "--loss log takes the right side as a probability. "
            "For logistic regression, put sigmoid(...) around it."
        )


def _schema(sides: Sides, table: _FitTable, file: TableFile) -> Schema:
    """Of y/x = a + b*x, the target is y, since new rows need not have it."""
    left, right = ([table.features[n] for n in names_in(side) if n in table.data] for side in sides)
    target = min(left, key=right.__contains__)
    by = table.grouping and table.grouping.column
    others = (each for each in table.features.values() if each != target or each.name == by)
    layout = file.layout
    return Schema(
        target,
        (),
        tuple(dict.fromkeys([*right, *others])),
        len(file.names),
        layout.has_header,
        layout.delimiter,
        file.options.missing,
    )


def _columns_hint(file: TableFile) -> str:
    return f"Its columns are {listing([name_text(name) for name in file.names], 30)}."
