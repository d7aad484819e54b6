"""The working of boosting under `--explain`: the start, the first rounds, and the final model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile

import numpy as np

from gdcli.boosting.adaboost import LEAST_ERROR, AdaBoostRound
from gdcli.boosting.losses import ADABOOST, POISSON, SQUARED, GradientLoss
from gdcli.boosting.preparation import TableSummary
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.rounds import Round
from gdcli.boosting.working import (
    MAX_LISTED_ROWS,
    NodeSums,
    NodeTrial,
    RowFigures,
    SlopeWorking,
    StumpTrial,
    WeightWorking,
    final_votes,
    without_rounding,
)
from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn
from gdcli.errors import plural
from gdcli.trees.tree import LEAF, Stump, Tree
from gdcli.views.boost.rounds import vote_table
from gdcli.views.document import (
    Block,
    Cell,
    Formulas,
    Heading,
    Paragraph,
    Preformatted,
    ReportTable,
)
from gdcli.views.maths import indexed, joined, maths, number, operand
from gdcli.views.model.report import tree_lines
from gdcli.views.model.rules import condition, describe, rule
from gdcli.views.text import Maths, fixed

MAX_NAMED_ROWS = 30  # longer lists of wrong rows would bury the errors
MOST_TERMS = 50
_TERMS_PER_LINE = 5
_MOST_NODES = 63  # five levels of questions


def first_rounds(result: TrainingResult, precision: int) -> Iterator[Block]:
    start = _starting_weights if result.plan.loss == ADABOOST else _starting_scores
    yield from start(result, precision)
    for step in takewhile(lambda step: step.working, result.rounds):
        yield Heading(f"Round {step.number}")
        if isinstance(step.working, SlopeWorking):
            yield from _gradient_round(step, step.working, result, precision)
        elif isinstance(step.working, WeightWorking) and isinstance(step, AdaBoostRound):
            yield from _adaboost_round(step, step.working, result, precision)


def final_model(result: TrainingResult, precision: int) -> Iterator[Block]:
    final = _final_classifier if result.plan.loss == ADABOOST else _final_sum
    return final(result, precision)


def _stump_blocks(
    stump: Stump, working: WeightWorking, result: TrainingResult, precision: int
) -> Iterator[Block]:
    schema, pairs = result.schema, result.table.pairs
    yield from _trials(working, result)
    if working.rows and working.chosen and schema.votes == 1 and stump.question.column is not None:
        yield from _polarities(working.chosen, working.rows, result, precision)
    yield Paragraph(f"The least error belongs to the stump h: {rule(stump, schema, pairs)}")


def _verdict_on(y: float, h: float) -> str:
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
            name = condition(trial.stump.question, schema, pairs=pairs)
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
    assert stump.question.column is not None
    assert wrong is not None
    column = result.sample.columns[stump.question.column]
    split = condition(stump.question, result.schema, pairs=result.table.pairs)
    yield Paragraph(f"The best split is {split}. Here are both its polarities, row by row.")

    def cells(index: int) -> list[Cell]:
        y = rows.signs.item(index)
        h = -y if wrong.item(index) else y
        both = f"{h:+}", _verdict_on(y, h), f"{-h:+}", _verdict_on(y, -h)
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


def _sum_of_learners(
    opening: str, alphas: Sequence[float], closing: str, precision: int, *fields: Maths
) -> list[Maths]:
    """`opening` is a template for `fields`. A long sum skips to its last term."""

    def term(place: int) -> Maths:
        learner = indexed("h", place + 1)
        alpha = number(alphas[place], precision)
        return learner if alphas[place] == 1 else maths("{}·{}", alpha, learner)

    if len(alphas) <= MOST_TERMS:
        terms = [term(place) for place in range(len(alphas))]
    else:
        terms = [*map(term, range(3)), maths("..."), term(len(alphas) - 1)]
    starts = range(0, len(terms), _TERMS_PER_LINE)
    first, *others = (joined(" + ", terms[at : at + _TERMS_PER_LINE]) for at in starts)
    lines = [maths(opening + "{}", *fields, first), *(maths("+ {}", line) for line in others)]
    return [*lines[:-1], maths("{}" + closing, lines[-1])]


def _voting_tree_blocks(
    tree: Tree, sums: NodeSums, table: TableSummary, precision: int
) -> Iterator[Block]:
    figures = {"ΣD": sums.mass.sum(axis=1)}
    if table.schema.votes == 1:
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
    yield from _tree_blocks(tree, figures | {"merit": sums.merits}, table, precision, use)


def _origins(tree: Tree, table: TableSummary) -> list[str]:
    """Which rows each node holds."""
    origins = ["all rows"]
    for node in (node for node, column in enumerate(tree.column) if column != LEAF):
        sides = (
            condition(tree.question(node), table.schema, a, table.pairs) for a in (False, True)
        )
        origins += [f"node {node + 1}, {side}" for side in sides]
    return origins


def _tree_blocks(
    tree: Tree, figures: Mapping[str, Floats], table: TableSummary, precision: int, use: str
) -> Iterator[Block]:
    origins = _origins(tree, table)

    def row(node: int) -> list[Cell]:
        leaf = "leaf" if tree.column[node] == LEAF else ""
        numbers = (float(values[node]) for values in figures.values())
        return [node + 1, origins[node], int(tree.node_sizes[node]), *numbers, leaf]

    yield ReportTable(["Node", "holds", "rows", *figures, ""], min(len(origins), _MOST_NODES), row)
    if len(origins) > _MOST_NODES:
        more = plural(len(origins) - _MOST_NODES, "more node")
        yield Paragraph(f"The tree h has {more}. gdcli show prints a saved model's trees whole.")
        return
    yield Paragraph("The tree h:")
    yield Preformatted(list(tree_lines(tree, table.schema, precision, table.pairs)))
    yield Paragraph(use)


def _adaboost_round(
    step: AdaBoostRound, working: WeightWorking, result: TrainingResult, precision: int
) -> Iterator[Block]:
    if isinstance(step.learner, Tree):
        assert working.nodes
        yield from _voting_tree_blocks(step.learner, working.nodes, result.table, precision)
    else:
        yield from _stump_blocks(step.learner, working, result, precision)
    yield Formulas(_formulas(step, result.plan.rate, precision))
    if working.rows:
        yield _weights(working.rows, result)
    else:
        yield Paragraph(f"Each row's weight is listed for tables of up to {MAX_LISTED_ROWS} rows.")


def _final_classifier(result: TrainingResult, precision: int) -> Iterator[Block]:
    classes, alphas = result.schema.classes, [step.alpha for step in result.rounds]
    product = "the product of each Z so far"
    if len(classes) > 2:
        product = f"the square root of {len(classes) - 1} times {product}"
    yield Paragraph(f"The bound is {product}. The training error cannot pass it.")
    yield Heading("The final classifier")
    if len(classes) == 2:
        yield Paragraph(
            "The sum is a row's score, and h1 is the vote of round 1. A score of 0 or more "
            f"gives +1, which means {classes[1]}, and -1 means {classes[0]}."
        )
        yield Formulas(_sum_of_learners("H(x) = sign(", alphas, ")", precision))
    else:
        yield Paragraph(
            "Each class has a score, in which h1 is round 1's vote on that class. "
            "H(x) is the class with the highest score."
        )
        yield Formulas(_sum_of_learners("score = ", alphas, "", precision))
    if result.seen.rows <= MAX_LISTED_ROWS:
        yield _final_votes(result)
    else:
        yield Paragraph("gdcli predict --why gives each row's score.")


def _starting_weights(result: TrainingResult, precision: int) -> Iterator[Block]:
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


def _formulas(step: AdaBoostRound, rate: float, precision: int) -> list[Maths]:
    error = step.exact_errors[0] if step.exact_errors else step.error
    lines = [maths("ε = {}", number(error, precision))]
    if error < LEAST_ERROR:
        lines.append(maths("which counts as ε = {}", number(LEAST_ERROR)))
    factor = "" if rate == 1 else f"{rate:g} × "
    used, alpha = operand(max(error, LEAST_ERROR), precision), number(step.alpha, precision)
    shrink, grow, total = (number(x, precision) for x in (step.shrink, step.grow, step.z))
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


def _weights(rows: RowFigures, result: TrainingResult) -> Block:
    def cells(index: int) -> list[Cell]:
        y, h, *weights = (figures.item(index) for figures in rows)
        return [f"{y:+}", f"{h:+}", _verdict_on(y, h), *weights]

    return vote_table(result, ["y", "h", "", "D", "D × exp", "new D"], cells)


def _final_votes(result: TrainingResult) -> Block:
    final = final_votes(result.sample, result.ensemble.terms)
    votes = final.votes if len(final.votes) <= MOST_TERMS else []

    def cells(index: int) -> list[Cell]:
        y, winner = final.signs.item(index), final.winners.item(index)
        cast = (f"{vote.item(index):+}" for vote in votes)
        return [f"{y:+}", *cast, final.scores.item(index), f"{winner:+}", _verdict_on(y, winner)]

    rounds = (f"h{number + 1}" for number in range(len(votes)))
    return vote_table(result, ["y", *rounds, "score", "H", ""], cells)


def _starting_scores(result: TrainingResult, precision: int) -> Iterator[Block]:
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
        beginning = (
            maths("F = {} = {}", first, start) if plan.start is None else maths("F = {}", start)
        )
        yield Formulas([beginning, maths("r = y - F")])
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


def _gradient_round(
    step: Round, working: SlopeWorking, result: TrainingResult, precision: int
) -> Iterator[Block]:
    plan, table = result.plan, result.table
    if working.rows:
        before = working.rows[0]
        figures = dict(zip(["y", "F", "p", "r", "c"], before, strict=True))
        yield _row_table(result, figures, omitted=["p", "c"] * (plan.loss == SQUARED))
    if working.trials and plan.loss == SQUARED and plan.depth == 1 and not plan.l2:
        yield from _least_squares_stump(step, working, table, precision)
    else:
        yield from _newton_tree(step, working, result, precision)
    formulas = [maths("new F = F + {} × h", number(step.alpha, precision))]
    if not plan.loss.has_classes:
        squares, total = ("Σw·r²", "Σw") if table.weight else ("Σr²", "n")
        sums = working.squared_errors[1], result.total_weight, step.train_error
        template = f"new RMSE = √({squares} / {total}) = √({{}} / {{}}) = {{}}"
        formulas.append(maths(template, *(number(figure, precision) for figure in sums)))
    yield Formulas(formulas)
    if not working.rows:
        yield Paragraph(
            f"Each row's residual is listed for tables of up to {MAX_LISTED_ROWS} rows."
        )
        return
    before, outputs, after = working.rows
    figures = {"F": before.scores, "h": outputs, "new F": after.scores}
    figures |= {"new p": after.predictions, "new r": after.residuals}
    yield _row_table(result, figures, omitted=["new p"] * (plan.loss == SQUARED))


def _row_table(
    result: TrainingResult, figures: Mapping[str, Floats], omitted: Sequence[str]
) -> Block:
    headers = [header for header in figures if header not in omitted]
    return vote_table(result, headers, lambda i: [figures[header].item(i) for header in headers])


def _least_squares_stump(
    step: Round, working: SlopeWorking, table: TableSummary, precision: int
) -> Iterator[Block]:
    """As the books on statistical learning put it."""
    yield Paragraph(
        "Each split gives each side the mean of its residuals, which leaves this squared error."
    )
    before = working.squared_errors[0]
    rows: list[list[Cell]] = [
        [
            condition(question, table.schema, pairs=table.pairs),
            *sides.means[::-1, 0].tolist(),
            float(without_rounding(before - sides.merits.sum(), before)),
        ]
        for question, sides in working.trials[0]
    ]
    yield ReportTable.of(["Split", "mean r if so", "mean r if not", "squared error"], rows)
    stump = describe(step.learner, table.schema, table.pairs, precision)
    yield Paragraph(f"The least error belongs to the stump h: {stump}")


def _newton_tree(
    step: Round, working: SlopeWorking, result: TrainingResult, precision: int
) -> Iterator[Block]:
    """As XGBoost's tutorials put it."""
    tree, plan, table, sums = step.learner, result.plan, result.table, working.nodes
    assert isinstance(tree, Tree)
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
    origins = _origins(tree, table)
    for node, trials in working.trials.items():
        if node < _MOST_NODES:
            similarity = fixed(sums.merits[node], precision)
            yield Paragraph(f"Node {node + 1} ({origins[node]}) has a similarity of {similarity}.")
            yield _gains(trials, sums.merits[node], table)
    figures = {"value": sums.means[:, 0]} if table.schema.votes == 1 else {}
    use = "Its values, times the rate, are added to each row's F."
    if np.abs(sums.means[tree.column == LEAF]).max() * plan.rate > plan.loss.most_move:
        use += f" A value is held back where it would move F by more than {plan.loss.most_move}."
    yield from _tree_blocks(tree, figures | {"similarity": sums.merits}, table, precision, use)


def _gains(trials: Sequence[NodeTrial], similarity: float, table: TableSummary) -> Block:
    rows: list[list[Cell]] = [
        [
            condition(question, table.schema, pairs=table.pairs),
            *sides.merits[::-1].tolist(),
            float(without_rounding(sides.merits.sum() - similarity, similarity)),
        ]
        for question, sides in trials
    ]
    return ReportTable.of(["Split", "similarity if so", "similarity if not", "gain"], rows)


def _final_sum(result: TrainingResult, precision: int) -> Iterator[Block]:
    yield Heading("The final model")
    yield Paragraph("h1 is what round 1 gives the row, and so on.")
    starts, rates = result.ensemble.start, [step.alpha for step in result.rounds]
    start = number(starts[0], precision) if len(starts) == 1 else maths("start")
    yield Formulas(_sum_of_learners("F(x) = {} + ", rates, "", precision, start))
