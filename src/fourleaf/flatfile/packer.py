"""Kernels that join Arrow's columns into records, and check and tidy its views of text. `machine` has their rules.

A view is 16 bytes: the size, then either the text or its first four bytes, its heap's number and its place there.
"""

from __future__ import annotations

from fourleaf.flatfile.machine import (
    Bytes,
    Ints,
    bit_count,
    bytes_at,
    ints_at,
    lowest_bit,
    places_beyond_ascii,
    places_of_one,
    word_at,
)

# What describes a column: addresses, but for the first row. It holds whole numbers if it has no HEAPS, and else text.
VALID, VALUES, HEAPS, FIRST_ROW, SLOTS = range(5)
# What `join` needs beside that: the characters to fill it up to, and the constant that follows it.
WIDTH, SUFFIX_START, SUFFIX_SIZE, JOINED_SLOTS = range(SLOTS, SLOTS + 4)
LONGEST_NUMBER = 20

_INLINE = 12
_LOW_HALF = (1 << 32) - 1
_EACH_BYTE = 0x0101010101010101
_HIGH_BITS = ~(0x7F * _EACH_BYTE)
_ZEROS = ord("0") * _EACH_BYTE
_MINUS = ord("-")
_GROUP = 10**8


def text_bytes(column: Ints, rows: int) -> int:
    """At least as many as its texts have."""
    views, size = ints_at(column[VALUES] + 16 * column[FIRST_ROW]), 0
    for row in range(rows):
        size += views[2 * row] & _LOW_HALF
    return size


def compact_end(column: Ints, rows: int, heap_sizes: Ints) -> int:
    """Where its texts end, as `heap << 32 | place`, if up to there it holds them in order and nothing else; or -1."""
    valid, first = column[VALID], column[FIRST_ROW]
    views, heap, used = ints_at(column[VALUES] + 16 * first), 0, 0
    for row in range(rows):
        size, tail = views[2 * row] & _LOW_HALF, views[2 * row + 1]
        if not _is_valid(valid, first + row) and views[2 * row] | tail:
            return -1
        if size > _INLINE:
            if tail == heap + 1 and used == heap_sizes[heap]:
                heap, used = heap + 1, 0
            if tail != heap | used << 32:
                return -1
            used += size
    return heap << 32 | used


def compact(column: Ints, rows: int, new_views: int, new_heap: int, room: int) -> int:
    """Copy its views to one address, and its longer texts to another. Returns their size, or -1 if over `room`."""
    valid, values, heaps, first = column[VALID], column[VALUES], column[HEAPS], column[FIRST_ROW]
    used = 0
    for row in range(rows):
        view, head, tail = values + 16 * (first + row), 0, 0
        if _is_valid(valid, first + row):
            head, tail = ints_at(view)[0], ints_at(view)[1]
        if head & _LOW_HALF > _INLINE:
            if used + (head & _LOW_HALF) > room:
                return -1
            tail = used << 32
            used += _put_text(new_heap + used, view, heaps)
        ints_at(new_views)[2 * row], ints_at(new_views)[2 * row + 1] = head, tail
    return used


def join(columns: Ints, count: int, rows: int, suffixes: Bytes, filler: int, target: int) -> int:
    """Write records to an address, with nothing for null. Returns their size, or -1 if a value does not fit."""
    at = target
    for row in range(rows):
        for own in range(0, count * JOINED_SLOTS, JOINED_SLOTS):
            end = _put_value(at, columns, own, columns[own + FIRST_ROW] + row)
            if columns[own + WIDTH]:
                room = columns[own + WIDTH] - _characters(at, end)
                if room < 0:
                    return -1
                end = _fill(end, room, filler)
            at = _put_constant(end, suffixes, columns[own + SUFFIX_START], columns[own + SUFFIX_SIZE])
    return at - target


def count_of(address: int, size: int, byte: int) -> int:
    data, count = bytes_at(address), 0
    for at in range(0, size & ~63, 64):
        count += bit_count(places_of_one(data, at, byte))
    for at in range(size & ~63, size):
        count += data[at] == byte
    return count


def is_sound_ascii(views: int, rows: int, heaps: Ints, heap_count: int) -> int:
    """Whether all views are as Arrow prescribes, and all text is ASCII. `heaps` has the address and size of each."""
    for heap in range(heap_count):
        if not _is_ascii(bytes_at(heaps[2 * heap]), heaps[2 * heap + 1]):
            return 0
    for row in range(rows):
        head, tail = ints_at(views)[2 * row], ints_at(views)[2 * row + 1]
        size, heap, start = head & _LOW_HALF, tail & _LOW_HALF, tail >> 32
        if size <= _INLINE:
            surplus = head >> 1 >> 8 * min(size, 4) + 31 | tail >> 4 * max(size - 4, 0) >> 4 * max(size - 4, 0)
            if surplus | (head | tail) & _HIGH_BITS:
                return 0
        elif (
            size >> 31
            or heap >= heap_count
            or not 0 <= start <= heaps[2 * heap + 1] - size
            or word_at(bytes_at(heaps[2 * heap]), start) & _LOW_HALF != head >> 32
        ):
            return 0
    return 1


def _is_ascii(data: Bytes, size: int) -> bool:
    beyond = 0
    for at in range(0, size & ~63, 64):
        beyond |= places_beyond_ascii(data, at)
    for at in range(size & ~63, size):
        beyond |= data[at] >> 7
    return not beyond


def _is_valid(bits: int, row: int) -> bool:
    return not bits or bytes_at(bits)[row >> 3] >> (row & 7) & 1 != 0


def _put_value(at: int, columns: Ints, own: int, row: int) -> int:
    """Returns its end."""
    if not _is_valid(columns[own + VALID], row):
        return at
    if columns[own + HEAPS]:
        return at + _put_text(at, columns[own + VALUES] + 16 * row, columns[own + HEAPS])
    return _put_number(at, ints_at(columns[own + VALUES])[row])


def _put_constant(at: int, constants: Bytes, start: int, size: int) -> int:
    ints_at(at)[0], done = word_at(constants, start), 8
    while done < size:
        ints_at(at + done)[0] = word_at(constants, start + done)
        done += 8
    return at + size


def _put_text(at: int, view: int, heaps: int) -> int:
    """Returns its size. It reads nothing beyond the text, but may write a little beyond it."""
    size, tail = ints_at(view)[0] & _LOW_HALF, ints_at(view)[1]
    if size <= _INLINE:
        ints_at(at)[0] = word_at(bytes_at(view), 4)
        ints_at(at + 4)[0] = tail
        return size
    text, done = bytes_at(ints_at(heaps)[tail & _LOW_HALF] + (tail >> 32)), 0
    while done < size:  # in long strides, whose number the processor guesses better
        for step in range(0, 32, 8):
            place = min(done + step, size - 8)
            ints_at(at + place)[0] = word_at(text, place)
        done += 32
    return size


def _put_number(at: int, number: int) -> int:
    """Returns its end."""
    if 0 <= number < _GROUP:
        return _put_first_group(at, number)
    high, low = number // _GROUP, number % _GROUP
    if number < 0:  # in parts, as the least long has no opposite
        bytes_at(at)[0] = _MINUS
        at, high, low = at + 1, -high - (low > 0), (_GROUP - low) % _GROUP
    if high >= _GROUP:
        at = _put_group(_put_first_group(at, high // _GROUP), high % _GROUP)
    elif high:
        at = _put_first_group(at, high)
    return _put_group(at, low) if high else _put_first_group(at, low)


def _put_first_group(at: int, group: int) -> int:
    digits = _digits(group)
    zeros = min(lowest_bit(digits) >> 3, 7)
    ints_at(at)[0] = (digits | _ZEROS) >> 8 * zeros
    return at + 8 - zeros


def _put_group(at: int, group: int) -> int:
    ints_at(at)[0] = _digits(group) | _ZEROS
    return at + 8


def _digits(group: int) -> int:
    """Eight, a byte each, the first lowest. Each step divides all the parts at once, by 10,000, 100 and 10."""
    high = group * 109951163 >> 40
    fours = high | group - high * 10000 << 32
    high = fours * 10486 >> 20 & 0x7F0000007F
    twos = high | fours - high * 100 << 16
    high = twos * 103 >> 10 & 0x000F000F000F000F
    return high | twos - high * 10 << 8


def _characters(start: int, end: int) -> int:
    """Of UTF-8. The bytes just past its end are made zero."""
    ints_at(end)[0] = 0
    count, at = end - start, start
    while at < end:
        word = ints_at(at)[0]
        if word & _HIGH_BITS:
            count -= bit_count(word >> 7 & ~word >> 6 & _EACH_BYTE)
        at += 8
    return count


def _fill(at: int, count: int, byte: int) -> int:
    end = at + count
    ints_at(at)[0] = byte * _EACH_BYTE
    while at + 8 < end:
        at += 8
        ints_at(at)[0] = byte * _EACH_BYTE
    return end
