"""Which cells are missing, in training and in a model's new rows."""

import json
from pathlib import Path

import numpy as np
import pytest

import gdcli
from gdcli.errors import DataError
from tests.support import read

pytestmark = pytest.mark.filterwarnings("ignore::gdcli.GdcliWarning")


def column(cells, notices=None, **options):
    return read({"x": cells, "n": range(len(cells))}, notices, **options)["x"]


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["2.500", "-999.000", "0.5"], {"missing": "-999"}, [2.5, None, 0.5]),
        (["2.5", "-9.99E+02"], {"missing": "-999"}, [2.5, None]),
        (["2,5", "-99,90"], {"missing": "-99.9"}, [2.5, None]),
        (["2,5", "-999.0"], {"missing": "-999"}, [2.5, None]),
        (["2", "-999"], {"missing": "-999.000"}, [2, None]),
        (["$2.50", "-$999.00"], {"missing": "-999"}, [2.5, None]),
        (["2.5%", "-999.000"], {"missing": "-999"}, [2.5, None]),
        (["a", "b", "-999.0"], {"missing": "-999"}, ["a", "b", None]),
        (["2", "-", "3"], {"missing": "-"}, [2, None, 3]),
        ([2, np.inf, 3], {"missing": "inf"}, [2, None, 3]),
    ],
)
def test_stand_ins_are_compared_by_value(cells, options, values):
    notices = []
    assert (column(cells, notices, **options), notices) == (values, [])


def test_a_stand_in_that_matches_nothing_is_named():
    notices = []
    found = column(["-999.000", "-1"], notices, missing=("-999", "-1"), decimal="comma")
    assert found == [-999_000, None]
    assert notices == ["--missing '-999' matched no cell in the columns that were read."]


def test_a_word_taken_as_missing_in_text_is_named():
    notices = []
    assert column(["K", "Na", "Cl", "null", "?"], notices) == ["K", "Na", "Cl", None, None]
    assert notices == ["Took 'null' as missing in 'x'. --text keeps such a word as a value."]
    assert column(["1", "Na", "2"]) == [1, None, 2]


def test_under_text_only_empty_cells_and_stand_ins_are_missing():
    cells = ["null", "NA", "?", "", None, np.nan, "none"]
    assert column(cells, text="x", missing="none") == ["null", "NA", "?", *[None] * 4]
    assert column(np.array([1, np.nan]), text="x") == ["1", None]


def saved_and_loaded(table, **options):
    gdcli.boost(table, **options).model.save("model.json")
    return gdcli.load("model.json")


def predicted(model, cells, **options):
    return model.predict({"x": cells}, **options)["prediction"].to_pylist()


def test_a_saved_model_keeps_its_words():
    model = saved_and_loaded({"x": ["null", "", "up"] * 2, "y": list("abb") * 2}, text="x")
    assert predicted(model, ["null", ""]) == ["a", "b"]


def in_format_2(path="model.json"):
    document = json.loads(Path(path).read_text()) | {"format_version": 2}
    del document["table"]["rules"]
    document["table"]["matching"] = "loose"
    Path(path).write_text(json.dumps(document))
    return gdcli.load(path)


def test_a_model_of_format_2_compares_stand_ins_as_spelled_even_if_saved_again():
    model = saved_and_loaded({"x": [1, 2, 8, 9, -999], "y": list("aabbb")}, missing="-999")
    cells = ["-999", "-999.0000"]
    assert predicted(model, cells) == ["b", "b"]
    in_format_2().save("again.json")
    for old in map(gdcli.load, ("model.json", "again.json")):
        assert (predicted(old, cells), predicted(old, [-999.0])) == (["b", "a"], ["b"])


FRACTIONS, PERCENTS = [0.06, 0.07, 0.08, 0.5], ["6%", "7%", "8%", "50%"]


@pytest.mark.parametrize(
    ("trained", "new", "percent"),
    [
        (FRACTIONS, PERCENTS, "fraction"),
        (PERCENTS, FRACTIONS, "fraction"),
        ([6, 7, 8, 50], PERCENTS, "whole"),
        (PERCENTS, [6, 7, 8, 50], "whole"),
    ],
)
def test_percentages_with_and_without_their_sign_need_an_option(trained, new, percent):
    model = saved_and_loaded({"x": trained, "y": list("aabb")})
    with pytest.raises(DataError, match="--percent fraction"):
        predicted(model, new)
    assert predicted(model, new, percent=percent) == list("aabb")
