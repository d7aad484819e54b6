"""Run a command and its peer in turn, and report the ratio."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
GDCLI = Path(sys.executable).with_name("gdcli")

# Users have cached bytecode and buffered output, whatever the shell here is set to.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
}

missed = []


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    output: str


def script(module, *args):
    return [sys.executable, "-m", f"tests.benchmarks.{module}", *args]


def run(command, keep_output=False, exits=(0,)):
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        stdout = subprocess.PIPE if keep_output else subprocess.DEVNULL
        process = subprocess.Popen(
            list(map(str, command)), cwd=ROOT, env=ENVIRONMENT, stdout=stdout, stderr=errors
        )
        output = process.stdout.read().decode() if keep_output else ""
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in exits:
            errors.seek(0)
            sys.exit(f"{command} failed: {errors.read().decode()[-500:]}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output)


def medians(*commands, repeats=3, timed_inside=False):
    """Taking turns spreads any drift of the machine over all the commands.

    With `timed_inside`, each command prints the seconds that count.
    """
    rounds = [[run(command, timed_inside) for command in commands] for _ in range(repeats)]
    return [
        Cost(
            statistics.median(float(c.output) if timed_inside else c.seconds for c in costs),
            statistics.median(cost.mebibytes for cost in costs),
            "",
        )
        for costs in zip(*rounds, strict=True)
    ]


def report(what, ours, peer, unit="s", bar=None):
    verdict = "" if bar is None else f"  (bar {bar}: {'met' if ours <= bar * peer else 'MISSED'})"
    print(f"{what:58} {ours:8.2f} / {peer:8.2f} {unit:3} = {ours / peer:5.2f}{verdict}", flush=True)
    if bar is not None and ours > bar * peer:
        missed.append(what)


def compare(what, ours, peer, time_bar=None, memory_bar=None, repeats=3):
    first, second = medians(ours, peer, repeats=repeats)
    report(f"{what}: time", first.seconds, second.seconds, bar=time_bar)
    report(f"{what}: peak memory", first.mebibytes, second.mebibytes, "MiB", memory_bar)


def finish():
    sys.exit(1 if missed else 0)


def table_file(kind, rows, columns=28):
    """Made by another process: a child's peak memory starts from its parent's."""
    path = Path(tempfile.gettempdir(), "gdcli-benchmarks", f"{kind}-{rows}x{columns}.csv")
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        run(script("tables", kind, rows, columns, path.with_suffix(".part")))
        path.with_suffix(".part").rename(path)
    return path
