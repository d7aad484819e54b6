"""What the commands share: options made from dataclasses, their help, and a job in a pipeline."""

import codecs
import errno
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from gdcli.errors import NO_ANSWER, UsageError
from gdcli.options import HEADINGS, Choice, Declaration, Flag, InputTable, Options, OutputFile
from gdcli.saving import check_outputs, replacing
from gdcli.views import output
from gdcli.views.output import FORMAT_OF_ENDING, Format, Progress

if TYPE_CHECKING:
    from gdcli.api.presentation import Job

FILE = click.Path(allow_dash=True, readable=False)  # for completion: the reader reports faults
FIRST_HEADING, LAST_HEADING = "To begin with", "Help"
_OUTPUT_HELP = "Write to FILE, in the format of its ending."
_OUTPUT = Declaration(None, OutputFile(), "Output", _OUTPUT_HELP, "FILE", ("-o", "--output"), False)


class _Option(click.Option):
    """Click only collects the text. The option's own kind reads and checks it."""

    def __init__(self, name: str, declared: Declaration) -> None:
        self.declared, kind, names = declared, declared.kind, [*declared.flags, name]
        if isinstance(kind, Flag):
            super().__init__(names, is_flag=True, default=None, help=declared.help)
            return
        notes = [f"default: {declared.default}"] * (declared.default not in (None, ()))
        notes += [kind.span] * bool(kind.span)
        super().__init__(
            names,
            type=FILE if isinstance(kind, InputTable | OutputFile) else str,
            multiple=kind.repeats,
            metavar=declared.metavar,
            help=f"{declared.help}  [{'; '.join(notes)}]" if notes else declared.help,
            shell_complete=partial(_completions, kind) if isinstance(kind, Choice) else None,
        )


def _completions(kind: Choice, _: click.Context, __: click.Parameter, start: str) -> list[str]:
    return [word for word in kind.words if word.startswith(start)]


class Command(click.Command):
    """Every command has its help under headings, and can write its output to a file."""

    def __init__(self, bundles: Mapping[str, type[Options]], first: str, **keywords: Any) -> None:
        """It takes the options of the `bundles`, and hands each to its function by that keyword.

        The `first` flags are the few that a newcomer needs. The help lists them above the rest.
        """
        super().__init__(**keywords)
        self._bundles, self._first = bundles, first.split()
        self._declared = {
            name: each for kind in bundles.values() for name, each in kind.declarations().items()
        }
        self.params += starmap(_Option, [*self._declared.items(), ("output", _OUTPUT)])

    def invoke(self, ctx: click.Context) -> None:
        output.notices.clear()
        if (name := ctx.params.pop("output")) is None:
            self._call(ctx)
            return
        path = Path(name)
        ctx.params["format"] = ctx.params["format"] or _format_of(path)
        self._check_files(ctx, path)
        exit_code = None
        with replacing(path) as stream, redirect_stdout(_text_into(stream)):
            try:
                self._call(ctx)
            except SystemExit as stop:
                if (exit_code := stop.code) != NO_ANSWER:  # that report says why there is none
                    raise
        ctx.exit(NO_ANSWER if exit_code else 0)

    def _call(self, ctx: click.Context) -> None:
        given = {}
        for name, declared in self._declared.items():
            value = ctx.params.pop(name)
            given[name] = declared.kind.read(value) if isinstance(value, str) else value
        for keyword, bundle in self._bundles.items():
            ctx.params[keyword] = bundle(**{name: given[name] for name in bundle.declarations()})
        super().invoke(ctx)

    def _check_files(self, ctx: click.Context, path: Path) -> None:
        outputs, inputs = {"--output": path}, []
        for param in self.params:
            given = ctx.params.get(param.name or "")
            if isinstance(param, _Option) and isinstance(param.declared.kind, OutputFile):
                outputs |= {param.opts[0]: Path(given)} if given else {}
            elif isinstance(param.type, click.Path):
                inputs.append(given or "-")
        check_outputs(outputs, inputs)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, args)
        for param in self.params:
            value = ctx.params.get(param.name or "")
            # A file's name may hold any bytes. Everything else has to be text.
            if not isinstance(param.type, click.Path) and _has_raw_bytes(value):
                raise click.BadParameter("it is not UTF-8 text.", ctx, param)
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {
            heading: [] for heading in (FIRST_HEADING, *HEADINGS, LAST_HEADING)
        }
        options = {p.opts[0]: p for p in self.get_params(ctx) if isinstance(p, click.Option)}
        for flag in dict.fromkeys([*self._first, *options]):
            option = options[flag]
            heading = option.declared.heading if isinstance(option, _Option) else LAST_HEADING
            if record := option.get_help_record(ctx):
                sections[FIRST_HEADING if flag in self._first else heading].append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def _format_of(path: Path) -> str:
    if form := FORMAT_OF_ENDING.get(path.suffix.lower()):
        return form.value
    raise UsageError(
        f"The ending of {path} names no format.",
        f"Use {', '.join(FORMAT_OF_ENDING)}, or add --format. For a picture, use --save-plot.",
    )


def _text_into(stream: BinaryIO) -> Any:
    return codecs.getwriter("utf-8")(stream, "backslashreplace")


def _has_raw_bytes(value: object) -> bool:
    """Python keeps each byte of an argument that it cannot decode as a character of this range."""
    texts = value if isinstance(value, tuple | list) else [value]
    return any("\udc80" <= c <= "\udcff" for text in texts if isinstance(text, str) for c in text)


# Standard input and output as parts of a pipeline.


# Writing to a pipe that nobody reads any more is an "invalid argument" on Windows.
CLOSED_PIPE_CODES = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def is_closed_pipe(error: OSError) -> bool:
    return error.errno in CLOSED_PIPE_CODES and error.filename is None


def given_or_piped(argument: str | None) -> str:
    """With no argument, read a pipe. On a terminal, show the usage rather than wait."""
    if argument is None and (sys.stdin is None or sys.stdin.isatty()):
        raise click.exceptions.NoArgsIsHelpError(click.get_current_context())
    return "-" if argument is None else argument


def run(job: "Job") -> None:
    """Records go out while the job runs, and a report once it has finished."""
    display = job.display
    with Progress(display.allows_progress) as progress:
        job = replace(job, listener=progress, is_kept=False)
        if not display.is_report:
            stream_lines(output.record_lines(job.records(), display), any(job.outputs.values()))
        result = job.finish()
    if display.is_report:
        output.write_report(job.drawn.illustrate(result.blocks()), display)
    elif display.format is not Format.JSON:
        for line in result.result_lines():
            output.say(line)
    job.drawn.show(display)
    if not result.has_answer:
        sys.exit(NO_ANSWER)


def stream_lines(lines: Iterator[str], must_finish: bool) -> None:
    """`| head` must not cost the user a file that the run is yet to write."""
    try:
        output.write_lines(lines)
    except OSError as error:
        if not (must_finish and is_closed_pipe(error)):
            raise
        output.discard(sys.stdout)
        deque(lines, maxlen=0)
