"""--by and --shared, reading a curve backwards, and what the intervals and remarks claim."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import statsmodels.api as sm
from scipy.optimize import curve_fit

from gdcli import DataError, GdcliWarning, UsageError, descend, load
from gdcli.fitting.quality import remarks_on
from gdcli.views.charts.picture import Series

DECAY, RISE = "y = a*exp(-k*x) + c", "y = top*x/(half + x)"


def decays(groups, rows=12, seed=0):
    random = np.random.default_rng(seed)
    x, g = np.tile(np.linspace(0, 10, rows), groups), np.arange(groups).repeat(rows)
    y = random.uniform(2, 8, groups)[g] * np.exp(-0.6 * x) + 1 + random.normal(0, 0.1, len(x))
    return {"x": x, "g": g, "y": y}


def as_csv(table):
    lines = (",".join(map(str, row)) for row in zip(*table.values(), strict=True))
    return "\n".join([",".join(table), *lines])


def test_many_groups_get_the_fits_that_each_would_get_alone():
    random = np.random.default_rng(0)
    x, text = np.linspace(0, 100, 25), "y = a*exp(-((x - m)/s)^2)"
    m, s = random.uniform([10, 4], [90, 12], (24, 2)).T[:, :, None]
    ys = 3 * np.exp(-(((x - m) / s) ** 2)) + random.normal(0, 0.1, (24, 25))
    table = {"x": np.tile(x, 24), "y": ys.ravel(), "g": np.arange(24).repeat(25)}
    groups = descend(text, data=table, by="g").groups
    assert list(groups) == [*map(str, range(24))]  # 2 comes before 10
    for run, y, *truth in zip(groups.values(), ys, m[:, 0], s[:, 0], strict=True):
        point, _ = curve_fit(
            lambda x, a, m, s: a * np.exp(-(((x - m) / s) ** 2)), x, y, (3, *truth)
        )
        assert [*run.point.values()] == pytest.approx(point, rel=1e-4)


@pytest.mark.parametrize("count", [6, 20])
def test_a_parameter_means_the_same_in_every_group(count):
    x, g = np.tile(np.geomspace(0.1, 10, 12), count), np.arange(count).repeat(12)
    y = (3 + g / 9) * np.exp(-2 * x) + np.exp(-0.2 * x) + 0.01 * np.cos(99 * (x + g))
    run = descend("y = a*exp(-k*x) + b*exp(-m*x)", data={"x": x, "y": y, "g": g}, by="g")
    assert len({each.point["k"] > each.point["m"] for each in run.groups.values()}) == 1


def test_a_shared_slope_is_the_analysis_of_covariance():
    table = decays(3)
    design = np.column_stack([np.eye(3)[table["g"]], table["x"]])
    peer = sm.WLS(table["y"], design, table["x"] + 1).fit()
    run = descend("y = b + m*x", data=table, by="g", shared="m", weight="x + 1", save="fit.json")
    fit, names = load("fit.json"), ["b[0]", "b[1]", "b[2]", "m"]
    assert np.array([fit.intervals[name] for name in names]) == pytest.approx(peer.conf_int())
    assert run.to_dict()["result"]["aic"] == pytest.approx(peer.aic + 2)
    assert fit.to_dict() == pickle.loads(pickle.dumps(run)).fit.to_dict()
    with pytest.warns(GdcliWarning, match="residuals"):  # a line through a decay
        (row,) = fit.predict({"x": [4], "g": [2.0]}, interval=0.9).to_pylist()
    (ends,) = peer.get_prediction([0, 0, 1, 4], weights=5).conf_int(obs=True, alpha=0.1)
    assert [row["lower"], row["upper"]] == pytest.approx(ends)


def test_a_shared_rate_with_error_bars_and_a_bound():
    table = decays(3)
    x, g, y = table.values()
    point, covariance = curve_fit(
        lambda x, k, *a: np.array(a)[g] * np.exp(-k * x) + 1.2,
        x,
        y,
        (1, 5, 5, 5),
        0.1 + 0 * x,
        True,
    )
    fit = descend(DECAY, data=table, by="g", shared="k", sigma=0.1, bounds="c=1.2:").fit
    names = ["k", "a[0]", "a[1]", "a[2]"]
    assert [fit.parameters[name] for name in names] == pytest.approx(point, rel=1e-4)
    errors = [fit.standard_errors[name] for name in names]
    assert errors == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-3)
    assert (fit.parameters["c[1]"], fit.intervals["c[1]"]) == (1.2, None)


@pytest.mark.parametrize("shared", [(), ("--shared", "c")])
def test_groups_without_an_answer_leave_the_others_as_they_were(gdcli, write, predict, shared):
    text, sound = "y = a*sqrt(x) + b*x + c", as_csv(decays(2))
    flags = ("--by", "g", *shared, "--save", "fit.json")
    expected = gdcli.json("descend", text, "--data", write(sound), *flags)["groups"]
    table = write(f"{sound}\n1,tiny,2" + "\n-1,broken,2" * 5)
    found = gdcli.json("descend", text, "--data", table, *flags, exits=(3,))
    verdicts = [group["result"]["verdict"] for group in found["groups"]]
    assert verdicts == ["minimum", "minimum", "undefined", "too_few_rows"]
    assert found["groups"][:2] == expected
    rows = predict("fit.json", write("x,g\n0,1\n0,tiny\n0,new\n0,\n", "new.csv"))
    assert float(rows[0]["prediction"]) == expected[1]["result"]["point"]["c"]
    assert [row["prediction"] for row in rows[1:]] == [""] * 3
    assert (
        "no answer for broken, tiny"
        in gdcli("descend", text, "--data", table, *flags, exits=(3,)).stdout
    )


def test_a_group_whose_loss_has_no_minimum_is_reported():
    table = decays(2)
    table["y"][:12] = np.arange(12) == 0
    table["y"][1] = -0.1  # so that a faster decay always fits better
    run = descend("y = a*exp(-k*x)", data=table, by="g")
    assert [each.has_answer for each in (run, *run.groups.values())] == [False, False, True]


def test_every_format_has_the_same_figures(gdcli, write):
    words = ("descend", DECAY, "--data", write(as_csv(decays(2))), "--by", "g", "--save", "f.json")
    result = gdcli.json(*words)["groups"][1]["result"]
    k, error, ends = result["point"]["k"], result["standard_errors"]["k"], result["intervals"]["k"]
    line = f"1,k,{k},{error},{ends[0]},{ends[1]}"
    assert gdcli(*words, "--format", "csv").stdout.splitlines()[-1] == f"{line},12,minimum"
    assert gdcli("show", "f.json", "--format", "csv").stdout.splitlines()[-1] == line
    for report in (gdcli(*words), gdcli(*words, "--format", "text"), gdcli("show", "f.json")):
        assert f"{k:.6g}" in report.stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"shared": "k"}, "needs --by"),
        ({"by": "h"}, "no column"),
        ({"by": "g", "shared": "z"}, "z"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(UsageError, match=words):
        descend(DECAY, data=decays(2), **options)


@pytest.mark.parametrize(("key", "value"), [("group", "1"), ("sigma", "`q`"), ("weight", "`x`")])
def test_a_damaged_group_is_refused(key, value):
    descend(DECAY, data=decays(2), by="g", save="fit.json")
    document = json.loads(Path("fit.json").read_text())
    document["groups"][0][key] = value
    Path("fit.json").write_text(json.dumps(document))
    with pytest.raises(DataError, match="damaged"):
        load("fit.json")


def test_pictures_have_each_groups_error_bars_and_weighted_residuals():
    table = decays(2)
    run = descend(DECAY, data=table, by="g", sigma="0.1 + x/100")
    fits, residuals = run.animation().picture().panels
    y, errors = table["y"][12:], 0.1 + table["x"][12:] / 100

    def second(panel, mark):
        (found,) = (s for s in panel.layers if isinstance(s, Series) and s[2:4] == (mark, 1))
        return found.y

    assert second(fits, "errors")[1::3] == pytest.approx(y + errors)
    fitted = run.predict(table)["prediction"].to_numpy()[12:]
    assert second(residuals, "dots") == pytest.approx((y - fitted) / errors)


@pytest.mark.parametrize(
    ("unit", "text"), [(1, "m = 2.900 ± 0.050"), (1e-9, "m = (2.900 ± 0.050)e-9")]
)
def test_a_picture_states_a_parameter_to_the_digits_of_its_error(unit, text):
    run = descend("y = m*x", data={"x": [1], "y": [2.9 * unit]}, sigma=0.05 * unit)
    (panel,) = run.animation().picture(["fit"]).panels
    assert panel.moment(len(run.epochs))[-1].text.replace("\xa0", " ") == text


# Reading a curve backwards.

STANDARDS = np.repeat([1, 2, 5, 10, 20, 40.0], 2)


def assay(noise=0.02):
    y = 2 * STANDARDS / (15 + STANDARDS) + np.random.default_rng(0).normal(0, noise, 12)
    return {"x": STANDARDS, "y": y}


@pytest.mark.filterwarnings("ignore::gdcli.errors.GdcliWarning")
@pytest.mark.parametrize(
    ("text", "options"),
    [(RISE, {}), (RISE, {"weight": "1/y"}), ("ln(y) = a + b*x + c*x^2", {"standardize": True})],
)
def test_solving_undoes_a_prediction_and_its_interval(text, options):
    table = {name: values[: 12 if text == RISE else 8] for name, values in assay().items()}
    fit = descend(text, data=table, **options).fit
    (row,) = fit.predict({"y": [0.3]}, solve="x", interval=0.9).to_pylist()
    seen = 0.3 if text == RISE else np.log(0.3)
    for found, edge in (("prediction", "prediction"), ("lower", "upper"), ("upper", "lower")):
        assert fit.predict({"x": [row[found]]}, interval=0.9)[edge][0].as_py() == pytest.approx(
            seen
        )


def test_rows_with_no_solution_or_several_get_empty_cells_and_a_notice(gdcli, write):
    x = np.linspace(-1, 3, 9)
    descend("y = a*x^2 + b", data={"x": x, "y": x**2}, save="fit.json")
    result = gdcli(
        "predict", "fit.json", write("id,y\na,4\nb,9\nc,0.25\nd,10\ne,\n"), "--solve", "x"
    )
    cells = [line.rpartition(",")[2] for line in result.stdout.splitlines()[1:]]
    assert ([*map(float, cells[:2])], cells[2:]) == (pytest.approx([2, 3]), [""] * 3)
    assert "for 1 row, no x" in result.stderr
    assert "for 1 row, several" in result.stderr
    assert "right of the equation: x" in gdcli.refusal(
        "predict", "fit.json", "table.csv", "--solve", "y", code=2
    )


@pytest.mark.filterwarnings("ignore::gdcli.errors.GdcliWarning")
def test_a_solution_does_not_depend_on_the_rows_beside_it():
    fit, readings = descend(RISE, data=assay()).fit, [0.9, 0.3, None, 0.9, 5.0, 0.3]
    together = fit.predict({"y": readings}, solve="x", interval=0.9).to_pylist()
    assert [row["prediction"] is None for row in together] == [0, 0, 1, 0, 1, 0]
    for place in (0, 1, 3, 5):
        alone = fit.predict({"y": [readings[place]]}, solve="x", interval=0.9)
        assert alone.to_pylist() == [together[place]]


def test_a_pole_is_no_solution():
    x = np.array([-2, -1, 1, 2.0])
    fit = descend("y = a/(x - 0.1)", data={"x": x, "y": 2 / (x - 0.1)}).fit
    assert fit.predict({"y": [4]}, solve="x")["prediction"].to_pylist() == pytest.approx([0.6])


def test_an_interval_may_leave_the_fitted_range_or_never_close():
    fit = descend(RISE, data=assay(noise=0.15)).fit
    with pytest.warns(GdcliWarning, match="open at one end"):
        near, far = fit.predict({"y": [1.0, 1.25]}, solve="x", interval=0.99).to_pylist()
    assert near["upper"] > 40 > far["prediction"] > far["lower"]
    assert far["upper"] is None


def test_solving_for_one_of_two_columns_and_for_a_probability():
    x, z = np.random.default_rng(0).uniform(1, 5, (2, 20))
    fit = descend("y = a*x^k*z", data={"x": x, "z": z, "y": 2 * x**2 * z}).fit
    found = fit.predict({"y": [54, 16], "z": [3, 2]}, solve="x")["prediction"]
    assert found.to_pylist() == pytest.approx([3, 2])
    run = descend("passed = sigmoid(w*hours + b)", data="samples/exam.csv", loss="log")
    (half,) = run.predict({"passed": [0.5]}, solve="hours")["prediction"].to_pylist()
    assert half == pytest.approx(-run.point["b"] / run.point["w"])


def test_the_run_of_all_groups_names_a_far_row_as_its_table_does(gdcli):
    x, group = np.tile(np.arange(12.0), 2), np.repeat([1, 2], 12)
    y = 2 * x + group + np.random.default_rng(0).normal(0, 0.1, 24)
    y[5] += 9
    pq.write_table(pa.table({"x": x, "g": group, "y": y}), "table.parquet")
    flags = ("--data", "table.parquet", "--by", "g", "--shared", "a", "--explain")
    report = " ".join(gdcli("descend", "y = a*x + b", *flags).stdout.split())
    assert report.count("Row 6 is far off") == 2


# Simulations. Each group is one experiment, so a share of 95% has a standard error of 1.3%.


@pytest.mark.filterwarnings("ignore::gdcli.errors.GdcliWarning")
@pytest.mark.parametrize("options", [{}, {"sigma": "0.01 + x/1000"}, {"weight": "1/y^2"}])
def test_intervals_cover_what_they_claim_and_sound_fits_get_few_remarks(options):
    random, count = np.random.default_rng(0), 300

    def measured(x):
        y = 2 * x / (15 + x)
        errors = 0.01 + x / 1000 if "sigma" in options else 0.03 * y if options else 0.02
        return y + errors * random.standard_normal(len(x))

    x, new = np.tile(STANDARDS, count), random.uniform(3, 25, count)
    table = {"x": x, "y": measured(x), "g": np.arange(count).repeat(12)}
    fit = descend(RISE, data=table, by="g", **options).fit
    rows = {"x": new, "y": measured(new), "g": np.arange(count)}

    def covered(ends, truth):
        low, high = np.array(ends, float)
        return np.mean((low <= truth) & (truth <= high))

    for name, truth in (("top", 2), ("half", 15)):
        ends = np.transpose([fit.intervals[f"{name}[{group}]"] for group in range(count)])
        assert covered(ends, truth) == pytest.approx(0.95, abs=0.035)
    for solve, truth in ((None, rows["y"]), ("x", new)):
        ends = fit.predict(rows, interval=0.95, solve=solve).select(["lower", "upper"])
        assert covered([*ends.to_pydict().values()], truth) == pytest.approx(0.95, abs=0.035)
    equations = fit.fits.equations.values()
    assert (
        np.mean([any(e.remarks) or e.quality.has_improbable_chi_squared for e in equations]) < 0.05
    )


@pytest.mark.parametrize("rows", [6, 30, 3000])
def test_remarks_are_rare_at_any_size(rows):
    x, count = np.linspace(0, 1, rows), 300 if rows < 100 else 60
    basis = np.linalg.qr(sm.add_constant(x))[0]
    noises = np.random.default_rng(0).standard_normal((count, rows))
    found = [remarks_on(e - basis @ (e @ basis), x**0, basis, [x], 1e-9, x) for e in noises]
    assert np.mean([*map(any, found)]) < 0.05


@pytest.mark.parametrize(
    ("fault", "remarks", "words"),
    [
        (lambda x, e: e + 12 * np.isin(x, [3, 4]), ([4, 5], False, False), "Rows 4, 5 are far off"),
        (lambda x, e: e + (x / 15) ** 2, ([], True, False), "follow a pattern"),
        (lambda x, e: e + 3 * np.sin(x / 1.5), ([], True, False), "follow a pattern"),
        (lambda x, e: np.sign(e) * (1 + x), ([], False, True), "spread out"),
        (lambda x, e: 0 * e, ([], False, False), ""),
    ],
)
def test_each_fault_gets_its_own_remark(fault, remarks, words):
    x = np.arange(60.0)
    y = 5 * x + fault(x, np.random.default_rng(1).standard_normal(60))
    result = descend("y = m*x + b", data={"x": x, "y": y}).to_dict()["result"]
    assert (result["outliers"], result["has_pattern"], result["has_uneven_spread"]) == remarks
    assert words in result["message"]


@pytest.mark.parametrize("shared", ["k,c", ()])
def test_each_group_is_told_the_constraint_that_holds_it(shared):
    table = decays(3)
    free = descend(DECAY, data=table, by="g", shared=shared).groups
    heights = {label: run.point["a"] + run.point["c"] for label, run in free.items()}
    top, most = max(heights, key=heights.get), max(heights.values()) - 0.2

    def held(limit):
        return descend(DECAY, data=table, by="g", shared=shared, subject_to=f"a+c<={limit}")

    run, rows = held(most), 36 if shared else 12
    assert "Subject to" in str(run)
    assert re.findall(r"g (\d)  It is on the edge of a\+c<=", str(run)) == [top]
    errors, result = run.groups[top].standard_errors, run.to_dict()["result"]
    assert errors["a"] == pytest.approx(errors["c"])  # since their sum is fixed
    assert result["degrees_of_freedom"] == 36 - (5 if shared else 9) + 1
    gain = held(most + 1e-5).to_dict()["result"]["residual_sum"] - result["residual_sum"]
    (constraint,) = run.groups[top].to_dict()["result"]["constraints"]
    assert constraint["multiplier"] == pytest.approx(gain / rows / 1e-5, rel=1e-2)


@pytest.mark.parametrize(("shared", "count"), [("m", 1), ((), 2)])
def test_groups_are_told_what_a_search_proved(shared, count):
    run = descend("y = b + m*x", data=decays(2, 4), by="g", shared=shared, global_=True)
    assert str(run).count("The minimum is global.") == count
    assert [each.is_global for each in run.groups.values()] == [True, True]


def test_groups_are_told_the_gap_that_a_search_left(monkeypatch):
    monkeypatch.setattr("gdcli.descent.lowest.boxes.FULL_WORK", 0)
    run = descend(DECAY, data=decays(3, 5), by="g", shared="k", global_=True, bounds="0:20")
    assert "The minimum is local. The proof leaves a gap" in str(run)


def test_a_lasso_holds_a_shared_parameter_at_zero():
    table, ridge = decays(3), "0.001*a^2"
    run = descend(DECAY, data=table, by="g", shared="k,c", penalty=f"100*abs(c) + {ridge}")
    without = descend("y = a*exp(-k*x)", data=table, by="g", shared="k", penalty=ridge, tol=1e-9)
    assert run.fit.parameters == pytest.approx({**without.fit.parameters, "c": 0}, rel=1e-5, abs=0)
