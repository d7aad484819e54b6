import math

import numpy as np
import pytest

from gdcli.boosting.model import Calibration, decide


def test_two_classes_get_the_logistic_function_of_the_scaled_score():
    shares = Calibration(0.5).probabilities(np.array([[2.0], [0.0], [-4000.0]]))
    logistic = 1 / (1 + math.exp(-1))
    assert shares == pytest.approx(np.array([[1 - logistic, logistic], [0.5, 0.5], [1, 0]]))


def test_more_classes_get_the_softmax():
    scores = np.log([[1.0, 2, 5], [1, 1, 1]]) / 3 + [[0], [9000]]
    expected = np.array([[1 / 8, 2 / 8, 5 / 8], [1 / 3] * 3])
    assert Calibration(3).probabilities(scores) == pytest.approx(expected)


def test_the_other_classes_share_what_the_cap_leaves():
    capped = Calibration(1, cap=0.8)
    scores = np.array([[0, math.log(3), 5000], [0, 0, math.log(2)]])
    expected = np.array([[0.05, 0.15, 0.8], [0.25, 0.25, 0.5]])
    assert capped.probabilities(scores) == pytest.approx(expected)
    assert capped.probabilities(np.array([[-9.0]])) == pytest.approx(np.array([[0.8, 0.2]]))


@pytest.mark.parametrize("cutoff", [None, 0.05, 0.3, 0.5, 0.9, 0.95])
def test_a_cutoff_is_a_least_score(cutoff):
    calibration, scores = Calibration(0.7, cap=0.9), np.arange(-50, 51)[:, None] / 7
    positive = decide(scores, 1, calibration, cutoff)
    assert (positive == (scores[:, 0] >= calibration.least_positive_score(cutoff))).all()
    assert (positive == (calibration.probabilities(scores)[:, 1] >= (cutoff or 0.5))).all()
