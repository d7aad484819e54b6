import threading

import pytest

from gdcli.data.options import ReadOptions
from gdcli.data.table import open_table
from gdcli.errors import UsageError
from tests.support import read


def test_words_stand_for_signs_and_one_item_for_a_list():
    given = ReadOptions(delimiter="tab", decimal="Comma", missing=-999, text="zip", encoding="L1")
    assert given == ReadOptions(
        delimiter="\t", decimal=",", missing=("-999",), text=("zip",), encoding="iso8859-1"
    )
    assert ReadOptions(decimal="point", missing=["-", 0]).missing == ("-", "0")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("delimiter", "a"),
        ("delimiter", ";;"),
        ("delimiter", '"'),
        ("header", "yes"),
        ("skip", -1),
        ("decimal", ";"),
        ("date_order", "ydm"),
        ("encoding", "zlib"),
        ("keep_rows", 2),
        ("threads", 0),
    ],
)
def test_bad_options_are_refused_by_name(name, value):
    with pytest.raises(UsageError, match=f"--{name.replace('_', '-')} needs"):
        ReadOptions(**{name: value})


def test_an_option_that_does_not_apply_is_mentioned(write):
    notices = []
    read(write("x,y\n1,a\n"), notices, sheet="Data", skip=0)
    read({"x": [1]}, notices, skip=0)
    assert notices == ["--sheet has no effect on table.csv.", "--skip has no effect on the table."]


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_limit_the_reader(threads):
    file = open_table({"x": [1]}, ReadOptions(threads=threads), pytest.fail)
    together = threading.Barrier(threads, timeout=60)
    workers = set(file.map(lambda _: (together.wait(), threading.current_thread())[1], range(12)))
    assert len(workers) == threads
    assert (threading.current_thread() in workers) == (threads == 1)


def test_a_name_is_found_exactly_or_else_loosely():
    file = open_table({"Bill Length": [1], "a b": [1], "a_b": [1]}, ReadOptions(), pytest.fail)
    assert list(map(file.find, ["bill_length", "a_b", "a b", "bill"])) == [0, 2, 1, None]


def test_repeated_lists_add_up(gdcli, write):
    path = write("u,v,w,z,y\n1,1,01,-,a\n2,2,1,9,b\n")
    flags = [
        "--drop",
        "u",
        "--drop",
        "v",
        "--text",
        "w",
        "--text",
        "y",
        "--missing",
        "-",
        "--missing",
        "0",
    ]
    found = gdcli.json("boost", path, *flags)["features"]
    assert [(f["name"], f["kind"], f["missing"]) for f in found] == [
        ("w", "text", 0),
        ("z", "number", 1),
    ]


def test_a_missing_number_may_be_written_with_decimals(write, model_of, predict):
    path = write("x;y\n1,5;a\n-999,00;b\n-999;b\n-999,5;a\n")
    assert read(path, missing=-999)["x"] == [1.5, None, None, -999.5]
    model = model_of("x,y\n1,a\n-999,b\n2,a\n9,b\n", "--missing", -999)
    assert [row["prediction"] for row in predict(model, write("x\n-999.0\n1\n"))] == ["b", "a"]
