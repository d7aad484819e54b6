"""`gdcli.boost`, and the job that it and the command both drive."""

import os
from dataclasses import dataclass
from typing import Any

from gdcli.api.model import Model
from gdcli.api.presentation import Drawn, Explaining, Plots, notebook_page
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.preparation import prepare_test, prepare_training
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.training import Extras, Training
from gdcli.data.matching import open_like
from gdcli.data.options import ReadOptions, TableSource
from gdcli.data.table import open_table
from gdcli.errors import DataError, Listener, UsageError
from gdcli.options import split_keywords, takes_keywords
from gdcli.saving import check_outputs, write_file
from gdcli.views.boost.records import training_records
from gdcli.views.boost.report import conclusion, result_line, training_blocks
from gdcli.views.output import Style, report_lines
from gdcli.views.records import as_dict
from gdcli.views.text import DEFAULT_PRECISION

_BUNDLES = BoostOptions, Explaining, Plots, Style, ReadOptions


@takes_keywords(*_BUNDLES)
def boost(table: TableSource, **keywords: Any) -> "Trained":
    """Train AdaBoost on a table, or gradient boosting if its target is a number.

    A table is a path, a mapping of columns, or anything that exports an Arrow stream, such as a
    pandas or Polars DataFrame. Keywords are the options of `gdcli boost`. Finding no model is no
    error: see `has_answer`.

    >>> round(boost("samples/data.csv", thresholds="1:1:9").rounds[0].alpha, 4)
    0.4904
    """
    options, explaining, plots, style, reading = split_keywords(keywords, *_BUNDLES)
    job = BoostJob(table, options, explaining, plots, style, reading, Listener(), is_kept=True)
    return job.finish()


class BoostJob:
    """Making one checks the options and reads the tables. `training` then gives the rounds."""

    def __init__(
        self,
        source: TableSource,
        options: BoostOptions,
        explaining: Explaining,
        plots: Plots,
        style: Style,
        reading: ReadOptions,
        listener: Listener,
        is_kept: bool = False,
    ) -> None:
        """A result that `is_kept` may later be asked for its pictures or its probabilities."""
        self._options, self._plots, self._style, self._listener = options, plots, style, listener
        outputs = {
            "--save": options.save,
            "--save-predictions": options.save_predictions,
            "--save-plot": plots.save_plot,
        }
        paths = [os.fspath(t) for t in (source, options.test) if isinstance(t, str | os.PathLike)]
        check_outputs(outputs, paths)
        if paths == ["-", "-"]:
            raise UsageError("FILE and --test cannot both come from standard input.")
        self.writes_files, self._draws = any(outputs.values()), plots.are_wanted(style)
        self.drawn = Drawn()
        explained = explaining.steps(style, listener.notify)

        file = open_table(source, reading, listener.notify)
        extras = Extras(explained, is_kept or self._draws, is_kept or bool(options.save))
        may_divide = extras.probabilities or options.asks_for_folds
        table, data = prepare_training(file, options, listener.notify, may_divide)
        test = None
        if options.test is not None:
            file = open_like(table.schema, options.test, reading, listener.notify)
            test = prepare_test(file, table, data, listener.notify)
        # Only if it will be read again, since a table from a pipe is held in memory.
        self._unseen_file = file if options.save_predictions else None

        self.training = Training(table, data, test, options, extras, listener, reading.threads)
        if self._draws:
            from gdcli.views.charts.boost import possible_panels

            plots.check_panels(possible_panels(self.training))

    def finish(self) -> "Trained":
        """Run the rounds that are left. If they give a model, write the files and draw."""
        trained = Trained(**vars(self.training.finish()), precision=self._style.precision)
        if not trained.has_answer:
            return trained
        if path := self._options.save:
            trained.model.save(path)
        if (path := self._options.save_predictions) and self._unseen_file:
            from gdcli.views.model.predictions import prediction_lines

            lines = prediction_lines(trained, self._unseen_file)
            write_file(path, (f"{line}\n".encode() for line in lines))
        if self._draws:
            from gdcli.views.charts.boost import training_animation

            self._listener.begin("Drawing", None)
            animation = training_animation(trained)
            self.drawn = self._plots.draw(animation, self._style, self._listener.notify)
        return trained


@dataclass(frozen=True, eq=False, repr=False)
class Trained(TrainingResult):
    """A finished training: its `rounds`, its `model`, and how that does on `unseen` rows."""

    precision: int = DEFAULT_PRECISION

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

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return as_dict(training_records(self))

    def __str__(self) -> str:
        """The report, as the command prints it."""
        blocks = training_blocks(self, self.precision)
        return "\n".join(report_lines(blocks, Style(precision=self.precision)))

    def __repr__(self) -> str:
        return result_line(self, self.precision)

    def _repr_html_(self) -> str:
        from gdcli.views.charts.boost import training_animation

        animation = training_animation(self) if self.has_answer else None
        return notebook_page(training_blocks(self, self.precision), animation, self.precision)
