"""Never regenerate the fixtures: they stand for users' models, and for what 0.1.0 made of them."""

import json

import pytest

import gdcli as library
from tests.models import FIXTURES, recorded


@pytest.mark.parametrize("saved_again", [False, True], ids=["as it is", "saved as format 2"])
@pytest.mark.parametrize("name", ["two-classes", "three-classes"])
def test_format_1_keeps_its_predictions_scores_and_probabilities(predict, name, saved_again):
    model = FIXTURES / f"{name}-v1.json"
    if saved_again:
        library.load(model).save(model := "model.json")
    rows = predict(model, FIXTURES / "orders.csv", "--why")
    expected = zip(recorded(f"{name}-v1.csv"), recorded(f"{name}-v1-points.csv"), strict=True)
    for row, (outcome, points) in zip(rows, expected, strict=True):
        assert row["prediction"] == outcome["prediction"]
        assert {column: row[column] for column in points} == points
        # The last digit of an exponential depends on the processor.
        assert float(row["probability"]) == pytest.approx(float(outcome["probability"]), rel=1e-14)


def test_format_1_keeps_the_share_of_the_alphas_as_importance():
    path = FIXTURES / "two-classes-v1.json"
    rounds = json.loads(path.read_text("utf-8"))["rounds"]
    city = sum(stump["alpha"] for stump in rounds if stump["feature"] == "city")
    importance = library.load(path).importance
    assert list(importance) == ["city", "price", "ordered", "discount"]
    assert importance["city"] == pytest.approx(city / sum(stump["alpha"] for stump in rounds))


def test_format_1_matches_values_as_it_did_and_calls_none_unseen(gdcli, write):
    cities = ("Solo", "SOLO", "So-lo", "Bandung")
    table = "ordered;price;discount;city\n" + "".join(f"08/10/2024;Rp9;5%;{c}\n" for c in cities)
    flags = (FIXTURES / "two-classes-v1.json", write(table), "--why", "--columns", "points_city")
    result = gdcli("predict", *flags)
    assert result.stdout.split()[1:] == 2 * ["2.5682712149731786"] + 2 * ["0.42009693083289334"]
    assert result.stderr == ""


def test_format_1_has_no_average_row_to_give_reasons_against(gdcli):
    flags = (FIXTURES / "two-classes-v1.json", FIXTURES / "orders.csv", "--reasons", 1)
    assert "Train and save the model again" in gdcli.refusal("predict", *flags, code=2)


def test_format_1_keeps_its_century(predict, write):
    """To 0.1.0, 55 was 2055, which is past every threshold as 2030 is."""
    dates = ("01/01/55", "01/01/2030", "01/01/69", "01/01/1990")
    table = "ordered;price;discount;city\n" + "".join(f"{d};Rp9;5%;Solo\n" for d in dates)
    rows = predict(FIXTURES / "two-classes-v1.json", write(table), "--why")
    late, early = "1.168226134399724", "-1.168226134399724"
    assert [row["points_ordered"] for row in rows] == [late, late, early, early]
