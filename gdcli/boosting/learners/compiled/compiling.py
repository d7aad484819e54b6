"""How loops are compiled and cached. Importing this module imports Numba."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from gdcli.errors import Notify

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

u64: Any = np.uint64  # an unsigned index spares Numba its check for negative ones

_compile = numba.njit(nogil=True, error_model="numpy")
_compile_and_cache = numba.njit(nogil=True, error_model="numpy", cache=True)
_loading = threading.Lock()


def kernel(function: Function) -> Function:
    """A loop that Python calls. It is loaded or compiled at its first call."""
    compiled = None

    @wraps(function)
    def call(*arguments: object) -> object:
        nonlocal compiled
        if compiled is None:
            with _loading:
                compiled = compiled or _load(function, tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return cast(Function, call)


def helper(function: Function) -> Function:
    """A loop that kernels call. It is cached as a part of them."""
    return cast(Function, _compile(function))


def inlined(function: Function) -> Function:
    """For a helper in an inner loop, where passing arrays would cost more than its work."""
    return cast(Function, numba.njit(inline="always")(function))


def _load(function: Function, signature: tuple[object, ...]) -> Callable[..., object]:
    """The cache only saves time, so no fault of it may stop a run.

    Numba has no one exception for such faults: a damaged file raises whatever unpickling does.
    """
    with suppress(Exception):
        cached = _compile_and_cache(function)  # fails if no folder can be written
        try:
            cached.compile(signature)
        except Exception:
            if not cached.signatures:  # otherwise it was compiled, and could not be saved
                cached.recompile()  # which empties the damaged cache
                cached.compile(signature)
        return cast(Callable[..., object], cached)
    return helper(function)


@kernel
def warm_up() -> None:
    """The first kernel to run has Numba set itself up, which takes longer than its import."""


def announce_compiling(notify: Notify) -> AbstractContextManager[object]:
    """While this is open, say so once if a kernel is not in the cache."""
    notices = ["Compiling the fast search, which takes a few seconds. Later runs reuse it."]

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while notices:
                notify(notices.pop())

        def on_end(self, _: object) -> None:
            pass

    return cast(
        AbstractContextManager[object], event.install_listener("numba:compile", Announcer())
    )
