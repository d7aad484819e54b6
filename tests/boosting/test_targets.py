"""Whether a target of numbers holds classes or a quantity."""

import pytest

import gdcli

TARGETS = {
    "two rows": ("y", [-1, 1], True),
    "two fractions": ("y", [0.5, 1.5], True),
    "a short run with a repeat": ("y", [1, 1, 2, 2, 3], True),
    "months": ("y", [*range(1, 13)] * 2, True),
    "status codes": ("y", [200, 404, 500] * 2, True),
    "doses": ("y", [0.5, 1, 2] * 3, True),
    "letters by number": ("Label", [*range(26)] * 2, True),
    "rents": ("y", [1160, 1200, 1280, 1450, 2000], False),
    "a run that never repeats": ("y", [1, 2, 3], False),
    "gaps are no repeats": ("y", [1, 2, 3, *[float("nan")] * 3], False),
    "more labels than the limit": ("label", [*range(101)] * 3, False),
    "marks with one tie": ("y", [52, 55, 55, 61, 70], False),
    "thirteen counts": ("y", [*range(13)] * 5, False),
    "eleven with gaps": ("y", [*range(0, 22, 2)] * 5, False),
    "lengths that repeat": ("y", [20.1, 20.4, 20.7] * 5, False),
    "scores called a label": ("label", [0.1, 0.4, 0.7] * 5, False),
}


@pytest.mark.filterwarnings("ignore:.*empty rows")
@pytest.mark.parametrize(("name", "values", "are_classes"), TARGETS.values(), ids=TARGETS)
def test_numbers_are_classes_only_as_codes_or_ratings(name, values, are_classes):
    trained = gdcli.boost({"x": [v + 0.25 for v in values], name: values}, rounds=1)
    assert len(trained.model.classes) == len(set(values)) * are_classes
