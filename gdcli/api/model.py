"""`gdcli.load`, and what can be done with a trained model."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gdcli.api.saved import Saved
from gdcli.boosting import model_file
from gdcli.boosting.model import Ensemble
from gdcli.data.schema import Fields, read_document
from gdcli.errors import Notify
from gdcli.predict.boosted import BoostedPredictor
from gdcli.predict.options import PredictOptions, SqlOptions
from gdcli.predict.predicted import Predictor
from gdcli.views.text import DEFAULT_PRECISION

if TYPE_CHECKING:
    from gdcli.api.fit import Fit
    from gdcli.views.charts.picture import Animation
    from gdcli.views.document import Block
    from gdcli.views.records import Records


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

    def to_sql(self, table: str = "data", dialect: str | None = None) -> str:
        """What `gdcli show --format sql` prints."""
        from gdcli.views.model.sql import sql_query

        return sql_query(self.ensemble, SqlOptions(table, dialect))

    def blocks(self, precision: int = DEFAULT_PRECISION, brief: bool = False) -> "Iterator[Block]":
        from gdcli.views.model.report import model_blocks

        return model_blocks(self.ensemble, precision, brief)

    def animation(self) -> "Animation":
        from gdcli.views.charts.model import model_animation

        return model_animation(self.ensemble)

    def records(self) -> "Records":
        from gdcli.views.model.report import model_records

        return model_records(self.ensemble)

    def _predictor(self, options: PredictOptions, notify: Notify) -> Predictor:
        return BoostedPredictor(self.ensemble, options)

    def _dump(self) -> str:
        return model_file.dump_model(self.ensemble)


def load(path: str | os.PathLike[str]) -> "Model | Fit":
    """Open a file that `--save` or `.save()` wrote, in this release or an earlier one."""
    return read_document(os.fspath(path), _build)


def _build(document: Fields) -> "Model | Fit":
    document = model_file.migrated(document)
    if document.get("kind", str) == model_file.KIND:
        return Model(model_file.read_model(document))
    from gdcli.api.fit import Fit
    from gdcli.fitting.fit import read_fits

    return Fit(read_fits(document))
