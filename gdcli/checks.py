"""Checks of the options that Python callers give. None stands for an option that was left out."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

from gdcli.errors import UsageError, shorten


def check_count(option: str, value: Any, least: int, most: float = math.inf) -> None:
    if value is not None and not (_is(value, Integral) and least <= value <= most):
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most:,}"
        raise refusal(option, f"a whole number {span}", value)


def check_number(option: str, value: Any, least: float, most: float) -> None:
    if value is not None and not (_is(value, Real) and least <= value <= most):
        raise refusal(option, f"a number from {least:g} to {most:g}", value)


def check_share(option: str, value: Any) -> None:
    if value is not None and not (_is(value, Real) and 0 < value < 1):
        raise refusal(option, "a number between 0 and 1", value)


def split_keywords(keywords: Mapping[str, Any], *bundles: type[Any]) -> list[Any]:
    """One of each dataclass in `bundles`, made of the keywords that name its fields."""
    names = [{field.name for field in fields(bundle)} for bundle in bundles]
    if unknown := sorted(set(keywords).difference(*names)):
        hint = "The keywords are the command's options, with _ for -."
        raise UsageError(f"There is no option '{unknown[0]}'.", hint)
    return [
        bundle(**{name: value for name, value in keywords.items() if name in own})
        for bundle, own in zip(bundles, names, strict=True)
    ]


def as_texts(given: object) -> tuple[str, ...]:
    """A Python caller may give one item or several, and -999 as well as "-999"."""
    if given is None:
        return ()
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return (str(given),)


def refusal(option: str, wanted: str, value: object) -> UsageError:
    return UsageError(f"{option} needs {wanted}, not {shorten(repr(value))}.")


def _is(value: object, kind: type) -> bool:
    """NumPy's numbers count. True and False do not."""
    return isinstance(value, kind) and not isinstance(value, bool)
