import numpy as np
import pytest

from gdcli.views.charts.scales import frame_steps, round_levels

ARTICLE = ("descend", "x^2+x-6", "--x0", 1, "--lr", 0.15)


def test_panels_come_in_the_order_asked(shown):
    _, panels = shown(*ARTICLE, "--panels", "Error, path", "--panels", "value,error")
    assert [panel.y.label for panel in panels] == ["error (step length)", "f(x)", "f"]


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (ARTICLE, "path, overview, position, value, error, linear-error."),
        (("boost", "samples/data.csv"), "rounds, round, classifier, error, importance."),
    ],
)
def test_an_unknown_panel_lists_those_of_this_run(gdcli, words, names):
    assert names in gdcli.refusal(*words, "--plot", "--panels", "roc", code=2)


def test_a_window_sets_the_first_panel_and_those_with_its_axes(shown):
    words = ("x^2+y^2", "--panels", "path,error,surface", "--window", "-4:3,-1:2.5")
    _, (path, error, surface) = shown("descend", *words)
    for panel in (path, surface):
        ground = panel.field("heights")
        assert (panel.x.limits, panel.y.limits) == ((-4, 3), (-1, 2.5))
        assert [*ground.x[[0, -1]], *ground.y[[0, -1]]] == [-4, 3, -1, 2.5]
    assert error.x.limits != (-4, 3)


def test_a_window_leaves_other_columns_of_a_model_alone(gdcli, shown):
    gdcli("boost", "samples/data.csv", "--save", "model.json")
    _, (first, second) = shown("show", "model.json", "--window", "0:20")
    assert (first.x.limits, first.points("steps")[-1][0]) == ((0, 20), 20)
    assert second.x.limits[1] < 20


def test_one_range_leaves_the_other_to_the_panel(shown):
    _, (curve, *_) = shown(*ARTICLE, "--window", "-10:10")
    assert (curve.x.limits, curve.y.limits[1] > 90) == ((-10, 10), True)
    assert shown(*ARTICLE, "--window", ",-7:0")[1][0].y.limits == (-7, 0)


@pytest.mark.parametrize(
    ("window", "problem"),
    [
        ("3:-4", "from low to high"),
        ("nan:1", "from low to high"),
        ("0:inf", "too wide"),
        ("1:1.000000000001", "too narrow"),
        ("-4,3", "cannot read"),
        ("0:1,0:1,0:1", "cannot read"),
        ("", "cannot read"),
        ("0:9,0:1", "logarithmic"),
    ],
)
def test_a_bad_window(gdcli, window, problem):
    words = ("--plot", "--panels", "error", "--window", window)
    assert problem in gdcli.refusal(*ARTICLE, *words, code=2)


def test_framing_is_not_dropped_silently(gdcli):
    assert "--save-plot" in gdcli.refusal(*ARTICLE, "--title", "Week 3", code=2)


def test_levels_are_round_on_a_bowl_and_on_a_steep_wall():
    x = np.linspace(-3, 3, 200)
    bowl, wall = round_levels(x**2 + x[:, None] ** 2), round_levels(np.exp(5 * x) + x[:, None] ** 2)
    assert set(range(1, 19)) <= {*bowl}
    assert (wall < 10).sum() >= 5
    assert all(float(f"{level:.2g}") == level for level in (*bowl, *wall))


@pytest.mark.parametrize("count", [31, 40, 1000])
def test_frames_begin_step_by_step_and_reach_the_end(count):
    frames = frame_steps(range(count), 30)
    assert (frames[:10], frames[-1]) == ([*range(10)], count - 1)
    assert (len(frames) <= 30, np.diff(frames).max() <= count / 10) == (True, True)
    assert frames == sorted(set(frames))


@pytest.mark.parametrize(
    "words",
    [
        ("descend", "x^2+x-6", "--x0", 100),
        ("descend", "y=m*x+b", "--data", "samples/points.csv"),
        ("boost", "samples/data.csv", "--cv", 2, "--rounds", 1),
        ("boost", "samples/points.csv", "--rounds", 1),
    ],
)
def test_an_unknown_panel_is_refused_before_the_first_step(gdcli, shown, words):
    error = gdcli.refusal(*words, "--format", "csv", "--plot", "--panels", "pie", code=2)
    listed = error.partition("any of ")[2].strip(".\n")
    named, every = (shown(*words, "--panels", names)[1] for names in (listed, "all"))
    assert [panel.title for panel in named] == [panel.title for panel in every]
