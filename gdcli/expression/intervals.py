"""Interval arithmetic: the least and the most that an expression can be on each of many boxes.

An interval is an array of two rows, the low ends and the high ends, with a column for each box.
It holds every real value that the expression has there, with its numbers as they were typed, so
each operation rounds outward. Points without a value are left out, and NaN says that none has one.
An end that is exactly 0 stays so, which keeps a square from going below 0.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.expression.derivative import exact_gradient
from gdcli.expression.functions import FUNCTIONS, Kink
from gdcli.expression.rational import rational_constants, rounded_down
from gdcli.expression.tree import CONSTANTS, Node, symbol, walk

Interval = NDArray[np.float64]

_OUTWARD = np.array([[-math.inf], [math.inf]])
SIDES, _ONE = np.sign(_OUTWARD), np.ones((2, 1))
_LARGEST, _SMALLEST = np.finfo(float).max, math.ulp(0)
# + - * / are correctly rounded. NumPy's functions may be off by 4 units in the last place.
_MARGIN = 2.0**-48  # 16 such units or more
_ERF_MARGIN = 2.0**-40  # our own erfc loses up to three digits in its tail
_UNDERFLOW = 1e-300  # a result that is smaller may have lost any of its digits
_WHOLE_FLOATS = 2**53  # up to here, every whole number is a float


class Enclosed(NamedTuple):
    value: Interval
    slopes: Interval  # an interval for each variable, if they were asked for
    # Whether the box is free of poles, jumps and points without a value. Only then do the slopes
    # say how the value changes across it. A corner's slopes span those of both its sides.
    is_unbroken: NDArray[np.bool_]


class Enclosure:
    """An expression, ready to be evaluated on boxes."""

    def __init__(self, root: Node, names: Sequence[str]) -> None:
        self._root, self._names = root, [symbol(name) for name in names]
        self._slopes = exact_gradient(root, names)
        nodes = walk(root, *self._slopes)  # those of the value come first
        exact = rational_constants(nodes)
        self._constants = {node: around(value) for node, value in exact.items()}
        self._constants |= {n: _outward(_ONE * n.value) for n in nodes if n.op in CONSTANTS}
        self._steps = [(n, *_operation(n, exact)) for n in nodes if n.args and n not in exact]
        self._value_steps = sum(bool(node.args) and node not in exact for node in walk(root))

    @property
    def cost(self) -> int:
        """Operations for each box."""
        return len(self._steps) + len(self._names)

    def __call__(self, boxes: Interval, with_slopes: bool = True) -> Enclosed:
        """`boxes` has an interval for each variable."""
        count = boxes.shape[-1]
        known = self._constants | dict(zip(self._names, boxes, strict=True))
        is_unbroken = np.ones(count, bool)
        with np.errstate(all="ignore"):
            for node, operation, arguments in self._steps[: self._value_steps]:
                known[node] = operation(*[known[argument] for argument in arguments])
                if with_slopes and (is_whole := _is_unbroken(node, operation, known)) is not None:
                    is_unbroken &= is_whole
            for node, operation, arguments in self._steps[self._value_steps :] * with_slopes:
                known[node] = operation(*[known[argument] for argument in arguments])
        outputs = [self._root, *self._slopes * with_slopes]
        results = np.empty((len(outputs), 2, count))
        for result, node in zip(results, outputs, strict=True):
            result[:] = known[node]
        return Enclosed(results[0], results[1:], is_unbroken)

    def at(self, points: NDArray[np.float64]) -> Interval:
        """`points` has a row for each variable."""
        return self(np.stack([points, points], axis=1), with_slopes=False).value


def around(value: Fraction) -> Interval:
    """The nearest floats on each side."""
    return np.array([[rounded_down(value)], [0 - rounded_down(-value)]])


def add(u: Interval, v: Interval) -> Interval:
    return _outward(u + v)


def subtract(u: Interval, v: Interval) -> Interval:
    return _outward(u - v[::-1])


def multiply(u: Interval, v: Interval) -> Interval:
    products = u[:, None] * v
    is_zero = (u == 0)[:, None] | (v == 0)
    is_wrong = (products == 0) != is_zero  # 0 × ∞ gave NaN, or a tiny product gave 0
    if is_wrong.any():
        products = np.where(is_wrong, np.copysign(_SMALLEST, products) * ~is_zero, products)
    return _outward(_hull(products))


def _reciprocal(v: Interval) -> Interval:
    ends = _outward(1 / v[::-1])
    if _holds_zero(v).any():
        below, above = v[0] < 0, v[1] > 0
        ends[0, below & (v[1] >= 0)], ends[1, above & (v[0] <= 0)] = -math.inf, math.inf
        ends[:, ~(below | above)] = math.nan
    return ends


def _abs(u: Interval) -> Interval:
    ends = np.maximum(u, -u[::-1])
    np.maximum(ends[0], 0, out=ends[0])
    return ends


def _whole_power(exponent: int, u: Interval) -> Interval:
    if exponent < 0:
        return _whole_power(-exponent, _reciprocal(u))
    if exponent < 2:
        return u if exponent else np.ones_like(u)
    base = u if exponent % 2 else _abs(u)
    size = np.maximum(np.abs(base) ** float(exponent), _SMALLEST) * np.sign(base)
    return _outward(size) if exponent == 2 else _widened(size)


def _power(u: Interval, v: Interval) -> Interval:
    """A negative base has a power only if the exponent is whole, and then of either sign."""

    def of_sizes(base: Interval) -> Interval:
        corners = np.power(base[:, None], v)
        corners = np.where(base[:, None] == 0, corners, np.maximum(corners, _SMALLEST))
        return _widened(_hull(corners))

    ends = np.where(u[1] >= 0, of_sizes(np.abs(np.maximum(u, 0))), math.nan)
    may_be_whole = (u[0] < 0) & (np.floor(v[1]) >= v[0])
    if may_be_whole.any():
        either_sign = SIDES * of_sizes(_abs(u))[1]
        ends = _union(ends, np.where(may_be_whole, either_sign, math.nan))
    return np.where((u[1] == 0) & (v[1] < 0) & ~may_be_whole, math.nan, ends)  # 1/0


def _monotonic(name: str, u: Interval) -> Interval:
    row = FUNCTIONS[name]
    if row.domain:
        is_outside = (u[1] < row.domain[0]) | (u[0] > row.domain[1])
        u = np.where(is_outside, math.nan, np.clip(u, *row.domain))
    ends = row.array(u[::-1] if name in ("acos", "erfc") else u)
    if row.is_exact:
        return np.asarray(ends)
    if row.domain:  # as for ln(0), which is no number
        ends[:, (ends[0] == math.inf) | (ends[1] == -math.inf)] = math.nan
    if name in ("exp", "sigmoid", "softplus", "erfc"):  # which are never truly 0
        ends[1] = np.maximum(ends[1], _UNDERFLOW)
    ends = _widened(ends, _ERF_MARGIN if name.startswith("erf") else _MARGIN)
    return np.minimum(np.maximum(ends, row.span[0]), row.span[1]) if row.span else ends


def _wave(function: Callable[[Any], Any], crest: float, u: Interval) -> Interval:
    """`crest` is where the wave is 1, as a share of a turn."""
    heights = function(u)
    ends = _widened(np.array([heights.min(axis=0), heights.max(axis=0)]))
    meets = _meets(u, np.array([[crest + 1 / 2], [crest]]), 2 * math.pi)
    return np.where(meets, SIDES, np.minimum(np.maximum(ends, -1), 1))


def _tan(u: Interval) -> Interval:
    return np.where(_meets(u, 1 / 2, math.pi), _OUTWARD, _widened(np.tan(u)))


def _meets(u: Interval, phase: Any, period: float) -> Any:
    """Whether `u` may hold (phase + a whole number) × period."""
    turns = u / period
    first, last = turns + SIDES * _MARGIN * (np.abs(turns) + 1)
    return np.floor(last - phase) >= first - phase


def _times_own_log(name: str, u: Interval, factor: Interval = _ONE) -> Interval:
    """u × ln(u), as in an entropy. Near 0 its factors would give 0 × -∞, but it is least at 1/e."""
    ends = multiply(np.maximum(u, 0), _monotonic(name, u))
    lowest = np.clip(np.full_like(u, 1 / math.e), np.maximum(u[0], _SMALLEST), u[1])
    ends[0] = multiply(lowest, _monotonic(name, lowest))[0]
    return multiply(factor, ends)


def _own_power(u: Interval) -> Interval:
    """u^u. Near 0 the two would give anything from 0 up, but it is exp(u × ln(u))."""
    ends, lowest = _power(u, u), _monotonic("exp", _times_own_log("ln", u))[0]
    ends[0] = np.where(u[0] >= 0, np.fmax(ends[0], lowest), ends[0])
    return ends


def _ln_of_base(u: Interval) -> Interval:
    return _union(_monotonic("ln", u), np.where(_holds_zero(u), 0, math.nan) + np.zeros((2, 1)))


def _outward(ends: Interval) -> Interval:
    """For a result that was rounded to the nearest float, and is 0 only if it is exactly 0."""
    np.nextafter(ends, _OUTWARD, out=ends, where=ends != 0)
    return ends


def _widened(ends: Interval, margin: float = _MARGIN) -> Interval:
    sizes = np.minimum(np.abs(ends), _LARGEST)
    inward = np.copysign(sizes, ends)  # an overflow shows only that the value is very large
    ends = np.where(ends == -_OUTWARD, inward, ends)
    return np.asarray(ends + SIDES * np.minimum(sizes, sizes * margin + _UNDERFLOW))


def _hull(corners: Interval) -> Interval:
    """From the values at the four corners of two intervals."""
    flat = corners.reshape(4, -1)
    return np.array([np.minimum.reduce(flat), np.maximum.reduce(flat)])


def _union(u: Interval, v: Interval) -> Interval:
    return np.array([np.fmin(u[0], v[0]), np.fmax(u[1], v[1])])


def _holds_zero(u: Interval) -> Any:
    return (u[0] <= 0) & (u[1] >= 0)


# Every other function only rises or only falls.
_OPERATIONS: dict[str, Callable[..., Interval]] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": lambda u, v: multiply(u, _reciprocal(v)),
    "^": _power,
    "neg": lambda u: -u[::-1],
    "sin": partial(_wave, np.sin, 1 / 4),
    "cos": partial(_wave, np.cos, 0),
    "tan": _tan,
    "cosh": lambda u: _monotonic("cosh", _abs(u)),
    "abs": _abs,
    "min": np.minimum,
    "max": np.maximum,
    "ln_of_base": _ln_of_base,
    "unless_level": lambda share, slope, value: _union(share, np.zeros_like(share)),
}


def _operation(
    node: Node, exact: dict[Node, Fraction]
) -> tuple[Callable[..., Interval], tuple[Node, ...]]:
    """The function to call, and its arguments."""
    u, v = node.args[0], node.args[-1]
    if node.op == "*" and u is v:
        return partial(_whole_power, 2), (u,)
    if node.op == "*" and v.op in ("ln", "log2", "log10"):
        own_log, (argument,) = partial(_times_own_log, v.op), v.args
        if u is argument or u is -argument:
            return partial(own_log, factor=_ONE if u is argument else -_ONE), v.args
        if u.op == "*" and u.args[1] is argument:
            return own_log, (argument, u.args[0])
    if node.op == "^" and v in exact and exact[v] % 1 == 0 and abs(exact[v]) < _WHOLE_FLOATS:
        return partial(_whole_power, int(exact[v])), (u,)
    if node.op == "^" and u is v:
        return _own_power, (u,)
    if node.op == "^" and u.op == "e":
        return partial(_monotonic, "exp"), (v,)
    return _OPERATIONS.get(node.op) or partial(_monotonic, node.op), node.args


def _is_unbroken(node: Node, operation: Callable[..., Any], known: dict[Node, Interval]) -> Any:
    """None for an operation that is whole everywhere."""
    u, v, result = known[node.args[0]], known[node.args[-1]], known[node]
    row = FUNCTIONS.get(node.op)
    if operation in (_power, _own_power) or node.op == "ln_of_base":
        return (u[0] > 0) | ((u[0] == 0) & (v[0] > 0))
    if node.op == "/":
        return (v[0] > 0) | (v[1] < 0)
    if node.op == "^" and node.args[0].op != "e" and v[0, 0] < 0:
        return (u[0] > 0) | (u[1] < 0)
    if node.op == "tan":
        return result[1] < math.inf
    if row and row.kink is Kink.STEP:
        return result[0] == result[1]
    if not (row and row.domain):
        return None
    has_no_pole = (result[0] > -math.inf) & ((result[1] < math.inf) | (row.domain[1] == math.inf))
    return (u[0] >= row.domain[0]) & (u[1] <= row.domain[1]) & has_no_pole
