"""A picture as a PNG, SVG, PDF or GIF file, or as the SVG panels of a page."""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from matplotlib.artist import Artist
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from matplotlib.patheffects import Normal
from PIL import Image

from gdcli.errors import Notify
from gdcli.views.charts.drawing.looks import FAINT_TEXT, house_style, literal, supply_fonts
from gdcli.views.charts.drawing.sheet import Sheet
from gdcli.views.charts.picture import Field, Layer, Picture, Series, Shades
from gdcli.views.charts.scales import frame_steps
from gdcli.views.text import Maths

_SLIDE = (9.6, 5.4)  # inches, for a panel alone: 16 by 9
_PANEL = (4.6, 3.75)
_HEADING = 0.85
_FORMULA_SIZE, _POINTS_PER_INCH = 19, 72
_PIXELS_WIDE = {"gif": 1440, "png": 1920}
_MOST_FRAMES = 30
_FRAME_TIME, _SHORT_RUN_FRAME_TIME, _LAST_FRAME_TIME = 700, 1800, 4000  # milliseconds
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}

_PAGE_PANEL = (4.2, 3.2)  # inches: small, so that its text can be read at a phone's width
_FEWEST_PAGE_FRAMES, _MOST_PAGE_FRAMES = 31, 100  # so a run of 30 steps has a frame for each
_BUDGET = 1_500_000  # bytes, for the moments of all frames
_DECIMAL = re.compile(r"-?\d+\.\d+")


def render(picture: Picture, kind: str, notify: Notify) -> bytes:
    """`kind` is png, svg, pdf or gif. The same picture gives the same bytes."""
    buffer, steps = io.BytesIO(), picture.timeline.steps
    with house_style():
        sheet = lay_out(picture, frame_steps(steps, _MOST_FRAMES) if kind == "gif" else steps[-1:])
        if kind != "svg":  # where the viewer supplies the fonts
            supply_fonts(sheet.figure, notify)
        dpi = _PIXELS_WIDE.get(kind, 2400) / sheet.figure.get_figwidth()
        if kind == "gif":
            sheet.figure.set_dpi(dpi)
            _write_gif(sheet, buffer)
        else:
            sheet.figure.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return buffer.getvalue()


def lay_out(picture: Picture, steps: Sequence[int]) -> Sheet:
    count, heading = len(picture.panels), _HEADING if picture.title else 0
    columns = 2 if count == 4 else 4 if count in (7, 8) or count > 9 else min(count, 3)
    rows = -(-count // columns)
    size = _SLIDE if count == 1 else (_PANEL[0] * columns, _PANEL[1] * rows + heading + 0.4)
    sheet = Sheet(size, steps, columns)
    grid = sheet.figure.add_gridspec(rows, columns)
    for place, panel in enumerate(picture.panels):
        sheet.add_panel(panel, grid[place])
    sheet.add_legend(sheet.keys)
    top = 1 - heading / size[1]
    sheet.figure.set_layout_engine("constrained", rect=(0, 0, 1, top), w_pad=0.14, h_pad=0.09)
    if heading:
        _add_heading(sheet, picture)
    return sheet


def _add_heading(sheet: Sheet, picture: Picture) -> None:
    figure = sheet.figure
    width, height = figure.get_size_inches()
    title = figure.text(0.5, 1 - 0.33 / height, "", ha="center", va="center")
    if isinstance(picture.title, Maths) and (formula := _typeset(picture.title.tex, width)):
        # As outlines, since an SVG's viewer will not have the font.
        title.set(text=formula, parse_math=True, size=_FORMULA_SIZE, path_effects=[Normal()])
    else:
        title.set(text=literal(str(picture.title), int(7.5 * width)), size=15, weight="bold")
    for frame, step in enumerate(sheet.steps):
        words = literal(picture.timeline.describe(step), int(12 * width))
        line = figure.text(0.5, 1 - 0.75 / height, words, ha="center", color=FAINT_TEXT, size=10.5)
        sheet.show_only_in(frame, [line])


def _typeset(tex: str, inches: float) -> str | None:
    """None for a formula that is too large for the heading, or has letters that TeX lacks."""
    if not tex.isascii() or "U+" in tex or r"\text" in tex:
        return None
    shorter = 1  # Matplotlib would shrink the brackets around small letters
    while shorter:
        tex, shorter = re.subn(r"\\left([(|])((?:(?!\\left|\\frac).)*?)\\right", r"\1\2", tex)
    try:
        font = FontProperties(size=_FORMULA_SIZE)
        width, height, *_ = MathTextParser("path").parse(f"${tex}$", _POINTS_PER_INCH, font)
    except (ValueError, RecursionError):
        return None
    fits = width < inches * _POINTS_PER_INCH and height < 0.7 * _HEADING * _POINTS_PER_INCH
    return f"${tex}$" if fits else None


def _write_gif(sheet: Sheet, buffer: io.BytesIO) -> None:
    """Frames share one palette, so that the file holds only what changes between them."""
    sheet.fix_layout()
    frames = []
    for frame in range(len(sheet.steps)):
        sheet.turn_to(frame)
        sheet.canvas.draw()  # type: ignore[no-untyped-call]
        frames.append(np.array(sheet.canvas.buffer_rgba())[..., :3])  # type: ignore[no-untyped-call]
    ends = np.vstack([frames[0], frames[len(frames) // 2], frames[-1]])
    palette = Image.fromarray(ends).quantize(255, Image.Quantize.FASTOCTREE)
    images = [
        Image.fromarray(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames
    ]
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[np.array(images[0])[0, 0]] = 255  # quantizing leaves the paper a shade off white
    for image in images:
        image.putpalette(colours.ravel().tolist())
    first, *rest = images
    each = _FRAME_TIME if len(frames) > 12 else _SHORT_RUN_FRAME_TIME
    times = [each] * len(rest) + [_LAST_FRAME_TIME]
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=times, loop=0)


class InlinePicture(NamedTuple):
    steps: Sequence[int]  # one for each frame
    panels: Sequence[str]
    legend: str


@np.errstate(all="ignore")
def inline_picture(picture: Picture) -> InlinePicture:
    """What moves says in which frames it shows, for the page's script."""
    recorded = picture.timeline.steps
    cost = sum(_bytes(layer) for panel in picture.panels for layer in panel.moment(recorded[-1]))
    affordable = max(_FEWEST_PAGE_FRAMES, _BUDGET // (cost + 1))
    steps = frame_steps(recorded, min(affordable, _MOST_PAGE_FRAMES))
    panels, keys = [], dict[str, Artist]()
    for place, panel in enumerate(picture.panels):
        with house_style(f"panel {place}"):
            sheet = Sheet(_PAGE_PANEL, steps)
            sheet.add_panel(panel)
            sheet.fix_layout()
            label = literal(f"{panel.title} ({panel.y.label} against {panel.x.label})", 200)
            panels.append(_svg(sheet, label))
            keys |= sheet.keys
    with house_style("legend"):
        sheet = Sheet((_PAGE_PANEL[0], 1), steps)
        sheet.add_legend(keys, "center")
        return InlinePicture(steps, panels, _svg(sheet, "Legend", "tight") if keys else "")


def _bytes(layer: Layer) -> int:
    """About what it adds to the page."""
    match layer:
        case Series(mark="dots" | "rings"):
            return 200 + len(layer.x) * (110 if layer.sizes is None else 350)
        case Series():
            return 200 + 6 * len(layer.x)
        case Field():
            return 60 * (len(layer.x) + len(layer.y))
        case Shades():
            return 15_000
    return 250


def _svg(sheet: Sheet, label: str, crop: str | None = None) -> str:
    for number, (artist, first, last) in enumerate(sheet.appearances):
        artist.set(visible=True, gid=f"frames {first} {last} {number}")
    buffer = io.BytesIO()
    sheet.figure.savefig(buffer, format="svg", dpi=200, bbox_inches=crop, pad_inches=0)
    root = ElementTree.fromstring(buffer.getvalue())
    for element in root.iter():
        _tidy(element, len(sheet.steps) - 1)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    root.attrib |= {"role": "img", "aria-label": label}
    return ElementTree.tostring(root, "unicode")


def _tidy(element: ElementTree.Element, last_frame: int) -> None:
    """HTML needs no namespaces, and six decimals of a point would double the page's size."""
    element.tag, element.tail = element.tag.rpartition("}")[2], None
    element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
    if element.tag != "text":
        element.text = None
    for name in {"d", "x", "y"} & element.attrib.keys():
        short = _DECIMAL.sub(lambda number: f"{float(number[0]):.1f}", element.attrib[name])
        element.set(name, " ".join(short.split()))
    # Each panel numbers its groups from 1, and a page's ids must differ.
    name = element.attrib.pop("id", "") if element.tag in ("g", "image") else ""
    if name.startswith("frames "):
        _, first, last, _ = name.split()
        element.attrib |= {"data-first": first, "data-last": last}
        if not int(first) <= last_frame <= int(last):
            element.set("class", "absent")
