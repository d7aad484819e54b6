"""What all jobs and all results share: how they are shown, with their working and pictures."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gdcli.data.options import ReadOptions
from gdcli.errors import Listener, Notify, UsageError
from gdcli.options import OUTPUT, PICTURES, Count, Flag, Kind, OutputFile, Texts, option
from gdcli.saving import write_file
from gdcli.views.document import Block, Illustration
from gdcli.views.output import Format, Style, report_lines
from gdcli.views.records import Records, as_dict

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Animation, Picture, Window

DEFAULT_EXPLAINED = 3
_FILE_KINDS = ("png", "svg", "pdf", "gif")


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """A run, a model or a fit. It can be a report, records or pictures."""

    style: Style = field(default=Style(), kw_only=True, compare=False)

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    @abstractmethod
    def records(self) -> Records: ...

    @abstractmethod
    def animation(self) -> "Animation | None": ...

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return as_dict(self.records())

    def __str__(self) -> str:
        """The report, as the command prints it."""
        return "\n".join(report_lines(self.blocks(), self.style))

    def _repr_html_(self) -> str:
        """The same page that `--format html` writes."""
        from gdcli.views.writers.html import notebook_lines

        animation = self.animation()
        drawn = Drawn(on_page=animation.picture(is_moving=True) if animation else None)
        return "\n".join(notebook_lines([*drawn.illustrate(self.blocks())], self.style.precision))


class Finished(Result):
    """The result of a job."""

    @property
    @abstractmethod
    def has_answer(self) -> bool:
        """Whether the command would exit with 0."""

    @abstractmethod
    def result_lines(self) -> Iterable[str]: ...

    def __repr__(self) -> str:
        return "\n".join(self.result_lines())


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
    def check(self, flag: str, value: Any) -> "Window":
        from gdcli.views.charts.picture import Window, read_window

        return value if isinstance(value, Window) else read_window(str(value))


class Drawn(NamedTuple):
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

            stream = sys.stdout if style.format is Format.TABLE else sys.stderr
            print_picture(self.in_terminal, stream)


@dataclass(frozen=True)
class Display(Style):
    """A style, and the pictures that go with it."""

    plot: bool = option(False, Flag(), PICTURES, "Draw in the terminal.", is_keyword=False)
    save_plot: Path | None = option(
        None, _PictureFile(), PICTURES, "Write a .png, .svg, .pdf or animated .gif."
    )
    panels: tuple[str, ...] = option(
        (), _Names(), PICTURES, "The panels to draw, or all. One alone fills a slide.", "NAMES"
    )
    window: "Window | None" = option(
        None,
        _Ranges(),
        PICTURES,
        "The first panel's range: -4:3 for x, or -4:3,-7:8 for x and y.",
        "RANGES",
    )
    title: str | None = option(None, Kind(), PICTURES, "The picture's heading.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.draws and (self.panels or self.window or self.title is not None):
            raise UsageError(
                "--panels, --window and --title shape a picture, and none was asked for.",
                "Add --plot, --save-plot FILE or --format html.",
            )

    @property
    def draws(self) -> bool:
        return bool(self.plot or self.save_plot) or self.format is Format.HTML

    def check_panels(self, possible: Sequence[str]) -> None:
        """Before the run, so that a slip in a name costs no wait."""
        from gdcli.views.charts.picture import panel_named

        for name in self.panels:
            if name != "all":
                panel_named(name, possible)

    def draw(self, result: Result, listener: Listener) -> Drawn:
        """Write the file, if one was asked for."""
        if not self.draws:
            return Drawn()
        listener.begin("Drawing")
        if not (animation := result.animation()):
            return Drawn()
        if self.title is not None:
            animation = replace(animation, title=self.title)
        picture = partial(animation.picture, self.panels, self.window)
        if self.save_plot:
            from gdcli.views.charts.drawing.files import render

            kind = self.save_plot.suffix[1:].lower()
            content = render(picture(is_moving=kind == "gif"), kind, listener.notify)
            write_file(self.save_plot, content)
        on_page = picture(is_moving=True) if self.format is Format.HTML else None
        return Drawn(on_page, picture() if self.plot else None)


@dataclass(frozen=True)
class StepDisplay(Display):
    """For a job, whose steps can be worked through."""

    explain: bool = option(False, Flag(), OUTPUT, "Show each formula with the numbers put in.")
    explain_steps: int | None = option(
        None, Count(1), OUTPUT, f"How many steps to explain.  [default: {DEFAULT_EXPLAINED}]"
    )

    def explained_steps(self, notify: Notify) -> int:
        wanted = self.explain_steps or (DEFAULT_EXPLAINED if self.explain else 0)
        if wanted and not self.is_report:
            notify("--explain is left out: it needs --format table, markdown, latex or html.")
        return wanted * self.is_report


@dataclass(kw_only=True)
class Job(ABC):
    """A command's work, which its Python function drives too. The defaults suit that function."""

    display: StepDisplay = field(default_factory=StepDisplay)
    reading: ReadOptions = field(default_factory=ReadOptions)
    listener: Listener = field(default_factory=Listener)
    is_kept: bool = True  # the result may later be asked for any step, picture or probability
    drawn: Drawn = field(default_factory=Drawn)  # once it has finished

    @property
    @abstractmethod
    def outputs(self) -> dict[str, Path | None]:
        """The files that it may write, by their options."""

    @abstractmethod
    def records(self) -> Records:
        """The steps, each taken as it is read."""

    @abstractmethod
    def finish(self) -> Finished:
        """Take the steps that are left, write the files and draw."""
