"""Measure what each column of a model does on the training rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.model import ColumnProfile, Ensemble, LineProfile
from gdcli.boosting.scorecard import Card
from gdcli.data.columns import Column, Floats, Integers, TextColumn
from gdcli.parallel import computed_once, in_parallel

# Following every row through every tree would take as long as training. A sample of this size
# measures an importance to about a hundredth of itself. Many columns and classes make it smaller.
_MOST_SAMPLED_ROWS = 10_000
_FEWEST_SAMPLED_ROWS = 1000
_SAMPLED_POINTS = 1_000_000
_ROWS_WORTH_THREADS = 50_000

_Values = Mapping[int, tuple[str, ...]]  # of each column, commonest first


def with_profile(model: Ensemble, data: Dataset, threads: int = 1) -> Ensemble:
    """`data` is the training rows. Trees keep a sample of them, to be measured if anyone asks."""
    columns, classes = data.columns, len(data.classes)
    weights = None if data.weights is None else data.weights / data.weights.max()  # to stay finite
    used = {question.column or 0 for learner, _ in model.terms for question in learner.questions}
    values = {index: _values_by_frequency(columns[index]) for index in used}
    if not model.is_scorecard:
        rows, weights = _sample(len(data), len(used) * data.votes, weights)
        sample = [column.take(rows) for column in columns]
        return replace(model, profile=_Later(partial(_of_trees, model, sample, weights, values)))
    cards = model.scorecard().cards
    effects = in_parallel(
        lambda index: _card_effect(cards[index], columns[index], data.labels, weights, classes),
        cards,
        threads if len(data) >= _ROWS_WORTH_THREADS else 1,
    )
    return replace(model, profile=_ranked(dict(zip(cards, effects, strict=True)), values))


class _Effect(NamedTuple):
    """The mean and the standard deviation of a column's points, for each vote."""

    mean: Floats
    deviation: Floats
    lines: tuple[LineProfile, ...] = ()


class _Later(Sequence[ColumnProfile]):
    """A profile that is measured when it is first read. A pickle of it holds no rows."""

    def __init__(self, measure: Callable[[], tuple[ColumnProfile, ...]]) -> None:
        self._measure = measure

    @computed_once
    def _columns(self) -> tuple[ColumnProfile, ...]:
        return self._measure()

    def __getitem__(self, place: Any) -> Any:
        return self._columns[place]

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._columns == tuple(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._columns,)


def _ranked(effects: Mapping[int, _Effect], values: _Values) -> tuple[ColumnProfile, ...]:
    sizes = {index: float(effect.deviation.mean()) for index, effect in effects.items()}
    total = sum(sizes.values()) or 1.0
    profile = (
        ColumnProfile(index, sizes[index] / total, tuple(mean.tolist()), values[index], lines)
        for index, (mean, _, lines) in effects.items()
    )
    return tuple(sorted(profile, key=lambda column: (-column.importance, column.column)))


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


def _sample(rows: int, points: int, weights: Floats | None) -> tuple[Integers, Floats | None]:
    """Some rows and their weights, where each has so many `points`."""
    most = max(_FEWEST_SAMPLED_ROWS, min(_MOST_SAMPLED_ROWS, _SAMPLED_POINTS // points))
    if rows <= most:
        return np.arange(rows), weights
    # Drawn by weight, so that a few heavy rows are not missed.
    chances = None if weights is None else weights / weights.sum()
    return np.sort(np.random.default_rng(0).choice(rows, most, chances is not None, chances)), None


def _of_trees(
    model: Ensemble, columns: Sequence[Column], weights: Floats | None, values: _Values
) -> tuple[ColumnProfile, ...]:
    every_vote = np.tile(np.arange(model.schema.votes), (len(columns[0]), 1))
    points = zip(model.scorer.columns, model.scorer.points(columns, every_vote), strict=True)
    return _ranked({c: _Effect(*_mean_and_deviation(own, weights)) for c, own in points}, values)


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
