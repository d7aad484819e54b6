"""Run the front files directly, on the plain engine or the compiled one."""

from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest

from gdcli.boosting.adaboost import adaboost, starting_weights
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.gradient_boosting import gradient_boosting
from gdcli.boosting.losses import SQUARED
from gdcli.boosting.rounds import Round
from gdcli.trees import engine
from gdcli.trees.grower import Shape


class Step(NamedTuple):
    round: Round
    weights: np.ndarray


@contextmanager
def opened(columns, compiled=False, grid=None, threads=1):
    if compiled:
        pytest.importorskip("numba")
    with (
        patch.object(engine, "WORTH_COMPILING", -1 if compiled else np.inf),
        engine.Engine(grid, threads, print) as opened,
    ):
        yield opened


def steps(data, count=12, rate=1.0, rows=None, compiled=False, grid=None, threads=1, **shape):
    train = data if rows is None else data.take(rows)
    with opened(data.columns, compiled, grid, threads) as searches:
        search = searches.vote_search(train.columns, Shape(train.votes, **shape), count)
        weights = starting_weights(train, search.loops)
        found = adaboost(search, weights, count, rate)
        return [Step(step, weights.normalised()) for step in found]


def rounds(data, count=12, **settings):
    return [step.round for step in steps(data, count, **settings)]


def regression(columns, y, count, rate=1.0, weights=None, depth=1, **settings):
    with opened(columns, **settings) as searches:
        search = searches.slope_search(columns, Shape(depth=depth, weights=weights), count)
        data = Dataset(columns, y, (), weights)
        start = np.tile(SQUARED.start(data), (len(y), 1))
        return list(gradient_boosting(search, SQUARED, data, start, count, rate))
