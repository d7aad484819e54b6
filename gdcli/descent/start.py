"""`--x0`: where a run starts."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, product

import numpy as np

from gdcli.errors import ExpressionError, UsageError, listing, plural, shorten
from gdcli.expression.parser import parse
from gdcli.expression.printer import number_text
from gdcli.expression.program import evaluate
from gdcli.expression.tree import names_in

# Numbers as options take them: `pi/2` as well as `1.5`, alone or between commas.


def split_list(text: str) -> list[str]:
    """At its commas, but not at those of max(1, 2)."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if letter == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += letter
    return parts


def read_number(given: object) -> float:
    """A number, or the text of a constant such as pi/2. Anything else is NaN."""
    try:
        if not isinstance(given, str):
            return float(given)  # type: ignore[arg-type]
        tree = parse(given)
        return math.nan if names_in(tree) else float(evaluate(tree))
    except (ExpressionError, TypeError, ValueError, OverflowError):
        return math.nan


def read_name(text: str) -> str:
    return unicodedata.normalize("NFKC", text.strip().strip("`"))


DEFAULT_START = 1.0
RANDOM_RANGE = 5
_RANDOM_TRIES = 50
_MULTIPLES = (0.5, 2, -1, 0.1, 10, -10, 0.01, 100)
_WIDEST_DRAW = 1e4

GivenStart = float | str | Iterable[float] | Mapping[str, float | str]
GivenStarts = GivenStart | Iterable[GivenStart]


@dataclass(frozen=True)
class Start:
    """One number for all variables, one for each, some by name, or random."""

    listed: Sequence[float] = ()
    named: Mapping[str, float] = field(default_factory=dict)
    draw: int = 0  # 1 for the first random start, 2 for the second

    def __str__(self) -> str:
        if self.draw:
            return "random" if self.draw == 1 else f"random #{self.draw}"
        named = (f"{name}={number_text(value)}" for name, value in self.named.items())
        return ",".join([*map(number_text, self.listed), *named])

    def leaves_open(self, variables: Sequence[str]) -> list[str]:
        """The variables that it says nothing about."""
        return [] if self.listed or self.draw else [v for v in variables if v not in self.named]

    def point(
        self, variables: Sequence[str], seed: int, has_value: Callable[[list[float]], bool]
    ) -> list[float]:
        if self.draw:
            shape = (self.draw, _RANDOM_TRIES, len(variables))
            draws = np.random.default_rng(seed).uniform(-RANDOM_RANGE, RANDOM_RANGE, shape)[-1]
            # Rounded, so that the table shows the whole start. Positive ones suit ln and sqrt.
            points = np.vstack([draws, np.abs(draws)]).round(4).tolist()
            return next(filter(has_value, points), points[0])
        if unknown := [name for name in self.named if name not in variables]:
            message = f"--x0 names {listing(unknown)}, but the variables are {listing(variables)}."
            raise UsageError(message)
        if not self.listed:
            return [self.named.get(name, DEFAULT_START) for name in variables]
        if len(self.listed) not in (1, len(variables)):
            raise UsageError(
                f"--x0 has {len(self.listed)} numbers for "
                f"{plural(len(variables), 'variable')}: {listing(variables)}.",
                "Give one number, or one for each variable. Decimals take a point, as in 0.5. "
                "To compare starts, give each by itself.",
            )
        return list(self.listed) * (len(variables) // len(self.listed))


def points_around(point: Sequence[float]) -> list[list[float]]:
    """Others to try in its place: round multiples, and then ever wider random ones."""
    centre = np.array(point) + np.equal(point, 0)
    draws = np.random.default_rng(0).uniform(-1, 1, (_RANDOM_TRIES, len(point)))
    draws *= np.geomspace(1, _WIDEST_DRAW, _RANDOM_TRIES)[:, None]
    multiples = np.outer(_MULTIPLES, centre)
    return np.vstack([multiples, (centre + draws).round(2), np.abs(draws).round(2)]).tolist()  # type: ignore[no-any-return]


def read_starts(given: GivenStarts) -> list[Start]:
    """Starts for the same variables are alternatives. Those for different ones are combined."""
    starts: list[Start] = []
    for start in map(_read_start, _each_start(given)):
        if start.draw:
            starts.append(replace(start, draw=1 + sum(other.draw > 0 for other in starts)))
        elif start not in starts:
            starts.append(start)
    groups = _groups([start for start in starts if start.named])
    combined = [merged(parts) for parts in product(*groups)] if groups else []
    return [*(start for start in starts if not start.named), *combined] or [Start()]


def merged(starts: Iterable[Start]) -> Start:
    """One that names every variable that any of them names."""
    return Start(named={name: value for start in starts for name, value in start.named.items()})


def _groups(starts: Sequence[Start]) -> list[list[Start]]:
    """Starts that share a variable are in one group."""
    groups: list[list[Start]] = []
    for start in starts:
        rivals = [group for group in groups if merged(group).named.keys() & start.named]
        joined = [*(other for group in rivals for other in group), start]
        groups = [*(group for group in groups if group not in rivals), joined]
    return sorted(groups, key=lambda group: starts.index(group[0]))


def _each_start(given: object) -> list[object]:
    """A list of plain numbers is one start, with a number for each variable."""
    if isinstance(given, str) or _by_name(given) or not isinstance(given, Iterable):
        return [given]
    items = list(given)
    return [items] if items and not any(isinstance(item, Iterable) for item in items) else items


def _by_name(given: object) -> dict[str, object]:
    """Of a mapping, or of a pandas Series whose labels are names and not positions."""
    pairs = dict(given.items()) if hasattr(given, "items") else {}
    is_named = isinstance(given, Mapping) or any(isinstance(label, str) for label in pairs)
    return {str(label): value for label, value in pairs.items()} if is_named else {}


def _read_start(given: object) -> Start:
    if isinstance(given, str):
        return _typed_start(given)
    if named := _by_name(given):
        return Start(named={name: _number(value) for name, value in named.items()})
    return Start(tuple(map(_number, given if isinstance(given, Iterable) else [given])))


def _typed_start(text: str) -> Start:
    if text.strip().lower() == "random":
        return Start(draw=1)
    listed: list[float] = []
    named: dict[str, float] = {}
    for part in _entries(text):
        name, equals, value = part.rpartition("=")
        name = read_name(name)
        if not equals:
            listed.append(_number(value))
        elif name in named:
            raise UsageError(f"--x0 gives '{name}' twice.")
        else:
            named[name] = _number(value)
    if listed and named:
        hint = "Write x=1.5,y=2 or 1.5,2, with decimal points."
        raise UsageError(f"--x0 {shorten(text)} mixes named and unnamed numbers.", hint)
    return Start(tuple(listed), named)


def _entries(text: str) -> list[str]:
    """A vector may be typed as a book or Octave has it: (1, 2)^T, [1; 2] or [1 2]'."""
    vector = re.fullmatch(r"\s*([(\[])(.*)[)\]]\s*(?:\^T|ᵀ|')?\s*", text)
    if not vector or not _is_balanced(vector[2]):
        return split_list(text)
    inside = vector[2].strip()
    if "," in inside:
        return split_list(inside)
    is_spaced = vector[1] == "[" and re.fullmatch(r"(?:[-+−]?[\d.]+\s+)+[-+−]?[\d.]+", inside)
    return inside.split() if is_spaced else inside.split(";")


def _is_balanced(text: str) -> bool:
    """Not so for the inside of (1+2)*(3+4), whose outer brackets are no pair."""
    return min(accumulate((letter == "(") - (letter == ")") for letter in f" {text}")) == 0


def _number(given: object) -> float:
    value = read_number(given)
    if not math.isfinite(value):
        hint = "Give a number such as 1.5 or pi/2, a list such as 1,2 or x=1,y=2, or random."
        raise UsageError(f"--x0: '{shorten(str(given).strip())}' is not a finite number.", hint)
    return value
