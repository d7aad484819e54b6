"""Each method in words and symbols."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gdcli.descent.methods import Method
from gdcli.descent.problem import Problem
from gdcli.descent.rates import Schedule, Search
from gdcli.descent.run import Run
from gdcli.errors import plural
from gdcli.fitting.equation import Equation
from gdcli.views.document import Block, Formulas, Paragraph
from gdcli.views.maths import indexed, maths, tree


class MethodText(NamedTuple):
    """Fields in braces are filled with symbols for the formula, and with numbers for a step."""

    description: str
    step: str
    memory: Sequence[tuple[str, str]] = ()  # what is remembered for each variable, and its formula
    formulas: Sequence[str] = ()  # for the direction as a whole


AGAINST_GRADIENT = "- {rate} × {g}"
WITH_GRADIENT = "+ {rate} × {g}"
ALONG_DIRECTION = "+ {rate} × {d}"  # as in the books, d points the way that the step goes

_MOMENTUM = [("m", "{beta} × {m_before} + {g}")]
_SCALED = "- {rate} × {g} / (√({v}) + {eps})"
_TEXTS = {
    Method.GD: MethodText("Step against the gradient g, at the learning rate α.", AGAINST_GRADIENT),
    Method.MOMENTUM: MethodText(
        "The momentum m, which starts at 0, adds up past gradients g.", "- {rate} × {m}", _MOMENTUM
    ),
    Method.NESTEROV: MethodText(
        "The momentum m, which starts at 0, adds up past gradients g; the step looks one ahead.",
        "- {rate} × ({g} + {beta} × {m})",
        _MOMENTUM,
    ),
    Method.ADAGRAD: MethodText(
        "The sum v of squared gradients g, which starts at 0, shortens each step.",
        _SCALED,
        [("v", "{v_before} + {g}²")],
    ),
    Method.RMSPROP: MethodText(
        "A running mean v of squared gradients g, which starts at 0, scales each step.",
        _SCALED,
        [("v", "{beta} × {v_before} + (1 - {beta}) × {g}²")],
    ),
    Method.ADAM: MethodText(
        "Running means m and v of the gradient g and its square start at 0. "
        "They are corrected for that start, by the step's number t.",
        "- {rate} × {m_hat} / (√({v_hat}) + {eps})",
        [
            ("m", "{beta} × {m_before} + (1 - {beta}) × {g}"),
            ("v", "{beta2} × {v_before} + (1 - {beta2}) × {g}²"),
            ("m_hat", "{m} / (1 - {beta}^{t})"),
            ("v_hat", "{v} / (1 - {beta2}^{t})"),
        ],
    ),
    Method.NEWTON: MethodText(
        "Solve for the direction d, from the gradient g and the Hessian H.",
        ALONG_DIRECTION,
        formulas=["H d = -g"],
    ),
    Method.CG: MethodText(
        "The direction d starts as -g, against the gradient. "
        "Each later one keeps a share β of the one before (Fletcher-Reeves).",
        ALONG_DIRECTION,
        formulas=["β = |g|² / |{g_last}|²", "d = -g + β × {d_last}"],
    ),
    Method.BFGS: MethodText(
        "B estimates the inverse of the Hessian, and starts as the identity I. "
        "It learns from the last step s, and from the change y in the gradient g over that step.",
        ALONG_DIRECTION,
        formulas=["ρ = 1 / (y·s)", "B = (I - ρ s yᵀ) B (I - ρ y sᵀ) + ρ s sᵀ", "d = -B g"],
    ),
    Method.COORDINATE: MethodText(
        "Each variable in turn steps against its own partial derivative g, "
        "which is taken after the variables before it have moved.",
        AGAINST_GRADIENT,
    ),
}
# Steepest ascent has its own form in the books. The other methods are explained as descent on -f.
_ASCENTS = {
    method: MethodText(_TEXTS[method].description.replace("against", "along"), WITH_GRADIENT)
    for method in (Method.GD, Method.COORDINATE)
}
_DAMPED_NEWTON = MethodText(
    "Solve for the direction d, from the gradient g and the curvatures H. "
    "The damping λ, one for each variable, is 0 unless the full step would fail.",
    ALONG_DIRECTION,
    formulas=["(H + λ) d = -g"],
)
_ACROSS_CORNERS = MethodText(
    "The function has corners, so the direction d comes from an estimated curvature (BFGS), "
    "and the rate α from a line search.",
    ALONG_DIRECTION,
)

# The line that each kind of step follows, and the slope along it at α = 0.
_LINES = {
    AGAINST_GRADIENT: ("x - α g", "-|g|²"),
    WITH_GRADIENT: ("x + α g", "|g|²"),
    ALONG_DIRECTION: ("x + α d", "g·d"),
}
_GREEK = {"rate": "α", "beta": "β", "beta2": "β2", "eps": "ε"}
_SYMBOLS = {
    **{field: maths(letter) for field, letter in _GREEK.items()},
    **{field: maths(field) for field in ("g", "d", "m", "v", "m_hat", "v_hat", "t")},
    **{f"{letter}_before": maths(letter) for letter in "mv"},
    **{f"{letter}_last": indexed(letter, "i-1") for letter in "gd"},
}


def method_text(run: Run) -> MethodText:
    if run.problem.maximize and run.settings.optimizer in _ASCENTS:
        return _ASCENTS[run.settings.optimizer]
    if not run.settings.is_damped_newton:
        return _TEXTS[run.settings.optimizer]
    has_corners = run.problem.objective.needs_corner_steps or run.problem.region.has_corners
    return _ACROSS_CORNERS if has_corners else _DAMPED_NEWTON


def is_negated(run: Run) -> bool:
    """Whether the working is about -f."""
    return run.problem.maximize and run.settings.optimizer not in _ASCENTS


def method_blocks(run: Run) -> Iterator[Block]:
    method, settings, problem = method_text(run), run.settings, run.problem
    sentences = [method.description]
    if method is _DAMPED_NEWTON and isinstance(problem.formula, Equation):
        sentences.append("For a fit, H may leave out the model's own curvature (Gauss-Newton).")
    if is_negated(run):
        sentences.append("To climb, the method descends -f, so every derivative below is of -f.")
    yield Paragraph(" ".join(sentences))
    formulas = [*(f"{key} = {formula}" for key, formula in method.memory), *method.formulas]
    ends = indexed("x", "i+1"), indexed("x", "i")
    step = maths(f"{{}} = {{}} {method.step}", *ends, **_SYMBOLS)
    yield Formulas([*(maths(formula, **_SYMBOLS) for formula in formulas), step])
    if not (problem.region.is_whole or settings.is_damped_newton):
        yield Paragraph("A step that leaves the region is projected: P gives its nearest point.")
    yield from _rate_blocks(run)
    if settings.batch:
        steps = plural(-(-problem.objective.rows // settings.batch), "step")
        yield Paragraph(f"An epoch takes {steps}, each with the gradient of one batch.")


def armijo_bound(problem: Problem) -> str:
    return "φ(0) + c α φ'(0)" if problem.region.is_whole else "φ(0) + c g·(P - x)"


def _rate_blocks(run: Run) -> Iterator[Block]:
    settings, step = run.settings, method_text(run).step
    line, slope = _LINES.get(step, _LINES[ALONG_DIRECTION])
    is_free = run.problem.region.is_whole
    along = maths(f"φ(α) = {'-' * is_negated(run)}f({line if is_free else f'P({line})'})")
    goal, sign = ("maximum", "≥") if step == WITH_GRADIENT else ("minimum", "≤")
    if isinstance(settings.rate, Schedule):
        yield Paragraph("The rate follows the epoch's number t.")
        yield Formulas([maths("α = {}", tree(settings.rate.tree))])
    elif settings.search is Search.EXACT:
        yield Paragraph(f"The rate is that of the first {goal} along the line.")
        yield Formulas([along, maths("φ'(α) = 0")])
    elif settings.search is Search.BACKTRACK:
        constants = settings.all_constants
        yield Paragraph(
            f"The rate starts at {constants['first_rate']:g}, and is multiplied by "
            f"{constants['shrink']:g} until Armijo's condition holds, "
            f"with c = {constants['armijo']:g}."
        )
        condition = maths(f"φ(α) {sign} {armijo_bound(run.problem)}")
        yield Formulas([along, *[maths(f"φ'(0) = {slope}")] * is_free, condition])
