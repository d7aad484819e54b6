"""The scale of the probabilities, and the cutoff."""

import numpy as np
import pytest

import gdcli
from gdcli.boosting import splitters as divisions
from gdcli.boosting.calibration import Pooled, calibrated, fit_scale, pooled
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.losses import ADABOOST
from gdcli.boosting.scored import Scored
from tests.models import predictor


def noisy_table(rows, seed=0, slope=2.0, offset=0.0):
    """The log odds of `yes` are slope × a + offset. The column b says nothing."""
    random = np.random.default_rng(seed)
    a, b = random.standard_normal((2, rows))
    chances = 1 / (1 + np.exp(-slope * a - offset))
    return {"a": a, "b": b, "y": np.where(random.random(rows) < chances, "yes", "no")}, chances


def scored(scores, labels, total_alpha=1.0):
    rows = Dataset([], np.array(labels), ("no", "yes"))
    return Scored(rows, ADABOOST, np.array(scores, float)[:, None], total_alpha, 0)


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
@pytest.mark.parametrize("classes", [2, 4])
def test_the_scale_has_the_least_smoothed_loss(classes, size):
    random, rows = np.random.default_rng(classes), 60
    labels, weights = random.integers(0, classes, rows), random.exponential(size=rows)
    scores = random.standard_normal((rows, classes)) + 1.5 * np.eye(classes)[labels]
    true_class = 1 - 2 * (classes - 1) / (classes * (rows + 2))
    targets = np.where(np.eye(classes)[labels], true_class, (1 - true_class) / (classes - 1))

    def loss(scale):
        logs = scale * scores - np.log(np.exp(scale * scores).sum(axis=1, keepdims=True))
        return -np.average((targets * logs).sum(axis=1), weights=weights)

    given = scores[:, 1:] - scores[:, :1] if classes == 2 else scores
    fit = fit_scale(Pooled(given * size, labels, weights, rows))
    scale = fit.scale * size
    assert fit.loss == pytest.approx(loss(scale))
    assert loss(scale) < min(loss(0.999 * scale), loss(1.001 * scale))


def test_rows_that_are_all_right_earn_only_the_smoothed_target():
    fit = fit_scale(pooled([scored([-3, 3] * 49, [0, 1] * 49)], 1))
    assert 1 / (1 + np.exp(-3 * fit.scale)) == pytest.approx(99 / 100)


@pytest.mark.parametrize("score", [0, 1], ids=["silent", "backwards"])
def test_useless_scores_keep_a_scale_above_zero_and_even_odds(score):
    fit = fit_scale(pooled([scored([score, -score] * 20, [0, 1] * 20)], 1))
    assert fit.scale > 0
    assert fit.loss == pytest.approx(np.log(2), abs=1e-5)


def test_folds_are_stretched_to_the_models_total_alpha():
    folds = [scored([12], [1], total_alpha=12), scored([-1], [0], total_alpha=2)]
    assert pooled(folds, 4).scores.tolist() == [[4], [-2]]


@pytest.mark.parametrize(
    ("scores", "labels", "cutoff"),
    [
        ([-2, -1.1, -1, -0.5, 0.3], [0, 0, 1, 0, 1], 0.11),  # between 0.0998 and 0.1192
        ([1, 1, 1], [0, 1, 1], 0.5),
        ([1, -1], [0, 1], 0.5),
    ],
    ids=["short digits", "all tied", "backwards"],
)
def test_the_automatic_cutoff(scores, labels, cutoff):
    fold = scored(scores, labels)
    assert calibrated(fold, 20, [fold], "auto").cutoff == cutoff


@pytest.mark.parametrize(("rows", "is_textbook"), [(29, True), (30, False)])
def test_a_tiny_table_keeps_the_textbooks_scale_under_a_cap(rows, is_textbook):
    calibration = gdcli.boost(noisy_table(rows)[0], rounds=5).ensemble.calibration
    assert (calibration.scale == 2) == is_textbook
    assert calibration.cap == (30 / 31 if is_textbook else 1)


def test_noise_earns_no_confidence():
    table, _ = noisy_table(100, slope=0)
    assert max(gdcli.boost(table, rounds=300).model.predict(table)["probability"].to_numpy()) < 0.8


@pytest.mark.parametrize("large_table", [50_000, 1000], ids=["five folds", "one fold"])
def test_probabilities_are_near_the_true_ones(monkeypatch, large_table):
    monkeypatch.setattr(divisions, "LARGE_TABLE", large_table)
    model, (new, chances) = gdcli.boost(noisy_table(1900)[0]).model, noisy_table(500, seed=1)
    assert np.abs(model.predict(new)["probability_yes"].to_numpy() - chances).mean() < 0.05


def test_a_fold_that_the_thresholds_cannot_split_does_not_cost_the_model():
    trained = gdcli.boost({"x": [1] * 39 + [9], "y": ["no"] * 39 + ["yes"]}, thresholds=[5])
    assert trained.model.predict({"x": [1, 9]})["prediction"].to_pylist() == ["no", "yes"]


def test_test_rows_play_no_part_in_the_scale_or_the_cutoff():
    table, options = noisy_table(200, offset=-2)[0], {"rounds": 8, "cutoff": "auto"}
    tested = gdcli.boost(table, test=noisy_table(50, seed=1, slope=-2)[0], **options)
    assert predictor(tested) == predictor(gdcli.boost(table, **options))


def test_a_folds_cutoff_and_scale_come_from_the_other_folds():
    trained = gdcli.boost(noisy_table(200, offset=-2)[0], rounds=8, cutoff="auto", cv=3)
    first, *others = trained.held_out
    expected = calibrated(first, 133, others, "auto")
    assert (first.calibration, first.cutoff) == (expected.calibration, expected.cutoff)
    assert first.calibration != trained.ensemble.calibration


def test_the_automatic_cutoff_finds_a_rare_class():
    table, test = noisy_table(1500, offset=-4.5)[0], noisy_table(3000, seed=1, offset=-4.5)[0]
    plain, cut = (gdcli.boost(table, test=test, rounds=10, cutoff=c) for c in (None, "auto"))
    assert plain.unseen.recall[1] < 0.4 < 0.7 < cut.unseen.recall[1]
    result = cut.to_dict()["result"]
    assert result["cutoff"] == cut.ensemble.cutoff < 0.2
    assert result["balanced_accuracy"] == np.mean(list(result["recall"].values()))
    for rows, key in ((table, "train_error"), (test, "test_error")):
        predicted = cut.model.predict(rows)["prediction"].to_numpy()
        assert result[key] == (predicted != rows["y"]).mean()


def test_the_scale_is_fitted_only_when_probabilities_are_wanted(gdcli, monkeypatch):
    dealt = []
    deal = divisions.Shuffled.fold_numbers
    monkeypatch.setattr(
        divisions.Shuffled, "fold_numbers", lambda *given: dealt.append(1) or deal(*given)
    )
    words = ("boost", "samples/penguins.csv", "--target", "sex", "--rounds", 2)
    gdcli(*words)
    assert dealt == []
    gdcli(*words, "--save", "model.json")
    assert dealt == [1]


@pytest.mark.parametrize(
    ("rows", "positives", "inner", "thrifty"),
    [
        (400, 200, [80] * 5, [(320, 80)] * 5),
        (1000, 500, [200] * 5, [(800, 200)] * 3),
        (12_000, 250, [2400] * 5, [(9600, 2400)] * 4),
        (30_000, 9000, [6000] * 2, [(24_000, 6000)]),
        (50_000, 2500, [10_000], [(40_000, 10_000)]),
        (50_000, 1000, [10_000] * 3, [(40_000, 10_000)]),
        (500_000, 2500, [100_000], [(200_000, 50_000)]),
    ],
)
def test_a_large_table_runs_fewer_folds(rows, positives, inner, thrifty):
    data = Dataset([], (np.arange(rows) < positives).astype(np.int8), ("no", "yes"))
    assert [len(part.held_out) for part in divisions.Shuffled().inner_divisions(data)] == inner
    parts = list(divisions.Shuffled().scale_divisions(data))
    assert [(len(part.train), len(part.held_out)) for part in parts] == thrifty
    assert not any(np.isin(seen.row_numbers, unseen.row_numbers).any() for seen, unseen in parts)
