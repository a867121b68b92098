"""The kernel that cuts text into records and fields, as a plan from `layout` says. See `machine` for its rules.

Each record becomes a row of cells: one for each field, then one for the whole record. A cell is `start | end << 32`.
"""

from __future__ import annotations

from fourleaf.flatfile.machine import (
    Bytes,
    Ints,
    bit_count,
    bits_before,
    first_of,
    lowest_bit,
    places_beyond_ascii,
    places_of,
    places_of_one,
    without_lowest_bit,
)

# The slots of a plan. "Ends" are the place in the plan of a list of delimiters: (length, bytes...)..., 0.
# "Stops" are the first bytes of the delimiters to look for, packed in one number, or ANY_BYTE if they are too many.
(
    FIELDS,
    LONGEST_RECORD,
    LONGEST_DELIMITER,
    RECORD_ENDS,
    RECORD_STOPS,
    QUOTE,
    OTHER_QUOTE,
    LOOSE_QUOTES,
    PADS_SHORT,
    SURPLUS,
    SKIPS_BLANK,
    SPANS_LINES,  # fields may hold the line break that ends the last one, as long as no two records merge
    FILLER,  # characters between the last fixed field and the record's end
    EVEN_DELIMITER,  # the one byte that ends every field but the last, if there is one
    EVEN_STOPS,
    EVEN_WIDTH,  # of a record whose fields are all fixed
    FIRST_FIELD,
) = range(17)
# The slots of each field.
SIZE, SHIFT, OFFSET, COUNTS_BYTES, ENDS, EARLY_ENDS, SURPLUS_ENDS, STOPS, QUOTABLE, TRIMS = range(10)
COLLAPSES, ENDS_AT_EOF, FIELD_SLOTS = range(10, 13)
LEADING, TRAILING = 1, 2  # the bits of TRIMS
REFUSED, KEPT, DROPPED = range(3)  # the values of SURPLUS
ANY_BYTE = NONE = -1

# The slots of a call: what it is asked, and what it answers.
START, END, IS_LAST, MOST_ROWS, KEEPS_BLANK, ROWS, FAULTS = range(7)

# A fault is noted as `row << 32 | field << 8 | fault`.
SOUND, TOO_FEW, TOO_MANY, TEXT_AFTER_QUOTE, OPEN_QUOTE, CUT_OFF, TOO_LONG, BLANK = range(8)

START_BITS = (1 << 31) - 1
DOUBLED = 1 << 31  # in a cell: its text holds doubled quotes, and the byte before it is the quote
ABSENT = DOUBLED  # the cell of a field that the record lacks

LF, CR = 10, 13
CONTROL_Z = 26  # DOS programs and mainframe transfers end a file with it


def cut(data: Bytes, plan: Ints, call: Ints, cells: Ints, faults: Ints) -> int:
    """Cut as many whole records as the call allows, and return where the next one starts."""
    at, end, most_rows, fields = call[START], call[END], call[MOST_ROWS], plan[FIELDS]
    rows = noted = 0
    while at < end and rows < most_rows:
        slot = rows * (fields + 1)
        after, fault, field = NONE, SOUND, 0
        if plan[EVEN_DELIMITER] != NONE:
            after = _cut_evenly_delimited(data, at, end, plan, cells, slot)
        elif plan[EVEN_WIDTH]:
            after = _cut_evenly_fixed(data, at, end, plan, cells, slot)
        reach = after
        if after == NONE:
            after, reach, fault, field = _cut_record(data, at, end, plan, cells, slot)
            if plan[SPANS_LINES] and fault == SOUND:
                after, fault, field = _unmerged(data, after, plan, cells, slot)
        if reach - at > plan[LONGEST_RECORD]:
            after, fault = end, TOO_LONG
        elif reach + plan[LONGEST_DELIMITER] > end and not call[IS_LAST]:
            break  # what follows may yet change the record
        if fault != BLANK or call[KEEPS_BLANK]:
            cells[slot + fields] = at | after << 32
            if fault != SOUND:
                _leave_out(cells, slot, slot + fields)
                faults[noted] = rows << 32 | field << 8 | fault
                noted += 1
            rows += 1
        at = after
    call[ROWS], call[FAULTS] = rows, noted
    return at


def _cut_evenly_delimited(data: Bytes, start: int, end: int, plan: Ints, cells: Ints, slot: int) -> int:
    """The short way through a line with no quote and just the right number of delimiters. NONE for any other."""
    last, delimiter, stopping = slot + plan[FIELDS] - 1, plan[EVEN_DELIMITER], plan[EVEN_STOPS]
    at = start
    while at < end:
        stops = places_of(data, at, stopping)
        delimiters = bits_before(places_of_one(data, at, delimiter), stops)
        if slot + bit_count(delimiters) > last:
            break
        while delimiters:
            stop = at + lowest_bit(delimiters)
            cells[slot] = start | stop << 32
            slot, start, delimiters = slot + 1, stop + 1, without_lowest_bit(delimiters)
        if stops:
            stop = at + lowest_bit(stops)
            length = _delimiter_at(data, stop, end, plan, plan[RECORD_ENDS])
            if slot != last or not length:
                break
            cells[slot] = start | stop << 32
            return stop + length
        at += 64
    return NONE


def _cut_evenly_fixed(data: Bytes, start: int, end: int, plan: Ints, cells: Ints, slot: int) -> int:
    """The short way through a fixed-length record that is all ASCII and just the right length. NONE for any other."""
    stop = start + plan[EVEN_WIDTH]
    if stop > end:
        return NONE
    is_ended = plan[plan[RECORD_ENDS]] != 0
    for at in range(start, stop, 64):
        odd = places_beyond_ascii(data, at) | (places_of(data, at, plan[RECORD_STOPS]) if is_ended else 0)
        if lowest_bit(odd) < min(stop - at, 64):
            return NONE
    length = _delimiter_at(data, stop, end, plan, plan[RECORD_ENDS])
    if is_ended and not length:
        return NONE
    for field in range(plan[FIELDS]):
        own = FIRST_FIELD + field * FIELD_SLOTS
        first = start + plan[own + OFFSET]
        cells[slot + field] = first | (first + plan[own + SIZE]) << 32
    return stop + length


def _cut_record(data: Bytes, start: int, end: int, plan: Ints, cells: Ints, slot: int) -> tuple[int, int, int, int]:
    """Where the next record starts, how far the text was looked at, and the record's fault with its field."""
    at, reach, fault, field, last = start, start, SOUND, 0, plan[FIELDS] - 1
    if plan[SPANS_LINES] and not _delimiter_at(data, at, end, plan, plan[FIRST_FIELD + ENDS]):
        at += _delimiter_at(data, at, end, plan, plan[RECORD_ENDS])
        if at > start:
            return at, at, BLANK, 0
    for field in range(last + 1):
        own = FIRST_FIELD + field * FIELD_SLOTS
        before = at
        if plan[own + SIZE]:
            cell, at, fault = _cut_fixed(data, start, at, end, plan, own)
            if field == last and fault == SOUND:
                cell, at, fault = _end_fixed(data, cell, at, end, plan, own)
        else:
            cell, at, fault = _cut_delimited(data, at, end, plan, own)
            if fault == TOO_MANY:
                stop, at, reach, fault = _cut_surplus(data, at, end, plan, own)
                cell = before | stop << 32 if plan[SURPLUS] == KEPT else cell
                fault = TOO_MANY if plan[SURPLUS] == REFUSED else fault
        cells[slot + field] = cell
        if fault == SOUND:
            continue
        if fault in (TOO_FEW, CUT_OFF):
            fault = _judge_short(data, start, at, plan, cells, slot, field, fault)
        elif fault != TOO_MANY:  # a stray quote must not take the following lines with it
            at, reach = _next_record(data, before, end, plan), at
        break
    return at, max(at, reach), fault, field


def _cut_surplus(data: Bytes, at: int, end: int, plan: Ints, own: int) -> tuple[int, int, int, int]:
    """Where the surplus values stop, where the next record starts, how far the text was looked at, and the fault.

    Quoted ones may span lines. A stray quote among them is text.
    """
    cell, reach, fault = ABSENT, at, TOO_MANY
    while fault == TOO_MANY:
        at += _delimiter_at(data, at, end, plan, plan[own + SURPLUS_ENDS])
        cell, seen, _ = _cut_delimited(data, at, end, plan, own)
        cell, at, fault = _cut_unquoted(data, at if cell == ABSENT else cell >> 32, end, plan, own)
        reach = max(reach, seen)
    return cell >> 32, at, reach, fault


def _unmerged(data: Bytes, after: int, plan: Ints, cells: Ints, slot: int) -> tuple[int, int, int]:
    """A line break in a field ends a short record after all, if the last field has delimiters to spare."""
    last = plan[FIELDS] - 1
    for field in range(1, last):
        found, length = _unquoted_in(data, cells[slot + field], plan, plan[RECORD_ENDS], plan[RECORD_STOPS])
        before_last = FIRST_FIELD + (last - 1) * FIELD_SLOTS
        if length and _unquoted_in(data, cells[slot + last], plan, plan[before_last + ENDS], ANY_BYTE)[1]:
            return found + length, TOO_FEW, field
    return after, SOUND, 0


def _unquoted_in(data: Bytes, cell: int, plan: Ints, ends: int, stops: int) -> tuple[int, int]:
    start, stop = cell & START_BITS, cell >> 32
    if start == stop or data[start - 1] == plan[QUOTE] or data[start - 1] == plan[OTHER_QUOTE]:
        return stop, 0
    return _next_delimiter(data, start, stop, stop + 1, plan, ends, stops)


def _judge_short(data: Bytes, start: int, stop: int, plan: Ints, cells: Ints, slot: int, field: int, fault: int) -> int:
    """The fault, if any, of a record that ends in `field`, before its time."""
    own = FIRST_FIELD + field * FIELD_SLOTS
    is_blank = (field == 0 or plan[own + SIZE] != 0) and _after_blanks(data, start, stop) == stop
    if is_blank and plan[SKIPS_BLANK]:
        return BLANK
    ends_freely = plan[own + ENDS_AT_EOF] != 0 and fault == CUT_OFF
    if plan[PADS_SHORT] or ends_freely or (is_blank and plan[FIELDS] == 1):
        _leave_out(cells, slot + field + 1, slot + plan[FIELDS])
        return SOUND
    return fault


def _cut_delimited(data: Bytes, start: int, end: int, plan: Ints, own: int) -> tuple[int, int, int]:
    """A field's cell, where what follows it starts, and its fault."""
    if plan[own + QUOTABLE]:
        opening = _after_padding(data, start, end, plan, own) if plan[own + TRIMS] & LEADING else start
        if opening < end and (data[opening] == plan[QUOTE] or data[opening] == plan[OTHER_QUOTE]):
            return _cut_quoted(data, opening, end, plan, own)
    return _cut_unquoted(data, start, end, plan, own)


def _cut_unquoted(data: Bytes, start: int, end: int, plan: Ints, own: int) -> tuple[int, int, int]:
    at = start
    while True:
        at = _next_stop(data, at, end, plan[own + STOPS])
        after, fault = _field_end_at(data, at, end, plan, own)
        if after != NONE:
            return start | at << 32, after, fault
        at += 1


def _cut_quoted(data: Bytes, opening: int, end: int, plan: Ints, own: int) -> tuple[int, int, int]:
    quote = data[opening]
    at, doubled = opening + 1, 0
    while True:
        closing = _next_stop(data, at, end, quote * 0x01010101)
        if closing == end:
            return ABSENT, end, OPEN_QUOTE
        at = closing + 1
        if at < end and data[at] == quote:
            if not plan[LOOSE_QUOTES] or not _ends_in_inch_mark(data, opening, closing, end, plan, own):
                at, doubled = at + 1, DOUBLED
            continue
        after, fault = _field_end_at(data, at, end, plan, own)
        if after == NONE and plan[own + TRIMS] & TRAILING:
            at = _after_padding(data, at, end, plan, own)
            after, fault = _field_end_at(data, at, end, plan, own)
        if after != NONE:
            return (opening + 1) | doubled | closing << 32, after, fault
        if not plan[LOOSE_QUOTES]:
            return ABSENT, at, TEXT_AFTER_QUOTE


def _ends_in_inch_mark(data: Bytes, opening: int, at: int, end: int, plan: Ints, own: int) -> bool:
    """Whether the two quotes at `at` are a mark after a digit and the field's closing quote, as in "pipe 12""."""
    return at - 1 > opening and 48 <= data[at - 1] <= 57 and _field_end_at(data, at + 2, end, plan, own)[0] != NONE


def _field_end_at(data: Bytes, at: int, end: int, plan: Ints, own: int) -> tuple[int, int]:
    """If a delimited field cannot go on at `at`: where what follows starts, and the fault. Else NONE."""
    if at >= end:
        return end, CUT_OFF
    length = _delimiter_at(data, at, end, plan, plan[own + ENDS])
    if length:
        while length:
            at += length
            length = _delimiter_at(data, at, end, plan, plan[own + ENDS]) if plan[own + COLLAPSES] else 0
        return at, SOUND
    length = _delimiter_at(data, at, end, plan, plan[own + EARLY_ENDS])
    if length:
        return at + length, TOO_FEW
    if _delimiter_at(data, at, end, plan, plan[own + SURPLUS_ENDS]):
        return at, TOO_MANY
    return NONE, SOUND


def _cut_fixed(data: Bytes, record: int, at: int, end: int, plan: Ints, own: int) -> tuple[int, int, int]:
    start = _moved(data, record, at, end, plan[own + SHIFT], plan[own + COUNTS_BYTES])
    stop = _moved(data, record, start, end, plan[own + SIZE], plan[own + COUNTS_BYTES])
    stops = plan[RECORD_STOPS]
    early, length = _next_delimiter(data, min(at, start), min(stop, end), end, plan, plan[own + EARLY_ENDS], stops)
    if length:
        return start | early << 32 if start < early else ABSENT, early + length, TOO_FEW
    if stop > end:
        return start | end << 32 if start < end else ABSENT, end, CUT_OFF
    return start | stop << 32, stop, SOUND


def _end_fixed(data: Bytes, cell: int, at: int, end: int, plan: Ints, own: int) -> tuple[int, int, int]:
    """Go on from a record's last field, a fixed one, to the record's end."""
    stop = min(_moved(data, at, at, end, plan[FILLER], plan[own + COUNTS_BYTES]), end)
    if not plan[plan[RECORD_ENDS]]:
        return cell, stop, SOUND
    found, length = _next_delimiter(data, at, end, end, plan, plan[RECORD_ENDS], plan[RECORD_STOPS])
    if found <= stop or _after_blanks(data, stop, found) == found or plan[SURPLUS] == DROPPED:
        return cell, found + length, SOUND
    if plan[SURPLUS] == KEPT:
        return cell & START_BITS | found << 32, found + length, SOUND
    return cell, found + length, TOO_MANY


def _moved(data: Bytes, first: int, at: int, end: int, count: int, counts_bytes: int) -> int:
    """The place `count` characters on from `at`, or back: not before `first`, and past `end` if they are too few."""
    if counts_bytes:
        return max(at + count, first)
    while count < 0 and at > first:
        at -= 1
        count += 0 if data[at] & 0xC0 == 0x80 else 1
    while count > 0 and at < end:
        plain = min(lowest_bit(places_beyond_ascii(data, at)), count)
        at, count = at + max(plain, 1), count - max(plain, 1)
        while not plain and at < end and data[at] & 0xC0 == 0x80:
            at += 1
    return at + max(count, 0)


def _next_record(data: Bytes, at: int, end: int, plan: Ints) -> int:
    """Where to go on after a fault."""
    ends = plan[RECORD_ENDS]
    if not plan[ends]:
        ends = plan[FIRST_FIELD + (plan[FIELDS] - 1) * FIELD_SLOTS + ENDS]
    found, length = _next_delimiter(data, at, end, end, plan, ends, plan[RECORD_STOPS])
    return found + length


def _next_delimiter(data: Bytes, at: int, before: int, end: int, plan: Ints, ends: int, stops: int) -> tuple[int, int]:
    """The place and length of the first listed delimiter that starts from `at` to `before`; else `before` and 0."""
    while plan[ends] and at < before:
        at = _next_stop(data, at, before, stops)
        length = _delimiter_at(data, at, end, plan, ends) if at < before else 0
        if length:
            return at, length
        at += 1
    return before, 0


def _next_stop(data: Bytes, at: int, end: int, stops: int) -> int:
    while stops != ANY_BYTE and at < end:
        distance = first_of(data, at, stops)
        at += distance
        if distance < 16:
            break
    return min(at, end)


def _delimiter_at(data: Bytes, at: int, end: int, plan: Ints, ends: int) -> int:
    """The length of the first listed delimiter that stands at `at`, or 0. The text's end serves for a line break."""
    while plan[ends] and at < end:
        length = plan[ends]
        if data[at] == plan[ends + 1]:
            same = 1
            while same < length and at + same < end and data[at + same] == plan[ends + 1 + same]:
                same += 1
            if same == length or (at + same == end and plan[ends + 1 + same] in (CR, LF)):
                return same
        ends += 1 + length
    return 0


def _after_padding(data: Bytes, at: int, end: int, plan: Ints, own: int) -> int:
    """Past the spaces and tabs that are no delimiters."""
    while at < end and (data[at] == 32 or data[at] == 9) and _field_end_at(data, at, end, plan, own)[0] == NONE:
        at += 1
    return at


def _after_blanks(data: Bytes, at: int, end: int) -> int:
    while at < end and (data[at] == 32 or 9 <= data[at] <= CR or data[at] == CONTROL_Z):
        at += 1
    return at


def _leave_out(cells: Ints, first: int, after: int) -> None:
    for slot in range(first, after):
        cells[slot] = ABSENT
