"""An outline as JSON. An element with a text is a value, one with elements an object, and a collection an array."""

from __future__ import annotations

import json
import re
from typing import Any

import polars as pl

from fourleaf.components.trees.json_input import TYPED
from fourleaf.components.trees.outline import Element, Reference, Text
from fourleaf.components.trees.pieces import (
    Parts,
    Piece,
    any_of,
    column,
    either,
    in_a_row,
    of_column,
    settled,
    without_prefix,
)
from fourleaf.components.trees.rendering import Renderer, Rows, Spot, refuse_first
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType
from fourleaf.values import variant
from fourleaf.values.frames import element_of, to_values
from fourleaf.values.text import text_format

_ESCAPES = {character: json.dumps(character)[1:-1] for character in (*map(chr, range(32)), '"', "\\")}
_SPECIAL = r'[\x00-\x1f"\\]'
_WORTH_NUMPY = 10_000  # texts; it searches several times as fast, but must be imported


class JsonRenderer(Renderer):
    """The pretty form is Jackson's: members on lines of their own, and items in a row."""

    separator = ","

    def spelled_out(self, character: str) -> str:
        return json.dumps(character)[1:-1]

    def element(self, element: Element, rows: Rows, spot: Spot) -> Piece:
        if not element.name:
            return in_a_row([self.node(child, rows, spot) for child in element.children])
        name = self.template(element.name, rows)
        piece = self._named(element, self._lead(name.parts, spot), rows, spot)
        if name.present is not True and spot.depth and not spot.in_array:
            is_named = pl.repeat(True, rows.height, eager=True) & name.present
            refuse_first(column(name.parts, rows.height), ~is_named & piece.present, "a member's name cannot be null")
        return piece

    def _named(self, element: Element, lead: Parts, rows: Rows, spot: Spot) -> Piece:
        match element.children:
            case [Text() as text] if not element.is_array:
                parts, present = self._value(text, rows, spot)
                parts = either(present, parts, ["null"]) if element.write_null else parts
                if spot.in_array and text.field and text.field.container == "list":  # an empty one adds no item
                    parts = either(settled(column(parts, rows.height) != ""), [*lead, *parts], [])
                    return Piece(parts, element.write_null or present)
                return Piece([*lead, *parts], element.write_null or present)
        inner = spot.within(is_array=element.is_array)
        content = in_a_row([self.node(child, rows, inner) for child in element.children])
        opening, closing = "[]" if element.is_array else "{}"
        last: Parts = [self._space] if element.is_array else either(content.present, [self.line(spot)], [self._space])
        parts = [*lead, opening, *without_prefix(content.parts, ",", rows.height), *last, closing]
        return Piece(parts, any_of([element.write_null or not spot.depth, content.present]))

    def text(self, text: Text, rows: Rows, spot: Spot) -> Piece:
        """A text that has no element of its own."""
        return self.element(Element(("item",), [text]), rows, spot)

    @property
    def _space(self) -> str:
        return " " * self.pretty

    def _lead(self, name: Parts, spot: Spot) -> Parts:
        if not spot.depth:
            return [","]
        if spot.in_array:
            return [",", self._space]
        return [",", self.line(spot), *self._quoted(name), self._space, ":", self._space]

    def _value(self, text: Text, rows: Rows, spot: Spot) -> Piece:
        if text.kind == "raw":
            parts, present = self.template(text.template, rows)
            return Piece([self._checked(column(either(present, parts, ["null"]), rows.height))], present)
        if text.field is None:
            parts, present = self.template(text.template, rows)
            return Piece(self._quoted(parts), present)
        [reference] = text.template
        assert isinstance(reference, Reference)
        values, field = rows[reference], reference.field
        if field.container or field.type is FieldType.VARIANT:
            return of_column(self.within_charset(self._structures(values, field, spot)))
        if field.type.is_numeric or field.type is FieldType.BOOLEAN:
            return of_column(self._literals(values, field))
        parts, present = self.template(text.template, rows)
        return Piece(self._quoted(parts), present)

    def _literals(self, values: pl.Series, field: Field) -> pl.Series:
        if field.type is not FieldType.NUMBER:
            return values.cast(pl.String)
        texts = text_format(Field(field.name, field.type), self.defaults).format_column(values)
        return texts if values.is_finite().all() else texts.zip_with(values.is_finite(), '"' + texts + '"')

    def _structures(self, values: pl.Series, field: Field, spot: Spot) -> pl.Series:
        """Lists, maps and variants. In an array, a list gives its items rather than an array of them."""
        from fourleaf.values.variant_json import json_of

        item = element_of(field)
        is_string = item.type in (FieldType.DATE, FieldType.BYTE)
        write = text_format(item, self.defaults).format

        def plain(value: Any) -> Any:
            if field.container and is_string:
                return list(map(write, value)) if isinstance(value, list) else {k: write(v) for k, v in value.items()}
            return variant.boxed(value, field)

        def written(value: Any, spot: Spot, *, bare: bool = False) -> str:
            if not isinstance(value, list | dict):
                return json_of(value)
            inner = spot.within(is_array=isinstance(value, list))
            if isinstance(value, list):
                items = f",{self._space}".join([written(one, inner) for one in value])
                return items if bare else f"[{self._space * bool(value)}{items}{self._space}]"
            keys = (json_of({key: 0})[1:-3] + f"{self._space}:{self._space}" for key in value)
            members = [
                self.line(inner) + key + written(one, inner) for key, one in zip(keys, value.values(), strict=True)
            ]
            return "{" + ",".join(members) + (self.line(spot) if value else self._space) + "}"

        texts: list[str | None] = []
        is_bare = spot.in_array and field.container == "list"
        try:
            for value in to_values(values, field):
                texts.append(None if value is None else written(plain(value), spot, bare=is_bare))
        except FourleafError as error:
            raise error.at(row=len(texts), field=field.name) from None
        return pl.Series(field.name, texts, pl.String)

    def _checked(self, texts: pl.Series) -> pl.Series:
        for row, text in enumerate(texts.to_list()):
            try:
                TYPED.decode(text)
            except (json.JSONDecodeError, FourleafError, RecursionError):
                raise FourleafError("a raw value must be valid JSON", row=row, value=text) from None
        return self.within_charset(texts if self.pretty else texts.str.replace_all(r"[\r\n]", " "))

    def _quoted(self, parts: Parts) -> Parts:
        return [
            '"',
            *(self._escaped_constant(part) if isinstance(part, str) else self._escaped(part) for part in parts),
            '"',
        ]

    def _escaped_constant(self, text: str) -> str:
        return text if text.isascii() and not re.search(_SPECIAL, text) else self._escaped(pl.Series([text]))[0]

    def _escaped(self, texts: pl.Series) -> pl.Series:
        return self.within_charset(texts.str.replace_many(_ESCAPES) if _any_special(texts) else texts)


def _any_special(texts: pl.Series) -> bool:
    if len(texts) < _WORTH_NUMPY:
        return texts.str.contains(_SPECIAL).any()
    import numpy as np

    data = texts.str.join("").cast(pl.Binary)[0]
    return b'"' in data or b"\\" in data or bool(np.frombuffer(data, np.uint8).min(initial=32) < 32)


def check_json(element: Element, seen: set[Element], *, in_array: bool = False) -> None:
    """Refuse what only XML can say, and drop comments."""
    if element in seen:
        return
    seen.add(element)
    element.children = [
        child for child in element.children if not (isinstance(child, Text) and child.kind == "comment")
    ]
    in_array = element.is_array if element.name else in_array
    if element.attributes:
        raise FourleafError("JSON has no attributes: make them elements in the mapping")
    has_text = any(isinstance(child, Text) for child in element.children)
    if has_text and not in_array and (len(element.children) > 1 or not element.name):
        raise FourleafError("in JSON an element holds either one text or other elements, and a text needs a name")
    for child in element.children:
        if isinstance(child, Element):
            check_json(child, seen, in_array=in_array)
