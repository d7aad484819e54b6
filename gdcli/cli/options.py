"""Options that several commands share, and the types that check them."""

import codecs
import math
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import Any, BinaryIO

import click

from gdcli.api.presentation import Explaining as Explaining
from gdcli.data.options import ReadOptions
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
from gdcli.views.formats import COMMON_FORMATS, FORMAT_OF_ENDING, Format, Style, format_option
from gdcli.views.messages import notices

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

FILE = click.Path(allow_dash=True, readable=False)  # for completion: the reader reports faults
OUTPUT = click.Path(path_type=Path, readable=False)


class Number(click.FloatRange):
    """Click's own range lets nan through."""

    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if isinstance(value, str) and "," in value:
            self.fail(f"give one number, with a decimal point, not '{value}'.", param, ctx)
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


SHARE = Number(0, 1, min_open=True, max_open=True)


class Count(click.IntRange):
    name = "integer"


def bundled(name: str, bundle: type[Any], *options: Decorator) -> Decorator:
    """Add options to a command, and hand them to it as one dataclass."""

    def decorate(command: Callback) -> Callback:
        @wraps(command)
        def call(**values: Any) -> None:
            given = {
                f.name: values.pop(f.name)
                for f in fields(bundle)
                if f.name in values and f.name != "threads"
            }
            command(**values, **{name: bundle(**given)})

        for option in reversed(options):
            call = option(call)  # type: ignore[assignment]
        return call

    return decorate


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


def style_options(default: Format = Format.TABLE, extra: Sequence[Format] = ()) -> Decorator:
    @dataclass(frozen=True)
    class OwnStyle(Style):
        format: Format = format_option(default, (*COMMON_FORMATS, *extra))

    return declared(style=OwnStyle)


reader_options = declared(reading=ReadOptions)
explain_options = declared(explaining=Explaining)

seed_option = click.option(
    "--seed", type=Count(0), default=0, metavar="N", help="For anything random.", show_default=True
)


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
_OLD_HEADINGS = {
    "Method": "--optimizer --tol --maximize --beta --beta2 --eps --armijo --shrink --dtype",
    "Fitting an equation": "--loss --standardize --batch --shuffle --save",
    "Columns": "--positive --features --drop --weight --task",
    "Training": "--depth --lr --grid",
    "Testing": "--test --holdout --cv --save-predictions",
    "Predictions": "--cutoff --probabilities --why --interval",
    "Output": "--format --precision --all --explain-steps --fractions --show-weights --table",
    "Pictures": "--save-plot --panels --window --title",
    "Reading the table": "--sheet --delimiter --header --skip --keep-rows --decimal --date-order "
    "--missing --text --encoding",
    "Running": "--seed --threads",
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
        old = {name: head for head, names in _OLD_HEADINGS.items() for name in names.split()}
        for flag in dict.fromkeys([*first, *options]):
            heading = getattr(options[flag], "heading", old.get(flag, LAST_HEADING))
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
