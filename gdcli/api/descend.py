"""`gdcli.descend`."""

from gdcli.data.options import ReadOptions
from gdcli.descent.experiment import Experiment
from gdcli.descent.options import DescentOptions
from gdcli.descent.problem.definition import read_formula
from gdcli.descent.problem.start import merged
from gdcli.errors import Notify


def set_up(
    expression: str, data: str | None, options: DescentOptions, reading: ReadOptions, notify: Notify
) -> Experiment:
    """Read the expression and its table. No epoch is run yet."""
    options.settings(has_data=data is not None)  # so that a bad option is refused before the wait
    start = merged(options.starts().values())
    if data is None:
        return Experiment(read_formula(expression, start), options, notify)
    from gdcli.data.sources.table_file import open_table
    from gdcli.descent.problem.binding import bind_formula

    formula = bind_formula(expression, start, open_table(data, reading, notify), notify)
    return Experiment(formula, options, notify)
