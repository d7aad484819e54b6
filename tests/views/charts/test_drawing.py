import os
import re
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image

from gdcli.views.charts.drawing import files
from gdcli.views.charts.drawing import looks as fonts
from gdcli.views.charts.drawing.sheet import Sheet
from gdcli.views.charts.picture import Axis, Field, Panel, Picture, Series, Timeline
from gdcli.views.text import abridged
from tests.support import ENVIRONMENT, shell

ARTICLE = ("descend", "x^2+x-6", "--x0", 1, "--lr", 0.15)


def picture(title, *layers):
    panel = Panel("", Axis("x", (0, 4)), Axis("y", (0, 2)), layers)
    return Picture(title, [panel], Timeline("", [0], ""))


def test_a_frame_shows_the_path_so_far_with_arrows_that_point_on():
    path = Series(np.array([0.0, 1, 3, 4]), np.ones(4), "path", steps=np.arange(4))
    sheet = Sheet((4, 3), [0, 2, 3])
    sheet.add_panel(picture("", path).panels[0])
    sheet.turn_to(1)
    axes = sheet.figure.axes[0]
    assert {x for line in axes.lines if line.get_visible() for x in line.get_xdata()} == {0, 1, 3}
    tips = [arrow.get_path().vertices[:, 0].max() for arrow in axes.patches if arrow.get_visible()]
    assert tips == pytest.approx([0.67, 2.34], abs=0.05)


def test_regions_are_filled_by_class_and_outlined_only_between_classes():
    codes = np.array([[0, 0, 1, 1], [0, 1, 1, 1]])
    sheet = Sheet((4, 3), [0])
    sheet.add_panel(picture("", Field(np.arange(5.0), np.arange(3.0), codes, "regions")).panels[0])
    axes = sheet.figure.axes[0]
    centres = [(x + 0.5, y + 0.5) for y in range(2) for x in range(4)]
    for code, patch in enumerate(axes.patches):
        assert (
            patch.get_path().contains_points(centres).tolist() == (codes == code).ravel().tolist()
        )
    pieces = axes.lines[0].get_xydata().reshape(-1, 3, 2)[:, :2].tolist()
    assert sorted(pieces) == [[[1, 1], [1, 2]], [[1, 1], [2, 1]], [[2, 0], [2, 1]]]


@pytest.mark.parametrize(
    ("function", "title"),
    [("sin(x)+1/(x^2+1)", r"$f(x) = \sin(x) + \frac{1}{x^{2} + 1}$"), ("节^2", "f(`节`) = `节`^2")],
)
def test_titles_are_typeset_where_they_can_be(gdcli, monkeypatch, function, title):
    sheets = []
    monkeypatch.setattr(files, "render", lambda p, *_: sheets.append(files.lay_out(p, [0])) or b"")
    gdcli("descend", function, "--panels", "error", "--save-plot", "a.png")
    assert sheets[0].figure.texts[0].get_text() == title


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("SVG", b"<?xml")]
)
def test_files_are_the_same_whatever_the_callers_settings(gdcli, write, kind, start):
    table = write("$\\frac{a$,_b,y\n1,2024-01-01,$a$\n2,2024-03-01,_b\n")
    words = ("boost", table, "--panels", "classifier", "--title", "5$ or 6$", "--save-plot")
    gdcli(*words, f"a.{kind}")
    with mpl.rc_context({"text.usetex": True, "savefig.bbox": "tight", "lines.linewidth": 9}):
        before = dict(mpl.rcParams)
        gdcli(*words, f"b.{kind}")
        assert dict(mpl.rcParams) == before
    saved = Path(f"a.{kind}").read_bytes()
    assert (saved.startswith(start), saved) == (True, Path(f"b.{kind}").read_bytes())
    assert kind != "SVG" or all(text in saved for text in (b">$a$<", b">_b<", b">5$ or 6$<"))
    assert kind != "png" or Image.open("a.png").size == (1920, 1080)


def test_a_notebooks_backend_and_a_faulty_matplotlibrc_do_no_harm(write):
    write("text.usetex: True\nno.such.key: 1\nbackend: nonsense\n", "matplotlibrc")
    backend = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    done = shell("gdcli descend x^2 --panels error --save-plot a.svg", env=ENVIRONMENT | backend)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_backend_that_works_is_left_for_the_caller():
    script = "import os, gdcli.views.charts.drawing, matplotlib as m"
    script += '; print(m.get_backend(), os.environ["MPLBACKEND"])'
    assert (
        shell(f"python -c '{script}'", env=ENVIRONMENT | {"MPLBACKEND": "ps"}).stdout == "ps ps\n"
    )


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_letter_takes_a_font_that_has_it_or_gets_a_notice(monkeypatch, is_installed):
    # Matplotlib ships STIX, which has a letter that DejaVu Sans lacks.
    stix = os.fspath(Path(mpl.get_data_path(), "fonts", "ttf", "STIXGeneral.ttf"))
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", lambda: [stix] * is_installed)
    notices, figure = [], files.lay_out(picture("é ⓐ"), [0]).figure
    fonts.supply_fonts(figure, notices.append)
    assert figure.texts[0].get_fontfamily() == ["DejaVu Sans", *["STIXGeneral"] * is_installed]
    assert ["No installed font has ⓐ," in notice for notice in notices] == [True] * (
        not is_installed
    )


def test_a_gif_has_a_large_slow_frame_for_each_step(gdcli):
    gdcli("boost", "samples/data.csv", "--rounds", 2, "--panels", "round", "--save-plot", "a.gif")
    with Image.open("a.gif") as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"]) == (3, (1440, 810), 1800)


@pytest.mark.parametrize("width", [40, 100])
@pytest.mark.parametrize(
    "words",
    [
        ARTICLE,
        ("descend", "x*y", "--x0", 0),
        ("descend", "ln(x)", "--x0", -1),
        ("boost", "samples/data.csv", "--panels", "round,importance"),
    ],
)
def test_terminal_plots_fit_the_window(gdcli, monkeypatch, width, words):
    monkeypatch.setenv("COLUMNS", str(width))
    drawing = gdcli(*words, "--plot", "--format", "json", exits=(0, 3)).stderr.partition("┌")[2]
    assert max(map(len, drawing.splitlines())) == width


def test_in_a_terminal_the_y_label_heads_the_y_axis(gdcli):
    lines = gdcli(*ARTICLE, "--plot", "--panels", "error").stdout.splitlines()
    top = next(place for place, line in enumerate(lines) if "┌" in line)
    assert (lines[top - 1], lines[-1].strip()) == ("error (step length)", "epoch")


def test_long_names_stay_distinct_and_numbers_whole():
    names = [f"Customer satisfaction with the {what} of the service, 2024" for what in "AB"]
    assert len(set(fonts.literals(names, 20))) == 2
    for limit in range(4, 40):
        short = abridged("a long name for a slope = 2.19e-21, and the rest of it", limit)
        assert re.findall(r"[\d.e-]*\d[\d.e-]*", short) in ([], ["2.19e-21"])
