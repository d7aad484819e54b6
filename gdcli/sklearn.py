"""gdcli's boosting as scikit-learn estimators, for pipelines and grid searches.

Parameters are the options of `gdcli boost`. `X` is an array of numbers, dense or sparse, with NaN
for a missing cell, or a DataFrame, whose text and dates are read as the command reads them. Every
row and column is used. After `fit`, `trained_` is what `gdcli.boost` returned.
"""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from gdcli.api.boost import BoostJob
from gdcli.api.saved import Model
from gdcli.boosting.losses import Task
from gdcli.boosting.options import BoostOptions, Cutoff
from gdcli.data.columns import Floats, NumberColumn
from gdcli.data.options import ReadOptions
from gdcli.errors import GdcliError, Listener
from gdcli.options import split_keywords
from gdcli.predict.boosted import answers

__all__ = ["BoostClassifier", "BoostRegressor"]

_PLAIN_TYPES = {np.dtype("f8"), np.dtype("i8")}  # a 32-bit 0.7 has to be read as it was written
_FEW_ROWS = 10_000  # more are worth the reader's threads
MAX_SPARSE_CELLS = 10**9  # zeros included
_OPTION = re.compile(r"(?<!\S)--[a-z][a-z0-9-]*")


@dataclass(eq=False, repr=False)
class _Boost(BaseEstimator):  # type: ignore[misc]
    rounds: int | None = None
    _: KW_ONLY
    depth: int | None = None
    lr: float | None = None
    loss: str | None = None
    l2: float = 0
    auto: bool = False
    thresholds: str | None = None
    grid: int | None = None
    seed: int | None = 0
    threads: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        model, shares = self.trained_.ensemble, np.zeros(self.n_features_in_)
        for column, share in model.importance().items():  # a weekday's goes to its date
            shares[model.schema.features[column].position - 1] += share
        return shares

    def _fit(self, X: Any, y: NDArray[Any], sample_weight: Any, task: Task) -> Self:
        table = self._columns(X, reset=True)
        check_consistent_length(X, y, sample_weight)
        features, weight = list(table), None
        table[target := _new_name("y", features)] = y
        if sample_weight is not None:
            table[weight := _new_name("weight", features)] = _weights(sample_weight)
        roles = {"target": target, "features": features, "weight": weight, "task": task}
        settled = {"seed": 0 if self.seed is None else self.seed, "keep_rows": True}
        keywords = self.get_params() | roles | settled
        with (messages := _Messages(self.get_params())).as_value_errors():
            options, reading = split_keywords(keywords, BoostOptions, ReadOptions)
            self.trained_ = BoostJob(table, options, reading=reading, listener=messages).finish()
        return self

    def _answers(self, X: Any, probabilities: bool = False) -> pa.Table:
        """Where no learner helps there are no rounds, and every row gets the same answer."""
        check_is_fitted(self)
        model = self.trained_.ensemble
        if columns := self._few_plain_numbers(X):
            return pa.table(answers(model, model.scores(columns), model.cutoff, probabilities))
        table = self._columns(X, reset=False)
        with _Messages(()).as_value_errors():
            return Model(model).predict(table, keep_rows=True, probabilities=probabilities)

    def _few_plain_numbers(self, X: Any) -> list[NumberColumn] | None:
        """They need no reading, which for one row would take longer than all the trees."""
        trained = list(getattr(self, "feature_names_in_", ()))
        if hasattr(X, "to_numpy") and trained and list(getattr(X, "columns", ())) == trained:
            kinds, as_array = set(X.dtypes), X.to_numpy
        elif type(X) is np.ndarray and X.ndim == 2 and not trained:
            kinds, as_array = {X.dtype}, X.view
        else:
            return None
        if not (kinds <= _PLAIN_TYPES and 0 < len(X) <= _FEW_ROWS):
            return None
        cells, features = as_array().astype(float).T, self.trained_.ensemble.schema.features
        are_numbers = all(
            f.form and f.form.scale == "number" and not f.form.suffix for f in features
        )
        if not are_numbers or len(cells) != len(features) or np.isinf(cells).any():
            return None
        return [NumberColumn("", values) for values in cells]

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        if hasattr(X, "columns") and hasattr(X, "dtypes"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = [X[name] for name in X.columns]
        else:
            X = validate_data(
                self, X, reset=reset, accept_sparse="csc", ensure_all_finite="allow-nan"
            )
            columns = list((X if isinstance(X, np.ndarray) else _dense(X)).T)
        return dict(zip(self._names(), columns, strict=True))

    def _names(self) -> list[str]:
        """As the reader has them: with no spaces around, none empty, and no two alike."""
        names: dict[str, None] = {}
        given = getattr(self, "feature_names_in_", [""] * self.n_features_in_)
        for position, name in enumerate(given, 1):
            names[_new_name(name.strip() or f"x{position}", names)] = None
        return list(names)


@dataclass(eq=False, repr=False, kw_only=True)
class BoostClassifier(ClassifierMixin, _Boost):  # type: ignore[misc]
    """AdaBoost on stumps, or with `depth` on trees, or with `loss="log"` gradient boosting.

    Of two classes, the last is positive.
    """

    cutoff: Cutoff = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = _targets(y, dtype=None)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, codes, sample_weight, Task.CLASSIFICATION)

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self._answers(X)["prediction"].cast(pa.int64()).to_numpy()
        predicted: NDArray[Any] = self.classes_[codes]
        return predicted

    def predict_proba(self, X: Any) -> Floats:
        answers = self._answers(X, probabilities=True)
        # A class whose rows all had a weight of 0 is not in the model.
        probabilities = np.zeros((len(answers), len(self.classes_)))
        for code in self.trained_.schema.classes:
            probabilities[:, int(code)] = answers[f"probability_{code}"].to_numpy()
        return probabilities


class BoostRegressor(RegressorMixin, _Boost):  # type: ignore[misc]
    """Gradient boosting on a `loss`, squared unless given, on stumps, or with `depth` on trees."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, _targets(y, dtype=float), sample_weight, Task.REGRESSION)

    def predict(self, X: Any) -> Floats:
        return np.array(self._answers(X)["prediction"].to_numpy())


def _dense(sparse: Any) -> Floats:
    if math.prod(sparse.shape) > MAX_SPARSE_CELLS:
        raise ValueError(
            f"Sparse input is made dense, and {sparse.shape} is over the limit of "
            f"{MAX_SPARSE_CELLS:,} cells. Give categories as text in a DataFrame, with no encoder."
        )
    return np.asarray(sparse.toarray())


def _targets(y: Any, dtype: type | None) -> NDArray[Any]:
    if y is None:
        raise ValueError("Boosting requires y to be passed, but the target y is None.")
    checked = check_array(y, dtype=dtype, ensure_2d=False, input_name="y")
    return np.asarray(column_or_1d(checked, warn=True))


def _weights(sample_weight: Any) -> Floats:
    weights = np.asarray(column_or_1d(sample_weight), float)
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return weights


def _new_name(name: str, taken: Collection[str]) -> str:
    return _new_name(name + "_", taken) if name in taken else name


class _Messages(Listener):
    """Words notices and errors for an estimator, which has only some of the command's options."""

    def __init__(self, parameters: Collection[str]) -> None:
        self._names = {f"--{name}": name for name in parameters} | {"--weight": "sample_weight"}

    def notify(self, notice: str) -> None:
        super().notify(self._reworded(notice))

    @contextmanager
    def as_value_errors(self) -> Iterator[None]:
        """They are what scikit-learn's searches and checks expect of bad input."""
        try:
            yield
        except GdcliError as error:
            raise ValueError(self._reworded(str(error))) from None

    def _reworded(self, text: str) -> str:
        """The first sentence says what happened. Advice that cannot be followed is left out."""
        first, *advice = re.split(r"(?<=\.) (?=[A-Z-])", text)
        usable = (s for s in advice if self._names.keys() >= set(_OPTION.findall(s)))
        return _OPTION.sub(lambda m: self._names.get(m[0], m[0][2:]), " ".join([first, *usable]))
