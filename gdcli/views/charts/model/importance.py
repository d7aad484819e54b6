"""Which columns matter most to a model."""

import numpy as np

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.views.charts.picture import GREY, Bars, Note, Panel

_MOST_BARS = 12


def importance_panel(model: Ensemble) -> Panel:
    importance = model.importance()
    shown = list(importance.items())[:_MOST_BARS][::-1]
    percents = np.array([100 * share for _, share in shown])
    scope = f": the first {len(shown)} of {len(importance):,}" * (len(shown) < len(importance))
    return Panel(
        f"Importance{scope}" if shown else "The model uses no column",
        "share of the effect (%)",
        "",
        [Bars(percents, GREY), *(Note(p, y, f"{p:.1f}", (1, 0)) for y, p in enumerate(percents))],
        (0, 1.15 * max(percents.max(initial=0), 1)),
        (-0.6, max(len(shown), 1) - 0.4),
        y_ticks=[(y, model.schema.features[column].name) for y, (column, _) in enumerate(shown)],
    )
