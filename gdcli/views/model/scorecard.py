"""`gdcli show`: the points that each range or value adds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.scorecard import Card, Scorecard
from gdcli.errors import listing, plural
from gdcli.views.document import Block, Cell, Facts, Paragraph, ReportTable, text_line
from gdcli.views.records import Record, Records, csv_line, json_line


class Entry(NamedTuple):
    """One line of the scorecard. A range includes its low end."""

    feature: str | None
    kind: str  # base, range, value, other or missing
    when: str
    points: list[float]
    low: float | None = None
    high: float | None = None
    category: str | None = None

    @property
    def cells(self) -> list[Cell]:
        return [self.feature or "(base)", self.when, *self.points]


def entries(model: Ensemble, scorecard: Scorecard) -> Iterator[Entry]:
    """The most important column comes first."""
    if scorecard.base.any():
        yield Entry(None, "base", "always", scorecard.base.tolist())
    for column in model.importance():
        yield from card_entries(scorecard.cards[column])


def card_entries(card: Card) -> Iterator[Entry]:
    name, form, points = card.feature.name, card.feature.form, card.points.tolist()
    if form:
        for index, (low, high) in enumerate(
            zip((None, *card.thresholds), (*card.thresholds, None), strict=True)
        ):
            limits = [
                f"{sign} {form.spell(end)}"
                for sign, end in ((">=", low), ("<", high))
                if end is not None
            ]
            yield Entry(
                name, "range", " and ".join(limits) or "any value", points[index], low, high
            )
    else:
        for index, category in enumerate(card.categories):
            yield Entry(name, "value", f"is {category}", points[index], category=category)
        yield Entry(
            name, "other", "any other value" if card.categories else "any value", points[-2]
        )
    yield Entry(name, "missing", "missing", points[-1])


def scorecard_blocks(model: Ensemble, scorecard: Scorecard) -> Iterator[Block]:
    schema = model.schema
    yield Facts(
        [
            ("Target", f"{schema.target.name}: {listing(schema.classes)}"),
            (
                "Model",
                f"{plural(len(model.terms), 'stump')} on {plural(len(scorecard.cards), 'column')}",
            ),
        ]
    )
    rows = [entry.cells for entry in entries(model, scorecard)]
    two_classes = len(schema.classes) == 2
    yield ReportTable.of(
        ["Column", "when", *(["points"] if two_classes else schema.classes)], rows, keys=2
    )
    outcome = "The class with the highest sum wins."
    if two_classes:
        outcome = (
            f"A sum of 0 or more means {schema.classes[1]}, and less means {schema.classes[0]}."
        )
    yield Paragraph(f"Take one line for each column, and add up the points. {outcome}")


class ScorecardRecords(Records):
    key = "scorecard"

    def __init__(self, model: Ensemble, scorecard: Scorecard) -> None:
        self._schema, self._entries = model.schema, list(entries(model, scorecard))

    def text_lines(self, precision: int) -> Iterator[str]:
        return (text_line(entry.cells, precision) for entry in self._entries)

    def csv_lines(self) -> Iterator[str]:
        classes = self._schema.classes
        names = ["points"] if len(classes) == 2 else [f"points_{name}" for name in classes]
        yield csv_line(["feature", "kind", "low", "high", "category", *names])
        for e in self._entries:
            yield csv_line([e.feature, e.kind, e.low, e.high, e.category, *e.points])

    def json_lines(self) -> Iterator[str]:
        return (json_line(_record(entry)) for entry in self._entries)

    def head(self) -> Record:
        return {"target": self._schema.target.name, "classes": self._schema.classes}


def _record(entry: Entry) -> Record:
    points: Any = entry.points[0] if len(entry.points) == 1 else entry.points
    return entry._asdict() | {"points": points}
