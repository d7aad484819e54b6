"""A trained model: a sum of weak learners, and what it remembers of its training rows."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.tree import Tree
from gdcli.boosting.model.decision import Calibration
from gdcli.data.trained.schema import Schema


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"

    @classmethod
    def of(cls, schema: Schema) -> "Task":
        return cls.CLASSIFICATION if schema.classes else cls.REGRESSION


class Term(NamedTuple):
    """Adds `alpha` × the learner's output to each row's score."""

    learner: Stump | Tree
    alpha: float


class LineProfile(NamedTuple):
    """The training rows on one line of a scorecard."""

    rows: int
    # Their mean target: the share of positives, each class's share, or the mean of a number.
    means: tuple[float, ...]  # empty if there are no rows


@dataclass(frozen=True)
class ColumnProfile:
    """How a column in use behaved on the training rows. Format 1 kept only its importance."""

    column: int
    importance: float
    average_points: tuple[float, ...] = ()  # for each vote
    values: tuple[str, ...] = ()  # of a text column, commonest first
    lines: tuple[LineProfile, ...] = ()  # if the model is a scorecard


@dataclass(frozen=True)
class Ensemble:
    schema: Schema
    terms: tuple[Term, ...]
    start: float = 0.0  # the score before the first term: in regression, the target's mean
    calibration: Calibration = field(default_factory=Calibration)
    cutoff: float | None = None  # the least probability that makes a row positive
    profile: tuple[ColumnProfile, ...] = ()  # the most important column comes first

    @property
    def task(self) -> Task:
        return Task.of(self.schema)

    @property
    def total_alpha(self) -> float:
        return sum(term.alpha for term in self.terms)

    @property
    def trees(self) -> list[tuple[Tree, float]]:
        """Each with its alpha. A model of stumps has none."""
        return [(tree, alpha) for tree, alpha in self.terms if isinstance(tree, Tree)]

    @property
    def depth(self) -> int:
        """The most questions that a learner asks of one row, counting any stump as one."""
        return max([1, *(tree.depth for tree, _ in self.trees)])

    @property
    def is_scorecard(self) -> bool:
        """Whether each column adds its points whatever the other columns hold."""
        return self.depth == 1

    def importance(self) -> dict[int, float]:
        """Each used column's share of the effect on the training rows, largest first."""
        return {column.column: column.importance for column in self.profile}
