"""A result in a notebook: the same page that `--format html` writes."""

from collections.abc import Iterable

from gdcli.views.charts.framing import Framing
from gdcli.views.charts.picture import Animation
from gdcli.views.document import Block, Illustration
from gdcli.views.formats import Format, Style
from gdcli.views.output import report_lines


def notebook_page(blocks: Iterable[Block], animation: Animation | None, precision: int) -> str:
    """In a frame, so that neither the notebook's styles nor another cell's page can reach it."""
    if animation:
        blocks = [Illustration(animation.picture(Framing(), is_moving=True)), *blocks]
    page = "\n".join(report_lines(blocks, Style(Format.HTML, precision)))
    quoted = page.replace("&", "&amp;").replace('"', "&quot;")
    size = "width: 100%; height: 48rem; border: 0"  # until the page's script fits the height
    return f'<iframe title="gdcli report" style="{size}" srcdoc="{quoted}"></iframe>'
