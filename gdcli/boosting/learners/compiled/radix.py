"""A radix sort, several times as quick as NumPy's on a long column."""

import numpy as np

from gdcli.boosting.learners.compiled.compiling import Array, inlined, kernel, u64
from gdcli.data.columns import Floats, Integers

_DIGIT = 11  # bits per pass
_ROW_BITS = 31  # which leaves three digits of a 64-bit word for the key
_SHORT = 48


def sort(values: Floats) -> tuple[Integers, Floats]:
    """The order, with NaN last and equal values in any order; and the sorted values before NaN."""
    missing = np.isnan(values)
    order = np.argsort(missing, kind="stable") if missing.any() else np.arange(len(values))
    present = len(values) - np.count_nonzero(missing)
    bits, words = np.empty((2, present), np.uint64)
    _sort(np.ascontiguousarray(values).view(np.uint64), order[:present], bits, words)
    return order, bits.view(np.float64)


@inlined
def _key(bits: int) -> int:
    """A float's bits, changed so that they sort as the float does."""
    return bits ^ (u64(np.int64(bits) >> 63) | u64(1 << 63))  # type: ignore[no-any-return]


@kernel
def _sort(source: Array, order: Array, bits: Array, words: Array) -> None:
    """Sort by the leading 33 bits that differ, then again in each run they leave out of order."""
    runs = [(0, len(order))]
    while runs:
        start, stop = runs.pop()
        _sort_by_leading_bits(source, order[start:stop], bits[start:stop], words[start:stop])
        for place in range(start, stop):
            bits[u64(place)] = source[u64(order[u64(place)])]
        place = start + 1
        while place < stop:
            if _key(bits[u64(place)]) < _key(bits[u64(place - 1)]):
                first, lead = place, words[place] >> u64(_ROW_BITS)
                while first > start and words[first - 1] >> u64(_ROW_BITS) == lead:
                    first -= 1
                while place < stop and words[place] >> u64(_ROW_BITS) == lead:
                    place += 1
                if place - first > _SHORT:
                    runs.append((first, place))
                else:
                    _insertion_sort(bits, order, first, place)
            place += 1


@kernel
def _sort_by_leading_bits(bits: Array, rows: Array, source: Array, target: Array) -> None:
    """Leaves the sorted words, key above row, in `target`."""
    lowest, highest = ~u64(0), u64(0)
    for place in range(len(rows)):
        key = source[place] = _key(bits[u64(rows[place])])
        lowest, highest = min(lowest, key), max(highest, key)
    if lowest >= highest:
        return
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


@inlined
def _insertion_sort(bits: Array, rows: Array, start: int, stop: int) -> None:
    for place in range(start + 1, stop):
        row, value, gap = rows[place], bits[place], place
        while gap > start and _key(bits[gap - 1]) > _key(value):
            rows[gap], bits[gap] = rows[gap - 1], bits[gap - 1]
            gap -= 1
        rows[gap], bits[gap] = row, value
