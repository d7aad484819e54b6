"""A model as one query, whose steps convert the cells, add up the scores, and predict."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gdcli.boosting.losses import Poisson
from gdcli.boosting.model import Calibration, Ensemble
from gdcli.boosting.scorecard import Card, Slope
from gdcli.data.matching import Vocabulary
from gdcli.errors import DataError, UsageError
from gdcli.predict.boosted import answer_names
from gdcli.predict.options import SqlOptions
from gdcli.trees.tree import TIE, Question, Tree
from gdcli.views.model.sql_cells import (
    DIALECTS,
    NEXT_BRANCH,
    ROW,
    Converted,
    InputColumn,
    case,
    name,
    number,
    string,
)
from gdcli.views.text import printable

_NEXT_TERM = "\n  "
# a + b + c nests once for each term. Databases stop at 1,000 levels, and DuckDB slows long before.
_TERMS_IN_A_GROUP = 5
_LARGEST_POWER = 700  # of e. PostgreSQL takes an overflow or an underflow for an error
_SCORE, _BEST = "gdcli_score", "gdcli_best_score"


def sql_query(model: Ensemble, options: SqlOptions) -> str:
    query = str(_Query(model, options))
    if "\0" in query:  # a client would drop the rest of that line, and the closing quote with it
        raise DataError("A name or value in this model holds a NUL, which SQL cannot quote.")
    return query


class _Chain(NamedTuple):
    """A tree as one CASE. SQLite can nest only a dozen, so the deeper side goes on in the chain."""

    branches: tuple[tuple[str, str], ...]
    otherwise: str
    nesting: int = 0

    @staticmethod
    def of(test: str, passed: "_Chain", failed: "_Chain") -> "_Chain":
        if passed == failed:
            return failed
        if passed.nesting > failed.nesting:
            test, passed, failed = f"({test}) IS NOT TRUE", failed, passed
        nesting = max(failed.nesting, passed.nesting + 1)
        return _Chain(((test, str(passed)), *failed.branches), failed.otherwise, nesting)

    def __str__(self) -> str:
        return case(self.branches, self.otherwise)


class _Query:
    def __init__(self, model: Ensemble, options: SqlOptions) -> None:
        self._model, self._table = model, _table_name(options.table)
        self._dialect = dialect = DIALECTS[options.dialect]
        schema = model.schema
        self._read = {
            index: InputColumn(
                schema, feature, seen if isinstance(seen, Vocabulary) else None, dialect
            )
            for index, (feature, seen) in model.inputs.items()
        }
        self._columns = {index: Converted(schema.features[index]) for index in model.columns}

    def __str__(self) -> str:
        model, sums = self._model, self._sums()
        names = [f"{_SCORE}_{n + 1}" for n in range(len(sums))] if len(sums) > 1 else [_SCORE]
        steps = {
            "gdcli_cells": {column.alias: column.conversion() for column in self._read.values()},
            "gdcli_values": dict(self._values()),
            "gdcli_scores": dict(zip(names, sums, strict=True)),
        }
        steps = {step: added for step, added in steps.items() if added}
        if len(sums) > 1:
            steps["gdcli_best"] = {_BEST: _greatest(names)}
            answers = self._of_many_classes(names)
        elif model.loss.has_classes:
            answers = self._of_two_classes()
        else:
            answers = [self._of_a_number()]
        *sources, last = self._table, *steps
        # MATERIALIZED keeps a database from computing a column again wherever it is named.
        definitions = ", ".join(
            f"{step} AS MATERIALIZED (\n{_select(added, source)}\n)"
            for (step, added), source in zip(steps.items(), sources, strict=True)
        )
        comments = "".join(f"-- {printable(line)}\n" for line in self._comments())
        added = dict(zip(map(name, answer_names(model)), answers, strict=True))
        return f"{comments}WITH {definitions}\n{_select(added, last)};"

    def _comments(self) -> Iterator[str]:
        model = self._model
        target = name(model.schema.target.name)
        yield f"Predicts {target} for each row of {self._table}, in {self._dialect.title}."
        yield "Columns may be typed or text. A cell that cannot be read stops it with an error."
        for feature, _ in model.inputs.values():
            if (form := feature.form) and (form.prefix or form.suffix):
                yield f"In {name(feature.name)}, 12 stands for {form.spell(12)}."
        own = "prediction, probability" if model.loss.has_classes else "prediction"
        yield f"Names that start with {own} or gdcli_ must not be in the table."

    def _values(self) -> Iterator[tuple[str, str]]:
        """The features that are not just a converted cell."""
        schema = self._model.schema
        for index, column in self._columns.items():
            feature = schema.features[index]
            if feature.part:
                yield column.alias, self._read[schema.source_of(feature)].date_part(feature.part)
            elif not feature.form:
                yield column.alias, self._read[index].trained_value(self._model.categories(index))

    def _sums(self) -> list[str]:
        """For each vote, a CASE for each column of a scorecard, or for each tree."""
        scorecard = self._model.scorecard
        terms = [self._card(card, self._columns[c]) for c, card in scorecard.cards.items()]
        if not self._model.is_scorecard:
            terms += [self._tree(*term) for term in self._model.trees]
        by_vote = zip(map(self._double, scorecard.base.tolist()), *terms, strict=True)
        return [_total(own, _NEXT_TERM) for own in by_vote]

    def _card(self, card: Card, column: Converted) -> Iterator[str]:
        tests = [column.compares("<", threshold) for threshold in card.thresholds]
        tests += map(column.equals, card.categories)
        for vote, of_vote in enumerate(card.points.T.tolist()):
            *points, otherwise, if_missing = map(self._double, of_vote)
            branches = [(column.is_missing, if_missing), *zip(tests, points, strict=True)]
            lines = case(branches, otherwise, NEXT_BRANCH)
            yield f"({lines} + {self._slope(card.slope, column, vote)})" if card.slope else lines

    def _slope(self, slope: Slope, column: Converted, vote: int) -> str:
        value, low, rise = column.as_number, number(slope.low), self._double(slope.rise[vote])
        if slope.low == slope.high:
            return "0"
        between = f"({value} - {low}) / {number(slope.high - slope.low)} * {rise}"
        branches = [(f"{value} >= {number(slope.high)}", rise), (f"{value} > {low}", between)]
        return case(branches, "0", NEXT_BRANCH)

    def _tree(self, tree: Tree, alpha: float) -> Iterator[str]:
        """Built from the leaves up. A question that changes nothing for a vote is left out."""
        tests = {node: self._is_above(asked) for node, asked in enumerate(tree.nodes) if asked}
        leaves = [node for node, asked in enumerate(tree.nodes) if not asked]
        first_child = tree.below.tolist()
        for points in (alpha * tree.values).T.tolist():
            cases = {n: _Chain((), self._double(p)) for n, p in zip(leaves, points, strict=True)}
            for node, test in reversed(tests.items()):
                below, above = cases.pop(first_child[node]), cases.pop(first_child[node] + 1)
                cases[node] = _Chain.of(test, above, below)
            yield str(cases[0])

    def _is_above(self, question: Question) -> str:
        """A comparison with NULL is never true, which leaves a missing cell below."""
        column = self._columns[question.column or 0]
        if question.threshold is not None:
            test = column.compares(">=", question.threshold)
        elif question.category is not None:
            test = column.equals(question.category)
        else:
            return column.is_missing
        return f"{test} OR {column.is_missing}" if question.missing_above else test

    def _of_a_number(self) -> str:
        least = self._model.least
        value = self._exp(_SCORE) if isinstance(self._model.loss, Poisson) else _SCORE
        floor = [] if least is None else [(f"{value} < {number(least)}", self._double(least))]
        return case(floor, value)

    def _of_two_classes(self) -> list[str]:
        model = self._model
        negative, positive = map(string, model.schema.classes)
        least = model.calibration.least_positive_score(model.cutoff) - TIE * model.total_alpha
        if math.isinf(least):
            is_positive = "1 = 1" if least < 0 else "1 = 0"
        else:
            is_positive = f"{_SCORE} >= {number(least)}"
        share, against = (self._logistic(s, model.calibration) for s in (_SCORE, f"-{_SCORE}"))
        return [
            case([(is_positive, positive)], negative),
            case([(is_positive, share)], against, NEXT_BRANCH),
            share,
        ]

    def _of_many_classes(self, scores: Sequence[str]) -> list[str]:
        model, calibration = self._model, self._model.calibration
        slack, scale = number(TIE * model.total_alpha), number(calibration.scale)
        *branches, (_, last) = (
            (f"{score} >= {_BEST} - {slack}", string(label))
            for score, label in zip(scores, model.schema.classes, strict=True)
        )
        if calibration.link == "softmax":
            share, shares = "1", [self._exp(f"{scale} * ({score} - {_BEST})") for score in scores]
        else:
            uncapped = Calibration(calibration.scale)
            share, *shares = (self._logistic(score, uncapped) for score in (_BEST, *scores))
        probability, cap = f"{share} / ({_total(shares)})", self._double(calibration.cap)
        capped = [(f"{probability} > {cap}", cap)] if calibration.cap < 1 else []
        return [case(branches, last, NEXT_BRANCH), case(capped, probability, NEXT_BRANCH)]

    def _logistic(self, score: str, calibration: Calibration) -> str:
        cap = calibration.cap
        probability = f"1 / (1 + {self._exp(f'{number(-calibration.scale)} * {score}')})"
        if cap == 1:
            return probability
        limit = calibration.least_positive_score(cap)
        ends = ((">", limit, cap), ("<", -limit, 1 - cap))
        capped = [(f"{score} {sign} {number(end)}", self._double(p)) for sign, end, p in ends]
        return case(capped, probability)

    def _exp(self, power: str) -> str:
        too_far = f"ABS({power}) > {_LARGEST_POWER}", f"SIGN({power}) * {_LARGEST_POWER}"
        return f"EXP({case([too_far], power)})"

    def _double(self, value: float) -> str:
        return self._dialect.double.format(number(value))


def _table_name(given: str) -> str:
    """A point parts the schema from the table, unless it is in double quotes."""
    try:
        parts = next(csv.reader([given], delimiter=".", strict=True))
    except csv.Error:
        parts = []
    if not (parts and all(parts)):
        raise UsageError('--table needs a name such as leads, sales.leads or "leads.2024".')
    return ".".join(map(name, parts))


def _select(added: Mapping[str, str], source: str) -> str:
    columns = "".join(f",\n  {value} AS {alias}" for alias, value in added.items())
    return f"SELECT {ROW}.*{columns}\nFROM {source} AS {ROW}"


def _total(terms: Sequence[str], gap: str = " ") -> str:
    while len(terms) > _TERMS_IN_A_GROUP:
        starts = range(0, len(terms), _TERMS_IN_A_GROUP)
        terms = [f"({_total(terms[s : s + _TERMS_IN_A_GROUP], gap)})" for s in starts]
    return f"{gap}+ ".join(terms)


def _greatest(scores: Sequence[str]) -> str:
    """Databases name this function differently. The first that no later one beats is the one."""
    branches = [
        (" AND ".join(f"{score} >= {later}" for later in scores[place:]), score)
        for place, score in enumerate(scores[:-1], 1)
    ]
    return case(branches, scores[-1], NEXT_BRANCH)
