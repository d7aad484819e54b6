"""A row's reasons in words, such as `tenure = 2`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.boosting.learners.stump import TIE
from gdcli.data.columns import Floats
from gdcli.data.sources.batch import spelled
from gdcli.data.trained.schema import Feature
from gdcli.data.trained.stream import Rows
from gdcli.data.values.missing import trim


def reason_columns(
    pushes: Floats, features: Sequence[Feature], rows: Rows, count: int
) -> list[pa.Array]:
    """`pushes` is [feature, row]. Only a push towards the prediction is a reason."""
    strongest = np.argsort(-pushes, axis=0, kind="stable")[:count]
    rounding = TIE * np.abs(pushes).max(axis=0, initial=0)
    strongest[np.take_along_axis(pushes, strongest, axis=0) <= rounding] = -1
    # Each reason is spelled among those of its feature, and then put back in its place.
    texts, spelled_at, done = [], np.zeros(strongest.shape, np.int64), 0
    for index, feature in enumerate(features):
        ranks, chosen = np.nonzero(strongest == index)
        cells = trim(spelled(rows.batch.columns[rows.places[index]].take(chosen)))
        stated = pc.binary_join_element_wise(feature.name, cells, " = ")
        missing = rows.columns[index].take(chosen).missing
        texts.append(pc.if_else(missing, f"{feature.name} is missing", stated))
        spelled_at[ranks, chosen] = np.arange(done, done := done + len(chosen))
    reasons = pa.concat_arrays([*texts, pa.array([], pa.string())])
    places = zip(spelled_at, strongest < 0, strict=True)
    columns = [reasons.take(pa.array(at, mask=is_none)) for at, is_none in places]
    return columns + [pa.nulls(len(rows), pa.string())] * (count - len(columns))
