"""The report of a training run, from what was read to the result."""

import math
from collections.abc import Iterator
from itertools import takewhile
from statistics import stdev

from gdcli.boosting.auto import MOST_ROUNDS, MOST_STUMPS
from gdcli.boosting.losses import ADABOOST, POISSON, SQUARED
from gdcli.boosting.measures import ClassEvaluation, Evaluation, gives_class_away
from gdcli.boosting.new_rows import Structure
from gdcli.boosting.preparation import TableSummary
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.run import Plan, Stop
from gdcli.boosting.splitters import FEWEST_ROWS_FOR_FOLDS
from gdcli.errors import listing, plural
from gdcli.views.boost.rounds import round_tables, wording_of
from gdcli.views.document import (
    Block,
    Cell,
    Conclusion,
    Fact,
    Facts,
    Heading,
    Opening,
    Paragraph,
    ReportTable,
)
from gdcli.views.model.rules import figure_facts, findings, model_summary, named_importance
from gdcli.views.text import brief, fixed

_MOST_IMPORTANT = 15
_LEAST_GAIN = 0.99  # of the RMSE of guessing
_NOTABLE_COST = 0.005  # of the loss


def training_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    if result.rounds and (result.checked or result.seen.rows >= FEWEST_ROWS_FOR_FOLDS):
        yield Opening(findings=findings(result.ensemble))
    yield _data_facts(result, precision)
    yield from _choice_blocks(result)
    if result.rounds:
        yield from _round_blocks(result, precision)
        yield from _confusion_blocks(result)
        yield from _cutoff_blocks(result)
        yield from _importance_blocks(result)
        yield Facts(_measure_facts(result, precision))
    yield conclusion(result)


def result_line(result: TrainingResult, precision: int) -> str:
    """The end of the report, for standard error beside records."""
    facts = _measure_facts(result, precision) if result.rounds else []
    return " ".join([str(conclusion(result)), *(f"{label} {text}." for label, text in facts)])


def _round_blocks(result: TrainingResult, precision: int) -> Iterator[Block]:
    words = wording_of(result.table, precision)
    if not (explained := list(takewhile(lambda step: step.working, result.rounds))):
        yield from round_tables(result, words)
        return
    from gdcli.views.boost import adaboost, gradient_boosting

    working = adaboost if result.plan.loss == ADABOOST else gradient_boosting
    yield from working.start_blocks(result, precision)
    for step in explained:
        yield Heading(f"Round {step.number}")
        yield from working.round_blocks(step, result, words)
    yield Heading("All rounds")
    yield from round_tables(result, words)
    yield from working.final_blocks(result, precision)


def _data_facts(result: TrainingResult, precision: int) -> Facts:
    table, schema = result.table, result.schema
    rows = f"{table.name}: {plural(table.rows, 'row')}" + ", no header" * (not schema.has_header)
    if result.options.holdout and result.unseen:
        cases = " cases" * result.sample.are_counts
        rows += f"; {result.seen.rows:,}{cases} to train on and {result.unseen.rows:,} held out"
    items = [("Data", rows)]
    for label, kind in (("Numbers", "number"), ("Text", "text")):
        features = [feature for feature in schema.features if feature.kind == kind]
        if names := [f.name + (f" ({f.missing:,} missing)" if f.missing else "") for f in features]:
            items.append((label, listing(names)))
    items.append(("Target", f"{schema.target.name}: {_target(table, precision)}"))
    if table.other_targets:
        items.append(("Or --target", listing(table.other_targets, 5)))
    if table.weight:
        items.append(("Weights", f"{table.weight.name}, so the figures below are weighted"))
    if table.left_out:
        left_out = [f"{what} ({why})" for what, why in table.left_out.items()]
        items.append(("Left out", listing(left_out)))
    return Facts(items)


def _target(table: TableSummary, precision: int) -> str:
    classes, form = table.schema.classes, table.schema.target.form
    if form and not classes:
        low, high = (form.spell(float(brief(end, precision))) for end in table.target_range)
        return f"a number to predict, from {low} to {high}"
    notes = [plural(size, "row") for size in table.class_rows]
    if len(classes) == 2:
        notes[1] += ", positive"
    return listing([f"{name} ({note})" for name, note in zip(classes, notes, strict=True)])


def _choice_blocks(result: TrainingResult) -> Iterator[Block]:
    if not result.candidates:
        return
    yield Heading("What --auto tried, on held-out training rows")
    shares = result.plan.shares
    rows: list[list[Cell]] = [
        [plan.method, plan.depth, f"{plan.rate:g}", plan.most_rounds, loss, share]
        for plan, loss, *_ in dict.fromkeys(result.candidates)
        for share in ["chosen" if plan == result.plan else f"{shares.get(plan, 0):.0%}"]
    ]
    headers = ["Method", "depth", "rate", "rounds", _judged_by(result), "share"]
    yield ReportTable.of(headers, rows, right_aligned=["rate", "share"])


def _importance_blocks(result: TrainingResult) -> Iterator[Block]:
    importance = list(named_importance(result.ensemble).items())
    if len(importance) > 1:
        yield ReportTable.of(["Column", "importance"], importance[:_MOST_IMPORTANT])
    if (more := len(importance) - _MOST_IMPORTANT) > 0:
        yield Paragraph(f"The model uses {plural(more, 'more column')}.")


def _guess_of(result: TrainingResult) -> str:
    """What one would say of every row with no model."""
    seen = result.seen
    return result.schema.classes[seen.guess] if isinstance(seen, ClassEvaluation) else "the mean"


def _measure_facts(result: TrainingResult, precision: int) -> list[Fact]:
    seen, unseen = result.seen, result.checked
    loss = result.plan.loss.measure

    def beside_guessing(found: float, evaluation: Evaluation) -> str:
        ours, guessed = fixed(found, precision), fixed(evaluation.baseline, precision)
        return f"{ours}, against {guessed} for always guessing {_guess_of(result)}"

    assert result.train_error is not None
    trained = beside_guessing(result.train_error, seen)
    if any(plan.is_forest for plan in result.plan.shares):
        trained += " (a forest knows its own rows by heart, so this says little)"
    facts = _labelled([(f"Train {loss}", trained)], seen)
    if unseen:
        label = "Test" if result.unseen else "Out-of-fold"
        tested = f"{beside_guessing(unseen.error, unseen)} ({_source(result, unseen, precision)})"
        assert result.ensemble.unseen
        _, *more = figure_facts(result.ensemble.unseen, label, precision)
        facts += _labelled([(f"{label} {loss}", tested), *more], unseen)
    return _cutoff_facts(result) + facts


def _confusion_blocks(result: TrainingResult) -> Iterator[Block]:
    unseen, classes = result.unseen, result.schema.classes
    if not isinstance(unseen, ClassEvaluation):
        return
    counts = unseen.confusion if unseen.is_weighted else unseen.confusion.astype(int)
    rows: list[list[Cell]] = [
        [name, *row, recall, precision]
        for name, row, recall, precision in zip(
            classes, counts.tolist(), unseen.recall, unseen.precision, strict=False
        )
    ]
    if counts[-1].any():
        rows.append(["(new class)", *counts[-1].tolist(), 0.0, float("nan")])
    by_weight = ", by weight" * unseen.is_weighted
    which = "Test" if result.repeated_rows else "Unseen"
    yield Heading(f"{which} rows{by_weight}: actual class down, predicted class across")
    yield ReportTable.of(["Actual", *classes, "recall", "precision"], rows)


def _cutoff_blocks(result: TrainingResult) -> Iterator[Block]:
    checked, chosen = result.checked, result.ensemble.cutoff
    if isinstance(checked, ClassEvaluation) and chosen and (lines := checked.cutoff_table(chosen)):
        rows: list[list[Cell]] = [
            [f"{cutoff:g}", flagged if checked.is_weighted else int(flagged), *measures]
            for cutoff, flagged, *measures in lines
        ]
        yield Heading(f"Other cutoffs, on {result.checked_rows}")
        headers = ["Cutoff", "rows flagged", "recall", "precision"]
        yield ReportTable.of(headers, rows, right_aligned=["Cutoff"])


def _labelled(facts: list[Fact], evaluation: Evaluation) -> list[Fact]:
    return [(label + ", weighted" * evaluation.is_weighted, text) for label, text in facts]


def _source(result: TrainingResult, unseen: Evaluation, precision: int) -> str:
    if not (folds := unseen.fold_errors):
        return f"on {result.checked_rows}"
    source = f"{'mean of' if result.schema.classes else 'over'} {len(folds)} folds"
    if result.table.structure != Structure():
        source += f", on {result.checked_rows}"
    if result.candidates and result.unseen:
        source += ", each with its own choice"
    elif len(unseen.curve) > len(result.rounds):
        source += ", each at its own last round"
    return f"{source}; standard deviation {fixed(stdev(folds), precision)}"


def _cutoff_facts(result: TrainingResult) -> list[Fact]:
    facts: list[Fact] = []
    if result.shift:
        why = "so that the probabilities match the rate of the rare class"
        facts.append(("Shift", f"{result.shift:+.4g} on every score after the last round, {why}"))
    if (cutoff := result.ensemble.cutoff) is not None:
        aim = result.options.cutoff
        aim = "balanced accuracy" if aim == "auto" else aim
        chosen = f", chosen for {aim}" * isinstance(aim, str)
        meaning = f"{result.schema.classes[1]} from this probability up"
        facts.append(("Cutoff", f"{cutoff}{chosen}: {meaning} (the table of rounds uses 0.5)"))
    return facts


# The conclusion.


def conclusion(result: TrainingResult) -> Conclusion:
    """Why training ended, what is wrong with the model if anything, and which option helps."""
    if not result.rounds:
        return Conclusion("", _no_model(result), is_good=False)
    faults = _faults(result)
    advice = _remedy(result) if faults else _more_rounds(result) or _better_model(result)
    ending = _choice(result) or _ending(result)
    message = " ".join(filter(None, [ending, _giveaway(result), *faults, advice]))
    label = result.stop if result.stop in (Stop.FITTED, Stop.PERFECT) else ""
    return Conclusion(label, message, is_good=not faults)


def _learner(result: TrainingResult) -> str:
    return "stump" if result.plan.depth == 1 else "tree"


def _loss_name(result: TrainingResult) -> str:
    name = result.plan.loss.name
    return {"squared": "squared error", "poisson": "Poisson loss"}.get(name, f"{name} loss")


def _no_model(result: TrainingResult) -> str:
    if result.plan.loss == ADABOOST:
        failure = f"No {_learner(result)} does better than chance, so there is no model."
    else:
        failure = f"No split lowers the {_loss_name(result)}, so there is no model."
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
        case Stop.CHANCE if result.plan.loss == ADABOOST:
            return f"After {rounds}, no further {learner} does better than chance."
        case Stop.CHANCE:
            return f"After {rounds}, no further split lowers the {_loss_name(result)}."
        case Stop.PERFECT:
            if result.schema.classes:
                exact, secret = f"One {learner} gets every row right.", "class"
            else:
                exact, secret = f"Every training row is exact after {rounds}.", "target"
            return f"{exact} If that is too good, look for a column that gives the {secret} away."


def _choice(result: TrainingResult) -> str:
    if not result.candidates:
        return ""
    *_, blend, scorecard = result.candidates
    chosen = f"--auto chose {model_summary(result.ensemble)}"
    chosen += f", under the {_loss_name(result)}" * (result.plan.loss == POISSON)
    card = "This scorecard" if result.plan.depth == 1 else "A scorecard, from --depth 1,"
    if (cost := scorecard.loss / (blend.loss or math.inf) - 1) < _NOTABLE_COST:
        return f"{chosen}. {card} does about as well as the best model, or better."
    loss = _judged_by(result)
    more = f"{cost:.0%} more {loss} than" if cost < 1 else f"{1 + cost:,.1f} times the {loss} of"
    return f"{chosen}. {card} has {more} the best model."


def _judged_by(result: TrainingResult) -> str:
    return "log loss" if result.schema.classes else "RMSE"


def _giveaway(result: TrainingResult) -> str:
    sample = result.sample
    is_small = len(sample) < FEWEST_ROWS_FOR_FOLDS or len(sample.columns) == 1
    if is_small or not sample.classes or result.stop is Stop.PERFECT:
        return ""
    for place in list(result.ensemble.importance())[:1]:
        column, is_derived = sample.columns[place], result.schema.features[place].part
        if not is_derived and gives_class_away(column, sample.labels):
            return (
                f"'{column.name}' nearly gives the class away on its own. If it is known only "
                "afterwards, leave it out with --drop."
            )
    return ""


def _faults(result: TrainingResult) -> list[str]:
    measured, classes = result.checked or result.seen, result.schema.classes
    which = "test" if result.repeated_rows else "unseen" if result.checked else "training"
    where = f"On the {which} rows it"
    faults = []
    # The folds that chose a model flatter it a little, even on pure noise.
    is_slight = measured is result.out_of_fold and measured.error > _LEAST_GAIN * measured.baseline
    if not measured.beats_guessing or (is_slight and not classes):
        faults.append(f"does no better than always guessing {_guess_of(result)}")
    if isinstance(measured, ClassEvaluation):
        if never := measured.never_predicted:
            faults.append(f"never predicts {listing([classes[code] for code in never], 5)}")
        elif missed := _missed_aim(result, measured):
            faults.append(missed)
        elif (rare := measured.neglected_class) is not None and not _has_aim(result):
            if measured.is_weighted:
                found = f"{measured.recall[rare]:.0%}, by weight, of the rows"
            else:
                counts = measured.confusion[rare]
                found = f"{counts[rare]:,.0f} of the {plural(int(counts.sum()), 'row')}"
            faults.append(f"finds only {found} of class {classes[rare]}")
    return [f"{where} {', and '.join(faults)}."] if faults else []


def _has_aim(result: TrainingResult) -> bool:
    return "=" in str(result.options.cutoff)


def _missed_aim(result: TrainingResult, measured: ClassEvaluation) -> str:
    measure, _, figure = str(result.options.cutoff).partition("=")
    if measure != "precision" or not measured.ranking:
        return ""
    best = float(measured.ranking.precisions.max())
    return f"has a precision of {best:.0%} at best, whatever the cutoff" * (best < float(figure))


def _remedy(result: TrainingResult) -> str:
    measured, options = result.checked or result.seen, result.options
    can_cut = isinstance(measured, ClassEvaluation) and measured.would_gain_by_cutoff
    if can_cut and not isinstance(options.cutoff, str):
        return "Try --cutoff auto, which gives the two classes an equal say."
    if _is_still_improving(result):
        return _more_rounds(result)
    if result.seen.rows < FEWEST_ROWS_FOR_FOLDS:  # too few for --auto
        return "So few rows prove little." if result.unseen else "Try more --rounds or --depth."
    if not options.auto:
        return "Try --auto, which looks for the best model."
    if measured.beats_guessing and result.schema.classes:
        return "To make a rare class count for more, give its rows a higher --weight."
    return "Check --target: these columns may say nothing about it."


def _more_rounds(result: TrainingResult) -> str:
    if not _is_still_improving(result):
        return ""
    if result.candidates:
        most = result.options.rounds or (MOST_STUMPS if result.plan.depth == 1 else MOST_ROUNDS)
        return f"More may help: try --auto --rounds {2 * most}."
    falling = f"The {'test' if result.unseen else 'training'} error was still falling"
    return f"{falling}: try more --rounds{'' if result.schema.classes else ', or --auto'}."


def _is_still_improving(result: TrainingResult) -> bool:
    """Whether more rounds than were allowed are likely to help."""
    if result.candidates:
        chosen = result.plan.shares
        errs = bool(result.out_of_fold and result.out_of_fold.error)  # log loss falls for ever
        return errs and any(c.is_cut_short for c in result.candidates if c.plan in chosen)
    if result.stop is not Stop.ROUNDS or not (result.unseen or result.plan.loss == ADABOOST):
        return False  # in gradient boosting the training loss always falls, which proves nothing
    *earlier, last = (
        r.train_error if r.test_error is None else r.test_error for r in result.rounds
    )
    # The last round must beat every round before the last fifth.
    before = earlier[: len(result.rounds) - max(1, len(result.rounds) // 5)]
    return 0 < last < min(before, default=0)


def _better_model(result: TrainingResult) -> str:
    """The textbook's stumps at rate 1 often predict a number less well than a straight line."""
    is_textbook = result.plan == Plan(loss=SQUARED) and result.stop is Stop.ROUNDS
    is_real_table = result.seen.rows >= FEWEST_ROWS_FOR_FOLDS
    return "For a better model, try --auto." * (is_textbook and is_real_table)
