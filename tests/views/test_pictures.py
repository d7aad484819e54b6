from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gdcli.views.charts import figure

ARTICLE = ("descend", "x^2+x-6", "--lr", 0.15)


@pytest.fixture
def drawn(gdcli, monkeypatch):
    """The run's JSON, and the axes of the figure that it saved."""

    def drawn(*words):
        figures, draw = [], figure.draw
        monkeypatch.setattr(
            figure, "draw", lambda picture: figures.append(draw(picture)) or figures[-1]
        )
        document = gdcli.json(*words, "--save-plot", "picture.svg", exits=(0, 3))
        assert all(a.get_title() and a.get_xlabel() and a.get_ylabel() for a in figures[0].axes)
        return document, figures[0].axes

    return drawn


def points(line):
    return line.get_xydata().tolist()


def test_one_variable(drawn):
    document, (curve, positions, errors) = drawn(*ARTICLE)
    epochs, result = document["epochs"], document["result"]
    path = [[e["point"]["x"], e["value"]] for e in epochs] + [
        [result["point"]["x"], result["value"]]
    ]
    x, y = curve.lines[0].get_data()
    assert y == pytest.approx(x**2 + x - 6)
    assert (points(curve.lines[1]), points(curve.lines[2])) == (path, [[-0.5, -6.25]])
    assert points(positions.lines[0]) == [[n, x] for n, (x, _) in enumerate(path)]
    assert points(errors.lines[0])[1:] == [[e["epoch"], e["error"]] for e in epochs]


def test_compared_paths_over_contours(drawn):
    document, (contours, *_) = drawn("descend", "x^2+3y^2", "--optimizer", "gd,adam")
    assert contours.collections
    for line, run in zip(contours.lines, ("gd", "adam"), strict=False):
        assert points(line)[1:] == [
            [*e["next"].values()] for e in document["epochs"] if e["run"] == run
        ]


def test_a_fit(drawn):
    document, (fit, loss) = drawn("descend", "y=m*x+b", "--data", "samples/points.csv")
    x, y = fit.lines[1].get_data()
    assert (
        points(fit.lines[0]) == np.loadtxt("samples/points.csv", delimiter=",", skiprows=1).tolist()
    )
    assert y == pytest.approx(
        document["result"]["point"]["m"] * x + document["result"]["point"]["b"]
    )
    assert loss.lines[0].get_ydata()[:-1].tolist() == [e["value"] for e in document["epochs"]]


@pytest.mark.parametrize(
    "words", [("x^2", "--lr", 1.5), ("1/x^2+x^2", "--x0", -2, "--lr", 0.7, "--epochs", 3)]
)
def test_growth_and_poles_leave_the_curve_readable(drawn, words):
    _, (curve, *_) = drawn("descend", *words)
    assert np.ptp(curve.get_ylim()) < 1e4


@pytest.mark.parametrize("wild", [1.1, 500])
def test_a_diverging_rate_does_not_squash_the_others(drawn, wild):
    _, (curve, positions, errors) = drawn("descend", "x^2+x-6", "--lr", f"0.15,{wild}")
    assert max(np.ptp(curve.get_xlim()), np.ptp(positions.get_ylim())) < 20
    assert errors.get_ylim()[1] < 1e4
    assert errors.get_xlim()[1] < 30


def test_a_long_run_is_thinned_to_recorded_points(drawn):
    document, (_, _, errors) = drawn("descend", "x^2", "--lr", 1e-4, "--tol", 0, "--epochs", 20_000)
    shown = points(errors.lines[0])[1:]
    assert len(shown) <= 1500
    assert shown[-1][0] == 20_000
    assert all(document["epochs"][int(n) - 1]["error"] == error for n, error in shown)


def test_training(drawn):
    document, (errors, regions) = drawn(
        "boost", "samples/data.csv", "--test", "samples/data.csv", "--show-weights"
    )
    rounds, table = document["rounds"], np.loadtxt("samples/data.csv", delimiter=",", skiprows=1)
    train, test, bound = (line.get_ydata().tolist() for line in errors.lines)
    assert train == test == [found["train_error"] for found in rounds]
    assert bound == pytest.approx(
        np.cumprod([2 * (r["error"] * (1 - r["error"])) ** 0.5 for r in rounds])
    )
    mesh, _, positives = regions.collections
    assert positives.get_offsets().tolist() == table[table[:, 2] > 0, :2].tolist()
    assert np.ptp(positives.get_sizes() / np.array(rounds[-1]["weights"])[table[:, 2] > 0]) < 1e-9
    corners = mesh.get_coordinates()
    columns, rows = (
        np.searchsorted(corners[0, :, 0], table[:, 0]),
        np.searchsorted(corners[:, 0, 1], table[:, 1]),
    )
    assert mesh.get_array()[rows - 1, columns - 1].tolist() == (table[:, 2] > 0).tolist()


def test_a_scorecard(gdcli, drawn):
    gdcli("boost", "samples/data.csv", "--save", "model.json")
    document, panels = drawn("show", "model.json")
    for panel in panels:
        lines = [
            e
            for e in document["scorecard"]
            if e["feature"] == panel.get_title() and e["kind"] == "range"
        ]
        x, y = panel.lines[0].get_data()
        assert (x[1:-1:2].tolist(), y[::2].tolist()) == (
            [e["high"] for e in lines[:-1]],
            [e["points"] for e in lines],
        )


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("SVG", b"<?xml")]
)
def test_files_are_the_same_each_time_and_labels_stay_text(gdcli, write, kind, start):
    path = write("$\\frac{a$,_节,y\n1,2024-01-01,$a$\n2,2024-03-01,_b\n")
    for name in "ab":
        gdcli("boost", path, "--save-plot", f"{name}.{kind}")
    assert Path(f"a.{kind}").read_bytes() == Path(f"b.{kind}").read_bytes()
    assert Path(f"a.{kind}").read_bytes().startswith(start)
    assert kind != "SVG" or all(
        text in Path("a.SVG").read_text("utf-8") for text in (">$a$<", ">_b<")
    )


def test_a_gif_has_a_frame_for_each_step(gdcli):
    gdcli("boost", "samples/data.csv", "--rounds", 3, "--save-plot", "steps.gif")
    with Image.open("steps.gif") as animation:
        assert animation.n_frames == 3


@pytest.mark.parametrize("width", [40, 100])
@pytest.mark.parametrize(
    "words",
    [
        ARTICLE,
        ("descend", "x*y", "--x0", 0),
        ("descend", "ln(x)", "--x0", -1),
        ("boost", "samples/data.csv"),
    ],
)
def test_terminal_plots_fit_the_window(gdcli, monkeypatch, width, words):
    monkeypatch.setenv("COLUMNS", str(width))
    drawing = gdcli(*words, "--plot", "--format", "json", exits=(0, 3)).stderr.partition("┌")[2]
    assert max(map(len, drawing.splitlines())) == width
