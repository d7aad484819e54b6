"""Why a part of the algebra may be left out, and the clock that ends a slow one."""

import inspect
import sys
import time
from collections.abc import Callable
from enum import Enum, auto
from types import FrameType
from typing import TypeVar

# Past these, the results fill pages.
MAX_DEGREE = 40
MAX_TERMS = 200
MAX_VARIABLES = 8
MAX_DIGITS = 60
SECONDS = 2

T = TypeVar("T")


class Omission(Enum):
    TOO_LARGE = auto()
    TOO_SLOW = auto()
    NOT_EXACT = auto()


class GiveUp(BaseException):
    """Carries an Omission. It is no Exception, because SymPy catches those and carries on."""


def attempt(work: Callable[[], T]) -> T | Omission:
    """Run `work`, unless it gives up or is still inside SymPy after SECONDS.

    An alarm signal exists neither on Windows nor off the main thread, and a thread cannot be
    stopped. A trace function runs at each call in this thread, and may raise.
    """
    deadline = time.monotonic() + SECONDS

    def check_the_clock(frame: FrameType, event: str, argument: object) -> None:
        if time.monotonic() > deadline and _may_interrupt(frame):
            raise GiveUp(Omission.TOO_SLOW)

    debugger = sys.gettrace()
    sys.settrace(check_the_clock)
    try:
        return work()
    except GiveUp as given_up:
        reason: Omission = given_up.args[0]
        return reason
    finally:
        sys.settrace(debugger)


def _may_interrupt(frame: FrameType) -> bool:
    """Not in a generator: one that is being discarded would swallow the exception."""
    in_sympy = frame.f_globals.get("__name__", "").startswith("sympy.")
    return in_sympy and not frame.f_code.co_flags & inspect.CO_GENERATOR
