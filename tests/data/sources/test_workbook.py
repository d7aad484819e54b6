import random
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

from gdcli import load
from gdcli.errors import DataError, UsageError
from tests.support import read

ROWS = [["x", "y"], [1.234, "a"], [2, "b"], [None, "a"]]
TABLE = {"x": [1.234, 2, None], "y": ["a", "b", "a"]}


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


def archive(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as file:
        for member, text in members.items():
            file.writestr(member, text)
    return name


def ods(body, manifest=""):
    table = f'<table:table table:name="Data">{body}</table:table>'
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": f"<manifest:manifest>{manifest}</manifest:manifest>",
        "content.xml": f"<office:document-content>{table}</office:document-content>",
    }
    return archive("book.ods", members)


def test_a_sheet_follows_the_layout_rules_of_text():
    rows = [
        [],
        ["Report"],
        [],
        ROWS[0],
        ["kg"],
        *ROWS[1:3],
        [],
        ROWS[3],
        ["Total"],
    ]
    notices = []
    assert read(xlsx(Data=[[None, *row] for row in rows]), notices, decimal=",") == TABLE
    assert [notice.removeprefix("book.xlsx: ") for notice in notices] == [
        "skipped 1 row above the table: 'Report'.",
        "skipped 1 row under the header: 'kg'.",
        "left out the totals or notes on row 10. If that is data, give --keep-rows.",
    ]


def test_cells_keep_their_types():
    noon = datetime(2024, 1, 31, 12)
    rows = [
        ["day", "at", "clock", "took", "ok", "mixed", "error"],
        [date(1970, 1, 2), noon, time(1, 0, 30), timedelta(hours=26), True, 1.234, "#DIV/0!"],
        [date(1970, 1, 3), date(1970, 1, 2), time(0, 1), timedelta(seconds=5), False, "2,5", 1],
    ]
    assert read(xlsx(Data=rows)) == {
        "day": [86_400, 172_800],
        "at": [noon.replace(tzinfo=UTC).timestamp(), 86_400],
        "clock": [3630, 60],
        "took": [93_600, 5],
        "ok": ["true", "false"],
        "mixed": [1.234, 2.5],
        "error": [None, 1],
    }


def test_a_formula_gives_its_saved_value():
    cell = '<table:table-cell {} office:value-type="float" office:value="{}"/>'
    cells = cell.format('table:formula="of:=1+1"', 5) + cell.format("", 7)
    assert read(ods(f"<table:table-row>{cells}</table:table-row>")) == {"x1": [5], "x2": [7]}


def test_the_first_table_is_read_unless_a_sheet_is_named():
    other = [["n", "m"], [1, 2], [3, 4]]
    path = xlsx(Cover=[["Report", "2024"], ["See overleaf"]], Hidden=other, Data=ROWS, More=other)
    notices = []
    assert read(path, notices) == read(path, sheet="DATA") == read(path, sheet=3) == TABLE
    assert notices == ["book.xlsx: read the sheet 'Data'. --sheet can name Cover, Hidden, More."]
    assert read(path, sheet="Hidden") == {"n": [1, 3], "m": [2, 4]}
    with pytest.raises(UsageError, match=r"no sheet 'Dat'.*Cover, Hidden, Data, More"):
        read(path, sheet="Dat")


def test_a_model_finds_the_sheet_that_has_its_columns(gdcli):
    gdcli("boost", xlsx(Data=ROWS), "--save", "model.json")
    path = xlsx(Codes=[["n", "m"], [1, 2], [3, 4]], New=[["x"], [2.5]])
    assert gdcli("predict", "model.json", path).stdout.splitlines()[1].startswith("2.5,b,")


def test_a_sheets_row_of_units_is_written_but_is_never_top(gdcli):
    gdcli("boost", xlsx(Data=ROWS), "--save", "model.json")
    model, path = load("model.json"), xlsx(New=[["x", "z"], ["kg", "cm"], [1, 5], [2.5, 6]])
    with pytest.warns(UserWarning, match="1 row"):
        every, top = (model.predict(path, columns="x,prediction", top=n) for n in (None, 1))
    assert every.to_pydict() == {"x": ["kg", "1", "2.5"], "prediction": [None, "a", "b"]}
    assert top.to_pydict() == {"x": [2.5], "prediction": ["b"]}


def test_skip_and_header_count_the_sheets_rows():
    assert read(xlsx(Data=[[], *ROWS]), skip=3, header=False) == {"x1": [2, None], "x2": ["b", "a"]}


LOCKED = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "EncryptedPackage".encode("utf-16-le")
SEALED = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"
HUGE = (
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell office:value="1" '
    'office:value-type="float" table:number-columns-repeated="16000"/></table:table-row>'
)
REFUSALS = {
    "a stray": (lambda write: xlsx(Data=[*ROWS, ["ten", "b"]]), "row 5, column 'x': 'ten'"),
    "an empty sheet": (lambda write: xlsx(Data=[]), "no rows"),
    "a cell beside the table": (
        lambda write: xlsx(Data=[*ROWS, *[[1, "a"]] * 200, [1, "a", "note"]]),
        "row 205: the row has 3 cells, but the table has 2 columns: '1, a, note'",
    ),
    "cut short": (lambda write: write(Path(xlsx(Data=ROWS)).read_bytes()[:-99]), "damaged"),
    "a damaged .xls": (lambda write: write(LOCKED[:8] + bytes(600)), "damaged"),
    "Excel's password": (lambda write: write(LOCKED), "is encrypted"),
    "LibreOffice's password": (lambda write: ods("", SEALED), "is encrypted"),
    "a zipped CSV": (lambda write: archive("t.zip", {"t.csv": "x,y"}), "Unpack it"),
    "too many cells": (lambda write: ods(HUGE), "30,000,000 cells"),
    "a stray far away": (lambda write: xlsx(Data=[*ROWS, *[[]] * 9000, {"XFD": 1}]), "spans more"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals_name_the_cause(write, case):
    make, words = REFUSALS[case]
    with pytest.raises(DataError, match=words):
        read(make(write))


@pytest.mark.parametrize(
    ("limit", "value"), [("workbook.MAX_UNPACKED", 9000), ("workbook.MAX_CELLS", 7)]
)
def test_limits(monkeypatch, limit, value):
    path = xlsx(Data=ROWS)
    assert Path(path).stat().st_size < 9000
    monkeypatch.setattr(f"gdcli.data.sources.{limit}", value)
    with pytest.raises(DataError, match="limit"):
        read(path)


def test_damage_inside_a_sheet_gives_a_table_or_a_message():
    with zipfile.ZipFile(xlsx(Data=ROWS)) as file:
        members = {name: file.read(name) for name in file.namelist()}
    rng, outcomes = random.Random(0), set()
    for _ in range(40):
        sheet = bytearray(members["xl/worksheets/sheet1.xml"])
        place = rng.randrange(sheet.index(b"<sheetData"), len(sheet))
        sheet[place : place + rng.choice([0, 1, 9])] = rng.choice([b"", b"<", b'"', b"9", b"\xff"])
        try:
            outcomes.add(
                type(read(archive("bad.xlsx", members | {"xl/worksheets/sheet1.xml": sheet})))
            )
        except DataError as error:
            outcomes.add(error.message[:8])
    assert outcomes == {dict, "bad.xlsx"}


@pytest.mark.parametrize("margin", [0, 2])
def test_a_cell_that_is_merged_downwards_fills_its_rows(margin):
    rows = [["region", "x"], ["N", 1], [None, 2], [None, 3], ["S", 4], [None, 5], [None, 6]]
    book = openpyxl.load_workbook(xlsx(Data=[[]] * margin + [[None] * margin + r for r in rows]))
    for top, bottom in ((2, 4), (5, 6)):
        book.active.merge_cells(None, margin + top, margin + 1, margin + bottom, margin + 1)
    book.save("book.xlsx")
    assert read("book.xlsx") == {"region": [*"NNNSS", None], "x": [1, 2, 3, 4, 5, 6]}


def test_predict_writes_a_time_as_the_sheet_shows_it(gdcli, predict):
    book = xlsx(Data=[["at", "y"], [time(9, 30), "a"], [time(17), "b"]])
    gdcli("boost", book, "--save", "model.json")
    assert [row["at"] for row in predict("model.json", book)] == ["09:30:00", "17:00:00"]
