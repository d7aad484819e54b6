import re
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.losses import ADABOOST
from gdcli.boosting.measures import evaluate
from gdcli.boosting.rounds import Round
from gdcli.boosting.run import Plan, TrainingRows, start_run
from gdcli.boosting.scored import Evaluator, Scored
from gdcli.boosting.splitters import Shuffled
from gdcli.data.columns import NumberColumn
from gdcli.trees.engine import Engine
from gdcli.trees.tree import Question, Stump
from tests.support import read

PENGUINS = ("boost", "samples/penguins.csv", "--target", "species")


@pytest.fixture
def species():
    classes, labels = np.unique(read("samples/penguins.csv")["species"], return_inverse=True)
    return Dataset([], labels, tuple(classes))


@pytest.fixture
def by_hand(gdcli, write):
    """Train and test on two separate files, so that nothing can pass between them."""

    def by_hand(held_out, *flags):
        header, *lines = Path("samples/penguins.csv").read_text().splitlines()
        train, test = (
            "\n".join([header, *np.array(lines)[rows]]) for rows in (~held_out, held_out)
        )
        return gdcli.json(
            "boost", write(train), "--target", "species", "--test", write(test, "test.csv"), *flags
        )

    return by_hand


@pytest.mark.parametrize("flags", [("--rounds", 15), ("--grid", 7)])
def test_a_holdout_is_as_blind_as_a_second_file(gdcli, species, by_hand, flags):
    ours = gdcli.json(*PENGUINS, "--holdout", 0.3, "--seed", 4, *flags)
    held_out = np.isin(species.row_numbers, Shuffled(4).holdout(species, 0.3).held_out.row_numbers)
    theirs = by_hand(held_out, "--seed", 4, *flags)
    assert ours["result"] == theirs["result"]
    assert [r | {"rule": ""} for r in ours["rounds"]] == [
        r | {"rule": ""} for r in theirs["rounds"]
    ]


@pytest.mark.parametrize("seed", [0, 5])
def test_cross_validation_is_the_mean_of_blind_folds(gdcli, species, by_hand, seed):
    document = gdcli.json(*PENGUINS, "--cv", 3, "--seed", seed)
    folds = [
        by_hand(Shuffled(seed).fold_numbers(species, 3) == fold)["result"] for fold in range(3)
    ]
    assert document["result"]["fold_errors"] == [fold["test_error"] for fold in folds]
    assert document["result"]["test_error"] == fmean(fold["test_error"] for fold in folds)
    assert (
        document["result"]["confusion"] == np.sum([f["confusion"] for f in folds], axis=0).tolist()
    )
    assert [r["alpha"] for r in document["rounds"]] == [
        r["alpha"] for r in gdcli.json(*PENGUINS)["rounds"]
    ]


def test_each_rounds_test_error_is_the_mean_of_the_folds(gdcli, species, by_hand):
    def curve(document):
        return [step["test_error"] for step in document["rounds"]]

    folds = [
        by_hand(Shuffled(0).fold_numbers(species, 3) == fold, "--rounds", 4) for fold in range(3)
    ]
    means = np.mean([curve(fold) for fold in folds], axis=0)
    assert curve(gdcli.json(*PENGUINS, "--cv", 3, "--rounds", 4)) == pytest.approx(means)


def test_the_seed_deals_other_folds(species):
    assert (
        Shuffled(0).fold_numbers(species, 3) != Shuffled(5).fold_numbers(species, 3)
    ).mean() > 0.5


def test_splits_are_stratified(species):
    assert np.bincount(Shuffled(0).holdout(species, 0.25).held_out.labels).tolist() == [38, 17, 31]
    for fold in range(4):
        assert np.bincount(
            species.labels[Shuffled(0).fold_numbers(species, 4) == fold]
        ).tolist() == [
            38,
            17,
            31,
        ]


def test_a_class_of_one_row_can_be_cross_validated(gdcli, write):
    path = write("x,y\n1,a\n2,a\n3,a\n7,b\n8,b\n9,b\n20,c\n")
    assert gdcli.json("boost", path, "--cv", 7)["result"]["recall"] == {"a": 1, "b": 1, "c": 0}


def test_the_figures_of_a_small_test(gdcli, write):
    train = write("x,w,y\n1,1,a\n2,1,a\n9,1,b\n")
    test = write("Y;note;X;w\nA.;-;1,5;2\nb;-;2;1\nb;-;9;3\nc;-;9;2\n", "test.csv")
    result = gdcli.json("boost", train, "--weight", "w", "--test", test)["result"]
    assert result["confusion"] == [[2, 0], [1, 3], [0, 2]]
    assert (result["test_error"], result["test_baseline_error"]) == pytest.approx((3 / 8, 6 / 8))
    assert result["recall"] == {"a": 1, "b": 3 / 4}
    assert result["precision"] == {"a": 2 / 3, "b": 3 / 5}
    assert result["importance"] == {"x": 1}


def test_a_test_file_with_no_known_label_is_refused(gdcli, write):
    test = write("x1,x2,y\n1,2,maybe\n", "test.csv")
    assert "maybe" in gdcli.refusal("boost", "samples/data.csv", "--test", test, code=1)


def test_rows_keep_their_numbers_when_others_are_left_out(gdcli, write):
    path = write("x,y\n1,a\n2,\n3,a\n4,a\n5,a\n6,b\n7,b\n8,b\n9,b\n")
    words = ("boost", path, "--holdout", 0.5, "--show-weights")
    document = gdcli.json(*words)
    rows = document["result"]["weight_rows"]
    assert len(rows) == 4
    assert document["rounds"][0]["threshold"] == (rows[1] + rows[2]) / 2  # x is the row's number
    assert f"weight_{rows[2]},weight_{rows[3]}\n" in gdcli(*words, "--format", "csv").stdout
    listed = re.findall(
        r"^ +(\d) +[-+]1 +[-+]1 +right", gdcli(*words, "--explain").stdout, re.MULTILINE
    )
    assert list(map(int, listed)) == rows


def test_more_rounds_are_advised_only_while_the_last_one_still_gains(gdcli):
    advised = []
    for rounds in range(5, 30, 3):
        document = gdcli.json(*PENGUINS[:3], "sex", "--holdout", 0.3, "--rounds", rounds)
        errors = [step["test_error"] for step in document["rounds"]]
        advised.append("still falling" in document["result"]["message"])
        assert advised[-1] == (errors[-1] < min(errors[: -(rounds // 5)]))
    assert {*advised} == {True, False}


def test_folds_that_outlast_the_table_are_mentioned(gdcli):
    assert "own last round" in gdcli(*PENGUINS, "--cv", 5).stdout
    assert "own last round" not in gdcli(*PENGUINS, "--cv", 5, "--rounds", 20).stdout


def test_a_model_that_lacks_a_class_ranks_it_last():
    column = NumberColumn("x", np.array([1.0, 2, 3]))
    test = Dataset([column], np.arange(3), ("a", "b", "c"))
    with Engine(None, 1, print) as engine:
        run = start_run(TrainingRows(engine, test).part(test.take(np.array([0, 2]))), Plan())
    evaluator = Evaluator(run, test)
    evaluator.add(Round(1, Stump(Question(0, 2.5), (1,)), 0.5, 0, perfect=False))
    scores = evaluator.scored().scores
    assert scores[:, [0, 2]].tolist() == [[0.5, -0.5], [0.5, -0.5], [-0.5, 0.5]]
    assert (scores[:, 1] < -0.5).all()


def test_a_fold_that_stopped_early_keeps_its_last_error():
    rows = Dataset([], np.array([0, 1]), ("a", "b"))
    short, long = (
        Scored(rows, ADABOOST, np.ones((2, 1)), 1, 0, curve) for curve in ((0.5,), (1, 0, 0.5))
    )
    assert evaluate([short, long], is_unseen=False).curve == (0.75, 0.25, 0.5)
