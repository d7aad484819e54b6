"""How loops are compiled and cached. Importing this module imports Numba."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from gdcli.boosting.learners.compiled.cache import SafeCache
from gdcli.errors import Notify

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

u64: Any = np.uint64  # an unsigned index spares Numba its check for negative ones


def kernel(function: Function) -> Function:
    """A loop that Python calls. It is loaded or compiled at its first call."""
    compiled: Any = helper(function)
    with suppress(RuntimeError, OSError):  # neither the install nor the user's cache can be written
        compiled._cache = SafeCache(function)  # where `cache=True` would put Numba's own
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A loop that kernels call. It is cached as a part of them."""
    return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A helper that is pasted into its caller. That can be quicker or far slower, so measure it."""
    return cast(Function, numba.njit(inline="always")(function))


@kernel
def warm_up() -> None:
    """The first kernel to run has Numba set itself up."""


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
