"""An option is declared once, as a field of a dataclass: its default, its values and its help.

The command line and the Python functions are both made from those fields, so they take the same
options and refuse the same values in the same words.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from inspect import Parameter, signature
from keyword import iskeyword
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gdcli.errors import UsageError, shorten

Function = TypeVar("Function", bound=Callable[..., Any])

MAX_THREADS = 1024

# The sections of `--help`, in order.
HEADINGS = (
    METHOD := "Method",
    REGION := "The lowest point",
    FITTING := "Fitting an equation",
    COLUMNS := "Columns",
    TRAINING := "Training",
    TESTING := "Testing",
    PREDICTIONS := "Predictions",
    OUTPUT := "Output",
    PICTURES := "Pictures",
    READING := "Reading the table",
    RUNNING := "Running",
)


class Kind:
    """The values that an option takes. This one takes anything, for its user to make sense of."""

    metavar = "TEXT"
    span = ""  # for the help, such as 0<x<1
    repeats = False

    def read(self, text: str) -> Any:
        """What a Python caller would have given, from what was typed in the shell."""
        return text

    def check(self, flag: str, value: Any) -> Any:
        """The value as the program wants it, or a refusal. It must accept its own result."""
        return value


class Text(Kind):
    """A Python caller may give 3 as well as "3"."""

    def check(self, flag: str, value: Any) -> str:
        return str(value)


class Flag(Kind):
    def check(self, flag: str, value: Any) -> bool:
        if value not in (True, False):
            raise refusal(flag, "True or False", value)
        return bool(value)


class Count(Kind):
    metavar = "N"

    def __init__(self, least: int, most: float = math.inf) -> None:
        self._least, self._most = least, most
        self.span = f"x>={least}" if most == math.inf else f"{least}<=x<={most}"

    def read(self, text: str) -> Any:
        return _converted(int, text)

    def check(self, flag: str, value: Any) -> int:
        least, most = self._least, self._most
        if not (_is(value, Integral) and least <= value <= most):
            span = f"of {least} or more" if most == math.inf else f"from {least} to {most:,}"
            raise refusal(flag, f"a whole number {span}", value)
        return int(value)


class Number(Kind):
    """A finite number. `least` and `most` are allowed themselves; `above` and `below` are not."""

    metavar = "NUMBER"

    def __init__(
        self,
        least: float = -math.inf,
        most: float = math.inf,
        *,
        above: float = -math.inf,
        below: float = math.inf,
    ) -> None:
        self._least, self._most, self._above, self._below = least, most, above, below
        low = [f"{end:g}{sign}" for end, sign in ((least, "<="), (above, "<")) if end > -math.inf]
        high = [f"{sign}{end:g}" for end, sign in ((most, "<="), (below, "<")) if end < math.inf]
        self.span = "".join([*low, "x", *high]) if low or high else ""

    def read(self, text: str) -> Any:
        return _converted(float, text)

    def check(self, flag: str, value: Any) -> float:
        if isinstance(value, str) and "," in value:
            raise refusal(flag, "one number, with a decimal point", value)
        number = math.nan
        with suppress(OverflowError):  # a whole number may be too large for a float
            number = float(value) if _is(value, Real) else number
        if not math.isfinite(number):
            raise refusal(flag, "a finite number", value)
        if not (self._least <= number <= self._most and self._above < number < self._below):
            raise refusal(flag, f"a number in the range {self.span}", value)
        return number


SHARE = Number(above=0, below=1)


class Choice(Kind):
    """One of some words, in any letter case. Of a `StrEnum`, its member is kept."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = {str(word): word for word in words}
        self.metavar = f"[{'|'.join(self.words)}]"

    def check(self, flag: str, value: Any) -> str:
        if (word := str(value).strip().lower()) not in self.words:
            *others, last = self.words
            raise refusal(flag, f"{', '.join(others)} or {last}", value)
        return self.words[word]


class Repeated(Kind):
    """It may be given several times. From Python it is kept as it came."""

    repeats = True


class Texts(Repeated):
    """A Python caller may give one item or several, and -999 as well as "-999"."""

    def check(self, flag: str, value: Any) -> tuple[str, ...]:
        is_several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(str, value if is_several else [value]))


class InputTable(Kind):
    """A file to read or, from Python, a table in memory."""

    metavar = "FILE"


class OutputFile(Kind):
    metavar = "FILE"

    def check(self, flag: str, value: Any) -> Path:
        if not isinstance(value, str | PathLike):
            raise refusal(flag, "the name of a file", value)
        return Path(value)


class Declaration(NamedTuple):
    default: Any
    kind: Kind
    heading: str
    help: str
    metavar: str
    flags: tuple[str, ...]  # empty for the field's own name, with - for _
    is_keyword: bool


def option(
    default: Any,
    kind: Kind,
    heading: str,
    help: str,
    metavar: str = "",
    *,
    flags: tuple[str, ...] = (),
    is_keyword: bool = True,
) -> Any:
    """A field of some `Options`. What only a terminal can use is no keyword in Python."""
    declared = Declaration(default, kind, heading, help, metavar or kind.metavar, flags, is_keyword)
    return field(default=default, metadata={Declaration: declared})


def seed_option() -> Any:
    return option(0, Count(0), RUNNING, "For anything random.")


def threads_option() -> Any:
    text = "They never change the result.  [default: all cores]"
    return option(None, Count(1, MAX_THREADS), RUNNING, text)


@dataclass(frozen=True)
class Options:
    """Some options, each checked by its kind. None stands for one that was left out."""

    def __post_init__(self) -> None:
        for name, declared in self.declarations().items():
            if (value := getattr(self, name)) is None:
                object.__setattr__(self, name, declared.default)
            elif value is not declared.default:
                flag = declared.flags[-1].partition("/")[0]
                object.__setattr__(self, name, declared.kind.check(flag, value))

    @classmethod
    @cache
    def declarations(cls) -> Mapping[str, Declaration]:
        found: dict[str, Declaration] = {}
        for each in fields(cls):
            if declared := each.metadata.get(Declaration):
                flag = "--" + each.name.replace("_", "-")
                found[each.name] = declared._replace(flags=declared.flags or (flag,))
        return found

    @classmethod
    @cache
    def keywords(cls) -> Mapping[str, Any]:
        """Those that Python callers may give, each with its default."""
        return {name: each.default for name, each in cls.declarations().items() if each.is_keyword}


def split_keywords(keywords: Mapping[str, Any], *bundles: type[Options]) -> list[Any]:
    """One of each bundle, made of the keywords that name its fields."""
    keywords = {name + "_" * iskeyword(name): value for name, value in keywords.items()}  # global_
    names = [bundle.keywords() for bundle in bundles]
    if unknown := sorted(set(keywords).difference(*names)):
        hint = "The keywords are the command's options, with _ for -."
        raise UsageError(f"There is no option '{unknown[0]}'.", hint)
    return [
        bundle(**{name: value for name, value in keywords.items() if name in own})
        for bundle, own in zip(bundles, names, strict=True)
    ]


def takes_keywords(*bundles: type[Options]) -> Callable[[Function], Function]:
    """Spell out a function's `**keywords`, for `help` and for a notebook's completion."""

    def decorate(function: Function) -> Function:
        own = signature(function)
        *first, _ = own.parameters.values()
        named = {
            name: Parameter(name, Parameter.KEYWORD_ONLY, default=default)
            for bundle in bundles
            for name, default in bundle.keywords().items()
            if name not in own.parameters
        }
        function.__signature__ = own.replace(parameters=[*first, *named.values()])  # type: ignore[attr-defined]
        return function

    return decorate


def refusal(flag: str, wanted: str, value: object) -> UsageError:
    return UsageError(f"{flag} needs {wanted}, not {shorten(repr(value))}.")


def _converted(convert: Callable[[str], Any], text: str) -> Any:
    """Text that is no number stays text, for `check` to refuse."""
    try:
        return convert(text)
    except ValueError:
        return text


def _is(value: object, kind: type) -> bool:
    """NumPy's numbers count. True and False do not."""
    return isinstance(value, kind) and not isinstance(value, bool)
