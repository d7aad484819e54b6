"""The options that say how to descend, and the runs that they ask for."""

import re
from dataclasses import dataclass
from itertools import product

import click

from gdcli.cli.options.shared import Count, Number, bundled, seed_option
from gdcli.descent.optimizers.fixed_rate import OPTIMIZERS, RULES
from gdcli.descent.run import DEFAULT_EPOCHS, DEFAULT_TOLERANCE, Settings
from gdcli.errors import UsageError


def _rates(ctx: click.Context, param: click.Parameter, text: str | None) -> list[float | None]:
    if text and re.search(r"(?:^|,)[0-9]+,[0-9]+(?:e-?[0-9]+)?(?:$|,)", text):
        raise click.BadParameter(
            f"{text} looks like a decimal comma. Write a rate with a point, as in 0.15, "
            "and several as in 0.1,0.5 or 1.0,2.0."
        )
    parts = (part.strip() for part in (text or "auto").split(","))
    return [None if p == "auto" else Number(0, min_open=True).convert(p, param, ctx) for p in parts]


def _optimizers(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str]:
    choice = click.Choice(OPTIMIZERS, case_sensitive=False)
    return (
        []
        if text is None
        else [choice.convert(part.strip(), param, ctx) for part in text.split(",")]
    )


@dataclass(frozen=True)
class Method:
    rates: list[float | None]
    optimizers: list[str]
    epochs: int | None
    tol: float
    beta: float | None
    beta2: float | None
    eps: float | None
    batch: int | None
    seed: int

    def runs(self, has_data: bool) -> dict[str, Settings]:
        """Each setting to run, by its label. A lone run has none."""
        is_plain_fit = has_data and self.rates == [None] and not self.batch
        optimizers = list(dict.fromkeys(self.optimizers)) or ["newton" if is_plain_fit else "gd"]
        if self.batch and (not has_data or "newton" in optimizers):
            raise UsageError("--batch needs --data, and an optimizer other than newton.")
        rates, runs = list(dict.fromkeys(self.rates)), {}
        for optimizer, rate in product(optimizers, rates):
            label = [optimizer] * (len(optimizers) > 1) + [f"lr={rate or 'auto'}"] * (
                len(rates) > 1
            )
            constants = {k: v for k, v in self._constants.items() if _takes(optimizer, k)}
            runs[" ".join(label)] = Settings(
                optimizer, rate, self.epochs, self.tol, constants, self.batch, self.seed
            )
        for name in self._constants:
            if not any(_takes(optimizer, name) for optimizer in optimizers):
                users = " or ".join(optimizer for optimizer in RULES if _takes(optimizer, name))
                raise UsageError(
                    f"--{name} has no effect on {' or '.join(optimizers)}.",
                    f"Add --optimizer {users}.",
                )
        return runs

    @property
    def _constants(self) -> dict[str, float]:
        given = {"beta": self.beta, "beta2": self.beta2, "eps": self.eps}
        return {name: value for name, value in given.items() if value is not None}


def _takes(optimizer: str, constant: str) -> bool:
    return optimizer in RULES and constant in RULES[optimizer].constants


_FRACTION = Number(0, 1, max_open=True)
method_options = bundled(
    "method",
    Method,
    click.option(
        "--lr",
        "rates",
        callback=_rates,
        metavar="RATE",
        help="Learning rate, or several to compare.  [default: auto]",
    ),
    click.option(
        "--epochs", type=Count(1), metavar="N", help=f"Most epochs.  [default: {DEFAULT_EPOCHS}]"
    ),
    click.option(
        "--tol",
        type=Number(0),
        default=DEFAULT_TOLERANCE,
        show_default=True,
        help="Stop at a step shorter than this; 0 never stops early.",
    ),
    click.option(
        "--optimizer",
        "optimizers",
        callback=_optimizers,
        metavar="NAME",
        help=f"{', '.join(OPTIMIZERS)}; or several to compare.  "
        "[default: gd; newton for a fit with no --lr or --batch]",
    ),
    click.option(
        "--beta", type=_FRACTION, help="The momentum, RMSProp's decay or Adam's first beta."
    ),
    click.option("--beta2", type=_FRACTION, help="Adam's second beta."),
    click.option(
        "--eps",
        type=Number(0, min_open=True),
        help="Added to the root in Adagrad, RMSProp and Adam.",
    ),
    click.option(
        "--batch", type=Count(1), metavar="N", help="Rows in a shuffled mini-batch.  [default: all]"
    ),
    seed_option,
)
