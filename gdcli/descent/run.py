"""One run of descent: its settings, its optimizer, and when a short step ends it."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from gdcli.descent.gradient_descent import Epoch, Optimizer, descend
from gdcli.descent.optimizers.batches import Batched
from gdcli.descent.optimizers.fixed_rate import RULES, Plain, Remembering
from gdcli.descent.optimizers.line_search import BatchedLineSearch, LineSearch
from gdcli.descent.optimizers.newton import Newton
from gdcli.descent.optimizers.quasi_newton import QuasiNewton
from gdcli.descent.problem.definition import Problem
from gdcli.descent.problem.least_squares import LeastSquares
from gdcli.descent.problem.objective import Objective, Point

DEFAULT_EPOCHS = 1000
DEFAULT_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Settings:
    optimizer: str = "gd"
    rate: float | None = None  # None is auto
    epochs: int | None = None
    tolerance: float = DEFAULT_TOLERANCE
    constants: Mapping[str, float] = field(default_factory=dict)  # beta, beta2, eps
    batch: int | None = None
    seed: int = 0

    @property
    def most_epochs(self) -> int:
        return self.epochs or DEFAULT_EPOCHS

    @property
    def fixed_rate(self) -> float | None:
        """None where the optimizer finds its own steps, and only goes downhill."""
        if self.optimizer in RULES:
            return self.rate or RULES[self.optimizer].rate
        return self.rate if self.optimizer == "gd" else None

    @property
    def is_the_articles(self) -> bool:
        return self.optimizer == "gd" and self.rate is not None

    @property
    def is_plain(self) -> bool:
        """Plain descent on all rows, which never loses ground unless its rate is too large."""
        return self.is_the_articles and not self.batch


class Run:
    """Iterate it once for the epochs, as the user's function has them. It keeps the last few."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        self.recent: deque[Epoch] = deque(maxlen=min(500, 100_000 // len(problem.start)))
        self._failed_checks = self._checks_to_skip = 0

    def __iter__(self) -> Iterator[Epoch]:
        problem, settings, remember = self.problem, self.settings, self.recent.append
        optimizer = make_optimizer(problem.objective, settings)
        epochs = descend(
            problem.objective,
            optimizer,
            problem.start,
            settings.most_epochs,
            settings.tolerance,
            self._may_stop,
        )
        for epoch in epochs:
            remember(epoch)
            yield _negated(epoch) if problem.maximize else epoch

    @property
    def epochs(self) -> int:
        return self.recent[-1].number if self.recent else 0

    def _may_stop(self, epoch: Epoch) -> bool:
        """Momentum takes short steps at every turn, so a short step alone proves nothing."""
        stuck = epoch.error == 0 and len(self.recent) > 1 and self.recent[-2].error == 0
        if self.settings.is_the_articles or stuck:
            return True
        tolerance = self.settings.tolerance
        if self.settings.optimizer == "newton" and self.problem.objective.rows:
            # A fitted parameter may be far smaller than the tolerance, and deserves its digits too.
            steps = np.abs(np.subtract(epoch.next, epoch.point))
            if (
                (steps > tolerance * np.abs(epoch.next)).any()
                and epoch.value > 0
                and not self._is_level(epoch)
            ):
                return False
        if self._checks_to_skip and epoch.error:
            self._checks_to_skip -= 1
            return False
        if self.problem.landmark_near(epoch.next, tolerance):
            return True
        self._failed_checks += 1  # each costs a Hessian, so a long crawl is checked ever less often
        self._checks_to_skip = self._failed_checks**2 // (
            4 if self.problem.objective.is_kinked else 64
        )
        return False

    def _is_level(self, epoch: Epoch) -> bool:
        return math.isclose(self.problem.objective.value(epoch.next), epoch.value, rel_tol=1e-14)


def make_optimizer(objective: Objective, settings: Settings) -> Optimizer:
    rate, batch = settings.fixed_rate, settings.batch
    if settings.optimizer == "newton":
        if objective.has_corners and not isinstance(objective, LeastSquares):
            return QuasiNewton(objective)
        return Newton(objective, settings.rate or 1.0)
    if rate is None:
        return (
            BatchedLineSearch(objective, batch, settings.seed) if batch else LineSearch(objective)
        )
    optimizer: Optimizer = Plain(rate, objective.dtype)
    if rule := RULES.get(settings.optimizer):
        optimizer = Remembering(rule, rate, settings.constants, objective.dtype)
    if batch:
        return Batched(objective, optimizer, batch, np.random.default_rng(settings.seed))
    return optimizer


def _negated(epoch: Epoch) -> Epoch:
    """Climbing is descent on -f."""
    gradient: Point = [0.0 - slope for slope in epoch.gradient]
    return epoch._replace(value=0.0 - epoch.value, gradient=gradient)
