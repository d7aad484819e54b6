"""How loops are compiled and cached. Importing this module imports Numba."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.cgutils import int32_t, ir, voidptr_t
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import intrinsic
from numpy.typing import NDArray

from gdcli import __version__
from gdcli.errors import Notify

# Numba's cache of compiled code, made safe. It only saves time, so no fault of it may stop a run.
#
# Numba's own raises whatever unpickling a damaged file does, and runs damaged machine code
# unchecked.


# A kernel has other files' constants built in, so one from another release must not pass.
_RELEASE = zlib.crc32(__version__.encode())


class _Checksummed(CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        code = dumps(super().reduce(compiled))
        return zlib.crc32(code, _RELEASE), code

    def rebuild(self, context: Any, saved: tuple[int, bytes]) -> Any:
        checksum, code = saved
        if checksum != zlib.crc32(code, _RELEASE):
            raise ValueError("the compiled code is damaged")
        return super().rebuild(context, pickle.loads(code))


class SafeCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first sets up its whole compiler, which takes four times as long as this."""
        try:
            rtsys.initialize(context)  # memory management, which is all that the kernels call
            return self._load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()  # so that the code about to be compiled can take its place
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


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


# Ask the processor for a number before a loop needs it.
#
# A node's rows are scattered over a large table. Waiting for each in turn takes several times as
# long as the work on it, and Numba has no word of its own for this.


AHEAD = 24  # rows: about as many as are handled while one is fetched
FAR_AHEAD = 256  # the same, for a loop that does next to nothing with each row
_FOR_READING, _INTO_NEAREST_CACHE, _AS_DATA = 0, 3, 1


def _typed(_: object, array: Any, index: Any) -> tuple[object, object]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), voidptr_t)
        hints = [int32_t(hint) for hint in (_FOR_READING, _INTO_NEAREST_CACHE, _AS_DATA)]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *hints)])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(instruction, [address, *hints])

    return types.void(array, types.intp), emit


# prefetch(array, index), with the index counted through the flattened array. It is only a hint.
prefetch = cast(Callable[[Array, int], None], intrinsic(_typed))
