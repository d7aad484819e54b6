"""Made-up models with every kind of question, and a plain reading of docs/model-file.md."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from gdcli.api.saved import Model
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.losses import usual_loss
from gdcli.boosting.model import Ensemble, Term
from gdcli.boosting.profile import with_profile
from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.data.schema import Feature, Schema, feature_of
from gdcli.trees.tree import Question, Stump, Tree
from tests.support import ROOT, cells

FIXTURES = ROOT / "tests" / "fixtures"

# The number of classes (0 for regression), and the depth (0 for the article's stumps).
KINDS = {
    "stumps": (2, 0),
    "many-class stumps": (4, 0),
    "regression stumps": (0, 1),
    "trees": (2, 4),
    "many-class trees": (4, 3),
    "regression trees": (0, 4),
}
NAMES = ("size", 'a"b; --', "it's", "select")
VALUES = ("O'Neil", "blue sky", "red", "x'); DROP TABLE data; --")
CLASSES = ("no", "y'es", "maybe", 'say "so"')


def recorded(name):
    with (FIXTURES / name).open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def save_random_model(classes, depth, rounds=12, rows=60, seed=0, **changes):
    """Writes model.json and rows.csv, and returns the rows as {name: cells}."""
    random = np.random.default_rng(seed)
    numbers = np.where(random.random((2, rows)) < 0.15, np.nan, random.normal(size=(2, rows)))
    codes = random.integers(-1, len(VALUES), (2, rows))
    codes[0, np.isnan(numbers).all(axis=0)] = 0  # an empty row would draw a notice
    columns = [
        NumberColumn(NAMES[0], numbers[0].round(1)),
        NumberColumn(NAMES[1], numbers[1]),
        TextColumn(NAMES[2], codes[0], VALUES),
        TextColumn(NAMES[3], codes[1], VALUES),
    ]
    features = tuple(feature_of(column, place) for place, column in enumerate(columns))
    names = (*CLASSES, *map(str, range(classes)))[:classes]
    schema = Schema(Feature("y", 5, None), names, features, 5, True, ",")
    terms = [
        Term(_learner(random, columns, schema, depth), random.uniform(0.1, 1))
        for _ in range(rounds)
    ]
    targets = random.integers(0, classes, rows) if classes else random.normal(size=rows)
    model = build_ensemble(schema, terms, columns, targets, start=0.0 if classes else 7.25)
    Model(replace(model, **changes)).save("model.json")
    table = {column.name: cells(column) for column in columns}
    with Path("rows.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([table, *zip(*table.values(), strict=True)])
    return table


def build_ensemble(schema, terms, columns, targets, weights=None, start=0.0):
    model = Ensemble(schema, tuple(terms), usual_loss(schema.classes), (start,) * schema.votes)
    return with_profile(model, Dataset(columns, targets, schema.classes, weights))


def _learner(random, columns, schema, depth):
    def question():
        index = int(random.integers(len(columns)))
        if random.random() < 0.15:
            return Question(index)
        known = str(random.choice(VALUES[:3])), float(random.choice([-0.7, 0.1, 0.3, 1 / 3, 1.1]))
        test = (None, known[0]) if index > 1 else (known[1], None)
        return Question(index, *test, bool(random.integers(2)))

    if not depth:
        votes = tuple(random.choice([-1, 1], schema.votes).tolist())
        return Stump(question() if random.random() < 0.9 else Question(), votes)
    nodes, width = [], 1
    for level in range(depth + 1):
        # The last node of a level goes on to the full depth, and the others soon end.
        asks = [level < depth and (n == width - 1 or random.random() < 0.4) for n in range(width)]
        nodes += [question() if ask else None for ask in asks]
        width = 2 * sum(asks)
    shape = (nodes.count(None), schema.votes)
    values = random.choice(np.int8([-1, 1]), shape) if schema.classes else random.normal(size=shape)
    return Tree.of(tuple(nodes), values, random.integers(1, 9, len(values)))


def scores_by_the_book(table, path="model.json"):
    """[row, vote], from the file alone, one row at a time."""
    model = json.loads(Path(path).read_text("utf-8"))
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    return model["start"] + np.array(
        [
            sum(r["alpha"] * np.array(_output(model, r, row)) for r in model["rounds"])
            for row in rows
        ]
    )


def _output(model, learner, row):
    if "nodes" not in learner:
        split = learner["category"] or learner["threshold"]
        above = not learner["feature"] or _is_above(
            row[learner["feature"]], split, learner["missing"] == "above"
        )
        return [v if above else -v for v in learner.get("votes") or [learner["polarity"]]]
    nodes, node = learner["nodes"], 0
    while nodes[node] != -1:
        k = sum(column != -1 for column in nodes[:node])
        cell = row[model["features"][nodes[node]]["name"]]
        node = 2 * k + 1 + _is_above(cell, learner["splits"][k], learner["missing"][k] == "a")
    leaf = learner["leaves"][nodes[:node].count(-1)]
    return [int(f"{sign}1") for sign in leaf] if model["classes"] else [leaf]


def _is_above(cell, split, missing_above):
    if cell is None or split is None:
        return cell is None and missing_above
    return cell == split if isinstance(split, str) else cell >= split


def predictor(trained):
    """All of a model that bears on its predictions, without its figures on unseen rows."""
    return replace(trained.ensemble, unseen=None, profile=(), drivers=())
