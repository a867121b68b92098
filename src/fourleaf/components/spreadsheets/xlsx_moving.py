"""What becomes of the things around a sheet's cells when lines are inserted: rules, drawings, charts and the like."""

from __future__ import annotations

from copy import deepcopy

from lxml import etree

from fourleaf.components.spreadsheets.cells import MOST_COLUMNS, area
from fourleaf.components.spreadsheets.references import Insertion, widened
from fourleaf.components.spreadsheets.xlsx_parts import child

_FORMULAS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula")
_POINTS = ("{*}cat", "{*}val", "{*}xVal", "{*}yVal", "{*}bubbleSize")  # of a chart's series


def move_references(root: etree._Element, insertion: Insertion, home: str | None) -> None:
    """In any part. `home` is the sheet that it belongs to."""
    for one in root.iter(*(f"{{*}}{name}" for name in _FORMULAS)):
        is_series = next(one.iterancestors(*_POINTS), None) is not None
        formula = widened(one.text or "") if is_series else one.text or ""
        one.text = insertion.formula(formula, home, grow=home != insertion.sheet or not _is_repeated(one, insertion))
    for tag, name in (("cfvo", "val"), ("hyperlink", "location")):
        for one in root.iterfind(f".//{{*}}{tag}[@{name}]"):
            if not any(str(key).endswith("}id") for key in one.attrib):  # a link to another file has an id
                one.set(name, insertion.formula(one.get(name, ""), home))
    for one in root.iterfind(".//{*}worksheetSource[@ref]"):  # of a pivot table
        one.set("ref", insertion.formula(one.get("ref", ""), one.get("sheet")))


def move_places(root: etree._Element, insertion: Insertion) -> None:
    """In the sheet that grows, or a part that is attached to it."""
    for one in list(root.iter("{*}*")):
        tag = etree.QName(one).localname
        if reference := one.get("ref"):
            one.set("ref", insertion.formula(reference, insertion.sheet, grow=tag not in ("mergeCell", "location")))
            if tag == "mergeCell" and all(map(insertion.is_copied, area(reference)[insertion.horizontal :: 2])):
                child(root, "mergeCells").attrib.pop("count", "")
                for offset in reversed(insertion.offsets):
                    one.addnext(one.makeelement(one.tag, ref=insertion.copy(reference, offset)))
        elif ranges := one.get("sqref"):
            one.set("sqref", insertion.ranges(ranges))
        elif tag == "sparkline":
            _move_sparkline(one, insertion)
        elif tag == "sqref" and next(one.iterancestors("{*}sparkline"), None) is None:
            one.text = insertion.ranges(one.text or "")
        elif tag == ("colBreaks" if insertion.horizontal else "rowBreaks"):
            for page in one:
                page.set("id", str(insertion.line(int(page.get("id", 0)))))
        elif tag == "cols" and insertion.horizontal:
            _move_columns(one, insertion)
        elif tag == "ClientData":
            _move_note(one, insertion)
        elif tag in ("twoCellAnchor", "oneCellAnchor", "anchor") and one.get("editAs") != "absolute":
            _move_drawing(one, insertion)


def _is_repeated(formula: etree._Element, insertion: Insertion) -> bool:
    """Whether it is written for a copied line, and so holds for each copy."""
    for owner in formula.iterancestors():
        if ranges := owner.get("sqref") or owner.findtext("{*}sqref"):
            return insertion.starts_in_copied(ranges)
    return etree.QName(formula).localname == "calculatedColumnFormula"


def _move_sparkline(sparkline: etree._Element, insertion: Insertion) -> None:
    """Each is for one cell."""
    cell = child(sparkline, "sqref")
    for offset in reversed(insertion.offsets) if insertion.starts_in_copied(cell.text or "") else ():
        sparkline.addnext(copy := deepcopy(sparkline))
        for one in copy:
            one.text = insertion.copy(one.text or "", offset)
    cell.text = insertion.formula(cell.text or "", insertion.sheet)


def _move_columns(columns: etree._Element, insertion: Insertion) -> None:
    """Their widths and styles. The file counts them from 1."""
    at, moved = insertion.at, {}
    stretches = [(1, at, 0), (at + 1, MOST_COLUMNS - insertion.count, insertion.count)]
    stretches += [(at - insertion.copied + 1, at, offset) for offset in insertion.offsets]
    for one in columns:
        for start, end, shift in stretches:
            first, last = max(int(one.get("min", 1)), start), min(int(one.get("max", 1)), end)
            if first <= last:
                moved[first + shift] = copy = deepcopy(one)
                copy.attrib.update({"min": str(first + shift), "max": str(last + shift)})
    columns[:] = [moved[first] for first in sorted(moved)]


def _move_drawing(anchor: etree._Element, insertion: Insertion) -> None:
    """It follows its first corner and keeps its size, or a logo beside the records would be as long as they are."""
    corners = anchor.findall("*/{*}col" if insertion.horizontal else "*/{*}row")
    if corners and int(corners[0].text or 0) >= insertion.at:
        for one in corners:
            one.text = str(int(one.text or 0) + insertion.count)


def _move_note(note: etree._Element, insertion: Insertion) -> None:
    """Or a control. Its box is a column, an offset, a row and an offset for each of two corners."""
    cell, box = note.find("{*}Column" if insertion.horizontal else "{*}Row"), note.find("{*}Anchor")
    numbers = [] if box is None else [int(one) for one in (box.text or "").split(",")]
    lines = range(0 if insertion.horizontal else 2, len(numbers), 4)
    line = min((numbers[one] for one in lines), default=0) if cell is None else int(cell.text or 0)
    shift = insertion.line(line) - line
    if cell is not None:
        cell.text = str(line + shift)
    if box is not None:
        box.text = ", ".join(str(number + shift * (place in lines)) for place, number in enumerate(numbers))
