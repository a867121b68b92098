"""What the first lines of a file tell: where its header is, and the order of its columns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import takewhile

from fourleaf.errors import FourleafError
from fourleaf.flatfile.cuts import HEAD_BYTES, Cut
from fourleaf.flatfile.layout import Layout
from fourleaf.flatfile.line_breaks import with_own_line_break
from fourleaf.flatfile.splitter import ABSENT, KEPT
from fourleaf.model.metadata import Field, FieldType
from fourleaf.values.column_names import loose_name

_LINES_LOOKED_AT = 20  # beyond the skipped ones
_MOST_SKIPPED = 100  # lines that are searched for a header
_SPARE_COLUMNS = 200
_USUAL_DELIMITERS = "\t|;,"

_key = lru_cache(maxsize=4096)(loose_name)


class Heading:
    def __init__(self, head: bytes, layout: Layout, skipped: int, cut: Callable[[Layout, bytes, int], Cut]) -> None:
        """`cut` gives the first so many lines of a text, empty ones too."""
        self._head, self._skipped, self._cut = head, skipped, cut
        self.layout = with_own_line_break(layout, head, cut, has_header=skipped > 0)

    def repeats(self, earlier: Heading) -> bool:
        """Whether the file starts with just the same header as one that has been looked at."""
        if earlier.layout is not self.layout or earlier._skipped != self._skipped or not earlier._header_names:
            return False
        lines = earlier._head[: earlier._lines.span(min(self._skipped, earlier._lines.rows) - 1)[1]]
        return len(lines) < len(earlier._head) and self._head.startswith(lines)

    def late_header(self) -> FourleafError | None:
        """An error if the skipped lines hold no header, and one of the next does."""
        if self._header is None or self._header < self._skipped:
            return None
        line = self._header + 1
        return FourleafError(f'line {line} is a header, and would be read as a record: set skipSourceRows="{line}"')

    def check_line_breaks(self) -> None:
        """Raise if they would be read into fixed fields, and shift each record further than the one before."""
        layout = self.layout
        if not layout.width or layout.record_ends or layout.has_bytes:
            return
        lines = self._head.splitlines()[:_LINES_LOOKED_AT]
        lines = lines[:-1] if len(self._head) == HEAD_BYTES else lines
        if len(lines) > 1 and all(len(line.decode(errors="replace")) == layout.width for line in lines):
            raise FourleafError(
                'each record is on a line of its own, but the metadata names no line break: set recordDelimiter="\\n"'
            )

    def check_order(self) -> None:
        """Raise if the header puts a field in another column than the metadata does."""
        names, fields = self._header_names, self.layout.fields
        for column, name in enumerate(names if len(fields) > 1 else ()):  # one field takes the whole line
            place = self._place_of(name)
            if place is not None and not self._stands_at(names, place) and not self._stands_at(names, column):
                raise FourleafError(
                    f"the header has {name!r} in column {column + 1}, but {fields[place].name} is field {place + 1} of "
                    'the metadata: set header="byName" to go by the header, or header="ignore" to go by position'
                )

    def by_name(self) -> Layout:
        """The layout with its fields in the order of the header. Columns that name no field are passed over."""
        if not self._head.strip():
            return self.layout
        names, fields = self._header_names, self.layout.fields
        places = list(map(self._place_of, names))
        for place, field in enumerate(fields):
            if places.count(place) > 1:
                raise FourleafError(
                    'the header names the field twice: rename one, or set header="ignore"', field=field.name
                )
        absent = tuple(field for place, field in enumerate(fields) if place not in places)
        if absent and not (names and self.layout.dialect.pads_short_records):
            raise FourleafError(
                "the header has no column for the field: its name or label must be in a line that skipSourceRows "
                'covers; to read the field as null, set missingColumnHandling="fillWithNull"',
                field=absent[0].name,
            )
        ordered = tuple(
            Field(f"column {at + 1}") if place is None else fields[place] for at, place in enumerate(places)
        )
        return replace(self.layout, metadata=replace(self.layout.metadata, fields=ordered), absent=absent)

    def diagnosis(self, record: int) -> str | None:
        """The likely reason why a record has been refused, if the first lines tell more than the record does."""
        if (late := self.late_header()) and self._header is not None and record <= self._header - self._skipped + 1:
            return late.message
        fields, metadata = len(self.layout.fields), self.layout.metadata
        if record != 1 or self._skipped >= self._lines.rows:
            return None
        columns = self._columns(self._skipped)
        typed = (
            text for text, one in zip(columns, self.layout.fields, strict=False) if one.type is not FieldType.STRING
        )
        if not self.layout.dialect.quotes and any(text.startswith('"') for text in typed):
            return 'the values are in quotes: set quotedStrings="true"'
        if metadata.layout != "delimited" or fields == 1 or len(columns) == fields:
            return None
        if len(columns) == len(self._header_names) > fields:
            advice = 'to pass over the others, set header="byName"'
            return f"the file has {len(columns)} columns, and the metadata {fields} fields: {advice}"
        line = "".join(columns)
        for mark in _USUAL_DELIMITERS:
            if line.count(mark) >= fields - 1 and mark not in metadata.field_delimiters:
                return f"the file seems to be delimited by {mark!r}: set the metadata's fieldDelimiter to that"
        return None

    @cached_property
    def _lines(self) -> Cut:
        return self._cut(_for_any_line(self.layout), self._head, min(self._skipped, _MOST_SKIPPED) + _LINES_LOOKED_AT)

    def _columns(self, line: int) -> list[str]:
        cut = self._lines
        cells = takewhile(ABSENT.__ne__, cut.cells[line * cut.width : (line + 1) * cut.width - 1])
        return [(cut.text(cell) or b"").decode(self.layout.codec, "replace") for cell in cells]

    @cached_property
    def _header(self) -> int | None:
        """The line, from 0: a skipped one that names some fields, or else a later one that names most of them."""
        fields = len(self.layout.fields)
        lines = range(self._lines.rows)
        skipped = (line for line in reversed(lines[: self._skipped]) if self._named(line) >= min(fields / 2, 2))
        later = (line for line in lines[self._skipped :] if self._named(line) > max(fields / 2, 1))
        best = max(skipped, key=self._named, default=None)
        return best if best is not None and self._named(best) > fields / 2 else next(later, best)

    @cached_property
    def _header_names(self) -> list[str]:
        return self._columns(self._header) if self._header is not None and self._header < self._skipped else []

    def _named(self, line: int) -> int:
        return len(set(map(self._place_of, self._columns(line))) - {None})

    def _stands_at(self, names: list[str], column: int) -> bool:
        if column >= min(len(names), len(self.layout.fields)):
            return False
        field = self.layout.fields[column]
        return _key(names[column]) in (_key(field.name), _key(field.title))

    def _place_of(self, name: str) -> int | None:
        return self._places.get(name, self._places.get(_key(name)))

    @cached_property
    def _places(self) -> dict[str, int]:
        """Of the fields, by their labels and names. Just these spellings count before any like them."""
        fields = list(enumerate(self.layout.fields))
        exact = {field.title: place for place, field in fields} | {field.name: place for place, field in fields}
        return {_key(name): place for name, place in exact.items()} | exact


@lru_cache(maxsize=64)
def _for_any_line(layout: Layout) -> Layout:
    """A layout that cuts a line into its columns, however many it has."""
    metadata = layout.metadata
    if metadata.layout == "delimited" and not any(field.delimiters for field in layout.fields):
        fields = tuple(Field(str(column)) for column in range(len(layout.fields) + _SPARE_COLUMNS))
        metadata = replace(metadata, fields=fields if layout.declared_record_ends else layout.fields)
    dialect = replace(layout.dialect, pads_short_records=True, surplus=KEPT, trim_leading=True)
    return replace(layout, metadata=metadata, dialect=dialect)
