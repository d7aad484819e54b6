"""A run's figures against the epoch."""

from collections.abc import Callable, Sequence

import numpy as np

from gdcli.data.columns import Floats
from gdcli.errors import shorten
from gdcli.views.charts.descend.scene import Scene
from gdcli.views.charts.descend.tracks import Track
from gdcli.views.charts.picture import Caption, Layer, Panel, heads
from gdcli.views.charts.scales import finite, label_number, log_range, padded_range

_LOG_SPAN = 100  # values that span more than this factor get a logarithmic axis


def position_panel(scene: Scene, axis: int) -> Panel:
    name = scene.variables[axis]
    return _history(scene, shorten(name, 20), name, lambda track: track.path[:, axis], log=False)


def value_panel(scene: Scene) -> Panel:
    values = finite(*(track.values for track in scene.tracks))
    log = bool(len(values) and values.min() >= 0 and values.max() > _LOG_SPAN * values.min())
    title = "Loss" if scene.formula.data else "Value"
    return _history(scene, title, scene.value_name, lambda track: track.values, log)


def error_panel(scene: Scene, log: bool) -> Panel:
    log = log and any((track.errors > 0).any() for track in scene.tracks)
    return _history(scene, "Error", "error (step length)", lambda track: track.errors, log)


def _history(
    scene: Scene, title: str, label: str, figures: Callable[[Track], Floats], log: bool
) -> Panel:
    """On a log axis a runaway can be followed to its end, unless that would squash other runs."""
    lines, in_view = [], []
    for track in scene.tracks:
        is_whole = log and track in scene.leading
        lines.append(
            track.series(
                track.epochs, figures(track), "trail", track.last if is_whole else track.in_view
            )
        )
        in_view.append(figures(track)[track.is_near | is_whole])

    def moment(step: int) -> Sequence[Layer]:
        if not (track := scene.alone) or np.isnan(figure := figures(track)[track.entry(step)]):
            return list(heads(lines, step))
        return [
            *heads(lines, step),
            Caption(f"{label.partition(' (')[0]} = {label_number(figure)}"),
        ]

    return Panel(
        f"{title} per epoch{', log scale' if log else scene.cut_short}",
        "epoch",
        label,
        lines,
        padded_range([0, 1], *(line.x for line in lines), margin=0.04),
        log_range(*in_view) if log else padded_range(*in_view),
        moment,
        log_y=log,
        counts_x=True,
    )
