"""The benchmarks' data: tables.py KIND ROWS COLUMNS PATH."""

import sys

import numpy as np
import pyarrow as pa
from pyarrow import csv

CHUNK = 250_000


def classes(rows, columns, seed=0):
    """Ten columns matter by their squares, fourteen linearly, and the rest not at all."""
    mix = np.random.default_rng(0).standard_normal(14)
    random = np.random.default_rng(seed + 1)
    x = random.standard_normal((columns, rows)).round(6)
    score = (x[:10] ** 2).sum(axis=0) - 9.34 + mix @ x[10:24] + random.standard_normal(rows)
    return {f"x{n}": values for n, values in enumerate(x, 1)} | {"y": np.where(score > 0, 1, -1)}


def decay(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 4, rows)
    y = 2.5 * np.exp(-1.3 * x) + 0.5 + 0.2 * random.standard_normal(rows)
    return {"x": x.round(6), "y": y.round(6)}


if __name__ == "__main__":
    make, rows, columns = (
        {"classes": classes, "decay": decay}[sys.argv[1]],
        *map(int, sys.argv[2:4]),
    )
    with csv.CSVWriter(sys.argv[4], pa.table(make(1, columns)).schema) as writer:
        for start in range(0, rows, CHUNK):
            writer.write(pa.table(make(min(CHUNK, rows - start), columns, start)))
