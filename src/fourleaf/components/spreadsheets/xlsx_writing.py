"""Writes xlsx, by changing a workbook: an existing one or a blank one.

The libraries either cannot open a workbook or drop what they do not know of it. Here each part that the records do
not touch is copied as it is, so charts, pictures, pivot tables and macros stay. New rows are streamed.
"""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable
from itertools import count
from typing import IO

from lxml import etree

from fourleaf.components.spreadsheets.cells import MOST_COLUMNS, MOST_ROWS
from fourleaf.components.spreadsheets.drafts import Draft, Filling
from fourleaf.components.spreadsheets.references import Insertion
from fourleaf.components.spreadsheets.xlsx_moving import move_places, move_references
from fourleaf.components.spreadsheets.xlsx_parts import (
    child,
    element,
    member_of,
    parsed,
    relations,
    relations_part,
    serialized,
    tree_of,
)
from fourleaf.components.spreadsheets.xlsx_reading import XlsxWorkbook
from fourleaf.components.spreadsheets.xlsx_sheet import XlsxSheet
from fourleaf.components.spreadsheets.xlsx_styles import Styles
from fourleaf.components.spreadsheets.xlsx_tables import empty_table, fit_table
from fourleaf.errors import FourleafError

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _LINKS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_MEDIA, _TYPES = "application/vnd.openxmlformats-officedocument.spreadsheetml", "[Content_Types].xml"
_KINDS = {
    "xlsx": f"{_MEDIA}.sheet.main+xml",
    "xltx": f"{_MEDIA}.template.main+xml",
    "xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
    "xltm": "application/vnd.ms-excel.template.macroEnabled.main+xml",
}
_BLANK_STYLES = f"""<styleSheet xmlns="{_MAIN}">\
<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>\
<fills count="2"><fill><patternFill patternType="none"/></fill>\
<fill><patternFill patternType="gray125"/></fill></fills>\
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>\
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>\
<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>\
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"""
_BLANK = {
    _TYPES: f"""<Types xmlns="{_SCHEMAS}/package/2006/content-types">\
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>\
<Default Extension="xml" ContentType="application/xml"/>\
<Override PartName="/xl/workbook.xml" ContentType="{_KINDS["xlsx"]}"/></Types>""",
    "_rels/.rels": f"""<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">\
<Relationship Id="rId1" Type="{_LINKS}/officeDocument" Target="xl/workbook.xml"/></Relationships>""",
    "xl/workbook.xml": f"""<workbook xmlns="{_MAIN}" xmlns:r="{_LINKS}">\
<bookViews><workbookView/></bookViews><sheets/></workbook>""",
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"/>',
}
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")
_HAS_FORMULA = re.compile(rb"<(?:\w+:)?f(?:ormula[12]?)?[\s>/]")
_REFERS_TO_SHEETS = re.compile(r".*/(?:charts/chart|pivotCache/pivotCacheDefinition)[^/]*\.xml")
_ON_A_SHEET = ("table", "pivotTable", "comments", "threadedComment", "drawing", "vmlDrawing")
_CELL_BYTES = 60


class XlsxDraft(Draft):
    kind, most_rows, most_columns = "xlsx", MOST_ROWS, MOST_COLUMNS

    def __init__(self, book: XlsxWorkbook | None, suffix: str) -> None:
        """`suffix` is that of the file's name, if any."""
        book = book or _blank()
        self._archive, self._main = book.archive, book.main
        self._trees: dict[str, etree._Element] = {}  # the parts that are changed
        self._parts = dict(book.sheet_parts)
        self._sheets: dict[str, XlsxSheet] = {}
        self._fillings: dict[str, Filling] = {}
        self._old_names, self.names = book.names, list(book.names)
        self._links = dict(book.parts.values())
        if "styles" not in self._links:
            self._links["styles"], _ = self._new_part("styles", "styles")
            self._trees[self._links["styles"]] = etree.fromstring(_BLANK_STYLES)
        self._styles = Styles(self._tree(self._links["styles"]))
        self._set_kind(suffix)

    def add(self, sheet: str) -> None:
        book = self._tree(self._main)
        sheets = child(book, "sheets")
        if any(one.get("name", "").casefold() == sheet.casefold() for one in sheets):
            raise FourleafError(f"sheet {sheet} is a chart or the like, and has no cells: name another sheet")
        self._parts[sheet], link = self._new_part("worksheet", "worksheets/sheet")
        number = max((int(one.get("sheetId", 0)) for one in sheets), default=0) + 1
        sheets.append(element(book, "sheet", name=sheet, sheetId=str(number), **{f"{{{self._namespace}}}id": link}))
        blank = f'<worksheet xmlns="{etree.QName(book).namespace}"><dimension ref="A1"/><sheetData/></worksheet>'
        self._sheets[sheet] = XlsxSheet(sheet, blank.encode())
        self.names.append(sheet)

    def clear(self, sheet: str) -> None:
        self._sheet(sheet).clear([cells for table in self._attached(sheet, "table") for cells in empty_table(table)])

    def insert(self, insertion: Insertion) -> None:
        self._sheet(insertion.sheet)
        self._load_formulas()
        for sheet in self._sheets.values():
            sheet.insert(insertion)
        for part in (self._main, *filter(_REFERS_TO_SHEETS.fullmatch, self._archive.namelist())):
            move_references(self._tree(part), insertion, None)
        for name in self.names:
            for table in self._attached(name, "table"):
                move_references(table, insertion, name)
        for tree in self._attached(insertion.sheet, *_ON_A_SHEET):
            move_places(tree, insertion)

    def fill(self, sheet: str, filling: Filling) -> None:
        self._sheet(sheet)
        self._fillings[sheet] = filling
        for table in self._attached(sheet, "table"):
            fit_table(table, filling, self._uses_column)

    def save(self, output: IO[bytes]) -> None:
        if is_stale := any(name in self._sheets for name in self._old_names):
            self._recalculate_on_load()
        sheet_parts = {self._parts[name] for name in self._sheets}
        dropped = {part.lower() for part in (*sheet_parts, *self._trees, self._links.get("calcChain", "") * is_stale)}
        with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

            def write(part: str, pieces: Iterable[bytes], size: int = 0) -> None:
                with archive.open(part, "w", force_zip64=size > 1 << 30) as stream:
                    stream.writelines(pieces)

            styles = self._links["styles"]
            for part in sorted(self._trees.keys() - {styles}):
                write(part, [serialized(self._trees[part])])
            for member in self._archive.infolist():
                if member.filename.lower() not in dropped and not member.is_dir():
                    write(member.filename, [self._content(member.filename)], member.file_size)
            for name, sheet in self._sheets.items():
                filling = self._fillings.get(name)
                size = (
                    filling.text_bytes + (filling.area.bottom + 1) * (filling.area.right + 1) * _CELL_BYTES
                    if filling
                    else 0
                )
                write(self._parts[name], sheet.pieces(filling, self._styles, is_stale=is_stale), size)
            write(styles, [serialized(self._trees[styles])])  # last, as the sheets add to it

    @property
    def _namespace(self) -> str:
        """That of links between parts, which differs in the strict form of xlsx."""
        return self._tree(self._main).nsmap.get("r", _LINKS)

    def _set_kind(self, suffix: str) -> None:
        """Excel opens no file whose name says another kind than its content does."""
        has_macros = "vbaProject" in self._links
        if has_macros and suffix in ("xlsx", "xltx"):
            raise FourleafError(f"it has macros, which an {suffix} file cannot hold: name the output .xlsm")
        for one in self._tree(_TYPES):
            if one.get("ContentType") in _KINDS.values():
                one.set("ContentType", _KINDS.get(suffix, _KINDS["xlsm" if has_macros else "xlsx"]))

    def _content(self, part: str) -> bytes:
        return self._archive.read(member_of(self._archive, part))

    def _tree(self, part: str) -> etree._Element:
        if part not in self._trees and part.endswith(".vml"):  # Excel leaves the line breaks of a button's text open
            self._trees[part] = tree_of(self._content(part).replace(b"<br>", b"<br/>"), part)
        elif part not in self._trees:
            self._trees[part] = parsed(self._archive, part)
        return self._trees[part]

    def _sheet(self, name: str) -> XlsxSheet:
        if name not in self._sheets:
            self._sheets[name] = XlsxSheet(name, self._content(self._parts[name]))
        return self._sheets[name]

    def _attached(self, sheet: str, *kinds: str) -> list[etree._Element]:
        return [
            self._tree(part) for kind, part in relations(self._archive, self._parts[sheet]).values() if kind in kinds
        ]

    def _load_formulas(self) -> None:
        for name in self._old_names:
            if name not in self._sheets and _HAS_FORMULA.search(self._content(self._parts[name])):
                self._sheet(name)

    def _uses_column(self, column: str) -> bool:
        self._load_formulas()
        return any(sheet.has_formula_with(f"[{column}]") for sheet in self._sheets.values())

    def _new_part(self, kind: str, stem: str) -> tuple[str, str]:
        """Its name, and the id of the workbook's link to it."""
        links, types = self._tree(relations_part(self._main)), self._tree(_TYPES)
        taken = {*self._archive.namelist(), *self._parts.values(), *(one.get("Id") for one in links)}
        folder = posixpath.dirname(self._main)
        targets = (f"{stem}{number or ''}.xml" for number in count(kind == "worksheet"))
        target = next(one for one in targets if posixpath.join(folder, one) not in taken)
        part, link = posixpath.join(folder, target), next(f"rId{n}" for n in count(1) if f"rId{n}" not in taken)
        links.append(element(links, "Relationship", Id=link, Type=f"{self._namespace}/{kind}", Target=target))
        types.append(element(types, "Override", PartName=f"/{part}", ContentType=f"{_MEDIA}.{kind}+xml"))
        return part, link

    def _recalculate_on_load(self) -> None:
        self._load_formulas()
        book = self._tree(self._main)
        place = max(place for place, one in enumerate(book) if str(one.tag).endswith(_BEFORE_CALCULATION))
        child(book, "calcPr", place + 1).set("fullCalcOnLoad", "1")
        for listing in (self._tree(_TYPES), self._tree(relations_part(self._main))):
            listing[:] = [one for one in listing if "calcChain" not in f"{one.get('Type')}{one.get('ContentType')}"]


def _blank() -> XlsxWorkbook:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for part, xml in _BLANK.items():
            archive.writestr(part, xml)
    return XlsxWorkbook(zipfile.ZipFile(content), "xl/workbook.xml")
