import re

import numpy as np
import pytest

from gdcli import descend
from tests.curves import CURVES, Curve, noisy_table

COOLING = ("celsius = a*exp(-k*seconds) + c", "--data", "samples/cooling.csv")
WAVE = f"y = {CURVES['wave'].right}"
# NIST's Statistical Reference Datasets: MGH10, from the group of the highest difficulty.
MGH10 = {
    "x": np.arange(50, 126, 5.0),
    "y": [
        *(34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744),
        *(8261, 7030, 6005, 5147, 4427, 3820, 3307, 2872),
    ],
}


def assert_finds(curve, table, **options):
    run = descend(f"y = {curve.right}", data=table, **options)
    assert run.verdict == "minimum"
    for name, true in curve.truth.items():
        assert abs(run.point[name] - true) < 5 * run.standard_errors[name] < abs(true), name


@pytest.mark.parametrize("name", CURVES)
def test_finds_the_true_parameters_with_their_usual_signs(name):
    assert_finds(CURVES[name], noisy_table(CURVES[name], 80))


@pytest.mark.parametrize("seed", range(1, 4))
def test_any_seed_gives_the_slow_wave_with_a_positive_amplitude(seed):
    assert_finds(CURVES["wave"], noisy_table(CURVES["wave"], 40), seed=seed)


def test_reaches_nists_certified_values():
    point = descend("y = b1*exp(b2/(x+b3))", data=MGH10).point
    certified = {"b1": 5.6096364710e-03, "b2": 6.1813463463e03, "b3": 3.4522363462e02}
    assert point == pytest.approx(certified, rel=1e-4)


@pytest.mark.parametrize(
    "curve",
    [
        Curve("a*exp(-((x-m)/s)^2) + c", (0, 1000), {"a": 5, "m": 377, "s": 0.3, "c": 1}),
        Curve("a*cos(2*pi*x/T+p) + c", (0, 20_000), {"a": 5, "T": 24, "p": 2, "c": 10}),
    ],
    ids=["a peak in a dozen rows", "800 turns"],
)
def test_what_a_random_sample_would_miss(curve):
    assert_finds(curve, noisy_table(curve, 20_000, noise=0.1))


def test_uneven_rows_show_a_wave_with_more_turns_than_rows():
    x = np.random.default_rng(0).uniform(0, 2000, 120)
    run = descend("y = a*sin(2*pi*x/T) + c", data={"x": x, "y": 9 + np.sin(2 * np.pi * x / 5.37)})
    assert run.point == pytest.approx({"a": 1, "T": 5.37, "c": 9})


def test_the_time_of_a_peak_is_one_among_the_rows():
    curve = Curve("a*cos(2*pi*(x-m)/T)", (1.7e9, 1.7e9 + 9e5), {"a": 3, "m": 1.70002e9, "T": 86400})
    assert_finds(curve, noisy_table(curve, 200))


def test_outliers_do_not_steer_the_sample():
    table = noisy_table(CURVES["decay"], 20_000)
    table["y"][7::1000] += 300
    assert_finds(CURVES["decay"], table)


def test_the_start_that_is_shown_repeats_the_run(gdcli):
    (start,) = re.findall(
        r"Start +--x0 (\S+) \(found by a search", gdcli("descend", *COOLING).stdout
    )
    found, given = gdcli.json("descend", *COOLING), gdcli.json("descend", *COOLING, "--x0", start)
    assert found["epochs"] == given["epochs"]
    assert found["result"]["start"] == found["epochs"][0]["point"]
    assert found["epochs"][0]["value"] > found["result"]["value"]
    assert given["result"]["lower_minimum"] is None
    assert "search" not in gdcli("descend", *COOLING, "--x0", start).stdout


def test_a_given_value_is_kept_and_the_rest_are_found():
    run = descend(
        f"y = {CURVES['far peak'].right}", data=noisy_table(CURVES["far peak"], 60), x0="s=1"
    )
    assert run.epochs[0].point["s"] == 1
    assert run.epochs[0].point["m"] == pytest.approx(656, abs=0.2)
    assert run.point["s"] == pytest.approx(0.6, rel=0.02)


@pytest.mark.parametrize(
    ("equation", "options"),
    [("y = a*x + k", {}), ("y = a*x^k", {"lr": 0.001}), ("y = a*x^k", {"optimizer": "gd"})],
)
def test_other_runs_start_at_one(equation, options):
    run = descend(equation, data="samples/points.csv", epochs=1, **options)
    assert run.epochs[0].point == {"a": 1, "k": 1}


def test_a_parameter_that_makes_no_difference_stays_at_one():
    assert descend("y = a*b*x", data="samples/points.csv").epochs[0].point["b"] == 1


def test_a_start_in_the_wrong_valley_is_told_of_the_lower_one():
    run = descend(WAVE, data=noisy_table(CURVES["wave"], 80), x0="a=1,w=0.7,p=0,c=-7")
    lower = run.to_dict()["result"]["lower_minimum"]
    assert run.verdict == "minimum"
    assert run.point["w"] == pytest.approx(0.7, abs=0.05)
    assert lower["point"] == pytest.approx(CURVES["wave"].truth, rel=0.01)
    assert lower["value"] < 0.001 * run.value
    assert "lower minimum" in run.message


def test_a_mean_in_the_equation_is_that_of_all_rows():
    x = np.linspace(0, 10, 5000) ** 2
    table = {"x": x, "y": 3 * np.exp(-0.04 * (x - x.mean()))}
    start = descend("y = a*exp(-k*(x - mean(x)))", data=table).epochs[0].point
    assert start == {"a": 3, "k": 0.04}


def test_an_equation_with_no_value_anywhere():
    assert descend("y = a*ln(-x^2 - b^2)", data="samples/points.csv").verdict == "undefined"


@pytest.mark.parametrize(
    "table",
    [{"x": [2], "y": [3]}, {"x": [2, 2, 2], "y": [1, 2, 3]}, {"x": [1, 2, 3], "y": [0, 0, 0]}],
)
@pytest.mark.filterwarnings("ignore::gdcli.errors.GdcliWarning")
def test_tables_with_nothing_to_go_by(table):
    run = descend("y = a*sin(w*x + p) + c", data=table)
    assert run.value == pytest.approx(np.var(table["y"]), abs=1e-12)


@pytest.mark.parametrize("rows", [15, 200])
def test_a_wave_that_was_found_in_noise_explains_nothing(rows):
    x, noise = np.arange(rows), np.random.default_rng(1).standard_normal(rows)
    assert "next to nothing" in descend(WAVE, data={"x": x, "y": noise}).message
    assert "nothing" not in descend(WAVE, data={"x": x, "y": noise + 3 * np.sin(x)}).message


def test_parameters_on_both_sides_are_not_driven_to_make_both_vanish():
    x = np.linspace(0, 2, 30)
    run = descend("ln(y - c) = a + b*x", data={"x": x, "y": 0.5 + np.exp(1.2 + x)})
    assert run.point == pytest.approx({"a": 1.2, "b": 1, "c": 0.5})


def test_a_left_side_with_no_value_in_a_row_is_named():
    run = descend("ln(y) = a*x^k", data={"x": [1, 2, 3], "y": [1, -2, 3]})
    assert (run.verdict, "needs ln of -2" in run.message) == ("undefined", True)


def test_a_very_long_equation_starts_at_one():
    run = descend("y = a*x^k" + "+0*x" * 1200, data="samples/points.csv", epochs=1)
    assert run.epochs[0].point == {"a": 1, "k": 1}
