"""What a model remembers of its training table."""

from dataclasses import dataclass

from gdcli.data.columns import Form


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
    classes: tuple[str, ...]  # of two, the negative one comes first; none for a number
    features: tuple[Feature, ...]
    width: int
    has_header: bool
    delimiter: str
    missing_tokens: tuple[str, ...] = ()
