"""Where a table starts, and what its columns are called, judged from the file's first lines."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, dropwhile, takewhile, zip_longest

from gdcli.data.likeness import Sample, has_figure, is_figure
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.text import missing_tokens
from gdcli.errors import DataError, shorten

FIRST_LINES = 200  # the layout is decided from this many
MAX_COLUMNS = 100_000
MAX_CELL = 1_000_000

_MOST_SUBHEADINGS = 4
_FEWEST_SURE_NUMBERS = 5  # a row of data may well read 1, 2, 3, but hardly counts further
_MOST_REPEATS = 0.05  # of the rows; if more are like the first, they are not a header again
_SURVEY_WORDS = {"Response", "Open-Ended Response"}  # SurveyMonkey has one under each question


@dataclass(frozen=True, eq=False)
class Line:
    """A line of text or a row of a sheet, split into cells."""

    cells: list[str]  # without the spaces around them
    start: int  # lines above it
    end: int  # lines above the next one, as a quoted cell may span several
    text: str  # as the user would know it, for messages

    @cached_property
    def reach(self) -> int:
        return reach_of(self.cells)

    @cached_property
    def has_figure(self) -> bool:
        return has_figure(self.cells)

    @cached_property
    def starts_with_figure(self) -> bool:
        return is_figure(next(filter(None, self.cells), ""))

    @property
    def is_setting(self) -> bool:
        """As `Gain: 4` or `Gain = 4` is, between spaces."""
        is_named = [cell == "=" or cell.endswith(":") for cell in self.cells[: self.reach]]
        return any(is_named) and not is_named[-1]

    @property
    def is_comment(self) -> bool:
        """A # with no space after it may start a colour or a ticket's number instead."""
        return self.cells[0] == "#" or self.cells[0].startswith(("# ", "#\t", "##"))


@dataclass(frozen=True)
class Layout:
    headings: list[str]  # as in the file: "" where a column has no name
    has_header: bool
    delimiter: str = ""  # only text has one
    data_start: int = 0  # lines above the first row of data
    titles: Sequence[Line] = ()  # what was skipped above the header
    subheadings: Sequence[Line] = ()  # and under it
    cells_per_line: int = 0  # more than the headings if lines end in a separator

    @property
    def names(self) -> list[str]:
        """Unnamed columns are x1, x2 and so on by position. A second `size` is `size_2`."""
        taken = {heading.casefold() for heading in self.headings}
        uses: dict[str, int] = {}
        names = []
        for place, heading in enumerate(self.headings, 1):
            name = heading or (f"x{place}" if f"x{place}" not in taken else f"column_{place}")
            if heading and heading in uses:
                while name.casefold() in taken:
                    uses[heading] += 1
                    name = f"{heading}_{uses[heading]}"
                taken.add(name.casefold())
            uses.setdefault(heading, 1)
            names.append(name)
        return names


def find_layout(
    lines: list[Line], delimiter: str, name: str, options: ReadOptions, expected: Expected
) -> Layout:
    """`lines` start below those that --skip names."""
    top = _Top([line for line in lines if any(line.cells)], delimiter, options, expected)
    # For a headerless model, a row of the right width is data however empty it is.
    widths = (expected.width, expected.width - 1) if expected.width and not expected.names else ()
    first = next((line for line in lines if any(line.cells) or len(line.cells) in widths), None)
    if first is None:
        raise DataError(f"{name} has no rows.")
    if options.skip is None and len(first.cells) not in widths:
        first = top.table_start()
    titles, below = [line for line in top.lines if line.start < first.start], top.below(first)

    def doubt(line: Line, what: str, hint: str) -> DataError:
        place = f"{name}, {'line' if delimiter else 'row'} {line.start + 1}"
        return DataError(f"{place}: '{shorten(line.text)}' could be {what} or a row of data.", hint)

    has_header = top.is_header(first) if options.header is None else options.header
    if has_header is None:
        raise doubt(first, "column names", "Say which with --header or --no-header.")
    subheadings = top.subheadings(first) if has_header else []
    below = below[len(subheadings) :]
    if has_header:
        if not expected.width and not options.keep_rows and top.numbers_the_columns(below):
            raise doubt(below[0], "column numbers", "Delete it, or give --keep-rows if it is data.")
        headings, data_start = top.headings(first, below), [first, *subheadings][-1].end
    else:
        width = usual_width([first, *below])
        reaches = (line.reach for line in [first, *below] if len(line.cells) == width)
        headings, data_start = [""] * (width if width in widths else max(1, *reaches)), first.start
    check_headings(headings, name)
    cells_per_line = max(usual_width(below), len(headings))
    return Layout(headings, has_header, delimiter, data_start, titles, subheadings, cells_per_line)


def check_headings(headings: Sequence[str], name: str) -> None:
    if not headings:
        raise DataError(f"{name} has no columns.")
    if len(headings) > MAX_COLUMNS:
        raise too_wide(name)
    if max(map(len, headings)) > MAX_CELL:
        raise DataError(f"{name} has a column name of more than the limit of 1 MB.")


def too_wide(name: str) -> DataError:
    return DataError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")


def reach_of(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1]), 0)


def usual_width(lines: Iterable[Line]) -> int:
    widths = Counter(len(line.cells) for line in lines)
    return max(widths, key=lambda width: (widths[width], width), default=0)


class _Top:
    """The first lines of a file that are not empty."""

    def __init__(
        self, lines: list[Line], delimiter: str, options: ReadOptions, expected: Expected
    ) -> None:
        self.lines, self._delimiter, self._options = lines, delimiter, options
        self._known = {name.casefold() for name in expected.names}
        self._had_no_header = bool(expected.width) and not expected.names
        self._tokens = missing_tokens(options.missing)
        # Under a blank line, unless every line has one.
        starts, ends = {line.start for line in lines}, {line.end for line in lines}
        self._block_starts = {n for n in lines if n.start not in ends and n.end in starts}
        self.below = cache(self._below)

    def table_start(self) -> Line:
        """The first line that is no title, unless settings follow, and then a table."""
        is_wide = any(len(line.cells) > 1 for line in self.lines if not line.is_comment)
        lines = dropwhile(lambda line: self._is_title(line, is_wide), self.lines)
        block = [next(lines, self.lines[-1])]
        for line in lines:
            if sum(above.starts_with_figure for above in block) > 1:
                break  # one may be the date of the export, but these are rows
            if self._is_start_below(block, line):
                if self._is_a_table(block, line):
                    break
                block = []
            block.append(line)
        return block[0]

    def _below(self, first: Line) -> list[Line]:
        """The lines of the table under `first`, as far as words follow a blank line."""
        below = [line for line in self.lines if line.start > first.start]
        for place, line in enumerate(below[2:], 2):
            if line in self._block_starts and not line.has_figure:
                below = below[:place]
                break
        # Where files were joined the header recurs, which must not make it look like data.
        others = [line for line in below if line.cells != first.cells]
        return others if len(below) - len(others) <= _MOST_REPEATS * len(below) else below

    def is_header(self, first: Line) -> bool | None:
        """A model knows its column names, or that it had none. None if there is no telling."""
        cells, sample = first.cells[: first.reach], self._sample(self.below(first))
        found = self._known.intersection(cell.casefold() for cell in cells)
        if found and (len(found) >= len(self._known) - 1 or not all(map(is_figure, found))):
            return True
        if self._had_no_header:
            return sample.is_clear_header(cells)
        return self._has_second_row(first) or sample.is_header(cells)

    def headings(self, header: Line, below: Sequence[Line]) -> list[str]:
        headings, width = self._without_hash(header), usual_width(below)
        if self._has_second_row(header):
            return _joined_headings(headings, self.below(header)[0].cells)
        # R's write.table gives its row names no heading. They are quoted, unless spaces separate.
        names = {line.cells[0] for line in below if not re.fullmatch(r"-?\d*\.\d+", line.cells[0])}
        if len(headings) == width - 1 and len(names) == len(below) > 1:
            may_name_rows = self._delimiter == " " or below[0].text.startswith('"')
            if may_name_rows and all(line.reach == width for line in below):
                return ["", *headings]
        if headings[width:] == ["Comment"]:  # LabVIEW names a column that it does not write
            return headings[:width]
        return headings[: max([reach_of(headings), *(line.reach for line in below)])]

    def subheadings(self, header: Line) -> list[Line]:
        """The rows under the header that hold no data: rulings, units and question wording."""
        below = self.below(header)
        first = below[:_MOST_SUBHEADINGS]
        # Further rows of units would hide that the columns hold numbers.
        wordy = len(list(takewhile(lambda line: not line.has_figure, first)))
        wordy %= _MOST_SUBHEADINGS  # unless the data has no figures either

        def is_subheading(place: int) -> bool:
            line = below[place]
            if _is_ruling(line) or (place == 0 and self._has_second_row(header)):
                return True
            return not self._options.keep_rows and (
                self._sample(below[max(wordy, place + 1) :]).is_described_by(line.cells)
                or (line.reach >= _FEWEST_SURE_NUMBERS and self.numbers_the_columns(below[place:]))
            )

        return [below[place] for place in takewhile(is_subheading, range(len(first)))]

    def numbers_the_columns(self, lines: Sequence[Line]) -> bool:
        """Whether the first reads 1, 2, 3, with one of those numbers over a column of words."""
        cells, sample = lines[0].cells[: lines[0].reach] if lines else [], self._sample(lines[1:])
        counts = len(cells) > 2 and all(cell == str(n) for n, cell in enumerate(cells, 1))
        return counts and any(map(sample.is_unlike, cells, range(len(cells))))

    def _is_title(self, line: Line, is_wide: bool) -> bool:
        first, below = line.cells[0], self.below(line)
        sample = self._sample(below)
        if line.is_comment or (first.startswith("#") and self._delimiter == " "):
            # np.savetxt puts its header behind a #, and a column of row numbers may be headed #.
            names = self._without_hash(line)
            is_full = len(names) == usual_width(below) and all(names)
            if not is_full or first.startswith("##") or below[0].is_comment:
                return True
            return bool(self._sample(below[1:]).is_header(below[0].cells))
        if first.startswith("#") and sample.is_word(first):  # such as #ff0000 or #1042
            return not line.reach <= usual_width(below) <= len(line.cells)
        is_alone = is_wide and line.reach == 1 and sample.is_word(first)
        return is_alone and first.casefold() not in self._known and not sample.recurs(first, 0)

    def _is_start_below(self, above: Sequence[Line], line: Line) -> bool:
        """Whether a table starts at `line`, and the lines above it cannot be its first rows."""
        has_marker = above[-1].reach == 1 < line.reach
        is_apart, is_spaced = has_marker or line in self._block_starts, self._delimiter == " "
        has_no_rows = not any(s.starts_with_figure for s in above)
        # A setting is a name and a value, so it is as wide as a table of two columns.
        has_settings = has_no_rows and any(
            (is_spaced and s.is_setting) or (line.reach == 2 and s.has_figure) for s in above
        )
        several = [s for s in above if s.reach > 1 and not s.is_comment]
        is_ragged = any(s.reach > len(line.cells) or len(s.cells) < line.reach for s in several)
        if has_no_rows and line.starts_with_figure:  # rows with no names above them
            nameless = len(line.cells) - len(self._without_hash((several or above)[-1]))
            is_unnamed = nameless not in ((0, 1) if is_spaced and len(several) < 2 else (0,))
            is_parted = is_apart or is_spaced or (is_ragged and len(above) > _MOST_SUBHEADINGS)
            if (is_unnamed and is_parted) or (has_settings and has_marker):
                return True
        is_like = any(s.reach == line.reach and all(s.cells[1 : s.reach]) for s in above)
        is_inside = is_like and not is_apart and not is_ragged
        if is_inside and not has_settings:
            return False
        below, names = self.below(line), self._without_hash(line)[: line.reach]
        if not below or not all(names[1:]) or len(names) < below[0].reach:
            return False
        if len(names) > usual_width(below) and (is_spaced or not is_apart):
            return False
        if is_inside and not below[0].starts_with_figure:
            return False
        return self._sample(below).is_clear_header(names) and not self._has_second_row(above[-1])

    def _is_a_table(self, lines: Sequence[Line], next_start: Line) -> bool:
        """Whether the lines look alike, and so are no settings, whose values are of every kind."""
        first, *rows = (line for line in lines if line.reach > 1 or line is lines[0])
        if not first.has_figure:  # a header may have units under it
            rows = list(dropwhile(lambda line: not line.has_figure, rows)) or rows
        width, sample = first.reach, self._sample(rows)
        if len(rows) < 2 or usual_width(rows) < width or any(row.reach > width for row in rows):
            return False
        if self._delimiter == " " and any(row.is_setting or row.reach < width for row in rows):
            return False
        if 1 < len({row.cells[0] for row in rows}) <= len(rows) / 2:
            return True  # a setting's name does not recur
        if 2 * sum(map(sample.is_mixed, range(1, width))) >= width - 1:
            return False
        if width > 2:
            return sample.is_header(first.cells[:width]) is not False
        # Names with a number each may be settings. They are, above measurements or more rows.
        below = self.below(next_start)
        return len(below) < len(lines) and not any(line.starts_with_figure for line in below)

    def _has_second_row(self, header: Line) -> bool:
        """Whether the next line names the parts of headings that span several columns.

        Two of three signs are needed: a part under no heading, one of SurveyMonkey's words, and
        nothing under the first heading, which is an identifier that no row of data lacks.
        """
        second, *rows = self.below(header) or [header]
        pairs = zip_longest(header.cells, second.cells[: second.reach])
        has_parts = any(part and not name for name, part in pairs)
        is_survey = not _SURVEY_WORDS.isdisjoint(second.cells)
        is_nameless = not second.cells[0] and all(line.cells[0] for line in [header, *rows])
        if header.has_figure or has_parts + is_survey + is_nameless < 2:
            return False
        cells = [header.cells[0], *second.cells[1:]]
        return not second.has_figure or bool(self._sample(rows).is_header(cells))

    def _without_hash(self, line: Line) -> list[str]:
        first, *others = line.cells
        if self._delimiter != " ":
            return [first.removeprefix("# "), *others]
        return [first.lstrip("#"), *others] if first.strip("#%") else others  # MATLAB's sign is %

    def _sample(self, lines: Sequence[Line]) -> Sample:
        return Sample([line.cells for line in lines], self._tokens)


def _is_ruling(line: Line) -> bool:
    """Markdown's dashes, a dash for each unit, or the (1) (2) (3) of a printed table."""
    cells = line.cells[: line.reach]
    numbered = len(cells) > 2 and all(cell == f"({n})" for n, cell in enumerate(cells, 1))
    dashes = ":?-+:?|" if len(cells) > 1 else ":?--[-+]*:?"
    return numbered or all(re.fullmatch(dashes, cell) for cell in cells)


def _joined_headings(headings: Sequence[str], parts: Sequence[str]) -> list[str]:
    """A heading that spans several columns is joined to each one's part: `Pets Cat`, `Pets Dog`."""
    width = max(reach_of(headings), reach_of(parts))
    headings, parts = [*headings, *[""] * width], [*parts, *[""] * width]
    spanning: Iterable[str] = accumulate(headings[:width], lambda left, name: name or left)
    is_alone = [headings[p] and (headings[p + 1] or not parts[p + 1]) for p in range(width)]
    return [h if is_alone[p] else f"{h} {parts[p]}".strip() for p, h in enumerate(spanning)]
