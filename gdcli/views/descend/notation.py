"""How a descent's symbols and figures are written."""

import math
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Amount, Floats
from gdcli.descent.directions import Moments, Safeguard
from gdcli.descent.run import MAX_TRACED_VARIABLES
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import plural
from gdcli.expression.rational import is_readable
from gdcli.views.document import Block, Cell, Matrix, Paragraph, ReportTable, cell_text
from gdcli.views.maths import joined, maths, matrix, name, number, operand
from gdcli.views.text import SMALL, Maths

MOST_SHOWN_VARIABLES = 6
_SPARE_DIGITS = 2
_SUDDEN_FALL, _LARGEST_DUST = 1e-14, 1e-11
_SETTING_DIGITS = 10  # a rate or a constant that was typed is shown whole


def function_name(variables: Sequence[str]) -> Maths:
    if len(variables) > MOST_SHOWN_VARIABLES:
        return maths("f")
    return maths("f({})", joined(", ", [name(variable) for variable in variables]))


def slope_name(variables: Sequence[str], index: int) -> Maths:
    return maths("f'({})" if len(variables) == 1 else "∂f/∂{}", name(variables[index]))


def readable(value: Amount) -> Amount:
    """A fraction too long to read becomes a decimal."""
    return value if isinstance(value, Fraction) and is_readable(value) else float(value)


def dust_of(outcome: Diagnosis) -> set[float]:
    """The sizes of the figures that are 0 on paper, and in floats only what rounding has left.

    Such a figure is tiny, and is far smaller than the one before it in its column. A function with
    tails may truly fall like that, so there only the points are looked at.
    """
    trace = outcome.trace
    objective, memories = outcome.run.problem.precise, [e.move.state for e in trace.first]
    columns = [
        *trace.path.T,
        *np.transpose([m.m for m in memories if isinstance(m, Moments) and np.ndim(m.m)]),
    ]
    if not objective.may_hide_a_slope:
        columns += [
            np.append(trace.values, outcome.value),
            *trace.gradients.T,
            trace.slopes,
            trace.errors,
        ]
    moves = ((x, d) for e in trace.first for x, d in zip(e.point, e.move.direction, strict=False))
    dust = {abs(d) for x, d in moves if abs(d) < min(_SUDDEN_FALL * abs(x), _LARGEST_DUST)}
    for sizes in map(np.abs, columns):
        ceilings = np.minimum(_SUDDEN_FALL * sizes[:-1], _LARGEST_DUST)
        for first in np.flatnonzero(sizes[1:] < ceilings).tolist():
            dust |= {*takewhile(ceilings.item(first).__gt__, map(float, sizes[first + 1 :]))}
    return dust


class Notation:
    def __init__(
        self, variables: Sequence[str], precision: int, dust: Container[float] = ()
    ) -> None:
        self.variables, self.precision, self._dust = variables, precision, dust
        self.shown = range(min(len(variables), MOST_SHOWN_VARIABLES))
        self.shows_all = len(variables) <= MOST_SHOWN_VARIABLES

    def number(self, value: Amount) -> Maths:
        return number(self._clean(value), self._decimals(value))

    def operand(self, value: Amount) -> Maths:
        return operand(self._clean(value), self._decimals(value))

    def setting(self, value: Amount) -> Maths:
        return operand(readable(value), _SETTING_DIGITS)

    def rate(self, value: Amount, is_operand: bool = False) -> Maths:
        """One that was worked out. It multiplies the gradient, so it needs more digits."""
        return (operand if is_operand else number)(readable(value), self.precision + _SPARE_DIGITS)

    def vector(self, values: Iterable[Amount]) -> Maths:
        parts = [self.number(value) for value in values]
        return parts[0] if len(parts) == 1 else maths("({})", joined(", ", parts))

    def matrix(self, symbol: str, rows: Iterable[Iterable[Amount]]) -> Matrix:
        return Matrix(matrix(maths(symbol), [list(map(self.number, row)) for row in rows]))

    def _clean(self, value: Amount) -> Amount:
        return 0.0 if abs(value) in self._dust else readable(value)

    def _decimals(self, value: Amount) -> int:
        """0.0304 has lost a digit, and a division by it would not come out as printed."""
        return self.precision + (SMALL <= abs(float(readable(value))) < 10 * SMALL)

    def entry(self, symbol: str, index: int) -> Maths:
        """One variable's entry of a vector, such as g_x. With one variable it is just g."""
        vector, variable = maths(symbol), name(self.variables[index])
        if len(self.variables) == 1:
            return vector
        return maths("{}_{}", vector, variable)


# The table of a run's epochs.


# Characters, within which the gradient's components get columns: for two variables, and for more.
_NARROW, _WIDE = 80, 92
_MEASURED_ROWS = 50  # from all over the table
_GAP = 2

SAFEGUARDS = {
    Safeguard.DAMPED: "the full step could not be trusted, so a shorter one was taken",
    Safeguard.TURNED: "a curvature had the wrong sign, which was turned",
    Safeguard.LINEAR: "the full step failed, so only the linear parameters were solved for",
    Safeguard.STAYED: "no step gains anything, so the point stays",
    Safeguard.RESTARTED: "the formula's direction led the wrong way, so the gradient's was taken",
    Safeguard.SKIPPED: "y·s was not positive, so the estimate of the curvature was kept",
    Safeguard.PROJECTED: "the step left the region, so its nearest point was taken",
    Safeguard.EDGE: "the step went to the edge of the region, or along it",
}


class _Column(NamedTuple):
    header: str
    cell: Callable[[int], Cell]


def epoch_blocks(outcome: Diagnosis, precision: int) -> Iterator[Block]:
    if not len(trace := outcome.trace):
        return
    variables = outcome.run.problem.formula.variables
    columns = _columns(outcome, precision)
    yield ReportTable(
        [column.header for column in columns],
        len(trace),
        lambda index: [column.cell(index) for column in columns],
        right_aligned=["rate"],
    )
    if len(variables) > MAX_TRACED_VARIABLES:
        yield Paragraph(f"--format csv has all {len(variables):,} variables.")
    if used := dict.fromkeys(trace.safeguards.values()):
        yield Paragraph(" ".join(f"{word.capitalize()}: {SAFEGUARDS[word]}." for word in used))
    if trace.exact is not None and len(trace.exact) < len(trace):
        yield Paragraph(_end_of_fractions(len(trace.exact)))


def _columns(outcome: Diagnosis, precision: int) -> list[_Column]:
    variables, settings = outcome.run.problem.formula.variables, outcome.run.settings
    trace = outcome.trace
    path, exact, dust = trace.path, trace.exact or [], list(dust_of(outcome))

    def figures(header: str, decimals: Floats, fractions: Iterable[Amount] = ()) -> _Column:
        first, rest = (
            list(map(readable, fractions)),
            np.where(np.isin(np.abs(decimals), dust), 0, decimals),
        )
        return _Column(header, lambda n: first[n] if n < len(first) else rest.item(n))

    shown = list(enumerate(variables)) if len(variables) <= MAX_TRACED_VARIABLES else []
    points = [figures(x, path[:, n], (e.point[n] for e in exact)) for n, x in shown]
    slopes = [
        figures(f"∂f/∂{x}", trace.gradients[:, n], (e.gradient[n] for e in exact)) for n, x in shown
    ]
    values = figures("f", trace.values, (e.value for e in exact))
    ending = [figures("error", trace.errors, (e.error for e in exact))]
    if not (settings.fixed_rate or settings.is_damped_newton or math.isnan(trace.rates[0])):
        rates = figures("rate", trace.rates, (e.move.rate for e in exact))
        ending.append(_Column("rate", lambda n: rate_cell(rates.cell(n))))
    if trace.safeguards:
        ending.append(_Column("step", lambda n: trace.safeguards.get(n + 1, "")))
    number = _Column("Epoch", lambda n: n + 1)
    if len(variables) == 1:
        x = variables[0]
        named = [values._replace(header=f"f({x})"), slopes[0]._replace(header=f"f'({x})")]
        following = figures(f"next {x}", path[1:, 0], (e.next[0] for e in exact))
        return [number, *points, *named, following, *ending]
    length = figures("|∇f|", trace.slopes, (math.hypot(*e.gradient) for e in exact))
    # The gradient's length can be worked out from its components, so it gives way first.
    choices = [[*slopes, length], *[slopes] * (len(variables) <= 3 and not settings.gtol), [length]]
    rows = {*range(0, len(trace), 1 + len(trace) // _MEASURED_ROWS), len(trace) - 1}
    for gradient in choices:
        columns = [number, *points, values, *gradient, *ending]
        texts = ([c.header, *(cell_text(c.cell(n), precision) for n in rows)] for c in columns)
        width = sum(max(map(len, column)) + _GAP for column in texts) - _GAP
        if gradient and width <= (_NARROW if len(variables) == 2 else _WIDE):
            break
    return columns


def rate_cell(rate: Cell) -> Cell:
    """Rates span many powers of ten, so they keep their digits whatever the precision."""
    return rate if isinstance(rate, Fraction) else f"{rate:.6g}"


def _end_of_fractions(exact: int) -> str:
    extent = f"Only the first {plural(exact, 'epoch')}" if exact else "No epoch"
    return (
        f"{extent} can be shown in fractions. They need a small problem, "
        "and steps that are rational and short enough to read."
    )
