"""Choose the search. Both give the same stumps, so only time is at stake."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.candidates import Candidates
from gdcli.boosting.learners.search import PlainSearch
from gdcli.boosting.learners.thresholds import Grid
from gdcli.boosting.weights.ticks import Weights
from gdcli.errors import Notify

# In cells visited. The plain search does this many in about the time that Numba takes to load.
_WORTH_COMPILING = 60_000_000
_CELLS_PER_COLUMN_CALL = 3000
_CELLS_PER_THREAD = 200_000


def is_large(data: Dataset, rounds: int) -> bool:
    per_round = (len(data) * data.votes + _CELLS_PER_COLUMN_CALL) * len(data.columns)
    return len(data) * len(data.columns) >= 50_000 and per_round * rounds > _WORTH_COMPILING


@contextmanager
def open_search(
    data: Dataset, grid: Grid, fast: bool, threads: int, notify: Notify
) -> Iterator[PlainSearch]:
    if not fast:
        yield PlainSearch(Candidates(data.columns, grid), Weights(data))
        return
    from gdcli.boosting.learners.bins import Bins
    from gdcli.boosting.learners.compiled.compiling import announce_compiling
    from gdcli.boosting.learners.compiled.radix import sort
    from gdcli.boosting.learners.fast_search import BinnedWeights, Crew, FastSearch

    cells = len(data) * len(data.columns) * data.votes
    # Each thread has a histogram of its own, which pays only if it has more rows than bins.
    size = max(1, min(threads, cells // _CELLS_PER_THREAD, len(data) // 1024))
    with announce_compiling(notify), ThreadPoolExecutor(size) as pool:
        candidates = Candidates(data.columns, grid, threads, sort)
        weights = BinnedWeights(data, Bins(candidates, threads), Crew(pool, size))
        yield FastSearch(candidates, weights)
