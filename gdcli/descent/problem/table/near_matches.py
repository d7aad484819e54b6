"""A mistyped column would be fitted as a parameter, and the fit would look fine."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from gdcli.data.sources.table_file import TableFile
from gdcli.errors import UsageError
from gdcli.expression.syntax.printer import name_text

_SHORTEST_WORD = 3  # shorter names are all alike
_ALIKE = 0.75  # as difflib measures it: `year` and `yaer`


def refuse_near_match(name: str, file: TableFile, used: Sequence[str]) -> None:
    close = [column for column in file.names if _nearly_matches(name, column, column in used)]
    if close:
        best = max(close, key=lambda column: SequenceMatcher(None, name, column).ratio())
        raise UsageError(
            f"'{name}' is not a column of {file.name}. Did you mean {name_text(best)}?",
            f"If it is a parameter, give it a start: --x0 {name}=1",
        )


def _nearly_matches(name: str, column: str, column_is_used: bool) -> bool:
    typed, real = (re.sub(r"[\W_]", "", text.casefold()) for text in (name, column))
    stems = [re.fullmatch(r"(\D+)\d+", text) for text in (typed, real)]
    is_another_number = stems[0] and stems[1] and stems[0][1] == stems[1][1]  # x3 beside x1
    lacks_its_caret = re.fullmatch(f"{re.escape(real)}[2-9]", typed) and "_" not in name  # x2
    if typed == real or is_another_number or lacks_its_caret:
        return True
    addition = name.casefold().replace(column.casefold(), "")
    is_named_after_it = column_is_used and real in typed and re.search(r"[_\d]", addition)  # b_age
    if len(typed) < _SHORTEST_WORD or is_named_after_it:
        return False
    is_cut_short = typed in real and not column_is_used
    is_alike = SequenceMatcher(None, typed, real).ratio() >= _ALIKE
    return is_cut_short or is_alike or sorted(typed) == sorted(real)
