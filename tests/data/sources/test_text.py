import pytest

from gdcli.data.options import Expected, ReadOptions
from gdcli.data.table import open_table
from gdcli.errors import DataError
from tests.support import read

ARFF = """% Made up
@RELATION weather

@attribute 'the sky' {sunny, 'light rain', "it's wet"}
@ATTRIBUTE heat\tREAL % in degrees
@attribute play{no,yes}
@data
"""


def test_arff(write):
    rows = (
        "sunny, 21.5, no\n% a comment\n\n'light rain',?,yes % why not\n'it\\'s, wet'\t45\t\"no\"\n"
    )
    assert read(write(ARFF + rows)) == {
        "the sky": ["sunny", "light rain", "it's, wet"],
        "heat": [21.5, None, 45],
        "play": ["no", "yes", "no"],
    }


def test_sparse_arff(write):
    table = read(write(ARFF + "{1 3.5, 2 yes}\n{0 'light rain'}\n"))
    assert table == {"the sky": ["sunny", "light rain"], "heat": [3.5, 0], "play": ["yes", "no"]}


def test_an_arff_header_of_many_lines(write):
    header = "".join(f"@attribute a{n} real\n" for n in range(1100))
    file = open_table(write(f"@relation r\n{header}@data\n{{7 1}}\n"), ReadOptions(), pytest.fail)
    assert file.names[-1] == "a1099"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ARFF + "sunny,1,no\nsunny,2\n", "line 9: the row has 2 cells"),
        (ARFF + "{3 yes}\n", "line 8: '{3 yes}' is no list of positions"),
        (ARFF + "sunny,1,no,{5}\n", "line 8: the row has a weight"),
        (ARFF, "no rows"),
        (ARFF.replace("@data", ""), "no @data line"),
        (ARFF.replace("REAL", "relational"), "line 5"),
    ],
)
def test_damaged_arff(write, text, words):
    with pytest.raises(DataError, match=words):
        read(write(text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("named", ["utf-8", "cp1252"])
def test_a_byte_order_mark_settles_the_encoding(write, encoding, named):
    path = write("\ufeffâge,y\r\n1,sí\r\n".encode(encoding))
    assert read(path, encoding=named) == {"âge": [1], "y": ["sí"]}


def test_utf_32_is_read_when_named(write):
    assert read(write("x,y\n1,a\n".encode("utf-32")), encoding="utf-32") == {"x": [1], "y": ["a"]}


@pytest.mark.parametrize(
    ("text", "trained_on", "width"),
    [
        ("San Jose\nNew York\n", ",", 1),
        ("1,5\n2,5\n", ";", 1),
        ("1,a\n", ",", 2),
        ("1;a\n", ",", 2),
    ],
)
def test_a_lone_feature_is_not_split(write, text, trained_on, width):
    file = open_table(write(text), ReadOptions(), pytest.fail, Expected((), 2, trained_on))
    assert len(file.names) == width


def test_a_chunk_may_end_inside_a_cell_of_several_lines(write, in_blocks_of):
    path = write("n,note\n" + '1,"a\nb ""c""\nd"\n' * 9)
    for size in range(8, 40, 3):
        in_blocks_of(size)
        assert read(path) == {"n": [1] * 9, "note": ['a\nb "c"\nd'] * 9}


def test_a_few_rows_of_very_many_cells(write):
    header, row = (",".join(f"{sign}{n}" for n in range(1200)) for sign in ("c", ""))
    table = read(write(f'{header},y\r\n{row},"a,\nb"\r\n\r\n{row},c\r\n'))
    assert (table["c1199"], table["y"]) == ([1199, 1199], ["a,\nb", "c"])
    with pytest.raises(DataError, match="line 4: the row has 1,200 cells"):
        read(write(f"{header},y\n{row},a\n{row},b\n{row}\n"))


LATE_CELLS = {
    "a fraction among whole numbers": ("7", "2.5", [7, 2.5]),
    "three decimals": ("7", "1.200", [7, 1.2]),
    "thousands": ("7.5", '"1,200"', [7.5, 1200]),
    "no value": ("7.5", "n/A", [7.5, None]),
    "a unit": ("7", "$3", [7, 3]),
    "numbers after no values": ("NA", "3", [None, 3]),
    "the order of all dates": ("01/02/1970", "13/01/1970", [31 * 86_400, 12 * 86_400]),
    "a clock": ("1970-01-02", "1970-01-01 00:01", [86_400, 60]),
    "text after no values": ("", "a", [None, "a"]),
    "infinity": ("7.5", "inf", "line 62, column 'x': 'inf' is not a number"),
    "another mark": ("7.5", '"2,5"', "line 62, column 'x': '2,5' does not fit"),
    "another unit": ("$7", "€3", "line 62, column 'x': '€3' is not in the column's unit"),
}


@pytest.mark.parametrize("case", LATE_CELLS)
def test_a_cell_in_a_later_chunk_counts_as_it_would_in_the_first(write, in_blocks_of, case):
    in_blocks_of(80, head=40)
    usual, late, expected = LATE_CELLS[case]
    path = write("x,n\n" + f"{usual},1\n" * 60 + f"{late},1\n" + f"{usual},1\n" * 30)
    if isinstance(expected, str):
        with pytest.raises(DataError, match=expected):
            read(path)
    else:
        assert read(path)["x"] == [expected[0]] * 60 + [expected[1]] + [expected[0]] * 30
