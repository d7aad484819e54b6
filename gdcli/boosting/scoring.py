"""What `predict` needs of a model, whether its learners are stumps or trees."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.model import ColumnProfile, Ensemble, LineProfile, Term
from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.schema import Feature
from gdcli.parallel import in_parallel
from gdcli.trees.tree import LEAF, Question, Stump, Tree

# Stumps add up, so their sum is a table of points for each range or value of each column.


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
    base = np.array(model.start)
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
    feature: Feature, questions: Sequence[Question]
) -> tuple[tuple[float, ...], tuple[str, ...], Column]:
    """A card's thresholds and categories, and a cell from each of its lines."""
    thresholds = tuple(sorted({q.threshold for q in questions if q.threshold is not None}))
    categories = tuple(sorted({q.category for q in questions if q.category is not None}))
    examples: Column
    if feature.form:
        examples = NumberColumn(feature.name, np.array([-np.inf, *thresholds, np.nan]))
    else:
        examples = TextColumn(feature.name, np.array([*range(len(categories) + 1), -1]), categories)
    return thresholds, categories, examples


def _question(learner: Stump | Tree) -> Question:
    return learner.questions[0] if learner.questions else Question()


def _card(feature: Feature, index: int, terms: Sequence[Term]) -> Card:
    """Score one example from each line, with the very learners that training used."""
    questions = [_question(term.learner) for term in terms]
    thresholds, categories, examples = line_examples(feature, questions)
    columns = [examples] * (index + 1)
    points = np.sum([alpha * learner.predict(columns) for learner, alpha in terms], axis=0)
    return Card(feature, thresholds, categories, points)


# The scores of a sum of trees, and each column's part in them.


class Forest:
    """A question earns its column the change that it makes to the tree's mean output.

    The mean is over the training rows that come to a node. So the root's mean, which goes into
    `base`, and the changes along a row's path add up to the output of its leaf.
    """

    def __init__(self, model: Ensemble) -> None:
        self._trees = model.trees
        self._start = np.array(model.start)
        asked = np.concatenate([tree.column for tree, _ in self._trees])
        self.columns: list[int] = np.unique(asked[asked != LEAF]).tolist()

    @cached_property
    def base(self) -> Floats:
        return sum((alpha * tree.node_means[0] for tree, alpha in self._trees), self._start)

    def categories(self, column: int) -> tuple[str, ...]:
        named = {
            tree.question(node).category
            for tree, _ in self._trees
            for node in np.flatnonzero(tree.column == column).tolist()
        }
        return tuple(sorted(category for category in named if category is not None))

    def scores(self, columns: Sequence[Column]) -> Floats:
        scores = np.tile(self._start, (len(columns[0]), 1))
        for tree, alpha in self._trees:
            scores += (alpha * tree.values).take(tree.leaves(columns), axis=0)
        return scores

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        return self._points(columns, votes[:, None])[:, :, 0]

    def points_for_every_vote(self, columns: Sequence[Column]) -> Floats:
        """[column in use, row, vote]."""
        return self._points(columns, np.arange(len(self._start))[None, :])

    def _points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        """Climb from each row's leaf to the root. The root is its own parent, and adds nothing."""
        points = np.zeros((len(self.columns), len(columns[0]), votes.shape[1]))
        # Flat indices, because they are several times quicker than a pair of arrays.
        cells = np.arange(math.prod(points.shape[1:])).reshape(points.shape[1:])
        for tree, alpha in self._trees:
            parents = np.append(0, np.flatnonzero(tree.column != LEAF).repeat(2))
            changes = alpha * (tree.node_means - tree.node_means[parents])
            offsets = np.searchsorted(self.columns, tree.column[parents]) * cells.size
            nodes = np.flatnonzero(tree.column == LEAF).take(tree.leaves(columns))[:, None]
            for _ in range(tree.depth):
                earned = changes.take(nodes * changes.shape[1] + votes)
                np.add.at(points.ravel(), (offsets.take(nodes) + cells).ravel(), earned.ravel())
                nodes = parents.take(nodes)
        return points


class Scorer(Protocol):
    """Its methods take a column for each of the schema's features, and read only those in use."""

    @property
    def columns(self) -> list[int]:
        """Those in use, in order."""

    @property
    def base(self) -> Floats:
        """For each vote, the points that no column earns."""

    def categories(self, column: int) -> tuple[str, ...]:
        """The values of a text column that the model asks about."""

    def scores(self, columns: Sequence[Column]) -> Floats:
        """[row, vote]."""

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        """[column in use, row], for one vote of each row. With `base`, they sum to its score."""


def scorer_for(model: Ensemble) -> Scorer:
    return build_scorecard(model) if model.is_scorecard else Forest(model)


# Make a model of its terms, and measure what each column does on the training rows.


# Following every row through every tree would take as long as training. A sample of this size
# measures an importance to about a hundredth of itself. Many columns and classes make it smaller.
_MOST_SAMPLED_ROWS = 10_000
_FEWEST_SAMPLED_ROWS = 1000
_SAMPLED_POINTS = 1_000_000


class _Effect(NamedTuple):
    """The mean and the standard deviation of a column's points, for each vote."""

    mean: Floats
    deviation: Floats
    lines: tuple[LineProfile, ...] = ()


def with_profile(model: Ensemble, data: Dataset, threads: int = 1) -> Ensemble:
    """`data` is the training rows."""
    columns, targets, weights = data.columns, data.labels, data.weights
    weights = None if weights is None else weights / weights.max()  # so that sums stay finite
    if model.is_scorecard:
        cards, classes = build_scorecard(model).cards, len(data.classes)
        found = in_parallel(
            lambda index: _card_effect(cards[index], columns[index], targets, weights, classes),
            cards,
            threads,
        )
        effects = dict(zip(cards, found, strict=True))
    else:
        effects = _forest_effects(Forest(model), columns, weights)
    sizes = {index: float(effect.deviation.mean()) for index, effect in effects.items()}
    total = sum(sizes.values()) or 1.0
    profile = (
        ColumnProfile(
            index,
            sizes[index] / total,
            tuple(effects[index].mean.tolist()),
            _values_by_frequency(columns[index]),
            effects[index].lines,
        )
        for index in sorted(sizes, key=lambda index: (-sizes[index], index))
    )
    return replace(model, profile=tuple(profile))


def _card_effect(
    card: Card, column: Column, targets: Integers | Floats, weights: Floats | None, classes: int
) -> _Effect:
    lines, count = card.lines_for(column), len(card.points)
    if classes:
        cells = lines * np.int32(classes) + targets
        counts = np.bincount(cells, minlength=count * classes).reshape(count, classes)
        sums = counts if weights is None else np.bincount(cells, weights, counts.size)
        # Of two classes, only the positive one's share is kept.
        rows, sums = counts.sum(axis=1), sums.reshape(counts.shape)[:, int(classes == 2) :]
    else:
        rows = np.bincount(lines, minlength=count)
        sums = np.bincount(lines, targets if weights is None else targets * weights, count)[:, None]
    masses = rows if weights is None else np.bincount(lines, weights, count)
    profiles = tuple(
        LineProfile(size, tuple((total / mass).tolist()) if mass else ())
        for size, total, mass in zip(rows.tolist(), sums, masses, strict=True)
    )
    return _Effect(*_mean_and_deviation(card.points, masses), profiles)


def _forest_effects(
    forest: Forest, columns: Sequence[Column], weights: Floats | None
) -> dict[int, _Effect]:
    rows, points_per_row = len(columns[0]), len(forest.columns) * len(forest.base)
    most = max(_FEWEST_SAMPLED_ROWS, min(_MOST_SAMPLED_ROWS, _SAMPLED_POINTS // points_per_row))
    if rows > most:
        # Drawn by weight, so that a few heavy rows are not missed.
        chances = None if weights is None else weights / weights.sum()
        sample = np.random.default_rng(0).choice(rows, most, chances is not None, chances)
        columns, weights = [column.take(np.sort(sample)) for column in columns], None
    points = forest.points_for_every_vote(columns)
    return {
        index: _Effect(*_mean_and_deviation(points[place], weights))
        for place, index in enumerate(forest.columns)
    }


def _mean_and_deviation(points: Floats, weights: Integers | Floats | None) -> tuple[Floats, Floats]:
    """Over the first axis."""
    unit = np.abs(points).max() or 1.0  # a huge rate gives points whose squares would overflow
    mean = np.average(points / unit, axis=0, weights=weights)
    variance = np.average((points / unit - mean) ** 2, axis=0, weights=weights)
    return mean * unit, np.sqrt(variance) * unit


def _values_by_frequency(column: Column) -> tuple[str, ...]:
    if not isinstance(column, TextColumn):
        return ()
    counts = column.counts()
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return tuple(column.labels[code] for code in order.tolist())
