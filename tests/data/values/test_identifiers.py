import numpy as np
import pytest

from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.data.identifiers import looks_like_identifier


@pytest.mark.parametrize(
    ("heading", "is_feature"),
    [
        *((name, True) for name in ("hour", "Day", "t", "time (s)", "week_number", "hari")),
        *((name, False) for name in ("obs", "count", "today", "day_id", None)),
    ],
)
def test_counting_numbers_are_a_feature_under_a_word_for_time(heading, is_feature):
    column = NumberColumn("x", np.arange(1.0, 31))
    assert looks_like_identifier(column, heading) == (None if is_feature else "row numbers")


@pytest.mark.parametrize(
    ("rows", "distinct", "is_left_out"),
    [(7, 7, False), (8, 8, True), (20, 19, True), (20, 18, False)],
)
def test_text_that_hardly_repeats_names_its_rows(rows, distinct, is_left_out):
    codes = np.append(np.arange(rows) % distinct, -1)
    column = TextColumn("x", codes, tuple(map(str, range(distinct))))
    assert bool(looks_like_identifier(column, "x")) == is_left_out


def test_a_likely_identifier_stays_if_no_other_feature_would(gdcli, write):
    rows = "".join(f"p{n},{n},{'ab'[n > 9]}\n" for n in range(1, 25))
    path = write("name,obs,y\n" + rows)
    for flags, kept in (((), "obs"), (("--drop", "obs"), "name")):
        features = gdcli.json("boost", path, "--rounds", 1, *flags)["features"]
        assert [feature["name"] for feature in features] == [kept]
