"""How loops are compiled and cached. Importing this module imports Numba."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from gdcli.errors import Notify

Array = NDArray[Any]
Kernel = TypeVar("Kernel", bound=Callable[..., Any])

u64: Any = np.uint64  # an unsigned index spares Numba its check for negative ones


def kernel(function: Kernel) -> Kernel:
    try:
        return cast(Kernel, numba.njit(nogil=True, cache=True)(function))
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return cast(Kernel, numba.njit(nogil=True)(function))


def inlined(function: Kernel) -> Kernel:
    """For a helper in an inner loop, where passing arrays would cost more than its work."""
    return cast(Kernel, numba.njit(inline="always")(function))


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
