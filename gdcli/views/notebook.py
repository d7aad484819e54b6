"""A result in a notebook: the same page that `--format html` writes."""

from collections.abc import Iterable

from gdcli.views.charts.framing import Framing
from gdcli.views.charts.picture import Animation
from gdcli.views.document import Block, Illustration
from gdcli.views.formats import Format, Style
from gdcli.views.writers.html import notebook_lines


def notebook_page(blocks: Iterable[Block], animation: Animation | None, precision: int) -> str:
    if animation:
        blocks = [Illustration(animation.picture(Framing(), is_moving=True)), *blocks]
    return "\n".join(notebook_lines(list(blocks), Style(Format.HTML, precision)))
