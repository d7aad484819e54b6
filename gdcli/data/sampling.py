"""A few rows that stand for a long table in a picture."""

import numpy as np

from gdcli.data.columns import Integers

MOST_POINTS = 1500  # as many as a picture can show


def sample_rows(rows: int) -> Integers:
    """Evenly spaced. A small table is its own sample."""
    return np.linspace(0, rows - 1, min(rows, MOST_POINTS)).astype(int)
