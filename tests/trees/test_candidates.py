from decimal import Decimal

import numpy as np
import pytest

from gdcli.trees.candidates import midpoint, sort


@pytest.mark.parametrize("size", [0, 1, 40, 4096])
def test_the_sort_sorts(size):
    random = np.random.default_rng(size)
    normal = random.standard_normal(size)
    for values in (
        normal,
        normal.round(1),
        normal.round(1) + random.integers(0, 3, size) * 1e-13,
        np.where(normal > 1, np.nan, normal * 10.0 ** random.integers(-300, 300, size)),
        np.where(normal > 1, -np.nan, normal)[::-1],
        np.where(normal > 2, -1e300, 1 + random.integers(0, 999, size) * 2.0**-52),
    ):
        order, ordered = sort(values)
        assert sorted(order) == list(range(size))
        assert np.array_equal(values[order], ordered, equal_nan=True)
        assert np.array_equal(ordered, np.sort(values), equal_nan=True)


def test_a_midpoint_is_the_one_worked_out_by_hand():
    random = np.random.default_rng(0)
    for _ in range(3000):
        digits, power = int(random.integers(1, 15)), int(random.integers(-300, 290))
        wholes = sorted(random.integers(1 - 10**digits, 10**digits, 2).tolist())
        low, high = (Decimal(whole).scaleb(power) for whole in wholes)
        assert low == high or midpoint(float(low), float(high)) == float((low + high) / 2)


@pytest.mark.parametrize("low", [-1e308, -5e-324, 0.0, 0.1, 1e15, 1e308])
def test_a_midpoint_parts_neighbouring_floats(low):
    high = np.nextafter(low, np.inf).item()
    assert midpoint(low, high) == high
