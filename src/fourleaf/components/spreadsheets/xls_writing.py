"""Writes xls, the format of Excel 97. An existing file is copied cell by cell, so one with more in it is refused."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

import xlrd
import xlwt
from xlwt.BIFFRecords import SharedStringTable
from xlwt.UnicodeUtils import upack2

from fourleaf.components.spreadsheets.drafts import Draft, Filling, Run, fitting_widths
from fourleaf.components.spreadsheets.references import Insertion
from fourleaf.errors import FourleafError

# The types of the file's records that a copy would lose.
_UNCOPIED = {
    0x0006: "formulas",
    0x005D: "charts, pictures, notes or controls",
    0x1002: "charts",
    0x01B0: "conditional formats",
    0x01B8: "links",
    0x01BE: "rules for entering data",
    0x00D3: "macros",
}
_PROTECT, _RECORD_BYTES = 0x0012, 8224
_WIDE_CHARACTER = re.compile("[\U00010000-\U0010ffff]")
_BLANK, _NUMBER, _SHARED_TEXT = 0x0201, 0x0203, 0x00FD
_PLAIN_TYPES = {int, float, Decimal, str, type(None)}
_FONT = (
    "height italic struck_out outline shadow colour_index bold escapement family name "
    "underline:underline_type charset:character_set"
)
_ALIGNMENT = "horz:hor_align vert:vert_align wrap:text_wrapped rota:rotation inde:indent_level shri:shrink_to_fit"
_PATTERN = "pattern:fill_pattern pattern_fore_colour:pattern_colour_index pattern_back_colour:background_colour_index"
_BORDERS = " ".join(
    f"{side}:{side}_line_style {side}_colour:{side}_colour_index" for side in ("left", "right", "top", "bottom")
)


@dataclass
class _Sheet:
    old: Any = None  # as xlrd read it
    cells: dict[tuple[int, int], tuple[Any, Any]] = field(default_factory=dict)  # value and style
    merged: list[tuple[int, ...]] = field(default_factory=list)  # top, left, bottom, right
    rows: dict[int, Any] = field(default_factory=dict)  # their heights and so on, as xlrd read them
    widths: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class _Error:
    code: int


@dataclass(slots=True)
class _Records:
    """Several cells, which xlwt takes for one."""

    data: bytes

    def get_biff_data(self) -> bytes:
        return self.data


class _Texts(SharedStringTable):  # type: ignore[misc]
    """xlwt may end a record between the two halves of an emoji, which other programs then cannot read."""

    _current_piece: bytes

    def _add_to_sst(self, text: str) -> None:
        if not _WIDE_CHARACTER.search(text):
            super()._add_to_sst(text)
            return
        first, *others = (one.encode("utf-16-le") for one in text)
        self._save_atom(upack2(text)[:3] + first)
        for character in others:
            is_full = len(self._current_piece) + len(character) > _RECORD_BYTES
            self._save_atom(b"\x01" * is_full + character)  # a record starts by saying that it is UTF-16


class XlsDraft(Draft):
    kind, most_rows, most_columns = "xls", 1 << 16, 1 << 8

    def __init__(self, old: xlrd.Book | None) -> None:
        self._book, self._plain = xlwt.Workbook(style_compression=2), xlwt.XFStyle()
        self._book.add_style = cache(partial(_added_style, self._book.add_style))  # xlwt asks again for each cell
        self._book._Workbook__sst = _Texts(self._book.encoding)
        self._styles: list[Any] = []  # those of the old file
        self._sheets: dict[str, _Sheet] = {}
        self._made: dict[tuple[Any, str, bool], Any] = {}
        if old:
            _refuse_losses(old)
            self._book.dates_1904 = old.datemode
            for index, colour in enumerate(old.palette_record, 8):
                self._book.set_colour_RGB(index, *colour)
            self._styles = [_style(old, one) for one in old.xf_list]
            self._sheets = {sheet.name: _copy(sheet, self._styles) for sheet in old.sheets()}
        self.names = list(self._sheets)

    def add(self, sheet: str) -> None:
        self._sheets[sheet] = _Sheet()
        self.names.append(sheet)

    def clear(self, sheet: str) -> None:
        self._sheets[sheet] = _Sheet()

    def insert(self, insertion: Insertion) -> None:
        sheet, axis = self._sheets[insertion.sheet], int(insertion.horizontal)

        def places(place: tuple[int, ...]) -> list[Any]:
            """Where a cell or an area goes, and its copies."""
            offsets = insertion.offsets if all(map(insertion.is_copied, place[axis::2])) else ()
            moves = [insertion.line, *(offset.__add__ for offset in offsets)]
            return [tuple(move(one) if at % 2 == axis else one for at, one in enumerate(place)) for move in moves]

        cells = ((place, cell) for old, cell in sheet.cells.items() for place in places(old))
        sheet.cells = {
            place: cell for place, cell in cells if place[0] < self.most_rows and place[1] < self.most_columns
        }
        sheet.merged = [area for old in sheet.merged for area in places(old)]
        if not insertion.horizontal:
            sheet.rows = {row: info for old, info in sheet.rows.items() for (row,) in places((old,))}

    def fill(self, sheet: str, filling: Filling) -> None:
        target = self._sheets[sheet]
        old = dict(target.cells)
        for _, runs in filling.windows():
            if not target.old and not target.widths:
                target.widths = {column: width * 256 for column, width in fitting_widths(runs).items()}
            for run in runs:
                model = old.get(run.model or (-1, -1)) or (None, self._column_style(target, run))
                formats = run.formats.to_list() * (run.cells.height // len(run.formats))
                usual = self._styled(run, model[1], formats[0])
                cells = run.cells.select("row", "column", "value", "text").iter_rows()
                for (row, column, value, text), format in zip(cells, formats, strict=True):
                    there = old.get((row, column), model)
                    style = usual if there is model and format == formats[0] else self._styled(run, there[1], format)
                    target.cells[row, column] = (value if text is None else text, style)

    def save(self, output: IO[bytes]) -> None:
        for name, sheet in self._sheets.items():
            written = self._book.add_sheet(name, cell_overwrite_ok=True)
            for top, left, bottom, right in sheet.merged:
                written.merge(top, bottom, left, right)
            for row, places in groupby(sorted(sheet.cells), itemgetter(0)):
                self._write_row(written.row(row), list(places), sheet)
            for column, width in sheet.widths.items():
                written.col(column).width = width
            for row, info in sheet.rows.items():
                if row < self.most_rows:
                    _assign(
                        written.row(row),
                        info,
                        "hidden level:outline_level" + " height height_mismatch" * info.height_mismatch,
                    )
            if sheet.old:
                _assign(written, sheet.old, "visibility show_grid:show_grid_lines panes_frozen:panes_are_frozen")
                if sheet.old.panes_are_frozen:
                    _assign(written, sheet.old, "horz_split_pos vert_split_pos")
                for column, info in sheet.old.colinfo_map.items():
                    if column < self.most_columns:
                        _assign(written.col(column), info, "width hidden level:outline_level")
                        written.col(column).set_style(self._styles[info.xf_index])
        self._book.save(output)

    def _column_style(self, sheet: _Sheet, run: Run) -> Any:
        info = sheet.old.colinfo_map.get(run.model[1]) if sheet.old and run.model else None
        return self._styles[info.xf_index] if info else self._plain

    def _write_row(self, row: Any, places: list[tuple[int, int]], sheet: _Sheet) -> None:
        """xlwt is slow with each cell. It learns the row's extent from the outer two, so the others can bypass it."""
        if len(places) > 2 and not sheet.merged and (records := self._records(places[1:-1], sheet)):
            row.insert_cell(places[1][1], _Records(records))
            places = [places[0], places[-1]]
        for place in places:
            value, style = sheet.cells[place]
            if isinstance(value, _Error):
                row.set_cell_error(place[1], value.code, style)
            else:
                row.write(place[1], value, style)

    def _records(self, places: list[tuple[int, int]], sheet: _Sheet) -> bytes | None:
        """None unless all the cells are numbers, texts or blank."""
        cells = list(map(sheet.cells.__getitem__, places))
        if not {type(value) for value, _ in cells} <= _PLAIN_TYPES:
            return None
        records, add_style, add_str = [], self._book.add_style, self._book.add_str
        for (row, column), (value, style) in zip(places, cells, strict=True):
            if value is None or value == "":
                records.append(struct.pack("<5H", _BLANK, 6, row, column, add_style(style)))
            elif isinstance(value, str):
                records.append(struct.pack("<5HI", _SHARED_TEXT, 10, row, column, add_style(style), add_str(value)))
            else:
                records.append(struct.pack("<5Hd", _NUMBER, 14, row, column, add_style(style), value))
        return b"".join(records)

    def _styled(self, run: Run, base: Any, format: str | None) -> Any:
        key = (base, run.number_format(format, base.num_format_str), not run.model and base is self._plain)
        if key not in self._made:
            style = self._made[key] = copy(base)
            style.num_format_str, style.font = key[1], copy(base.font)
            style.font.bold = key[2] or style.font.bold
        return self._made[key]


def _added_style(add_style: Callable[[Any], int], style: Any) -> int:
    try:
        return add_style(style)
    except ValueError:
        raise FourleafError("the cells have more than the 4,094 formats that an xls file holds: write xlsx") from None


def _refuse_losses(book: xlrd.Book) -> None:
    place, end = book.base, book.base + book.stream_len
    while place + 4 <= end:
        kind, size = struct.unpack_from("<HH", book.mem, place)
        is_protected = kind == _PROTECT and book.mem[place + 4]
        if lost := "protections" if is_protected else _UNCOPIED.get(kind):
            raise FourleafError(f"it has {lost}, which are lost when an xls file is changed: save it as xlsx")
        place += 4 + size


def _assign(target: Any, source: Any, names: str) -> None:
    """Copy attributes, given as "name" or as "xlwt's:xlrd's"."""
    for pair in names.split():
        setattr(target, pair.partition(":")[0], getattr(source, pair.rpartition(":")[2]))


def _style(book: xlrd.Book, old: Any) -> Any:
    style = xlwt.XFStyle()
    style.num_format_str = getattr(book.format_map.get(old.format_key), "format_str", None) or "General"
    _assign(style.font, book.font_list[old.font_index], _FONT)
    style.font.bold = book.font_list[old.font_index].weight > 400
    _assign(style.alignment, old.alignment, _ALIGNMENT)
    _assign(style.pattern, old.background, _PATTERN)
    _assign(style.borders, old.border, _BORDERS)
    _assign(style.protection, old.protection, "cell_locked formula_hidden")
    return style


def _copy(old: Any, styles: list[Any]) -> _Sheet:
    sheet = _Sheet(old, merged=[(top, left, bottom - 1, right - 1) for top, bottom, left, right in old.merged_cells])
    sheet.rows = old.rowinfo_map
    boxes = {xlrd.XL_CELL_BOOLEAN: bool, xlrd.XL_CELL_ERROR: _Error}
    for row in range(old.nrows):
        for column, cell in enumerate(old.row(row)):
            if cell.ctype != xlrd.XL_CELL_EMPTY:
                value = boxes[cell.ctype](cell.value) if cell.ctype in boxes else cell.value
                sheet.cells[row, column] = (value, styles[cell.xf_index])
    return sheet
