"""A model and its weak learners in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_high

import numpy as np

from gdcli.boosting.model import MEASURES, Driver, Ensemble, UnseenFigures
from gdcli.data.columns import Floats
from gdcli.data.schema import Schema
from gdcli.errors import listing, plural
from gdcli.trees.tree import LEAF, Question, Stump, Tree
from gdcli.views.document import Preformatted
from gdcli.views.text import DEFAULT_PRECISION, brief, fixed

Conditions = tuple[str, ...]  # from a tree's root down

_MOST_CLASSES_NAMED = 13
_AMOUNT_DIGITS = 4
_SMALL_SHARE = 0.05


def model_summary(model: Ensemble) -> str:
    learners = plural(len(model.terms), "stump" if model.is_scorecard else "tree")
    if not model.is_scorecard:
        is_usual = median_high(tree.depth for tree, _ in model.trees) == model.depth
        learners += f" of depth {model.depth}" if is_usual else f" of depth up to {model.depth}"
    if model.linear:
        learners = f"a linear part and {learners}" if model.terms else "a linear model"
    return f"{learners} on {plural(len(model.columns), 'column')}"


def named_importance(model: Ensemble) -> dict[str, float]:
    return {model.schema.features[column].name: x for column, x in model.importance().items()}


def points_value(figures: Sequence[float]) -> float | Sequence[float] | None:
    """For JSON: one vote is a number, and more are a list in the order of the classes."""
    return figures[0] if len(figures) == 1 else figures or None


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
    where = f"Of the training rows where {Wording(schema).condition(driver.question)}"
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


@dataclass(frozen=True)
class Wording:
    """Writes questions, stumps and trees in the names of a table."""

    schema: Schema
    precision: int = DEFAULT_PRECISION
    # The values of each text column that has just two, so that `!= N` can read `= Y`. A saved
    # model is given none, since a new row may hold a third.
    pairs: Mapping[int, Sequence[str]] = field(default_factory=dict)

    def condition(self, question: Question, above: bool = True) -> str:
        """Which rows are on one side."""
        if question.column is None:
            return "always"
        feature, category = self.schema.features[question.column], question.category
        if feature.form and question.threshold is not None:
            test = f"{'>=' if above else '<'} {feature.form.spell(question.threshold)}"
        elif category is None:
            return f"{feature.name} is {'missing' if above else 'not missing'}"
        elif above or question.column not in self.pairs:
            test = f"{'=' if above else '!='} {category}"
        else:
            test = f"= {next(value for value in self.pairs[question.column] if value != category)}"
        with_missing = feature.missing and question.missing_above == above
        return f"{feature.name} {test}{' or missing' if with_missing else ''}"

    def rule(self, learner: Stump | Tree) -> str:
        """One line for any learner. Of a tree, only the first question fits."""
        if isinstance(learner, Stump):
            return self._stump(learner)
        if learner.depth == 0:
            return "a tree with no split"
        first = self.condition(learner.question(0))
        if learner.values.shape != (2, 1) or learner.values.dtype != float:
            return f"{len(learner.values)} leaves, first split {first}"
        below, above = (brief(value, self.precision) for value in learner.values[:, 0].tolist())
        return f"{first} → {above}, else {below}"

    def branches(self, tree: Tree) -> Iterator[tuple[Conditions, int | None]]:
        """The way to every node, each before all that hang from it, and its place if a leaf."""
        leaves = np.cumsum(tree.column == LEAF) - 1

        def visit(node: int, conditions: Conditions) -> Iterator[tuple[Conditions, int | None]]:
            if tree.column[node] == LEAF:
                yield conditions or ("always",), int(leaves[node])
                return
            if conditions:
                yield conditions, None
            question = tree.question(node)
            for above in (False, True) if question.threshold is not None else (True, False):
                side = self.condition(question, above)
                yield from visit(int(tree.below[node]) + above, (*conditions, side))

        return visit(0, ())

    def tree(self, tree: Tree) -> Preformatted:
        lines = []
        for conditions, leaf in self.branches(tree):
            line = "  " * (len(conditions) - 1) + conditions[-1]
            if leaf is not None:
                rows = plural(int(tree.sizes[leaf]), "row")
                line += f" → {self._output(tree.values[leaf])} ({rows})"
            lines.append(line)
        return Preformatted(lines)

    def scores(self, values: Sequence[float]) -> str:
        """One for each vote."""
        texts = [fixed(value, self.precision) for value in values]
        named = map("{} {}".format, self.schema.classes, texts)
        return texts[0] if len(texts) == 1 else ", ".join(named)

    def _output(self, values: Floats) -> str:
        classes = self.schema.classes
        if values.dtype == float:  # a step, where AdaBoost has votes
            return self.scores(values.tolist())
        if len(classes) == 2:
            return classes[bool(values[0] > 0)]
        favoured = [name for name, vote in zip(classes, values, strict=True) if vote > 0]
        return listing(favoured, len(classes)) or "no class"

    def _stump(self, stump: Stump) -> str:
        """The rows that get +1, and for which classes. All other rows and classes get -1."""
        classes, question, votes = self.schema.classes, stump.question, stump.votes
        is_constant = question.column is None
        if len(classes) == 2:
            label = classes[votes[0] > 0 or not is_constant]
            return f"{self.condition(question, votes[0] > 0)} → {label}"
        if is_constant and 1 not in votes:
            return "no split: every class loses a vote"
        # Of the two sides, name the one that favours fewer classes.
        above = is_constant or 0 < votes.count(1) <= len(classes) / 2 or -1 not in votes
        favoured = [name for name, vote in zip(classes, votes, strict=True) if (vote > 0) == above]
        return f"{self.condition(question, above)} → {listing(favoured, _MOST_CLASSES_NAMED)}"
