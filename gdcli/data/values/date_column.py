"""Cells as a column of dates or times, with one order of day and month."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from gdcli.data.columns import DAY, Form, NumberColumn
from gdcli.data.values.cells import Cells
from gdcli.data.values.dates import Dates


def date_column(cells: Cells, trained: Form | None) -> NumberColumn:
    cells = cells.as_values
    dates = Dates(cells.distinct, trained.first_year) if trained else cells.dates
    form = trained or Form(dates.scale)
    order = cells.file.options.date_order or form.date_order or _order(cells, dates, bool(trained))
    values = dates.values(order or "dmy")
    if (wrong := np.isnan(values) | (dates.has_day == (form.scale == "time"))).any():
        if order and (trained or cells.file.options.date_order):
            _refuse_other_orders(cells, dates, order)
        problem = "is not a time" if form.scale == "time" else "is not a date"
        cells.refuse_strays(wrong, problem, trained)
    values = values // DAY * DAY if form.scale == "date" else values
    return NumberColumn(cells.name, cells.spread(values), replace(form, date_order=order))


def _order(cells: Cells, dates: Dates, each_alone: bool) -> str | None:
    """The order that fits the most cells, or None if it makes no difference.

    For a model, each cell must settle its order alone, or its answer would depend on other rows.
    """
    if not dates.needs_order.any():
        return None
    misfits = {order: cells.count(np.isnan(dates.values(order))) for order in dates.orders}
    best = [order for order, count in misfits.items() if count == min(misfits.values())]
    for one, other in combinations(dates.orders if each_alone else best, 2):
        cells.refuse(
            np.abs(dates.values(one) - dates.values(other)) > 0,
            "is a date whose day and month cannot be told apart",
            f"Give --date-order {one} or --date-order {other}.",
        )
    return best[0] if len(best) == 1 or (each_alone and misfits[best[0]]) else None


def _refuse_other_orders(cells: Cells, dates: Dates, order: str) -> None:
    for other in dates.orders:
        cells.refuse(
            np.isnan(dates.values(order)) & ~np.isnan(dates.values(other)),
            f"is not a date in the column's order, {order}",
            f"If the whole column is written that way, give --date-order {other}.",
        )
