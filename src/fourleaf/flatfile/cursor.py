"""Reads a file one record at a time, each under a layout of its own."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from typing import Any

import polars as pl

from fourleaf.errors import FourleafError
from fourleaf.flatfile.batch import without_rows
from fourleaf.flatfile.buffers import Buffers
from fourleaf.flatfile.columns import Columns
from fourleaf.flatfile.cuts import HEAD_BYTES, Cut, Cutter
from fourleaf.flatfile.layout import Layout
from fourleaf.flatfile.splitter import START_BITS, TOO_MANY
from fourleaf.flatfile.stream import Text
from fourleaf.model.metadata import Field, FieldType
from fourleaf.model.settings import Defaults
from fourleaf.values.frames import to_values
from fourleaf.values.text import BLANKS, read_value

_AHEAD = HEAD_BYTES  # the fewest bytes in view, unless the file ends
_READ_AHEAD = 1 << 18  # bytes

Records = dict[int, tuple[Any, ...]]  # by the offset at which each starts: where it stops, and then its values
_NOTHING_AHEAD: tuple[int, Records] = 0, {}


class Cursor:
    def __init__(self, text: Text, block_bytes: int, kernels: Any = None) -> None:
        self._kernels = kernels
        self._ahead: dict[RecordParser, tuple[int, Records]] = {}  # up to which offset; and what was found
        self._text, self._block_bytes, self.buffers = text, block_bytes + 2 * _AHEAD, Buffers()
        self._data: mmap.mmap = self.buffers.take(0)
        self._at = self._end = 0
        self._is_last = False
        self.starts_line = True

    def peek(self, size: int = _AHEAD) -> bytes:
        if self._end - self._at < _AHEAD and not self._is_last:
            self._read_on()
        return self._data[self._at : min(self._at + size, self._end)]

    def view(self, size: int) -> tuple[mmap.mmap, int, int]:
        """As `peek`, without a copy: the memory, and where the text starts and ends in it."""
        self.peek(0)
        return self._data, self._at, min(self._at + size, self._end)

    def skip(self, size: int) -> None:
        self._at += size
        self.starts_line = self._data[self._at - 1] in b"\r\n" if size else self.starts_line

    def skip_records(self, layout: Layout, count: int) -> None:
        while count > 0 and self._cut(layout).rows:
            count -= 1

    def read(self, parser: RecordParser) -> list[Any] | None:
        """The values of the next record, or None at the end."""
        if self._kernels and parser.reads_ahead:
            until, records = self._ahead.get(parser, _NOTHING_AHEAD)
            if self._at >= until:
                until = min(self._at + _READ_AHEAD, self._end)
                cut = Cutter(parser.layout, self.buffers, self._kernels).cut(self._data, self._at, until, is_last=False)
                records = parser.plain_records(cut)
                self._ahead[parser] = until, records
                self.buffers.give_back(cut.memory)
            if found := records.get(self._at):
                self.skip(found[0] - self._at)
                return list(found[1:])
        cut = self._cut(parser.layout)
        return parser.values(cut) if cut.rows else None

    def _cut(self, layout: Layout) -> Cut:
        """The next record. It is valid until the cursor is used again."""
        while True:
            cut = Cutter(layout, self.buffers).cut(self._data, self._at, self._end, is_last=self._is_last, most_rows=1)
            self.buffers.give_back(cut.memory)
            self.skip(cut.stop - self._at)
            if cut.rows or self._is_last:
                return cut
            self._read_on()

    def _read_on(self) -> None:
        rest = self._data[self._at : self._end]
        size = max(self._block_bytes, 2 * len(rest))
        self._text.unread(rest)
        self._ahead.clear()
        self.buffers.give_back(self._data)
        self._data = self.buffers.take(size)
        self._at, self._end = 0, self._text.read_into(memoryview(self._data)[:size])
        self._is_last = self._end < size


class RecordParser:
    """Gives the values of `layout.fields` for a cut of one record."""

    def __init__(self, layout: Layout, defaults: Defaults) -> None:
        self.layout, self._defaults = layout, defaults
        self._columns = Columns(layout, set(layout.metadata.names), defaults)
        self._readers = [self._reader(field) for field in layout.fields]
        self.reads_ahead = not layout.has_bytes

    def plain_records(self, cut: Cut) -> Records:
        """The cut is a guess that all the text ahead has this layout. What is beyond doubt in it holds for a record
        that does turn out to start at that place."""
        if not cut.rows or cut.kernels.valid_utf8(cut.data, cut.start, cut.stop) < cut.stop:
            return {}
        columns, doubtful = self._columns.plain(cut)
        spans = pl.Series(cut.cells[cut.width - 1 : cut.rows * cut.width : cut.width].tolist(), dtype=pl.Int64)
        frame = pl.DataFrame([(spans & START_BITS).alias("#start"), (spans // (1 << 32)).alias("#stop"), *columns])
        starts, stops, *columns = without_rows(frame, doubtful) if len(doubtful) else frame
        values = map(to_values, columns, self.layout.fields)
        return dict(zip(starts.to_list(), zip(stops.to_list(), *values, strict=True), strict=True))

    def values(self, cut: Cut) -> list[Any]:
        if not cut.faults and not self.layout.has_bytes:
            try:
                texts = map(cut.text, cut.cells[: len(self._readers)])
                return [read(text) for read, text in zip(self._readers, texts, strict=True)]
            except UnicodeDecodeError:
                pass  # the general way puts it into words
        batch = self._columns.batch(cut)
        if batch.failure:
            raise FourleafError(batch.failure.message.partition("; if not")[0])
        if batch.rejects is not None and batch.rejected:
            _, field, value, message, raw = batch.rejects.row(0)
            # The advice names options that only FlatFileReader has.
            message = message.partition(": ")[0] if cut.faults else message
            if cut.faults and cut.faults[0] & 0xFF == TOO_MANY:
                message += ': to drop the surplus, set dataPolicy="lenient"'
            raise FourleafError(message, field=field, value=raw if value is None else value)
        return [to_values(batch.records[field.name], field)[0] for field in self.layout.fields]

    def _reader(self, field: Field) -> Callable[[bytes | None], Any]:
        leading, trailing = self.layout.trims(field)
        keeps_a_blank = bool(self.layout.size_of(field)) and field.type is FieldType.STRING and not leading

        def read(cell: bytes | None) -> Any:
            text = None if cell is None else cell.decode()
            if text:
                text = text.lstrip(BLANKS) if leading else text
                text = (text.rstrip(BLANKS) or text[:1] * keeps_a_blank) if trailing else text
            return read_value(text, field, self._defaults, False)

        return read
