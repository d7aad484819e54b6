"""What a user is told of the lowest point."""

import math
import re

import numpy as np
import pytest

from gdcli import descend
from gdcli.errors import UsageError
from gdcli.views.charts.picture import Series

TWO_VALLEYS = "x^4 - 2x^2 + x/2"
HIMMELBLAU = "(x^2 + y - 11)^2 + (x + y^2 - 7)^2"


def test_the_articles_minimum_is_global(gdcli):
    result = gdcli.json("descend", "x^2+x-6", "--x0", 1, "--lr", 0.15)["result"]
    assert (result["is_global"], result["lower_bound"], result["epochs"]) == (True, -6.25, 25)
    assert "the global minimum at x = -0.5" in result["message"]


@pytest.mark.parametrize(
    ("expression", "start", "here", "lower"),
    [
        (TWO_VALLEYS, 1, 0.9304, -1.0575),
        ("x^2 + 10sin(x)", 5, 3.8375, -1.3064),
        ("(x^2 + 10sin(x))/10^12 + 0*x", 5, 3.8375, -1.3064),
        ("x^2 + 10sin(x) + 10^9", 5, 3.8375, -1.3064),
        ("(1 + x^2)*(1 - exp(-10^12*(x - 3.37)^2))", 0.5, 0, 3.37),
    ],
)
def test_a_higher_valley_names_the_lower_and_the_run_stays(expression, start, here, lower):
    result = descend(expression, x0=start, optimizer="newton").to_dict()["result"]
    assert (result["verdict"], result["is_global"]) == ("minimum", False)
    assert result["point"]["x"] == pytest.approx(here, abs=1e-3)
    assert result["lower_minimum"]["point"]["x"] == pytest.approx(lower, abs=1e-4)
    assert f"lower minimum at x = {lower}" in result["message"]


@pytest.mark.parametrize("expression", ["x^4 - 2x^2", "(x^2 - 2)^2 + y^2", "(x^2 + y^2 - 2)^2"])
def test_a_valley_that_is_as_low_is_not_lower(expression):
    assert descend(expression, x0=2, optimizer="newton").is_global is True


@pytest.mark.parametrize("expression", ["x^3 + 3x^2", "x^2 - x^4/10^9", "x^2 + y^2*(1 + x)^3"])
def test_a_fall_elsewhere_is_told(expression):
    run = descend(expression, x0=0.1)
    assert (run.verdict, run.is_global, run.lower_bound) == ("minimum", False, None)
    assert "falls without limit" in run.message
    assert "lower" not in run.message


def test_a_valley_that_is_lower_by_less_than_floats_show_is_named():
    assert "a lower minimum at x = -1.4142" in descend("(x^2 - 2)^2 + x/10^30 + 1").message


def test_a_far_ripple_is_not_global_for_being_near_zero():
    assert descend("exp(-x)*(2 + sin(10x))", x0=30, optimizer="newton").is_global is False


def test_climbing_has_an_upper_bound():
    run = descend("2x^2 - x^4 - x/2", maximize=True)
    assert (run.lower_bound, run.upper_bound) == (None, pytest.approx(1.51475, abs=1e-5))
    assert "a higher maximum at x = -1.0575, where f = 1.5148" in run.message


def test_global_starts_at_the_best_point_and_lists_its_equals():
    result = descend(HIMMELBLAU, **{"global": True}).to_dict()["result"]
    assert (result["point"], result["is_global"]) == ({"x": 3, "y": 2}, True)
    others = [round(point["x"], 4) for point in result["equal_points"]]
    assert sorted(others) == [-3.7793, -2.8051, 3.5844]


def test_a_start_is_only_a_first_guess_for_global():
    assert descend(TWO_VALLEYS, x0=1, global_=True).point["x"] == pytest.approx(-1.05745, abs=1e-5)
    with pytest.raises(UsageError, match="no starts to compare"):
        descend(TWO_VALLEYS, x0=["1", "2"], global_=True)


def test_without_a_proof_the_gap_is_given():
    run = descend("x^abs(x)", bounds="0:3", global_=True)
    assert (run.has_answer, run.is_global, run.lower_bound) == (True, None, 0)
    assert "lower by up to 0.7." in run.message  # the value is 0.6922
    assert "--bounds" in descend("-x*exp(-x)", global_=True).message


def test_a_floor_that_is_never_reached_is_no_answer():
    run = descend("(x^2 + 1)*exp(-x^2/10)", global_=True)
    assert (run.has_answer, run.is_global) == (False, None)


def test_a_pole_within_the_bounds_is_a_fall():
    run = descend("x^2 + 1/(10^6*(x - 3.37))", bounds="-9:9", global_=True)
    assert (run.verdict, run.is_global, run.lower_bound) == ("unbounded", None, None)


@pytest.mark.parametrize("expression", ["x + 2sin(x)", "min(sqrt(y), x) + 0*x*y"])
def test_a_slope_without_end_is_a_fall(expression):
    assert descend(expression, global_=True).verdict == "unbounded"


def test_a_maximum_under_a_constraint_is_proved():
    run = descend("-p*log2(p) - q*log2(q)", maximize=True, subject_to="p + q = 1", global_=True)
    assert run.is_global
    assert 1 <= run.upper_bound < 1 + 1e-9


def test_a_fit_is_global_if_it_is_linear_or_searched():
    x = np.arange(1.0, 9)
    wave = {"x": x, "y": np.sin(2.5 * x) + (-1) ** x / 50}
    assert descend("y = a*x^2 + b", data=wave).is_global is True
    assert descend("y = a*x + b", data=wave, sigma="x", penalty="a^2/9").is_global is True
    assert descend("y = a*x + b", data=wave, penalty="-a^2/9").is_global is None
    assert descend("y = sin(k*x)", data=wave).is_global is None
    searched = descend("y = sin(k*x)", data=wave, x0=1, bounds="0:3", global_=True)
    assert (searched.is_global, searched.point["k"]) == (True, pytest.approx(2.5, abs=0.01))
    with pytest.raises(UsageError, match="at most"):
        descend("y = k*x", data={"x": np.arange(5000), "y": np.arange(5000)}, global_=True)


def test_a_comparison_marks_the_lowest(gdcli):
    lines = gdcli("descend", TWO_VALLEYS, "--x0", 1, "--x0", -1).stdout.splitlines()
    assert [line.split()[0] for line in lines if line.endswith(", lowest")] == ["x0=-1"]
    assert ", lowest" not in gdcli("descend", "x^4 - 2x^2", "--x0", 1, "--x0", -1).stdout


def test_the_working_has_the_candidates_and_the_search(gdcli):
    words = ("descend", "x^2-2xy+2y", "--maximize", "--global", "--bounds", "0:3,0:2", "--explain")
    report = " ".join(gdcli(*words).stdout.split())
    assert "corner 3.0000 0.0000 9.0000 greatest" in report
    assert re.search(r"proved bound best value gap .* 9.0000 9.0000 \S+e-1\d The update", report)
    assert gdcli.json(*words)["critical_points"] == [
        {"point": {"x": 1, "y": 1}, "value": 1, "kind": "saddle"}
    ]


def first_panel(run):
    return run.animation().picture().panels[0]


def test_the_picture_shows_the_lower_valley():
    panel = first_panel(descend(TWO_VALLEYS))
    (star,) = (s for s in panel.layers if isinstance(s, Series) and s.label == "lower minimum")
    assert (star.x[0], star.y[0]) == pytest.approx((-1.0575, -1.5148), abs=1e-4)
    assert panel.shows(star).all()


def test_the_picture_of_a_search_veils_all_but_the_valleys():
    veil = first_panel(descend(HIMMELBLAU, bounds="-5:5", global_=True)).layers[1]
    assert veil.kind == "veil"
    for x, y, expected in [(3, 2, -1), (-3.78, -3.28, -1), (0, 0, 1), (2, 3, 1)]:
        assert veil.z[np.searchsorted(veil.y, y), np.searchsorted(veil.x, x)] == expected
    assert math.isclose((veil.z > 0).mean(), 1, abs_tol=0.1)


@pytest.mark.parametrize(
    ("expression", "options", "base"),
    [
        ("x^(2/3)*(x-5)", {"global_": True, "bounds": "-1:4"}, "x"),
        ("x^(2/3)*(x-5)", {}, "x"),
        ("x^(1/3)", {"global_": True, "bounds": "-8:8"}, "x"),
        ("(x^2-1)^0.4 + (x-3)^2", {"global_": True}, "x^2 - 1"),
        ("x^(2/3)*(x-5)", {"global_": True, "bounds": "0:4"}, None),
        ("(x-0.1)^(2/3)*(x-5)", {"global_": True, "bounds": "0.1:4"}, None),
        ("(x^2-2x+2)^(1/3)", {"x0": 2}, None),
        ("(x-y)^(4/3) + (x-3)^2 + y^2", {"global_": True, "subject_to": "x >= y"}, None),
        ("x^(4/2) + sin(x)", {}, None),
    ],
)
def test_a_part_that_a_fractional_power_leaves_out_is_told(expression, options, base):
    message = descend(expression, **options).message
    assert re.findall(r"Points where (.*) < 0 are left out.*cbrt", message) == [base] * bool(base)


def test_a_real_cube_root_gives_the_textbooks_answer():
    run = descend("cbrt(x)^2*(x-5)", global_=True, bounds="-1:4")
    assert (run.point, run.value, run.is_global) == ({"x": -1}, -6, True)


def test_a_power_of_itself_is_proved_down_to_zero():
    run = descend("x^x", global_=True, bounds="0:2")
    assert run.is_global is True
    assert 0 <= math.exp(-1 / math.e) - run.lower_bound < 1e-9


@pytest.mark.parametrize(
    ("right", "penalty", "is_global"),
    [
        ("sigmoid(w*x + b)", None, True),
        ("1/(1 + exp(-(w*x + b)))", "0.01*w^2 + abs(b)/100", True),
        ("sigmoid(w*x + b)", "-0.001*w^2", None),
        ("sigmoid(w*(x - b))", None, None),
    ],
)
def test_a_logistic_regression_is_convex(right, penalty, is_global):
    table = {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 1, 0, 1, 1]}
    run = descend(f"y = {right}", data=table, loss="log", penalty=penalty)
    assert (run.verdict, run.is_global) == ("minimum", is_global)
