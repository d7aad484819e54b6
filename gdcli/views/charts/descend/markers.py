"""What is marked along a path: its start, where the run is now, and the figures there."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gdcli.descent.settings import Method
from gdcli.errors import shorten
from gdcli.views.charts.descend.scene import Scene
from gdcli.views.charts.descend.tracks import Track
from gdcli.views.charts.picture import (
    INK,
    Caption,
    Series,
    heads,
)
from gdcli.views.charts.scales import label_number


def path_heads(scene: Scene, paths: Sequence[Series], step: int) -> Iterator[Series]:
    """A run that has come to rest on a star leaves it uncovered."""
    for track, path in zip(scene.tracks, paths, strict=True):
        if step < track.last or track.outcome.verdict not in scene.landmarks:
            yield from heads([path], step)


def path_starts(paths: Sequence[Series]) -> list[Series]:
    return [
        path.take(np.array([0]))._replace(mark="start", colour=INK, label="start") for path in paths
    ]


def step_caption(scene: Scene, step: int) -> Iterator[Caption]:
    if not (track := scene.alone):
        if ended := [f"{t.label}: {t.last:,}" for t in scene.tracks if t.last <= step]:
            yield Caption(f"epochs taken by {',  '.join(ended)}")
        return
    entry, names = (
        track.entry(min(step, track.in_view)),
        [shorten(name, 12) for name in scene.variables],
    )
    if shows_slope(scene, track, step):
        (before,), (after,) = track.path[entry - 1 : entry + 1]
        move = f"{names[0]} = {label_number(before)} → {label_number(after)}"
        yield Caption(f"slope {label_number(track.slopes[entry - 1])}, so {move}")
        return
    figures = zip(
        [*names, scene.value_name], [*track.path[entry], track.values[entry]], strict=True
    )
    yield Caption(",  ".join(f"{n} = {label_number(v)}" for n, v in figures if not math.isnan(v)))


def shows_slope(scene: Scene, track: Track, step: int) -> bool:
    """Only plain descent in one variable takes a step that the slope alone explains."""
    settings = track.outcome.run.settings
    is_plain = len(scene.variables) == 1 and settings.optimizer is Method.GD and not settings.batch
    return is_plain and 0 < step < track.in_view and step - 1 in track.epochs
