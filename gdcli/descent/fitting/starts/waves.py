"""How fast a sine or cosine in the equation may turn, and at which speeds the data repeats."""

from collections.abc import Mapping, Sequence

import numpy as np

from gdcli.data.columns import Floats
from gdcli.expression.derivative import gradient
from gdcli.expression.numeric.program import array_program
from gdcli.expression.tree import Node, names_in, walk

WAVES = ("sin", "cos")
_MOST_BINS = 1 << 16
_PADDING = 4  # frequencies are tried this many times as densely as the span can tell them apart
_PEAKS = 6


def angles_in(root: Node) -> list[Node]:
    return [node.args[0] for node in walk(root) if node.op in WAVES]


class WaveSpeeds:
    """Through evenly spaced rows, endless fast waves fit just as well as the true, slow one."""

    def __init__(self, root: Node, names: Sequence[str], data: Mapping[str, Floats]) -> None:
        speeds = [
            (column, speed)
            for angle in angles_in(root)
            for column, speed in zip(data, gradient(angle, list(data)), strict=True)
            if {*names} & {*names_in(speed)} and {*names_in(speed)} <= {*names, *data}
        ]
        self._gaps = [_least_gap(data[column]) for column, _ in speeds]
        trees = [speed for _, speed in speeds]
        self._speeds = array_program(trees, [*names, *data]) if trees else lambda *_: ()

    def half_turns(self, points: Floats, columns: Mapping[str, Floats]) -> Floats:
        """From one row to the next, for each point's fastest wave. Above 1 is past Nyquist."""
        fastest = np.zeros(len(points))
        speeds = self._speeds(1, *points.T[:, :, None], *columns.values())
        for speed, gap in zip(speeds, self._gaps, strict=True):
            fastest = np.fmax(fastest, np.abs(speed).min(axis=1) * gap / np.pi)
        return fastest


def strong_frequencies(x: Floats, y: Floats) -> Floats:
    """The highest peaks of y's spectrum, in radians for each unit of x.

    Chance alone would seldom hit the frequency of a wave with hundreds of turns.
    """
    span, rows = np.ptp(x), len(x)
    if not 0 < span < np.inf:
        return np.ones(1)
    # Uneven rows can show a wave with more turns than rows, but among a few that is coincidence.
    bins = round(min(span / _least_gap(x) + 1, max(rows, rows**2 / 4), _MOST_BINS))
    along = (x - x.min()) / span
    centred = along - along.mean()
    without_trend = y - y.mean() - centred * (centred @ y) / (centred @ centred)
    sums = np.bincount(np.rint(along * (bins - 1)).astype(int), without_trend, bins)
    size = _PADDING << bins.bit_length()
    power = np.abs(np.fft.rfft(sums, size))
    peaks = 1 + np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
    highest = peaks[np.argsort(-power[peaks], kind="stable")[:_PEAKS]] if len(peaks) else np.ones(1)
    frequencies: Floats = 2 * np.pi * highest / size * (bins - 1) / span
    return frequencies


def _least_gap(values: Floats) -> float:
    gaps = np.diff(np.sort(values))
    return float(gaps[gaps > 0].min()) if gaps.any() else 0.0
