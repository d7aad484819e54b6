"""The final model, written out as a sum of its weak learners."""

from collections.abc import Sequence

from gdcli.views.document import Maths
from gdcli.views.maths import indexed, joined, maths, number

MOST_TERMS = 50
_TERMS_PER_LINE = 5


def sum_of_learners(
    opening: str, alphas: Sequence[float], closing: str, precision: int, *fields: Maths
) -> list[Maths]:
    """`opening` is a template for `fields`. A long sum skips to its last term."""

    def term(place: int) -> Maths:
        learner = indexed("h", place + 1)
        alpha = number(alphas[place], precision)
        return learner if alphas[place] == 1 else maths("{}·{}", alpha, learner)

    if len(alphas) <= MOST_TERMS:
        terms = [term(place) for place in range(len(alphas))]
    else:
        terms = [*map(term, range(3)), Maths("...", r"\dots"), term(len(alphas) - 1)]
    starts = range(0, len(terms), _TERMS_PER_LINE)
    first, *others = (joined(" + ", terms[at : at + _TERMS_PER_LINE]) for at in starts)
    lines = [maths(opening + "{}", *fields, first), *(maths("+ {}", line) for line in others)]
    return [*lines[:-1], maths("{}" + closing, lines[-1])]
