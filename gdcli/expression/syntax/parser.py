"""Read maths as it is written on paper, and refuse what could be read in two ways.

sum      = product {("+" | "-") product}
product  = signed {("*" | "/") signed | power}
signed   = {"+" | "-"} power
power    = atom ["^" signed]
atom     = number | name | function ["^" signed] "(" sums ")" | "(" sum ")" | "|" sum "|"
"""

import math
import re
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple, NoReturn

from gdcli.errors import ExpressionError, shorten
from gdcli.expression.syntax.tokens import Token, tokenize
from gdcli.expression.syntax.words import WORD, Known
from gdcli.expression.tree import Node, apply, number, symbol

MAX_DEPTH = 100

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_STARTS_A_FACTOR = {"number", "name", "constant", "function", "√", r"\frac", *_CLOSERS}
_HEADING = re.compile(rf"[\s$]*({WORD})\s*(?:\(((?:[^()=+*/^-])*)\))?\s*=")


class Statement(NamedTuple):
    """`left = right`, or `right` alone."""

    left: Node | None
    right: Node


def parse(text: str, names: Iterable[str] = (), columns: Iterable[str] = ()) -> Node:
    """Read one expression. `names` and `columns` are never split into letters."""
    return _Parser(text, _known(text, names, columns)).whole()


def parse_statement(text: str, names: Iterable[str] = (), columns: Iterable[str] = ()) -> Statement:
    """Read an expression or an equation. The left side of `f(x) = ...` is the name `f`."""
    known = _known(text, names, columns)
    heading = _HEADING.match(text)
    if heading and (heading[2] is not None or not columns):
        # A heading is no product, and the names in its brackets are whole names.
        known = known._replace(exact=known.exact | {*re.findall(WORD, heading[2] or "")})
        left = symbol(known.find(heading[1]) or heading[1])
        return Statement(left, _Parser(text, known, skip=heading.end()).whole())
    parser = _Parser(text, known)
    first = parser.sum()
    return (
        Statement(first, parser.whole()) if parser.take("=") else Statement(None, parser.end(first))
    )


def _known(text: str, names: Iterable[str], columns: Iterable[str]) -> Known:
    """A column matches in any case, unless the text tells the cases apart, as in n = N*exp(-t)."""
    columns, words = list(columns), {*re.findall(WORD, text)}
    any_case = {column.casefold(): column for column in columns if column not in words}
    return Known(frozenset((*names, *columns)), any_case)


class _Parser:
    def __init__(self, text: str, known: Known, skip: int = 0) -> None:
        self.text = text
        try:
            self.tokens = tokenize(" " * skip + text[skip:], known)
        except ExpressionError as error:
            error.text = text
            raise
        self.index = 0
        self.depth = 0
        self.inside_bars = False

    @property
    def next(self) -> Token:
        return self.tokens[self.index]

    def take(self, *kinds: str) -> Token | None:
        token = self.next
        if token.kind not in kinds:
            return None
        self.index += 1
        return token

    def whole(self) -> Node:
        return self.end(self.sum())

    def end(self, node: Node) -> Node:
        if self.next.kind != "end":
            self.unexpected("an operator")
        return node

    def sum(self) -> Node:
        node = self.product()
        while sign := self.take("+", "-"):
            node = apply(sign.kind, node, self.product())
        return node

    def product(self) -> Node:
        first = self.next
        node = self.signed()
        while True:
            if self.take("*"):
                node = apply("*", node, self.signed())
            elif slash := self.take("/"):
                node = apply("/", node, self.signed())
                self.refuse_loose_factor(first, slash, "below the line")
            elif self.next.kind == "number":
                hint = "Put an operator such as * or ^ before it."
                self.refuse("A number cannot follow a value directly.", hint)
            elif self.at_factor():
                node = apply("*", node, self.power())
            else:
                return node

    def signed(self) -> Node:
        negative = False
        while sign := self.take("+", "-"):
            negative ^= sign.kind == "-"
        return apply("neg", self.power()) if negative else self.power()

    def power(self) -> Node:
        if self.depth > MAX_DEPTH:
            self.refuse(f"The expression is nested deeper than the limit of {MAX_DEPTH} levels.")
        self.depth += 1
        first = self.next
        node = self.atom()
        if caret := self.take("^"):
            exponent = self.signed()
            if self.exponent_runs_on(node):
                self.refuse_loose_factor(first, caret, "in the exponent")
            node = apply("^", node, exponent)
        self.depth -= 1
        return node

    def atom(self) -> Node:
        if token := self.take("number"):
            if math.isinf(float(token.text)):
                self.refuse("This number is too large.", "The limit is about 1e308.", token)
            return number(float(token.text))
        if token := self.take("name"):
            self.refuse_undefined_call(token)
            return symbol(token.text)
        if token := self.take("constant"):
            return apply(token.text)
        if token := self.take("function"):
            return self.call(token)
        if token := self.take("√"):
            bracketed = self.next.kind in _CLOSERS
            node = apply("sqrt", self.atom() if bracketed else self.power())
            if not bracketed:
                self.refuse_loose_factor(token, token, "under the root")
            return node
        if self.take(r"\frac"):
            return apply("/", self.bracketed()[0], self.bracketed()[0])
        if self.next.kind == "|":
            return apply("abs", self.bracketed()[0])
        return self.bracketed()[0]

    def call(self, function: Token) -> Node:
        name = function.text
        exponent = None
        if self.take("^"):
            exponent = self.atom() if self.next.kind == "number" else self.function_power(function)
        if self.next.kind not in _CLOSERS and self.next.kind != "|":
            argument = re.match(r"[^\s+\-*/=,|)]*", self.text[self.next.start :])
            hint = f"Type {name}({shorten(argument[0], 20) if argument and argument[0] else 'x'})."
            self.refuse(f"{name} needs brackets.", hint, function)
        if name in ("min", "max"):
            node = self.extremum(function)
        else:
            node = apply(name, self.atom() if self.next.kind == "|" else self.bracketed()[0])
        return apply("^", node, exponent) if exponent else node

    def extremum(self, function: Token) -> Node:
        arguments = self.bracketed(commas=True)
        if len(arguments) < 2:
            hint = f"For example, {function.text}(x, 0)."
            self.refuse(f"{function.text} needs two or more arguments.", hint, function)
        return reduce(lambda a, b: apply(function.text, a, b), arguments)

    def function_power(self, function: Token) -> Node:
        """The exponent of sin^(2)(x). On paper, sin^-1 may be the inverse or the reciprocal."""
        exponent = self.bracketed()[0] if self.next.kind in _CLOSERS else None
        if exponent is None or exponent.op != "number":
            name = function.text
            inverse = f", or a{name}(x) for the inverse" if name in ("sin", "cos", "tan") else ""
            hint = f"Put the power after the brackets, as in {name}(x)^-1{inverse}."
            self.refuse(f"This power of {name} can be read in two ways.", hint, function)
        return exponent

    def bracketed(self, commas: bool = False) -> list[Node]:
        opener = self.take("|", *_CLOSERS) or self.unexpected("a number, a name or a bracket")
        outer, self.inside_bars = self.inside_bars, opener.kind == "|"
        nodes = [self.sum()]
        while commas and self.take(","):
            nodes.append(self.sum())
        self.inside_bars = outer
        closer = _CLOSERS.get(opener.kind, "|")
        if self.next.kind == "end":
            self.refuse(f"This '{opener.kind}' is never closed.", f"Add a '{closer}'.", opener)
        if not self.take(closer):
            self.unexpected(f"'{closer}'")
        return nodes

    def at_factor(self) -> bool:
        kind = self.next.kind
        return kind in _STARTS_A_FACTOR or (kind == "|" and not self.inside_bars)

    def exponent_runs_on(self, base: Node) -> bool:
        """x^2y is a product to everyone, but e^2x and 2^xy are often meant as one exponent."""
        last = self.tokens[self.index - 1]
        if last.kind not in ("number", "name", "constant"):
            return False
        one_word = last.start == self.next.start
        return one_word or (last.kind != "name" and base.op in ("e", "number"))

    def refuse_loose_factor(self, first: Token, operator: Token, place: str) -> None:
        if not self.at_factor() or self.next.kind == "number":
            return
        last, loose = self.tokens[self.index - 1], self.next
        inner = last.text if last.start == loose.start else self.text[operator.end : last.end]
        inner = shorten(inner.strip(), 20)
        factor = loose.text if loose.kind in ("name", "constant") else "..."
        head = self.text[first.start : operator.end][-20:]
        self.refuse(
            f"It is unclear whether this belongs {place}.",
            f"Type {head}({inner}*{factor}) if it does, or {head}{inner}*{factor} if not.",
        )

    def refuse_undefined_call(self, name: Token) -> None:
        kinds = [token.kind for token in self.tokens[self.index : self.index + 3]]
        if name.text not in ("x", "y", "z") and kinds in (["(", "name", ")"], ["(", "name", ","]):
            hint = f"Type its formula, or {name.text}*(...) for a product."
            self.refuse(f"There is no function called '{name.text}'.", hint, name)

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.next
        if token.kind == "end":
            self.refuse(f"The expression ends where {wanted} should be.")
        if decimal := re.search(
            r"([0-9]+),([0-9]+)$", self.text[: self.tokens[self.index + 1].end]
        ):
            hint = f"Type {decimal[1]}.{decimal[2]} with a point"
            thousands = f", or {decimal[1]}{decimal[2]} for thousands" * (len(decimal[2]) == 3)
            self.refuse("A number in an expression cannot hold a comma.", f"{hint}{thousands}.")
        if token.kind == ",":
            self.refuse("Only min and max take several arguments.", "For a base, type ln(x)/ln(2).")
        self.refuse(f"Expected {wanted}, but found '{token.text}'.")

    def refuse(self, message: str, hint: str = "", at: Token | None = None) -> NoReturn:
        raise ExpressionError(message, self.text, (at or self.next).start, hint)
