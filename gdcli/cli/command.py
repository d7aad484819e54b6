"""What the four commands have in common: help under headings, and a check of typed text."""

import click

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
