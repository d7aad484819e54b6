"""Which combinations of the parameters a table pins down, whatever the units of its columns."""

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.objective import Objective, Point, is_whole, size_of
from gdcli.descent.quadratic import Quadratic, triangle
from gdcli.expression.derivative import gradient
from gdcli.expression.functions import CORNERED, FUNCTIONS
from gdcli.expression.program import array_program, evaluate
from gdcli.expression.tree import Node, apply, depending_on, walk

_SAMPLED_ROWS = 5000
_ORDINARY = (0.5, 2.0)  # the range of parameters at which no term of a model fades away
_ORDINARY_POINTS = 2
_SPARE_GROUPS = 8  # of rows, beyond one for each parameter
# A column's distance from 0, as a multiple of its spread.
_OFF_CENTRE = 10
_FAR_FROM_ZERO = 1e4
_AT_A_CORNER = 1e-4  # as a share of the point's size


def best_rank(objective: Objective) -> int:
    """The most combinations of the parameters that the data tells apart at any ordinary point.

    For a*b*x that is 1, so its level valley is real. A direction that is lost only on a tail, or
    among the powers of a timestamp, comes back with ordinary parameters and columns.
    """
    size, ranks = len(objective.variables), []
    groups = min(objective.rows, size + _SPARE_GROUPS)
    program = array_program(
        [*objective.gradient, objective.tree], [*objective.variables, *objective.data]
    )
    columns = list(objective.data.values())
    for table in (columns, [_ordinary(np.asarray(values, float)) for values in columns]):
        for point in np.random.default_rng(0).uniform(*_ORDINARY, (_ORDINARY_POINTS, size)):
            parts = ([values[n::groups] for values in table] for n in range(groups))
            slopes = np.array([program(len(part[0]), *point, *part) for part in parts])
            if np.isfinite(slopes).all():
                ranks.append(int(_spanned_by([slopes], size, 1).resolved.sum()))
    return max(ranks, default=size)


def may_hide_a_slope(objective: Objective) -> bool:
    """Whether floats may show level ground where there is a tail, or a very narrow valley."""
    varying = depending_on(objective.variables, objective.tree)
    has_tails = not all(_is_piecewise_polynomial(node, varying) for node in varying)
    return has_tails or objective.offset_column(_FAR_FROM_ZERO) is not None


def even_axes(objective: Objective, point: Point) -> Floats:
    """Directions along which the rows' corners move equally."""
    variables, size = objective.variables, len(point)
    if not (objective.rows and (gaps := _corner_gaps(objective))):
        return np.eye(size)
    sample = [values[:: 1 + objective.rows // _SAMPLED_ROWS] for values in objective.data.values()]
    rows, blocks = len(sample[0]), []
    for gap in gaps:
        program = array_program([*gradient(gap, variables), gap], [*variables, *objective.data])
        columns = program(rows, *np.array(point), *sample)
        blocks.append(np.column_stack([np.broadcast_to(column, rows) for column in columns]))
    model = _spanned_by(blocks, size, rows)
    axes: Floats = model.axes / np.sqrt(np.where(model.resolved, model.curvatures, 1))
    return axes / model.scale[:, None]


def is_at_a_corner(objective: Objective, point: Point) -> bool:
    gaps = (per_row(objective, gap, point) for gap in _corner_gaps(objective))
    return any(np.abs(gap).min() < _AT_A_CORNER * size_of(point) for gap in gaps)


def _corner_gaps(objective: Objective) -> list[Node]:
    """For each abs, min, max or the like, what is 0 at its corner."""
    varying = depending_on(objective.variables, objective.tree)
    corners = (node for node in walk(objective.tree) if node.op in CORNERED and node in varying)
    return [apply("-", *node.args) if len(node.args) == 2 else node.args[0] for node in corners]


def per_row(objective: Objective, part: Node, point: Point) -> Floats:
    """The value of a part of the objective on each row."""
    values = dict(zip(objective.variables, np.array(point, float), strict=True)) | objective.data
    rows = objective.rows or 1
    return np.broadcast_to(evaluate(part, values, rows), rows)


def _spanned_by(blocks: list[Floats], size: int, rows: int) -> Quadratic:
    """Each row of a block is a gradient, and then its value."""
    matrix = np.nan_to_num(np.vstack([np.zeros((size + 1, size + 1)), *blocks]))
    return Quadratic.from_residuals(triangle(matrix), rows, 0)


def _ordinary(values: Floats) -> Floats:
    """A column in units near 1. Only one far from 0 is shifted, as that can undo a dependence."""
    if abs(values.mean()) > _OFF_CENTRE * values.std() > 0:
        values = values - values.min() + values.std()
    return values / (np.abs(values).max() or 1)


def _is_piecewise_polynomial(node: Node, varying: set[Node]) -> bool:
    if node.op in ("/", "^"):
        return node.args[1] not in varying if node.op == "/" else is_whole(node.args[1])
    return node.op in CORNERED or node.op not in FUNCTIONS
