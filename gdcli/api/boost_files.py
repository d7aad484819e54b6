"""The files that training writes when it is asked to."""

import os
from pathlib import Path
from typing import NamedTuple

from gdcli.boosting.options import Testing
from gdcli.boosting.result import TrainingResult
from gdcli.data.options import TableSource
from gdcli.data.sources.table_file import TableFile
from gdcli.errors import UsageError
from gdcli.saving import check_outputs, write_file

_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".gz")  # kinds that gdcli only reads


class SavedFiles(NamedTuple):
    model: Path | None = None
    predictions: Path | None = None
    plot: Path | None = None  # only checked here

    def check(self, source: TableSource, testing: Testing) -> None:
        """Before the work, so that a bad name costs no time and no input is overwritten."""
        if self.predictions and testing.test is None and not (testing.holdout or testing.cv):
            raise UsageError(
                "--save-predictions writes the unseen rows, so it needs --test, --holdout or --cv.",
                "To predict any table, give --save and then use gdcli predict.",
            )
        if self.predictions and self.predictions.suffix.lower() in _NOT_CSV:
            raise UsageError(
                f"--save-predictions writes CSV, so {self.predictions} would not open.",
                f"Name it {self.predictions.with_suffix('.csv')}.",
            )
        tables = (source, testing.test)
        check_outputs(
            dict(zip(("--save", "--save-predictions", "--save-plot"), self, strict=True)),
            [os.fspath(table) for table in tables if isinstance(table, str | os.PathLike)],
        )

    def write(self, result: TrainingResult, unseen_file: TableFile | None) -> None:
        """With no model there is nothing to write."""
        if self.model and result.rounds:
            from gdcli.api.model import Model

            Model(result.ensemble).save(self.model)
        if self.predictions and unseen_file and result.rounds:
            from gdcli.views.boost.predictions import prediction_lines

            lines = prediction_lines(result, unseen_file)
            write_file(self.predictions, (f"{line}\n".encode() for line in lines))
