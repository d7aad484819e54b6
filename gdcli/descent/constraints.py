"""`--bounds` and `--subject-to` as they are typed, and the region that they make."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from gdcli.descent.region import Constraint, Region
from gdcli.descent.start import read_name, read_number, split_list
from gdcli.errors import UsageError, listing, plural, shorten
from gdcli.expression.parser import parse
from gdcli.expression.printer import name_text, number_text
from gdcli.expression.program import evaluate
from gdcli.expression.tree import first_reduction, names_in, number, symbol


class Bound(NamedTuple):
    name: str  # empty for one that is given by its place
    low: float
    high: float


def region_of(
    variables: Sequence[str], bounds: Sequence[Bound], constraints: Sequence[Constraint]
) -> Region:
    for constraint in constraints:
        _refuse_unknown(f"The constraint {constraint.text}", names_in(constraint.gap), variables)
    sides = [
        Constraint(f"{name_text(x)} {sign} {number_text(end)}", symbol(x), sign, number(end))
        for x, low, high in _named(bounds, variables)
        for sign, end in ((">=", low), ("<=", high))
        if math.isfinite(end)
    ]
    return Region.of(variables, constraints, sides)


def _named(bounds: Sequence[Bound], variables: Sequence[str]) -> list[Bound]:
    listed = [bound for bound in bounds if not bound.name]
    if len(listed) not in (0, 1, len(variables)):
        raise UsageError(
            f"--bounds has {len(listed)} ranges for "
            f"{plural(len(variables), 'variable')}: {listing(variables)}.",
            "Give one range, one for each variable, or some by name, as in k=0:1.",
        )
    listed *= len(variables) if len(listed) == 1 else 1
    named = {name: each._replace(name=name) for name, each in zip(variables, listed, strict=False)}
    named |= {bound.name: bound for bound in bounds if bound.name}
    _refuse_unknown("--bounds", named, variables)
    return list(named.values())


def _refuse_unknown(subject: str, names: Iterable[str], variables: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in variables]:
        known = listing(variables)
        raise UsageError(f"{subject} names {listing(unknown)}, but the variables are {known}.")


# Reading what was typed.

_BOUNDS_HINT = "Give LOW:HIGH as in -5:5, one for each variable as in 0:3,0:2, or k=0: by name."
_SPELLINGS = {"<=": r"≤|⩽|=<|\\leq?(?![a-z])", ">=": r"≥|⩾|=>|\\geq?(?![a-z])", "=": "=="}
_RELATION = re.compile(r"(<=|>=|!=|[=<>≠])")
_OPENING = re.compile(
    r"[\s,;]+(?:subject\s+to\b|such\s+that\b|s\.\s?t\.|where\b|dengan\s+(?:kendala|syarat)\b)\s*:?",
    re.IGNORECASE,
)
_QUOTED = re.compile("`[^`]*`")


def read_bounds(given: Any) -> tuple[Bound, ...]:
    """Text as on the command line, a pair (low, high), a list of those, or a mapping by name."""
    if isinstance(given, Bound):
        return (given,)
    if isinstance(given, str):
        parts = (part.rpartition("=") for part in split_list(given))
        return tuple(_bound(read_name(name), ends) for name, _, ends in parts)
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
        if first_reduction(constraint.gap) or not names_in(constraint.gap):
            raise UsageError(f"The constraint {shorten(text)} must be about the variables alone.")
        if not all(math.isfinite(evaluate(side)) for side in sides):
            raise UsageError(f"A side of the constraint {shorten(text)} has no finite value.")
        yield constraint
