"""Turns the bytes of a dBase column into a field's values."""

from __future__ import annotations

import struct
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fourleaf.components.dbase.header import DbfColumn
from fourleaf.errors import FourleafError
from fourleaf.flatfile.batch import read_each
from fourleaf.model.metadata import Field, FieldType
from fourleaf.model.settings import Defaults
from fourleaf.values.calendar import DAY
from fourleaf.values.foreign import Column, Warn, import_column, with_nulls_settled
from fourleaf.values.text import read_column
from fourleaf.values.vectors import where

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from fourleaf.storage.source import Source

_UNIX_EPOCH = 2440588  # as a Julian day
_TRUTHS = {"?": None, **dict.fromkeys("TtYy", "true"), **dict.fromkeys("FfNn", "false")}


@dataclass
class DbfValues:
    source: Source
    version: int
    codec: str
    defaults: Defaults

    def of(self, cells: NDArray[np.uint8], column: DbfColumn, field: Field, given: pl.Series, warn: Warn) -> Column:
        """`cells` has a row of bytes for each record. `given` is false where the table marks the value as null."""
        if column.type in "IYBT":
            return import_column(where(given, _binary_values(cells, column.type)), field, self.defaults, warn)
        raw, errors = where(given, pl.Series(cells).arr.to_list().cast(pl.Binary)), list[FourleafError]()
        if (is_memo := column.type in "MGPW") and self._memos is not None:
            raw, errors = read_each(raw, Field(field.name, FieldType.BYTE), self._memo)
        elif is_memo:
            missing = f"its memos need the {self._memo_suffix} file beside the table, in a local folder"
            if field.type is not FieldType.BYTE or field.size != column.size:  # as CloverETL describes a memo's number
                raise FourleafError(f"{missing}; or leave the field out of the metadata", field=field.name)
            warn(f"field {field.name} holds only the numbers of the memos: {missing}")
        elif column.type not in "CVNFDL":
            raise FourleafError(f"columns of type {column.type} cannot be read", field=field.name)
        if field.type is FieldType.BYTE and not field.container:
            values, refused = import_column(raw, field, self.defaults)
            return values, errors + refused
        if not is_memo and (cells.max(initial=0) < 128):
            texts = raw.cast(pl.String)
        else:
            texts, refused = read_each(raw, Field(field.name), self._decoded)
            errors += refused
        notation = field
        if column.type in "NF" and field.type.is_numeric and (cells == ord("*")).any():
            warn(f"field {field.name}: asterisks were read as null; they stand for no number, or one that did not fit")
        if column.type in "NF" and column.decimals and (cells == ord(",")).any():
            texts = texts.str.replace(",", ".", literal=True)  # some programs write the decimal mark of their locale
        if column.type in "NFDL":
            texts, notation = _plain(texts.str.strip_chars(" \0"), column, field)
        elif column.type in "CV":
            texts = texts.str.strip_chars_end("\0" if field.trim is False else " \0")
        values, refused = read_column(texts, replace(notation, nullable=True), self.defaults)
        if field.type is FieldType.DECIMAL and texts.str.contains(rf"\.[0-9]{{{max(field.scale, 0)}}}0*[1-9]").any():
            warn(f"field {field.name}: values were cut, as the field keeps {field.scale} decimals")
        return with_nulls_settled((values, errors + refused), field, self.defaults)

    def _decoded(self, raw: bytes | None) -> str | None:
        try:
            return None if raw is None else raw.decode(self.codec)
        except UnicodeError:
            message = f"it is not {self.codec} text: set charset, such as IBM850 or windows-1252"
            raise FourleafError(message, value=(raw or b"").decode(self.codec, "replace").rstrip()) from None

    @cached_property
    def _memos(self) -> bytes | None:
        """Long texts are in a file beside the table."""
        for suffix in (self._memo_suffix, self._memo_suffix.upper()):
            if self.source.path and (path := self.source.path.with_suffix(suffix)).is_file():
                return path.read_bytes()
        return None

    @property
    def _memo_suffix(self) -> str:
        return ".fpt" if self._is_foxpro else ".dbt"

    @property
    def _is_foxpro(self) -> bool:
        return self.version in (0x30, 0x31, 0x32, 0xF5, 0xFB)

    def _memo(self, pointer: bytes | None) -> bytes | None:
        if not pointer or not pointer.strip(b" \0"):
            return None
        memos = self._memos or b""
        try:
            if not (block := int.from_bytes(pointer, "little") if len(pointer) == 4 else int(pointer.strip(b" \0"))):
                return None
            if self._is_foxpro:
                start = block * struct.unpack_from(">H", memos, 6)[0] + 8
                size = struct.unpack_from(">I", memos, start - 4)[0]
            elif self.version == 0x83:
                start = block * 512
                size = memos.index(b"\x1a", start) - start
            else:
                start = block * struct.unpack_from("<H", memos, 20)[0] + 8
                size = struct.unpack_from("<I", memos, start - 4)[0] - 8
            if start + size <= len(memos):
                return memos[start : start + size]
        except (ValueError, struct.error):
            pass
        raise FourleafError("the memo file does not hold the value: it is damaged, or of another table")


def _binary_values(cells: NDArray[np.uint8], type: str) -> pl.Series:
    if type == "T":
        days, times = (pl.Series(part.astype("<i8")) for part in cells.view("<i4").T)
        return where(days != 0, (days - _UNIX_EPOCH) * DAY + times).cast(pl.Datetime("ms"))
    values = pl.Series(cells.view({"I": "<i4", "Y": "<i8", "B": "<f8"}[type]).ravel())
    return values.cast(pl.Decimal(23, 4)) / 10_000 if type == "Y" else values


def _plain(texts: pl.Series, column: DbfColumn, field: Field) -> tuple[pl.Series, Field]:
    """The table's own notation holds for a field of the column's type, whatever the field's format and locale."""
    texts = where(texts != "", texts)
    if column.type == "L" and field.type is FieldType.BOOLEAN:
        return texts.replace(_TRUTHS), replace(field, format=None)
    if column.type == "D" and field.type is FieldType.DATE:
        return where(~texts.is_in(["0", "00000000"]), texts), replace(field, format="yyyyMMdd", locale="en.US")
    if column.type in "NF" and field.type.is_numeric:
        # A blank number may keep its point, and the tables of shapefiles fill it with asterisks.
        texts = where(texts.str.strip_chars("*.") != "", texts)
        if field.type.is_whole and texts.str.contains(".", literal=True).any():
            texts = texts.str.replace(r"\.0*$", "")
        return texts, replace(field, format=None, locale=None)
    return texts, field
