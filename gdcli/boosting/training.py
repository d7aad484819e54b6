"""From a table to a result: set the unseen rows aside, run the rounds, and measure the model."""

from collections.abc import Iterator
from dataclasses import replace

from gdcli.boosting.booster import Booster
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.evaluation.classification import ClassEvaluation, evaluate_classes
from gdcli.boosting.evaluation.evaluator import Evaluator, Scored, scored_rows
from gdcli.boosting.evaluation.splits import fold_numbers, holdout_rows
from gdcli.boosting.learners.engine import Engine
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.model.ensemble import Ensemble, Term
from gdcli.boosting.options import Boosting, Extras, Listener, Testing
from gdcli.boosting.prepare import Prepared, Roles, prepare_test, prepare_training
from gdcli.boosting.result import TableSummary, TrainingResult
from gdcli.boosting.steps import Step, record_steps, sample_rows
from gdcli.boosting.weights import rational
from gdcli.data.columns import Mask
from gdcli.data.options import ReadOptions
from gdcli.data.sources.table_file import open_table
from gdcli.data.trained.matching import open_like
from gdcli.errors import UsageError
from gdcli.parallel import available_cores


def start_training(
    source: str,
    reading: ReadOptions,
    roles: Roles,
    boosting: Boosting,
    testing: Testing,
    extras: Extras,
    listener: Listener,
) -> "Training":
    """Read the tables. The rounds run when they are asked for."""
    notify = listener.notify
    if isinstance(source, str) and isinstance(testing.test, str) and source == testing.test == "-":
        raise UsageError("FILE and --test cannot both come from standard input.")
    file = open_table(source, reading, notify)
    prepared = prepare_training(file, roles, notify)
    test = None
    if testing.test is not None:
        test_file = open_like(prepared.schema, testing.test, reading, notify)
        test = prepare_test(test_file, prepared, notify)
    return Training(file.name, prepared, test, boosting, testing, extras, listener)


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
        data = prepared.data
        if boosting.fractions and len(data) > rational.MAX_ROWS:
            raise UsageError(f"--fractions is for tables of up to {rational.MAX_ROWS:,} rows.")
        if testing.holdout:
            held_out = holdout_rows(data, testing.holdout, testing.seed)
            data, test = data.take(~held_out), data.take(held_out)
        self.table, self.boosting = TableSummary.of(name, prepared), boosting
        self.row_numbers = data.row_numbers
        self._data, self._test, self._extras, self._listener = data, test, extras, listener
        self._plan, threads = boosting.plan(), boosting.threads or available_cores()
        grid, runs = boosting.threshold_grid(), 1 + (testing.cv or 0)
        self._engine = Engine(data.columns, grid, threads, listener.notify, runs)
        self._folds = self._cross_validate(testing.cv, testing.seed) if testing.cv else None
        self._steps: list[Step] = []
        self._result: TrainingResult | None = None
        self._coming = self._run()

    def stream(self) -> Iterator[Step]:
        """The rounds still to come, as they are found.

        The result will not repeat their rows' weights, which soon outweigh the table itself.
        """
        for step in self._coming:
            self._steps.append(replace(step, weights=None))
            yield step

    def finish(self) -> TrainingResult:
        for step in self._coming:
            self._steps.append(step)
        if self._result is None:
            raise UsageError("This training was interrupted, so it has no result.")
        return self._result

    def _run(self) -> Iterator[Step]:
        data, listener = self._data, self._listener
        evaluator = Evaluator(data, self._test) if self._test else None
        listener.begin("Boosting", self._plan.most_rounds)
        with self._engine:
            booster = self._booster(data, fractions=self.boosting.fractions)
            for step in record_steps(booster, self.boosting, self._extras, listener.notify):
                listener.advance()
                if evaluator:
                    step = replace(step, test_error=evaluator.add(step.learner, step.alpha))
                elif self._folds:
                    step = replace(step, test_error=self._folds.error_after(step.number))
                yield step
        assert booster.stop
        terms = tuple(Term(step.learner, step.alpha) for step in self._steps)
        ensemble = Ensemble(self.table.schema, terms)
        seen = scored_rows(data, data, booster.weights.scores.values, ensemble.total_alpha)
        self._result = TrainingResult(
            self.table,
            self.boosting,
            self._plan,
            tuple(self._steps),
            booster.stop,
            ensemble,
            evaluate_classes([seen]),
            evaluate_classes([evaluator.scored()]) if evaluator else self._folds,
            data.take(sample_rows(len(data))),
            self.row_numbers,
        )

    def _cross_validate(self, count: int, seed: int) -> ClassEvaluation:
        self._listener.begin("Cross-validating", count * self._plan.most_rounds)
        numbers = fold_numbers(self._data, count, seed)
        folds: list[Scored] = []
        for fold in range(count):
            train = self._data.take(numbers != fold).without_absent_classes()
            evaluator = Evaluator(train, self._data.take(numbers == fold))
            for found in self._booster(train, numbers != fold):
                assert isinstance(found.learner, Stump)
                evaluator.add(found.learner, found.alpha)
                self._listener.advance()
            folds.append(evaluator.scored())
        return evaluate_classes(folds)

    def _booster(self, data: Dataset, rows: Mask | None = None, fractions: bool = False) -> Booster:
        search = self._engine.search(data.columns, rows, data.votes, self._plan.most_rounds)
        return Booster(search, data, self._plan, fractions)
