"""Set up the process, then run the command line.

Nothing heavy is imported at the top, so that Ctrl-C is handled from the first moment.
"""

import atexit
import gc
import os
import signal
import sys

STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
SIGNAL_EXIT_BASE = 128  # shells report a signal as this plus its number
OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _WithoutPandas:
    """Hides pandas from the command's own process. The Python interface never does this.

    pyarrow imports pandas, if it is installed, to make any array, and has no setting against that.
    The import takes 0.23 s, about as long as a small run. A None in `sys.modules` would be simpler,
    but pyarrow's compiled import takes that for the module.
    """

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("gdcli's commands do not use pandas", name=name)


def main() -> None:
    received = _exit_on_signals()
    # Idle BLAS threads spin on the cores that gdcli's own threads need, and its matrices are small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.meta_path.insert(0, _WithoutPandas())
    # Imports make many objects and no garbage, yet collecting takes a tenth of a short run.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        from gdcli.cli.main import main as run

        run()
    finally:
        # A library that is stopped while it loads may raise an ImportError in place of our exit.
        if received:
            sys.exit(SIGNAL_EXIT_BASE + received[0])


def _exit_on_signals() -> list[int]:
    """Exit by an exception, so that half-written files are removed. Returns the signals seen."""
    received: list[int] = []

    def leave(number: int, _: object) -> None:
        received.append(number)
        sys.exit(SIGNAL_EXIT_BASE + number)

    for number in signal.Signals:
        # nohup and background jobs ignore some signals, and that must stay so.
        if number.name in STOP_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, leave)
    return received


if __name__ == "__main__":
    main()
