"""The working of AdaBoost, from the starting weights to the final classifier."""

from collections.abc import Iterator

from gdcli.boosting.adaboost import LEAST_ERROR
from gdcli.boosting.learners.tree import Tree
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.steps import ClassStep
from gdcli.boosting.working.splits import MAX_LISTED_ROWS
from gdcli.boosting.working.weights import RowFigures, final_votes
from gdcli.views.boost.rounds import vote_table
from gdcli.views.boost.working.stumps import stump_blocks, verdict_on
from gdcli.views.boost.working.sums import MOST_TERMS, sum_of_learners
from gdcli.views.boost.working.trees import voting_tree_blocks
from gdcli.views.document import Block, Cell, Formulas, Heading, Maths, Paragraph
from gdcli.views.maths import maths, number, operand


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
