"""Pictures of a model: each column's points, as steps over its range or as a mark per value."""

from dataclasses import replace

import numpy as np

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.scorecard import Card, build_scorecard
from gdcli.errors import plural
from gdcli.views.charts.boost.axes import ticks_for
from gdcli.views.charts.picture import Animation, Panel, Picture, Series, padded_range

_MOST_PANELS = 12


def model_animation(model: Ensemble) -> Animation:
    if model.is_scorecard:
        return _scorecard_animation(model)
    return Animation(lambda _: _importance_picture(model), 1)


def _importance_picture(model: Ensemble) -> Picture:
    """In a tree, a column's points depend on the other columns, so they make no curve."""
    columns = model.profile[:_MOST_PANELS][::-1]
    shares, places = np.array([c.importance for c in columns]), np.arange(len(columns))
    names = [model.schema.features[c.column].name for c in columns]
    bars = [Series(np.array([0, share]), np.full(2, place)) for place, share in enumerate(shares)]
    series = [*bars, Series(shares, places, "dots")]
    panel = Panel("Importance", "share of the effect", "", series, y_ticks=list(enumerate(names)))
    return Picture(f"{model.schema.target.name}: {plural(len(model.terms), 'tree')}", [panel])


def _scorecard_animation(model: Ensemble) -> Animation:
    columns = list(model.importance())[:_MOST_PANELS]
    final = build_scorecard(model).cards
    classes = model.schema.classes

    def frame(rounds: int) -> Picture:
        cards = build_scorecard(replace(model, terms=model.terms[:rounds])).cards
        panels = [_panel(final[c], cards.get(c), classes, legend=c == columns[0]) for c in columns]
        scope = f", {len(columns)} of {len(final)} columns" if len(columns) < len(final) else ""
        title = f"Points for {model.schema.target.name}: {plural(rounds, 'stump')}{scope}"
        return Picture(title, panels or [Panel("The model uses no column", "", "points", [])])

    return Animation(frame, len(model.terms))


def _panel(final: Card, card: Card | None, classes: tuple[str, ...], legend: bool) -> Panel:
    """The axes come from the `final` card, so that they hold still in an animation."""
    feature = final.feature
    if final.thresholds:
        limits = padded_range(np.array(final.thresholds), 0.2)
        ends = np.array([limits[0], *final.thresholds, limits[1]])
        x, ticks = np.repeat(ends, 2)[1:-1], ticks_for(feature.form, limits)
        rows = np.repeat(np.searchsorted(card.thresholds if card else [], ends[:-1], "right"), 2)
    else:
        names = [*final.categories, "(other)" if final.categories else "(present)", "(missing)"]
        x, ticks, limits = np.arange(len(names)), list(enumerate(names)), (-0.5, len(names) - 0.5)
        known = card.categories if card else ()
        rows = np.array(
            [*(known.index(name) if name in known else -2 for name in final.categories), -2, -1]
        )
    points = card.points[rows] if card else np.zeros((len(x), final.points.shape[1]))
    series = [
        Series(
            x,
            line,
            "steps" if final.thresholds else "dots",
            vote,
            classes[vote] if legend and len(classes) > 2 else "",
        )
        for vote, line in enumerate(points.T)
    ]
    y_label = f"points for {classes[1]}" if len(classes) == 2 else "points"
    return Panel(feature.name, feature.name, y_label, series, x_range=limits, x_ticks=ticks)
