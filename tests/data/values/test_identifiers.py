import numpy as np
import pytest

from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.data.identifiers import looks_like_identifier


@pytest.mark.parametrize(
    ("heading", "is_feature"),
    [
        *((name, True) for name in ("hour", "Day", "t", "time (s)", "week_number", "hari")),
        *((name, False) for name in ("obs", "count", "today", "day_id", None)),
    ],
)
def test_counting_numbers_are_a_feature_under_a_word_for_time(heading, is_feature):
    column = NumberColumn("x", np.arange(1.0, 31))
    assert looks_like_identifier(column, heading) == (None if is_feature else "row numbers")


KEYS = (
    "EmployeeNumber,InvoiceNo,Nomor Pelanggan,account_number,No. Faktur,Order #,EMPNO,userid,NIK,"
    "Kundennummer,id_customer,CustomerKey,Ticket,kode_barang,SKU,PassengerID,No.,Policy Nbr,"
    "Customer ID:"
)
QUANTITIES = (
    "income,number_of_visits,No. of rooms,no_employees,Reynolds number,wavenumber,WeekNumber,"
    "paid,casino,price index,customers,orders_num,ticket price,NO2"
)


@pytest.mark.parametrize("heading", [*KEYS.split(","), *QUANTITIES.split(",")])
def test_rising_whole_numbers_are_judged_by_their_heading(heading):
    column = NumberColumn("x", 5000.0 + np.arange(12) ** 2)
    expected = "an identifier" if heading in KEYS.split(",") else None
    assert looks_like_identifier(column, heading) == expected


@pytest.mark.parametrize(
    ("heading", "values", "expected"),
    [
        ("shop_id", np.arange(60) % 6, None),
        ("InvoiceNo", [7, *range(7, 90, 3)], "an identifier"),
        ("Mach number", np.arange(30) / 7, None),
        ("no", [*range(1, 31)] * 2, "row numbers"),
        ("Kunde", range(70_001, 70_041), "row numbers"),
        ("age", range(18, 80), None),
        ("timestamp", range(1_700_000_000, 1_700_000_040), None),
    ],
)
def test_the_values_have_their_say_too(heading, values, expected):
    assert looks_like_identifier(NumberColumn("x", np.array(values, float)), heading) == expected


@pytest.mark.parametrize(
    ("rows", "distinct", "is_left_out"),
    [(7, 7, False), (8, 8, True), (20, 19, True), (20, 18, False)],
)
def test_text_that_hardly_repeats_names_its_rows(rows, distinct, is_left_out):
    codes = np.append(np.arange(rows) % distinct, -1)
    column = TextColumn("x", codes, tuple(map(str, range(distinct))))
    assert bool(looks_like_identifier(column, "x")) == is_left_out


def test_a_likely_identifier_stays_if_no_other_feature_would(gdcli, write):
    rows = "".join(f"p{n},{n},{'ab'[n > 9]}\n" for n in range(1, 25))
    path = write("name,obs,y\n" + rows)
    for flags, kept in (((), "obs"), (("--drop", "obs"), "name")):
        features = gdcli.json("boost", path, "--rounds", 1, *flags)["features"]
        assert [feature["name"] for feature in features] == [kept]
