"""`--loss`: what is minimised when an equation is fitted."""

from enum import StrEnum
from typing import NoReturn

from gdcli.checks import refusal
from gdcli.errors import UsageError
from gdcli.expression.numeric.stable import stabilise
from gdcli.expression.tree import ONE, Node, apply, number

_TINY = number(1e-300)


class Loss(StrEnum):
    SQUARED = "squared"
    LOG = "log"  # the left side is 0 or 1, and the right side is the probability of 1

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise refusal("--loss", " or ".join(cls), value)


def needs_an_equation() -> UsageError:
    return UsageError(
        "--loss needs an equation and --data.",
        'For example: gdcli descend "passed = sigmoid(w*hours + b)" --data FILE --loss log',
    )


def log_loss(y: Node, p: Node) -> Node:
    """As it is printed: mean(-(y*ln(p) + (1 - y)*ln(1 - p)))."""
    return apply("mean", apply("neg", _log_likelihood(y, p, apply("-", ONE, p))))


def log_loss_of_a_row(y: Node, p: Node) -> Node:
    """As it is computed. A row that is certain and right costs 0, not 0 × ln(0).

    So the logarithm that is multiplied by 0 is kept off 0. That of a sigmoid needs no such help.
    """
    q = apply("-", ONE, p)
    if stabilise(p).op != "sigmoid":
        p = apply("+", p, apply("*", _TINY, apply("-", ONE, y)))
        q = apply("+", q, apply("*", _TINY, y))
    return apply("neg", _log_likelihood(y, p, q))


def _log_likelihood(y: Node, p: Node, q: Node) -> Node:
    if_one, if_zero = apply("*", y, apply("ln", p)), apply("*", apply("-", ONE, y), apply("ln", q))
    return apply("+", if_one, if_zero)
