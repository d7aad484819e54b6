"""The first rounds: each formula, then the formula with the recorded numbers in it."""

from collections.abc import Iterator

from gdcli.boosting.adaboost import LEAST_ERROR
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.steps import Step
from gdcli.boosting.working import MAX_LISTED_ROWS, Working
from gdcli.data.columns import Integers
from gdcli.data.trained.schema import Schema
from gdcli.views.boost.report import weight_headers, weight_keys
from gdcli.views.boost.rules import condition, rule
from gdcli.views.document import Block, Cell, Formulas, Heading, Maths, Paragraph, ReportTable
from gdcli.views.maths import maths, number, operand


def working_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    schema = result.schema
    yield Heading("The starting weights")
    yield from _starting_weights(result, precision)
    for step in result.rounds:
        if not step.working:
            break
        yield Heading(f"Round {step.number}")
        yield from _trials(step.working, schema)
        yield Paragraph(f"The least error belongs to the stump h: {rule(step.learner, schema)}")
        yield Formulas(_formulas(step, step.working, result.plan.rate, precision))
        yield _weights(step.working, schema, result.row_numbers)


def _starting_weights(result: TrainingResult, precision: int) -> Iterator[Block]:
    count = result.seen.rows
    rows = number(count)
    if result.table.weight:
        yield Paragraph("Each row starts with its share of the given weights w.")
        yield Formulas(
            [maths("D = w / Σw = w / {}", number(result.seen.confusion.sum(), precision))]
        )
    elif result.boosting.fractions:
        yield Formulas([maths("D = 1/m = 1/{}", rows)])
    else:
        yield Formulas([maths("D = 1/m = 1/{} = {}", rows, number(1 / count, precision))])
    if result.schema.votes > 1:
        yield Paragraph(
            "A row has a weight for each class: half of D on its own, where y = +1, "
            "and the rest shared among the others, where y = -1."
        )


def _trials(working: Working, schema: Schema) -> Iterator[Block]:
    scope = "each split" if working.lists_every_split else "the best split of each column"
    if len(schema.classes) == 2:
        yield Paragraph(
            f"The weight of the wrong rows for {scope}. Polarity +1 says {schema.classes[1]} where "
            "the split holds, and polarity -1 where it does not, so their errors sum to 1."
        )
        headers = ["Split", "polarity +1", "polarity -1"]
        names = [condition(trial.stump, schema) for trial in working.trials]
    else:
        yield Paragraph(
            f"The weight of the wrong votes for {scope}, with its best votes and their opposite."
        )
        headers = ["Stump", "error", "opposite"]
        names = [rule(trial.stump, schema) for trial in working.trials]
    yield ReportTable.of(
        headers,
        [[name, t.error, t.opposite] for name, t in zip(names, working.trials, strict=True)],
    )


def _formulas(step: Step, working: Working, rate: float, precision: int) -> list[Maths]:
    error = step.errors[0]
    lines = [maths("ε = {}", number(error, precision))]
    if error < LEAST_ERROR:
        lines.append(maths("which counts as ε = {}", number(LEAST_ERROR)))
    factor = "" if rate == 1 else f"{rate:g} × "
    used, alpha = operand(max(error, LEAST_ERROR), precision), number(step.alpha, precision)
    shrink, grow, total = (number(x, precision) for x in (working.shrink, working.grow, step.z))
    lines += [
        maths(
            f"α = {factor}1/2 × ln((1 - ε) / ε) = {factor}1/2 × ln((1 - {{0}}) / {{0}}) = {{1}}",
            used,
            alpha,
        ),
        maths("new D = D × exp(-α × y × h) / Z"),
        maths("right rows,  exp(-{}) = {}", alpha, shrink),
        maths("wrong rows,  exp({}) = {}", alpha, grow),
        maths(
            "Z = (1 - {0}) × {1} + {0} × {2} = {3}", operand(error, precision), shrink, grow, total
        ),
    ]
    if step.exact_errors and error:
        right, wrong = operand(2 * (1 - error)), operand(2 * error)
        lines.append(maths("right rows,  new D = D / (2 × (1 - ε)) = D / {}", right))
        lines.append(maths("wrong rows,  new D = D / (2 × ε) = D / {}", wrong))
    return lines


def _weights(working: Working, schema: Schema, row_numbers: Integers) -> Block:
    if not (rows := working.rows):
        return Paragraph(f"Each row's weight is listed for tables of up to {MAX_LISTED_ROWS} rows.")

    def row(index: int) -> list[Cell]:
        y, h, *weights = (figures.item(index) for figures in rows)
        return [
            *weight_keys(schema, row_numbers, index),
            f"{y:+}",
            f"{h:+}",
            "right" if y == h else "wrong",
            *weights,
        ]

    keys = weight_headers(schema)
    return ReportTable(
        [*keys, "y", "h", "", "D", "D × exp", "new D"], rows.signs.size, row, len(keys)
    )
