"""The report of a training run, from what was read to the result."""

from collections.abc import Iterator

from gdcli.boosting.result import TableSummary, TrainingResult
from gdcli.errors import listing, plural
from gdcli.views.boost.conclusion import conclusion
from gdcli.views.boost.measures import confusion_blocks, measure_facts
from gdcli.views.boost.rounds import round_table, weight_blocks
from gdcli.views.document import Block, Cell, Facts, Heading, Paragraph, ReportTable
from gdcli.views.number_text import brief

_MOST_IMPORTANT = 15


def training_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    yield _data_facts(result.table, result.seen.rows, precision)
    yield from _choice_blocks(result)
    if result.rounds:
        yield from _round_blocks(result, precision)
        yield from confusion_blocks(result)
        yield from _importance_blocks(result)
        yield Facts(measure_facts(result, precision))
    yield conclusion(result)


def result_line(result: TrainingResult, precision: int) -> str:
    """The end of the report, for standard error beside records."""
    facts = measure_facts(result, precision) if result.rounds else []
    return " ".join([str(conclusion(result)), *(f"{label} {text}." for label, text in facts)])


def _round_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    if result.rounds[0].working is None:
        yield round_table(result, precision)
        yield from weight_blocks(result)
        return
    from gdcli.views.boost.working import adaboost, regression

    working = adaboost if result.schema.classes else regression
    yield from working.first_rounds(result, precision)
    yield Heading("All rounds")
    yield round_table(result, precision)
    yield from weight_blocks(result)
    yield from working.final_model(result, precision)


def _data_facts(table: TableSummary, train_rows: int, precision: int) -> Facts:
    schema = table.schema
    rows = f"{table.name}: {plural(table.rows, 'row')}" + ", no header" * (not schema.has_header)
    if held_out := table.rows - train_rows:
        rows += f"; {train_rows:,} to train on and {held_out:,} held out"
    items = [("Data", rows)]
    for label, kind in (("Numbers", "number"), ("Text", "text")):
        features = [feature for feature in schema.features if feature.kind == kind]
        if names := [f.name + (f" ({f.missing:,} missing)" if f.missing else "") for f in features]:
            items.append((label, listing(names)))
    items.append(("Target", f"{schema.target.name}: {_target(table, precision)}"))
    if table.other_targets:
        items.append(("Or --target", listing(table.other_targets, 5)))
    if table.weight:
        items.append(("Weights", f"{table.weight}, so the figures below are weighted"))
    if table.left_out:
        left_out = [f"{what} ({why})" for what, why in table.left_out.items()]
        items.append(("Left out", listing(left_out)))
    return Facts(items)


def _target(table: TableSummary, precision: int) -> str:
    classes, form = table.schema.classes, table.schema.target.form
    if form and not classes:
        low, high = (form.spell(float(brief(end, precision))) for end in table.target_range)
        return f"a number to predict, from {low} to {high}"
    notes = [plural(size, "row") for size in table.class_rows]
    if len(classes) == 2:
        notes[1] += ", positive"
    return listing([f"{name} ({note})" for name, note in zip(classes, notes, strict=True)])


def _choice_blocks(result: TrainingResult) -> Iterator[Block]:
    if not result.candidates:
        return
    yield Heading("What --auto tried, on held-out training rows")
    rows: list[list[Cell]] = [
        [plan.depth, f"{plan.rate:g}", plan.most_rounds, loss, "chosen" * (plan == result.plan)]
        for plan, loss in result.candidates
    ]
    loss = "log loss" if result.schema.classes else "RMSE"
    headers = ["Depth", "rate", "best rounds", loss, ""]
    yield ReportTable.of(headers, rows, right_aligned=["rate"])


def _importance_blocks(result: TrainingResult) -> Iterator[Block]:
    features, importance = result.schema.features, list(result.ensemble.importance().items())
    if len(importance) > 1:
        rows: list[list[Cell]] = [
            [features[column].name, share] for column, share in importance[:_MOST_IMPORTANT]
        ]
        yield ReportTable.of(["Column", "importance"], rows)
    if len(importance) > _MOST_IMPORTANT:
        yield Paragraph(
            f"The model uses {plural(len(importance) - _MOST_IMPORTANT, 'more column')}."
        )
