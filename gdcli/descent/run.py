"""One run: a problem descended under one set of settings."""

import math
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.directions import Safeguard
from gdcli.descent.gradient_descent import Epoch, Move, NoStepError, descend
from gdcli.descent.methods import Method, Settings, make_optimizer
from gdcli.descent.objective import Point
from gdcli.descent.problem import Problem
from gdcli.descent.quadratic import norm
from gdcli.descent.verdict import Landmark
from gdcli.descent.verdict.landmarks import landmark_near

# What is kept for the verdict, so that memory does not grow with the epochs.
_RECENT_EPOCHS = 500
_RECENT_NUMBERS = 100_000
MAX_TRACED_VARIABLES = 10  # of more, no epoch's point or gradient is shown


@dataclass
class Run:
    """Yields the epochs of the objective, which is minimised, and keeps what a verdict needs."""

    problem: Problem
    settings: Settings
    recent: tuple[Epoch, ...] = ()  # the last epochs
    obstacle: str | None = None  # why the method could take no further step
    landmark: Landmark | None = None  # if the run stopped because it had found one

    @property
    def epochs(self) -> int:
        return self.recent[-1].number if self.recent else 0

    @property
    def end(self) -> Point:
        return self.recent[-1].next if self.recent else self.problem.start

    @property
    def meets_gtol(self) -> bool:
        gtol, objective = self.settings.gtol, self.problem.objective
        return bool(gtol and self._open_slope(self.end, objective.evaluate(*self.end)[1:]) < gtol)

    def finish(self) -> Self:
        """Run to the end, unwatched."""
        deque(self, maxlen=0)
        return self

    def __iter__(self) -> Iterator[Epoch]:
        # Runs overflow on purpose, and the verdict says so. NumPy's warnings are switched off in a
        # context of the run's own, so that they stay on for the caller between epochs.
        quiet = copy_context()
        quiet.run(np.seterr, all="ignore")
        epochs = self._epochs()
        while epoch := quiet.run(next, epochs, None):
            yield epoch

    def _epochs(self) -> Iterator[Epoch]:
        problem, settings = self.problem, self.settings
        kept = min(_RECENT_EPOCHS, _RECENT_NUMBERS // len(problem.start))
        recent: deque[Epoch] = deque(maxlen=kept)
        is_wide = len(problem.start) > MAX_TRACED_VARIABLES
        rule, optimizer = StopRule(problem, settings, recent), make_optimizer(problem, settings)
        most = settings.most_epochs * problem.starts_inside
        epochs = descend(
            problem.objective, optimizer, problem.start, most, settings.shortest_step, rule
        )
        try:
            for epoch in epochs:
                if settings.gtol and self._open_slope(epoch.point, epoch.gradient) < settings.gtol:
                    break
                recent.append(_unexplained(epoch) if is_wide else epoch)
                yield epoch
        except NoStepError as error:
            self.obstacle = str(error)
        self.recent, self.landmark = tuple(recent), rule.landmark

    def _open_slope(self, point: Point, gradient: Point) -> float:
        """The gradient's length, without what the region's walls balance."""
        return norm(self.problem.region.face(point, gradient).rest)


def _unexplained(epoch: Epoch) -> Epoch:
    return epoch._replace(move=epoch.move._replace(state=None))


def negated(epoch: Epoch) -> Epoch:
    """Climbing is descent on -f. Subtracting from 0 never gives -0.0."""
    return epoch._replace(value=0 - epoch.value, gradient=[0 - g for g in epoch.gradient])


# Whether a short step ends a run.
#
# In the article it always does. But momentum takes short steps at every turn, and a line search
# takes them in any narrow valley, so the other methods stop only where the gradient vanishes.

# After n checks have failed, n² / this many are skipped. At a corner a check costs far more.
_SMOOTH_PATIENCE = 64
_KINKED_PATIENCE = 4
_LEVEL = 1e-14  # a relative change in the value that is only rounding
_CREEP = 1e-4  # of the tolerance


class StopRule:
    def __init__(self, problem: Problem, settings: Settings, recent: Sequence[Epoch]) -> None:
        self._problem, self._settings, self._recent = problem, settings, recent
        self._failed_checks = self._checks_to_skip = 0
        self.landmark: Landmark | None = None  # that ended the run

    def __call__(self, epoch: Epoch) -> bool:
        is_stuck = len(self._recent) > 1 and all(map(self._is_no_step, (self._recent[-2], epoch)))
        # Momentum may press against a wall for many epochs, and then turn.
        may_yet_turn = epoch.move.beyond and self._settings.optimizer.recipe.usual_rate
        if self._settings.is_the_articles or (is_stuck and not may_yet_turn):
            return True
        return not self._is_gaining_digits(epoch) and self._is_stationary(epoch)

    def _is_no_step(self, epoch: Epoch) -> bool:
        """Into the cusp of a bent wall, steps shrink for ever, and each needs many projections."""
        may_creep = not (self._problem.region.is_box or self._problem.objective.rows)
        return epoch.error <= may_creep * _CREEP * self._settings.tolerance

    def _is_gaining_digits(self, epoch: Epoch) -> bool:
        """A fitted parameter may be far smaller than the tolerance, and deserves its digits too."""
        objective = self._problem.objective
        if not (self._settings.optimizer is Method.NEWTON and objective.rows and epoch.value > 0):
            return False
        steps = np.abs(np.subtract(epoch.next, epoch.point))
        is_moving = bool((steps > self._settings.tolerance * np.abs(epoch.next)).any())
        if not (is_moving and (reached := objective.clean_value(epoch.next))):
            return False
        return not math.isclose(reached, epoch.value, rel_tol=_LEVEL)

    def _is_stationary(self, epoch: Epoch) -> bool:
        """Each check costs a Hessian, so a long crawl is checked ever less often."""
        if self._checks_to_skip and (epoch.error or epoch.move.beyond):
            self._checks_to_skip -= 1
            return False
        self.landmark = landmark_near(self._problem, epoch.next, self._settings.tolerance)
        if self.landmark:
            return True
        self._failed_checks += 1
        is_smooth = self._problem.region.is_whole and not self._problem.objective.is_kinked
        patience = _SMOOTH_PATIENCE if is_smooth else _KINKED_PATIENCE
        self._checks_to_skip = self._failed_checks**2 // patience
        return False


# A whole run held compactly, for the table, the working and the pictures.

_FIGURES = 4  # the value, the slope, the error and the rate come before the vectors


def _safeguard_of(move: Move) -> Safeguard | None:
    if isinstance(move.state, Safeguard):
        return move.state
    projected = Safeguard.PROJECTED if move.beyond else None
    return getattr(move.state, "safeguard", projected)  # the states of some methods name one


class Trace:
    """One row of floats for each epoch, which holds `width` variables: all of them, or none."""

    def __init__(self, variables: int = 0, explained: int = 0, any_width: bool = False) -> None:
        self.width = variables if any_width or variables <= MAX_TRACED_VARIABLES else 0
        self.explained = explained  # how many epochs are to be worked through
        self.first: list[Epoch] = []  # those epochs, whole
        self.exact: list[Epoch] | None = None  # the first ones in fractions, if asked for
        self.safeguards: dict[int, Safeguard] = {}  # by the epoch's number
        self._numbers = array("d")
        self._last: Epoch | None = None

    def add(self, epoch: Epoch) -> None:
        if epoch.number <= self.explained:
            self.first.append(epoch)
        if safeguard := _safeguard_of(epoch.move):
            self.safeguards[epoch.number] = safeguard
        slope = epoch.gradient[0] if self.width == 1 else math.hypot(*epoch.gradient)
        self._numbers.extend((epoch.value, slope, epoch.error, epoch.move.rate))
        if self.width:
            self._numbers.extend((*epoch.point, *epoch.gradient))
        self._last = epoch

    def __len__(self) -> int:
        return self._last.number if self._last else 0

    def epochs(self) -> Iterator[Epoch]:
        return map(self.epoch, range(len(self)))

    def epoch(self, index: int) -> Epoch:
        """Without the figures that explain its move."""
        assert self._last
        size = _FIGURES + 2 * self.width
        value, _, error, rate, *vectors = self._numbers[index * size : (index + 1) * size]
        after = (index + 1) * size + _FIGURES
        following = self._numbers[after : after + self.width].tolist() or self._last.next
        point, gradient = vectors[: self.width], vectors[self.width :]
        return Epoch(index + 1, point, value, gradient, following, error, Move(rate, ()))

    @property
    def values(self) -> Floats:
        return self._table[:, 0]

    @property
    def slopes(self) -> Floats:
        """The derivative for one variable, and the gradient's length for more."""
        return self._table[:, 1]

    @property
    def errors(self) -> Floats:
        return self._table[:, 2]

    @property
    def rates(self) -> Floats:
        return self._table[:, 3]

    @property
    def path(self) -> Floats:
        """The start, and the point after each epoch."""
        end = [self._last.next[: self.width]] if self._last else np.zeros((0, self.width))
        return np.vstack([self._table[:, _FIGURES : _FIGURES + self.width], end])

    @property
    def gradients(self) -> Floats:
        return self._table[:, _FIGURES + self.width :]

    @property
    def _table(self) -> Floats:
        table = np.frombuffer(self._numbers).reshape(-1, _FIGURES + 2 * self.width)
        table.flags.writeable = False
        return table
