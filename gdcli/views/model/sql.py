"""The query: what it assumes, a step for the scores, and the prediction that they lead to."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from gdcli.boosting.losses import POISSON
from gdcli.boosting.model import Calibration, Ensemble
from gdcli.boosting.scoring import Card, build_scorecard
from gdcli.data.matching import Vocabulary
from gdcli.data.schema import Feature
from gdcli.errors import DataError
from gdcli.predict.boosted import BoostedPredictor
from gdcli.predict.options import PredictOptions
from gdcli.trees.tree import LEAF, TIE, Question, Tree
from gdcli.views.text import printable

# Names, values and conditions in standard SQL. Users' text is always quoted.


ROW = "t"  # the table's alias. SQLite would take an unknown name for a string, were it bare

_TERMS_IN_A_GROUP = 50  # a + b + c nests once for each term, and databases stop at 1,000


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def number(value: float) -> str:
    """Without an exponent it would be a decimal, which may not turn back into the same float."""
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


def is_missing(feature: Feature) -> str:
    return f"{_cell(feature)} IS NULL"


def compares(feature: Feature, sign: str, threshold: float) -> str:
    if feature.form and feature.form.scale != "number":
        return f"{_cell(feature)} {sign} {string(feature.form.spell(threshold))}"
    return f"{_cell(feature)} {sign} {number(threshold)}"


def is_one_of(feature: Feature, spellings: Sequence[str]) -> str:
    """The cast lets a column of booleans or of numbered codes count as text."""
    text = f"TRIM(CAST({_cell(feature)} AS VARCHAR))"
    if feature.verbatim:
        return f"{text} IN ({', '.join(map(string, spellings))})"
    lowered = dict.fromkeys(form for spelling in spellings for form in _lowered(spelling))
    return f"LOWER({text}) IN ({', '.join(lowered)})"


def case(branches: Sequence[tuple[str, str]], otherwise: str, gap: str = " ") -> str:
    """`gap` comes before each branch."""
    if not branches:
        return otherwise
    whens = "".join(f"{gap}WHEN {test} THEN {result}" for test, result in branches)
    return f"CASE{whens}{gap}ELSE {otherwise} END"


def total(terms: Sequence[str], gap: str = " ") -> str:
    while len(terms) > _TERMS_IN_A_GROUP:
        starts = range(0, len(terms), _TERMS_IN_A_GROUP)
        terms = [f"({total(terms[s : s + _TERMS_IN_A_GROUP], gap)})" for s in starts]
    return f"{gap}+ ".join(terms)


def _lowered(text: str) -> list[str]:
    """SQLite lowers only A to Z, so other letters are listed in each of their usual cases."""
    if text.isascii():
        return [string(text.lower())]
    return [f"LOWER({string(form)})" for form in (text, text.lower(), text.upper(), text.title())]


def _cell(feature: Feature) -> str:
    return f"{ROW}.{name(feature.name)}"


# A model's score in SQL: a CASE for each column of a scorecard, or for each tree.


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
        starts = list(model.start)
        parts = [list(_tree_cases(tree, alpha, features, equals)) for tree, alpha in model.trees]
    return [
        total([number(starts[vote]), *(part[vote] for part in parts)], _NEXT_TERM) for vote in votes
    ]


def _equals_as_in_predict(model: Ensemble) -> _Equals:
    inputs = BoostedPredictor(model, PredictOptions()).inputs
    vocabularies = {feature: seen for feature, seen in inputs if isinstance(seen, Vocabulary)}
    return cache(lambda feature, value: is_one_of(feature, vocabularies[feature].spellings(value)))


def _card_case(card: Card, vote: int, equals: _Equals) -> str:
    *points, otherwise, if_missing = map(number, card.points[:, vote].tolist())
    tests = [compares(card.feature, "<", threshold) for threshold in card.thresholds]
    tests += [equals(card.feature, category) for category in card.categories]
    branches = [(is_missing(card.feature), if_missing), *zip(tests, points, strict=True)]
    return case(branches, otherwise, _NEXT_BRANCH)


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
        cases = dict(zip(leaves, map(number, points), strict=True))
        for node in reversed(questions):
            below, above = cases.pop(first_child[node]), cases.pop(first_child[node] + 1)
            cases[node] = below if above == below else case([(tests[node], above)], below)
        yield cases[0]


def _is_above(question: Question, feature: Feature, equals: _Equals) -> str:
    """A comparison with NULL is never true, which leaves a missing cell below."""
    if question.threshold is not None:
        test = compares(feature, ">=", question.threshold)
    elif question.category is not None:
        test = equals(feature, question.category)
    else:
        return is_missing(feature)
    return f"{test} OR {is_missing(feature)}" if question.missing_above else test


_TYPES = {
    "date": "a date, or text such as 2024-01-31",
    "datetime": "a timestamp in UTC, or text such as 2024-01-31 14:30:00",
    "time": "a time, or text such as 14:30:00",
}
_SCORE = "gdcli_score"
_BEST = "gdcli_best_score"


def sql_query(model: Ensemble, table: str) -> str:
    """`table` may name its schema too, as in `sales.customers`."""
    source = ".".join(map(name, table.split(".")))
    scores = score_expressions(model)
    if not model.schema.classes:
        prediction = f"EXP({scores[0]})" if model.loss == POISSON else scores[0]
        query = _select({"prediction": prediction}, source)
    elif len(scores) == 1:
        query = _step("gdcli_scores", {_SCORE: scores[0]}, source, first=True)
        query += "\n" + _select(_of_two_classes(model), "gdcli_scores")
    else:
        names = [f"{_SCORE}_{number}" for number in range(1, len(scores) + 1)]
        query = _step("gdcli_scores", dict(zip(names, scores, strict=True)), source, first=True)
        query += _step("gdcli_best", {_BEST: _greatest(names)}, "gdcli_scores")
        query += "\n" + _select(_of_many_classes(model, names), "gdcli_best")
    if "\0" in query:  # a client would drop the rest of that line, and the closing quote with it
        raise DataError("A name or value in this model holds a NUL, which SQL cannot quote.")
    comments = "".join(f"-- {printable(line)}\n" for line in _assumptions(model, source))
    return f"{comments}{query};"


def _assumptions(model: Ensemble, source: str) -> Iterator[str]:
    schema = model.schema
    yield f"Predicts {name(schema.target.name)} for each row of {source}, in standard SQL."
    yield "It assumes that a missing cell is NULL, and that these columns are already typed:"
    for column in sorted(model.importance()):
        yield f"  {name(schema.features[column].name)}: {_type(schema.features[column])}"
    own = "prediction, probability or gdcli_" if schema.classes else "prediction"
    yield f"Names that start with {own} are its own, and must not be in the table."


def _type(feature: Feature) -> str:
    form = feature.form
    if form is None:
        return "text, spelled as in training" + ("" if feature.verbatim else " but in any case")
    if form.scale != "number":
        return _TYPES[form.scale]
    return f"a number, 12 for {form.spell(12)}" if form.prefix or form.suffix else "a number"


def _select(columns: Mapping[str, str], source: str) -> str:
    added = "".join(f",\n  {value} AS {name(column)}" for column, value in columns.items())
    return f"SELECT {ROW}.*{added}\nFROM {source} AS {ROW}"


def _step(name: str, columns: Mapping[str, str], source: str, first: bool = False) -> str:
    """MATERIALIZED keeps a database from computing a score again wherever it is named."""
    return f"{'WITH' if first else ','} {name} AS MATERIALIZED (\n{_select(columns, source)}\n)"


def _of_two_classes(model: Ensemble) -> dict[str, str]:
    negative, positive = model.schema.classes
    least = model.calibration.least_positive_score(model.cutoff) - TIE * model.total_alpha
    if math.isinf(least):
        is_positive = "1 = 1" if least < 0 else "1 = 0"
    else:
        is_positive = f"{_SCORE} >= {number(least)}"
    for_positive, for_negative = (_logistic(s, model.calibration) for s in (_SCORE, f"-{_SCORE}"))
    return {
        "prediction": case([(is_positive, string(positive))], string(negative)),
        "probability": case([(is_positive, for_positive)], for_negative, "\n    "),
        f"probability_{positive}": for_positive,
    }


def _of_many_classes(model: Ensemble, scores: Sequence[str]) -> dict[str, str]:
    calibration, slack = model.calibration, number(TIE * model.total_alpha)
    scale = number(calibration.scale)
    *branches, (_, last) = (
        (f"{score} >= {_BEST} - {slack}", string(name))
        for score, name in zip(scores, model.schema.classes, strict=True)
    )
    if calibration.link == "softmax":
        share, shares = "1", [f"EXP({scale} * ({score} - {_BEST}))" for score in scores]
    else:
        uncapped = Calibration(calibration.scale)
        share, *shares = (_logistic(score, uncapped) for score in (_BEST, *scores))
    probability, cap = f"{share} / ({total(shares)})", number(calibration.cap)
    capped = [(f"{probability} > {cap}", cap)] if calibration.cap < 1 else []
    return {
        "prediction": case(branches, last, "\n    "),
        "probability": case(capped, probability, "\n    "),
    }


def _greatest(scores: Sequence[str]) -> str:
    """Databases name this function differently. The first that no later one beats is the one."""
    branches = [
        (" AND ".join(f"{score} >= {later}" for later in scores[place:]), score)
        for place, score in enumerate(scores[:-1], 1)
    ]
    return case(branches, scores[-1], "\n    ")


def _logistic(score: str, calibration: Calibration) -> str:
    cap = calibration.cap
    probability = f"1 / (1 + EXP({number(-calibration.scale)} * {score}))"
    if cap == 1:
        return probability
    limit = calibration.least_positive_score(cap)
    ends = ((">", limit, cap), ("<", -limit, 1 - cap))
    capped = [(f"{score} {sign} {number(end)}", number(p)) for sign, end, p in ends]
    return case(capped, probability)
