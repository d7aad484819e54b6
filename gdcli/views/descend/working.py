"""The first steps of a descent: each formula, then the formula with the recorded numbers in it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.optimizers.damped_newton import Damped, LinearPartSolved
from gdcli.descent.rates.doubling import Halving
from gdcli.descent.trace import Trace
from gdcli.errors import plural
from gdcli.views.descend.report import MOST_SHOWN_VARIABLES, slope_name
from gdcli.views.document import Block, Formulas, Heading, Maths, Paragraph
from gdcli.views.maths import indexed, joined, maths, name, number, operand


class Rule(NamedTuple):
    """Fields are filled with symbols for the formula, and with numbers for a step."""

    description: str
    memory: Sequence[tuple[str, str]]  # each thing remembered, and how it is worked out
    step: str


_MOMENTUM = ("m", "{beta} × {m_before} + {g}")
_RULES = {
    "gd": Rule("Step against the gradient g, at the learning rate α.", (), "- {rate} × {g}"),
    "momentum": Rule(
        "The momentum m, which starts at 0, adds up past gradients g.",
        [_MOMENTUM],
        "- {rate} × {m}",
    ),
    "nesterov": Rule(
        "The momentum m, which starts at 0, adds up past gradients g; the step looks one ahead.",
        [_MOMENTUM],
        "- {rate} × ({g} + {beta} × {m})",
    ),
    "adagrad": Rule(
        "The sum v of squared gradients g, which starts at 0, shortens each step.",
        [("v", "{v_before} + {g}²")],
        "- {rate} × {g} / (√({v}) + {eps})",
    ),
    "rmsprop": Rule(
        "A running mean v of squared gradients g, which starts at 0, scales each step.",
        [("v", "{beta} × {v_before} + (1 - {beta}) × {g}²")],
        "- {rate} × {g} / (√({v}) + {eps})",
    ),
    "adam": Rule(
        "Running means m and v of the gradient g and its square start at 0. "
        "They are corrected for that start, by the step's number t.",
        [
            ("m", "{beta} × {m_before} + (1 - {beta}) × {g}"),
            ("v", "{beta2} × {v_before} + (1 - {beta2}) × {g}²"),
            ("m_hat", "{m} / (1 - {beta}^{t})"),
            ("v_hat", "{v} / (1 - {beta2}^{t})"),
        ],
        "- {rate} × {m_hat} / (√({v_hat}) + {eps})",
    ),
    "newton": Rule(
        "Divide the gradient g by the curvature h. The damping λ is 0 unless that step would fail.",
        [("d", "{g} / ({h} + {damping})")],
        "- {rate} × {d}",
    ),
    "newton system": Rule(
        "Solve (H + λ) d = g for the step d, from the gradient g and the curvatures H. "
        "The damping λ, one for each variable, is 0 unless the full step would fail.",
        (),
        "- {rate} × {d}",
    ),
    "bfgs": Rule(
        "The function has corners, so the step d comes from an estimated curvature (BFGS), "
        "and the rate α from a line search.",
        (),
        "- {rate} × {d}",
    ),
}
_SYMBOLS = {
    "rate": "α",
    "beta": "β",
    "beta2": "β2",
    "eps": "ε",
    "damping": "λ",
    "m_before": "m",
    "v_before": "v",
}
_SETTINGS = ("rate", "beta", "beta2", "eps")


def working_blocks(outcome: Outcome, trace: Trace, precision: int) -> Iterator[Block]:
    if not trace.first:
        return
    problem, settings = outcome.run.problem, outcome.run.settings
    rule = _rule(outcome, trace.first[0])
    yield Heading("The update")
    yield Paragraph(rule.description + " To climb, g is the gradient of -f." * problem.maximize)
    yield Formulas(_general_formulas(rule))
    if settings.batch:
        steps = plural(-(-problem.objective.rows // settings.batch), "step")
        yield Paragraph(f"An epoch takes {steps}, each with the gradient of one batch.")
    for epoch in trace.first:
        yield Heading(f"Epoch {epoch.number}")
        state = epoch.move.state
        if isinstance(epoch.move.search, Halving):
            yield Paragraph(_line_search(epoch.move.search.first_rate, epoch.move.rate))
        if isinstance(state, Damped) and state.damping == math.inf:
            yield Paragraph("No step lowers the value any further, so the point stays.")
            continue
        if isinstance(state, LinearPartSolved):
            yield Paragraph("The full step fails, so d solves for the linear parameters alone.")
        if isinstance(state, Damped) and state.is_turned:
            yield Paragraph("A curvature is negative here. Its sign is turned, to step downhill.")
        reached = trace.values[epoch.number] if epoch.number < len(trace) else outcome.value
        has_value = epoch.number < len(trace) or outcome.finding.point == epoch.next
        yield Formulas(
            list(_epoch_lines(outcome, rule, epoch, reached if has_value else None, precision))
        )


def _rule(outcome: Outcome, first: Epoch) -> Rule:
    optimizer = outcome.run.settings.optimizer
    if optimizer == "newton" and first.move.state is None:
        return _RULES["bfgs"]
    return _RULES["newton system" if optimizer == "newton" and len(first.point) > 1 else optimizer]


def _general_formulas(rule: Rule) -> list[Maths]:
    fields = (*_SYMBOLS, "g", "m", "v", "m_hat", "v_hat", "t", "h", "d")
    symbols = {field: maths(_SYMBOLS.get(field, field)) for field in fields}
    lines = [maths(f"{key} = {formula}", **symbols) for key, formula in rule.memory]
    step = maths(f"{{}} = {{}} {rule.step}", indexed("x", "i+1"), indexed("x", "i"), **symbols)
    return [*lines, step]


def _line_search(first: float, rate: float) -> str:
    if first == rate:
        return f"The line search tried α = {rate:.6g}, which gained enough."
    return f"The line search tried α = {first:.6g}, and halved it to {rate:.6g} to gain enough."


def _epoch_lines(
    outcome: Outcome, rule: Rule, epoch: Epoch, reached: float | None, precision: int
) -> Iterator[Maths]:
    variables, batched = outcome.run.problem.formula.variables, outcome.run.settings.batch
    shown = range(min(len(variables), MOST_SHOWN_VARIABLES))
    if rule is _RULES["newton system"] and isinstance(epoch.move.state, Damped):
        yield from _system(epoch, epoch.move.state, variables, outcome, precision)
    for index in shown:
        variable, after = variables[index], number(epoch.next[index], precision)
        following = indexed(variable, epoch.number)
        if batched:
            yield maths("{} = {}", following, after)
            continue
        values = outcome.run.settings.all_constants | _figures(
            epoch, index, outcome.unflipped(epoch.gradient[index])
        )
        fields = {
            key: operand(value, 10 if key in _SETTINGS else precision)
            for key, value in values.items()
        }
        slope = slope_name(variables, index)
        if len(variables) == 1:
            slope = maths("f'({})", number(epoch.point[0], precision))
        yield maths(
            "g = -{} = {}" if outcome.run.problem.maximize else "g = {} = {}",
            slope,
            number(values["g"], precision),
        )
        for key, formula in rule.memory:
            yield maths(f"{key} = {formula} = {{}}", number(values[key], precision), **fields)
        yield maths(
            f"{{}} = {{}} {rule.step} = {{}}",
            following,
            number(epoch.point[index], precision),
            after,
            **fields,
        )
    if len(variables) == 1:
        ends = number(epoch.next[0], precision), operand(epoch.point[0], precision)
        yield maths("error = |{} - {}| = {}", *ends, number(epoch.error, precision))
    else:
        yield maths("error = length of the step = {}", number(epoch.error, precision))
    if reached is not None:
        point = joined(", ", [number(x, precision) for x in epoch.next])
        yield maths(
            "{} = {}",
            maths("f({})", point) if len(shown) == len(variables) else maths("f"),
            number(reached, precision),
        )


def _figures(epoch: Epoch, index: int, slope: float) -> dict[str, float]:
    """The step's recorded state, for one variable."""
    rate, direction, own, *_ = epoch.move
    state: dict[str, Any] = {"rate": rate, "d": direction}
    if isinstance(own, Damped):
        state |= {"h": own.model.matrix.diagonal(), "damping": own.damping * own.model.scale**2}
    elif hasattr(own, "_asdict"):
        state |= own._asdict()
    return {"g": slope} | {
        key: float(value[index] if np.ndim(value) else value) for key, value in state.items()
    }


def _system(
    epoch: Epoch, state: Damped, variables: Sequence[str], outcome: Outcome, precision: int
) -> Iterator[Maths]:
    """One equation of (H + λ) d = g for each variable, and its solution."""
    if len(variables) > MOST_SHOWN_VARIABLES:
        return
    model = state.model
    steps = [maths("d({})", name(variable)) for variable in variables]
    for index, row in enumerate(model.matrix):
        entries = [operand(entry, precision) for entry in row]
        if damping := state.damping * model.scale[index] ** 2:
            entries[index] = maths("({} + {})", entries[index], number(damping, precision))
        terms = joined(
            " + ", [maths("{} × {}", *pair) for pair in zip(entries, steps, strict=True)]
        )
        yield maths("{} = {}", terms, number(outcome.unflipped(epoch.gradient[index]), precision))
    solved = zip(steps, epoch.move.direction, strict=True)
    yield joined(
        ",  ", [maths("{} = {}", step, number(value, precision)) for step, value in solved]
    )
