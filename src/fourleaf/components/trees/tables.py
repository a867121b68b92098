"""Rows of text taken from a document, turned into the records of a port a column at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import polars as pl

from fourleaf.components.trees.json_input import Literal, variant_of
from fourleaf.errors import FourleafError
from fourleaf.flatfile.batch import Batch, read_each
from fourleaf.model.metadata import Field, FieldType, Metadata
from fourleaf.model.settings import Defaults
from fourleaf.values.frames import dtype_of, element_of, from_values, to_values
from fourleaf.values.storing import initial_value, storer, try_store_column
from fourleaf.values.text import default_value, null_refused, read_column, text_format

Row = list[Any]
Converted = tuple[pl.Series, list[FourleafError]]

IGNORED = 0  # the place in each row that is always taken, so that what is not mapped needs no test of its own
BLANKS = " \t\r\n"


@dataclass(frozen=True)
class Slot:
    """A place in a row. It holds a text, a list or a dict of texts, or if `typed` a value."""

    via: Field  # how it is read, under the name of the field that it fills: a key keeps its parent's format
    typed: bool = False
    part: tuple[int, ...] = ()  # its position in a key that is joined from several
    is_fallback: bool = False  # it counts only where the document has no value


@dataclass(frozen=True)
class Reading:
    """How the components differ in reading texts."""

    defaults: Defaults
    trim: bool = False
    literal_strings: bool = False  # no string is taken for null, not even an empty one
    json: bool = False  # the text of a variant is JSON


class Table:
    """The layout of the rows of one port."""

    def __init__(self, port: int, metadata: Metadata, reading: Reading) -> None:
        self.port, self.metadata, self.reading = port, metadata, reading
        self.slots: dict[Slot, int] = {}
        self.blank: Row = ["taken"]

    def slot(self, name: str, via: Field | None = None, *, typed: bool = False, part: tuple[int, ...] = ()) -> Slot:
        field = self.metadata[name]
        via = via or field
        literal = self.reading.literal_strings and via.type is FieldType.STRING
        nulls = () if literal else tuple(dict.fromkeys((*via.null_values, "")))
        bare = replace(via, name=name, nullable=True, default=None, label=None, delimiters=(), size=0, shift=0)
        return Slot(replace(bare, null_values=nulls), typed, part)

    def place(self, slot: Slot) -> int:
        if slot not in self.slots:
            self.slots[slot] = len(self.blank)
            self.blank.append(None)
        return self.slots[slot]

    def batch(self, cells: Row) -> Batch:
        """From rows that are laid end to end."""
        width = len(self.blank)
        columns = {slot: self._converted(slot, cells[place::width]) for slot, place in self.slots.items()}
        return self.finish(columns, len(cells) // width)

    def finish(self, converted: Mapping[Slot, Converted], height: int) -> Batch:
        """The records from the columns of their slots. A slot that is left out is null."""
        by_field: dict[str, dict[Slot, Converted]] = {slot.via.name: {} for slot in self.slots}
        for slot, column in converted.items():
            by_field[slot.via.name][slot] = column
        columns, errors = [], []
        for field in self.metadata.fields:
            if field.auto_filling:
                continue
            if field.name in by_field:
                values, refused = self._merged(field, by_field[field.name], height)
                errors += refused
            else:
                values = from_values([initial_value(field, self.reading.defaults)], field).new_from_index(0, height)
            columns.append(values.alias(field.name))
        return Batch.of(pl.DataFrame(columns) if columns else pl.DataFrame(height=height), errors)

    def parsed(self, texts: pl.Series, field: Field, *, is_padded: bool = True) -> Converted:
        if self.reading.json and field.type is FieldType.VARIANT:
            return read_each(texts.to_list(), field, variant_of)
        if is_padded and self.reading.trim and field.type in (FieldType.STRING, FieldType.BYTE):
            texts = texts.str.strip_chars(BLANKS)
        values, errors = read_column(texts, field, self.reading.defaults)
        if errors and self.reading.json and field.type.is_whole and not has_own_spelling(field):
            # JSON has one type of number, and many programs write a whole one as 1.0.
            return read_column(texts.str.replace(r"^(-?[0-9]+)\.0$", "$1"), field, self.reading.defaults)
        if errors and field.type is FieldType.DATE and (field.format or "").endswith(("Z", "z")):
            # XML writes an offset as +01:00, where these patterns have +0100.
            return read_column(
                texts.str.replace(r"([+-][0-9]{2}):([0-9]{2}\s*)$", "$1$2"), field, self.reading.defaults
            )
        return values, errors

    def _converted(self, slot: Slot, cells: Sequence[Any]) -> Converted:
        if slot.typed:
            return from_values(cells, slot.via), []
        if slot.via.container:
            return self._containers(cells, slot.via)
        return self._scalars(cells, slot.via)

    def _scalars(self, cells: Sequence[Any], field: Field) -> Converted:
        if not (self.reading.json and has_own_spelling(field)):
            return self.parsed(_texts(cells), field)
        # The field's format is for strings. JSON's own numbers and booleans mean the same everywhere.
        strings, errors = self.parsed(_texts([None if type(cell) is Literal else cell for cell in cells]), field)
        literals = _texts([cell if type(cell) is Literal else None for cell in cells])
        values, refused = self.parsed(literals, replace(field, format=None, locale=None))
        return values.zip_with(values.is_not_null(), strings), errors + refused

    def _containers(self, cells: Sequence[Any], field: Field) -> Converted:
        is_map, element = field.container == "map", element_of(field)
        texts = [text for cell in cells if cell for text in (cell.values() if is_map else cell)]
        column, errors = self._scalars(texts, element)
        if errors:
            owners = [row for row, cell in enumerate(cells) for _ in cell or ()]
            for error in errors:
                error.row = owners[error.row or 0]
        items = iter(to_values(column, element))

        def refilled(cell: Any) -> Any:
            return dict(zip(cell, items, strict=False)) if is_map else list(islice(items, len(cell)))

        return from_values([None if cell is None else refilled(cell) for cell in cells], field), errors

    def _merged(self, field: Field, converted: Mapping[Slot, Converted], height: int) -> Converted:
        """Keys and other values that come from elsewhere go before the record's own text."""
        defaults, own = self.reading.defaults, self.slot(field.name)
        errors = [error for _, refused in converted.values() for error in refused]
        choices, parts = [], []
        for slot in sorted(converted, key=lambda slot: (slot.is_fallback, slot == own, slot.part)):
            values = converted[slot][0]
            if slot.part:
                parts.append(text_format(slot.via, defaults).format_column(values))
            else:
                values, refused = (values, []) if slot == own else self._stored(values, slot.via, own.via)
                choices.append(values)
                errors += refused
        if parts:
            joined = pl.when(pl.any_horizontal(part.is_not_null() for part in parts))
            choices.insert(0, pl.select(joined.then(pl.concat_str(parts, ignore_nulls=True))).to_series())
        values = choices[0] if choices else pl.Series(dtype=dtype_of(field)).clear(height)
        for choice in choices[1:]:
            values = values.zip_with(values.is_not_null(), choice)
        if field.nullable or not values.has_nulls():
            return values, errors
        if (default := default_value(field, defaults)) is None:
            return values, errors + [null_refused(field).at(row=row) for row in values.is_null().arg_true()]
        return values.zip_with(values.is_not_null(), from_values([default], field).new_from_index(0, height)), errors

    def _stored(self, values: pl.Series, source: Field, target: Field) -> Converted:
        defaults = self.reading.defaults
        if values.dtype == dtype_of(target) and source.type is target.type:
            return values, []
        if target.type is FieldType.STRING and not target.container:
            return text_format(source, defaults).format_column(values), []
        if source.type is FieldType.STRING and not source.container:
            return read_column(values, target, defaults)
        if source.type.is_numeric and not source.container:
            stored = try_store_column(values, target, defaults)
            if stored.null_count() == values.null_count():
                return stored, []
        return read_each(to_values(values, source), target, storer(target, defaults))


def has_own_spelling(field: Field) -> bool:
    return (field.type.is_numeric or field.type is FieldType.BOOLEAN) and bool(field.format or field.locale)


def _texts(cells: Sequence[str | None]) -> pl.Series:
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair
        return from_values(cells, Field(""))
