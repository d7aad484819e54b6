"""A model as JSON, and back. The format is described in docs/model-file.md."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypeVar, get_args

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.model.ensemble import Ensemble, Term
from gdcli.data.columns import Form, Scale
from gdcli.data.options import DATE_ORDERS, MARKS
from gdcli.data.sources.raw import open_bytes, source_name
from gdcli.data.trained.schema import Feature, Schema
from gdcli.errors import DataError

FORMAT_VERSION = 1
MAX_SIZE = 256 << 20
MAX_ALPHA = 1e290  # so that no sum of alphas overflows

T = TypeVar("T")


def stump_fields(stump: Stump, features: Sequence[Feature]) -> dict[str, Any]:
    """How a stump appears in a model file and in the rounds of a report."""
    two_classes = len(stump.votes) == 1
    return {
        "feature": None if stump.column is None else features[stump.column].name,
        "threshold": stump.threshold,
        "category": stump.category,
        "missing": "above" if stump.missing_above else "below",
        "polarity": stump.votes[0] if two_classes else None,
    } | ({} if two_classes else {"votes": list(stump.votes)})


def dump_model(model: Ensemble) -> str:
    schema = model.schema
    document = {
        "format_version": FORMAT_VERSION,
        "target": _feature_fields(schema.target),
        "classes": schema.classes,
        "table": {
            "width": schema.width,
            "header": schema.has_header,
            "delimiter": schema.delimiter,
            "missing": schema.missing_tokens,
        },
        "features": [_feature_fields(feature) for feature in schema.features],
        "rounds": [stump_fields(stump, schema.features) | {"alpha": a} for stump, a in model.terms],
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def load_model(path: str) -> Ensemble:
    name = source_name(path)
    with open_bytes(path) as stream:
        data = stream.read(MAX_SIZE + 1)
    try:
        _require(len(data) <= MAX_SIZE, f"it is over the limit of {MAX_SIZE >> 20} MB")
        document = json.loads(data)
        version = _get(document, "format_version", int)
        if version > FORMAT_VERSION:
            raise DataError(
                f"{name} has format version {version}, but gdcli reads up to {FORMAT_VERSION}.",
                "Upgrade gdcli to use it.",
            )
        _require(version >= 1, "'format_version' is wrong")
        return _model(document)
    except (ValueError, OverflowError, RecursionError) as error:
        raise DataError(
            f"{name} is not a gdcli model, or is damaged: {error}.",
            "The model comes first on the command line. Make one with gdcli boost --save.",
        ) from None


def _feature_fields(feature: Feature) -> dict[str, Any]:
    fields = {"name": feature.name, "position": feature.position, "kind": feature.kind}
    details = asdict(feature.form) if feature.form else {"verbatim": feature.verbatim}
    return fields | details | {"missing": feature.missing}


def _model(document: object) -> Ensemble:
    table = _get(document, "table", dict)
    schema = Schema(
        target=_feature(_get(document, "target", dict)),
        classes=_texts(document, "classes"),
        features=tuple(map(_feature, _get(document, "features", list))),
        width=_get(table, "width", int),
        has_header=_get(table, "header", bool),
        delimiter=_get(table, "delimiter", str),
        missing_tokens=_texts(table, "missing"),
    )
    _require(len(set(schema.classes)) == len(schema.classes) >= 2, "'classes' is wrong")
    columns = (schema.target, *schema.features)
    positions = {column.position for column in columns if 1 <= column.position <= schema.width}
    _require(len(positions) == len(columns), "a 'position' is wrong")
    _require(len({column.name for column in columns}) == len(columns), "a 'name' is repeated")
    places = {feature.name: place for place, feature in enumerate(schema.features)}
    terms = tuple(_term(fields, schema, places) for fields in _get(document, "rounds", list))
    _require(bool(terms), "it has no rounds")
    return Ensemble(schema, terms)


def _feature(fields: object) -> Feature:
    name, position = _get(fields, "name", str), _get(fields, "position", int)
    missing = _get(fields, "missing", int)
    if _choice(fields, "kind", ("number", "text")) == "text":
        return Feature(name, position, None, _get(fields, "verbatim", bool), missing)
    form = Form(
        _choice(fields, "scale", get_args(Scale)),
        _get(fields, "prefix", str),
        _get(fields, "suffix", str),
        _choice(fields, "decimal", (None, *MARKS)),
        _choice(fields, "date_order", (None, *DATE_ORDERS)),
    )
    return Feature(name, position, form, missing=missing)


def _term(fields: Any, schema: Schema, places: dict[str, int]) -> Term:
    alpha = _get(fields, "alpha", float)
    _require(0 < alpha < MAX_ALPHA, "an 'alpha' is out of range")
    if len(schema.classes) == 2:
        votes = [_get(fields, "polarity", int)]
    else:
        votes = _get(fields, "votes", list)
        _require(len(votes) == len(schema.classes), "'votes' does not match 'classes'")
    _require(all(type(vote) is int and abs(vote) == 1 for vote in votes), "a vote is not 1 or -1")
    name, threshold, category = (
        None if fields.get(key, ...) is None else _get(fields, key, kind)
        for key, kind in (("feature", str), ("threshold", float), ("category", str))
    )
    _require(name is None or name in places, "a round uses a column that is not in 'features'")
    kind = None if name is None else schema.features[places[name]].kind
    _require(threshold is None or kind == "number", "a 'threshold' is not on a number column")
    _require(category is None or kind == "text", "a 'category' is not on a text column")
    above = _choice(fields, "missing", ("above", "below")) == "above"
    return Term(Stump(tuple(votes), places.get(name or ""), threshold, category, above), alpha)


def _get(fields: object, key: str, kind: type[Any]) -> Any:
    value = fields.get(key) if isinstance(fields, dict) else None
    if kind is float and type(value) is int:
        value = float(value)
    _require(type(value) is kind, f"'{key}' is absent or of the wrong type")
    _require(not isinstance(value, float) or math.isfinite(value), f"'{key}' is not finite")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a character, which is a ValueError here
    return value


def _texts(fields: object, key: str) -> tuple[str, ...]:
    return tuple(_get({key: item}, key, str) for item in _get(fields, key, list))


def _choice(fields: Any, key: str, choices: Sequence[T]) -> T:
    value: T = fields.get(key, ...)
    _require(value in choices, f"'{key}' is absent or unknown")
    return value


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
