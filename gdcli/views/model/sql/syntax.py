"""Names, values and conditions in standard SQL. Users' text is always quoted."""

from collections.abc import Sequence

from gdcli.data.trained.schema import Feature

ROW = "t"  # the table's alias. SQLite would take an unknown name for a string, were it bare

_TERMS_IN_A_GROUP = 50  # a + b + c nests once for each term, and databases stop at 1,000


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def number(value: float) -> str:
    """Without an exponent it would be a decimal, which may not turn back into the same float."""
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


def is_missing(feature: Feature) -> str:
    return f"{_cell(feature)} IS NULL"


def compares(feature: Feature, sign: str, threshold: float) -> str:
    if feature.form and feature.form.scale != "number":
        return f"{_cell(feature)} {sign} {string(feature.form.spell(threshold))}"
    return f"{_cell(feature)} {sign} {number(threshold)}"


def is_one_of(feature: Feature, spellings: Sequence[str]) -> str:
    """The cast lets a column of booleans or of numbered codes count as text."""
    text = f"TRIM(CAST({_cell(feature)} AS VARCHAR))"
    if feature.verbatim:
        return f"{text} IN ({', '.join(map(string, spellings))})"
    lowered = dict.fromkeys(form for spelling in spellings for form in _lowered(spelling))
    return f"LOWER({text}) IN ({', '.join(lowered)})"


def case(branches: Sequence[tuple[str, str]], otherwise: str, gap: str = " ") -> str:
    """`gap` comes before each branch."""
    if not branches:
        return otherwise
    whens = "".join(f"{gap}WHEN {test} THEN {result}" for test, result in branches)
    return f"CASE{whens}{gap}ELSE {otherwise} END"


def total(terms: Sequence[str], gap: str = " ") -> str:
    while len(terms) > _TERMS_IN_A_GROUP:
        starts = range(0, len(terms), _TERMS_IN_A_GROUP)
        terms = [f"({total(terms[s : s + _TERMS_IN_A_GROUP], gap)})" for s in starts]
    return f"{gap}+ ".join(terms)


def _lowered(text: str) -> list[str]:
    """SQLite lowers only A to Z, so other letters are listed in each of their usual cases."""
    if text.isascii():
        return [string(text.lower())]
    return [f"LOWER({string(form)})" for form in (text, text.lower(), text.upper(), text.title())]


def _cell(feature: Feature) -> str:
    return f"{ROW}.{name(feature.name)}"
