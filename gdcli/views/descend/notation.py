"""How a descent's symbols and figures are written."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from gdcli.data.columns import Amount
from gdcli.descent.rational.arithmetic import is_readable
from gdcli.views.document import Maths
from gdcli.views.maths import joined, maths, name, number, operand
from gdcli.views.number_text import SMALL

MOST_SHOWN_VARIABLES = 6
_SPARE_DIGITS = 2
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


class Notation:
    def __init__(self, variables: Sequence[str], precision: int) -> None:
        self.variables, self.precision = variables, precision
        self.shown = range(min(len(variables), MOST_SHOWN_VARIABLES))
        self.shows_all = len(variables) <= MOST_SHOWN_VARIABLES

    def number(self, value: Amount) -> Maths:
        return number(readable(value), self._decimals(value))

    def operand(self, value: Amount) -> Maths:
        return operand(readable(value), self._decimals(value))

    def setting(self, value: Amount) -> Maths:
        return operand(readable(value), _SETTING_DIGITS)

    def rate(self, value: Amount, is_operand: bool = False) -> Maths:
        """One that was worked out. It multiplies the gradient, so it needs more digits."""
        return (operand if is_operand else number)(readable(value), self.precision + _SPARE_DIGITS)

    def vector(self, values: Iterable[Amount]) -> Maths:
        parts = [self.number(value) for value in values]
        return parts[0] if len(parts) == 1 else maths("({})", joined(", ", parts))

    def matrix(self, rows: Iterable[Iterable[Amount]]) -> list[list[Maths]]:
        return [[self.number(value) for value in row] for row in rows]

    def _decimals(self, value: Amount) -> int:
        """0.0304 has lost a digit, and a division by it would not come out as printed."""
        return self.precision + (SMALL <= abs(float(readable(value))) < 10 * SMALL)

    def entry(self, symbol: str, index: int) -> Maths:
        """One variable's entry of a vector, such as g_x. With one variable it is just g."""
        vector, variable = maths(symbol), name(self.variables[index])
        if len(self.variables) == 1:
            return vector
        return Maths(f"{vector.text}_{variable.text}", f"{vector.tex}_{{{variable.tex}}}")
