"""--auto. Its candidates are kept short here, by --rounds."""

import numpy as np
import pytest

import gdcli
from gdcli.boosting import auto
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.folds import Folds
from gdcli.boosting.losses import LOG, POISSON, SQUARED
from gdcli.boosting.run import Plan, TrainingRows, start_run
from gdcli.boosting.splitters import Shuffled
from gdcli.data.columns import NumberColumn
from gdcli.errors import GdcliWarning
from tests.boosting.engines import opened
from tests.models import predictor

pytestmark = pytest.mark.filterwarnings("ignore:.*held out")


def quadrants(rows, seed=0):
    """No sum of stumps can tell the sign of u × v."""
    u, v = np.random.default_rng(seed).standard_normal((2, rows))
    return {"u": u, "v": v, "y": np.where(u * v > 0, "same", "opposite")}


def rows_of(table, rows):
    return {name: cells[rows] for name, cells in table.items()}


def predictions(trained, table, column="prediction", **options):
    return trained.model.predict(table, **options)[column].to_numpy()


def test_what_the_user_fixes_stays_fixed():
    trained = gdcli.boost(quadrants(80), auto=True, depth=3, lr=0.4, rounds=9, l2=5)
    linear, randomised, _, scorecard = (candidate.plan for candidate in trained.candidates)
    assert [(p.depth, p.rate, p.l2) for p in (linear, randomised)] == [(3, 0.4, 5)] * 2
    assert (scorecard.depth, scorecard.rate) == (1, 0.4)
    assert len(trained.rounds) <= 9


def test_trees_are_chosen_where_stumps_fail_and_test_rows_have_no_say():
    table, test = quadrants(120), quadrants(200, seed=1)
    trained = gdcli.boost(table, auto=True, rounds=12, test=test)
    assert trained.unseen.error < 0.2
    choice = trained.to_dict()["result"]["auto"]
    *_, best, scorecard = choice["candidates"]
    assert best["loss"] == min(candidate["loss"] for candidate in choice["candidates"])
    assert (choice["rounds"], choice["log_loss"]) == pytest.approx((best["rounds"], best["loss"]))
    assert f"has {scorecard['loss'] / best['loss']:.1f} times the log loss" in trained.message
    misleading = gdcli.boost(table, auto=True, rounds=12, test=test | {"y": test["y"][::-1]})
    assert predictor(misleading) == predictor(trained)


def test_a_forests_trees_each_tell_every_class_apart_and_its_score_counts_their_votes():
    random = np.random.default_rng(0)
    columns = [NumberColumn(name, random.random(90)) for name in "uv"]
    data = Dataset(columns, random.integers(3, size=90), ("a", "b", "c"))
    is_class = np.eye(3)[data.labels]
    with opened(columns) as engine:
        run = start_run(TrainingRows(engine, data), Plan(4, 2, 16, 0, LOG, is_forest=True))
        trees = [found.learner for found in run]
    for tree in trees:
        assert tree.predict(columns) == pytest.approx(is_class - is_class.mean(axis=0))
    assert len({tree.nodes for tree in trees}) == 4
    assert run.scores - run.start == pytest.approx(8 * (is_class - is_class.mean(axis=0)))


def islands(seed):
    """Forty spots of three rows each, which is too few for a booster's leaf."""
    spots = np.random.default_rng(0).random((3, 40)).repeat(3, axis=1)
    u, v = spots[:2] + np.random.default_rng(seed).normal(0, 0.005, (2, 120))
    return {"u": u, "v": v, "y": np.where(spots[2] > 0.5, "land", "sea")}


def test_a_forest_joins_the_blend_where_it_helps_and_survives_saving():
    table, test = islands(1), islands(2)
    trained = gdcli.boost(table, auto=True, test=test, save="m.json")
    choice = trained.to_dict()["result"]["auto"]
    *models, blend, _ = choice["candidates"]
    assert [model["method"] for model in models][1:] == ["randomised trees", "random forest"]
    assert sum(choice["shares"]) == pytest.approx(1)
    assert choice["shares"][2] > 1 / 3
    assert blend["loss"] <= min(model["loss"] for model in models)
    answers = gdcli.load("m.json").predict(test, probabilities=True)
    chances = np.where(test["y"] == "land", answers["probability_land"], answers["probability_sea"])
    assert -np.log(chances).mean() == pytest.approx(trained.unseen.measures["log_loss"])
    assert "forest knows its own rows" in str(trained)
    assert f"trees of depth up to {trained.ensemble.depth} " in trained.message
    without = gdcli.boost(table, auto=True, test=test, rounds=1999)
    assert trained.unseen.log_loss < without.unseen.log_loss


def mixed(rows, seed=0):
    """A slope, a step in two columns at once, gaps, and text."""
    random = np.random.default_rng(seed)
    a, b, c, noise = random.standard_normal((4, rows))
    kind = random.choice(["p", "q", "r"], rows)
    y = 3 * a + 2 * ((b > 0) & (c > 0)) + (kind == "q") + noise / 2
    return {"a": a, "b": np.where(b > 1.5, np.nan, b), "c": c, "kind": kind, "y": y}


def test_a_blend_predicts_what_training_measured_and_survives_saving():
    table, test = mixed(300), mixed(500, seed=1)
    trained = gdcli.boost(table, auto=True, rounds=60, test=test, save="m.json")
    assert trained.plan.method == "blend"
    assert trained.unseen.error < 0.8
    for rows, error in ((table, trained.rounds[-1].train_error), (test, trained.unseen.error)):
        found = gdcli.load("m.json").predict(rows)["prediction"].to_numpy()
        assert np.sqrt(np.mean((found - rows["y"]) ** 2)) == pytest.approx(error)
    lower, upper = (predictions(trained, test, end, interval=0.9) for end in ("lower", "upper"))
    assert np.mean((lower <= test["y"]) & (test["y"] <= upper)) == pytest.approx(0.9, abs=0.05)
    assert trained.ensemble.unseen.measures["rmse"] == trained.unseen.error


def test_a_straight_line_is_followed_as_by_least_squares():
    x, new = np.random.default_rng(0).uniform(-1, 1, (2, 6, 100))
    slopes, noise = np.arange(-3.0, 3), np.random.default_rng(1).standard_normal(100) / 10
    trained = gdcli.boost(
        {**dict(zip("abcdef", x, strict=True)), "y": slopes @ x + noise}, auto=True, rounds=20
    )
    found = predictions(trained, dict(zip("abcdef", new, strict=True)))
    assert np.abs(found - slopes @ new).mean() < 0.05


def test_effects_that_multiply_get_the_poisson_loss():
    a, b = np.random.default_rng(0).standard_normal((2, 300))
    counts = np.random.default_rng(1).poisson(np.exp(1.5 + a + b / 2))
    assert gdcli.boost({"a": a, "b": b, "y": counts}, auto=True, rounds=10).plan.loss == POISSON


def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    a, b = np.random.default_rng(0).uniform(0, 1, (2, 200))
    table = {"a": a, "b": b, "y": np.maximum(a + b - 0.3, 0)}
    trained = gdcli.boost(table, auto=True, rounds=2, loss="squared")
    assert trained.plan.loss == SQUARED
    assert predictions(trained, {"a": [0.0], "b": [0.0]}).tolist() == [0]


def test_a_date_offers_its_weekday():
    day = np.datetime64("2023-01-02") + np.arange(140)
    riders = np.where(np.is_busday(day), 20, 5) + np.random.default_rng(0).standard_normal(140)
    trained = gdcli.boost({"day": day, "riders": riders}, auto=True, rounds=20, holdout=0.2)
    assert trained.unseen.r_squared > 0.95
    assert next(iter(trained.to_dict()["result"]["importance"])) == "weekday of day"


def test_an_id_that_new_rows_share_keeps_its_signal_and_flatters_no_score():
    random = np.random.default_rng(0)
    effect, x = 2 * random.standard_normal(60), random.standard_normal((3, 480))
    ids = np.char.add("k", np.arange(60).astype(str)).repeat(8)
    table, new = ({"id": ids, "x": own, "y": own + effect.repeat(8)} for own in x[:2])
    table["y"] = table["y"] + x[2]
    trained = gdcli.boost(table, auto=True, rounds=20, test=new)
    assert trained.out_of_fold.error > 1.9
    assert trained.unseen.error < 0.5
    assert np.std(predictions(trained, new) - new["y"]) == pytest.approx(trained.unseen.error, 0.05)


def test_columns_that_say_nothing_are_not_asked_of_new_rows():
    table = mixed(120) | {"one": np.ones(120), "word": ["same"] * 120}
    table["id"] = np.char.add("k", (np.arange(120) // 2).astype(str))
    table["y"] = table["y"] + np.tile([5, -5], 60)  # so the rows of an id are unlike
    trained = gdcli.boost(table, target="y", auto=True, rounds=6, save="m.json")
    saved = gdcli.load("m.json").predict(mixed(5))["prediction"].to_numpy()
    assert saved == pytest.approx(predictions(trained, mixed(5)))


def test_a_table_of_constants_has_no_model():
    assert not gdcli.boost({"x": [1] * 40, "y": np.arange(40.0)}, auto=True).has_answer


def test_depth_one_gives_a_scorecard_whose_rounds_have_the_least_held_out_rmse():
    random = np.random.default_rng(0)
    x = random.standard_normal(60)
    table = {"x": x, "y": np.sign(x) + x + random.standard_normal(60) / 2}
    curve = gdcli.boost(table, rounds=7, cv=5, lr=1, l2=2).unseen.curve
    trained = gdcli.boost(table, auto=True, depth=1, rounds=7, lr=1)
    assert trained.ensemble.is_scorecard
    assert not trained.ensemble.linear
    assert 1 < len(trained.rounds) == 1 + np.argmin(curve) < 7
    assert trained.candidates[-1].loss == pytest.approx(min(curve))


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_extreme_numbers_change_nothing_but_the_unit(size):
    table = mixed(80)
    scaled = table | {"a": table["a"] * size, "y": table["y"] * size}
    trained = gdcli.boost(scaled, auto=True, rounds=20, save="m.json")
    assert trained.out_of_fold.error < 0.6 * trained.out_of_fold.baseline


def test_importance_on_unseen_rows_gives_noise_next_to_nothing():
    random = np.random.default_rng(0)
    rate, level = random.standard_normal(600), random.integers(2, size=600)
    table = {"rate": rate, "level": level, "y": random.random(600) < 0.2 + 0.4 * level}
    seen, unseen = (
        gdcli.boost(table, depth=3, rounds=30, cv=cv).to_dict()["result"]["importance"]
        for cv in (None, 3)
    )
    assert seen["rate"] > 0.3
    assert unseen["rate"] < 0.05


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
    monkeypatch.setattr(Folds, "run", lambda *given: tried.append(given[3]) or run_folds(*given))
    random = np.random.default_rng(0)
    trained = gdcli.boost(
        dict(zip("xy", random.standard_normal((2, 40)), strict=True)), auto=True, depth=1
    )
    patience = auto._PATIENCE_FACTOR * trained.plan.rounds + auto._PATIENCE_ROUNDS
    assert tried[-2] < patience <= tried[-1] < 100
    assert "More may help" not in trained.message


def test_reaching_the_most_rounds_is_said():
    x = np.linspace(0, 1, 60)
    trained = gdcli.boost({"x": x, "y": x**2}, auto=True, depth=2, rounds=4)
    assert trained.message.endswith("More may help: try --auto --rounds 8.")


def test_a_tiny_table_has_nothing_to_compare():
    with pytest.warns(GdcliWarning, match="--auto needs 30 training rows"):
        trained = gdcli.boost(quadrants(29), auto=True)
    assert (trained.plan, trained.candidates) == (Plan(), ())


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr("gdcli.boosting.folds._WORK_WORTH_A_THREAD", 0)
    one, two = (gdcli.boost(quadrants(2000), depth=2, rounds=2, cv=3, threads=n) for n in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert one.ensemble == two.ensemble


def test_a_slow_trend_keeps_its_importance_in_folds_of_time():
    days = np.arange(200)
    y = 0.1 * days + 5.8 * (noise := np.random.default_rng(0).normal(size=200))
    table = {"day": (np.datetime64("2024-01-01") + days).astype(str), "x": noise, "y": y}
    with pytest.warns(GdcliWarning, match="day"):
        importance = gdcli.boost(table, auto=True, rounds=10).model.importance
    assert 0.3 < importance["day"] < 0.7  # the two columns have the same spread


def test_a_number_that_is_pure_noise_is_said_to_be():
    random = np.random.default_rng(0)
    trained = gdcli.boost({name: random.normal(size=600) for name in "xy"}, auto=True, rounds=10)
    assert "no better than always guessing the mean. Check --target" in trained.message


def test_the_picture_of_a_blend_follows_its_straight_line():
    x = np.linspace(0.1, 7.3, 80)
    trained = gdcli.boost({"x": x, "y": 3 * x - 10}, auto=True, rounds=2)
    line = trained.animation().picture(["fit"]).panels[0].moment(len(trained.rounds))[0]
    assert np.interp(x, line.x, line.y) == pytest.approx(3 * x - 10, abs=0.2)
    assert "rising from -1.2 to 8.6 " in str(trained.model)
    assert "times the RMSE of the best model" in trained.message


def test_a_class_that_the_weekday_settles_draws_no_advice():
    days = np.datetime64("2024-01-01") + np.arange(70)
    table = {"day": days.astype(str), "open": np.where(np.arange(70) % 7 == 6, "no", "yes")}
    trained = gdcli.boost(table, auto=True, rounds=10, shuffle=True)
    assert trained.out_of_fold.error == 0
    assert not {"--drop.", "--rounds"} & set(trained.message.split())
