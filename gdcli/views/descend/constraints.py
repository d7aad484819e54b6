"""A region in the report: its constraints, their multipliers, and the conditions that give them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gdcli.descent.problem import Multiplier
from gdcli.descent.region import Constraint, Region
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.expression.derivative import times, total
from gdcli.expression.tidy import tidy_gradient
from gdcli.expression.tree import ZERO, apply, symbol
from gdcli.views.descend.notation import MOST_SHOWN_VARIABLES, Notation, slope_name
from gdcli.views.document import Block, Cell, Formulas, Heading, Paragraph, ReportTable
from gdcli.views.maths import as_on_paper, joined, maths, name, tree
from gdcli.views.records import Record
from gdcli.views.text import Maths

_SIGNS = {"=": "=", "<=": "≤", ">=": "≥"}
_MOST_WORKED = 12  # constraints and bounds


def region_facts(region: Region) -> Iterator[tuple[str, Maths]]:
    yield from (("Subject to", _written(constraint)) for constraint in region.constraints)
    bounds = [_written(wall.constraint) for wall in region.walls[len(region.constraints) :]]
    if bounds:
        more = [maths("...")] * (len(bounds) > _MOST_WORKED)
        yield "Bounds", joined(",  ", [*bounds[:_MOST_WORKED], *more])


def constraint_records(outcome: Diagnosis) -> list[Record]:
    return [
        {"text": each.constraint.text, "is_active": each.is_active, "multiplier": each.value}
        for each in _typed(outcome)
    ]


def multiplier_blocks(outcome: Diagnosis) -> Iterator[Block]:
    if outcome.verdict is outcome.goal and (typed := _typed(outcome)):
        rows: list[list[Cell]] = [
            [each.constraint.text, "yes" if each.is_active else "no", each.value] for each in typed
        ]
        yield ReportTable.of(["Constraint", "active", "multiplier"], rows)


def condition_blocks(outcome: Diagnosis, precision: int) -> Iterator[Block]:
    """Lagrange's equation where the run ended, and for inequalities its KKT form."""
    problem, multipliers, landmark = outcome.run.problem, outcome.multipliers, outcome.landmark
    variables = problem.formula.variables
    if not (landmark and outcome.verdict is landmark.kind and multipliers):
        return
    if len(variables) > MOST_SHOWN_VARIABLES or len(multipliers) > _MOST_WORKED:
        yield Paragraph("The conditions are left out: there are too many to write down.")
        return
    write = Notation(variables, precision)
    letters = [f"λ{n}" if len(multipliers) > 1 else "λ" for n in range(1, len(multipliers) + 1)]
    yield Heading("The Lagrange conditions")
    yield Paragraph(
        "Each constraint has a multiplier λ, which is 0 unless the constraint is active. "
        "It is what the best value gains when the constraint's right side grows by 1."
    )
    slopes = [tidy_gradient(each.constraint.gap, variables) for each in multipliers]
    sums = (total(map(times, row, map(symbol, letters))) for row in zip(*slopes, strict=True))
    equations = (
        maths("{} = {} = {}", slope_name(variables, n), as_on_paper(slope), as_on_paper(right))
        for n, (slope, right) in enumerate(zip(problem.derivatives, sums, strict=True))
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
        maths("{} × {}", write.operand(x), _bracketed(normal.tolist(), write))
        for x, normal in pulls
    ]
    place = (
        maths("{} = {}", name(x), write.number(at))
        for x, at in zip(variables, landmark.point, strict=True)
    )
    balance = joined(
        " = ", [maths("∇f"), write.vector(gradient), *[joined(" + ", terms)] * bool(terms)]
    )
    values = (
        maths("{} = {}", name(k), write.number(m.value))
        for k, m in zip(letters, multipliers, strict=True)
    )
    yield Paragraph("Where the run ended:")
    yield Formulas([joined(",  ", list(place)), balance, joined(",  ", list(values))])
    if any(each.constraint.relation != "=" for each in multipliers):
        yield from _kkt_blocks(outcome, landmark.point, write)


def _kkt_blocks(outcome: Diagnosis, point: Sequence[float], write: Notation) -> Iterator[Block]:
    problem = outcome.run.problem
    yield Heading("The KKT conditions")
    yield Paragraph(
        "Write each constraint as g ≤ 0 or g = 0. An inequality needs μ ≥ 0, and μ g = 0."
    )
    lines = [maths("∇f = Σ μ ∇g" if problem.maximize else "∇f + Σ μ ∇g = 0")]
    for count, (each, wall) in enumerate(
        zip(outcome.multipliers, problem.region.walls, strict=True), 1
    ):
        sides = [each.constraint.left, each.constraint.right][:: wall.sign]
        excess = sides[0] if sides[1] is ZERO else apply("-", *sides)
        excess = apply("neg", sides[1]) if sides[0] is ZERO else excess
        figures = 0.0 if each.is_active else wall.excess(point), each.force
        template = f"g{count} = {{}} = {{}},  μ{count} = {{}}"
        lines.append(maths(template, as_on_paper(excess), *map(write.number, figures)))
    yield Formulas(lines)


def _typed(outcome: Diagnosis) -> list[Multiplier]:
    return outcome.multipliers[: len(outcome.run.problem.region.constraints)]


def _written(constraint: Constraint) -> Maths:
    _, left, relation, right = constraint
    return maths(f"{{}} {_SIGNS[relation]} {{}}", tree(left), tree(right))


def _bracketed(vector: Sequence[float], write: Notation) -> Maths:
    return write.vector(vector) if len(vector) > 1 else write.operand(vector[0])
