"""What the commands share: options made from dataclasses, their help, and pipes."""

import codecs
import errno
import io
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial, wraps
from pathlib import Path
from typing import Any, BinaryIO

import click

from gdcli.errors import NO_ANSWER, UsageError
from gdcli.options import (
    HEADINGS,
    Choice,
    Declaration,
    Flag,
    InputTable,
    Kind,
    Options,
    OutputFile,
)
from gdcli.saving import check_outputs, replacing
from gdcli.views.output import FORMAT_OF_ENDING, discard, notices, write_lines

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

FILE = click.Path(allow_dash=True, readable=False)  # for completion: the reader reports faults


def declared(**bundles: type[Options]) -> Decorator:
    """Give a command the options of some dataclasses, and hand it each under its keyword here."""
    options = {
        name: each for bundle in bundles.values() for name, each in bundle.declarations().items()
    }

    def decorate(command: Callback) -> Callback:
        @wraps(command)
        def call(**values: Any) -> None:
            given = {name: _read(each.kind, values.pop(name)) for name, each in options.items()}
            for keyword, bundle in bundles.items():
                values[keyword] = bundle(**{name: given[name] for name in bundle.declarations()})
            command(**values)

        for name, each in reversed(options.items()):
            click.option(*each.flags, name, cls=_Option, declared=each)(call)
        return call

    return decorate


class _Option(click.Option):
    """Click only collects the text. The option's own kind reads and checks it."""

    def __init__(self, names: Sequence[str], declared: Declaration) -> None:
        self.kind = kind = declared.kind
        self.heading = declared.heading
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


def _read(kind: Kind, given: Any) -> Any:
    return kind.read(given) if isinstance(given, str) else given


# What the four commands have in common: help under headings, and a check of typed text.


FIRST_HEADING = "To begin with"
LAST_HEADING = "Help"
_OUTPUT_FILE = Declaration(
    None, OutputFile(), "Output", "Write to FILE, in the format of its ending.", "FILE", (), False
)

# The few options that a newcomer needs. They are listed first, and not again below.
FIRST_OPTIONS = {
    "descend": "--x0 --lr --epochs --explain --plot --data",
    "boost": "--target --thresholds --rounds --explain --plot --auto --save",
    "predict": "--top --reasons --columns",
    "show": "--format --plot",
}


class Command(click.Command):
    """Every command has its help under headings, and can write its output to a file."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self.params.append(_Option(["-o", "--output"], _OUTPUT_FILE))

    def invoke(self, ctx: click.Context) -> None:
        notices.clear()
        if (name := ctx.params.pop("output")) is None:
            super().invoke(ctx)
            return
        path = Path(name)
        ctx.params["format"] = ctx.params["format"] or _format_of(path)
        self._check_files(ctx, path)
        exit_code = None
        with replacing(path) as stream, redirect_stdout(_text_into(stream)):
            try:
                super().invoke(ctx)
            except SystemExit as stop:
                if (exit_code := stop.code) != NO_ANSWER:  # that report says why there is none
                    raise
        ctx.exit(NO_ANSWER if exit_code else 0)

    def _check_files(self, ctx: click.Context, output: Path) -> None:
        outputs, inputs = {"--output": output}, []
        for param in self.params:
            given = ctx.params.get(param.name or "")
            if isinstance(param, _Option) and isinstance(param.kind, OutputFile):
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
        first = FIRST_OPTIONS[str(self.name)].split()
        sections: dict[str, list[tuple[str, str]]] = {
            heading: [] for heading in (FIRST_HEADING, *HEADINGS, LAST_HEADING)
        }
        options = {
            param.opts[0]: param
            for param in self.get_params(ctx)
            if isinstance(param, click.Option)
        }
        for flag in dict.fromkeys([*first, *options]):
            heading = getattr(options[flag], "heading", LAST_HEADING)
            if record := options[flag].get_help_record(ctx):
                sections[FIRST_HEADING if flag in first else heading].append(record)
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


def set_up_streams() -> None:
    """The same bytes on every system, whatever its language settings."""
    if sys.stderr is None:  # closed by `2>&-`, after which `print` would use standard output
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="backslashreplace", newline="", write_through=False
            )


def is_closed_pipe(error: OSError) -> bool:
    return error.errno in CLOSED_PIPE_CODES and error.filename is None


def given_or_piped(argument: str | None) -> str:
    """With no argument, read a pipe. On a terminal, show the usage rather than wait."""
    if argument is None and (sys.stdin is None or sys.stdin.isatty()):
        raise click.exceptions.NoArgsIsHelpError(click.get_current_context())
    return "-" if argument is None else argument


def stream_lines(lines: Iterator[str], must_finish: bool) -> None:
    """`| head` must not cost the user a file that the run is yet to write."""
    try:
        write_lines(lines)
    except OSError as error:
        if not (must_finish and is_closed_pipe(error)):
            raise
        discard(sys.stdout)
        deque(lines, maxlen=0)
