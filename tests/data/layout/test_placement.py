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
