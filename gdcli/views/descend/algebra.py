"""The start of the working: derivatives, and for a polynomial its factors, roots and minimum."""

from collections.abc import Iterator, Sequence

from gdcli.descent.problem.definition import Problem
from gdcli.expression.polynomial import (
    MAX_DEGREE,
    MAX_TERMS,
    MAX_VARIABLES,
    Analysis,
    Exact,
    Stationary,
    TooLargeError,
    analyse,
)
from gdcli.views.descend.report import MOST_SHOWN_VARIABLES, function_name, slope_name
from gdcli.views.document import Block, Formulas, Heading, Maths, Paragraph
from gdcli.views.maths import as_on_paper, joined, maths, name, number, tree


def algebra_blocks(problem: Problem, precision: int) -> Iterator[Block]:
    formula = problem.formula
    variables, too_large = formula.variables, False
    try:
        analysis = None if formula.data else analyse(formula.tree, variables)
    except TooLargeError:
        analysis, too_large = None, True
    derivatives = (analysis and analysis.derivatives) or problem.derivatives
    yield Heading("The derivative" if len(variables) == 1 else "The gradient")
    shown = enumerate(derivatives[:MOST_SHOWN_VARIABLES])
    yield Formulas(
        [maths("{} = {}", slope_name(variables, i), as_on_paper(slope)) for i, slope in shown]
    )
    if len(variables) > MOST_SHOWN_VARIABLES:
        yield Paragraph(f"The working shows the first {MOST_SHOWN_VARIABLES} variables.")
    if too_large:
        limits = f"degree {MAX_DEGREE}, {MAX_TERMS} terms and {MAX_VARIABLES} variables"
        yield Paragraph(f"Factors and roots are worked out up to {limits}.")
    if analysis:
        yield from _factors_and_roots(analysis, variables, precision)
        yield from _stationary_points(analysis, variables, problem.maximize, precision)


def _factors_and_roots(
    analysis: Analysis, variables: Sequence[str], precision: int
) -> Iterator[Block]:
    if analysis.factors:
        yield Heading("The factors")
        yield Formulas([maths("{} = {}", function_name(variables), as_on_paper(analysis.factors))])
    if analysis.roots is None:
        return
    yield Heading("The roots")
    if not analysis.roots:
        yield Paragraph("There is no real root: the curve never crosses zero.")
        return
    yield Paragraph("A root is where the function is zero, which need not be where it is least.")
    yield Formulas([_equals(name(variables[0]), root, precision) for root in analysis.roots])


def _stationary_points(
    analysis: Analysis, variables: Sequence[str], maximize: bool, precision: int
) -> Iterator[Block]:
    if analysis.stationary is None:
        yield Paragraph("An exact point is given only for a quadratic with a single flat point.")
        return
    goal = "maximum" if maximize else "minimum"
    yield Heading(f"The exact {goal}")
    if analysis.stationary:
        yield Paragraph(f"Where the {'derivative' if len(variables) == 1 else 'gradient'} is zero:")
        slopes = enumerate(analysis.derivatives)
        yield Formulas(
            [
                *(maths("{} = 0", as_on_paper(slope)) for _, slope in slopes),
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


def _equals(left: Maths, value: Exact, precision: int) -> Maths:
    decimal = number(value.value, precision)
    sign = "=" if float(decimal.text) == value.value else "≈"
    if value.form is None or tree(value.form).text == decimal.text:
        return maths(f"{{}} {sign} {{}}", left, decimal)
    return maths(f"{{}} = {{}} {sign} {{}}", left, tree(value.form), decimal)
