"""Where a parameter stands in the equation: the term that it scales, and what is beside that."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from gdcli.descent.fitting.starts.waves import WAVES
from gdcli.expression.algebra.products import Product, TermWriter, as_terms
from gdcli.expression.tree import Node, names_in, symbol, walk

_ARITHMETIC = ("+", "-", "*", "/", "neg")


class ParameterTerm(NamedTuple):
    """A part of the equation of the form `parameter`^`power` × `factor` + `others`."""

    parameter: str
    power: float
    factor: Node
    others: Node  # ZERO if the term stands alone
    outer: Node | None  # the call or the power that it is an argument of

    @property
    def is_an_angle(self) -> bool:
        return self.outer is not None and self.outer.op in WAVES


def terms_of(
    residual: Node, nonlinear: Collection[str], linear: Collection[str]
) -> Iterator[ParameterTerm]:
    """A term with a linear parameter has no size of its own, so it is passed over."""
    write = TermWriter(decimals=True)
    for part, outer in _sums(residual):
        products = [p for p in as_terms(part) if not {*linear} & {*names_in(*p.powers)}]
        for product in products:
            others = write.sum(other for other in products if other is not product)
            for name in nonlinear:
                if power := product.powers.get(symbol(name)):
                    factor = write.product(product * Product(powers={symbol(name): -power}))
                    yield ParameterTerm(name, float(power), factor, others, outer)


def _sums(residual: Node) -> Iterator[tuple[Node, Node | None]]:
    """Each whole sum or lone product, with the call or power around it, if there is one."""
    yield residual, None
    for node in walk(residual):
        for argument in () if node.op in ("+", "-") else node.args:
            if node.op not in _ARITHMETIC and not _is_part_of_a_product(argument, node):
                yield argument, node
            elif argument.op in ("+", "-"):
                yield argument, None


def _is_part_of_a_product(argument: Node, outer: Node) -> bool:
    """The s of 1/(2*s^2) belongs to the product around it."""
    return outer.op == "^" and outer.args[1].op == "number" and argument.op == "name"
