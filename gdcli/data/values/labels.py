"""Text values and class labels: which spellings are one value, and how values sort."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Integers, TextColumn
from gdcli.data.values.arrays import as_mask, highest_character, matches

# Up to 15 digits, so that two long codes never round to one number.
_NUMBER = r"^[-+]?(?:[0-9]{1,15}(?:\.[0-9]*|,[0-9]{1,2})?|\.[0-9]+|[0-9]\.[0-9]+e[-+][0-9]{2})$"
WEKA_NUMBER = r"^'([-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?)'$"
TRUTHS = (("true", "yes", "1"), ("false", "no", "0"))  # in a new table, each stands for the others
_REWRITES = {
    WEKA_NUMBER: r"\1",
    "−": "-",
    r"\s\s+|[^\S ]": " ",
    r"([^.])\.$": r"\1",
    "^'([-+=@])": r"\1",  # the apostrophe that stops a spreadsheet from running it
    r"^\(([0-9.,]+)\)$|^([0-9.,]+)-$": r"-\1\2",  # accountants write -1 as (1) or 1-
}


def label_keys(spellings: pa.Array, verbatim: bool) -> pa.Array:
    """Spellings with one key are one value: `Yes`, `yes` and `yes.`; `1`, `1.0` and `+1`."""
    if verbatim:
        return spellings
    if highest_character(spellings).isascii():  # which is several times as quick
        keys = pc.ascii_lower(spellings)
    else:
        keys = pc.utf8_lower(pc.utf8_normalize(spellings, "NFKD"))
    if matches(keys, "|".join(_REWRITES)).any():  # most columns need none, which one pass shows
        for pattern, replacement in _REWRITES.items():
            keys = pc.replace_substring_regex(keys, pattern, replacement)
    return pc.coalesce(pc.cast(_as_numbers(keys), pa.string()), keys)


def merge_spellings(
    name: str, spellings: pa.Array, codes: Integers, verbatim: bool
) -> tuple[TextColumn, list[tuple[str, str]]]:
    """The column, and each spelling that was merged away beside the commonest one."""
    keys = label_keys(spellings, verbatim)
    numbers = _as_numbers(spellings if verbatim else keys)
    table = {
        "number": numbers if numbers.null_count == 0 else pa.nulls(len(keys), pa.float64()),
        "key": keys,
        "rarity": -np.bincount(codes[codes >= 0], minlength=len(keys)),
        "length": pc.utf8_length(spellings),
        "spelling": spellings,
    }
    order = pc.sort_indices(pa.table(table), [(field, "ascending") for field in table]).to_numpy()
    keys = keys.take(order)
    leads = np.ones(len(keys), bool)
    leads[1:] = as_mask(pc.not_equal(keys[1:], keys[:-1]))
    groups = np.cumsum(leads) - 1
    labels = tuple(spellings.take(order[leads]).to_pylist())
    new_codes = np.full(len(keys) + 1, -1, np.int32)  # the last entry keeps -1 as -1
    new_codes[order] = groups
    merged = zip(spellings.take(order[~leads]).to_pylist(), groups[~leads], strict=True)
    column = TextColumn(name, new_codes[codes], labels, verbatim)
    return column, [(spelling, labels[group]) for spelling, group in merged]


def find_labels(spellings: Sequence[str], labels: Sequence[str], verbatim: bool) -> Integers:
    """Each spelling's place among `labels`, or -1."""
    keys = [label_keys(pa.array(texts, pa.string()), verbatim) for texts in (spellings, labels)]
    places: Integers = pc.index_in(*keys).fill_null(-1).to_numpy()
    return places


def _as_numbers(texts: pa.Array) -> pa.Array:
    if not pc.any(pc.less(texts, "A")).as_py():  # signs and digits sort before letters
        return pa.nulls(len(texts), pa.float64())
    numeric = pc.if_else(matches(texts, _NUMBER), texts, None)
    return pc.add(pc.cast(pc.replace_substring(numeric, ",", "."), pa.float64()), 0.0)  # -0 is 0
