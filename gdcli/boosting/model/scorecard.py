"""Stumps add up, so a model is a table of points for each range or value of each column."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gdcli.boosting.model.ensemble import Ensemble, Term
from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.trained.schema import Feature


@dataclass(frozen=True)
class Card:
    """One column's points.

    A row of `points` for each range between `thresholds`, or for each of `categories` and then any
    other value. The last row is for a missing cell.
    """

    feature: Feature
    thresholds: tuple[float, ...]
    categories: tuple[str, ...]
    points: Floats

    def rows_for(self, column: Column) -> Integers:
        """A text column must be coded by `categories`."""
        if isinstance(column, TextColumn):
            return column.codes
        return np.where(
            column.missing, -1, np.searchsorted(self.thresholds, column.values, "right")
        )


@dataclass(frozen=True)
class Scorecard:
    base: Floats  # from the constant stumps
    cards: dict[int, Card]  # by feature, for those in use

    def shares(self, columns: Mapping[int, Column]) -> list[Floats]:
        return [card.points[card.rows_for(columns[index])] for index, card in self.cards.items()]

    def scores(self, shares: Sequence[Floats], rows: int) -> Floats:
        return sum(shares, np.tile(self.base, (rows, 1)))


def build_scorecard(model: Ensemble) -> Scorecard:
    classes = len(model.schema.classes)
    base = np.zeros(1 if classes == 2 else classes)
    by_column: dict[int, list[Term]] = defaultdict(list)
    for term in model.terms:
        if term.learner.column is None:
            base += term.alpha * np.array(term.learner.votes)
        else:
            by_column[term.learner.column].append(term)
    cards = {c: _card(model.schema.features[c], c, by_column[c]) for c in sorted(by_column)}
    return Scorecard(base, cards)


def _card(feature: Feature, index: int, terms: Sequence[Term]) -> Card:
    """Score one example from each range, with the very stumps that training used."""
    thresholds = tuple(
        sorted({t.learner.threshold for t in terms if t.learner.threshold is not None})
    )
    categories = tuple(
        sorted({t.learner.category for t in terms if t.learner.category is not None})
    )
    examples: Column
    if feature.form:
        examples = NumberColumn(feature.name, np.array([-np.inf, *thresholds, np.nan]))
    else:
        examples = TextColumn(feature.name, np.array([*range(len(categories) + 1), -1]), categories)
    columns = [examples] * (index + 1)
    points = np.sum([alpha * stump.predict(columns) for stump, alpha in terms], axis=0)
    return Card(feature, thresholds, categories, points)
