"""Everything that a run can show, and the user's choice among it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gdcli.errors import UsageError
from gdcli.views.charts.framing import Framing, Window, panel_named
from gdcli.views.charts.picture import Panel, Picture, Timeline
from gdcli.views.document import Maths

PanelMaker = Callable[[Window], Sequence[Panel]]


@dataclass(frozen=True)
class Animation:
    """Panels are made only when they are chosen. A name such as `rounds` stands for several."""

    title: str | Maths
    timeline: Timeline
    panels: Mapping[str, PanelMaker]
    still: Sequence[str]  # the names that a still picture shows unless told otherwise
    moving: Sequence[str]  # and those of a GIF or a page
    on_request: Mapping[str, PanelMaker] = field(default_factory=dict)  # left out of "all"

    @np.errstate(all="ignore")  # runs overflow on purpose, and what has no value is not drawn
    def picture(self, framing: Framing, is_moving: bool = False) -> Picture:
        """The window applies to the first panel, and to the others with the same axes."""
        usual = [name for name in (self.moving if is_moving else self.still) if name in self.panels]
        makers = dict.fromkeys(m for name in framing.panels or usual for m in self._makers(name))
        window = framing.window._replace(is_wide=len(makers) == 1)
        panels: list[Panel] = []
        for make in makers:
            made = make(Window(is_wide=window.is_wide))
            axes = _axes((panels or made)[0])
            if (window.x or window.y) and axes in map(_axes, made):
                pairs = zip(made, make(window), strict=True)
                made = [_within(new, window) if _axes(old) == axes else old for old, new in pairs]
            panels += made
        title = self.title if framing.title is None else framing.title
        return Picture(title, panels, self.timeline)

    def _makers(self, name: str) -> list[PanelMaker]:
        if name == "all":
            return list(self.panels.values())
        known = {**self.panels, **self.on_request, **self.panels}
        return [known[panel_named(name, list(known))]]


def _within(panel: Panel, window: Window) -> Panel:
    if window.y and window.y[0] <= 0 and panel.log_y:
        raise UsageError(f"--window must be above 0 on the logarithmic axis of '{panel.title}'.")
    return replace(panel, x_range=window.x or panel.x_range, y_range=window.y or panel.y_range)


def _axes(panel: Panel) -> tuple[str, str, bool]:
    return panel.x_label, panel.y_label, panel.log_y
