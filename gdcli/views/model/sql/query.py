"""The query: what it assumes, a step for the scores, and the prediction that they lead to."""

import math
from collections.abc import Iterator, Mapping, Sequence

from gdcli.boosting.learners.stump import TIE
from gdcli.boosting.model.decision import Calibration
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.data.trained.schema import Feature
from gdcli.errors import DataError
from gdcli.views.escapes import printable
from gdcli.views.model.sql import syntax as sql
from gdcli.views.model.sql.scores import score_expressions

_TYPES = {
    "date": "a date, or text such as 2024-01-31",
    "datetime": "a timestamp in UTC, or text such as 2024-01-31 14:30:00",
    "time": "a time, or text such as 14:30:00",
}
_SCORE = "gdcli_score"
_BEST = "gdcli_best_score"


def sql_query(model: Ensemble, table: str) -> str:
    """`table` may name its schema too, as in `sales.customers`."""
    source = ".".join(map(sql.name, table.split(".")))
    scores = score_expressions(model)
    if not model.schema.classes:
        query = _select({"prediction": scores[0]}, source)
    elif len(scores) == 1:
        query = _step("gdcli_scores", {_SCORE: scores[0]}, source, first=True)
        query += "\n" + _select(_of_two_classes(model), "gdcli_scores")
    else:
        names = [f"{_SCORE}_{number}" for number in range(1, len(scores) + 1)]
        query = _step("gdcli_scores", dict(zip(names, scores, strict=True)), source, first=True)
        query += _step("gdcli_best", {_BEST: _greatest(names)}, "gdcli_scores")
        query += "\n" + _select(_of_many_classes(model, names), "gdcli_best")
    if "\0" in query:  # a client would drop the rest of that line, and the closing quote with it
        raise DataError("A name or value in this model holds a NUL, which SQL cannot quote.")
    comments = "".join(f"-- {printable(line)}\n" for line in _assumptions(model, source))
    return f"{comments}{query};"


def _assumptions(model: Ensemble, source: str) -> Iterator[str]:
    schema = model.schema
    yield f"Predicts {sql.name(schema.target.name)} for each row of {source}, in standard SQL."
    yield "It assumes that a missing cell is NULL, and that these columns are already typed:"
    for column in sorted(model.importance()):
        yield f"  {sql.name(schema.features[column].name)}: {_type(schema.features[column])}"
    own = "prediction, probability or gdcli_" if schema.classes else "prediction"
    yield f"Names that start with {own} are its own, and must not be in the table."


def _type(feature: Feature) -> str:
    form = feature.form
    if form is None:
        return "text, spelled as in training" + ("" if feature.verbatim else " but in any case")
    if form.scale != "number":
        return _TYPES[form.scale]
    return f"a number, 12 for {form.spell(12)}" if form.prefix or form.suffix else "a number"


def _select(columns: Mapping[str, str], source: str) -> str:
    added = "".join(f",\n  {value} AS {sql.name(name)}" for name, value in columns.items())
    return f"SELECT {sql.ROW}.*{added}\nFROM {source} AS {sql.ROW}"


def _step(name: str, columns: Mapping[str, str], source: str, first: bool = False) -> str:
    """MATERIALIZED keeps a database from computing a score again wherever it is named."""
    return f"{'WITH' if first else ','} {name} AS MATERIALIZED (\n{_select(columns, source)}\n)"


def _of_two_classes(model: Ensemble) -> dict[str, str]:
    negative, positive = model.schema.classes
    least = model.calibration.least_positive_score(model.cutoff) - TIE * model.total_alpha
    if math.isinf(least):
        is_positive = "1 = 1" if least < 0 else "1 = 0"
    else:
        is_positive = f"{_SCORE} >= {sql.number(least)}"
    for_positive, for_negative = (_logistic(s, model.calibration) for s in (_SCORE, f"-{_SCORE}"))
    return {
        "prediction": sql.case([(is_positive, sql.string(positive))], sql.string(negative)),
        "probability": sql.case([(is_positive, for_positive)], for_negative, "\n    "),
        f"probability_{positive}": for_positive,
    }


def _of_many_classes(model: Ensemble, scores: Sequence[str]) -> dict[str, str]:
    calibration, slack = model.calibration, sql.number(TIE * model.total_alpha)
    scale = sql.number(calibration.scale)
    *branches, (_, last) = (
        (f"{score} >= {_BEST} - {slack}", sql.string(name))
        for score, name in zip(scores, model.schema.classes, strict=True)
    )
    if calibration.link == "softmax":
        share, shares = "1", [f"EXP({scale} * ({score} - {_BEST}))" for score in scores]
    else:
        uncapped = Calibration(calibration.scale)
        share, *shares = (_logistic(score, uncapped) for score in (_BEST, *scores))
    probability, cap = f"{share} / ({sql.total(shares)})", sql.number(calibration.cap)
    capped = [(f"{probability} > {cap}", cap)] if calibration.cap < 1 else []
    return {
        "prediction": sql.case(branches, last, "\n    "),
        "probability": sql.case(capped, probability, "\n    "),
    }


def _greatest(scores: Sequence[str]) -> str:
    """Databases name this function differently. The first that no later one beats is the one."""
    branches = [
        (" AND ".join(f"{score} >= {later}" for later in scores[place:]), score)
        for place, score in enumerate(scores[:-1], 1)
    ]
    return sql.case(branches, scores[-1], "\n    ")


def _logistic(score: str, calibration: Calibration) -> str:
    cap = calibration.cap
    probability = f"1 / (1 + EXP({sql.number(-calibration.scale)} * {score}))"
    if cap == 1:
        return probability
    limit = calibration.least_positive_score(cap)
    ends = ((">", limit, cap), ("<", -limit, 1 - cap))
    capped = [(f"{score} {sign} {sql.number(end)}", sql.number(p)) for sign, end, p in ends]
    return sql.case(capped, probability)
