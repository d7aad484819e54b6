"""What a model remembers of its training table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdcli.data.columns import Column, Form, NumberColumn
from gdcli.data.options import RULES

_FIRST_CELLS = 100


@dataclass(frozen=True)
class Feature:
    name: str
    position: int  # in the training file, from 1
    form: Form | None  # None for text
    verbatim: bool = False
    missing: int = 0  # cells, in training
    kept_words: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return "number" if self.form else "text"


@dataclass(frozen=True)
class Schema:
    target: Feature
    classes: tuple[str, ...]  # of two, the negative one comes first; none if the target is a number
    features: tuple[Feature, ...]
    width: int
    has_header: bool
    delimiter: str
    missing_tokens: tuple[str, ...] = ()
    rules: int = RULES

    @property
    def votes(self) -> int:
        return vote_count(self.classes)


def vote_count(classes: Sequence[str]) -> int:
    """How many scores a row gets. Two classes share one, and a number needs one."""
    return len(classes) if len(classes) > 2 else 1


def feature_of(column: Column, place: int) -> Feature:
    missing = int(np.count_nonzero(column.missing))
    if isinstance(column, NumberColumn):
        form = replace(column.form, zero_or_one=_is_zero_or_one(column))
        return Feature(column.name, place + 1, form, missing=missing)
    return Feature(column.name, place + 1, None, column.verbatim, missing, column.kept_words)


def _is_zero_or_one(column: NumberColumn) -> bool:
    """The first cells rule out most columns."""
    parts = (column.values[:_FIRST_CELLS], column.values)
    return all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in parts)
