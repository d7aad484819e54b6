"""Text and numbers for people to read. Users' text must not act on a terminal."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from rich.cells import cell_len

DEFAULT_PRECISION = 4  # decimals

# Control codes, and the marks that reorder text. The pattern suits both `re` and RE2.
CONTROL = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_UNPRINTABLE = f"{CONTROL}|[\t\r\n\u2028\u2029]"

_NUMBER = re.compile(r"[-−]?\d[\d.,]{0,24}(?:e[-−+]?\d{1,3})?")
_RELATION = re.compile(r"(?<=\S) ([=≈<>]|[<>!]=) (?=\S)")
_TIE = "\0"  # printable text has no control codes
LARGEST_PLAIN = 1e12  # a number of this size is written with an exponent
SMALL = 0.01  # below this, `precision` counts significant digits and not decimals


@dataclass(frozen=True)
class Maths:
    """A formula, in each of the forms that a writer may need."""

    text: str
    tex: str
    mathml: str

    def __str__(self) -> str:
        return self.text


def printable(text: str) -> str:
    """On one line, with control codes spelled out."""
    return text if text.isprintable() else re.sub(_UNPRINTABLE, spelled_out, text)


def spelled_out(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def abridged(text: str, limit: int) -> str:
    """Cut in the middle, since names often differ only at one end, and never inside a number."""
    if len(text) <= limit:
        return text
    head, tail = limit // 2, len(text) - (limit - 1) // 2
    for number in _NUMBER.finditer(text):
        head = number.start() if number.start() < head < number.end() else head
        tail = number.start() if number.start() < tail < number.end() else tail
    return f"{text[:head]}…{text[tail:]}" if head + 1 < tail else text


def abridged_apart(names: Sequence[str], limit: int) -> list[str]:
    """Names that would read the same get more room, and failing that a number."""
    for room in (limit, 3 * limit // 2):
        short = [abridged(name, room) for name in names]
        if len(set(short)) == len(set(names)):
            return short
    return [f"{abridged(name, limit)} ({place})" for place, name in enumerate(names, 1)]


def tied(text: str, tie: str) -> str:
    """With `tie`, a space that does not break, on both sides of each sign such as = or <."""
    return _RELATION.sub(rf"{tie}\1{tie}", text)


def wrapped(text: str, width: int) -> str:
    """With a newline at each break. What is tied but wider than a line is left to the caller."""
    lines: list[str] = []
    for word in tied(text, _TIE).split(" "):
        word = word.replace(_TIE, " ")
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


def fixed(value: float | Fraction, precision: int) -> str:
    """With `precision` decimals, but never a non-zero number as 0.0000, nor one of 30 digits."""
    if isinstance(value, Fraction):
        return str(value)
    if math.isnan(value):
        return "-"
    text = f"{value + 0.0:.{precision}f}"
    if abs(value) >= LARGEST_PLAIN or (value and not float(text)):
        return f"{value:.{precision}e}"
    return text


def brief(value: float | Fraction, precision: int = DEFAULT_PRECISION) -> str:
    """For a sentence or a formula: no trailing zeros, and a small number keeps its digits."""
    if isinstance(value, Fraction):
        return str(value)
    if abs(value) < SMALL or abs(value) >= LARGEST_PLAIN or math.isnan(value):
        return f"{value + 0.0:.{max(precision, 1)}g}"
    text = f"{value:.{max(precision, 1)}f}"
    return text.rstrip("0").removesuffix(".")
