"""`gdcli.load`, and what it gives: a boosted model or a fitted equation.

Neither needs the other's code, and predicting needs no report, so each method imports its own.
"""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from gdcli.api.presentation import Display, Result
from gdcli.data.matching import open_like
from gdcli.data.options import ReadOptions, TableSource
from gdcli.data.schema import Fields, read_document
from gdcli.errors import Listener, Notify, warn
from gdcli.options import split_keywords, takes_keywords
from gdcli.predict.options import PredictOptions, SqlOptions
from gdcli.predict.predicted import AddedColumns, PredictedTable
from gdcli.saving import write_file
from gdcli.views.document import Block
from gdcli.views.records import Records

if TYPE_CHECKING:
    from gdcli.boosting.model import Ensemble
    from gdcli.fitting.fit import Fits, FittedEquation
    from gdcli.views.charts.picture import Animation

T = TypeVar("T")


def load(path: str | os.PathLike[str]) -> "Model | Fit":
    """Open a file that `--save` or `.save()` wrote, in this release or an earlier one."""
    return read_document(os.fspath(path), _build)


def _build(document: Fields) -> "Model | Fit":
    from gdcli.boosting import model_file

    document = model_file.migrated(document)
    if document.get("kind", str) == model_file.KIND:
        return Model(model_file.read_model(document))
    from gdcli.fitting.fit import read_fits

    return Fit(read_fits(document))


class Saved(Result):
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
        added = self._added_columns(options, notify)
        file = open_like(added.schema, table, reading, notify)
        return PredictedTable(file, added, options, notify)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(Path(path), self._dump().encode())

    def save_plot(self, path: str | os.PathLike[str], **options: Any) -> None:
        """What `gdcli show --save-plot` draws. Keywords are `panels`, `window` and `title`."""
        [display] = split_keywords(options | {"save_plot": path}, Display)
        display.draw(self, Listener())

    @abstractmethod
    def _added_columns(self, options: PredictOptions, notify: Notify) -> AddedColumns: ...

    @abstractmethod
    def _dump(self) -> str: ...


@dataclass(frozen=True, repr=False)
class Model(Saved):
    """A boosted model."""

    ensemble: "Ensemble"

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

    def to_sql(self, table: str = "data", dialect: str | None = None) -> str:
        """What `gdcli show --format sql` prints."""
        from gdcli.views.model.sql import sql_query

        return sql_query(self.ensemble, SqlOptions(table, dialect))

    def blocks(self) -> Iterator[Block]:
        from gdcli.views.model.report import model_blocks

        return model_blocks(self.ensemble, self.style.precision, not self.style.all_rows)

    def animation(self) -> "Animation":
        from gdcli.views.charts.model import model_animation

        return model_animation(self.ensemble)

    def records(self) -> Records:
        from gdcli.views.model.report import model_records

        return model_records(self.ensemble)

    def _added_columns(self, options: PredictOptions, notify: Notify) -> AddedColumns:
        from gdcli.predict.boosted import BoostedColumns

        return BoostedColumns(self.ensemble, options)

    def _dump(self) -> str:
        from gdcli.boosting.model_file import dump_model

        return dump_model(self.ensemble)


@dataclass(frozen=True, repr=False)
class Fit(Saved):
    """`predict` takes `interval`, `solve`, `top` and `columns`."""

    fits: "Fits"

    def __repr__(self) -> str:
        from gdcli.expression.printer import to_text

        fit, by = self.fits.first, f" by {self.fits.by}" if self.fits.by else ""
        return f"<Fit of {to_text(fit.left)} = {to_text(fit.right)}{by}>"

    @property
    def groups(self) -> dict[str, "Fit"]:
        """Each group's fit, whose `predict` needs no column of groups."""
        from gdcli.fitting.fit import Fits

        equations = self.fits.equations.items() if self.fits.by else ()
        return {label: Fit(Fits({"": equation})) for label, equation in equations}

    @property
    def parameters(self) -> dict[str, float]:
        """A group's own parameter is named as in Vm[treated]."""
        return self._by_name(lambda fit: fit.parameters.values())

    @property
    def standard_errors(self) -> dict[str, float]:
        """NaN for a parameter that the data could not pin down."""
        return self._by_name(lambda fit: fit.quality.standard_errors)

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None]:
        """At 95%. None for a parameter that has no standard error."""
        return self._by_name(lambda fit: fit.quality.intervals([*fit.parameters.values()]).values())

    def blocks(self) -> Iterator[Block]:
        from gdcli.views.descend.fits import fit_blocks

        return fit_blocks(self.fits, self.style.precision)

    def animation(self) -> "Animation":
        from gdcli.views.charts.equation import saved_animation

        return saved_animation(self.fits)

    def records(self) -> Records:
        from gdcli.views.descend.fits import fit_records

        return fit_records(self.fits)

    def _by_name(self, figures: Callable[["FittedEquation"], Iterable[T]]) -> dict[str, T]:
        return {
            f"{name}[{label}]" if label and name not in fit.quality.shared else name: value
            for label, fit in self.fits.equations.items()
            for name, value in zip(fit.parameters, figures(fit), strict=True)
        }

    def _added_columns(self, options: PredictOptions, notify: Notify) -> AddedColumns:
        from gdcli.predict.fitted import FittedColumns

        return FittedColumns(self.fits, options, notify)

    def _dump(self) -> str:
        from gdcli.fitting.fit import dump_fits

        return dump_fits(self.fits)
