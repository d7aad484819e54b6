"""What `gdcli show` says of any boosted model, be it a scorecard or trees."""

import math
from collections.abc import Sequence

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.data.trained.schema import Schema
from gdcli.errors import listing, plural
from gdcli.views.document import Facts
from gdcli.views.number_text import brief, fixed
from gdcli.views.records import Record


def model_facts(model: Ensemble, precision: int) -> Facts:
    schema = model.schema
    learners = plural(len(model.terms), "stump" if model.is_scorecard else "tree")
    depth = "" if model.is_scorecard else f" of depth {model.depth}"
    facts = [
        ("Target", f"{schema.target.name}: {listing(schema.classes) or 'a number'}"),
        ("Model", f"{learners}{depth} on {plural(len(model.profile), 'column')}"),
    ]
    if model.cutoff is not None:
        cutoff = brief(model.cutoff, precision)
        facts.append(("Cutoff", f"{schema.classes[1]} from a probability of {cutoff} up"))
    return Facts(facts)


def decision_rule(model: Ensemble, precision: int) -> str:
    classes = model.schema.classes
    if not classes:
        return f"The sum is the predicted {model.schema.target.name}."
    if len(classes) > 2:
        return "The class with the highest sum wins."
    least = model.calibration.least_positive_score(model.cutoff)
    if math.isinf(least):
        return f"At this cutoff, every sum means {classes[least < 0]}."
    shown = fixed(least, precision) if least else "0"
    return f"A sum of {shown} or more means {classes[1]}, and less means {classes[0]}."


def model_head(model: Ensemble) -> Record:
    schema = model.schema
    return {
        "task": model.task,
        "target": schema.target.name,
        "classes": schema.classes,
        "cutoff": model.cutoff,
        "importance": {schema.features[c].name: share for c, share in model.importance().items()},
    }


def points_headers(schema: Schema) -> list[str]:
    return ["points"] if schema.votes == 1 else [f"points_{name}" for name in schema.classes]


def points_value(figures: Sequence[float]) -> float | Sequence[float] | None:
    """For JSON: one vote is a number, and more are a list in the order of the classes."""
    return figures[0] if len(figures) == 1 else figures or None
