"""An interval that misses a value is a false proof, so each is checked against mpmath."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from gdcli.errors import ExpressionError
from gdcli.expression.derivative import exact_gradient
from gdcli.expression.functions import FUNCTIONS, in_library
from gdcli.expression.intervals import Enclosure, around
from gdcli.expression.parser import parse
from gdcli.expression.tree import OPERATORS, apply, number, symbol, walk

X, Y = symbol("x"), symbol("y")
MAX = np.finfo(float).max
# Poles, corners, the edges of domains, and where a float overflows or underflows.
AWKWARD = [0, 5e-324, 1e-310, 1e-200, 1e-160, 1e-17, 0.1, 0.5, 1, 2, 3, 19.1, 26.5, 27.3, 37, 709.7]
AWKWARD += [710, 745, 746, 2**53, 1e22, 1e155, 1e200, MAX]
AWKWARD += [math.pi * half / 2 for half in (1, 2, 3, 4, 5, 2001, 2 * 10**9 + 1, 4 * 10**14 + 1)]
FAR = 1e5  # beyond it, an exponential is only slower to work out


def ends(chance, count):
    awkward = chance.choice(AWKWARD, count)
    beside = np.nextafter(awkward, chance.choice([0, MAX], count))
    ordinary, any_size = chance.uniform(0, 7, count), 10 ** chance.uniform(-320, 308, count)
    sizes = np.choose(chance.integers(0, 5, count), [awkward, beside, ordinary, ordinary, any_size])
    return sizes * chance.choice([-1, 1], count)


def intervals(chance, count):
    """Single points, narrow and wide intervals, and half-lines."""
    first = ends(chance, count)
    near = first * (1 - 10 ** chance.uniform(-16, 0, count))
    others = [first, near, ends(chance, count), chance.choice([-np.inf, np.inf], count)]
    second = np.choose(chance.choice(4, count, p=[0.3, 0.3, 0.3, 0.1]), others)
    return np.sort([first, second], axis=0)


def points_in(low, high, chance):
    """The ends, the turning points of every function, and a point at random."""
    low, high = mpmath.mpf(max(low, -MAX)), mpmath.mpf(min(high, MAX))
    crest = mpmath.ceil(low / (mpmath.pi / 2))
    crests = [(crest + k) * mpmath.pi / 2 for k in range(4)] * (abs(low) < 1e30)
    inside = [low + (high - low) * chance.random(), *crests, -1, 0, 1, mpmath.floor(high)]
    return [low, high, *(mpmath.mpf(x) for x in inside if low < x < high)]


def truly(root, **point):
    """None where there is no real value."""
    known = {}
    for node in walk(root):
        arguments = [known[argument] for argument in node.args]
        try:
            value = point[node.name] if node.op == "name" else _operation(node, arguments)
        except ZeroDivisionError:
            return None
        if isinstance(value, mpmath.mpc) or not mpmath.isfinite(value):
            return None
        known[node] = mpmath.mpf(value)
    return known[root]


def _operation(node, arguments):
    if node.op == "number":
        return mpmath.fdiv(*node.as_typed.as_integer_ratio())
    if not arguments:
        return +getattr(mpmath, node.op)
    if node.op == "^" and arguments[0] and abs(arguments[1] * mpmath.ln(abs(arguments[0]))) > FAR:
        return mpmath.nan
    if node.op in ("+", "-"):
        return (mpmath.fadd if node.op == "+" else mpmath.fsub)(*arguments, prec=2200)
    if node.op in OPERATORS:
        return OPERATORS[node.op](*arguments)
    if node.op in ("floor", "ceil"):
        return getattr(mpmath, node.op)(*arguments)
    if FUNCTIONS[node.op].is_exact:
        return FUNCTIONS[node.op].scalar(*arguments)
    if node.op in ("exp", "sinh", "cosh", "tanh", "sigmoid", "erf", "erfc", "softplus"):
        is_far = abs(arguments[0]) > FAR
        if is_far and node.op == "softplus" and arguments[0] > 0:
            return arguments[0]
        arguments = [mpmath.sign(arguments[0]) * FAR] if is_far else arguments
    return in_library(mpmath, node.op, *arguments)


def check(tree, count, seed):
    """How many values were found inside their intervals."""
    chance, checked = np.random.default_rng(seed), 0
    boxes = np.array([intervals(chance, count), intervals(chance, count)])
    value = Enclosure(tree, ["x", "y"])(boxes).value
    assert not (value[0] == np.inf).any()
    assert not (value[1] == -np.inf).any()
    with mpmath.workdps(60):
        for (across, up), (low, high) in zip(boxes.transpose(2, 0, 1), value.T, strict=True):
            ys = points_in(*up, chance) if Y in walk(tree) else [0]
            xs = points_in(*across, chance)
            pairs = [(x, y) for x in xs[:2] for y in ys[:2]]
            pairs += [(x, ys[chance.integers(len(ys))]) for x in xs[2:]]
            for x, y in [*pairs, (xs[0], ys[-1])]:
                if (true := truly(tree, x=x, y=y)) is not None:
                    assert float(low) <= true <= float(high), (across, up, x, y)
                    checked += 1
    return checked


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_is_enclosed(name):
    arguments = [X, Y, Y][: len(FUNCTIONS[name].slopes)]
    assert check(apply(name, *arguments), 120, seed=len(name)) > 50


OPERATIONS = "x+y x-y x*y x/y x^y -x x*x e^x 0.1^x 1/x x^0 x^2 x^3 x^-1 x^-2 x^101 x^0.5 x^(1/3)"
OPERATIONS += " x^-1.5 x^sqrt(4) x^pi x^x 0.1x-0.3 x*ln(x) -x*log2(x) y*x*log10(x)"


@pytest.mark.parametrize("text", OPERATIONS.split())
def test_each_operation_is_enclosed(text):
    assert check(parse(text), 120, seed=len(text)) > 50


def random_tree(chance, depth):
    if not depth:
        return [X, X, Y, Y, number(2), number(0.3), apply("pi")][chance.integers(7)]
    op = chance.choice([*"+-*/^"] * 6 + [name for name in FUNCTIONS if name != "unless_level"])
    count = len(FUNCTIONS[op].slopes) if op in FUNCTIONS else 2
    return apply(str(op), *(random_tree(chance, chance.integers(depth)) for _ in range(count)))


def test_on_an_unbroken_box_the_slopes_bound_every_change():
    """The mean value theorem, which the search leans on."""
    chance, checked = np.random.default_rng(0), 0
    for _ in range(150):
        tree = random_tree(chance, 3)
        boxes = np.sort(np.round(chance.uniform(-3, 3, (2, 2, 8)) * 2) / 2, axis=1)
        value, slopes, is_unbroken = Enclosure(tree, ["x", "y"])(boxes)
        for place in np.flatnonzero(is_unbroken & ~np.isnan(value[0])):
            first, second = boxes[..., place].T
            with mpmath.workdps(60):
                heights = [
                    truly(tree, x=mpmath.mpf(x), y=mpmath.mpf(y)) for x, y in (first, second)
                ]
                assert all(value[0, place] <= height <= value[1, place] for height in heights)
                change = heights[1] - heights[0]
            moved = first < second
            least, most = (second - first)[moved] @ slopes[moved, :, place]
            assert least - 1e-12 * abs(least) <= change <= most + 1e-12 * abs(most)
            checked += 1
    assert checked > 500


def enclosed(text, low, high):
    return Enclosure(parse(text), ["x"])(np.array([[[low], [high]]], float))


@pytest.mark.parametrize(
    ("text", "low", "high", "expected"),
    [
        ("x^2", -1, 2, [0, 4]),
        ("1 - cos(x)", -1, 4, [0, 2]),
        ("sqrt(x - 3)", 0, 7, [0, 2]),
        ("1/x", 0, 2, [0.5, math.inf]),
        ("1/x^2", -2, 2, [0.25, math.inf]),
        ("x^2*exp(x)", -math.inf, math.inf, [0, math.inf]),
        ("x*ln(x)", -1, 0.5, [-1 / math.e, 0]),
        ("tan(x)", 1, 2, [-math.inf, math.inf]),
        ("ln(x)", -1, 0, [math.nan, math.nan]),
        ("x^1.5", -2, -1, [math.nan, math.nan]),
    ],
)
def test_an_interval_is_no_wider_than_it_must_be(text, low, high, expected):
    found = enclosed(text, low, high).value[:, 0]
    assert found == pytest.approx(expected, rel=1e-13, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    "text", ["1/x", "x^-2", "tan(x+1)", "floor(x)", "sqrt(x)", "0*ln(x)", "x^x"]
)
def test_a_pole_a_jump_or_an_edge_breaks_a_box(text):
    assert not enclosed(text, -1, 1).is_unbroken[0]
    assert enclosed(text, 1.1, 1.2).is_unbroken[0]


@pytest.mark.parametrize("digits", ["0.1", "1e23", "9007199254740993", "1.00000000000000000001"])
def test_a_number_counts_as_it_was_typed(digits):
    low, high = Enclosure(parse(digits), [])(np.empty((0, 2, 1))).value[:, 0].tolist()
    assert low < Fraction(digits) < high == math.nextafter(low, math.inf)


def test_a_number_that_would_count_as_zero_is_refused():
    with pytest.raises(ExpressionError, match="too small"):
        parse("x^2 - 1e-400*x^4")


def test_a_fraction_beyond_the_floats_is_enclosed():
    assert around(Fraction(10**400)).ravel().tolist() == [MAX, math.inf]
    assert around(Fraction(-1, 10**400)).ravel().tolist() == [-5e-324, 0]


def test_the_exact_gradient_rounds_no_constant():
    (slope,) = exact_gradient(parse("(x/1001)^2 + x/1003 + x/1007"), ["x"])
    with mpmath.workdps(60):
        true = 2 / mpmath.mpf(1001) ** 2 + 1 / mpmath.mpf(1003) + 1 / mpmath.mpf(1007)
        assert abs(truly(slope, x=mpmath.mpf(1)) - true) < 1e-55
