"""AUC, average precision and log loss, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics

from gdcli.boosting.measures import Ranking, log_loss


@pytest.mark.parametrize("weighted", [False, True], ids=["equal", "weighted"])
@pytest.mark.parametrize("decimals", [0, 1, 9], ids=["mostly ties", "some ties", "no ties"])
def test_ranking_measures_are_scikit_learns(decimals, weighted):
    random = np.random.default_rng(decimals)
    positive = random.random(200) < 0.3
    scores = (positive + random.standard_normal(200)).round(decimals)
    weights = random.exponential(size=200) if weighted else np.ones(200)
    ranking, given = Ranking.of(scores, positive, weights), {"sample_weight": weights}
    assert ranking.auc == pytest.approx(metrics.roc_auc_score(positive, scores, **given))
    assert ranking.average_precision == pytest.approx(
        metrics.average_precision_score(positive, scores, **given)
    )
    false_alarms, hits, cuts = metrics.roc_curve(positive, scores, drop_intermediate=False, **given)
    assert np.allclose(ranking.roc_curve, (false_alarms, hits))
    assert ranking.scores[ranking.best_step] == cuts[np.argmax(hits - false_alarms)]
    assert ranking.positive_share == pytest.approx(np.average(positive, weights=weights))


@pytest.mark.parametrize("positive", [True, False])
def test_one_class_cannot_be_ranked(positive):
    assert Ranking.of(np.arange(3.0), np.full(3, positive), np.ones(3)) is None


@pytest.mark.parametrize("classes", [2, 5])
def test_log_loss_is_scikit_learns_even_for_a_sure_mistake(classes):
    random = np.random.default_rng(classes)
    probabilities = random.dirichlet(np.ones(classes), 100)
    labels, weights = np.arange(100) % classes, random.exponential(size=100)
    probabilities[0] = np.eye(classes)[1]
    assert log_loss(probabilities, labels, weights) == pytest.approx(
        metrics.log_loss(labels, probabilities, sample_weight=weights)
    )
