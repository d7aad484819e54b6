"""How one step's rate was found."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from gdcli.data.columns import Amount
from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.problem.definition import Problem
from gdcli.descent.rates.backtracking import Attempts
from gdcli.descent.rates.doubling import Halving
from gdcli.descent.rates.exact import SlopeVanishes
from gdcli.descent.worksheet import line_formulas, line_polynomial
from gdcli.errors import plural
from gdcli.views.descend.epochs import rate_cell
from gdcli.views.descend.notation import Notation, readable
from gdcli.views.document import Block, Cell, Formulas, Maths, Paragraph, ReportTable
from gdcli.views.maths import as_on_paper, joined, maths, number

_LONGEST_FORMULA = 240  # characters


def halving_blocks(epoch: Epoch) -> Iterator[Block]:
    if not isinstance(epoch.move.search, Halving):
        return
    first, rate = epoch.move.search.first_rate, epoch.move.rate
    outcome = "which gained" if first == rate else f"and halved it to {rate:.6g} to gain"
    yield Paragraph(f"The line search tried α = {first:.6g}, {outcome} enough.")


def search_blocks(problem: Problem, step: Epoch, sign: int, write: Notation) -> Iterator[Block]:
    """`step` is in terms of the objective, which is minimised. φ is `sign` times that."""
    if isinstance(step.move.search, Attempts):
        yield from _backtracking(step, step.move.search, sign, write)
    elif isinstance(step.move.search, SlopeVanishes) and any(step.move.direction):
        exact, decimal = write.rate(step.move.rate), write.rate(float(step.move.rate))
        equals = "=" if Fraction(decimal.text) == step.move.rate else "≈"
        solution = maths(
            "α = {}" if exact == decimal else f"α = {{}} {equals} {{}}", exact, decimal
        )
        yield Formulas([*_equation(problem, step, sign, write), solution])


def _backtracking(step: Epoch, attempts: Attempts, sign: int, write: Notation) -> Iterator[Block]:
    slope = -sum(g * d for g, d in zip(step.gradient, step.move.direction, strict=True))
    start = write.number(sign * step.value), write.number(sign * slope)
    yield Formulas([maths("φ(0) = {},  φ'(0) = {}", *start)])
    rows: list[list[Cell]] = []
    for rate, value, bound in attempts.kept:
        sides = readable(sign * value), readable(sign * bound)
        rows.append([rate_cell(readable(rate)), *sides, "yes" if value <= bound else "no"])
    headers = ["α", "φ(α)", "φ(0) + c α φ'(0)", "holds"]
    yield ReportTable.of(headers, rows, right_aligned=["α"])
    if left_out := attempts.tried - len(rows):
        yield Paragraph(f"Before the last, {plural(left_out, 'more rate')} failed.")


def _equation(problem: Problem, step: Epoch, sign: int, write: Notation) -> list[Maths]:
    """φ multiplied out if it is a polynomial, and otherwise with the line put in."""
    if polynomial := line_polynomial(problem, step.point, step.move.direction):
        polynomial = [sign * factor for factor in polynomial]
        slopes = [power * factor for power, factor in enumerate(polynomial)][1:]
        sides = [_polynomial(polynomial, write), _polynomial(slopes, write)]
    elif not problem.formula.data:
        point, direction = (
            [float(number(float(x), write.precision).text) for x in vector]
            for vector in (step.point, step.move.direction)
        )
        sides = list(map(as_on_paper, line_formulas(problem, point, direction, sign)))
    else:
        sides = []
    if not sides or max(len(side.text) for side in sides) > _LONGEST_FORMULA:
        return [maths("φ'(α) = 0")]
    return [maths("φ(α) = {}", sides[0]), maths("φ'(α) = {} = 0", sides[1])]


def _polynomial(factors: Sequence[Amount], write: Notation) -> Maths:
    """From the highest power down."""
    parts: list[Maths] = []
    for power, factor in reversed(list(enumerate(factors))):
        if not factor:
            continue
        sign = ("- " if factor < 0 else "+ ") if parts else "-" * (factor < 0)
        size = (write.operand if power else write.number)(-factor if factor < 0 else factor)
        size = Maths("", "") if power and factor in (1, -1) else size
        gap = " " * (power > 0 and "e" in size.text)
        rate = ["", "α", "α²", "α^{}"][min(power, 3)]
        parts.append(maths(f"{sign}{{}}{gap}{rate}", size, number(Fraction(power))))
    return joined(" ", parts) if parts else maths("0")
