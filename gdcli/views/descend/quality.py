"""A fit's parameters and how well it fits, as figures and in words."""

import math
from collections.abc import Iterator, Sequence

from gdcli.descent.problem import Formula
from gdcli.errors import listing, plural
from gdcli.expression.printer import name_text
from gdcli.fitting.equation import scaling_of
from gdcli.fitting.quality import LEVEL, FitQuality, Remarks
from gdcli.views.document import Block, Cell, Facts, Paragraph, ReportTable
from gdcli.views.records import Record
from gdcli.views.text import brief

_MOST_NAMED = 10
_FAINTEST_CHANCE = 1e-6


def scaling_blocks(formula: Formula) -> Iterator[Block]:
    if scaling := scaling_of(formula):
        rows: list[list[Cell]] = [[column, *scale] for column, scale in scaling.items()]
        yield Paragraph(
            "Each of these columns stands for (value - mean) / sd, where sd divides by n."
        )
        yield ReportTable.of(["Column", "mean", "sd"], rows)


def parameter_rows(
    names: Sequence[str], point: Sequence[float], quality: FitQuality | None
) -> Iterator[tuple[str, float, float, float, float]]:
    """Each one's name, value, standard error and interval. NaN is what is not known."""
    errors = quality.standard_errors if quality else [math.nan] * len(point)
    intervals = quality.intervals(point) if quality else {}
    for name, value, error in zip(names, point, errors, strict=True):
        yield name, value, error, *(intervals.get(name) or (math.nan, math.nan))


def parameter_blocks(
    point: Sequence[float], quality: FitQuality, precision: int, only: Sequence[str] = ()
) -> Iterator[Block]:
    headers = ["Parameter", "value", "standard error"]
    headers += [f"{LEVEL:.0%} from", "to"] * any(quality.intervals(point).values())
    rows = (
        [name, figure(value, precision + 2), *(figure(x, precision) for x in spread)]
        for name, value, *spread in parameter_rows(quality.parameters, point, quality)
        if name in only or not only
    )
    yield ReportTable.of(headers, (row[: len(headers)] for row in rows), right_aligned=headers[1:])
    yield Facts(_quality_facts(quality, precision))


def _quality_facts(quality: FitQuality, precision: int) -> list[tuple[str, str]]:
    figures = {"RMSE": quality.rmse, "R²": quality.r_squared}
    facts = [(label, figure(x, precision + 2)) for label, x in figures.items()]
    if quality.accuracy is not None:
        right = f"{round(quality.accuracy * quality.rows):,} of {quality.rows:,} rows"
        share = f"{quality.accuracy:.1%}"
        text = f"{share}, by weight" if quality.is_weighted else f"{right} ({share})"
        facts = [("Classified right", text)]
    freedom = plural(max(quality.spare_rows, 0), "degree")
    residual_sum = f"{figure(quality.residual_sum, precision + 2)} on {freedom} of freedom"
    return [*facts, (sum_name(quality), residual_sum), ("AIC", figure(quality.aic, precision))]


def sum_name(quality: FitQuality) -> str:
    if quality.has_known_errors:
        return "χ²"
    return "Deviance" if quality.is_log_loss else "Residual sum"


def figure(value: float, precision: int) -> str:
    return brief(value, precision) if math.isfinite(value) else "-"


def quality_record(point: Sequence[float], quality: FitQuality, remarks: Remarks) -> Record:
    record = {
        "standard_errors": dict(zip(quality.parameters, quality.standard_errors, strict=True)),
        "intervals": quality.intervals(point),
        "rmse": quality.rmse,
        "r_squared": quality.r_squared,
        "residual_sum": quality.residual_sum,
        "degrees_of_freedom": quality.spare_rows,
        "aic": quality.aic,
        "undetermined": quality.undetermined,
        "on_bound": quality.on_bound,
        **remarks._asdict(),
    }
    record |= {"chi_squared": quality.residual_sum} if quality.has_known_errors else {}
    return record | ({"accuracy": quality.accuracy} if quality.is_log_loss else {})


def doubts(quality: FitQuality, remarks: Remarks, row_word: str, precision: int) -> Iterator[str]:
    """What is wrong with a fit that did reach its minimum."""
    if names := [name_text(name) for name in quality.undetermined]:
        named = listing(names, _MOST_NAMED)
        lack = f"tell {named} apart" if len(names) > 1 else f"determine {named}"
        yield f"The data cannot {lack}: other values fit just as well."
    if names := [name_text(name) for name in quality.on_bound]:
        yield f"A bound holds {listing(names, _MOST_NAMED)}, which leaves no standard error."
    if quality.explains_nothing and quality.is_log_loss:
        yield "The fit explains next to nothing: one probability for every row does as well."
    elif quality.explains_nothing or quality.could_be_chance:
        r_squared = brief(round(quality.r_squared, precision), precision)
        yield f"The fit explains next to nothing of the data: R² is only {r_squared}."
        yield from ["This curve could fit pure noise as well."] * (not quality.explains_nothing)
    yield from chi_squared_doubts(quality)
    if lines := [*map(str, remarks.outliers)]:
        rows = f"{row_word.capitalize()}{'s' * (len(lines) > 1)} {listing(lines, _MOST_NAMED)}"
        yield f"{rows} {'are' if len(lines) > 1 else 'is'} far off the fit. No row was dropped."
    if remarks.has_pattern:
        yield (
            "The residuals follow a pattern, so the equation misses something "
            "and the intervals may not hold."
        )
    if remarks.has_uneven_spread:
        yield (
            "The residuals spread out towards one end, so the intervals are too narrow there. "
            "--weight or --sigma can say how."
        )


def chi_squared_doubts(quality: FitQuality) -> Iterator[str]:
    if quality.has_improbable_chi_squared:
        is_large = quality.chi_squared_chance < 0.5
        chance = min(quality.chi_squared_chance, 1 - quality.chi_squared_chance)
        odds = f"p = {chance:.2g}" if chance >= _FAINTEST_CHANCE else f"p < {_FAINTEST_CHANCE:g}"
        cause = "too small, or the equation is wrong" if is_large else "probably too large"
        size = "large" if is_large else "small"
        yield f"χ² is improbably {size} ({odds}): the errors are {cause}."
