"""Options that several commands share, and the types that check them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gdcli.api.presentation import DEFAULT_EXPLAINED, MAX_PRECISION, steps_to_explain
from gdcli.data.options import DATE_ORDERS, ReadOptions
from gdcli.views.formats import COMMON_FORMATS, DEFAULT_PRECISION, Format, Style
from gdcli.views.messages import notify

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
            given = {f.name: values.pop(f.name) for f in fields(bundle) if f.name in values}
            command(**values, **{name: bundle(**given)})

        for option in reversed(options):
            call = option(call)  # type: ignore[assignment]
        return call

    return decorate


def style_options(default: Format = Format.TABLE, extra: Sequence[Format] = ()) -> Decorator:
    names = [form.value for form in (*COMMON_FORMATS, *extra)]
    return bundled(
        "style",
        Style,
        click.option(
            "--format",
            type=click.Choice(names, False),
            default=default.value,
            callback=lambda _, __, name: Format(name),
            metavar="FORMAT",
            help=f"{', '.join(names)}.",
            show_default=True,
        ),
        click.option(
            "--precision",
            type=Count(0, MAX_PRECISION),
            default=DEFAULT_PRECISION,
            metavar="N",
            help="Decimals in tables.",
            show_default=True,
        ),
        click.option(
            "--all", "all_rows", is_flag=True, help="Show every row of a long table on a terminal."
        ),
    )


reader_options = bundled(
    "reading",
    ReadOptions,
    click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the first table]"),
    click.option("--delimiter", metavar="SIGN", help="The separator: a sign, tab or space."),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option("--skip", type=Count(0), metavar="N", help="Lines above the table."),
    click.option("--keep-rows", is_flag=True, help="Keep rows that look like totals or units."),
    click.option("--decimal", metavar="[point|comma]", help="The decimal mark."),
    click.option("--date-order", type=click.Choice(DATE_ORDERS), help="How to read 01/02/2024."),
    click.option(
        "--missing",
        multiple=True,
        metavar="TOKEN",
        help="Another way to write 'no value'. Repeatable.",
    ),
    click.option(
        "--text", multiple=True, metavar="COLUMNS", help="Read as text, with spellings kept apart."
    ),
    click.option(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        help="Of the file.",
        show_default=True,
    ),
)

seed_option = click.option(
    "--seed", type=Count(0), default=0, metavar="N", help="For anything random.", show_default=True
)


@dataclass(frozen=True)
class Explaining:
    explain: bool
    explain_steps: int | None

    def steps(self, style: Style) -> int:
        """How many steps to work through."""
        wanted = steps_to_explain(self.explain, self.explain_steps)
        if wanted and not style.is_report:
            notify("--explain is left out: it needs --format table, markdown, latex or html.")
        return wanted * style.is_report


explain_options = bundled(
    "explaining",
    Explaining,
    click.option("--explain", is_flag=True, help="Show each formula with the numbers put in."),
    click.option(
        "--explain-steps",
        type=Count(1),
        metavar="N",
        help=f"How many steps to explain.  [default: {DEFAULT_EXPLAINED}]",
    ),
)


# What the four commands have in common: help under headings, and a check of typed text.


FIRST_HEADING = "To begin with"
LAST_HEADING = "Help"

# The few options that a newcomer needs. They are listed first, and not again below.
FIRST_OPTIONS = {
    "descend": "--x0 --lr --epochs --explain --plot --data",
    "boost": "--target --thresholds --rounds --explain --plot --auto --save",
    "predict": "--top --reasons --columns",
    "show": "--format --plot",
}
HEADINGS = {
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
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, args)
        for param in self.params:
            value = ctx.params.get(param.name or "")
            # A file's name may hold any bytes. Everything else has to be text.
            if not isinstance(param.type, click.Path) and _has_raw_bytes(value):
                raise click.BadParameter("it is not UTF-8 text.", ctx, param)
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        unlisted = {
            param.opts[0]: record
            for param in self.get_params(ctx)
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx))
        }
        sections = {
            heading: [unlisted.pop(name) for name in names.split() if name in unlisted]
            for heading, names in {FIRST_HEADING: FIRST_OPTIONS[str(self.name)], **HEADINGS}.items()
        } | {LAST_HEADING: list(unlisted.values())}
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def _has_raw_bytes(value: object) -> bool:
    """Python keeps each byte of an argument that it cannot decode as a character of this range."""
    texts = value if isinstance(value, tuple | list) else [value]
    return any("\udc80" <= c <= "\udcff" for text in texts if isinstance(text, str) for c in text)
