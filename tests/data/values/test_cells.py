from datetime import UTC, datetime

import pyarrow as pa
import pytest

from gdcli.data.columns import Form
from gdcli.errors import DataError
from tests.support import read


@pytest.fixture
def column(write):
    def column(cells, delimiter=";", beside="7", notices=None, **options):
        rows = [f'"{cell}"{delimiter}"{beside}"' for cell in cells.split("|")]
        return read(write("\n".join([f"x{delimiter}other", *rows])), notices, **options)["x"]

    return column


def moment(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("12,5|3", [12.5, 3]),
        ("1.200,5|1.200", [1200.5, 1200]),
        ("1,200.5|1,200", [1200.5, 1200]),
        ("1.200|1.200.000", [1200, 1_200_000]),
        ("1,200|0,125", [1.2, 0.125]),
        ("1.200|950", [1200, 950]),
        ("1\xa0234,5|1'000", [1234.5, 1000]),
        ("12,34,567|5", [1_234_567, 5]),
        ("$12.00|-$3.50|($1,000.00)|4", [12, -3.5, -1000, 4]),
        ("Rp 15.000|Rp500|Rp. 2.000,-", [15_000, 500, 2000]),
        ("Rp 5|Rp -|Rp-", [5, 0, 0]),
        ("45%|7,5 %|0", [45, 7.5, 0]),
        ("−2|3-|+4|1e3|.5", [-2, -3, 4, 1000, 0.5]),
        ("1|.|.|2", [1, None, None, 2]),
        ("'1'|'-2.5'|3", [1, -2.5, 3]),
        ("820.50 DR|$40.00 CR|5Dr", [-820.5, 40, -5]),
        ("'-820.5|40|'+2", [-820.5, 40, 2]),
        ("1.0000D+00|-2.41d-01", [1, -0.241]),
        ("€5|6 €", [5, 6]),
        ("1||?|na|N/A|NaN|NULL|#DIV/0!", [1, *[None] * 7]),
    ],
)
def test_numbers(column, cells, values):
    assert column(cells) == values


def test_what_settles_three_digits_after_a_mark(column):
    assert column("1.200", beside="0,5") == column("1,200", beside="0.5") == [1200]
    assert column("1,200", beside="0,5") == column("1,200", decimal=",") == [1.2]
    assert column("1,200", delimiter=",") == [1200]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        ("2024-01-31|2024-02-01", (2024, 1, 31)),
        ("2024-01-31T10:30:00+07:00|2024-02-01 00:00", (2024, 1, 31, 3, 30)),
        ("01/02/2024|31/01/2024", (2024, 2, 1)),
        ("1/2/24 1:05 PM|1/31/24 12:00 AM", (2024, 1, 2, 13, 5)),
        ("01.02.2024|13.02.2024", (2024, 2, 1)),
        ("17 Agustus 2024|1 Jan 2025", (2024, 8, 17)),
        ("Jan 31, 2024|Feb 1, 2024", (2024, 1, 31)),
        ("13/01/2024 08.30|14/01/2024 09.00", (2024, 1, 13, 8, 30)),
        ("Senin, 15 Januari 2024|NaT", (2024, 1, 15)),
        ("15/03/55|20/04/39", (1955, 3, 15)),
        ("2024/03/14 4:15:09 PM GMT+5:30", (2024, 3, 14, 10, 45, 9)),
        ("2024/03/14 12:15:09 AM GMT-0:30", (2024, 3, 14, 0, 45, 9)),
        ("2024/03/14 4:15:09\u202fPM EST", (2024, 3, 14, 21, 15, 9)),
        ("2024-02-29 10:00:01.25Z|9999-12-31", (2024, 2, 29, 10, 0, 1, 250_000)),
        ("Jan-24|Feb-24", (2024, 1, 1)),
        ("2024-03|2024-04", (2024, 3, 1)),
        ("13:45|9:00:30", (1970, 1, 1, 13, 45)),
    ],
)
def test_dates(column, cells, first):
    assert column(cells)[0] == moment(*first)


@pytest.mark.parametrize(
    ("cells", "place", "option"),
    [
        ("1|about 12|3", "line 3, column 'x': 'about 12'", "--missing"),
        ("1|2|inf", "line 4, column 'x': 'inf'", "--text"),
        ("1|Inf|-inf|2", "line 3, column 'x': 'Inf'", "--missing"),
        ("kg|1|2", "line 2, column 'x': 'kg'", "--text"),
        ("1|" * 38 + "a|b", "line 40, column 'x': 'a'", "--text"),
        ("5|1,200", "line 3, column 'x': '1,200'", "--decimal"),
        ("1.5|2.5|3,5", "line 4, column 'x': '3,5'", "--decimal"),
        ("45%|0.3", "line 3, column 'x': '0.3'", "--text"),
        ("$4|$5|€6", "line 4, column 'x': '€6'", "--text"),
        ("01/01/2024|01/02/2024", "line 3, column 'x': '01/02/2024'", "--date-order"),
        ("2024-01-31|2024-02-30|2024-03-01", "line 3, column 'x': '2024-02-30'", "--text"),
    ],
)
def test_doubts_are_refused_by_line_column_and_cell(column, cells, place, option):
    with pytest.raises(DataError) as raised:
        column(cells)
    assert place in raised.value.message
    assert option in raised.value.hint


@pytest.mark.parametrize(
    "cell",
    [
        "1D2",
        "inf",
        "1234-05",
        "5551-12-12",
        "1.2.10",
        "9:00-5:00",
        "25:00",
        "13:00 PM",
        "1 Foo 2024",
        "2023-02-29",
    ],
)
def test_what_is_no_date_is_text(column, cell):
    assert column(cell) == [cell]


def test_options_settle_doubt(column):
    assert column("01/02/2024", date_order="mdy") == [moment(2024, 1, 2)]
    assert column("1|-|-999|2", missing=("-", "-999")) == [1, None, None, 2]


def test_many_strays_make_codes_and_are_mentioned(column):
    notices = []
    assert column("1|2|3|A1|B2", notices=notices) == ["1", "2", "3", "A1", "B2"]
    assert "read as text" in notices[0]


@pytest.mark.parametrize(
    "cells", ["|".join(f"{n} kg" for n in range(12)), "2024-01-01|" * 4 + "soon|later"]
)
def test_text_that_looks_ordered_is_mentioned(column, cells):
    notices = []
    assert column(cells, notices=notices) == cells.split("|")
    assert "read as text" in notices[0]


def test_codes_are_not_taken_for_measurements(column):
    notices = []
    assert column("|".join(f"{n}-VHVEG" for n in range(12)), notices=notices)[0] == "0-VHVEG"
    assert notices == []


def test_spellings_merge_into_the_commonest(column):
    notices = []
    assert column("Yes|yes| yes|yes.|e\u0301|é|é|no", notices=notices) == [
        *["yes"] * 4,
        *"ééé",
        "no",
    ]
    assert "'Yes' as 'yes'" in notices[0]


@pytest.mark.parametrize(
    "cells", ["AA|Aa|aa", "AaBb|aabb|AAbb", "A/A|A/a|a/a", "mM|MM|g", "AA|Aa|aa|not typed"]
)
def test_case_that_carries_meaning_keeps_spellings_apart(column, cells):
    assert column(cells) == cells.split("|")


@pytest.mark.parametrize("cells", ["Aaron|aaron|Lloyd", "M|m|F", "iPhone|iphone|LG", "NY|ny|mM"])
def test_words_and_codes_in_any_case_are_one_value(column, cells):
    assert len(set(column(cells))) == 2


def test_a_column_of_names_that_all_look_missing_is_text(column):
    assert column("Nat|Nan|Nat") == ["Nat", "Nan", "Nat"]


def test_gaps_inside_a_value_do_not_tell_spellings_apart(column):
    assert column("a b|a b|a  b|a\tb|a \t b|a\xa0b|ab") == [*["a b"] * 6, "ab"]


def test_notices_come_in_column_order(write):
    notices, rows = [], [f"v{n},a" for n in range(20_000)]
    read(write("\n".join(["slow,quick", *rows, "V1,A"])), notices, header=True)
    assert [notice.split("'")[1] for notice in notices] == ["slow", "quick"]


def test_a_mark_far_down_settles_the_rows_above(write):
    path = write("x;y;pad\n" + f"1.200;3;{'p' * 40}\n" * 200_000 + "5;0,5;p\n")
    assert read(path)["x"][0] == 1200


@pytest.mark.parametrize(
    ("cells", "beside", "options", "is_value"),
    [
        ("NA|EU|ZA", "7", {}, True),
        ("NA|APAC|LATAM", "7", {}, True),
        ("NA|EU|ZA", "NA", {}, False),
        ("NA|EU|ZA", "7", {"missing": "NA"}, False),
        ("NA|TRUE|FALSE", "7", {}, False),
        ("NA|NO|OK", "7", {}, False),
        ("NA|M|F", "7", {}, False),
        ("NA|HIGH|LOW", "7", {}, False),
        ("NA|EU|Asia", "7", {}, False),
    ],
)
def test_na_is_a_value_only_among_codes(column, cells, beside, options, is_value):
    notices = []
    first = column(cells, beside=beside, notices=notices, **options)[0]
    assert first == ("NA" if is_value else None)
    assert any("NA is a value" in notice for notice in notices) == is_value


def test_dots_and_quotes_stay_in_text(column):
    assert column(".|'1'|a|b") == [".", "'1'", "a", "b"]


def test_plus_is_the_positive_class(gdcli, write):
    assert gdcli.json("boost", write("x,y\n1,+\n2,-\n"))["positive"] == "+"


def test_labels_are_read_as_a_number_column_is(gdcli, write):
    document = gdcli.json("boost", write("x,y\n1,'-1'\n2,'1'\n3,.\n"))
    assert (document["classes"], document["rows"]) == (["-1", "1"], 2)


def test_too_much_text_is_refused(monkeypatch):
    monkeypatch.setattr("gdcli.data.table.MAX_TEXT", 100)
    assert len(read({"x": ["a" * 60] * 3})["x"]) == 3
    with pytest.raises(DataError, match=r"column 'x' holds more than the limit.*--drop"):
        read({"x": pa.chunked_array([["a" * 60], ["b" * 60]])})


@pytest.mark.parametrize(
    ("form", "value", "text"),
    [
        (Form(), 1700000002.5, "1700000002.5"),
        (Form(prefix="$"), -37.5, "-$37.50"),
        (Form(suffix="%"), 45.0, "45%"),
        (Form("date"), moment(2025, 3, 30, 12), "2025-03-31"),
        (Form("datetime"), moment(2025, 3, 30, 12), "2025-03-30 12:00:00"),
        (Form("time"), 3630.0, "01:00:30"),
    ],
)
def test_thresholds_print_in_the_columns_form(form, value, text):
    assert form.spell(value) == text


@pytest.mark.parametrize(("numbers", "strays"), [(2, 1), (38, 2), (95, 5), (190, 10)])
def test_up_to_a_twentieth_of_strays_is_refused(column, numbers, strays):
    with pytest.raises(DataError, match="'s0' is not a number"):
        column("|".join([*map(str, range(numbers)), *(f"s{n}" for n in range(strays))]))


@pytest.mark.parametrize(("numbers", "strays"), [(1, 1), (37, 2), (94, 5), (189, 10)])
def test_a_larger_share_of_strays_makes_text(column, numbers, strays):
    cells = [*map(str, range(numbers)), *(f"s{n}" for n in range(strays))]
    assert column("|".join(cells)) == cells
