"""What a column's cells mean: numbers, dates or text. A doubt is refused, never guessed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import DAY, Floats, Form, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.options import MARKS, NO_DELIMITER
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.arrays import as_mask, matches
from gdcli.data.values.dates import Dates, shaped_like_dates
from gdcli.data.values.labels import merge_spellings
from gdcli.data.values.missing import missing_tokens, without_missing
from gdcli.data.values.numbers import Numbers
from gdcli.errors import DataError, Notify, listing, shorten
from gdcli.parallel import computed_once

_MOST_STRAYS = 0.05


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

    @computed_once
    def numbers(self) -> Numbers:
        return Numbers(self.distinct)

    @computed_once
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

    @computed_once
    def mark(self) -> str:
        """The decimal mark that a number column proves, or "" if it proves none."""
        return self._commonest_mark if self.kind == "number" else ""

    @property
    def needs_a_mark(self) -> bool:
        return self.kind == "number" and not self.mark and bool(self.numbers.marked.any())

    def as_labels(self, notify: Notify) -> TextColumn:
        if self.kind == "number":
            self._refuse(~self.numbers.readable, "is not a number", _stray_hint(None))
        return self.as_text(False, notify)

    def as_text(self, verbatim: bool, notify: Notify) -> TextColumn:
        column, merged = merge_spellings(self.name, self.distinct, self.codes, verbatim)
        if merged:
            pairs = listing(
                [f"'{shorten(old, 24)}' as '{shorten(new, 24)}'" for old, new in merged], 4
            )
            notify(f"Column '{self.name}': read {pairs}. --text keeps spellings apart.")
        return column

    def mention_lookalikes(self, notify: Notify) -> None:
        """Say why a column that looks ordered was read as text."""
        sample, counts = self.distinct[:1000], self._counts[:1000]
        if 2 * counts[matches(sample, "[0-9]")].sum() < counts.sum():
            return
        ordered = Numbers(sample).readable | shaped_like_dates(sample)
        measured = matches(sample, r"^[-+]?[0-9.,]+ ?[^\d\s]{1,6}$") & (len(sample) > 10)
        if 2 * counts[ordered | measured].sum() >= counts.sum():
            example = shorten(sample[int(np.argmax(counts * ~ordered))].as_py())
            notify(
                f"Column '{self.name}' is read as text, because many cells, such as '{example}', "
                "are neither numbers nor dates. Take units out, or give --missing for 'no value'."
            )

    def as_numbers(
        self, usual_mark: str | None, expected: Form | None, notify: Notify
    ) -> NumberColumn:
        """`usual_mark` is what the other columns prove."""
        self._refuse(~self.numbers.readable, "is not a number", _stray_hint(expected))
        mark = self._file.options.decimal or self._commonest_mark or usual_mark
        if (
            not self._file.options.decimal
            and not self._commonest_mark
            and self.numbers.marked.any()
        ):
            mark = self._settle_mark(usual_mark, expected or Form(), notify)
        values = self.numbers.values(mark or ".")
        self._refuse(
            np.isnan(values),
            f"does not fit the decimal mark '{mark}' of the rest",
            "Write the column in one way, and name its mark with --decimal.",
        )
        self._refuse(np.isinf(values), "is too large a number", _stray_hint(expected))
        form = replace(self._unit(values, expected), decimal=mark)
        return NumberColumn(self.name, self._spread(values), form)

    def rough_numbers(self) -> Floats:
        """A first look that refuses nothing: NaN for any stray."""
        return self._spread(self.numbers.values(self._file.options.decimal or self.mark or "."))

    def as_dates(self, expected: Form | None = None) -> NumberColumn:
        dates = self._dates
        order = self._date_order(expected.date_order if expected else None)
        values = dates.values(order or "dmy")
        scale = expected.scale if expected else dates.scale
        wrong = np.isnan(values) | (dates.has_day == (scale == "time"))
        self._refuse(
            wrong, "is not a time" if scale == "time" else "is not a date", _stray_hint(expected)
        )
        whole_days = values // DAY * DAY if scale == "date" else values
        return NumberColumn(self.name, self._spread(whole_days), Form(scale, date_order=order))

    @computed_once
    def _commonest_mark(self) -> str:
        proofs = {mark: self._count(self.numbers.proving(mark)) for mark in MARKS}
        return max(MARKS, key=lambda mark: proofs[mark]) if any(proofs.values()) else ""

    def _settle_mark(self, usual_mark: str | None, trained: Form, notify: Notify) -> str:
        """For a column whose every mark, as in 1.200, could be decimal or mark thousands."""
        commas, delimiter = matches(self.distinct, ",[0-9]"), self._file.layout.delimiter
        if trained.prefix == "Rp" or matches(self.numbers.prefixes, "Rp|IDR").any():
            return "." if commas.any() else ","  # rupiah never have three decimals
        saved_alike = delimiter in (self._file.expected.delimiter, NO_DELIMITER)
        if trained.decimal and saved_alike and not usual_mark:
            return trained.decimal
        mark = usual_mark or "."
        disputed = trained.decimal not in (None, mark) and (saved_alike or not usual_mark)
        if disputed or (not usual_mark and commas.any() and delimiter != ","):
            hint = "Say which mark is decimal: --decimal , or --decimal ."
            self._refuse(self.numbers.marked, "may have a decimal mark or a thousands mark", hint)
        if not usual_mark and delimiter == ";":
            notify(f"Column '{self.name}': read points as decimal. For thousands, give --decimal ,")
        return mark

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
            "Write the whole column in one unit." + " Or read it with --text." * (not expected),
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

    @computed_once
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
        return self._is_nearly_all(matches(first, "[0-9]|-$")) and self._is_nearly_all(test(first))

    def _spread(self, values: Floats) -> Floats:
        return np.append(values, np.nan)[self.codes]

    def _refuse(self, bad: Mask, problem: str, hint: str) -> None:
        if bad.any():
            row = np.append(bad, False)[self.codes].argmax()
            cell = shorten(self.distinct[int(self.codes[row])].as_py())
            raise DataError(
                f"{self._file.locate(self._lines[row], self.name)}: '{cell}' {problem}.", hint
            )


def _stray_hint(expected: Form | None) -> str:
    """A column that must be numbers cannot be read as text instead."""
    hint = "Mend it, or give --missing if it means 'no value'"
    return f"{hint}." if expected else f"{hint}, or --text for a column of codes."
