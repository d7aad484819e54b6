"""`gdcli.load`, and what can be done with a trained model."""

import os
from dataclasses import dataclass
from pathlib import Path

from gdcli.boosting.model import model_file
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.migration import migrated
from gdcli.data.trained.document import Fields, read_document
from gdcli.saving import write_file


@dataclass(frozen=True)
class Model:
    """A boosted model."""

    ensemble: Ensemble

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(Path(path), model_file.dump_model(self.ensemble).encode())


def load(path: str | os.PathLike[str]) -> Model:
    """Open a file that `--save` or `.save()` wrote, in this release or an earlier one."""
    return read_document(os.fspath(path), _build)


def _build(document: Fields) -> Model:
    document = migrated(document)
    document.choice("kind", (model_file.KIND,))
    return Model(model_file.read_model(document))
