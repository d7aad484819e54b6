"""The panels of a training run."""

from gdcli.boosting.evaluation.classification import ClassEvaluation
from gdcli.boosting.evaluation.regression import NumberEvaluation
from gdcli.boosting.result import TrainingResult
from gdcli.data.trained.schema import Schema
from gdcli.errors import plural
from gdcli.views.charts.animation import Animation, PanelMaker
from gdcli.views.charts.boost.classes import classifier_panel, round_panel
from gdcli.views.charts.boost.quality import error_panel, predicted_panel, roc_panel
from gdcli.views.charts.boost.regression import fit_panel, residual_panel
from gdcli.views.charts.model.importance import importance_panel
from gdcli.views.charts.picture import Timeline
from gdcli.views.charts.scales import thinned

_ALL_ROUNDS = 6  # a run of up to this many shows each
_STILL_PANELS = 6  # a longer one shows as many of its first rounds as fill two rows
_MOST_MOVING_ROWS = 400  # more would leave a page room for few frames


def possible_panels(schema: Schema, has_unseen_rows: bool) -> list[str]:
    """Known before the run."""
    return [
        "rounds",
        *["round", "classifier" if schema.classes else "fit"] * (len(schema.features) <= 2),
        "error",
        *["roc"] * (has_unseen_rows and len(schema.classes) == 2),
        *["predicted"] * (not schema.classes),
        "importance",
    ]


def training_animation(result: TrainingResult) -> Animation:
    """Only on one or two columns can the whole model be seen."""
    schema, rounds, is_flat = result.schema, len(result.rounds), len(result.sample.columns) <= 2
    numbers, evaluation = 1 + thinned(rounds), result.unseen or result.seen
    one_round = round_panel if schema.classes else residual_panel
    whole: dict[str, PanelMaker] = {}
    if is_flat:
        name, make = ("classifier", classifier_panel) if schema.classes else ("fit", fit_panel)
        whole[name] = lambda window: [make(result, window)]
    whole["error"] = lambda _: [error_panel(result, numbers)]
    if isinstance(result.unseen, ClassEvaluation) and (ranking := result.unseen.ranking):
        whole["roc"] = lambda _: [roc_panel(ranking, schema.classes[1])]
    if isinstance(evaluation, NumberEvaluation):
        is_unseen = result.unseen is not None
        whole["predicted"] = lambda _: [predicted_panel(evaluation, is_unseen, schema.target.name)]

    first = range(1, 1 + (rounds if rounds <= _ALL_ROUNDS else _STILL_PANELS - len(whole)))
    panels: dict[str, PanelMaker] = {"rounds": lambda w: [one_round(result, n, w) for n in first]}
    if is_flat:
        panels["round"] = lambda window: [one_round(result, None, window)]
    panels |= whole | {"importance": lambda _: [importance_panel(result.ensemble)]}
    still = moving = [*whole, "importance"]
    if is_flat:
        still = ["rounds", *whole]
        moving = [*["round"] * (len(result.sample) <= _MOST_MOVING_ROWS), *whole]
    title = f"{'AdaBoost' if schema.classes else 'Boosted regression'} on {schema.target.name}"
    timeline = Timeline("round", [0, *numbers.tolist()], f"after {plural(rounds, 'round')}")
    return Animation(title, timeline, panels, still, moving)
