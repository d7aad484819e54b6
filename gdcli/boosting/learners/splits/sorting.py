"""Put a column's rows in order of their values, with the missing cells last."""

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask


def sort(values: Floats) -> tuple[Integers, Floats]:
    """The order, and the values in that order.

    NumPy sorts whole numbers about four times as fast as it finds an order. So each value's leading
    bits are sorted with its row's number in place of the rest, and the few values that differ only
    in that rest are put right afterwards.
    """
    row_bits = (1 << len(values).bit_length()) - 1
    bits = values.view(np.int64)
    keys = bits >> 63  # a negative float's bits run backwards, and are flipped here
    keys &= np.iinfo(np.int64).max
    keys ^= bits
    keys &= ~row_bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= row_bits
    ordered = values.take(keys)
    if ((ordered[:-1] <= ordered[1:]) | np.isnan(ordered[1:])).all():
        return keys, ordered
    repair = np.argsort(ordered, kind="stable")  # which is quick on what is nearly in order
    return keys.take(repair), ordered.take(repair)


class SubsetSorter:
    """Finds the order of some rows from the order of all of them, without sorting."""

    def __init__(self, orders: Integers, rows: Mask) -> None:
        self._orders = orders
        self._new_numbers = np.where(rows, np.cumsum(rows) - 1, -1).astype(np.int32)

    def __call__(self, column: int, values: Floats) -> tuple[Integers, Floats]:
        numbers = self._new_numbers.take(self._orders[column])
        order = numbers.compress(numbers >= 0)
        return order, values.take(order)
