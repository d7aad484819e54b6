import random

import pyarrow as pa

from gdcli.views.model.predictions import csv_rows, extended_lines
from gdcli.views.records import csv_line

PIECES = [*"-+=@ ,;\"\t\r\n.e15a$%'é", "\x1b", "\x85", "\xa0", "\u2003", "\u2028", "\u202e", "-1.5"]


def random_cells(count):
    rng = random.Random(0)
    return ["".join(rng.choices(PIECES, k=rng.randrange(4))) for _ in range(count)]


def test_a_column_is_written_as_each_of_its_cells_would_be():
    cells = random_cells(5000)
    lines = csv_rows([pa.array([*cells, None]), pa.array([0.5] * len(cells) + [None])])
    assert lines == "\n".join([*(csv_line([cell, 0.5]) for cell in cells), ","])


def test_a_line_passes_through_only_if_writing_it_again_would_change_nothing():
    passed = 0
    for cell in {cell for cell in random_cells(600) if not {*cell} & {*",\r\n"}}:
        text = f"{cell},-1e-05\r\nx,{cell}\n".encode()
        if lines := extended_lines(text, [pa.array(["=a", "b"])]):
            assert lines == f"{csv_line([cell])},-1e-05,'=a\nx,{csv_line([cell])},b"
            passed += 1
    assert passed > 50


def test_a_lone_empty_cell_is_no_blank_line():
    assert csv_rows([pa.array(["a", None, ""])]) == 'a\n""\n""'
