"""How records lie in a file: what the metadata and a reader's options come to, and the splitter's plan for it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from fourleaf.errors import FourleafError
from fourleaf.flatfile import splitter as slots
from fourleaf.flatfile.machine import Ints, ints
from fourleaf.model.metadata import Field, FieldType, Metadata
from fourleaf.values.text import is_trimmed

LONGEST_RECORD = 64 << 20
LONGEST_RECORD_ALLOWED = 512 << 20  # a cell holds places of 31 bits

# What ends a line in a file whose usual line break is this one.
_LINE_BREAKS = {"\n": ("\r\n", "\n"), "\r": ("\r\n", "\r"), "\r\r\n": ("\r\r\n", "\r\n", "\n")}


@dataclass(frozen=True)
class Dialect:
    """What a reader's options say of the text."""

    charset: str = "UTF-8"
    quotes: str = ""  # the characters that may enclose a value
    loose_quotes: bool = False
    trim_leading: bool | None = None  # None: as each field says
    trim_trailing: bool | None = None
    collapses_delimiters: bool = False
    pads_short_records: bool = False
    surplus: int = slots.REFUSED  # what follows the last field: or KEPT in it, or DROPPED
    line_breaks_in_fields: bool = False
    skips_blank_lines: bool = True
    sizes_in_bytes: bool = False
    fills_record_size: bool = False  # a fixed record is as long as its recordSize, even if its fields are not
    unquotes_fixed: bool = False  # a fixed field loses the quotes that it stands in
    longest_record: int = LONGEST_RECORD


@dataclass(frozen=True)
class Layout:
    metadata: Metadata
    dialect: Dialect
    # The codec of the text that is cut. Files are recoded to UTF-8, unless some of their fields are bytes.
    codec: str = "utf-8"
    line_break: str | None = None  # what stands in this file for the line break of the metadata
    absent: tuple[Field, ...] = ()  # fields that the header of this file has no column for

    def __post_init__(self) -> None:
        if not self.fields:
            raise FourleafError(f"every field of record {self.metadata.name} is auto-filled: there is nothing to read")
        for field in self.fields:
            ends_at_eof = field is self.fields[-1] and (field.eof_as_delimiter or self.metadata.eof_as_delimiter)
            if self.metadata.layout == "fixed" and not field.size:
                raise FourleafError("a field of a fixed-length record needs a size", field=field.name)
            if not (self.size_of(field) or self.declared_ends(field) or ends_at_eof):
                raise FourleafError("the field has no delimiter, and its record names none", field=field.name)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """Those that are in the file."""
        return tuple(field for field in self.metadata.fields if not field.auto_filling)

    @cached_property
    def has_bytes(self) -> bool:
        return self.dialect.sizes_in_bytes or any(map(is_byte_based, self.fields))

    def size_of(self, field: Field) -> int:
        """Its size if that is what ends it, else 0."""
        kind = self.metadata.layout
        return max(field.size, 0) if kind == "fixed" or (kind == "mixed" and not field.delimiters) else 0

    def trims(self, field: Field) -> tuple[bool, bool]:
        """Whether blanks are dropped from its start, and from its end."""
        leading, trailing = self.dialect.trim_leading, self.dialect.trim_trailing
        if self.size_of(field) and is_byte_based(field):
            return False, False
        if trailing is None and field.trim is None and self.size_of(field):
            trailing = True
        return is_trimmed(field, leading), is_trimmed(field, trailing)

    def declared_ends(self, field: Field) -> tuple[str, ...]:
        record_ends = self.metadata.record_delimiters
        if self.size_of(field):
            return ()
        if field is not self.fields[-1]:
            return field.delimiters or self.metadata.field_delimiters
        if field.delimiters and record_ends:
            return tuple(own + end for own in field.delimiters for end in record_ends)
        return field.delimiters or record_ends or self.metadata.field_delimiters

    @cached_property
    def declared_record_ends(self) -> tuple[str, ...]:
        """Older metadata has no record delimiter, and gives its last field a line break instead."""
        lasts = self.declared_ends(self.fields[-1])
        return self.metadata.record_delimiters or (lasts if all(end.endswith(("\n", "\r")) for end in lasts) else ())

    def with_line_break(self, line_break: str) -> Layout:
        if line_break not in self._variants:
            self._variants[line_break] = replace(self, line_break=line_break)
        return self._variants[line_break]

    @cached_property
    def _variants(self) -> dict[str, Layout]:
        return {}

    @cached_property
    def for_skipping(self) -> Layout:
        """A title must not run on into the record below it, and take that with it."""
        return replace(self, dialect=replace(self.dialect, pads_short_records=True)) if self._spans_lines else self

    def ends(self, field: Field) -> tuple[bytes, ...]:
        declared = self.declared_ends(field)
        return self._encoded(declared if self.line_break is None else self._adapted(declared))

    @cached_property
    def record_ends(self) -> tuple[bytes, ...]:
        declared = self.declared_record_ends
        return self._encoded(declared if self.line_break is None else self._adapted(declared))

    @cached_property
    def needs_crlf(self) -> bool:
        """Whether it is text in which only CRLF ends a record."""
        return bool(self.record_ends) and not self.has_bytes and all(end.endswith(b"\r\n") for end in self.record_ends)

    @cached_property
    def line_end(self) -> bytes | None:
        """Bytes that surely end a record wherever they stand, unless another line break follows; if there are any."""
        others = [end for field in self.fields[:-1] for end in self.ends(field)]
        others += [end.rstrip(b"\r\n") for end in self.ends(self.fields[-1])]
        if self.dialect.quotes or self.dialect.line_breaks_in_fields or self._spans_lines or self.has_bytes:
            return None
        if any(b"\n" in end or b"\r" in end for end in others) or any(end.strip(b"\r\n") for end in self.record_ends):
            return None
        return next((end for end in (b"\n", b"\r\n") if end in self.record_ends), None)

    @cached_property
    def plan(self) -> Ints:
        plan = [0] * (slots.FIRST_FIELD + slots.FIELD_SLOTS * len(self.fields))
        places: dict[tuple[bytes, ...], int] = {}

        def listed(ends: tuple[bytes, ...]) -> int:
            if ends not in places:
                places[ends] = len(plan)
                plan.extend([*(number for end in ends for number in (len(end), *end)), 0])
            return places[ends]

        for index, (field, offset) in enumerate(zip(self.fields, self._offsets, strict=True)):
            ends, early, surplus = self.ends(field), self._early_ends(field), self._surplus_ends(field)
            leading, trailing = self.trims(field)
            for slot, value in {
                slots.SIZE: self.size_of(field),
                slots.SHIFT: field.shift,
                slots.OFFSET: offset,
                slots.COUNTS_BYTES: self.dialect.sizes_in_bytes or is_byte_based(field) or self.codec != "utf-8",
                slots.ENDS: listed(ends),
                slots.EARLY_ENDS: listed(early),
                slots.SURPLUS_ENDS: listed(surplus),
                slots.STOPS: _stops((*ends, *early, *surplus)),
                slots.QUOTABLE: bool(self.dialect.quotes) and not is_byte_based(field),
                slots.TRIMS: leading * slots.LEADING | trailing * slots.TRAILING,
                slots.COLLAPSES: self._collapses(field),
                slots.ENDS_AT_EOF: self._ends_at_eof(field),
            }.items():
                plan[slots.FIRST_FIELD + index * slots.FIELD_SLOTS + slot] = value
        quotes = self.dialect.quotes.encode() or [slots.NONE]
        for slot, value in {
            slots.FIELDS: len(self.fields),
            slots.LONGEST_RECORD: self.dialect.longest_record,
            slots.RECORD_ENDS: listed(self.record_ends),
            slots.LONGEST_DELIMITER: max((len(end) for ends in places for end in ends), default=0) + 1,
            slots.RECORD_STOPS: _stops(self.record_ends or self.ends(self.fields[-1])),
            slots.QUOTE: quotes[0],
            slots.OTHER_QUOTE: quotes[-1],
            slots.LOOSE_QUOTES: self.dialect.loose_quotes,
            slots.PADS_SHORT: self.dialect.pads_short_records,
            slots.SURPLUS: self.dialect.surplus,
            slots.SKIPS_BLANK: self._skips_blank,
            slots.SPANS_LINES: self._spans_lines and not self.dialect.line_breaks_in_fields,
            slots.FILLER: self.width - self._offsets[-1] - self.fields[-1].size if self.width else 0,
            slots.EVEN_DELIMITER: self._even_delimiter,
            slots.EVEN_STOPS: self._even_stops,
            slots.EVEN_WIDTH: self.width if _stops(self.record_ends) != slots.ANY_BYTE else 0,
        }.items():
            plan[slot] = value
        return ints(plan)

    @cached_property
    def _spans_lines(self) -> bool:
        """Where the record names no delimiter at all, Clover ends a field only at its own."""
        names_none = not self.metadata.record_delimiters and not self.metadata.field_delimiters
        is_delimited = len(self.fields) > 1 and not any(map(self.size_of, self.fields))
        return names_none and is_delimited and bool(self.record_ends) and not self.dialect.pads_short_records

    @cached_property
    def _offsets(self) -> list[int]:
        stops = accumulate(field.shift + field.size for field in self.fields)
        return [stop - field.size for stop, field in zip(stops, self.fields, strict=True)]

    @cached_property
    def width(self) -> int:
        """The characters of a record whose fields are all fixed, else 0."""
        if not all(map(self.size_of, self.fields)):
            return 0
        if min(self._offsets) < 0:
            raise FourleafError(f"a shift puts a field of record {self.metadata.name} before the record's start")
        width = max(offset + field.size for offset, field in zip(self._offsets, self.fields, strict=True))
        has_gaps = self.dialect.fills_record_size or any(field.shift for field in self.fields)
        return max(width, self.metadata.record_size) if has_gaps else width

    @cached_property
    def _even_stops(self) -> int:
        return _stops((*self.record_ends, *(quote.encode() for quote in self.dialect.quotes)))

    @cached_property
    def _even_delimiter(self) -> int:
        inner = {self.ends(field) for field in self.fields[:-1]}
        if len(inner) != 1 or self.dialect.collapses_delimiters or self._even_stops == slots.ANY_BYTE:
            return slots.NONE
        ends = inner.pop()
        if (
            len(ends) != 1
            or len(ends[0]) != 1
            or not self.record_ends
            or self.ends(self.fields[-1]) != self.record_ends
        ):
            return slots.NONE
        surplus = self._surplus_ends(self.fields[-1])
        return ends[0][0] if surplus in ((), ends) and ends[0] not in b"".join(self.record_ends) else slots.NONE

    def _collapses(self, field: Field) -> bool:
        """Empty lines that are passed over anyway stay apart, so that each counts among the lines to skip."""
        is_line_end = field is self.fields[-1] and self.ends(field) == self._early_ends(self.fields[0])
        return self.dialect.collapses_delimiters and not (is_line_end and self._skips_blank)

    @property
    def _skips_blank(self) -> bool:
        return self.dialect.skips_blank_lines and len(self.fields) > 1

    def _ends_at_eof(self, field: Field) -> bool:
        if field is not self.fields[-1]:
            return field.eof_as_delimiter
        return field.eof_as_delimiter or self.metadata.eof_as_delimiter or not self.size_of(field)

    def _early_ends(self, field: Field) -> tuple[bytes, ...]:
        if field is not self.fields[-1] and (self.dialect.line_breaks_in_fields or self._spans_lines):
            return ()
        return () if self.size_of(field) and is_byte_based(field) else self.record_ends

    def _surplus_ends(self, field: Field) -> tuple[bytes, ...]:
        if field is not self.fields[-1]:
            return ()
        usual = self._encoded(self.metadata.field_delimiters)
        if self.dialect.surplus != slots.KEPT:
            return usual if len(self.fields) > 1 else ()
        # The field takes the rest of the line, so its parts matter only in that they may be quoted.
        before = self.ends(self.fields[-2]) if len(self.fields) > 1 else ()
        return (usual or before) if self.dialect.quotes else ()

    def _adapted(self, ends: tuple[str, ...]) -> list[str]:
        """`ends`, and each that ends in a line break also with the file's own."""
        declared = "".join(self.declared_record_ends)
        stems = [end[:-1].removesuffix("\r") for end in ends if end.endswith("\n") or end == "\r" == declared]
        return [*ends, *(stem + line_break for stem in stems for line_break in _LINE_BREAKS[self.line_break or ""])]

    def _encoded(self, ends: Iterable[str]) -> tuple[bytes, ...]:
        """The longest first, as the first that fits is taken."""
        try:
            encoded = {end.encode(self.codec) for end in ends if end}
        except UnicodeEncodeError as error:
            raise FourleafError(f"the charset {self.dialect.charset} has no delimiter {error.object!r}") from None
        if b"\x15\x25".decode(self.codec, "replace") == "\n\n":  # EBCDIC has two line feeds
            encoded |= {end.replace(b"\x15", b"\x25") for end in encoded}
        return tuple(sorted(encoded, key=lambda end: (-len(end), end)))


def binary_format(field: Field) -> str | None:
    """The name after "BINARY:" in the field's format."""
    prefix, _, name = (field.format or "").upper().partition(":")
    return name.strip() if prefix == "BINARY" else None


def is_byte_based(field: Field) -> bool:
    return (field.type is FieldType.BYTE and not field.container) or binary_format(field) is not None


def _stops(ends: tuple[bytes, ...]) -> int:
    firsts = bytes(sorted({end[0] for end in ends})) or b"\0"
    return int.from_bytes((firsts * 4)[:4], "little") if len(firsts) <= 4 else slots.ANY_BYTE
