"""The report of a descent: what was read, the epochs, and the result."""

import math
from collections.abc import Container, Iterator, Mapping

from gdcli.descent.given import Start
from gdcli.descent.methods import Settings
from gdcli.descent.problem import Formula, Problem
from gdcli.descent.rates import Search
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import listing, plural
from gdcli.fitting.equation import Equation
from gdcli.fitting.judgement import quality_of
from gdcli.views.descend.constraints import condition_blocks, multiplier_blocks, region_facts
from gdcli.views.descend.notation import (
    MOST_SHOWN_VARIABLES,
    Notation,
    dust_of,
    epoch_blocks,
    function_name,
    readable,
    slope_name,
)
from gdcli.views.descend.quality import parameter_blocks, scaling_blocks
from gdcli.views.descend.verdicts import ending_label, point_text, verdict_message
from gdcli.views.document import (
    Block,
    Cell,
    Conclusion,
    Facts,
    Formulas,
    Heading,
    Paragraph,
    ReportTable,
)
from gdcli.views.maths import maths, tree
from gdcli.views.text import Maths, brief

_SAME_VALUE = 1e-9
_SEARCHES = {
    Search.AUTO: "line search",
    Search.EXACT: "exact line search",
    Search.BACKTRACK: "backtracking",
}


def report_blocks(best: Diagnosis, precision: int) -> Iterator[Block]:
    outcomes, compared = best.runs, bool(best.compared)
    yield problem_facts(best, precision)
    yield from scaling_blocks(best.run.problem.formula)
    if best.trace.explained:
        from gdcli.views.descend.lowest import algebra_blocks, proof_blocks
        from gdcli.views.descend.working import working_blocks

        yield from algebra_blocks(best.run.problem, precision)
        yield from proof_blocks(best)
        for label, outcome in outcomes.items():
            yield from [Heading(f"Run {label}")] * compared
            yield from working_blocks(outcome, precision)
        yield from condition_blocks(best, precision)
        yield Heading("All runs" if compared else "All epochs")
    if compared:
        yield from comparison_blocks(outcomes, precision)
    else:
        yield from epoch_blocks(best, precision)
        yield from result_blocks(best, precision)


def problem_facts(best: Diagnosis, precision: int) -> Facts:
    """Compared runs that differ in their start or their method each have a line for it."""
    problem, runs = best.run.problem, [outcome.run for outcome in best.runs.values()]
    formula = problem.formula
    variables = formula.variables
    items = formula_facts(formula)
    most = 1 if best.trace.explained else MOST_SHOWN_VARIABLES  # the working has the gradient
    if len(variables) <= most and not formula.data:
        for index, slope in enumerate(problem.derivatives):
            items.append(
                ("Derivative", maths("{} = {}", slope_name(variables, index), tree(slope)))
            )
    items += region_facts(problem.region)
    starts = (_start(run.problem, precision) for run in runs if run.problem.starts_inside)
    items += [("Start", start) for start in dict.fromkeys(starts)]
    methods = (_method(problem, run.settings) for run in runs)
    items += [("Method", method) for method in dict.fromkeys(methods)]
    return Facts(items)


def formula_facts(formula: Formula) -> list[tuple[str, str | Maths]]:
    function = maths("{} = {}", function_name(formula.variables), tree(formula.tree))
    if not formula.data:
        return [("Function", function)]
    rows = plural(len(next(iter(formula.data.values()))), "row")
    data = f"{formula.source}: {rows}; number columns {listing(list(formula.data))}"
    if not isinstance(formula, Equation):
        return [("Data", data), ("Loss", function)]
    equation = maths("{} = {}", *map(tree, formula.sides))
    return [("Data", data), ("Equation", equation), ("Loss", function)]


def result_blocks(outcome: Diagnosis, precision: int) -> Iterator[Block]:
    point = outcome.point
    if outcome.run.settings.epochs == 0 and point:
        yield from _start_blocks(outcome, precision)
    elif (quality := quality_of(outcome)) and point is not None:
        yield from parameter_blocks(point, quality, precision)
    elif point is not None:
        end = _exact_end(outcome, precision) or end_text(outcome, precision, dust_of(outcome))
        yield Facts([("End", end)])
    yield from multiplier_blocks(outcome)
    yield Conclusion(ending_label(outcome), verdict_message(outcome, precision), outcome.has_answer)


def _start_blocks(outcome: Diagnosis, precision: int) -> Iterator[Block]:
    """For a run of no epochs."""
    write = Notation(outcome.run.problem.formula.variables, precision)
    gradient, hessian = outcome.derivatives
    slopes = (
        maths("{} = {}", slope_name(write.variables, n), write.number(gradient[n]))
        for n in write.shown
    )
    yield Paragraph("At the start:")
    yield Formulas([maths("f = {}", write.number(outcome.value)), *slopes])
    if write.shows_all:
        yield write.matrix("H", hessian)


def result_lines(best: Diagnosis, precision: int) -> Iterator[str]:
    """For standard error, beside a format that has no place for a result."""
    for label, outcome in best.runs.items():
        end = "" if outcome.point is None else f" End: {end_text(outcome, precision)}."
        ending = ending_label(outcome)
        result = f"Result: {ending}. {verdict_message(outcome, precision)}{end}"
        yield f"{label}: {result}" if label else result


def end_text(outcome: Diagnosis, precision: int, dust: Container[float] = ()) -> str:
    *point, value = (0.0 if abs(x) in dust else x for x in (*(outcome.point or ()), outcome.value))
    where = point_text(outcome.run.problem.formula.variables, point, precision)
    return f"{where}, f = {brief(value, precision)}"


def _exact_end(outcome: Diagnosis, precision: int) -> str | None:
    trace = outcome.trace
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
            ending_label(o) + _mark(o, outcomes),
        ]
        for run, o in outcomes.items()
    ]
    yield ReportTable.of(["Run", "epochs", *variables, "f", "verdict"], rows)
    yield Facts([(run, verdict_message(outcome, precision)) for run, outcome in outcomes.items()])


def _mark(outcome: Diagnosis, outcomes: Mapping[str, Diagnosis]) -> str:
    """For the best of several valleys. Values that agree to nine digits count as equal."""
    values = [o.landmark.value for o in outcomes.values() if o.landmark and o.optimum]
    if not (outcome.landmark and outcome.optimum):
        return ""
    pick, word = (max, "highest") if outcome.run.problem.maximize else (min, "lowest")
    slack = _SAME_VALUE * max(1, *map(abs, values))
    is_best = abs(outcome.landmark.value - pick(values)) <= slack < max(values) - min(values)
    return f", {word}" * is_best


def _start(problem: Problem, precision: int) -> str:
    """One that a search found has all its digits, so that the run can be repeated."""
    variables = problem.formula.variables
    if problem.asked_start:
        moved, asked = (
            point_text(variables, p, precision) for p in (problem.start, problem.asked_start)
        )
        return (
            f"{moved} (no run can start at {asked})"
            if problem.is_replaced
            else f"{moved} (moved into the region from {asked})"
        )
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
    parts += [
        f"{constant.replace('_', ' ')} {value:g}"
        for constant, value in shown.items()
        if constant != "first_rate" or value != 1
    ]
    if settings.batch:
        parts.append(f"batches of {settings.batch:,}{'' if settings.shuffle else ' in order'}")
    parts.append(
        f"until |∇f| < {settings.gtol:g}" if settings.gtol else f"tolerance {settings.tolerance:g}"
    )
    return ", ".join(parts + ["float32"] * (problem.objective.coarseness > 1))
