"""`gdcli show` for a boosted model: a scorecard where it is one, and otherwise its trees."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

from gdcli.boosting.losses import ADABOOST, Poisson
from gdcli.boosting.model import ColumnProfile, Ensemble
from gdcli.boosting.scorecard import Card
from gdcli.data.columns import Form
from gdcli.data.schema import Schema
from gdcli.errors import listing, plural
from gdcli.views.document import (
    Block,
    Cell,
    Facts,
    Heading,
    Opening,
    Paragraph,
    ReportTable,
    text_lines,
)
from gdcli.views.model.rules import (
    Wording,
    figure_facts,
    findings,
    model_summary,
    named_importance,
    points_value,
)
from gdcli.views.records import Record, Records, csv_line
from gdcli.views.text import brief, fixed

# A brief report has only the first columns and trees that fit in so many lines.
_LINES_OF_POINTS, _LINES_OF_TREES = 200, 80
_VALUES_IN_A_TABLE = 3
_VALUES_IN_A_RECORD = 20


def model_blocks(model: Ensemble, precision: int, brief: bool) -> Iterator[Block]:
    yield Opening(findings=findings(model))
    yield _model_facts(model, precision)
    yield from (_scorecard_blocks if model.is_scorecard else _tree_blocks)(model, precision, brief)


def model_records(model: Ensemble) -> Records:
    return _scorecard_records(model) if model.is_scorecard else _leaf_records(model)


def _model_facts(model: Ensemble, precision: int) -> Facts:
    schema = model.schema
    facts = [
        ("Target", f"{schema.target.name}: {listing(schema.classes) or 'a number'}"),
        ("Model", model_summary(model)),
    ]
    if model.cutoff is not None:
        cutoff = brief(model.cutoff, precision)
        facts.append(("Cutoff", f"{schema.classes[1]} from a probability of {cutoff} up"))
    if unseen := model.unseen:
        facts += [("Tested on", unseen.rows), *figure_facts(unseen, "Test", precision)]
    return Facts(facts)


def _how_many_fit(sizes: Iterable[int], lines: int) -> int:
    return sum(total <= lines for total in accumulate(sizes))


def _decision_rule(model: Ensemble, precision: int) -> str:
    classes = model.schema.classes
    if not model.loss.has_classes:
        logarithm = " logarithm of the" * isinstance(model.loss, Poisson)
        floor = "" if model.least is None else f", which is never put below {model.least:g}"
        return f"The sum is the{logarithm} predicted {model.schema.target.name}{floor}."
    if len(classes) > 2:
        return "The class with the highest sum wins."
    least = model.calibration.least_positive_score(model.cutoff)
    if math.isinf(least):
        return f"At this cutoff, every sum means {classes[least < 0]}."
    shown = fixed(least, precision) if least else "0"
    return f"A sum of {shown} or more means {classes[1]}, and less means {classes[0]}."


def _model_head(model: Ensemble) -> Record:
    schema = model.schema
    return {
        "task": model.loss.task,
        "target": schema.target.name,
        "classes": schema.classes,
        "cutoff": model.cutoff,
        "loss": model.loss.name,
        "least": model.least,
        "unseen": model.unseen and model.unseen._asdict(),
        "importance": named_importance(model),
    }


def _points_headers(schema: Schema) -> list[str]:
    return ["points"] if schema.votes == 1 else [f"points_{name}" for name in schema.classes]


class _Entry(NamedTuple):
    """One line of the scorecard. A range includes its low end."""

    feature: str | None
    kind: str  # base, range, value, other, missing or slope
    when: str
    points: list[float]
    low: float | None = None
    high: float | None = None
    category: str | None = None
    rows: int | None = None  # in training; format 1 did not keep them
    means: tuple[float, ...] = ()  # of those rows' target
    other_values: tuple[str, ...] = ()  # that this line stands for, commonest first


def _entries(
    model: Ensemble, profiles: Sequence[ColumnProfile], rounds: int | None = None
) -> Iterator[_Entry]:
    """The lines of the finished scorecard for these columns, with the points after `rounds`."""
    final = model.scorecard
    so_far = final if rounds is None else model.scorecard_after(rounds)
    if final.base.any():
        yield _Entry(None, "base", "always", so_far.base.tolist())
    for profile in profiles:
        card = final.cards[profile.column]
        earlier = so_far.cards.get(profile.column) or Card.of(card.feature, (), len(final.base))
        points = earlier.points[earlier.lines_for(card.examples)].tolist()
        found = _card_entries(card, iter(points), profile)
        for line, entry in zip(profile.lines, found, strict=False):
            yield entry._replace(rows=line.rows, means=line.means)
        yield from found


def _scorecard_blocks(model: Ensemble, precision: int, brief: bool) -> Iterator[Block]:
    """Beside trees, the scorecard is just the linear part."""
    schema, cards = model.schema, model.scorecard.cards
    profiles = [profile for profile in model.profile if profile.column in cards]
    if brief:
        sizes = (len(cards[profile.column].points) for profile in profiles)
        del profiles[_how_many_fit(sizes, _LINES_OF_POINTS) :]
    headers = ["Column", "when", *(["points"] if schema.votes == 1 else schema.classes)]
    text = "Take one line for each column, and add up the points."
    if any(card.slope for card in cards.values()):
        text += " A rising line is extra: its points grow evenly over its range, from none to all."
    if model.is_scorecard:
        text += f" {_decision_rule(model, precision)}"
    if training_rows := sum(line.rows for first in profiles[:1] for line in first.lines):
        headers += ["rows", *_mean_headers(schema)[: schema.votes == 1]]
        text += f" {_about_the_rows(schema)}"

    def rows_at(rounds: int | None) -> list[list[Cell]]:
        rows = []
        for e in _entries(model, profiles, rounds):
            cells: list[Cell] = [e.feature or "(base)", _named(e), *e.points]
            cells += [training_rows if e.rows is None else e.rows, *(e.means or [math.nan])]
            if model.is_scorecard or any(e.points):
                rows.append(cells[: len(headers)])
        return rows

    table = rows_at(None)
    yield ReportTable(headers, len(table), table.__getitem__, keys=2, rows_at=rows_at)
    yield Paragraph(text)
    if others := len(cards) - len(profiles):
        yield Paragraph(f"--all shows the points of {plural(others, 'more column')}.")


def _scorecard_records(model: Ensemble) -> Records:
    schema, entries = model.schema, list(_entries(model, model.profile))

    def item(entry: _Entry) -> Record:
        record = entry._asdict() | {"points": points_value(entry.points)}
        record["share" if schema.classes else "mean"] = points_value(entry.means)
        del record["means"]
        return record | {"other_values": entry.other_values[:_VALUES_IN_A_RECORD]}

    def csv_lines() -> Iterator[str]:
        means = [name.replace(" ", "_", 1) for name in _mean_headers(schema)]
        line = ["feature", "kind", "low", "high", "category", *_points_headers(schema)]
        yield csv_line([*line, "rows", *means, "other_values"])
        for e in entries:
            cells = [e.feature, e.kind, e.low, e.high, e.category, *e.points, e.rows]
            others = listing(e.other_values, _VALUES_IN_A_RECORD)
            yield csv_line([*cells, *(e.means or [None] * len(means)), others])

    text = partial(text_lines, ((e.feature or "(base)", e.when, *e.points) for e in entries))
    return Records("scorecard", map(item, entries), csv_lines(), text, partial(_model_head, model))


def _card_entries(
    card: Card, points: Iterator[list[float]], profile: ColumnProfile
) -> Iterator[_Entry]:
    name, form = card.feature.name, card.feature.form
    if form:
        for low, high in zip((None, *card.thresholds), (*card.thresholds, None), strict=True):
            yield _Entry(name, "range", _range(form, low, high), next(points), low, high)
    else:
        for category in card.categories:
            yield _Entry(name, "value", f"is {category}", next(points), category=category)
        named = set(card.categories)
        others = tuple(value for value in profile.values if value not in named)
        when = "any other value" if named else "any value"
        yield _Entry(name, "other", when, next(points), other_values=others)
    yield _Entry(name, "missing", "missing", next(points))
    if form and (slope := card.slope) and slope.low < slope.high:
        when = f"rising from {form.spell(slope.low)} to {form.spell(slope.high)}"
        yield _Entry(name, "slope", when, list(slope.rise), slope.low, slope.high)


def _range(form: Form, low: float | None, high: float | None) -> str:
    ends = ((">=", low), ("<", high))
    limits = [f"{sign} {form.spell(end)}" for sign, end in ends if end is not None]
    return " and ".join(limits) or "any value"


def _named(entry: _Entry) -> str:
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


def _tree_blocks(model: Ensemble, precision: int, brief: bool) -> Iterator[Block]:
    trees, words = model.trees, Wording(model.schema, precision)
    yield ReportTable.of(["Column", "importance"], named_importance(model).items())
    if model.linear:
        yield Heading("The linear part")
        yield from _scorecard_blocks(model, precision, brief)
    yield Paragraph(f"{_how_to_add(model, words)} {_decision_rule(model, precision)}")
    sizes = (len(tree.column) + 1 for tree, _ in trees)
    shown = _how_many_fit(sizes, _LINES_OF_TREES) if brief else len(trees)
    for number, (tree, alpha) in enumerate(trees[:shown], 1):
        weight = "alpha" if model.loss == ADABOOST else "rate"
        yield Heading(f"Tree {number}, {weight} {fixed(alpha, precision)}")
        yield words.tree(tree)
    if others := len(trees) - shown:
        yield Paragraph(f"--all shows the {plural(others, 'other tree' if shown else 'tree')}.")


def _leaf_records(model: Ensemble) -> Records:
    """A row's score is the model's start and linear points, plus those of a leaf of each tree."""
    items = (
        {"tree": tree, "conditions": conditions, "points": points_value(points), "rows": rows}
        for tree, conditions, rows, points in _leaves(model)
    )
    header = ["tree", "rule", *_points_headers(model.schema), "rows"]
    csv = map(csv_line, chain([header], _leaf_cells(model)))
    text = partial(text_lines, (cells[:-1] for cells in _leaf_cells(model)))
    return Records("leaves", items, csv, text, partial(_model_head, model))


def _leaf_cells(model: Ensemble) -> Iterator[list[Any]]:
    for tree, conditions, rows, points in _leaves(model):
        rule = " and ".join(f"({c})" if c.endswith(" or missing") else c for c in conditions)
        yield [tree, rule, *points, rows]


def _leaves(model: Ensemble) -> Iterator[tuple[int, Sequence[str], int | None, list[float]]]:
    """What is no tree comes first, as tree 0, so that the records alone add up to the score."""
    trees = model.trees
    if any(model.start):
        yield 0, ("always",), int(trees[0][0].sizes.sum()), list(model.start)
    for e in _entries(model, [c for c in model.profile if c.column in model.linear]):
        if e.feature and any(e.points):
            yield 0, (f"{e.feature} {e.when}",), None, e.points
    for number, (tree, alpha) in enumerate(trees, 1):
        points, sizes = (alpha * tree.values).tolist(), tree.sizes.tolist()
        for conditions, leaf in Wording(model.schema).branches(tree):
            if leaf is not None:
                yield number, conditions, sizes[leaf], points[leaf]


def _how_to_add(model: Ensemble, words: Wording) -> str:
    classes = model.schema.classes
    if model.loss != ADABOOST:
        start = "that sum" if model.linear else words.scores(model.start)
        return f"Start from {start}. Follow each tree to a leaf, and add its value times the rate."
    if len(classes) == 2:
        sum_up = f"Add its alpha if the leaf says {classes[1]}, and subtract it otherwise."
    else:
        sum_up = "Add its alpha to each class that the leaf names, and subtract it from the others."
    start = f"Start from {words.scores(model.start)}. " * any(model.start)
    return f"{start}Follow each tree to a leaf. {sum_up}"
