"""Training as text lines, CSV and JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gdcli.boosting.model.model_file import stump_fields
from gdcli.boosting.result import TableSummary, TrainingResult
from gdcli.boosting.steps import Step
from gdcli.boosting.training import Training
from gdcli.data.columns import Integers
from gdcli.data.trained.schema import Schema
from gdcli.views.boost.results import stop_message
from gdcli.views.boost.rules import rule
from gdcli.views.escapes import printable
from gdcli.views.number_text import fixed
from gdcli.views.records import Record, Records, csv_line, json_line


class TrainingRecords(Records):
    key = "rounds"

    def __init__(self, training: Training | TrainingResult) -> None:
        """The rounds of a training that is under way are written as they are step."""
        self._training, self._schema = training, training.table.schema
        self._steps = training.stream() if isinstance(training, Training) else training.rounds
        self._fractions = training.boosting.fractions

    def text_lines(self, precision: int) -> Iterator[str]:
        return text_lines(self._steps, self._schema, precision)

    def csv_lines(self) -> Iterator[str]:
        return csv_lines(self._steps, self._schema, self._fractions, self._training.row_numbers)

    def json_lines(self) -> Iterator[str]:
        return (json_line(round_record(s, self._schema, self._fractions)) for s in self._steps)

    def head(self) -> Record:
        return data_record(self._training.table)

    def tail(self) -> Record:
        training = self._training
        result = training.finish() if isinstance(training, Training) else training
        return {"result": result_record(result)}


def round_record(step: Step, schema: Schema, fractions: bool) -> dict[str, object]:
    record = {"round": step.number, **stump_fields(step.learner, schema.features)}
    record |= {"error": step.error, "alpha": step.alpha, "train_error": step.train_error}
    if step.test_error is not None:
        record["test_error"] = step.test_error
    record["rule"] = rule(step.learner, schema)
    if fractions:
        record["error_fraction"] = str(step.exact_errors[0]) if step.exact_errors else None
    if step.weights is not None:
        weights = step.weights.astype(float)
        record["weights"] = (weights[:, 0] if weights.shape[1] == 1 else weights).tolist()
    return record


def csv_lines(
    steps: Iterable[Step], schema: Schema, fractions: bool, row_numbers: Integers
) -> Iterator[str]:
    for step in steps:
        record = round_record(replace(step, weights=None), schema, fractions)
        if record.pop("votes", None):
            record |= zip(
                (f"vote_{name}" for name in schema.classes), step.learner.votes, strict=True
            )
        weights = [] if step.weights is None else list(map(float, step.weights.flat))
        if step.number == 1:
            names = _weight_names(schema, row_numbers) if weights else []
            yield csv_line([*record, *names])
        yield csv_line([*record.values(), *weights])


def text_lines(steps: Iterable[Step], schema: Schema, precision: int) -> Iterator[str]:
    for step in steps:
        weights, (error, train_error) = step.weights, step.errors
        figures = {
            "error": error,
            "alpha": step.alpha,
            "train error": train_error,
            "test error": step.test_error,
        }
        cells = [f"Round: {step.number}", printable(rule(step.learner, schema))]
        cells += [
            f"{name} {fixed(value, precision)}"
            for name, value in figures.items()
            if value is not None
        ]
        if weights is not None:
            cells.append("weights " + " ".join(fixed(weight, precision) for weight in weights.flat))
        yield "\t".join(cells)


def data_record(table: TableSummary) -> Record:
    schema = table.schema
    return {
        "rows": table.rows,
        "target": schema.target.name,
        "classes": schema.classes,
        "positive": schema.classes[1] if len(schema.classes) == 2 else None,
        "features": [
            {"name": f.name, "kind": f.kind, "missing": f.missing} for f in schema.features
        ],
        "left_out": table.left_out,
    }


def result_record(result: TrainingResult) -> Record:
    evaluation, features = result.unseen, result.schema.features
    record = {
        "stop": result.stop,
        "train_error": result.rounds[-1].train_error if result.rounds else None,
        "test_error": evaluation.error if evaluation else None,
        "baseline_error": result.seen.baseline,
        "train_rows": result.seen.rows,
        "importance": {
            features[column].name: share for column, share in result.ensemble.importance().items()
        },
        "message": stop_message(result),
    }
    if result.boosting.show_weights:
        record["weight_rows"] = result.row_numbers.tolist()
    if not evaluation:
        return record
    classes = result.schema.classes
    return record | {
        "test_rows": evaluation.rows,
        "test_baseline_error": evaluation.baseline,
        "fold_errors": evaluation.fold_errors or None,
        "confusion": evaluation.confusion[: len(classes) + evaluation.confusion[-1].any()].tolist(),
        "recall": dict(zip(classes, evaluation.recall.tolist(), strict=True)),
        "precision": dict(zip(classes, evaluation.precision.tolist(), strict=True)),
    }


def _weight_names(schema: Schema, row_numbers: Integers) -> list[str]:
    endings = [""] if len(schema.classes) == 2 else [f"_{name}" for name in schema.classes]
    return [f"weight_{row}{ending}" for row in row_numbers.tolist() for ending in endings]
