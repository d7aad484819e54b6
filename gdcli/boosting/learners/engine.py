"""Sort a table once, and hand out searches over any of its rows.

A search is plain NumPy or compiled. Both find the same learners, so only time is at stake.
"""

import importlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from typing import Self

from gdcli.boosting.learners.compiled.threads import ThreadPool
from gdcli.boosting.learners.splits.candidates import Candidates
from gdcli.boosting.learners.stumps.plain_scan import PlainScan
from gdcli.boosting.learners.stumps.search import StumpSearch
from gdcli.boosting.learners.thresholds import Grid
from gdcli.boosting.weights.loops import PlainLoops
from gdcli.data.columns import Column, Mask
from gdcli.errors import Notify

# Work is counted in cells that the plain scan visits. It does this many while Numba loads.
WORTH_COMPILING = 250_000_000
_CELLS_PER_THREAD = 200_000  # fewer do not pay for waking a thread
_ROWS_PER_THREAD = 1024  # each thread has a histogram of its own, so it needs more rows than bins


class Engine:
    """Use it in a `with` block. `runs` is the number of searches that will be asked for."""

    def __init__(
        self, columns: Sequence[Column], grid: Grid, threads: int, notify: Notify, runs: int = 1
    ) -> None:
        self._threads, self._notify, self._runs = threads, notify, runs
        self._candidates = Candidates(columns, grid, threads)
        self._open = ExitStack()
        self._executor = self._open.enter_context(ThreadPoolExecutor(threads))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def search(
        self, columns: Sequence[Column], rows: Mask | None, votes: int, rounds: int
    ) -> StumpSearch:
        """For AdaBoost on `rows`, or on all of them. `columns` holds just those rows."""
        candidates = self._candidates_for(columns, rows)
        cells = candidates.rows * len(columns) * votes
        if not self._compiles(cells * rounds):
            return StumpSearch(candidates, PlainScan(candidates, votes), PlainLoops())
        from gdcli.boosting.learners.compiled.row_loops import CompiledLoops
        from gdcli.boosting.learners.stumps.binned_scan import BinnedScan

        pool = self._pool(candidates.rows, cells)
        return StumpSearch(candidates, BinnedScan(candidates, votes, pool), CompiledLoops(pool))

    def _candidates_for(self, columns: Sequence[Column], rows: Mask | None) -> Candidates:
        return self._candidates if rows is None else self._candidates.take(columns, rows)

    def _compiles(self, work: int) -> bool:
        return work * self._runs > WORTH_COMPILING and self._has_numba

    @cached_property
    def _has_numba(self) -> bool:
        try:
            compiling = importlib.import_module("gdcli.boosting.learners.compiled.compiling")
        except (ImportError, OSError):  # it is absent, or does not suit this NumPy or system
            self._notify("Numba cannot be loaded, so training is slower. The result is the same.")
            return False
        self._open.enter_context(compiling.announce_compiling(self._notify))
        return True

    def _pool(self, rows: int, cells: int) -> ThreadPool:
        size = min(self._threads, cells // _CELLS_PER_THREAD, rows // _ROWS_PER_THREAD)
        return ThreadPool(self._executor, max(size, 1))
