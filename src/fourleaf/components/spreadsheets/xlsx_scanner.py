"""The kernel that finds the cells in rows of a sheet's XML. See `flatfile.machine` for its rules."""

from __future__ import annotations

from fourleaf.flatfile.machine import Bytes, Ints, first_of, ints_at, word_at
from fourleaf.flatfile.splitter import ABSENT

# What it finds of each: the attributes after the address, and either the value, a plain inline text or another body.
TAG, VALUE, INLINE, BODY, WIDTH = range(5)
SHORTEST_CELL = len('<c r="A1">')

_CELL, _VALUE, _INLINE = (int.from_bytes(start, "little") for start in (b'<c r="', b"<v>", b"<is><t>"))
_INLINE_END = int.from_bytes(b"</t></", "little")  # no runs follow the text
_OPEN, _CLOSE, _SLASH, _QUOTE, _A, _ZERO = b'<>/"A0'
_MOST_LETTERS, _MOST_DIGITS = 3, 9


def scan(data: Bytes, end: int, cells: Ints, rows: int, columns: int) -> int:
    """How many cells there are, or -1 if one does not start with its address. `rows` and `columns` are addresses."""
    data[end], data[end + 1] = _OPEN, _CLOSE  # for each search to stop at
    at, count = _next_cell(data, 0, end), 0
    while at < end:
        if word_at(data, at) & (1 << 48) - 1 != _CELL:
            return -1
        column, digits = _number(data, at + 6, _A - 1, 26, _MOST_LETTERS)
        row, quote = _number(data, digits, _ZERO, 10, _MOST_DIGITS)
        body = _next(data, quote, _CLOSE) + 1
        if not column or not row or data[quote] != _QUOTE or body > end:
            return -1
        ints_at(rows)[count], ints_at(columns)[count] = row - 1, column - 1
        own, at = count * WIDTH, _next_cell(data, body, end)
        cells[own + TAG] = quote + 1 | body - 1 << 32
        cells[own + VALUE] = cells[own + INLINE] = cells[own + BODY] = ABSENT
        count += 1
        if data[body - 2] == _SLASH:
            continue
        if word_at(data, body) & (1 << 24) - 1 == _VALUE:
            cells[own + VALUE] = body + 3 | _next(data, body + 3, _OPEN) << 32
            continue
        if word_at(data, body) & (1 << 56) - 1 == _INLINE:
            stop = _next(data, body + 7, _OPEN)
            if word_at(data, stop) & (1 << 48) - 1 == _INLINE_END:
                cells[own + INLINE] = body + 7 | stop << 32
                continue
        cells[own + BODY] = body | at << 32
    return count


def _next(data: Bytes, at: int, byte: int) -> int:
    while data[at] != byte:
        at += first_of(data, at, byte * 0x01010101)
    return at


def _next_cell(data: Bytes, at: int, end: int) -> int:
    at = _next(data, at, _OPEN)
    while at < end and not (data[at + 1] == ord("c") and data[at + 2] <= _CLOSE):
        at = _next(data, at + 1, _OPEN)
    return at


def _number(data: Bytes, start: int, zero: int, base: int, most: int) -> tuple[int, int]:
    """Its value and its end. Letters count from 1, and digits from 0."""
    value, at, least = 0, start, zero + (base == 26)
    while at < start + most and least <= data[at] < least + base:
        value, at = value * base + data[at] - zero, at + 1
    return value, at
