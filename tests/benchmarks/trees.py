"""Trees and --auto against LightGBM at the same depths, on the same threads.

python -m tests.benchmarks.trees [--adult adult.data] [--letter letter-recognition.data]
"""

import argparse
import tempfile
from pathlib import Path

from tests.benchmarks.harness import GDCLI, compare, finish, run, script, table_file

parser = argparse.ArgumentParser()
parser.add_argument("--adult", type=Path, help="UCI's adult.data")
parser.add_argument("--letter", type=Path, help="UCI's letter-recognition.data")
options = parser.parse_args()


def trees(path, *flags):
    return [GDCLI, "boost", path, "--rounds", "200", "--depth", "4", *flags]


million = table_file("classes", 1_000_000)
run([GDCLI, "boost", table_file("classes", 10_000), "--auto"])  # fills the kernel cache
peer = script("peers", "lightgbm_script", million, -1, "header", 4)
compare("1,000,000 x 28, depth 4 / LightGBM script", trees(million), peer, 1, 1)
with tempfile.TemporaryDirectory() as folder:
    saving = trees(million, "--save", Path(folder, "model.json"))
    compare("With --save, which fits probabilities / without", saving, trees(million), 1.5)
# On tables of their size, --auto runs only so many of its five folds.
for path, target, folds in ((options.adult, 14, 2), (options.letter, 0, 3)):
    if path:
        ours = [GDCLI, "boost", path.resolve(), "--target", target + 1, "--auto"]
        for count in (folds, 5):
            peer = script("peers", "lightgbm_search", path.resolve(), target, "no-header", count)
            compare(f"{path.name}, --auto / lightgbm.cv on {count} folds", ours, peer, repeats=1)
finish()
