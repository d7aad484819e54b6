"""Helpers that several test files share."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.preparation import TableSummary
from gdcli.boosting.training import Extras, Training
from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.data.options import ReadOptions
from gdcli.data.schema import Feature, Schema, feature_of
from gdcli.data.table import open_table, read_table
from gdcli.errors import Listener

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "gdcli"]
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "COLUMNS": "80",
}
if sys.dont_write_bytecode:  # then each command may compile NumPy and SymPy anew, for seconds
    _bytecode = tempfile.mkdtemp(prefix="gdcli-bytecode-")
    atexit.register(shutil.rmtree, _bytecode, ignore_errors=True)
    ENVIRONMENT |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _bytecode}


def shell(command, **options):
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        **{"env": ENVIRONMENT, "input": ""} | options,
    )


def read(source, notices=None, **options):
    """A table as {name: cells}, with None for a missing cell."""
    notify = (notices if notices is not None else []).append
    file = open_table(source, ReadOptions(**options), notify)
    table = read_table(file, dict.fromkeys(range(len(file.names))), notify)
    return {column.name: cells(column) for column in table.columns.values()}


def cells(column):
    if isinstance(column, TextColumn):
        return [None if code < 0 else column.labels[code] for code in column.codes]
    return [None if value != value else value for value in column.values.tolist()]


def training_of(data, **options):
    """A run on a dataset that came from no file. The options are those of `BoostOptions`."""
    features = tuple(feature_of(column, place) for place, column in enumerate(data.columns))
    width = len(features) + 1
    schema = Schema(Feature("y", width, None), data.classes, features, width, True, ",")
    table = TableSummary("", schema, len(data), (), (0, 0), {}, None, {}, [])
    return Training(table, data, None, BoostOptions(**options), Extras(), Listener())


def random_dataset(seed, rows, classes=2, weighted=False):
    """A column of each awkward kind, and labels that depend on some of them."""
    random = np.random.default_rng(seed)

    def with_gaps(values, share, missing=np.nan):
        return np.where(random.random(rows) < share, missing, values)

    def text(name, count, gaps):
        labels = tuple(f"v{n:04}" for n in range(count))
        return TextColumn(name, with_gaps(random.integers(0, count, rows), gaps, -1), labels)

    smooth, few = random.standard_normal(rows), random.integers(0, 4, rows).astype(float)
    columns = [
        NumberColumn("constant", np.ones(rows)),
        NumberColumn("few", few),
        NumberColumn("twin", few * 2),
        NumberColumn("smooth", smooth),
        NumberColumn("mostly zero", with_gaps(random.exponential(size=rows).round(3), 0.7, 0.0)),
        NumberColumn("gappy", with_gaps(smooth + random.standard_normal(rows), 0.3).round(2)),
        text("colour", 3, 0.2),
        text("town", max(2, rows // 3), 0.05),
    ]
    signal = smooth**2 + few / 2 + (columns[6].codes == 1) + random.standard_normal(rows) / 2
    labels = (signal.argsort().argsort() * classes // rows).astype(np.int32)
    weights = random.integers(1, 4, rows).astype(float) if weighted else None
    return Dataset(columns, labels, tuple("abcdefgh"[:classes]), weights)
