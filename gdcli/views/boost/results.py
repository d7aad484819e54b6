"""How training ended, and how good the model is."""

from collections.abc import Iterator
from statistics import stdev

from gdcli.boosting.booster import Stop
from gdcli.boosting.evaluation.classification import ClassEvaluation
from gdcli.boosting.result import TrainingResult
from gdcli.errors import plural
from gdcli.views.document import Block, Cell, Conclusion, Facts, Heading, Paragraph, ReportTable
from gdcli.views.number_text import fixed

_MOST_IMPORTANT = 15


def stop_message(result: TrainingResult) -> str:
    rounds = plural(len(result.rounds), "round")
    if not result.rounds:
        return (
            "No stump does better than chance, so there is no model. No one column says anything "
            "about the class on its own: check --target, or add a column that combines others."
        )
    return {
        Stop.PERFECT: "One stump gets every row right. "
        "If that is too good, look for a column that gives the class away.",
        Stop.FITTED: f"Every training row is right after {rounds}.",
        Stop.CHANCE: f"After {rounds}, no further stump does better than chance.",
        Stop.ROUNDS: f"Stopped after {rounds}.{_trend(result)}",
    }[result.stop]


def error_facts(result: TrainingResult, precision: int) -> list[tuple[str, str]]:
    evaluation = result.unseen
    if not result.rounds:
        return []
    commonest = result.schema.classes[result.seen.guess]

    def beside_baseline(error: float, guess: float) -> str:
        found, guessed = fixed(error, precision), fixed(guess, precision)
        return f"{found}, against {guessed} for always guessing {commonest}"

    facts = [("Train error", beside_baseline(result.rounds[-1].train_error, result.seen.baseline))]
    if evaluation:
        source = f"on {plural(evaluation.rows, 'unseen row')}"
        if folds := evaluation.fold_errors:
            ends = ", each at its own last round" * (len(evaluation.curve) > len(result.rounds))
            spread = fixed(stdev(folds), precision)
            source = f"mean of {len(folds)} folds{ends}; standard deviation {spread}"
        facts.append(
            ("Test error", f"{beside_baseline(evaluation.error, evaluation.baseline)} ({source})")
        )
    return facts


def result_line(result: TrainingResult, precision: int) -> str:
    errors = "".join(f" {label} {text}." for label, text in error_facts(result, precision))
    return f"Result: {result.stop}. {stop_message(result)}{errors}"


def result_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    if (evaluation := result.unseen) and result.rounds:
        yield Heading("Unseen rows: actual class down, predicted class across")
        yield _confusion(evaluation, result)
    importance = list(result.ensemble.importance().items())
    if len(importance) > 1:
        features = result.schema.features
        rows: list[list[Cell]] = [
            [features[column].name, share] for column, share in importance[:_MOST_IMPORTANT]
        ]
        yield ReportTable.of(["Column", "importance"], rows)
        if len(importance) > _MOST_IMPORTANT:
            yield Paragraph(
                f"The model uses {plural(len(importance) - _MOST_IMPORTANT, 'more column')}."
            )
    if facts := error_facts(result, precision):
        yield Facts(facts)
    yield Conclusion(result.stop, stop_message(result), bool(result.rounds))


def _confusion(evaluation: ClassEvaluation, result: TrainingResult) -> ReportTable:
    counts = evaluation.confusion if result.table.weight else evaluation.confusion.astype(int)
    rows: list[list[Cell]] = [
        [name, *row, recall, precision]
        for name, row, recall, precision in zip(
            result.schema.classes,
            counts.tolist(),
            evaluation.recall,
            evaluation.precision,
            strict=False,
        )
    ]
    if counts[-1].any():
        rows.append(["(new class)", *counts[-1].tolist(), 0.0, float("nan")])
    return ReportTable.of(["Actual", *result.schema.classes, "recall", "precision"], rows)


def _trend(result: TrainingResult) -> str:
    """The last round must beat every round before the last fifth."""
    evaluation = result.unseen
    errors = [
        evaluation.error_after(r.number) if evaluation else r.train_error for r in result.rounds
    ]
    split = len(errors) - max(1, len(errors) // 5)
    if not split or not 0 < errors[-1] < min(errors[:split]):
        return ""
    return (
        f" The {'test' if evaluation else 'training'} error was still falling: try more --rounds."
    )
