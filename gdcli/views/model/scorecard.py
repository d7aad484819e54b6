"""A model of stumps as a scorecard: the points that each range or value adds, and to whom."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gdcli.boosting.model.ensemble import ColumnProfile, Ensemble
from gdcli.boosting.model.scorecard import Card, build_scorecard
from gdcli.data.columns import Form
from gdcli.data.trained.schema import Schema
from gdcli.errors import listing
from gdcli.views.document import Block, Cell, Paragraph, ReportTable, text_line
from gdcli.views.model.overview import decision_rule, model_head, points_headers, points_value
from gdcli.views.records import Record, Records, csv_line, json_line

_VALUES_IN_A_TABLE = 3
_VALUES_IN_A_RECORD = 20


class Entry(NamedTuple):
    """One line of the scorecard. A range includes its low end."""

    feature: str | None
    kind: str  # base, range, value, other or missing
    when: str
    points: list[float]
    low: float | None = None
    high: float | None = None
    category: str | None = None
    rows: int | None = None  # in training; format 1 did not keep them
    means: tuple[float, ...] = ()  # of those rows' target
    other_values: tuple[str, ...] = ()  # that this line stands for, commonest first


def entries(model: Ensemble) -> Iterator[Entry]:
    """The most important column comes first."""
    scorecard = build_scorecard(model)
    if scorecard.base.any():
        yield Entry(None, "base", "always", scorecard.base.tolist())
    for profile in model.profile:
        found = _card_entries(scorecard.cards[profile.column], profile)
        if not profile.lines:
            yield from found
            continue
        for entry, line in zip(found, profile.lines, strict=True):
            yield entry._replace(rows=line.rows, means=line.means)


def scorecard_blocks(model: Ensemble, precision: int) -> Iterator[Block]:
    schema, classes = model.schema, model.schema.classes
    headers = ["Column", "when", *(["points"] if schema.votes == 1 else classes)]
    found = list(entries(model))
    table: list[list[Cell]] = [[e.feature or "(base)", _named(e), *e.points] for e in found]
    text = (
        f"Take one line for each column, and add up the points. {decision_rule(model, precision)}"
    )
    if any(column.lines for column in model.profile):
        headers += ["rows", *_mean_headers(schema)[: schema.votes == 1]]
        training_rows = sum(line.rows for line in model.profile[0].lines)
        for cells, entry in zip(table, found, strict=True):
            cells.append(training_rows if entry.rows is None else entry.rows)
            cells += (entry.means or [math.nan]) if schema.votes == 1 else []
        text += f" {_about_the_rows(schema)}"
    yield ReportTable.of(headers, table, keys=2)
    yield Paragraph(text)


class ScorecardRecords(Records):
    key = "scorecard"

    def __init__(self, model: Ensemble) -> None:
        self._model, self._entries = model, list(entries(model))

    def text_lines(self, precision: int) -> Iterator[str]:
        return (
            text_line([e.feature or "(base)", e.when, *e.points], precision) for e in self._entries
        )

    def csv_lines(self) -> Iterator[str]:
        schema = self._model.schema
        means = [name.replace(" ", "_", 1) for name in _mean_headers(schema)]
        line = ["feature", "kind", "low", "high", "category", *points_headers(schema)]
        yield csv_line([*line, "rows", *means, "other_values"])
        for e in self._entries:
            cells = [e.feature, e.kind, e.low, e.high, e.category, *e.points, e.rows]
            others = listing(e.other_values, _VALUES_IN_A_RECORD)
            yield csv_line([*cells, *(e.means or [None] * len(means)), others])

    def json_lines(self) -> Iterator[str]:
        for entry in self._entries:
            record = entry._asdict() | {"points": points_value(entry.points)}
            record["share" if self._model.schema.classes else "mean"] = points_value(entry.means)
            record["other_values"] = entry.other_values[:_VALUES_IN_A_RECORD]
            del record["means"]
            yield json_line(record)

    def head(self) -> Record:
        return model_head(self._model)


def _card_entries(card: Card, profile: ColumnProfile) -> Iterator[Entry]:
    name, form, points = card.feature.name, card.feature.form, iter(card.points.tolist())
    if form:
        for low, high in zip((None, *card.thresholds), (*card.thresholds, None), strict=True):
            yield Entry(name, "range", _range(form, low, high), next(points), low, high)
    else:
        for category in card.categories:
            yield Entry(name, "value", f"is {category}", next(points), category=category)
        named = set(card.categories)
        others = tuple(value for value in profile.values if value not in named)
        when = "any other value" if named else "any value"
        yield Entry(name, "other", when, next(points), other_values=others)
    yield Entry(name, "missing", "missing", next(points))


def _range(form: Form, low: float | None, high: float | None) -> str:
    ends = ((">=", low), ("<", high))
    limits = [f"{sign} {form.spell(end)}" for sign, end in ends if end is not None]
    return " and ".join(limits) or "any value"


def _named(entry: Entry) -> str:
    common = listing(entry.other_values, _VALUES_IN_A_TABLE)
    return f"{entry.when} ({common})" if common else entry.when


def _mean_headers(schema: Schema) -> list[str]:
    if not schema.classes:
        return [f"mean {schema.target.name}"]
    return [f"share {name}" for name in schema.classes[-schema.votes :]]


def _about_the_rows(schema: Schema) -> str:
    rows = "'rows' counts the training rows that take the line"
    if schema.votes > 1:
        return f"{rows}."
    if schema.classes:
        return f"{rows}, and the share is of those that are {schema.classes[1]}."
    return f"{rows}, and the mean is theirs."
