"""Decimal marks and date orders: what settles them in training, and for a model."""

from datetime import UTC, datetime

import pytest

from gdcli.data.columns import Form
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.readings import read_as
from gdcli.data.table import open_table, read_table
from gdcli.errors import DataError
from tests.support import cells

REFUSED = "refused"


def table(write, column, delimiter, beside="7", trained_on=None, **options):
    rows = "".join(f'"{cell}"{delimiter}"{beside}"\n' for cell in column.split("|"))
    path = write(f"x{delimiter}other\n{rows}")
    return open_table(path, ReadOptions(**options), pytest.fail, Expected(("x",), 2, trained_on))


def outcome(reading, option):
    try:
        return cells(reading())
    except DataError as error:
        return REFUSED if option in error.hint else error.message


# The cells, the separator, a cell of an unused column, the values, and whether a notice says so.
TRAINING = {
    "thousands between semicolons": ("950|1.200", ";", "7", [950, 1200], True),
    "three decimals throughout": ("6.850|7.025", ";", "7", REFUSED, False),
    "a comma between semicolons": ("950|1,200", ";", "7", REFUSED, False),
    "an unused column's comma": ("1.200|3.400", ";", "0,5", [1200, 3400], True),
    "an unused column's point": ("950|1.200", ";", "0.5", [950, 1.2], True),
    "the column's own proof": ("1.200|0.5", ";", "0,5", [1.2, 0.5], False),
    "a list between commas": ("1.250|2.500", ",", "1,2", [1.25, 2.5], False),
    "thousands between commas": ("950|1,200", ",", "7", [950, 1200], True),
    "a point between tabs": ("950|1.200", "\t", "7", [950, 1.2], False),
    "a comma between tabs": ("950|1,200", "\t", "7", REFUSED, False),
    "dollars between tabs": ("$950|$1,200", "\t", "0,5", [950, 1200], False),
    "rupiah": ("Rp950|Rp1.200", ",", "7", [950, 1200], False),
    "rupiah with commas": ("Rp950|Rp1,200", ";", "7", [950, 1200], False),
}


@pytest.mark.parametrize("case", TRAINING)
def test_what_settles_a_mark_in_training(write, case):
    column, delimiter, beside, expected, is_noticed = TRAINING[case]
    file, notices = table(write, column, delimiter, beside), []
    found = outcome(lambda: read_table(file, {0: None}, notices.append).columns[0], "--decimal")
    assert (found, bool(notices)) == (expected, is_noticed)


def test_a_mark_that_nothing_shows_is_not_recorded(write):
    assert read_table(table(write, "$5|$6", ","), {0: None}, pytest.fail).columns[0].form == Form(
        prefix="$"
    )


@pytest.mark.parametrize(
    ("form", "column", "words"),
    [
        (Form(prefix="$"), "€5", r"unit \(\$\)"),
        (None, "25/12/2024|26/12/2024|12/27/2024", "Mend it"),
    ],
)
def test_a_cell_unlike_its_column_is_refused(write, form, column, words):
    with pytest.raises(DataError, match=words):
        read_table(table(write, column, ","), {0: form}, pytest.fail)


def test_a_date_that_reads_alike_both_ways_proves_no_order(write):
    found = read_table(table(write, "01/01/2024", ","), {0: Form("date")}, pytest.fail)
    assert found.columns[0].form.date_order is None


def test_the_notice_gives_the_reading(write):
    notices = []
    read_table(table(write, "950|1.200", ";"), {0: None}, notices.append)
    assert notices[0].startswith("Column 'x': read '1.200' as 1200, with a decimal comma")


def day(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


COMMA, POINT, MDY = Form(decimal=","), Form(decimal="."), Form("date", date_order="mdy")
# Training's form and separator, the new cells and their separator, and the values.
TRAINED = {
    "training's comma": (COMMA, ";", "1.200|3,5", ";", [1200, 3.5]),
    "training's comma between tabs": (COMMA, ";", "1.200", "\t", [1200]),
    "training's point": (POINT, ";", "1.200", ";", [1.2]),
    "another mark": (POINT, ",", "3,5", ";", REFUSED),
    "another mark in a plain column": (COMMA, ";", "3.5", ";", REFUSED),
    "saved with other habits": (POINT, ",", "1.200", ";", REFUSED),
    "no mark, and a cell that proves one": (Form(), ",", "3,5", ";", [3.5]),
    "no mark, and a point": (Form(), ",", "1.200", ",", [1.2]),
    "no mark, and no help from other rows": (Form(), ",", "1,200|3,5", ";", REFUSED),
    "rupiah that had no marks": (Form(prefix="Rp", decimal="."), ",", "15.000", ",", [15_000]),
    "training's order": (MDY, ",", "01/02/2024", ",", [day(2024, 1, 2)]),
    "another order": (MDY, ",", "01/02/2024|25/12/2024", ",", REFUSED),
    "no order, and a proof": (Form("date"), ",", "25/12/2024", ",", [day(2024, 12, 25)]),
    "no order, and no help": (Form("date"), ",", "25/12/2024|01/02/2024", ",", REFUSED),
    "no order, and two": (Form("date"), ",", "25/12/2024|12/25/2024", ",", REFUSED),
    "short years": (MDY, ",", "1/1/39|1/1/40", ",", [day(2039, 1, 1), day(1940, 1, 1)]),
    "an older model's years": (
        Form("date", first_year=1969),
        ",",
        "1 Jan 68|1 Jan 69",
        ",",
        [day(2068, 1, 1), day(1969, 1, 1)],
    ),
}


@pytest.mark.parametrize("case", TRAINED)
def test_a_model_reads_a_column_as_training_did(write, case):
    form, trained_on, column, delimiter, expected = TRAINED[case]
    file = table(write, column, delimiter, trained_on=trained_on)
    [batch] = file.scan(lambda batch: batch)
    option = "--decimal" if form.scale == "number" else "--date-order"
    assert (
        outcome(lambda: read_as(file, 0, batch.columns[0], batch.lines, form), option) == expected
    )
