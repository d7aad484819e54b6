"""An equation with its fitted parameters: ready for new rows, and as a file holds it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from gdcli.data.columns import DAY, Column, Floats, Form, Integers, TextColumn
from gdcli.data.schema import Fields, Schema, checked, dump, read_schema, require
from gdcli.descent.problem import MAX_VARIABLES, Formula
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import ExpressionError, UsageError
from gdcli.expression.parser import parse
from gdcli.expression.printer import to_text
from gdcli.expression.program import array_program
from gdcli.expression.rounding import stabilise, stable_gradient
from gdcli.expression.tree import ONE, Node, names_in
from gdcli.fitting.equation import Equation, MeanAndSd, with_reductions_fixed
from gdcli.fitting.judgement import judgement_of
from gdcli.fitting.losses import LOSSES, LeastSquares, Loss, Weighting
from gdcli.fitting.quality import FitQuality, Remarks

Columns = Mapping[str, Floats]

# An equation counts dates in days, so that rates are per day. The reader holds seconds.
UNIT_NAMES = {
    "date": "days since 1970-01-01",
    "datetime": "days since 1970-01-01",
    "time": "seconds since midnight",
}


@dataclass(frozen=True)
class FittedEquation:
    """Columns are given in the table's own units, and dates in days."""

    left: Node
    right: Node
    loss: type[Loss]
    parameters: Mapping[str, float]
    quality: FitQuality
    remarks: Remarks
    schema: Schema  # its features are the columns on the right, and then any others in use
    ranges: Mapping[str, tuple[float, float]]  # the least and the largest value that were fitted
    scaling: Mapping[str, MeanAndSd]
    weighting: Weighting | None
    penalty: Node | None

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> Self:
        formula, point = diagnosis.run.problem.formula, diagnosis.point
        judgement = judgement_of(diagnosis)
        if not (isinstance(formula, Equation) and formula.predicts_data and point and judgement):
            raise UsageError("The run has not fitted an equation that predicts its left side.")
        parameters = dict(zip(formula.variables, point, strict=True))
        values = {**formula.data, **{name: np.float64(x) for name, x in parameters.items()}}
        left, right = (with_reductions_fixed(x, values, formula.misfit.rows) for x in formula.sides)
        ranges = {}
        for name in formula.inputs:
            mean, sd = formula.scaling.get(name, MeanAndSd(0, 1))
            column = formula.data[name]
            ranges[name] = float(column.min() * sd + mean), float(column.max() * sd + mean)
        return cls(
            left=left,
            right=right,
            loss=formula.loss,
            parameters=parameters,
            quality=judgement.quality,
            remarks=judgement.remarks,
            schema=formula.schema,
            ranges=ranges,
            scaling=formula.scaling,
            weighting=formula.weighting,
            penalty=formula.penalty,
        )

    @property
    def has_intervals(self) -> bool:
        """They need the scatter about a least-squares minimum, with rows to spare."""
        return self.loss is LeastSquares and self.quality.covariance_root is not None

    @property
    def error_columns(self) -> list[str]:
        """Those that a new row's error depends on, besides the ones on the right."""
        names = names_in(self._root_weight)
        return [name for name in names if name not in (*self.ranges, *self.parameters)]

    def values(self, columns: Columns) -> Floats:
        """The right side. NaN where it has no value."""
        (values,) = self._evaluate(columns, [stabilise(self.right)])
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def _root_weight(self) -> Node:
        """A weight such as 1/y^2 takes the prediction for y."""
        known = {self.left: stabilise(self.right)} if self.left.op == "name" else {}
        return self.weighting.root.substituted(known) if self.weighting else ONE

    @np.errstate(all="ignore")
    def bounds(self, columns: Columns, level: float, of_curve: bool = False) -> list[Floats]:
        """Of a new observation: value ± t × √(s²/w + gᵀCg), for the slopes g by the parameters."""
        right, quality = stabilise(self.right), self.quality
        trees = [right, ONE if of_curve else self._root_weight]
        values, root, *slopes = self._evaluate(
            columns, [*trees, *stable_gradient(right, list(self.parameters))]
        )
        variance = np.where(root > 0, 0 if of_curve else quality.variance / root**2, np.nan)
        # One column of the root at a time, and no matrix product, so that a row's bounds do not
        # depend on how many rows stand beside it.
        for column in zip(*quality.covariance_root or (), strict=True):
            variance = variance + sum(map(np.multiply, slopes, column)) ** 2
        margins = quality.multiplier(level) * np.sqrt(variance)
        margins = np.where(np.isfinite(values + margins), margins, np.nan)
        return [values - margins, values + margins]

    @np.errstate(all="ignore")
    def _evaluate(self, columns: Columns, trees: Sequence[Node]) -> list[Floats]:
        inputs = {
            name: self.scaling[name].apply(x) if name in self.scaling else x
            for name, x in columns.items()
        }
        program = array_program(trees, [*self.parameters, *inputs])
        values, *others = program(1, *map(np.float64, self.parameters.values()), *inputs.values())
        # A missing cell leaves no answer, even where x^0 or 1^x would give one.
        is_missing = np.isnan(sum(inputs[name] * 0 for name in self.ranges))
        return [np.where(is_missing, np.nan, values), *others]


class Fits(NamedTuple):
    """What a file holds: one equation with an empty label, or one for each group."""

    equations: Mapping[str, FittedEquation]
    by: str | None = None

    @property
    def first(self) -> FittedEquation:
        """All have the same columns and parameters."""
        return next(iter(self.equations.values()))

    def range_of(self, name: str) -> tuple[float, float]:
        lows, highs = zip(*(fit.ranges[name] for fit in self.equations.values()), strict=True)
        return min(lows), max(highs)


def check_can_be_saved(formula: Formula) -> None:
    if not (isinstance(formula, Equation) and formula.predicts_data):
        raise UsageError(
            "--save needs an equation with all its parameters on one side, to predict the other.",
            'For example: gdcli descend "y = m*x + b" --data FILE --save fit.json',
        )


def plain_unit(form: Form | None) -> int:
    """What a column's values are divided by."""
    return DAY if form and form.scale in ("date", "datetime") else 1


def rows_by_label(column: Column) -> dict[str, Integers]:
    """Numbers and dates are sorted as such. A missing or unknown cell's label is empty."""
    if isinstance(column, TextColumn):
        known = np.where(column.codes < len(column.labels), column.codes, -1)
        found, codes = np.unique(known, return_inverse=True)
        labels = ["" if code < 0 else column.labels[code] for code in found]
    else:
        values, codes = np.unique(column.values, return_inverse=True)
        labels = ["" if math.isnan(x) else column.form.spell(x) for x in values.tolist()]
    order, spans = codes.argsort(kind="stable"), pairwise([0, *np.bincount(codes).cumsum()])
    return {label: order[start:end] for label, (start, end) in zip(labels, spans, strict=True)}


# The file, which docs/model-file.md describes. An equation is text, which goes through the same
# parser as a typed one and is never run as code.

_KIND = "fit"
_MOST_ROWS = 10**15
_NEW_IN_FORMAT_3: dict[str, object] = {
    **dict.fromkeys(["by", "sigma", "weight", "penalty", "residual_sum", "aic", "variance"]),
    **{key: [] for key in ("on_bound", "shared", "outliers")},
    **dict.fromkeys(["has_pattern", "has_uneven_spread"], False),
}


def dump_fits(fits: Fits) -> str:
    groups = [{"group": label, **_fields(fit)} for label, fit in fits.equations.items()]
    fields = {"groups": groups} if fits.by else _fields(fits.first)
    return dump(_KIND, fits.first.schema, {"by": fits.by, **fields})


def read_fits(document: Fields) -> Fits:
    document.choice("kind", (_KIND,))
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
    scales = {name: scale._asdict() for name, scale in fit.scaling.items()}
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
            {"name": name, "min": least, "max": most, "standardized": scales.get(name)}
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
    require(schema.target.form and left.uses([schema.target.name]), "'left' lacks the target")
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
        require(tree.uses_only(names), f"'{key}' has a name that is not listed")
        require(not tree.first_reduction, f"'{key}' has a mean or a sum")
    return tree


def _if_finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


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
