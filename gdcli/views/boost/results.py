"""How training ended, and how good the model is."""

from collections.abc import Iterator
from statistics import stdev

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.evaluation.unseen import Evaluation
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.training import Training
from gdcli.errors import plural
from gdcli.views.document import Block, Cell, Conclusion, Facts, Heading, Paragraph, ReportTable
from gdcli.views.number_text import fixed

_MOST_IMPORTANT = 15


def baseline(data: Dataset) -> float:
    return data.share(data.labels != data.class_sizes().argmax())


def stop_message(training: Training) -> str:
    rounds = plural(len(training.rounds), "round")
    if not training.rounds:
        return (
            "No stump does better than chance, so there is no model. No one column says anything "
            "about the class on its own: check --target, or add a column that combines others."
        )
    return {
        "perfect": "One stump gets every row right. "
        "If that is too good, look for a column that gives the class away.",
        "fitted": f"Every training row is right after {rounds}.",
        "chance": f"After {rounds}, no further stump does better than chance.",
        "rounds": f"Stopped after {rounds}.{_trend(training)}",
    }[training.stop]


def error_facts(training: Training, precision: int) -> list[tuple[str, str]]:
    data, evaluation = training.data, training.evaluation
    if not training.rounds:
        return []
    commonest = data.classes[data.class_sizes().argmax()]

    def beside_baseline(error: float, guess: float) -> str:
        found, guessed = fixed(error, precision), fixed(guess, precision)
        return f"{found}, against {guessed} for always guessing {commonest}"

    facts = [("Train error", beside_baseline(training.rounds[-1].train_error, baseline(data)))]
    if evaluation:
        source = f"on {plural(evaluation.rows, 'unseen row')}"
        if folds := evaluation.fold_errors:
            ends = ", each at its own last round" * (len(evaluation.curve) > len(training.rounds))
            spread = fixed(stdev(folds), precision)
            source = f"mean of {len(folds)} folds{ends}; standard deviation {spread}"
        facts.append(
            ("Test error", f"{beside_baseline(evaluation.error, evaluation.baseline)} ({source})")
        )
    return facts


def result_line(training: Training, precision: int) -> str:
    errors = "".join(f" {label} {text}." for label, text in error_facts(training, precision))
    return f"Result: {training.stop}. {stop_message(training)}{errors}"


def result_blocks(training: Training, model: Ensemble, precision: int) -> Iterator[Block]:
    if (evaluation := training.evaluation) and training.rounds:
        yield Heading("Unseen rows: actual class down, predicted class across")
        yield _confusion(evaluation, training.data)
    importance = list(model.importance().items())
    if len(importance) > 1:
        features = model.schema.features
        rows: list[list[Cell]] = [
            [features[column].name, share] for column, share in importance[:_MOST_IMPORTANT]
        ]
        yield ReportTable.of(["Column", "importance"], rows)
        if len(importance) > _MOST_IMPORTANT:
            yield Paragraph(
                f"The model uses {plural(len(importance) - _MOST_IMPORTANT, 'more column')}."
            )
    if facts := error_facts(training, precision):
        yield Facts(facts)
    yield Conclusion(training.stop, stop_message(training), bool(training.rounds))


def _confusion(evaluation: Evaluation, data: Dataset) -> ReportTable:
    counts = evaluation.confusion if data.weights is not None else evaluation.confusion.astype(int)
    rows: list[list[Cell]] = [
        [name, *row, recall, precision]
        for name, row, recall, precision in zip(
            data.classes, counts.tolist(), evaluation.recall, evaluation.precision, strict=False
        )
    ]
    if counts[-1].any():
        rows.append(["(new class)", *counts[-1].tolist(), 0.0, float("nan")])
    return ReportTable.of(["Actual", *data.classes, "recall", "precision"], rows)


def _trend(training: Training) -> str:
    """The last round must beat every round before the last fifth."""
    evaluation = training.evaluation
    errors = [
        evaluation.error_after(r.number) if evaluation else r.train_error for r in training.rounds
    ]
    split = len(errors) - max(1, len(errors) // 5)
    if not split or not 0 < errors[-1] < min(errors[:split]):
        return ""
    return (
        f" The {'test' if evaluation else 'training'} error was still falling: try more --rounds."
    )
