import numpy as np
import pytest

from gdcli.views.charts.picture import Bars, Shades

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
        assert cells_under(panel.field("regions"), table[:, :2]).tolist() == says_positive.tolist()
        assert panel.points("rings") == table[says_positive != is_positive, :2].tolist()
        assert panel.points("dots", 1) == table[is_positive, :2].tolist()
        assert panel.series("dots")[1].sizes == pytest.approx(11 * weights[is_positive])
        weights = np.array(found["weights"])


def test_the_classifier_at_each_round_makes_the_training_error(shown, table):
    document, (_, classifier, _) = shown(*ARTICLE, file="a.gif")
    for found in reversed(document["rounds"]):
        then = classifier.at(found["round"])
        wrong = cells_under(then.field("regions"), table[:, :2]) != (table[:, 2] > 0)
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
    assert panel.x.ticks == [(0, "fog"), (1, "rain"), (2, "sun")]
    for code in (0, 1):
        assert {*cells_under(panel.field("regions"), panel.points("dots", code))} == {code}


def test_a_wide_table_shows_importances(shown):
    document, (_, panel) = shown("boost", "samples/penguins.csv", "--target", "species")
    names = [name for _, name in panel.y.ticks]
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
            drawn = {name: panel.points("dots")[x][1] for x, name in panel.x.ticks}
            named = {line["category"]: line["points"] for line in lines if line["kind"] == "value"}
            assert named.items() <= drawn.items()
    assert [panel.title for panel in shown("show", "model.json", "--panels", "year")[1]] == ["year"]


def test_the_roc_curve_encloses_the_auc(shown):
    words = ("samples/penguins.csv", "--target", "sex", "--rounds", 5, "--holdout", 0.3)
    document, (_, roc, _) = shown("boost", *words)
    x, y = np.transpose(roc.points("line"))
    assert np.trapezoid(y, x) == pytest.approx(document["result"]["auc"])


def test_each_round_of_a_regression_fits_what_the_last_one_left(shown):
    words = ("samples/points.csv", "--task", "regression", "--rounds", 3, "--lr", 0.5)
    document, (*rounds, fit, errors, predicted) = shown("boost", *words)
    x, y = np.loadtxt("samples/points.csv", delimiter=",", skiprows=1).T
    sums = np.full(len(y), y.mean())
    for panel in rounds:
        assert panel.series("dots")[0].y == pytest.approx(y - sums)
        sums += 0.5 * np.interp(x, *np.transpose(panel.points("line")))
    assert np.interp(x, *np.transpose(fit.points("line"))) == pytest.approx(sums)
    assert np.allclose(predicted.points("dots"), np.column_stack([y, sums]))
    assert errors.series("trail")[0].y.tolist() == [r["train_rmse"] for r in document["rounds"]]


def test_trees_are_shown_by_their_average_over_the_other_column(gdcli, shown, write):
    cells = [(a, b) for a in range(4) for b in range(5)]
    table = write("a,b,y\n" + "".join(f"{a},{b},{a * b + 3 * a + 0.5}\n" for a, b in cells))
    words = (table, "--task", "regression", "--depth", 3, "--rounds", 8, "--save", "model.json")
    _, (fit,) = shown("boost", *words, "--panels", "fit")
    rows = gdcli.json("predict", "model.json", table)["predictions"]
    predictions = np.array([row["prediction"] for row in rows])
    assert cells_under(fit.only(Shades), cells) == pytest.approx(predictions)
    _, (panel,) = shown("show", "model.json", "--panels", "a")
    drawn = np.interp(range(4), *np.transpose(panel.points("steps")))
    assert drawn == pytest.approx(predictions.reshape(4, 5).mean(axis=1) - predictions.mean())
