"""The report of a descent: what was read, the epochs, and the result."""

import math
from collections.abc import Iterator, Mapping, Sequence

from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.experiment import Results
from gdcli.descent.problem.definition import Problem
from gdcli.descent.settings import Method, Settings
from gdcli.descent.trace import MAX_TRACED_VARIABLES, Trace
from gdcli.errors import listing, plural
from gdcli.views.descend.verdicts import point_text, verdict_label, verdict_message
from gdcli.views.document import (
    Block,
    Cell,
    Conclusion,
    Facts,
    Heading,
    Maths,
    Paragraph,
    ReportTable,
)
from gdcli.views.maths import joined, maths, name, tree
from gdcli.views.number_text import brief

MOST_SHOWN_VARIABLES = 6


def report_blocks(results: Results, precision: int) -> Iterator[Block]:
    outcomes, compared = results.outcomes, len(results.outcomes) > 1
    yield problem_facts(results, precision)
    if results.explained:
        from gdcli.views.descend.algebra import algebra_blocks
        from gdcli.views.descend.working import working_blocks

        yield from algebra_blocks(results.problem, precision)
        for label, outcome in outcomes.items():
            yield from [Heading(f"Run {label}")] * compared
            yield from working_blocks(outcome, results.traces[label], precision)
        yield Heading("All runs" if compared else "All epochs")
    if compared:
        yield from comparison_blocks(outcomes, precision)
    else:
        yield from epoch_blocks(outcomes[results.best], results.traces[results.best])
        yield from result_blocks(outcomes[results.best], precision)


def problem_facts(results: Results, precision: int) -> Facts:
    """The start and the method are given where all runs share them."""
    problem, runs = results.problem, [outcome.run for outcome in results.outcomes.values()]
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
    if all(run.problem.start == problem.start for run in runs):
        items.append(("Start", point_text(variables, problem.start, precision)))
    if all(run.settings == runs[0].settings for run in runs):
        items.append(("Method", _method(problem, runs[0].settings)))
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
    path, shown = trace.path, len(variables) if len(variables) <= MAX_TRACED_VARIABLES else 0
    if len(variables) == 1:
        x = variables[0]
        headers = [x, f"f({x})", f"f'({x})", f"next {x}"]
        columns = [path[:, 0], trace.values, trace.slopes, path[1:, 0]]
    else:
        headers = [*variables[:shown], "f", "|∇f|"]
        columns = [*path.T[:shown], trace.values, trace.slopes]
    shows_rate = settings.optimizer is Method.GD and not settings.fixed_rate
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
    if not shown:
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
    elif point is not None:
        yield Facts([("End", end_text(outcome, precision))])
    yield Conclusion(
        verdict_label(outcome.verdict), verdict_message(outcome, precision), outcome.has_answer
    )


def result_lines(results: Results, precision: int) -> Iterator[str]:
    """For standard error, beside a format that has no place for a result."""
    for label, outcome in results.outcomes.items():
        end = "" if outcome.finding.point is None else f" End: {end_text(outcome, precision)}."
        ending = verdict_label(outcome.verdict)
        result = f"Result: {ending}. {verdict_message(outcome, precision)}{end}"
        yield f"{label}: {result}" if label else result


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
            verdict_label(o.verdict),
        ]
        for run, o in outcomes.items()
    ]
    yield ReportTable.of(["Run", "epochs", *variables, "f", "verdict"], rows)
    yield Facts([(run, verdict_message(outcome, precision)) for run, outcome in outcomes.items()])


def _method(problem: Problem, settings: Settings) -> str:
    parts = [settings.optimizer + (", climbing" if problem.maximize else "")]
    if rate := settings.fixed_rate:
        parts.append(f"rate {rate:g}")
    elif settings.optimizer is Method.GD:
        parts.append("rate by line search")
    parts += [f"{constant} {value:g}" for constant, value in settings.constants.items()]
    if settings.batch:
        parts.append(f"batches of {settings.batch:,}")
    parts.append(f"tolerance {settings.tolerance:g}")
    return ", ".join(parts + ["float32"] * (problem.blur > 1))
