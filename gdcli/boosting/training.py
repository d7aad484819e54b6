"""From a table to a result: set the unseen rows aside, run the rounds, and measure the model."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from gdcli.boosting.adaboost import Round
from gdcli.boosting.booster import ClassBooster, NumberBooster, Stop, TrainingRows, start_booster
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.gradient_boosting import RegressionRound
from gdcli.boosting.measures import Evaluator, Scored, evaluate_classes, evaluate_numbers
from gdcli.boosting.model import Term
from gdcli.boosting.options import Boosting, Extras, Listener, Testing
from gdcli.boosting.preparation import Prepared
from gdcli.boosting.result import Evaluation, TableSummary, TrainingResult
from gdcli.boosting.scoring import build_ensemble
from gdcli.boosting.splitters import holdout_rows, inner_fold_count
from gdcli.boosting.steps import ClassStep, Step, class_steps, number_steps
from gdcli.boosting.validation import Validation
from gdcli.data.columns import sample_rows
from gdcli.errors import UsageError
from gdcli.parallel import available_cores
from gdcli.trees.engine import Engine

_AUTO_CANDIDATES = 3  # roughly: it only helps the engine to judge whether compiling will pay


class Training:
    """A run that is under way. Each round is computed once, however it is asked for."""

    def __init__(
        self,
        name: str,
        prepared: Prepared,
        test: Dataset | None,
        boosting: Boosting,
        testing: Testing,
        extras: Extras,
        listener: Listener,
    ) -> None:
        """Does all that must come before the first round, so that any refusal comes now."""
        data = prepared.data
        boosting.check_for(data, prepared.schema.target.name)
        if testing.cv and testing.cv > len(data):
            raise UsageError(
                f"--cv {testing.cv} needs at least that many rows, and there are {len(data):,}."
            )
        if testing.holdout:
            held_out = holdout_rows(data, testing.holdout, testing.seed)
            data, test = data.take(~held_out), data.take(held_out)
        self.table, self.boosting = TableSummary.of(name, prepared), boosting
        self.row_numbers = data.row_numbers
        self._data, self._extras, self._listener = data, extras, listener
        self._needs_probabilities = bool(data.classes) and bool(
            extras.probabilities or boosting.cutoff or test or testing.cv
        )
        self._threads = threads = int(boosting.threads or available_cores())
        with ExitStack() as on_failure:
            self._engine = on_failure.enter_context(self._open_engine(threads, testing.cv or 0))
            rows = TrainingRows(self._engine, data, threads)
            self._validation = Validation(rows, boosting, testing, listener)
            booster = start_booster(rows, self._validation.choice.plan, boosting.fractions)
            on_failure.pop_all()
        self.plan = booster.plan
        self._evaluator = Evaluator(data, test, booster.start) if test else None
        self._unseen = _evaluate(self._validation.folds) if testing.cv else None
        self._steps: list[Step] = []
        self._result: TrainingResult | None = None
        self._coming = self._run(booster)

    def stream(self) -> Iterator[Step]:
        """The rounds still to come, as they are found.

        The result will not repeat their rows' weights, which soon outweigh the table itself.
        """
        for step in self._coming:
            self._steps.append(replace(step, weights=None) if isinstance(step, ClassStep) else step)
            yield step

    def finish(self) -> TrainingResult:
        for step in self._coming:
            self._steps.append(step)
        if self._result is None:
            raise UsageError("This training was interrupted, so it has no result.")
        return self._result

    def _open_engine(self, threads: int, cv: int) -> Engine:
        boosting, data = self.boosting, self._data
        inner = inner_fold_count(data)
        if boosting.auto:
            runs = (1 + cv) * (1 + inner * _AUTO_CANDIDATES)
        else:
            runs = 1 + (cv or inner * self._needs_probabilities)
        return Engine(data.columns, boosting.threshold_grid(), threads, self._listener.notify, runs)

    def _run(self, booster: ClassBooster | NumberBooster) -> Iterator[Step]:
        listener, extras = self._listener, self._extras
        with self._engine:
            listener.begin("Boosting", booster.plan.most_rounds)
            if isinstance(booster, ClassBooster):
                yield from class_steps(booster, self._test, self.boosting, extras, listener.notify)
            else:
                yield from number_steps(booster, self._test, extras)
            assert booster.stop
            stop, start, seen = booster.stop, booster.start, self._seen(booster)
            del booster  # its search is as large as the table, and the folds need the room
            if self._needs_probabilities and self._steps:
                seen = self._validation.calibrated(seen, len(self._steps))
        self._result = self._conclude(stop, start, seen)

    def _test(self, found: Round | RegressionRound) -> float | None:
        """The loss on the unseen rows after this round."""
        self._listener.advance()
        if self._evaluator:
            self._evaluator.add(found.learner, found.alpha)
            return self._evaluator.record_loss()
        curve = self._unseen.curve if self._unseen else ()
        return curve[min(found.number, len(curve)) - 1] if curve else None

    def _seen(self, booster: ClassBooster | NumberBooster) -> Scored:
        data, total_alpha = self._data, sum(step.alpha for step in self._steps)
        guess = data.commonest_class if data.classes else booster.start
        return Scored(replace(data, columns=[]), booster.scores, total_alpha, guess)

    def _conclude(self, stop: Stop, start: float, seen: Scored) -> TrainingResult:
        data, held_out, unseen = self._data, self._validation.folds, self._unseen
        terms = [Term(step.learner, step.alpha) for step in self._steps]
        ensemble = build_ensemble(
            self.table.schema, terms, data.columns, data.labels, data.weights, start, self._threads
        )
        if seen.calibration:
            ensemble = replace(ensemble, calibration=seen.calibration, cutoff=seen.cutoff)
        if self._evaluator:
            scored = self._evaluator.scored()
            held_out = [replace(scored, calibration=seen.calibration, cutoff=seen.cutoff)]
            unseen = _evaluate(held_out)
        return TrainingResult(
            self.table,
            self.boosting,
            self.plan,
            self._validation.choice.candidates,
            tuple(self._steps),
            stop,
            ensemble,
            _evaluate([seen], is_unseen=False),
            unseen,
            tuple(held_out),
            data.take(sample_rows(len(data))),
            self.row_numbers,
            data.total_weight,
        )


def _evaluate(folds: Sequence[Scored], is_unseen: bool = True) -> Evaluation:
    """A model's probabilities for its own training rows prove nothing, so they are not measured."""
    return evaluate_classes(folds, is_unseen) if folds[0].rows.classes else evaluate_numbers(folds)
