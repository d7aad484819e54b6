"""The working of AdaBoost, from the starting weights to the final classifier."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from gdcli.boosting.adaboost import LEAST_ERROR
from gdcli.boosting.result import TableSummary, TrainingResult
from gdcli.boosting.steps import ClassStep, NumberStep
from gdcli.boosting.working import (
    MAX_LISTED_ROWS,
    NodeSums,
    ResidualWorking,
    RowFigures,
    StumpTrial,
    WeightWorking,
    final_votes,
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
    Maths,
    Paragraph,
    Preformatted,
    ReportTable,
)
from gdcli.views.maths import indexed, joined, maths, number, operand
from gdcli.views.model.report import tree_lines
from gdcli.views.model.rules import condition, describe, rule

# How a round's stump was chosen: every split that was tried, then the best one row by row.


MAX_NAMED_ROWS = 30  # longer lists of wrong rows would bury the errors


def stump_blocks(
    stump: Stump, working: WeightWorking, result: TrainingResult, precision: int
) -> Iterator[Block]:
    schema, pairs = result.schema, result.table.pairs
    yield from _trials(working, result)
    if working.rows and working.chosen and schema.votes == 1 and stump.question.column is not None:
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


# The final model, written out as a sum of its weak learners.


MOST_TERMS = 50
_TERMS_PER_LINE = 5


def sum_of_learners(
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


# How a round's tree was grown: the sums at each node, and then the tree as rules.


_MOST_NODES = 63  # five levels of questions


def voting_tree_blocks(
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
    yield from _tree_blocks(tree, figures | {"merit": sums.merits}, table, precision)


def residual_tree_blocks(
    tree: Tree, sums: NodeSums, table: TableSummary, precision: int
) -> Iterator[Block]:
    merit = "(Σw·r)²/Σw" if table.weight else "(Σr)²/n"
    yield Paragraph(
        f"A node's merit is {merit} over its rows. Each node takes the split whose two sides have "
        "the most merit together, which leaves the least squared error. A leaf gives its mean r."
    )
    figures = {"mean r": sums.means[:, 0], "merit": sums.merits}
    yield from _tree_blocks(tree, figures, table, precision)


def _tree_blocks(
    tree: Tree, figures: Mapping[str, Floats], table: TableSummary, precision: int
) -> Iterator[Block]:
    origins = ["all rows"]
    for node in (node for node, column in enumerate(tree.column) if column != LEAF):
        sides = (
            condition(tree.question(node), table.schema, a, table.pairs) for a in (False, True)
        )
        origins += [f"node {node + 1}, {side}" for side in sides]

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
    yield Paragraph(
        "Its error ε is the weight of the votes that it gets wrong."
        if table.schema.classes
        else "Its values, times the rate, are added to the predictions."
    )


def first_rounds(result: TrainingResult, precision: int) -> Iterator[Block]:
    yield Heading("The starting weights")
    yield from _starting_weights(result, precision)
    for step in result.rounds:
        if not (isinstance(step, ClassStep) and (working := step.working)):
            break
        yield Heading(f"Round {step.number}")
        if isinstance(step.learner, Tree):
            assert working.nodes
            yield from voting_tree_blocks(step.learner, working.nodes, result.table, precision)
        else:
            yield from stump_blocks(step.learner, working, result, precision)
        yield Formulas(_formulas(step, result.plan.rate, precision))
        if working.rows:
            yield _weights(working.rows, result)
        else:
            yield Paragraph(
                f"Each row's weight is listed for tables of up to {MAX_LISTED_ROWS} rows."
            )


def final_model(result: TrainingResult, precision: int) -> Iterator[Block]:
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
        yield Formulas(sum_of_learners("H(x) = sign(", alphas, ")", precision))
    else:
        yield Paragraph(
            "Each class has a score, in which h1 is round 1's vote on that class. "
            "H(x) is the class with the highest score."
        )
        yield Formulas(sum_of_learners("score = ", alphas, "", precision))
    if result.seen.rows <= MAX_LISTED_ROWS:
        yield _final_votes(result)
    else:
        yield Paragraph("gdcli predict --why gives each row's score.")


def _starting_weights(result: TrainingResult, precision: int) -> Iterator[Block]:
    count = result.seen.rows
    if result.table.weight:
        yield Paragraph("Each row starts with its share of the given weights w.")
        yield Formulas([maths("D = w / Σw = w / {}", number(result.total_weight, precision))])
    elif result.boosting.fractions:
        yield Formulas([maths("D = 1/m = 1/{}", number(count))])
    else:
        yield Formulas([maths("D = 1/m = 1/{} = {}", number(count), number(1 / count, precision))])
    if result.schema.votes > 1:
        yield Paragraph(
            "A row has a weight for each class: half of D on its own, where y = +1, "
            "and the rest shared among the others, where y = -1."
        )


def _formulas(step: ClassStep, rate: float, precision: int) -> list[Maths]:
    error = step.errors[0]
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
        return [f"{y:+}", f"{h:+}", verdict_on(y, h), *weights]

    return vote_table(result, ["y", "h", "", "D", "D × exp", "new D"], cells)


def _final_votes(result: TrainingResult) -> Block:
    final = final_votes(result.sample, result.ensemble.terms)
    votes = final.votes if len(final.votes) <= MOST_TERMS else []

    def cells(index: int) -> list[Cell]:
        y, winner = final.signs.item(index), final.winners.item(index)
        cast = (f"{vote.item(index):+}" for vote in votes)
        return [f"{y:+}", *cast, final.scores.item(index), f"{winner:+}", verdict_on(y, winner)]

    rounds = (f"h{number + 1}" for number in range(len(votes)))
    return vote_table(result, ["y", *rounds, "score", "H", ""], cells)


# The working of boosted regression: the residuals, the split, and the new predictions.


def first_regression_rounds(result: TrainingResult, precision: int) -> Iterator[Block]:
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


def final_regression_model(result: TrainingResult, precision: int) -> Iterator[Block]:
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
