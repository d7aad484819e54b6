"""Pictures through Matplotlib, with no display, and whatever the user's own settings are."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gdcli.errors import DataError


@contextmanager
def quiet_log() -> Iterator[None]:
    """Matplotlib logs remarks on the user's settings and fonts, which do not concern us."""
    log = logging.getLogger("matplotlib")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def _import_matplotlib() -> None:
    """A notebook's MPLBACKEND stops the import where that backend is not installed."""
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        with quiet_log():
            import matplotlib
            import matplotlib.figure
    except UnicodeDecodeError:
        message = "Matplotlib cannot start, because a matplotlibrc or style file is not UTF-8."
        raise DataError(message, "Save that file as UTF-8.") from None
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend  # for the caller's own plots


if "matplotlib" not in sys.modules:
    _import_matplotlib()
