"""--auto. Its candidates are kept short here, by --rounds."""

import numpy as np
import pytest

import gdcli
from gdcli.boosting import auto
from gdcli.boosting.folds import Folds
from gdcli.boosting.losses import SQUARED
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.run import Plan
from gdcli.boosting.splitters import Shuffled
from gdcli.errors import GdcliWarning


def quadrants(rows, seed=0):
    """No sum of stumps can tell the sign of u × v."""
    u, v = np.random.default_rng(seed).standard_normal((2, rows))
    return {"u": u, "v": v, "y": np.where(u * v > 0, "same", "opposite")}


def rows_of(table, rows):
    return {name: cells[rows] for name, cells in table.items()}


@pytest.mark.parametrize(
    ("options", "has_classes", "plans"),
    [
        ({}, True, [Plan(400, 1, 1), Plan(400, 0.3, 4, 7), Plan(400, 0.3, 8, 7)]),
        ({}, False, [Plan(400, 0.1 if d > 1 else 1, d, loss=SQUARED) for d in (1, 2, 4, 8)]),
        ({"depth": 3, "lr": 0.5, "rounds": 9}, True, [Plan(9, 0.5, 3, 7)]),
    ],
    ids=["classes", "numbers", "fixed by the user"],
)
def test_the_candidates(options, has_classes, plans):
    assert auto.candidate_plans(BoostOptions(seed=7, **options), ("a", "b") * has_classes) == plans


def test_trees_are_chosen_where_stumps_fail_and_test_rows_have_no_say():
    table, test = quadrants(120), quadrants(200, seed=1)
    trained = gdcli.boost(table, auto=True, rounds=4, test=test)
    assert trained.plan.depth > 1
    assert trained.unseen.error < 0.2
    choice = trained.to_dict()["result"]["auto"]
    best = min(choice.pop("candidates"), key=lambda candidate: candidate.pop("loss"))
    assert choice == best
    assert f"--auto chose {best['rounds']} trees of depth {best['depth']}, at rate 0.3." in str(
        trained
    )
    misleading = test | {"y": test["y"][::-1]}
    assert gdcli.boost(table, auto=True, rounds=4, test=misleading).ensemble == trained.ensemble


def test_the_rounds_are_those_of_least_held_out_rmse():
    random = np.random.default_rng(0)
    x = random.standard_normal(60)
    table = {"x": x, "y": np.sign(x) + x + random.standard_normal(60) / 2}
    curve = gdcli.boost(table, rounds=7, cv=5).unseen.curve
    (chosen,) = gdcli.boost(table, auto=True, depth=1, rounds=7).candidates
    assert 1 < chosen.plan.rounds == 1 + np.argmin(curve) < 7
    assert chosen.loss == pytest.approx(min(curve))


def test_under_cv_each_fold_chooses_without_its_own_rows():
    table, options = quadrants(90), {"auto": True, "depth": 2, "rounds": 4}
    trained = gdcli.boost(table, cv=2, **options)
    held_out = Shuffled(0).fold_numbers(trained.sample, 2) == 1
    blind = gdcli.boost(rows_of(table, ~held_out), test=rows_of(table, held_out), **options)
    assert np.array_equal(trained.held_out[1].scores, blind.held_out[0].scores)
    assert trained.held_out[1].calibration == blind.ensemble.calibration
    assert trained.unseen.fold_errors[1] == blind.unseen.error
    assert trained.rounds[0].test_error is None
    assert "mean of 2 folds, each with its own choice" in str(trained)


def test_a_depth_is_given_up_once_rounds_no_longer_help(monkeypatch):
    tried = []
    run_folds = Folds.run
    monkeypatch.setattr(Folds, "run", lambda *given: tried.append(given[2]) or run_folds(*given))
    random = np.random.default_rng(0)
    trained = gdcli.boost(
        dict(zip("xy", random.standard_normal((2, 40)), strict=True)), auto=True, depth=1
    )
    patience = auto._PATIENCE_FACTOR * trained.plan.rounds + auto._PATIENCE_ROUNDS
    assert tried[-2] < patience <= tried[-1] < 100
    assert "More may help" not in trained.message


def test_reaching_the_most_rounds_is_said():
    x = np.linspace(0, 1, 60)
    trained = gdcli.boost({"x": x, "y": x**2}, auto=True, depth=2, rounds=3)
    assert trained.message.endswith("More may help: try --auto --rounds 6.")


def test_a_tiny_table_has_nothing_to_compare():
    with pytest.warns(GdcliWarning, match="--auto needs 30 training rows"):
        trained = gdcli.boost(quadrants(29), auto=True)
    assert (trained.plan, trained.candidates) == (Plan(), ())


def test_threads_change_nothing():
    one, two = (gdcli.boost(quadrants(2000), depth=2, rounds=2, cv=3, threads=n) for n in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert one.ensemble == two.ensemble
