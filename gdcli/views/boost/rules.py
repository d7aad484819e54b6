"""A stump in words."""

from gdcli.boosting.learners.stump import Stump
from gdcli.data.trained.schema import Schema
from gdcli.errors import listing


def condition(stump: Stump, schema: Schema, above: bool = True) -> str:
    """Which rows are on one side."""
    if stump.column is None:
        return "always"
    feature = schema.features[stump.column]
    if feature.form and stump.threshold is not None:
        test = f"{'>=' if above else '<'} {feature.form.spell(stump.threshold)}"
    elif stump.category is not None:
        test = f"{'=' if above else '!='} {stump.category}"
    else:
        return f"{feature.name} is {'missing' if above else 'not missing'}"
    with_missing = feature.missing and stump.missing_above == above
    return f"{feature.name} {test}{' or missing' if with_missing else ''}"


def rule(stump: Stump, schema: Schema) -> str:
    """The rows that get +1, and for which classes. All other rows and classes get -1."""
    classes = schema.classes
    if len(classes) == 2:
        if stump.column is None:
            return f"always → {classes[stump.votes[0] > 0]}"
        return f"{condition(stump, schema, stump.votes[0] > 0)} → {classes[1]}"
    above = (
        stump.column is None
        or 0 < stump.votes.count(1) <= len(classes) / 2
        or -1 not in stump.votes
    )
    favoured = [
        name for name, vote in zip(classes, stump.votes, strict=True) if (vote > 0) == above
    ]
    return f"{condition(stump, schema, above)} → {listing(favoured, 13) or 'against all'}"
