"""What is shown beside a result: the working, and pictures."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdcli.errors import Notify, UsageError
from gdcli.options import OUTPUT, PICTURES, Count, Flag, Kind, Options, OutputFile, Texts, option
from gdcli.saving import write_file
from gdcli.views import output
from gdcli.views.charts.scales import Framing, Window, panel_named, read_window
from gdcli.views.document import Block, Illustration
from gdcli.views.output import Format, Style

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Animation, Picture

DEFAULT_EXPLAINED = 3
_FILE_KINDS = ("png", "svg", "pdf", "gif")


@dataclass(frozen=True)
class Explaining(Options):
    explain: bool = option(False, Flag(), OUTPUT, "Show each formula with the numbers put in.")
    explain_steps: int | None = option(
        None, Count(1), OUTPUT, f"How many steps to explain.  [default: {DEFAULT_EXPLAINED}]"
    )

    def steps(self, style: Style, notify: Notify = output.notify) -> int:
        """How many steps to work through."""
        wanted = self.explain_steps or (DEFAULT_EXPLAINED if self.explain else 0)
        if wanted and not style.is_report:
            notify("--explain is left out: it needs --format table, markdown, latex or html.")
        return wanted * style.is_report


class _PictureFile(OutputFile):
    def check(self, flag: str, value: Any) -> Path:
        path = super().check(flag, value)
        if path.suffix[1:].lower() not in _FILE_KINDS:
            hint = "For a page, use -o FILE.html." * path.suffix.lower().startswith(".htm")
            raise UsageError(f"{flag} needs a name that ends in .png, .svg, .pdf or .gif.", hint)
        return path


class _Names(Texts):
    def check(self, flag: str, value: Any) -> tuple[str, ...]:
        names = ",".join(super().check(flag, value)).split(",")
        return tuple(name.strip() for name in names if name.strip())


class _Ranges(Kind):
    def check(self, flag: str, value: Any) -> Window:
        return value if isinstance(value, Window) else read_window(str(value))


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
class Plots(Options):
    plot: bool = option(False, Flag(), PICTURES, "Draw in the terminal.", is_keyword=False)
    save_plot: Path | None = option(
        None, _PictureFile(), PICTURES, "Write a .png, .svg, .pdf or animated .gif."
    )
    panels: tuple[str, ...] = option(
        (), _Names(), PICTURES, "The panels to draw, or all. One alone fills a slide.", "NAMES"
    )
    window: Window | None = option(
        None,
        _Ranges(),
        PICTURES,
        "The first panel's range: -4:3 for x, or -4:3,-7:8 for x and y.",
        "RANGES",
    )
    title: str | None = option(None, Kind(), PICTURES, "The picture's heading.")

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

    def draw(self, animation: "Animation", style: Style, notify: Notify = output.notify) -> Drawn:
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
        return Framing(self.panels, self.window or Window(), self.title)


def notebook_page(blocks: Iterable[Block], animation: "Animation | None", precision: int) -> str:
    """The same page that `--format html` writes."""
    from gdcli.views.writers.html import notebook_lines

    if animation:
        blocks = [Illustration(animation.picture(Framing(), is_moving=True)), *blocks]
    return "\n".join(notebook_lines(list(blocks), precision))
