"""Threads, for work that releases the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        if isinstance(items, Collection):
            yield from pool.map(work, items)
            return
        for item in items:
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
