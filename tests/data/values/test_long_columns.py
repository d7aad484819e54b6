"""A column whose first thousand cells all differ is read without a search for repeats."""

import pyarrow as pa
import pytest

from gdcli.data.text import Shapes, commas_to_points, highest_character
from gdcli.errors import DataError
from tests.support import read

ROWS = range(1200)


def table(cells):
    return "x,n\n" + "".join(f'"{cell}",1\n' for cell in cells)


@pytest.fixture(params=[15_000, 1 << 20], ids=["several blocks", "one block"], autouse=True)
def _blocks(request, in_blocks_of):
    in_blocks_of(request.param, head=2000)


@pytest.mark.parametrize("late", [[], ["", " $7.50 ", "NA"]], ids=["tidy", "untidy"])
def test_prices_that_repeat_late_keep_their_values(write, late):
    cells = [f"${n}.50" for n in ROWS] + ["$7.50", "$7.50", *late]
    expected = [n + 0.5 for n in ROWS] + [7.5, 7.5] + [None, 7.5, None][: len(late)]
    assert read(write(table(cells)))["x"] == expected


def test_the_commonest_spelling_of_a_name_counts_every_repeat(write):
    notices = []
    names = [f"shop {n}" for n in ROWS]
    found = read(write(table([*names, "Oak", "oak", "oak", "shop 3"])), notices)
    assert found["x"] == [*names, "oak", "oak", "oak", "shop 3"]
    assert notices == ["Column 'x': read 'Oak' as 'oak'. --text keeps spellings apart."]


def test_a_stray_is_refused_at_its_first_line(write):
    with pytest.raises(DataError, match="line 1202, column 'x': 'free' is not a number"):
        read(write(table([*(f"${n}.50" for n in ROWS), "free", "$1.00", "free"])))


def test_a_slice_of_a_column_is_read_without_its_neighbours():
    cells = pa.array(["zoo", "1,5", None, "22,25", "é"])[1:4]
    assert highest_character(cells) == "5"
    assert commas_to_points(cells).to_pylist() == ["1.5", None, "22.25"]
    assert Shapes(pa.array(["zoo", "/1:", "9a0", "é"])[1:3]).shapes == [b"/0:", b"0a0"]
