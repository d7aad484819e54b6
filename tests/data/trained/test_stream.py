"""New tables are read as training read its own."""

import datetime
import random

import pyarrow as pa
import pytest

import gdcli as library
from gdcli.predict import predicted

HEADERLESS = "a,1,5\na,2,6\nb,8,5\nb,9,6\n"
AMERICAN = "d,y\n01/15/2024,a\n02/20/2024,a\n10/15/2024,b\n11/20/2024,b\n"
ISO = "d,y\n2024-01-15,a\n2024-11-20,b\n"
MEMBERS = "member,visits,y\n{},3,b\n{},4,a\n{},6,b\n{},2,a\n"
PAY = "age,pay,y\n20,5,a\n30,6,a\n40,7,b\n50,8,b\n"
SHOPS = "shop,sales,y\nOslo,12,a\nRome,15,a\nPisa,41,b\nOslo,48,b\n"
PLANS = "plan,n,y\n" + "Month-to-month,1,b\nOne year,1,a\nTwo year,1,a\n" * 2

# The training table and its options, a new table, and its predictions. _ stands for none.
READ = {
    "columns by name": ("u,v,y\n1,9,a\n9,1,b\n", (), "V,note,U\n9,hi,1\n,,\n1,,9\n", "abb"),
    "only the columns in use": ("u,v,y\n1,9,a\n9,1,b\n", (), "u\n1\n\n9\n", "abb"),
    "x1 and x2 need no header": ("x1,x2,y\n1,9,a\n9,1,b\n", (), "9,1\n1,9\n", "ba"),
    "by position, with no target": (HEADERLESS, ("--target", 1), "1,9\n9,1\n", "ab"),
    "by position, with the target": (HEADERLESS, ("--target", 1), "b,1,\n", "a"),
    "by position, under a header": (HEADERLESS, ("--target", 1), "x3,x2\n9,1\n1,9\n", "ab"),
    "one row of words": ("red,x,a\nred,x,a\nblue,x,b\nblue,x,b\n", (), "blue,x\n", "b"),
    "an empty first row": ("1,2,a\n2,3,a\n5,6,b\n", (), ",\n6,7\n", "ab"),
    "one column with spaces": ("Oslo,a\nSan Jose,b\n" * 2, (), "San Jose\nSan Jose\n", "bb"),
    "one column with commas": ("u;y\n1,5;a\n9,5;b\n", (), "u\n2,5\n8,5\n", "ab"),
    "training's mark": ("n;y\n900;a\n1.200,5;b\n", (), "n;k\n1.300;1\n", "b"),
    "a dropped column's mark": (
        "k;n;y\n2,5;950;a\n2,5;1.200;b\n",
        ("--drop", "k"),
        "n\n1.200\n800\n",
        "ba",
    ),
    "a name that is also a value": (
        "c,y\n" + "c,a\nd,b\ne,b\n" * 2,
        ("--header",),
        "c\nd\nc\n",
        "ba",
    ),
    "rupiah": ("n;y\nRp950;a\nRp20.000;b\n", (), "n\n25.000\n", "b"),
    "training's date order": (AMERICAN, (), "d,k\n01/12/2024,1\n2024-12-01,1\n", "ab"),
    "two-digit years": (AMERICAN, (), "d,k\n01/01/39,1\n01/01/40,1\n", "ba"),
    "training's missing token": (
        "x,y\n-1,b\n1,a\n2,a\n9,b\n",
        ("--missing", -1),
        "x,k\n-1,1\n0,1\n",
        "ba",
    ),
    "NA as a value": (
        "at,n,y\n" + "EU,1,a\nNA,1,b\nZA,1,a\n,1,a\n" * 2,
        (),
        "at,n\nNA,1\n,1\n",
        "ba",
    ),
    "any case, and an unseen value": (
        "c,y\nred,a\nred,a\nblue,b\n",
        (),
        "c,n\nBLUE,1\ngreen,1\n",
        "ba",
    ),
    "other gaps between words": (PLANS, (), "plan\nMonth to month\ntwo_year\n", "ba"),
    "--text stays exact": ("c,y\n007,b\n7,a\n", ("--text", "c"), "c,n\n7,1\n007,1\n", "ab"),
    "a spreadsheet's apostrophe": ("c,y\n-A,a\n+B,b\n+B,b\n", (), "c,n\n'-A,1\n'+B,1\n", "ab"),
    "1 for True": (MEMBERS.format(*[True, False] * 2), (), "member,visits\n1,3\n0,3\n", "ba"),
    "True for 1": (MEMBERS.format(*[1, 0] * 2), (), "member,visits\nTrue,\nno,3\n1,3\n", "bab"),
    "a footnote": (PAY, (), PAY + "Source: BPS,,\n", "aabb_"),
    "a word in a number column": (PAY, (), PAY + "Total,26,\n", "aabb_"),
    "a total beside text": (SHOPS, (), SHOPS + "Total,116,\n", "aabb_"),
    "a shop named Total": (SHOPS, (), SHOPS + "Total,50,\n", "aabbb"),
    "a repeated header": (PAY, (), PAY + PAY, "aabb_aabb"),
    "a row with no label": (PAY, (), PAY + "60,9,\n", "aabbb"),
}

REFUSED = {
    "an absent column": ("height,v,y\n1,9,a\n9,1,b\n", "v,w\n9,1\n", "lacks height"),
    "x1 in another place": ("label,x1,x2\n0,1,9\n1,9,9\n", "0,1,9\n1,9,9\n", "needs a header"),
    "x1 in a wider table": ("x1,x2,y\n1,9,a\n9,1,b\n", "7,1,9,0\n8,9,1,0\n", "needs a header"),
    "an unnamed column is no x1": ("v,x1,y\n5,1,a\n5,9,b\n", ",v,y\n0,5,a\n1,5,b\n", "lacks x1"),
    "one column for two": ("A,a,y\n1,1,u\n1,9,v\n9,1,v\n9,9,v\n", "a,k\n1,1\n", "lacks A"),
    "another width": ("1,9,5,a\n9,1,5,b\n", "1,9\n", "has 2 columns, but the training file had 4"),
    "a word": ("x,y\n1,a\n9,b\n", "x,k\n1,1\nten,1\n", "line 3, column 'x': 'ten'"),
    "True among other numbers": ("x,y\n0,a\n1,b\n2,b\n", "x,k\nTrue,1\n", "'True' is not a number"),
    "a doubtful mark": ("n;y\n900;a\n1.200,5;b\n", "n,k\n1.300,1\n", "--decimal"),
    "another mark": ("n;y\n900;a\n1.200,5;b\n", "n;k\n1.300;1\n0.5;1\n", "--decimal"),
    "another date order": (AMERICAN, "d\n01/12/2024\n25/12/2024\n", "--date-order dmy"),
    "a neighbour settles no date": (ISO, "d\n25/12/2024\n01/12/2024\n", "--date-order"),
    "no percent sign": ("x,y\n10%,a\n90%,b\n", "x,k\n0.9,1\n", "unit (%)"),
    "a percent sign": ("x,y\n0.1,a\n0.9,b\n", "x,k\n10%,1\n", "unit (none)"),
}


def letters(rows):
    return "".join(row["prediction"] or "_" for row in rows)


@pytest.mark.parametrize(("train", "flags", "new", "labels"), READ.values(), ids=READ)
def test_new_rows_are_read_as_in_training(predict, model_of, write, train, flags, new, labels):
    assert letters(predict(model_of(train, *flags), write(new))) == labels


@pytest.mark.parametrize(("train", "new", "words"), REFUSED.values(), ids=REFUSED)
def test_rows_that_do_not_fit_the_model_are_refused(gdcli, model_of, write, train, new, words):
    assert words in gdcli.refusal("predict", model_of(train), write(new), code=1)


def test_options_say_that_this_file_is_written_another_way(gdcli, predict, model_of, write):
    new = write("d\n01/12/2024\n25/01/2024\n")
    assert letters(predict(model_of(AMERICAN), new, "--date-order", "dmy")) == "ba"
    assert "needs it as numbers" in gdcli.refusal(
        "predict", "model.json", new, "--text", "d", code=2
    )
    new = write("plan\nMonth-to-month\nmonth-to-month\n")
    assert letters(predict(model_of(PLANS), new, "--text", "plan")) == "ba"


@pytest.mark.parametrize(
    ("train", "new", "option"),
    [
        (ISO, "d;k\n25/12/2024;1\n2024-01-01;1\n12/25/2024;1\n", "--date-order"),
        ("x,y\n1,a\n9,b\n", "x;k\n2,5;1\n3;1\n2.5;1\n", "--decimal"),
        ("x,y\n1,a\n9,b\n", "x;k\n$2;1\n3;1\n€2;1\n", "unit"),
    ],
)
@pytest.mark.parametrize("numbers_at_once", [1, 1000])
def test_a_column_may_not_change_its_way(
    gdcli, model_of, write, monkeypatch, train, new, option, numbers_at_once
):
    monkeypatch.setattr(predicted, "NUMBERS_AT_ONCE", numbers_at_once)
    assert option in gdcli("predict", model_of(train), write(new), exits=(1,)).stderr


def test_a_row_that_is_no_data_passes_through_and_is_never_top(gdcli, predict, model_of, write):
    flags = model_of(PAY), write("age,pay\n20,5\n# a, b, c\nTotal,5\n"), "--why", "--reasons", 1
    assert list(predict(*flags)[1].values()) == ["Total", "5", *[""] * 7]
    assert [row["age"] for row in predict(*flags, "--top", 2)] == ["20"]
    assert gdcli.json("predict", *flags)["predictions"][1]["probability"] is None
    assert gdcli("predict", *flags, "--format", "table").stderr.splitlines() == [
        "Note: table.csv: skipped 1 comment line.",
        "Note: table.csv: no prediction for 1 row of totals, notes or headings.",
    ]


def test_a_value_from_training_is_never_taken_for_a_total_or_a_note(predict, model_of, write):
    new = write("shop,sales,y\nSan Jose del Cabo,,\nPisa,20,\nPisa,25,\nTotal,45,\n")
    shops = "shop,sales,y\n" + "Pisa,20,a\n{},7,b\n{},9,b\nPisa,5,a\n" * 2
    assert letters(predict(model_of(shops.format(*["Oslo", "Rome"] * 2)), new)) == "_aa_"
    model = model_of(shops.format(*["Total", "San Jose del Cabo"] * 2))
    assert letters(predict(model, new)) == "baab"


def test_an_empty_row_is_predicted_and_counted(gdcli, model_of, write):
    result = gdcli("predict", model_of(PAY), write("age,pay\n20,5\n,\n"), "--columns", "prediction")
    assert result.stdout == "prediction\na\nb\n"
    assert result.stderr.splitlines() == [
        "Note: table.csv: took every value as missing in 1 empty row.",
        "Note: table.csv: training saw no gaps in 'age' (1 cell), so their effect is a guess.",
    ]


SURPRISES = "plan,n,y\nOne year,,a\ntrial,,a\n,,a\nmonth to month,,B\nweekly,,a\ntrial,,a\n"
NOTICES = [
    "Note: table.csv: column 'plan' has 3 cells with a value unseen in training, such as 'trial'.",
    "Note: table.csv: column 'n' is empty in every row.",
]


@pytest.mark.parametrize("numbers_at_once", [1, 1000])
def test_unseen_values_and_empty_columns_are_named(
    gdcli, model_of, write, monkeypatch, numbers_at_once
):
    monkeypatch.setattr(predicted, "NUMBERS_AT_ONCE", numbers_at_once)
    model = model_of(PLANS + "One year,7,b\n")
    gap = "Note: table.csv: training saw no gaps in 'plan' (1 cell), so their effect is a guess."
    assert gdcli("predict", model, write(SURPRISES)).stderr.splitlines() == [*NOTICES, gap]
    assert gdcli("predict", model, write("plan,n\nTwo year,1\n")).stderr == ""


def test_a_test_file_is_read_by_the_same_rules(gdcli, write):
    result = gdcli("boost", write(PLANS, "train.csv"), "--test", write(SURPRISES))
    assert result.stderr.splitlines() == NOTICES
    train = write("plan,member,y\n" + "A-1,1,yes\nA-1,0,no\nB-2,1,no\nB-2,0,no\n" * 2, "train.csv")
    test = write("plan,member,y\na 1,True,1\na_1,False,0\nB2,True,0\n")
    assert gdcli.json("boost", train, "--test", test)["result"]["test_error"] == 0


def test_a_typed_table_gets_the_answers_of_its_text(model_of):
    model = library.load(model_of("d,member,y\n2024-01-15,1,a\n2024-11-20,1,b\n2024-11-20,0,a\n"))
    days = [datetime.date(2024, 12, 1), datetime.date(2024, 2, 1), datetime.date(2024, 12, 1)]
    table = pa.table({"member": [True, True, False], "d": days})
    assert model.predict(table)["prediction"].to_pylist() == ["b", "a", "a"]
    chosen = model.predict(table, top=1, reasons=2, columns="d,reason_1,reason_2").to_pylist()
    assert [set(row.values()) for row in chosen] == [{days[0], "d = 2024-12-01", "member = true"}]


def random_tables(rng):
    """A training table, and new rows in a mixture of spellings that are all its own."""
    delimiter, mark = rng.choice([(",", "."), (";", ","), ("\t", ".")])
    order = rng.choice(["%d/%m/%Y", "%m/%d/%Y"])
    towns = ["San Jose", "Total", "Max", "Oslo", "Rio de la Plata Sur"]

    def row(is_new):
        town, amount = rng.choice(towns), rng.choice([rng.randrange(3000), rng.random() * 3])
        day = datetime.date(2024, rng.randint(1, 12), rng.randint(1, 12 if is_new else 28))
        label = "ab"[(town < "P") + (amount > 2) + (day.month > 6) + rng.randrange(2) > 2]
        digits = (
            f"{amount:.{3 if is_new else 2}f}".replace(".", mark) if amount % 1 else str(amount)
        )
        if is_new:
            town = rng.choice([town, town.upper(), town.replace(" ", "_"), "Pisa"])
        cells = [town, digits, day.strftime(rng.choice([order, order, "%Y-%m-%d"]))]
        cells = [cell if rng.random() < 0.85 else "" for cell in cells]
        return delimiter.join(cells if is_new else [*cells, label]) + "\n"

    header = delimiter.join(["town", "amount", "day"])
    train = f"{header}{delimiter}y\n" + "".join(row(False) for _ in range(80))
    return train, header + "\n", [row(True) for _ in range(12)]


@pytest.mark.parametrize("seed", range(3))
def test_a_row_gets_one_answer_alone_in_its_file_and_at_any_block_size(
    predict, model_of, write, in_blocks_of, monkeypatch, seed
):
    train, header, rows = random_tables(random.Random(seed))
    model = model_of(train, "--depth", 1 + seed % 2, "--rounds", 12)

    def answers(lines, *flags):
        return predict(model, write(header + "".join(lines)), "--why", "--reasons", 2, *flags)

    together = answers(rows)
    assert len({row["score"] for row in together}) > 3
    assert [answer for row in rows for answer in answers([row])] == together
    for size, numbers, threads in ((1, 1000, 1), (70, 1, 3), (150, 30, 2)):
        in_blocks_of(size)
        monkeypatch.setattr(predicted, "NUMBERS_AT_ONCE", numbers)
        assert answers(rows, "--threads", threads) == together
