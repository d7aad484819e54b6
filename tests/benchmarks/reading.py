"""The reader against a bare pyarrow read, Parquet against CSV, and how soon limits are refused."""

import gzip
import tempfile
import zipfile
from pathlib import Path

from tests.benchmarks.harness import GDCLI, finish, medians, report, run, script, table_file

path = table_file("classes", 1_000_000)
ours, bare = medians(
    script("peers", "gdcli_read", path),
    script("peers", "pyarrow_read", path),
    repeats=7,
    timed_inside=True,
)
report("read 1,000,000 x 29 / pyarrow.csv.read_csv", ours.seconds, bare.seconds, bar=1.5)

parquet = path.with_suffix(".parquet")
if not parquet.exists():
    run(script("peers", "write_parquet", path, parquet))
typed, text = medians(*([GDCLI, "boost", file, "--rounds", "200"] for file in (parquet, path)))
report("train from Parquet / from the same table as CSV: time", typed.seconds, text.seconds, bar=1)
report("train from Parquet / from CSV: peak memory", typed.mebibytes, text.mebibytes, "MiB")


def time_refusal(what, file):
    capped = ["sh", "-c", 'ulimit -v 2000000; exec "$0" boost "$1" 2>&1', GDCLI, file]
    cost = run(capped, keep_output=True, exits=(1,))
    message = cost.output.splitlines()[0].replace(str(file.parent), "")
    print(f"{what:28} {cost.seconds:5.2f} s {cost.mebibytes:5.0f} MiB  {message}")


PAST_LIMITS = {
    "200,000 columns": [b"1," * 200_000 + b"a\n"] * 50,
    "a cell of 20 MB": [b"x,y\n1,a\n", *[b"z" * 10**6] * 20, b",b\n"],
    "a line of 3 GB": [b"1,2," * 250_000] * 3000,
    "a quote left open for 3 GB": [b'x,y\n1,"a\n', *[b"2,b\n" * 250_000] * 3000],
}
with tempfile.TemporaryDirectory() as folder:
    for what, pieces in PAST_LIMITS.items():
        packed = {piece: gzip.compress(piece) for piece in set(pieces)}
        Path(folder, "big.gz").write_bytes(b"".join(packed[piece] for piece in pieces))
        time_refusal(what, Path(folder, "big.gz"))
    book = Path(folder, "big.xlsx")
    with (
        zipfile.ZipFile(book, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(1100):
            sheet.write(b" " * 10**6)
    time_refusal("a workbook of 1.1 GB", book)
finish()
