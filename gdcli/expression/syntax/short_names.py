"""Two letters side by side, and a lone `e`: what they mean depends on the rest of the text.

In a function, `ab` is a product and `e` is 2.718... In an equation that is fitted to a table,
`Km` and `e` are usually parameters, so the letters are split only where something shows a product.
"""

from collections.abc import Iterator

from gdcli.expression.syntax.tokens import CLOSERS, Token
from gdcli.expression.syntax.words import Known, read_word


def settle_short_names(tokens: list[Token], known: Known) -> list[Token]:
    """Replace each token of kind `pair` or `e` by names and constants."""
    tokens = list(_split_pairs(tokens, known))
    is_constant = not known.columns or any(
        token.kind == "e" and _is_raised(tokens, place) for place, token in enumerate(tokens)
    )
    kind, text = ("constant", "e") if is_constant else ("name", known.find("e") or "e")
    return [t._replace(kind=kind, text=text) if t.kind == "e" else t for t in tokens]


def _split_pairs(tokens: list[Token], known: Known) -> Iterator[Token]:
    uses_stars = any(token.kind == "*" for token in tokens)
    exponent_ends = _operand_ends(tokens)
    nearest_column = len(tokens)
    settled: list[list[Token]] = []
    # From the right, so that in ab^(kx) the exponent is read before its base.
    for place, token in reversed(list(enumerate(tokens))):
        parts = [token]
        if token.kind == "pair":
            first, second = token.text[0], token.text[1]
            is_base = tokens[place + 1].kind == "^"
            is_product = (
                not known.columns
                or known.is_column(second)  # mx
                or (is_base and second == "e")  # ae^x
                or (is_base and nearest_column < exponent_ends[place + 2])  # ab^x
                or (known.is_column(first) and not uses_stars)  # xa + b
            )
            letters = (*read_word(first, known), *read_word(second, known))
            read = letters if is_product else [("name", token.text)]
            parts = [token._replace(kind=kind, text=text) for kind, text in read]
        if any(part.kind == "name" and part.text in known.columns for part in parts):
            nearest_column = place
        settled.append(parts)
    return (token for parts in reversed(settled) for token in parts)


def _operand_ends(tokens: list[Token]) -> list[int]:
    """For each token, the place just after the exponent that would start with it."""
    ends = list(range(1, len(tokens) + 1))
    closers: list[int] = []
    for place in reversed(range(len(tokens) - 1)):
        kind = tokens[place].kind
        if kind in CLOSERS.values():
            closers.append(place)
        elif kind in CLOSERS and closers:
            ends[place] = closers.pop() + 1
        elif kind in ("+", "-", "function", "√"):
            ends[place] = ends[place + 1]
    return ends


def _is_raised(tokens: list[Token], place: int) -> bool:
    """As in e^x, or in (e)^x."""
    in_brackets = tokens[place - 1].kind in CLOSERS and tokens[place + 1].kind in CLOSERS.values()
    return tokens[place + 1 + in_brackets].kind == "^"
