import sys

import numpy as np
import pytest

from gdcli.boosting.adaboost import adaboost, starting_weights
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.gradient_boosting import gradient_boosting
from gdcli.boosting.weights import PlainLoops
from gdcli.data.columns import NumberColumn
from gdcli.trees import candidates
from gdcli.trees.engine import Engine
from tests.boosting.engines import opened, rounds
from tests.support import random_dataset


@pytest.mark.parametrize(
    ("rows", "count", "runs", "is_plain"),
    [
        (300, 200, 1, True),
        (50_000, 200, 1, True),
        (50_000, 200, 6, False),
        (50_000, 2000, 1, False),
    ],
)
def test_only_much_work_is_compiled(rows, count, runs, is_plain):
    pytest.importorskip("numba")
    data = random_dataset(0, rows)
    with Engine(data.columns, None, 1, print, runs) as engine:
        assert isinstance(engine.search(data.columns, None, 1, count).loops, PlainLoops) == is_plain


def test_without_numba_a_large_table_gives_the_same_rounds(monkeypatch):
    data, notices = random_dataset(0, 50_000), []
    expected = rounds(data, 5, compiled=True)
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.delitem(sys.modules, "gdcli.trees.compiled.compiling")
    with Engine(data.columns, None, 1, notices.append) as engine:
        for _ in range(2):
            search = engine.search(data.columns, None, 1, 2000)
            assert list(adaboost(search, starting_weights(data, search.loops), 5)) == expected
    assert notices == ["Numba cannot be loaded, so training is slower. The result is the same."]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("grid", [None, 9])
def test_a_fold_trains_as_a_table_of_its_own(grid, compiled):
    data, rows = random_dataset(0, 900, 3), np.random.default_rng(0).random(900) < 0.6
    alone = rounds(data.take(rows), grid=grid)
    assert rounds(data, rows=rows, grid=grid, compiled=compiled) == alone


def test_a_fold_is_not_sorted_again(monkeypatch):
    data, rows = random_dataset(0, 90), np.arange(90) % 3 > 0
    with Engine(data.columns, None, 1, print) as engine:
        engine.search(data.columns, None, 1, 5)
        monkeypatch.delattr(candidates, "sort")
        assert engine.search(data.take(rows).columns, rows, 1, 5).candidates.rows == 60


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("common", [1, np.nan])
def test_a_fold_that_the_grid_misses_learns_only_the_commoner_class(common, depth, compiled):
    column, grid = NumberColumn("x", np.array([common] * 6 + [1, 9])), np.array([5.0])
    data, rows = Dataset([column], np.arange(8, dtype=np.int32) // 4, ("a", "b")), np.arange(8) < 6
    found = rounds(data, rows=rows, grid=grid, depth=depth, compiled=compiled)
    assert [step.train_error for step in found] == [1 / 3]
    with opened(data.columns, compiled, grid) as engine:
        search = engine.regression_search([column.take(rows)], rows, 5, depth)
        assert list(gradient_boosting(search, np.arange(6.0), None, 5, 1)) == []
