"""An outline as XML."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from html import escape

import polars as pl
from lxml import etree

from fourleaf.components.trees.names import NOT_XML, XML_NAME
from fourleaf.components.trees.outline import Element, Reference, Text
from fourleaf.components.trees.pieces import Mask, Parts, Piece, any_of, column, either, in_a_row, of_column
from fourleaf.components.trees.rendering import Renderer, Rows, Spot, refuse_first
from fourleaf.components.trees.xml_input import SAFE
from fourleaf.errors import FourleafError
from fourleaf.values.frames import element_of
from fourleaf.values.text import text_format

# A parser would turn a plain carriage return into a line feed, and in an attribute either or a tab into a space.
_IN_TEXT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_IN_ATTRIBUTE = _IN_TEXT | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}
_BESIDE_CDATA = "]]>{}<![CDATA["
_IN_CDATA = {"]]>": "]]]]><![CDATA[>", "\r": _BESIDE_CDATA.format("&#13;")}
_SPECIAL = '[\x00-\x1f&<>"\ufffe\uffff]'


class XmlRenderer(Renderer):
    closes_empty = False  # an element with an empty value is <a/> rather than <a></a>

    def spelled_out(self, character: str) -> str:
        return f"&#x{ord(character):x};"

    def element(self, element: Element, rows: Rows, spot: Spot) -> Piece:
        if not element.name:
            return in_a_row([self.node(child, rows, spot) for child in element.children])
        inner = replace(spot.within(), namespaces={**spot.namespaces, **element.namespaces})
        name = self.template(element.name, rows).parts
        attributes = self._attributes(element, rows, inner)
        declared = {prefix: uri for prefix, uri in element.namespaces.items() if spot.namespaces.get(prefix, "") != uri}
        start: Parts = [self.line(spot), "<", *name, _declarations(declared), *attributes.parts]
        end: Parts = ["</", *name, ">"]
        content, is_block = self._content(element, rows, inner, [*end, *start, ">"])
        has_value = any(isinstance(child, Text) for child in element.children) and not self.closes_empty
        is_open = has_value or content.present
        body = either(is_open, [">", *content.parts, *either(is_block, [self.line(spot)], []), *end], ["/>"])
        always = element.write_null or not spot.depth
        present = any_of([always, content.present, not element.needs_content and attributes.present])
        _refuse_bad_name(Piece(name, present), rows, inner)
        return Piece([*start, *body], present)

    def text(self, text: Text, rows: Rows, spot: Spot) -> Piece:
        parts, present = self.template(text.template, rows)
        if text.kind == "text":
            return Piece(self._escaped(parts, _IN_TEXT), present)
        whole = column(parts, rows.height)
        _refuse_unfit(whole)
        if text.kind == "cdata":
            return Piece(["<![CDATA[", self.within_charset(whole.str.replace_many(_IN_CDATA), _BESIDE_CDATA), "]]>"])
        if text.kind == "comment":
            spaced = whole.str.replace_all("--", "- -").str.replace_all("--", "- -")
            return Piece([self.line(spot), "<!-- ", *self._escaped([spaced], _IN_TEXT), " -->"])
        _refuse_malformed(whole, spot)
        return Piece([whole], present)

    def _content(self, element: Element, rows: Rows, spot: Spot, between_items: Parts) -> tuple[Piece, Mask]:
        """And whether it has lines of its own."""
        parts: Parts = []
        present: list[Mask] = []
        is_block: Mask = False
        for child in element.children:
            if isinstance(child, Text) and child.kind == "text" and child.field and child.field.container == "list":
                piece = self._items(child, rows, between_items)
            else:
                piece = self.node(child, rows, spot)
            present.append(piece.present)
            if isinstance(child, Element) and not _is_only_text(child):
                parts += piece.shown()
                is_block = any_of([is_block, piece.present])
            elif isinstance(child, Text) and child.kind == "comment":
                parts += piece.parts
                is_block = True
            elif is_block is False:
                parts += piece.parts
            else:
                parts += Piece([*either(is_block, [self.line(spot)], []), *piece.parts], piece.present).shown()
        return Piece(parts, any_of(present)), is_block

    def _items(self, text: Text, rows: Rows, between: Parts) -> Piece:
        """A list repeats the element around it."""
        [reference] = text.template
        assert isinstance(reference, Reference)
        format = text_format(element_of(reference.field), self.defaults)
        items = (
            rows[reference]
            .to_frame("item")
            .with_row_index("row")
            .explode("item", empty_as_null=False, keep_nulls=False)
        )
        try:
            texts = format.format_column(items["item"].alias(reference.field.name)).fill_null("")
            items = items.with_columns(item=self._escaped_column(texts, _IN_TEXT))
        except FourleafError as error:
            error.row = items["row"][error.row or 0]
            raise
        lists = pl.DataFrame({"row": pl.int_range(rows.height, dtype=pl.UInt32, eager=True)}).join(
            items.group_by("row").agg("item"), "row", "left", maintain_order="left"
        )
        return of_column(lists["item"].list.join(column(between, rows.height)))

    def _attributes(self, element: Element, rows: Rows, spot: Spot) -> Piece:
        pieces, names = [], []
        for attribute in element.attributes:
            parts, present = self.template(attribute.value, rows)
            name, present = self.template(attribute.name, rows).parts, attribute.write_null or present
            _refuse_bad_name(Piece(name, present), rows, spot)
            names.append(name)
            written: Parts = [" ", *name, '="', *self._escaped(parts, _IN_ATTRIBUTE), '"']
            pieces.append(Piece(written, present))
        if not all(isinstance(part, str) for name in names for part in name):
            columns = [column(name, rows.height) for name in names]
            for place, name_column in enumerate(columns):
                for other in columns[:place]:
                    refuse_first(
                        name_column, (name_column == other) & (other != ""), "an element cannot have an attribute twice"
                    )
        return in_a_row(pieces)

    def _escaped(self, parts: Parts, escapes: Mapping[str, str]) -> Parts:
        return [
            self._escaped_column(pl.Series([part]), escapes)[0]
            if isinstance(part, str)
            else self._escaped_column(part, escapes)
            for part in parts
        ]

    def _escaped_column(self, texts: pl.Series, escapes: Mapping[str, str]) -> pl.Series:
        if texts.str.contains(_SPECIAL).any():
            _refuse_unfit(texts)
            texts = texts.str.replace_many(escapes)
        return self.within_charset(texts)


def _is_only_text(element: Element) -> bool:
    """A hidden element may hold nothing else."""
    return not element.name and all(isinstance(child, Text) and child.kind != "comment" for child in element.children)


def _declarations(namespaces: Mapping[str | None, str]) -> str:
    return "".join(f' xmlns{f":{prefix}" if prefix else ""}="{escape(uri)}"' for prefix, uri in namespaces.items())


def _refuse_bad_name(name: Piece, rows: Rows, spot: Spot) -> None:
    """One that comes from fields counts only where it is written."""
    prefixes = "|".join(pl.escape_regex(prefix) for prefix in ("xml", *spot.namespaces) if prefix)
    pattern = f"(?:(?:{prefixes}):)?{XML_NAME}"
    message = "this is no name in XML, or its prefix is not declared"
    if len(name.parts) > 1 or not isinstance(name.parts[0], str):
        names = column(name.parts, rows.height)
        refuse_first(names, ~names.str.contains(f"^{pattern}$") & name.present, message)
    elif not re.fullmatch(pattern, name.parts[0]):
        raise FourleafError(f"in the mapping, {message}", value=name.parts[0])


def _refuse_unfit(texts: pl.Series) -> None:
    advice = "remove it first, as with removeNonPrintable(), or write the value in Base64"
    refuse_first(texts, texts.str.contains(f"[{NOT_XML}]"), f"XML cannot hold this control character: {advice}")


def _refuse_malformed(texts: pl.Series, spot: Spot) -> None:
    start, parser = f"<raw{_declarations(spot.namespaces)}>", etree.XMLParser(**SAFE)
    for row, text in enumerate(texts.to_list()):
        try:
            etree.fromstring(f"{start}{text}</raw>", parser)
        except etree.XMLSyntaxError as error:
            reason = error.msg.partition(", line")[0]
            raise FourleafError(f"a raw value must be well-formed XML: {reason}", row=row, value=text) from None
