import numpy as np
import pytest

from gdcli.views.charts.picture import Bars, Regions

ARTICLE = ("boost", "samples/data.csv", "--thresholds", "1:1:9")


@pytest.fixture
def table():
    return np.loadtxt("samples/data.csv", delimiter=",", skiprows=1)


def cells_under(field, points):
    x, y = np.transpose(points)
    return field.z[
        np.searchsorted(field.y, y, "right") - 1, np.searchsorted(field.x, x, "right") - 1
    ]


def test_each_round_shows_its_weights_its_stump_and_its_mistakes(shown, table):
    document, (*panels, _, _) = shown(*ARTICLE, "--show-weights")
    weights, is_positive = np.full(11, 1 / 11), table[:, 2] > 0
    assert panels[0].captions == ["Round 1:  ε = 0.2727,  α = 0.4904", "x1 < 3 → 1"]
    for panel, found in zip(panels, document["rounds"], strict=True):
        is_above = table[:, int(found["feature"][1]) - 1] >= found["threshold"]
        says_positive = is_above == (found["polarity"] > 0)
        assert cells_under(panel.only(Regions), table[:, :2]).tolist() == says_positive.tolist()
        assert panel.points("rings") == table[says_positive != is_positive, :2].tolist()
        assert panel.points("dots", 1) == table[is_positive, :2].tolist()
        assert panel.series("dots")[1].sizes == pytest.approx(11 * weights[is_positive])
        weights = np.array(found["weights"])


def test_the_classifier_at_each_round_makes_the_training_error(shown, table):
    document, (_, classifier, _) = shown(*ARTICLE, file="a.gif")
    for found in reversed(document["rounds"]):
        then = classifier.at(found["round"])
        wrong = cells_under(then.only(Regions), table[:, :2]) != (table[:, 2] > 0)
        assert wrong.mean() == pytest.approx(found["train_error"])
        assert then.captions[0].endswith(f": {wrong.sum()} of 11 rows wrong")


def test_errors_have_colours_that_no_class_has(shown):
    document, (errors,) = shown(*ARTICLE, "--holdout", 0.3, "--panels", "error")
    (train, test), (bound,), rounds = (
        errors.series("trail"),
        errors.series("dashed"),
        document["rounds"],
    )
    assert train.y.tolist() == [found["train_error"] for found in rounds]
    assert test.y.tolist() == [found["test_error"] for found in rounds]
    assert bound.y == pytest.approx(
        np.cumprod([2 * (r["error"] * (1 - r["error"])) ** 0.5 for r in rounds])
    )
    assert len({train.colour, test.colour, bound.colour} & {*range(-9, 0)}) == 3


def test_a_text_column_has_a_band_for_each_value(shown, write):
    rows = "sky,wind,play\nsun,1,yes\nrain,2,no\nfog,3,yes\nrain,1,no\nsun,3,yes\n"
    _, (panel,) = shown("boost", write(rows), "--panels", "classifier")
    assert panel.x_ticks == [(0, "fog"), (1, "rain"), (2, "sun")]
    for code in (0, 1):
        assert {*cells_under(panel.only(Regions), panel.points("dots", code))} == {code}


def test_a_wide_table_shows_importances(shown):
    document, (_, panel) = shown("boost", "samples/penguins.csv", "--target", "species")
    names = [name for _, name in panel.y_ticks]
    drawn = dict(zip(names, panel.only(Bars).lengths / 100, strict=True))
    assert drawn == pytest.approx(document["result"]["importance"])


def test_a_scorecard(gdcli, shown):
    gdcli("boost", "samples/penguins.csv", "--target", "sex", "--save", "model.json")
    document, panels = shown("show", "model.json")
    for panel in panels:
        lines = [line for line in document["scorecard"] if line["feature"] == panel.title]
        if ranges := [line for line in lines if line["kind"] == "range"]:
            x, y = np.transpose(panel.points("steps"))
            assert x[1:-1:2].tolist() == [line["high"] for line in ranges[:-1]]
            assert y[::2].tolist() == [line["points"] for line in ranges]
        else:
            drawn = {name: panel.points("dots")[x][1] for x, name in panel.x_ticks}
            named = {line["category"]: line["points"] for line in lines if line["kind"] == "value"}
            assert named.items() <= drawn.items()
    assert [panel.title for panel in shown("show", "model.json", "--panels", "year")[1]] == ["year"]
