"""What a column's cells mean: numbers, dates or text. A doubt is refused, never guessed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.arrays import as_mask, matches
from gdcli.data.columns import DAY, Floats, Form, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.dates import Dates, shaped_like_dates
from gdcli.data.files import TableFile
from gdcli.data.labels import merge_spellings
from gdcli.data.missing import missing_tokens, without_missing
from gdcli.data.numbers import MARKS, Numbers
from gdcli.errors import DataError, Notify, listing, shorten

_MOST_STRAYS = 0.05
_STRAY_HINT = "Mend it, or give --missing if it means 'no value', or --text for a column of codes."


class Cells:
    """One column's cells. Each distinct cell is read once."""

    def __init__(
        self, file: TableFile, place: int, cells: pa.ChunkedArray, lines: Integers
    ) -> None:
        self.name = file.names[place]
        self._file = file
        self._lines = lines
        present = without_missing(cells, missing_tokens(file.options.missing))
        encoded = pc.dictionary_encode(present).combine_chunks()
        self.distinct = encoded.dictionary
        self.codes: Integers = encoded.indices.fill_null(-1).to_numpy()
        self._counts = np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    @cached_property
    def numbers(self) -> Numbers:
        return Numbers(self.distinct)

    @cached_property
    def kind(self) -> str:
        """number, date or text. A few strays do not make text: they are refused when read."""
        if self._may_be(lambda cells: Numbers(cells).readable) and self._is_nearly_all(
            self.numbers.readable
        ):
            return "number"
        if not self._may_be(shaped_like_dates):
            return "text"
        real = (self._is_nearly_all(~np.isnan(self._dates.values(o))) for o in self._dates.orders)
        return "date" if any(real) else "text"

    @cached_property
    def proven_mark(self) -> str | None:
        """The decimal mark that most cells prove."""
        proofs = {mark: self._count(self.numbers.proving(mark)) for mark in MARKS}
        return max(MARKS, key=lambda mark: proofs[mark]) if any(proofs.values()) else None

    def as_text(self, verbatim: bool, notify: Notify) -> TextColumn:
        column, merged = merge_spellings(self.name, self.distinct, self.codes, verbatim)
        if merged:
            pairs = listing(
                [f"'{shorten(old, 24)}' as '{shorten(new, 24)}'" for old, new in merged], 4
            )
            notify(f"Column '{self.name}': read {pairs}. --text keeps spellings apart.")
        return column

    def mention_numbers(self, notify: Notify) -> None:
        """Say why a column that is mostly numbers was read as text."""
        total = self._counts.sum()
        if 2 * self._count(matches(self.distinct, r"^\W*[0-9]")) < total:
            return
        if 2 * self._count(self.numbers.readable) >= total:
            stray = self.distinct[int(np.argmax(self._counts * ~self.numbers.readable))].as_py()
            notify(
                f"Column '{self.name}' is read as text, because many cells, such as "
                f"'{shorten(stray)}', are not numbers. If they mean 'no value', give --missing."
            )

    def as_numbers(self, usual_mark: str | None, expected: Form | None = None) -> NumberColumn:
        """`usual_mark` is what the other columns prove."""
        self.refuse_strays()
        mark = self._decimal_mark(usual_mark)
        values = self.numbers.values(mark)
        self._refuse(
            np.isnan(values),
            f"does not fit the decimal mark '{mark}' of the rest",
            "Write the column in one way, and name its mark with --decimal.",
        )
        self._refuse(np.isinf(values), "is too large a number", _STRAY_HINT)
        form = replace(
            self._unit(values, expected), decimal=mark if self.numbers.marked.any() else None
        )
        return NumberColumn(self.name, self._spread(values), form)

    def rough_numbers(self) -> Floats:
        """A first look that refuses nothing: NaN for any stray."""
        return self._spread(
            self.numbers.values(self._file.options.decimal or self.proven_mark or ".")
        )

    def refuse_strays(self) -> None:
        self._refuse(~self.numbers.readable, "is not a number", _STRAY_HINT)

    def as_dates(self, expected: Form | None = None) -> NumberColumn:
        dates = self._dates
        order = self._date_order(expected.date_order if expected else None)
        values = dates.values(order or "dmy")
        scale = expected.scale if expected else dates.scale
        wrong = np.isnan(values) | (dates.has_day == (scale == "time"))
        self._refuse(wrong, "is not a time" if scale == "time" else "is not a date", _STRAY_HINT)
        whole_days = values // DAY * DAY if scale == "date" else values
        return NumberColumn(self.name, self._spread(whole_days), Form(scale, date_order=order))

    def _decimal_mark(self, usual_mark: str | None) -> str:
        if mark := self._file.options.decimal or self.proven_mark:
            return mark
        commas = matches(self.distinct, ",[0-9]")
        if matches(self.numbers.prefixes, "Rp|IDR").any():  # rupiah never have three decimals
            return "." if commas.any() else ","
        if not usual_mark and self._file.layout.delimiter != ",":
            self._refuse(
                commas,
                "may have a decimal comma or a thousands comma",
                "Say which mark is decimal: --decimal , or --decimal .",
            )
        return usual_mark or "."

    def _unit(self, values: Floats, expected: Form | None) -> Form:
        prefixes, suffixes = self.numbers.prefixes, self.numbers.suffixes
        units = pc.binary_join_element_wise(prefixes, suffixes, "")
        bare = as_mask(pc.equal(units, ""))
        form = expected or Form()
        if not bare.all() and not (expected and (form.prefix or form.suffix)):
            usual = int(np.argmax(self._counts * ~bare))
            found = Form(prefix=prefixes[usual].as_py(), suffix=suffixes[usual].as_py())
            form = form if expected and found.suffix == "%" else found
        unit = form.prefix + form.suffix
        # $5 may be typed as 5, but 0.45 beside 45% may mean either.
        fits = as_mask(pc.equal(units, unit)) | (bare & ((values == 0) | (unit != "%")))
        self._refuse(
            ~fits,
            f"is not in the column's unit ({unit or 'none'})",
            "Write the whole column in one unit, or read it with --text.",
        )
        return form

    def _date_order(self, usual_order: str | None) -> str | None:
        dates = self._dates
        if self._file.options.date_order or not dates.needs_order.any():
            return self._file.options.date_order
        readings = {order: dates.values(order) for order in dates.orders}
        misfits = {order: self._count(np.isnan(values)) for order, values in readings.items()}
        best, *rivals = [order for order in misfits if misfits[order] == min(misfits.values())]
        if usual_order in (best, *rivals):
            return usual_order
        for rival in rivals:
            self._refuse(
                np.abs(readings[best] - readings[rival]) > 0,
                "is a date whose day and month cannot be told apart",
                f"Give --date-order {best} or --date-order {rival}.",
            )
        return None if rivals else best

    @cached_property
    def _dates(self) -> Dates:
        return Dates(self.distinct)

    def _count(self, chosen: Mask) -> int:
        return int(self._counts[chosen].sum())

    def _is_nearly_all(self, good: Mask) -> bool:
        """Cells past the end of `good` count as good."""
        total, strays = self._counts.sum(), self._counts[: len(good)][~good].sum()
        return bool(strays <= _MOST_STRAYS * total or (strays == 1 and total >= 3))

    def _may_be(self, test: Callable[[pa.Array], Mask]) -> bool:
        """A tenth of the cells can rule a kind out, which spares the rest the long patterns."""
        first = self.distinct[: len(self.distinct) // 10 + 100]
        return self._is_nearly_all(matches(first, "[0-9]")) and self._is_nearly_all(test(first))

    def _spread(self, values: Floats) -> Floats:
        return np.append(values, np.nan)[self.codes]

    def _refuse(self, bad: Mask, problem: str, hint: str) -> None:
        if bad.any():
            row = np.append(bad, False)[self.codes].argmax()
            cell = shorten(self.distinct[int(self.codes[row])].as_py())
            raise DataError(
                f"{self._file.locate(self._lines[row], self.name)}: '{cell}' {problem}.", hint
            )
