import pytest

from gdcli.data.matching import UNSEEN, Vocabulary

MATCHES = {
    "spaces for hyphens": (["Month-to-month", "One year"], "month to MONTH", "Month-to-month"),
    "underscores": (["Month-to-month", "One year"], "one_year", "One year"),
    "words run together": (["Month-to-month", "One year"], "OneYear", "One year"),
    "a range": (["18-25", "26-40"], "18 - 25", "18-25"),
    "two numbers are not one": (["1-2", "x"], "12", None),
    "a sign is no gap": (["temp 5", "x"], "temp -5", None),
    "nor is a grade's minus": (["A", "B"], "A-", None),
    "an exact match beats a loose one": (["re-sign", "resign"], "Resign", "resign"),
    "two candidates are none": (["re-sign", "resign"], "re sign", None),
    "1 for True": (["False", "True"], "1.0", "True"),
    "true for t": (["f", "t"], "true", "t"),
    "N for no": (["yes", "no"], "N", "no"),
    "F beside M is no falsehood": (["F", "M"], "false", None),
    "no for 0": (["0", "1"], "NO", "0"),
    "False for no": (["Yes", "No"], "false", "No"),
    "not among three values": (["Yes", "No", "Maybe"], "1", None),
    "not beside another word": (["Yes", "Maybe"], "1", None),
    "not if both mean yes": (["Yes", "1"], "true", None),
}


@pytest.mark.parametrize(("values", "spelling", "meant"), MATCHES.values(), ids=MATCHES)
def test_a_spelling_is_the_one_value_that_it_can_be(values, spelling, meant):
    [place] = Vocabulary(values, verbatim=False).find([spelling])
    assert place == (values.index(meant) if meant else UNSEEN)


def test_exact_matching_ignores_only_what_training_ignores():
    values, spellings = ["One year", "no"], ["One year", "ONE YEAR", "one_year"]
    assert Vocabulary(values, False, rules=1).find(spellings).tolist() == [0, 0, UNSEEN]
    assert Vocabulary(values, verbatim=True).find(spellings).tolist() == [0, UNSEEN, UNSEEN]


def test_a_model_of_format_2_takes_no_letter_for_a_truth():
    assert Vocabulary(["no", "yes"], False, rules=2).find(["t", "true"]).tolist() == [UNSEEN, 1]
