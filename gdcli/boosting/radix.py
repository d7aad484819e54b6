"""A radix argsort, several times as quick as NumPy's on a long column."""

import numpy as np

from gdcli.boosting.compiling import Array, inlined, kernel, u64
from gdcli.data.columns import Floats, Integers

_DIGIT = 11  # bits per pass
_ROW_BITS = 31  # which leaves three digits of a 64-bit word for the key
_SHORT = 48


def argsort(values: Floats) -> Integers:
    """NaN sorts last. Equal values come in any order."""
    missing = np.isnan(values)
    order = np.argsort(missing, kind="stable") if missing.any() else np.arange(len(values))
    present = len(values) - np.count_nonzero(missing)
    _sort(
        np.ascontiguousarray(values).view(np.uint64),
        order[:present],
        np.empty((2, present), np.uint64),
    )
    return order


@inlined
def _key(bits: int) -> int:
    """A float's bits, changed so that they sort as the float does."""
    return bits ^ (u64(np.int64(bits) >> 63) | u64(1 << 63))  # type: ignore[no-any-return]


@kernel
def _sort(bits: Array, order: Array, scratch: Array) -> None:
    """Sort by the leading 33 bits that differ, then again within each run that they leave tied."""
    runs = [(0, len(order))]
    while runs:
        start, stop = runs.pop()
        rows, words = order[start:stop], scratch[1, : stop - start]
        if not _sort_by_leading_bits(bits, rows, scratch[0, : stop - start], words):
            continue
        first = 0
        for place in range(1, len(rows) + 1):
            if place < len(rows) and (words[place] ^ words[first]) >> u64(_ROW_BITS) == 0:
                continue
            if place - first > _SHORT:
                runs.append((start + first, start + place))
            else:
                _insertion_sort(bits, rows, first, place)
            first = place


@kernel
def _sort_by_leading_bits(bits: Array, rows: Array, source: Array, target: Array) -> bool:
    """Leaves the sorted words, key above row, in `target`. Returns whether bits were cut off."""
    lowest, highest = ~u64(0), u64(0)
    for place in range(len(rows)):
        key = source[place] = _key(bits[u64(rows[place])])
        lowest, highest = min(lowest, key), max(highest, key)
    if lowest >= highest:
        return False
    shift = u64(0)
    while (highest - lowest) >> shift >> u64(3 * _DIGIT):
        shift += u64(1)
    mask = u64((1 << _DIGIT) - 1)
    counts = np.zeros((3, 1 << _DIGIT), np.uint32)
    for place in range(len(rows)):
        key = (source[place] - lowest) >> shift
        source[place] = key << u64(_ROW_BITS) | u64(rows[place])
        for digit in range(3):
            counts[digit, key >> u64(digit * _DIGIT) & mask] += 1
    for digit in range(3):
        slots, taken = counts[digit], 0
        for slot in range(len(slots)):
            slots[slot], taken = taken, taken + slots[slot]
        for word in source:
            slot = word >> u64(_ROW_BITS + digit * _DIGIT) & mask
            target[slots[slot]] = word
            slots[slot] += 1
        source, target = target, source
    for place in range(len(rows)):
        rows[place] = source[place] & u64((1 << _ROW_BITS) - 1)
    return bool(shift > 0)


@inlined
def _insertion_sort(bits: Array, rows: Array, start: int, stop: int) -> None:
    for place in range(start + 1, stop):
        row, gap = rows[place], place
        while gap > start and _key(bits[u64(rows[gap - 1])]) > _key(bits[u64(row)]):
            rows[gap] = rows[gap - 1]
            gap -= 1
        rows[gap] = row
