"""From a dataset to a result: set the unseen rows aside, run the rounds, and measure the model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.boosting import auto
from gdcli.boosting.calendar import with_calendar, with_calendar_like
from gdcli.boosting.calibration import calibrated
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.folds import Folds
from gdcli.boosting.linear import group_offsets, linear_scores
from gdcli.boosting.losses import ADABOOST, GradientLoss
from gdcli.boosting.measures import Evaluation, evaluate
from gdcli.boosting.model import Ensemble, Term
from gdcli.boosting.new_rows import choose_splitter, rows_also_in
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.preparation import TableSummary
from gdcli.boosting.result import TrainingResult, with_evidence
from gdcli.boosting.rounds import Round
from gdcli.boosting.run import Run, TrainingRows, start_run
from gdcli.boosting.scorecard import Linear
from gdcli.boosting.scored import Evaluator, Scored
from gdcli.boosting.splitters import (
    FEWEST_ROWS_FOR_FOLDS,
    Division,
    Shuffled,
    inner_fold_count,
)
from gdcli.boosting.weights import MAX_DIGITS, Weights
from gdcli.boosting.working import current_weights, open_working
from gdcli.data.columns import Integers, NumberColumn, TextColumn, sample_rows
from gdcli.errors import Listener, UsageError
from gdcli.parallel import available_cores
from gdcli.trees.candidates import require_a_split
from gdcli.trees.engine import Engine


class Extras(NamedTuple):
    """Work that is done only if someone will look at it. None of it changes a round."""

    explained_rounds: int = 0
    pictures: bool = False
    probabilities: bool = False  # the model will be kept. Unseen rows and a cutoff need them anyway


class Training:
    """Each round is computed once, when it is first asked for."""

    def __init__(
        self,
        table: TableSummary,
        data: Dataset,
        test: Dataset | None,
        options: BoostOptions,
        extras: Extras,
        listener: Listener,
        threads: int | None = None,
    ) -> None:
        """Any refusal comes now, before a line is written."""
        options.check_for(data, table.schema.target.name)
        self.plan = options.plan(data.classes)  # until --auto has chosen
        self.table, self.options, self._extras = table, options, extras
        self._splitter, self._repeated_rows = None, 0
        if self._divides(data):
            self._splitter, data = choose_splitter(data, table.structure, options, listener.notify)
        if test:
            self.plan.loss.check(test, table.schema.target.name)
            self._repeated_rows = rows_also_in(data, test)
        elif options.holdout and self._splitter:
            data, test = _checked(self._splitter.holdout(data, options.holdout), options.holdout)
        self._is_auto = options.auto and data.size >= FEWEST_ROWS_FOR_FOLDS
        if self._is_auto:
            schema, data = with_calendar(table.schema, data)
            self.table = replace(table, schema=schema)
            test = test and with_calendar_like(schema, test)
        if (grid := options.threshold_grid) is not None:
            require_a_split(data.columns, grid)  # a fold alone may lack one, and learns nothing
        self._drawn_rows = sample_rows(len(data))
        self._data, self._test, self._listener = data, test, listener
        self._threads = threads or available_cores()
        self._rounds: list[Round] = []
        self._result: TrainingResult | None = None
        self._coming = self._train()

    def __iter__(self) -> Iterator[Round]:
        """The rounds still to come, as they are found.

        The result will not repeat their rows' weights, which soon outweigh the table itself.
        """
        for found in self._coming:
            self._rounds.append(replace(found, weights=None))
            yield found

    @property
    def row_numbers(self) -> Integers:
        return self._data.row_numbers

    def finish(self) -> TrainingResult:
        for found in self._coming:
            self._rounds.append(found)
        if self._result is None:
            raise UsageError("This training was interrupted, so it has no result.")
        return self._result

    def _train(self) -> Iterator[Round]:
        data, options, listener = self._data, self.options, self._listener
        with Engine(options.threshold_grid, self._threads, listener.notify, self._runs) as engine:
            rows = TrainingRows(engine, self._without_groups(), self._threads)
            folds = Folds(rows, self._splitter or Shuffled(), listener)
            ((self.plan, _, inner, _), candidates), held_out = self._choose(folds)
            run = start_run(rows, self.plan, options.fractions)
            evaluator = Evaluator(run, self._test) if self._test else None
            listener.begin("Boosting", self.plan.most_rounds)
            yield from self._reported(run, evaluator, evaluate(held_out) if held_out else None)

            assert run.stop
            stop, start, linear = (
                run.stop,
                run.start,
                {**run.linear, **self._offsets(run, evaluator)},
            )
            seen = Scored.of_training(run, sum(found.alpha for found in self._rounds))
            del run  # its search is as large as the table, and the folds need the room
            if self._needs_probabilities and self._rounds:
                plan = replace(self.plan, rounds=len(self._rounds))
                inner = inner or (() if held_out else folds.for_probabilities(plan, options.cutoff))
                seen = calibrated(seen, data.size, inner or held_out, options.cutoff)

        if evaluator:
            held_out = [evaluator.scored().judged_like(seen)]
        has_chosen = self._is_auto or isinstance(options.cutoff, str)
        inner = [fold.judged_like(seen) for fold in inner if has_chosen]
        model = Ensemble(
            self.table.schema,
            tuple(Term(found.learner, found.alpha) for found in self._rounds),
            self.plan.loss,
            tuple((start + seen.shift).tolist()),
            seen.calibration,
            seen.cutoff,
            linear,
            self.plan.least,
        )
        result = TrainingResult(
            self.table,
            replace(options, test=None, save_predictions=None),
            self.plan,
            candidates,
            tuple(self._rounds),
            stop,
            model,
            evaluate([seen], is_unseen=False),
            evaluate(held_out) if held_out else None,
            evaluate(inner) if inner else None,
            self._splitter,
            self._repeated_rows,
            tuple(held_out),
            data.take(self._drawn_rows),
            data.row_numbers,
            data.total_weight,
        )
        self._result = with_evidence(result, data, inner if self._is_auto else (), self._threads)

    @property
    def _group_feature(self) -> int | None:
        """Under --auto, the place of a column such as id, whose groups new rows may share."""
        names = [column.name for column in self._data.columns]
        is_kept = self._is_auto and self.table.structure.group in names and len(names) > 1
        return names.index(self.table.structure.group or "") if is_kept else None

    def _without_groups(self) -> Dataset:
        """Folds of other groups cannot tell what a group's own name is worth, so it is hidden."""
        if (place := self._group_feature) is None:
            return self._data
        columns = list(self._data.columns)
        columns[place] = NumberColumn("", np.zeros(len(self._data)))
        return replace(self._data, columns=columns)

    def _offsets(self, run: Run, evaluator: Evaluator | None) -> Linear:
        """After the last round, each of those groups gets points of its own, if it is text."""
        data, loss, place = self._data, run.plan.loss, self._group_feature
        if place is None or not isinstance(groups := data.columns[place], TextColumn):
            return {}
        assert isinstance(loss, GradientLoss)
        slopes, curvatures = loss.slopes(loss.targets(data), run.scores)
        weights = np.broadcast_to(
            (data.row_weights / data.row_weights.mean())[:, None], slopes.shape
        )
        masses = weights if curvatures is None else weights * curvatures
        levels = group_offsets(groups, weights * slopes, masses)
        offsets = {place: levels} if levels else {}
        run.scores += linear_scores(np.zeros(data.votes), offsets, data.columns)
        if evaluator:
            evaluator.add_linear(offsets)
        return offsets

    @property
    def _needs_probabilities(self) -> bool:
        is_wanted = self._extras.probabilities or self.options.asks_for_folds
        return self.plan.loss.has_classes and is_wanted

    def _divides(self, data: Dataset) -> bool:
        options, is_large = self.options, data.size >= FEWEST_ROWS_FOR_FOLDS
        if options.holdout or options.cv or isinstance(options.cutoff, str):
            return True
        is_scaled = self._needs_probabilities and self.plan.loss == ADABOOST
        return is_large and (options.auto or is_scaled)

    @property
    def _runs(self) -> int:
        """Roughly: it only helps the engine to judge whether compiling will pay."""
        inner, cv = inner_fold_count(self._data), self.options.cv or 0
        if self.options.auto:
            return (1 + cv) * (1 + inner * auto.USUAL_CANDIDATES)
        return 1 + (cv or inner * (self._needs_probabilities and self.plan.loss == ADABOOST))

    def _choose(self, folds: Folds) -> tuple[auto.Choice, Sequence[Scored]]:
        """The plan, and the rows of `--cv` as its folds score them."""
        options = self.options
        if self._is_auto:
            choice = auto.choose(folds, options)
            return choice, auto.cross_validate(folds, options) if options.cv else ()
        if options.auto:
            self._listener.notify(
                f"--auto needs {FEWEST_ROWS_FOR_FOLDS} training rows to compare anything, "
                "so it is left out."
            )
        held_out = folds.cross_validate(self.plan, options.cv, options.cutoff) if options.cv else ()
        return auto.Choice(auto.Candidate(self.plan, math.nan)), held_out

    def _reported(
        self, run: Run, evaluator: Evaluator | None, folds: Evaluation | None
    ) -> Iterator[Round]:
        """Each round, with whatever else was asked for."""
        explained = self._extras.explained_rounds
        if explained and not run.plan.is_textbook:
            self._listener.notify("--auto's trees have no working. To see one, give --depth 1.")
            explained = 0
        close_working = open_working(run) if explained else None
        for found in run:
            self._listener.advance()
            if evaluator:
                evaluator.add(found)
                found = replace(found, test_error=evaluator.record_error())
            elif folds and folds.curve:
                found = replace(found, test_error=folds.curve[: found.number][-1])
            if close_working:
                found = replace(found, working=close_working(found))
            yield self._with_weights(found, run.weights) if run.weights else found
            if run.stop:
                return
            if run.weights and (exact := run.weights.fractions) and not exact.is_readable:
                self._listener.notify(
                    f"Fractions pass {MAX_DIGITS} digits in round {found.number}. Decimals follow."
                )
                run.weights.fractions = None
            close_working = open_working(run) if found.number < explained else None

    def _with_weights(self, found: Round, weights: Weights) -> Round:
        if exact := weights.fractions:
            errors = exact.last_error, exact.share(weights.scores.misjudged())
            found = replace(found, exact_errors=errors)
        if self._extras.pictures:
            drawn = weights.values.take(self._drawn_rows, axis=0).sum(axis=1)
            found = replace(found, sample_weights=drawn / weights.total * len(self._data))
        if self.options.show_weights:
            found = replace(found, weights=current_weights(weights))
        return found


def _checked(division: Division, share: float) -> Division:
    train, held_out = division
    if not len(held_out):
        message = f"--holdout {share:g} of {len(train):,} rows leaves no row to test on."
        raise UsageError(message, "Give a larger share.")
    if not len(train) or (train.classes and (train.labels == train.labels[0]).all()):
        message = f"--holdout {share:g} leaves fewer than two different answers to train on."
        raise UsageError(message, "Give a smaller share, or --shuffle.")
    return division
