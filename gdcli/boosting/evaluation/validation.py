"""All that is learned from models of a part of the training rows.

That is the plan under `--auto`, the folds of `--cv`, the scale of the probabilities, and the
cutoff. Rows of `--test` and `--holdout` never come here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gdcli.boosting.booster import Plan, TrainingRows
from gdcli.boosting.evaluation.auto import Choice, candidate_plans, choose
from gdcli.boosting.evaluation.calibration import calibrated
from gdcli.boosting.evaluation.divisions import (
    FEWEST_ROWS_FOR_FOLDS,
    Division,
    divisions,
    inner_divisions,
    scale_divisions,
)
from gdcli.boosting.evaluation.evaluator import Scored
from gdcli.boosting.evaluation.folds import Fold, run_folds
from gdcli.boosting.options import Boosting, Listener, Testing


class Validation:
    def __init__(
        self, rows: TrainingRows, boosting: Boosting, testing: Testing, listener: Listener
    ) -> None:
        self._rows, self._listener = rows, listener
        self._cutoff, self._seed = boosting.cutoff, int(testing.seed)
        has_classes = bool(rows.data.classes)
        self._is_tiny = len(rows.data) < FEWEST_ROWS_FOR_FOLDS
        if boosting.auto and self._is_tiny:
            listener.notify(
                f"--auto needs {FEWEST_ROWS_FOR_FOLDS} training rows to compare anything, "
                "so it is left out."
            )
        self.folds: Sequence[Scored] = ()  # of --cv
        if boosting.auto and not self._is_tiny:
            self._plans = candidate_plans(boosting, has_classes, self._seed)
            self.choice = choose(rows, self._plans, self._seed, listener, "Trying")
            if testing.cv:
                self.folds = self._cross_validate_the_choice(int(testing.cv))
        else:
            self.choice = Choice(boosting.plan(has_classes), (), ())
            if testing.cv:
                self.folds = self._cross_validate(int(testing.cv))

    def calibrated(self, model: Scored, rounds: int) -> Scored:
        """The final model, with its scale and cutoff. Folds are run only if none were yet."""
        data, folds = self._rows.data, self.choice.folds or self.folds
        if not folds and (self._cutoff == "auto" or not self._is_tiny):
            divide = inner_divisions if self._cutoff == "auto" else scale_divisions
            parts, plan = divide(data, self._seed), replace(self.choice.plan, rounds=rounds)
            self._listener.begin("Fitting the probabilities", len(parts) * rounds)
            folds = self._run(parts, plan)
        return calibrated(model, len(data), folds, self._cutoff)

    def _run(self, parts: Iterable[Division], plan: Plan, with_curve: bool = False) -> list[Scored]:
        rows, advance = self._rows, self._listener.advance
        return run_folds(rows, (Fold(rows, part, plan, advance, with_curve) for part in parts))

    def _cross_validate(self, count: int) -> list[Scored]:
        """Each fold's scale and cutoff come from the scores of the other folds."""
        rows, plan, listener = self._rows, self.choice.plan, self._listener
        listener.begin("Cross-validating", count * plan.most_rounds)
        folds = self._run(divisions(rows.data, count, self._seed), plan, with_curve=True)
        return [
            calibrated(
                fold, len(rows.data) - len(fold.rows), folds[:at] + folds[at + 1 :], self._cutoff
            )
            for at, fold in enumerate(folds)
        ]

    def _cross_validate_the_choice(self, count: int) -> list[Scored]:
        """Each fold chooses for itself, since the folds that make a choice would flatter it."""
        rows, listener, folds = self._rows, self._listener, []
        for number, division in enumerate(divisions(rows.data, count, self._seed), 1):
            train, stage = rows.take(division.train), f"Fold {number} of {count}"
            choice = choose(train, self._plans, self._seed, listener, f"{stage}: trying")
            listener.begin(stage, choice.plan.most_rounds)
            fold = Fold(rows, division, choice.plan, listener.advance).run()
            folds.append(calibrated(fold, len(train.data), choice.folds, self._cutoff))
        return folds
