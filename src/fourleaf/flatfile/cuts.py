"""Runs the splitter over a buffer, as plain Python or compiled."""

from __future__ import annotations

import mmap
from dataclasses import dataclass
from typing import Any

from fourleaf.flatfile import splitter
from fourleaf.flatfile.buffers import Buffers
from fourleaf.flatfile.layout import Layout
from fourleaf.flatfile.machine import Ints, ints

HEAD_BYTES = 1 << 16  # the start of a file that tells how it is laid out
_MOST_CELLS = 1 << 22  # in one cut: this bounds a batch, however short its lines and however many its fields


@dataclass(frozen=True)
class Cut:
    """Whole records in `data`, from `start` to `stop`."""

    layout: Layout
    data: mmap.mmap
    start: int
    stop: int
    rows: int
    cells: Ints
    faults: list[int]
    memory: mmap.mmap  # that holds the cells
    kernels: Any  # the compiled ones, or None

    @property
    def width(self) -> int:
        return len(self.layout.fields) + 1

    def span(self, row: int) -> tuple[int, int]:
        cell = self.cells[(row + 1) * self.width - 1]
        return cell & splitter.START_BITS, cell >> 32

    @property
    def sound_rows(self) -> int:
        return self.rows - len(self.faults)

    @property
    def is_overlong(self) -> bool:
        """Whether the last record is past the limit. Nothing can be read after it."""
        return bool(self.faults) and self.faults[-1] & 0xFF == splitter.TOO_LONG

    def is_finished(self, row: int) -> bool:
        """Whether the record is known to be whole, even if more is written to the file."""
        last, fault = self.layout.fields[-1], next((one & 0xFF for one in self.faults if one >> 32 == row), None)
        if last.eof_as_delimiter or self.layout.metadata.eof_as_delimiter:
            return True
        ends = self.layout.record_ends or self.layout.ends(last) or b""
        return fault not in (splitter.CUT_OFF, splitter.OPEN_QUOTE) and self.data[slice(*self.span(row))].endswith(ends)

    def text(self, cell: int) -> bytes | None:
        if cell == splitter.ABSENT:
            return None
        start = cell & splitter.START_BITS
        text = self.data[start : cell >> 32]
        if cell & splitter.DOUBLED:
            quote = self.data[start - 1 : start]
            return text.replace(quote * 2, quote)
        return text


@dataclass
class Cutter:
    layout: Layout
    buffers: Buffers
    kernels: Any = None

    def cut(
        self,
        data: mmap.mmap,
        start: int,
        end: int,
        *,
        is_last: bool,
        most_rows: int = _MOST_CELLS,
        keep_blank: bool = False,
    ) -> Cut:
        """The first records from `start`. Unless the text `is_last`, one that more text might change is left."""
        width = len(self.layout.fields) + 1
        most_rows = min(most_rows, end - start, max(_MOST_CELLS // (width + 1), 1))
        memory = self.buffers.take(8 * most_rows * (width + 1))
        numbers = memoryview(memory).cast("q")
        cells, faults = numbers[: most_rows * width + 1], numbers[most_rows * width :]
        # Where an LF alone is text, the one that a file ends with is still a line break.
        has_final_lf = is_last and self.layout.needs_crlf and _ends_in_lone_lf(data, start, end)
        call = ints([start, end - has_final_lf, is_last, most_rows, keep_blank, 0, 0])
        plan = (self.layout.for_skipping if keep_blank else self.layout).plan
        stop = (self.kernels or splitter).cut(data, plan, call, cells, faults)
        stop += has_final_lf and stop == end - 1
        noted = faults[: call[splitter.FAULTS]].tolist()
        return Cut(self.layout, data, start, stop, call[splitter.ROWS], cells, noted, memory, self.kernels)


def cut_head(layout: Layout, head: bytes, lines: int, kernels: Any = None) -> Cut:
    """The first so many lines of a file's `head`, empty ones too."""
    buffers = Buffers()
    data = buffers.take(len(head))
    data[: len(head)] = head
    is_last = len(head) < HEAD_BYTES
    return Cutter(layout, buffers, kernels).cut(data, 0, len(head), is_last=is_last, most_rows=lines, keep_blank=True)


def _ends_in_lone_lf(data: mmap.mmap, start: int, end: int) -> bool:
    tail = data[max(start, end - 2) : end]
    return tail.endswith(b"\n") and tail != b"\r\n"
