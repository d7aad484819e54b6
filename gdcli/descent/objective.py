"""The function to be minimised, with its exact derivatives."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.quadratic import EPSILON, Quadratic
from gdcli.expression import derivative as builders
from gdcli.expression.functions import CORNERED, FUNCTIONS
from gdcli.expression.program import Program, array_program, evaluate, scalar_program
from gdcli.expression.rounding import (
    Fault,
    denominators,
    first_fault,
    rounding_bound,
    stabilise,
    stable_gradient,
)
from gdcli.expression.tree import Node, apply, symbol, walk

Point = Sequence[float]
DType = type[np.floating[Any]]

_TINIEST = 1e-300  # below this, floats lose digits
_ROUNDING_MARGIN = 8  # the bound on rounding is first-order, and libraries round a little worse
_BISECTIONS = 40  # to bracket a denominator's zero
_ASIDE = 1e4  # in widths of that bracket: where the value is tried for comparison
_POLE_GROWTH = 10  # the zero is a pole if the value at it is this many times larger
_FAR_FROM_ZERO = 1e4  # a column's distance from 0, as a multiple of its spread
# Work, where one operation on Python's floats is 1.
_ARRAY_COST, _ROW_COST, _VARIABLE_COST, _CALL_COST = 20, 1 / 30, 5, 50
# Lengths, as shares of a point's size.
DUST = 1e-9  # enough to make it another float, and too little to make it another place
SAME_VALLEY = 0.01  # a run's minimum is never further from the true one
FIRST_STEP = 0.1  # of a method that finds its own steps, so that it stays in its valley


def size_of(point: Point) -> float:
    """What steps and distances are measured against: its length, but at least 1."""
    return max(1, math.hypot(*point))


class Objective:
    """Where the function has no value, the numbers that come back are not finite."""

    least_value = -math.inf  # that it can have, as far as is known

    def __init__(
        self,
        tree: Node,
        variables: Sequence[str],
        data: Mapping[str, Floats] | None = None,
        dtype: DType = np.float64,
    ) -> None:
        self._source = tree
        self.tree = stabilise(tree)
        self.variables = variables
        self.dtype = dtype
        self.data = {name: np.asarray(values, dtype) for name, values in (data or {}).items()}
        self.rows = max(map(len, self.data.values()), default=0)
        self.gradient = stable_gradient(self.tree, variables)
        self._value = self._compile([self.tree])
        self.evaluate = self._compile([self.tree, *self.gradient])  # (value, slope, slope, ...)

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled programs cannot be pickled, so a copy compiles its own."""
        return type(self), (self._source, self.variables, self.data, self.dtype)

    def value(self, point: Point) -> float:
        value: float = self._value(*point)[0]
        return value

    def evaluate_batch(self, point: Point, rows: Integers) -> list[float]:
        columns = (values[rows] for values in self.data.values())
        return [float(x) for x in self._batch_program(len(rows), *map(self.dtype, point), *columns)]

    def per_row(self, part: Node, point: Point) -> Floats:
        """The value of a part of it on each row."""
        values = dict(zip(self.variables, np.array(point, float), strict=True)) | self.data
        return np.broadcast_to(evaluate(part, values, self.rows or 1), self.rows or 1)

    def hessian(self, point: Point) -> Floats:
        size = len(point)
        rows = self._hessian_program(*point, *np.eye(size))
        return np.array([np.broadcast_to(row, size) for row in rows], float)

    def quadratic(self, point: Point, least_scale: Floats | float = 0.0) -> Quadratic:
        """What Newton's method steps by."""
        slopes = np.array(self.evaluate(*point)[1:])
        return Quadratic.from_hessian(slopes, self.hessian(point), least_scale)

    def curvature(self, point: Point) -> Quadratic:
        """The parabola that a verdict judges a point by."""
        return self.quadratic(point)

    def rounding(self, point: Point) -> float:
        """How far rounding may have moved the value."""
        bound = self._rounding_program(*point)[0]
        size = bound if math.isfinite(bound) else abs(self.value(point))
        return _ROUNDING_MARGIN * EPSILON * size + _TINIEST

    def clean_value(self, point: Point) -> float:
        """The value, or 0 if it is no larger than its rounding error."""
        value = self.value(point)
        return value if abs(value) > self.rounding(point) else 0.0

    def fault(self, point: Point, in_gradient: bool) -> Fault | None:
        if not all(map(math.isfinite, point)):
            return None
        values = dict(zip(self.variables, map(self.dtype, point), strict=True)) | self.data
        outputs = self.gradient if in_gradient else [self.tree]
        return first_fault(outputs, values, self.rows, self.dtype)

    def first_guess(self, point: Point) -> Point | None:
        """A better start, where part of the problem can be solved outright."""
        return None

    def is_as_good(self, point: Point, minimum: Point) -> bool:
        """Whether a point differs from the minimum by less than a fit's data can tell."""
        return False

    def is_parabola_between(self, start: Point, end: Point) -> bool:
        """Whether its curvature is known to hold over this step, without trying it."""
        return False

    @cached_property
    def value_without_a_fit(self) -> float:
        """The size of a loss with every parameter at 0, which its gains are measured against."""
        loss = self.value([0.0] * len(self.variables))
        return abs(loss) if math.isfinite(loss) else 0.0

    @property
    def needs_corner_steps(self) -> bool:
        return self.has_corners

    @np.errstate(all="ignore")
    def offset_column(self, ratio: float) -> tuple[str, float] | None:
        """A column, and its least value, that lies over `ratio` times its spread away from 0."""
        uses = (node for node in walk(self.tree) if not _is_shift(node))
        unshifted = {argument.name for node in uses for argument in node.args}
        for name, values in self.data.items():
            if name in unshifted and abs(values.mean()) > ratio * values.std() > 0:
                return name, float(values.min())
        return None

    def jumps_a_pole(self, start: Point, end: Point) -> bool:
        """Beyond the pole of x + 1/x the value is lower, but that is no way down."""
        if not self._denominators:
            return False
        signs = np.sign(self._denominators(*start))
        low, high = np.array(start), np.array(end)
        if not (signs * self._denominators(*end) < 0).any():
            return False
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            crossed = (np.sign(self._denominators(*middle.tolist())) != signs).any()
            low, high = (low, middle) if crossed else (middle, high)
        # The zero of a denominator is no pole in sin(x)/x.
        near, further = (abs(self.value((low - n * (high - low)).tolist())) for n in (0, _ASIDE))
        return near > _POLE_GROWTH * further

    @cached_property
    def coarseness(self) -> float:
        """How many times coarser than float64 its arithmetic is."""
        return float(np.finfo(self.dtype).eps) / EPSILON

    @cached_property
    def is_kinked(self) -> bool:
        """Whether it may have a corner or a cusp."""
        return any(_is_kinked(node, self.varying) for node in self.varying)

    @cached_property
    def corners(self) -> list[Node]:
        """For each abs, min, max or the like, what is 0 at its corner."""
        found = [node for node in walk(self.tree) if node.op in CORNERED and node in self.varying]
        return [apply("-", *node.args) if len(node.args) == 2 else node.args[0] for node in found]

    @cached_property
    def has_corners(self) -> bool:
        return bool(self.corners)

    @cached_property
    def may_hide_a_slope(self) -> bool:
        """Whether floats may show level ground where there is a tail, or a very narrow valley."""
        has_tails = not all(_is_piecewise_polynomial(node, self.varying) for node in self.varying)
        return has_tails or self.offset_column(_FAR_FROM_ZERO) is not None

    @cached_property
    def varying(self) -> set[Node]:
        """The parts of it that depend on a variable."""
        return self.tree.parts_using(self.variables)

    @cached_property
    def cost(self) -> float:
        """The rough work of one evaluation, in operations on floats, for budgeting searches."""
        per_operation = _ARRAY_COST + self.rows * _ROW_COST if self.rows else 1
        operations = len(walk(self.tree, *self.gradient))
        return operations * per_operation + _VARIABLE_COST * len(self.variables) + _CALL_COST

    @cached_property
    def _denominators(self) -> Program | None:
        """A fit may have to carry a pole across some of its rows, so it is left free."""
        found = [] if self.data else denominators(self.tree, self.variables)
        return self._compile(found) if found else None

    @cached_property
    def _batch_program(self) -> Program:
        return array_program([self.tree, *self.gradient], [*self.variables, *self.data], self.dtype)

    @cached_property
    def _rounding_program(self) -> Program:
        return self._compile([rounding_bound(self.tree, tuple(self.variables))])

    @cached_property
    def _hessian_program(self) -> Program:
        """The gradient of (gradient · direction). For all directions at once: the Hessian."""
        directions = [f"`{index}" for index in range(len(self.variables))]  # no user's name has a `
        along = builders.total(map(builders.times, self.gradient, map(symbol, directions)))
        return self._compile(stable_gradient(along, self.variables), directions)

    def _compile(self, outputs: Sequence[Node], extra_inputs: Sequence[str] = ()) -> Program:
        inputs = [*self.variables, *extra_inputs]
        # Built when first needed, which for most runs is never.
        on_arrays = cache(lambda: array_program(outputs, [*inputs, *self.data], self.dtype))

        def with_numpy(*values: Any) -> tuple[Any, ...]:
            with np.errstate(all="ignore"):
                results = self._run(on_arrays(), [self.dtype(value) for value in values])
            return tuple(result if np.ndim(result) else float(result) for result in results)

        if self.data and not extra_inputs:  # a step and its verdict ask about the same points
            return lru_cache(maxsize=4)(with_numpy)
        if self.data or self.dtype is not np.float64:
            return with_numpy
        on_floats = scalar_program(outputs, inputs)

        def with_floats(*values: Any) -> tuple[Any, ...]:
            try:
                return on_floats(*values)
            except OverflowError:  # an infinity on the way may still end well: 1/(1 + exp(800))
                return with_numpy(*values)
            except (ValueError, ZeroDivisionError):
                return (math.nan,) * len(outputs)

        return with_floats

    def _run(self, program: Program, values: Sequence[Any]) -> Sequence[Any]:
        return program(self.rows, *values, *self.data.values())


def _is_shift(node: Node) -> bool:
    return node.op in ("+", "-") and any(argument.op == "number" for argument in node.args)


def _is_kinked(node: Node, varying: set[Node]) -> bool:
    if node.op == "^":
        return node.args[0] in varying and not node.args[1].is_whole
    return node.op in FUNCTIONS and FUNCTIONS[node.op].kink is not None


def _is_piecewise_polynomial(node: Node, varying: set[Node]) -> bool:
    if node.op in ("/", "^"):
        return node.args[1] not in varying if node.op == "/" else node.args[1].is_whole
    return node.op in CORNERED or node.op not in FUNCTIONS
