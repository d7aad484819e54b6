"""The working for the lowest point: its algebra, its proof, and its Lagrange conditions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from gdcli.descent.problem import Problem
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import plural
from gdcli.expression.algebra import Analysis, Real, Stationary, analyse
from gdcli.expression.derivative import times, total
from gdcli.expression.polynomial import Omission
from gdcli.expression.tidy import tidy_gradient
from gdcli.expression.tree import ZERO, Node, apply, symbol
from gdcli.views.descend.notation import MOST_SHOWN_VARIABLES, Notation, function_name, slope_lines
from gdcli.views.document import Block, Cell, Formulas, Heading, Paragraph, ReportTable
from gdcli.views.maths import as_on_paper, equation, joined, maths, name, number, tree
from gdcli.views.records import Record
from gdcli.views.text import Maths

_WHAT_A_ROOT_IS = "A root is where the function is zero, which need not be where it is least."
_TESTS = {  # by the number of variables: the leading minors' names, and the rule
    1: (
        ["f''"],
        "a minimum has f'' > 0, and a maximum f'' < 0. At 0, the slope on each side decides.",
    ),
    2: (
        ["f_xx", "D"],
        "with D = f_xx f_yy - f_xy², a saddle has D < 0. "
        "If D > 0, a minimum has f_xx > 0, and a maximum f_xx < 0.",
    ),
    3: (
        ["D1", "D2", "D3"],
        "the Hessian's leading minors are all positive at a minimum, and go -, +, - at a maximum.",
    ),
}
_MOST_ROUNDS = 12  # in the table of a proof
_MOST_MULTIPLIERS = 12


def algebra_blocks(problem: Problem, precision: int) -> Iterator[Block]:
    variables, analysis = problem.formula.variables, _analysis(problem)
    derivatives = problem.derivatives
    if isinstance(analysis, Analysis) and isinstance(analysis.derivatives, list):
        derivatives = analysis.derivatives
    yield Heading("The derivative" if len(variables) == 1 else "The gradient")
    yield Formulas(slope_lines(variables, map(as_on_paper, derivatives[:MOST_SHOWN_VARIABLES])))
    if len(variables) > MOST_SHOWN_VARIABLES:
        yield Paragraph(f"The working shows the first {MOST_SHOWN_VARIABLES} variables.")
    if isinstance(analysis, Omission):
        yield _left_out("Factors and roots", analysis)
    elif analysis:
        yield from _factors_and_roots(analysis, variables, precision)
        if problem.region.is_box:
            yield from _critical_points(analysis, derivatives, problem, precision)
            yield from _candidates(analysis, problem)


def algebra_record(problem: Problem) -> Record:
    """Null where the report has none."""

    def listed(points: Sequence[Stationary] | Omission) -> list[Record] | None:
        return None if isinstance(points, Omission) else list(map(point_record, points))

    def point_record(each: Stationary) -> Record:
        point = {v: x.value for v, x in zip(problem.formula.variables, each.point, strict=True)}
        return {"point": point, "value": each.value.value, "kind": each.kind}

    analysis, inside, boundary = _analysis(problem), None, None
    if isinstance(analysis, Analysis) and problem.region.is_box:
        inside, boundary = listed(analysis.stationary), listed(analysis.boundary)
    return {"critical_points": inside, "boundary_points": boundary}


def _analysis(problem: Problem) -> Analysis | Omission | None:
    formula, region = problem.formula, problem.region
    ranges = [] if region.is_whole else list(zip(region.lows, region.highs, strict=True))
    return None if formula.data else analyse(formula.tree, formula.variables, ranges)


def _left_out(parts: str, omission: Omission) -> Paragraph:
    return Paragraph(f"{parts} are left out: {omission.value}.")


def _factors_and_roots(
    analysis: Analysis, variables: Sequence[str], precision: int
) -> Iterator[Block]:
    if isinstance(analysis.factors, Omission):
        yield _left_out("The factors", analysis.factors)
    elif analysis.factors:
        yield Heading("The factors")
        yield Formulas([equation(function_name(variables), as_on_paper(analysis.factors))])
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


def _critical_points(
    analysis: Analysis, derivatives: Sequence[Node], problem: Problem, precision: int
) -> Iterator[Block]:
    variables, goal = problem.formula.variables, "maximum" if problem.maximize else "minimum"
    points, is_whole = analysis.stationary, problem.region.is_whole
    yield Heading(f"The exact {goal}")
    if isinstance(points, Omission):
        yield _left_out("The critical points", points)
        return
    slope = "derivative" if len(variables) == 1 else "gradient"
    if points:
        yield Paragraph(f"Where the {slope} is zero{' within the bounds' * (not is_whole)}:")
        slopes = [as_on_paper(slope) for slope in derivatives]
        if len(variables) > 1:
            slopes = slope_lines(variables, slopes)
        lines = (_critical_line(point, variables, is_whole, precision) for point in points)
        yield Formulas([*(maths("{} = 0", slope) for slope in slopes), *lines])
        yield from _second_derivative_test(points, variables)
    goals = [point for point in points if point.kind in (goal, "inconclusive")]
    if not is_whole:
        yield from [Paragraph(f"The {slope} is nowhere zero within the bounds.")] * (not points)
    elif not goals:
        yield Paragraph(f"The function has no {goal}.")
    elif all(point.is_global is False for point in goals):
        yield Paragraph(
            f"There is no global {goal}: far enough out, the function passes any value."
        )


def _critical_line(
    point: Stationary, variables: Sequence[str], is_whole: bool, precision: int
) -> Maths:
    where = [_equals(name(v), x, precision) for v, x in zip(variables, point.point, strict=True)]
    kind = {"saddle": "saddle point", "inconclusive": "the test is inconclusive"}.get(
        point.kind, f"{'global' if point.is_global and is_whole else 'local'} {point.kind}"
    )
    return joined(",  ", [*where, _equals(maths("f"), point.value, precision), maths(kind)])


def _second_derivative_test(points: list[Stationary], variables: Sequence[str]) -> Iterator[Block]:
    is_plain = len(variables) == len(points) == 1 and points[0].is_global  # as in the article
    if len(variables) in _TESTS and not is_plain:
        minors, rule = _TESTS[len(variables)]
        if len(variables) == 2 and list(variables) != ["x", "y"]:
            rule += f" Here x stands for {variables[0]}, and y for {variables[1]}."
        yield Paragraph(f"The second-derivative test: {rule}")
        rows: list[list[Cell]] = [
            [*(x.value for x in (*point.point, *point.minors)), point.kind] for point in points
        ]
        yield ReportTable.of([*variables, *minors, "kind"], rows, len(variables))


def _candidates(analysis: Analysis, problem: Problem) -> Iterator[Block]:
    """The closed interval method, and its like for a rectangle."""
    inside, boundary, variables = analysis.stationary, analysis.boundary, problem.formula.variables
    if isinstance(inside, Omission) or isinstance(boundary, Omission) or not boundary:
        return
    is_interval, found = len(variables) == 1, {each.point: each for each in (*inside, *boundary)}
    places = {"corner": "end" if is_interval else "corner", "edge": "edge"}
    values = [each.value.value for each in found.values()]
    extremes = {max(values): "greatest", min(values): "least"}
    yield Heading("The candidates")
    yield Paragraph(
        "The least and the greatest value are each at a critical point, "
        + ("or at an end." if is_interval else "at a corner, or where an edge is level.")
    )
    rows: list[list[Cell]] = [
        [places.get(each.kind, "inside"), *(x.value for x in each.point), f, extremes.get(f, "")]
        for each, f in zip(found.values(), values, strict=True)
    ]
    yield ReportTable.of(["Where", *variables, "f", "value"], rows)


def _equals(left: Maths, value: Real, precision: int) -> Maths:
    decimal = number(value.value, precision)
    sign = "=" if math.isfinite(value.value) and Fraction(decimal.text) == value.fraction else "≈"
    if value.form is None or tree(value.form).text == decimal.text:
        return maths(f"{{}} {sign} {{}}", left, decimal)
    return maths(f"{{}} = {{}} {sign} {{}}", left, tree(value.form), decimal)


def proof_blocks(diagnosis: Diagnosis) -> Iterator[Block]:
    """For --global."""
    if not (
        diagnosis.lookout and diagnosis.lookout.is_asked and (survey := diagnosis.lookout.survey)
    ):
        return
    yield Heading("The search")
    if not survey.rounds:
        is_curve = len(diagnosis.run.problem.formula.variables) == 1
        yield Paragraph(
            "The function is a polynomial, so all its turning points were compared exactly."
            if is_curve
            else "The function is a quadratic, so its squares were completed exactly."
        )
        return
    sign, worse = (-1, "lower") if diagnosis.run.problem.maximize else (1, "higher")
    rounds, boxes = survey.rounds, sum(each.examined for each in survey.rounds)
    yield Paragraph(
        "The region is cut into boxes, and interval arithmetic bounds the function on each. "
        f"A box is ruled out if it is everywhere {worse} than the best point so far, slopes one "
        "way throughout, or breaks a constraint. The rest are cut again. "
        f"That took {boxes:,} {'box' if boxes == 1 else 'boxes'} in {plural(len(rounds), 'round')}."
    )
    last = len(rounds) - 1
    shown = sorted({round(last * place / (_MOST_ROUNDS - 1)) for place in range(_MOST_ROUNDS)})
    rows: list[list[Cell]] = [
        [n + 1, each.examined, each.left, sign * each.bound, sign * each.best, f"{each.gap:.1e}"]
        for n, each in enumerate(rounds)
        if n in shown
    ]
    headers = ["Round", "boxes", "left", "proved bound", "best value", "gap"]
    yield ReportTable.of(headers, rows, right_aligned=["gap"])


def condition_blocks(diagnosis: Diagnosis, precision: int) -> Iterator[Block]:
    """Lagrange's equation where the run ended, and for inequalities its KKT form."""
    problem, multipliers, landmark = (
        diagnosis.run.problem,
        diagnosis.multipliers,
        diagnosis.landmark,
    )
    variables = problem.formula.variables
    if not (landmark and diagnosis.verdict is landmark.kind and multipliers):
        return
    if len(variables) > MOST_SHOWN_VARIABLES or len(multipliers) > _MOST_MULTIPLIERS:
        yield Paragraph("The conditions are left out: there are too many to write down.")
        return
    write = Notation(diagnosis, precision)
    letters = [f"λ{n}" if len(multipliers) > 1 else "λ" for n in range(1, len(multipliers) + 1)]
    yield Heading("The Lagrange conditions")
    yield Paragraph(
        "Each constraint has a multiplier λ, which is 0 unless the constraint is active. "
        "It is what the best value gains when the constraint's right side grows by 1."
    )
    slopes = [tidy_gradient(each.constraint.gap, variables) for each in multipliers]
    sums = (total(map(times, row, map(symbol, letters))) for row in zip(*slopes, strict=True))
    equations = slope_lines(
        variables, map(as_on_paper, problem.derivatives), map(as_on_paper, sums)
    )
    yield Formulas([maths("∇f = Σ λ ∇(left - right)"), *equations])
    if any(math.isnan(each.value) for each in multipliers):
        yield Paragraph("No multipliers meet them here, as can happen at a corner or a cusp.")
        return
    pulls = [
        (each.value, wall.sign * wall.normal(landmark.point))
        for each, wall in zip(multipliers, problem.region.walls, strict=True)
        if each.value
    ]
    gradient = sum((value * normal for value, normal in pulls), np.zeros(len(variables)))
    terms = [
        maths("{} × {}", write.operand(x), write.factor(normal.tolist())) for x, normal in pulls
    ]
    balance = equation(maths("∇f"), write.vector(gradient), *[joined(" + ", terms)] * bool(terms))

    def assigned(names: Sequence[str], values: Iterable[float]) -> Maths:
        return joined(",  ", map(equation, map(name, names), map(write.number, values)))

    found = assigned(letters, (each.value for each in multipliers))
    yield Paragraph("Where the run ended:")
    yield Formulas([assigned(variables, landmark.point), balance, found])
    if any(each.constraint.relation != "=" for each in multipliers):
        yield from _kkt_blocks(diagnosis, landmark.point, write)


def _kkt_blocks(diagnosis: Diagnosis, point: Sequence[float], write: Notation) -> Iterator[Block]:
    problem = diagnosis.run.problem
    yield Heading("The KKT conditions")
    yield Paragraph(
        "Write each constraint as g ≤ 0 or g = 0. An inequality needs μ ≥ 0, and μ g = 0."
    )
    lines = [maths("∇f = Σ μ ∇g" if problem.maximize else "∇f + Σ μ ∇g = 0")]
    pairs = zip(diagnosis.multipliers, problem.region.walls, strict=True)
    for count, (each, wall) in enumerate(pairs, 1):
        sides = [each.constraint.left, each.constraint.right][:: wall.sign]
        excess = sides[0] if sides[1] is ZERO else apply("-", *sides)
        excess = apply("neg", sides[1]) if sides[0] is ZERO else excess
        figures = 0.0 if each.is_active else wall.excess(point), each.force
        template = f"g{count} = {{}} = {{}},  μ{count} = {{}}"
        lines.append(maths(template, as_on_paper(excess), *map(write.number, figures)))
    yield Formulas(lines)
