"""`gdcli.load`, and what can be done with a trained model."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from gdcli.boosting.model import model_file
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.migration import migrated
from gdcli.boosting.model.prediction import BoostedPredictor
from gdcli.checks import split_keywords
from gdcli.data.options import ReadOptions
from gdcli.data.trained.document import Fields, read_document
from gdcli.data.trained.matching import open_like
from gdcli.data.trained.options import PredictOptions
from gdcli.data.trained.predicted import PredictedTable, Predictor
from gdcli.errors import Notify, warn
from gdcli.saving import write_file

if TYPE_CHECKING:
    from gdcli.views.document import Block
    from gdcli.views.records import Records


class Saved(ABC):
    """What a boosted model and a fitted equation have in common."""

    def predict(self, table: str, **options: Any) -> pa.Table:
        """The columns that `gdcli predict` adds. Keywords are named as its options.

        With `columns`, the result has just those. With `top` alone, its first column is `row`:
        each row's position in the table, from 0.
        """
        predicting, reading = split_keywords(options, PredictOptions, ReadOptions)
        return self.apply(table, predicting, reading, warn).to_arrow()

    def apply(
        self, table: str, options: PredictOptions, reading: ReadOptions, notify: Notify
    ) -> PredictedTable:
        """The predictions as a stream, which is read only as it is written."""
        predictor = self._predictor(options)
        file = open_like(predictor.schema, table, reading, notify)
        return PredictedTable(file, predictor, options, notify)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(Path(path), self._dump().encode())

    def to_dict(self) -> dict[str, Any]:
        """What `gdcli show --format json` prints."""
        from gdcli.views.records import as_dict

        return as_dict(self.records())

    def __str__(self) -> str:
        """The report, as `gdcli show` prints it on a terminal."""
        from gdcli.views.formats import Style
        from gdcli.views.output import report_lines

        return "\n".join(report_lines(self.blocks(brief=True), Style()))

    @abstractmethod
    def blocks(self, precision: int = 4, brief: bool = False) -> "Iterator[Block]":
        """The report of `gdcli show`. A `brief` one fits a screen or two."""

    @abstractmethod
    def records(self) -> "Records": ...

    @abstractmethod
    def _predictor(self, options: PredictOptions) -> Predictor: ...

    @abstractmethod
    def _dump(self) -> str: ...


@dataclass(frozen=True, repr=False)
class Model(Saved):
    """A boosted model."""

    ensemble: Ensemble

    def __repr__(self) -> str:
        return f"<Model of {self.ensemble.schema.target.name!r}: {len(self.ensemble.terms)} rounds>"

    @property
    def classes(self) -> tuple[str, ...]:
        """Of two, the positive one is last. A model that predicts a number has none."""
        return self.ensemble.schema.classes

    @property
    def importance(self) -> Mapping[str, float]:
        """Each used column's share of the effect on the training rows, largest first."""
        features = self.ensemble.schema.features
        return {features[c].name: share for c, share in self.ensemble.importance().items()}

    def to_sql(self, table: str = "data") -> str:
        """What `gdcli show --format sql` prints."""
        from gdcli.views.model.sql.query import sql_query

        return sql_query(self.ensemble, table)

    def blocks(self, precision: int = 4, brief: bool = False) -> "Iterator[Block]":
        from gdcli.views.model.report import model_blocks

        return model_blocks(self.ensemble, precision, brief)

    def records(self) -> "Records":
        from gdcli.views.model.report import model_records

        return model_records(self.ensemble)

    def _predictor(self, options: PredictOptions) -> Predictor:
        return BoostedPredictor(self.ensemble, options)

    def _dump(self) -> str:
        return model_file.dump_model(self.ensemble)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a file that `--save` or `.save()` wrote, in this release or an earlier one."""
    return read_document(os.fspath(path), _build)


def _build(document: Fields) -> Model:
    document = migrated(document)
    document.choice("kind", (model_file.KIND,))
    return Model(model_file.read_model(document))
