"""The time that the search for a start adds to a fit."""

import statistics
import time

import numpy as np

from gdcli.descent.given import Start
from gdcli.expression.parser import parse
from gdcli.expression.program import evaluate
from gdcli.expression.tree import symbol
from gdcli.fitting.equation import Equation
from gdcli.fitting.losses import LeastSquares
from gdcli.fitting.starts import StartFinder
from tests.benchmarks.harness import finish, report
from tests.curves import CURVES, noisy_table


def seconds_of_search(curve, rows):
    table = noisy_table(curve, rows)
    y, right = symbol("y"), parse(curve.right)
    fields = {"observed": y, "modelled": right, "loss": LeastSquares, "schema": None}
    formula = Equation(sorted(curve.truth), table, **fields)
    started = time.perf_counter()
    start = StartFinder(formula, seed=0).values_for(Start())
    seconds = time.perf_counter() - started
    found, true = (evaluate(formula.tree, table | point) for point in (start, curve.truth))
    assert found < 1.1 * true, f"{curve.right}: the start is far from the best fit"
    return seconds


np.seterr(all="ignore")
small = [seconds_of_search(curve, 100) for curve in CURVES.values()]
large = [seconds_of_search(curve, 1_000_000) for curve in CURVES.values()]
report(
    f"search, median of {len(small)} curves of 100 rows / 0.3 s",
    statistics.median(small),
    0.3,
    bar=1,
)
report("search, the slowest of them / 1 s", max(small), 1)
report("search, median on 1,000,000 rows / 1 s", statistics.median(large), 1, bar=1)
report("search, the slowest on 1,000,000 rows / 1 s", max(large), 1, bar=1)
finish()
