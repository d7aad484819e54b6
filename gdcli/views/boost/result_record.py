"""The `result` of the JSON document."""

from typing import Any

from gdcli.boosting.booster import Plan
from gdcli.boosting.evaluation.classification import ClassEvaluation
from gdcli.boosting.evaluation.regression import NumberEvaluation
from gdcli.boosting.result import TrainingResult
from gdcli.views.boost.conclusion import conclusion
from gdcli.views.records import Record


def result_record(result: TrainingResult) -> Record:
    seen, unseen, features = result.seen, result.unseen, result.schema.features
    record: dict[str, Any] = {"stop": result.stop}
    loss = "error" if isinstance(seen, ClassEvaluation) else "rmse"
    record |= {
        f"train_{loss}": result.train_loss,
        f"test_{loss}": unseen and unseen.loss,
        f"baseline_{loss}": seen.baseline,
        "train_rows": seen.rows,
        "importance": {features[c].name: x for c, x in result.ensemble.importance().items()},
        "message": conclusion(result).message,
        "weighted": seen.is_weighted,
    }
    if isinstance(seen, NumberEvaluation):
        record |= {"start": result.ensemble.start, "train_r_squared": seen.r_squared}
    if result.boosting.cutoff:
        record["cutoff"] = result.ensemble.cutoff
    if result.candidates:
        tried = [_plan_fields(c.plan) | {"loss": c.loss} for c in result.candidates]
        record["auto"] = _plan_fields(result.plan) | {"candidates": tried}
    if result.boosting.show_weights:
        record["weight_rows"] = result.row_numbers.tolist()
    if unseen:
        record |= {
            "test_rows": unseen.rows,
            "test_weighted": unseen.is_weighted,
            f"test_baseline_{loss}": unseen.baseline,
            f"fold_{loss}s": unseen.fold_losses or None,
        }
    if isinstance(unseen, NumberEvaluation):
        record |= {"test_r_squared": unseen.r_squared, "test_mae": unseen.mean_absolute_error}
    elif unseen:
        record |= _class_fields(unseen, result.schema.classes)
    return record


def _plan_fields(plan: Plan) -> dict[str, Any]:
    return {"depth": plan.depth, "lr": plan.rate, "rounds": plan.rounds}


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
