"""The article's y. Two classes share one vote; more classes have a vote each."""

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.dataset import Dataset

Signs = NDArray[np.int8]  # +1 or -1 for each row and vote


def class_signs(data: Dataset) -> Signs:
    voted_on = [1] if len(data.classes) == 2 else range(len(data.classes))
    return np.where(data.labels[:, None] == np.array(voted_on), np.int8(1), np.int8(-1))


def vote_shares(signs: Signs) -> NDArray[np.int8]:
    """Of many classes, a row's own starts with as much weight as all the others together."""
    return (signs > 0) * np.int8(max(signs.shape[1] - 2, 0)) + np.int8(1)
