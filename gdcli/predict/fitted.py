"""What a fitted equation says of new rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from gdcli.data.columns import Floats, NumberColumn
from gdcli.data.matching import FittedRange, Input
from gdcli.data.schema import Feature
from gdcli.data.table import Table
from gdcli.data.table_file import Batch
from gdcli.errors import Notify, UsageError, listing, shorten
from gdcli.expression.printer import to_text
from gdcli.fitting.fit import UNIT_NAMES, FittedEquation, plain_unit
from gdcli.fitting.losses import LogLoss
from gdcli.predict.options import PredictOptions

_ROUNDING = 1e-12  # of a range that went through --standardize and back


class FitPredictor:
    def __init__(self, fit: FittedEquation, options: PredictOptions, notify: Notify) -> None:
        boosting_only = ("why", "reasons", "probabilities", "cutoff")
        options.refuse(*boosting_only, because="is for a boosted model, not a fitted equation")
        if options.interval and not fit.has_intervals:
            raise _no_intervals(fit)
        for caveat in caveats(fit):
            notify(caveat)
        self._fit, self._level = fit, options.interval
        self.schema = fit.schema
        self.inputs: Sequence[Input] = list(map(self._input, fit.schema.features))
        self.names: Sequence[str] = ["prediction", *(["lower", "upper"] if self._level else [])]

    def closing_notices(self) -> Sequence[str]:
        return ()

    def ranks(self, table: Table) -> Floats:
        return self._fit.values(_columns(table, self._fit))

    def predict(self, table: Table, cells: Batch) -> list[pa.Array]:
        columns = _columns(table, self._fit)
        bounds = self._fit.bounds(columns, self._level) if self._level else ()
        return [pa.array(x, mask=np.isnan(x)) for x in (self._fit.values(columns), *bounds)]

    def _input(self, feature: Feature) -> Input:
        least, most = np.multiply(self._fit.ranges[feature.name], plain_unit(feature.form))
        margin = _ROUNDING * max(abs(least), abs(most))
        return Input(feature, FittedRange(least - margin, most + margin))


def caveats(fit: FittedEquation) -> Iterator[str]:
    """What one could mistake about the predictions."""
    if fit.left.op != "name":
        left = shorten(to_text(fit.left) or "")
        yield f"The prediction is the value of {left}, not of {fit.schema.target.name}."
    elif (form := fit.schema.target.form) and form.scale in UNIT_NAMES:
        yield f"The prediction is in {UNIT_NAMES[form.scale]}."
    if names := fit.quality.undetermined:
        yield (
            f"The data could not pin down {listing(names)}, so the predictions hold only for "
            "rows whose columns go together as they did there."
        )


def _columns(table: Table, fit: FittedEquation) -> dict[str, Floats]:
    return {
        feature.name: column.values / plain_unit(feature.form)
        for feature, column in zip(fit.schema.features, table.columns.values(), strict=True)
        if isinstance(column, NumberColumn)
    }


def _no_intervals(fit: FittedEquation) -> UsageError:
    if fit.loss is LogLoss:
        return UsageError(
            "--interval is the range of a new observation, and under --loss log that is 0 or 1.",
            "The prediction is the probability of 1.",
        )
    if fit.quality.spare_rows <= 0:
        return UsageError("--interval needs a fit to more rows than it has parameters.")
    return UsageError(
        "--interval needs a fit that reached its minimum.", "Fit it again without --epochs."
    )
