"""`--x0`, `--bounds` and `--subject-to`: where a run starts and where it may go, as they are given.

Each is read as it was typed, and is matched with the variables later, once those are known.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gdcli.descent.region import Constraint, Region
from gdcli.errors import ExpressionError, UsageError, listing, plural, shorten
from gdcli.expression.parser import parse
from gdcli.expression.printer import name_text, number_text
from gdcli.expression.program import evaluate
from gdcli.expression.tree import names_in, number, symbol

Item = TypeVar("Item")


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


def _read_name(text: str) -> str:
    return unicodedata.normalize("NFKC", text.strip().strip("`"))


def _one_each(
    flag: str, noun: str, listed: Sequence[Item], variables: Sequence[str], hint: str
) -> list[Item]:
    """A lone one stands for every variable."""
    if len(listed) not in (0, 1, len(variables)):
        wanted = f"{plural(len(variables), 'variable')}: {listing(variables)}"
        raise UsageError(f"{flag} has {len(listed)} {noun} for {wanted}.", hint)
    return list(listed) * (len(variables) if len(listed) == 1 else 1)


def _refuse_unknown(subject: str, names: Iterable[str], variables: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in variables]:
        known = listing(variables)
        raise UsageError(f"{subject} names {listing(unknown)}, but the variables are {known}.")


# --x0

DEFAULT_START = 1.0
_RANDOM_RANGE, _RANDOM_TRIES = 5, 50
_MULTIPLES = (0.5, 2, -1, 0.1, 10, -10, 0.01, 100)
_WIDEST_DRAW = 1e4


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
            draws = np.random.default_rng(seed).uniform(-_RANDOM_RANGE, _RANDOM_RANGE, shape)[-1]
            # Rounded, so that the table shows the whole start. Positive ones suit ln and sqrt.
            points = np.vstack([draws, np.abs(draws)]).round(4).tolist()
            return next(filter(has_value, points), points[0])
        _refuse_unknown("--x0", self.named, variables)
        hint = (
            "Give one number, or one for each variable. Decimals take a point, as in 0.5. "
            "To compare starts, give each by itself."
        )
        listed = _one_each("--x0", "numbers", self.listed, variables, hint)
        return listed or [self.named.get(name, DEFAULT_START) for name in variables]


def points_around(point: Sequence[float]) -> list[list[float]]:
    """Others to try in its place: round multiples, and then ever wider random ones."""
    centre = np.array(point) + np.equal(point, 0)
    draws = np.random.default_rng(0).uniform(-1, 1, (_RANDOM_TRIES, len(point)))
    draws *= np.geomspace(1, _WIDEST_DRAW, _RANDOM_TRIES)[:, None]
    multiples = np.outer(_MULTIPLES, centre)
    return np.vstack([multiples, (centre + draws).round(2), np.abs(draws).round(2)]).tolist()  # type: ignore[no-any-return]


def read_starts(given: object) -> list[Start]:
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
        return Start(draw=1) if given.strip().lower() == "random" else _typed_start(given)
    if named := _by_name(given):
        return Start(named={name: _number(value) for name, value in named.items()})
    return Start(tuple(map(_number, given if isinstance(given, Iterable) else [given])))


def _typed_start(text: str) -> Start:
    listed: list[float] = []
    named: dict[str, float] = {}
    for part in _entries(text):
        name, equals, value = part.rpartition("=")
        name = _read_name(name)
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


# --bounds

_BOUNDS_HINT = "Give LOW:HIGH as in -5:5, one for each variable as in 0:3,0:2, or k=0: by name."


class Bound(NamedTuple):
    name: str  # empty for one that is given by its place
    low: float
    high: float


def read_bounds(given: Any) -> tuple[Bound, ...]:
    """Text as on the command line, a pair (low, high), a list of those, or a mapping by name."""
    if isinstance(given, Bound):
        return (given,)
    if isinstance(given, str):
        parts = (part.rpartition("=") for part in split_list(given))
        return tuple(_bound(_read_name(name), ends) for name, _, ends in parts)
    if isinstance(given, Mapping):
        return tuple(_bound(str(name), ends) for name, ends in given.items())
    items = list(given) if isinstance(given, Iterable) else [given]
    if items and not any(isinstance(item, Iterable) for item in items):
        return (_bound("", items),)
    return tuple(bound for item in items for bound in read_bounds(item))


def _bound(name: str, given: Any) -> Bound:
    ends = given.split(":") if isinstance(given, str) else given
    ends = list(ends) if isinstance(ends, Iterable) else []
    low, high = map(_end, ends, (-math.inf, math.inf)) if len(ends) == 2 else (math.nan, math.nan)
    if math.isnan(low) or math.isnan(high):
        raise UsageError(f"--bounds cannot read '{shorten(str(given))}'.", _BOUNDS_HINT)
    if low > high or low == math.inf or high == -math.inf:
        raise UsageError(f"--bounds {low:g}:{high:g} must go from low to high.", _BOUNDS_HINT)
    return Bound(name, low, high)


def _end(given: Any, left_open: float) -> float:
    text = "" if given is None else str(given).strip().replace("∞", "inf")
    if text.lstrip("+-") == "inf":
        return float(text)
    return read_number(given) if text else left_open


# --subject-to

_SPELLINGS = {"<=": r"≤|⩽|=<|\\leq?(?![a-z])", ">=": r"≥|⩾|=>|\\geq?(?![a-z])", "=": "=="}
_RELATION = re.compile(r"(<=|>=|!=|[=<>≠])")
_OPENING = re.compile(
    r"[\s,;]+(?:subject\s+to\b|such\s+that\b|s\.\s?t\.|where\b|dengan\s+(?:kendala|syarat)\b)\s*:?",
    re.IGNORECASE,
)
_QUOTED = re.compile("`[^`]*`")


def split_constraints(text: str) -> tuple[str, list[str]]:
    """The function, and what follows "subject to" or the like, or a comma."""
    bare = _QUOTED.sub(lambda name: "_" * len(name[0]), text)
    comma = len(split_list(bare)[0])
    cuts = [found.span() for found in _OPENING.finditer(bare)] or [(comma, comma + 1)]
    for start, end in cuts:
        is_outside = bare.count("(", 0, start) == bare.count(")", 0, start)
        is_a_call = bare[start:end].endswith("where") and bare[end:].startswith("(")
        if is_outside and not is_a_call and re.search(r"[<>≤≥⩽⩾]|\\[lg]e|=", bare[end:]):
            is_heading = start == comma and not re.search(r"[-+*/^=(\d]", bare[:start])
            return (text, []) if is_heading else (text[:start], [text[end:]])
    return text, []


def read_constraints(texts: Iterable[str], names: Sequence[str]) -> list[Constraint]:
    """A chain such as 0 <= x <= 3 is two. So is x, y >= 0. `names` are not split into letters."""
    constraints: list[Constraint] = []
    for text in texts:
        for relation, spellings in _SPELLINGS.items():
            text = re.sub(spellings, relation, text)
        waiting: list[str] = []
        for part in split_list(re.sub(r";|,?\s+(?:and|dan)\s", ",", text)):
            if not _RELATION.search(part):
                waiting.append(part)
                continue
            first, *rest = _RELATION.split(part)
            for subject in (*waiting, first):
                constraints += _chain([subject, *rest], names)
            waiting = []
        if waiting:
            raise UsageError(
                f"The constraint '{shorten(waiting[0].strip())}' has no =, <= or >=.",
                "Type one such as x + y = 1 or 0 <= x <= 3. Decimals take a point, as in 0.5.",
            )
    return constraints


def _chain(pieces: Sequence[str], names: Sequence[str]) -> Iterator[Constraint]:
    """The pieces are sides, with a relation between each two."""
    for (left, right), relation in zip(pairwise(pieces[::2]), pieces[1::2], strict=True):
        text = f"{left}{relation}{right}".strip()
        if relation not in _SPELLINGS:
            raise UsageError(
                f"The constraint {shorten(text)} leaves out its own edge, where a minimum may lie.",
                "Use =, <= or >=.",
            )
        constraint = Constraint(text, parse(left, names), relation, parse(right, names))
        sides = (side for side in (constraint.left, constraint.right) if not names_in(side))
        if constraint.gap.first_reduction or not names_in(constraint.gap):
            raise UsageError(f"The constraint {shorten(text)} must be about the variables alone.")
        if not all(math.isfinite(evaluate(side)) for side in sides):
            raise UsageError(f"A side of the constraint {shorten(text)} has no finite value.")
        yield constraint


def region_of(
    variables: Sequence[str], bounds: Sequence[Bound], constraints: Sequence[Constraint]
) -> Region:
    for constraint in constraints:
        _refuse_unknown(f"The constraint {constraint.text}", names_in(constraint.gap), variables)
    hint = "Give one range, one for each variable, or some by name, as in k=0:1."
    listed = _one_each("--bounds", "ranges", [b for b in bounds if not b.name], variables, hint)
    named = dict(zip(variables, listed, strict=False)) | {b.name: b for b in bounds if b.name}
    _refuse_unknown("--bounds", named, variables)
    sides = [
        Constraint(f"{name_text(x)} {sign} {number_text(end)}", symbol(x), sign, number(end))
        for x, bound in named.items()
        for sign, end in ((">=", bound.low), ("<=", bound.high))
        if math.isfinite(end)
    ]
    return Region.of(variables, constraints, sides)
