"""Figures that a run never needs, but that someone checking it by hand writes down.

Given a point in fractions, they come back in fractions.
"""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gdcli.data.columns import Integers
from gdcli.descent.problem.definition import Problem
from gdcli.descent.problem.least_squares import mean_square
from gdcli.descent.problem.objective import Point
from gdcli.descent.rational.function import RationalObjective
from gdcli.expression.builders import plus, times
from gdcli.expression.derivative import gradient
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.numeric.stable import stabilise
from gdcli.expression.tree import REDUCTIONS, Node, apply, number, rewrite, symbol, walk

RATE = "α"
PerRow = Sequence[Any]


class RowTerms(NamedTuple):
    """Each row's part in a loss and in its gradient."""

    reduction: str  # mean or sum
    data: dict[str, PerRow]
    fitted: PerRow | None  # an equation's model
    residuals: PerRow | None  # where they are what is squared
    terms: PerRow
    slopes: list[PerRow]  # of the terms, by each variable

    def total(self, column: PerRow) -> Any:
        return sum(column) / len(column) if self.reduction == "mean" else sum(column)


def row_terms(problem: Problem, point: Point, rows: Sequence[int]) -> RowTerms | None:
    """None unless the loss runs over the rows just once."""
    formula, equation = problem.formula, problem.formula.equation
    reductions = [node for node in walk(formula.tree) if node.op in REDUCTIONS]
    if len(reductions) != 1:
        return None

    def column(node: Node) -> PerRow:
        return list(np.broadcast_to(_per_row(problem, node, point, chosen), len(rows)).tolist())

    term, chosen = reductions[0].args[0], np.array(rows)
    is_squared = equation and formula.tree is mean_square(equation.residual)
    return RowTerms(
        reductions[0].op,
        {name: column(symbol(name)) for name in formula.data},
        column(equation.modelled) if equation else None,
        column(equation.residual) if equation and is_squared else None,
        column(term),
        [column(slope) for slope in gradient(stabilise(term), formula.variables)],
    )


def exact_value(problem: Problem, point: Point) -> Fraction | None:
    with suppress(ArithmeticError):
        if isinstance(point[0], Fraction):
            return Fraction(RationalObjective(problem).values_of([problem.formula.tree], point)[0])
    return None


def line_polynomial(problem: Problem, point: Point, direction: Point) -> list[Any] | None:
    """The objective at x - α d, as coefficients from the constant up, if it is a polynomial."""
    with suppress(ArithmeticError):
        exact = RationalObjective(problem).along_line(point, direction)
        return exact if isinstance(point[0], Fraction) else list(map(float, exact))
    return None


def line_formulas(problem: Problem, point: Point, direction: Point, sign: int) -> tuple[Node, Node]:
    """`sign` times the objective at x - α d as a formula of α, and its derivative."""
    places = {
        symbol(name): plus(number(x), times(number(-d), symbol(RATE)))
        for name, x, d in zip(problem.formula.variables, point, direction, strict=True)
    }
    along = rewrite(problem.formula.tree, lambda node: places.get(node, node))
    along = apply("neg", along) if problem.maximize != (sign < 0) else along
    return along, gradient(along, [RATE])[0]


def _per_row(problem: Problem, node: Node, point: Point, rows: Integers) -> Any:
    with suppress(ArithmeticError):
        if isinstance(point[0], Fraction):
            return RationalObjective(problem).values_of([node], point, rows)[0]
    values = dict(zip(problem.formula.variables, np.array(point, float), strict=True))
    values |= {name: column[rows] for name, column in problem.formula.data.items()}
    return evaluate(stabilise(node), values, len(rows))
