"""Share a kernel's rows or columns among threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from itertools import pairwise
from typing import TypeVar

Result = TypeVar("Result")


class ThreadPool:
    """So many of an executor's threads. The caller's own thread does the first part."""

    def __init__(self, executor: Executor, size: int) -> None:
        self._executor = executor
        self.size = size

    def at_most(self, size: int) -> "ThreadPool":
        return ThreadPool(self._executor, max(min(size, self.size), 1))

    def share(self, count: int, work: Callable[[int, slice], Result]) -> list[Result]:
        """Call `work` with each thread's number and its part of `range(count)`."""
        bounds = [count * part // self.size for part in range(self.size + 1)]
        first, *rest = enumerate(slice(*pair) for pair in pairwise(bounds))
        others = [self._executor.submit(work, *job) for job in rest]
        return [work(*first), *(other.result() for other in others)]

    def map(self, work: Callable[[int], Result], items: Iterable[int]) -> list[Result]:
        return list(self._executor.map(work, items) if self.size > 1 else map(work, items))
