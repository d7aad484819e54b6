"""A boosted model as JSON, and back. The format is described in docs/model-file.md."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import compress
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.calendar import parts_of
from gdcli.boosting.losses import ADABOOST, LOSSES, Loss, usual_loss
from gdcli.boosting.model import (
    MEASURES,
    Calibration,
    ColumnProfile,
    Driver,
    Ensemble,
    Fingerprint,
    LineProfile,
    Link,
    Residuals,
    Term,
    UnseenFigures,
)
from gdcli.boosting.scorecard import Levels, Points, Slope
from gdcli.data.schema import Feature, Fields, Schema, checked, dump, read_schema, require
from gdcli.trees.tree import LEAF, MAX_DEPTH, Question, Stump, Tree

KIND = "boosting"
MAX_SCORE = 1e305  # so that no sum of points overflows
_MAX_LEAF_ROWS = 1 << 40  # so that their sums fit in an integer


def dump_model(model: Ensemble) -> str:
    features = model.schema.features
    fields = {
        "loss": model.loss.name,
        "start": model.start,
        "probability": asdict(model.calibration),
        "cutoff": model.cutoff,
        "least": model.least,
        "unseen": model.unseen and model.unseen._asdict(),
        "residuals": model.residuals and model.residuals._asdict(),
        "fingerprint": model.fingerprint._asdict(),
        "drivers": [_driver_fields(driver, features) for driver in model.drivers],
        "profile": [_profile_fields(column, features) for column in model.profile],
        "linear": [{"feature": features[c].name} | x._asdict() for c, x in model.linear.items()],
        "rounds": [_term_fields(term, model) for term in model.terms],
    }
    return dump(KIND, model.schema, fields)


def read_model(document: Fields) -> Ensemble:
    schema = read_schema(document)
    places = {feature.name: place for place, feature in enumerate(schema.features)}
    loss, start = LOSSES[document.choice("loss", list(LOSSES))], document.items("start", float)
    require(loss.has_classes == bool(schema.classes), "'loss' does not match 'classes'")
    require(len(start) == schema.votes, "'start' does not match 'classes'")
    terms = tuple(_term(fields, schema, loss, places) for fields in document.children("rounds"))
    linear = dict(_linear(fields, schema, places) for fields in document.children("linear"))
    require((terms or linear) and places, "it has no rounds or no features")
    require(len({type(term.learner) for term in terms}) <= 1, "it mixes stumps and trees")
    for feature in schema.features:
        is_valid = not feature.part or (
            feature.part in parts_of(schema.features[schema.source_of(feature)])
            and (feature.part == "hour") == bool(feature.form)
        )
        require(is_valid, "a 'part' is not that of a date")
    cutoff = document.optional("cutoff", float)
    require(cutoff is None or (0 < cutoff < 1 and len(schema.classes) == 2), "'cutoff' is wrong")
    profile = [_profile(fields, schema, places) for fields in document.children("profile")]
    fingerprint = document.child("fingerprint")
    model = Ensemble(
        schema,
        terms,
        loss,
        start,
        _calibration(document.child("probability")),
        cutoff,
        linear,
        document.optional("least", float),
        _residuals(document.child("residuals")) if document.optional("residuals", dict) else None,
        _unseen(document.child("unseen"), loss) if document.optional("unseen", dict) else None,
        tuple(sorted(profile, key=lambda column: (-column.importance, column.column))),
        tuple(_driver(fields, schema, places) for fields in document.children("drivers")),
        Fingerprint(fingerprint.items("lines", int), fingerprint.get("checksum", int)),
    )
    _check_sizes(model)
    _check_profile(model)
    return model


def _calibration(fields: Fields) -> Calibration:
    scale, cap = fields.get("scale", float), fields.get("cap", float)
    require(scale > 0 and 0.5 < cap <= 1, "'probability' is out of range")
    return Calibration(scale, cap, fields.choice("link", get_args(Link)))


def _linear(
    fields: Fields, schema: Schema, places: Mapping[str, int]
) -> tuple[int, Slope | Levels]:
    def points(of: Fields, key: str) -> Points:
        found = of.items(key, float)
        require(len(found) == schema.votes, "'linear' does not match 'classes'")
        return found

    column, missing = places[fields.choice("feature", list(places))], points(fields, "missing")
    if schema.features[column].form:
        low, high = fields.get("low", float), fields.get("high", float)
        require(0 <= high - low < math.inf, "a 'low' does not match its 'high'")
        return column, Slope(low, high, points(fields, "rise"), missing)
    levels = fields.child("points")
    named = {checked(value, str, "points"): points(levels, value) for value in levels.values}
    return column, Levels(named, missing)


def _residuals(fields: Fields) -> Residuals:
    found = Residuals(*(fields.items(key, float) for key in Residuals._fields))
    rise = all(list(values) == sorted(values) for values in (found.predictions, found.ratios))
    is_whole = found.ratios and len(found.predictions) == len(found.sizes) > 0
    require(rise and is_whole and min(found.sizes) > 0, "'residuals' is wrong")
    return found


def _unseen(fields: Fields, loss: Loss) -> UnseenFigures:
    measures, guessing = (
        {name: figures.get(name, float) for name in MEASURES if name in figures.values}
        for figures in (fields.child("measures"), fields.child("guessing"))
    )
    require(loss.measure.lower() in measures.keys() & guessing.keys(), "'unseen' has no error")
    top_tenth = fields.optional("top_tenth", float)
    return UnseenFigures(fields.get("rows", str), measures, guessing, top_tenth)


def _driver_fields(driver: Driver, features: Sequence[Feature]) -> dict[str, Any]:
    figures = {"class": driver.label, "above": driver.above, "below": driver.below}
    return question_fields(driver.question, features) | figures


def _driver(fields: Fields, schema: Schema, places: Mapping[str, int]) -> Driver:
    label = fields.optional("class", int)
    require(label in (range(len(schema.classes)) or [None]), "a driver's 'class' is wrong")
    question = _question(fields, schema, places)
    return Driver(question, label, fields.get("above", float), fields.get("below", float))


def _profile_fields(column: ColumnProfile, features: Sequence[Feature]) -> dict[str, Any]:
    return {
        "feature": features[column.column].name,
        "importance": column.importance,
        "average_points": column.average_points,
        "values": column.values,
        "rows": [line.rows for line in column.lines],
        "means": [line.means for line in column.lines],
    } | ({"span": column.span} if column.span else {})


def _profile(fields: Fields, schema: Schema, places: Mapping[str, int]) -> ColumnProfile:
    name, average = fields.get("feature", str), fields.items("average_points", float)
    rows = fields.items("rows", int)
    means = [tuple(checked(m, float, "means") for m in row) for row in fields.items("means", list)]
    require(
        name in places
        and len(rows) == len(means)
        and all(len(figures) in (0, schema.votes) for figures in (average, *means)),
        "'profile' does not match the model",
    )
    importance, values = fields.get("importance", float), fields.items("values", str)
    lines = tuple(map(LineProfile, rows, means))
    span = fields.items("span", float) if "span" in fields.values else ()
    require(len(span) in (0, 2), "a 'span' is wrong")
    return ColumnProfile(places[name], importance, average, values, lines, span)


def _check_sizes(model: Ensemble) -> None:
    largest = max(map(abs, model.start)) + sum(
        alpha * (float(abs(learner.values).max()) if isinstance(learner, Tree) else 1)
        for learner, alpha in model.terms
    )
    for part in model.linear.values():
        lines = [part.rise] if isinstance(part, Slope) else part.points.values()
        largest += float(np.abs([*lines, part.missing]).max())
    require(largest * max(model.calibration.scale, 1) < MAX_SCORE, "its scores are out of range")


def _check_profile(model: Ensemble) -> None:
    cards = model.scorecard.cards if model.is_scorecard else {}
    lines = {column: len(card.points) for column, card in cards.items()}
    require(
        sorted(column.column for column in model.profile) == model.columns
        and all(len(c.lines) in (0, lines.get(c.column)) for c in model.profile),
        "'profile' does not match 'rounds'",
    )


def _term_fields(term: Term, model: Ensemble) -> dict[str, Any]:
    if isinstance(term.learner, Tree):
        return {"alpha": term.alpha} | _tree_fields(term.learner, model.loss)
    return {"alpha": term.alpha} | stump_fields(term.learner, model.schema.features)


def _term(fields: Fields, schema: Schema, loss: Loss, places: Mapping[str, int]) -> Term:
    alpha = fields.get("alpha", float)
    require(alpha > 0, "an 'alpha' is out of range")
    is_tree = "nodes" in fields.values or loss != ADABOOST
    learner = _tree(fields, schema, loss) if is_tree else _stump(fields, schema, places)
    return Term(learner, alpha)


def question_fields(question: Question, features: Sequence[Feature]) -> dict[str, Any]:
    return {
        "feature": None if question.column is None else features[question.column].name,
        "threshold": question.threshold,
        "category": question.category,
        "missing": "above" if question.missing_above else "below",
    }


def stump_fields(stump: Stump, features: Sequence[Feature]) -> dict[str, Any]:
    """How a stump appears in a model file and in the rounds of a report."""
    fields = question_fields(stump.question, features)
    if len(stump.votes) == 1:
        return fields | {"polarity": stump.votes[0]}
    return fields | {"polarity": None, "votes": list(stump.votes)}


def _stump(fields: Fields, schema: Schema, places: Mapping[str, int]) -> Stump:
    votes = (fields.get("polarity", int),) if schema.votes == 1 else fields.items("votes", int)
    require(len(votes) == schema.votes, "'votes' does not match 'classes'")
    require(all(abs(vote) == 1 for vote in votes), "a vote is not 1 or -1")
    return Stump(_question(fields, schema, places), votes)


def _question(fields: Fields, schema: Schema, places: Mapping[str, int]) -> Question:
    name = fields.optional("feature", str)
    threshold, category = fields.optional("threshold", float), fields.optional("category", str)
    require(name is None or name in places, "a round uses a column that is not in 'features'")
    kind = None if name is None else schema.features[places[name]].kind
    require(threshold is None or kind == "number", "a 'threshold' is not on a number column")
    require(category is None or kind == "text", "a 'category' is not on a text column")
    above = fields.choice("missing", ("above", "below")) == "above"
    return Question(places.get(name or ""), threshold, category, above)


def _tree_fields(tree: Tree, loss: Loss) -> dict[str, Any]:
    """A few flat lists, since a model may have 70,000 leaves."""
    asks, leaves = (tree.column != LEAF).tolist(), tree.values.tolist()
    return {
        "nodes": tree.column.tolist(),
        "splits": list(compress(tree.splits, asks)),
        "missing": "".join(np.where(tree.missing_above[asks], "a", "b").tolist()),
        "leaves": list(map(_signs, leaves)) if loss == ADABOOST else tree.values.ravel().tolist(),
        "rows": tree.sizes.tolist(),
    }


def _tree(fields: Fields, schema: Schema, loss: Loss) -> Tree:
    nodes, sizes = fields.items("nodes", int), fields.items("rows", int)
    splits, sides = fields.get("splits", list), fields.get("missing", str)
    questions = [node for node, column in enumerate(nodes) if column != LEAF]
    require(
        all(LEAF <= column < len(schema.features) for column in nodes),
        "a tree uses a column that is not in 'features'",
    )
    require(
        len(splits) == len(sides) == len(questions) and set(sides) <= {"a", "b"},
        "a tree's 'splits' or 'missing' do not match its 'nodes'",
    )
    require(all(0 < size < _MAX_LEAF_ROWS for size in sizes), "a leaf's 'rows' is out of range")
    asked: list[Any] = [None] * len(nodes)
    missing_above = np.zeros(len(nodes), bool)
    missing_above[questions] = [side == "a" for side in sides]
    for node, split in zip(questions, splits, strict=True):
        if split is None:
            require(missing_above[node], "a split on missing cells does not have them above")
        else:
            asked[node] = checked(
                split, float if schema.features[nodes[node]].form else str, "splits"
            )
    values = _values(fields, schema, loss)
    tree = Tree(np.array(nodes), asked, missing_above, values, np.array(sizes)).checked()
    require(tree.depth <= MAX_DEPTH, f"a tree is deeper than the limit of {MAX_DEPTH}")
    return tree


def _signs(votes: list[int]) -> str:
    return "".join(["+" if vote > 0 else "-" for vote in votes])


def _values(fields: Fields, schema: Schema, loss: Loss) -> NDArray[Any]:
    if loss != ADABOOST:
        return np.array(fields.items("leaves", float)).reshape(-1, schema.votes)
    leaves = fields.items("leaves", str)
    signs = "".join(leaves)
    require(
        set(map(len, leaves)) == {schema.votes} and set(signs) <= {"+", "-"},
        "a leaf's votes do not match 'classes'",
    )
    is_for = np.frombuffer(signs.encode(), np.uint8) == ord("+")
    return np.where(is_for, 1, -1).astype(np.int8).reshape(-1, schema.votes)


def migrated(document: Fields) -> Fields:
    """An older file, with the settings that it was trained under. It is checked as any other."""
    if document.get("format_version", int) == 1:
        document = _from_format_1(document)
    if document.get("kind", str) != KIND or "loss" in document.values:
        return document
    # Before format 3 there were only the articles' losses, and all votes had one start.
    schema = read_schema(document)
    start = [document.get("start", float)] * schema.votes
    added = {"loss": usual_loss(schema.classes).name, "start": start, "linear": [], "drivers": []}
    unknown = dict.fromkeys(("least", "unseen", "residuals"))
    return Fields(document.values | added | unknown | {"fingerprint": {"lines": [], "checksum": 0}})


def _from_format_1(document: Fields) -> Fields:
    return Fields(
        document.values
        | {
            "kind": "boosting",
            "start": 0,
            "probability": {"scale": 2, "cap": 1, "link": "logistic"},
            "cutoff": None,
            "profile": _shares_of_the_alphas(document),
        }
    )


def _shares_of_the_alphas(document: Fields) -> list[dict[str, object]]:
    """That was a column's importance. Nothing else was kept of the training rows."""
    alphas: dict[str, float] = defaultdict(float)
    for stump in document.children("rounds"):
        require(stump.get("alpha", float) > 0, "an 'alpha' is out of range")
        if (name := stump.optional("feature", str)) is not None:
            alphas[name] += stump.get("alpha", float)
    total = sum(alphas.values())
    unknown: dict[str, object] = {"average_points": [], "values": [], "rows": [], "means": []}
    return [{"feature": name, "importance": a / total} | unknown for name, a in alphas.items()]
