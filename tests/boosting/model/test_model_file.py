import json
import math
import pickle
import random
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

import gdcli as library
from gdcli.boosting.model import Calibration
from gdcli.trees.tree import MAX_DEPTH
from tests.models import FIXTURES, KINDS, save_random_model


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_comes_back_whole(kind):
    calibration = Calibration(0.37, 0.9)
    cutoff = 0.2 if KINDS[kind][0] == 2 else None
    save_random_model(*KINDS[kind], calibration=calibration, cutoff=cutoff)
    model = library.load("model.json")
    assert (model.ensemble.calibration, model.ensemble.cutoff) == (calibration, cutoff)
    assert pickle.loads(pickle.dumps(model)) == model
    model.save(Path("again.json"))
    assert Path("again.json").read_bytes() == Path("model.json").read_bytes()


def test_a_leaf_takes_a_few_dozen_bytes():
    save_random_model(26, 8, rounds=30)
    rounds = json.loads(Path("model.json").read_text())["rounds"]
    assert len(json.dumps(rounds)) / sum(len(tree["leaves"]) for tree in rounds) < 70
    assert Path("model.json").read_text().count("\n") < len(rounds) + 40


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"format_version": 1, "rou', "damaged"),
        ('{"format_version": 999}', "999"),
        ('{"format_version": 3, "kind": "spell"}', "'kind'"),
        ("[" * 99_999, "damaged"),
    ],
    ids=["cut short", "newer", "unknown kind", "nested"],
)
def test_unusable_models_are_refused(gdcli, write, content, words):
    assert words in gdcli.refusal("show", write(content, "model.json"), code=1)


def test_trees_may_be_as_deep_as_the_limit_and_no_deeper(gdcli):
    save_random_model(2, MAX_DEPTH, rounds=1)
    assert f"depth {MAX_DEPTH}" in gdcli("show", "model.json").stdout
    save_random_model(2, MAX_DEPTH + 1, rounds=1)
    assert f"limit of {MAX_DEPTH}" in gdcli.refusal("show", "model.json", code=1)


SOUND_TREE = {
    "alpha": 1,
    "nodes": [0, 2, -1, -1, -1],
    "splits": [0.5, "red"],
    "missing": "ab",
    "leaves": ["+", "-", "+"],
    "rows": [1, 2, 3],
}
DAMAGED_TREES = {
    "a question that nothing leads to": ({"nodes": [0, -1, -1, 2, -1]}, "do not form a tree"),
    "a link past the end": ({"nodes": [0, 2, -1, -1]}, "do not form a tree"),
    "a leaf too few": ({"leaves": ["+", "-"]}, "do not form a tree"),
    "an unknown column": ({"nodes": [0, 4, -1, -1, -1]}, "not in 'features'"),
    "text on a number column": ({"splits": ["red", "red"]}, "'splits'"),
    "a number on a text column": ({"splits": [0.5, 0.5]}, "'splits'"),
    "an unknown side": ({"missing": "ax"}, "'missing'"),
    "a vote too many": ({"leaves": ["+", "-", "++"]}, "votes"),
    "an empty leaf": ({"rows": [1, 0, 3]}, "'rows'"),
    "a score that overflows": ({"alpha": 1e308}, "out of range"),
}


@pytest.mark.parametrize(("damage", "words"), DAMAGED_TREES.values(), ids=DAMAGED_TREES)
def test_damaged_trees_are_refused(gdcli, write, damage, words):
    save_random_model(2, 3)
    document = json.loads(Path("model.json").read_text())
    document["rounds"].append(SOUND_TREE)
    gdcli("show", write(json.dumps(document), "model.json"))
    document["rounds"][-1] = SOUND_TREE | damage
    assert words in gdcli.refusal("show", write(json.dumps(document), "model.json"), code=1)


DAMAGED_MODELS = {
    "no rounds": (("rounds",), [], "no rounds"),
    "leaves that overflow": (("rounds", 0, "leaves"), [1e308, 1e308], "out of range"),
    "a cutoff for a number": (("cutoff",), 0.5, "'cutoff'"),
    "no profile": (("profile",), [], "'profile'"),
    "an unknown column's profile": (("profile", 0, "feature"), "z", "'profile'"),
    "lines without their means": (("profile", 0, "means"), [], "'profile'"),
    "averages for more votes": (("profile", 0, "average_points"), [1, 2], "'profile'"),
}


@pytest.mark.parametrize(("keys", "value", "words"), DAMAGED_MODELS.values(), ids=DAMAGED_MODELS)
def test_parts_that_do_not_fit_together_are_refused(gdcli, write, keys, value, words):
    save_random_model(0, 1, rounds=2, rows=9)
    document = json.loads(Path("model.json").read_text())
    reduce(getitem, keys[:-1], document)[keys[-1]] = value
    assert words in gdcli.refusal("show", write(json.dumps(document), "model.json"), code=1)


@pytest.mark.parametrize("kind", ["format 1", "stumps", "many-class trees", "regression trees"])
def test_any_damage_to_a_model_gives_a_result_or_a_refusal(gdcli, write, kind):
    model, rows, flags = FIXTURES / "three-classes-v1.json", FIXTURES / "orders.csv", ["--why"]
    if kind in KINDS:
        save_random_model(*KINDS[kind], rounds=3, rows=9)
        model, rows, flags = Path("model.json"), "rows.csv", ["--reasons", 1]
    rng, text, codes = random.Random(0), model.read_text("utf-8"), set()
    for _ in range(60):
        document = node = json.loads(text)
        while isinstance(node, dict | list) and node and (node is document or rng.random() < 0.9):
            parent, key = (
                node,
                rng.choice(list(node) if isinstance(node, dict) else range(len(node))),
            )
            node = parent[key]
        parent[key] = rng.choice([None, 0, -1, 10**400, math.nan, "", "x", "\ud800", [], {}, True])
        path = write(json.dumps(document), "damaged.json")
        codes.add(code := gdcli("show", path, exits=(0, 1)).exit_code)
        if not code:
            gdcli("predict", path, rows, *flags, exits=(0, 1, 2))
            gdcli("show", path, "--format", "sql")
    assert codes == {0, 1}
