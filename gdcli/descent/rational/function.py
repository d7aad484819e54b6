"""A problem's objective, evaluated in fractions."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from gdcli.data.columns import Integers
from gdcli.descent.problem.definition import Problem
from gdcli.descent.rational.arithmetic import (
    NotRationalError,
    as_fraction,
    evaluate_exactly,
    solve_exactly,
)
from gdcli.expression.derivative import gradient
from gdcli.expression.tree import Node, apply, depending_on, walk

MOST_ROWS = 200
MOST_VARIABLES = 10
_HIGHEST_DEGREE = 12  # of a polynomial worth writing out

ExactPoint = Sequence[Any]


class RationalObjective:
    """What the textbook optimizers ask of an `Objective`. Raises where a value is no fraction."""

    dtype = object

    def __init__(self, problem: Problem) -> None:
        formula = problem.formula
        self.variables, self.rows = formula.variables, problem.objective.rows
        if self.rows > MOST_ROWS or len(self.variables) > MOST_VARIABLES:
            raise NotRationalError
        self._tree = apply("neg", formula.tree) if problem.maximize else formula.tree
        self._gradient = gradient(self._tree, self.variables)
        self._data = {
            name: np.array(list(map(as_fraction, values.tolist())), object)
            for name, values in formula.data.items()
        }

    def value(self, point: ExactPoint) -> Any:
        return self.values_of([self._tree], point)[0]

    def evaluate(self, *point: Any) -> list[Any]:
        return self.values_of([self._tree, *self._gradient], point)

    def evaluate_batch(self, point: ExactPoint, rows: Integers) -> list[Any]:
        return self.values_of([self._tree, *self._gradient], point, rows)

    def hessian(self, point: ExactPoint) -> Any:
        return np.array([self.values_of(row, point) for row in self._hessian], object)

    def values_of(
        self, outputs: Sequence[Node], point: ExactPoint, rows: Integers | None = None
    ) -> list[Any]:
        chosen = np.arange(self.rows) if rows is None else rows
        values = {name: column[chosen] for name, column in self._data.items()}
        values |= dict(zip(self.variables, point, strict=True))
        return evaluate_exactly(outputs, values, len(chosen))

    def along_line(self, point: ExactPoint, direction: ExactPoint) -> list[Fraction]:
        """The coefficients of f(x - α d) as a polynomial in α, from the constant up."""
        rates = range(self._degree() + 1)
        pairs = [(Fraction(x), Fraction(d)) for x, d in zip(point, direction, strict=True)]
        values = [self.value([x - rate * d for x, d in pairs]) for rate in rates]
        return solve_exactly([[rate**power for power in rates] for rate in rates], values)

    @cached_property
    def _hessian(self) -> list[list[Node]]:
        return [gradient(slope, self.variables) for slope in self._gradient]

    def _degree(self) -> int:
        varying = depending_on(self.variables, self._tree)
        degrees: dict[Node, int] = {}
        for node in filter(varying.__contains__, walk(self._tree)):
            parts = [degrees.get(argument, 0) for argument in node.args]
            match node:
                case Node(op="name"):
                    degrees[node] = 1
                case Node(op="+" | "-" | "neg" | "mean" | "sum"):
                    degrees[node] = max(parts)
                case Node(op="*" | "/") if node.op == "*" or not parts[1]:
                    degrees[node] = sum(parts)
                case Node(op="^", args=(_, Node(op="number", value=n))) if n >= 0 and n % 1 == 0:
                    degrees[node] = parts[0] * int(n)
                case _:
                    raise NotRationalError
        if degrees[self._tree] > _HIGHEST_DEGREE:
            raise NotRationalError
        return degrees[self._tree]
