"""A trained model, and how scores become classes and probabilities."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gdcli.boosting.learners.stump import TIE, Stump
from gdcli.data.columns import Floats, Form, Integers


@dataclass(frozen=True)
class Feature:
    name: str
    position: int  # in the training file, from 1
    form: Form | None  # None for text
    verbatim: bool = False
    missing: int = 0  # cells, in training

    @property
    def kind(self) -> str:
        return "number" if self.form else "text"


@dataclass(frozen=True)
class Schema:
    """What a model knows of its training file."""

    target: Feature
    classes: tuple[str, ...]  # of two, the negative one comes first
    features: tuple[Feature, ...]
    width: int
    has_header: bool
    delimiter: str
    missing_tokens: tuple[str, ...] = ()


class Term(NamedTuple):
    stump: Stump
    alpha: float


@dataclass(frozen=True)
class Model:
    schema: Schema
    terms: tuple[Term, ...]

    @property
    def total_alpha(self) -> float:
        return sum(term.alpha for term in self.terms)

    def importance(self) -> dict[int, float]:
        """Each used column's share of the alphas, largest first."""
        alphas: dict[int, float] = defaultdict(float)
        for stump, alpha in self.terms:
            if stump.column is not None:
                alphas[stump.column] += alpha
        total = sum(alphas.values())
        return {c: alphas[c] / total for c in sorted(alphas, key=lambda c: (-alphas[c], c))}


def winners(scores: Floats, total_alpha: float) -> Integers:
    """A score of 0 is positive, and the first class wins a tie, whatever rounding did."""
    slack = TIE * total_alpha
    if scores.shape[1] == 1:
        return (scores[:, 0] >= -slack).astype(np.int32)
    first: Integers = (scores >= scores.max(axis=1, keepdims=True) - slack).argmax(axis=1)
    return first


def probabilities(scores: Floats, chosen: Integers) -> Floats:
    """Of the chosen classes: the logistic function of twice each score, normalised."""
    if scores.shape[1] == 1:
        scores = np.hstack([-scores, scores])
    logs = -np.logaddexp(0, -2 * scores)
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    result: Floats = shares[np.arange(len(chosen)), chosen] / shares.sum(axis=1)
    return result
