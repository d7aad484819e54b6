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


def untidy(rows, columns, seed=0):
    """Formatted cells that hardly ever repeat, which is the reader's hardest case."""
    random = np.random.default_rng(seed)
    price, stock, share = random.uniform(1, [[1e5], [1e6], [100]], (3, rows))
    moments = np.datetime64("2020-01-01T00:00:00") + random.integers(0, 10**8, (3, rows))
    sold, paid, born = (times.tolist() for times in moments)
    return {
        "price": [f"${value:,.2f}" for value in price],
        "stock": [f"{value:,.2f}" for value in stock],
        "share": [f"{value:.3f}%" for value in share],
        "sold": [str(time) for time in sold],
        "paid": [f"{time:%d/%m/%Y %H:%M}" for time in paid],
        "born": [str(time.date()) for time in born],
        "city": random.choice(["Bogor", "bogor", "Depok", "Medan"], rows),
        "key": [f"user-{seed + row}" for row in range(rows)],
        "x": random.standard_normal(rows).round(4),
        "y": np.where(price + random.normal(0, 2e4, rows) > 5e4, "yes", "no"),
    }


def hundred_classes(rows, columns, seed=0):
    """Short rows, so that a block of the file holds many. The class is a cell of a 10 × 10 grid."""
    u, v = np.random.default_rng(seed).integers(0, 100, (2, rows))
    return {"u": u, "v": v, "y": u // 10 * 10 + v // 10}


def decay(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 4, rows)
    y = 2.5 * np.exp(-1.3 * x) + 0.5 + 0.2 * random.standard_normal(rows)
    return {"x": x.round(6), "y": y.round(6)}


if __name__ == "__main__":
    make, rows, columns = globals()[sys.argv[1]], *map(int, sys.argv[2:4])
    with csv.CSVWriter(sys.argv[4], pa.table(make(1, columns)).schema) as writer:
        for start in range(0, rows, CHUNK):
            writer.write(pa.table(make(min(CHUNK, rows - start), columns, start)))
