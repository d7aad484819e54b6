"""Why training ended, what is wrong with the model if anything, and which option helps."""

from gdcli.boosting.booster import Stop
from gdcli.boosting.evaluation.classification import ClassEvaluation
from gdcli.boosting.evaluation.divisions import FEWEST_ROWS_FOR_FOLDS
from gdcli.boosting.result import TrainingResult
from gdcli.errors import listing, plural
from gdcli.views.boost.measures import guess_of
from gdcli.views.document import Conclusion


def conclusion(result: TrainingResult) -> Conclusion:
    if not result.rounds:
        return Conclusion("", _no_model(result), is_good=False)
    faults = _faults(result)
    advice = _remedy(result) if faults else _more_rounds(result)
    message = " ".join(filter(None, [_choice(result) or _ending(result), *faults, advice]))
    label = result.stop if result.stop in (Stop.FITTED, Stop.PERFECT) else ""
    return Conclusion(label, message, is_good=not faults)


def _learner(result: TrainingResult) -> str:
    return "stump" if result.plan.depth == 1 else "tree"


def _no_model(result: TrainingResult) -> str:
    if result.schema.classes:
        failure = f"No {_learner(result)} does better than chance, so there is no model."
    else:
        failure = "No split lowers the squared error, so there is no model."
    if result.plan.depth > 1:
        return f"{failure} Check --target, or try a greater --depth."
    return (
        f"{failure} No one column says anything about the target on its own: "
        "check --target, or try --depth 2, which combines columns."
    )


def _ending(result: TrainingResult) -> str:
    rounds, learner = plural(len(result.rounds), "round"), _learner(result)
    match result.stop:
        case Stop.ROUNDS:
            return f"Stopped after {rounds}{', the default limit' * (not result.plan.rounds)}."
        case Stop.FITTED:
            return f"Every training row is right after {rounds}."
        case Stop.CHANCE if result.schema.classes:
            return f"After {rounds}, no further {learner} does better than chance."
        case Stop.CHANCE:
            return f"After {rounds}, no further split lowers the squared error."
        case Stop.PERFECT:
            if result.schema.classes:
                exact, secret = f"One {learner} gets every row right.", "class"
            else:
                exact, secret = f"Every training row is exact after {rounds}.", "target"
            return f"{exact} If that is too good, look for a column that gives the {secret} away."


def _choice(result: TrainingResult) -> str:
    if not result.candidates:
        return ""
    plan, learners = result.plan, plural(result.plan.most_rounds, _learner(result))
    depth = f" of depth {plan.depth}" * (plan.depth > 1)
    ending = "" if result.stop is Stop.ROUNDS else f" {_ending(result)}"
    return f"--auto chose {learners}{depth}, at rate {plan.rate:g}.{ending}"


def _faults(result: TrainingResult) -> list[str]:
    measured, classes = result.unseen or result.seen, result.schema.classes
    where = f"On the {'unseen' if result.unseen else 'training'} rows it"
    faults = []
    if not measured.beats_guessing:
        faults.append(f"does no better than always guessing {guess_of(result)}")
    if isinstance(measured, ClassEvaluation):
        if never := measured.never_predicted:
            faults.append(f"never predicts {listing([classes[code] for code in never], 5)}")
        elif (rare := measured.neglected_class) is not None:
            if measured.is_weighted:
                found = f"{measured.recall[rare]:.0%}, by weight, of the rows"
            else:
                counts = measured.confusion[rare]
                found = f"{counts[rare]:,.0f} of the {plural(int(counts.sum()), 'row')}"
            faults.append(f"finds only {found} of class {classes[rare]}")
    return [f"{where} {', and '.join(faults)}."] if faults else []


def _remedy(result: TrainingResult) -> str:
    measured, boosting = result.unseen or result.seen, result.boosting
    can_cut = isinstance(measured, ClassEvaluation) and measured.would_gain_by_cutoff
    if can_cut and boosting.cutoff != "auto":
        return "Try --cutoff auto, which gives the two classes an equal say."
    if result.is_still_improving:
        return _more_rounds(result)
    if result.seen.rows < FEWEST_ROWS_FOR_FOLDS:  # too few for --auto
        return "So few rows prove little." if result.unseen else "Try more --rounds or --depth."
    if not boosting.auto:
        return "Try --auto, which chooses the depth and the rounds."
    if measured.beats_guessing:
        return "To make a rare class count for more, give its rows a higher --weight."
    return "Check --target: these columns may say nothing about it."


def _more_rounds(result: TrainingResult) -> str:
    if not result.is_still_improving:
        return ""
    if result.candidates:
        return f"More may help: try --auto --rounds {2 * result.plan.most_rounds}."
    falling = f"The {'test' if result.unseen else 'training'} error was still falling"
    return f"{falling}: try more --rounds{'' if result.schema.classes else ', or --auto'}."
