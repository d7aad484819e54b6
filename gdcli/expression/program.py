"""Turn trees into a Python function, so that a million epochs do not walk a tree a million times.

The source holds only numbered slots, operators and names from the function table. None of the
user's text is in it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.tree import Node, symbol, walk

Program = Callable[..., tuple[Any, ...]]

_SCALAR = {"power": math.pow} | {name: row.scalar for name, row in FUNCTIONS.items()}
_ARRAY = {"power": np.power} | {name: row.array for name, row in FUNCTIONS.items()}


def scalar_program(outputs: Sequence[Node], inputs: Sequence[str]) -> Program:
    """Python floats in and out. Raises ArithmeticError or ValueError where there is no value."""
    return build_program(outputs, inputs, _SCALAR, float)


def array_program(
    outputs: Sequence[Node], inputs: Sequence[str], dtype: type[np.floating[Any]] = np.float64
) -> Program:
    """NumPy values in and out, with NaN or infinity where there is no value.

    Its first argument is the number of rows, which `sum` needs for a term without a column.
    """
    return _array_program(tuple(outputs), tuple(inputs), np.dtype(dtype))


@lru_cache(maxsize=64)  # one equation is often fitted to many small tables
def _array_program(outputs: Sequence[Node], inputs: Sequence[str], dtype: np.dtype[Any]) -> Program:
    reductions: dict[str, Callable[..., Any]] = {
        "mean": lambda u, rows: u.sum() / u.size if isinstance(u, np.ndarray) else u,
        "sum": lambda u, rows: np.sum(u) if np.ndim(u) else u * rows,
    }
    with np.errstate(over="ignore"):
        return build_program(outputs, inputs, _ARRAY | reductions, dtype.type, first="rows")


def evaluate(root: Node, values: Mapping[str, Any] | None = None, rows: int = 1) -> Any:
    """For a tree that is needed once."""
    values = values or {}
    with np.errstate(all="ignore"):
        return array_program([root], list(values))(rows, *values.values())[0]


def build_program(
    outputs: Sequence[Node],
    inputs: Sequence[str],
    functions: Mapping[str, Callable[..., Any]],
    constant: Callable[[float], Any],
    first: str = "",
) -> Program:
    nodes = walk(*outputs)
    slots = {symbol(name): f"in{index}" for index, name in enumerate(inputs)}
    namespace: dict[str, Any] = dict(functions)
    lines = [f"def program({', '.join(filter(None, [first, *slots.values()]))}):"]
    last_use = {argument: node for node in nodes for argument in node.args}
    kept = set(outputs)
    free: list[str] = []  # reusing a slot frees its array, which may hold a million rows
    for index, node in enumerate(nodes):
        if node.args:
            code = _code(node, [slots[argument] for argument in node.args])
            for argument in dict.fromkeys(node.args):
                if argument.args and last_use[argument] is node and argument not in kept:
                    free.append(slots[argument])
            slots[node] = free.pop() if free else f"t{index}"
            lines.append(f" {slots[node]} = {code}")
        elif node.op != "name":
            slots[node] = f"c{index}"
            namespace[slots[node]] = constant(node.value)
    lines.append(f" return {', '.join(slots[node] for node in outputs)},")
    exec("\n".join(lines), namespace)
    program: Program = namespace["program"]
    return program


def _code(node: Node, arguments: list[str]) -> str:
    match node.op:
        case "+" | "-" | "*" | "/":
            return f" {node.op} ".join(arguments)
        case "neg":
            return f"-{arguments[0]}"
        case "^" if node.args[1].op == "number" and node.args[1].value.is_integer():
            return " ** ".join(arguments)
        case "^":  # ** would return a complex number for a negative base
            return f"power({', '.join(arguments)})"
        case "mean" | "sum":
            return f"{node.op}({arguments[0]}, rows)"
    return f"{node.op}({', '.join(arguments)})"
