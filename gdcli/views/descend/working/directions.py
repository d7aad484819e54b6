"""How one epoch's direction was worked out, for the methods that treat the variables together."""

from collections.abc import Iterator, Sequence

import numpy as np

from gdcli.data.columns import Amount
from gdcli.descent.gradient_descent import Move
from gdcli.descent.optimizers.conjugate import Conjugation, Estimate
from gdcli.descent.optimizers.damped_newton import Damped
from gdcli.descent.optimizers.newton import Curvature
from gdcli.views.descend.notation import Notation
from gdcli.views.document import Block, Formulas, Maths, Matrix
from gdcli.views.maths import joined, maths


def direction_blocks(move: Move, gradient: Sequence[Amount], write: Notation) -> Iterator[Block]:
    if not write.shows_all:
        return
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
    yield Matrix(maths("H"), write.matrix(hessian))
    equations = []
    for row, slope in zip(rows, gradient, strict=True):
        terms = [maths("{} × {}", entry, write.entry("d", n)) for n, entry in enumerate(row)]
        equations.append(maths("{} = {}", joined(" + ", terms), write.number(-slope)))
    yield Formulas([*equations, maths("d = {}", d)])


def _conjugation(
    state: Conjugation, gradient: Sequence[Amount], d: Maths, write: Notation
) -> Iterator[Maths]:
    squares = write.operand(state.squared), write.operand(state.squared_before)
    yield maths("β = {} / {} = {}", *squares, write.number(state.beta))
    if state.safeguard:
        yield maths("d = -g = {}", d)
        return
    downhill, last = write.vector(-slope for slope in gradient), write.vector(-state.d_before)
    last = write.operand(-state.d_before[0]) if len(gradient) == 1 else last
    yield maths("d = {} + {} × {} = {}", downhill, write.operand(state.beta), last, d)


def _estimate(state: Estimate, d: Maths, write: Notation) -> Iterator[Block]:
    if state.s is not None:
        changes = [maths("s = {}", write.vector(state.s)), maths("y = {}", write.vector(state.y))]
        bend = np.dot(state.s, state.y)
        rho = (
            maths("ρ = 1 / {} = {}", write.operand(bend), write.number(1 / bend)) if bend else None
        )
        yield Formulas([*changes, *filter(None, [rho])])
    yield Matrix(maths("B"), write.matrix(state.inverse.tolist()))
    yield Formulas([maths("d = -B g = {}", d)])
