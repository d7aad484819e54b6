from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from gdcli.data import sources
from gdcli.data.columns import Form
from gdcli.data.options import ReadOptions
from gdcli.data.table import open_table, read_table
from gdcli.errors import DataError, UsageError
from tests.support import cells, read, shell

TABLE = {"x": [1.234, None, 2.345], "y": ["a", None, "b"], "n": [1, 2, 3]}
NOON = datetime(2024, 1, 31, 12)
SECONDS = NOON.replace(tzinfo=UTC).timestamp()


def column(values, reading=None, **options):
    file = open_table({"x": values, "n": range(len(values))}, ReadOptions(**options), pytest.fail)
    return read_table(file, {0: reading}, lambda notice: None).columns[0]


def parquet_file(table):
    parquet.write_table(pa.table(table), "table.parquet")
    return Path("table.parquet")


SOURCES = {
    "a mapping": lambda: TABLE,
    "NumPy": lambda: TABLE | {"x": np.array(TABLE["x"], float), "n": np.arange(1, 4)},
    "pyarrow": lambda: pa.table(TABLE),
    "a reader that runs once": lambda: pa.table(TABLE).to_reader(1),
    "pandas": lambda: pd.DataFrame(TABLE, index=[7, 3, 3]),
    "categories": lambda: pd.DataFrame(TABLE).astype({"y": "category"}),
    "string views": lambda: pa.table(TABLE | {"y": pa.array(TABLE["y"], pa.string_view())}),
    "DuckDB": lambda: duckdb.from_arrow(pa.table(TABLE)),
    "Parquet": lambda: parquet_file(TABLE),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_source_gives_the_same_table_whatever_the_decimal_mark(source):
    assert read(SOURCES[source](), decimal="comma") == TABLE


STORED = {
    "32-bit floats": (
        pa.array([0.7, 123456.7, 1e-5], pa.float32()),
        [0.7, 123456.7, 1e-5],
        "number",
    ),
    "decimals": ([Decimal("0.7"), Decimal("1234.567")], [0.7, 1234.567], "number"),
    "large whole numbers": (pa.array([2**63], pa.uint64()), [2.0**63], "number"),
    "nanoseconds": (pa.array([1_500_000_000], pa.duration("ns")), [1.5], "number"),
    "microseconds": ([timedelta(minutes=2), None], [120, None], "number"),
    "days": (np.array([2, "NaT"], "m8[D]"), [172_800, None], "number"),
    "months": (np.array(["1970-02", "2370-01"], "M8[M]"), [2_678_400, 12_622_780_800], "date"),
    "dates": ([date(1970, 1, 3), date(1, 1, 1)], [172_800, -62_135_596_800], "date"),
    "midnights": ([datetime(1970, 1, 3)], [172_800], "date"),
    "moments": ([NOON], [SECONDS], "datetime"),
    "a zone": (pa.array([int(SECONDS)], pa.timestamp("s", "+07:00")), [SECONDS], "datetime"),
    "times": ([time(1, 0, 30)], [3630], "time"),
    "dates beside moments": ([date(1970, 1, 2), NOON], [86_400, SECONDS], "datetime"),
    "numbers beside text": ([1.234, "2,5", "NA", 3], [1.234, 2.5, None, 3], "number"),
    "strings": (["Rp15.000", "Rp500"], [15_000, 500], "number"),
}


@pytest.mark.parametrize("case", STORED)
def test_stored_values_keep_their_types(case):
    values, expected, scale = STORED[case]
    found = column(values)
    assert (cells(found), found.form.scale) == (expected, scale)


def test_32_bit_floats_keep_their_order():
    values = np.random.default_rng(0).integers(1, 2**31 - 2**24, 2000, np.int32)
    floats = np.unique([values, values + 1]).view(np.float32)
    assert column(floats).values.astype(np.float32).tolist() == floats.tolist()


def test_options_apply_to_strings_and_stand_ins_to_numbers():
    assert cells(column(["1.200", "3.400"], decimal=",")) == [1200, 3400]
    assert cells(column([1.0, -999.0], missing=-999)) == [1, None]
    assert cells(column([81234567890.0, None], text="x")) == ["81234567890", None]
    assert cells(column([True, False])) == ["true", "false"]


def test_a_trained_form_decides_how_stored_values_count():
    assert cells(column([NOON], Form("date"))) == [SECONDS - 43_200]
    assert cells(column([timedelta(seconds=2)], Form(raw_durations=True))) == [2_000_000]
    for values, form in (([0.45], Form(suffix="%")), ([NOON], Form()), ([5], Form("date"))):
        with pytest.raises(DataError, match="row 1, column 'x'"):
            column(values, form)


def test_batches_with_and_without_a_clock_make_one_column(monkeypatch):
    monkeypatch.setattr(sources, "_CELLS_PER_BATCH", 1)
    monkeypatch.setattr(sources, "_FEWEST_ROWS", 1)
    found = column([datetime(1970, 1, 2), None, NOON])
    assert (cells(found), found.form.scale) == ([86_400, None, SECONDS], "datetime")


def test_a_stored_measurement_is_not_read_by_the_decimal_mark():
    file = open_table({"y": [1.234, 2.5e-7]}, ReadOptions(decimal=","), pytest.fail)
    table = read_table(file, {0: None}, pytest.fail, 0, lambda values, _: values.max() < 3)
    assert cells(table.columns[0]) == [1.234, 2.5e-7]


def test_a_frame_with_mixed_cells_and_a_repeated_name():
    frame = pd.DataFrame([[1.5, "a"], ["?", 7], [2, "b"]], columns=["x", "x"])
    assert read(frame) == {"x": [1.5, None, 2], "x_2": ["a", "7", "b"]}


def test_a_frames_mixed_cells_do_not_take_the_type_of_the_first():
    assert read(pd.DataFrame({"x": [date(1970, 1, 2), NOON]})) == {"x": [86_400, SECONDS]}
    for mixed in ([date(1970, 1, 2), 5, date(1970, 1, 3)], [1.5, True, 2.5]):
        with pytest.raises(DataError, match=r"row 2, column 'x': '(5|true)' is not a"):
            read(pd.DataFrame({"x": mixed}))


def as_parquet(frame):
    frame.to_parquet("table.parquet")
    return "table.parquet"


WAYS = pytest.mark.parametrize("way", [pd.DataFrame, as_parquet, dict])


@WAYS
def test_categories_of_numbers_are_text(way):
    frame = pd.DataFrame({"x": pd.Categorical([3, 10, None]), "n": [3, 10, 1]})
    assert read(way(frame)) == {"x": ["3", "10", None], "n": [3, 10, 1]}


def test_categories_as_polars_gives_them():
    labels = pa.array(["7", "3"], pa.string_view())
    column = pa.DictionaryArray.from_arrays(pa.array([1, None, 0], pa.uint32()), labels)
    assert read(pa.table({"x": column, "n": [1, 2, 3]}))["x"] == ["3", None, "7"]


@pytest.mark.parametrize("way", [pd.DataFrame, as_parquet])
def test_an_evenly_spaced_index_is_a_column_if_it_has_a_name(way):
    frame = pd.DataFrame({"y": [1, 2, 4]}, pd.RangeIndex(10, 0, -4))
    assert read(way(frame)) == {"y": [1, 2, 4]}
    assert read(way(frame.rename_axis("t"))) == {"t": [10, 6, 2], "y": [1, 2, 4]}


def test_a_named_index_stays_beside_mixed_cells():
    assert read(pd.DataFrame({"y": [1, "?"]}).rename_axis("t")) == {"t": [0, 1], "y": [1, None]}


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "2M", "W", "W-WED", "D", "min"])
@WAYS
def test_a_period_is_its_start(way, frequency):
    periods = pd.PeriodIndex(["1961-05-17 10:30", "2024-03-14", None], freq=frequency)
    starts = [period.start_time.timestamp() for period in periods[:2]]
    assert read(way(pd.DataFrame({"p": periods, "n": 1})))["p"] == [*starts, None]


def test_the_command_reads_periods_without_pandas():
    months = pd.period_range("2024-01", periods=4, freq="M")
    as_parquet(pd.DataFrame({"month": months, "y": list("aabb")}))
    assert "month >= 2024-02-16" in shell("gdcli boost table.parquet --format text").stdout


@pytest.mark.parametrize("way", [pd.DataFrame, dict])
@pytest.mark.parametrize("edges", [[0, 10, 20], [0.5, 2, 20]])
def test_bands_are_spelled_as_pandas_shows_them(way, edges):
    bands = pd.cut([1, 15, 99], edges, right=edges[0] == 0)
    frame = pd.DataFrame({"band": bands, "n": 1})
    assert read(way(frame))["band"] == [*map(str, bands[:2]), None]


def test_duckdbs_intervals_are_durations():
    query = "select unnest([interval 90 minute, interval '1 month 2 days', null]) x, 1 n"
    assert read(duckdb.sql(query))["x"] == [5400, 32 * 86_400, None]


def test_far_dates_in_sparks_format_do_not_wrap():
    table = pa.table({"x": [datetime(9999, 12, 31), datetime(1, 1, 1)]})
    parquet.write_table(table, "table.parquet", use_deprecated_int96_timestamps=True)
    assert read("table.parquet")["x"] == [253_402_214_400, -62_135_596_800]


def test_a_named_index_is_never_the_default_target(gdcli):
    frame = pd.DataFrame({"label": [0, 0, 1, 1], "x": [1, 2, 3, 4], "y": list("abab")})
    frame.set_index("label").to_parquet("table.parquet")
    assert gdcli.json("boost", "table.parquet", "--rounds", 1)["target"] == "y"


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ({}, DataError, "no columns"),
        ({"x": []}, DataError, "no rows"),
        ({"x": [1, 2], "y": [1]}, DataError, "'y' has 1 row, but 'x' has 2"),
        ({"x": "abc"}, DataError, "not a list"),
        ({"x": {0: 1.5}}, DataError, "not a list"),
        ({"x": np.ones((2, 2))}, DataError, "not a list"),
        ({"x": [1.0, 2.0, float("inf")]}, DataError, "row 3, column 'x': 'inf'"),
        ([[1, 2]], UsageError, "from a list"),
        (pa.chunked_array([[1]]), DataError, "cannot be read"),
        (pd.Series([1, 2]), DataError, "cannot be read"),
    ],
)
def test_refusals(source, error, words):
    with pytest.raises(error, match=words):
        read(source)


def test_a_table_that_fails_to_export_is_refused_with_its_own_reason():
    class Unexportable:
        columns = ("x", "y")

        def __arrow_c_stream__(self, requested_schema=None):
            raise ValueError("the query was closed")

    with pytest.raises(DataError, match="the query was closed"):
        read(Unexportable())
