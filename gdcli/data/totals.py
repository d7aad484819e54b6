"""Which rows sum up the others, judged by their figures.

Total is also a company, and Max a name, so a word proves nothing. A row is a total if more of its
cells state the figure that it claims than look like data, or if one does so beyond all chance.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Mask

# What such a row calls itself.
_SUM = (
    r"(?:(?:grand |sub[- ]?)?(?:totals?|jumlah)|sum of|all)(?:[ :*/].{0,30})?|.{1,30} total"
    "|sum|overall|totaal|totale|summe|gesamt|σ"
)
_MEAN = "average|avg|mean|rata[- ]rata|rerata"
_STATISTICS: dict[str, Callable[[Floats], float]] = {
    _MEAN: np.mean,
    "count": len,
    "median": np.median,
    "max|maximum|maksimum|tertinggi": np.max,
    "min|minimum|terendah": np.min,
    r"sd|std\.?|st(?:d|andard)?\.? ?dev(?:\.|iation)?": lambda values: values.std(ddof=1),
}
TOTAL_WORD = rf"(?i)^\s*(?:{'|'.join([_SUM, *_STATISTICS])}):?\s*$"

_MOST_ROUNDING = 0.02  # of a figure: 3.25 may be shown as 3.3, and 33 + 33 + 33 as 100
_MOST_DECIMALS = 6
# In steps of a figure's last digit: how wide its column must be for it to count, and to suffice.
_TELLING_RANGE, _DECISIVE_RANGE = 5, 50
_ENOUGH_ROWS = 3  # so many totals prove each other, and so many misses that their word is a value
_MOST_GROUPS = 50  # above a subtotal, that it may sum
_FEWEST_DOUBLINGS = 5
_DWARFING = 10  # a sum of thousands of rows is at least so many times the largest of them


class Suspect(NamedTuple):
    row: int
    word: str  # in lower case; "" for a row at the foot that lacks its name or stands apart
    place: int  # of the word, which stands left of its figures
    cells: int  # how many others are filled
    at_foot: bool


class _Match(NamedTuple):
    holds: bool  # its figures are what it claims
    is_telling: bool = False  # and they are more than flags or ratings, which often agree
    is_proof: bool = False  # and they are not so by chance


@np.errstate(all="ignore")  # sums of huge numbers overflow, and then match nothing
def find_totals(suspects: Sequence[Suspect], numbers: Floats, is_whole: bool) -> list[Suspect]:
    """`numbers` is [row, column], with NaN for any other cell.

    Unless it `is_whole`, the table has more rows than these, and its sums are known by their size.
    """
    data = numbers.copy()
    data[[suspect.row for suspect in suspects]] = np.nan
    limits = np.fmin.reduce(data), np.fmax.reduce(data)
    above, done = np.zeros((2, data.shape[1])), 0
    group_starts = [above]
    held: list[tuple[Suspect, _Match]] = []
    votes = Counter[str]()
    for suspect in suspects:
        match = _Match(False)
        if votes[suspect.word] > -_ENOUGH_ROWS:
            above, done = above + _tally(data[done : suspect.row]), suspect.row
            groups = above - np.array([group_starts[0], *group_starts[-_MOST_GROUPS:]])
            match = _match(suspect, numbers[suspect.row], data, groups, limits, is_whole)
        votes[suspect.word] += 1 if match.holds else -1
        if match.holds:
            held.append((suspect, match))
            group_starts.append(above)
        else:
            data[suspect.row] = numbers[suspect.row]
    # The rows of one word stand or fall together, and one sure total vouches for the others.
    held = [(suspect, match) for suspect, match in held if votes[suspect.word] > 0]
    are_many = len(held) >= _ENOUGH_ROWS
    is_proved = any(match.is_proof or (are_many and match.is_telling) for _, match in held)
    totals = [suspect for suspect, _ in held if is_proved]
    # Under a total at the foot, an average may well be weighted in some way of its own.
    foot = min((total.row for total in totals if total.at_foot), default=len(data))
    return totals + [s for s in suspects if s.row > foot and s.word and votes[s.word] == -1]


def _match(
    suspect: Suspect,
    values: Floats,
    data: Floats,
    groups: Floats,
    limits: tuple[Floats, Floats],
    is_whole: bool,
) -> _Match:
    """`groups` are the tallies of the rows above it, from the top and from each earlier total."""
    low, high = limits
    is_on_top = not groups[0, 1].any()
    sums, sizes = (_tally(data)[None] if is_on_top else groups).transpose(1, 0, 2)
    is_at_an_end = suspect.at_foot or is_on_top
    steps = (np.fmax(high, values) - np.fmin(low, values)) / _last_digit(values)
    is_outside = (values < low) | (values > high)
    is_mean = _is_rounded(values, sums / sizes, 1).any(axis=0)
    claim = next((c for c in _STATISTICS if re.fullmatch(f"(?:{c}):?", suspect.word)), _SUM)
    if claim == _SUM:
        is_sum = _is_rounded(values, sums, sizes + 1) & (sizes > 0)
        # Of 1, 2, 4, 8 and so on, each is all but the sum of those before it.
        largest = np.fmax.reduce(data[: suspect.row]) if suspect.at_foot and suspect.row else high
        doubles = _is_rounded(2 * largest, sums, sizes + 1) & (sizes >= _FEWEST_DOUBLINGS)
        stated, hits = is_sum.any(axis=0) | is_mean, (is_sum & (sizes > 1) & ~doubles).any(axis=0)
        if not suspect.word and np.count_nonzero(is_mean) == suspect.cells:
            hits |= is_mean
        if is_at_an_end and not is_whole:
            hits |= np.abs(values) > _DWARFING * np.fmax(-low, high)
        is_rare = is_outside
    else:
        columns = (column[~np.isnan(column)] for column in data[: suspect.row].T)
        figures = [_STATISTICS[claim](c) if len(c) > 1 else np.nan for c in columns if is_at_an_end]
        stated = hits = _is_rounded(values, np.array(figures or np.nan), 1)
        is_rare = np.full(len(values), claim == _MEAN)  # a maximum is always some row's value
    hits = hits & (is_outside | (steps > _TELLING_RANGE)) & (np.arange(len(values)) > suspect.place)
    ordinary = suspect.cells - np.count_nonzero(stated | hits)
    doubts = ordinary + (claim != _SUM) if suspect.word else max(ordinary, 1)
    is_decisive = is_at_an_end and (hits & is_rare & (steps > _DECISIVE_RANGE)).any()
    holds = hits.any() or (suspect.word and stated.any() and (stated | np.isnan(values)).all())
    return _Match(bool(holds), bool(hits.any()), bool(is_decisive or hits.sum() > doubts))


def _tally(rows: Floats) -> Floats:
    """Each column's sum, and how many numbers it has."""
    return np.array([np.nansum(rows, axis=0), np.count_nonzero(~np.isnan(rows), axis=0)])


def _is_rounded(shown: Floats, exact: Floats, roundings: Floats | int) -> Mask:
    """Each rounding moves a figure by up to half of its last digit."""
    allowed = np.minimum(roundings * _last_digit(shown) / 2, _MOST_ROUNDING * np.abs(exact))
    return np.abs(shown - exact) <= allowed + 1e-12 * np.abs(exact)


def _last_digit(values: Floats) -> Floats:
    """0.01 for 3.25, and 1 for 1200."""
    step = np.full(len(values), 10.0**-_MOST_DECIMALS)
    for decimals in reversed(range(_MOST_DECIMALS)):
        step[values.round(decimals) == values] = 10.0**-decimals
    return step
