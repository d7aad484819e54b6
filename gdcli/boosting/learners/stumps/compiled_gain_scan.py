"""The compiled twin of `PlainGainScan`: one walk along each sorted column."""

import numpy as np

from gdcli.boosting.learners.compiled.compiling import Array, inlined, kernel, u64
from gdcli.boosting.learners.compiled.prefetch import AHEAD, prefetch
from gdcli.boosting.learners.compiled.threads import ThreadPool
from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.trees.criterion import NO_GAIN, NumberTargets, first_best, tie_with

_MARGIN = 1 - 1e-9  # far more than the rounding of a gain


class CompiledGainScan:
    def __init__(self, candidates: Candidates, pool: ThreadPool) -> None:
        self._candidates, self._pool = candidates, pool

    def best_split(self, targets: NumberTargets) -> Split | None:
        candidates, signed, mass = self._candidates, targets.signed.ravel(), targets.mass
        total = int(signed.sum()), int(mass.sum())
        if mass.min() == mass.max():
            mass = mass[:1]  # which spares fetching it for each row

        def walk(column: int, needed: float = np.inf) -> tuple[float, int]:
            layout = candidates.order[column], candidates.is_cut(column)
            kind = candidates.is_text[column], candidates.present[column]
            return _walk(layout, kind, (signed, mass), total, needed)

        peaks = np.array([gain for gain, _ in self._pool.map(walk, range(len(candidates.order)))])
        if peaks.max() == NO_GAIN:
            return None
        column = int(first_best(peaks))
        _, cut = walk(column, float(tie_with(peaks.max())))
        return candidates.split_at(column, cut if cut >= 0 else None)


@kernel
def _walk(
    layout: tuple[Array, Array],
    kind: tuple[bool, int],
    targets: tuple[Array, Array],
    total: tuple[int, int],
    needed: float,
) -> tuple[float, int]:
    """A column's best gain, or its first gain that is `needed` and that cut. -1 is "is missing"."""
    (order, is_cut), (is_text, present), (signed, mass) = layout, kind, targets
    has_weights = len(mass) > 1
    missing_signed = missing_mass = side_signed = side_mass = 0
    for row in order[present:]:
        missing_signed += signed[row]
        missing_mass += mass[row * has_weights]
    best = _gain(missing_signed, missing_mass, total, NO_GAIN) if is_cut[0] else NO_GAIN
    if best >= needed:
        return best, 0
    for place in range(present):
        row, coming = order[place], order[u64(min(place + 2 * AHEAD, present - 1))]
        prefetch(signed, coming)
        prefetch(mass, coming * has_weights)
        side_signed += signed[u64(row)]
        side_mass += mass[u64(row * has_weights)]
        if is_cut[place + 1]:
            best = _gain(side_signed, side_mass, total, best)
            if missing_mass:
                best = _gain(side_signed + missing_signed, side_mass + missing_mass, total, best)
            if best >= needed:
                return best, place + 1
            if is_text:
                side_signed = side_mass = 0
    return _gain(missing_signed, missing_mass, total, best), -1


@inlined
def _gain(signed: int, mass: int, total: tuple[int, int], best: float) -> float:
    """The gain of these sums on one side, if it beats `best`. Most are ruled out undivided."""
    square, other_square = float(signed) ** 2, float(total[0] - signed) ** 2
    weight, other_weight = float(mass), float(total[1] - mass)
    if square * other_weight + other_square * weight <= best * _MARGIN * weight * other_weight:
        return best
    return max(best, other_square / other_weight + square / weight)
