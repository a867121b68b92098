"""The tables of a sheet that is written to. Excel calls a file damaged if they disagree with its cells."""

from __future__ import annotations

from collections.abc import Callable

from lxml import etree

from fourleaf.components.spreadsheets.cells import Area, address, area
from fourleaf.components.spreadsheets.drafts import Filling
from fourleaf.components.spreadsheets.xlsx_parts import unescaped
from fourleaf.errors import FourleafError


def empty_table(table: etree._Element) -> list[Area]:
    """Leave it one row and no totals. Returns its headings, which have to stay."""
    top, left, _, right = area(table.get("ref", "A1"))
    has_headings = table.get("headerRowCount") != "0"
    table.attrib.pop("totalsRowCount", "")
    etree.strip_elements(table, "{*}sortState")
    _set_area(table, Area(top, left, top + has_headings, right))
    return [Area(top, left, top, right)] * has_headings


def fit_table(table: etree._Element, filling: Filling, is_used: Callable[[str], bool]) -> None:
    """It takes in rows that are written on from it, and the headings that are written over its own.

    `is_used` tells whether a formula names a column.
    """
    top, left, bottom, right = area(table.get("ref", "A1"))
    written, name = filling.area, table.get("displayName", "")
    if written.left > right or written.right < left or written.top > bottom + 1:
        return
    has_totals = table.get("totalsRowCount", "0") != "0"
    for column, one in enumerate(table.iterfind("{*}tableColumns/{*}tableColumn"), left):
        if table.get("headerRowCount") != "0" and filling.has_value(top, column):
            raise FourleafError(f"a value would replace a heading of table {name}, in {address(top, column)}")
        if has_totals and filling.has_value(bottom, column):
            raise FourleafError(
                f"a value would replace the totals of table {name}, in {address(bottom, column)}: "
                'to push them down, set writeMode="INSERT_INTO_SHEET_IN_MEMORY"'
            )
        if heading := filling.headings.get((top, column)):
            old = unescaped(one.get("name", ""))
            if heading.casefold() != old.casefold() and is_used(old):
                raise FourleafError(
                    f"the heading {heading} would replace {old} of table {name}, which formulas use: "
                    f"give the field the label {old}, or map the cells by name"
                )
            one.set("name", heading)
    if written.bottom > bottom and not has_totals:
        _set_area(table, Area(top, left, written.bottom, right))


def _set_area(table: etree._Element, cells: Area) -> None:
    for one in (table, *table.iterfind("{*}autoFilter")):
        one.set("ref", f"{address(cells.top, cells.left)}:{address(cells.bottom, cells.right)}")
