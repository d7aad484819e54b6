"""Hand out searches for weak learners, in NumPy or compiled.

Both find the same learners, so only time is at stake. The compiled loops are imported when they are
needed, because Numba is slow to load and may be absent.
"""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from types import ModuleType
from typing import Self

from gdcli.data.columns import Column
from gdcli.errors import Notify
from gdcli.parallel import ThreadPool, computed_once
from gdcli.trees import splits
from gdcli.trees.candidates import Candidates, Grid
from gdcli.trees.grower import CELLS_PER_THREAD, Grower, Shape, SlopeSearch, SlopeStumps, TreeSearch
from gdcli.trees.stumps import RowLoops, StumpSearch

# Work is counted in cells that NumPy's stump search visits. It does so many while Numba loads.
WORTH_COMPILING = 250_000_000
_WORK_OF_MERIT = 5  # for each cell: a merit takes two sums and a division, an edge one sum
_WORK_OF_NODE = 150_000  # its array operations, however few the rows
# A tree's threads wait for one another several times, so each needs more work than a stump's. That
# work is the cells of every level, and the bins of every node, as so many cells for each column.
_WORK_PER_TREE_THREAD, _WORK_OF_BINS = 1_000_000, 1000
_ROWS_PER_THREAD = 1024  # a thread may have a histogram of its own, so it needs more rows than bins

# By the kind of search, in this process. Many small jobs are worth compiling for as much as one
# large one, and once the loops are loaded every job may as well use them.
_work_so_far: Counter[str] = Counter()


class Engine:
    """Use it in a `with` block. Each search is over some rows of one table.

    `runs` is about how many will be asked for.
    """

    def __init__(self, grid: Grid, threads: int, notify: Notify, runs: int = 1) -> None:
        self._grid, self._threads, self._runs = grid, threads, runs
        self._notify = cache(notify)  # each notice once
        self._open = ExitStack()
        self._executor = self._open.enter_context(ThreadPoolExecutor(threads))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def vote_search(
        self, columns: Sequence[Column], shape: Shape, rounds: int, alone: bool = False
    ) -> StumpSearch | TreeSearch:
        """For AdaBoost. A search that runs `alone`, as one of several at once, takes one thread."""
        pool = self._pool(columns, shape, alone)
        if shape.depth > 1:
            loops, row_loops = self._loops(columns, shape, rounds), RowLoops()
            if loops is not splits:
                from gdcli.trees.compiled.stumps import CompiledLoops

                row_loops = CompiledLoops(pool)
            return TreeSearch(Grower(columns, self._grid, shape, pool, loops), row_loops)
        work = _cells(columns, shape) * rounds
        # Numba loads during the sort.
        compiles = self._executor.submit(self._compiles, "votes", work)
        candidates = Candidates(columns, self._grid, pool)
        if not compiles.result():
            return StumpSearch(candidates, shape.votes)
        from gdcli.trees.compiled.stumps import BinnedSearch

        return BinnedSearch(candidates, shape.votes, pool)

    def slope_search(
        self, columns: Sequence[Column], shape: Shape, rounds: int, alone: bool = False
    ) -> SlopeSearch:
        """For gradient boosting on any loss."""
        search = SlopeStumps if shape.is_exact else Grower
        loops = self._loops(columns, shape, rounds)
        return search(columns, self._grid, shape, self._pool(columns, shape, alone), loops)

    def _loops(self, columns: Sequence[Column], shape: Shape, rounds: int) -> ModuleType:
        nodes = shape.most_questions(len(columns[0]))
        work = _WORK_OF_MERIT * _cells(columns, shape) * shape.depth + _WORK_OF_NODE * nodes
        if not self._compiles("stumps" if shape.is_exact else "trees", work * rounds):
            return splits
        from gdcli.trees.compiled import splits as compiled_splits

        return compiled_splits

    def _compiles(self, kind: str, work: int) -> bool:
        self._runs = max(self._runs - 1, 0)
        _work_so_far[kind] += work
        if _work_so_far[kind] + work * self._runs <= WORTH_COMPILING:
            return False
        _work_so_far[kind] += work * self._runs
        return self._has_numba

    @computed_once
    def _has_numba(self) -> bool:
        try:
            from gdcli.trees.compiled.compiling import announce_compiling, warm_up
        except (ImportError, OSError):  # it is absent, turned off, or does not suit this system
            self._notify("Numba cannot be loaded, so training is slower. The result is the same.")
            return False
        warm_up()
        self._open.enter_context(announce_compiling(self._notify))
        return True

    def _pool(self, columns: Sequence[Column], shape: Shape, alone: bool) -> ThreadPool:
        rows, cells = len(columns[0]), _cells(columns, shape)
        if shape.is_exact:
            by_work = cells // CELLS_PER_THREAD
        else:
            bins = shape.most_questions(rows) * len(columns) * shape.votes * _WORK_OF_BINS
            by_work = (cells * shape.depth + bins) // _WORK_PER_TREE_THREAD
        worth_waking = 1 if alone else min(by_work, rows // _ROWS_PER_THREAD)
        return ThreadPool(self._executor, self._threads).at_most(worth_waking)


def _cells(columns: Sequence[Column], shape: Shape) -> int:
    return len(columns) * len(columns[0]) * shape.votes
