"""A trained model: a sum of weak learners."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.model.decision import winners as winners
from gdcli.data.trained.schema import Schema


class Term(NamedTuple):
    learner: Stump
    alpha: float


@dataclass(frozen=True)
class Ensemble:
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
