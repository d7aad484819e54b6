import pyarrow as pa
import pytest
from pyarrow import parquet


def rows(header, row, count=24):
    return "\n".join([header, *(row(n) for n in range(count))])


def features(document):
    return [feature["name"] for feature in document["features"]]


@pytest.mark.parametrize(
    ("heading", "cell", "count", "kept"),
    [
        ("id", lambda n: 7 * n, 4, False),
        ("Unnamed: 0", lambda n: n, 4, False),
        ("id", lambda n: n // 2, 24, True),
        ("name", lambda n: f"p{n}", 24, False),
        ("name", lambda n: f"p{n}", 7, True),
        ("seq", lambda n: n + 1, 24, False),
        ("PassengerId", lambda n: n * 7 % 24, 24, False),
        ("seq", lambda n: "" if n == 9 else n + 1, 24, False),
        ("Unnamed: 0.1", lambda n: n % 15, 30, False),
        ("hour", lambda n: n % 24, 48, True),
        ("age", lambda n: n + 20, 24, True),
    ],
)
def test_identifiers_are_left_out_until_asked_for(gdcli, write, heading, cell, count, kept):
    path = write(rows(f"{heading},size,y", lambda n: f"{cell(n)},{n % 3},{'ab'[n > 1]}", count))
    assert features(gdcli.json("boost", path)) == [heading] * kept + ["size"]
    assert features(gdcli.json("boost", path, "--features", "1,SIZE")) == [heading, "size"]


@pytest.mark.parametrize(
    ("flags", "target", "used"),
    [
        ((), "Label", ["a", "b, c", "d"]),
        (("--target", "4", "--drop", "b, c"), "d", ["a", "Label"]),
        (("--features", "d,1"), "Label", ["a", "d"]),
        (("--weight", "a"), "Label", ["b, c", "d"]),
    ],
)
def test_column_roles(gdcli, write, flags, target, used):
    document = gdcli.json("boost", write('a,Label,"b, c",d\n1,x,5,0\n2,y,6,1\n'), *flags)
    assert (document["target"], features(document)) == (target, used)


def test_an_unused_column_still_settles_the_decimal_mark(gdcli, write):
    path = write("k;pay;y\n2,5;950;a\n3,5;1.200;b\n")
    assert gdcli.json("boost", path, "--features", "pay")["rounds"][0]["threshold"] == 1075


def test_a_pandas_index_in_parquet_is_no_target(gdcli):
    table = pa.table(
        {"a": [1, 2], "lists": [[1], [1]], "y": ["u", "v"], "__index_level_0__": [7, 9]}
    )
    parquet.write_table(table, "table.parquet")
    document = gdcli.json("boost", "table.parquet")
    assert (document["target"], features(document)) == ("y", ["a", "lists"])


def test_rows_without_a_label_or_a_weight_are_counted(gdcli, write):
    result = gdcli("boost", write("x,w,y\n1,1,a\n2,0,a\n3,1,b\n4,1,?\n"), "--weight", "w")
    assert "1 row with no label" in result.stderr
    assert "1 row with a weight of 0" in result.stderr
    assert "x >= 2 → b" in result.stdout
    assert "1 row (no label in 'y'), 1 more row (a weight of 0)" in result.stdout


def test_text_keeps_spellings_and_codes_apart(gdcli, write):
    path = write("zip,y\n01,Yes\n1,yes\n2,no\n")
    assert gdcli.json("boost", path)["classes"] == ["no", "Yes"]
    document = gdcli.json("boost", path, "--text", "zip,y")
    assert (document["classes"], document["features"][0]["kind"]) == (["Yes", "no", "yes"], "text")


def test_a_defaulted_target_names_other_likely_columns(gdcli):
    assert "species, island" in gdcli("boost", "samples/penguins.csv", "--rounds", 1).stdout


@pytest.mark.parametrize(
    ("text", "flags", "code", "words"),
    [
        ("x,y\n1,a\n2,a\n", (), 1, "only one class"),
        (rows("x,y", lambda n: f"{n % 2},name{n}"), (), 1, "too many for classes"),
        ("y\na\nb\n", (), 1, "no column to learn from"),
        ("x,y\n1,0\n2,1\n3,maybe\n", (), 1, "line 4, column 'y': 'maybe'"),
        (
            "x,w,y\n1,1,a\n2,1e200,b\n",
            ("--weight", "w"),
            1,
            "line 3, column 'w': the weight 1e+200",
        ),
        ("x,w,y\n1,1e-200,a\n2,1,b\n", ("--weight", "w"), 1, "from 1e-100 to 1e+100"),
        ("x,w,y\n1,-1,a\n2,1,b\n", ("--weight", "w"), 1, "line 2, column 'w'"),
        ("x,w,y\n1,1,a\n2,,b\n", ("--weight", "w"), 1, "line 3, column 'w'"),
        ("size,y\n1,a\n2,b\n", ("--target", "sise"), 2, "Did you mean 'size'"),
        ("x,y\n1,a\n2,b\n", ("--target", "y", "--features", "y"), 2, "is the target"),
        ("x,y\n1,a\n2,b\n", ("--positive", "c"), 2, "a, b"),
        ("x,y\n1,a\n2,b\n3,c\n", ("--positive", "c"), 2, "two classes"),
    ],
)
def test_refusals(gdcli, write, text, flags, code, words):
    assert words in gdcli.refusal("boost", write(text), *flags, code=code)
