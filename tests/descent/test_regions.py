"""Bounds and constraints, against answers worked out on paper."""

import math
import random
import shlex

import numpy as np
import pytest

from gdcli import descend
from gdcli.descent.methods import Method
from gdcli.errors import UsageError
from gdcli.views.charts.scene import Scene

POINTS = "samples/points.csv"
ROOT_2 = math.sqrt(2)


@pytest.mark.parametrize(
    ("expression", "point", "multipliers"),
    [
        ("x^2+4y^2-2x+8y subject to x+2y=7", [5, 1], [8]),
        ("x^2+y^2, x+y=1", [0.5, 0.5], [1]),
        ("x^2 where x>=1", [1], [2]),
        ("x^2 where 1<=x", [1], [-2]),
        ("(x-5)^2 such that 0 ≤ x ≤ 3", [3], [0, -4]),
        ("x^2+y^2 s.t. x+y<=11", [0, 0], [0]),
        ("x+y s.t. x^2+y^2=4", [-ROOT_2, -ROOT_2], [-ROOT_2 / 4]),  # (1, 1) leads to the maximum
        ("x s.t. x^2+y^2<=1", [-1, 0], [-0.5]),
        ("(x-1.5)^2+(y-5)^2 s.t. y-x<=2 and 2x+3y<=11; x,y>=0", [1, 3], [-1, -1, 0, 0]),
        ("maximize 7x+3y s.t. x+y<=10, x<=4, y>=0", [4, 6], [3, 4, 0]),
        ("maximize sqrt(xy) s.t. 2x+5y=100", [25, 10], [1 / math.sqrt(40)]),
        ("maximize sqrt(x)+sqrt(y) s.t. x+4y=10, x,y>=0", [8, 0.5], [ROOT_2 / 8, 0, 0]),
        ("10^6*x^2+y^2/10^3 s.t. x+y/10^4=11", [1, 1e5], [2e6]),
        ("x^2 s.t. ln(x)+ln(y)>=1, y<=2", [math.e / 2, 2], [math.e**2 / 2, -(math.e**2) / 4]),
        ("(x-3)^2+(y-0.5)^2 s.t. abs(x)+abs(y)<=1", [1, 0], [math.nan]),
        ("sqrt(x)+x s.t. x>=0", [0], [math.nan]),
        ("sqrt(x)+(y-3)^2 s.t. x>=0", [0, 3], [math.nan]),
    ],
)
def test_the_point_and_its_multipliers(expression, point, multipliers):
    run = descend(expression)
    assert run.has_answer
    assert list(run.point.values()) == pytest.approx(point, rel=1e-6, abs=1e-6)
    found = [constraint["multiplier"] for constraint in run.constraints]
    assert found == pytest.approx(multipliers, nan_ok=True)


def test_problem_71_of_hock_and_schittkowski():
    constraints = ["a*b*c*d >= 25", "a^2+b^2+c^2+d^2 = 40"]
    run = descend("a*d*(a+b+c)+c", bounds=(1, 5), subject_to=constraints, x0=[1, 5, 5, 1])
    assert (run.verdict, run.value, run.point["a"]) == ("minimum", pytest.approx(17.0140173), 1)


@pytest.mark.parametrize("seed", range(12))
def test_a_convex_problem_built_around_its_answer(seed):
    """The gradient at the chosen point is made of the active constraints' normals."""
    chance = random.Random(seed)
    best = np.array([chance.randint(-4, 4) for _ in "xyz"])
    normals = np.array(
        [[chance.randint(1, 4), chance.randint(-4, 4), 0], [0, 1, chance.randint(1, 4)]]
    )
    forces = np.array([chance.randint(1, 5), chance.randint(0, 1) * 3])
    centre, limits = best + forces @ normals / 2, normals @ best + (forces == 0)
    run = descend(
        "+".join(f"({name}-({x}))^2" for name, x in zip("xyz", centre, strict=True)),
        subject_to=[
            f"({a})x+({b})y+({c})z<={d}" for (a, b, c), d in zip(normals, limits, strict=True)
        ],
    )
    assert list(run.point.values()) == pytest.approx(best, abs=1e-7)
    assert [each["multiplier"] for each in run.constraints] == pytest.approx(-forces)
    assert [each["is_active"] for each in run.constraints] == list(forces > 0)


@pytest.mark.parametrize("optimizer", Method)
def test_every_optimizer_stays_in_the_box_and_ends_on_its_side(optimizer):
    run = descend("(x-3)^2+2(y-1)^2+x*y", bounds="0:2,0:5", x0=[0, 4], optimizer=optimizer)
    assert all(0 <= e.next["x"] <= 2 and 0 <= e.next["y"] <= 5 for e in run.epochs)
    assert (run.verdict, run.point) == ("minimum", {"x": 2, "y": pytest.approx(0.5, abs=0.01)})


@pytest.mark.parametrize("rate", ["auto", "backtrack", 0.2])
def test_projected_descent_follows_a_curved_wall(rate):
    run = descend("(x-3)^2+(y-4)^2 s.t. x^2+y^2<=1", x0=[-1, 0], optimizer="gd", lr=rate)
    assert all(math.hypot(*epoch.next.values()) <= 1 + 1e-9 for epoch in run.epochs)
    assert run.point == pytest.approx({"x": 0.6, "y": 0.8}, abs=1e-3)


def test_a_projected_step_lands_on_the_nearest_point_of_an_ellipse():
    run = descend("(x-9)^2+(y-9)^2 s.t. x^2/25+y^2<=1", x0=0, lr=0.5, epochs=1)
    angles = np.linspace(0, np.pi / 2, 200_001)
    edge = np.array([5 * np.cos(angles), np.sin(angles)])
    nearest = edge[:, np.hypot(*(edge - 9)).argmin()]
    assert list(run.point.values()) == pytest.approx(nearest, abs=1e-4)


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("x*y --bounds 0:", "minimum"),
        ("x^3 --bounds 0: --x0 0", "minimum"),
        ("'x+y s.t. x+y>=1'", "minimum"),
        ("'abs(x-3)+2abs(y-2) s.t. x+y=1'", "minimum"),
        ("'x*y-3x-3y s.t. x+y<=2/3' --bounds 0:", "minimum"),  # the start is on a ridge
        ("'abs(x/2-3y+2z-1)+(x+3)^2+2(y-2)^2+2(z+3)^2 s.t. 2x^2+3y^2+z^2/2<=1'", "minimum"),
        ("ln(x) --bounds 0:", "unbounded"),
        ("x --bounds :5 --epochs 30", "unbounded"),
        ("cos(x) --bounds 0:5 --x0 0", "maximum"),
        ("'x+y s.t. x^2+y^2=4' --x0 1,1", "maximum"),
        ("x-y^2 --bounds 0:1,-1:1 --x0 1,0 --lr 0.5", "saddle"),
        ("-x^3 --bounds 0:1 --x0 0", "stalled"),
        ("x*y-x^3 --bounds 0:1 --x0 0,0 --lr 0.1", "stalled"),
        ("'x^2+y^2 s.t. x+y>=3, x^2+y^2<=1'", "infeasible"),
        ("'x^2 s.t. x>=2, x<=1'", "infeasible"),
    ],
)
def test_a_verdict_on_an_edge(gdcli, line, verdict):
    exits = (0,) if verdict == "minimum" else (3,)
    assert gdcli.json("descend", *shlex.split(line), exits=exits)["result"]["verdict"] == verdict


@pytest.mark.parametrize("function", ["abs(x-3)+abs(y+2)", "abs(x-3)+(y+2)^2"])
def test_a_function_with_corners_ends_on_the_bounds_that_hold_it(function):
    assert descend(function, bounds="0:1", x0=0.3).point == {"x": 1, "y": 0}


def test_a_run_into_a_cusp_soon_ends_and_does_not_deny_the_minimum():
    run = descend("x s.t. y^2<=x^3", x0=[1e-4, 0])
    assert (run.verdict, run.point) == ("stalled", pytest.approx({"x": 0, "y": 0}, abs=1e-7))
    assert len(run.epochs) < 15
    assert "region may have a cusp" in run.message


def test_a_region_that_was_only_missed_is_not_called_empty():
    run = descend("x^2 s.t. exp(-10^6*(x-777.77)^2)>=1/2")
    assert run.verdict != "infeasible"
    assert run.point is None or run.point["x"] == pytest.approx(777.77, abs=0.01)


@pytest.mark.parametrize(
    "bounds", ["0:1,-2:-1", ["x=0:1", "y=:-1"], [(0, 1), (None, -1)], {"x": (0, 1), "y": "-inf:-1"}]
)
def test_ways_to_give_bounds(bounds):
    assert descend("(x-2)^2+y^2", bounds=bounds).point == {"x": 1, "y": -1}


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"bounds": "1"}, "cannot read"),
        ({"bounds": "2:1"}, "low to high"),
        ({"bounds": "0:1,0:1,0:1"}, "3 ranges for 2 variables"),
        ({"bounds": "k=0:"}, "names k"),
        ({"subject_to": "x>0"}, "its own edge"),
        ({"subject_to": "x+y"}, "has no ="),
        ({"subject_to": "x<=0,5"}, "Decimals take a point"),
        ({"subject_to": "X>=0"}, "names X"),
        ({"subject_to": "1<=2"}, "about the variables"),
        ({"subject_to": "x<=1/0"}, "no finite value"),
        ({"subject_to": "x+y=1", "optimizer": "cg"}, "cg keeps to bounds"),
    ],
)
def test_a_bad_region_is_refused(keywords, words):
    with pytest.raises(UsageError, match=words):
        descend("x^2+y^2", **keywords)


def test_a_fit_on_its_bound_is_the_best_fit_with_that_parameter_fixed():
    bounded = descend("y = m*x + b", data=POINTS, bounds="m=0:1.5")
    fixed = descend("y = 1.5*x + b", data=POINTS)
    assert bounded.point == {"b": pytest.approx(fixed.point["b"]), "m": 1.5}


def test_the_report_shows_the_move_the_projection_and_the_conditions():
    report = str(descend("(w-2)^2", bounds="0:1", x0=-1, lr=0.15, explain=True, fractions=True))
    for line in (
        "w = 0 (moved into the region from w = -1)",
        "w = 3/5 - (3/20) × (-14/5) = 51/50\n  w2 = P(51/50) = 1\n",
        "∇f = -2 = (-2) × 1\n  λ1 = 0,  λ2 = -2\n",
        "g1 = -w = -1,  μ1 = 0\n  g2 = w - 1 = 0,  μ2 = 2\n",
        "It is on the edge of w <= 1.",
    ):
        assert line in report


def test_a_terminal_picture_shows_the_edge_under_the_path(gdcli):
    flags = "--x0", "2,0", "--lr", 0.3, "--panels", "path", "--plot"
    picture = gdcli("descend", "x+y s.t. x^2+y^2=4", *flags).stdout
    assert picture.count("◌") > 10  # the path covers the rest
    assert picture.count("★") == 2  # once in the legend


def test_a_picture_veils_just_what_the_region_shuts_out():
    scene = Scene(descend("x+y s.t. x^2+y^2<=1, x>=0")._diagnosis)
    ((x, y, excess, kind),) = scene.edges((-2, 2), (-2, 2))
    assert kind == "veil"
    assert (excess <= 0).mean() * np.ptp(x) * np.ptp(y) == pytest.approx(np.pi / 2, rel=0.02)
