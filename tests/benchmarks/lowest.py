"""`--global` on published test functions, against SciPy's dual_annealing with its defaults.

Both run in this process. The peer gets each function as plain Python on floats, and is not
charged for making it. Our time includes reading the formula, the run and its verdict.
"""

import statistics
import time

from scipy.optimize import dual_annealing

import gdcli
from gdcli.expression.parser import parse
from gdcli.expression.program import scalar_program
from gdcli.expression.tree import names_in
from tests.benchmarks.harness import finish, report
from tests.benchmarks.landscapes import LANDSCAPES, Landscape


def is_least(value, landscape):
    return abs(value - landscape.least) <= 1e-4 * max(1, abs(landscape.least))


def ours(landscape):
    started = time.process_time()
    run = gdcli.descend(landscape.formula, bounds=landscape.bounds, global_=True)
    is_proved, seconds = bool(run.is_global), time.process_time() - started
    assert not is_proved or is_least(run.lower_bound, landscape), "a false proof"
    return seconds, is_proved


def peer(landscape):
    tree = parse(landscape.formula)
    function = scalar_program([tree], names_in(tree))
    started = time.process_time()
    found = dual_annealing(lambda x: function(*x.tolist())[0], landscape.bounds, seed=0)
    return time.process_time() - started, is_least(found.fun, landscape)


for method in (ours, peer):  # so that neither pays for its imports
    method(Landscape("sin(x) + y^2", [(0, 5), (-1, 1)], -1))
results = []
for name, landscape in LANDSCAPES.items():
    results.append(row := (*ours(landscape), *peer(landscape)))
    print(
        f"{name:15} {row[0]:6.3f} s {'proved' if row[1] else 'NOT PROVED':10}"
        f" dual_annealing {row[2]:6.3f} s {'found' if row[3] else 'missed'}"
    )
our_times, proved, peer_times, found = zip(*results, strict=True)
print(f"Of {len(results)}, gdcli proved {sum(proved)}, and dual_annealing found {sum(found)}.")
report("functions without a proof / 2", proved.count(False), 2, "", bar=1)
medians = (1000 * statistics.median(times) for times in (our_times, peer_times))
report("--global / dual_annealing: median time", *medians, "ms", bar=0.5)
finish()
