"""The options that `descend` and `boost` share, for how a result is shown."""

from gdcli.checks import check_count

DEFAULT_EXPLAINED = 3
MAX_PRECISION = 17  # the digits of a float


def check_presentation(explain_steps: int | None, precision: int) -> None:
    check_count("--explain-steps", explain_steps, 1)
    check_count("--precision", precision, 0, MAX_PRECISION)


def steps_to_explain(explain: bool, explain_steps: int | None) -> int:
    return explain_steps or (DEFAULT_EXPLAINED if explain else 0)
