import pytest

from gdcli.errors import DataError
from tests.support import read

SPECTRA = "".join(f"0.{n % 9},0.{n % 7},0.{n % 4},{'ab'[n % 2]}\n" for n in range(12))
LETTERS = "A,B,no\nB,A,yes\nC,C,no\n" * 8
USERS = "".join(
    f"user{n},u{n}@x.org,{'Rome' if n % 3 else 'Oslo'},{'ny'[n % 2]}\n" for n in range(12)
)
SIZES = "5.1,3.5,a\n4.9,3.0,b\n6.2,2.8,a\n5.5,3.3,b\n"
FLAGS = "t,t,f,t,f,t,u\nf,f,t,f,t,f,v\n" * 10


def shape(path, **options):
    table = read(path, **options)
    return " ".join(table), len(next(iter(table.values())))


FIRST_ROWS = {
    "names among text that never repeats": (USERS, "x1 x2 x3 x4", 12),
    "a name that is also a value": ("x,y\n1,y\n2,n\n3,y\n", "x y", 3),
    "the same in a table of text": (
        "sky,wind,y\n" + "sun,no,y\nrain,high,n\n" * 3,
        "sky wind y",
        6,
    ),
    "one rare value in a long row": ("t,f,t,f,t,f,w\n" + FLAGS, "x1 x2 x3 x4 x5 x6 x7", 21),
    "a class of one in a small table": ("5.0,3.1,c\n" + SIZES, "x1 x2 x3", 5),
    "numbered questions": ("id,1,2,3\n7,1,2,3\n8,3,1,2\n9,2,3,1\n", "id 1 2 3", 3),
    "years over other numbers": ("n,2023,2024\n1,1500,900\n2,2500,3000\n", "n 2023 2024", 2),
    "a number that is unlike its column": ("t,500\n1,0.2\n2,0.4\n", "t 500", 2),
    "wavelengths and a class": ("400,450,500,class\n" + SPECTRA, "400 450 500 class", 12),
    "a known word beside a rare one": ("1,u,c\n" + "2,u,a\n3,v,b\n" * 8, "x1 x2 x3", 17),
    "only numbers, far from the rest": ("2019,2020\n5,6\n7,8\n", "x1 x2", 3),
    "a number a little below its column": ("1,c\n4,a\n8,b\n5,a\n6,b\n", "x1 x2", 5),
    "pandas' numbers and a named target": ("0,1,y\n1,1,a\n0,0,b\n" + "1,0,a\n" * 9, "0 1 y", 11),
    "one number among three names": ("x,3,kind,y\n" + "1,3,u,a\n2,4,v,b\n" * 2, "x 3 kind y", 4),
    "a colour": ("#00ff00,a\n#ff0000,b\n#00ff00,a\nred,b\nblue,b\nred,a\n", "x1 x2", 6),
    "a header behind a #": ("#x,y\n1,a\n2,b\n", "#x y", 2),
    "a short comment": ("#made today\nx,y\n1,a\n2,b\n", "x y", 2),
    "a logger's own line": ("TOA5,F7,CR1000,11,Std\nday,rain\nd,mm\n1,5\n2,6\n", "day rain", 2),
}

POINTS = "1,2.1\n2,3.9\n3,6.2\n4,7.8\n"
TABS, SPACES = POINTS.replace(",", "\t"), POINTS.replace(",", " ")
SETTINGS = "".join(f"Setting {n} : value {n}\n" for n in range(60))
OWNERS = "7,Yes,,Bike,F\n8,No,Car,,M\n9,Yes,Car,Bike,F\n"
FIRST_ROWS |= {
    "more settings than rows": (SETTINGS + "x\ty\n" + TABS, "x y", 4),
    "settings as wide as the table": ("Lamp,D2\nSlit,1.0\nMode,Abs\nx,y\n" + POINTS, "x y", 4),
    "settings like a table": ("Lamp,D2\n" + "Slit,1\n" * 5 + "\nx,y\nnm,AU\n" + POINTS, "x y", 4),
    "a year, and a name that is a value": ("k,2023,y\n" + "k,5.5,a\nu,4.5,b\n" * 4, "k 2023 y", 8),
    "one setting": ("Operator,Bob\n\nx,y\n" + POINTS, "x y", 4),
    "settings and a marker": ("User\tBob\nGain\t4\n>>>Begin<<<\n" + TABS, "x1 x2", 4),
    "settings between spaces": (
        "From the bench\nGain: 4\nUser: Bob Lee\n\nx y\n" + SPACES,
        "x y",
        4,
    ),
    "a table above a second one": ("k,n\nA,3\nB,5\nC,4\n\ng,n,m\nu,1,2\nv,1,2\n", "k n", 3),
    "a blank line under each": (("x,y\ncm,kg\n" + POINTS).replace("\n", "\n\n"), "x y", 4),
    "a comment with too few names": ("# time\n" + SPACES, "x1 x2", 4),
    "a # that touches its name": ("#t s\n" + SPACES, "t s", 4),
    "names with spaces in them": ("Time (s) Signal (V)\n" + SPACES, "x1 x2", 4),
    "values with spaces in them": ("room\nA\nB\nC\nD\nHall 1\nHall 2\nHall 3\n", "room", 7),
    "tick boxes": (
        "id,Fit?,Own,,Sex\n,Response,Car,Bike,Response\n" + OWNERS,
        "id Fit? Own Car Own Bike Sex",
        3,
    ),
    "one question": ("id,Sex\n,Response\n7,F\n8,M\n", "id Sex", 2),
    "years under a heading": ("k,Sales,\n,2020,2021\nA,1,2\nB,3,4\n", "k Sales 2020 Sales 2021", 2),
    "a first row with no identifier": ("id,a,b,c,d\n,No,Car,,M\n" + OWNERS, "id a b c d", 4),
}


@pytest.mark.parametrize("case", FIRST_ROWS)
def test_first_rows(write, case):
    text, names, rows = FIRST_ROWS[case]
    assert shape(write(text)) == (names, rows)


DOUBTS = {
    "wavelengths": "400,450,500,type\n" + SPECTRA,
    "wavelengths over few rows": "400,450,500,type\n" + SPECTRA[:56],
    "a new class over many rows": "0.1,0.2,0.3,c\n" + SPECTRA,
    "letters that recur": "A,B,Result\n" + LETTERS,
    "a stray among numbers": "5.0,oops,a\n" + SIZES,
}


@pytest.mark.parametrize("case", DOUBTS)
def test_evidence_that_points_both_ways_is_refused(write, case):
    with pytest.raises(DataError, match=r"line 1: .* could be column names.*--no-header"):
        read(write(DOUBTS[case]))


def test_a_code_among_numbers_is_no_unit(write):
    assert shape(write("stage,y\n4a,no\n4a,no\n1,yes\n1,yes\n2,yes\n")) == ("stage y", 5)


def test_a_dash_makes_no_header(write):
    assert shape(write("5.0,-,a\n" + SIZES), missing="-") == ("x1 x2 x3", 5)
    with pytest.raises(DataError, match="line 1, column 'x2': '-' is not a number"):
        read(write("5.0,-,a\n" + SIZES))


SUBHEADINGS = {
    "units": "cm,kg,\n",
    "no units": "-,-,-\n",
    "one unit": ",kg,\n",
    "questions": 'Tall?,Heavy?,Again?\n"{""Id"":""a""}","{""Id"":""b""}","{""Id"":""c""}"\n',
    "three rows": "cm,kg,-\nAvg,Avg,\n---,---,---\n",
}


@pytest.mark.parametrize("case", SUBHEADINGS)
def test_rows_that_describe_the_columns_are_skipped(write, case):
    notices = []
    clean = read(write("x,z,y\n" + SIZES))
    assert read(write("x,z,y\n" + SUBHEADINGS[case] + SIZES), notices) == clean
    assert f"skipped {SUBHEADINGS[case].count(chr(10))} line" in notices[0]
    assert "under the header" in notices[0]


def test_question_wording_over_text(write):
    assert shape(write("Q1,Q2,Q3\nFirst?,Second?,Again?\n" + LETTERS)) == ("Q1 Q2 Q3", 24)
    assert shape(write("Q1,Q2,Q3\nD,E,no\n" + LETTERS)) == ("Q1 Q2 Q3", 25)


@pytest.mark.parametrize(
    ("row", "options"),
    [("tall,heavy,a\n", {}), ("tall,3.1,\n", {}), ("cm,kg,c\n", {"keep_rows": True})],
)
def test_a_row_that_is_partly_like_the_rest_is_data(write, row, options):
    with pytest.raises(DataError, match="line 2, column 'x'"):
        read(write("x,z,y\n" + row + SIZES), **options)


def test_column_numbers(write):
    assert shape(write("a,b,c\n1,2,3\n4,5,6\n7,8,9\n")) == ("a b c", 3)
    assert shape(write("a,b,c\n1,2,3\n" + SIZES), keep_rows=True) == ("a b c", 5)
    assert shape(write("a,b,c,d,e\n1,2,3,4,5\n7,u,8,9,1\n6,v,7,7,2\n")) == ("a b c d e", 2)
    with pytest.raises(DataError, match=r"line 2: '1,2,3' could be column numbers.*--keep-rows"):
        read(write("a,b,c\n1,2,3\n" + SIZES))


def test_a_repeated_name_gets_a_number(write):
    notices = []
    table = read(write("a,a_2,a,a,,b\n1,2,3,4,5,6\n"), notices)
    assert table == {"a": [1], "a_2": [2], "a_3": [3], "a_4": [4], "x5": [5], "b": [6]}
    assert "a_3, a_4" in notices[0]
