"""Keep users' text from acting on a terminal or a spreadsheet."""

import re

# Control codes, and the marks that reorder text. Each pattern suits both `re` and RE2.
CONTROL = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
FORMULA = r"^\s*[-+=@]|^[\t\r]"
NEEDS_QUOTES = '[",;\t\r\n]'  # some spreadsheets would start a new cell at a semicolon
SIGNED_NUMBER = r"^\s*[-+](?:[$€£]|Rp ?)?(?:[0-9.,]*[0-9]\.?(?:[eE][-+]?[0-9]+)?%?)?\s*$"


def printable(text: str) -> str:
    """On one line, with control codes spelled out."""
    return text if text.isprintable() else re.sub(f"{CONTROL}|[\t\r\n\u2028\u2029]", _spelled, text)


def inert(text: str) -> str:
    """A CSV cell's content. A leading apostrophe tells a spreadsheet that it is text."""
    text = re.sub(CONTROL, _spelled, text)
    return f"'{text}" if re.search(FORMULA, text) and not re.match(SIGNED_NUMBER, text) else text


def csv_cell(text: str) -> str:
    text = inert(text)
    return '"' + text.replace('"', '""') + '"' if re.search(NEEDS_QUOTES, text) else text


def _spelled(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
