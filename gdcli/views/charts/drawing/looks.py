"""Colours, markers and type."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from gdcli.errors import Notify, listing
from gdcli.views.charts.drawing import quiet_log
from gdcli.views.charts.picture import GREY, INK, VIOLET, Series
from gdcli.views.text import abridged, abridged_apart, printable, wrapped

# Okabe and Ito's colours, which stay apart under colour blindness. Markers tell them apart too.
_PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31")
_NEUTRALS = {GREY: "#8A919C", INK: "#22262E", VIOLET: "#7B2FBE"}
_MARKERS = "os^Dv<>PX"
_DASHES = ("-", "--", ":", "-.")
TEXT, FAINT_TEXT = _NEUTRALS[INK], "#5A626E"
TITLE_SIZE = 11.5  # points
DEPTHS = LinearSegmentedColormap.from_list("depths", ["#93AEC6", "#CFDCE8", "#FAFBFD"])
AMOUNTS = LinearSegmentedColormap.from_list("amounts", ["#FBF8E6", "#A5D6C0", "#3D7FAE"])

_OWN_FONT = "DejaVu Sans"
_PLACEHOLDER_FONTS = ("Last Resort", "LastResort", ".LastResort")  # they draw every letter as a box

_SETTINGS = {
    "font.size": 10,
    "text.color": TEXT,
    "text.parse_math": False,  # two dollar signs in a name would start a formula
    "mathtext.fontset": "cm",
    "axes.edgecolor": "#AAB0B9",
    "axes.labelcolor": TEXT,
    "axes.titlelocation": "left",
    "axes.titlesize": TITLE_SIZE,
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#ECEEF1",
    "lines.solid_capstyle": "round",
    "image.composite_image": False,  # each frame's shades must stay apart
    "legend.frameon": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"color": "#AAB0B9", "labelcolor": FAINT_TEXT, "labelsize": 9.5}.items()
    },
}


@contextmanager
def house_style(salt: str = "gdcli") -> Iterator[None]:
    """In place of the caller's settings, which come back afterwards. `salt` seeds an SVG's ids."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    settings: Any = defaults | _SETTINGS | {"svg.hashsalt": salt}
    with (
        mpl.rc_context(settings),
        quiet_log(),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        warnings.simplefilter("ignore")  # missing glyphs get a notice of our own
        yield


def colour_of(place: int) -> str:
    return _NEUTRALS[place] if place < 0 else _PALETTE[place % len(_PALETTE)]


def look_of(series: Series, dot_size: float = 6) -> dict[str, Any]:
    """Keywords for a Matplotlib line."""
    colour, marker = colour_of(series.colour), _MARKERS[max(series.colour, 0) % len(_MARKERS)]
    dot = {"marker": marker, "markersize": dot_size, "mec": "white", "mew": dot_size / 12}
    trail = dot | {"linewidth": 1.6, "markersize": 0.8 * dot_size, "zorder": 4}
    apart = {"linestyle": "none", "zorder": 6}
    looks: dict[str, dict[str, Any]] = {
        "line": {"linewidth": 2, "zorder": 3.5},
        "steps": {"linewidth": 2.2, "linestyle": _DASHES[max(series.colour, 0) % len(_DASHES)]},
        "dashed": {"linewidth": 1.2, "linestyle": (0, (4, 3))},
        "errors": {"linewidth": 1.1, "zorder": 2.5, "solid_capstyle": "butt"},
        "trail": trail,
        "path": trail,
        "dots": dot | {"linestyle": "none", "alpha": 0.85, "zorder": 3},
        "rings": apart | {"marker": "o", "markersize": 12, "mfc": "none", "mew": 1.2},
        "start": apart | {"marker": "o", "markersize": 9, "mfc": "white", "mew": 2},
        "head": apart | dot | {"markersize": 8, "mew": 1, "zorder": 7},
        "root": apart | {"marker": "x", "markersize": 7, "mew": 1.6},
        "star": apart
        | {"marker": "*", "markersize": 15, "mew": 0.7, "zorder": 6.5}
        | {"mfc": "#F5D93B" if series.colour == INK else colour},
    }
    return {"color": colour} | looks[series.mark]


def literal(text: str, limit: int = 40) -> str:
    """Users' text as a label. XML cannot hold a lone surrogate or a non-character."""
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", abridged(printable(text), limit))


def literals(names: Sequence[str], width: int) -> list[str]:
    """Labels that stay distinct, each on about two lines at most."""
    return [in_lines(name, width, 4) for name in abridged_apart(names, 2 * width)]


def in_lines(text: str, width: int, most_lines: int) -> str:
    tied = literal(text, most_lines * width).replace(" → ", "\t→\t")  # no label holds a tab
    return wrapped(tied, width).replace("\t", " ")


def supply_fonts(figure: Figure, notify: Notify) -> None:
    """Find installed fonts for the letters that Matplotlib's own font lacks."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    own = FT2Font(font_manager.findfont(_OWN_FONT))
    letters = {letter for text in texts for letter in text.get_text() if letter.isprintable()}
    lacking = {letter for letter in letters if not own.get_char_index(ord(letter))}
    families = [_OWN_FONT]
    for font in _installed_fonts() if lacking else ():
        if found := {letter for letter in lacking if font.get_char_index(ord(letter))}:
            with suppress(RuntimeError, OSError):  # such as a font of coloured bitmaps
                families.append(_registered(font))
                lacking -= found
        if not lacking:
            break
    for text in texts:
        text.set_fontfamily(families)
    if lacking:
        notify(
            f"No installed font has {listing(sorted(lacking), 6)}, so the picture shows boxes. "
            "Install one, such as Noto Sans for that script, or save an .svg."
        )


def _installed_fonts() -> Iterator[FT2Font]:
    """Upright, regular faces first. Matplotlib's own list may predate a font's installation."""
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(RuntimeError, OSError):
            font = FT2Font(path)
            if font.scalable and not font.family_name.startswith(_PLACEHOLDER_FONTS):
                fonts.append((font.style_name != "Regular", "Sans" not in font.family_name, path))
    return (FT2Font(path) for *_, path in sorted(fonts))


def _registered(font: FT2Font) -> str:
    """The name by which Matplotlib finds the font."""
    manager = font_manager.fontManager
    if all(entry.fname != font.fname for entry in manager.ttflist):
        manager.addfont(str(font.fname))
    return next(entry.name for entry in manager.ttflist if entry.fname == font.fname)
