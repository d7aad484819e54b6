"""Stumps add up, so their sum is a table of points for each range or value of each column."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.tree import Tree
from gdcli.boosting.model.ensemble import Ensemble, Term
from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.trained.schema import Feature

# Up to here, comparing a column with every threshold is quicker than a binary search for each row.
_FEW_THRESHOLDS = 64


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

    def lines_for(self, column: Column) -> Integers:
        """The line that each row takes."""
        missing_line = len(self.points) - 1
        lines: Integers
        if isinstance(column, TextColumn):
            own_line = {category: line for line, category in enumerate(self.categories)}
            by_code = [own_line.get(label, len(own_line)) for label in column.labels]
            # In a new table, the code after the last label is for a value unseen in training.
            lines = np.array([*by_code, len(own_line), missing_line])[column.codes]
            return lines
        if len(self.thresholds) > _FEW_THRESHOLDS:
            lines = np.searchsorted(self.thresholds, column.values, "right")
        else:
            lines = np.zeros(len(column), np.uint8)
            for threshold in self.thresholds:
                lines += (column.values >= threshold).view(np.uint8)
        lines[column.missing] = missing_line
        return lines


@dataclass(frozen=True)
class Scorecard:
    base: Floats  # for each vote: the model's start, and the stumps that ask nothing
    cards: dict[int, Card]  # by column, for those in use

    @property
    def columns(self) -> list[int]:
        return list(self.cards)

    def categories(self, column: int) -> tuple[str, ...]:
        return self.cards[column].categories

    def scores(self, columns: Sequence[Column]) -> Floats:
        scores = np.tile(self.base, (len(columns[0]), 1))
        for card, lines in self._lines(columns):
            scores += card.points.take(lines, axis=0)
        return scores

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        points = [card.points[lines, votes] for card, lines in self._lines(columns)]
        return np.reshape(points, (len(self.cards), len(votes)))

    def _lines(self, columns: Sequence[Column]) -> Iterator[tuple[Card, Integers]]:
        return ((card, card.lines_for(columns[index])) for index, card in self.cards.items())


def build_scorecard(model: Ensemble) -> Scorecard:
    """For a model whose learners ask at most one question each."""
    base = np.full(model.schema.votes, model.start)
    any_row = [NumberColumn("", np.zeros(1))]
    by_column: dict[int, list[Term]] = defaultdict(list)
    for term in model.terms:
        if (column := _question(term.learner).column) is None:
            base += term.alpha * term.learner.predict(any_row)[0]
        else:
            by_column[column].append(term)
    cards = {c: _card(model.schema.features[c], c, by_column[c]) for c in sorted(by_column)}
    return Scorecard(base, cards)


def line_examples(
    feature: Feature, stumps: Sequence[Stump]
) -> tuple[tuple[float, ...], tuple[str, ...], Column]:
    """A card's thresholds and categories, and a cell from each of its lines."""
    thresholds = tuple(sorted({s.threshold for s in stumps if s.threshold is not None}))
    categories = tuple(sorted({s.category for s in stumps if s.category is not None}))
    examples: Column
    if feature.form:
        examples = NumberColumn(feature.name, np.array([-np.inf, *thresholds, np.nan]))
    else:
        examples = TextColumn(feature.name, np.array([*range(len(categories) + 1), -1]), categories)
    return thresholds, categories, examples


def _question(learner: Stump | Tree) -> Stump:
    if isinstance(learner, Stump):
        return learner
    return learner.question(0) if learner.depth else Stump(votes=(1,))


def _card(feature: Feature, index: int, terms: Sequence[Term]) -> Card:
    """Score one example from each line, with the very learners that training used."""
    stumps = [_question(term.learner) for term in terms]
    thresholds, categories, examples = line_examples(feature, stumps)
    columns = [examples] * (index + 1)
    points = np.sum([alpha * learner.predict(columns) for learner, alpha in terms], axis=0)
    return Card(feature, thresholds, categories, points)
