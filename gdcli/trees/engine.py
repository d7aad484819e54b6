"""Sort a table once, and hand out searches over any of its rows.

A search is plain NumPy or compiled. Both find the same learners, so only time is at stake. The
compiled ones are imported when they are needed, because Numba is slow to load and may be absent.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, cached_property
from typing import Self

from gdcli.boosting.weights import PlainLoops, RowLoops
from gdcli.data.columns import Column, Mask
from gdcli.errors import Notify
from gdcli.parallel import ThreadPool
from gdcli.trees.candidates import Candidates, Grid
from gdcli.trees.criterion import least_rows
from gdcli.trees.grower import (
    BinnedTable,
    ClassTreeSearch,
    Grower,
    NumberTreeSearch,
    PlainSplitter,
    Splitter,
)
from gdcli.trees.stumps import PlainGainScan, PlainScan, RegressionStumpSearch, StumpSearch

# Work is counted in cells that the plain scan visits. It does this many while Numba loads.
WORTH_COMPILING = 250_000_000
_WORK_OF_GAIN = 5  # for each cell: a gain takes three sums and two divisions, an edge one sum
_WORK_OF_NODE = 150_000  # the plain splitter's array operations, however few the rows

_CELLS_PER_THREAD = 200_000  # fewer do not pay for waking a thread
_ROWS_PER_THREAD = 1024  # a thread may have a histogram of its own, so it needs more rows than bins


class Engine:
    """Use it in a `with` block. `runs` is the number of searches that will be asked for.

    Each search is over `rows`, or over all of them, and its `columns` hold just those rows.
    """

    def __init__(
        self, columns: Sequence[Column], grid: Grid, threads: int, notify: Notify, runs: int = 1
    ) -> None:
        self._threads, self._notify, self._runs = threads, cache(notify), runs  # each notice once
        self._columns, self._grid = columns, grid
        self._open = ExitStack()
        self._executor = self._open.enter_context(ThreadPoolExecutor(threads))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
        vars(self).pop("_sorted", None)  # it is half the size of the table

    def search(
        self,
        columns: Sequence[Column],
        rows: Mask | None,
        votes: int,
        rounds: int,
        depth: int = 1,
        seed: int | None = None,
    ) -> StumpSearch | ClassTreeSearch:
        """For AdaBoost. A `seed` makes the trees differ from each other: see `Grower`."""
        width = len(columns) if seed is None or depth == 1 else math.ceil(math.sqrt(len(columns)))
        cells = len(columns[0]) * width * votes
        work = cells if depth == 1 else _work_of_tree(len(columns[0]), cells, depth)
        candidates, compiled = self._prepare(columns, rows, work * rounds)
        pool = self._pool(candidates.rows, cells)
        if depth > 1:
            grower = _grower(candidates, depth, seed, pool, compiled)
            return ClassTreeSearch(grower, _row_loops(pool, compiled))
        if not compiled:
            return StumpSearch(candidates, PlainScan(candidates, votes), PlainLoops())
        from gdcli.trees.compiled.stumps import BinnedScan, BinSums

        sums = BinSums(candidates, votes, pool)
        return StumpSearch(candidates, BinnedScan(candidates, sums, pool), sums)

    def regression_search(
        self, columns: Sequence[Column], rows: Mask | None, rounds: int, depth: int = 1
    ) -> RegressionStumpSearch | NumberTreeSearch:
        cells = len(columns[0]) * len(columns)
        work = _WORK_OF_GAIN * cells if depth == 1 else _work_of_tree(len(columns[0]), cells, depth)
        candidates, compiled = self._prepare(columns, rows, work * rounds)
        pool = self._pool(candidates.rows, cells)
        if depth > 1:
            return NumberTreeSearch(_grower(candidates, depth, None, pool, compiled))
        if not compiled:
            return RegressionStumpSearch(candidates, PlainGainScan(candidates))
        from gdcli.trees.compiled.stumps import CompiledGainScan

        return RegressionStumpSearch(candidates, CompiledGainScan(candidates, pool))

    def _prepare(
        self, columns: Sequence[Column], rows: Mask | None, work: int
    ) -> tuple[Candidates, bool]:
        """The splits of those rows, and whether to compile. Numba loads during the sort."""
        is_worth_it = work * self._runs > WORTH_COMPILING
        compiled = self._executor.submit(lambda: is_worth_it and self._has_numba)
        candidates = self._sorted if rows is None else self._sorted.take(columns, rows)
        if is_worth_it and not compiled.result():
            self._notify("Numba cannot be loaded, so training is slower. The result is the same.")
        return candidates, compiled.result()

    @cached_property
    def _sorted(self) -> Candidates:
        candidates = Candidates(self._columns, self._grid, self._executor)
        candidates.require_a_split()  # a fold alone may lack one, and simply learns nothing
        return candidates

    @cached_property
    def _has_numba(self) -> bool:
        try:
            from gdcli.trees.compiled.compiling import announce_compiling, warm_up
        except (ImportError, OSError):  # it is absent, or does not suit this NumPy or system
            return False
        warm_up()
        self._open.enter_context(announce_compiling(self._notify))
        return True

    def _pool(self, rows: int, cells: int) -> ThreadPool:
        worth_waking = min(cells // _CELLS_PER_THREAD, rows // _ROWS_PER_THREAD)
        return ThreadPool(self._executor, self._threads).at_most(worth_waking)


def _work_of_tree(rows: int, cells: int, depth: int) -> int:
    nodes: int = min(2**depth - 1, rows // (2 * least_rows(rows)))
    return _WORK_OF_GAIN * cells * depth + _WORK_OF_NODE * nodes


def _row_loops(pool: ThreadPool, compiled: bool) -> RowLoops:
    if not compiled:
        return PlainLoops()
    from gdcli.trees.compiled.stumps import CompiledLoops

    return CompiledLoops(pool)


def _grower(
    candidates: Candidates, depth: int, seed: int | None, pool: ThreadPool, compiled: bool
) -> Grower:
    table, least = BinnedTable(candidates, pool), least_rows(candidates.rows)
    splitter: Splitter = PlainSplitter(table, least)
    if compiled:
        from gdcli.trees.compiled.grower import CompiledSplitter

        splitter = CompiledSplitter(table, least, pool, draws=seed is not None)
    return Grower(table, splitter, depth, least, seed)
