"""A boosted model: each column's points, as steps over its range or as a mark for each value."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache, partial

import numpy as np

from gdcli.boosting.calendar import MONTHS, WEEKDAYS
from gdcli.boosting.model import Ensemble
from gdcli.boosting.scorecard import Card
from gdcli.data.columns import DAY, Column, Floats, Form, NumberColumn
from gdcli.trees.tree import LEAF, Tree
from gdcli.views.charts.picture import (
    Animation,
    Axis,
    Bars,
    Caption,
    Layer,
    Note,
    Panel,
    PanelMaker,
    Series,
    Timeline,
    Window,
    zero_line,
)
from gdcli.views.charts.scales import Range, label_number, padded_range, thinned, ticks_for
from gdcli.views.model.rules import model_summary

# What a model of trees adds for each value of one column, on average over the other columns.
#
# This is Friedman's partial dependence (Greedy function approximation, 2001). A question about
# another column sends a row both ways, in the shares that the training rows took.


def average_card(model: Ensemble, column: int) -> Card:
    """The trees' points are counted from the average training row's."""
    terms = [(t, alpha) for t, alpha in model.trees if column in t.column]
    asked = [question for tree, _ in terms for question in tree.questions]
    own = [question for question in asked if question.column == column]
    card = Card.of(model.schema.features[column], own, model.schema.votes, model.linear.get(column))
    examples = [card.examples] * (column + 1)
    for tree, alpha in terms:
        card.points[:] += alpha * (_expected(tree, column, examples) - tree.node_means[0])
    return card


def _expected(tree: Tree, column: int, examples: Sequence[Column]) -> Floats:
    """[example, vote]."""
    reach = np.ones((len(tree.column), len(examples[0])))  # the share that arrives at each node
    level = np.array([0])
    while len(level := level[tree.column[level] != LEAF]):
        below = tree.below[level]
        shares = np.repeat(
            (tree.node_sizes[below + 1] / tree.node_sizes[level])[:, None], reach.shape[1], 1
        )
        for place in np.flatnonzero(tree.column[level] == column):
            shares[place] = tree.question(level[place]).above(examples)
        reach[below], reach[below + 1] = reach[level] * (1 - shares), reach[level] * shares
        level = np.concatenate([below, below + 1])
    expected: Floats = reach[tree.column == LEAF].T @ tree.values
    return expected


# Which columns matter most to a model.


_MOST_BARS = 12


def importance_panel(model: Ensemble) -> Panel:
    importance = model.importance()
    shown = list(importance.items())[:_MOST_BARS][::-1]
    percents = np.array([100 * share for _, share in shown])
    scope = f": the first {len(shown)} of {len(importance):,}" * (len(shown) < len(importance))
    names = [model.schema.features[column].name for column, _ in shown]
    return Panel(
        f"Importance{scope}" if shown else "The model uses no column",
        Axis("share of the effect (%)", (0, 1.15 * max(percents.max(initial=0), 1))),
        Axis("", (-0.6, max(len(shown), 1) - 0.4), list(enumerate(names))),
        [Bars(percents), *(Note(p, y, f"{p:.1f}", (1, 0)) for y, p in enumerate(percents))],
    )


_MOST_CARDS, _MOST_AVERAGES = 12, 5
_MOST_VALUES = 12
_IN_ORDER = {"weekday": (*WEEKDAYS[4:], *WEEKDAYS[:4]), "month": MONTHS, "hour": ()}  # from Monday
_CLASS_SPREAD = 0.4  # of a value's band, so that classes with equal points stay apart


def model_animation(model: Ensemble) -> Animation:
    """A scorecard grows stump by stump. Trees are shown only as they end."""
    rounds, columns, classes = len(model.terms), list(model.importance()), model.schema.classes
    commonest = {profile.column: profile.values for profile in model.profile}
    scorecard_after = cache(model.scorecard_after)
    label = "points" if model.is_scorecard else "average points"
    label += f" for '{classes[1]}'" if len(classes) == 2 else ""

    @cache
    def card(column: int, step: int) -> Card | None:
        if model.is_scorecard:
            return scorecard_after(step).cards.get(column)
        return average_card(model, column)

    def cards(chosen: Sequence[int], window: Window) -> list[Panel]:
        """On one scale, so that a column that matters little looks it."""
        finals = {column: final for column in chosen if (final := card(column, rounds))}
        y = Axis(label, padded_range([0], *map(_every_point, finals.values()), margin=0.1))
        return [
            _card_panel(final, partial(card, column), commonest[column], classes, y, window)
            for column, final in finals.items()
        ]

    panels: dict[str, PanelMaker] = {"importance": lambda _: importance_panel(model)}
    if columns:
        most = _MOST_CARDS if model.is_scorecard else _MOST_AVERAGES
        panels["points"] = partial(cards, columns[:most])
    singles = {model.schema.features[column].name: partial(cards, [column]) for column in columns}
    usual = ["points"] if model.is_scorecard and columns else ["importance", "points"]
    steps = (1 + thinned(rounds)).tolist() if model.is_scorecard and rounds else [rounds]
    timeline = Timeline("round", steps, model_summary(model))
    title = f"Points for {model.schema.target.name}"
    return Animation(title, timeline, panels, usual, on_request=singles)


def _card_panel(
    final: Card,
    card_at: Callable[[int], Card | None],
    common: Sequence[str],
    classes: Sequence[str],
    up: Axis,
    window: Window,
) -> Panel:
    """The axes come from the `final` card, so that they hold still in an animation."""
    feature, values = final.feature, _named_values(final, common)
    others = [] if feature.part else ["(other)" if values else "(present)"]
    if corners := _corners(final):
        limits = window.x or _around(corners, feature.form)
        across = Axis(feature.name, limits, ticks_for(feature.form, limits))
    else:
        names = [*values, *others, *["(missing)"] * feature.missing]
        across = Axis(feature.name, (-0.5, len(names) - 0.5), list(enumerate(names)))

    def moment(step: int) -> list[Layer]:
        if not (card := card_at(step)):
            return []
        votes = range(card.points.shape[1])
        labels = classes if len(classes) > 2 else [""]
        if corners:
            x, points = _outline(card, across.limits)
            layers: list[Layer] = [Series(x, points[:, n], "steps", n, labels[n]) for n in votes]
            missing = ", ".join(label_number(p, 3) for p in card.points[-1])
            return layers + [Caption(f"if missing: {missing}")] * feature.missing
        lines = [
            *(card.categories.index(v) if v in card.categories else -2 for v in values),
            *[-2] * len(others),
            *[-1] * feature.missing,
        ]
        shifts = _CLASS_SPREAD * (np.array(votes) / len(votes) - 0.5 + 0.5 / len(votes))
        return [
            Series(np.arange(len(lines)) + shifts[n], card.points[lines, n], "dots", n, labels[n])
            for n in votes
        ]

    return Panel(feature.name, across, up, [zero_line(across)], moment)


def _named_values(card: Card, common: Sequence[str]) -> list[str]:
    """Those whose points lie furthest from the rest, and then common ones that no learner names."""
    if card.feature.part:
        return list(_IN_ORDER[card.feature.part])
    distances = np.abs(card.points - card.points[-2]).max(axis=1)[: len(card.categories)]
    telling = (card.categories[line] for line in np.argsort(-distances, stable=True))
    return sorted(list(dict.fromkeys([*telling, *common]))[:_MOST_VALUES])


def _corners(card: Card) -> list[float]:
    """Where the points of a column of numbers jump or bend."""
    return sorted({*card.thresholds, *((card.slope.low, card.slope.high) if card.slope else ())})


def _outline(card: Card, limits: Range) -> tuple[Floats, Floats]:
    """Each corner comes twice, with the points just below it and on it."""
    x = np.repeat(np.clip([limits[0], *_corners(card), limits[1]], *limits), 2)[1:-1]
    cells = np.where(np.arange(len(x)) % 2, np.nextafter(x, -np.inf), x)
    return x, card.points_for(NumberColumn("", cells))


def _every_point(card: Card) -> Floats:
    if not card.slope:
        return card.points
    return np.vstack([card.points[-1:], _outline(card, (-np.inf, np.inf))[1]])


def _around(corners: Sequence[float], form: Form | None) -> Range:
    """A model keeps no column's range. Beside a lone threshold, its last digit is the guide."""
    first = corners[0]
    if len(corners) > 1:
        return padded_range(corners, margin=0.1)
    last_digit = 10.0 ** int(Decimal(repr(first)).normalize().as_tuple().exponent)
    room = min(20 * last_digit, abs(first) or 1)
    if form and form.scale != "number":
        room = DAY / 24 if form.scale == "time" else 30 * DAY
    return padded_range([first - room, first + room], margin=0)
