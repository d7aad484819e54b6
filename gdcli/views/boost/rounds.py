"""The table of rounds, and of the weights after each."""

from collections.abc import Callable, Iterator, Sequence

from gdcli.boosting.adaboost import AdaBoostRound
from gdcli.boosting.losses import Loss
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.rounds import Round
from gdcli.data.columns import Amount
from gdcli.views.document import Block, Cell, Heading, ReportTable
from gdcli.views.model.rules import describe


def round_figures(step: Round, loss: Loss, with_bound: bool = False) -> dict[str, Amount]:
    """By their headings. Errors are fractions while those last."""
    figures: dict[str, Amount | None] = {}
    if isinstance(step, AdaBoostRound):
        figures = {"error": step.exact_errors[0] if step.exact_errors else step.error}
        figures |= {"alpha": step.alpha} | (
            {"Z": step.z, "bound": step.bound} if with_bound else {}
        )
    figures[f"train {loss.measure}"] = (
        step.exact_errors[1] if step.exact_errors else step.train_error
    )
    figures[f"test {loss.measure}"] = step.test_error
    return {heading: figure for heading, figure in figures.items() if figure is not None}


def round_table(result: TrainingResult, precision: int) -> ReportTable:
    steps, is_explained = result.rounds, result.rounds[0].working is not None
    table, loss = result.table, result.plan.loss

    def row(index: int) -> list[Cell]:
        step = steps[index]
        words = describe(step.learner, table.schema, table.pairs, precision)
        return [step.number, words, *round_figures(step, loss, is_explained).values()]

    learner = "rule" if result.plan.depth == 1 else "tree"
    headers = ["Round", learner, *round_figures(steps[0], loss, is_explained)]
    return ReportTable(headers, len(steps), row)


def weight_blocks(result: TrainingResult) -> Iterator[Block]:
    weights = {str(step.number): step.weights for step in result.rounds if step.weights is not None}
    if weights:
        yield Heading("Weights after each round")
        yield vote_table(result, list(weights), lambda i: [w.item(i) for w in weights.values()])


def vote_table(
    result: TrainingResult, headers: Sequence[str], cells: Callable[[int], Sequence[Cell]]
) -> ReportTable:
    """A line for each training row, and with more than two classes for each of its classes.

    `cells` takes a place in a flattened [row, vote] array.
    """
    classes, votes = result.schema.classes, result.schema.votes
    keys = ["Row"] if votes == 1 else ["Row", "class"]

    def row(index: int) -> list[Cell]:
        place, vote = divmod(index, votes)
        named = [classes[vote]] if votes > 1 else []
        return [int(result.row_numbers[place]), *named, *cells(index)]

    return ReportTable([*keys, *headers], len(result.row_numbers) * votes, row, len(keys))
