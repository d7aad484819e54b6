"""Files that gdcli writes: checked before the work, and written whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gdcli.errors import DataError, UsageError

_STANDARD_INPUT = 0  # its file descriptor


def file_names(inputs: Iterable[object]) -> list[str]:
    """An input may also be a table in memory, or absent."""
    return [os.fspath(source) for source in inputs if isinstance(source, str | os.PathLike)]


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[object]) -> None:
    """`outputs` maps each option to its path."""
    paths = {option: path for option, path in outputs.items() if path}
    if len({os.path.realpath(path) for path in paths.values()}) < len(paths):
        raise UsageError(f"{' and '.join(paths)} name the same file.")
    for option, path in paths.items():
        if any(_is_same_file(path, source) for source in file_names(inputs)):
            raise UsageError(f"{option} {path} would write over an input.", "Choose another name.")
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise UsageError(f"{option} needs the name of a file, and {path} is not one.")
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(f"{option} cannot write {path}: it is read-only.")
        try:
            draft = _draft(path)
            draft.touch(exist_ok=False)
            draft.unlink()
        except OSError as error:
            raise UsageError(f"{option} cannot write {path}: {error.strerror}.") from None


def write_file(path: Path, content: bytes | Iterable[bytes]) -> None:
    with replacing(path) as stream:
        stream.writelines([content] if isinstance(content, bytes) else content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream that becomes the file, if the block ends without an error."""
    draft, target = _draft(path), os.path.realpath(path)
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise DataError(f"{path} could not be written: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)


def _draft(path: Path) -> Path:
    """Beside the real file, as a rename is atomic only within one file system."""
    return Path(os.path.realpath(path)).with_name(f".gdcli-{os.urandom(8).hex()}.tmp")


def _is_same_file(path: Path, source: str) -> bool:
    with suppress(OSError):
        return os.path.samestat(
            path.stat(), os.fstat(_STANDARD_INPUT) if source == "-" else Path(source).stat()
        )
    return False
