"""The frequencies at which a column repeats. Chance alone seldom hits one of hundreds of turns."""

import numpy as np

from gdcli.data.columns import Floats

_MOST_BINS = 1 << 16
_PADDING = 4  # frequencies are tried this many times as densely as the span can tell them apart
_PEAKS = 6


def strong_frequencies(x: Floats, y: Floats) -> Floats:
    """In radians for each unit of x: the highest peaks of y's spectrum, once its trend is out."""
    span, bins = np.ptp(x), min(len(x), _MOST_BINS)
    if not 0 < span < np.inf:
        return np.ones(1)
    along = (x - x.min()) / span
    centred = along - along.mean()
    level = y - y.mean() - centred * (centred @ y) / (centred @ centred)
    sums = np.bincount(np.rint(along * (bins - 1)).astype(int), level, bins)
    size = _PADDING << bins.bit_length()
    power = np.abs(np.fft.rfft(sums, size))
    peaks = 1 + np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
    highest = peaks[np.argsort(-power[peaks], kind="stable")[:_PEAKS]] if len(peaks) else np.ones(1)
    frequencies: Floats = 2 * np.pi * highest / size * (bins - 1) / span
    return frequencies
