"""What a model remembers of its training table."""

from dataclasses import dataclass

import numpy as np

from gdcli.data.columns import Column, Form, NumberColumn


@dataclass(frozen=True)
class Feature:
    name: str
    position: int  # in the training file, from 1
    form: Form | None  # None for text
    verbatim: bool = False
    missing: int = 0  # cells, in training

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
    exact_values: bool = False  # as in format 1, where `one_year` was not `One year`

    @property
    def votes(self) -> int:
        """How many scores a row gets. Two classes share one, and a number needs one."""
        return len(self.classes) if len(self.classes) > 2 else 1


def describe(column: Column, place: int) -> Feature:
    missing = int(np.count_nonzero(column.missing))
    if isinstance(column, NumberColumn):
        return Feature(column.name, place + 1, column.form, missing=missing)
    return Feature(column.name, place + 1, None, column.verbatim, missing)
