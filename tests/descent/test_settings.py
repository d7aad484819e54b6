"""The engine is safe without the command line."""

import math
import warnings

import numpy as np
import pytest

from gdcli.descent.experiment import Experiment
from gdcli.descent.given import Start
from gdcli.descent.options import DescentOptions
from gdcli.descent.problem import read_formula
from gdcli.errors import Listener, UsageError


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"optimizer": "adamm"}, "no optimizer 'adamm'"),
        ({"lr": -0.1}, "--lr"),
        ({"epochs": -1}, "--epochs"),
        ({"epochs": 2.5}, "--epochs"),
        ({"tol": math.nan}, "--tol"),
        ({"tol": -1}, "--tol"),
        ({"optimizer": "gd", "beta": 0.5}, "no effect on gd"),
        ({"optimizer": "adam", "beta2": 1}, "--beta2"),
        ({"optimizer": "adam", "eps": 0}, "--eps"),
        ({"optimizer": "newton", "batch": 4}, "--batch"),
        ({"batch": 0}, "--batch"),
        ({"seed": -1}, "--seed"),
    ],
)
def test_senseless_settings_cannot_be_made(settings, words):
    with pytest.raises(UsageError, match=words):
        DescentOptions(**settings).settings(has_data=True)


def experiment(expression, **options):
    return Experiment(read_formula(expression, Start()), DescentOptions(**options), Listener())


def test_a_run_gives_the_same_epochs_each_time():
    run = experiment("x^4+x", optimizer="adam", epochs=5).runs[""]
    assert [epoch.next for epoch in run] == [epoch.next for epoch in run]
    assert run.epochs == 5


def test_overflow_is_quiet_in_the_run_but_not_for_its_reader():
    overflowing = experiment("x^4", optimizer="momentum", lr=9, dtype="float32")
    with warnings.catch_warnings(action="error"), np.errstate(all="warn"):
        assert {np.geterr()["over"] for _ in overflowing.epochs("")} == {"warn"}
        assert overflowing.result().verdict == "diverged"
