import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import gdcli as library
from gdcli.boosting.model import Calibration
from gdcli.cli.show import show
from gdcli.errors import DataError, UsageError
from gdcli.trees.tree import MAX_DEPTH
from tests.models import KINDS, save_random_model


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_sqlite(query, table, name="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, table))})")
        insert = f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * len(table))})"
        database.executemany(insert, zip(*table.values(), strict=True))
        return as_columns(database.execute(query))


def in_duckdb(query, table, name="data"):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register(name, pa.table(table))
        return as_columns(database.execute(query))


def as_columns(cursor):
    names = [name for name, *_ in cursor.description]
    return dict(zip(names, map(list, zip(*cursor.fetchall(), strict=True)), strict=True))


def assert_as_predict(results, path):
    for name, expected in library.load("model.json").predict(path).to_pydict().items():
        is_text = isinstance(expected[0], str)
        assert results[name] == (expected if is_text else pytest.approx(expected, abs=1e-12)), name


MODELS = {kind: (*shape, {}) for kind, shape in KINDS.items()} | {
    "capped, with a cutoff": (2, 0, {"calibration": Calibration(0.9, 0.9), "cutoff": 0.25}),
    "a cutoff above the cap": (2, 0, {"calibration": Calibration(2, 0.8), "cutoff": 0.9}),
    "a cutoff below the cap": (2, 0, {"calibration": Calibration(2, 0.8), "cutoff": 0.1}),
    "many classes, capped": (4, 0, {"calibration": Calibration(900, 0.8)}),
    "many classes of format 1": (4, 0, {"calibration": Calibration(link="logistic")}),
    "tied classes": (12, 0, {"rounds": 2}),
    "the deepest trees": (0, MAX_DEPTH, {"rounds": 2}),
}


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
@pytest.mark.parametrize(("classes", "depth", "changes"), MODELS.values(), ids=MODELS)
def test_the_query_gives_predicts_answers(gdcli, run, classes, depth, changes):
    table = save_random_model(classes, depth, **changes)
    results = run(gdcli("show", "model.json", "--format", "sql").stdout, table)
    assert {name: results[name] for name in table} == table
    assert_as_predict(results, "rows.csv")


def test_more_trees_than_a_database_can_nest():
    table = save_random_model(0, 2, rounds=1010, rows=5)
    assert_as_predict(in_sqlite(library.load("model.json").to_sql(), table), "rows.csv")


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
def test_money_and_dates_are_taken_as_typed_and_text_in_any_case(gdcli, model_of, run):
    table = {
        "paid\nout": [5, 1200, 5, 5, 5, None],
        "on": ["2024-01-30", "2024-01-30", "2024-01-31", "2024-01-30", "2024-01-30", "2024-01-02"],
        "at": ["09:00:00", "09:00:00", "09:00:00", "17:30:00", "09:00:00", "09:00:00"],
        "city": ["Oslo", "oslo", "OSLO ", "Oslo", "Rome", "Oslo"],
    }
    lines = [
        f"{'' if paid is None else f'${paid}'},{on},{at},{city},{label}\n"
        for paid, on, at, city, label in zip(*table.values(), "abbbba", strict=True)
    ]
    model_of('"paid\nout",on,at,city,y\n' + "".join(lines))
    query = gdcli("show", "model.json", "--format", "sql", "--table", "my; table").stdout
    assert '--   "paid\\nout": a number, 12 for $12\n--   "on": a date' in query
    assert run(query, table, "my; table")["prediction"] == list("abbbba")


@pytest.mark.parametrize(("classes", "winner"), [("ab", "b"), ("abc", "a")])
def test_rounding_breaks_no_tie(model_of, write, classes, winner):
    model_of("x,y\n" + "".join(f"{x},{name}\n" for x, name in enumerate(classes)))
    document = json.loads(Path("model.json").read_text())
    # In floats, the sum of these is a little under 0.
    votes = ((-1, 0.1 * 2**30), (-1, 0.2 * 2**30), (1, 0.3 * 2**30))
    always = {"feature": None, "threshold": None, "category": None, "missing": "above"}
    rounds = [always | {"alpha": a, "polarity": v, "votes": [v, -v, -v]} for v, a in votes]
    model = library.load(write(json.dumps(document | {"rounds": rounds, "profile": []}), "m.json"))
    assert in_sqlite(model.to_sql(), {"x": [1]})["prediction"] == [winner]
    assert model.predict({"x": [1]})["prediction"].to_pylist() == [winner]


def test_a_column_that_the_table_lacks_is_an_error_and_no_string(model_of):
    query = library.load(model_of("x,y\n1,a\n9,b\n")).to_sql()
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(query, {"z": [1]})


def test_control_codes_reach_a_file_but_no_terminal(gdcli, model_of, monkeypatch):
    model = model_of("c,y\n" + "a\x1b[2Jz,p\nb,q\n" * 2)
    query = gdcli("show", model, "--format", "sql").stdout
    assert in_sqlite(query, {"c": ["a\x1b[2Jz", "b"]})["prediction"] == ["p", "q"]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with pytest.raises(UsageError, match="control code"):
        show([model, "--format", "sql"], standalone_mode=False)
    with pytest.raises(DataError, match="NUL"):
        library.load(model).to_sql("a\0b")


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
@pytest.mark.parametrize(
    ("trained", "cells", "expected"),
    [
        (["True", "False"], [True, False], "ab"),
        (["No", "Yes"], [1, 0], "ba"),
        (["Month-to-month", "Two year"], ["month to month", "TWO_YEAR", "twoyear"], "abb"),
        (["v1-2", "v12"], ["v1-2", "v12", "v1 2"], "aba"),
        (["École", "Öl"], ["ÉCOLE", "école", "öl"], "aab"),
    ],
)
def test_text_is_matched_as_predict_matches_it(model_of, run, trained, cells, expected):
    rows = "".join(f"{value},{'ab'[place > 0]}\n" for place, value in enumerate(trained))
    model = library.load(model_of("x,y\n" + rows * 2))
    assert model.predict({"x": cells})["prediction"].to_pylist() == list(expected)
    assert run(model.to_sql(), {"x": cells})["prediction"] == list(expected)
