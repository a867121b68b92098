"""Reads xlsb, ods and the xls of Excel 95, a sheet at a time. Calamine gives values, but not how they are displayed."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl
from lxml import etree

from fourleaf.components.spreadsheets.cells import CELLS, KIND, UNIX_EPOCH, Area, Parallel, Workbook, in_turn
from fourleaf.components.spreadsheets.xlsx_parts import member_of
from fourleaf.errors import FourleafError, require_extra
from fourleaf.values.calendar import DAY

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_VALUE_TYPE = f"{_OFFICE}value-type"
_DURATION = re.compile(r"(-?)P(?:0+Y)?(?:0+M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d*)?)S)?)?")
_ERROR = r"#[A-Z][A-Z/0]*[!?]?|Err:[0-9]+"
_MAY_HIDE_ERRORS = re.compile(rb"<text:p>(?:#[A-Z]|Err:)")
ENCRYPTED = "the workbook is encrypted: save a copy without a password"
_DATE_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_KINDS = {"str": "String", "bool": "Boolean", "CellError": "Error"}


class OtherWorkbook(Workbook):
    def __init__(self, content: bytes) -> None:
        require_extra("python_calamine", "spreadsheets")
        from python_calamine import CalamineWorkbook, SheetTypeEnum

        self._content = content
        self._is_zip = self._content.startswith(b"PK")
        if not self._is_zip and "EncryptedPackage".encode("utf-16-le") in self._content:
            raise FourleafError(ENCRYPTED)
        with _explained():
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(self._content))
        self.names = [one.name for one in self._book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        self._merged: dict[str, list[Area]] = {}
        self._shown: dict[str, pl.DataFrame] = {}

    def blocks(self, sheet: str, parallel: Parallel = in_turn) -> Iterator[pl.DataFrame]:
        with _explained():
            found = self._book.get_sheet_by_name(sheet, load_merged_cells=not self._is_zip)
            rows = found.to_python(skip_empty_area=True, preserve_errors=True, empty_as_none=True)
            if self._is_zip:
                self._merged[sheet] = list(self._ods_merges(sheet))
            else:
                self._merged[sheet] = [Area(*first, *last) for first, last in found.merged_cell_ranges or ()]
        top, left = found.start or (0, 0)
        columns = (_column(values, top, left + number) for number, values in enumerate(zip(*rows, strict=True)))
        cells = pl.concat([CELLS.to_frame(), *chain.from_iterable(columns)])
        if self._is_zip and cells["text"].str.contains("^-?P(T[0-9]|[0-9]+[YMD])").any():
            cells = _corrected(cells, self._ods_durations(sheet))
        if self._is_zip and _MAY_HIDE_ERRORS.search(self._ods_xml):
            cells = _corrected(cells, self._ods_errors(sheet))
        yield cells.filter(pl.col("text").ne_missing("")).sort("row", maintain_order=True)

    def merged(self, sheet: str) -> list[Area]:
        return self._merged.get(sheet, [])

    def with_formats(self, sheet: str, cells: pl.DataFrame) -> pl.DataFrame:
        if sheet not in self._shown:
            with _explained():
                found = list(self._ods_texts(sheet) if self._is_zip else self._xls_formats(sheet))
            schema = {name: CELLS[name] for name in ("row", "column", "text" if self._is_zip else "format")}
            self._shown[sheet] = pl.DataFrame(found, schema, orient="row")
        return cells.update(self._shown[sheet], on=["row", "column"], maintain_order="left")

    @cached_property
    def xls(self) -> Any:
        return None if self._is_zip else xlrd_book(self._content)

    def _xls_formats(self, name: str) -> Iterator[tuple[int, int, str]]:
        from xlrd import XL_CELL_DATE, XL_CELL_NUMBER

        formats = [self.xls.format_map.get(style.format_key) for style in self.xls.xf_list]
        sheet = self.xls.sheet_by_name(name)
        for row in range(sheet.nrows):
            for column, kind in enumerate(sheet.row_types(row)):
                if kind in (XL_CELL_NUMBER, XL_CELL_DATE) and (format := formats[sheet.cell_xf_index(row, column)]):
                    yield row, column, format.format_str

    @cached_property
    def _ods_xml(self) -> bytes:
        archive = zipfile.ZipFile(io.BytesIO(self._content))
        return archive.read(member_of(archive, "content.xml")) if "content.xml" in archive.namelist() else b""

    def _ods_merges(self, name: str) -> Iterator[Area]:
        for row, column, cell in self._ods_cells(name) if b"-spanned=" in self._ods_xml else ():
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                yield Area(row, column, row + height - 1, column + width - 1)

    def _ods_texts(self, name: str) -> Iterator[tuple[int, int, str]]:
        """An ods file keeps the displayed text beside each value."""
        for row, column, cell in self._ods_cells(name) if self._ods_xml else ():
            if cell.get(_VALUE_TYPE) != "string" and (
                text := "".join(part for one in cell.iterfind("{*}p") for part in one.itertext())
            ):
                yield row, column, text

    def _ods_errors(self, name: str) -> Iterator[tuple[int, int, str, None, str, str]]:
        """OpenOffice saves a failed formula as the number 0, and only its text tells."""
        with _explained():
            for row, column, text in self._ods_texts(name):
                if re.fullmatch(_ERROR, text):
                    yield row, column, "Error", None, text, "General"

    def _ods_durations(self, name: str) -> Iterator[tuple[int, int, str, float, None, str]]:
        """Calamine leaves as text those that are no time of day."""
        with _explained():
            for row, column, cell in self._ods_cells(name) if self._ods_xml else ():
                if match := _DURATION.fullmatch(cell.get(f"{_OFFICE}time-value", "")):
                    days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
                    length = timedelta(days, seconds, hours=hours, minutes=minutes) / timedelta(days=1)
                    yield row, column, "Numeric", -length if match[1] else length, None, _DATE_FORMATS[timedelta]

    def _ods_cells(self, name: str) -> Iterator[tuple[int, int, Any]]:
        """Those with a value, and their places."""
        row = 0
        for _, line in etree.iterparse(io.BytesIO(self._ods_xml), tag=f"{_TABLE}table-row", resolve_entities=False):
            if next(line.iterancestors(f"{_TABLE}table")).get(f"{_TABLE}name") == name:
                height, column = _count(line, "rows-repeated"), 0
                for cell in line:
                    width = _count(cell, "columns-repeated")
                    if cell.get(_VALUE_TYPE):
                        yield from ((row + down, column + on, cell) for down in range(height) for on in range(width))
                    column += width
                row += height
            line.clear()


def xlrd_book(content: bytes) -> Any:
    require_extra("xlrd", "spreadsheets")
    import xlrd

    with _explained():
        return xlrd.open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO())


def _corrected(cells: pl.DataFrame, corrections: Iterator[tuple[Any, ...]]) -> pl.DataFrame:
    right = pl.DataFrame(list(corrections), CELLS, orient="row")
    return cells.update(right, on=["row", "column"], include_nulls=True, maintain_order="left")


def _count(item: Any, name: str) -> int:
    return int(item.get(f"{_TABLE}number-{name}", 1))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (FourleafError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # each library has errors of its own, and a panic in Rust is no Exception
        if re.search("password|encrypted", str(error), re.IGNORECASE):
            raise FourleafError(ENCRYPTED) from error
        raise FourleafError(f"this is no workbook, or it is damaged: {error}") from error


def _column(values: tuple[Any, ...], top: int, column: int) -> Iterator[pl.DataFrame]:
    """The cells of a column, a frame for each type of value."""
    kinds = set(map(type, values))
    for kind in kinds - {type(None)}:
        rows = (
            [row for row, value in enumerate(values) if type(value) is kind] if len(kinds) > 1 else range(len(values))
        )
        found: Any = [values[row] for row in rows] if len(kinds) > 1 else values
        name = _KINDS.get(kind.__name__, "Numeric")
        if kind in _DATE_FORMATS:
            found = _serials(pl.Series(found))
        elif name == "Error":
            found = [error.value for error in found]
        has_text = name in ("String", "Error")
        yield pl.DataFrame({"row": pl.Series(rows, dtype=pl.Int64) + top}).with_columns(
            column=pl.lit(column, pl.Int64),
            kind=pl.lit(name, KIND),
            number=pl.lit(None, pl.Float64) if has_text else pl.Series(found, dtype=pl.Float64, strict=False),
            text=pl.Series(found, dtype=pl.String) if has_text else pl.lit(None, pl.String),
            format=pl.lit(_DATE_FORMATS.get(kind, "General")),
        )


def _serials(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Time:
        return values.to_physical() / (DAY * 1_000_000)
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds() / (DAY * 1000)
    serials = values.cast(pl.Datetime("us")).to_physical() / (DAY * 1000) + UNIX_EPOCH
    return serials - serials.is_between(1, 61, "left").cast(pl.Int8)
