"""A fitted equation as JSON, and back. The format is described in docs/fit-file.md.

The equation is text, which goes through the same parser as a typed one and is never run as code.
"""

import math
from typing import Any

from gdcli.data.schema import Fields, Schema, checked, dump, read_schema, require
from gdcli.descent.problem import MAX_VARIABLES
from gdcli.errors import ExpressionError, UsageError
from gdcli.expression.parser import parse
from gdcli.expression.printer import to_text
from gdcli.expression.tree import Node, first_reduction, names_in
from gdcli.fitting.equation import (
    MeanAndSd,
)
from gdcli.fitting.fit import FittedEquation
from gdcli.fitting.losses import LOSSES
from gdcli.fitting.quality import FitQuality

KIND = "fit"
_MOST_ROWS = 10**15


def dump_fit(fit: FittedEquation) -> str:
    quality = fit.quality
    fields = {
        "left": _text(fit.left),
        "right": _text(fit.right),
        "loss": fit.loss.name,
        "parameters": [
            {
                "name": name,
                "value": value,
                "undetermined": name in quality.undetermined,
                "covariance_root": quality.covariance_root and quality.covariance_root[place],
            }
            for place, (name, value) in enumerate(fit.parameters.items())
        ],
        "columns": [
            {"name": name, "min": least, "max": most, "standardized": _scale_fields(fit, name)}
            for name, (least, most) in fit.ranges.items()
        ],
        "rows": quality.rows,
        "degrees_of_freedom": quality.spare_rows,
        "rmse": quality.rmse,
        "r_squared": quality.r_squared if math.isfinite(quality.r_squared) else None,
        "accuracy": quality.accuracy,
    }
    return dump(KIND, fit.schema, fields)


def read_fit(document: Fields) -> FittedEquation:
    document.choice("kind", (KIND,))
    schema, listed = read_schema(document), document.children("parameters")
    require(0 < len(listed) <= MAX_VARIABLES, "'parameters' is empty or too long")
    parameters = {fields.get("name", str): fields.get("value", float) for fields in listed}
    ranges, scaling = _columns(document, schema)
    names = [*parameters, *ranges]
    require(len({*names}) == len(listed) + len(ranges), "a 'name' repeats")
    left, right = _tree(document, "left"), _tree(document, "right")
    require(schema.target.name in names_in(left), "'left' lacks the target")
    require({*names_in(right)} <= {*names}, "'right' has a name that is not listed")
    require(not first_reduction(right), "'right' has a mean or a sum")
    loss = LOSSES[document.choice("loss", list(LOSSES))]
    quality = _quality(document, listed)
    return FittedEquation(left, right, loss, parameters, quality, schema, ranges, scaling)


def _text(tree: Node) -> str:
    """With every name in backticks, so that no rule for reading names can ever change it."""
    text = to_text(tree, quote_names=True) or ""
    try:
        parse(text)
    except ExpressionError as error:
        raise UsageError(f"The equation could not be read back. {error.message}") from None
    return text


def _tree(document: Fields, key: str) -> Node:
    try:
        return parse(document.get(key, str))
    except ExpressionError:
        raise ValueError(f"'{key}' is not an expression") from None


def _scale_fields(fit: FittedEquation, name: str) -> dict[str, Any] | None:
    return fit.scaling[name]._asdict() if name in fit.scaling else None


def _columns(
    document: Fields, schema: Schema
) -> tuple[dict[str, tuple[float, float]], dict[str, MeanAndSd]]:
    columns, features = document.children("columns"), schema.features
    names = [fields.get("name", str) for fields in columns]
    require(names == [feature.name for feature in features], "'columns' differs from 'features'")
    are_numbers = all(feature.form for feature in features) and not schema.classes
    require(features and are_numbers, "an equation needs number columns")
    ranges, scaling = {}, {}
    for name, fields in zip(names, columns, strict=True):
        ranges[name] = fields.get("min", float), fields.get("max", float)
        require(ranges[name][0] <= ranges[name][1], "a 'min' is above its 'max'")
        if fields.optional("standardized", dict) is not None:
            scale = fields.child("standardized")
            scaling[name] = MeanAndSd(scale.get("mean", float), scale.get("sd", float))
            require(scaling[name].sd > 0, "an 'sd' is not above 0")
    return ranges, scaling


def _quality(document: Fields, parameters: list[Fields]) -> FitQuality:
    rows, spare_rows = document.get("rows", int), document.get("degrees_of_freedom", int)
    require(spare_rows <= rows and 0 < rows < _MOST_ROWS, "'rows' is out of range")
    rmse, r_squared = document.get("rmse", float), document.optional("r_squared", float)
    require(rmse >= 0, "'rmse' is below 0")
    lines = [fields.optional("covariance_root", list) for fields in parameters]
    root = tuple(tuple(checked(x, float, "covariance_root") for x in line or ()) for line in lines)
    has_root = lines != [None] * len(lines)
    is_whole = None not in lines and len({*map(len, root)}) == 1 and len(root[0]) <= len(root)
    require(is_whole or not has_root, "'covariance_root' is not a matrix")
    require(spare_rows > 0 or not has_root, "'degrees_of_freedom' is below 1")
    accuracy = document.optional("accuracy", float)
    require(0 <= (accuracy or 0) <= 1, "'accuracy' is not a share")
    return FitQuality(
        rmse=rmse,
        r_squared=math.nan if r_squared is None else r_squared,
        rows=rows,
        spare_rows=spare_rows,
        parameters=tuple(fields.get("name", str) for fields in parameters),
        covariance_root=root if has_root else None,
        undetermined=tuple(f.get("name", str) for f in parameters if f.get("undetermined", bool)),
        accuracy=accuracy,
    )
