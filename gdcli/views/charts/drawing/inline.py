"""Panels as SVG inside a page. What moves says in which frames it shows, for the page's script."""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from matplotlib.artist import Artist

from gdcli.views.charts.drawing.looks import house_style, literal
from gdcli.views.charts.drawing.sheet import Sheet, has_caption
from gdcli.views.charts.picture import Boundary, Layer, Picture, Regions, Series, Shades
from gdcli.views.charts.scales import frame_steps

_LEAD_SIZE, _SIZE = (6.0, 4.0), (3.9, 3.1)  # inches; the first panel is shown larger
_FEWEST_FRAMES, _MOST_FRAMES = 10, 100
_BUDGET = 700_000  # bytes, for the moments of all frames


class InlinePicture(NamedTuple):
    steps: Sequence[int]  # one for each frame
    panels: Sequence[str]
    legend: str


@np.errstate(all="ignore")
def inline_picture(picture: Picture) -> InlinePicture:
    recorded = picture.timeline.steps
    cost = sum(_bytes(layer) for panel in picture.panels for layer in panel.moment(recorded[-1]))
    steps = frame_steps(recorded, max(_FEWEST_FRAMES, min(_BUDGET // (cost + 1), _MOST_FRAMES)))
    has_captions = any(has_caption(panel, steps[-1]) for panel in picture.panels[1:])
    panels, keys = [], dict[str, Artist]()
    for place, panel in enumerate(picture.panels):
        with house_style(f"panel {place}"):
            sheet = Sheet(_SIZE if place else _LEAD_SIZE, steps)
            sheet.add_panel(
                panel, has_captions=has_captions if place else has_caption(panel, steps[-1])
            )
            sheet.fix_layout()
            label = literal(f"{panel.title} ({panel.y_label} against {panel.x_label})", 200)
            panels.append(_svg(sheet, label))
            keys |= sheet.keys
    with house_style("legend"):
        sheet = Sheet((_LEAD_SIZE[0], 1), steps)
        sheet.add_legend(keys, "center")
        return InlinePicture(steps, panels, _svg(sheet, "Legend", "tight") if keys else "")


def _bytes(layer: Layer) -> int:
    """About what it adds to the page."""
    match layer:
        case Series(mark="dots" | "rings"):
            return 200 + len(layer.x) * (110 if layer.sizes is None else 350)
        case Series():
            return 200 + 6 * len(layer.x)
        case Regions() | Boundary():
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
        short = re.sub(
            r"-?\d+\.\d+", lambda number: f"{float(number[0]):.1f}", element.attrib[name]
        )
        element.set(name, " ".join(short.split()))
    # Each panel numbers its groups from 1, and a page's ids must differ.
    if element.tag in ("g", "image") and (name := element.attrib.pop("id", "")).startswith(
        "frames "
    ):
        _, first, last, _ = name.split()
        element.attrib |= {"data-first": first, "data-last": last}
        if not int(first) <= last_frame <= int(last):
            element.set("class", "absent")
