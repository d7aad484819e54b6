"""Each sorted column cut into at most 256 bins. Bins only end at cuts, so no split is lost."""

import numpy as np

from gdcli.boosting.learners.candidates import Candidates
from gdcli.boosting.learners.compiled import kernels
from gdcli.data.columns import Integers, Mask
from gdcli.parallel import in_parallel

MAX_BINS = kernels.BINS - 1  # the last is for missing cells


class Bins:
    def __init__(self, candidates: Candidates, threads: int) -> None:
        self._candidates = candidates
        columns = len(candidates.columns)
        tiles = -(-columns // kernels.TILE)
        self.codes = np.zeros((tiles, candidates.rows, kernels.TILE), np.uint8)
        found = list(in_parallel(self._choose_ends, range(columns), threads))
        self.count = max(len(ends) for ends, _ in found) + 1
        self.ends = np.repeat(candidates.present[:, None], self.count, axis=1)
        self.ends[:, -1] = candidates.rows
        self.has_inner_cuts = np.zeros(self.ends.shape, bool)
        # Whether the sums of whole bins give a real split's edge at this bin's end.
        self.ends_in_split = np.zeros(self.ends.shape, bool)
        for column, (ends, inner) in enumerate(found):
            self.ends[column, : len(ends)] = ends
            self.has_inner_cuts[column, : len(ends)] = inner
            mixes_values = inner & candidates.is_text[column]
            self.ends_in_split[column, : len(ends)] = (
                candidates.is_cut[column, ends] & ~mixes_values
            )
        self.ends_in_split[:, -1] = candidates.has_gaps
        for _ in in_parallel(self._assign_tile, range(tiles), threads):
            pass

    def _choose_ends(self, column: int) -> tuple[Integers, Mask]:
        cuts, present = self._candidates.cuts(column), self._candidates.present[column]
        ends = np.union1d(cuts, [present]) if len(cuts) < MAX_BINS else _quantiles(cuts, present)
        starts = np.append(0, ends[:-1])
        return ends, np.searchsorted(cuts, ends) > np.searchsorted(cuts, starts, "right")

    def _assign_tile(self, tile: int) -> None:
        first = tile * kernels.TILE
        orders = self._candidates.order[first : first + kernels.TILE]
        # Scattering into one short row per column stays in the cache; the transpose then streams.
        codes = np.empty(orders.shape, np.uint8)
        for offset, order in enumerate(orders):
            kernels.assign_bins(order, self.ends[first + offset], codes[offset])
        self.codes[tile, :, : len(codes)] = codes.T


def _quantiles(cuts: Integers, present: int) -> Integers:
    """Bins of about equal size. A very common value gets its own, which is never scanned."""
    bounds = np.concatenate([[0], cuts, [present]])
    for count in (MAX_BINS - 1, MAX_BINS // 2):
        after = np.searchsorted(bounds, np.linspace(0, present, count + 1)[1:])
        common = after[bounds[after] - bounds[after - 1] >= present / count]
        inner = np.union1d(bounds[after], bounds[common - 1])
        ends = np.union1d(inner[inner > 0], cuts[cuts == 0])
        if len(ends) <= MAX_BINS:
            break
    return ends
