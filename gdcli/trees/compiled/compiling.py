"""How loops are compiled and cached. Importing this module imports Numba.

Numba has no public way to check its cache or to emit a single instruction, so this module, and no
other, reaches into `numba.core`. That is why pyproject.toml puts a ceiling on Numba's version.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.cgutils import int32_t, ir, voidptr_t
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import intrinsic
from numpy.typing import NDArray

from gdcli.errors import Notify

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

AHEAD = 24  # rows to prefetch: about as many as are handled while one is fetched
FAR_AHEAD = 256  # the same, for a loop that does next to nothing with each row
# Level 1 compiles soonest. Before Numba 0.68 it also gave slower loops than the usual level, 3.
_OPTIMISATION = 1 if numba.version_info.short >= (0, 68) else 3

i64: Any = np.int64  # quicker to compile than `int`
u64: Any = np.uint64  # an unsigned index spares Numba its check for negative ones

if numba.config.DISABLE_JIT:
    raise ImportError("NUMBA_DISABLE_JIT is set")

# Numba watches only a kernel's own file, but a kernel has parts of its neighbours built in.
_SOURCE = zlib.crc32(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
)


class _Checksummed(CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        code = dumps(super().reduce(compiled))
        return zlib.crc32(code, _SOURCE), code

    def rebuild(self, context: Any, saved: tuple[int, bytes]) -> Any:
        checksum, code = saved
        if checksum != zlib.crc32(code, _SOURCE):
            raise ValueError("the compiled code is damaged")
        return super().rebuild(context, pickle.loads(code))


class SafeCache(FunctionCache):  # type: ignore[misc]
    """The cache only saves time, so no fault of it may stop a run.

    Numba's own raises whatever unpickling a damaged file does, and runs damaged code unchecked.
    """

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


class _QuickCompiler(Compiler):  # type: ignore[misc]
    """Numba's level of optimisation is one for the whole process, so it is set for a while."""

    def compile_extra(self, function: Function) -> Any:
        usual, numba.config.OPT = numba.config.OPT, _OPTIMISATION
        try:
            return super().compile_extra(function)
        finally:
            numba.config.OPT = usual


def kernel(function: Function) -> Function:
    """A loop that Python calls. It is loaded or compiled at its first call."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(function, pipeline_class=_QuickCompiler, **options)
    with suppress(RuntimeError, OSError):  # neither the install nor the user's cache can be written
        compiled._cache = SafeCache(function)  # where `cache=True` would put Numba's own
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A loop that kernels call. It is pasted into them, which is quickest to compile."""
    return cast(Function, numba.njit(function, inline="always"))


def calling(function: Function, *helpers: Callable[..., Any]) -> Function:
    """A copy of a plain function, which calls these in place of their plain namesakes."""
    names = function.__globals__ | {compiled.__name__: compiled for compiled in helpers}
    return cast(Function, FunctionType(function.__code__, names))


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


def _prefetch(_: object, array: Any, index: Any) -> tuple[object, object]:
    """Ask for a number before a loop needs it. Waiting for scattered rows is most of the work."""
    for_reading, into_nearest_cache, as_data = 0, 3, 1

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), voidptr_t)
        hints = [int32_t(hint) for hint in (for_reading, into_nearest_cache, as_data)]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *hints)])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(instruction, [address, *hints])

    return types.void(array, types.intp), emit


def _add_pair(_: object, array: Any, index: Any, first: Any, second: Any) -> tuple[object, object]:
    """Add to two neighbouring integers with one instruction, where Numba would use two."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pair = ir.VectorType(ir.IntType(64), 2)
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, pair.as_pointer()), [arguments[1]])
        amounts = pair(None)
        for lane, amount in enumerate(arguments[2:]):
            amounts = builder.insert_element(amounts, amount, int32_t(lane))
        builder.store(builder.add(builder.load(address, align=8), amounts), address, align=8)

    return types.void(array, types.intp, types.int64, types.int64), emit


# Each counts its index through the flattened array, and `add_pair` counts it in pairs.
prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
add_pair = cast(Callable[[Array, int, int, int], None], intrinsic(_add_pair))
