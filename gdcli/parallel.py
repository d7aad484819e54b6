"""Threads, for work that releases the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, islice, pairwise
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Like `Executor.map`, but reads only a few items ahead of a stream, to keep memory flat."""
    threads = threads or min(available_cores(), 8)
    waiting = iter(items)
    first = list(islice(waiting, 2))
    is_alone, waiting = threads == 1 or len(first) < 2, chain(iter(first), waiting)
    del first  # so that each item is freed in its turn
    if is_alone:  # starting a thread takes longer than a small job
        yield from map(work, waiting)
        return
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        if isinstance(items, Collection):
            yield from pool.map(work, items)
            return
        for item in waiting:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class computed_once(Generic[Result]):
    """Like `cached_property`, which in Python 3.11 lets only one instance compute at a time."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _: type) -> Result:
        result = vars(instance)[self._compute.__name__] = self._compute(instance)
        return result


class ThreadPool:
    """So many of an executor's threads. The caller's own thread does the first part."""

    def __init__(self, executor: Executor, size: int) -> None:
        self._executor = executor
        self.size = size

    def at_most(self, size: int) -> "ThreadPool":
        return ThreadPool(self._executor, max(min(size, self.size), 1))

    def share(self, count: int, work: Callable[[int, slice], Result]) -> list[Result]:
        """Call `work` with each thread's number and its part of `range(count)`."""
        if self.size == 1:
            return [work(0, slice(0, count))]
        bounds = [count * part // self.size for part in range(self.size + 1)]
        first, *rest = enumerate(slice(*pair) for pair in pairwise(bounds))
        others = [self._executor.submit(work, *job) for job in rest]
        return [work(*first), *(other.result() for other in others)]

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Each thread takes the next item when it is free."""
        waiting, results = enumerate(items), dict[int, Result]()

        def take_turns(*_: object) -> None:
            try:
                for place, item in waiting:
                    results[place] = work(item)
            finally:
                list(waiting)  # after an error or Ctrl-C, the other threads must not go on

        self.share(0, take_turns)
        return [results[place] for place in range(len(results))]
