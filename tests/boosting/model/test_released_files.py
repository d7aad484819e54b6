"""Never regenerate these fixtures: they stand for files that users have saved."""

import math
from pathlib import Path

import pytest

from tests.models import FIXTURES, recorded

EXPLAINED = ("--why", "--reasons", 2)
FLAGS = {
    "stumps-v2": EXPLAINED,
    "trees-v2": (*EXPLAINED, "--probabilities"),
    "regression-v2": EXPLAINED,
    "fit-v2": ("--interval", 0.9),
    "blend-v3": (*EXPLAINED, "--interval", 0.8),
    "softmax-v3": (*EXPLAINED, "--probabilities"),
    "groups-v3": ("--interval", 0.9),
}


@pytest.mark.parametrize("kind", FLAGS)
def test_a_released_file_always_gives_the_same_answers(predict, kind):
    rows = predict(FIXTURES / f"{kind}.json", FIXTURES / "orders.csv", *FLAGS[kind])
    for row, expected in zip(rows, recorded(f"{kind}.csv"), strict=True):
        for name, cell in expected.items():
            is_text = "reason" in name or cell.isalpha() or not cell
            assert (
                row[name] == cell
                if is_text
                else float(row[name]) == pytest.approx(float(cell), rel=1e-12)
            )


def test_the_recorded_answers_are_those_of_the_files():
    """The first order was on 8 October 2024, with 5% off, of size L, and it was returned."""
    assert float(recorded("fit-v2.csv")[0]["prediction"]) == pytest.approx(
        21207.429333 + 7433.202496 * math.exp(-0.5)
    )
    leaves = (7850.961538, 4465.659341, -1364.929433, 8976.901530, -551.670577)
    assert float(recorded("regression-v2.csv")[0]["prediction"]) == pytest.approx(
        25211.538462 + 0.5 * sum(leaves)
    )


def test_a_model_that_could_not_be_opened_again_replaces_no_file(gdcli, model_of, monkeypatch):
    saved = Path(model_of("x,y\n1,a\n2,b\n")).read_bytes()
    monkeypatch.setattr("gdcli.data.schema.MAX_SIZE", len(saved))
    refused = gdcli("boost", "samples/data.csv", "--save", "model.json", exits=(1,))
    assert "The model is not saved" in refused.stderr
    assert Path("model.json").read_bytes() == saved
