"""Axes for columns of dates and times, labelled in the column's own form."""

import numpy as np

from gdcli.data.columns import Form
from gdcli.views.charts.picture import Range


def ticks_for(form: Form | None, limits: Range) -> list[tuple[float, str]]:
    """Plain numbers are left to the plot library."""
    if not form or form.scale == "number":
        return []
    return [(place, form.spell(place)) for place in np.linspace(*limits, 9)[1::2].round().tolist()]
