"""Make a model of its terms, and measure what each column does on the training rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.boosting.model.ensemble import ColumnProfile, Ensemble, LineProfile, Term
from gdcli.boosting.model.forest import Forest
from gdcli.boosting.model.scorecard import Card, build_scorecard
from gdcli.data.columns import Column, Floats, Integers, TextColumn
from gdcli.data.trained.schema import Schema
from gdcli.parallel import in_parallel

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


def build_ensemble(
    schema: Schema,
    terms: Sequence[Term],
    columns: Sequence[Column],
    targets: Integers | Floats,
    weights: Floats | None = None,
    start: float = 0.0,
    threads: int = 1,
) -> Ensemble:
    """`columns`, `targets` (class codes, or numbers) and `weights` are the training rows."""
    model = Ensemble(schema, tuple(terms), float(start))
    weights = None if weights is None else weights / weights.max()  # so that sums stay finite
    if model.is_scorecard:
        cards, classes = build_scorecard(model).cards, len(schema.classes)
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
