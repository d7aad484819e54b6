"""The report of a descent: what was read, the epochs, and the result."""

import math
from collections.abc import Iterator, Mapping

from gdcli.descent.experiment import Results
from gdcli.descent.problem import Formula, Problem
from gdcli.descent.rates import Search
from gdcli.descent.run import Trace
from gdcli.descent.settings import Settings
from gdcli.descent.start import Start
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import listing, plural
from gdcli.fitting.equation import (
    Equation,
    quality_of,
    scaling_of,
)
from gdcli.views.descend.notation import (
    MOST_SHOWN_VARIABLES,
    epoch_blocks,
    function_name,
    parameter_blocks,
    readable,
    slope_name,
)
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
from gdcli.views.maths import maths, tree
from gdcli.views.text import brief

_SEARCHES = {
    Search.AUTO: "line search",
    Search.EXACT: "exact line search",
    Search.BACKTRACK: "backtracking",
}


def report_blocks(results: Results, precision: int) -> Iterator[Block]:
    outcomes, compared = results.outcomes, len(results.outcomes) > 1
    yield problem_facts(results, precision)
    yield from scaling_blocks(results.problem.formula)
    if results.explained:
        from gdcli.views.descend.lowest import algebra_blocks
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
        yield from result_blocks(outcomes[results.best], results.traces[results.best], precision)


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
    if isinstance(formula, Equation):
        items.append(("Equation", maths("{} = {}", *map(tree, formula.sides))))
    items.append(
        (
            "Loss" if formula.data else "Function",
            maths("{} = {}", function_name(variables), tree(formula.tree)),
        )
    )
    most = 1 if results.explained else MOST_SHOWN_VARIABLES  # the working starts with the gradient
    if len(variables) <= most and not formula.data:
        for index, slope in enumerate(problem.derivatives):
            items.append(
                ("Derivative", maths("{} = {}", slope_name(variables, index), tree(slope)))
            )
    if all(run.problem.start == problem.start for run in runs):
        items.append(("Start", _start(problem, precision)))
    if all(run.settings == runs[0].settings for run in runs):
        items.append(("Method", _method(problem, runs[0].settings)))
    return Facts(items)


def scaling_blocks(formula: Formula) -> Iterator[Block]:
    if scaling := scaling_of(formula):
        rows: list[list[Cell]] = [[column, *scale] for column, scale in scaling.items()]
        yield Paragraph(
            "Each of these columns stands for (value - mean) / sd, where sd divides by n."
        )
        yield ReportTable.of(["Column", "mean", "sd"], rows)


def result_blocks(outcome: Diagnosis, trace: Trace, precision: int) -> Iterator[Block]:
    point = outcome.point
    if (quality := quality_of(outcome)) and point is not None:
        yield from parameter_blocks(point, quality, precision)
    elif point is not None:
        yield Facts(
            [("End", _exact_end(outcome, trace, precision) or end_text(outcome, precision))]
        )
    yield Conclusion(
        verdict_label(outcome.verdict), verdict_message(outcome, precision), outcome.has_answer
    )


def result_lines(results: Results, precision: int) -> Iterator[str]:
    """For standard error, beside a format that has no place for a result."""
    for label, outcome in results.outcomes.items():
        end = "" if outcome.point is None else f" End: {end_text(outcome, precision)}."
        ending = verdict_label(outcome.verdict)
        result = f"Result: {ending}. {verdict_message(outcome, precision)}{end}"
        yield f"{label}: {result}" if label else result


def end_text(outcome: Diagnosis, precision: int) -> str:
    point = point_text(outcome.run.problem.formula.variables, outcome.point or (), precision)
    return f"{point}, f = {brief(outcome.value, precision)}"


def _exact_end(outcome: Diagnosis, trace: Trace, precision: int) -> str | None:
    if not trace.exact or len(trace.exact) < len(trace):
        return None
    from gdcli.descent.worksheet import exact_value

    problem, end = outcome.run.problem, trace.exact[-1].next
    if (value := exact_value(problem, end)) is None:
        return None
    return f"{point_text(problem.formula.variables, end)}, f = {brief(readable(value), precision)}"


def comparison_blocks(outcomes: Mapping[str, Diagnosis], precision: int) -> Iterator[Block]:
    variables = next(iter(outcomes.values())).run.problem.formula.variables[:MOST_SHOWN_VARIABLES]
    rows: list[list[Cell]] = [
        [
            run,
            o.run.epochs,
            *(o.point or [math.nan] * len(variables))[: len(variables)],
            o.value,
            verdict_label(o.verdict),
        ]
        for run, o in outcomes.items()
    ]
    yield ReportTable.of(["Run", "epochs", *variables, "f", "verdict"], rows)
    yield Facts([(run, verdict_message(outcome, precision)) for run, outcome in outcomes.items()])


def _start(problem: Problem, precision: int) -> str:
    """One that a search found has all its digits, so that the run can be repeated."""
    variables = problem.formula.variables
    if not any(problem.found.values()):
        return point_text(variables, problem.start, precision)
    start = Start(named=dict(zip(variables, problem.start, strict=True)))
    quote = "" if all(map(str.isidentifier, variables)) else '"'
    return f"--x0 {quote}{start}{quote} (found by a search)"


def _method(problem: Problem, settings: Settings) -> str:
    parts = [settings.optimizer + (", climbing" if problem.maximize else "")]
    if not isinstance(settings.rate, Search) and settings.rate.text:
        parts.append(f"rate {settings.rate}")
    elif settings.fixed_rate:
        parts.append(f"rate {settings.fixed_rate:g}")
    elif settings.search and not settings.is_damped_newton:
        parts.append(f"rate by {_SEARCHES[settings.search]}")
    shown = settings.all_constants if settings.search else settings.constants
    parts += [f"{constant} {value:g}" for constant, value in shown.items()]
    if settings.batch:
        parts.append(f"batches of {settings.batch:,}{'' if settings.shuffle else ' in order'}")
    parts.append(f"tolerance {settings.tolerance:g}")
    return ", ".join(parts + ["float32"] * (problem.objective.coarseness > 1))
