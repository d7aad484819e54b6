"""The report of a training run: what was read, and the rounds."""

from collections.abc import Iterator, Sequence

import numpy as np

from gdcli.boosting.prepare import Prepared
from gdcli.boosting.training import Step, Training
from gdcli.data.columns import Integers
from gdcli.data.trained.schema import Schema
from gdcli.errors import listing, plural
from gdcli.views.boost.rules import rule
from gdcli.views.document import Block, Cell, Facts, Heading, ReportTable


def data_facts(source: str, prepared: Prepared, training: Training) -> Facts:
    data, schema = prepared.data, prepared.schema
    rows = f"{source}: {plural(len(data), 'row')}" + ", no header" * (not schema.has_header)
    if held_out := len(data) - len(training.data):
        rows += f"; {len(training.data):,} to train on and {held_out:,} held out"
    items = [("Data", rows)]
    for label, kind in (("Numbers", "number"), ("Text", "text")):
        features = [feature for feature in schema.features if feature.kind == kind]
        if names := [f.name + (f" ({f.missing:,} missing)" if f.missing else "") for f in features]:
            items.append((label, listing(names)))
    items.append(("Target", f"{schema.target.name}: {_classes(prepared)}"))
    if prepared.other_targets:
        items.append(("Or --target", listing(prepared.other_targets, 5)))
    if prepared.weight:
        items.append(("Weights", prepared.weight.name))
    if prepared.left_out:
        items.append(
            ("Left out", listing([f"{what} ({why})" for what, why in prepared.left_out.items()]))
        )
    return Facts(items)


def round_blocks(steps: Sequence[Step], schema: Schema, row_numbers: Integers) -> Iterator[Block]:
    if not steps:
        return
    tested = steps[0].test_error is not None

    def row(index: int) -> list[Cell]:
        found, test_error, *_ = steps[index]
        error, train_error = steps[index].errors
        cells: list[Cell] = [
            found.number,
            rule(found.stump, schema),
            error,
            found.alpha,
            train_error,
        ]
        return cells if test_error is None else [*cells, test_error]

    yield ReportTable(
        ["Round", "rule", "error", "alpha", "train error", *["test error"] * tested],
        len(steps),
        row,
    )
    if weights := [step.weights for step in steps if step.weights is not None]:
        yield Heading("Weights after each round")
        headers = weight_headers(schema)
        yield ReportTable(
            [*headers, *(str(step.round.number) for step in steps)],
            weights[0].size,
            lambda index: [
                *weight_keys(schema, row_numbers, index),
                *(after.item(index) for after in weights),
            ],
            keys=len(headers),
        )


def weight_headers(schema: Schema) -> list[str]:
    return ["Row"] if len(schema.classes) == 2 else ["Row", "class"]


def weight_keys(schema: Schema, row_numbers: Integers, index: int) -> list[Cell]:
    """Which row, and of many classes which class, a weight belongs to."""
    if len(schema.classes) == 2:
        return [int(row_numbers[index])]
    row, vote = divmod(index, len(schema.classes))
    return [int(row_numbers[row]), schema.classes[vote]]


def _classes(prepared: Prepared) -> str:
    classes, sizes = prepared.schema.classes, np.bincount(prepared.data.labels)
    notes = [plural(size, "row") for size in sizes.tolist()]
    if len(classes) == 2:
        notes[1] += ", positive"
    return listing([f"{name} ({note})" for name, note in zip(classes, notes, strict=True)])
