"""Which rows are kept out of training."""

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.data.columns import Integers, Mask
from gdcli.errors import UsageError


def holdout_rows(data: Dataset, share: float, seed: int) -> Mask:
    """The same share of each class, but never a class's last row."""
    sizes = np.bincount(data.labels)
    counts = np.floor(sizes * share).astype(int)
    spare = np.flatnonzero(counts + 1 < sizes)
    by_remainder = spare[np.argsort((counts - sizes * share)[spare], kind="stable")]
    counts[by_remainder[: max(0, round(len(data) * share) - counts.sum())]] += 1
    if not counts.any():
        message = f"--holdout {share:g} of {len(data):,} rows leaves no row to test on."
        raise UsageError(message, "Give a larger share.")
    order = _shuffled_by_class(data, seed)
    rank_in_class = np.arange(len(data)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held_out = np.zeros(len(data), bool)
    held_out[order] = rank_in_class < np.repeat(counts, sizes)
    return held_out


def fold_numbers(data: Dataset, folds: int, seed: int) -> Integers:
    """Deal each class out over the folds, like cards."""
    if folds > len(data):
        raise UsageError(
            f"--cv {folds} needs at least that many rows, and there are {len(data):,}."
        )
    numbers = np.empty(len(data), int)
    numbers[_shuffled_by_class(data, seed)] = np.arange(len(data)) % folds
    return numbers


def _shuffled_by_class(data: Dataset, seed: int) -> Integers:
    shuffled = np.random.default_rng(seed).permutation(len(data))
    return shuffled[np.argsort(data.labels[shuffled], kind="stable")]
