"""Where a line may break: at any space but those that tie a name to its value, as in `x = 1`."""

import re

from rich.cells import cell_len

_RELATION = re.compile(r"(?<=\S) ([=≈<>]|[<>!]=) (?=\S)")
_TIE = "\0"  # printable text has no control codes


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
