"""Fitted equations in pictures: curves with their bands and rows, residuals, and groups."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gdcli.data.columns import Floats, sample_rows
from gdcli.descent.objective import Point
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import plural
from gdcli.expression.printer import to_text
from gdcli.expression.rounding import stabilise
from gdcli.expression.tree import Node
from gdcli.fitting.equation import Equation
from gdcli.fitting.fit import Fits, FittedEquation, plain_unit
from gdcli.fitting.groups import Groups
from gdcli.fitting.judgement import quality_of, remarks_of
from gdcli.fitting.losses import LogLoss
from gdcli.fitting.quality import LEVEL
from gdcli.views.charts.picture import (
    GREY,
    INK,
    VIOLET,
    Animation,
    Axis,
    Band,
    Caption,
    Field,
    Layer,
    Panel,
    PanelMaker,
    Series,
    Timeline,
    Window,
    diagonal,
    zero_line,
)
from gdcli.views.charts.scales import Range, label_number, log_range, padded_range, ticks_for
from gdcli.views.charts.scene import Scene, Track
from gdcli.views.maths import maths, tree
from gdcli.views.text import Maths

_CURVE_SAMPLES, _PLANE_SAMPLES = 400, 120
_MOST_PANELS = 24  # of one kind
_MOST_COLOURS = 7  # groups that one panel can tell apart
_MOST_STATED = 6  # parameters in a caption
_WIDE_RATIO = 1000  # of a column's ends, from which its axis may be logarithmic
_LEFT_EDGE = 0.05  # of an even axis


def equation_title(left: Node, right: Node) -> Maths:
    return maths("{} = {}", tree(left), tree(right))


def _side_label(side: Node) -> str:
    """A column's name needs no backticks on an axis."""
    return side.name or to_text(side, 200) or "observed"


def curve(equation: FittedEquation, axis: Axis, colour: int, label: str) -> Series:
    x, columns = _along(equation, axis)
    return Series(x, np.broadcast_to(equation.values(columns), x.shape), "line", colour, label)


def _band(equation: FittedEquation, axis: Axis) -> Iterator[Band]:
    """Where a new row's error is a column of its own, only the curve's band is known."""
    if equation.has_intervals:
        (x, columns), of_curve = _along(equation, axis), bool(equation.error_columns)
        low, high = (np.broadcast_to(y, x.shape) for y in equation.bounds(columns, LEVEL, of_curve))
        yield Band(x, low, high, f"{LEVEL:.0%} band for {'the curve' if of_curve else 'a new row'}")


def _along(equation: FittedEquation, axis: Axis) -> tuple[Floats, Mapping[str, Floats]]:
    name, (low, high) = axis.label, axis.limits
    # The curve may end just where the column does, as at a dose of 0.
    ends = np.clip(equation.ranges[name], low, high)
    x = np.union1d(np.linspace(low, high, _CURVE_SAMPLES), ends)
    if 0 < 10 * low < high:  # over a decade, the axis may be logarithmic
        x = np.union1d(x, np.geomspace(low, high, _CURVE_SAMPLES // 4))
    return x, _columns(equation, name, x)


def _columns(equation: FittedEquation, name: str, x: Floats) -> Mapping[str, Floats]:
    middles = {other: np.full_like(x, sum(ends) / 2) for other, ends in equation.ranges.items()}
    return middles | {name: x}


def _crossings(probabilities: Series) -> Iterator[Layer]:
    """Where a curve of probabilities passes a half."""
    x, y = probabilities.x, probabilities.y - 0.5
    before = np.flatnonzero(y[:-1] * y[1:] < 0)
    places = x[before] - y[before] * (x[before + 1] - x[before]) / (y[before + 1] - y[before])
    for place in places:
        yield Series(np.full(2, place), np.array([0, 1]), "dashed", GREY, "boundary")
    if len(places) == 1:
        yield Caption(f"probability 0.5 at {label_number(places[0])}")


def _estimates(equation: FittedEquation) -> Iterator[Caption]:
    """As a lab report states them: with two digits of the error, and the value to match."""
    stated, errors = [], equation.quality.standard_errors
    for (name, x), error in zip(equation.parameters.items(), errors, strict=True):
        text = label_number(x)
        if 0 < error < math.inf:
            power = math.floor(math.log10(error))
            unit = 0 if -5 < power < 4 else math.floor(math.log10(max(abs(x), error)))
            pair = (f"{y / 10.0**unit:.{max(0, 1 - power + unit)}f}" for y in (x, error))
            text = " ± ".join(pair).replace("-", "−")
            text = f"({text})e{unit}" if unit else text
        stated.append(f"{name} = {text}".replace(" ", "\xa0"))
    if len(stated) <= _MOST_STATED:
        yield Caption(",  ".join(stated))


def _curve_axis(equations: Sequence[FittedEquation], name: str, window: Window) -> Axis:
    """Over all of a column that one or more equations were fitted to."""
    first, ends = equations[0], np.ravel([equation.ranges[name] for equation in equations])
    low, high, is_log = ends.min(), ends.max(), False
    # As for doses. On an even axis, most of the curve's rise would lie against the left edge.
    if 0 < _WIDE_RATIO * low <= high:
        x = np.geomspace(low, high, _CURVE_SAMPLES)
        y = np.broadcast_to(first.values(_columns(first, name, x)), x.shape)
        is_log = np.ptp(y[x < _LEFT_EDGE * high]) > np.ptp(y[x >= _LEFT_EDGE * high])
    limits = window.x or (log_range(ends) if is_log else padded_range(ends, margin=0.05))
    return _column_axis(first, name, limits)._replace(is_log=bool(is_log and limits[0] > 0))


def _column_axis(equation: FittedEquation, name: str, limits: Range) -> Axis:
    form = next(each.form for each in equation.schema.features if each.name == name)
    unit = plain_unit(form)
    ticks = ticks_for(form, (limits[0] * unit, limits[1] * unit))
    return Axis(name, limits, [(place / unit, text) for place, text in ticks])


def _plane_panel(equation: FittedEquation, window: Window, points: Sequence[Series]) -> Panel:
    """Axes over two columns, with the `points` of each class."""
    x, y = (
        _column_axis(equation, name, given or padded_range(ends, margin=0.05))
        for (name, ends), given in zip(equation.ranges.items(), (window.x, window.y), strict=True)
    )
    name = _side_label(equation.left)
    dots = [each._replace(colour=n, label=f"{name} = {n}") for n, each in enumerate(points)]
    return Panel("The boundary", x, y, dots)


def _boundary(equation: FittedEquation, panel: Panel) -> Field:
    """In log odds, which run evenly between the samples where a probability would leap."""
    x, y = (np.linspace(*axis.limits, _PLANE_SAMPLES) for axis in (panel.x, panel.y))
    chances = equation.values(dict(zip(equation.ranges, np.meshgrid(x, y), strict=True)))
    chances = np.clip(chances, np.finfo(float).eps, 1 - np.finfo(float).eps)
    return Field(x, y, np.log(chances / (1 - chances)), "boundary")


# The rows of a fit, and the run that drew the equation through them.


class _Rows:
    """As many of a run's rows as a picture can show, with every one that is far off if it can."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        formula = diagnosis.run.problem.formula
        assert isinstance(formula, Equation)
        assert formula.lines is not None
        self.formula, self.diagnosis = formula, diagnosis
        is_far = np.isin(formula.lines, remarks_of(diagnosis).outliers)
        far = np.flatnonzero(is_far)[sample_rows(int(is_far.sum()))]
        self._chosen = np.union1d(sample_rows(len(is_far)), far)
        self._is_far, self._roots = is_far[self._chosen], formula.misfit.root_weights[self._chosen]
        self.observed, self.fitted = self.sides(diagnosis.point or diagnosis.run.problem.start)
        self.residuals = (self.observed - self.fitted) * self._roots
        self._has_bars = bool(formula.weighting and formula.weighting.is_absolute)
        # With parameters on both sides, or a mean over the rows, there is no curve to draw.
        has_curve = formula.predicts_data and not formula.modelled.first_reduction
        self.equation = FittedEquation.of(diagnosis) if has_curve and diagnosis.point else None
        self.has_one_input = has_curve and len(formula.inputs) == 1

    def sides(self, point: Point) -> tuple[Floats, Floats]:
        observed, fitted = (
            self.formula.misfit.per_row(stabilise(side), point)[self._chosen]
            for side in self.formula.sides
        )
        return observed, fitted

    def column(self, place: int) -> Floats:
        """In the table's own units, though the run may have standardized it."""
        name = self.formula.inputs[place]
        mean, sd = self.formula.scaling.get(name, (0, 1))
        values: Floats = self.formula.data[name][self._chosen] * sd + mean
        return values

    @property
    def x(self) -> Floats:
        return self.column(0) if self.has_one_input else self.fitted

    @property
    def extent(self) -> Floats:
        """The observations, from end to end of their error bars."""
        errors = 1 / self._roots if self._has_bars else 0
        return np.column_stack([self.observed - errors, self.observed + errors])

    def points(self, colour: int, label: str) -> list[Series]:
        ends = np.column_stack([self.extent, np.full(len(self.x), np.nan)])  # and a gap
        bars = Series(self.x.repeat(3), ends.ravel(), "errors", colour)
        return [*[bars] * self._has_bars, *self.dots(self.observed, colour, label)]

    def dots(self, y: Floats, colour: int, label: str) -> Iterator[Series]:
        yield Series(self.x, y, "dots", colour, label)
        if self._is_far.any():
            yield Series(self.x[self._is_far], y[self._is_far], "rings", VIOLET, "far off")


def _rows_axis(all_rows: Sequence[_Rows], window: Window) -> Axis:
    """Along the one column on the right, or failing that along the fitted values."""
    first = all_rows[0]
    name = first.formula.inputs[0] if first.has_one_input else "fitted"
    if equations := [rows.equation for rows in all_rows if rows.equation and rows.has_one_input]:
        return _curve_axis(equations, name, window)
    return Axis(name, window.x or padded_range(*(rows.x for rows in all_rows)))


def _observed_axis(all_rows: Sequence[_Rows]) -> Axis:
    limits = padded_range(*(rows.extent for rows in all_rows), margin=0.15)
    return Axis(_side_label(all_rows[0].formula.observed), limits)


def _residual_panel(coloured: Mapping[str, tuple[int, _Rows]], title: str, window: Window) -> Panel:
    all_rows = [rows for _, rows in coloured.values()]
    weighting, label = all_rows[0].formula.weighting, "observed − fitted"
    if weighting:
        label = f"({label}) {'/ error' if weighting.is_absolute else '× √weight'}"
    x, sizes = _rows_axis(all_rows, window), np.concatenate([rows.residuals for rows in all_rows])
    layers: list[Layer] = [zero_line(x)]
    for name, (colour, rows) in coloured.items():
        layers += rows.dots(rows.residuals, colour, name)
    if len(all_rows) == 1 and (fit := quality_of(all_rows[0].diagnosis)):
        freedom = f"on {plural(fit.spare_rows, 'degree')} of freedom"
        name = "χ²" if fit.has_known_errors else "residual sum"
        weighted = f"{name} = {label_number(fit.residual_sum)} {'' if fit.shared else freedom}"
        layers.append(Caption(weighted if weighting else f"RMSE = {label_number(fit.rmse)}"))
    return Panel(title, x, Axis(label, padded_range(sizes, -sizes)), layers)


class FitPanels:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._rows = scene, _Rows(scene.best)
        self.is_classifier = {*self._rows.observed.tolist()} == {0, 1}

    def fit(self, window: Window) -> Panel:
        equation = self._rows.equation
        if equation and len(equation.ranges) == 1:
            return self._curve(equation, window)
        if equation and len(equation.ranges) == 2 and self.is_classifier:
            return self._boundary(equation, window)
        return self._against_fitted()

    def residuals(self, window: Window) -> Panel:
        return _residual_panel({"": (INK, self._rows)}, "Residuals at the end", window)

    def _curve(self, equation: FittedEquation, window: Window) -> Panel:
        scene, axis = self._scene, _rows_axis([self._rows], window)

        def moment(step: int) -> list[Layer]:
            lines = [
                curve(_with(equation, point), axis, track.colour, track.label or "fit")
                for track, point in self._points(step)
            ]
            if self.is_classifier:
                return [*lines, *_crossings(lines[0])] if scene.alone else [*lines]
            is_finished = scene.alone and step == scene.last
            estimates = _estimates(equation) if is_finished and scene.best.has_answer else ()
            return [
                *(_band(equation, axis) if is_finished else ()),
                *lines,
                *(scene.captions(step, window) if window.is_moving else estimates),
            ]

        points = self._rows.points(INK, "data")
        return Panel("The fit", axis, _observed_axis([self._rows]), points, moment)

    def _boundary(self, equation: FittedEquation, window: Window) -> Panel:
        """Of compared runs, the best one's."""
        scene, rows = self._scene, self._rows
        best = next(track for track in scene.tracks if track.diagnosis is scene.best)
        dots = Series(rows.column(0), rows.column(1), "dots")
        panel = _plane_panel(equation, window, [dots.take(rows.observed == n) for n in (0, 1)])
        return replace(
            panel,
            moment=lambda step: [_boundary(_with(equation, best.point_at(step) or ()), panel)],
        )

    def _against_fitted(self) -> Panel:
        limits = padded_range(self._rows.observed, margin=0.12)

        def moment(step: int) -> list[Layer]:
            return [
                Series(*self._rows.sides(point)[::-1], "dots", track.colour, track.label or "rows")
                for track, point in self._points(step)
            ]

        x, y = Axis("fitted", limits), Axis(_side_label(self._rows.formula.observed), limits)
        return Panel("The fit", x, y, [diagonal(limits, "a perfect fit")], moment)

    def _points(self, step: int) -> Iterator[tuple[Track, Point]]:
        return ((t, point) for t in self._scene.tracks if (point := t.point_at(step)))


def _with(equation: FittedEquation, point: Point) -> FittedEquation:
    return replace(equation, parameters=dict(zip(equation.parameters, point, strict=True)))


# Groups.


@np.errstate(all="ignore")
def group_animation(groups: Groups) -> Animation:
    """A few groups share a panel, more get one each, and very many show just their parameters."""
    formula, diagnoses = groups.formula, groups.diagnoses
    answered = {label: diagnosis for label, diagnosis in diagnoses.items() if diagnosis.has_answer}
    panels: dict[str, PanelMaker] = {"parameters": lambda _: _parameter_panels(groups)}
    title, usual = tree(formula.tree), ["parameters"]
    if isinstance(formula, Equation):
        title, shown = equation_title(*formula.sides), [*diagnoses][:_MOST_PANELS]
        coloured = {label: (n, _Rows(diagnoses[label])) for n, label in enumerate(shown)}
        fitted = {label: coloured[label] for label in shown if label in answered} or coloured
        panels = {
            "fit": partial(_group_panel, coloured, "The fits"),
            "residuals": partial(_residual_panel, fitted, "Residuals"),
            "groups": lambda window: [
                _group_panel({"data": (0, rows)}, f"{groups.column}: {label}", window)
                for label, (_, rows) in coloured.items()
            ],
            **panels,
        }
        if len(diagnoses) <= _MOST_PANELS:
            usual = ["fit", "residuals"] if len(diagnoses) <= _MOST_COLOURS else ["groups"]
    ending = f"fitted to {len(answered):,} of {plural(len(diagnoses), 'group')} by {groups.column}"
    ending = ending.replace(f"{len(diagnoses):,} of ", "", groups.has_answer)
    return Animation(title, Timeline("epoch", [0], ending), panels, usual)


def _group_panel(coloured: Mapping[str, tuple[int, _Rows]], title: str, window: Window) -> Panel:
    all_rows = [rows for _, rows in coloured.values()]
    x, is_alone = _rows_axis(all_rows, window), len(all_rows) == 1
    layers: list[Layer] = [] if all_rows[0].has_one_input else [diagonal(x.limits)]
    for label, (colour, rows) in coloured.items():
        layers += rows.points(INK if is_alone else colour, label)
        if not (equation := rows.equation) or not rows.diagnosis.has_answer:
            layers += [Caption("no answer")] * is_alone
            continue
        if rows.has_one_input:
            layers.append(curve(equation, x, colour, "fit" * is_alone))
            layers += _band(equation, x) if is_alone else ()
        layers += _estimates(equation) if is_alone else ()
    # So that the legend has all the groups before anything else.
    layers.sort(key=lambda layer: isinstance(layer, Series) and layer.mark == "rings")
    return Panel(title, x, _observed_axis(all_rows), layers)


def _parameter_panels(groups: Groups) -> list[Panel]:
    diagnoses, panels = groups.diagnoses, []
    x, step = np.arange(1.0, len(diagnoses) + 1), math.ceil(len(diagnoses) / _MOST_COLOURS)
    across = Axis(groups.column, (0.5, len(x) + 0.5), [*enumerate(diagnoses, 1)][::step])
    for place, name in enumerate(groups.formula.variables[:_MOST_PANELS]):
        y = np.full((len(x), 4), np.nan)  # the value, the interval's ends, and a gap
        for line, diagnosis in zip(y, diagnoses.values(), strict=True):
            if diagnosis.has_answer and (point := diagnosis.point):
                interval = (fit := quality_of(diagnosis)) and fit.intervals(point)[name]
                line[:3] = point[place], *(interval or [np.nan] * 2)
        bars = Series(x.repeat(3), y[:, 1:].ravel(), "errors", 0, f"{LEVEL:.0%} interval")
        layers = [*[bars] * bool(np.isfinite(bars.y).any()), Series(x, y[:, 0], "dots", 0)]
        panels.append(Panel(name, across, Axis(name, padded_range(y)), layers))
    return panels


# A saved fit holds no rows, so it is drawn over the ranges that it was fitted on.


def saved_animation(fits: Fits) -> Animation:
    first, names = fits.first, list(fits.first.ranges)

    def plane(window: Window) -> Panel:
        panel = _plane_panel(first, window, [Series(np.zeros(0), np.zeros(0), "dots")] * 2)
        return replace(panel, layers=[_boundary(first, panel), *panel.layers])

    singles = {name: partial(_saved_panel, fits, name) for name in names}
    panels: dict[str, PanelMaker] = {
        "fit": lambda window: [singles[name](window) for name in names[: _MOST_PANELS // 2]]
    }
    if first.loss is LogLoss and len(names) == 2 and not fits.by:
        panels = {"boundary": plane, **panels}
    title = equation_title(first.left, first.right)
    rows = sum(equation.quality.rows for equation in fits.equations.values())
    timeline = Timeline("epoch", [0], f"fitted to {plural(rows, 'row')}")
    return Animation(title, timeline, panels, list(panels), on_request=singles)


def _saved_panel(fits: Fits, name: str, window: Window) -> Panel:
    first, shown = fits.first, [*fits.equations.items()][:_MOST_PANELS]
    axis = _curve_axis([equation for _, equation in shown], name, window)
    lines = [curve(fit, axis, colour, label or "fit") for colour, (label, fit) in enumerate(shown)]
    bands = [] if fits.by else [*_band(first, axis)]
    layers: list[Layer] = [*bands, *lines]
    if len(first.ranges) > 1:
        layers.append(Caption("other columns at the middle of their ranges"))
    elif len(shown) < len(fits.equations):
        layers.append(Caption(f"the first {len(shown)} groups"))
    elif first.loss is LogLoss and not fits.by:
        layers += _crossings(lines[0])
    heights = [*(line.y for line in lines), *(y for band in bands for y in (band.low, band.high))]
    limits = padded_range([0, 1]) if first.loss is LogLoss else padded_range(*heights)
    return Panel(name, axis, Axis(_side_label(first.left), limits), layers)
