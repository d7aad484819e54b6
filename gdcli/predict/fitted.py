"""What a fitted equation says of new rows: read forwards, or backwards."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdcli.data.columns import Floats, Integers, Mask, NumberColumn
from gdcli.data.matching import FittedRange, Input, Vocabulary
from gdcli.data.schema import Feature
from gdcli.data.sources import Batch
from gdcli.data.table import Table
from gdcli.errors import Notify, UsageError, listing, plural, shorten
from gdcli.expression.printer import to_text
from gdcli.expression.program import evaluate
from gdcli.expression.tree import names_in
from gdcli.fitting.fit import UNIT_NAMES, Columns, Fits, FittedEquation, plain_unit, rows_by_label
from gdcli.fitting.losses import LogLoss
from gdcli.predict.options import PredictOptions

_ROUNDING = 1e-12  # of a range that went through --standardize and back

# Each notice is about a count of rows, and the column that is solved for.
_NO_FIT = "no prediction for {rows} whose group has no fit."
_OUTSIDE = "in {rows}, a cell is outside the range that was fitted for its group."
_NO_SOLUTION = "for {rows}, no {name} in the fitted range gives the observation."
_SEVERAL = "for {rows}, several values of {name} in the fitted range give the observation."
_NO_END = "the interval is open at one end or both for {rows}, so that cell is empty."


class FittedColumns:
    def __init__(self, fits: Fits, options: PredictOptions, notify: Notify) -> None:
        boosting_only = ("why", "reasons", "probabilities", "cutoff")
        options.refuse(*boosting_only, because="is for a boosted model, not a fitted equation")
        fit, equations = fits.first, fits.equations.values()
        if options.interval and not any(each.has_intervals for each in equations):
            raise _no_intervals(fit)
        self._fits, self._level = fits, options.interval
        self._unknown = _column_to_solve(fit, options.solve) if options.solve else None
        self._counts, self._counting = Counter[str](), Lock()
        self.schema = fit.schema
        self.names: Sequence[str] = ["prediction", *(["lower", "upper"] if self._level else [])]
        needed = {*fit.ranges, fits.by, *(fit.error_columns if self._level else ())}
        needed |= {*names_in(fit.left)} if self._unknown else set()
        self.inputs: Sequence[Input] = [
            self._input(feature)
            for feature in dict.fromkeys([*fit.schema.features, fit.schema.target])
            if feature.name in needed - {self._unknown}
        ]
        for caveat in caveats(fits, self._unknown):
            notify(caveat)
        if self._level and (names := fit.error_columns):
            notify(f"--interval takes each new row's error from {listing(names)}, as the fit did.")
        if self._level and any(any(each.remarks) for each in equations):
            notify(
                "The fit's residuals had far rows, a pattern or an uneven spread, so the "
                "intervals may not hold what they claim. gdcli show says which."
            )

    def ranks(self, table: Table) -> Floats:
        ranks: Floats = self._answers(table, Counter())[0]
        return ranks

    def predict(self, table: Table, cells: Batch) -> list[pa.Array]:
        counts = Counter[str]()
        answers = self._answers(table, counts)
        with self._counting:
            self._counts += counts
        return [pa.array(x, mask=np.isnan(x)) for x in answers]

    def closing_notices(self) -> Iterator[str]:
        for notice in (_NO_FIT, _OUTSIDE, _NO_SOLUTION, _SEVERAL, _NO_END):
            if count := self._counts[notice]:
                yield notice.format(rows=plural(int(count), "row"), name=self._unknown)

    def _answers(self, table: Table, counts: Counter[str]) -> Floats:
        """A line for each of the names."""
        features = (needed.feature for needed in self.inputs)
        columns: dict[str, Floats] = {}
        groups: Mapping[str, Integers | slice] = {"": slice(None)}
        for feature, column in zip(features, table.columns.values(), strict=True):
            if isinstance(column, NumberColumn):
                columns[feature.name] = column.values / plain_unit(feature.form)
                column = replace(column, form=feature.form or column.form)  # as labels are spelled
            if feature.name == self._fits.by:
                groups = rows_by_label(column)
        answers = np.full((len(self.names), len(table.lines)), np.nan)
        for label, rows in groups.items():
            if fit := self._fits.equations.get(label):
                own = {name: values[rows] for name, values in columns.items()}
                found = self._of_group(fit, own, counts)
                answers[: len(found), rows] = found
            else:
                counts[_NO_FIT] += len(table.lines[rows])
        return answers

    def _of_group(
        self, fit: FittedEquation, columns: Columns, counts: Counter[str]
    ) -> list[Floats]:
        level = self._level if fit.has_intervals else None
        if self._fits.by:
            known = [name for name in fit.ranges if name in columns]
            spans = ((columns[name], *_with_margin(*fit.ranges[name])) for name in known)
            counts[_OUTSIDE] += np.any([(x < low) | (x > high) for x, low, high in spans], 0).sum()
        if not self._unknown:
            return [fit.values(columns), *(fit.bounds(columns, level) if level else ())]
        solutions, values, *ends = _solve(fit, self._unknown, columns, level)
        counts[_NO_SOLUTION] += (solutions == 0).sum()
        counts[_SEVERAL] += (solutions > 1).sum()
        counts[_NO_END] += ((solutions == 1) & np.isnan(sum(ends))).sum()
        return [values, *ends]

    def _input(self, feature: Feature) -> Input:
        fits = self._fits
        if not feature.form:
            return Input(
                feature, Vocabulary([*fits.equations], feature.verbatim, self.schema.rules)
            )
        if fits.by or feature.name not in fits.first.ranges:
            return Input(feature)
        ends = np.multiply(fits.range_of(feature.name), plain_unit(feature.form))
        return Input(feature, FittedRange(*_with_margin(*ends)))


def caveats(fits: Fits, solved_for: str | None = None) -> Iterator[str]:
    """What one could mistake about the predictions."""
    fit, schema = fits.first, fits.first.schema
    predicted = next((each for each in schema.features if each.name == solved_for), schema.target)
    if fit.left.op != "name" and not solved_for:
        left = shorten(to_text(fit.left) or "")
        yield f"The prediction is the value of {left}, not of {predicted.name}."
    elif predicted.form and predicted.form.scale in UNIT_NAMES:
        yield f"The prediction is in {UNIT_NAMES[predicted.form.scale]}."
    loose = (name for each in fits.equations.values() for name in each.quality.undetermined)
    if names := list(dict.fromkeys(loose)):
        yield (
            f"The data could not pin down {listing(names)}, so the predictions hold only for "
            "rows whose columns go together as they did there."
        )


def _with_margin(least: float, most: float) -> tuple[float, float]:
    margin = _ROUNDING * max(abs(least), abs(most))
    return least - margin, most + margin


def _column_to_solve(fit: FittedEquation, text: str) -> str:
    known = {name.casefold(): name for name in fit.ranges} | {name: name for name in fit.ranges}
    name = known.get(text.strip("`"), known.get(text.strip("`").casefold()))
    if name is None or name == fit.schema.target.name:
        columns = listing([name for name in fit.ranges if name != fit.schema.target.name])
        raise UsageError(f"--solve needs a column on the right of the equation: {columns}.")
    listed = {column.name for column in (fit.schema.target, *fit.schema.features)}
    if fit.left.first_reduction or not fit.left.uses_only(listed):
        raise UsageError("This file lacks what --solve needs of the left side.", "Fit it again.")
    return name


def _no_intervals(fit: FittedEquation) -> UsageError:
    if fit.loss is LogLoss:
        return UsageError(
            "--interval is the range of a new observation, and under --loss log that is 0 or 1.",
            "The prediction is the probability of 1.",
        )
    if fit.penalty:
        return UsageError("--interval needs standard errors, and a fit with a penalty has none.")
    if fit.quality.spare_rows <= 0:
        return UsageError("--interval needs a fit to more rows than it has parameters.")
    return UsageError(
        "--interval needs a fit that reached its minimum.", "Fit it again without --epochs."
    )


# --solve reads the curve backwards.

_GRID = 257  # evenly spaced places in a range, and as many in even ratios
_LEAST_RATIO = 1e-9  # of the first of those, to the range's length
_PARTS, _ROUNDS = 4, 24  # in narrowing a bracket down
_CELLS_AT_ONCE = 1 << 19  # rows × places
_FIRST_STEP, _DOUBLINGS = 1e-6, 34  # as a share of the range: a band is followed 10,000 past it
_NEGLIGIBLE = 1e-12  # as a share of the curve's rise, or of a step
_CLOSED = 1e-3  # the share of the gap around a root that narrowing must leave at most
_OUTWARD = np.reshape([-1, 1], (2, 1, 1))  # from the lower end of an interval, and from the upper


@np.errstate(all="ignore")
def _solve(fit: FittedEquation, name: str, columns: Columns, level: float | None) -> Floats:
    """The values of one column, within its fitted range, at which the two sides are equal.

    The lines are how many each row has, the value, and with a `level` the ends of its interval.
    """
    grid, cells, parts = _grid(*fit.ranges[name]), np.column_stack([*columns.values()]), []
    # An instrument gives few digits, so a long table repeats its readings.
    _, distinct, copies = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    for some in np.array_split(distinct, 1 + len(distinct) * len(grid) // _CELLS_AT_ONCE):
        inverse = _Inverse(fit, name, {key: x[some, None] for key, x in columns.items()})
        counts, values = inverse.roots(grid)
        parts.append([counts, values, *(inverse.interval(grid, values, level) if level else ())])
    return np.concatenate(parts, axis=1)[:, copies.ravel()]


class _Inverse(NamedTuple):
    """Arrays have a line for each row, and a column for each value that is tried."""

    fit: FittedEquation
    name: str
    columns: Columns

    def gap(self, x: Floats) -> Floats:
        columns = {**self.columns, self.name: x}
        gaps: Floats = self.fit.values(columns) - evaluate(self.fit.left, columns)
        return gaps

    def roots(self, grid: Floats) -> tuple[Integers, Floats]:
        """How many each row has, or -1 if a cell is missing. And the root, if there is just one."""
        gaps = self.gap(grid)
        # An observation that is on the curve's very end may be a rounding beyond it.
        least, most = gaps.min(axis=1), gaps.max(axis=1)
        is_short = (least >= 0) | (most <= 0)
        for end in (0, -1):
            gaps[is_short & (np.abs(gaps[:, end]) <= _NEGLIGIBLE * (most - least)), end] = 0
        rows, places = _where(gaps == 0)
        values, counts = np.full(len(gaps), np.nan), np.bincount(rows, minlength=len(gaps))
        values[rows] = grid[places]
        above, below = gaps > 0, gaps < 0
        rows, places = _where((above[:, :-1] & below[:, 1:]) | (below[:, :-1] & above[:, 1:]))
        each = self._replace(columns={key: x[rows] for key, x in self.columns.items()})
        before, after = gaps[rows, places, None], gaps[rows, places + 1, None]
        brackets = grid[places, None], grid[places + 1, None]
        found = _edge(lambda x: each.gap(x) * np.sign(before) >= 0, *brackets)
        # The sign changes at a pole or a step too, but there the sides stay apart.
        meets = (np.abs(each.gap(found)) <= _CLOSED * np.abs(before - after))[:, 0]
        values[rows[meets]] = found[meets, 0]
        counts += np.bincount(rows[meets], minlength=len(gaps))
        values[counts != 1] = np.nan
        counts[np.isnan([*self.columns.values()]).any(axis=(0, 2)) & (counts == 0)] = -1
        return counts, values

    def interval(self, grid: Floats, values: Floats, level: float) -> Floats:
        """The ends of the values whose prediction interval holds the observation.

        They may lie out of the fitted range, since to cut them off would claim too much. An end
        that the band never closes is NaN.
        """

        def holds(x: Floats) -> Mask:
            columns = {**self.columns, self.name: x}
            (low, high), seen = self.fit.bounds(columns, level), evaluate(self.fit.left, columns)
            is_inside: Mask = (low <= seen) & (seen <= high)
            return is_inside

        held = np.column_stack([values, np.where(holds(grid), grid, values[:, None])])
        starts = np.array([held.min(axis=1), held.max(axis=1)])[:, :, None]
        steps = np.ptp(grid) * np.append(0, _FIRST_STEP * 2.0 ** np.arange(_DOUBLINGS))
        last = holds(starts + _OUTWARD * steps[1:]).argmin(axis=-1, keepdims=True)
        inside, outside = (starts + _OUTWARD * steps[place] for place in (last, last + 1))
        ends = _edge(holds, inside, outside)
        ends[np.abs(ends) < _NEGLIGIBLE * np.abs(outside - inside)] = 0  # where a power's base ends
        return np.where(holds(values[:, None]) & ~holds(outside), ends, np.nan)[:, :, 0]


def _where(cells: Mask) -> tuple[Integers, Integers]:
    """As `np.nonzero`, which is many times slower for a matrix."""
    return np.divmod(np.flatnonzero(cells), cells.shape[1])


def _grid(least: float, most: float) -> Floats:
    """Doses span decades, so the places crowd towards the low end."""
    shares = np.append(np.linspace(0, 1, _GRID), np.geomspace(_LEAST_RATIO, 1, _GRID))
    return np.append(np.unique(least + (most - least) * shares[shares < 1]), most)


def _edge(holds: Callable[[Floats], Mask], inside: Floats, outside: Floats) -> Floats:
    """The last value for which it holds. Each round keeps one of the parts between the two."""
    for _ in range(_ROUNDS):
        step = (outside - inside) / _PARTS
        are_inside = holds(inside + step * np.arange(1, _PARTS))
        inside = inside + step * are_inside.cumprod(axis=-1).sum(axis=-1, keepdims=True)
        outside = inside + step
    return inside
