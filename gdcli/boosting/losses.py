"""What boosting makes small. A loss says where the scores start, which way they should move, and
what they mean.

A row has a score F for each vote: two classes share one, more classes have one each, and a number
has one.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from typing import ClassVar

import numpy as np

from gdcli.boosting.adaboost import winners
from gdcli.boosting.dataset import Dataset, mean, root_mean_square
from gdcli.data.columns import Floats
from gdcli.errors import DataError, UsageError

MAX_TARGET = 1e290  # leaves room to sum any number of rows
_LEAST_SHARE = 1e-10  # keeps the start finite in a fold that lacks a class, or has only zeros
_LARGEST_POWER = 700  # of e, that a float holds


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


@dataclass(frozen=True)
class Loss(ABC):
    name: ClassVar[str]
    has_classes: ClassVar[bool]
    # The default rates, for stumps and for trees. At 1, a tree would fit the noise in a few rounds.
    rates: ClassVar[tuple[float, float]]

    @property
    def task(self) -> Task:
        return Task.CLASSIFICATION if self.has_classes else Task.REGRESSION

    @property
    def measure(self) -> str:
        """What `error` gives."""
        return "error" if self.has_classes else "RMSE"

    @abstractmethod
    def start(self, data: Dataset, given: float | None = None) -> Floats:
        """The constant scores of least loss, or else those that predict what is `given`."""

    def predict(self, scores: Floats) -> Floats:
        """What the target is expected to be: a number, or each vote's probability."""
        return scores

    def numbers(self, scores: Floats, least: float | None) -> Floats:
        """The predictions, if the target is a number. They are raised to any `least`."""
        predicted = self.predict(scores)[:, 0]
        return predicted if least is None else np.maximum(predicted, least)

    def error(self, data: Dataset, scores: Floats, total_alpha: float) -> float:
        """The share of the rows that is wrong, or for a number the RMSE."""
        if self.has_classes:
            return data.share(winners(scores, total_alpha) != data.labels)
        return root_mean_square(data.labels - self.predict(scores)[:, 0], data.weights)

    def check(self, data: Dataset, target: str) -> None:
        if np.abs(data.labels).max() > MAX_TARGET:
            raise DataError(f"'{target}' has a value beyond ±{MAX_TARGET:g}.", "Use larger units.")


class Exponential(Loss):
    """exp(-y × F), with y = ±1. AdaBoost lowers it in its own way, by weighing the rows."""

    name, has_classes, rates = "exponential", True, (1, 1)

    def start(self, data: Dataset, given: float | None = None) -> Floats:
        return np.zeros(data.votes)


class GradientLoss(Loss):
    """One that gradient boosting can follow. Its slope is always the prediction less the target."""

    # Where the curvature is nearly 0, Newton's step is wild. No round moves a score by more.
    most_move: ClassVar[float] = math.inf

    def targets(self, data: Dataset) -> Floats:
        """y, as [row, vote]."""
        return data.labels[:, None]

    def slopes(self, y: Floats, scores: Floats) -> tuple[Floats, Floats | None]:
        """The first and second derivatives by F, g and h. None stands for an h of 1."""
        predicted = self.predict(scores)
        return predicted - y, self.curvatures(predicted)

    def usual_curvature(self, data: Dataset) -> float:
        """A row's h before the first round."""
        curvatures = self.curvatures(self.predict(self.start(data)[None]))
        return 1.0 if curvatures is None else float(curvatures.mean())

    @abstractmethod
    def costs(self, y: Floats, scores: Floats) -> Floats:
        """The loss of each row. A perfect prediction costs 0."""

    @abstractmethod
    def curvatures(self, predicted: Floats) -> Floats | None: ...

    @abstractmethod
    def check_start(self, given: float, data: Dataset) -> None: ...


class Squared(GradientLoss):
    """1/2 × (y - F)²."""

    name, has_classes, rates = "squared", False, (1, 0.1)

    def start(self, data: Dataset, given: float | None = None) -> Floats:
        return np.array([mean(data.labels, data.weights) if given is None else given])

    def costs(self, y: Floats, scores: Floats) -> Floats:
        return (y - scores)[:, 0] ** 2 / 2

    def curvatures(self, predicted: Floats) -> None:
        return None

    def check_start(self, given: float, data: Dataset) -> None:
        if abs(given) > MAX_TARGET:
            raise UsageError(f"--start cannot be beyond ±{MAX_TARGET:g}.")


class Log(GradientLoss):
    """-ln(the probability of the row's class). F is the log odds, or the softmax's input."""

    name, has_classes, rates, most_move = "log", True, (0.3, 0.1), 8

    def start(self, data: Dataset, given: float | None = None) -> Floats:
        sizes = np.bincount(data.labels, data.weights, len(data.classes))
        shares = sizes / sizes.sum() if given is None else np.array([1 - given, given])
        logs: Floats = np.log(np.maximum(shares, _LEAST_SHARE))
        return np.diff(logs) if data.votes == 1 else logs

    def predict(self, scores: Floats) -> Floats:
        if scores.shape[1] > 1:
            return softmax(scores)
        odds_against: Floats = np.exp(np.minimum(-scores, _LARGEST_POWER))
        return 1 / (1 + odds_against)

    def targets(self, data: Dataset) -> Floats:
        voted_on = np.arange(len(data.classes))[-data.votes :]
        return np.where(data.labels[:, None] == voted_on, 1.0, 0.0)

    def costs(self, y: Floats, scores: Floats) -> Floats:
        every_class = [*scores.T, np.zeros(len(scores))] if y.shape[1] == 1 else [*scores.T]
        highest = reduce(np.maximum, every_class)
        total = sum(np.exp(score - highest) for score in every_class)
        costs: Floats = highest + np.log(total) - np.einsum("rv,rv->r", y, scores)
        return costs

    def curvatures(self, predicted: Floats) -> Floats:
        return predicted * (1 - predicted)

    def check_start(self, given: float, data: Dataset) -> None:
        if data.votes > 1:
            raise UsageError(f"--start needs two classes, and there are {len(data.classes)}.")
        if not 0 < given < 1:
            raise UsageError("Under --loss log, --start is a probability between 0 and 1.")


class Poisson(GradientLoss):
    """exp(F) - y × F, for counts and amounts. F is the logarithm of the prediction."""

    name, has_classes, rates, most_move = "poisson", False, (0.3, 0.1), 3

    def start(self, data: Dataset, given: float | None = None) -> Floats:
        return np.array([math.log(given or mean(data.labels, data.weights) or _LEAST_SHARE)])

    def predict(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(scores, _LARGEST_POWER))

    def costs(self, y: Floats, scores: Floats) -> Floats:
        perfect = np.log(np.where(y > 0, y, 1))
        costs: Floats = self.predict(scores) - y - y * (scores - perfect)
        return costs[:, 0]

    def curvatures(self, predicted: Floats) -> Floats:
        return predicted

    def check(self, data: Dataset, target: str) -> None:
        super().check(data, target)
        if (least := data.labels.min()) < 0:
            message = f"--loss poisson is for counts and amounts, and '{target}' has {least:g}."
            raise DataError(message, "For a target that can be negative, give --loss squared.")

    def check_start(self, given: float, data: Dataset) -> None:
        if not 0 < given <= MAX_TARGET:
            raise UsageError("Under --loss poisson, --start is a prediction above 0.")


ADABOOST, SQUARED, LOG, POISSON = Exponential(), Squared(), Log(), Poisson()
LOSSES = {loss.name: loss for loss in (ADABOOST, SQUARED, LOG, POISSON)}


def usual_loss(classes: tuple[str, ...]) -> Loss:
    """The articles' own."""
    return ADABOOST if classes else SQUARED


def softmax(logs: Floats) -> Floats:
    """It goes class by class, because NumPy is several times slower along short rows."""
    powers: Floats = logs.T.copy()
    powers -= powers.max(axis=0)
    np.exp(powers, out=powers)
    powers /= reduce(np.add, powers)
    return powers.T.copy()
