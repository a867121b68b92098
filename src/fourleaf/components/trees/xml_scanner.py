"""The kernel that cuts XML of a known shape into cells. See `scanning`.

An element is an object, within an array if it may repeat. Its members are its text, which has no key and comes first,
its attributes, and its children, whose keys start with `<`.
"""

from __future__ import annotations

from fourleaf.components.trees.scanning import (
    ARRAY,
    EXPECTED,
    FIRST,
    GRID,
    KEY,
    KEY_LENGTH,
    KIND,
    MAY_BE_NULL,
    MISSING,
    NEXT,
    PARENT,
    REFUSED,
    SCALAR,
    STARTS_ROW,
    admit,
    begin_row,
    digit_of,
    enter,
    is_key,
    keep_rows,
    past_blanks,
    past_ordinary,
    put_cell,
    put_character,
)
from fourleaf.flatfile.machine import Bytes, Ints, lowest_bit, places_of_one, without_lowest_bit, word_at
from fourleaf.flatfile.splitter import START_BITS

_OPEN, _CLOSE, _SLASH, _EQUALS, _AMPERSAND, _BRACKET, _QUOTE, _APOSTROPHE, _BANG, _TAB, _LF, _CR = b"<>/=&]\"'!\t\n\r"
_CDATA, _CDATA_END = int.from_bytes(b"![CDATA[", "little"), int.from_bytes(b"]]>", "little")
_ENTITIES = tuple(
    (int.from_bytes(name, "little"), len(name), ord(character))
    for name, character in {b"amp;": "&", b"lt;": "<", b"gt;": ">", b"quot;": '"', b"apos;": "'"}.items()
)


def scan(
    data: Bytes, at: int, end: int, heap: int, listed: int, nodes: Ints, keys: Bytes, grids: Ints, grid_count: int
) -> int:
    """As that of `json_scanner`. Only blanks stand between elements."""
    end, done = _before_noncharacters(data, end), 0
    last, data[end] = data[end], 0  # which no rule gets past
    while _is_name(data, at, nodes, 0, keys):
        at, heap = _item(data, at, heap, nodes, keys, grids)
        if at == REFUSED:
            break
        keep_rows(grids, grid_count)
        done, at = at, past_blanks(data, at)
    data[end] = last
    return done


def _before_noncharacters(data: Bytes, end: int) -> int:
    """U+FFFE and U+FFFF are UTF-8, but not XML."""
    for start in range(0, end, 64):
        places = places_of_one(data, start, 0xEF)
        while places:
            at, places = start + lowest_bit(places), without_lowest_bit(places)
            if at < end and word_at(data, at) & 0xFEFFFF == 0xBEBFEF:
                return at
    return end


def _item(data: Bytes, at: int, heap: int, nodes: Ints, keys: Bytes, grids: Ints) -> tuple[int, int]:
    node = 0
    while True:
        if nodes[node + STARTS_ROW] and not begin_row(grids, nodes[node + GRID]):
            return REFUSED, heap
        enter(nodes, node)
        at, heap = _attributes(data, at + nodes[node + KEY_LENGTH], heap, nodes, node, keys, grids)
        if at == REFUSED:
            return at, heap
        is_open, text = data[at] == _CLOSE, nodes[node + FIRST]
        at += 1 if is_open else 2
        is_leaf = text != 0 and not nodes[text + KEY_LENGTH]
        while True:  # close each element that ends here
            cell = at | at << 32
            if is_open and (data[at] != _OPEN or data[at + 1] == _BANG):
                at, heap, cell = _text(data, at, heap, _OPEN)
            if at == REFUSED or (is_open and data[at + 1] != _SLASH):
                break
            if is_leaf and not _put_text(data, grids, nodes, text, cell):
                return REFUSED, heap
            if is_open:
                at = _past_end_tag(data, at, nodes, node, keys)
            if at == REFUSED or nodes[node + MISSING]:
                return REFUSED, heap
            if not node:
                return at, heap
            node, at, is_open, is_leaf = nodes[node + PARENT], past_blanks(data, at), True, False
            if nodes[node + KIND] == ARRAY:
                node = nodes[node + PARENT]
        node = _member(data, at, nodes, node, keys) if at != REFUSED else 0
        if not node:
            return REFUSED, heap
        if nodes[node + KIND] == ARRAY:
            node = nodes[node + FIRST]


def _attributes(data: Bytes, at: int, heap: int, nodes: Ints, node: int, keys: Bytes, grids: Ints) -> tuple[int, int]:
    """Where the start tag's `>` or `/>` is, and where the heap then ends."""
    while True:
        start = past_blanks(data, at)
        if data[start] == _CLOSE or (data[start] == _SLASH and data[start + 1] == _CLOSE):
            return start, heap
        attribute = _member(data, start, nodes, node, keys) if start > at else 0
        if not attribute or nodes[attribute + KIND] != SCALAR:
            return REFUSED, heap
        at = past_blanks(data, start + nodes[attribute + KEY_LENGTH])
        if data[at] != _EQUALS:
            return REFUSED, heap
        at = past_blanks(data, at + 1)
        if data[at] != _QUOTE and data[at] != _APOSTROPHE:
            return REFUSED, heap
        at, heap, cell = _text(data, at + 1, heap, word_at(data, at) & 0xFF)
        if at == REFUSED or not _put_text(data, grids, nodes, attribute, cell):
            return REFUSED, heap
        at += 1


def _put_text(data: Bytes, grids: Ints, nodes: Ints, node: int, cell: int) -> bool:
    """False for an empty one that would give way to another."""
    put_cell(data, grids, nodes, node, cell)
    return cell & START_BITS != cell >> 32 or nodes[node + MAY_BE_NULL] != 0


def _member(data: Bytes, at: int, nodes: Ints, parent: int, keys: Bytes) -> int:
    """The node of the name here, or 0 if it is unknown or out of place."""
    node = expected = nodes[parent + EXPECTED]
    while node and not _is_name(data, at, nodes, node, keys):
        node = nodes[node + NEXT] if nodes[node + NEXT] != expected else 0
    return node if node and admit(nodes, parent, node, nodes[node + KIND] == ARRAY) else 0


def _is_name(data: Bytes, at: int, nodes: Ints, node: int, keys: Bytes) -> bool:
    length = nodes[node + KEY_LENGTH]
    if not length or not is_key(data, at, keys, nodes[node + KEY], length):
        return False
    after = data[at + length]
    return after in (_CLOSE, _EQUALS, _SLASH) or after <= 32


def _past_end_tag(data: Bytes, at: int, nodes: Ints, node: int, keys: Bytes) -> int:
    length = nodes[node + KEY_LENGTH] - 1
    if not is_key(data, at + 2, keys, nodes[node + KEY] + 1, length):
        return REFUSED
    at = past_blanks(data, at + 2 + length)
    return at + 1 if data[at] == _CLOSE else REFUSED


def _text(data: Bytes, start: int, heap: int, end: int) -> tuple[int, int, int]:
    """Where the next tag or the closing quote is, where the heap then ends, and the cell of the text."""
    at = past_ordinary(data, start, end, _AMPERSAND, _BRACKET if end == _OPEN else _OPEN)
    while end == _OPEN and (data[at] == _LF or data[at] == _TAB):
        at = past_ordinary(data, at + 1, end, _AMPERSAND, _BRACKET)
    if data[at] == end and (end != _OPEN or data[at + 1] != _BANG):
        return at, heap, start | at << 32
    at, after = _spelled_out(data, start, heap, end)
    return at, after, heap | after << 32


def _spelled_out(data: Bytes, at: int, heap: int, end: int) -> tuple[int, int]:
    """Copy a text to the heap as a parser gives it. It takes no more room there than in the file."""
    in_cdata = False
    while True:
        byte = word_at(data, at) & 0xFF
        if end == _OPEN and word_at(data, at) & 0xFFFFFF == _CDATA_END:
            if not in_cdata:
                return REFUSED, heap
            at, in_cdata = at + 3, False
        elif byte == end and not in_cdata:
            if end != _OPEN or word_at(data, at + 1) != _CDATA:
                return at, heap
            at, in_cdata = at + 9, True
        elif byte == _AMPERSAND and not in_cdata:
            code, at = _reference(data, at + 1)
            if code == REFUSED:
                return REFUSED, heap
            heap = put_character(data, heap, code)
        elif byte == _CR and data[at + 1] == _LF and not in_cdata:
            at += 1
        elif (byte < 32 and byte != _LF and byte != _TAB) or (byte == _OPEN and not in_cdata):
            return REFUSED, heap
        else:
            data[heap] = byte if end == _OPEN else max(byte, 32)
            at, heap = at + 1, heap + 1


def _reference(data: Bytes, at: int) -> tuple[int, int]:
    """The character that it stands for, and where it ends."""
    for name, length, character in _ENTITIES:
        if word_at(data, at) & (1 << 8 * length) - 1 == name:
            return character, at + length
    if data[at] != ord("#"):
        return REFUSED, at
    base = 16 if data[at + 1] == ord("x") else 10
    start = at = at + 1 + (base == 16)
    code = 0
    while at < start + 7 and digit_of(word_at(data, at) & 0xFF) < base:
        code, at = code * base + digit_of(word_at(data, at) & 0xFF), at + 1
    is_blank = code in (_TAB, _LF, _CR)
    is_character = is_blank or 32 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0x10000 <= code < 0x110000
    return code if is_character and data[at] == ord(";") else REFUSED, at + 1
