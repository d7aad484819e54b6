"""Of several points that fit equally well, choose the one that a person would write down.

Widths and amplitudes come out positive, and a parameter that makes no difference is 1.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.fitting.starts.curve import Curve
from gdcli.descent.fitting.starts.sampling import Sample

_SAME_LOSS = 1e-7
_EXACT_FIT = 1e-12  # residuals under this share of the data are rounding alone


def ties(losses: Floats, least: float, rows: Sample) -> Integers:
    """The places of the losses that are as good as `least`."""
    rounding = np.mean((_EXACT_FIT * rows.observed) ** 2)
    return np.flatnonzero(losses <= least * (1 + _SAME_LOSS) + rounding)


def conventional(curve: Curve, point: Floats, rows: Sample) -> Floats:
    """Try changes that often leave a curve as it is, for as long as one gives a plainer point."""
    are_sizes = np.isin(range(len(point)), curve.phases.places, invert=True)
    least = curve.losses(point[None], rows)[0]
    for _ in range(3 * len(point)):
        changed = [point, *_sign_changes(point), *curve.phases.half_turned(point)]
        variants = curve.phases.wrapped(np.array(changed))
        variants = variants[ties(curve.losses(variants, rows), least, rows)]
        oddness = (  # the last counts most
            np.abs(np.log(np.abs(variants[:, are_sizes]))).sum(axis=1),
            (curve.solve(variants, rows).linear < 0).sum(axis=1),
            (variants[:, are_sizes] < 0).sum(axis=1),
        )
        if not len(variants) or (plainest := np.lexsort(oddness)[0]) == 0:
            break
        point = variants[plainest]
    return point


def _sign_changes(point: Floats) -> Iterator[Floats]:
    """Of one parameter or two. And 1 in place of each, in case it makes no difference."""
    places = np.arange(len(point))
    for changed in (*combinations(places, 1), *combinations(places, 2)):
        yield np.where(np.isin(places, changed), -point, point)
    for place in places:
        yield np.where(places == place, 1.0, point)
