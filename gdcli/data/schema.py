"""What a model remembers of its training table, and the part of a saved file that holds it.

The format is described in docs/model-file.md. Each value is checked as it is read.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import MAXYEAR
from typing import Any, TypeVar, get_args

import numpy as np

from gdcli.data.columns import Column, Form, NumberColumn, Scale
from gdcli.data.options import DATE_ORDERS, MARKS, RULES, open_bytes, source_name
from gdcli.errors import DataError

_FIRST_CELLS = 100

FORMAT_VERSION = 3
MAX_SIZE = 256 << 20

T = TypeVar("T")


@dataclass(frozen=True)
class Feature:
    name: str
    position: int  # in the training file, from 1
    form: Form | None  # None for text
    verbatim: bool = False
    missing: int = 0  # cells, in training
    kept_words: tuple[str, ...] = ()
    part: str = ""  # such as weekday, if it is only that part of the date at its position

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

    def source_of(self, feature: Feature) -> int:
        """The place among the features of the column that it is read from."""
        return [each.position for each in self.features].index(feature.position)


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


def require(condition: object, problem: str) -> None:
    """`read_document` reports a ValueError as damage to the file."""
    if not condition:
        raise ValueError(problem)


class Fields:
    """A JSON object that cannot be trusted to hold what it should."""

    def __init__(self, values: object) -> None:
        if not isinstance(values, dict):
            raise ValueError("it has something else in place of an object")
        self.values: dict[str, Any] = values

    def get(self, key: str, kind: type[T]) -> T:
        return checked(self.values.get(key), kind, key)

    def optional(self, key: str, kind: type[T]) -> T | None:
        """The key must be there, but may be null."""
        return None if self.values.get(key, ...) is None else self.get(key, kind)

    def items(self, key: str, kind: type[T]) -> tuple[T, ...]:
        return tuple(checked(item, kind, key) for item in self.get(key, list))

    def choice(self, key: str, choices: Sequence[T]) -> T:
        value: T = self.values.get(key, ...)
        require(value in choices, f"'{key}' is absent or unknown")
        return value

    def child(self, key: str) -> "Fields":
        return Fields(self.get(key, dict))

    def children(self, key: str) -> list["Fields"]:
        return [Fields(item) for item in self.items(key, dict)]


def checked(value: Any, kind: type[T], key: str) -> T:
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise ValueError(f"'{key}' is absent or of the wrong type")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"'{key}' is not finite")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a character, which is a ValueError here
    return value


def dump(kind: str, schema: Schema, fields: Mapping[str, object]) -> str:
    """A line for each key, and for each object of a list, so that the file is short yet legible."""
    table = {
        "width": schema.width,
        "header": schema.has_header,
        "delimiter": schema.delimiter,
        "missing": schema.missing_tokens,
        "rules": schema.rules,
    }
    document = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "target": _feature_fields(schema.target),
        "classes": schema.classes,
        "table": table,
        "features": [_feature_fields(feature) for feature in schema.features],
        **fields,
    }
    entries = (f'  "{key}": {_laid_out(value)}' for key, value in document.items())
    text = "{\n" + ",\n".join(entries) + "\n}\n"
    if len(text.encode()) > MAX_SIZE:
        message = f"The model is not saved, since gdcli opens no file of over {MAX_SIZE >> 20} MB."
        raise DataError(message, "Train it with fewer --rounds, or a smaller --depth.")
    return text


def read_document(path: str, build: Callable[[Fields], T]) -> T:
    """`build` gets an up-to-date schema. Its own keys are as `format_version` had them."""
    name = source_name(path)
    with open_bytes(path) as stream:
        data = stream.read(MAX_SIZE + 1)
    try:
        require(len(data) <= MAX_SIZE, f"it is over the limit of {MAX_SIZE >> 20} MB")
        document = Fields(json.loads(data))
        version = document.get("format_version", int)
        if version > FORMAT_VERSION:
            raise DataError(
                f"{name} has format version {version}, but gdcli reads up to {FORMAT_VERSION}.",
                "Upgrade gdcli to use it.",
            )
        require(version >= 1, "'format_version' is wrong")
        return build(document if version == FORMAT_VERSION else _migrated(document, version))
    except (ValueError, OverflowError, RecursionError) as error:
        raise DataError(
            f"{name} is not a gdcli model, or is damaged: {error}.",
            "The model comes first on the command line. "
            "Make one with gdcli boost --save or gdcli descend --save.",
        ) from None


def read_schema(document: Fields) -> Schema:
    table = document.child("table")
    schema = Schema(
        target=_feature(document.child("target")),
        classes=document.items("classes", str),
        features=tuple(map(_feature, document.children("features"))),
        width=table.get("width", int),
        has_header=table.get("header", bool),
        delimiter=table.get("delimiter", str),
        missing_tokens=table.items("missing", str),
        rules=table.choice("rules", range(1, RULES + 1)),
    )
    require(len(set(schema.classes)) == len(schema.classes) != 1, "'classes' is wrong")
    columns = {schema.target, *schema.features}  # an equation may have a column on both sides
    positions = {column.position for column in columns if 1 <= column.position <= schema.width}
    require(len(positions) == sum(not column.part for column in columns), "a 'position' is wrong")
    is_repeated = len(set(schema.features)) < len(schema.features)
    require(len({c.name for c in columns}) == len(columns) and not is_repeated, "a 'name' repeats")
    return schema


def _migrated(document: Fields, version: int) -> Fields:
    """The schema of an older file, with the rules that it was trained under."""
    first_rules = {"first_year": 1969, "raw_durations": True, "zero_or_one": False}

    def column(fields: Fields) -> dict[str, Any]:
        kept = {"kept_words": ["NA"] if fields.values.get("na_is_value") else []}
        return (first_rules if version == 1 else {}) | fields.values | kept

    table = document.child("table")
    is_first = version == 1 or table.choice("matching", ("loose", "exact")) == "exact"
    schema = {
        "target": column(document.child("target")),
        "features": list(map(column, document.children("features"))),
        "table": table.values | {"rules": 1 if is_first else 2},
    }
    return Fields(document.values | schema)


def _laid_out(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(f"    {_laid_out(item)}" for item in value) + "\n  ]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _feature_fields(feature: Feature) -> dict[str, Any]:
    fields = {"name": feature.name, "position": feature.position, "kind": feature.kind}
    as_text = {"verbatim": feature.verbatim, "kept_words": feature.kept_words}
    details = asdict(feature.form) if feature.form else as_text
    part = {"part": feature.part} if feature.part else {}
    return fields | details | {"missing": feature.missing} | part


def _feature(fields: Fields) -> Feature:
    name, position = fields.get("name", str), fields.get("position", int)
    missing = fields.get("missing", int)
    part = fields.get("part", str) if "part" in fields.values else ""
    if fields.choice("kind", ("number", "text")) == "text":
        verbatim, kept_words = fields.get("verbatim", bool), fields.items("kept_words", str)
        return Feature(name, position, None, verbatim, missing, kept_words, part)
    form = Form(
        fields.choice("scale", get_args(Scale)),
        fields.get("prefix", str),
        fields.get("suffix", str),
        fields.choice("decimal", (None, *MARKS)),
        fields.choice("date_order", (None, *DATE_ORDERS)),
        fields.get("first_year", int),
        fields.get("raw_durations", bool),
        fields.get("zero_or_one", bool),
    )
    require(1 <= form.first_year <= MAXYEAR, "'first_year' is out of range")
    return Feature(name, position, form, missing=missing, part=part)
