"""Cuts rows of a sheet's XML into cells: by Polars, or by a kernel if there are many and they are as usual."""

from __future__ import annotations

from typing import Any, NamedTuple

import polars as pl

from fourleaf.components.spreadsheets import xlsx_scanner as scanner
from fourleaf.components.spreadsheets.cells import column_number
from fourleaf.components.spreadsheets.xlsx_parts import cell_pieces, damaged
from fourleaf.flatfile.buffers import Buffers
from fourleaf.flatfile.machine import PADDING
from fourleaf.flatfile.reading import kernels_for
from fourleaf.values.vectors import nulls, tabulated, where


class CellParts(NamedTuple):
    """A cell has at most one of the last three. Texts are still escaped."""

    rows: pl.Series
    columns: pl.Series
    tags: pl.Series  # the attributes after the address
    values: pl.Series
    inlines: pl.Series
    bodies: pl.Series


def before(texts: pl.Series, mark: str) -> tuple[pl.Series, pl.Series]:
    first, rest = texts.str.splitn(mark, 2).struct.unnest()
    return first, rest


def cell_parts(xml: bytes, last_row: int, buffers: Buffers) -> CellParts:
    if (kernels := kernels_for(len(xml), scanner)) and (parts := _scanned(xml, buffers, *kernels)):
        return parts
    tags, bodies = before(cell_pieces(xml, last_row), ">")
    references, tags = before(tags, '"')
    letters = references.str.strip_chars_end("0123456789")
    rows = references.str.slice(letters.str.len_bytes()).cast(pl.Int64, strict=False) - 1
    if rows.has_nulls():
        raise damaged("a cell has no proper address")
    bodies = where(~tags.str.ends_with("/"), bodies)
    is_value = bodies.str.starts_with("<v>")
    values = where(is_value, before(bodies.str.strip_prefix("<v>"), "<")[0])
    columns = tabulated(letters, column_number, pl.Int64)
    return CellParts(rows, columns, tags, values, nulls(tags, pl.String), where(~is_value, bodies))


def _scanned(xml: bytes, buffers: Buffers, converting: Any, scanning: Any) -> CellParts | None:
    from fourleaf.flatfile.arrow import Column
    from fourleaf.flatfile.conversions import Grid, texts_of

    most = len(xml) // scanner.SHORTEST_CELL + 1
    data, memory = buffers.take(len(xml) + PADDING), buffers.take(8 * scanner.WIDTH * most)
    try:
        data[: len(xml)] = xml
        cells, (rows, columns) = memoryview(memory).cast("q"), (Column(converting, "l", most, 64) for _ in range(2))
        count = scanning.scan(data, len(xml), cells, rows.values, columns.values)
        if count <= 0 or converting.valid_utf8(data, 0, len(xml)) < len(xml):
            return None
        grid = Grid(converting, data, cells, scanner.WIDTH, count)
        texts = (texts_of(grid, part, None, False) for part in range(scanner.WIDTH))
        return CellParts(rows.series()[:count], columns.series()[:count], *texts)
    finally:
        buffers.give_back(data, memory)
