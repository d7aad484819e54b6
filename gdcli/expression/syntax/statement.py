"""A whole typed line: an expression, an equation, or a function with a heading.

A heading is `f(x, y) =` as on paper, or how code starts a function: `lambda x:`, `@(x)` or
`def f(x): return`. It is no product, and the names that it lists are whole names.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from gdcli.errors import ExpressionError
from gdcli.expression.syntax.parser import Parser
from gdcli.expression.syntax.spellings import function_named
from gdcli.expression.syntax.words import WORD, Known
from gdcli.expression.tree import Node, names_in, symbol

_ON_PAPER = re.compile(rf"[\s$]*(?P<name>{WORD})\s*(?:\((?P<names>[^()=+*/^-]*)\))?\s*=")
_NAME_LIST = r"(?P<names>[\w\s,]*)"
_ASSIGNED = rf"\s*(?:(?P<name>{WORD})\s*=\s*)?"
_IN_OCTAVE = re.compile(rf"{_ASSIGNED}@\({_NAME_LIST}\)")
_IN_CODE = (
    _IN_OCTAVE,
    re.compile(rf"{_ASSIGNED}lambda\s{_NAME_LIST}:"),
    re.compile(rf"\s*def\s+(?P<name>{WORD})\s*\({_NAME_LIST}\)\s*:\s*return\b"),
)


class Statement(NamedTuple):
    """`left = right`, or `right` alone."""

    left: Node | None
    right: Node


def parse_statement(
    text: str, names: Collection[str] = (), columns: Collection[str] = ()
) -> Statement:
    """`names` and `columns` are never split into letters. The left side of `f(x) = ...` is `f`."""
    heading = _heading(text, bool(columns))
    listed = re.findall(WORD, heading["names"] or "") if heading else []
    known = _known(text, [*names, *listed], columns)
    try:
        statement = _after(heading, listed, known) if heading else _equation(text, known)
    except ExpressionError as error:
        error.text = text
        raise
    if not columns:
        _refuse_two_cases(statement.right, text, known)
    return statement


def _heading(text: str, has_columns: bool) -> re.Match[str] | None:
    if in_code := next(filter(None, (pattern.match(text) for pattern in _IN_CODE)), None):
        return in_code
    heading = _ON_PAPER.match(text)
    if heading and has_columns:
        is_maths = heading["names"] is None or function_named(heading["name"], True)  # y, ln(y)
        return None if is_maths else heading
    return heading


def _known(text: str, names: Collection[str], columns: Collection[str]) -> Known:
    """A column matches in any case, unless the text tells the cases apart, as in n = N*exp(-t)."""
    words = {*re.findall(WORD, text)}
    any_case = {column.casefold(): column for column in columns if column not in words}
    return Known(frozenset((*names, *columns)), any_case, frozenset(columns))


def _equation(text: str, known: Known) -> Statement:
    parser = Parser(text, known)
    first = parser.sum()
    if parser.take("="):
        return Statement(first, parser.whole())
    return Statement(None, parser.end(first))


def _after(heading: re.Match[str], listed: list[str], known: Known) -> Statement:
    """Spaces stand in for the heading, so that an error points at the right place."""
    body = " " * heading.end() + heading.string[heading.end() :]
    if heading.re is _IN_OCTAVE and listed:  # there, x(1) is an element of x
        body = re.sub(rf"\b({'|'.join(listed)})\(([0-9]+)\)", r"\1[\2]", body)
    name = heading["name"]
    left = symbol(known.find(name) or name) if name else None
    return Statement(left, Parser(body, known).whole())


def _refuse_two_cases(tree: Node, text: str, known: Known) -> None:
    """A phone capitalises the first letter, and X^2 - 4x would become a function of two."""
    seen: dict[str, str] = {}
    for name in names_in(tree):
        other = seen.setdefault(name.casefold(), name)
        if other != name and not {name, other} <= known.exact:
            raise ExpressionError(
                f"The expression has both {other} and {name}.",
                text,
                max(text.rfind(other), 0),
                f"Type one of them throughout. For two variables, give --x0 {other}=1,{name}=1.",
            )
