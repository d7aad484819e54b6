"""Of several points that fit equally well, choose the one that a person would write down.

That is a slow wave rather than a fast one through the same rows, positive widths and amplitudes,
and a phase within half a turn of 0.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.fitting.starts.curve import Curve
from gdcli.descent.fitting.starts.rows import Rows
from gdcli.descent.fitting.starts.terms import WAVES
from gdcli.expression.derivative import gradient
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.tree import ZERO, Node, names_in, walk

_SAME_LOSS = 1e-7
_EXACT_FIT = 1e-24  # a loss under this share of the mean square of the data is rounding alone


def ties(losses: Floats, least: float, rows: Rows) -> Integers:
    """The places of the losses that are as good as `least`."""
    rounding = _EXACT_FIT * np.mean(rows.observed**2)
    return np.flatnonzero(losses <= least * (1 + _SAME_LOSS) + rounding)


def smoothest(curve: Curve, points: Floats, rows: Rows) -> Floats:
    """A wave that is too fast for the rows misses them once they are moved a little."""
    moved = {name: _towards_the_next(values) for name, values in rows.columns.items()}
    linear = curve.solve(points, rows).linear
    names, values = [*curve.linear, *curve.nonlinear], np.hstack([linear, points]).T[:, :, None]
    residuals = evaluate(curve.residual, moved | dict(zip(names, values, strict=True)))
    point: Floats = points[np.nan_to_num(residuals**2, nan=np.inf).sum(axis=1).argmin()]
    return point


def conventional(curve: Curve, point: Floats, rows: Rows) -> Floats:
    """Try changes that often leave a curve as it is, for as long as one gives a plainer point."""
    phases = _phases(curve, rows)
    is_phase = np.isin(curve.nonlinear, list(phases))
    least = curve.losses(point[None], rows)[0]
    for _ in range(3 * len(point)):
        variants = np.array([point, *_sign_changes(point), *_turns(curve, point, phases)])
        variants = variants[ties(curve.losses(variants, rows), least, rows)]
        oddness = (  # the last counts most
            np.abs(np.log(np.abs(variants[:, ~is_phase]))).sum(axis=1),
            np.abs(variants[:, is_phase]).sum(axis=1),
            (curve.solve(variants, rows).linear < 0).sum(axis=1),
            (variants[:, ~is_phase] < 0).sum(axis=1),
        )
        if not len(variants) or (plainest := np.lexsort(oddness)[0]) == 0:
            break
        point = variants[plainest]
    return point


def _towards_the_next(values: Floats) -> Floats:
    """Each value, a tenth of the way to the next larger one."""
    distinct, places = np.unique(values, return_inverse=True)
    moved: Floats = values + np.diff(distinct, append=distinct[-1])[places] / 10
    return moved


def _phases(curve: Curve, rows: Rows) -> dict[str, Node]:
    """The parameters that turn an angle alike in every row, with how fast they turn it."""
    angles = (node.args[0] for node in walk(curve.residual) if node.op in WAVES)
    return {
        name: speed
        for angle in angles
        for name, speed in zip(curve.nonlinear, gradient(angle, curve.nonlinear), strict=True)
        if speed is not ZERO and not {name, *rows.columns}.intersection(names_in(speed))
    }


def _sign_changes(point: Floats) -> Iterator[Floats]:
    """Of one parameter or two. And 1 in place of each, in case it makes no difference."""
    places = np.arange(len(point))
    for changed in (*combinations(places, 1), *combinations(places, 2)):
        yield np.where(np.isin(places, changed), -point, point)
    for place in places:
        yield np.where(places == place, 1.0, point)


def _turns(curve: Curve, point: Floats, phases: dict[str, Node]) -> Iterator[Floats]:
    """Each phase as near to 0 as whole turns bring it, with and without a half turn."""
    for name, speed in phases.items():
        turn = 2 * np.pi / abs(evaluate(speed, dict(zip(curve.nonlinear, point, strict=True))))
        for turned in (point, point + turn / 2):
            wrapped = turned - turn * np.round(turned / turn)
            yield np.where(np.equal(curve.nonlinear, name), wrapped, point)
