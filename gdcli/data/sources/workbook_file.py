"""Open a workbook, or say why not: it is damaged, encrypted or too large."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import python_calamine as calamine

from gdcli.errors import DataError, shorten

MAX_UNPACKED = 10**9  # bytes
MAX_CELLS = 30_000_000  # in the rectangle around a sheet's filled cells

_EXCEL_LOCK = "EncryptedPackage".encode("utf-16-le")  # the stream that holds such a workbook
_ODS_MANIFEST, _ODS_LOCK = "META-INF/manifest.xml", b"encryption-data"
_FAULTS = (
    calamine.CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
)


def open_book(stream: io.BufferedReader, name: str) -> calamine.CalamineWorkbook:
    data = stream.read(MAX_UNPACKED + 1)
    if len(data) > MAX_UNPACKED:
        raise _too_large(name)
    if data.startswith(b"PK"):
        _check_archive(zipfile.ZipFile(io.BytesIO(data)), name)
    elif _EXCEL_LOCK in data:
        raise _encrypted(name)
    return calamine.load_workbook(io.BytesIO(data))


@contextmanager
def refusing_faults(name: str) -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise _encrypted(name) from None
    except BaseException as error:
        # A panic in calamine's Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, _FAULTS) and type(error).__name__ != "PanicException":
            raise
        if "Cell limit" in str(error):
            raise too_many_cells(name) from None
        raise DataError(
            f"{name} is a damaged workbook, or none: {shorten(str(error), 120)}.",
            "Open it in a spreadsheet and save it again. If it has a password, or a sheet of over "
            f"{MAX_CELLS:,} cells, save the table as CSV.",
        ) from None


def too_many_cells(name: str) -> DataError:
    return DataError(
        f"{name} has a sheet that spans more than the limit of {MAX_CELLS:,} cells.",
        "Delete any stray cell far from the table, or save the sheet as CSV.",
    )


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    """Reading through it shows that it is whole, and no larger than it says."""
    members = archive.namelist()
    if not any(member.lower().startswith(("xl/", "xl\\", "meta-inf/")) for member in members):
        raise DataError(f"{name} is an archive, but no workbook.", "Unpack it first.")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise _too_large(name)
    if broken := archive.testzip():
        raise zipfile.BadZipFile(f"{broken} fails its checksum")
    if _ODS_MANIFEST in members and _ODS_LOCK in archive.read(_ODS_MANIFEST):
        raise _encrypted(name)


def _too_large(name: str) -> DataError:
    hint = "Save the sheet as CSV, and give that."
    return DataError(f"{name} unpacks to more than the limit of 1 GB.", hint)


def _encrypted(name: str) -> DataError:
    return DataError(f"{name} is encrypted.", "Save a copy without its password, and give that.")
