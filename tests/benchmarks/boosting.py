"""200 rounds against LightGBM with 2 leaves, on the same threads.

python -m tests.benchmarks.boosting [--huge] [--adult adult.data] [--letter letter-recognition.data]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import (
    GDCLI,
    compare,
    finish,
    medians,
    report,
    run,
    script,
    table_file,
)

parser = argparse.ArgumentParser()
parser.add_argument("--huge", action="store_true", help="also 10,000,000 rows: 2.7 GB on disk")
parser.add_argument("--adult", type=Path, help="UCI's adult.data")
parser.add_argument("--letter", type=Path, help="UCI's letter-recognition.data")
options = parser.parse_args()


def boost(path, *flags):
    return [GDCLI, "boost", path, "--rounds", "200", *flags]


small, million = table_file("classes", 100_000), table_file("classes", 1_000_000)
run(boost(small))  # fills the kernel cache
fits = (script("peers", name, million) for name in ("gdcli_fit", "lightgbm_fit"))
ours, theirs = medians(*fits, repeats=5, timed_inside=True)
report("1,000,000 x 28 / LightGBM: fit alone", ours.seconds, theirs.seconds, bar=0.5)
compare(
    "1,000,000 x 28 / LightGBM script",
    boost(million),
    script("peers", "lightgbm_script", million),
    0.45,
    0.6,
    5,
)
compare("1,000,000 rows / 100,000", boost(million), boost(small), 12, 12)
compare("100,000 rows with --cv 5 / without", boost(small, "--cv", 5), boost(small))
if options.huge:
    compare(
        "10,000,000 rows / 1,000,000",
        boost(table_file("classes", 10_000_000)),
        boost(million),
        12,
        12,
    )
wide = table_file("classes", 10_000, 2000)
compare("10,000 x 2,000 / LightGBM script", boost(wide), script("peers", "lightgbm_script", wide))
untidy = table_file("untidy", 1_000_000, 9)
cleaned = script("peers", "lightgbm_after_cleaning", untidy)
compare("1,000,000 x 9, untidy / LightGBM script", boost(untidy), cleaned, 1, 1.5)
if options.letter:
    path = options.letter.resolve()
    peer = script("peers", "lightgbm_script", path, 0, "no-header")
    compare("Letter / LightGBM script", boost(path, "--target", 1), peer)
if options.adult:
    path = options.adult.resolve()
    peer = script("peers", "lightgbm_script", path, -1, "no-header")
    with tempfile.TemporaryDirectory() as cache:
        ours = ["env", f"NUMBA_CACHE_DIR={cache}", *boost(path)]
        compare("Adult, with nothing compiled / LightGBM script", ours, peer, 1.4, repeats=9)
        if any(Path(cache).iterdir()):
            sys.exit("Adult was compiled in the first run, which the median hides.")
finish()
