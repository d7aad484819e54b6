"""Training without the command line."""

import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from gdcli.boosting.options import BoostOptions
from gdcli.boosting.run import Stop
from gdcli.errors import UsageError
from tests.support import random_dataset, training_of


def test_no_round_is_counted_twice():
    training = training_of(random_dataset(0, 40), rounds=5)
    assert next(iter(training)).number == 1
    assert [step.number for step in training] == [2, 3, 4, 5]
    assert list(training) == []
    result = training.finish()
    assert result is training.finish()
    assert (len(result.rounds), len(result.ensemble.terms), result.stop) == (5, 5, Stop.ROUNDS)


def test_a_result_is_frozen_and_can_be_pickled():
    result = training_of(random_dataset(0, 40), rounds=5).finish()
    assert pickle.loads(pickle.dumps(result)).ensemble == result.ensemble
    with pytest.raises(FrozenInstanceError):
        result.stop = Stop.CHANCE
    with pytest.raises(FrozenInstanceError):
        result.rounds[0].alpha = 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rounds", 0),
        ("rounds", 2.5),
        ("rounds", True),
        ("lr", np.nan),
        ("lr", "fast"),
        ("grid", 1),
        ("holdout", 1),
        ("cv", 1),
        ("seed", -1),
    ],
)
def test_options_check_themselves(name, value):
    with pytest.raises(UsageError, match=f"--{name} needs"):
        BoostOptions(**{name: value})
