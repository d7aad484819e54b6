"""Predicting a number, from the command."""

import numpy as np
import pytest
from sklearn import metrics

# Li Hang, Statistical Learning Methods, example 8.2
TARGETS = [5.56, 5.7, 5.91, 6.4, 6.8, 7.05, 8.9, 8.7, 9, 9.05]
EXAMPLE = "x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate(TARGETS, 1))
MASS = ("boost", "samples/penguins.csv", "--target", "body_mass_g", "--task", "regression")


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_li_hangs_example(gdcli, write):
    document = gdcli.json("boost", write(EXAMPLE), "--rounds", 6)
    rounds, result = document["rounds"], document["result"]
    assert (document["task"], document["classes"]) == ("regression", [])
    assert [step["threshold"] for step in rounds] == [6.5, 3.5, 6.5, 4.5, 6.5, 2.5]
    first = [result["start"] + rounds[0][side] for side in ("below", "above")]
    assert first == pytest.approx([6.2367, 8.9125], abs=1e-4)
    assert result["train_rmse"] == rounds[-1]["train_rmse"] == pytest.approx(0.1312166396)
    assert result["baseline_rmse"] == pytest.approx(np.std(TARGETS))
    assert result["train_r_squared"] == pytest.approx(1 - 0.1312166396**2 / np.var(TARGETS))


def test_the_working_has_residuals_splits_and_new_predictions(gdcli, write):
    shown = lines_of(gdcli("boost", write(EXAMPLE), "--rounds", 2, "--explain").stdout)
    expected = [
        "F = Σy / n = 7.307",
        "1 5.5600 7.3070 -1.7470",
        "x >= 1.5 0.1941 -1.7470 15.7231",
        "x >= 6.5 1.6055 -1.0703 1.9300",
        "The least error belongs to the stump h: x >= 6.5 → 1.6055, else -1.0703",
        "new RMSE = √(Σr² / n) = √(1.93 / 10) = 0.4393",
        "1 7.3070 -1.0703 6.2367 -0.6767",
        "1 5.5600 6.2367 -0.6767",
        "x >= 3.5 0.2200 -0.5133 0.8007",
        "F(x) = 7.307 + h1 + h2",
    ]
    assert [line for line in shown if line in expected] == expected


def test_the_working_of_a_tree_has_each_nodes_mean_and_the_rate(gdcli, write):
    shown = lines_of(
        gdcli("boost", write(EXAMPLE), "--rounds", 1, "--depth", 2, "--explain").stdout
    )
    assert {
        "1 all rows 10 0.0000 0.0000",
        "2 node 1, x < 6.5 6 -1.0703 6.8737",
        "4 node 2, x < 3.5 3 -1.5837 7.5240 leaf",
        "new F = F + 0.1 × h",
        "1 7.3070 -1.5837 7.1486 -1.5886",
        "F(x) = 7.307 + 0.1·h1",
    } <= set(shown)


def test_task_overrules_the_default(gdcli, write):
    document = gdcli.json("boost", write("x,y\n1,1\n2,1\n3,5\n4,5\n"), "--task", "regression")
    assert (document["result"]["stop"], document["result"]["train_rmse"]) == ("perfect", 0)
    document = gdcli.json("boost", write(EXAMPLE), "--task", "classification", "--rounds", 1)
    assert (document["task"], len(document["classes"])) == ("classification", 10)


def test_the_measures_on_a_test_file_are_scikit_learns(gdcli, write):
    train = write("x,w,y\n1,1,1\n2,3,2\n3,1,6.5\n")
    test = write("x,w,y\n0,2,1\n2,1,3\n9,5,7\n5,1,\n", "test.csv")
    result = gdcli.json("boost", train, "--weight", "w", "--rounds", 1, "--test", test)["result"]
    actual, predicted, given = [1, 3, 7], [1.75, 1.75, 6.5], {"sample_weight": [2, 1, 5]}
    assert [result[f"test_{name}"] for name in ("rmse", "r_squared", "mae", "baseline_rmse")] == (
        pytest.approx(
            [
                metrics.root_mean_squared_error(actual, predicted, **given),
                metrics.r2_score(actual, predicted, **given),
                metrics.mean_absolute_error(actual, predicted, **given),
                metrics.root_mean_squared_error(actual, [2.7] * 3, **given),
            ]
        )
    )


def test_folds_are_pooled(gdcli, write):
    """With one row in each fold, the mean of their RMSEs would be the mean absolute error."""
    document = gdcli.json("boost", write(EXAMPLE), "--cv", 10, "--rounds", 3)
    result, misses = document["result"], np.array(document["result"]["fold_rmses"])
    assert result["test_rmse"] == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert result["test_mae"] == pytest.approx(misses.mean())
    assert document["rounds"][-1]["test_rmse"] == pytest.approx(result["test_rmse"])


def test_a_saved_model_predicts_what_training_measured(gdcli):
    result = gdcli.json(*MASS, "--depth", 3, "--rounds", 5, "--save", "m.json")["result"]
    rows = gdcli.json("predict", "m.json", "samples/penguins.csv")["predictions"]
    misses = [float(r["body_mass_g"]) - r["prediction"] for r in rows if r["body_mass_g"].isdigit()]
    assert np.sqrt(np.mean(np.square(misses))) == pytest.approx(result["train_rmse"])


def test_csv_and_text_rounds(gdcli, write):
    words = ("boost", write("x,y\n1,1\n2,3\n3,8.5\n4,9.5\n"), "--rounds", 1, "--format")
    assert gdcli(*words, "csv").stdout.splitlines() == [
        "round,feature,threshold,category,missing,below,above,train_rmse,rule",
        f'1,x,2.5,,above,-3.5,3.5,{0.625**0.5},"x >= 2.5 → 3.5, else -3.5"',
    ]
    assert (
        gdcli(*words, "text").stdout == "Round: 1\tx >= 2.5 → 3.5, else -3.5\ttrain RMSE 0.7906\n"
    )


@pytest.mark.parametrize(
    ("text", "flags", "code", "words"),
    [
        ("x,y\n1,a\n2,b\n", ("--task", "regression"), 1, "line 2, column 'y'"),
        (EXAMPLE, ("--lr", 2), 2, "rate under 2"),
        (EXAMPLE, ("--cutoff", 0.3), 2, "--cutoff is for classes"),
        (EXAMPLE, ("--fractions",), 2, "--fractions is for classes"),
        (EXAMPLE, ("--show-weights",), 2, "--show-weights is for classes"),
        (EXAMPLE, ("--positive", 9), 2, "--positive names a class"),
    ],
)
def test_refusals(gdcli, write, text, flags, code, words):
    assert words in gdcli.refusal("boost", write(text), *flags, "--format", "json", code=code)


@pytest.mark.parametrize("text", ["x,y\n1,0.5\n1,1.5\n1,2.5\n", "x,y\n1,7\n2,7\n3,7\n"])
def test_no_useful_split_is_no_answer(gdcli, write, text):
    result = gdcli.json("boost", write(text), "--task", "regression", "--cv", 3, exits=(3,))[
        "result"
    ]
    assert (result["stop"], result["train_rmse"]) == ("chance", None)
