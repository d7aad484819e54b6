"""Training without the command line."""

import pickle
from dataclasses import FrozenInstanceError
from pathlib import Path

import numpy as np
import pytest

from gdcli.boosting.options import BoostOptions
from gdcli.boosting.run import Stop
from gdcli.data.columns import NumberColumn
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


@pytest.mark.parametrize("flags", [["--cv", 3], ["--depth", 3, "--grid", 9], ["--auto"]])
def test_a_packed_table_gives_the_same_model(gdcli, monkeypatch, flags):
    def trained():
        command = "boost", "samples/customers.csv", "--target", "left", "--rounds", 8, *flags
        return gdcli.json(*command, "--save", "model.json"), Path("model.json").read_text()

    expected, packed = trained(), []
    monkeypatch.setattr("gdcli.boosting.preparation._CELLS_WORTH_PACKING", 0)
    pack = NumberColumn.packed
    monkeypatch.setattr(NumberColumn, "packed", lambda c: packed.append(pack(c)) or packed[-1])
    assert trained() == expected
    assert any(column.divisor for column in packed)
