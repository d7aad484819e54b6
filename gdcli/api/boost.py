"""`gdcli.boost`, and the job that it and the command both drive."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdcli.api.presentation import Finished, Job, StepDisplay
from gdcli.api.saved import Model
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.preparation import prepare_test, prepare_training
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.training import Extras, Training
from gdcli.data.matching import open_like
from gdcli.data.options import ReadOptions, TableSource
from gdcli.data.sources import TableFile
from gdcli.data.table import open_table
from gdcli.errors import DataError, UsageError
from gdcli.options import split_keywords, takes_keywords
from gdcli.saving import check_outputs, file_names, write_file
from gdcli.views.boost.records import training_records
from gdcli.views.boost.report import conclusion, result_line, training_blocks
from gdcli.views.document import Block
from gdcli.views.records import Records

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Animation

_BUNDLES = BoostOptions, StepDisplay, ReadOptions


@takes_keywords(*_BUNDLES)
def boost(table: TableSource, **keywords: Any) -> "Trained":
    """Train AdaBoost on a table, or gradient boosting if its target is a number.

    A table is a path, a mapping of columns, or anything that exports an Arrow stream, such as a
    pandas or Polars DataFrame. Keywords are the options of `gdcli boost`. Finding no model is no
    error: see `has_answer`.

    >>> round(boost("samples/data.csv", thresholds="1:1:9").rounds[0].alpha, 4)
    0.4904
    """
    options, display, reading = split_keywords(keywords, *_BUNDLES)
    return BoostJob(table, options, display=display, reading=reading).finish()


@dataclass
class BoostJob(Job):
    source: TableSource
    options: BoostOptions
    _unseen_file: TableFile | None = None

    @property
    def outputs(self) -> dict[str, Path | None]:
        return {
            "--save": self.options.save,
            "--save-predictions": self.options.save_predictions,
            "--save-plot": self.display.save_plot,
        }

    def records(self) -> Records:
        return training_records(self._training)

    def finish(self) -> "Trained":
        trained = Trained(**vars(self._training.finish()), style=self.display)
        if not trained.has_answer:
            return trained
        if path := self.options.save:
            trained.model.save(path)
        if (path := self.options.save_predictions) and self._unseen_file:
            from gdcli.views.model.predictions import prediction_lines

            lines = prediction_lines(trained, self._unseen_file)
            write_file(path, (f"{line}\n".encode() for line in lines))
        self.drawn = self.display.draw(trained, self.listener)
        return trained

    @cached_property
    def _training(self) -> Training:
        """Ready to run: the options are checked, and the tables are read."""
        options, display, notify = self.options, self.display, self.listener.notify
        check_outputs(self.outputs, [self.source, options.test])
        if file_names([self.source, options.test]) == ["-", "-"]:
            raise UsageError("FILE and --test cannot both come from standard input.")
        explained, is_kept = display.explained_steps(notify), self.is_kept
        extras = Extras(
            explained,
            pictures=is_kept or display.draws,
            probabilities=is_kept or bool(options.save),
        )

        file = open_table(self.source, self.reading, notify)
        may_divide = extras.probabilities or options.asks_for_folds
        table, data = prepare_training(file, options, notify, may_divide)
        test = None
        if options.test is not None:
            file = open_like(table.schema, options.test, self.reading, notify)
            test = prepare_test(file, table, data, notify)
        # Only if it will be read again, since a table from a pipe is held in memory.
        self._unseen_file = file if options.save_predictions else None

        training = Training(table, data, test, options, extras, self.listener, self.reading.threads)
        if display.draws:
            from gdcli.views.charts.boost import possible_panels

            has_unseen_rows = options.has_unseen_rows or options.auto
            display.check_panels(possible_panels(table.schema, training.plan.loss, has_unseen_rows))
        return training


@dataclass(frozen=True, eq=False, repr=False)
class Trained(TrainingResult, Finished):
    """A finished training: its `rounds`, its `model`, and how that does on `unseen` rows."""

    @property
    def has_answer(self) -> bool:
        """Whether there is a model, so that the command would exit with 0."""
        return bool(self.rounds)

    @property
    def message(self) -> str:
        return conclusion(self).message

    @property
    def model(self) -> Model:
        if not self.has_answer:
            raise DataError(self.message)
        return Model(self.ensemble)

    def records(self) -> Records:
        return training_records(self)

    def blocks(self) -> Iterator[Block]:
        return training_blocks(self, self.style.precision)

    def result_lines(self) -> list[str]:
        return [result_line(self, self.style.precision)]

    def animation(self) -> "Animation | None":
        from gdcli.views.charts.boost import training_animation

        return training_animation(self) if self.has_answer else None
