import numpy as np
import pytest

from gdcli.boosting.adaboost import boost
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.candidates import Split
from gdcli.boosting.learners.choice import open_search
from gdcli.boosting.learners.compiled.compiling import kernel
from gdcli.boosting.learners.compiled.radix import sort
from gdcli.boosting.learners.fast_search import FastSearch
from gdcli.boosting.training import Plan, Training
from gdcli.data.columns import NumberColumn
from tests.support import ENVIRONMENT, random_dataset, shell


def rounds(data, fast, count, grid=None, rate=1.0, threads=1):
    with open_search(data, grid, fast, threads, print) as search:
        return list(boost(search, count, rate))


@pytest.mark.parametrize(
    "grid", [None, 700, np.array([-9.0, 0, 0.5, 1, 9])], ids=["auto", "700", "list"]
)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rows", [9, 300, 2500])
def test_same_rounds_to_the_bit(rows, classes, grid):
    data = random_dataset(rows + classes, rows, classes, weighted=rows == 300)
    assert rounds(data, True, 60, grid) == rounds(data, False, 60, grid)


@pytest.mark.parametrize(("rate", "count"), [(1, 2000), (2.5, 200)])
def test_same_rounds_on_skewed_weights(rate, count):
    x = np.random.default_rng(0).standard_normal((3, 1200)).round(3)
    labels = (x[0] + x[1] ** 2 > 1).astype(np.int32)
    data = Dataset([NumberColumn(str(n), values) for n, values in enumerate(x)], labels, ("a", "b"))
    fast = rounds(data, True, count, rate=rate)
    assert len(fast) == count
    assert fast == rounds(data, False, count, rate=rate)


def test_same_rounds_when_everything_ties():
    x = np.arange(3000.0)
    columns = [NumberColumn(str(n), values) for n, values in enumerate([x, -x, x // 2, x])]
    data = Dataset(columns, (x % 4 < 2).astype(np.int32), ("a", "b"))
    assert rounds(data, True, 40) == rounds(data, False, 40)


def test_threads_change_nothing():
    data = random_dataset(0, 80_000)
    assert rounds(data, True, 8, threads=3) == rounds(data, True, 8) == rounds(data, False, 8)


@pytest.mark.parametrize("size", [0, 1, 40, 5000])
def test_the_radix_sort_sorts(size):
    random = np.random.default_rng(size)
    normal = random.standard_normal(size)
    for values in (
        normal,
        normal.round(1),
        normal.round(1) + random.integers(0, 3, size) * 1e-13,
        np.where(normal > 1, np.nan, normal * 10.0 ** random.integers(-300, 300, size)),
        np.where(normal > 2, -1e300, 1 + random.integers(0, 999, size) * 2.0**-52),
    ):
        order, ordered = sort(values)
        assert ordered.tolist() == sorted(values[~np.isnan(values)])
        assert sorted(order) == list(range(size))
        assert np.array_equal(values[order], np.sort(values), equal_nan=True)


def test_a_kernel_with_nowhere_to_be_cached_still_runs():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert kernel(namespace["double"])(4) == 8


def test_only_the_first_run_says_that_it_compiles(tmp_path, write):
    write(
        "import numpy\n"
        "from gdcli.boosting.learners.compiled import compiling, kernels\n"
        "with compiling.announce_compiling(print):\n"
        "    kernels.assign_bins(numpy.arange(2), numpy.array([2]), numpy.zeros(2, 'u1'))\n",
        "run.py",
    )
    cache = ENVIRONMENT | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (shell("python run.py", env=cache) for _ in range(2))
    assert first.stdout.count("Compiling") == 1
    assert (second.returncode, second.stdout) == (0, "")


@pytest.mark.parametrize(("rows", "count", "is_fast"), [(300, 200, False), (30_000, 2000, True)])
def test_only_much_work_gets_the_fast_search(rows, count, is_fast, monkeypatch):
    monkeypatch.setattr(FastSearch, "_best_split", lambda _: Split(3, 1, rows))
    first = next(iter(Training(random_dataset(0, rows), Plan(rounds=count), print)))
    assert (first.round.stump.threshold < -2.5) == is_fast
