"""Fits from Python with no start, beside peers that are given good ones."""

import statistics
import time

import lmfit
import numpy as np

import gdcli
from tests.benchmarks.harness import finish, report

GROUPS, ROWS, PAIRS = 500, 20, 3
random = np.random.default_rng(0)


def decay(x, a, c, k):
    return a * np.exp(-k * x) + c


def dose_response(x, h, hi, lo, mid):
    return lo + (hi - lo) / (1 + abs(mid / x) ** h)  # lmfit would stop at a mid below 0


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def compare_groups(right, curve, x, usual):
    """Each group's parameters are up to twice or half the `usual` ones, which lmfit starts from."""
    truths = [*usual.values()] * 2 ** random.uniform(-1, 1, (GROUPS, len(usual)))
    ys = np.array([curve(x, *truth) for truth in truths]) + random.normal(0, 0.1, (GROUPS, ROWS))
    table = {"x": np.tile(x, GROUPS), "y": ys.ravel(), "group": np.arange(GROUPS).repeat(ROWS)}
    model = lmfit.Model(curve)

    def ours():
        groups = gdcli.descend(f"y = {right}", data=table, by="group").groups.values()
        return [(run.residual_sum, run.standard_errors) for run in groups]

    def theirs():
        return [(fit.chisqr, fit.params) for fit in (model.fit(y, x=x, **usual) for y in ys)]

    pairs = zip(ours(), theirs(), strict=True)
    assert all(own <= 1.0001 * other for (own, _), (other, _) in pairs), "a worse fit"
    times = zip(*((seconds(ours), seconds(theirs)) for _ in range(PAIRS)), strict=True)
    what = f"{GROUPS} groups of {ROWS} rows, {curve.__name__} / lmfit"
    report(what, *map(statistics.median, times), bar=1)


if __name__ == "__main__":
    np.seterr(all="ignore")
    compare_groups("a*exp(-k*x) + c", decay, np.linspace(0, 10, ROWS), {"a": 5, "c": 1, "k": 0.6})
    doses, usual = np.geomspace(0.01, 100, ROWS), {"h": 1.5, "hi": 10, "lo": 1, "mid": 1}
    compare_groups("lo + (hi - lo)/(1 + (mid/x)^h)", dose_response, doses, usual)
    finish()
