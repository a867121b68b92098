"""What the first lines of a table show when there is no metadata: its delimiter, its titles and its header."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import median_low
from typing import Literal

from fourleaf.values.inference import looks_typed

DELIMITERS = "\t;|,"  # the rarer in ordinary text, the earlier
_MOST_LINES = 200
_LONGEST_PREAMBLE = 12  # lines
_SNIFFED_CHARACTERS = 4096  # the sniffer's time grows faster than its input

Row = Sequence[str]


@dataclass(frozen=True)
class Head:
    names: tuple[str, ...]  # of the columns
    titles: int  # the rows above the header or, without one, above the first record
    has_header: bool

    @property
    def skipped(self) -> int:
        return self.titles + self.has_header

    @property
    def notes(self) -> list[str]:
        above = "the first line is" if self.titles == 1 else f"the first {self.titles} lines are"
        titles = [f"{above} taken for a title, and skipped"] * bool(self.titles)
        return titles + [f"line {self.titles + 1} looks like a record, not like a header"] * (not self.has_header)


def rows_of(text: str, delimiter: str, quote: str = '"') -> list[Row]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
    lines = io.StringIO(text.replace("\r\r\n", "\n"), newline="")  # one line break, to the splitter
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote or None, quoting=quoting)
    rows: list[Row] = []
    with suppress(csv.Error):  # a huge value: the rows before it must do
        rows.extend(islice(reader, _MOST_LINES))
    return rows


def delimiter_of(text: str, quote: str = '"') -> str:
    """The one that cuts the most lines alike. Titles mislead the sniffer, so it only chooses among equals."""

    def regularity(delimiter: str) -> tuple[int, int]:
        rows = rows_of(text, delimiter, quote)
        width = _usual_width(rows)
        return (sum(len(row) == width for row in rows), width) if width > 1 else (0, 0)

    scores = {delimiter: regularity(delimiter) for delimiter in DELIMITERS}
    best = [delimiter for delimiter, (count, _) in scores.items() if count and count == max(scores.values())[0]]
    if len(best) > 1:
        with suppress(csv.Error):
            # Where another mark fits as well as the comma, the commas are decimal ones, or prose.
            return csv.Sniffer().sniff(text[:_SNIFFED_CHARACTERS], "".join(best).replace(",", "")).delimiter
    if best:
        return best[0]
    first = text.lstrip().partition("\n")[0]  # lines of uneven length, or a single column
    return max(reversed(DELIMITERS), key=first.count)


def head_of(rows: Sequence[Row], skipped: int | None = None) -> Head | None:
    """None for a table with nothing in it. If it is known how many rows are `skipped`, the last is the header."""
    filled = [number for number, row in enumerate(rows) if any(map(str.strip, row))]
    if not filled or (skipped or 0) > len(rows):
        return None
    if skipped is not None:
        return _head(rows, skipped - 1, True) if skipped else _head(rows, 0, False)
    width = _usual_width(rows)
    start = next((number for number in filled if _is_full(rows[number], width)), filled[0])
    start = _below_preamble(rows, _above_side_notes(rows, start, width), width)
    if _is_one_column([rows[number] for number in filled], filled.index(start)) and start - 1 in filled:
        return _head(rows[: filled[0] + 1], filled[0], not _is_record(rows[filled[0]]))
    above = max((number for number in filled if number < start), default=None)
    is_record = _is_record(rows[start])
    if above is not None and not _is_record(rows[above]):
        # A header that is shorter than the records: they must be refused, rather than one of them be taken for it.
        is_long = sum(map(bool, rows[above])) * 2 > width
        if (is_record and above == start - 1) or (is_long and not _has_types(rows[start + 1 :])):
            while above and 1 < len(rows[above]) < width and _is_full(rows[above - 1], len(rows[above])):
                above -= 1  # the rows between are records that fit it
            return _head(rows, above, True)
    # With no header to tell them from, the rows above may as well be records.
    return _head(rows, filled[0], False) if is_record else _head(rows, start, True)


def _above_side_notes(rows: Sequence[Row], start: int, width: int) -> int:
    """Notes beside a table can make one of its records the first row that seems full."""
    if not _is_record(rows[start]) and _has_types(rows[start + 1 :]):
        return start
    usual = median_low(len(cells) for cells in map(_values, rows[max(start - 1, 0) :]) if cells)
    while start and len(rows[start - 1]) >= width and 1 < usual <= len(_values(rows[start - 1])):
        start -= 1
    return start


def _below_preamble(rows: Sequence[Row], start: int, width: int) -> int:
    """A narrow table's titles can seem full. A later row is its header if it stands apart, and heads typed columns."""
    if len(_values(rows[start])) == width and not _is_record(rows[start]):
        return start  # as good a header as any
    for later in range(start + 1, min(start + _LONGEST_PREAMBLE, (start + len(rows)) // 2 + 2, len(rows))):
        preamble, header, records = rows[start:later], rows[later], rows[later + 1 :]
        cells, cells_above = len(_values(header)), len(_values(preamble[-1]))
        is_apart = not cells_above or cells_above < cells - 1 or len(preamble[-1]) > len(header)
        if not is_apart or not 1 < cells == len(header) == width or _is_record(header) or not records:
            continue
        typed = _typed_columns(records) if _values(records[0]) else set()
        # Nothing that is passed over may be a record of this table, or of another.
        is_table = _typed_columns(preamble[1:]) or any(typed <= _typed_columns([row]) for row in preamble)
        return start if is_table else later
    return start


def _is_one_column(rows: Sequence[Row], start: int) -> bool:
    """Whether the rows above `start` are no title, but the top of a list in which some values hold the delimiter."""
    if not start or any(_values(row[1:]) for row in rows[:start]):
        return False
    header, *records = wide = [row for row in rows if len(row) > len(rows[0]) or _values(row[1:])] or [rows[start]]
    if _is_record(header):
        return True
    if _typed_columns(records):
        return False
    is_prose = len(header) == 2 and all(row[1].startswith(" ") for row in wide)
    has_gaps = any(len(row) == 1 for row in rows[start : start + len(wide)])
    recurs = len(header) == 2 and any(set(header) & set(row) - {""} for row in records if row != header)
    return is_prose or has_gaps or recurs or start > len(wide)


def _head(rows: Sequence[Row], start: int, has_header: bool) -> Head:
    given, width = rows[start] if has_header else [], _usual_width(rows)
    if not has_header or (len(given) == width - 1 > 0 and not any(_values(row[len(given) :]) for row in rows[start:])):
        given = [*given, *[""] * (width - len(given))]  # some programs end each record with a delimiter
    names = (name.strip() or f"field{number}" for number, name in enumerate(given or [""], 1))
    return Head(tuple(names), start, has_header)


def _usual_width(rows: Sequence[Row]) -> int:
    """Of the last half, which titles do not reach; of two that are as common, the greater."""
    widths = [len(row) for row in rows if any(map(str.strip, row))]
    counts = Counter(widths[len(widths) // 2 :])
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _is_full(row: Row, width: int) -> bool:
    """A spreadsheet pads a title with empty cells, while a header may leave its first cell empty."""
    return len(row) >= width and sum(bool(cell.strip()) for cell in row[1:]) * 2 + 1 >= width


def _values(row: Row) -> Row:
    return [cell for cell in row if cell.strip()]


def _has_types(rows: Sequence[Row]) -> bool:
    return any(looks_typed(cell) for row in rows[:9] for cell in row)


def _typed_columns(rows: Sequence[Row]) -> set[int]:
    columns = enumerate(map(_values, zip_longest(*rows, fillvalue="")))
    return {number for number, cells in columns if cells and all(map(looks_typed, cells))}


def _is_record(row: Row) -> bool:
    typed = [cell.strip() for cell in row if looks_typed(cell) or cell.strip().isdecimal()]
    years = [int(cell) for cell in typed if len(cell) == 4 and cell.isdecimal() and "1900" <= cell < "2100"]
    are_headings = len(years) == len(typed) > 1 and years == list(range(years[0], years[0] + len(years)))
    return bool(typed) and not are_headings
