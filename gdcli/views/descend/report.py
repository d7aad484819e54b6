"""The report of a descent: what was read, the epochs, and the result."""

import math
from collections.abc import Iterator, Mapping, Sequence

from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.problem.definition import Problem
from gdcli.descent.run import Settings
from gdcli.descent.trace import Trace
from gdcli.errors import listing, plural
from gdcli.views.descend.verdicts import point_text, verdict_message
from gdcli.views.document import Block, Cell, Conclusion, Facts, Maths, Paragraph, ReportTable
from gdcli.views.maths import joined, maths, name, tree
from gdcli.views.number_text import brief

MOST_SHOWN_VARIABLES = 6


def problem_facts(problem: Problem, settings: Settings | None, precision: int) -> Facts:
    formula = problem.formula
    variables = formula.variables
    items: list[tuple[str, str | Maths]] = []
    if formula.data:
        rows = plural(problem.objective.rows, "row")
        items.append(
            ("Data", f"{formula.source}: {rows}; number columns {listing(list(formula.data))}")
        )
    if formula.equation:
        items.append(("Equation", maths("{} = {}", *map(tree, formula.equation))))
    items.append(
        (
            "Loss" if formula.data else "Function",
            maths("{} = {}", function_name(variables), tree(formula.tree)),
        )
    )
    if len(variables) == 1 and not formula.data:
        items.append(
            ("Derivative", maths("{} = {}", slope_name(variables, 0), tree(problem.derivatives[0])))
        )
    items.append(("Start", point_text(variables, problem.start, precision)))
    if settings:
        items.append(("Method", _method(problem, settings)))
    return Facts(items)


def function_name(variables: Sequence[str]) -> Maths:
    if len(variables) > MOST_SHOWN_VARIABLES:
        return maths("f")
    return maths("f({})", joined(", ", [name(variable) for variable in variables]))


def slope_name(variables: Sequence[str], index: int) -> Maths:
    return maths("f'({})" if len(variables) == 1 else "∂f/∂{}", name(variables[index]))


def epoch_blocks(outcome: Outcome, trace: Trace) -> Iterator[Block]:
    variables, settings = outcome.run.problem.formula.variables, outcome.run.settings
    if not len(trace):
        return
    path = trace.path
    if len(variables) == 1:
        x = variables[0]
        headers = [x, f"f({x})", f"f'({x})", f"next {x}"]
        columns = [path[:, 0], trace.values, trace.slopes, path[1:, 0]]
    else:
        headers = [*variables[: trace.width], "f", "|∇f|"]
        columns = [*path.T, trace.values, trace.slopes]
    shows_rate = settings.optimizer == "gd" and not settings.rate
    rates, columns = trace.rates, [*columns, trace.errors]

    def row(index: int) -> list[Cell]:
        cells: list[Cell] = [index + 1, *(column.item(index) for column in columns)]
        return [*cells, f"{rates[index]:.6g}"] if shows_rate else cells

    yield ReportTable(
        ["Epoch", *headers, "error", *["rate"] * shows_rate],
        len(trace),
        row,
        right_aligned=["rate"],
    )
    if not trace.width:
        yield Paragraph(f"--format csv has all {len(variables):,} variables.")


def result_blocks(outcome: Outcome, precision: int) -> Iterator[Block]:
    variables, point, fit = (
        outcome.run.problem.formula.variables,
        outcome.finding.point,
        outcome.fit,
    )
    if fit and point is not None:
        rows = zip(variables, point, fit.standard_errors, strict=True)
        cells = [
            [n, brief(x, precision + 2), "-" if math.isnan(e) else brief(e, precision)]
            for n, x, e in rows
        ]
        headers = ["Parameter", "value", "standard error"]
        yield ReportTable(headers, len(cells), cells.__getitem__, right_aligned=headers[1:])
        r_squared = "-" if math.isnan(fit.r_squared) else brief(fit.r_squared, precision + 2)
        yield Facts([("RMSE", brief(fit.rmse, precision + 2)), ("R²", r_squared)])
        if outcome.verdict == "minimum" and any(map(math.isnan, fit.standard_errors)):
            yield Paragraph("A parameter has no standard error where the data cannot pin it down.")
    elif point is not None:
        yield Facts([("End", end_text(outcome, precision))])
    yield Conclusion(outcome.verdict, verdict_message(outcome, precision), outcome.has_answer)


def result_line(outcome: Outcome, precision: int) -> str:
    end = "" if outcome.finding.point is None else f" End: {end_text(outcome, precision)}."
    return f"Result: {outcome.verdict}. {verdict_message(outcome, precision)}{end}"


def end_text(outcome: Outcome, precision: int) -> str:
    point = point_text(
        outcome.run.problem.formula.variables, outcome.finding.point or (), precision
    )
    return f"{point}, f = {brief(outcome.value, precision)}"


def comparison_blocks(outcomes: Mapping[str, Outcome], precision: int) -> Iterator[Block]:
    variables = next(iter(outcomes.values())).run.problem.formula.variables[:MOST_SHOWN_VARIABLES]
    rows: list[list[Cell]] = [
        [
            run,
            o.run.epochs,
            *(o.finding.point or [math.nan] * len(variables))[: len(variables)],
            o.value,
            o.verdict,
        ]
        for run, o in outcomes.items()
    ]
    yield ReportTable.of(["Run", "epochs", *variables, "f", "verdict"], rows)
    yield Facts([(run, verdict_message(outcome, precision)) for run, outcome in outcomes.items()])


def _method(problem: Problem, settings: Settings) -> str:
    parts = [settings.optimizer + (", climbing" if problem.maximize else "")]
    if rate := settings.fixed_rate or settings.rate:
        parts.append(f"rate {rate:g}")
    elif settings.optimizer == "gd":
        parts.append("rate by line search")
    parts += [f"{constant} {value:g}" for constant, value in settings.constants.items()]
    if settings.batch:
        parts.append(f"batches of {settings.batch:,}")
    parts.append(f"tolerance {settings.tolerance:g}")
    return ", ".join(parts + ["float32"] * (problem.blur > 1))
