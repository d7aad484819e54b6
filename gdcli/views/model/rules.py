"""A model and its weak learners in words."""

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from gdcli.boosting.model import MEASURES, Driver, Ensemble, UnseenFigures
from gdcli.data.schema import Schema
from gdcli.errors import listing, plural
from gdcli.trees.tree import Question, Stump, Tree
from gdcli.views.text import DEFAULT_PRECISION, brief, fixed

Pairs = Mapping[int, Sequence[str]]  # the values of each text column that has just two
_NO_PAIRS: Pairs = MappingProxyType({})
_MOST_CLASSES_NAMED = 13
_AMOUNT_DIGITS = 4
_SMALL_SHARE = 0.05


def model_summary(model: Ensemble) -> str:
    learners = plural(len(model.terms), "stump" if model.is_scorecard else "tree")
    learners += "" if model.is_scorecard else f" of depth {model.depth}"
    if model.linear:
        learners = f"a linear part and {learners}" if model.terms else "a linear model"
    return f"{learners} on {plural(len(model.columns), 'column')}"


def figure_facts(unseen: UnseenFigures, label: str, precision: int) -> Iterator[tuple[str, str]]:
    for name, value in unseen.measures.items():
        text = fixed(value, precision)
        if name in unseen.guessing:
            text += f", against {fixed(unseen.guessing[name], precision)} for guessing"
        yield MEASURES[name].format(label), text


def findings(model: Ensemble) -> list[str]:
    """For the top of a page: how good the model is, and what goes with the target."""
    untested = "The model has no figures from new rows. Train with --cv 5 to get them."
    quality = _quality(model.unseen, model.schema) if model.unseen else [untested]
    return [*quality, *(_driver(driver, model.schema) for driver in model.drivers)]


def _quality(unseen: UnseenFigures, schema: Schema) -> Iterator[str]:
    measures, guessing, target = unseen.measures, unseen.guessing, schema.target.name
    if schema.classes:
        ours, guessed = (_percent(1 - figures["error"]) for figures in (measures, guessing))
        yield (
            f"On {unseen.rows}, the model gets '{target}' right {ours} of the time. "
            f"Always guessing the commonest class gets {guessed}."
        )
    else:
        ours, guessed = (_amount(figures["rmse"], schema) for figures in (measures, guessing))
        yield (
            f"On {unseen.rows}, the model's '{target}' is typically off by {ours} (RMSE). "
            f"Always guessing the mean is off by {guessed}."
        )
    if unseen.top_tenth is not None:
        yield (
            f"The tenth that it ranks highest holds {_percent(unseen.top_tenth)} of those with "
            f"{target} = {schema.classes[-1]}. A tenth picked at random would hold 10%."
        )


def _driver(driver: Driver, schema: Schema) -> str:
    """These rates are the rows' own, so they show what goes together and prove no cause."""
    target, figures = schema.target.name, (driver.above, driver.below)
    where = f"Of the training rows where {condition(driver.question, schema)}"
    if driver.label is None:
        above, below = (_amount(mean, schema) for mean in figures)
        return f"{where}, the mean {target} is {above}, against {below} for the rest."
    (above, below), label = map(_percent, figures), schema.classes[driver.label]
    return f"{where}, {above} have {target} = {label}, against {below} of the rest."


def _percent(share: float) -> str:
    """Near either end, whole numbers would make 0.4% into none and 99.6% into all."""
    return f"{share:.1%}" if 0 < min(share, 1 - share) < _SMALL_SHARE else f"{share:.0%}"


def _amount(value: float, schema: Schema) -> str:
    form, rounded = schema.target.form, float(f"{value:.{_AMOUNT_DIGITS}g}")
    return form.spell(rounded) if form and form.scale == "number" else f"{rounded:g}"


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
