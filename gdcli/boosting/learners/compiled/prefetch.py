"""Ask the processor for a number before a loop needs it.

A node's rows are scattered over a large table. Waiting for each in turn takes several times as
long as the work on it, and Numba has no word of its own for this.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.core.cgutils import int32_t, ir, voidptr_t
from numba.extending import intrinsic

from gdcli.boosting.learners.compiled.compiling import Array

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
