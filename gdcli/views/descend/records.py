"""A descent as text lines, CSV and JSON."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.problem import Problem
from gdcli.descent.rates import Search
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.expression.printer import to_text
from gdcli.fitting.equation import scaling_of
from gdcli.fitting.judgement import quality_of, remarks_of
from gdcli.views.descend.quality import quality_record
from gdcli.views.descend.verdicts import typed_multipliers, verdict_message
from gdcli.views.records import Record, Records, csv_cell, csv_line
from gdcli.views.text import printable

_LONGEST_DERIVATIVE, _LONGEST_EXPRESSION = 10_000, 10**7  # characters

Runs = Mapping[str, Iterable[Epoch]]  # by label


def descent_records(problem: Problem, runs: Runs, result: Callable[[], Diagnosis]) -> Records:
    """The result is not asked for until the epochs have been read."""
    variables = problem.formula.variables
    return Records(
        "epochs",
        _items(runs, variables),
        _csv_lines(runs, variables),
        partial(_text_lines, runs, variables),
        head=lambda: _problem_record(problem),
        tail=lambda: _results_record(result()),
    )


def _text_lines(runs: Runs, variables: Sequence[str], precision: int) -> Iterator[str]:
    """The article's own lines."""
    names = [printable(name) for name in variables]
    for run, epochs in runs.items():
        prefix = f"{printable(run)}\t" if run else ""
        for epoch in epochs:
            pairs = zip(names, epoch.point, strict=True)
            point = "\t".join(f" {name}: {x:.{precision}f}" for name, x in pairs)
            yield f"{prefix}Epoch: {epoch.number}\t{point}\terror {epoch.error:.{precision}f}"


def _csv_lines(runs: Runs, variables: Sequence[str]) -> Iterator[str]:
    vectors = (f"{kind}_{name}" for kind in ("gradient", "next") for name in variables)
    rest = ["value", *vectors, "error"]
    taken = {"run", "epoch", *rest}
    names = [f"point_{name}" if name in taken else name for name in variables]
    yield csv_line([*["run"] * (len(runs) > 1), "epoch", *names, *rest])
    join = ",".join
    for run, epochs in runs.items():
        prefix, after = f"{csv_cell(run)}," if run else "", ""
        for number, point, value, gradient, next_point, error, _ in epochs:
            # Printing floats is most of the work, and each point was the row before's next point.
            here, after = after or join(map(repr, point)), join(map(repr, next_point))
            yield f"{prefix}{number},{here},{value!r},{join(map(repr, gradient))},{after},{error!r}"


def _items(runs: Runs, variables: Sequence[str]) -> Iterator[Record]:
    for run, epochs in runs.items():
        for epoch in epochs:
            record = {
                "epoch": epoch.number,
                "point": _by_name(variables, epoch.point),
                "value": epoch.value,
                "gradient": _by_name(variables, epoch.gradient),
                "next": _by_name(variables, epoch.next),
                "error": epoch.error,
                "rate": epoch.move.rate,
            }
            yield {"run": run} | record if run else record


def _problem_record(problem: Problem) -> Record:
    formula = problem.formula
    derivatives = [to_text(slope, _LONGEST_DERIVATIVE) for slope in problem.derivatives]
    record: dict[str, object] = {
        "expression": to_text(formula.tree, _LONGEST_EXPRESSION),
        "variables": formula.variables,
        "derivatives": _by_name(formula.variables, derivatives),
    }
    if formula.data:
        record |= {"rows": problem.objective.rows, "columns": list(formula.data)}
    if scaling := scaling_of(formula):
        record["standardized"] = {name: scale._asdict() for name, scale in scaling.items()}
    return record


def _results_record(best: Diagnosis) -> Record:
    """Of several runs, `result` is the best."""
    record: dict[str, object] = {}
    if best.trace.explained and not best.run.problem.formula.data:
        from gdcli.views.descend.lowest import algebra_record

        record |= algebra_record(best.run.problem)
    if not best.compared:
        return record | {"result": result_record(best)}
    runs = {run: {"run": run, **result_record(diagnosis)} for run, diagnosis in best.runs.items()}
    return record | {"runs": list(runs.values()), "result": runs[best.label]}


def result_record(diagnosis: Diagnosis) -> Record:
    problem, settings, cure = diagnosis.run.problem, diagnosis.run.settings, diagnosis.cure
    variables = problem.formula.variables
    record: dict[str, object] = {
        "point": None if diagnosis.point is None else _by_name(variables, diagnosis.point),
        "value": diagnosis.value,
        "verdict": diagnosis.verdict,
        "message": verdict_message(diagnosis),
        "epochs": diagnosis.run.epochs,
        "optimizer": settings.optimizer,
        "lr": settings.fixed_rate or (None if settings.rate is Search.AUTO else str(settings.rate)),
        "suggested_lr": (cure and cure.settings.fixed_rate) or diagnosis.steady_rate,
    }
    if problem.region.constraints:
        record["constraints"] = constraint_records(diagnosis)
    if problem.asked_start:
        record["start"] = _by_name(variables, problem.start)
    if settings.epochs == 0 and diagnosis.point:
        gradient, hessian = diagnosis.derivatives
        record |= {"gradient": _by_name(variables, gradient.tolist()), "hessian": hessian.tolist()}
    if quality := quality_of(diagnosis):
        record |= quality_record(diagnosis.point or (), quality, remarks_of(diagnosis))
        record["start"] = _by_name(variables, problem.start)
    return record | _standing_record(diagnosis)


def constraint_records(diagnosis: Diagnosis) -> list[Record]:
    return [
        {"text": each.constraint.text, "is_active": each.is_active, "multiplier": each.value}
        for each in typed_multipliers(diagnosis)
    ]


def _standing_record(diagnosis: Diagnosis) -> dict[str, object]:
    problem, standing = diagnosis.run.problem, diagnosis.standing
    variables, lower = problem.formula.variables, standing.lower_minimum
    record: dict[str, object] = {
        "is_global": standing.is_global,
        "upper_bound" if problem.maximize else "lower_bound": standing.bound,
        "lower_minimum": lower
        and {"point": _by_name(variables, lower.point), "value": lower.value},
    }
    if diagnosis.is_searched:
        record["equal_points"] = [_by_name(variables, point) for point in standing.equals]
    return record


def _by_name(variables: Sequence[str], values: Iterable[object]) -> Record:
    return dict(zip(variables, values, strict=True))
