"""`gdcli show` for a boosted model: a scorecard where it is one, and otherwise its trees."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from gdcli.boosting.losses import ADABOOST, Poisson
from gdcli.boosting.model import ColumnProfile, Ensemble
from gdcli.boosting.scorecard import Card
from gdcli.data.columns import Floats, Form
from gdcli.data.schema import Schema
from gdcli.errors import listing, plural
from gdcli.trees.tree import LEAF, Tree
from gdcli.views.document import (
    Block,
    Cell,
    Facts,
    Heading,
    Opening,
    Paragraph,
    Preformatted,
    ReportTable,
    text_lines,
)
from gdcli.views.model.rules import Pairs, condition, figure_facts, findings, model_summary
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
        "importance": {schema.features[c].name: share for c, share in model.importance().items()},
    }


def _points_headers(schema: Schema) -> list[str]:
    return ["points"] if schema.votes == 1 else [f"points_{name}" for name in schema.classes]


def points_value(figures: Sequence[float]) -> float | Sequence[float] | None:
    """For JSON: one vote is a number, and more are a list in the order of the classes."""
    return figures[0] if len(figures) == 1 else figures or None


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


class _Branch(NamedTuple):
    conditions: tuple[str, ...]  # from the root down
    leaf: int | None  # its place in the tree's values, if the branch ends here


def _branches(tree: Tree, schema: Schema, pairs: Pairs) -> Iterator[_Branch]:
    """Every node, each followed by all that hang from it."""
    leaves = np.cumsum(tree.column == LEAF) - 1

    def visit(node: int, conditions: tuple[str, ...]) -> Iterator[_Branch]:
        if tree.column[node] == LEAF:
            yield _Branch(conditions or ("always",), int(leaves[node]))
            return
        if conditions:
            yield _Branch(conditions, None)
        question = tree.question(node)
        for above in (False, True) if question.threshold is not None else (True, False):
            side = condition(question, schema, above, pairs)
            yield from visit(int(tree.below[node]) + above, (*conditions, side))

    return visit(0, ())


def tree_lines(tree: Tree, schema: Schema, precision: int, pairs: Pairs) -> Iterator[str]:
    for conditions, leaf in _branches(tree, schema, pairs):
        line = "  " * (len(conditions) - 1) + conditions[-1]
        if leaf is not None:
            output = _output(tree.values[leaf], schema.classes, precision)
            line += f" → {output} ({plural(int(tree.sizes[leaf]), 'row')})"
        yield line


def _tree_blocks(model: Ensemble, precision: int, brief: bool) -> Iterator[Block]:
    """A column of two values reads `!= N` and not `= Y`, since a new row may hold a third."""
    schema, trees = model.schema, model.trees
    shares = model.importance().items()
    yield ReportTable.of(
        ["Column", "importance"], [[schema.features[c].name, s] for c, s in shares]
    )
    if model.linear:
        yield Heading("The linear part")
        yield from _scorecard_blocks(model, precision, brief)
    yield Paragraph(f"{_how_to_add(model, precision)} {_decision_rule(model, precision)}")
    sizes = (len(tree.nodes) + 1 for tree, _ in trees)
    shown = _how_many_fit(sizes, _LINES_OF_TREES) if brief else len(trees)
    for number, (tree, alpha) in enumerate(trees[:shown], 1):
        weight = "alpha" if model.loss == ADABOOST else "rate"
        yield Heading(f"Tree {number}, {weight} {fixed(alpha, precision)}")
        yield Preformatted(list(tree_lines(tree, schema, precision, pairs={})))
    if others := len(trees) - shown:
        yield Paragraph(f"--all shows the {plural(others, 'other tree' if shown else 'tree')}.")


def _leaf_records(model: Ensemble) -> Records:
    """A row's score is the model's start and linear points, plus those of a leaf of each tree."""
    items = (
        {"tree": tree, "conditions": conditions, "points": points_value(points), "rows": rows}
        for tree, conditions, rows, points in _leaves(model)
    )
    header = ["tree", "rule", *_points_headers(model.schema), "rows"]
    cells = ((tree, _rule(path), *points, rows) for tree, path, rows, points in _leaves(model))
    text: Iterator[list[Cell]] = (
        [tree, _rule(path), *points] for tree, path, _, points in _leaves(model)
    )
    csv = map(csv_line, chain([header], cells))
    return Records("leaves", items, csv, partial(text_lines, text), partial(_model_head, model))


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
        for conditions, leaf in _branches(tree, model.schema, pairs={}):
            if leaf is not None:
                yield number, conditions, sizes[leaf], points[leaf]


def _rule(conditions: Sequence[str]) -> str:
    return " and ".join(f"({c})" if c.endswith(" or missing") else c for c in conditions)


def _output(values: Floats, classes: Sequence[str], precision: int) -> str:
    if values.dtype == float:  # a step, where AdaBoost has votes
        return _steps(values.tolist(), classes, precision)
    if len(classes) == 2:
        return classes[bool(values[0] > 0)]
    favoured = [name for name, vote in zip(classes, values, strict=True) if vote > 0]
    return listing(favoured, len(classes)) or "no class"


def _steps(values: Sequence[float], classes: Sequence[str], precision: int) -> str:
    if len(values) == 1:
        return fixed(values[0], precision)
    return ", ".join(f"{c} {fixed(x, precision)}" for c, x in zip(classes, values, strict=True))


def _how_to_add(model: Ensemble, precision: int) -> str:
    classes = model.schema.classes
    if model.loss != ADABOOST:
        start = "that sum" if model.linear else _steps(model.start, classes, precision)
        return f"Start from {start}. Follow each tree to a leaf, and add its value times the rate."
    if len(classes) == 2:
        sum_up = f"Add its alpha if the leaf says {classes[1]}, and subtract it otherwise."
    else:
        sum_up = "Add its alpha to each class that the leaf names, and subtract it from the others."
    start = f"Start from {_steps(model.start, classes, precision)}. " * any(model.start)
    return f"{start}Follow each tree to a leaf. {sum_up}"
