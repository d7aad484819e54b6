"""Read maths as it is written on paper, and refuse what could be read in two ways.

sum      = product {("+" | "-") product}
product  = signed {("*" | "/") signed | power}
signed   = {"+" | "-"} power
power    = atom ["^" signed]
atom     = number | name | call | "(" sum ")" | "|" sum "|"
call     = function ["^" atom] ("(" sum {"," sum} ")" | atom)
"""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import NamedTuple, NoReturn

from gdcli.errors import ExpressionError, shorten
from gdcli.expression.functions import TAKE_SEVERAL, call, function_named
from gdcli.expression.tokens import CLOSERS, FOR_MATRICES, NO_MATRICES, WORD, Known, Token, tokenize
from gdcli.expression.tree import REDUCTIONS, Node, apply, names_in, symbol, typed_number

MAX_DEPTH = 100
_STARTS_A_FACTOR = {"number", "name", "constant", "function", "√", r"\frac", *CLOSERS}

# A heading is `f(x, y) =` as on paper, or how code starts a function: `lambda x:`, `@(x)` or
# `def f(x): return`. It is no product, and the names that it lists are whole names.
_ON_PAPER = re.compile(rf"[\s$]*(?P<name>{WORD})\s*(?:\((?P<names>[^()=+*/^-]*)\))?\s*=")
_NAME_LIST = r"(?P<names>[\w\s,]*)"
_ASSIGNED = rf"\s*(?:(?P<name>{WORD})\s*=\s*)?"
_IN_OCTAVE = re.compile(rf"{_ASSIGNED}@\({_NAME_LIST}\)")
_IN_CODE = (
    _IN_OCTAVE,
    re.compile(rf"{_ASSIGNED}lambda\s{_NAME_LIST}:"),
    re.compile(rf"\s*def\s+(?P<name>{WORD})\s*\({_NAME_LIST}\)\s*:\s*return\b"),
)
# Words in English or Indonesian that say which way to go. A noun may also be a column or a
# function, so it counts only before a space and the start of a value.
_INSTRUCTION = r"""(?xi)
    [\s$]*(?:(?:find|determine|cari(?:lah)?|tentukan(?:lah)?|hitung(?:lah)?)\s+)?
    (?:(?:the|a|nilai|titik|local|global)\s+)*\\?(?:arg\s?|\\|me(?=m))*(?:min|(?P<up>max|maks))
    (?:(?:imi[sz]e|imi[sz]ation|imumkan|imalkan|imisasi|imalisasi|imasi)\b
      |(?:imum|imal)?(?:_[xyz]|_\{[\w\s,]+\})?(?=\s*:|\s+(?:[^\s*/^=~+(-]|-\S|\([^,]*$)))
    (?:\s+(?:value|lokal|global|of|dari|the|function|fungsi)\b)*\s*:?"""


class Statement(NamedTuple):
    """`left = right`, or `right` alone."""

    left: Node | None
    right: Node


def parse(text: str, names: Iterable[str] = ()) -> Node:
    """Read one expression. `names` are never split into letters."""
    return _Parser(text, tokenize(text, Known(frozenset(names)))).whole()


def parse_statement(
    text: str, names: Collection[str] = (), columns: Collection[str] = ()
) -> Statement:
    """A whole typed line. `names` and `columns` are never split into letters.

    The left side of `f(x) = ...` is `f`. A leading "minimize" is left to `asks_to_maximize`.
    """
    line = _without(_instruction(text), text)
    line = re.sub(r"(`[^`]*`)|~", lambda found: found[1] or "=", line)  # as R writes an equation
    heading = _heading(line, bool(columns))
    listed = re.findall(WORD, heading["names"] or "") if heading else []
    known = _known(line, [*names, *listed], columns)
    if heading and heading.re is _IN_OCTAVE and listed:  # there, x(1) is an element of x
        line = re.sub(rf"\b({'|'.join(listed)})\(([0-9]+)\)", r"\1[\2]", line)
    line = _without(heading, line)
    try:
        parser = _Parser(line, tokenize(line, known))
        left, right = (None, parser.whole()) if heading else parser.statement()
    except ExpressionError as error:
        error.text = text
        raise
    if heading and (name := heading["name"]):
        left = symbol(known.find(name) or name)
    if columns:
        _refuse_a_letter_in_another_case(parser.tokens, text, known)
    else:
        _refuse_two_cases(right, text, known)
    return Statement(left, right)


def asks_to_maximize(text: str) -> bool | None:
    """True after a leading "maximize" or the like, False after "minimize", and otherwise None."""
    instruction = _instruction(text)
    return bool(instruction["up"]) if instruction else None


class _Parser:
    """One method for each rule of the grammar."""

    def __init__(self, text: str, tokens: list[Token]) -> None:
        self.text, self.tokens = text, tokens
        self.index, self.depth, self.inside_bars = 0, 0, False

    def statement(self) -> tuple[Node | None, Node]:
        first = self.sum()
        return (first, self.whole()) if self.take("=") else (None, self.end(first))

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
                node = node * self.signed()
            elif slash := self.take("/"):
                node = node / self.signed()
                self.refuse_loose_factor(first, slash, "below the line")
            elif self.next.kind == "number":
                hint = "Put an operator such as * or ^ before it."
                self.refuse("A number cannot follow a value directly.", hint)
            elif self.at_factor():
                node = node * self.power()
            else:
                return node

    def signed(self) -> Node:
        negative = False
        while sign := self.take("+", "-"):
            negative ^= sign.kind == "-"
        return -self.power() if negative else self.power()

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
            if not float(token.text) and re.match("[0.]*[1-9]", token.text):
                self.refuse("This number is too small.", "The limit is about 1e-323.", token)
            return typed_number(token.text)
        if token := self.take("name"):
            self.refuse_undefined_call(token)
            return symbol(token.text)
        if token := self.take("constant"):
            return apply(token.text)
        if token := self.take("function"):
            return self.call(token)
        if token := self.take("√"):
            bracketed = self.next.kind in CLOSERS
            node = apply("sqrt", self.atom() if bracketed else self.power())
            if not bracketed:
                self.refuse_loose_factor(token, token, "under the root")
            return node
        if self.take(r"\frac"):
            return self.bracketed()[0] / self.bracketed()[0]
        if (bar := self.next).kind == "|":
            is_double, inside = self.ahead(2) == ["|", "|"], self.bracketed()[0]
            if is_double and inside.op == "abs":  # ||x||, a norm
                self.refuse(NO_MATRICES, FOR_MATRICES, bar)
            return apply("abs", inside)
        return self.bracketed()[0]

    def call(self, function: Token) -> Node:
        exponent = None
        if self.take("^"):
            exponent = self.atom() if self.next.kind == "number" else self.function_power(function)
        if self.next.kind not in CLOSERS:
            arguments = [self.bare_argument(function)]
        else:
            arguments = self.bracketed(commas=function.text in TAKE_SEVERAL)
        if function.text == "pow" and len(arguments) != 2:
            self.refuse("pow needs two arguments.", "For example, pow(x, 2).", function)
        if function.text in TAKE_SEVERAL and len(arguments) < 2:
            hint = f"For example, {function.text}(x, 0)."
            self.refuse(f"{function.text} needs two or more arguments.", hint, function)
        node = call(function.text, arguments)
        return apply("^", node, exponent) if exponent else node

    def bare_argument(self, function: Token) -> Node:
        """The x of `ln x + 1`. In `sin 2x` and `sin x/2` it is unclear where the argument ends."""
        if self.next.kind == "|":
            return self.atom()
        name, first = function.text, self.next
        is_value = first.kind in ("number", "name", "constant", r"\frac")
        argument = self.atom() if is_value and name not in (*TAKE_SEVERAL, *REDUCTIONS) else None
        runs_on = self.at_factor() or self.next.kind in ("^", "*", "/")
        meets_a_call = self.next.kind == "function" or self.ahead(2) == ["*", "function"]
        if argument is None or (runs_on and not meets_a_call):
            typed = re.match(r"[^\s+\-=,|)]*", self.text[first.start :])
            hint = f"Type {name}({shorten(typed[0], 20) if typed and typed[0] else 'x'})."
            self.refuse(f"{name} needs brackets.", hint, function)
        return argument

    def function_power(self, function: Token) -> Node:
        """The exponent of sin^(2)(x). On paper, sin^-1 may be the inverse or the reciprocal."""
        exponent = self.bracketed()[0] if self.next.kind in CLOSERS else None
        if exponent is None or exponent.op != "number":
            name = function.text
            inverse = f", or a{name}(x) for the inverse" if name in ("sin", "cos", "tan") else ""
            hint = f"Put the power after the brackets, as in {name}(x)^-1{inverse}."
            self.refuse(f"This power of {name} can be read in two ways.", hint, function)
        return exponent

    def bracketed(self, commas: bool = False) -> list[Node]:
        opener = self.take("|", *CLOSERS) or self.unexpected("a number, a name or a bracket")
        outer, self.inside_bars = self.inside_bars, opener.kind == "|"
        nodes = [self.sum()]
        while commas and self.take(","):
            nodes.append(self.sum())
        self.inside_bars = outer
        closer = CLOSERS.get(opener.kind, "|")
        if self.next.kind == "end":
            self.refuse(f"This '{opener.kind}' is never closed.", f"Add a '{closer}'.", opener)
        if not self.take(closer):
            self.unexpected(f"'{closer}'")
        return nodes

    def exponent_runs_on(self, base: Node) -> bool:
        """x^2y is a product to everyone, but e^2x and 2^xy are often meant as one exponent."""
        last = self.tokens[self.index - 1]
        if last.kind not in ("number", "name", "constant"):
            return False
        one_word = last.start == self.next.start
        return one_word or (last.kind != "name" and base.op in ("e", "number"))

    # Its place among the tokens, and the refusals that point at that place.

    @property
    def next(self) -> Token:
        return self.tokens[self.index]

    def take(self, *kinds: str) -> Token | None:
        token = self.next
        if token.kind not in kinds:
            return None
        self.index += 1
        return token

    def ahead(self, count: int) -> list[str]:
        return [token.kind for token in self.tokens[self.index : self.index + count]]

    def at_factor(self) -> bool:
        kind = self.next.kind
        return kind in _STARTS_A_FACTOR or (kind == "|" and not self.inside_bars)

    def refuse_loose_factor(self, first: Token, operator: Token, place: str) -> None:
        """In 1/2x, e^2x and √2x, the x may or may not belong to the operator before it."""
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
        """`f(x)` is meant as a call, unlike `x(y)` and `a(x+1)`."""
        looks_called = self.ahead(3) in (["(", "name", ")"], ["(", "name", ","])
        if looks_called and name.text not in ("x", "y", "z"):
            hint = f"Type its formula, or {name.text}*(...) for a product."
            self.refuse(f"There is no function called '{name.text}'.", hint, name)

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.next
        if token.kind == "end":
            self.refuse(f"The expression ends where {wanted} should be.")
        so_far = self.text[: self.tokens[self.index + 1].end]
        if decimal := re.search(r"([0-9]+),([0-9]+)$", so_far):
            hint = f"Type {decimal[1]}.{decimal[2]} with a point"
            thousands = f", or {decimal[1]}{decimal[2]} for thousands" * (len(decimal[2]) == 3)
            self.refuse("A number in an expression cannot hold a comma.", f"{hint}{thousands}.")
        if token.kind == ",":
            hint = "For a base, type ln(x)/ln(2)."
            self.refuse("Only min, max and pow take several arguments.", hint)
        self.refuse(f"Expected {wanted}, but found '{token.text}'.")

    def refuse(self, message: str, hint: str = "", at: Token | None = None) -> NoReturn:
        raise ExpressionError(message, self.text, (at or self.next).start, hint)


def _instruction(text: str) -> re.Match[str] | None:
    return re.match(_INSTRUCTION, text) if "m" in text.lower() else None  # it is slow to compile


def _without(opening: re.Match[str] | None, text: str) -> str:
    """Spaces stand in for the opening, so that an error points at the right place."""
    return " " * opening.end() + text[opening.end() :] if opening else text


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


def _refuse_a_letter_in_another_case(tokens: list[Token], text: str, known: Known) -> None:
    """In y = a*x^n, beside the columns x, y and N, the n is more likely a parameter than N."""
    columns = [t for t in tokens if t.kind == "name" and t.text in known.columns]
    as_typed = {
        t.text for t in columns if t.text in unicodedata.normalize("NFKC", text[t.start : t.end])
    }
    letter = next((t for t in columns if len(t.text) == 1 and t.text not in as_typed), None)
    if letter and any(name != name.swapcase() for name in as_typed):
        column, typed = letter.text, letter.text.swapcase()
        raise ExpressionError(
            f"'{typed}' could be a parameter, or the column {column}.",
            text,
            letter.start,
            f"Type {column} for the column, or give the parameter a start: --x0 {typed}=1",
        )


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
