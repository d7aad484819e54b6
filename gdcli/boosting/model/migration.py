"""Bring a model file of format 1 up to date, with the settings that it was trained under."""

from collections import defaultdict

from gdcli.data.trained.saved_file import Fields, require

_READING = {"first_year": 1969, "raw_durations": True, "zero_or_one": False, "na_is_value": False}


def migrated(document: Fields) -> Fields:
    """The result is checked as any other file is."""
    if document.get("format_version", int) > 1:
        return document
    return Fields(
        document.values
        | {
            "kind": "boosting",
            "target": _READING | document.child("target").values,
            "features": [_READING | feature.values for feature in document.children("features")],
            "table": document.child("table").values | {"matching": "exact"},
            "start": 0,
            "probability": {"scale": 2, "cap": 1, "link": "logistic"},
            "cutoff": None,
            "profile": _shares_of_the_alphas(document),
        }
    )


def _shares_of_the_alphas(document: Fields) -> list[dict[str, object]]:
    """That was a column's importance. Nothing else was kept of the training rows."""
    alphas: dict[str, float] = defaultdict(float)
    for stump in document.children("rounds"):
        require(stump.get("alpha", float) > 0, "an 'alpha' is out of range")
        if (name := stump.optional("feature", str)) is not None:
            alphas[name] += stump.get("alpha", float)
    total = sum(alphas.values())
    unknown: dict[str, object] = {"average_points": [], "values": [], "rows": [], "means": []}
    return [{"feature": name, "importance": a / total} | unknown for name, a in alphas.items()]
