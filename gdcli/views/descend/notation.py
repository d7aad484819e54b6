"""How a descent's symbols and figures are written."""

from collections.abc import Container, Iterable, Sequence
from fractions import Fraction
from itertools import takewhile

import numpy as np

from gdcli.data.columns import Amount
from gdcli.descent.directions import Moments, Safeguard
from gdcli.descent.objective import Point
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import listing
from gdcli.expression.rational import is_readable
from gdcli.views.document import Cell, Matrix
from gdcli.views.maths import equation, joined, maths, matrix, name, number, operand
from gdcli.views.text import DEFAULT_PRECISION, SMALL, Maths, brief

MOST_SHOWN_VARIABLES = 6
_MOST_NAMED = 10  # variables, in a sentence
_SPARE_DIGITS = 2
_SUDDEN_FALL, _LARGEST_DUST = 1e-14, 1e-11
_SETTING_DIGITS = 10  # a rate or a constant that was typed is shown whole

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


def function_name(variables: Sequence[str]) -> Maths:
    if len(variables) > MOST_SHOWN_VARIABLES:
        return maths("f")
    return maths("f({})", joined(", ", map(name, variables)))


def slope_name(variables: Sequence[str], index: int) -> Maths:
    return maths("f'({})" if len(variables) == 1 else "∂f/∂{}", name(variables[index]))


def slope_lines(variables: Sequence[str], *sides: Iterable[Maths]) -> list[Maths]:
    """∂f/∂x = ... for the first variables. Each of the `sides` has a part for each of those."""
    lines = enumerate(zip(*sides, strict=True))
    return [equation(slope_name(variables, index), *parts) for index, parts in lines]


def point_text(variables: Sequence[str], point: Point, precision: int = DEFAULT_PRECISION) -> str:
    pairs = zip(variables, point, strict=True)
    return listing([f"{name} = {brief(x, precision)}" for name, x in pairs], _MOST_NAMED)


def readable(value: Amount) -> Amount:
    """A fraction too long to read becomes a decimal."""
    return value if isinstance(value, Fraction) and is_readable(value) else float(value)


def dust_of(diagnosis: Diagnosis) -> set[float]:
    """The sizes of the figures that are 0 on paper, and in floats only what rounding has left.

    Such a figure is tiny, and is far smaller than the one before it in its column. A function with
    tails may truly fall like that, so there only the points are looked at.
    """
    trace = diagnosis.trace
    memories = (epoch.move.state for epoch in trace.first)
    momenta = np.transpose([x.m for x in memories if isinstance(x, Moments) and np.ndim(x.m)])
    columns = [*trace.path.T, *momenta]
    if not diagnosis.run.problem.precise.may_hide_a_slope:
        values = np.append(trace.values, diagnosis.value)
        columns += [values, *trace.gradients.T, trace.slopes, trace.errors]
    moves = ((x, d) for e in trace.first for x, d in zip(e.point, e.move.direction, strict=False))
    dust = {abs(d) for x, d in moves if abs(d) < min(_SUDDEN_FALL * abs(x), _LARGEST_DUST)}
    for sizes in map(np.abs, columns):
        ceilings = np.minimum(_SUDDEN_FALL * sizes[:-1], _LARGEST_DUST)
        for first in np.flatnonzero(sizes[1:] < ceilings).tolist():
            dust |= {*takewhile(ceilings.item(first).__gt__, map(float, sizes[first + 1 :]))}
    return dust


class Notation:
    def __init__(self, diagnosis: Diagnosis, precision: int, dust: Container[float] = ()) -> None:
        self.variables = variables = diagnosis.run.problem.formula.variables
        self.precision, self._dust = precision, dust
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

    def factor(self, values: Sequence[Amount]) -> Maths:
        """A vector beside an operator."""
        return self.vector(values) if len(values) > 1 else self.operand(values[0])

    def matrix(self, symbol: str, rows: Iterable[Iterable[Amount]]) -> Matrix:
        return Matrix(matrix(maths(symbol), [list(map(self.number, row)) for row in rows]))

    def _clean(self, value: Amount) -> Amount:
        return 0.0 if abs(value) in self._dust else readable(value)

    def _decimals(self, value: Amount) -> int:
        """0.0304 has lost a digit, and a division by it would not come out as printed."""
        return self.precision + (SMALL <= abs(float(readable(value))) < 10 * SMALL)

    def entry(self, symbol: str, index: int) -> Maths:
        """One variable's entry of a vector, such as g_x. With one variable it is just g."""
        if len(self.variables) == 1:
            return maths(symbol)
        return maths("{}_{}", maths(symbol), name(self.variables[index]))


def rate_cell(rate: Cell) -> Cell:
    """Rates span many powers of ten, so they keep their digits whatever the precision."""
    return rate if isinstance(rate, Fraction) else f"{rate:.6g}"
