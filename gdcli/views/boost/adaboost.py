"""AdaBoost under `--explain`: the starting weights, one round, and the final classifier."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.adaboost import LEAST_ERROR, AdaBoostRound
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.rounds import Round
from gdcli.boosting.working import MAX_LISTED_ROWS, NodeSums, StumpTrial, WeightWorking, final_votes
from gdcli.data.columns import Column, Integers, Mask, NumberColumn
from gdcli.trees.tree import Signs, Tree
from gdcli.views.boost.rounds import tree_blocks, vote_table
from gdcli.views.document import Block, Cell, Formulas, Heading, Paragraph, ReportTable
from gdcli.views.maths import MOST_TERMS, equation, maths, number, operand, weighted_sum
from gdcli.views.model.rules import Wording
from gdcli.views.text import Maths

_MOST_NAMED_ROWS = 30  # longer lists of wrong rows would bury the errors


def start_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    yield Heading("The starting weights")
    count = result.seen.rows
    if result.table.weight:
        yield Paragraph("Each row starts with its share of the given weights w.")
        yield Formulas([maths("D = w / Σw = w / {}", number(result.total_weight, precision))])
    elif result.options.fractions:
        yield Formulas([maths("D = 1/m = 1/{}", number(count))])
    else:
        yield Formulas([maths("D = 1/m = 1/{} = {}", number(count), number(1 / count, precision))])
    if result.schema.votes > 1:
        yield Paragraph(
            "A row has a weight for each class: half of D on its own, where y = +1, "
            "and the rest shared among the others, where y = -1."
        )


def round_blocks(step: Round, result: TrainingResult, words: Wording) -> Iterator[Block]:
    working = step.working
    assert isinstance(step, AdaBoostRound)
    assert isinstance(working, WeightWorking)
    if isinstance(step.learner, Tree):
        assert working.nodes
        yield from _voting_tree_blocks(step.learner, working.nodes, words)
    else:
        yield from _trial_blocks(working, result.row_numbers, words)
        yield from _polarity_blocks(working, result, words)
        yield Paragraph(f"The least error belongs to the stump h: {words.rule(step.learner)}")
    yield Formulas(_formulas(step, result.plan.rate, words.precision))
    if working.rows:
        y, h, *weights = working.rows
        updates = zip(["D", "D × exp", "new D"], weights, strict=True)
        yield vote_table(result, [("y", _signed(y)), *_marked("h", h, y), *updates])
    else:
        yield Paragraph(f"Each row's weight is listed for tables of up to {MAX_LISTED_ROWS} rows.")


def final_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    classes = result.schema.classes
    product = "the product of each Z so far"
    if len(classes) > 2:
        product = f"the square root of {len(classes) - 1} times {product}"
    yield Paragraph(f"The bound is {product}. The training error cannot pass it.")
    yield Heading("The final classifier")
    lines = weighted_sum("h", [step.alpha for step in result.rounds], precision)
    if len(classes) == 2:
        yield Paragraph(
            "The sum is a row's score, and h1 is the vote of round 1. A score of 0 or more "
            f"gives +1, which means {classes[1]}, and -1 means {classes[0]}."
        )
        lines[0] = maths("H(x) = sign({}", lines[0])
        lines[-1] = maths("{})", lines[-1])
    else:
        yield Paragraph(
            "Each class has a score, in which h1 is round 1's vote on that class. "
            "H(x) is the class with the highest score."
        )
        lines[0] = maths("score = {}", lines[0])
    yield Formulas(lines)
    if result.seen.rows > MAX_LISTED_ROWS:
        yield Paragraph("gdcli predict --why gives each row's score.")
        return
    y, votes, scores, winners = final_votes(result.sample, result.ensemble.terms)
    cast = [(f"h{n}", _signed(h)) for n, h in enumerate(votes, 1) if len(votes) <= MOST_TERMS]
    columns = [("y", _signed(y)), *cast, ("score", scores), *_marked("H", winners, y)]
    yield vote_table(result, columns)


def _signed(votes: Signs) -> NDArray[Any]:
    return np.where(votes > 0, "+1", "-1")


def _marked(header: str, votes: Signs, y: Signs) -> list[tuple[str, NDArray[Any]]]:
    """A column of votes, and one that says which are right."""
    return [(header, _signed(votes)), ("", np.where(votes == y, "right", "wrong"))]


def _trial_blocks(working: WeightWorking, numbers: Integers, words: Wording) -> Iterator[Block]:
    scope = "each split" if working.lists_every_split else "the best split of each column"
    schema, names_rows = words.schema, len(numbers) <= _MOST_NAMED_ROWS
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
        stump = trial.stump
        name = words.condition(stump.question) if schema.votes == 1 else words.rule(stump)
        cells: list[Cell] = [name, trial.error, trial.opposite]
        if names_rows and trial.wrong is not None:
            wrong = trial.wrong.sum(axis=1) > 0
            cells += [_spans(numbers, rows) for rows in [wrong, ~wrong][: len(headers) - 3]]
        return cells

    yield ReportTable.of(headers, map(row, working.trials))


def _polarity_blocks(
    working: WeightWorking, result: TrainingResult, words: Wording
) -> Iterator[Block]:
    chosen, rows = working.chosen, working.rows
    if not (chosen and rows and words.schema.votes == 1):
        return
    if (question := chosen.stump.question).column is None:
        return
    split, column = words.condition(question), result.sample.columns[question.column]
    yield Paragraph(f"The best split is {split}. Here are both its polarities, row by row.")
    y, h = rows.signs, chosen.stump.predict(result.sample.columns)
    cells = np.array([_cell(column, row) for row in range(len(y))], object)
    given = [(column.name, cells), ("y", _signed(y)), ("D", rows.before)]
    yield vote_table(result, [*given, *_marked("h at +1", h, y), *_marked("h at -1", -h, y)])
    yield Paragraph("Each error is the sum of D over its wrong rows.")
    plus, minus = (number(error, words.precision) for error in (chosen.error, chosen.opposite))
    yield Formulas([maths("polarity +1,  ε = {}", plus), maths("polarity -1,  ε = {}", minus)])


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


def _voting_tree_blocks(tree: Tree, sums: NodeSums, words: Wording) -> Iterator[Block]:
    figures = {"ΣD": sums.mass.sum(axis=1)}
    if words.schema.votes == 1:
        figures["ΣD·y"] = sums.signed[:, 0]
        merit, leaves = "(ΣD·y)²/ΣD over its rows", "A leaf votes as the sign of ΣD·y."
    else:
        merit = "(ΣD·y)²/ΣD over its rows, added up over the classes"
        leaves = "A leaf votes for each class as the sign of that class's ΣD·y."
    yield Paragraph(
        f"A node's merit is {merit}. Each node takes the split whose two sides have the most "
        f"merit together, which is the least Gini impurity. {leaves}"
    )
    use = "Its error ε is the weight of the votes that it gets wrong."
    yield from tree_blocks(tree, figures | {"merit": sums.merits}, words, use)


def _formulas(step: AdaBoostRound, rate: float, precision: int) -> list[Maths]:
    error = step.exact_errors[0] if step.exact_errors else step.error
    lines = [maths("ε = {}", number(error, precision))]
    if error < LEAST_ERROR:
        lines.append(maths("which counts as ε = {}", number(LEAST_ERROR)))
    factor = "" if rate == 1 else f"{rate:g} × "
    used, alpha = operand(max(error, LEAST_ERROR), precision), number(step.alpha, precision)
    shrink, grow, z = (number(x, precision) for x in (step.shrink, step.grow, step.z))
    formula = f"{factor}1/2 × ln((1 - {{0}}) / {{0}})"
    lines += [
        equation(maths("α"), maths(formula, maths("ε")), maths(formula, used), alpha),
        maths("new D = D × exp(-α × y × h) / Z"),
        maths("right rows,  exp(-{}) = {}", alpha, shrink),
        maths("wrong rows,  exp({}) = {}", alpha, grow),
        maths("Z = (1 - {0}) × {1} + {0} × {2} = {3}", operand(error, precision), shrink, grow, z),
    ]
    if step.exact_errors and error:
        right, wrong = operand(2 * (1 - error)), operand(2 * error)
        lines.append(maths("right rows,  new D = D / (2 × (1 - ε)) = D / {}", right))
        lines.append(maths("wrong rows,  new D = D / (2 × ε) = D / {}", wrong))
    return lines
