"""Numbers as options take them: `pi/2` as well as `1.5`, alone or between commas."""

import math

from gdcli.errors import ExpressionError
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.syntax.parser import parse
from gdcli.expression.tree import names_in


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
