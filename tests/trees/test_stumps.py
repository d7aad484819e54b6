import numpy as np
import pytest

from gdcli.boosting.dataset import Dataset
from gdcli.data.columns import NumberColumn
from tests.boosting.engines import rounds
from tests.support import random_dataset


def from_both(data, count, **settings):
    return (rounds(data, count, compiled=compiled, **settings) for compiled in (True, False))


@pytest.mark.parametrize(
    "grid", [None, 700, np.array([-9.0, 0, 0.5, 1, 9])], ids=["auto", "700", "list"]
)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rows", [9, 300, 2500])
def test_same_rounds_to_the_bit(rows, classes, grid):
    data = random_dataset(rows + classes, rows, classes, weighted=rows == 300)
    binned, plain = from_both(data, 60, grid=grid)
    assert binned == plain


@pytest.mark.parametrize(("rate", "count"), [(1, 1000), (2.5, 200)])
def test_same_rounds_on_skewed_weights(rate, count):
    x = np.random.default_rng(0).standard_normal((3, 1200)).round(3)
    labels = (x[0] + x[1] ** 2 > 1).astype(np.int32)
    data = Dataset([NumberColumn(str(n), values) for n, values in enumerate(x)], labels, ("a", "b"))
    binned, plain = from_both(data, count, rate=rate)
    assert (len(binned), binned) == (count, plain)


def test_same_rounds_when_everything_ties():
    x = np.arange(3000.0)
    columns = [NumberColumn(str(n), values) for n, values in enumerate([x, -x, x // 2, x])]
    binned, plain = from_both(Dataset(columns, (x % 4 < 2).astype(np.int32), ("a", "b")), 40)
    assert binned == plain


@pytest.mark.parametrize("classes", [2, 3])
def test_threads_change_nothing(monkeypatch, classes):
    pytest.importorskip("numba")
    monkeypatch.setattr("gdcli.trees.compiled.stumps._BINS_PER_THREAD", 1)
    binned, plain = from_both(random_dataset(0, 80_000, classes), 8, threads=3)
    assert binned == plain


def test_a_fine_grid_keeps_its_threshold_below_every_value():
    x = np.arange(3000.0)
    data = Dataset([NumberColumn("x", x)], (x % 10 == 5).astype(np.int32), ("a", "b"))
    binned, plain = from_both(data, 3, grid=np.arange(-4.0, 2900, 3))
    assert (binned[0].learner.question.threshold, binned) == (-4, plain)
