"""gdcli.boost."""

import inspect
import pickle
from pathlib import Path

import pandas as pd
import pytest

import gdcli as package
from gdcli.cli.boost import boost as command
from gdcli.errors import DataError, GdcliWarning, UsageError

PENGUINS = "samples/penguins.csv"


@pytest.mark.filterwarnings("ignore::gdcli.errors.GdcliWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"target": "species", "rounds": 3, "cv": 2, "seed": 3, "drop": "year", "grid": 4},
        {"target": 7, "positive": "female", "rounds": 2, "holdout": 0.3, "cutoff": 0.4, "depth": 2},
        {"target": "body_mass_g", "task": "regression", "rounds": 2, "lr": 0.5, "weight": "year"},
        {"target": "sex", "features": "year,island", "rounds": 2, "missing": 2007},
    ],
)
def test_keywords_do_what_the_options_do(gdcli, options, capsys):
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    trained = package.boost(PENGUINS, **options)
    assert capsys.readouterr() == ("", "")
    assert trained.to_dict() == gdcli.json("boost", PENGUINS, *words, "--save", "command.json")
    trained.model.save("python.json")
    assert Path("python.json").read_text() == Path("command.json").read_text()


def test_every_option_that_shapes_the_result_is_a_keyword():
    keywords = {*inspect.signature(package.boost).parameters}
    of_the_shell = {"file", "format", "all_rows", "output", "plot"}
    assert {option.name for option in command.params} - keywords == of_the_shell


def test_a_path_a_mapping_and_a_dataframe_train_alike():
    frame = pd.read_csv("samples/data.csv")
    first, *others = (
        package.boost(table, thresholds=range(1, 10), positive=1).to_dict()
        for table in (Path("samples/data.csv"), frame, frame.to_dict("list"))
    )
    assert others == [first, first]
    assert first["rounds"][0]["rule"] == "x1 < 3 → 1"


def test_the_text_is_the_commands_report_and_survives_pickling(gdcli):
    trained = package.boost("samples/data.csv", explain=True, show_weights=True, fractions=True)
    words = ("--explain", "--show-weights", "--fractions")
    copy = pickle.loads(pickle.dumps(trained))
    assert f"{copy}\n" == gdcli("boost", "samples/data.csv", *words).stdout
    assert repr(copy).startswith("Result: fitted. Every training row is right after 5 rounds.")


def test_files_are_saved_as_the_command_saves_them(gdcli):
    package.boost("samples/data.csv", cv=2, save="a.json", save_predictions="a.csv")
    gdcli("boost", "samples/data.csv", "--cv", 2, "--save", "b.json", "--save-predictions", "b.csv")
    for kind in ("json", "csv"):
        assert Path(f"a.{kind}").read_text() == Path(f"b.{kind}").read_text()
    with pytest.raises(UsageError, match="write over an input"):
        package.boost(Path("samples/data.csv"), save="samples/data.csv")


def test_notices_are_warnings():
    with pytest.warns(GdcliWarning, match="left out 1 row with no label"):
        package.boost({"x": [1, 2, 3], "y": ["a", None, "b"]})


def test_no_model_is_a_result_until_the_model_is_asked_for():
    trained = package.boost({"u": [0, 0, 1, 1], "v": [0, 1, 0, 1], "y": [*"abba"]})
    assert (trained.has_answer, trained.stop) == (False, "chance")
    with pytest.raises(DataError, match=r"No stump does better than chance.*--depth 2"):
        trained.model.save("model.json")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"round": 3}, "no option 'round'"),
        ({"task": "ranking"}, "--task needs"),
        ({"cutoff": "best"}, "--cutoff needs"),
        ({"lr": 10**400}, "--lr needs a finite number"),
        ({"depth": 0}, "--depth needs"),
        ({"thresholds": 3}, "--thresholds needs"),
        ({"lr": 0.5, "fractions": True}, "--fractions needs --lr 1"),
        ({"auto": True, "fractions": True}, "Leave out --auto"),
        ({"target": "x1", "task": "classification", "cutoff": 0.2}, "--cutoff needs two classes"),
    ],
)
def test_bad_keywords(options, words):
    with pytest.raises(UsageError, match=words):
        package.boost("samples/data.csv", **options)
