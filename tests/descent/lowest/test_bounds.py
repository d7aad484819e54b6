"""The provers themselves: no bound may be above a value that the function has."""

import math
from fractions import Fraction

import numpy as np
import pytest

from gdcli.descent.given import read_bounds, read_constraints, region_of
from gdcli.descent.lowest.boxes import FULL_WORK, QUICK_WORK, BoxSearch, is_proved_empty
from gdcli.descent.lowest.exact import exact_survey
from gdcli.descent.lowest.sounding import reach
from gdcli.expression.parser import parse
from gdcli.expression.program import evaluate
from gdcli.expression.tree import names_in
from tests.benchmarks.landscapes import LANDSCAPES


def posed(text, bounds=(), subject_to=""):
    tree = parse(text)
    constraints = read_constraints([subject_to] * bool(subject_to), ())
    return tree, names_in(tree), region_of(names_in(tree), read_bounds(bounds), constraints)


def searched(text, bounds=(), subject_to="", work=FULL_WORK):
    search = BoxSearch(*posed(text, bounds, subject_to))
    search.work(work)
    return search


def random_function(chance, depth=3):
    if not depth:
        return chance.choice(["x", "y", "x", "y", "1", "2", "0.3"])
    forms = (
        "(@+@) (@+@) (@-@) (@*@) (@*@) (@/@) (@)^2 (@)^3 max(@,@) min(@,@) abs(@) sin(3*@) cos(@)"
    )
    forms += " exp(@) sqrt(@) ln(@) floor(@) sign(@) tan(@) cbrt(@) relu(@) asin(@) (@)^1.5"
    first, *rest = chance.choice(forms.split()).split("@")
    return first + "".join(random_function(chance, depth - 1) + text for text in rest)


@pytest.mark.parametrize("relation", ["", "<=", ">="])
def test_no_point_of_a_grid_is_below_the_bound(relation):
    chance, closed = np.random.default_rng(len(relation) + (relation == ">=")), 0
    grid = dict(zip("xy", np.meshgrid(*[np.arange(-128, 193) / 64] * 2), strict=True))
    for _ in range(15):
        text, limit = (f"{random_function(chance, depth)} + x/9 - y/7" for depth in (3, 2))
        search = searched(text, "-2:3", relation and f"{limit} {relation} 1/2", QUICK_WORK / 8)
        values, sign = evaluate(parse(text), grid), {"": 0, "<=": 1, ">=": -1}[relation]
        gaps = sign * (evaluate(parse(limit), grid) - 0.5)
        is_allowed = np.isfinite(gaps) & (gaps < -1e-9) if sign else True
        least = values[np.isfinite(values) & is_allowed].min(initial=math.inf)
        assert search.bound <= least + 1e-9 * abs(least), (text, limit)
        closed += search.bound > least - 0.05
    assert closed >= 6


def test_no_point_of_a_circle_is_below_the_bound():
    chance, angles = np.random.default_rng(0), np.linspace(0.001, 6.284, 20_000)
    for _ in range(4):
        a, b, c = chance.integers(1, 9, 3)
        text = f"sin({a}*x) + cos({b}*x*y) + y/{c}"
        least = evaluate(parse(text), {"x": np.cos(angles), "y": np.sin(angles)}).min()
        assert least - 1e-5 < searched(text, subject_to="x^2 + y^2 = 1").bound <= least


@pytest.mark.parametrize("name", ["Bird", "EggHolder", "Hartmann3", "Shubert01", "Trefethen"])
def test_published_least_values_are_proved(name):
    formula, bounds, least = LANDSCAPES[name]
    search = searched(formula, bounds)
    assert search.bound == pytest.approx(least, abs=1e-4)
    assert search.is_lowest(search.points[0])


@pytest.mark.parametrize(
    ("text", "bounds", "subject_to", "least"),
    [
        ("x^4 + y^4 - 4x*y + 1", (), "", -1),
        ("x^6/3 - 2.1x^4 + 4x^2 + x*y + 4y^4 - 4y^2", (), "", -1.03162845348987),
        ("x^2 - 4x + 4 + sin(x - 2)^2", (), "", 0),
        ("exp(x) - x", (), "", 1),
        ("x + 1/x", "0:", "", 2),
        ("sqrt(x) + y^2 - y", "0:4", "", -0.25),
        ("x + y", (), "x^2 + x*y + y^2 <= 3", -2),
        ("-x - y", "0:", "x - y <= 1, 2y - x <= 3", -9),
        ("-x*y*z", "0:", "x + y + z = 3", -1),
        ("x^2 + sin(x)^2 + 10^15", (), "", 1e15),
    ],
)
def test_the_gap_is_closed(text, bounds, subject_to, least):
    search = searched(text, bounds, subject_to)
    assert least - 1e-9 * max(1, abs(least)) <= search.bound <= least
    assert search.is_lowest(search.points[0])


def test_a_constant_that_hides_the_function_allows_no_proof():
    search = searched("sqrt(10^30 + sin(x) + x/9)", "-9:9")
    assert search.is_lowest([4.6]) is None


def test_the_reach_of_a_polynomial_holds_every_low_point():
    chance, found = np.random.default_rng(0), 0
    whole = dict.fromkeys("xy", np.array([[-math.inf], [math.inf]]))
    far = chance.choice([-1, 1], (2, 20_000)) * 10 ** chance.uniform(-1, 9, (2, 20_000))
    for _ in range(60):
        terms = zip(*chance.integers([-4, 0, 0], [5, 4, 3], (3, 3)).T, strict=True)
        tree = parse("x^4 + 2y^4 + " + " + ".join(f"{c}*x^{i}*y^{j}" for c, i, j in terms))
        if radii := reach(tree, 50, whole):
            is_low = evaluate(tree, dict(zip("xy", far, strict=True))) <= 50
            assert ([radii["x"], radii["y"]] >= np.abs(far[:, is_low]).T).all()
            found += 1
    assert 20 < found < 60


@pytest.mark.parametrize(
    ("subject_to", "is_empty"),
    [
        ("x + y >= 3, x^2 + y^2 <= 1", True),
        ("x + y <= 1, x + y >= 1.000001", True),
        ("x - y = 1, 2x - 2y = 3", True),
        ("exp(x) + cos(y) <= -1.5", True),
        ("x >= 2, x <= 1, y >= 0", True),
        ("x + y <= 0.3, x >= 0.1, y >= 0.2", False),
        ("x^2 + y^2 <= 2, x + y >= 2", False),
        ("x*y = 10^40", False),
        ("ln(x) + ln(y) >= 300", False),
    ],
)
def test_only_an_empty_region_is_proved_so(subject_to, is_empty):
    _, variables, region = posed("x + y", (), subject_to)
    assert is_proved_empty(region, variables) is is_empty


def test_a_polynomial_in_one_variable_is_settled():
    chance = np.random.default_rng(0)
    for _ in range(30):
        coefficients = [1, *chance.integers(-9, 10, 2 * chance.integers(2, 5))]
        text = " + ".join(f"{c}*x^{n}" for n, c in enumerate(reversed(coefficients)) if c and n)
        turns = np.roots(np.polyder(coefficients))
        turns = turns.real[abs(turns.imag) < 1e-7]
        values = np.polyval([*coefficients[:-1], 0], turns)
        curve = exact_survey(*posed(text))
        assert curve.bound == pytest.approx(values.min(), abs=1e-9)
        assert curve.is_lowest([turns[values.argmin()]])


@pytest.mark.parametrize(
    ("text", "is_lowest"),
    [
        ("(x^2-2)^2", [True, True]),
        ("(x^2-2)^2 + x/10^30", [True, False]),
        ("(x^2-2)^2 - x^5/10^9", [False, False]),
    ],
)
def test_valleys_are_compared_beyond_the_digits_of_a_float(text, is_lowest):
    curve = exact_survey(*posed(text))
    assert [curve.is_lowest([x]) for x in (-1.41421, 1.41421)] == is_lowest


@pytest.mark.parametrize(
    ("text", "least"),
    [
        ("x^2 + x - 6", Fraction(-25, 4)),
        ("(x - 0.1)^2 + (x + 3y - 1)^2 + 1/3", Fraction(1, 3)),
        ("(x - y)^2 + 2", 2),
        ("x^2 + y^2 + 2.000000000000000000001x*y", -math.inf),
        ("(x - y)^2 + x", -math.inf),
    ],
)
def test_a_quadratic_is_settled(text, least):
    bound = exact_survey(*posed(text)).bound
    assert bound <= least < math.nextafter(bound, math.inf)


def test_a_part_that_cancels_may_still_limit_the_domain():
    assert exact_survey(*posed("x^2 + ln(x - 1) - ln(x - 1)")) is None
