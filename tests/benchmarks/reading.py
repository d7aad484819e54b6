"""The reader against a bare pyarrow read, and how soon it refuses input past its limits."""

import gzip
import tempfile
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
        capped = [
            "sh",
            "-c",
            'ulimit -v 2000000; exec "$0" boost "$1" 2>&1',
            GDCLI,
            Path(folder, "big.gz"),
        ]
        cost = run(capped, keep_output=True, exits=(1,))
        message = cost.output.splitlines()[0].replace(folder, "")
        print(f"{what:28} {cost.seconds:5.2f} s {cost.mebibytes:5.0f} MiB  {message}")
finish()
