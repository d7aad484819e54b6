"""`gdcli show`: the points that each range or value adds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gdcli.boosting.model.ensemble import Model
from gdcli.boosting.model.scorecard import Card, Scorecard
from gdcli.errors import listing, plural
from gdcli.views.document import Block, Cell, Facts, Paragraph, Table, text_line
from gdcli.views.output import Record, csv_line, json_document, json_line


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


def entries(model: Model, scorecard: Scorecard) -> Iterator[Entry]:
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


def scorecard_blocks(model: Model, scorecard: Scorecard) -> Iterator[Block]:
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
    yield Table.of(
        ["Column", "when", *(["points"] if two_classes else schema.classes)], rows, keys=2
    )
    outcome = "The class with the highest sum wins."
    if two_classes:
        outcome = (
            f"A sum of 0 or more means {schema.classes[1]}, and less means {schema.classes[0]}."
        )
    yield Paragraph(f"Take one line for each column, and add up the points. {outcome}")


def scorecard_lines(model: Model, scorecard: Scorecard, form: str, precision: int) -> Iterator[str]:
    found, classes = entries(model, scorecard), model.schema.classes
    if form == "text":
        yield from (text_line(entry.cells, precision) for entry in found)
    elif form == "csv":
        names = ["points"] if len(classes) == 2 else [f"points_{name}" for name in classes]
        yield csv_line(["feature", "kind", "low", "high", "category", *names])
        yield from (
            csv_line([e.feature, e.kind, e.low, e.high, e.category, *e.points]) for e in found
        )
    else:
        records = (json_line(_record(entry)) for entry in found)
        head = {"target": model.schema.target.name, "classes": classes}
        yield from records if form == "jsonl" else json_document(head, "scorecard", records)


def _record(entry: Entry) -> Record:
    points: Any = entry.points[0] if len(entry.points) == 1 else entry.points
    return entry._asdict() | {"points": points}
