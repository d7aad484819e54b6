import csv
import io
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from gdcli.cli.main import cli
from tests.support import ROOT


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    """Each test runs in its own folder, beside a copy of the samples."""
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(autouse=True)
def _no_earlier_work(monkeypatch):
    """Or earlier tests would decide whether a job is compiled."""
    monkeypatch.setattr("gdcli.trees.engine._work_so_far", Counter())
    monkeypatch.setattr("gdcli.trees.tree._steps_so_far", Counter())


class Gdcli:
    """The command, in this process. Any exception but an exit fails the test."""

    def __call__(self, *args, exits=(0,)):
        result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code in exits, result.stderr
        return result

    def json(self, *args, exits=(0,)):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(
            self(*args, "--format", "json", exits=exits).stdout, parse_constant=refuse
        )

    def refusal(self, *args, code):
        result = self(*args, exits=(code,))
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def gdcli():
    return Gdcli()


@pytest.fixture
def write():
    def write(content, name="table.csv"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture
def predict(gdcli):
    """The rows that `gdcli predict` writes, as dictionaries."""

    def predict(model, path, *flags):
        return list(csv.DictReader(io.StringIO(gdcli("predict", model, path, *flags).stdout)))

    return predict


@pytest.fixture
def model_of(gdcli, write):
    def model_of(text, *flags):
        gdcli("boost", write(text, "train.csv"), "--save", "model.json", *flags)
        return "model.json"

    return model_of
