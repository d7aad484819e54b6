"""The working of boosted regression: the residuals, the split, and the new predictions."""

from collections.abc import Iterator

from gdcli.boosting.result import TrainingResult
from gdcli.boosting.steps import NumberStep
from gdcli.boosting.working.residuals import ResidualWorking
from gdcli.boosting.working.splits import MAX_LISTED_ROWS
from gdcli.views.boost.rounds import vote_table
from gdcli.views.boost.rules import condition, describe
from gdcli.views.boost.working.sums import sum_of_learners
from gdcli.views.boost.working.trees import residual_tree_blocks
from gdcli.views.document import Block, Cell, Formulas, Heading, Paragraph, ReportTable
from gdcli.views.maths import maths, number


def first_rounds(result: TrainingResult, precision: int) -> Iterator[Block]:
    yield Heading("The starting prediction")
    yield Paragraph(
        "Every row's prediction F starts at the mean of the target y. The residual r is the "
        "downhill slope of half the squared error, so each round is a step of gradient descent."
    )
    mean = "Σw·y / Σw" if result.table.weight else "Σy / n"
    start = number(result.ensemble.start, precision)
    yield Formulas([maths(f"F = {mean} = {{}}", start), maths("r = y - F")])
    for step in result.rounds:
        if not (isinstance(step, NumberStep) and step.working):
            break
        yield Heading(f"Round {step.number}")
        yield from _round(step, step.working, result, precision)


def final_model(result: TrainingResult, precision: int) -> Iterator[Block]:
    yield Heading("The final model")
    yield Paragraph("h1 is what round 1 gives the row, and so on.")
    start, rates = number(result.ensemble.start, precision), [s.alpha for s in result.rounds]
    yield Formulas(sum_of_learners("F(x) = {} + ", rates, "", precision, start))


def _round(
    step: NumberStep, working: ResidualWorking, result: TrainingResult, precision: int
) -> Iterator[Block]:
    table, rows = result.table, working.rows
    if rows:
        yield vote_table(result, ["y", "F", "r"], lambda i: [x.item(i) for x in rows[:3]])
    if working.trials:
        yield Paragraph(
            "Each split gives each side the mean of its residuals, which leaves this squared error."
        )
        trials: list[list[Cell]] = [
            [condition(question, table.schema, pairs=table.pairs), above, below, error]
            for question, below, above, error in working.trials
        ]
        yield ReportTable.of(["Split", "mean r if so", "mean r if not", "squared error"], trials)
        stump = describe(step.learner, table, precision)
        yield Paragraph(f"The least error belongs to the stump h: {stump}")
    else:
        yield from residual_tree_blocks(step.learner, working.nodes, table, precision)
    squares, total = ("Σw·r²", "Σw") if table.weight else ("Σr²", "n")
    figures = working.squared_error, result.total_weight, step.train_rmse
    yield Formulas(
        [
            maths("new F = F + {} × h", number(step.alpha, precision)),
            maths(
                f"new RMSE = √({squares} / {total}) = √({{}} / {{}}) = {{}}",
                *(number(figure, precision) for figure in figures),
            ),
        ]
    )
    if rows:
        shown = rows.before, rows.outputs, rows.after, rows.left
        yield vote_table(result, ["F", "h", "new F", "new r"], lambda i: [x.item(i) for x in shown])
    else:
        yield Paragraph(
            f"Each row's residual is listed for tables of up to {MAX_LISTED_ROWS} rows."
        )
