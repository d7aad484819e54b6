"""The options for pictures, and what they do."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gdcli.cli.options import OUTPUT, bundled
from gdcli.errors import UsageError
from gdcli.saving import write_file
from gdcli.views.charts.framing import Framing, Window, panel_named, read_window
from gdcli.views.document import Block, Illustration
from gdcli.views.formats import Format, Style
from gdcli.views.messages import notify

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Animation, Picture

_FILE_KINDS = ("png", "svg", "pdf", "gif")


@dataclass(frozen=True)
class Drawn:
    """The pictures that go out with the report, or after it."""

    on_page: "Picture | None" = None
    in_terminal: "Picture | None" = None

    def illustrate(self, blocks: Iterable[Block]) -> Iterator[Block]:
        if self.on_page:
            yield Illustration(self.on_page)
        yield from blocks

    def show(self, style: Style) -> None:
        if self.in_terminal:
            from gdcli.views.charts.characters import print_picture

            print_picture(
                self.in_terminal, sys.stdout if style.format is Format.TABLE else sys.stderr
            )


@dataclass(frozen=True)
class Plots:
    plot: bool
    save_plot: Path | None
    panels: tuple[str, ...]
    window: Window
    title: str | None

    def are_wanted(self, style: Style) -> bool:
        wanted = bool(self.plot or self.save_plot) or style.format is Format.HTML
        if not wanted and self._framing != Framing():
            raise UsageError(
                "--panels, --window and --title shape a picture, and none was asked for.",
                "Add --plot, --save-plot FILE or --format html.",
            )
        return wanted

    def check_panels(self, possible: Sequence[str]) -> None:
        """Before the run, so that a slip in a name costs no wait."""
        for name in self.panels:
            if name != "all":
                panel_named(name, possible)

    def draw(self, animation: "Animation", style: Style) -> Drawn:
        """Write the file, if one was asked for."""
        if self.save_plot:
            from gdcli.views.charts.drawing.files import render

            kind = self.save_plot.suffix[1:].lower()
            picture = animation.picture(self._framing, is_moving=kind == "gif")
            write_file(self.save_plot, render(picture, kind, notify))
        is_page = style.format is Format.HTML
        return Drawn(
            animation.picture(self._framing, is_moving=True) if is_page else None,
            animation.picture(self._framing) if self.plot else None,
        )

    @property
    def _framing(self) -> Framing:
        return Framing(self.panels, self.window, self.title)


def _picture_path(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix[1:].lower() not in _FILE_KINDS:
        page = " For a page, use --format html > FILE." * path.suffix.lower().startswith(".htm")
        raise click.BadParameter(f"the name must end in .png, .svg, .pdf or .gif.{page}")
    return path


def _names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for names in lists for name in names.split(",") if name.strip())


plot_options = bundled(
    "plots",
    Plots,
    click.option("--plot", is_flag=True, help="Draw in the terminal."),
    click.option(
        "--save-plot",
        type=OUTPUT,
        callback=_picture_path,
        metavar="FILE",
        help="Write a .png, .svg, .pdf or animated .gif.",
    ),
    click.option(
        "--panels",
        multiple=True,
        callback=_names,
        metavar="NAMES",
        help="The panels to draw, or all. One alone fills a slide.",
    ),
    click.option(
        "--window",
        callback=lambda _, __, text: Window() if text is None else read_window(text),
        metavar="RANGES",
        help="The first panel's range: -4:3 for x, or -4:3,-7:8 for x and y.",
    ),
    click.option("--title", metavar="TEXT", help="The picture's heading."),
)
