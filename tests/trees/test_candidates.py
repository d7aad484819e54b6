import numpy as np
import pytest

from gdcli.trees.candidates import sort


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
