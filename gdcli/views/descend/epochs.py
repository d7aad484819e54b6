"""The table of a run's epochs."""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from gdcli.data.columns import Amount, Floats
from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.optimizers.stepping import Safeguard
from gdcli.descent.trace import MAX_TRACED_VARIABLES, Trace
from gdcli.errors import plural
from gdcli.views.descend.notation import readable
from gdcli.views.document import Block, Cell, Paragraph, ReportTable

_ROOM = 100  # characters, within which the gradient's components get columns
_NUMBER_WIDTH = 7
_GAP = 2

SAFEGUARDS = {
    Safeguard.DAMPED: "the full step could not be trusted, so a shorter one was taken",
    Safeguard.TURNED: "a curvature had the wrong sign, which was turned",
    Safeguard.LINEAR: "the full step failed, so only the linear parameters were solved for",
    Safeguard.STAYED: "no step gains anything, so the point stays",
    Safeguard.RESTARTED: "the formula's direction led the wrong way, so the gradient's was taken",
    Safeguard.SKIPPED: "y·s was not positive, so the estimate of the curvature was kept",
}


class _Column(NamedTuple):
    header: str
    cell: Callable[[int], Cell]


def epoch_blocks(outcome: Outcome, trace: Trace) -> Iterator[Block]:
    if not len(trace):
        return
    variables = outcome.run.problem.formula.variables
    columns = _columns(outcome, trace)
    yield ReportTable(
        [column.header for column in columns],
        len(trace),
        lambda index: [column.cell(index) for column in columns],
        right_aligned=["rate"],
    )
    if len(variables) > MAX_TRACED_VARIABLES:
        yield Paragraph(f"--format csv has all {len(variables):,} variables.")
    if used := dict.fromkeys(trace.safeguards.values()):
        yield Paragraph(" ".join(f"{word.capitalize()}: {SAFEGUARDS[word]}." for word in used))
    if trace.exact is not None and len(trace.exact) < len(trace):
        yield Paragraph(_end_of_fractions(len(trace.exact)))


def _columns(outcome: Outcome, trace: Trace) -> list[_Column]:
    variables, settings = outcome.run.problem.formula.variables, outcome.run.settings
    path, exact = trace.path, trace.exact or []

    def figures(header: str, decimals: Floats, fractions: Iterable[Amount] = ()) -> _Column:
        first = list(map(readable, fractions))
        return _Column(header, lambda n: first[n] if n < len(first) else decimals.item(n))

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
    before, after = [number, *points, values], [figures("|∇f|", trace.slopes), *ending]
    width = sum(max(len(c.header), _NUMBER_WIDTH) + _GAP for c in (*before, *slopes, *after))
    return [*before, *(slopes if width <= _ROOM else []), *after]


def rate_cell(rate: Cell) -> Cell:
    """Rates span many powers of ten, so they keep their digits whatever the precision."""
    return rate if isinstance(rate, Fraction) else f"{rate:.6g}"


def _end_of_fractions(exact: int) -> str:
    extent = f"Only the first {plural(exact, 'epoch')}" if exact else "No epoch"
    return (
        f"{extent} can be shown in fractions. They need a small problem, "
        "and steps that are rational and short enough to read."
    )
