"""`gdcli show` for a boosted model: a scorecard where it is one, and otherwise its trees."""

from collections.abc import Iterator

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.views.document import Block
from gdcli.views.model.overview import model_facts
from gdcli.views.model.scorecard import ScorecardRecords, scorecard_blocks
from gdcli.views.model.trees import LeafRecords, tree_blocks
from gdcli.views.records import Records

_TREES_ON_A_SCREEN = 5


def model_blocks(model: Ensemble, precision: int, brief: bool) -> Iterator[Block]:
    yield model_facts(model, precision)
    if model.is_scorecard:
        yield from scorecard_blocks(model, precision)
    else:
        yield from tree_blocks(model, precision, _TREES_ON_A_SCREEN if brief else None)


def model_records(model: Ensemble) -> Records:
    return ScorecardRecords(model) if model.is_scorecard else LeafRecords(model)
