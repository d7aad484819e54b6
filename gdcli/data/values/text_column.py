"""Cells as a column of text values or class labels."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gdcli.data.columns import TextColumn
from gdcli.data.values.arrays import matches
from gdcli.data.values.cells import MISSING, SAYS_NA, Cells
from gdcli.data.values.dates import Dates
from gdcli.data.values.labels import merge_spellings
from gdcli.data.values.missing import NA
from gdcli.data.values.numbers import Numbers
from gdcli.errors import Notify, listing, shorten

_SAMPLE = 1000  # distinct cells that are enough to tell what a column looks like
_FEW_VALUES = 10  # up to here, 5 kg and 10 kg serve well enough as text
_WITH_UNIT = r"^[-+]?[0-9.,]+ ?[^\d\s_-]{1,6}$"  # as 50 kg is, and the code 7590-VHVEG is not
_YES_OR_NO = "^(?:TRUE|FALSE|YES|NO|T|F|Y|N)$"


def text_column(cells: Cells, verbatim: bool, na_is_value: bool, notify: Notify) -> TextColumn:
    spellings, na_code = cells.distinct, MISSING
    if na_is_value and (cells.codes == SAYS_NA).any():
        spellings, na_code = pa.concat_arrays([spellings, pa.array([NA])]), len(spellings)
    codes = np.where(cells.codes == SAYS_NA, na_code, cells.codes)
    column, merged = merge_spellings(cells.name, spellings, codes, verbatim)
    if merged:
        pairs = [f"'{shorten(old, 24)}' as '{shorten(new, 24)}'" for old, new in merged]
        notify(f"Column '{cells.name}': read {listing(pairs, 4)}. --text keeps spellings apart.")
    return replace(column, na_is_value=na_is_value)


def has_na_among_codes(cells: Cells) -> bool:
    """Beside EU or ZA, NA may be North America or Namibia. Beside TRUE or HIGH, it is R's."""
    codes = cells.distinct
    return bool(
        (cells.codes == SAYS_NA).any()
        and matches(codes, "^[A-Z]{2,5}$").all()
        and matches(codes, "^(?:..|APAC|ASIA|EMEA|LATAM)$").any()
        and not matches(codes, _YES_OR_NO).any()
    )


def mention_lookalikes(cells: Cells, notify: Notify) -> None:
    """Say why a column that looks ordered was read as text."""
    sample, counts = cells.distinct[:_SAMPLE], cells.counts[:_SAMPLE]
    if 2 * counts[matches(sample, "[0-9]")].sum() < counts.sum():
        return
    ordered = Numbers(sample).readable | Dates(sample).readable
    measured = matches(sample, _WITH_UNIT) & (len(sample) > _FEW_VALUES)
    if 2 * counts[ordered | measured].sum() >= counts.sum():
        example = shorten(sample[int(np.argmax(counts * ~ordered))].as_py())
        notify(
            f"Column '{cells.name}' is read as text, because many cells, such as '{example}', "
            "are neither numbers nor dates. Take units out, or give --missing for 'no value'."
        )
