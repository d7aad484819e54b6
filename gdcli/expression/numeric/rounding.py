"""How far rounding can move an expression's value, and where a value stops being real."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gdcli.errors import shorten
from gdcli.expression.derivative import slope
from gdcli.expression.numeric.program import array_program
from gdcli.expression.syntax.printer import to_text
from gdcli.expression.tree import REDUCTIONS, Node, apply, names_in, number, symbol, walk

_EPSILON = number(float(np.finfo(float).eps))


class Fault(NamedTuple):
    """The first operation without a finite value."""

    description: str
    overflow: bool
    row: int | None
    depends_on: frozenset[str]  # the names whose values bring it about


def rounding_bound(root: Node, variables: Sequence[str]) -> Node:
    """The first-order bound on rounding error, in units of the machine epsilon.

    Each operation adds the size of its result, and passes on its arguments' errors by its slopes.
    A square has no slope at 0, where a perfect fit ends, so it passes on the error's square too.
    """
    bounds = {symbol(name): apply("abs", symbol(name)) for name in variables}
    for node in walk(root):
        if not node.args:
            continue
        bound = apply("abs", node)
        for place, argument in enumerate(node.args):
            if argument not in bounds:
                continue
            if node.op in REDUCTIONS:
                passed = apply(node.op, bounds[argument])
            elif node.op in ("+", "-", "neg"):
                passed = bounds[argument]
            else:
                passed = apply("*", apply("abs", slope(node, place)), bounds[argument])
            bound = apply("+", bound, passed)
            if node.op == "^" and node.args[1] is number(2):
                squared = apply("^", bounds[argument], number(2))
                bound = apply("+", bound, apply("*", _EPSILON, squared))
        bounds[node] = bound
    return bounds.get(root, apply("abs", root))


def first_fault(
    roots: list[Node], values: Mapping[str, Any], rows: int, dtype: type[np.floating[Any]]
) -> Fault | None:
    """Follow a result that is not finite down to the operation that made it so."""
    nodes = walk(*roots)
    with np.errstate(all="ignore"):
        computed = array_program(nodes, list(values), dtype)(rows, *values.values())
    results = dict(zip(nodes, computed, strict=True))
    broken = {node for node in nodes if not np.isfinite(results[node]).all()}
    undefined = (_describe(node, results) for node in nodes if node in broken and node.args)
    faults = [fault for fault in undefined if fault]
    return next((fault for fault in faults if not fault.overflow), faults[0] if faults else None)


def _describe(node: Node, results: Mapping[Node, Any]) -> Fault | None:
    result, *arguments = np.broadcast_arrays(results[node], *(results[arg] for arg in node.args))
    fresh = ~np.isfinite(result) & np.isfinite(arguments).all(axis=0)
    if not fresh.any():
        return None
    index = int(fresh.argmax())
    row = index if result.ndim else None
    u, v = float(arguments[0].flat[index]), float(arguments[-1].flat[index])
    place = shorten(to_text(node, limit=200) or node.op)
    culprit, overflow = node, False
    if node.op == "/" and v == 0:
        culprit, problem = node.args[1], "divides by zero"
    elif node.op == "^" and u == 0:
        problem = "is a negative power of zero"
    elif node.op == "^" and u < 0 and not v.is_integer():
        hint = "for a cube root, type cbrt"
        problem = f"is a fractional power of the negative number {u:.6g} ({hint})"
    elif node.op in ("ln", "ln_of_base", "log2", "log10", "sqrt", "asin", "acos"):
        problem = f"needs {node.op.removesuffix('_of_base')} of {u:.6g}"
    else:
        problem, overflow = "is too large for a floating-point number", True
    return Fault(f"{place} {problem}", overflow, row, frozenset(names_in(culprit)))
