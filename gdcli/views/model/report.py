"""`gdcli show` for a boosted model: a scorecard where it is one, and otherwise its trees."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from gdcli.boosting.losses import ADABOOST, POISSON
from gdcli.boosting.model import ColumnProfile, Ensemble
from gdcli.boosting.scorecard import Card, Scorecard
from gdcli.data.columns import Floats, Form
from gdcli.data.schema import Schema
from gdcli.errors import listing, plural
from gdcli.trees.tree import LEAF, Tree
from gdcli.views.document import (
    Block,
    Cell,
    Facts,
    Heading,
    Paragraph,
    Preformatted,
    ReportTable,
    text_line,
)
from gdcli.views.model.rules import Pairs, condition
from gdcli.views.records import Record, Records, csv_line, json_line
from gdcli.views.text import brief, fixed

_TREES_ON_A_SCREEN = 5
_VALUES_IN_A_TABLE = 3
_VALUES_IN_A_RECORD = 20


def model_blocks(model: Ensemble, precision: int, brief: bool) -> Iterator[Block]:
    yield _model_facts(model, precision)
    if model.is_scorecard:
        yield from _scorecard_blocks(model, precision)
    else:
        yield from _tree_blocks(model, precision, _TREES_ON_A_SCREEN if brief else None)


def model_records(model: Ensemble) -> Records:
    return _ScorecardRecords(model) if model.is_scorecard else _LeafRecords(model)


def _model_facts(model: Ensemble, precision: int) -> Facts:
    schema = model.schema
    learners = plural(len(model.terms), "stump" if model.is_scorecard else "tree")
    depth = "" if model.is_scorecard else f" of depth {model.depth}"
    facts = [
        ("Target", f"{schema.target.name}: {listing(schema.classes) or 'a number'}"),
        ("Model", f"{learners}{depth} on {plural(len(model.profile), 'column')}"),
    ]
    if model.cutoff is not None:
        cutoff = brief(model.cutoff, precision)
        facts.append(("Cutoff", f"{schema.classes[1]} from a probability of {cutoff} up"))
    return Facts(facts)


def _decision_rule(model: Ensemble, precision: int) -> str:
    classes = model.schema.classes
    if not model.loss.has_classes:
        logarithm = " logarithm of the" * (model.loss == POISSON)
        return f"The sum is the{logarithm} predicted {model.schema.target.name}."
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
    kind: str  # base, range, value, other or missing
    when: str
    points: list[float]
    low: float | None = None
    high: float | None = None
    category: str | None = None
    rows: int | None = None  # in training; format 1 did not keep them
    means: tuple[float, ...] = ()  # of those rows' target
    other_values: tuple[str, ...] = ()  # that this line stands for, commonest first


def _entries(model: Ensemble) -> Iterator[_Entry]:
    """The most important column comes first."""
    scorecard = model.scorecard()
    if scorecard.base.any():
        yield _Entry(None, "base", "always", scorecard.base.tolist())
    for profile in model.profile:
        found = _card_entries(scorecard.cards[profile.column], profile)
        if not profile.lines:
            yield from found
            continue
        for entry, line in zip(found, profile.lines, strict=True):
            yield entry._replace(rows=line.rows, means=line.means)


def _scorecard_blocks(model: Ensemble, precision: int) -> Iterator[Block]:
    schema, classes = model.schema, model.schema.classes
    headers = ["Column", "when", *(["points"] if schema.votes == 1 else classes)]
    found = list(_entries(model))
    table: list[list[Cell]] = [[e.feature or "(base)", _named(e), *e.points] for e in found]
    text = (
        f"Take one line for each column, and add up the points. {_decision_rule(model, precision)}"
    )
    if any(column.lines for column in model.profile):
        headers += ["rows", *_mean_headers(schema)[: schema.votes == 1]]
        training_rows = sum(line.rows for line in model.profile[0].lines)
        for cells, entry in zip(table, found, strict=True):
            cells.append(training_rows if entry.rows is None else entry.rows)
            cells += (entry.means or [math.nan]) if schema.votes == 1 else []
        text += f" {_about_the_rows(schema)}"

    def rows_at(rounds: int) -> list[list[Cell]]:
        pairs = zip(table, _points_after(model, rounds), strict=True)
        return [[*cells[:2], *points, *cells[2 + len(points) :]] for cells, points in pairs]

    yield ReportTable(headers, len(table), table.__getitem__, keys=2, rows_at=rows_at)
    yield Paragraph(text)


def _points_after(model: Ensemble, rounds: int) -> Iterator[list[float]]:
    """On each line of the finished scorecard, for a page that plays its rounds."""
    final, so_far = cast(Scorecard, model.scorer), model.scorecard(rounds)
    if final.base.any():
        yield so_far.base.tolist()
    for column in model.importance():
        lines = final.cards[column]
        card = so_far.cards.get(column) or Card.blank(lines.feature, (), model.schema.votes)
        yield from card.points[card.lines_for(lines.examples)].tolist()


class _ScorecardRecords(Records):
    key = "scorecard"

    def __init__(self, model: Ensemble) -> None:
        self._model, self._entries = model, list(_entries(model))

    def text_lines(self, precision: int) -> Iterator[str]:
        return (
            text_line([e.feature or "(base)", e.when, *e.points], precision) for e in self._entries
        )

    def csv_lines(self) -> Iterator[str]:
        schema = self._model.schema
        means = [name.replace(" ", "_", 1) for name in _mean_headers(schema)]
        line = ["feature", "kind", "low", "high", "category", *_points_headers(schema)]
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
        return _model_head(self._model)


def _card_entries(card: Card, profile: ColumnProfile) -> Iterator[_Entry]:
    name, form, points = card.feature.name, card.feature.form, iter(card.points.tolist())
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


def _tree_blocks(model: Ensemble, precision: int, most_trees: int | None) -> Iterator[Block]:
    """A column of two values reads `!= N` and not `= Y`, since a new row may hold a third."""
    schema, trees = model.schema, model.trees
    shares = model.importance().items()
    yield ReportTable.of(
        ["Column", "importance"], [[schema.features[c].name, s] for c, s in shares]
    )
    yield Paragraph(f"{_how_to_add(model, precision)} {_decision_rule(model, precision)}")
    for number, (tree, alpha) in enumerate(trees[:most_trees], 1):
        weight = "alpha" if model.loss == ADABOOST else "rate"
        yield Heading(f"Tree {number}, {weight} {fixed(alpha, precision)}")
        yield Preformatted(list(tree_lines(tree, schema, precision, pairs={})))
    if most_trees and len(trees) > most_trees:
        yield Paragraph(f"--all shows the {plural(len(trees) - most_trees, 'other tree')}.")


class _LeafRecords(Records):
    """A row's score is the model's start, plus the points of one leaf of each tree."""

    key = "leaves"

    def __init__(self, model: Ensemble) -> None:
        self._model = model

    def text_lines(self, precision: int) -> Iterator[str]:
        for tree, conditions, _, points in self._leaves():
            yield text_line([tree, _rule(conditions), *points], precision)

    def csv_lines(self) -> Iterator[str]:
        yield csv_line(["tree", "rule", *_points_headers(self._model.schema), "rows"])
        for tree, conditions, rows, points in self._leaves():
            yield csv_line([tree, _rule(conditions), *points, rows])

    def json_lines(self) -> Iterator[str]:
        for tree, conditions, rows, points in self._leaves():
            record = {"tree": tree, "conditions": conditions, "points": points_value(points)}
            yield json_line(record | {"rows": rows})

    def head(self) -> Record:
        return _model_head(self._model)

    def _leaves(self) -> Iterator[tuple[int, Sequence[str], int, list[float]]]:
        """The start comes first, as tree 0, so that the records alone add up to the score."""
        model, trees = self._model, self._model.trees
        if any(model.start):
            yield 0, ("always",), int(trees[0][0].sizes.sum()), list(model.start)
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
        start = _steps(model.start, classes, precision)
        return f"Start from {start}. Follow each tree to a leaf, and add its value times the rate."
    if len(classes) == 2:
        sum_up = f"Add its alpha if the leaf says {classes[1]}, and subtract it otherwise."
    else:
        sum_up = "Add its alpha to each class that the leaf names, and subtract it from the others."
    return f"Follow each tree to a leaf. {sum_up}"
