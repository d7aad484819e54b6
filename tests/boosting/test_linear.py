"""The linear part of --auto, against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from gdcli.boosting import linear
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.linear import LinearFit, linear_scores, with_constant
from gdcli.boosting.losses import LOG, POISSON, SQUARED
from gdcli.data.columns import NumberColumn, TextColumn

ROWS, PENALTY = 200, 5


def columns(seed):
    random = np.random.default_rng(seed)
    a, b = random.standard_normal((2, ROWS)) * (1 + 3 * seed)
    kind = TextColumn("kind", random.integers(-1, 3 + seed, ROWS), ("p", "q", "r"))
    gappy = NumberColumn("b", np.where(b > 1, np.nan, 50 + a + b))
    return [NumberColumn("a", a), gappy, kind, NumberColumn("same", np.ones(ROWS))]


def dataset(loss, classes):
    random, features = np.random.default_rng(9), columns(0)
    signal = features[0].values + features[2].codes / 2 + random.standard_normal(ROWS)
    labels = np.digitize(signal, [0, 1][: classes - 1]) if classes else signal
    labels = random.poisson(np.exp(signal / 2)).astype(float) if loss == POISSON else labels
    weights = random.uniform(0.5, 2, ROWS)
    return Dataset(features, labels, tuple("uvw"[:classes]), weights / weights.mean())


@pytest.mark.parametrize(("loss", "classes"), [(SQUARED, 0), (POISSON, 0), (LOG, 2), (LOG, 3)])
def test_the_fit_is_scikit_learns_and_its_parts_score_new_rows_alike(monkeypatch, loss, classes):
    monkeypatch.setattr(linear, "_SMALL_GAIN", 1e-12)
    data = dataset(loss, classes)
    fit, strength = LinearFit.of(data, loss), PENALTY * loss.usual_curvature(data)
    peer = {
        SQUARED: Ridge(strength),
        POISSON: PoissonRegressor(alpha=strength / ROWS, tol=1e-9),
        LOG: LogisticRegression(C=1 / strength, tol=1e-9),
    }[loss].fit(fit.terms(data), data.labels, data.weights)
    new = Dataset(columns(1), data.labels, data.classes)  # wider, and with an unknown value
    terms = fit.terms(new)
    theirs = (
        peer.predict_proba(terms)[:, -data.votes :] if classes else peer.predict(terms)[:, None]
    )
    scores = with_constant(terms) @ fit.coefficients(PENALTY, fit.first_guess)
    assert loss.predict(scores) == pytest.approx(theirs, abs=1e-4, rel=1e-4)
    assert linear_scores(*fit.model(PENALTY), new.columns) == pytest.approx(scores)


def test_the_rarest_values_give_way_when_there_are_too_many_terms(monkeypatch):
    monkeypatch.setattr(linear, "MOST_TERMS", 2)
    kind = TextColumn("kind", np.repeat([0, 1, 2], [5, 1, 4]), ("p", "q", "r"))
    _, parts = LinearFit.of(Dataset([kind], np.arange(10.0), ()), SQUARED).model(1)
    assert list(parts[0].points) == ["p", "r"]
