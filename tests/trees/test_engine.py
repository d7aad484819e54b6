import sys

import numpy as np
import pytest

from gdcli.boosting.adaboost import adaboost, starting_weights
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.gradient_boosting import gradient_boosting
from gdcli.boosting.losses import SQUARED
from gdcli.boosting.run import Plan, TrainingRows, start_run
from gdcli.boosting.scored import Evaluator
from gdcli.data.columns import NumberColumn
from gdcli.trees.engine import Engine
from gdcli.trees.grower import Shape
from gdcli.trees.stumps import StumpSearch
from tests.boosting.engines import opened, rounds
from tests.support import random_dataset, shell


def is_plain(data, count, runs=1):
    with Engine(None, 1, print, runs) as engine:
        return type(engine.vote_search(data.columns, Shape(), count)) is StumpSearch


@pytest.mark.parametrize(
    ("rows", "count", "runs", "expected"),
    [
        (300, 200, 1, True),
        (50_000, 200, 1, True),
        (50_000, 200, 6, False),
        (50_000, 2000, 1, False),
    ],
)
def test_only_much_work_is_compiled(rows, count, runs, expected):
    pytest.importorskip("numba")
    assert is_plain(random_dataset(0, rows), count, runs) == expected


def test_small_jobs_add_up_and_then_all_use_the_loaded_loops():
    pytest.importorskip("numba")
    data = random_dataset(0, 1000)
    assert [is_plain(data, count) for count in (25_000, 25_000, 1)] == [True, False, False]


def test_numba_may_be_turned_off():
    done = shell(
        "NUMBA_DISABLE_JIT=1 python -m gdcli boost samples/data.csv --rounds 9999 --depth 4"
    )
    assert (done.returncode, "Numba cannot be loaded" in done.stderr) == (0, True)


def test_without_numba_a_large_table_gives_the_same_rounds(monkeypatch):
    data, notices = random_dataset(0, 50_000), []
    expected = rounds(data, 5, compiled=True)
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.delitem(sys.modules, "gdcli.trees.compiled.compiling")
    with Engine(None, 1, notices.append) as engine:
        for _ in range(2):
            search = engine.vote_search(data.columns, Shape(), 2000)
            assert list(adaboost(search, starting_weights(data, search.loops), 5)) == expected
    assert notices == ["Numba cannot be loaded, so training is slower. The result is the same."]


@pytest.mark.parametrize("steps", [0, np.inf], ids=["compiled", "plain"])
@pytest.mark.parametrize("depth", [1, 4])
def test_scores_of_held_out_rows_are_the_learners_own(depth, steps, monkeypatch):
    monkeypatch.setattr("gdcli.trees.tree.STEPS_WORTH_COMPILING", steps)
    data, rows = random_dataset(0, 900, 3), np.arange(900) % 3 > 0
    others, expected = data.take(~rows), np.zeros((300, 3))
    with opened(data.columns, compiled=True) as engine:
        run = start_run(TrainingRows(engine, data.take(rows)), Plan(12, depth=depth))
        evaluator = Evaluator(run, others)
        for found in run:
            evaluator.add(found)
            expected += found.alpha * found.learner.predict(others.columns)
            if found.number in (1, 5, 12):
                assert evaluator.scored().scores.tolist() == expected.tolist()
    assert found.number == 12


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("common", [1, np.nan])
def test_a_fold_that_the_grid_misses_learns_only_the_commoner_class(common, depth, compiled):
    column, grid = NumberColumn("x", np.array([common] * 6 + [1, 9])), np.array([5.0])
    data, rows = Dataset([column], np.arange(8, dtype=np.int32) // 4, ("a", "b")), np.arange(8) < 6
    found = rounds(data, rows=rows, grid=grid, depth=depth, compiled=compiled)
    assert [step.train_error for step in found] == [1 / 3]
    with opened(data.columns, compiled, grid) as engine:
        search = engine.slope_search([column.take(rows)], Shape(depth=depth), 5)
        numbers = Dataset([], np.arange(6.0), ())
        assert list(gradient_boosting(search, SQUARED, numbers, np.full((6, 1), 2.5), 5, 1)) == []
