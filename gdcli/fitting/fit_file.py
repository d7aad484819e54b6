"""Fitted equations as JSON, and back. The format is described in docs/model-file.md.

An equation is text, which goes through the same parser as a typed one and is never run as code.
"""

import math
from typing import Any

from gdcli.data.schema import Fields, Schema, checked, dump, read_schema, require
from gdcli.descent.problem import MAX_VARIABLES
from gdcli.errors import ExpressionError, UsageError
from gdcli.expression.parser import parse
from gdcli.expression.printer import to_text
from gdcli.expression.tree import Node, first_reduction, names_in
from gdcli.fitting.equation import MeanAndSd
from gdcli.fitting.fit import Fits, FittedEquation
from gdcli.fitting.losses import LOSSES, Weighting
from gdcli.fitting.quality import FitQuality, Remarks

KIND = "fit"
_MOST_ROWS = 10**15
_NEW_IN_FORMAT_3: dict[str, object] = {
    **dict.fromkeys(["by", "sigma", "weight", "penalty", "residual_sum", "aic", "variance"]),
    **{key: [] for key in ("on_bound", "shared", "outliers")},
    **dict.fromkeys(["has_pattern", "has_uneven_spread"], False),
}


def dump_fits(fits: Fits) -> str:
    groups = [{"group": label, **_fields(fit)} for label, fit in fits.equations.items()]
    fields = {"groups": groups} if fits.by else _fields(fits.first)
    return dump(KIND, fits.first.schema, {"by": fits.by, **fields})


def read_fits(document: Fields) -> Fits:
    document.choice("kind", (KIND,))
    if document.get("format_version", int) < 3:
        document = Fields(document.values | _NEW_IN_FORMAT_3)
    schema = read_schema(document)
    if (by := document.optional("by", str)) is None:
        return Fits({"": _equation(document, schema)})
    groups = document.children("groups")
    fits = Fits({group.get("group", str): _equation(group, schema) for group in groups}, by)
    require(by in (feature.name for feature in schema.features), "'by' is not a feature")
    require(len(fits.equations) == len(groups) > 0, "'groups' is empty, or a 'group' repeats")
    kinds = {(*f.parameters, "", *f.ranges, f.weighting, f.loss) for f in fits.equations.values()}
    require(len(kinds) == 1 and "" not in fits.equations, "the groups are not alike")
    return fits


def _fields(fit: FittedEquation) -> dict[str, Any]:
    quality, weights = fit.quality, fit.weighting and _text(fit.weighting.formula)
    figures = ("rmse", "r_squared", "accuracy", "residual_sum", "aic", "variance")
    return {
        "left": _text(fit.left),
        "right": _text(fit.right),
        "loss": fit.loss.name,
        "sigma": weights if quality.has_known_errors else None,
        "weight": None if quality.has_known_errors else weights,
        "penalty": fit.penalty and _text(fit.penalty),
        "parameters": [
            {
                "name": name,
                "value": value,
                "undetermined": name in quality.undetermined,
                "covariance_root": quality.covariance_root and quality.covariance_root[place],
            }
            for place, (name, value) in enumerate(fit.parameters.items())
        ],
        "on_bound": quality.on_bound,
        "shared": quality.shared,
        "columns": [
            {"name": name, "min": least, "max": most, "standardized": _scale_fields(fit, name)}
            for name, (least, most) in fit.ranges.items()
        ],
        "rows": quality.rows,
        "degrees_of_freedom": quality.spare_rows,
        **{key: _if_finite(getattr(quality, key)) for key in figures},
        **fit.remarks._asdict(),
    }


def _equation(document: Fields, schema: Schema) -> FittedEquation:
    listed = document.children("parameters")
    require(0 < len(listed) <= MAX_VARIABLES, "'parameters' is empty or too long")
    parameters = {fields.get("name", str): fields.get("value", float) for fields in listed}
    ranges, scaling = _columns(document, schema)
    numbers = [column.name for column in (schema.target, *schema.features) if column.form]
    require(len(parameters.keys() - numbers) == len(listed), "a 'name' repeats")
    left, right = _tree(document, "left"), _tree(document, "right", [*parameters, *ranges])
    require(schema.target.name in {*names_in(left)} & {*numbers}, "'left' lacks the target")
    sigma, weight, penalty = (
        _tree(document, key, names) if document.optional(key, str) else None
        for key, names in (("sigma", numbers), ("weight", numbers), ("penalty", [*parameters]))
    )
    weighting = Weighting(formula, bool(sigma)) if (formula := sigma or weight) else None
    flags = (document.get(key, bool) for key in Remarks._fields[1:])
    return FittedEquation(
        left=left,
        right=right,
        loss=LOSSES[document.choice("loss", list(LOSSES))],
        parameters=parameters,
        quality=_quality(document, listed),
        remarks=Remarks(document.items("outliers", int), *flags),
        schema=schema,
        ranges=ranges,
        scaling=scaling,
        weighting=weighting,
        penalty=penalty,
    )


def _text(tree: Node) -> str:
    """With every name in backticks, so that no rule for reading names can ever change it."""
    text = to_text(tree, quote_names=True) or ""
    try:
        parse(text)
    except ExpressionError as error:
        raise UsageError(f"The equation could not be read back. {error.message}") from None
    return text


def _tree(document: Fields, key: str, names: list[str] | None = None) -> Node:
    try:
        tree = parse(document.get(key, str))
    except ExpressionError:
        raise ValueError(f"'{key}' is not an expression") from None
    if names is not None:
        require({*names_in(tree)} <= {*names}, f"'{key}' has a name that is not listed")
        require(not first_reduction(tree), f"'{key}' has a mean or a sum")
    return tree


def _if_finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _scale_fields(fit: FittedEquation, name: str) -> dict[str, Any] | None:
    return fit.scaling[name]._asdict() if name in fit.scaling else None


def _columns(
    document: Fields, schema: Schema
) -> tuple[dict[str, tuple[float, float]], dict[str, MeanAndSd]]:
    columns = document.children("columns")
    names, features = [c.get("name", str) for c in columns], schema.features[: len(columns)]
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
    def figure(key: str, otherwise: float = math.nan) -> float:
        return otherwise if (value := document.optional(key, float)) is None else value

    rows, spare_rows = document.get("rows", int), document.get("degrees_of_freedom", int)
    shared, has_known_errors = document.items("shared", str), bool(document.optional("sigma", str))
    most_spare = _MOST_ROWS if shared else rows
    require(spare_rows <= most_spare and 0 < rows < _MOST_ROWS, "'rows' is out of range")
    lines = [fields.optional("covariance_root", list) for fields in parameters]
    root = tuple(tuple(checked(x, float, "covariance_root") for x in line or ()) for line in lines)
    has_root = lines != [None] * len(lines)
    is_whole = None not in lines and len({*map(len, root)}) == 1 and len(root[0]) <= len(root)
    require(is_whole or not has_root, "'covariance_root' is not a matrix")
    require(spare_rows > 0 or has_known_errors or not has_root, "'degrees_of_freedom' is below 1")
    rmse, accuracy = document.get("rmse", float), document.optional("accuracy", float)
    require(0 <= (accuracy or 0) <= 1, "'accuracy' is not a share")
    # Older formats had no weights, so these follow from the RMSE.
    residual_sum = figure("residual_sum", rmse * rmse * rows if accuracy is None else math.nan)
    variance = figure("variance", residual_sum / spare_rows if spare_rows > 0 else math.nan)
    require(not any(x < 0 for x in (rmse, residual_sum, variance)), "a figure is below 0")
    return FitQuality(
        parameters=tuple(fields.get("name", str) for fields in parameters),
        rows=rows,
        spare_rows=spare_rows,
        rmse=rmse,
        r_squared=figure("r_squared"),
        residual_sum=residual_sum,
        aic=figure("aic"),
        variance=variance,
        is_weighted=has_known_errors or bool(document.optional("weight", str)),
        has_known_errors=has_known_errors,
        covariance_root=root if has_root else None,
        undetermined=tuple(f.get("name", str) for f in parameters if f.get("undetermined", bool)),
        on_bound=document.items("on_bound", str),
        shared=shared,
        accuracy=accuracy,
    )
