"""An expression in floating point: forms that survive it, its rounding error, and its faults."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gdcli.errors import shorten
from gdcli.expression.derivative import chain_rule, gradient, negative, over, slope, times
from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.printer import to_text
from gdcli.expression.program import array_program
from gdcli.expression.tree import ONE, REDUCTIONS, ZERO, Node, apply, names_in, number, symbol, walk

_EPSILON = number(float(np.finfo(float).eps))


@lru_cache(maxsize=64)
def stabilise(root: Node) -> Node:
    """An equal form for computing. As typed, ln(1 - sigmoid(z)) is ln(0) from z = 37 on."""
    return root.rewritten(_stable_form)


def stable_gradient(root: Node, names: Sequence[str]) -> list[Node]:
    """For computing with. Every name in the tree that is not in `names` is a column.

    At a dose of 0, (dose/k)^h is 0 whatever k is, but the chain rule gives its slope as ∞ × 0.
    So on a row where an operation is level in an argument, or is infinite, it hands that argument
    0 in place of a share that is not finite. Only the parts that can meet such a row pay for this.
    """
    return list(_stable_gradient(root, tuple(names)))


@lru_cache(maxsize=64)  # one equation is often fitted to many small tables
def _stable_gradient(root: Node, names: Sequence[str]) -> Sequence[Node]:
    edges = _edges(root, names)
    bent = {(node, place) for node in root.parts_using(edges) for place in _bent_places(node)}
    varying = root.parts_using(names)
    beneath = {*walk(*(node.args[place] for node, place in bent if node in varying))}

    def share(outer: Node, node: Node, place: int) -> Node:
        plain, own = _stable_share(outer, node, place), slope(node, place)
        is_at_risk = (node, place) in bent or node in beneath
        if is_at_risk and plain is not ZERO and own.op != "number":
            # A power of an infinite base may be finite, and is as level as an infinite one.
            size = node + node.args[0] if node.op == "^" else node
            return apply("unless_level", plain, own, size)
        return plain

    return gradient(root, names, share)


def _edges(root: Node, variables: Sequence[str]) -> list[Node]:
    """The operations that a column may take to an infinite value or slope, most often by a 0."""
    by_row = root.parts_using({*names_in(root)} - {*variables})
    return [node for node in by_row if _has_edge(node, by_row)]


def _has_edge(node: Node, by_row: set[Node]) -> bool:
    if node.op == "/":  # a sum is 0 only by chance
        return node.args[1] in by_row and node.args[1].op not in ("+", "-")
    if node.op == "^":
        return node.args[0] in by_row and bool(_bent_places(node))
    return node.op in FUNCTIONS and FUNCTIONS[node.op].has_edge


def _bent_places(node: Node) -> range:
    """The arguments in which an operation is no polynomial."""
    if node.op == "^":
        return range(0 if node.args[1].is_whole else 2)
    if node.op == "/":
        return range(1, 2)
    return range(len(node.args) if node.op in FUNCTIONS else 0)


def _stable_share(outer: Node, node: Node, place: int) -> Node:
    """The v² of -u/v² overflows long before u/v does, and would turn the slope into 0."""
    match node, place:
        case Node(op="/", args=(_, bottom)), 1:
            return negative(over(times(outer, node), bottom))
        case Node(op="^", args=(bottom, Node(op="neg", args=(Node(op="number"),)) as power)), 0:
            return times(power, over(times(outer, node), bottom))
    return chain_rule(outer, node, place)


def _stable_form(node: Node) -> Node:
    match node:
        case Node(op="/", args=(top, bottom)) if top is ONE and (z := _one_plus_exp(bottom)):
            return apply("sigmoid", negative(z))
        case Node(op="-", args=(left, Node(op="sigmoid", args=(z,)))) if left is ONE:
            return apply("sigmoid", negative(z))
        case Node(op="ln", args=(Node(op="sigmoid", args=(z,)),)):
            return -apply("softplus", negative(z))
        case Node(op="ln", args=(inner,)) if z := _one_plus_exp(inner):
            return apply("softplus", z)
    return node


def _one_plus_exp(node: Node) -> Node | None:
    """The z of 1 + exp(z), in either order and either spelling."""
    if node.op != "+" or ONE not in node.args:
        return None
    match node.args[node.args[0] is ONE]:
        case Node(op="exp", args=(z,)) | Node(op="^", args=(Node(op="e"), z)):
            return z
    return None


@lru_cache(maxsize=16)
def rounding_bound(root: Node, variables: tuple[str, ...]) -> Node:
    """The first-order bound on rounding error, in units of the machine epsilon.

    Each operation adds the size of its result, and passes on its arguments' errors by its slopes.
    A square has no slope at 0, where a perfect fit ends, so it passes on the error's square too.
    """
    bounds = {symbol(name): apply("abs", symbol(name)) for name in variables}
    has_edges = bool(_edges(root, variables))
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
                steepness, error = apply("abs", slope(node, place)), bounds[argument]
                passed = steepness * error
                if has_edges:
                    passed = apply("unless_level", passed, apply("min", steepness, error), node)
            bound += passed
            if node.op == "^" and node.args[1] is number(2):
                bound += _EPSILON * bounds[argument] ** 2
        bounds[node] = bound
    return bounds.get(root, apply("abs", root))


class Fault(NamedTuple):
    """The first operation without a finite value."""

    description: str
    overflow: bool
    row: int | None
    depends_on: frozenset[str]  # the names whose values bring it about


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
    elif node.op == "ln_of_base" or (node.op in FUNCTIONS and FUNCTIONS[node.op].has_edge):
        problem = f"needs {node.op.removesuffix('_of_base')} of {u:.6g}"
    else:
        problem, overflow = "is too large for a floating-point number", True
    return Fault(f"{place} {problem}", overflow, row, frozenset(names_in(culprit)))


def denominators(root: Node, variables: Sequence[str]) -> list[Node]:
    """The factors that the expression divides by. Each changes sign as a step passes its zero."""
    varying = root.parts_using(variables)
    pending = [bottom for node in walk(root) if node in varying and (bottom := _bottom(node))]
    found: dict[Node, None] = {}
    while pending:
        node = pending.pop()
        if node.op in ("*", "^", "abs"):
            pending += node.args[: 1 + (node.op == "*")]
        elif node in varying or node.op == "cos":
            found[node] = None
    return list(found)


def _bottom(node: Node) -> Node | None:
    match node:
        case Node(op="/", args=(_, bottom)) | Node(op="^", args=(bottom, Node(op="neg"))):
            return bottom
        case Node(op="tan", args=(angle,)):
            return apply("cos", angle)
    return None
