"""200 rounds against LightGBM with 2 leaves, on the same threads.

python -m tests.benchmarks.boosting [--huge] [--adult adult.data] [--letter letter-recognition.data]
"""

import argparse
from pathlib import Path

from tests.benchmarks.harness import GDCLI, finish, medians, report, run, script, table_file

parser = argparse.ArgumentParser()
parser.add_argument("--huge", action="store_true", help="also 10,000,000 rows: 2.7 GB on disk")
parser.add_argument("--adult", type=Path, help="UCI's adult.data")
parser.add_argument("--letter", type=Path, help="UCI's letter-recognition.data")
options = parser.parse_args()


def boost(path, *flags):
    return [GDCLI, "boost", path, "--rounds", "200", *flags]


def compare(what, ours, peer, time_bar=None, memory_bar=None, repeats=3):
    first, second = medians(ours, peer, repeats=repeats)
    report(f"{what}: time", first.seconds, second.seconds, bar=time_bar)
    report(f"{what}: peak memory", first.mebibytes, second.mebibytes, "MiB", memory_bar)


small, million = table_file("classes", 100_000), table_file("classes", 1_000_000)
run(boost(small))  # fills the kernel cache
fits = (script("peers", name, million) for name in ("gdcli_fit", "lightgbm_fit"))
ours, theirs = medians(*fits, repeats=5, timed_inside=True)
report("1,000,000 x 28 / LightGBM: fit alone", ours.seconds, theirs.seconds, bar=0.5)
compare(
    "1,000,000 x 28 / LightGBM script",
    boost(million),
    script("peers", "lightgbm_script", million),
    0.6,
    1,
    5,
)
compare("1,000,000 rows / 100,000", boost(million), boost(small), 12, 12)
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
compare("1,000,000 x 9, untidy / LightGBM script", boost(untidy), cleaned)
for path, target in ((options.adult, 14), (options.letter, 0)):
    if path:
        peer = script("peers", "lightgbm_script", path.resolve(), target, "no-header")
        compare(
            f"{path.name} / LightGBM script", boost(path.resolve(), "--target", target + 1), peer
        )
finish()
