"""The last lines of a report: the measures, what is wrong with the model, and what helps."""

import numpy as np
import pytest

import gdcli


def table(*groups, names="xy"):
    """Each group is a count of rows, and then their cells."""
    columns = zip(*(cells for count, *cells in groups for _ in range(count)), strict=True)
    return dict(zip(names, map(list, columns), strict=True))


HIDDEN = table((60, 0, "well"), (12, 1, "well"), (8, 1, "ill"))
HALF_FOUND = table((60, 0, "well"), (6, 0, "ill"), (4, 1, "ill"))
CLEAN = table((20, 0, "a"), (2, 0, "b"), (20, 1, "b"))
FLIPPED = table((20, 0, "b"), (20, 1, "a"))
CUT = "Try --cutoff auto, which gives the two classes an equal say."


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (
            HIDDEN,
            {},
            "On the training rows it does no better than always guessing well, "
            f"and never predicts ill. {CUT}",
        ),
        (
            HALF_FOUND,
            {},
            f"On the training rows it finds only 4 of the 10 rows of class ill. {CUT}",
        ),
        (HIDDEN, {"cutoff": "auto", "rounds": 4}, ""),
        (
            CLEAN,
            {"cutoff": 0.999},
            "On the training rows it does no better than always guessing b, "
            f"and never predicts b. {CUT}",
        ),
        (
            CLEAN,
            {"test": FLIPPED},
            "On the test rows it does no better than always guessing b. "
            "Try --auto, which looks for the best model.",
        ),
        (
            CLEAN,
            {"test": FLIPPED, "auto": True, "depth": 1, "rounds": 100},
            "This scorecard does about as well as the best model, or better. "
            "On the test rows it does no better than always guessing b. "
            "Check --target: these columns may say nothing about it.",
        ),
        (
            table((2, 0, "a"), (2, 1, "b"), (1, 2, "c")),
            {},
            "On the training rows it never predicts c. Try more --rounds or --depth.",
        ),
        (CLEAN, {"test": CLEAN}, ""),
        (CLEAN, {"test": table((3, 1, "b"))}, ""),
    ],
    ids=[
        "never",
        "few",
        "cured",
        "bad cutoff",
        "worse",
        "hopeless",
        "tiny",
        "sound",
        "one class tested",
    ],
)
def test_faults_and_their_remedies(rows, options, message):
    _ending, _, rest = gdcli.boost(rows, **{"rounds": 1} | options).message.partition(". ")
    assert rest == message


def test_a_regression_that_is_no_better_than_the_mean_says_so():
    x, y = np.random.default_rng(0).standard_normal((2, 40))
    message = gdcli.boost({"x": x, "y": y}, rounds=20, cv=2).message
    assert "no better than always guessing the mean. Try --auto" in message


def test_the_result_line_has_no_bare_stop_word(gdcli):
    words = ("boost", "samples/penguins.csv", "--target", "sex", "--features", "year,body_mass_g")
    assert "\nResult: Stopped after 50 rounds, the default limit." in gdcli(*words).stdout
    assert gdcli.json(*words)["result"]["stop"] == "rounds"


def test_the_measures_beside_what_guessing_gives():
    train = table((2, 1, 0), (2, 3, 1))
    test = table((2, 1, 0), (1, 1, 1), (2, 3, 0), (2, 3, 1))
    trained = gdcli.boost(train, test=test)
    loss = -(4 * np.log(5 / 6) + 3 * np.log(1 / 6)) / 7
    result = trained.to_dict()["result"]
    assert [result[key] for key in ("auc", "average_precision", "log_loss")] == pytest.approx(
        [7 / 12, 10 / 21, loss]
    )
    assert str(trained).splitlines()[-5:-2] == [
        "AUC                0.5833, against 0.5000 for guessing",
        "Average precision  0.4762, against 0.4286 for guessing",
        f"Log loss           {loss:.4f}",
    ]


@pytest.mark.filterwarnings("ignore:.*count equally")
@pytest.mark.parametrize("names", ["xwy", "xvy"], ids=["weighted test", "plain test"])
def test_weighted_figures_are_labelled(names):
    rows = (2, 1, 1, "a"), (1, 3, 5, "a"), (2, 3, 4, "b")
    trained = gdcli.boost(table(*rows, names="xwy"), weight="w", test=table(*rows, names=names))
    report, result, weighted = str(trained), trained.to_dict()["result"], "w" in names
    assert "Train error, weighted" in report
    for label in ("Test error, weighted", "AUC, weighted", "Test rows, by weight"):
        assert (label in report) == weighted
    assert (result["weighted"], result["test_weighted"]) == (True, weighted)
    assert result["auc"] == pytest.approx(9 / 14 if weighted else 5 / 6)
