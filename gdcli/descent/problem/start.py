"""`--x0`: where a run starts."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from gdcli.errors import ExpressionError, UsageError, listing, plural, shorten
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.syntax.parser import parse
from gdcli.expression.tree import names_in

RANDOM_RANGE = 5


class Start:
    """One number for all variables, one for each, some by name, or random."""

    def __init__(self, text: str = "1") -> None:
        if listed := re.fullmatch(r"\s*[(\[]([^()]*,[^()]*)[)\]]\s*", text):
            text = listed[1]
        self._is_random = text.strip().lower() == "random"
        self._listed: list[float] = []
        self.named: dict[str, float] = {}
        for part in [] if self._is_random else re.split(r",(?![^()]*\))", text):
            name, equals, value = part.rpartition("=")
            name = unicodedata.normalize("NFKC", name.strip().strip("`"))
            if not equals:
                self._listed.append(_constant(value))
            elif name in self.named:
                raise UsageError(f"--x0 gives '{name}' twice.")
            else:
                self.named[name] = _constant(value)
        if self._listed and self.named:
            hint = "Write x=1.5,y=2 or 1.5,2, with decimal points."
            raise UsageError(f"--x0 {shorten(text)} mixes named and unnamed numbers.", hint)

    def point(
        self, variables: Sequence[str], seed: int, has_value: Callable[[list[float]], bool]
    ) -> list[float]:
        if self._is_random:
            draws = np.random.default_rng(seed).uniform(
                -RANDOM_RANGE, RANDOM_RANGE, (50, len(variables))
            )
            # Rounded, so that the table shows the whole start. Positive ones suit ln and sqrt.
            points = np.vstack([draws, np.abs(draws)]).round(4).tolist()
            return next(filter(has_value, points), points[0])
        if unknown := [name for name in self.named if name not in variables]:
            message = f"--x0 names {listing(unknown)}, but the variables are {listing(variables)}."
            raise UsageError(message)
        if self.named:
            return [self.named.get(name, 1.0) for name in variables]
        if len(self._listed) not in (1, len(variables)):
            raise UsageError(
                f"--x0 has {len(self._listed)} numbers for "
                f"{plural(len(variables), 'variable')}: {listing(variables)}.",
                "Give one number, or one for each variable. Decimals take a point, as in 0.5.",
            )
        return self._listed * (len(variables) // len(self._listed))


def _constant(text: str) -> float:
    try:
        tree = parse(text)
        value = math.nan if names_in(tree) else float(evaluate(tree))
    except ExpressionError:
        value = math.nan
    if not math.isfinite(value):
        hint = "Give a number such as 1.5 or pi/2, a list such as 1,2 or x=1,y=2, or random."
        raise UsageError(f"--x0: '{shorten(text.strip())}' is not a finite number.", hint)
    return value
