"""A descent as text lines, CSV and JSON."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.problem import Problem
from gdcli.descent.rates import Search
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.expression.printer import to_text
from gdcli.fitting.equation import scaling_of
from gdcli.fitting.judgement import quality_of, remarks_of
from gdcli.views.descend.constraints import constraint_records
from gdcli.views.descend.quality import quality_record
from gdcli.views.descend.verdicts import verdict_message
from gdcli.views.records import Record, Records, csv_line, json_line
from gdcli.views.text import csv_cell, printable

_LONGEST_DERIVATIVE, _LONGEST_EXPRESSION = 10_000, 10**7  # characters


class DescentRecords(Records):
    """Each run has a label. The result is not asked for until the epochs have been read."""

    key = "epochs"

    def __init__(
        self, problem: Problem, runs: Mapping[str, Iterable[Epoch]], result: Callable[[], Diagnosis]
    ) -> None:
        self._problem, self._runs, self._result = problem, runs, result
        self._variables = problem.formula.variables

    def text_lines(self, precision: int) -> Iterator[str]:
        for label, epochs in self._runs.items():
            yield from _text_lines(epochs, self._variables, precision, label)

    def csv_lines(self) -> Iterator[str]:
        yield _csv_header(self._variables, compared=len(self._runs) > 1)
        for label, epochs in self._runs.items():
            yield from _csv_lines(epochs, label)

    def json_lines(self) -> Iterator[str]:
        for label, epochs in self._runs.items():
            yield from _json_lines(epochs, self._variables, label)

    def head(self) -> Record:
        return _problem_record(self._problem)

    def tail(self) -> Record:
        if not (best := self._result()).trace.explained or self._problem.formula.data:
            return _results_record(best)
        from gdcli.views.descend.lowest import algebra_record

        return {**algebra_record(best.run.problem), **_results_record(best)}


def _text_lines(
    epochs: Iterable[Epoch], variables: Sequence[str], precision: int, run: str
) -> Iterator[str]:
    """The article's own lines."""
    names, prefix = [printable(name) for name in variables], f"{printable(run)}\t" if run else ""
    for epoch in epochs:
        point = "\t".join(
            f" {n}: {x:.{precision}f}" for n, x in zip(names, epoch.point, strict=True)
        )
        yield f"{prefix}Epoch: {epoch.number}\t{point}\terror {epoch.error:.{precision}f}"


def _csv_header(variables: Sequence[str], compared: bool) -> str:
    rest = [
        "value",
        *(f"{kind}_{name}" for kind in ("gradient", "next") for name in variables),
        "error",
    ]
    taken = {"run", "epoch", *rest}
    point = [f"point_{name}" if name in taken else name for name in variables]
    return csv_line([*["run"] * compared, "epoch", *point, *rest])


def _csv_lines(epochs: Iterable[Epoch], run: str) -> Iterator[str]:
    prefix, join = f"{csv_cell(run)}," if run else "", ",".join
    following = ""
    for number, point, value, gradient, next_point, error, _ in epochs:
        # Printing floats is most of the work, and each point was the row before's next point.
        here, following = following or join(map(repr, point)), join(map(repr, next_point))
        yield f"{prefix}{number},{here},{value!r},{join(map(repr, gradient))},{following},{error!r}"


def _json_lines(epochs: Iterable[Epoch], variables: Sequence[str], run: str) -> Iterator[str]:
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
        yield json_line({"run": run} | record if run else record)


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
    if not best.compared:
        return {"result": result_record(best)}
    runs = {run: {"run": run, **result_record(outcome)} for run, outcome in best.runs.items()}
    return {"runs": list(runs.values()), "result": runs[best.label]}


def result_record(outcome: Diagnosis) -> Record:
    settings, cure = outcome.run.settings, outcome.cure
    variables = outcome.run.problem.formula.variables
    record: dict[str, object] = {
        "point": None if outcome.point is None else _by_name(variables, outcome.point),
        "value": outcome.value,
        "verdict": outcome.verdict,
        "message": verdict_message(outcome),
        "epochs": outcome.run.epochs,
        "optimizer": settings.optimizer,
        "lr": settings.fixed_rate or (None if settings.rate is Search.AUTO else str(settings.rate)),
        "suggested_lr": (cure and cure.settings.fixed_rate) or outcome.steady_rate,
    }
    problem = outcome.run.problem
    if problem.region.constraints:
        record["constraints"] = constraint_records(outcome)
    if problem.asked_start:
        record["start"] = _by_name(variables, problem.start)
    if settings.epochs == 0 and outcome.point:
        gradient, hessian = outcome.derivatives
        record |= {"gradient": _by_name(variables, gradient.tolist()), "hessian": hessian.tolist()}
    if quality := quality_of(outcome):
        record |= quality_record(outcome.point or (), quality, remarks_of(outcome))
        record["start"] = _by_name(variables, problem.start)
    return record | _standing_record(outcome)


def _standing_record(outcome: Diagnosis) -> dict[str, object]:
    problem, standing = outcome.run.problem, outcome.standing
    variables, lower = problem.formula.variables, standing.lower_minimum
    record: dict[str, object] = {
        "is_global": standing.is_global,
        "upper_bound" if problem.maximize else "lower_bound": standing.bound,
        "lower_minimum": lower
        and {"point": _by_name(variables, lower.point), "value": lower.value},
    }
    if outcome.is_searched:
        record["equal_points"] = [_by_name(variables, point) for point in standing.equals]
    return record


def _by_name(variables: Sequence[str], values: Iterable[object]) -> Record:
    return dict(zip(variables, values, strict=True))
