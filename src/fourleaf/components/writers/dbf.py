from __future__ import annotations

import re
from collections.abc import Set
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import count
from typing import IO, TYPE_CHECKING

import numpy as np
import polars as pl

from fourleaf.components.dbase.header import CODE_PAGES, END, NAME_BYTES, DbfColumn, DbfHeader
from fourleaf.components.seekable import seekable
from fourleaf.components.writers.spooling import Records, SpooledFormat, SpooledWriter
from fourleaf.engine.options import OptionType, option
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType
from fourleaf.storage.source import COPY_BYTES
from fourleaf.values.calendar import DAY
from fourleaf.values.foreign import refusals, zone_for
from fourleaf.values.frames import schema_of
from fourleaf.values.text import text_format
from fourleaf.values.vectors import tabulated, where

if TYPE_CHECKING:
    from fourleaf.components.writers.targets import Output
    from fourleaf.engine.component import Wiring
    from fourleaf.engine.io import Io

_WIDEST, _MOST_COLUMNS = 255, 255
_TYPES = {FieldType.DATE: "D", FieldType.BOOLEAN: "L"}
_BYTE = OptionType("integer", lambda text: int(text, 0) & 0xFF)


class DbfWriter(SpooledWriter):
    """Writes dBase III tables. A column is as wide as its field's size or, if it has none, as its longest value.

    Names are cut to ten characters. A value that does not fit its column is an error.
    """

    types = ("DBF_DATA_WRITER",)
    title = "DBFDataWriter"

    version: int = option("dbfType", _BYTE, "The first byte of the file.", default=3)

    def prepare_format(self, wiring: Wiring) -> Set[str]:
        written = super().prepare_format(wiring)
        self._defaults = wiring.defaults
        if self.encoder.text(" ") != b" ":
            raise FourleafError(f"a dBase table cannot be in {self.encoder.charset}: use UTF-8 or a code page")
        if len(written) > _MOST_COLUMNS:
            raise FourleafError(f"a dBase table has at most {_MOST_COLUMNS} columns")
        self._columns: dict[str, DbfColumn] = {}
        for field in self.metadata.fields:
            if field.size > _WIDEST:
                raise FourleafError(f"a dBase column is at most {_WIDEST} bytes wide", field=field.name)
            taken = {column.name.upper() for column in self._columns.values()}
            suffixes = (b"_%d" % number if number else b"" for number in count())
            names = (field.name.encode("ascii", "replace")[: NAME_BYTES - len(one)] + one for one in suffixes)
            type = "C" if field.container else "N" if field.type.is_numeric else _TYPES.get(field.type, "C")
            decimals = max(field.scale, 0) if type == "N" and field.type is FieldType.DECIMAL else 0
            size = {"D": 8, "L": 1}.get(type, field.size)
            self._columns[field.name] = DbfColumn(
                next(one for one in names if one.upper() not in taken), type, size, decimals
            )
        return written

    async def format(self, io: Io) -> SpooledFormat:
        return SpooledFormat(
            io.run.memory, self._encoded, self._encoded(schema_of(self.metadata).to_frame()), partial(self._write, io)
        )

    def _encoded(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns = []
        for field in self.metadata.fields:
            texts = self._texts(frame[field.name], field).fill_null("").alias(field.name)
            columns.append(encoded := self.encoder.each(texts))
            size = self._columns[field.name].size or _WIDEST
            message = f"the value needs more than the {size} bytes of its column"
            _refuse(encoded.bin.size() > size, texts, field, message + ": raise the field's size" * (size < _WIDEST))
        return pl.DataFrame(columns)

    def _texts(self, values: pl.Series, field: Field) -> pl.Series:
        match self._columns[field.name].type:
            case "N":
                if values.dtype.is_float():
                    _refuse(values.is_infinite(), values, field, "a dBase column cannot hold it")
                    texts = values.cast(pl.String).str.strip_suffix(".0")
                    spelled = tabulated(
                        where(texts.str.contains("e"), texts), lambda one: f"{Decimal(one):f}", pl.String
                    )
                    return where(spelled.str.len_bytes() <= (field.size or _WIDEST), spelled).fill_null(texts)
                return values.cast(pl.String)
            case "L":
                return values.replace_strict({True: "T", False: "F"}, return_dtype=pl.String)
            case "D":
                if not field.format or re.search("[HhKk]", re.sub("'[^']*'", "", field.format)):
                    walls = zone_for(field, self._defaults).walls(values.to_physical())
                    message = 'a dBase date has no time of day: to drop it, set the field\'s format to "yyyy-MM-dd"'
                    _refuse(walls % DAY != 0, values, field, message)
                field = replace(field, format="yyyyMMdd", locale="en.US")
        return text_format(field, self._defaults).format_column(values)

    def _write(self, io: Io, records: Records, output: Output) -> None:
        total, sizes, cells = records.height, _sizes(records, [pl.all()]), [pl.all()]
        columns = [
            replace(column, size=column.size or max(size, column.decimals + 2 if column.decimals else 1))
            for column, size in zip(self._columns.values(), sizes, strict=True)
        ]
        if self.append and (old := self.old_file(io, output)):
            with seekable(old) as stream:
                try:
                    columns, cells = self._continued(stream, output, columns, records)
                except FourleafError as error:
                    raise error.at(file=old.name) from None
        else:
            columns = [
                _with_decimals(column, field, records)
                for column, field in zip(columns, self.metadata.fields, strict=True)
            ]
            code_page = next((byte for byte, codec in CODE_PAGES.items() if codec == self.encoder.codec), 0)
            header = DbfHeader(self.version, code_page, total, columns, 1 + sum(one.size for one in columns))
            output.write(header.packed(date.today()))
        step = max(COPY_BYTES * 8 // sum(one.size for one in columns), 1)
        blocks = (records.between(start, start + step) for start in range(0, total, step))
        output.writelines(io.parallel(partial(_records, block.select(cells), columns) for block in blocks))
        output.write(END)

    def _continued(
        self, old: IO[bytes], output: Output, columns: list[DbfColumn], records: Records
    ) -> tuple[list[DbfColumn], list[pl.Expr]]:
        """Copy a table that the records are to follow, and return its columns and the values for them."""
        header = DbfHeader.read(old)
        alike = [replace(one, type="N") if one.type == "F" else one for one in header.columns]
        theirs, mine = ([(one.name.upper(), one.type) for one in both] for both in (alike, columns))
        if theirs != mine or header.record_size != 1 + sum(one.size for one in header.columns):
            listed = ", ".join(f"{one.name.decode('latin-1')} ({one.type})" for one in header.columns)
            raise FourleafError(f"it cannot be appended to, as its columns are not the fields: {listed}")
        if (codec := CODE_PAGES.get(header.code_page, self.encoder.codec)) != self.encoder.codec and not self.charset:
            raise FourleafError(f'its texts are in {codec}: to append to it, set charset="{codec}"')
        cells = [_without_spare_zeros(*one) for one in zip(self._columns, columns, alike, strict=True)]
        for name, column, size in zip(self._columns, alike, _sizes(records, cells), strict=True):
            if column.type == "N" and (decimals := _decimals(name, records)) > column.decimals:
                message = f"a value needs {decimals} decimals, and the table's column has {column.decimals}"
                raise FourleafError(message, field=name)
            if size > column.size:
                message = f"a value needs {size} bytes, and the table's column has {column.size}"
                raise FourleafError(f"{message}: write the table anew, with a larger size for the field", field=name)
        start, left = old.tell(), header.count * header.record_size
        old.seek(0)
        head = old.read(start)
        longer = replace(header, count=header.count + records.height)
        output.write(head[:1] + longer.packed(date.today())[1:8] + head[8:])
        while left and (data := old.read(min(left, COPY_BYTES))):
            left -= output.write(data)
        if left:
            raise FourleafError("it cannot be appended to, as it is incomplete")
        return alike, cells


def _refuse(bad: pl.Series, values: pl.Series, field: Field, message: str) -> None:
    for error in refusals(bad & (bad.cum_sum() == 1) if bad.any() else bad, values, field, message):
        raise error


def _sizes(records: Records, cells: list[pl.Expr]) -> list[int]:
    """The bytes of each column's longest value."""
    return list(records.select(*(one.bin.size().max().fill_null(0) for one in cells)).max().row(0))


def _without_spare_zeros(name: str, own: DbfColumn, theirs: DbfColumn) -> pl.Expr:
    """So that 2.50 goes into a column with one decimal."""
    if own.decimals <= theirs.decimals:
        return pl.col(name)
    texts = pl.col(name).cast(pl.String).str.replace(rf"(\.[0-9]{{{theirs.decimals}}})0*$", "${1}")
    return texts.str.strip_suffix(".").cast(pl.Binary)


def _with_decimals(column: DbfColumn, field: Field, records: Records) -> DbfColumn:
    """Other programs take a column without decimals for whole numbers, and round to those that it has."""
    if field.type is not FieldType.NUMBER or column.type != "N":
        return column
    return replace(column, decimals=min(_decimals(field.name, records), column.size - 1))


def _decimals(name: str, records: Records) -> int:
    """The most that a value of a numeric column needs."""
    texts = pl.col(name).cast(pl.String)
    fraction = texts.str.extract(r"\.([0-9]*[1-9])").str.len_bytes().fill_null(0)
    exponent = texts.str.extract("e(.*)").cast(pl.Int64).fill_null(0)
    return max(records.select((fraction - exponent).max()).max().item() or 0, 0)


def _records(block: pl.DataFrame, columns: list[DbfColumn]) -> bytes:
    table = np.full((block.height, 1 + sum(one.size for one in columns)), ord(" "), np.uint8)
    start = 1
    for values, column in zip(block, columns, strict=True):
        spaces = pl.Series([b" " * size for size in range(column.size + 1)]).gather(column.size - values.bin.size())
        padded = spaces + values if column.type == "N" else values + spaces
        table[:, start : start + column.size] = padded.bin.reinterpret(dtype=pl.Array(pl.UInt8, column.size)).to_numpy()
        start += column.size
    return table.tobytes()
