"""Training as text lines, CSV and JSON."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from gdcli.boosting.adaboost import AdaBoostRound
from gdcli.boosting.losses import ADABOOST
from gdcli.boosting.measures import ClassEvaluation, NumberEvaluation
from gdcli.boosting.model_file import question_fields, stump_fields
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.rounds import Round
from gdcli.boosting.run import Plan
from gdcli.boosting.training import Training
from gdcli.trees.tree import Stump, Tree
from gdcli.views.boost.report import conclusion
from gdcli.views.boost.rounds import round_figures, wording_of
from gdcli.views.model.rules import named_importance, points_value
from gdcli.views.records import Record, Records, csv_line
from gdcli.views.text import fixed, printable

_QUESTION_KEYS = ("feature", "threshold", "category", "missing")

Source = Training | TrainingResult  # the rounds of a training are written as they are found


def result_record(result: TrainingResult) -> Record:
    seen, unseen, loss = result.seen, result.unseen, result.plan.loss.measure.lower()
    record: dict[str, Any] = {
        "stop": result.stop,
        f"train_{loss}": result.train_error,
        f"test_{loss}": unseen and unseen.error,
        f"baseline_{loss}": seen.baseline,
        "train_rows": seen.rows,
        "importance": named_importance(result.ensemble),
        "message": conclusion(result).message,
        "weighted": seen.is_weighted,
    }
    if result.plan.loss != ADABOOST:
        record["start"] = points_value(result.ensemble.start)
    if isinstance(seen, NumberEvaluation):
        record["train_r_squared"] = seen.r_squared
    if result.options.cutoff:
        record["cutoff"] = result.ensemble.cutoff
    if result.shift:
        record["start"] = result.shift
    if result.splitter:
        structure = vars(result.table.structure)
        kind = "group" if structure["group"] and not structure["time"] else result.splitter.kind
        record["division"] = {"kind": kind, **structure}
    if isinstance(result.checked, ClassEvaluation) and result.checked.ranking:
        lines = result.checked.cutoff_table(result.ensemble.cutoff)
        record["cutoffs"] = [line._asdict() for line in lines]
    if result.candidates and (folds := result.out_of_fold):
        tried = [_plan_fields(c.plan, result) | {"loss": c.loss} for c in result.candidates]
        record["auto"] = _plan_fields(result.plan, result) | {"candidates": tried}
        record["auto"] |= {**folds.measures, f"baseline_{loss}": folds.baseline}
    if result.options.show_weights:
        record["weight_rows"] = result.row_numbers.tolist()
    if unseen:
        record |= {
            "test_rows": unseen.rows,
            "test_rows_in_training": result.repeated_rows,
            "test_weighted": unseen.is_weighted,
            f"test_baseline_{loss}": unseen.baseline,
            f"fold_{loss}s": unseen.fold_errors or None,
        }
    if isinstance(unseen, NumberEvaluation):
        record |= {"test_r_squared": unseen.r_squared, "test_mae": unseen.mean_absolute_error}
    elif isinstance(unseen, ClassEvaluation):
        record |= _class_fields(unseen, result.schema.classes)
    return record


def _plan_fields(plan: Plan, result: TrainingResult) -> dict[str, Any]:
    fields = {"method": plan.method, "depth": plan.depth, "lr": plan.rate, "rounds": plan.rounds}
    *models, _blend, _scorecard = result.candidates
    shares = [plan.shares.get(model.plan, 0.0) for model in models]
    return fields | ({"shares": shares} if plan.parts else {})


def _class_fields(unseen: ClassEvaluation, classes: tuple[str, ...]) -> Record:
    fields = {
        "confusion": unseen.confusion[: len(classes) + unseen.confusion[-1].any()].tolist(),
        "recall": dict(zip(classes, unseen.recall.tolist(), strict=True)),
        "precision": dict(zip(classes, unseen.precision.tolist(), strict=True)),
        "balanced_accuracy": unseen.balanced_accuracy,
        "log_loss": unseen.log_loss,
    }
    if len(classes) > 2:
        return fields
    ranking = unseen.ranking
    return fields | {
        "auc": ranking and ranking.auc,
        "average_precision": ranking and ranking.average_precision,
    }


def training_records(source: Source) -> Records:
    return Records(
        "rounds",
        _items(source),
        _csv_lines(source),
        partial(_text_lines, source),
        head=lambda: _table_record(source),
        tail=lambda: {"result": result_record(_finished(source))},
    )


def _rounds(source: Source) -> Iterable[Round]:
    return source if isinstance(source, Training) else source.rounds


def _finished(source: Source) -> TrainingResult:
    return source.finish() if isinstance(source, Training) else source


def _table_record(source: Source) -> Record:
    table, schema = source.table, source.table.schema
    features = [{"name": f.name, "kind": f.kind, "missing": f.missing} for f in schema.features]
    return {
        "task": source.plan.loss.task,
        "rows": table.rows,
        "target": schema.target.name,
        "classes": schema.classes,
        "positive": schema.classes[1] if len(schema.classes) == 2 else None,
        "features": features,
        "left_out": table.left_out,
    }


def _text_lines(source: Source, precision: int) -> Iterator[str]:
    for step in _rounds(source):
        rule = wording_of(source.table, precision).rule(step.learner)
        cells = [f"Round: {step.number}", printable(rule)]
        figures = round_figures(step, source.plan.loss)
        cells += [f"{name} {fixed(x, precision)}" for name, x in figures.items()]
        if step.weights is not None:
            cells.append("weights " + " ".join(fixed(w, precision) for w in step.weights.flat))
        yield "\t".join(cells)


def _csv_lines(source: Source) -> Iterator[str]:
    classes = source.table.schema.classes
    for step in _rounds(source):
        record = _round_record(step, source)
        if votes := record.pop("votes", None):
            record |= zip((f"vote_{name}" for name in classes), votes, strict=True)
        weights = [] if step.weights is None else step.weights.astype(float).ravel().tolist()
        if step.number == 1:
            rows = source.row_numbers.tolist() if weights else []
            endings = [""] if len(classes) == 2 else [f"_{name}" for name in classes]
            yield csv_line([*record, *(f"weight_{row}{end}" for row in rows for end in endings)])
        yield csv_line([*record.values(), *weights])


def _items(source: Source) -> Iterator[Record]:
    for step in _rounds(source):
        record = _round_record(step, source)
        if step.weights is not None:
            weights = step.weights.astype(float)
            record["weights"] = (weights[:, 0] if weights.shape[1] == 1 else weights).tolist()
        yield record


def _round_record(step: Round, source: Source) -> dict[str, Any]:
    record = {"round": step.number, **_learner_fields(step.learner, source)}
    if isinstance(step, AdaBoostRound):
        record |= {"error": step.error, "alpha": step.alpha}
    measure = source.plan.loss.measure.lower()
    record[f"train_{measure}"] = step.train_error
    if step.test_error is not None:
        record[f"test_{measure}"] = step.test_error
    record["rule"] = wording_of(source.table).rule(step.learner)
    if source.options.fractions:
        record["error_fraction"] = str(step.exact_errors[0]) if step.exact_errors else None
    if isinstance(step, AdaBoostRound):
        record |= {"z": step.z, "bound": step.bound}
    return record


def _learner_fields(learner: Stump | Tree, source: Source) -> dict[str, Any]:
    """Of a tree, its first question and its size. The saved model has the rest."""
    schema = source.table.schema
    if isinstance(learner, Stump):
        return stump_fields(learner, schema.features)
    first = question_fields(learner.question(0), schema.features) if learner.depth else {}
    fields = {key: first.get(key) for key in _QUESTION_KEYS}
    if source.plan.depth > 1 or schema.votes > 1:
        return fields | {"depth": learner.depth, "leaves": len(learner.values)}
    values = learner.values[:, 0].tolist()
    return fields | {"below": values[0], "above": values[-1]}
