"""The start of the working: derivatives, and for a polynomial its factors, roots and minimum."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from gdcli.descent.problem.definition import Problem
from gdcli.expression.algebra.analysis import Analysis, Real, Stationary, analyse
from gdcli.expression.algebra.limits import (
    MAX_DEGREE,
    MAX_DIGITS,
    MAX_TERMS,
    MAX_VARIABLES,
    SECONDS,
    Omission,
)
from gdcli.expression.tree import Node
from gdcli.views.descend.notation import MOST_SHOWN_VARIABLES, function_name, slope_name
from gdcli.views.document import Block, Formulas, Heading, Maths, Paragraph
from gdcli.views.maths import as_on_paper, joined, maths, name, number, tree

_WHAT_A_ROOT_IS = "A root is where the function is zero, which need not be where it is least."
_ONLY_FOR_QUADRATICS = (
    "With several variables, the exact answer is worked out only for a quadratic "
    "whose gradient is zero at just one point."
)
_REASONS = {
    Omission.TOO_LARGE: f"the limits are degree {MAX_DEGREE}, {MAX_TERMS} terms, "
    f"{MAX_VARIABLES} variables and {MAX_DIGITS} digits",
    Omission.TOO_SLOW: f"gdcli gave up on them after {SECONDS} seconds",
    Omission.NOT_EXACT: "they could not be worked out exactly",
}


def algebra_blocks(problem: Problem, precision: int) -> Iterator[Block]:
    formula, derivatives = problem.formula, problem.derivatives
    variables = formula.variables
    analysis = None if formula.data else analyse(formula.tree, variables)
    if isinstance(analysis, Analysis) and isinstance(analysis.derivatives, list):
        derivatives = analysis.derivatives
    yield Heading("The derivative" if len(variables) == 1 else "The gradient")
    shown = enumerate(derivatives[:MOST_SHOWN_VARIABLES])
    yield Formulas(
        [maths("{} = {}", slope_name(variables, i), as_on_paper(slope)) for i, slope in shown]
    )
    if len(variables) > MOST_SHOWN_VARIABLES:
        yield Paragraph(f"The working shows the first {MOST_SHOWN_VARIABLES} variables.")
    if isinstance(analysis, Omission):
        yield _left_out("Factors and roots", analysis)
    elif analysis:
        yield from _factors_and_roots(analysis, variables, precision)
        yield from _stationary_points(analysis, derivatives, problem, precision)


def _left_out(parts: str, omission: Omission) -> Paragraph:
    return Paragraph(f"{parts} are left out: {_REASONS[omission]}.")


def _factors_and_roots(
    analysis: Analysis, variables: Sequence[str], precision: int
) -> Iterator[Block]:
    if isinstance(analysis.factors, Omission):
        yield _left_out("The factors", analysis.factors)
    elif analysis.factors:
        yield Heading("The factors")
        yield Formulas([maths("{} = {}", function_name(variables), as_on_paper(analysis.factors))])
    if analysis.roots is None:
        return
    yield Heading("The roots")
    if isinstance(analysis.roots, Omission):
        yield _left_out("The roots", analysis.roots)
    elif analysis.roots:
        yield Paragraph(_WHAT_A_ROOT_IS)
        yield Formulas([_equals(name(variables[0]), root, precision) for root in analysis.roots])
    else:
        yield Paragraph("There is no real root: the curve never crosses zero.")


def _stationary_points(
    analysis: Analysis, derivatives: Sequence[Node], problem: Problem, precision: int
) -> Iterator[Block]:
    if analysis.stationary is None:
        yield Paragraph(_ONLY_FOR_QUADRATICS)
        return
    variables, goal = problem.formula.variables, "maximum" if problem.maximize else "minimum"
    yield Heading(f"The exact {goal}")
    if isinstance(analysis.stationary, Omission):
        yield _left_out("The turning points", analysis.stationary)
        return
    if analysis.stationary:
        yield Paragraph(f"Where the {'derivative' if len(variables) == 1 else 'gradient'} is zero:")
        slopes = [as_on_paper(slope) for slope in derivatives]
        if len(variables) > 1:
            slopes = [maths("{} = {}", slope_name(variables, i), s) for i, s in enumerate(slopes)]
        yield Formulas(
            [
                *(maths("{} = 0", slope) for slope in slopes),
                *(_stationary_line(point, variables, precision) for point in analysis.stationary),
            ]
        )
    if not any(point.kind == goal for point in analysis.stationary):
        yield Paragraph(f"The function has no {goal}.")
    elif not any(point.kind == goal and point.is_global for point in analysis.stationary):
        yield Paragraph(
            f"There is no global {goal}: far enough out, the function passes any value."
        )


def _stationary_line(point: Stationary, variables: Sequence[str], precision: int) -> Maths:
    where = [_equals(name(v), x, precision) for v, x in zip(variables, point.point, strict=True)]
    kind = (
        "saddle point"
        if point.kind == "saddle"
        else f"{'global' if point.is_global else 'local'} {point.kind}"
    )
    return joined(",  ", [*where, _equals(maths("f"), point.value, precision), maths(kind)])


def _equals(left: Maths, value: Real, precision: int) -> Maths:
    decimal = number(value.value, precision)
    sign = "=" if math.isfinite(value.value) and Fraction(decimal.text) == value.fraction else "≈"
    if value.form is None or tree(value.form).text == decimal.text:
        return maths(f"{{}} {sign} {{}}", left, decimal)
    return maths(f"{{}} = {{}} {sign} {{}}", left, tree(value.form), decimal)
