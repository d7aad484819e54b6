"""What `predict` needs of a model, whether its learners are stumps or trees."""

from collections.abc import Sequence
from typing import Protocol

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.forest import Forest
from gdcli.boosting.model.scorecard import build_scorecard
from gdcli.data.columns import Column, Floats, Integers


class Scorer(Protocol):
    """Its methods take a column for each of the schema's features, and read only those in use."""

    @property
    def columns(self) -> list[int]:
        """Those in use, in order."""

    @property
    def base(self) -> Floats:
        """For each vote, the points that no column earns."""

    def categories(self, column: int) -> tuple[str, ...]:
        """The values of a text column that the model asks about."""

    def scores(self, columns: Sequence[Column]) -> Floats:
        """[row, vote]."""

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        """[column in use, row], for one vote of each row. With `base`, they sum to its score."""


def scorer_for(model: Ensemble) -> Scorer:
    return build_scorecard(model) if model.is_scorecard else Forest(model)
