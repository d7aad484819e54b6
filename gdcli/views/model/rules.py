"""Weak learners in words."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from gdcli.data.schema import Schema
from gdcli.errors import listing
from gdcli.trees.tree import Question, Stump, Tree
from gdcli.views.formats import DEFAULT_PRECISION
from gdcli.views.text import brief

Pairs = Mapping[int, Sequence[str]]  # the values of each text column that has just two
_NO_PAIRS: Pairs = MappingProxyType({})
_MOST_CLASSES_NAMED = 13


def describe(
    learner: Stump | Tree, schema: Schema, pairs: Pairs, precision: int = DEFAULT_PRECISION
) -> str:
    """One line for any learner. Of a tree, only the first question fits."""
    if isinstance(learner, Stump):
        return rule(learner, schema, pairs)
    if learner.depth == 0:
        return "a tree with no split"
    first = condition(learner.question(0), schema, pairs=pairs)
    if learner.values.shape != (2, 1) or learner.values.dtype != float:
        return f"{len(learner.values)} leaves, first split {first}"
    below, above = (brief(value, precision) for value in learner.values[:, 0].tolist())
    return f"{first} → {above}, else {below}"


def condition(
    question: Question, schema: Schema, above: bool = True, pairs: Pairs = _NO_PAIRS
) -> str:
    """Which rows are on one side."""
    if question.column is None:
        return "always"
    feature = schema.features[question.column]
    if feature.form and question.threshold is not None:
        test = f"{'>=' if above else '<'} {feature.form.spell(question.threshold)}"
    elif question.category is None:
        return f"{feature.name} is {'missing' if above else 'not missing'}"
    elif above or question.column not in pairs:
        test = f"{'=' if above else '!='} {question.category}"
    else:
        test = f"= {next(value for value in pairs[question.column] if value != question.category)}"
    with_missing = feature.missing and question.missing_above == above
    return f"{feature.name} {test}{' or missing' if with_missing else ''}"


def rule(stump: Stump, schema: Schema, pairs: Pairs = _NO_PAIRS) -> str:
    """The rows that get +1, and for which classes. All other rows and classes get -1."""
    classes, question, votes = schema.classes, stump.question, stump.votes
    if len(classes) == 2:
        if question.column is None:
            return f"always → {classes[votes[0] > 0]}"
        return f"{condition(question, schema, votes[0] > 0, pairs)} → {classes[1]}"
    if question.column is None and 1 not in votes:
        return "no split: every class loses a vote"
    # Of the two sides, name the one that favours fewer classes.
    above = question.column is None or 0 < votes.count(1) <= len(classes) / 2 or -1 not in votes
    favoured = [name for name, vote in zip(classes, votes, strict=True) if (vote > 0) == above]
    return f"{condition(question, schema, above, pairs)} → {listing(favoured, _MOST_CLASSES_NAMED)}"
