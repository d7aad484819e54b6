import numpy as np
import pytest

from gdcli.data.columns import NumberColumn
from gdcli.trees.tree import Question


def decimals(digits, places, seed=0):
    wholes = np.random.default_rng(seed).integers(1 - 10**digits, 10**digits, 500)
    return np.array([*(float(f"{whole}e-{places}") for whole in wholes), np.nan, -0.0])


@pytest.mark.parametrize(("digits", "places"), [(1, 0), (7, 0), (4, 2), (7, 3), (7, 6), (3, 7)])
def test_short_decimals_take_half_the_memory_and_keep_every_bit(digits, places):
    values = decimals(digits, places)
    packed = NumberColumn("x", values).packed()
    assert packed.stored.nbytes == values.nbytes // 2
    assert packed.values.tobytes() == values.tobytes()
    assert packed.take(packed.missing).missing.tolist() == [True]


@pytest.mark.parametrize("odd", [1 / 3, 0.1 + 0.2, 12345.678, 2.0**24 + 1, 5e-324, 1.79e308])
def test_one_value_that_would_change_leaves_a_column_as_it_is(odd):
    column = NumberColumn("x", np.append(decimals(7, 6), odd))
    assert column.packed() is column


@pytest.mark.parametrize("missing_above", [False, True])
def test_a_packed_column_answers_every_question_alike(missing_above):
    column = NumberColumn("x", decimals(7, 3))
    some, packed = column.values[:40], column.packed()
    beside = np.nextafter(some, [[-np.inf], [np.inf]]).ravel()
    for threshold in [*some, *beside, 0, -1e308, 1e308]:
        question = Question(0, float(threshold), None, missing_above)
        assert (question.above([packed]) == question.above([column])).all()
