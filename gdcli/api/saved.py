"""What a boosted model and a fitted equation have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from gdcli.api.presentation import Plots, notebook_page
from gdcli.data.matching import open_like
from gdcli.data.options import ReadOptions, TableSource
from gdcli.errors import Notify, warn
from gdcli.options import split_keywords, takes_keywords
from gdcli.predict.options import PredictOptions
from gdcli.predict.predicted import PredictedTable, Predictor
from gdcli.saving import write_file
from gdcli.views.output import Style
from gdcli.views.text import DEFAULT_PRECISION

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Animation
    from gdcli.views.document import Block
    from gdcli.views.records import Records


class Saved(ABC):
    @takes_keywords(PredictOptions, ReadOptions)
    def predict(self, table: TableSource, **options: Any) -> pa.Table:
        """The columns that `gdcli predict` adds. Keywords are named as its options.

        With `columns`, the result has just those. With `top` alone, its first column is `row`:
        each row's position in the table, from 0.
        """
        predicting, reading = split_keywords(options, PredictOptions, ReadOptions)
        return self.apply(table, predicting, reading, warn).to_arrow()

    def apply(
        self, table: TableSource, options: PredictOptions, reading: ReadOptions, notify: Notify
    ) -> PredictedTable:
        """The job that `predict` and the command both drive. Rows are read as they are wanted."""
        predictor = self._predictor(options, notify)
        file = open_like(predictor.schema, table, reading, notify)
        return PredictedTable(file, predictor, options, notify)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(Path(path), self._dump().encode())

    def save_plot(self, path: str | os.PathLike[str], **options: Any) -> None:
        """What `gdcli show --save-plot` draws. Keywords are `panels`, `window` and `title`."""
        [plots] = split_keywords(options | {"save_plot": path}, Plots)
        plots.draw(self.animation(), Style(), warn)

    def to_dict(self) -> dict[str, Any]:
        """What `gdcli show --format json` prints."""
        from gdcli.views.records import as_dict

        return as_dict(self.records())

    def __str__(self) -> str:
        """The report, as `gdcli show` prints it on a terminal."""
        from gdcli.views.output import report_lines

        return "\n".join(report_lines(self.blocks(brief=True), Style()))

    def _repr_html_(self) -> str:

        return notebook_page(self.blocks(brief=True), self.animation(), DEFAULT_PRECISION)

    @abstractmethod
    def blocks(self, precision: int = DEFAULT_PRECISION, brief: bool = False) -> "Iterator[Block]":
        """The report of `gdcli show`. A `brief` one fits a screen or two."""

    @abstractmethod
    def animation(self) -> "Animation": ...

    @abstractmethod
    def records(self) -> "Records": ...

    @abstractmethod
    def _predictor(self, options: PredictOptions, notify: Notify) -> Predictor: ...

    @abstractmethod
    def _dump(self) -> str: ...
