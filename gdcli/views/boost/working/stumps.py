"""How a round's stump was chosen: every split that was tried, then the best one row by row."""

from collections.abc import Iterator
from itertools import groupby

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.working.weights import RowFigures, StumpTrial, WeightWorking
from gdcli.data.columns import Column, Integers, Mask, NumberColumn
from gdcli.views.boost.rounds import vote_table
from gdcli.views.boost.rules import condition, rule
from gdcli.views.document import Block, Cell, Formulas, Paragraph, ReportTable
from gdcli.views.maths import maths, number

MAX_NAMED_ROWS = 30  # longer lists of wrong rows would bury the errors


def stump_blocks(
    stump: Stump, working: WeightWorking, result: TrainingResult, precision: int
) -> Iterator[Block]:
    schema, pairs = result.schema, result.table.pairs
    yield from _trials(working, result)
    if working.rows and working.chosen and schema.votes == 1 and stump.column is not None:
        yield from _polarities(working.chosen, working.rows, result, precision)
    yield Paragraph(f"The least error belongs to the stump h: {rule(stump, schema, pairs)}")


def verdict_on(y: float, h: float) -> str:
    return "right" if y == h else "wrong"


def _trials(working: WeightWorking, result: TrainingResult) -> Iterator[Block]:
    schema, pairs, numbers = result.schema, result.table.pairs, result.row_numbers
    scope = "each split" if working.lists_every_split else "the best split of each column"
    names_rows = len(numbers) <= MAX_NAMED_ROWS
    if schema.votes == 1:
        yield Paragraph(
            f"The weight of the wrong rows for {scope}. Polarity +1 says {schema.classes[1]} where "
            "the split holds, and polarity -1 where it does not, so their errors sum to 1."
        )
        headers = ["Split", "polarity +1", "polarity -1"]
        headers += ["rows wrong at +1", "rows wrong at -1"] * names_rows
    else:
        yield Paragraph(
            f"The weight of the wrong votes for {scope}, with its best votes and their opposite."
        )
        headers = ["Stump", "error", "opposite"] + ["rows with a wrong vote"] * names_rows

    def row(trial: StumpTrial) -> list[Cell]:
        if schema.votes == 1:
            name = condition(trial.stump, schema, pairs=pairs)
        else:
            name = rule(trial.stump, schema, pairs)
        cells: list[Cell] = [name, trial.error, trial.opposite]
        if names_rows and trial.wrong is not None:
            wrong = trial.wrong.sum(axis=1) > 0
            cells += [_spans(numbers, rows) for rows in [wrong, ~wrong][: len(headers) - 3]]
        return cells

    yield ReportTable.of(headers, [row(trial) for trial in working.trials])


def _polarities(
    chosen: StumpTrial, rows: RowFigures, result: TrainingResult, precision: int
) -> Iterator[Block]:
    stump, wrong = chosen.stump, chosen.wrong
    assert stump.column is not None
    assert wrong is not None
    column = result.sample.columns[stump.column]
    split = condition(stump, result.schema, pairs=result.table.pairs)
    yield Paragraph(f"The best split is {split}. Here are both its polarities, row by row.")

    def cells(index: int) -> list[Cell]:
        y = rows.signs.item(index)
        h = -y if wrong.item(index) else y
        both = f"{h:+}", verdict_on(y, h), f"{-h:+}", verdict_on(y, -h)
        return [_cell(column, index), f"{y:+}", rows.before.item(index), *both]

    yield vote_table(result, [column.name, "y", "D", "h at +1", "", "h at -1", ""], cells)
    yield Paragraph("Each error is the sum of D over its wrong rows.")
    yield Formulas(
        [
            maths("polarity +1,  ε = {}", number(chosen.error, precision)),
            maths("polarity -1,  ε = {}", number(chosen.opposite, precision)),
        ]
    )


def _cell(column: Column, row: int) -> str:
    if column.missing[row]:
        return "missing"
    if isinstance(column, NumberColumn):
        return column.form.spell(float(column.values[row]))
    return str(column.labels[column.codes[row]])


def _spans(numbers: Integers, rows: Mask) -> str:
    """Such as "1, 2, 6-9"."""
    parts = []
    for _, run in groupby(enumerate(numbers[rows].tolist()), lambda pair: pair[1] - pair[0]):
        span = [str(number) for _, number in run]
        parts += span if len(span) < 3 else [f"{span[0]}-{span[-1]}"]
    return ", ".join(parts) or "none"
