"""200 trees at three sizes against LightGBM, from Python after a warm-up."""

import statistics
import time

import lightgbm
from pyarrow import csv

from gdcli.sklearn import BoostClassifier
from tests.benchmarks.harness import finish, report, table_file

PAIRS, COLUMNS = 5, 28


def side_by_side(what, ours, theirs, bar):
    seconds = {ours: [], theirs: []}
    for _ in range(1 + PAIRS):
        for work, times in seconds.items():
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
    report(what, *(1000 * statistics.median(t[1:]) for t in seconds.values()), "ms", bar)


def at_size(rows, depth):
    path = table_file("classes", rows, COLUMNS)
    cells = csv.read_csv(path).to_pandas().to_numpy()
    x, y = cells[:, :-1], cells[:, -1]
    ours = BoostClassifier(loss="log", rounds=200, depth=depth)
    theirs = lightgbm.LGBMClassifier(
        n_estimators=200, max_depth=depth, num_leaves=2**depth, verbose=-1
    )
    what = f"{rows:,} rows, depth {depth}"
    side_by_side(f"{what}: fit", lambda: ours.fit(x, y), lambda: theirs.fit(x, y), 1)
    for count, new in (("every row", x), ("one row", x[:1])):
        calls = (lambda model=model, new=new: model.predict(new) for model in (ours, theirs))
        side_by_side(f"{what}: predict {count}", *calls, None)


for size in ((1500, 4), (15_000, 6), (150_000, 6)):
    at_size(*size)
finish()
