"""Training as text lines, CSV and JSON."""

from collections.abc import Iterable, Iterator

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.model_file import stump_fields
from gdcli.boosting.prepare import Prepared
from gdcli.boosting.training import Step, Training
from gdcli.data.columns import Integers
from gdcli.data.trained.schema import Schema
from gdcli.views.boost.results import baseline, stop_message
from gdcli.views.boost.rules import rule
from gdcli.views.escapes import printable
from gdcli.views.number_text import fixed
from gdcli.views.records import Record, Records, csv_line, json_line


class TrainingRecords(Records):
    key = "rounds"

    def __init__(self, steps: Iterable[Step], prepared: Prepared, training: Training) -> None:
        self._steps, self._prepared, self._training = steps, prepared, training
        self._schema = prepared.schema

    def text_lines(self, precision: int) -> Iterator[str]:
        return text_lines(self._steps, self._schema, precision)

    def csv_lines(self) -> Iterator[str]:
        return csv_lines(self._steps, self._schema, self._training)

    def json_lines(self) -> Iterator[str]:
        fractions = self._training.plan.fractions
        return (json_line(round_record(step, self._schema, fractions)) for step in self._steps)

    def head(self) -> Record:
        return data_record(self._prepared)

    def tail(self) -> Record:
        return {
            "result": result_record(self._training, Ensemble(self._schema, self._training.terms))
        }


def round_record(step: Step, schema: Schema, fractions: bool) -> dict[str, object]:
    found = step.round
    record = {"round": found.number, **stump_fields(found.stump, schema.features)}
    record |= {"error": found.error, "alpha": found.alpha, "train_error": found.train_error}
    if step.test_error is not None:
        record["test_error"] = step.test_error
    record["rule"] = rule(found.stump, schema)
    if fractions:
        record["error_fraction"] = str(step.exact_errors[0]) if step.exact_errors else None
    if step.weights is not None:
        weights = step.weights.astype(float)
        record["weights"] = (weights[:, 0] if weights.shape[1] == 1 else weights).tolist()
    return record


def csv_lines(steps: Iterable[Step], schema: Schema, training: Training) -> Iterator[str]:
    for step in steps:
        record = round_record(step._replace(weights=None), schema, training.plan.fractions)
        if record.pop("votes", None):
            record |= zip(
                (f"vote_{name}" for name in schema.classes), step.round.stump.votes, strict=True
            )
        weights = [] if step.weights is None else list(map(float, step.weights.flat))
        if step.round.number == 1:
            names = _weight_names(schema, training.data.row_numbers) if weights else []
            yield csv_line([*record, *names])
        yield csv_line([*record.values(), *weights])


def text_lines(steps: Iterable[Step], schema: Schema, precision: int) -> Iterator[str]:
    for step in steps:
        found, weights, (error, train_error) = step.round, step.weights, step.errors
        figures = {
            "error": error,
            "alpha": found.alpha,
            "train error": train_error,
            "test error": step.test_error,
        }
        cells = [f"Round: {found.number}", printable(rule(found.stump, schema))]
        cells += [
            f"{name} {fixed(value, precision)}"
            for name, value in figures.items()
            if value is not None
        ]
        if weights is not None:
            cells.append("weights " + " ".join(fixed(weight, precision) for weight in weights.flat))
        yield "\t".join(cells)


def data_record(prepared: Prepared) -> Record:
    schema = prepared.schema
    return {
        "rows": len(prepared.data),
        "target": schema.target.name,
        "classes": schema.classes,
        "positive": schema.classes[1] if len(schema.classes) == 2 else None,
        "features": [
            {"name": f.name, "kind": f.kind, "missing": f.missing} for f in schema.features
        ],
        "left_out": prepared.left_out,
    }


def result_record(training: Training, model: Ensemble) -> Record:
    evaluation, features = training.evaluation, model.schema.features
    record = {
        "stop": training.stop,
        "train_error": training.rounds[-1].train_error if training.rounds else None,
        "test_error": evaluation.error if evaluation else None,
        "baseline_error": baseline(training.data),
        "train_rows": len(training.data),
        "importance": {
            features[column].name: share for column, share in model.importance().items()
        },
        "message": stop_message(training),
    }
    if training.plan.record_weights:
        record["weight_rows"] = training.data.row_numbers.tolist()
    if not evaluation:
        return record
    classes = model.schema.classes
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
