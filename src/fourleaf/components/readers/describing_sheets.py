"""Metadata for a sheet that comes with none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fourleaf.components.readers.describing import Description, Hints, described, record_name
from fourleaf.components.spreadsheets.cell_values import holds_date, shown_texts
from fourleaf.components.spreadsheets.cells import Workbook
from fourleaf.components.spreadsheets.records import HEADER_SEARCH
from fourleaf.components.spreadsheets.workbooks import chosen_sheets, opened
from fourleaf.errors import FourleafError
from fourleaf.flatfile.sniffing import head_of
from fourleaf.model.metadata import Field, FieldType
from fourleaf.model.settings import Defaults
from fourleaf.storage.source import Source, explained
from fourleaf.values.inference import NULL_MARKERS, Evidence

_SHOWN_DIGITS = 15  # a spreadsheet shows no more, and beyond them lies the noise of arithmetic


def describe_workbook(
    sources: Sequence[Source], sheets: str, defaults: Defaults, hints: Hints | None = None
) -> Description:
    if len(sources) != 1:
        raise FourleafError(f"metadata can be worked out from one workbook, not from {len(sources)}: give some")
    try:
        with explained("read", sources[0].name), opened(sources[0]) as book:
            sheet, *others = chosen_sheets(book.names, sheets)
            if others:
                raise FourleafError("metadata can be worked out from one sheet only: choose one, or give some")
            return _describe_sheet(record_name(sources[0]), book, sheet, hints or Hints(), defaults)
    except FourleafError as error:
        raise error.at(file=sources[0].name) from None


def _describe_sheet(name: str, book: Workbook, sheet: str, hints: Hints, defaults: Defaults) -> Description:
    cells = book.with_formats(sheet, book.cells(sheet))
    used = cells["column"].unique().sort().to_list()
    top = cells.filter(pl.col("row") < HEADER_SEARCH)
    texts = dict(zip(top.select("row", "column").iter_rows(), shown_texts(top, book.is_1904), strict=True))
    rows = [[texts.get((row, column)) or "" for column in used] for row in range(HEADER_SEARCH)]
    head = head_of(rows, hints.skipped)
    if not head or not head.has_header:
        cause = (
            f": row {head.titles + 1} looks like a record; give metadata, or infer it with --header-line"
            if head
            else ""
        )
        raise FourleafError(f"sheet {sheet} has no header to take the fields from{cause}")
    below = cells.filter(pl.col("row") >= head.skipped).partition_by("column", as_dict=True)
    headed = {column: title for column, title in zip(used, rows[head.titles], strict=True) if title.strip()}
    head = replace(head, names=tuple(map(str.strip, headed.values())))
    found = described(name, head, (_verdict(below.get((one,), cells.clear()), hints, defaults) for one in headed))
    if unheaded := sum((column,) in below for column in used if column not in headed):
        found.notes.append(f"{unheaded} of the columns that hold values have no heading, and are left out")
    return found


def _verdict(cells: pl.DataFrame, hints: Hints, defaults: Defaults) -> tuple[Field, str | None]:
    is_marker = cells["text"].is_in(["", *NULL_MARKERS]).fill_null(False)
    null_values = ("", *sorted(set(cells["text"].filter(is_marker)) - {""}))
    values = cells.filter(~is_marker)
    kinds, numbers, is_date = set(values["kind"]), values["number"], holds_date(values)
    evidence = Evidence("", defaults)
    if kinds == {"Boolean"}:
        return Field("", FieldType.BOOLEAN, null_values=null_values), None
    if kinds == {"Numeric"} and is_date.all():
        pattern = "yyyy-MM-dd" if (numbers == numbers.floor()).all() else "yyyy-MM-dd HH:mm:ss"
        pattern = "HH:mm:ss" if (numbers < 1).all() else pattern
        return Field("", FieldType.DATE, format=pattern, null_values=null_values), None
    is_padded = values["format"].str.contains("^00").any()  # a code that is shown with leading zeros
    if kinds == {"Numeric"} and not is_date.any() and not is_padded:
        evidence.add(numbers.round_sig_figs(_SHOWN_DIGITS).cast(pl.String).str.strip_suffix(".0"))
        field = evidence.verdict()[0]
        return replace(field if field.type.is_numeric else Field("", FieldType.NUMBER), null_values=null_values), None
    if kinds <= {"String"}:
        evidence.add(cells["text"])
        return evidence.verdict(hints.date_order)
    return Field(""), None if is_padded else "is text, as its cells are of several kinds"
