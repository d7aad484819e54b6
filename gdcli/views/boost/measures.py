"""How good the model is, beside what guessing would achieve."""

from collections.abc import Iterator
from statistics import stdev

from gdcli.boosting.evaluation.classification import ClassEvaluation
from gdcli.boosting.evaluation.regression import NumberEvaluation
from gdcli.boosting.result import Evaluation, TrainingResult
from gdcli.errors import plural
from gdcli.views.document import Block, Cell, Heading, ReportTable
from gdcli.views.number_text import fixed

Fact = tuple[str, str]


def guess_of(result: TrainingResult) -> str:
    """What one would say of every row with no model."""
    seen = result.seen
    return result.schema.classes[seen.guess] if isinstance(seen, ClassEvaluation) else "the mean"


def measure_facts(result: TrainingResult, precision: int) -> list[Fact]:
    seen, unseen = result.seen, result.unseen
    loss = "error" if result.schema.classes else "RMSE"

    def beside_guessing(found: float, evaluation: Evaluation) -> str:
        ours, guessed = fixed(found, precision), fixed(evaluation.baseline, precision)
        return f"{ours}, against {guessed} for always guessing {guess_of(result)}"

    assert result.train_loss is not None
    facts = _labelled([(f"Train {loss}", beside_guessing(result.train_loss, seen))], seen)
    if unseen:
        tested = f"{beside_guessing(unseen.loss, unseen)} ({_source(result, unseen, precision)})"
        more = _more_facts(unseen, result, precision)
        facts += _labelled([(f"Test {loss}", tested), *more], unseen)
    return _cutoff_facts(result) + facts


def confusion_blocks(result: TrainingResult) -> Iterator[Block]:
    unseen, classes = result.unseen, result.schema.classes
    if not isinstance(unseen, ClassEvaluation):
        return
    counts = unseen.confusion if unseen.is_weighted else unseen.confusion.astype(int)
    rows: list[list[Cell]] = [
        [name, *row, recall, precision]
        for name, row, recall, precision in zip(
            classes, counts.tolist(), unseen.recall, unseen.precision, strict=False
        )
    ]
    if counts[-1].any():
        rows.append(["(new class)", *counts[-1].tolist(), 0.0, float("nan")])
    by_weight = ", by weight" * unseen.is_weighted
    yield Heading(f"Unseen rows{by_weight}: actual class down, predicted class across")
    yield ReportTable.of(["Actual", *classes, "recall", "precision"], rows)


def _labelled(facts: list[Fact], evaluation: Evaluation) -> list[Fact]:
    return [(label + ", weighted" * evaluation.is_weighted, text) for label, text in facts]


def _source(result: TrainingResult, unseen: Evaluation, precision: int) -> str:
    if not (folds := unseen.fold_losses):
        return f"on {plural(unseen.rows, 'unseen row')}"
    source = f"{'mean of' if result.schema.classes else 'over'} {len(folds)} folds"
    if result.candidates:
        source += ", each with its own choice"
    elif len(unseen.curve) > len(result.rounds):
        source += ", each at its own last round"
    return f"{source}; standard deviation {fixed(stdev(folds), precision)}"


def _more_facts(unseen: Evaluation, result: TrainingResult, precision: int) -> Iterator[Fact]:
    if isinstance(unseen, NumberEvaluation):
        yield "Test R²", fixed(unseen.r_squared, precision)
        yield "Test MAE", fixed(unseen.mean_absolute_error, precision)
        return

    def against(found: float, guessed: float) -> str:
        return f"{fixed(found, precision)}, against {fixed(guessed, precision)} for guessing"

    if result.ensemble.cutoff:
        yield "Balanced accuracy", against(unseen.balanced_accuracy, 0.5)
    if ranking := unseen.ranking:
        yield "AUC", against(ranking.auc, 0.5)
        yield "Average precision", against(ranking.average_precision, ranking.positive_share)
    if unseen.log_loss is not None:
        yield "Log loss", fixed(unseen.log_loss, precision)


def _cutoff_facts(result: TrainingResult) -> list[Fact]:
    if (cutoff := result.ensemble.cutoff) is None:
        return []
    chosen = ", chosen for balanced accuracy" * (result.boosting.cutoff == "auto")
    meaning = f"{result.schema.classes[1]} from this probability up"
    return [("Cutoff", f"{cutoff}{chosen}: {meaning} (the table of rounds uses 0.5)")]
