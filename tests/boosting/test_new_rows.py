"""Held-out rows are new in the way that real new rows will be."""

import numpy as np
import pytest

import gdcli
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.splitters import Counted, InTimeOrder, Shuffled
from gdcli.errors import DataError, GdcliWarning, UsageError

pytestmark = pytest.mark.filterwarnings("ignore::gdcli.errors.GdcliWarning")
DEEP = {"target": "y", "depth": 6, "rounds": 10, "cv": 4}


def noise(rows, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.standard_normal((2, rows))
    return {"a": a, "b": b, "y": random.choice(["no", "yes"], rows)}


def visits(heading, people=80, each=5):
    """A person's answer is a coin toss, so only remembering the person can predict it."""
    table = {name: cells.repeat(each) for name, cells in noise(people).items()}
    pulse = np.random.default_rng(1).integers(50, 99, people * each)
    return {heading: np.arange(100, 100 + people).repeat(each), "pulse": pulse} | table


def days(count):
    return np.datetime64("2020-01-01") + np.arange(count)


def division(table, **options):
    return gdcli.boost(table, **{"target": "y", "rounds": 2, "cv": 3} | options).to_dict()[
        "result"
    ]["division"]


@pytest.mark.parametrize("options", [{}, {"drop": "patient_id"}, {"features": "a,b,pulse"}])
def test_a_patients_visits_stay_together(options):
    with pytest.warns(GdcliWarning, match="same 'patient_id' are held out together"):
        trained = gdcli.boost(visits("patient_id"), **DEEP, **options)
    assert trained.unseen.error > 0.35
    assert "mean of 4 folds, on 80 other patients;" in str(trained)
    assert {feature.name for feature in trained.schema.features} == {"a", "b", "pulse"}
    assert gdcli.boost(visits("patient_id"), shuffle=True, **DEEP, **options).unseen.error < 0.1


@pytest.mark.parametrize(
    ("heading", "people", "each", "is_group"),
    [
        *((heading, 20, 4, True) for heading in ("Subject", "CustomerID", "No. Pasien", "id")),
        ("user id", 12, 40, True),
        ("loan_id", 20, 4, True),
        ("shop_id", 6, 20, False),
        ("shop_id", 12, 40, False),
        ("patients", 20, 4, False),
        ("paid", 20, 4, False),
    ],
)
def test_which_columns_name_groups(heading, people, each, is_group):
    assert division(visits(heading, people, each))["group"] == (heading if is_group else None)


def test_a_column_that_is_asked_for_as_a_feature_is_no_group():
    assert division(visits("Subject"), features="Subject,a,pulse")["group"] is None


def test_a_named_group_is_no_feature_and_never_the_target():
    table = noise(60) | {"ward": np.arange(60) % 4}
    trained = gdcli.boost(table, group="ward", holdout=0.5, rounds=2)
    assert [feature.name for feature in trained.schema.features] == ["a", "b"]
    assert not set(trained.sample.groups) & set(trained.held_out[0].rows.groups)
    assert "other values of 'ward'" in str(trained)


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("options", [{}, {"drop": "sold_on"}])
def test_the_future_is_not_trained_on(order, options):
    walk = np.random.default_rng(0).standard_normal(200).cumsum()
    table = {"sold_on": days(200)[::order], "a": noise(200)["a"], "y": walk[::order]}
    with pytest.warns(GdcliWarning, match="in the order of 'sold_on'"):
        trained = gdcli.boost(table, holdout=0.2, rounds=3, **options)
    held_out = table["sold_on"][trained.held_out[0].rows.row_numbers - 1]
    assert sorted(held_out) == list(days(200)[160:])
    assert "(on 40 later rows)" in str(trained)


def test_dates_in_no_order_are_an_ordinary_column_unless_named():
    table = {"born": np.random.default_rng(0).permutation(days(90))} | noise(90)
    assert division(table) == {"kind": "shuffle", "group": None, "time": None}
    assert division(table, time="born") == {"kind": "time", "group": None, "time": "born"}


def test_a_missing_time_is_placed_by_the_order_of_the_rows_or_refused():
    week = np.where(np.arange(60) % 7 == 0, np.nan, np.arange(60.0))
    trained = gdcli.boost({"week": week} | noise(60), time="week", holdout=0.25, rounds=2)
    assert trained.held_out[0].rows.row_numbers.tolist() == list(range(46, 61))
    shuffled = np.random.default_rng(0).permutation(week)
    with pytest.raises(DataError, match="9 rows cannot be placed in time"):
        gdcli.boost({"week": shuffled} | noise(60), time="week", cv=3)


@pytest.mark.parametrize("seed", range(30))
def test_no_division_shares_a_group_or_looks_ahead(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(20, 80))
    times = np.append(np.arange(5.0), random.geometric(random.uniform(0.05, 0.9), rows - 5))
    groups = np.append(np.arange(8), random.integers(0, 12, rows - 8))
    data = Dataset([], random.integers(0, 2, rows), ("a", "b"), groups=groups, times=times)
    folds = list(Shuffled(seed).divisions(data, 4))
    assert sorted(np.concatenate([f.held_out.row_numbers for f in folds])) == [*data.row_numbers]
    for train, held_out in [*folds, Shuffled(seed).holdout(data, 0.3)]:
        assert len(held_out)
        assert not set(train.groups) & set(held_out.groups)
    in_order = InTimeOrder(seed)
    for train, held_out in [*in_order.divisions(data, 4), in_order.holdout(data, 0.3)]:
        assert train.times.max() < held_out.times.min()
        assert not set(train.groups) & set(held_out.groups) or len(set(train.groups)) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"group": "k", "cv": 5}, "'k' has 4 different values, and it takes 5"),
        ({"time": "k", "cv": 4}, "'k' has 4 different values, and it takes 5"),
        ({"group": "half", "holdout": 0.5}, "'half' has 2 different values"),
        ({"time": "half", "cv": 2}, "holds text"),
        ({"group": "k", "shuffle": True}, "--shuffle and --group"),
        ({"group": "y"}, "'y' is the target"),
        ({"group": "k", "features": "k,a"}, "holds the groups"),
        ({"time": "late", "holdout": 0.6}, "fewer than two different answers"),
        ({"cutoff": "recall=1.5"}, "--cutoff recall= needs a number in the range"),
    ],
)
def test_what_cannot_be_divided_is_refused(options, words):
    table = noise(40) | {"k": np.arange(40) % 4, "half": ["u", "v"] * 20}
    table["late"] = np.arange(40) / 2 + 100 * (table["y"] == "yes")
    with pytest.raises(UsageError, match=words):
        gdcli.boost(table, target="y", **options)


@pytest.mark.parametrize("first_rows", [1, 3])
def test_auto_walks_forward_from_a_first_day_of_few_rows(first_rows):
    week = np.repeat([1, 2, 3], [first_rows, 20, 20])
    trained = gdcli.boost(noise(len(week)) | {"week": week}, time="week", cv=2, auto=True, rounds=2)
    assert [len(fold.rows) for fold in trained.held_out] == [20, 20]


def test_a_class_that_only_later_rows_have_counts_as_errors():
    table = {"day": days(90), "a": np.arange(90) % 2, "y": ["u", "v"] * 36 + ["w"] * 18}
    assert gdcli.boost(table, cv=4, features="a").unseen.fold_errors == (0, 0, 0, 1)


def test_copies_stay_together_unless_chance_explains_them():
    with pytest.warns(GdcliWarning, match=r"held out together \(200 repeats\)"):
        copied = gdcli.boost({k: np.tile(cells, 3) for k, cells in noise(100).items()}, **DEEP)
    assert copied.unseen.error > 0.35
    a, b, c = np.random.default_rng(0).integers(2, size=(3, 300))
    patterns = {"a": a, "b": b, "c": c, "a again": a, "b again": b, "c again": c, "y": a ^ b ^ c}
    assert gdcli.boost(patterns, **DEEP).unseen.error == 0


def test_a_table_of_counts_gives_what_its_cases_give():
    dose, yes = np.arange(8), np.linspace(20, 900, 8).astype(int)
    counts = {"dose": np.tile(dose, 2), "y": ["yes"] * 8 + ["no"] * 8, "n": [*yes, *1000 - yes]}
    cases = {name: np.repeat(counts[name], counts["n"]) for name in ("dose", "y")}
    ours, theirs = gdcli.boost(counts, weight="n", cv=4), gdcli.boost(cases, cv=4)
    found = [t.model.predict({"dose": dose})["probability_yes"].to_numpy() for t in (ours, theirs)]
    assert found[0] == pytest.approx(found[1], abs=0.01)
    assert ours.unseen.rows == 8000
    assert ours.unseen.error == pytest.approx(theirs.unseen.error, abs=0.01)


def test_each_case_of_a_count_is_held_out_once():
    data = Dataset([], np.array([0, 1, 0]), ("a", "b"), np.array([1.0, 7, 40]), are_counts=True)
    totals = np.zeros(3)
    for train, held_out in Counted(3).divisions(data, 4):
        assert (train.size, held_out.size) == (36, 12)
        totals[held_out.row_numbers - 1] += held_out.weights
    assert totals.tolist() == [1, 7, 40]


def test_survey_weights_are_no_more_evidence():
    table = noise(80) | {"w": np.random.default_rng(0).integers(900, 1100, 80)}
    chances = gdcli.boost(table, target="y", weight="w").model.predict(table)["probability"]
    assert chances.to_numpy().max() < 0.8


def test_test_rows_that_training_had_are_counted_and_not_called_unseen():
    train, new = noise(50), noise(20, seed=1)
    trained = gdcli.boost(train, test={k: np.append(train[k][:30], new[k]) for k in new}, rounds=3)
    assert "(on 50 test rows, 30 of which training also had)" in str(trained)
    assert "unseen" not in str(trained).lower()
    assert trained.to_dict()["result"]["test_rows_in_training"] == 30


def rare(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.standard_normal((5, rows))
    is_ill = random.random(rows) < 1 / (1 + np.exp(3.5 - x[0]))
    return dict(zip("abcde", x, strict=True)) | {"y": np.where(is_ill, "yes", "no")}


def test_the_probabilities_of_a_rare_class_add_up_to_its_rows():
    train, new = rare(3000), rare(5000, seed=1)
    trained = gdcli.boost(train, depth=4, rounds=30)
    answers = trained.model.predict(new)
    chances = answers["probability_yes"].to_numpy()
    assert chances.mean() == pytest.approx((train["y"] == "yes").mean(), rel=0.1)
    assert ((answers["prediction"].to_numpy() == "yes") == (chances >= 0.5)).all()
    predicted = trained.model.predict(train)["prediction"].to_numpy()
    assert trained.train_error == (predicted != train["y"]).mean()


@pytest.mark.parametrize(("measure", "figure"), [("recall", 0.8), ("precision", 0.15)])
def test_a_cutoff_meets_its_aim_on_new_rows(measure, figure):
    trained = gdcli.boost(rare(6000), test=rare(8000, 1), rounds=15, cutoff=f"{measure}={figure}")
    result = trained.to_dict()["result"]
    assert result[measure]["yes"] == pytest.approx(figure, abs=0.06)
    chances = trained.model.predict(new := rare(8000, 1))["probability_yes"].to_numpy()
    assert result["cutoff"] in [line["cutoff"] for line in result["cutoffs"]]
    for line in result["cutoffs"]:
        flagged = new["y"][chances >= line["cutoff"]] == "yes"
        recall = flagged.sum() / (new["y"] == "yes").sum()
        assert [*line.values()][1:] == pytest.approx([len(flagged), recall, flagged.mean()])


def test_a_precision_out_of_reach_is_said_to_be():
    table = {"x": [0] * 60 + [1] * 40, "y": ["no"] * 60 + ["no", "yes"] * 20}
    assert "% at best, whatever the cutoff" in gdcli.boost(table, cutoff="precision=0.95").message


@pytest.mark.parametrize("kind", ["text", "number", "honest"])
def test_a_column_that_nearly_gives_the_class_away_is_named(kind):
    table = noise(200)
    left = (table["y"] == "yes") ^ (np.arange(200) < 2)
    table["after"] = {
        "text": [
            ("price", "moved")[row % 2] if is_gone else None for row, is_gone in enumerate(left)
        ],
        "number": left * 10 + np.arange(200) % 7,
        "honest": left + noise(200, seed=1)["a"] / 2,
    }[kind]
    message = gdcli.boost(table, target="y", rounds=3).message
    assert ("'after' nearly gives the class away" in message) == (kind != "honest")
