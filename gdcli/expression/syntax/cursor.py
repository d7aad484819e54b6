"""The parser's place among the tokens, and the refusals that point at that place."""

import re
from typing import NoReturn

from gdcli.errors import ExpressionError, shorten
from gdcli.expression.syntax.short_names import settle_short_names
from gdcli.expression.syntax.tokens import CLOSERS, Token, tokenize
from gdcli.expression.syntax.words import Known

_STARTS_A_FACTOR = {"number", "name", "constant", "function", "√", r"\frac", *CLOSERS}


class Cursor:
    def __init__(self, text: str, known: Known) -> None:
        self.text = text
        self.tokens = settle_short_names(tokenize(text, known), known)
        self.index = 0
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
        if decimal := re.search(
            r"([0-9]+),([0-9]+)$", self.text[: self.tokens[self.index + 1].end]
        ):
            hint = f"Type {decimal[1]}.{decimal[2]} with a point"
            thousands = f", or {decimal[1]}{decimal[2]} for thousands" * (len(decimal[2]) == 3)
            self.refuse("A number in an expression cannot hold a comma.", f"{hint}{thousands}.")
        if token.kind == ",":
            hint = "For a base, type ln(x)/ln(2)."
            self.refuse("Only min, max and pow take several arguments.", hint)
        self.refuse(f"Expected {wanted}, but found '{token.text}'.")

    def refuse(self, message: str, hint: str = "", at: Token | None = None) -> NoReturn:
        raise ExpressionError(message, self.text, (at or self.next).start, hint)
