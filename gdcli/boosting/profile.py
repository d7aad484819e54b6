"""Measure what each column of a model does on the training rows."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gdcli.boosting.calendar import parts_of, span_of
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.model import ColumnProfile, Driver, Ensemble, Fingerprint, LineProfile
from gdcli.boosting.scorecard import Card
from gdcli.data.columns import Column, Floats, Integers, Mask, TextColumn
from gdcli.parallel import computed_once, in_parallel
from gdcli.trees.tree import TIE, Question

T = TypeVar("T")
Importance = Callable[[], Mapping[int, float]]  # by column, in any unit

# Following every row through every tree would take as long as training. A sample of this size
# measures an importance to about a hundredth of itself. Many columns and classes make it smaller.
_MOST_SAMPLED_ROWS = 10_000
_FEWEST_SAMPLED_ROWS = 1000
_SAMPLED_POINTS = 1_000_000
_ROWS_WORTH_THREADS = 50_000

_DRIVERS = 3
_ROWS_FOR_DRIVERS = 50_000  # they give a share to about half a point
_GROUPS = 10  # a driver asks about one of the commonest values, or cuts at a decile
_LEAST_SIDE = 0.03  # of the rows: a smaller group is no main driver, however it differs
_FINGERPRINTED_ROWS = 24


def with_profile(
    model: Ensemble, data: Dataset, threads: int = 1, importance: Importance | None = None
) -> Ensemble:
    """`data` is the training rows. A sample of them is kept, to be measured if anyone asks.

    Without a better `importance`, a column's is the standard deviation of its points there.
    """
    if data.weights is not None:
        data = replace(data, weights=data.weights / data.weights.max())  # so that sums are finite
    blank = {index: _blank_profile(model, index, data.columns[index]) for index in model.columns}
    if model.is_scorecard:
        cards = model.scorecard.cards
        effects = in_parallel(
            lambda index: _card_effect(cards[index], data.columns[index], data),
            cards,
            threads if len(data) >= _ROWS_WORTH_THREADS else 1,
        )
        measure = dict(zip(cards, effects, strict=True)).copy
    else:
        rows = max(_SAMPLED_POINTS // (len(blank) * data.votes), _FEWEST_SAMPLED_ROWS)
        sample = data.sample(min(rows, _MOST_SAMPLED_ROWS))
        measure = partial(_tree_effects, model, sample)
    profile = _Later(lambda: _ranked(measure(), blank, importance))
    drivers = _Later(partial(_drivers, profile, data.sample(_ROWS_FOR_DRIVERS)))
    return replace(model, profile=profile, drivers=drivers, fingerprint=_fingerprint(model, data))


class _Effect(NamedTuple):
    """The mean and the standard deviation of a column's points, for each vote."""

    mean: Floats
    deviation: Floats
    lines: tuple[LineProfile, ...] = ()


class _Later(Sequence[T]):
    """Figures that are measured when they are first read. A pickle of them holds no rows."""

    def __init__(self, measure: Callable[[], tuple[T, ...]]) -> None:
        self._measure = measure

    @computed_once
    def _items(self) -> tuple[T, ...]:
        return self._measure()

    def __getitem__(self, place: Any) -> Any:
        return self._items[place]

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._items == tuple(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._items,)


def _blank_profile(model: Ensemble, index: int, column: Column) -> ColumnProfile:
    is_dated = parts_of(model.schema.features[index]) and not column.missing.all()
    span = span_of(column) if is_dated else ()
    return ColumnProfile(index, 0, values=_values_by_frequency(column), span=span)


def _ranked(
    effects: Mapping[int, _Effect],
    blank: Mapping[int, ColumnProfile],
    importance: Importance | None,
) -> tuple[ColumnProfile, ...]:
    sizes = {index: float(effect.deviation.mean()) for index, effect in effects.items()}
    if importance and any((better := importance()).get(index) for index in sizes):
        sizes = {index: better.get(index, 0.0) for index in sizes}
    total = sum(sizes.values()) or 1.0
    profile = (
        replace(
            blank[c], importance=sizes[c] / total, average_points=tuple(mean.tolist()), lines=lines
        )
        for c, (mean, _, lines) in effects.items()
    )
    return tuple(sorted(profile, key=lambda column: (-column.importance, column.column)))


def _card_effect(card: Card, column: Column, data: Dataset) -> _Effect:
    targets, weights, classes = data.labels, data.weights, len(data.classes)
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
    if card.slope:
        return _Effect(*_mean_and_deviation(card.points_for(column), weights), profiles)
    return _Effect(*_mean_and_deviation(card.points, masses), profiles)


def _tree_effects(model: Ensemble, data: Dataset) -> dict[int, _Effect]:
    points = model.every_point(data.columns)
    return {c: _Effect(*_mean_and_deviation(own, data.weights)) for c, own in points.items()}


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


def _drivers(profile: Sequence[ColumnProfile], data: Dataset) -> tuple[Driver, ...]:
    """The two values of a yes-or-no column tie. Then the one with the higher rate is named."""
    drivers = []
    for column in (column for column in profile[:_DRIVERS] if column.importance):
        found = dict(_divisions(column, data))
        best = [d for d, merit in found.items() if merit > (1 - TIE) * max(found.values())]
        drivers += sorted(best, key=lambda driver: driver.above < driver.below)[:1]
    return tuple(drivers)


def _divisions(profile: ColumnProfile, data: Dataset) -> Iterator[tuple[Driver, float]]:
    """Each with its merit, the root of the variance between its sides."""
    index, column = profile.column, data.columns[profile.column]
    questions = [Question(index, None, value, False) for value in profile.values[:_GROUPS]]
    if not isinstance(column, TextColumn) and not column.missing.all():
        deciles = np.nanquantile(column.values, np.arange(1, _GROUPS) / _GROUPS, method="higher")
        ends = [*deciles, np.nanmax(column.values)]  # the last is for a rare flag
        questions += [Question(index, cut, None, False) for cut in np.unique(ends).tolist()]
    for question in [*questions, Question(index)]:
        is_above = question.above(data.columns)
        if _LEAST_SIDE <= (share := data.share(is_above)) <= 1 - _LEAST_SIDE:
            above, below = _mean_target(data, is_above), _mean_target(data, ~is_above)
            best = 1 if len(above) == 2 else int(np.abs(above - below).argmax())
            ours, others = float(above[best]), float(below[best])
            merit = abs(ours - others) * (share * (1 - share)) ** 0.5
            yield Driver(question, best if data.classes else None, ours, others), merit


def _mean_target(data: Dataset, rows: Mask) -> Floats:
    """Each class's share of the rows, or the one mean of a number."""
    weights = data.row_weights[rows] / data.row_weights[rows].sum()
    if data.classes:
        return np.bincount(data.labels[rows], weights, len(data.classes)).astype(float)
    return np.array([weights @ data.labels[rows]])


def _fingerprint(model: Ensemble, data: Dataset) -> Fingerprint:
    if data.lines is None:
        return Fingerprint()
    rows = np.unique(np.linspace(0, len(data) - 1, _FINGERPRINTED_ROWS).astype(int))
    columns = [data.columns[index] for index in model.sources]
    return Fingerprint(tuple(data.lines[rows].tolist()), checksum(columns, data.lines, rows))


def checksum(columns: Sequence[Column], lines: Integers, rows: Integers) -> int:
    """It is a sum over the rows, so that a table can be checked a part at a time."""
    cells = [lines[rows].tolist(), *(spelled_cells(column.take(rows)) for column in columns)]
    return sum(zlib.crc32(ascii(row).encode()) for row in zip(*cells, strict=True))


def spelled_cells(column: Column) -> list[str]:
    """A gap, or a value that training never saw, is empty or NaN."""
    if isinstance(column, TextColumn):
        labels = (*column.labels, "")
        return [labels[code] for code in column.codes.tolist()]
    return [f"{value:.12g}" for value in column.values.tolist()]
