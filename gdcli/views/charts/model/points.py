"""A boosted model: each column's points, as steps over its range or as a mark for each value."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial

import numpy as np

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.scorecard import Card, build_scorecard
from gdcli.data.columns import DAY
from gdcli.errors import plural
from gdcli.views.charts.animation import Animation, PanelMaker
from gdcli.views.charts.framing import Window
from gdcli.views.charts.model.dependence import average_card
from gdcli.views.charts.model.importance import importance_panel
from gdcli.views.charts.picture import (
    Caption,
    Layer,
    Panel,
    Range,
    Series,
    Timeline,
    zero_line,
)
from gdcli.views.charts.scales import label_number, padded_range, thinned, ticks_for

_MOST_CARDS, _MOST_AVERAGES = 12, 5
_MOST_VALUES = 12
_CLASS_SPREAD = 0.4  # of a value's band, so that classes with equal points stay apart


def model_animation(model: Ensemble) -> Animation:
    """A scorecard grows stump by stump. Trees are shown only as they end."""
    rounds, columns = len(model.terms), list(model.importance())
    commonest = {profile.column: profile.values for profile in model.profile}
    scorecard_after = cache(lambda n: build_scorecard(replace(model, terms=model.terms[:n])))

    @cache
    def card(column: int, step: int) -> Card | None:
        return (
            scorecard_after(step).cards.get(column)
            if model.is_scorecard
            else average_card(model, column)
        )

    def cards(chosen: Sequence[int], window: Window) -> list[Panel]:
        """On one scale, so that a column that matters little looks it."""
        finals = {column: final for column in chosen if (final := card(column, rounds))}
        y_range = padded_range([0], *(final.points for final in finals.values()), margin=0.1)
        return [
            replace(
                _card_panel(model, final, partial(card, column), commonest[column], window),
                y_range=y_range,
            )
            for column, final in finals.items()
        ]

    panels: dict[str, PanelMaker] = {"importance": lambda _: [importance_panel(model)]}
    if columns:
        panels["points"] = partial(
            cards, columns[: _MOST_CARDS if model.is_scorecard else _MOST_AVERAGES]
        )
    singles = {model.schema.features[column].name: partial(cards, [column]) for column in columns}
    usual = ["points"] if model.is_scorecard and columns else ["importance", "points"]
    ending = (
        plural(rounds, "stump" if model.is_scorecard else "tree")
        + f" on {plural(len(columns), 'column')}"
    )
    steps = (1 + thinned(rounds)).tolist() if model.is_scorecard and rounds else [rounds]
    title = f"Points for {model.schema.target.name}"
    return Animation(title, Timeline("round", steps, ending), panels, usual, usual, singles)


def _card_panel(
    model: Ensemble,
    final: Card,
    card_at: Callable[[int], Card | None],
    common: Sequence[str],
    window: Window,
) -> Panel:
    """The axes come from the `final` card, so that they hold still in an animation."""
    feature, classes = final.feature, model.schema.classes
    values = _named_values(final, common)
    if final.thresholds:
        limits = window.x or _around(final)
        ticks = ticks_for(feature.form, limits)
    else:
        names = [*values, "(other)" if values else "(present)", *["(missing)"] * feature.missing]
        limits, ticks = (-0.5, len(names) - 0.5), list(enumerate(names))

    def moment(step: int) -> list[Layer]:
        if not (card := card_at(step)):
            return []
        votes = range(card.points.shape[1])
        labels = classes if len(classes) > 2 else [""]
        if final.thresholds:
            x = np.repeat(np.clip([limits[0], *card.thresholds, limits[1]], *limits), 2)[1:-1]
            points = np.repeat(card.points[:-1], 2, axis=0)
            layers: list[Layer] = [Series(x, points[:, n], "steps", n, labels[n]) for n in votes]
            missing = ", ".join(label_number(p, 3) for p in card.points[-1])
            return layers + [Caption(f"if missing: {missing}")] * feature.missing
        lines = [
            *(card.categories.index(v) if v in card.categories else -2 for v in values),
            -2,
            *[-1] * feature.missing,
        ]
        shifts = _CLASS_SPREAD * (np.array(votes) / len(votes) - 0.5 + 0.5 / len(votes))
        return [
            Series(np.arange(len(lines)) + shifts[n], card.points[lines, n], "dots", n, labels[n])
            for n in votes
        ]

    y_label = "points" if model.is_scorecard else "average points"
    y_label += f" for '{classes[1]}'" if len(classes) == 2 else ""
    zero = zero_line(limits)
    return Panel(feature.name, feature.name, y_label, [zero], limits, (0, 1), moment, x_ticks=ticks)


def _named_values(card: Card, common: Sequence[str]) -> list[str]:
    """Those whose points lie furthest from the rest, and then common ones that no learner names."""
    distances = np.abs(card.points - card.points[-2]).max(axis=1)[: len(card.categories)]
    telling = (card.categories[line] for line in np.argsort(-distances, stable=True))
    return sorted(list(dict.fromkeys([*telling, *common]))[:_MOST_VALUES])


def _around(card: Card) -> Range:
    """A model keeps no column's range. Beside a lone threshold, its last digit is the guide."""
    first, form = card.thresholds[0], card.feature.form
    if len(card.thresholds) > 1:
        return padded_range(card.thresholds, margin=0.1)
    last_digit = 10.0 ** int(Decimal(repr(first)).normalize().as_tuple().exponent)
    room = min(20 * last_digit, abs(first) or 1)
    if form and form.scale != "number":
        room = DAY / 24 if form.scale == "time" else 30 * DAY
    return padded_range([first - room, first + room], margin=0)
