"""One run: a problem descended under one set of settings."""

from collections import deque
from collections.abc import Iterator
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial

import numpy as np

from gdcli.descent.gradient_descent import Epoch, NoStepError, descend
from gdcli.descent.optimizers.assembly import make_optimizer
from gdcli.descent.problem.definition import Problem
from gdcli.descent.problem.objective import Point
from gdcli.descent.settings import Settings
from gdcli.descent.stopping import StopRule

# What is kept for the verdict, so that memory does not grow with the epochs.
_RECENT_EPOCHS = 500
_RECENT_NUMBERS = 100_000
_MANY_VARIABLES = 10  # beyond which a matrix for each epoch would add up


@dataclass(frozen=True)
class FinishedRun:
    """All that a verdict is drawn from."""

    problem: Problem
    settings: Settings
    recent: tuple[Epoch, ...]  # the last epochs, in terms of the objective, which is minimised
    obstacle: str | None = None  # why the method could take no further step

    @property
    def epochs(self) -> int:
        return self.recent[-1].number if self.recent else 0

    @property
    def end(self) -> Point:
        return self.recent[-1].next if self.recent else self.problem.start


class Run:
    """Yields its epochs, as the user's function has them. After the last, it has `finished`."""

    finished: FinishedRun

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings

    def __iter__(self) -> Iterator[Epoch]:
        # Runs overflow on purpose, and the verdict says so. NumPy's warnings are switched off in a
        # context of the run's own, so that they stay on for the caller between epochs.
        quiet = copy_context()
        quiet.run(np.seterr, all="ignore")
        return iter(partial(quiet.run, next, self._epochs(), None), None)

    def _epochs(self) -> Iterator[Epoch]:
        problem, settings, obstacle = self.problem, self.settings, None
        kept = min(_RECENT_EPOCHS, _RECENT_NUMBERS // len(problem.start))
        recent: deque[Epoch] = deque(maxlen=kept)
        is_wide = len(problem.start) > _MANY_VARIABLES
        epochs = descend(
            problem.objective,
            make_optimizer(problem.objective, settings),
            problem.start,
            settings.most_epochs,
            settings.tolerance,
            StopRule(problem, settings, recent),
        )
        try:
            for epoch in epochs:
                recent.append(_unexplained(epoch) if is_wide else epoch)
                yield negated(epoch) if problem.maximize else epoch
        except NoStepError as error:
            obstacle = error.when_climbing if problem.maximize else str(error)
        self.finished = FinishedRun(problem, settings, tuple(recent), obstacle)


def finish(problem: Problem, settings: Settings) -> FinishedRun:
    """Run to the end, unwatched."""
    run = Run(problem, settings)
    deque(run, maxlen=0)
    return run.finished


def _unexplained(epoch: Epoch) -> Epoch:
    return epoch._replace(move=epoch.move._replace(state=None))


def negated(epoch: Epoch) -> Epoch:
    """Climbing is descent on -f. Subtracting from 0 never gives -0.0."""
    return epoch._replace(value=0 - epoch.value, gradient=[0 - g for g in epoch.gradient])
