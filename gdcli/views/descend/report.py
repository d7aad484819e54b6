"""The report of a descent: what was read, the epochs, and the result."""

import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Amount, Floats
from gdcli.descent.given import Start
from gdcli.descent.methods import Settings
from gdcli.descent.problem import Formula, Problem
from gdcli.descent.rates import Search
from gdcli.descent.region import Constraint, Region
from gdcli.descent.run import MAX_TRACED_VARIABLES
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import listing, plural
from gdcli.fitting.equation import Equation
from gdcli.fitting.judgement import quality_of
from gdcli.views.descend.notation import (
    MOST_SHOWN_VARIABLES,
    SAFEGUARDS,
    Notation,
    dust_of,
    function_name,
    point_text,
    rate_cell,
    readable,
    slope_lines,
)
from gdcli.views.descend.quality import parameter_blocks, scaling_blocks
from gdcli.views.descend.verdicts import ending_label, typed_multipliers, verdict_message
from gdcli.views.document import (
    GAP,
    Block,
    Cell,
    Conclusion,
    Fact,
    Facts,
    Formulas,
    Heading,
    Paragraph,
    ReportTable,
    cell_text,
)
from gdcli.views.maths import equation, joined, maths, tree
from gdcli.views.text import Maths, brief

_SAME_VALUE = 1e-9
_MOST_BOUNDS = 12
# Characters, within which the gradient's components get columns: for two variables, and for more.
_NARROW, _WIDE = 80, 92
_MEASURED_ROWS = 50  # from all over the table
_SIGNS = {"=": "=", "<=": "≤", ">=": "≥"}
_SEARCHES = {
    Search.AUTO: "line search",
    Search.EXACT: "exact line search",
    Search.BACKTRACK: "backtracking",
}


def report_blocks(best: Diagnosis, precision: int) -> Iterator[Block]:
    diagnoses, compared = best.runs, bool(best.compared)
    yield _problem_facts(best, precision)
    yield from scaling_blocks(best.run.problem.formula)
    if best.trace.explained:
        from gdcli.views.descend.lowest import algebra_blocks, condition_blocks, proof_blocks
        from gdcli.views.descend.working import working_blocks

        yield from algebra_blocks(best.run.problem, precision)
        yield from proof_blocks(best)
        for label, diagnosis in diagnoses.items():
            yield from [Heading(f"Run {label}")] * compared
            yield from working_blocks(diagnosis, precision)
        yield from condition_blocks(best, precision)
        yield Heading("All runs" if compared else "All epochs")
    if compared:
        yield from _comparison_blocks(diagnoses, precision)
    else:
        yield from _epoch_blocks(best, precision)
        yield from _result_blocks(best, precision)


def _problem_facts(best: Diagnosis, precision: int) -> Facts:
    """Compared runs that differ in their start or their method each have a line for it."""
    problem, runs = best.run.problem, [diagnosis.run for diagnosis in best.runs.values()]
    formula, variables = problem.formula, problem.formula.variables
    items = formula_facts(formula)
    most = 1 if best.trace.explained else MOST_SHOWN_VARIABLES  # the working has the gradient
    if len(variables) <= most and not formula.data:
        slopes = slope_lines(variables, map(tree, problem.derivatives))
        items += [("Derivative", slope) for slope in slopes]
    items += region_facts(problem.region)
    starts = (_start(run.problem, precision) for run in runs if run.problem.starts_inside)
    items += [("Start", start) for start in dict.fromkeys(starts)]
    methods = (_method(problem, run.settings) for run in runs)
    items += [("Method", method) for method in dict.fromkeys(methods)]
    return Facts(items)


def formula_facts(formula: Formula) -> list[Fact]:
    function = equation(function_name(formula.variables), tree(formula.tree))
    if not formula.data:
        return [("Function", function)]
    rows = plural(len(next(iter(formula.data.values()))), "row")
    data = f"{formula.source}: {rows}; number columns {listing(list(formula.data))}"
    if not isinstance(formula, Equation):
        return [("Data", data), ("Loss", function)]
    return [("Data", data), ("Equation", equation(*map(tree, formula.sides))), ("Loss", function)]


def region_facts(region: Region) -> Iterator[Fact]:
    def written(constraint: Constraint) -> Maths:
        _, left, relation, right = constraint
        return maths(f"{{}} {_SIGNS[relation]} {{}}", tree(left), tree(right))

    yield from (("Subject to", written(constraint)) for constraint in region.constraints)
    if bounds := [written(wall.constraint) for wall in region.walls[len(region.constraints) :]]:
        more = [maths("...")] * (len(bounds) > _MOST_BOUNDS)
        yield "Bounds", joined(",  ", [*bounds[:_MOST_BOUNDS], *more])


class _Column(NamedTuple):
    header: str
    cell: Callable[[int], Cell]


def _epoch_blocks(diagnosis: Diagnosis, precision: int) -> Iterator[Block]:
    if not len(trace := diagnosis.trace):
        return
    headers, cells = zip(*_columns(diagnosis, precision), strict=True)
    yield ReportTable(headers, len(trace), lambda n: [c(n) for c in cells], right_aligned=["rate"])
    if (count := len(diagnosis.run.problem.formula.variables)) > MAX_TRACED_VARIABLES:
        yield Paragraph(f"--format csv has all {count:,} variables.")
    if used := dict.fromkeys(trace.safeguards.values()):
        yield Paragraph(" ".join(f"{word.capitalize()}: {SAFEGUARDS[word]}." for word in used))
    if trace.exact is not None and len(trace.exact) < len(trace):
        first = f"Only the first {plural(len(trace.exact), 'epoch')}"
        yield Paragraph(
            f"{first if trace.exact else 'No epoch'} can be shown in fractions. They need a small "
            "problem, and steps that are rational and short enough to read."
        )


def _columns(diagnosis: Diagnosis, precision: int) -> list[_Column]:
    variables, settings = diagnosis.run.problem.formula.variables, diagnosis.run.settings
    trace = diagnosis.trace
    path, exact, dust = trace.path, trace.exact or [], list(dust_of(diagnosis))

    def figures(header: str, decimals: Floats, fractions: Iterable[Amount] = ()) -> _Column:
        first = list(map(readable, fractions))
        rest = np.where(np.isin(np.abs(decimals), dust), 0, decimals)
        return _Column(header, lambda n: first[n] if n < len(first) else rest.item(n))

    shown = list(enumerate(variables)) if len(variables) <= MAX_TRACED_VARIABLES else []
    points = [figures(x, path[:, n], (e.point[n] for e in exact)) for n, x in shown]
    slopes = [
        figures(f"∂f/∂{x}", trace.gradients[:, n], (e.gradient[n] for e in exact)) for n, x in shown
    ]
    values = figures("f", trace.values, (e.value for e in exact))
    ending = [figures("error", trace.errors, (e.error for e in exact))]
    if not (settings.fixed_rate or settings.is_damped_newton or math.isnan(trace.rates[0])):
        rates = figures("rate", trace.rates, (e.move.rate for e in exact))
        ending.append(_Column("rate", lambda n: rate_cell(rates.cell(n))))
    if trace.safeguards:
        ending.append(_Column("step", lambda n: trace.safeguards.get(n + 1, "")))
    number = _Column("Epoch", lambda n: n + 1)
    if len(variables) == 1:
        x = variables[0]
        named = [values._replace(header=f"f({x})"), slopes[0]._replace(header=f"f'({x})")]
        following = figures(f"next {x}", path[1:, 0], (e.next[0] for e in exact))
        return [number, *points, *named, following, *ending]
    length = figures("|∇f|", trace.slopes, (math.hypot(*e.gradient) for e in exact))
    # The gradient's length can be worked out from its components, so it gives way first.
    gradients = [[*slopes, length], [length]]
    if len(variables) <= 3 and not settings.gtol:
        gradients.insert(1, slopes)
    for gradient in filter(None, gradients):
        columns = [number, *points, values, *gradient, *ending]
        if _width(columns, len(trace), precision) <= (_NARROW if len(variables) == 2 else _WIDE):
            break
    return columns


def _width(columns: list[_Column], epochs: int, precision: int) -> int:
    rows = {*range(0, epochs, 1 + epochs // _MEASURED_ROWS), epochs - 1}
    texts = ([c.header, *(cell_text(c.cell(n), precision) for n in rows)] for c in columns)
    return sum(max(map(len, column)) + GAP for column in texts) - GAP


def _result_blocks(diagnosis: Diagnosis, precision: int) -> Iterator[Block]:
    point = diagnosis.point
    if diagnosis.run.settings.epochs == 0 and point:
        yield from _start_blocks(diagnosis, precision)
    elif (quality := quality_of(diagnosis)) and point is not None:
        yield from parameter_blocks(point, quality, precision)
    elif point is not None:
        end = _exact_end(diagnosis, precision) or _end_text(
            diagnosis, precision, dust_of(diagnosis)
        )
        yield Facts([("End", end)])
    if diagnosis.verdict is diagnosis.goal and (typed := typed_multipliers(diagnosis)):
        yield ReportTable.of(
            ["Constraint", "active", "multiplier"],
            ([m.constraint.text, "yes" if m.is_active else "no", m.value] for m in typed),
        )
    yield Conclusion(
        ending_label(diagnosis), verdict_message(diagnosis, precision), diagnosis.has_answer
    )


def _start_blocks(diagnosis: Diagnosis, precision: int) -> Iterator[Block]:
    """For a run of no epochs."""
    write, (gradient, hessian) = Notation(diagnosis, precision), diagnosis.derivatives
    slopes = slope_lines(write.variables, map(write.number, gradient[:MOST_SHOWN_VARIABLES]))
    yield Paragraph("At the start:")
    yield Formulas([maths("f = {}", write.number(diagnosis.value)), *slopes])
    if write.shows_all:
        yield write.matrix("H", hessian)


def result_lines(best: Diagnosis, precision: int) -> Iterator[str]:
    """For standard error, beside a format that has no place for a result."""
    for label, diagnosis in best.runs.items():
        end = "" if diagnosis.point is None else f" End: {_end_text(diagnosis, precision)}."
        result = f"Result: {ending_label(diagnosis)}. {verdict_message(diagnosis, precision)}{end}"
        yield f"{label}: {result}" if label else result


def _end_text(diagnosis: Diagnosis, precision: int, dust: Container[float] = ()) -> str:
    *point, value = (
        0.0 if abs(x) in dust else x for x in (*(diagnosis.point or ()), diagnosis.value)
    )
    where = point_text(diagnosis.run.problem.formula.variables, point, precision)
    return f"{where}, f = {brief(value, precision)}"


def _exact_end(diagnosis: Diagnosis, precision: int) -> str | None:
    trace = diagnosis.trace
    if not trace.exact or len(trace.exact) < len(trace):
        return None
    from gdcli.descent.worksheet import exact_value

    problem, end = diagnosis.run.problem, trace.exact[-1].next
    if (value := exact_value(problem, end)) is None:
        return None
    return f"{point_text(problem.formula.variables, end)}, f = {brief(readable(value), precision)}"


def _comparison_blocks(diagnoses: Mapping[str, Diagnosis], precision: int) -> Iterator[Block]:
    variables = next(iter(diagnoses.values())).run.problem.formula.variables[:MOST_SHOWN_VARIABLES]
    rows: list[list[Cell]] = []
    for run, end in diagnoses.items():
        point = (end.point or [math.nan] * len(variables))[: len(variables)]
        verdict = ending_label(end) + _mark(end, diagnoses)
        rows.append([run, end.run.epochs, *point, end.value, verdict])
    yield ReportTable.of(["Run", "epochs", *variables, "f", "verdict"], rows)
    yield Facts(
        [(run, verdict_message(diagnosis, precision)) for run, diagnosis in diagnoses.items()]
    )


def _mark(diagnosis: Diagnosis, diagnoses: Mapping[str, Diagnosis]) -> str:
    """For the best of several valleys. Values that agree to nine digits count as equal."""
    values = [o.landmark.value for o in diagnoses.values() if o.landmark and o.optimum]
    if not (diagnosis.landmark and diagnosis.optimum):
        return ""
    pick, word = (max, "highest") if diagnosis.run.problem.maximize else (min, "lowest")
    slack = _SAME_VALUE * max(1, *map(abs, values))
    is_best = abs(diagnosis.landmark.value - pick(values)) <= slack < max(values) - min(values)
    return f", {word}" * is_best


def _start(problem: Problem, precision: int) -> str:
    """One that a search found has all its digits, so that the run can be repeated."""
    variables = problem.formula.variables
    start = point_text(variables, problem.start, precision)
    if problem.asked_start:
        why = "no run can start at" if problem.is_replaced else "moved into the region from"
        return f"{start} ({why} {point_text(variables, problem.asked_start, precision)})"
    if not any(problem.found.values()):
        return start
    found = Start(named=dict(zip(variables, problem.start, strict=True)))
    quote = "" if all(map(str.isidentifier, variables)) else '"'
    return f"--x0 {quote}{found}{quote} (found by a search)"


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
