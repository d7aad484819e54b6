"""Gradient boosting under `--explain`: the starting prediction, one round, and the final sum."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gdcli.boosting.losses import POISSON, SQUARED, GradientLoss
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.rounds import Round
from gdcli.boosting.working import MAX_LISTED_ROWS, NodeTrial, SlopeWorking, without_rounding
from gdcli.data.columns import Floats
from gdcli.trees.tree import LEAF, Tree
from gdcli.views.boost.rounds import MOST_NODES, node_origins, tree_blocks, vote_table
from gdcli.views.document import Block, Cell, Formulas, Heading, Paragraph, ReportTable
from gdcli.views.maths import equation, joined, maths, number, weighted_sum
from gdcli.views.model.rules import Wording
from gdcli.views.text import fixed


def start_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    plan, schema = result.plan, result.schema
    start = joined(", ", [number(score, precision) for score in result.ensemble.start])
    mean = "Σw·y / Σw" if result.table.weight else "Σy / n"
    first = maths(mean) if plan.start is None else number(plan.start, precision)
    yield Heading("The starting prediction")
    if plan.loss == SQUARED:
        origin = "the mean of the target y" if plan.start is None else "--start"
        yield Paragraph(
            f"Every row's prediction F starts at {origin}. The residual r is the downhill slope "
            "of half the squared error, so each round is a step of gradient descent."
        )
        sides = [first, start] if plan.start is None else [start]
        yield Formulas([equation(maths("F"), *sides), maths("r = y - F")])
        return
    if plan.loss == POISSON:
        meaning = "A row's score F is the logarithm of its prediction p"
        score, prediction, curvature = "ln(p)", "exp(F)", "p"
    elif schema.votes == 1:
        meaning = f"y is 1 for {schema.classes[1]}, or else 0. F is the log odds of that"
        score, prediction, curvature = "ln(p / (1 - p))", "1 / (1 + exp(-F))", "p × (1 - p)"
    else:
        meaning = "A row has a score F for each class, and y is 1 for its own class, or else 0"
        score, prediction, curvature = "ln(p)", "exp(F) / Σexp(F)", "p × (1 - p)"
    yield Paragraph(f"{meaning}. Every row starts from the same p.")
    yield Formulas([maths("p = {}", first), maths(f"F = {score} = {{}}", start)])
    yield Paragraph("In each round, r is the downhill slope of the loss, and c is its curvature.")
    yield Formulas([maths(f"p = {prediction}"), maths("r = y - p"), maths(f"c = {curvature}")])


def round_blocks(step: Round, result: TrainingResult, words: Wording) -> Iterator[Block]:
    tree, working, plan, precision = step.learner, step.working, result.plan, words.precision
    assert isinstance(tree, Tree)
    assert isinstance(working, SlopeWorking)
    if working.rows:
        yield _row_table(result, dict(zip("yFprc", working.rows[0], strict=True)))
    if working.trials and plan.loss == SQUARED and plan.depth == 1 and not plan.l2:
        yield from _least_squares_stump(tree, working, words)
    else:
        yield from _newton_tree(tree, working, result, words)
    formulas = [maths("new F = F + {} × h", number(step.alpha, precision))]
    if not plan.loss.has_classes:
        squares, total = ("Σw·r²", "Σw") if result.table.weight else ("Σr²", "n")
        sums = working.squared_errors[1], result.total_weight, step.train_error
        template = f"new RMSE = √({squares} / {total}) = √({{}} / {{}}) = {{}}"
        formulas.append(maths(template, *(number(figure, precision) for figure in sums)))
    yield Formulas(formulas)
    if working.rows:
        before, h, after = working.rows
        new = {"new F": after.scores, "new p": after.predictions, "new r": after.residuals}
        yield _row_table(result, {"F": before.scores, "h": h} | new)
    else:
        most = f"{MAX_LISTED_ROWS} rows"
        yield Paragraph(f"Each row's residual is listed for tables of up to {most}.")


def final_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    yield Heading("The final model")
    yield Paragraph("h1 is what round 1 gives the row, and so on.")
    starts = result.ensemble.start
    start = number(starts[0], precision) if len(starts) == 1 else maths("start")
    first, *others = weighted_sum("h", [step.alpha for step in result.rounds], precision)
    yield Formulas([maths("F(x) = {} + {}", start, first), *others])


def _row_table(result: TrainingResult, figures: Mapping[str, Floats]) -> Block:
    """Under the squared error, p is just F and c is 1."""
    omitted = ["p", "new p", "c"] * (result.plan.loss == SQUARED)
    return vote_table(result, (column for column in figures.items() if column[0] not in omitted))


def _least_squares_stump(stump: Tree, working: SlopeWorking, words: Wording) -> Iterator[Block]:
    """As the books on statistical learning put it."""
    yield Paragraph(
        "Each split gives each side the mean of its residuals, which leaves this squared error."
    )
    before = working.squared_errors[0]
    rows: list[list[Cell]] = []
    for question, sides in working.trials[0]:
        left = float(without_rounding(before - sides.merits.sum(), before))
        rows.append([words.condition(question), *sides.means[::-1, 0].tolist(), left])
    yield ReportTable.of(["Split", "mean r if so", "mean r if not", "squared error"], rows)
    yield Paragraph(f"The least error belongs to the stump h: {words.rule(stump)}")


def _newton_tree(
    tree: Tree, working: SlopeWorking, result: TrainingResult, words: Wording
) -> Iterator[Block]:
    """As XGBoost's tutorials put it."""
    plan, table, sums = result.plan, result.table, working.nodes
    assert isinstance(plan.loss, GradientLoss)
    signed = "Σw·r" if table.weight else "Σr"
    mass = ("Σw·c", "Σc", "Σw", "n")[2 * (plan.loss == SQUARED) + (not table.weight)]
    mass = f"({mass} + {plan.l2:g})" if plan.l2 else mass
    summed = ", added up over the classes" * (table.schema.votes > 1)
    yield Paragraph(
        f"A node's similarity is ({signed})²/{mass} over its rows{summed}. A split's gain is its "
        "two sides' similarity, less the node's own. Each node takes the split of most gain, and "
        f"a leaf gives {signed}/{mass}."
    )
    origins = node_origins(tree, words)
    for node, trials in working.trials.items():
        if node < MOST_NODES:
            similarity = fixed(sums.merits[node], words.precision)
            yield Paragraph(f"Node {node + 1} ({origins[node]}) has a similarity of {similarity}.")
            yield _gains(trials, sums.merits[node], words)
    figures = {"value": sums.means[:, 0]} if table.schema.votes == 1 else {}
    use = "Its values, times the rate, are added to each row's F."
    if np.abs(sums.means[tree.column == LEAF]).max() * plan.rate > plan.loss.most_move:
        use += f" A value is held back where it would move F by more than {plan.loss.most_move}."
    yield from tree_blocks(tree, figures | {"similarity": sums.merits}, words, use)


def _gains(trials: Sequence[NodeTrial], similarity: float, words: Wording) -> Block:
    rows: list[list[Cell]] = []
    for question, sides in trials:
        gain = float(without_rounding(sides.merits.sum() - similarity, similarity))
        rows.append([words.condition(question), *sides.merits[::-1].tolist(), gain])
    return ReportTable.of(["Split", "similarity if so", "similarity if not", "gain"], rows)
