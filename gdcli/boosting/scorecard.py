"""Stumps add up, so their sum is a table of points for each range or value of each column."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.schema import Feature
from gdcli.trees.forest import coded_by
from gdcli.trees.tree import Question, Stump, Tree

# For so many rows and so few thresholds, comparing with each is quicker than a binary search.
_MANY_ROWS, _FEW_THRESHOLDS = 500, 64


@dataclass(frozen=True)
class Card:
    """One column's points.

    `points` has a line for each range between `thresholds`, or for each of `categories` and then
    any other value. The last line is for a missing cell.
    """

    feature: Feature
    thresholds: tuple[float, ...]
    categories: tuple[str, ...]
    points: Floats  # [line, vote]

    @classmethod
    def blank(cls, feature: Feature, questions: Sequence[Question], votes: int) -> Self:
        """With the lines that these questions tell apart, and no points yet."""
        thresholds = sorted({q.threshold for q in questions if q.threshold is not None})
        categories = sorted({q.category for q in questions if q.category is not None})
        points = np.zeros((len(thresholds) + len(categories) + 2, votes))
        return cls(feature, tuple(thresholds), tuple(categories), points)

    @property
    def examples(self) -> Column:
        """A cell from each line."""
        if self.feature.form:
            return NumberColumn("", np.array([-np.inf, *self.thresholds, np.nan]))
        return TextColumn("", np.array([*range(len(self.categories) + 1), -1]), self.categories)

    def lines_for(self, column: Column) -> Integers:
        """The line that each row takes."""
        lines: Integers
        if isinstance(column, TextColumn):
            lines = coded_by(column, self.categories).codes
        elif len(column) < _MANY_ROWS or len(self.thresholds) > _FEW_THRESHOLDS:
            lines = np.searchsorted(self.thresholds, column.values, "right")
        else:
            lines = np.zeros(len(column), np.uint8)
            for threshold in self.thresholds:
                lines += (column.values >= threshold).view(np.uint8)
        lines[column.missing] = len(self.points) - 1
        return lines


@dataclass(frozen=True)
class Scorecard:
    """It answers as a `Forest` does."""

    base: Floats  # for each vote: the model's start, and the stumps that ask nothing
    cards: dict[int, Card]  # by column, for those in use

    @classmethod
    def of(
        cls, terms: Sequence[tuple[Stump | Tree, float]], start: Floats, features: Sequence[Feature]
    ) -> Self:
        """Each line's example is scored by the very learners that training used."""
        by_column = defaultdict(list)
        for learner, alpha in terms:
            if learner.questions:
                by_column[learner.questions[0].column or 0].append((learner, alpha))
            else:
                start = start + alpha * learner.predict([NumberColumn("", np.zeros(1))])[0]
        cards = {}
        for index, own in sorted(by_column.items()):
            questions = [learner.questions[0] for learner, _ in own]
            card = Card.blank(features[index], questions, len(start))
            columns = [card.examples] * (index + 1)
            points = np.sum([alpha * learner.predict(columns) for learner, alpha in own], axis=0)
            cards[index] = replace(card, points=points)
        return cls(start, cards)

    @property
    def columns(self) -> list[int]:
        return list(self.cards)

    @property
    def categories(self) -> dict[int, tuple[str, ...]]:
        return {index: card.categories for index, card in self.cards.items() if card.categories}

    def scores(self, columns: Sequence[Column]) -> Floats:
        scores = np.tile(self.base, (len(columns[0]), 1))
        for card, lines in self._lines(columns):
            scores += card.points.take(lines, axis=0)
        return scores

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        points = [card.points[lines[:, None], votes] for card, lines in self._lines(columns)]
        return np.reshape(points, (len(self.cards), *votes.shape))

    def _lines(self, columns: Sequence[Column]) -> Iterator[tuple[Card, Integers]]:
        return ((card, card.lines_for(columns[index])) for index, card in self.cards.items())
