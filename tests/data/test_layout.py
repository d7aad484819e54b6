import gzip

import pytest

from gdcli.errors import DataError
from tests.support import read

CLEAN = "age,pay,label\n23,1200.5,no\n45,3400.25,yes\n31,2100.75,no\n"
TABLE = {"age": [23, 45, 31], "pay": [1200.5, 3400.25, 2100.75], "label": ["no", "yes", "no"]}
BODY = CLEAN.partition("\n")[2]

SPELLINGS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned spaces": "  " + CLEAN.replace(",", "   "),
    "Indonesian Excel": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "padded quotes": CLEAN.replace(",no", ', "no"').replace(",yes", ', "yes" '),
    "blank lines": CLEAN.replace("\n", "\n\n   \n") + ",,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "age,pay,label\n" + BODY.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("yes", "yes,"),
    "titles": "Survey, second wave\nExported,2024-01-01\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "comments": "# made by hand, with care, today\n# v2\n" + CLEAN + "# the end\n",
    "savetxt": "# " + CLEAN.replace(",", " "),
    "group names": "Person,,Outcome\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "totals": CLEAN + "Total,6701.5,\n",
    "totals and average": CLEAN + "Jumlah,6701.5,\nAverage,2233.83,\n",
    "subtotal": CLEAN.replace("31,", "Subtotal,4600.75,\n31,"),
    "statistics": CLEAN + "Jumlah Siswa,6701.5,\nRata-rata,2234,\nTertinggi,3400.25,\n",
    "subtotals of one row": CLEAN.replace("45,", "Subtotal,1200.5,\n45,") + "Subtotal,5501,\n",
    "footnote": CLEAN + ",,\nSumber: BPS,,\n",
    "bare footnote": CLEAN + "Source: BPS\n",
    "column numbers": "age,pay,label\n(1),(2),(3)\n" + BODY,
    "joined files": CLEAN.replace("31,", "\ufeffage,pay,label\n31,"),
    "Markdown": "age|pay|label\n---|---:|---\n" + BODY.replace(",", "|"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_clean_table(write, spelling):
    assert read(write(SPELLINGS[spelling])) == TABLE


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_other_encodings_are_named_not_guessed(write, encoding):
    path = write(CLEAN.replace("yes", "sí").encode(encoding))
    with pytest.raises(DataError) as raised:
        read(path)
    assert "--encoding" in raised.value.hint
    assert read(path, encoding=encoding)["label"] == ["no", "sí", "no"]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, "x1 x2 x3", 3),
        ("0,1,2\n5,6,0\n7,8,1\n", "0 1 2", 2),
        ("0,1,2\n5,6,2\n7,8,1\n", "x1 x2 x3", 3),
        ("2019,2020,label\n5,6,a\n7,8,b\n", "2019 2020 label", 2),
        ("colour,size\nred,big\nblue,big\n", "colour size", 2),
        ("red,big\nblue,big\nred,small\n", "x1 x2", 3),
        ("5,,\n6,1,a\n7,2,b\n", "x1 x2 x3", 3),
        ("#ff0000,1,a\n#00ff00,2,b\n#0000ff,3,a\n", "x1 x2 x3", 3),
        ("#,size,y\n1,5,a\n2,6,b\n", "# size y", 2),
        ('"a" "b"\n"1" 5 "u v"\n"2" 6 "w"\n"3" 7 "w"\n', "x1 a b", 3),
        ("name,n,m\nShell,1,2\nBP,4,4\nTotal,3,9\n", "name n m", 3),
        ("city,2022,2023,kind\nA,5,6,u\nB,7,8,v\n", "city 2022 2023 kind", 2),
        ('"a" "b"\n"3" 5 1\n"12" 6 2\n', "x1 a b", 2),
        ("Class,7A,\nsky,wind,play\n" + "sun,no,u\nrain,yes,v\n" * 12, "sky wind play", 24),
        (("sky,play\n" + "sun,u\nrain,v\n" * 12) * 2, "sky play", 48),
        ("rating,n,m\nGood,10,2\nPoor,20,5\nAverage,25,\n", "rating n m", 3),
        ("a,b,c\n1,2,3\n4,NA,6\n", "a b c", 2),
        ("a,b,c\n1,2,3\n7,8,é\n", "a b c", 2),
        ("k,n,m\nA,1,2\nB,2,5\nC,3,3\nTotal,6,3.3\n", "k n m", 3),
        ("x,y\n1,2\n2,1\n3,2\n4,2\n5,1\n15,8\n", "x y", 6),
    ],
)
def test_headers_and_rows_are_told_apart(write, text, names, rows):
    table = read(write(text))
    assert (" ".join(table), len(next(iter(table.values())))) == (names, rows)


def test_quoted_cells_are_kept_whole(write):
    text = 'a,b\r\n1,"x, ""y""\r\nz"\r\n2,5" nail\r\n3,"{""k"": [1, 2]}"\r\n'
    assert read(write(text))["b"] == ['x, "y"\r\nz', '5" nail', '{"k": [1, 2]}']


def test_what_is_skipped_is_counted(write):
    notices = []
    read(write("Survey\n" + CLEAN + ",,\nTotal,6701.5,\n"), notices)
    assert [notice.partition(": ")[2] for notice in notices] == [
        "skipped 1 line above the table: 'Survey'.",
        "skipped 1 empty row.",
        "left out the totals or notes on line 7. If that is data, give --keep-rows.",
    ]


def test_comments_among_the_rows_are_counted(write):
    notices = []
    assert read(write(CLEAN.replace("45,", "#52,yes\n45,") + "# the end\n"), notices) == TABLE
    assert notices == ["table.csv: skipped 2 comment lines."]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no rows"),
        ("x,y\n", "no rows"),
        (CLEAN + "\n52,yes\n", "line 6: the row has 2 cells"),
        (CLEAN + '1,2,"a\nb"\n52,1,yes,extra\n', "line 7: the row has 4 cells"),
        ("kg,y\n1,5,u\n2,5,u\n3,5,v\n", "line 2: the row has 3 cells"),
        ("ticket,n,y\n#1,5,a\n#2,b\n#3,9,b\n#4,8,b\n", "line 3: the row has 2 cells"),
        ("31,2000\n" + BODY, "line 1: the row has 2 cells"),
        (CLEAN + '52,1,"yes\n53,2,no\n', "line 5: a cell opens with a quote"),
        (CLEAN + '52,1,"yes\n53,2,"no\n', "line 5: a cell opens with a quote"),
        (CLEAN.encode() + b"1,2,\xff\n", "line 5: this is not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged"),
        (b"PAR1\x15 and no more", "damaged"),
        (
            "town,10,20,outcome\n" + "".join(f"t{n},1,2,{n % 2 * 'u' or 'v'}\n" for n in range(30)),
            "column names or a row of data",
        ),
        ("10,20,outcome\n" + "1,2,a\n3,4,b\n" * 15, "column names or a row of data"),
        ("1," * 100_000 + "a\n", "100,000 columns"),
        (CLEAN + f"1,2,{'a' * 1_000_001}\n", "line 5, column 'label': the cell is larger"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_refusals_name_the_cause(write, text, words):
    with pytest.raises(DataError, match=words):
        read(write(text))


def test_options_settle_doubt(write):
    path = write("1:2\nnot,a,table\n3:4\n5:6\n")
    assert read(path, skip=2, delimiter=":", header=True) == {"3": [5], "4": [6]}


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
    "tick boxes with no identifier": (
        "Own,,Sex\nCar,Bike,Response\n,Bike,F\nCar,,M\n",
        "Own Car Own Bike Sex",
        2,
    ),
    "settings in two blocks": (
        "Model,M5\n\nType,Analog\nStep,4\nSize,7\n\nx,y\n" + POINTS,
        "x y",
        4,
    ),
    "settings over wider rows": ("Gain,4\nUser,Bob\nSlit,1\nx,y,z\n" + SIZES + "END\n", "x y z", 4),
    "settings of every width": ("Run,1\nSize,5,mg\nSig,Time\nStart\n" + SIZES, "x1 x2 x3", 4),
    "settings with a sign": (
        "Gain = 4\nSlit = 1\nStep = 2\nx y z\n" + SIZES.replace(",", " "),
        "x y z",
        4,
    ),
    "settings over groups": ("Gain,4\nUser,Bob\nSlit,1\nDay,2\n\nk,n\nA,3\nB,5\n", "k n", 2),
    "groups over a table of numbers": ("k,n\n" + "A,3\nB,5\n" * 2 + "\nx,y\n" + POINTS, "k n", 4),
    "MATLAB's comments": ("% Model: a\n% Made by me\n% Nodes: 4\n% x y\n" + SPACES, "x y", 4),
    "LabVIEW": ("Samples\t4\n***End***\nX_Value\tVolt\tComment\n" + TABS, "X_Value Volt", 4),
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
