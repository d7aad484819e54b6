"""The first epochs of a run, line by line."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from gdcli.data.columns import Amount
from gdcli.descent.careful import Damped
from gdcli.descent.directions import Conjugation, Curvature, Estimate, Safeguard
from gdcli.descent.gradient_descent import Epoch, Move
from gdcli.descent.methods import KEPT_STEPS, Sweep
from gdcli.descent.objective import Point
from gdcli.descent.problem import Problem
from gdcli.descent.rates import Attempts, Halving, Schedule, Search
from gdcli.descent.run import negated
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.descent.worksheet import exact_value, line_formulas, line_polynomial, on_rows
from gdcli.errors import plural
from gdcli.expression.rounding import stabilise, stable_gradient
from gdcli.expression.tree import REDUCTIONS, symbol, walk
from gdcli.fitting.equation import Equation
from gdcli.fitting.losses import LeastSquares
from gdcli.views.descend.formulas import (
    ALONG_DIRECTION,
    WITH_GRADIENT,
    armijo_bound,
    is_negated,
    method_blocks,
    method_text,
)
from gdcli.views.descend.notation import (
    SAFEGUARDS,
    Notation,
    dust_of,
    rate_cell,
    readable,
    slope_name,
)
from gdcli.views.document import Block, Cell, Formulas, Heading, Paragraph, ReportTable
from gdcli.views.maths import as_on_paper, equation, indexed, joined, maths, name, number
from gdcli.views.text import Maths


@np.errstate(all="ignore")  # the last steps of a run that diverges overflow
def working_blocks(diagnosis: Diagnosis, precision: int) -> list[Block]:
    if not diagnosis.trace.first:
        return []
    working = _Working(diagnosis, precision)
    epochs = (block for epoch in diagnosis.trace.first for block in working.epoch_blocks(epoch))
    return [Heading("The update"), *method_blocks(diagnosis.run), *epochs]


class _Working:
    def __init__(self, diagnosis: Diagnosis, precision: int) -> None:
        self._diagnosis, self._trace = diagnosis, diagnosis.trace
        self._problem, self._settings = diagnosis.run.problem, diagnosis.run.settings
        self._method = method_text(diagnosis.run)
        self._sign = -1 if self._method.step == WITH_GRADIENT else 1  # of the objective, as shown
        self._write = Notation(diagnosis, precision, dust_of(diagnosis))

    def epoch_blocks(self, recorded: Epoch) -> Iterator[Block]:
        problem, write, exact = self._problem, self._write, self._trace.exact or []
        epoch = exact[recorded.number - 1] if recorded.number <= len(exact) else recorded
        epoch = negated(epoch) if problem.maximize else epoch  # as the optimizer saw it
        yield Heading(f"Epoch {epoch.number}")
        if isinstance(recorded.move.search, Halving):
            first, rate = recorded.move.search.first_rate, recorded.move.rate
            diagnosis = "which gained" if first == rate else f"and halved it to {rate:.6g} to gain"
            yield Paragraph(f"The line search tried α = {first:.6g}, {diagnosis} enough.")
        if safeguard := self._trace.safeguards.get(epoch.number):
            yield Paragraph(f"Here {SAFEGUARDS[safeguard]}.")
        if safeguard is Safeguard.STAYED:
            return
        if isinstance(self._settings.rate, Schedule):
            t = maths(str(epoch.number))
            yield Formulas([maths("t = {},  α = {}", t, write.rate(epoch.move.rate))])
        if not isinstance(sweep := epoch.move.state, Sweep):
            yield from _row_blocks(problem, epoch.point, range(problem.objective.rows), write)
            yield from self._step(epoch, write.shown, epoch.number)
        elif self._settings.batch:
            yield from self._batches(epoch, sweep, self._settings.batch)
        else:
            for index, step in zip(write.shown, sweep.steps, strict=False):
                yield from self._step(step, [index], epoch.number)
        yield Formulas(list(self._closing_lines(epoch)))

    def _batches(self, epoch: Epoch, sweep: Sweep, size: int) -> Iterator[Block]:
        """The first step in full, and the others in a table."""
        write, first, rows = self._write, sweep.steps[0], self._problem.objective.rows
        if len(sweep.rows[0]) == min(size, rows):
            yield from _row_blocks(self._problem, first.point, sweep.rows[0], write)
        yield from self._step(first, write.shown, None)
        yield _batch_table(sweep, self._sign, write)
        if (more := math.ceil(rows / size) - KEPT_STEPS) > 0:
            yield Paragraph(f"The epoch goes on for {plural(more, 'more step')}.")
        names = (self._following(index, epoch.number) for index in write.shown)
        yield Formulas(list(map(equation, names, map(write.number, epoch.next))))

    def _step(self, step: Epoch, moved: Sequence[int], number: int | None) -> Iterator[Block]:
        write = self._write
        yield Formulas([self._gradient_line(step, index) for index in moved])
        if self._method.step == ALONG_DIRECTION and write.shows_all:
            yield from _direction_blocks(step.move, step.gradient, write)
        yield from _search_blocks(self._problem, step, self._sign, write)
        lines = [line for n in moved for line in self._update_lines(step, n, number)]
        if beyond := step.move.beyond:
            names = joined(", ", [self._following(n, number) for n in write.shown])
            outside, inside = ([point[n] for n in write.shown] for point in (beyond, step.next))
            template = "({}) = P{} = {}" if len(outside) > 1 else "{} = P({}) = {}"
            lines.append(maths(template, names, write.vector(outside), write.vector(inside)))
        yield Formulas(lines)

    def _gradient_line(self, step: Epoch, index: int) -> Maths:
        write = self._write
        slope = slope_name(write.variables, index)
        if len(write.variables) == 1:
            slope = maths("f'({})", write.number(step.point[0]))
        template = "{} = -{} = {}" if is_negated(self._diagnosis.run) else "{} = {} = {}"
        figure = write.number(self._sign * step.gradient[index])
        return maths(template, write.entry("g", index), slope, figure)

    def _update_lines(self, step: Epoch, index: int, number: int | None) -> Iterator[Maths]:
        write, move = self._write, step.move
        figures = {"g": self._sign * step.gradient[index], "d": -move.direction[index]}
        if self._method.memory:
            state: Any = move.state
            figures |= {k: v[index] if np.ndim(v) else v for k, v in state._asdict().items()}
        fields = {key: write.operand(figure) for key, figure in figures.items()}
        fields |= {key: write.setting(value) for key, value in self._settings.all_constants.items()}
        worked_out = write.rate(move.rate, is_operand=True)
        fields["rate"] = write.setting(move.rate) if self._settings.fixed_rate else worked_out
        for key, formula in self._method.memory:
            result = write.number(figures[key])
            yield maths(f"{{}} = {formula} = {{}}", write.entry(key, index), result, **fields)
        ends = write.number(step.point[index]), write.number((move.beyond or step.next)[index])
        following = name(write.variables[index]) if move.beyond else self._following(index, number)
        yield maths(f"{{}} = {{}} {self._method.step} = {{}}", following, *ends, **fields)

    def _following(self, index: int, number: int | None) -> Maths:
        variable = self._write.variables[index]
        return indexed(variable, number) if number else maths("next {}", name(variable))

    def _closing_lines(self, epoch: Epoch) -> Iterator[Maths]:
        write = self._write
        if len(epoch.point) == 1:
            ends = write.number(epoch.next[0]), write.operand(epoch.point[0])
            yield maths("error = |{} - {}| = {}", *ends, write.number(epoch.error))
        else:
            yield maths("error = length of the step = {}", write.number(epoch.error))
        if (reached := self._value_after(epoch)) is not None:
            place = maths("f({})", joined(", ", map(write.number, epoch.next)))
            yield equation(place if write.shows_all else maths("f"), write.number(reached))

    def _value_after(self, epoch: Epoch) -> Amount | None:
        if (exact := exact_value(self._problem, epoch.next)) is not None:
            return exact
        if epoch.number < len(self._trace):
            return float(self._trace.values[epoch.number])
        return self._diagnosis.value if self._diagnosis.ends_with_value else None


# How one epoch's direction was worked out, for the methods that treat the variables together.


def _direction_blocks(move: Move, gradient: Sequence[Amount], write: Notation) -> Iterator[Block]:
    d = write.vector(-entry for entry in move.direction)
    match state := move.state:
        case Curvature(hessian):
            yield from _system(hessian.tolist(), [0] * len(gradient), gradient, d, write)
        case Damped(model, damping):
            dampings = (damping * model.scale**2).tolist()
            yield from _system(model.matrix.tolist(), dampings, gradient, d, write)
        case Conjugation():
            yield Formulas(list(_conjugation(state, gradient, d, write)))
        case Estimate():
            yield from _estimate(state, d, write)
        case _:
            is_steepest = list(move.direction) == list(gradient)
            yield Formulas([maths("d = -g = {}" if is_steepest else "d = {}", d)])


def _system(
    hessian: Sequence[Sequence[Amount]],
    dampings: Sequence[float],
    gradient: Sequence[Amount],
    d: Maths,
    write: Notation,
) -> Iterator[Block]:
    """One equation of (H + λ) d = -g for each variable, and its solution."""
    rows = [[write.operand(entry) for entry in row] for row in hessian]
    for index, damping in enumerate(dampings):
        if damping:
            rows[index][index] = maths("({} + {})", rows[index][index], write.number(damping))
    if len(rows) == 1:
        step = maths("d = {} / {} = {}", write.operand(-gradient[0]), rows[0][0], d)
        yield Formulas([maths("H = {}", write.number(hessian[0][0])), step])
        return
    yield write.matrix("H", hessian)
    equations = []
    for row, slope in zip(rows, gradient, strict=True):
        terms = [maths("{} × {}", entry, write.entry("d", n)) for n, entry in enumerate(row)]
        equations.append(equation(joined(" + ", terms), write.number(-slope)))
    yield Formulas([*equations, maths("d = {}", d)])


def _conjugation(
    state: Conjugation, gradient: Sequence[Amount], d: Maths, write: Notation
) -> Iterator[Maths]:
    squares = write.operand(state.squared), write.operand(state.squared_before)
    yield maths("β = {} / {} = {}", *squares, write.number(state.beta))
    if state.safeguard:
        yield maths("d = -g = {}", d)
        return
    downhill, last = write.vector(-g for g in gradient), write.factor(list(-state.d_before))
    yield maths("d = {} + {} × {} = {}", downhill, write.operand(state.beta), last, d)


def _estimate(state: Estimate, d: Maths, write: Notation) -> Iterator[Block]:
    if state.s is not None:
        changes = [maths("s = {}", write.vector(state.s)), maths("y = {}", write.vector(state.y))]
        if bend := np.dot(state.s, state.y):
            changes.append(maths("ρ = 1 / {} = {}", write.operand(bend), write.number(1 / bend)))
        yield Formulas(changes)
    yield write.matrix("B", state.inverse.tolist())
    yield Formulas([maths("d = -B g = {}", d)])


# A fit's gradient, row by row.


_MOST_WORKED_ROWS = 20
_MOST_NAMED_ROWS = 5  # of a batch


def _row_blocks(
    problem: Problem, point: Point, rows: Sequence[int], write: Notation
) -> Iterator[Block]:
    """Each row's part in a loss that runs over the rows just once, and in its gradient."""
    formula = problem.formula
    reductions = [node for node in walk(formula.tree) if node.op in REDUCTIONS]
    if not (0 < len(rows) <= _MOST_WORKED_ROWS and write.shows_all and len(reductions) == 1):
        return
    given = [(column, symbol(column)) for column in formula.data]
    if isinstance(formula, Equation):
        given.append(("fitted", formula.modelled))
        if formula.loss is LeastSquares:
            given.append(("residual", LeastSquares.residual(*formula.sides)))
    how, (term,) = reductions[0].op, reductions[0].args
    word = "loss" if isinstance(formula, Equation) else "term"
    slopes = zip(write.variables, stable_gradient(stabilise(term), formula.variables), strict=True)
    added = [(word, term), *((f"∂{word}/∂{variable}", slope) for variable, slope in slopes)]
    columns = [on_rows(problem, part, point, rows) for _, part in (*given, *added)]
    lines = zip(rows, *columns, strict=True)
    cells: list[list[Cell]] = [[str(row + 1), *map(readable, figures)] for row, *figures in lines]
    divisor = len(rows) if how == "mean" else 1
    totals = (sum(column) / divisor for column in columns[len(given) :])
    cells.append([how, *[""] * len(given), *map(readable, totals)])
    headers = ["Row", *(header for header, _ in (*given, *added))]
    yield ReportTable.of(headers, cells, right_aligned=["Row"])


def _batch_table(sweep: Sweep, sign: int, write: Notation) -> ReportTable:
    """A line for each batch: its gradient, and the point after its step."""
    names = [write.variables[index] for index in write.shown]
    cells: list[list[Cell]] = []
    for step, rows in zip(sweep.steps, sweep.rows, strict=True):
        named = [str(row + 1) for row in rows[:_MOST_NAMED_ROWS]]
        named += ["..."] * (len(rows) > _MOST_NAMED_ROWS)
        slopes = (readable(sign * step.gradient[index]) for index in write.shown)
        ends = (readable(step.next[index]) for index in write.shown)
        cells.append([step.number, ", ".join(named), *slopes, *ends])
    headers = ["Step", "rows", *(f"g_{x}" for x in names), *(f"next {x}" for x in names)]
    return ReportTable.of(headers, cells)


# How one step's rate was found.


_LONGEST_FORMULA = 240  # characters


def _search_blocks(problem: Problem, step: Epoch, sign: int, write: Notation) -> Iterator[Block]:
    """`step` is in terms of the objective, which is minimised. φ is `sign` times that."""
    if isinstance(step.move.search, Attempts):
        yield from _backtracking(problem, step, step.move.search, sign, write)
    elif step.move.search is Search.EXACT and any(step.move.direction):
        exact, decimal = write.rate(step.move.rate), write.rate(float(step.move.rate))
        equals = "=" if Fraction(decimal.text) == step.move.rate else "≈"
        template = "α = {}" if exact == decimal else f"α = {{}} {equals} {{}}"
        solution = maths(template, exact, decimal)
        yield Formulas([*_line_equations(problem, step, sign, write), solution])


def _backtracking(
    problem: Problem, step: Epoch, attempts: Attempts, sign: int, write: Notation
) -> Iterator[Block]:
    slope = -sum(g * d for g, d in zip(step.gradient, step.move.direction, strict=True))
    start = write.number(sign * step.value), write.number(sign * slope)
    yield Formulas([maths("φ(0) = {},  φ'(0) = {}", *start)])
    rows: list[list[Cell]] = []
    for rate, value, bound in attempts.kept:
        sides = readable(sign * value), readable(sign * bound)
        rows.append([rate_cell(readable(rate)), *sides, "yes" if value <= bound else "no"])
    headers = ["α", "φ(α)", armijo_bound(problem), "holds"]
    yield ReportTable.of(headers, rows, right_aligned=["α"])
    if left_out := attempts.tried - len(rows):
        yield Paragraph(f"Before the last, {plural(left_out, 'more rate')} failed.")


def _line_equations(problem: Problem, step: Epoch, sign: int, write: Notation) -> list[Maths]:
    """φ multiplied out if it is a polynomial, and otherwise with the line put in."""
    if step.move.beyond:  # the line bends at the edge of the region
        return []
    sides = []
    if polynomial := line_polynomial(problem, step.point, step.move.direction):
        polynomial = [sign * factor for factor in polynomial]
        slopes = [power * factor for power, factor in enumerate(polynomial)][1:]
        sides = [_polynomial(polynomial, write), _polynomial(slopes, write)]
    elif not problem.formula.data:
        point, direction = (
            [float(number(float(x), write.precision).text) for x in vector]
            for vector in (step.point, step.move.direction)
        )
        sides = list(map(as_on_paper, line_formulas(problem, point, direction, sign)))
    if not sides or max(len(side.text) for side in sides) > _LONGEST_FORMULA:
        return [maths("φ'(α) = 0")]
    return [maths("φ(α) = {}", sides[0]), maths("φ'(α) = {} = 0", sides[1])]


def _polynomial(factors: Sequence[Amount], write: Notation) -> Maths:
    """From the highest power down."""
    parts: list[Maths] = []
    for power, factor in reversed(list(enumerate(factors))):
        if not factor:
            continue
        sign = ("- " if factor < 0 else "+ ") if parts else "-" * (factor < 0)
        size = (write.operand if power else write.number)(-factor if factor < 0 else factor)
        size = maths("") if power and factor in (1, -1) else size
        gap = " " * (power > 0 and "e" in size.text)
        rate = ["", "α", "α²", "α^{}"][min(power, 3)]
        parts.append(maths(f"{sign}{{}}{gap}{rate}", size, number(Fraction(power))))
    return joined(" ", parts) if parts else maths("0")
