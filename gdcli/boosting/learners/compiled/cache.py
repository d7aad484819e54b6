"""Numba's cache of compiled code, made safe. It only saves time, so no fault of it may stop a run.

Numba's own raises whatever unpickling a damaged file does, and runs damaged machine code unchecked.
"""

import pickle
import zlib
from contextlib import suppress
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from gdcli import __version__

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
