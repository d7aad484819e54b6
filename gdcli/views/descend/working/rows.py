"""A fit's gradient, row by row."""

from collections.abc import Iterator, Sequence

from gdcli.descent.optimizers.sweeps import KEPT_STEPS, Sweep
from gdcli.descent.problem.definition import Problem
from gdcli.descent.problem.objective import Point
from gdcli.descent.worksheet import row_terms
from gdcli.errors import plural
from gdcli.views.descend.notation import Notation, readable
from gdcli.views.document import Block, Cell, Paragraph, ReportTable

MOST_WORKED_ROWS = 20


def row_blocks(
    problem: Problem, point: Point, rows: Sequence[int], write: Notation
) -> Iterator[Block]:
    if not (0 < len(rows) <= MOST_WORKED_ROWS and write.shows_all):
        return
    if not (terms := row_terms(problem, point, rows)):
        return
    term = "loss" if problem.formula.equation else "term"
    model = {"fitted": terms.fitted, "residual": terms.residuals}
    given = [*terms.data.items(), *((k, column) for k, column in model.items() if column)]
    slopes = zip((f"∂{term}/∂{name}" for name in write.variables), terms.slopes, strict=True)
    added = [(term, terms.terms), *slopes]
    cells: list[list[Cell]] = [
        [str(row + 1), *(readable(column[place]) for _, column in (*given, *added))]
        for place, row in enumerate(rows)
    ]
    totals = (readable(terms.total(column)) for _, column in added)
    cells.append([terms.reduction, *[""] * len(given), *totals])
    headers = ["Row", *(header for header, _ in (*given, *added))]
    yield ReportTable.of(headers, cells, right_aligned=["Row"])


def batch_blocks(sweep: Sweep, steps: int, write: Notation) -> Iterator[Block]:
    """A line for each batch: its gradient, and the point after its step."""
    names = [write.variables[index] for index in write.shown]
    cells: list[list[Cell]] = [
        [
            step.number,
            _rows_text(rows),
            *(readable(step.gradient[index]) for index in write.shown),
            *(readable(step.next[index]) for index in write.shown),
        ]
        for step, rows in zip(sweep.steps, sweep.rows, strict=True)
    ]
    headers = ["Step", "rows", *(f"g_{x}" for x in names), *(f"next {x}" for x in names)]
    yield ReportTable.of(headers, cells)
    if steps > KEPT_STEPS:
        yield Paragraph(f"The epoch goes on for {plural(steps - KEPT_STEPS, 'more step')}.")


def _rows_text(rows: Sequence[int], most: int = 5) -> str:
    return ", ".join([*(str(row + 1) for row in rows[:most]), *["..."] * (len(rows) > most)])
