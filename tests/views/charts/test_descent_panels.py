import re

import numpy as np
import pytest

from gdcli.views.charts.picture import Band, Note

ARTICLE = ("descend", "x^2+x-6", "--x0", 1, "--lr", 0.15)
LINE = ("descend", "y=m*x+b", "--data", "samples/points.csv")


def test_the_article_shows_the_whole_parabola_with_its_roots(shown):
    document, (curve, positions, errors) = shown(*ARTICLE)
    epochs, result = document["epochs"], document["result"]
    path = [[e["point"]["x"], e["value"]] for e in epochs]
    path.append([result["point"]["x"], result["value"]])
    x, y = np.transpose(curve.points("line"))
    assert y == pytest.approx(x**2 + x - 6)
    assert (curve.x.limits, curve.y.limits[1] > 0) == (pytest.approx((-4, 3), abs=0.3), True)
    assert curve.points("root") == [pytest.approx([-3, 0]), pytest.approx([2, 0])]
    assert [layer.text for layer in curve.layers if isinstance(layer, Note)] == ["−3", "2"]
    assert (curve.points("path"), curve.points("start")) == (path, [[1, -4]])
    assert curve.points("star") == [[-0.5, -6.25]]
    assert positions.points("trail") == [[n, x] for n, (x, _) in enumerate(path)]
    assert errors.points("trail")[1:] == [[e["epoch"], e["error"]] for e in epochs]


def test_a_step_shows_the_slope_that_its_row_has(shown):
    curve = shown(*ARTICLE)[1][0].at(2)
    x, y = np.transpose(curve.points("line", 1))
    assert y == pytest.approx(-5.1475 + 2.1 * (x - 0.55))
    assert curve.points("head") == [pytest.approx([0.235, -5.709775])]
    assert curve.captions == ["slope 2.1, so x = 0.55 → 0.235"]


def test_the_error_is_offered_on_both_scales(shown):
    _, (log, linear) = shown(*ARTICLE, "--panels", "error,linear-error")
    assert (log.y.is_log, linear.y.is_log) == (True, False)
    assert log.points("trail")[1:] == linear.points("trail")[1:]


@pytest.mark.parametrize(
    ("function", "start", "highest"), [("exp(x)-2x", 10, 100), ("x^4-3x^2+x", 10, 10)]
)
def test_a_start_far_up_a_wall_leaves_the_valley_readable(shown, function, start, highest):
    document, (valley, whole, _) = shown("descend", function, "--x0", start)
    assert valley.y.limits[0] < document["result"]["value"] < valley.y.limits[1] < highest
    assert whole.x.limits[1] > start
    assert whole.y.limits[1] > document["epochs"][0]["value"]


@pytest.mark.parametrize("function", ["x^2+1/x", "(x-1)^2", "x^2-2x+1", "tan(x)^2+1"])
def test_no_pole_or_touch_passes_for_a_root(shown, function):
    _, (curve, *_) = shown("descend", function, "--x0", 1.3)
    roots = [x for series in curve.series("root") for x in series.x]
    assert roots == ([pytest.approx(-1)] if "1/x" in function else [])


@pytest.mark.parametrize(
    "words", [("x^2", "--lr", 1.5), ("1/x^2+x^2", "--x0", -2, "--lr", 0.7, "--epochs", 3)]
)
def test_growth_and_poles_leave_the_curve_readable(shown, words):
    assert np.ptp(shown("descend", *words)[1][0].y.limits) < 1e4


@pytest.mark.parametrize("wild", [1.1, 500])
def test_a_diverging_rate_does_not_squash_the_others(shown, wild):
    _, (curve, positions, errors) = shown("descend", "x^2+x-6", "--lr", f"0.15,{wild}")
    assert max(np.ptp(curve.x.limits), np.ptp(positions.y.limits)) < 20
    assert (errors.y.limits[1] < 1e4, errors.x.limits[1] < 30) == (True, True)


def test_compared_paths_over_contours_and_a_surface(shown):
    words = ("x^2+3y^2", "--optimizer", "gd,adam", "--panels", "path,surface")
    document, (contours, surface) = shown("descend", *words)
    x, y, z, _ = contours.field("heights")
    assert np.allclose(z, x**2 + 3 * y[:, None] ** 2)
    assert contours.to_scale
    for place, run in enumerate(("gd", "adam")):
        epochs = [e for e in document["epochs"] if e["run"] == run]
        assert contours.points("path", place)[1:] == [[*e["next"].values()] for e in epochs]
        assert surface.series("path")[place].z[:-1].tolist() == [e["value"] for e in epochs]


def test_a_long_run_is_thinned_to_recorded_points(shown):
    document, (*_, errors) = shown("descend", "x^2", "--lr", 1e-4, "--tol", 0, "--epochs", 5000)
    drawn = errors.points("trail")[1:]
    assert (len(drawn) <= 1500, drawn[-1][0]) == (True, 5000)
    assert all(document["epochs"][n - 1]["error"] == error for n, error in drawn)


def test_a_fit_has_its_loss_under_its_path(shown):
    document, (fit, path, loss, residuals) = shown(*LINE)
    table = np.loadtxt("samples/points.csv", delimiter=",", skiprows=1)
    m, b = (document["result"]["point"][name] for name in "mb")
    x, y = np.transpose(fit.points("line"))
    assert (fit.points("dots"), y) == (table.tolist(), pytest.approx(m * x + b))
    assert residuals.series("dots")[0].y == pytest.approx(table[:, 1] - m * table[:, 0] - b)
    assert loss.series("trail")[0].y[:-1].tolist() == [e["value"] for e in document["epochs"]]
    ground = path.field("heights")
    at = {path.x.label: ground.x[7], path.y.label: ground.y[20]}
    misses = at["m"] * table[:, 0] + at["b"] - table[:, 1]
    assert ground.z[20, 7] == pytest.approx(np.mean(misses**2))


def test_one_parameter_has_a_loss_curve(shown):
    _, (path,) = shown("descend", "y=m*x", "--data", "samples/points.csv", "--panels", "path")
    x, y = np.loadtxt("samples/points.csv", delimiter=",", skiprows=1).T
    m, loss = np.transpose(path.points("line"))
    assert loss == pytest.approx(((m[:, None] * x - y) ** 2).mean(axis=1))


@pytest.mark.parametrize("options", [(), ("--standardize",)])
def test_a_finished_fit_has_the_band_that_predict_gives(gdcli, shown, write, options):
    _, (fit, *_) = shown(*LINE, *options, "--save", "fit.json")
    band = fit.only(Band)
    table = write("x\n" + "".join(f"{x}\n" for x in band.x[::50]))
    rows = gdcli.json("predict", "fit.json", table, "--interval", 0.95)["predictions"]
    assert band.low[::50] == pytest.approx([row["lower"] for row in rows])
    assert band.high[::50] == pytest.approx([row["upper"] for row in rows])
    assert fit.series("dots")[0].x[[0, -1]] == pytest.approx([0.5, 6])
    assert not any(isinstance(layer, Band) for layer in fit.at(0).layers)
    assert shown("show", "fit.json")[1][0].only(Band).high == pytest.approx(band.high)


def test_a_logistic_fit_has_its_boundary(shown, write):
    words = ("passed = sigmoid(w*hours + b)", "--data", "samples/exam.csv", "--loss", "log")
    document, (fit, *_) = shown("descend", *words)
    w, b = (document["result"]["point"][name] for name in "wb")
    assert fit.series("dashed")[0].x == pytest.approx([-b / w] * 2, rel=1e-4)

    table = write("u,v,y\n0,0,0\n1,0,0\n0,2,1\n2,1,1\n1,2,0\n1,1,1\n2,2,1\n0,1,0\n")
    words = ("y = sigmoid(a*u + b*v + c)", "--data", table, "--loss", "log", "--save", "fit.json")
    document, (plane, _) = shown("descend", *words)
    a, b, c = (document["result"]["point"][name] for name in "abc")
    for panel in (plane, shown("show", "fit.json")[1][0]):
        u, v, odds, _ = panel.field("boundary")
        assert np.allclose(odds, a * u + b * v[:, None] + c)
    assert plane.points("dots", 1) == [[0, 2], [2, 1], [1, 1], [2, 2]]


def test_doses_get_a_logarithmic_axis(shown, gdcli, write):
    rows = (f"{x!r},{100 * x / (3e-8 + x)!r}" for x in np.logspace(-10, -5, 11).tolist())
    fit = "descend", "`y %` = a*x/(k+x)", "--data", write("\n".join(["x,y %", *rows]))
    curve, residuals = shown(*fit, "--panels", "fit,residuals")[1]
    assert (curve.x.is_log, residuals.x.is_log, curve.y.label) == (True, True, "y %")
    assert np.abs(np.diff(curve.series("line")[0].y)).max() < 5
    assert not shown(*fit, "--panels", "fit", "--window", "0:1e-6")[1][0].x.is_log
    drawing = gdcli(*fit, "--plot", "--panels", "fit").stdout
    assert (drawing.count("●"), "  1e-09  " in drawing) == (11 + 1, True)  # one is the legend's


def test_the_captions_follow_a_run_that_has_left_the_picture(shown):
    document, (path, *_) = shown("descend", "x^2+x-6", "--x0", 1, "--lr", 1.1, file="a.gif")
    epoch = document["epochs"][29]
    stated = re.findall(r"−?[\d.]+(?:e\S+\d)?", path.at(30).captions[0])[:3]
    expected = [epoch["point"]["x"], epoch["next"]["x"], epoch["value"]]
    assert [float(text.replace("−", "-")) for text in stated] == pytest.approx(expected, rel=1e-2)
