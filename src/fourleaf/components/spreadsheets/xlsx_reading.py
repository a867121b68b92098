"""Reads xlsx a block of rows at a time.

The libraries either hold a whole sheet and drop the cells' formats, or take microseconds a cell. So the small parts
go to an XML parser, and the two large ones, sheets and shared strings, are cut up by columns.
"""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from functools import cached_property, partial

import polars as pl

from fourleaf.components.spreadsheets.cells import (
    CELLS,
    KIND,
    SHIFT_1904,
    UNIX_EPOCH,
    Area,
    Parallel,
    Workbook,
    area,
    in_turn,
)
from fourleaf.components.spreadsheets.xlsx_cutting import before, cell_parts
from fourleaf.components.spreadsheets.xlsx_parts import (
    ENTITIES,
    attribute,
    damaged,
    number_formats,
    parsed,
    pieces_of,
    relations,
    split,
    unescaped,
)
from fourleaf.flatfile.buffers import Buffers
from fourleaf.values.calendar import DAY
from fourleaf.values.vectors import filled, nulls, on_distinct, tabulated, where

_KINDS = {"n": "Numeric", "d": "Numeric", "b": "Boolean", "e": "Error"}
_LEAST_INEXACT = float(1 << 53)  # of whole numbers, as doubles


class XlsxWorkbook(Workbook):
    def __init__(self, archive: zipfile.ZipFile, main: str) -> None:
        self.archive, self.main = archive, main
        self.parts = relations(archive, main)
        book = parsed(archive, main)
        self.is_1904 = any(one.get("date1904") in ("1", "true") for one in book.iterfind("{*}workbookPr"))
        self.sheet_parts: dict[str, str] = {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next((str(value) for name, value in sheet.items() if str(name).endswith("}id")), "")
            kind, part = self.parts.get(link, ("", ""))
            if kind == "worksheet":
                self.sheet_parts[unescaped(sheet.get("name", ""))] = part
        self.names = list(self.sheet_parts)
        self._merged: dict[str, list[Area]] = {}

    @classmethod
    def of(cls, archive: zipfile.ZipFile) -> XlsxWorkbook | None:
        """None if the archive is something else."""
        if "_rels/.rels" not in archive.namelist():
            return None
        main = dict(relations(archive, "").values()).get("officeDocument", "")
        return cls(archive, main) if main.endswith("workbook.xml") else None

    def blocks(self, sheet: str, parallel: Parallel = in_turn) -> Iterator[pl.DataFrame]:
        read = partial(_cells, buffers=Buffers(), strings=self._strings, formats=self._formats, is_1904=self.is_1904)

        def jobs() -> Iterator[partial[pl.DataFrame]]:
            last_row = 0
            for piece in pieces_of(self.archive, self.sheet_parts[sheet], b"row", b"worksheet"):
                rows, found, rest = piece.partition(b"</sheetData>")
                if found:
                    merged = re.findall(rb"<mergeCell\s+ref=.([A-Z0-9:]+)", rest)
                    self._merged[sheet] = [area(reference.decode()) for reference in merged]
                yield partial(read, rows, last_row)
                numbered = re.match(rb'<row\s[^>]*?\br="([0-9]+)"|<row r="([0-9]+)"', rows[rows.rfind(b"<row") :])
                last_row = int(numbered[1] or numbered[2]) if numbered else last_row + rows.count(b"<row")

        return parallel(jobs())

    def merged(self, sheet: str) -> list[Area]:
        return self._merged.get(sheet, [])

    @cached_property
    def _strings(self) -> pl.Series:
        texts = [pl.Series(dtype=pl.String)]
        if part := dict(self.parts.values()).get("sharedStrings"):
            for piece in pieces_of(self.archive, part, b"si", b"sst"):
                texts.append(_rich_texts(split(re.sub(rb"<si[\s/][^>]*>", b"<si>", piece), "<si>")[1:]))
        return pl.concat(texts, rechunk=True)

    @cached_property
    def _formats(self) -> list[str]:
        """The number format of each style."""
        if not (part := dict(self.parts.values()).get("styles")):
            return []
        styles = parsed(self.archive, part)
        known = number_formats(styles)
        return [known.get(one.get("numFmtId", "")) or "General" for one in styles.iterfind("{*}cellXfs/{*}xf")]


def _texts(escaped: pl.Series) -> pl.Series:
    special = escaped.str.contains_any(["&", "_x", "\r"])
    if not special.any():
        return escaped
    usual = where(~escaped.str.contains_any(["&#", "_x"]), escaped).str.replace_many(ENTITIES)
    return filled(escaped, usual, lambda rest: tabulated(rest, unescaped, pl.String))


def _rich_texts(items: pl.Series) -> pl.Series:
    """The text of each item: all its runs, but not their phonetic readings."""

    def joined(rest: pl.Series) -> pl.Series:
        runs = rest.str.replace_all(r"(?s)<rPh\b.*?</rPh>", "").str.extract_all(r"<t(?:\s[^>]*[^/])?>[^<]*</t>")
        return runs.list.join("").str.replace_all("<[^>]*>", "")

    text, rest = before(items.str.strip_prefix("<t>"), "<")
    is_simple = items.str.starts_with("<t>") & rest.str.starts_with("/t></")
    return _texts(filled(items, where(is_simple, text), joined))


def _cells(
    xml: bytes, last_row: int, *, buffers: Buffers, strings: pl.Series, formats: list[str], is_1904: bool
) -> pl.DataFrame:
    rows, columns, tags, values, inlines, others = cell_parts(xml, last_row, buffers)
    if rows.is_empty():
        return CELLS.to_frame()

    def format_of(tag: str) -> str:
        style = attribute(tag, "s") or "0"
        return formats[int(style)] if style.isdecimal() and int(style) < len(formats) else "General"

    # A sheet has few distinct tags, once their references are gone.
    distinct = tags.unique().drop_nulls().to_list()
    which = tags.cast(pl.Enum(distinct)).to_physical()
    types = [attribute(tag, "t") or "n" for tag in distinct]

    def of_type(name: str) -> pl.Series:
        return pl.Series([one == name for one in types]).gather(which)

    kinds = pl.Series([_KINDS.get(one, "String") for one in types], dtype=KIND).gather(which)
    # Not all programs keep a cell's type and its body in step, so the body says whether the text is inline.
    texts = _texts(inlines)
    has_others = others.null_count() < len(others)
    if has_others:
        if (inline := others.str.contains("<is", literal=True)).any():
            texts = texts.fill_null(filled(where(inline, others), nulls(values, pl.String), _inline_texts))
            others = where(~inline, others)
        values = values.fill_null(_later_values(others))
    numbers = values.cast(pl.Float64, strict=False)
    if (is_huge := numbers.abs() >= _LEAST_INEXACT).any():  # an identifier must keep all its digits
        numbers = where(~(is_huge & values.str.contains("^-?[0-9]+$")), numbers)
    if "s" in types:
        places = where(of_type("s"), numbers).cast(pl.UInt32, strict=False)
        if (places >= len(strings)).any():
            raise damaged("a cell refers to a text that is missing")
        texts = texts.fill_null(strings.gather(places)) if len(strings) else texts
    if "d" in types:
        numbers = _serials(values, is_1904).zip_with(of_type("d"), numbers)
    is_number = kinds.is_in(["Numeric", "Boolean"])
    numbers = where(is_number, numbers)
    # Results of formulas, errors, and what should be a number but is none that a double holds.
    literal = where(numbers.is_null() & ~of_type("s") & (values != ""), values)
    if literal.null_count() < len(literal):
        texts = texts.fill_null(_texts(literal))
    if (is_text := is_number & texts.is_not_null()).any():
        kinds = kinds.clone().scatter(is_text.arg_true(), "String")
    if has_others:
        unsaved = others.str.contains(r"^\s*<f\b") & (values.is_null() | ((values == "") & ~of_type("str")))
        kinds = kinds.clone().scatter(unsaved.arg_true(), "Formula")
    cells = pl.DataFrame(
        {
            "row": rows,
            "column": columns,
            "kind": kinds,
            "number": numbers,
            "text": texts,
            "format": pl.Series(map(format_of, distinct), dtype=pl.String).gather(which),
        }
    )
    return cells.filter(pl.col("number").is_not_null() | (pl.col("text") != "") | (pl.col("kind") == "Formula"))


def _inline_texts(bodies: pl.Series) -> pl.Series:
    return _rich_texts(bodies.str.strip_prefix("<is>"))


def _later_values(bodies: pl.Series) -> pl.Series:
    """Values that follow a formula or white space."""
    return bodies.str.replace("<v/>", "<v></v>", literal=True).str.extract(r"<v(?:\s[^>]*)?>([^<]*)")


def _serials(texts: pl.Series, is_1904: bool) -> pl.Series:
    """Dates that are stored as ISO 8601."""

    def serials(distinct: pl.Series) -> pl.Series:
        stamps = distinct.str.strip_suffix("Z").str.replace(r"^([0-9-]{10})$", "${1}T00:00:00")
        is_time = stamps.str.contains("^T?[0-9]{2}:")
        stamps = stamps.str.replace("^T?([0-9]{2}:)", "1970-01-01T${1}")
        times = stamps.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="ms", strict=False).to_physical()
        return times / DAY + (~is_time).cast(pl.Int64) * (UNIX_EPOCH - SHIFT_1904 * is_1904)

    return on_distinct(texts, serials)
