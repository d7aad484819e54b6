import csv
import io
import json
import sqlite3
import sys
from pathlib import Path

import pytest

import gdcli as library
from gdcli.boosting.losses import LOG, POISSON
from gdcli.boosting.model import Calibration
from gdcli.cli.show import show
from gdcli.errors import DataError, UsageError
from gdcli.trees.tree import MAX_DEPTH
from tests.databases import FAILURES, in_sqlite
from tests.models import KINDS, save_random_model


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
    "scores whose powers overflow": (2, 0, {"calibration": Calibration(9000)}),
    "counts": (0, 2, {"loss": POISSON, "start": (0.5,)}),
    "log loss": (3, 2, {"loss": LOG, "start": (0.5, -1.0, 0.25)}),
    "tied classes": (12, 0, {"rounds": 2}),
    "the deepest trees": (0, MAX_DEPTH, {"rounds": 2}),
}


@pytest.mark.parametrize(("classes", "depth", "changes"), MODELS.values(), ids=MODELS)
def test_the_query_gives_predicts_answers(gdcli, run, classes, depth, changes):
    table = save_random_model(classes, depth, **changes)
    results = run(gdcli("show", "model.json", "--format", "sql").stdout, table)
    assert {name: results[name] for name in table} == table
    assert_as_predict(results, "rows.csv")


def test_many_deep_trees_can_be_a_subquery_in_sqlite():
    table = save_random_model(0, MAX_DEPTH, rounds=30, rows=20)
    query = library.load("model.json").to_sql().removesuffix(";")
    assert_as_predict(in_sqlite(f"SELECT * FROM ({query})", table), "rows.csv")


def test_more_trees_than_a_database_can_nest():
    table = save_random_model(0, 2, rounds=1010, rows=5)
    assert_as_predict(in_sqlite(library.load("model.json").to_sql(), table), "rows.csv")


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
    flags = "--format", "sql", "--table", "my; table", "--dialect", run.dialect
    query = gdcli("show", "model.json", *flags).stdout
    assert '-- In "paid\\nout", 12 stands for $12.\n' in query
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


@pytest.mark.parametrize(
    ("trained", "cells", "expected"),
    [
        (["True", "False"], [True, False], "ab"),
        (["t", "f"], [True, False], "ab"),
        (["Acme Inc", "B"], ["acme  inc", "ACME INC.", " Acme Inc\t", "b"], "aaab"),
        (["MonthToMonth", "Two year"], ["month_to-month", "two year"], "ab"),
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


def model_that_tells_apart(model_of, cells, *flags):
    """Each cell gets a prediction of its own, so that no misreading goes unseen."""
    text = io.StringIO()
    rows = [(cell, "k", 1.5 * place) for place, cell in enumerate(cells)]
    csv.writer(text).writerows([("x", "same", "y"), *rows * 2])
    options = (
        "--task",
        "regression",
        "--depth",
        "6",
        "--rounds",
        "3",
        "--lr",
        "1",
        "--features",
        "x",
    )
    return library.load(model_of(text.getvalue(), *options, *flags))


def assert_read_alike(run, model, cells, dialect, typed=None, sql_type="TEXT"):
    expected = model.predict({"x": cells})["prediction"].to_pylist()
    table = {"x": typed or cells}
    found = run(model.to_sql(dialect=dialect), table, types={"x": sql_type})["prediction"]
    assert found == pytest.approx(expected, abs=1e-9)
    assert len(set(expected)) > 1


WRITTEN = {
    "numbers": (["9", "10", " 2.5 ", "-1e3", "+.5", "1E-2", "", " ", "NA", "#N/A", "."], []),
    "money": (["$1,200.50", "$5", "($3.00)", "-$7", "$1,000,000", "12", "null"], []),
    "per cent": (["45%", "4.5%", "−3%"], []),
    "decimal commas": (["€72,42", "€1.200,5", "€1.300", "3,5", "7", "1 400,25"], []),
    "stand-ins": (
        ["1", "-999", "-999.0", "3", "none", "-1000"],
        ["--missing=-999", "--missing=none"],
    ),
    "dates": (["2024-01-31", "2024/02/01", "2023-12", "n/a"], []),
    "days first": (["31/01/2024", "1/2/2024", "03.02.2024", "4-12-2023", "2024-03-05"], []),
    "months first": (["01/31/2024", "2/1/2024", "12/4/2023"], []),
    "grades": (["A", "A-", "A+", "B", "a", ""], []),
    "bands": (["1-2", "12", "-5", "5", "5.0", "many", "lots", "?"], []),
    "blood groups": (["AB-", "AB", "ab+", "Rh null"], []),
    "regions": (["EU", "NA", "APAC", "", "n/a"], []),
    "exact text": (["Yes", "yes", "NA", "null", ""], ["--text", "x"]),
}


@pytest.mark.filterwarnings("ignore:.*empty row")
@pytest.mark.parametrize(("cells", "flags"), WRITTEN.values(), ids=WRITTEN)
def test_a_table_loaded_as_text_is_read_as_predict_reads_it(model_of, run, cells, flags):
    model = model_that_tells_apart(model_of, cells, *flags)
    for dialect in (None, run.dialect):
        assert_read_alike(run, model, cells, dialect)


MOMENTS = {
    "zones": ["2024-01-01T05:00:00+07:00", "2024-01-01T00:30:00Z", "2023-12-31 23:00:00"],
    "fractions": ["2024-01-01 10:00:00.25", "2024-01-01 10:00:00.75", "2024-01-01"],
    "days first": ["31/01/2024 10:00", "1/2/2024 09:30", "1/2/2024 11:30"],
    "times": ["9:30", "10:15:30", "23:00"],
}


@pytest.mark.parametrize("cells", MOMENTS.values(), ids=MOMENTS)
def test_times_of_day_need_a_dialect_and_are_compared_in_utc(model_of, run, cells):
    model = model_that_tells_apart(model_of, cells)
    assert_read_alike(run, model, cells, run.dialect)
    with pytest.raises(UsageError, match="times of day"):
        model.to_sql()


def test_a_typed_moment_is_not_read_in_the_sessions_zone(model_of, run):
    cells = [f"2024-01-01 {hour:02}:00:00+00:00" for hour in (1, 5, 20)]
    model = model_that_tells_apart(model_of, cells)
    assert_read_alike(run, model, cells, run.dialect, sql_type="TIMESTAMPTZ")


@pytest.mark.parametrize("sql_type", ["FLOAT4", "DOUBLE PRECISION", "DECIMAL(9, 3)"])
def test_a_number_on_a_threshold_is_on_it_in_any_type(model_of, run, sql_type):
    model = model_that_tells_apart(model_of, ["0.2", "0.4", "0.6", "0.8", "1.0"])
    for dialect in (None, run.dialect):
        cells = [0.3, 0.5, 0.7, 0.9]
        assert_read_alike(run, model, cells, dialect, sql_type=sql_type)


def test_a_float_keeps_its_last_digit(model_of, run):
    model = model_that_tells_apart(model_of, ["-1", "2"])
    for dialect in (None, run.dialect):
        cells = [0.49999999999999994, 0.5]
        assert_read_alike(run, model, cells, dialect, sql_type="DOUBLE PRECISION")


def test_booleans_count_as_zeros_and_ones(model_of, run):
    model = model_that_tells_apart(model_of, ["0", "1"])
    assert_read_alike(run, model, [True, False], None, sql_type="BOOLEAN")


def test_only_a_dialect_tells_a_thousand_in_text_from_a_typed_fraction(model_of, run):
    model = model_that_tells_apart(model_of, ["1,5", "1.000,5", "2.000,5"])
    assert_read_alike(run, model, ["1.234", "2,5"], run.dialect)
    assert_read_alike(run, model, [1.234, 1900.5], run.dialect, sql_type="DOUBLE PRECISION")
    with pytest.raises(FAILURES):
        run(model.to_sql(), {"x": ["1.234"]})


@pytest.mark.parametrize(
    ("trained", "strays"),
    [
        (["1.5", "3"], ["abc", "-", "1.2.3", "1,5", "5 kg"]),
        (["2024-01-31", "2024-03-01"], ["soon", "20240131", "01/02/24"]),
    ],
)
def test_a_cell_that_cannot_be_read_stops_the_query(model_of, run, trained, strays):
    model = model_that_tells_apart(model_of, trained)
    for stray in strays:
        with pytest.raises(FAILURES):
            run(model.to_sql(), {"x": [stray]})
        with pytest.raises(FAILURES, match="x cannot be read as"):
            run(model.to_sql(dialect=run.dialect), {"x": [stray]})


def test_a_table_may_name_its_schema(model_of, run):
    model, table = library.load(model_of("x,y\n1,a\n9,b\n")), {"x": [9]}
    for given, name in (("leads", "leads"), ('"leads.2024"', "leads.2024")):
        query = model.to_sql(f"{run.schema}.{given}")
        assert run(query, table, name)["prediction"] == ["b"]
    with pytest.raises(UsageError, match="--table needs"):
        model.to_sql("sales.")


@pytest.mark.parametrize("dialect", [None, "postgres"])
def test_postgres_adds_floats_and_not_its_slow_decimals(postgres, dialect):
    table = save_random_model(0, 2)
    query = library.load("model.json").to_sql(dialect=dialect)
    assert {type(value) for value in postgres(query, table)["prediction"]} == {float}
