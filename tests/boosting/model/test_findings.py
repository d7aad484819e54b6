"""What a model remembers of training: its errors, its drivers and its table."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

import gdcli as library
from gdcli.api.saved import Model
from gdcli.boosting.model import Residuals, UnseenFigures
from gdcli.predict import predicted
from tests.models import save_random_model

STAFF = "overtime,age,left\n" + "".join(
    f"{overtime},{age},{'yes' if row < leavers else 'no'}\n"
    for overtime, age, leavers in (("yes", 20, 8), ("yes", 50, 6), ("no", 20, 2), ("no", 50, 0))
    for row in range(10)
)


def resaved(**changes):
    Model(replace(library.load("model.json").ensemble, **changes)).save("model.json")
    return "model.json"


def findings(gdcli, model):
    page = gdcli("show", model, "--format", "html", "--panels", "importance").stdout
    [opening] = re.findall(r'<ul class="findings">(.*?)</ul>', page)
    return re.findall("<li>(.*?)</li>", unescape(opening).replace("\xa0", " "))


def skewed(random, rows):
    means = np.exp(random.normal(size=rows))
    return means, means * random.gamma(2, 1 / 2, rows)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_an_interval_covers_its_share_of_small_and_large_predictions_alike(level):
    random = np.random.default_rng(0)
    residuals, (means, truths) = Residuals.of(*skewed(random, 5000)), skewed(random, 50_000)
    lower, upper = residuals.bounds(means, level)
    for rows in (means < 0.5, means > 2):
        missed = (truths < lower)[rows].mean(), (truths > upper)[rows].mean()
        assert missed == pytest.approx([(1 - level) / 2] * 2, rel=0.2, abs=0.01)


def test_few_errors_give_the_conformal_ranks_and_weights_count():
    errors = np.arange(19.0) - 5
    assert Residuals.of(0 * errors, errors).bounds(np.zeros(1), 0.8)[:, 0] == pytest.approx(
        [-4, 12]
    )
    heavy = Residuals.of(0 * errors, errors, np.where(errors > 8, 1000, 1))
    assert heavy.bounds(np.zeros(1), 0.5)[0] > 8
    assert Residuals.of(errors, errors).bounds(np.ones(1), 0.5).tolist() == [[1], [1]]


def test_predict_gives_the_saved_interval_down_to_the_floor(gdcli, predict, model_of, write):
    model_of("x,y\n1,1.5\n2,1.5\n3,20.5\n4,20.5\n", "--task", "regression")
    model = resaved(residuals=Residuals((1.5, 20.5), (1.0, 3.0), (-2.0, 0.0, 4.0)), least=0.0)
    rows = predict(model, write("x\n1\n4\n"), "--interval", 0.5)
    assert [(row["lower"], row["upper"]) for row in rows] == [("0", "5.5"), ("14.5", "32.5")]
    assert "up to 0.5." in gdcli.refusal("predict", model, "table.csv", "--interval", 0.6, code=2)


def test_a_page_opens_with_findings_and_the_report_has_the_figures(gdcli, model_of):
    model_of(STAFF, "--loss", "log", "--rounds", 20)
    unseen = UnseenFigures("80 other staff", {"error": 0.004, "auc": 0.9}, {"error": 0.4}, 0.25)
    assert findings(gdcli, resaved(unseen=unseen)) == [
        "On 80 other staff, the model gets 'left' right 99.6% of the time. "
        "Always guessing the commonest class gets 60%.",
        "The tenth that it ranks highest holds 25% of those with left = yes. "
        "A tenth picked at random would hold 10%.",
        "Of the training rows where overtime = yes, 70% have left = yes, against 10% of the rest.",
        "Of the training rows where age >= 50, 30% have left = yes, against 50% of the rest.",
    ]
    assert gdcli("show", "model.json").stdout.splitlines()[2:5] == [
        "Tested on   80 other staff",
        "Test error  0.0040, against 0.4000 for guessing",
        "AUC         0.9000",
    ]
    assert gdcli.json("show", "model.json")["unseen"] == unseen._asdict()


def test_a_numbers_drivers_are_weighted_means_in_its_own_unit(gdcli, model_of):
    table = "rooms,n,rent\n1,3,$100\n1,1,$200\n2,1,$700\n3,1,$900\n"
    untested, driver = findings(gdcli, model_of(table, "--weight", "n", "--task", "regression"))
    assert "no figures" in untested
    assert driver.endswith("rooms >= 2, the mean rent is $800, against $125 for the rest.")


@pytest.mark.parametrize("flags", [(), ("--top", 3)])
def test_predict_knows_the_training_table(gdcli, model_of, write, monkeypatch, flags):
    monkeypatch.setattr(predicted, "NUMBERS_AT_ONCE", 40)
    model = model_of(STAFF, "--holdout", 0.25)

    def is_known(table):
        return "trained on these rows" in gdcli("predict", model, write(table), *flags).stderr

    assert is_known(STAFF)
    assert not is_known(STAFF.replace("yes,", "no,"))
    assert not is_known("".join(STAFF.splitlines(keepends=True)[:20]))


def test_dates_beyond_those_of_training_are_counted(gdcli, model_of, write):
    model = model_of("day,y\n2024-01-01,a\n2024-01-31,b\n")
    assert gdcli("predict", model, write("day\n2024-01-01\n2024-01-31\n")).stderr == ""
    late = gdcli("predict", model, write("day\n2024-01-15\n2024-02-01\n")).stderr
    assert "'day' has 1 cell outside the range that was fitted, such as 2024-02-01" in late


@pytest.mark.parametrize("classes", [0, 2])
def test_a_rankings_reasons_all_push_upwards(predict, classes):
    save_random_model(classes, 2)
    model = library.load("model.json").ensemble
    average = {model.schema.features[c.column].name: c.average_points[0] for c in model.profile}
    for row in predict("model.json", "rows.csv", "--why", "--reasons", 1, "--top", 60):
        push, name = max((float(row[f"points_{n}"]) - mean, n) for n, mean in average.items())
        assert re.sub(" = .*| is missing", "", row["reason_1"]) == name * (push > 0)


@pytest.mark.parametrize(("trained", "reason"), [("monthly", ""), ("", "plan is missing")])
def test_a_gap_is_a_reason_only_if_training_saw_gaps(predict, model_of, write, trained, reason):
    model = model_of("plan,k,y\n" + f"{trained},1,yes\nyearly,1,no\n" * 2)
    assert predict(model, write("plan,k\n,1\n"), "--reasons", 1)[0]["reason_1"] == reason
