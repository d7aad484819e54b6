import random

import pytest

from gdcli.data import rows as row_rules
from gdcli.data.cells import AsText
from gdcli.data.options import ReadOptions
from gdcli.data.rows import Role, judged_batches
from gdcli.data.table import open_table, read_table
from gdcli.errors import DataError
from tests.support import read

SHOPS = "shop,sales,staff,good\nA,10,2,0\nB,30,4,1\nA,12,3,0\nB,28,15,1\n"
AGES = "age,pay,y\n20,5,a\n30,6,a\n40,7,b\n50,8,b\n"
POINTS = "x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n"
LINE = "k,x,y\nA,1,2.1\nB,2,3.9\nC,3,6.2\nD,4,7.8\n"
WORDS = ["Total", "total", "Subtotal", "Total Energies", "All", "Sum", "Max", "Min", "Average"]


def lines_left_out(path, notices=None, **options):
    """Counted from the first line of data, which is 1. Neither target nor columns may matter."""
    notify = (notices if notices is not None else []).append
    file = open_table(path, ReadOptions(**options), notify)
    judged = list(judged_batches(file))
    data = [line for batch, roles in judged for line in batch.lines[roles == Role.DATA]]
    last = len(file.names) - 1
    for place, target in ((0, None), (last, last)):
        assert read_table(file, {place: AsText()}, notify, target).lines.tolist() == data
    return [line - 1 for batch, roles in judged for line in batch.lines[roles != Role.DATA]]


CASES = {
    "a total that sums": (SHOPS + "Total,80,24,2\n", [5]),
    "a total whose label others share": (SHOPS + "Total,80,24,1\n", [5]),
    "a total that also averages": (SHOPS + "Grand total:,80,6,1\n", [5]),
    "a total on top": (SHOPS.replace("A,10", "Jumlah,80,24,1\nA,10"), [1]),
    "a rounded total": ("k,x,y\nA,10.2,0\nB,30.2,1\nA,12.1,0\nB,28.1,1\nTotal,80.7,1\n", [5]),
    "beyond rounding": ("k,x,y\nA,10.2,0\nB,30.2,1\nA,12.1,0\nB,28.1,1\nTotal,80.9,1\n", []),
    "shares of 100": ("k,x,y\nA,33,0\nB,33,1\nC,33,0\nTotal,100,1\n", [4]),
    "whole numbers that nearly sum": ("k,x,y\nA,3,0\nB,4,1\nC,5,0\nTotal,13,1\n", []),
    "gains and losses": ("k,x,y\nA,9.25,0\nB,-7.51,1\nC,1.13,0\nTotal,2.87,1\n", [4]),
    "small gains and losses": ("k,x,y\nA,2,0\nB,-2,1\nC,1,0\nTotal,1,1\n", []),
    "a total that does not sum": (SHOPS + "Total,70,,1\n", []),
    "a missing label proves nothing": (SHOPS + "Total,70,,\n", []),
    "only the labels sum": (SHOPS + "Total,11,2,2\n", []),
    "the labels are the only numbers": ("shop,sales\nA,10\nB,30\nC,12\nTotal,52\n", [4]),
    "a flag that sums": ("k,x,y\nA,0,a\nB,1,b\nC,0,a\nTotal,1,b\n", []),
    "the word starts a row above": (SHOPS.replace("A,10", "Total,10") + "Total,70,22,1\n", []),
    "the word starts a row below": (SHOPS + "Total,80,24,1\nTotal,9,1,0\n", []),
    "an early row that sums by chance": ("k,x,y\nA,1,a\nB,2,b\nTotal,3,a\nC,9,b\n", []),
    "subtotals": (
        "k,x,y\nA,1,a\nA,2,b\nA total,3,a\nB,4,b\nB,6,a\nB total,10,a\nC,7,b\nC total,7,b\n"
        "Total,20,a\n",
        [3, 6, 8, 9],
    ),
    "a group with a person named Max": (
        "k,x,y\nA,10,a\nA,20,b\nSum,30,a\nB,40,b\nMax,90,a\nB,60,a\nSum,190,a\n",
        [3, 7],
    ),
    "each figure rounded": ("k,x,y\nA,100,0\nB,200,1\nC,300,0\nTotal,602,1\n", [4]),
    "many decimals": ("k,x,y\nA,1.0000001,0\nB,2.0000001,1\nTotal,3.0100001,1\n", []),
    "a row like the one above": ("k,x,y\nA,7,a\nTotal,7,b\nB,1,a\n", []),
    "a total over a person named Max": (SHOPS + "Max,20,1,0\nTotal,100,25,1\n", [6]),
    "a word in a number column": (AGES + "Average,6,a\nMax,8,b\n", [5, 6]),
    "a word beside another in a number column": (SHOPS + "Total,80,many,\n", [5]),
    "a dose named Max": ("dose,x,y\n10,1,a\n20,2,b\nMax,3,a\nMax,4,b\n", []),
    "a word among dates": ("day,x,y\n2024-01-30,1,a\n2024-01-31,5,b\nTotal,7,a\n", [3]),
    "an average with a label of its own": (SHOPS + "Rata-rata,20,6,0.5\n", [5]),
    "an average whose label others share": (SHOPS + "Average,20,6,1\n", []),
    "a maximum over a total": (SHOPS + "Max,30,15,1\nTotal,80,24,2\n", [5, 6]),
    "a class named Average": ("hours,rating\n2,Poor\n8,Good\n3,Poor\n7,Good\n5,Average\n", []),
    "a class named Total": ("x,z,y\n1,2,a\n2,3,b\n4,1,a\n7,6,Total\n", []),
    "a last row that sums, with no word": ("x,z,y\n0,1,0\n1,0,0\n0,0,0\n1,1,0\n0,0,1\n2,2,1\n", []),
    "a footnote in a number column": (AGES + "BPS 2024,,\n", [5]),
    "footnotes in a text column": (SHOPS + "Source: BPS,,,\nAll shops of the town,,,\n", [5, 6]),
    "a row with only a name": (SHOPS + "Corner shop,,,\n", []),
    "one small sum beside ordinary cells": (
        "k,age,n\nA,61,1\nB,70,2\nC,45,1\nTotal hip,66,4\n",
        [],
    ),
    "two small sums": ("k,n,m,share\nA,1,2,0.3\nB,2,3,0.9\nC,3,1,0.4\nTotal,6,6,0.7\n", [4]),
    "one large sum beside ratios": ("k,n,r\nA,10,2\nB,20,4\nC,45,9\nTotal,75,7.4\n", [4]),
    "doubling": ("k,x\n" + "".join(f"A,{2**n}\n" for n in range(9)) + "Total,512\n", []),
    "a word in the first column, whatever the target": ("y,x\n0,1\n1,2\n1,4\nTotal,7\n", [4]),
    "labels that repeat the one above": ("k,y\n" + "A,1\nTotal,1\nA,-1\nTotal,-1\n" * 2, []),
    "flags that sum again and again": ("k,y\n" + "A,0\nB,1\nTotal,1\n" * 4, []),
    "a total of all shops": (SHOPS + "All shops,80,24,2\n", [5]),
    "a shop named All Saints": (SHOPS + "All Saints,31,5,1\n", []),
    "short results under a blank line": (SHOPS + "\nPeak,30\nArea,80,,\n", [6, 7]),
    "a new shop under a blank line": (SHOPS + "\nC,31,5,\n", []),
    "small subtotals": (
        "r,c,n\nN,a,1\nN,b,2\nN,Total,3\nS,a,4\nS,b,2\nS,Total,6\nW,a,2\nW,b,2\nW,Total,4\n",
        [3, 6, 9],
    ),
    "a mean and its spread": (
        "k,a,b\nA,10,2.5\nB,20,3.5\nC,60,9\nMean,30,5\nSD,26.46,3.5\n",
        [4, 5],
    ),
    "a weighted average under a total": (SHOPS + "Total,80,24,\nAverage,23,7,\n", [5, 6]),
    "sums with no name": (LINE + ",10,20\n", [5]),
    "a last row with no name": (LINE + ",5,10.1\n", []),
    "sums and means under a blank line": (POINTS + "\n10,20\n2.5,5\n", [6, 7]),
    "sums under another name": (LINE + "\nSemua,10,20\n", [6]),
    "more rows under a blank line": (POINTS + "\n10,20.3\n11,22.1\n", []),
    "a cell of two lines is no blank line": ('k,x,y\nA,1,2\n"B\nb",2,4\nC,3,6\n', []),
    "an end marker": (POINTS + ">>>>>End Data<<<<<\n", [5]),
    "an end marker under text": (SHOPS + "[EOF]\n", [5]),
    "notes under several columns": (LINE + ",Last one is a guess,So is this\n", [5]),
    "results under a blank line": (POINTS + "\nSlope,1.94\nOperator,Bob\n", [6, 7]),
    "a second table as wide": (POINTS + "\nt,pressure\n1,5\n2,6\n", [6, 7, 8]),
    "a wider one": (POINTS + "\nSummary\n\nstat,x,y\nlow,1,2\nhigh,4,8\n", [6, 8, 9, 10]),
    "a narrower one": (SHOPS + ",,,\nshop,count,,\nA,2,,\nB,2,,\n", [5, 6, 7, 8]),
    "one of counts under text": ("a,b\nu,x\nv,y\nu,y\n\nb,n,share\nx,1,33%\ny,2,67%\n", [5, 6, 7]),
    "a new value under a blank line": ("c,y\nr,a\ns,b\nr,a\n\nq,c\ns,b\n", []),
    "one of two columns": ("k,n\nA,3\nB,5\nC,4\n\ngrade,count\nu,1\nv,2\n", [5, 6, 7]),
    "a second run": (POINTS + "\nRun 2\nGain,4\nx,y\n5,9.9\n", [6, 7, 8]),
    "the header ends a second table": (POINTS + "\nu,v\n1,1\nx,y\n5,9.9\n", [6, 7, 8]),
    "no label, or no values": (SHOPS + "Max,9,1,\nC,,,\n", []),
    "a sentence that lacks its label": ("text,y\nfine,a\nit was not too bad,\n", []),
}


@pytest.mark.parametrize("case", CASES)
def test_summaries_go_and_data_stays(write, in_blocks_of, case):
    text, expected = CASES[case]
    assert lines_left_out(write(text)) == expected
    in_blocks_of(25, head=1000)
    assert lines_left_out(write(text)) == expected


@pytest.mark.parametrize(
    ("foot", "expected"),
    [
        ("Average,20,6,0.5\nMax,30,15,1\nMin,10,2,0\n", [5, 6, 7]),
        ("Average,20.4,6,0.5\n", []),
        ("Max,30,14,1\n", []),
        ("Max,30,15,1\nC,11,3,0\n", []),
        ("Max,30,,\n", []),
    ],
)
def test_a_statistic_must_close_the_table_and_be_right(write, foot, expected):
    assert lines_left_out(write(SHOPS + foot)) == expected


def test_a_second_table_is_seen_above_a_sheets_many_empty_rows(write):
    assert read(write(POINTS + ",\nt,u\n1,5\n" + ",\n" * 300))["x"] == [1, 2, 3, 4]


def test_flags_prove_no_maximum(write):
    assert lines_left_out(write("name,a,b\nAnn,0,1\nBob,1,0\nMax,1,1\n")) == []


def test_a_footnote_is_no_class(write):
    path = write("kind,x,z\nu,1,2\nv,3,4\nSource: BPS,,\n")
    assert lines_left_out(path) == [3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SHOPS + "Total,many,9,1\n", "'many' is not a number"),
        (LINE + "E,absent,absent\n", "'absent' is not a number"),
        (LINE + "\nE,absent,9\nF,6,12\n", "'absent' is not a number"),
        (POINTS + "5\n", "line 6: the row has 1 cell"),
        (SHOPS + "A\n", "line 6: the row has 1 cell"),
    ],
)
def test_a_damaged_row_is_refused_and_not_left_out(write, text, words):
    with pytest.raises(DataError, match=words):
        read(write(text))


def test_keep_rows_keeps_whatever_could_be_read(write):
    notices = []
    path = write(SHOPS + "Total,80,24,1\nAverage,20,6,\nSource: BPS,,,\n,about ten,,\n")
    assert lines_left_out(path, notices) == [5, 6, 7, 8]
    assert lines_left_out(path, notices, keep_rows=True) == [8]
    assert ["--keep-rows" in notice for notice in dict.fromkeys(notices)] == [True, False]


def ordinary_table(rng):
    """Words such as Total, numbers of several sizes with gaps, and a label."""
    words = rng.sample(WORDS, rng.randint(1, 4)) + rng.sample(["Partial", "Ann", "Shell"], 2)
    makers = [
        lambda: rng.randint(0, 1),
        lambda: rng.randint(1, 9),
        lambda: rng.randint(18, 90),
        lambda: round(rng.gauss(0, 1), 2),
        lambda: round(rng.uniform(0, 500), 1),
        lambda: rng.choice(words),
    ]
    columns = [makers[-1], makers[2], *rng.sample(makers, rng.randint(0, 3))]
    rng.shuffle(columns)
    labels = rng.choice([("yes", "no"), (0, 1), ("Poor", "Average", "Good"), ("Total", "Partial")])
    gaps = rng.choice([0, 0.1])
    rows = [
        ["" if rng.random() < gaps else str(make()) for make in columns] + [str(rng.choice(labels))]
        for _ in range(rng.randint(8, 40))
    ]
    if rng.random() < 0.6:
        place = rng.randrange(len(rows[0]))
        rows.sort(key=lambda row: row[place], reverse=rng.random() < 0.3)
    header = [f"column {place}" for place in range(len(rows[0]))]
    return "\n".join(map(",".join, [header, *rows])), len(rows)


@pytest.mark.parametrize("seed", range(2))
def test_no_ordinary_table_loses_a_row(write, seed):
    rng = random.Random(seed)
    for _ in range(100):
        text, rows = ordinary_table(rng)
        file = open_table(write(text), ReadOptions(threads=1), pytest.fail)
        places = range(len(file.names))
        table = read_table(file, dict.fromkeys(places), lambda notice: None, places[-1])
        assert table.lines.tolist() == list(range(2, rows + 2)), text


SALES = "shop,a,b,c,d,sales\n" + "".join(
    f"{'pq'[n % 2]},{n % 3},{n % 4},{n % 5},{7 * n},{n * n + 0.5}\n" for n in range(8)
)


@pytest.mark.parametrize(
    ("foot", "left_out"),
    [
        ("Total,,,,,144\n", 1),
        ("Total,,,,196,3.25\n", 1),
        (",,,,,144\n", 1),
        (",,,,,144\nSource: tills,,,,,\n", 2),
        ("Total,,,,,144\nMax,2,3,4,49,49.5\nMin,0,0,0,0,0.5\n", 3),
        ("Total,,,,,150\n", 0),
        (",,,,,150\n", 0),
        ("p,1,1,1,1,144\n", 0),
    ],
)
def test_a_quantitys_totals_are_neither_learned_nor_predicted(
    gdcli, write, predict, foot, left_out
):
    path, rows = write(SALES + foot), 8 + foot.count("\n") - left_out
    assert f": {rows} rows" in gdcli("boost", path, "--rounds", 2, "--save", "model.json").stdout
    answered = [bool(row["prediction"]) for row in predict("model.json", path)]
    assert answered == [True] * rows + [False] * left_out


def test_keep_rows_keeps_a_total_with_no_word(gdcli, write):
    assert ": 9 rows" in gdcli("boost", write(SALES + ",,,,,144\n"), "--keep-rows").stdout


MORE_SALES = "p,1,2,3,4,5.5\nq,2,1,0,9,7.5\n"


@pytest.mark.parametrize(
    ("foot", "unanswered"),
    [
        (",,,,,144\n" + MORE_SALES, []),
        ("Max,2,3,4,49,49.5\n" + MORE_SALES, []),
        (",,,,,144\n", [9]),
        (",,,,,144\nSource: tills,,,,,\n", [9, 10]),
        ("Max,2,3,4,49,49.5\nMin,0,0,0,0,0.5\n", [9, 10]),
    ],
    ids=["a sum midway", "a maximum midway", "a sum", "a sum over a note", "two statistics"],
)
def test_the_end_of_a_block_is_not_the_foot_of_the_table(
    model_of, write, predict, in_blocks_of, foot, unanswered
):
    model, path = model_of(SALES, "--rounds", 2), write(SALES + foot)
    for size in (1, 20, 45, 1000):
        in_blocks_of(size)
        rows = enumerate(predict(model, path), 1)
        assert [number for number, row in rows if not row["prediction"]] == unanswered, size


@pytest.mark.parametrize(("figure", "is_total"), [(19900, True), (250, False)])
def test_a_long_tables_total_is_known_by_its_size(
    write, in_blocks_of, monkeypatch, figure, is_total
):
    monkeypatch.setattr(row_rules, "_NEARBY_ROWS", 60)
    path = write("k,x,y\n" + "".join(f"A,{n},u\n" for n in range(200)) + f"Total,{figure},u\n")
    for size in (100, 700, 10_000):
        in_blocks_of(size)
        assert lines_left_out(path) == [201] * is_total, size


def test_predict_writes_every_row_under_the_header(model_of, write, predict):
    text = "x,y\ncm,kg\n1,2.1\n2,3.9\n3,6.2\n\nstat,x,y\nlow,1,2\n"
    rows = predict(model_of("x,y\n1,a\n3,b\n"), write(text))
    assert [(row["x"], row["y"], row["prediction"]) for row in rows] == [
        ("cm", "kg", ""),
        ("1", "2.1", "a"),
        ("2", "3.9", "b"),
        ("3", "6.2", "b"),
        ("stat", "x,y", ""),
        ("low", "1,2", ""),
    ]


def test_a_first_row_whose_only_cell_is_missing_is_predicted(model_of, write, predict):
    rows = predict(model_of("1,a\n3,b\n"), write('""\n1\n3\n'))
    assert [row["prediction"] for row in rows][1:] == ["a", "b"]


def test_a_first_row_of_dashes_is_data(gdcli, model_of, write, predict):
    model, path = model_of(AGES), write("name,age,pay\nAnn,-,-\nBob,20,5\nCy,50,8\n")
    assert "--missing" in gdcli.refusal("predict", model, path, code=1)
    assert all(row["prediction"] for row in predict(model, path, "--missing", "-"))
