"""A model's score in SQL: a CASE for each column of a scorecard, or for each tree."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.tree import LEAF, Tree
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.prediction import BoostedPredictor
from gdcli.boosting.model.scorecard import Card, build_scorecard
from gdcli.data.trained.options import PredictOptions
from gdcli.data.trained.schema import Feature
from gdcli.data.trained.vocabulary import Vocabulary
from gdcli.views.model.sql import syntax as sql

_NEXT_TERM = "\n    "
_NEXT_BRANCH = "\n      "

_Equals = Callable[[Feature, str], str]  # the test that a column holds a value


def score_expressions(model: Ensemble) -> list[str]:
    """One for each vote."""
    votes, features = range(model.schema.votes), model.schema.features
    equals = _equals_as_in_predict(model)
    if model.is_scorecard:
        scorecard = build_scorecard(model)
        starts = scorecard.base.tolist()
        parts = [
            [_card_case(card, vote, equals) for vote in votes] for card in scorecard.cards.values()
        ]
    else:
        starts = [model.start for _ in votes]
        parts = [list(_tree_cases(tree, alpha, features, equals)) for tree, alpha in model.trees]
    return [
        sql.total([sql.number(starts[vote]), *(part[vote] for part in parts)], _NEXT_TERM)
        for vote in votes
    ]


def _equals_as_in_predict(model: Ensemble) -> _Equals:
    inputs = BoostedPredictor(model, PredictOptions()).inputs
    vocabularies = {feature: seen for feature, seen in inputs if isinstance(seen, Vocabulary)}
    return cache(
        lambda feature, value: sql.is_one_of(feature, vocabularies[feature].spellings(value))
    )


def _card_case(card: Card, vote: int, equals: _Equals) -> str:
    *points, otherwise, if_missing = map(sql.number, card.points[:, vote].tolist())
    tests = [sql.compares(card.feature, "<", threshold) for threshold in card.thresholds]
    tests += [equals(card.feature, category) for category in card.categories]
    branches = [(sql.is_missing(card.feature), if_missing), *zip(tests, points, strict=True)]
    return sql.case(branches, otherwise, _NEXT_BRANCH)


def _tree_cases(
    tree: Tree, alpha: float, features: Sequence[Feature], equals: _Equals
) -> Iterator[str]:
    """Built from the leaves up. A question that changes nothing for a vote is left out of it."""
    questions = np.flatnonzero(tree.column != LEAF).tolist()
    tests = {
        node: _is_above(tree.question(node), features[tree.column[node]], equals)
        for node in questions
    }
    leaves, first_child = np.flatnonzero(tree.column == LEAF).tolist(), tree.below.tolist()
    for points in (alpha * tree.values).T.tolist():
        cases = dict(zip(leaves, map(sql.number, points), strict=True))
        for node in reversed(questions):
            below, above = cases.pop(first_child[node]), cases.pop(first_child[node] + 1)
            cases[node] = below if above == below else sql.case([(tests[node], above)], below)
        yield cases[0]


def _is_above(question: Stump, feature: Feature, equals: _Equals) -> str:
    """A comparison with NULL is never true, which leaves a missing cell below."""
    if question.threshold is not None:
        test = sql.compares(feature, ">=", question.threshold)
    elif question.category is not None:
        test = equals(feature, question.category)
    else:
        return sql.is_missing(feature)
    return f"{test} OR {sql.is_missing(feature)}" if question.missing_above else test
