import pytest

from gdcli.views.charts.drawing import files
from gdcli.views.charts.picture import Caption, Field, Series


class Shown:
    """A panel at one step, which is the last unless stated."""

    def __init__(self, panel, step):
        self.panel, self.layers = panel, panel.layers_at(step)

    def __getattr__(self, name):
        return getattr(self.panel, name)

    def at(self, step):
        return Shown(self.panel, step)

    def only(self, kind):
        (layer,) = (layer for layer in self.layers if isinstance(layer, kind))
        return layer

    def field(self, kind):
        (field,) = (x for x in self.layers if isinstance(x, Field) and x.kind == kind)
        return field

    def series(self, mark):
        return [s for s in self.layers if isinstance(s, Series) and s.mark == mark]

    def points(self, mark, place=0):
        series = self.series(mark)[place]
        return [[x, y] for x, y in zip(series.x.tolist(), series.y.tolist(), strict=True)]

    @property
    def captions(self):
        return [layer.text for layer in self.layers if isinstance(layer, Caption)]


@pytest.fixture
def shown(gdcli, monkeypatch):
    """A run's JSON, and the panels that it would save. Nothing is rendered."""

    def shown(*words, file="picture.png"):
        pictures = []
        monkeypatch.setattr(files, "render", lambda picture, *_: pictures.append(picture) or b"")
        document = gdcli.json(*words, "--save-plot", file, exits=(0, 3))
        (picture,) = pictures
        return document, [Shown(panel, picture.timeline.steps[-1]) for panel in picture.panels]

    return shown
