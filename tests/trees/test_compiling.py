"""Whatever the state of Numba's cache, a kernel gives its answer."""

import runpy
from pathlib import Path

import numpy as np
import pytest

numba = pytest.importorskip("numba")

from gdcli.trees.compiled.compiling import announce_compiling, kernel  # noqa: E402


def run_anew():
    """As a new process would: the kernel's answer, and whether it was compiled."""
    notices = []
    with announce_compiling(notices.append):
        return kernel(runpy.run_path("double.py", run_name=__name__)["double"])(4), len(notices)


@pytest.fixture(autouse=True)
def _kernel_file(write, monkeypatch):
    write("def double(x):\n    return 2 * x\n", "double.py")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(Path("cache").resolve()))


DAMAGE = {
    "empty": lambda saved: b"",
    "cut short": lambda saved: saved[:30],
    "a hole": lambda saved: saved[:400] + bytes(len(saved[400:3000])) + saved[3000:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_replaced(files, damage):
    assert run_anew() == (8, 1)
    (path,) = Path("cache").rglob(files)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [run_anew(), run_anew()] == [(8, 1), (8, 0)]


def test_a_users_own_loops_keep_their_level_of_optimisation(monkeypatch):
    monkeypatch.setattr(numba.config, "OPT", 2)
    assert (run_anew(), numba.config.OPT) == ((8, 1), 2)


def test_a_full_disk_costs_only_time(monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._open_for_write", refuse)
    assert [run_anew(), run_anew()] == [(8, 1), (8, 1)]


def test_a_kernel_with_nowhere_to_be_cached_still_runs():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert kernel(namespace["double"])(4) == 8


def test_the_quick_conversion_to_floats_is_exact():
    from gdcli.trees.compiled.splits import _as_float

    random = np.random.default_rng(0)
    wholes = random.integers(-(2**63), 2**63, 3000) >> random.integers(64, size=3000)
    wholes = [*wholes.tolist(), 0, -1, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)]
    assert list(map(_as_float, wholes)) == list(map(float, wholes))
