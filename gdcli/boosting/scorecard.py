"""The part of a model in which each column adds points whatever the other columns hold.

Stumps add up to a table of points for each range or value of each column. So does a linear model,
if a number's points may rise evenly along its range.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.schema import Feature
from gdcli.trees.tree import Question, Stump, Tree, coded_by

# For so many rows and so few thresholds, comparing with each is quicker than a binary search.
_MANY_ROWS, _FEW_THRESHOLDS = 500, 64


Points = tuple[float, ...]  # for each vote


class Slope(NamedTuple):
    """A linear model's use of numbers: no points up to `low`, and `rise` from `high` on."""

    low: float
    high: float
    rise: Points
    missing: Points

    def climbed(self, values: Floats) -> Floats:
        """The points of each value, with none for a missing one."""
        above_low = np.fmax(np.minimum(values, self.high) - self.low, 0)
        return np.outer(above_low / (self.high - self.low or 1), self.rise)


class Levels(NamedTuple):
    """A linear model's use of text. Any other value gets no points."""

    points: Mapping[str, Points]
    missing: Points


Linear = Mapping[int, Slope | Levels]  # by column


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
    slope: Slope | None = None  # its points are added to those of the line

    @classmethod
    def of(
        cls,
        feature: Feature,
        questions: Sequence[Question],
        votes: int,
        linear: Slope | Levels | None = None,
    ) -> Self:
        """With the lines that these questions tell apart, and so far only the `linear` points."""
        levels = linear.points if isinstance(linear, Levels) else {}
        thresholds = sorted({q.threshold for q in questions if q.threshold is not None})
        categories = sorted({q.category for q in questions if q.category is not None} | {*levels})
        points = np.zeros((len(thresholds) + len(categories) + 2, votes))
        for line, category in enumerate(categories):
            points[line] = levels.get(category, 0)
        points[-1] = linear.missing if linear else 0
        slope = linear if isinstance(linear, Slope) else None
        return cls(feature, tuple(thresholds), tuple(categories), points, slope)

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
                lines += (column.stored >= column.stored_threshold(threshold)).view(np.uint8)
        lines[column.missing] = len(self.points) - 1
        return lines

    def points_for(self, column: Column) -> Floats:
        """[row, vote]."""
        points = self.points.take(self.lines_for(column), axis=0)
        if self.slope and isinstance(column, NumberColumn):
            points += self.slope.climbed(column.values)
        return points


@dataclass(frozen=True)
class Scorecard:
    base: Floats  # for each vote: the model's start, and the stumps that ask nothing
    cards: dict[int, Card]  # by column, for those in use

    @classmethod
    def of(
        cls,
        start: Points,
        linear: Linear,
        stumps: Sequence[tuple[Stump | Tree, float]],
        features: Sequence[Feature],
    ) -> Self:
        """Each line's example is scored by the very learners that training used."""
        base, by_column = np.array(start, float), defaultdict(list)
        for learner, alpha in stumps:
            if learner.questions:
                by_column[learner.questions[0].column or 0].append((learner, alpha))
            else:
                base += alpha * learner.predict([NumberColumn("", np.zeros(1))])[0]
        cards = {}
        for index in sorted({*by_column, *linear}):
            own = by_column[index]
            questions = [learner.questions[0] for learner, _ in own]
            card = cards[index] = Card.of(features[index], questions, len(base), linear.get(index))
            columns = [card.examples] * (index + 1)
            card.points[:] += np.sum([alpha * stump.predict(columns) for stump, alpha in own], 0)
        return cls(base, cards)

    def scores(self, columns: Sequence[Column]) -> Floats:
        """[row, vote]."""
        scores = np.tile(self.base, (len(columns[0]), 1))
        for index, card in self.cards.items():
            scores += card.points_for(columns[index])
        return scores
