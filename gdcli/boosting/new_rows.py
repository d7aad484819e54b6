"""What a new row is for this table: one of another patient, of a later day, or just another row.

Rows that are drawn at random flatter a model wherever their near twins stay in training. So the
table is searched for groups, an order in time, and copies.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.splitters import Counted, InTimeOrder, Shuffled, Splitter
from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.errors import DataError, Notify, UsageError, plural
from gdcli.trees.tree import as_numbers

_REGULAR_WHO = (
    "patient subject participant respondent individual customer client user member account employee"
    " student pupil household donor player driver speaker borrower visitor animal rat chick cow"
)
_WHO = {word: f"{word}s" for word in _REGULAR_WHO.split()} | {
    "person": "people",
    "child": "children",
    "family": "families",
    "mouse": "mice",
    "pasien": "patients",
    "pelanggan": "customers",
    "nasabah": "customers",
    "karyawan": "employees",
    "siswa": "pupils",
    "mahasiswa": "students",
}
_NUMBER = "id|no|nr|num|number|code|key|name|nomor|kode|nama"
_NAMES_WHO = re.compile(
    rf"(?:(?:{_NUMBER})[\W_]*)?({'|'.join(_WHO)})(?:[\W_]*(?:{_NUMBER}))?\W*", re.IGNORECASE
)
_NAMES_SOMETHING = re.compile(r"(?i:(?:.*[ _.])?id|id[ _.].*|subj|pid|uid|mrn)|.*[a-z]I[dD]")
_NAMES_A_TIME = re.compile(r"date|time|day|month|[ _](?:at|on)$|tanggal|tgl|waktu", re.IGNORECASE)

_FEWEST_GROUPS = 10  # fewer are codes that new rows will share, as shops are
_LEAST_REPEATS = 0.05  # of the rows; fewer are slips in a column that names each row
_MOST_ROWS_EACH = 25  # under a heading that does not say who, larger groups are taken for codes
_FEWEST_UNITS = 3  # groups or times: one to test on, and two for the folds of training
_FEWEST_STEPS, _STEPS_IN_ORDER = 10, 0.95  # from one date to another
_BEYOND_CHANCE = 5  # times as many equal pairs as columns that are unrelated would give
_SAMPLED_ROWS = 5000
_MOST_CASES = 10**9  # as many as NumPy can deal out
_ODD_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # stirs a number's bits


@dataclass(frozen=True)
class Structure:
    """The columns that new rows are new in, whether they were named or found."""

    group: str | None = None
    time: str | None = None

    @property
    def members(self) -> str | None:
        """What the groups are, such as patients, if their heading says so."""
        who = _NAMES_WHO.fullmatch(self.group or "")
        return _WHO.get(who[1].lower()) if who else None

    def in_words(self, held_out: Sequence[Dataset], kind: str) -> str:
        """What some held-out rows are, such as "80 other patients"."""
        size = sum(part.size for part in held_out)
        noun = "case" if held_out[0].are_counts else "row"
        rows = plural(size, f"{'later' if self.time else kind} {noun}")
        if not self.group:
            return rows
        numbers = [part.groups for part in held_out if part.groups is not None]
        count = len(np.unique(np.concatenate(numbers)))
        groups = f"{count:,} other {self.members or f'values of {self.group!r}'}"
        return f"{rows} of {groups}" if self.time else groups


def may_hold_groups(heading: str) -> bool:
    return bool(_NAMES_WHO.fullmatch(heading) or _NAMES_SOMETHING.fullmatch(heading))


def may_hold_dates(heading: str) -> bool:
    return bool(_NAMES_A_TIME.search(heading))


def find_group(columns: Mapping[int, Column]) -> int | None:
    """The place of the column that names who a row is about. A heading that says so comes first."""
    for pattern, most_rows in ((_NAMES_WHO, np.inf), (_NAMES_SOMETHING, _MOST_ROWS_EACH)):
        for place, column in columns.items():
            if pattern.fullmatch(column.name) and _holds_names(column):
                cells = as_numbers(column)[~column.missing]
                groups, rows = len(np.unique(cells)), len(cells)
                repeats = rows - groups > _LEAST_REPEATS * rows
                if groups >= _FEWEST_GROUPS and repeats and rows <= most_rows * groups:
                    return place
    return None


def _holds_names(column: Column) -> bool:
    if isinstance(column, TextColumn):
        return True
    return column.form.scale == "number" and not (column.values % 1 > 0).any()


def find_time(columns: Mapping[int, Column]) -> int | None:
    """The place of the first date that the rows are in the order of."""
    for place, column in columns.items():
        is_date = isinstance(column, NumberColumn) and column.form.scale in ("date", "datetime")
        if is_date and _is_in_order(as_numbers(column)):
            return place
    return None


def _is_in_order(times: Floats) -> bool:
    """Either way. A few steps may go back, as where one shop's days end and the next's begin."""
    steps = np.diff(times[~np.isnan(times)])
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up + down >= _FEWEST_STEPS and max(up, down) >= _STEPS_IN_ORDER * (up + down))


def groups_of(column: Column) -> Integers:
    """A row with no name is a group of its own."""
    return np.unique(as_numbers(column), return_inverse=True, equal_nan=False)[1]


def times_of(column: Column, source: str) -> Floats:
    """Where the rows are in order, one with no time takes that of the row before it."""
    if isinstance(column, TextColumn):
        raise UsageError(f"--time needs dates or numbers, and '{column.name}' holds text.")
    known = np.flatnonzero(~column.missing)
    if len(known) < len(column) and not _is_in_order(column.values):
        raise DataError(
            f"{source}: {plural(len(column) - len(known), 'row')} cannot be placed in time, "
            f"because '{column.name}' is missing there and the rows are in no order.",
            "Fill in those cells, or take those rows out.",
        )
    latest = np.searchsorted(known, np.arange(len(column)), "right") - 1
    return column.take(known[latest.clip(0)]).values


def are_counts(data: Dataset) -> bool:
    """Whether the weights count cases: most lie in cells that have one row for each answer."""
    if data.weights is None or (data.weights % 1).any() or data.total_weight >= _MOST_CASES:
        return False
    if len(np.unique(_fingerprints(data, with_labels=True))) < len(data):
        return False
    _, cell, sizes = np.unique(_fingerprints(data), return_inverse=True, return_counts=True)
    return data.share(sizes[cell] > 1) > 1 / 2


def rows_also_in(training: Dataset, test: Dataset) -> int:
    theirs, ours = (_fingerprints(data, with_labels=True) for data in (test, training))
    return int(np.isin(theirs, ours).sum())


def choose_splitter(
    data: Dataset, structure: Structure, options: BoostOptions, notify: Notify
) -> tuple[Splitter, Dataset]:
    """The splitter, and the rows with any copies tied into groups. A notice names each choice."""
    splitter = (InTimeOrder if structure.time else Shuffled)(options.seed)
    choices = []
    if structure.group:
        _require_units(structure.group, Shuffled().most_folds(data), options.cv or 0)
        choices.append(f"Rows with the same '{structure.group}' are held out together")
    if structure.time:
        _require_units(structure.time, splitter.most_folds(data) + 1, (options.cv or 0) + 1)
        choices.append(f"Rows are in the order of '{structure.time}', so later ones are held out")
    if not choices and data.are_counts:
        notify(f"The weights count {plural(data.size, 'case')}, which are held out one by one.")
        return Counted(options.seed), data
    if not choices and not options.shuffle:
        tied = replace(data, groups=_copies(data))
        if (options.cv or 0) <= (different := splitter.most_folds(tied)) < len(data):
            data, repeats = tied, plural(len(data) - different, "repeat")
            choices.append(f"Equal rows are held out together ({repeats})")
    if choices and not (options.group or options.time):
        notify(f"{'. '.join(choices)}. --shuffle draws rows at random instead.")
    return splitter, data


def _require_units(column: str, units: int, wanted: int) -> None:
    if units < (needed := max(_FEWEST_UNITS, wanted)):
        raise UsageError(
            f"'{column}' has {plural(units, 'different value')}, and it takes {needed:,} "
            "to hold some out.",
            f"Give {'a smaller --cv, or ' * (units >= _FEWEST_UNITS)}--shuffle.",
        )


def _copies(data: Dataset) -> Integers | None:
    """A group for each set of equal rows, unless new rows would repeat them as well."""
    fingerprints = _fingerprints(data)
    if not (pairs := _share_of_equal_pairs(fingerprints)):
        return None
    sample = np.random.default_rng(0).permutation(len(data))[:_SAMPLED_ROWS]
    by_chance = np.prod([_share_of_equal_pairs(_bits(c.take(sample))) for c in data.columns])
    _, first_rows, sets, sizes = np.unique_all(fingerprints)
    # A row that comes up this often is no copy but a common case, as one of all zeros may be.
    is_common = sizes[sets] ** 2 > len(data)
    groups = np.where(is_common, np.arange(len(data)), first_rows[sets])
    return groups if pairs > _BEYOND_CHANCE * by_chance else None


def _share_of_equal_pairs(values: Integers) -> float:
    sizes = np.unique(values, return_counts=True)[1]
    return float(sizes @ (sizes - 1)) / max(len(values) * (len(values) - 1), 1)


def _fingerprints(data: Dataset, with_labels: bool = False) -> Integers:
    """Equal for equal rows. Two others share one with a chance of one in 2^64."""
    labels: Sequence[Column] = [NumberColumn("", data.labels.astype(float))] * with_labels
    prints = np.zeros(len(data), np.uint64)
    for column in (*data.columns, *labels):
        prints ^= _bits(column)
        prints ^= prints >> np.uint64(32)
        prints *= _ODD_FACTOR
    return prints


def _bits(column: Column) -> Integers:
    if isinstance(column, TextColumn):
        return column.codes.astype(np.uint64)
    # Adding 0 turns -0 into 0, and infinity, which is never read, stands for every kind of NaN.
    return np.fmin(column.values + 0.0, np.inf).view(np.uint64)
