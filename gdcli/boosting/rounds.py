"""The record that each round of boosting leaves."""

from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any

from numpy.typing import NDArray

from gdcli.data.columns import Floats
from gdcli.trees.tree import Stump, Tree


class Working:
    """The figures behind one round, for `--explain`. Each algorithm has its own."""


@dataclass(frozen=True)
class Round:
    number: int
    learner: Stump | Tree
    alpha: float  # what the learner's output is multiplied by
    train_error: float  # of all the rounds so far together: the share that is wrong, or the RMSE
    perfect: bool  # nothing is left to correct

    # The algorithms leave these out. Training adds those that someone will look at.
    _: KW_ONLY
    test_error: float | None = None
    working: Working | None = None
    weights: NDArray[Any] | None = None  # [row, vote], after the round
    sample_weights: Floats | None = None  # of the rows that are drawn, where 1 is average
    exact_errors: tuple[Fraction, Fraction] | None = None  # of the learner, and in training
