import csv
import io
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from gdcli.views.document import ReportTable
from gdcli.views.text import fixed
from gdcli.views.writers.terminal import print_report
from tests.support import shell

ODD_NAMES = ["a_b|c & 5%", "w[kg][/]", "<b>*x*</b>", r"\y{$z$}~^#", "é 节 `q`"]


@pytest.fixture
def odd_table(write):
    header = ",".join([*ODD_NAMES, "label"])
    return write(header + "\n1,2,3,4,5,=cmd()\n2,1,4,4,6,\x1b[31mred\n3,3,3,5,5,=cmd()\n")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.15435, "0.1543"),
        (-0.0, "0.0000"),
        (1.23457e-8, "1.2346e-08"),
        (-4e-5, "-4.0000e-05"),
        (3e30, "3.0000e+30"),
    ],
)
def test_numbers_are_never_lost_or_endless(value, text):
    assert fixed(value, 4) == text


@pytest.mark.parametrize("width", [12, 40, 60, 80, 200])
def test_no_number_is_cut_at_any_width(width):
    numbers = [1.23457e-8, -123456.789, 0.5, 9e99, -7e-300, 42.0]
    table = ReportTable.of(
        ["Round", "rule", *"abcdef"], [[1, "weight[kg] >= 1700000002.5 → yes", *numbers]]
    )
    console = Console(file=io.StringIO(), width=width)
    print_report([table], 4, False, console)
    shown = console.file.getvalue()
    assert {*(fixed(number, 4) for number in numbers), "weight[kg]", "1700000002.5"} <= {
        *shown.split()
    }
    assert max(map(len, shown.splitlines())) <= max(width, 19)


@pytest.mark.parametrize(
    ("rows", "everything", "shown"),
    [(60, False, 60), (61, False, 30), (61, True, 61), (900, True, 900)],
)
def test_long_tables_show_their_ends(rows, everything, shown):
    console = Console(file=io.StringIO(), width=80)
    print_report([ReportTable(["n", "x"], rows, lambda n: [n, 0.5])], 4, everything, console)
    assert console.file.getvalue().count("0.5000") == shown


def test_a_pipe_gets_every_row_and_no_decoration(gdcli):
    report = gdcli("descend", "x^2", "--lr", 0.001, "--epochs", 100).stdout
    assert len(re.findall(r"^ +\d+  [01]\.", report, re.MULTILINE)) == 100
    assert report.isascii()


@pytest.mark.parametrize("form", ["table", "text", "csv", "json", "markdown", "latex"])
def test_control_codes_never_reach_the_output(gdcli, odd_table, form):
    shown = gdcli(
        "boost", odd_table, "--positive", "\x1b[31mred", "--save", "m.json", "--format", form
    ).output
    shown += gdcli("predict", "m.json", odd_table, "--format", form).output
    assert ("31mred" in shown, "\x1b" in shown) == (True, False)


def test_csv_cells_never_run_as_formulas(gdcli, write):
    gdcli("boost", "samples/data.csv", "--save", "m.json")
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "-1", "+1.5e3", "-45%", "a, b"]
    path = write("x1,x2,=note\n" + "".join(f'1,2,"{cell}"\n' for cell in cells))
    notes = [row[2] for row in csv.reader(io.StringIO(gdcli("predict", "m.json", path).stdout))]
    assert notes == [f"'{cell}" for cell in ("=note", *cells[:4])] + cells[4:]


def test_markdown_renders_with_names_intact(gdcli, odd_table):
    report = gdcli("boost", odd_table, "--explain", "--format", "markdown").stdout
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(report)
    cells = [after.children for token, after in pairwise(tokens) if token.type == "td_open"]
    assert {child.type for children in cells for child in children} == {"text"}
    texts = ["".join(child.content for child in children) for children in cells]
    assert all(any(text.startswith(f"{name} >= ") for text in texts) for name in ODD_NAMES)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "words",
    [
        ("boost", "table.csv", "--fractions", "--show-weights"),
        ("descend", "x^2+x-6", "--optimizer", "gd,momentum,nesterov,adagrad,rmsprop,adam,newton"),
        ("descend", "θ1^2/3 + sqrt(1+price^2) + 1e-7|w_0|", "--lr", 0.1, "--epochs", 90),
        ("descend", f"`{ODD_NAMES[3]}` = m*`{ODD_NAMES[0]}` + b", "--data", "table.csv"),
    ],
)
def test_latex_compiles(gdcli, odd_table, words):
    Path("report.tex").write_text(gdcli(*words, "--explain", "--format", "latex").stdout, "utf-8")
    done = shell(
        "pdflatex -interaction=nonstopmode -halt-on-error -draftmode report.tex", errors="replace"
    )
    assert done.returncode == 0, done.stdout[-800:]
    assert "Overfull" not in done.stdout
