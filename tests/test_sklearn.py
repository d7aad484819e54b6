"""gdcli.sklearn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import gdcli
from gdcli.sklearn import BoostClassifier, BoostRegressor

CANNOT_APPLY = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "The probabilities depend on the number of rows and on how they fall into folds, "
    "so a weight of 2 is not quite a repeated row.",
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "exempt"),
    [(BoostClassifier(rounds=4), CANNOT_APPLY), (BoostRegressor(rounds=4), {})],
    ids=["classifier", "regressor"],
)
def test_scikit_learns_own_checks(estimator, exempt):
    results = check_estimator(estimator, expected_failed_checks=exempt)
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(exempt)


def test_a_dataframe_with_text_and_gaps_gives_the_commands_model():
    penguins = pd.read_csv("samples/penguins.csv")
    X, y = penguins.drop(columns="species"), penguins["species"]
    fitted = BoostClassifier(rounds=5, depth=2).fit(X, y)
    model = gdcli.boost(penguins, target="species", rounds=5, depth=2).model
    expected = model.predict(penguins, probabilities=True).to_pandas()
    assert fitted.predict(X).tolist() == expected["prediction"].tolist()
    assert np.array_equal(fitted.predict_proba(X), expected.filter(like="probability_"))
    assert fitted.feature_importances_.tolist() == [model.importance.get(name, 0) for name in X]


def test_no_column_is_left_out_and_no_name_collides():
    X = pd.DataFrame({"id": range(30), "y": 0, "weight": 0})
    fitted = BoostRegressor().fit(X, X["id"] >= 10, sample_weight=np.ones(30))
    assert fitted.predict(X) == pytest.approx([0] * 10 + [1] * 20)


def test_a_grid_search_over_a_pipeline_finds_the_depth():
    X = np.random.default_rng(0).standard_normal((120, 2))
    pipeline = make_pipeline(StandardScaler(), BoostRegressor(rounds=3, lr=1))
    search = GridSearchCV(pipeline, {"boostregressor__depth": np.array([1, 3])}, cv=2)
    assert search.fit(X, X[:, 0] * (X[:, 1] > 0)).best_params_ == {"boostregressor__depth": 3}


def test_with_nothing_to_learn_every_row_gets_the_same_answer():
    X = np.ones((4, 1))
    assert BoostRegressor().fit(X, [1, 2, 3, 6]).predict(X).tolist() == [3] * 4
    assert BoostClassifier().fit(X, [*"abab"]).predict_proba(X).tolist() == [[0.5, 0.5]] * 4


def test_sparse_columns_and_no_seed():
    X, y = [[colour] for colour in "rgbrgb"], [1, 0, 0, 1, 0, 0]
    pipeline = make_pipeline(OneHotEncoder(), BoostClassifier(seed=None))
    assert pipeline.fit(X, y).predict(X).tolist() == y


def test_a_sparse_table_too_large_to_hold_is_refused():
    X = OneHotEncoder().fit_transform([[n] for n in range(40_000)])
    with pytest.raises(ValueError, match="over the limit"):
        BoostRegressor().fit(X, range(40_000))


def test_untidy_names_keep_their_importance():
    X = pd.DataFrame({"a": 0, "a ": [1, 2, 3, 4], " ": 0})
    assert BoostClassifier().fit(X, [0, 0, 1, 1]).feature_importances_.tolist() == [0, 1, 0]


def test_messages_name_only_what_an_estimator_takes():
    X = pd.DataFrame({"a": ["up", "Up", "up", "down"]})
    with pytest.raises(ValueError, match=r"^depth "):
        BoostClassifier(depth=0).fit(X, [0, 0, 0, 1])
    with pytest.raises(ValueError, match=r"only one class, '0'\.$"):
        BoostClassifier().fit([[1], [2]], [0, 0])
    with pytest.warns(gdcli.GdcliWarning, match=r"read 'Up' as 'up'\.$"):
        BoostClassifier().fit(X, [0, 0, 0, 1])


def test_a_few_rows_of_plain_numbers_get_the_answers_of_the_reader():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(size=40), "b": random.integers(5, size=40)})
    model = BoostRegressor(3, depth=2).fit(X, X.a * X.b)
    expected = model.trained_.model.predict(X)["prediction"].to_pylist()
    assert model.predict(X).tolist() == expected
    with pytest.raises(ValueError, match="order"):
        model.predict(X[["b", "a"]])
