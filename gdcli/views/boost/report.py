"""The report of a training run: what was read, and the rounds."""

from collections.abc import Iterator, Sequence

from gdcli.boosting.result import TableSummary, TrainingResult
from gdcli.boosting.steps import Step
from gdcli.data.columns import Integers
from gdcli.data.trained.schema import Schema
from gdcli.errors import listing, plural
from gdcli.views.boost.results import result_blocks
from gdcli.views.boost.rules import rule
from gdcli.views.document import Block, Cell, Facts, Heading, ReportTable


def training_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    yield _data_facts(result.table, result.seen.rows)
    if result.rounds and result.rounds[0].working:
        from gdcli.views.boost.working import working_blocks

        yield from working_blocks(result, precision)
        yield Heading("All rounds")
    yield from _round_blocks(result.rounds, result.schema, result.row_numbers)
    yield from result_blocks(result, precision)


def _data_facts(table: TableSummary, train_rows: int) -> Facts:
    schema = table.schema
    rows = f"{table.name}: {plural(table.rows, 'row')}" + ", no header" * (not schema.has_header)
    if held_out := table.rows - train_rows:
        rows += f"; {train_rows:,} to train on and {held_out:,} held out"
    items = [("Data", rows)]
    for label, kind in (("Numbers", "number"), ("Text", "text")):
        features = [feature for feature in schema.features if feature.kind == kind]
        if names := [f.name + (f" ({f.missing:,} missing)" if f.missing else "") for f in features]:
            items.append((label, listing(names)))
    items.append(("Target", f"{schema.target.name}: {_classes(table)}"))
    if table.other_targets:
        items.append(("Or --target", listing(table.other_targets, 5)))
    if table.weight:
        items.append(("Weights", table.weight))
    if table.left_out:
        items.append(
            ("Left out", listing([f"{what} ({why})" for what, why in table.left_out.items()]))
        )
    return Facts(items)


def _round_blocks(steps: Sequence[Step], schema: Schema, row_numbers: Integers) -> Iterator[Block]:
    if not steps:
        return
    tested = steps[0].test_error is not None

    def row(index: int) -> list[Cell]:
        step = steps[index]
        error, train_error = step.errors
        cells: list[Cell] = [
            step.number,
            rule(step.learner, schema),
            error,
            step.alpha,
            train_error,
        ]
        return cells if step.test_error is None else [*cells, step.test_error]

    yield ReportTable(
        ["Round", "rule", "error", "alpha", "train error", *["test error"] * tested],
        len(steps),
        row,
    )
    if weights := [step.weights for step in steps if step.weights is not None]:
        yield Heading("Weights after each round")
        headers = weight_headers(schema)
        yield ReportTable(
            [*headers, *(str(step.number) for step in steps)],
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


def _classes(table: TableSummary) -> str:
    classes, sizes = table.schema.classes, table.class_rows
    notes = [plural(size, "row") for size in sizes]
    if len(classes) == 2:
        notes[1] += ", positive"
    return listing([f"{name} ({note})" for name, note in zip(classes, notes, strict=True)])
