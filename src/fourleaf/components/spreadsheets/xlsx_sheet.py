"""A sheet of an xlsx file that is being written. Its cells are kept as XML in a frame, and the rest as a tree."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from xml.sax.saxutils import escape

import polars as pl
from lxml import etree

from fourleaf.components.spreadsheets.cells import (
    MOST_COLUMNS,
    MOST_ROWS,
    Area,
    address,
    area,
    column_letters,
    column_number,
)
from fourleaf.components.spreadsheets.drafts import Filling, Run, fitting_widths
from fourleaf.components.spreadsheets.references import Insertion, copied_formula
from fourleaf.components.spreadsheets.xlsx_moving import move_places, move_references
from fourleaf.components.spreadsheets.xlsx_parts import (
    attribute,
    cell_pieces,
    child,
    damaged,
    element,
    escaped,
    plain,
    serialized,
    tree_of,
    unescaped,
    with_references,
)
from fourleaf.components.spreadsheets.xlsx_styles import Styles
from fourleaf.values.vectors import span, tabulated

_PLACE = ["row", "column"]
_CELL = (
    r'(?s)^(?<column>[A-Z]+)(?<row>[0-9]+)"(?<tag>[^>]*?)'
    r"(?:/>|>\s*(?:<f(?<formula_tag>[^>]*?)(?:/>|>(?<formula>[^<]*)</f>))?(?<body>.*?)</c>)"
)
_STYLE = r"""\ss\s*=\s*["']([0-9]+)."""


class XlsxSheet:
    def __init__(self, name: str, xml: bytes) -> None:
        self.name = name
        if not (opening := re.search(rb"<(\w+:|)sheetData\b[^>]*?(/?)>", xml)):
            raise damaged(f"sheet {name} has no cells, or is not in UTF-8")
        prefix, closing = opening[1], b"</%bsheetData>" % opening[1]
        data, _, rest = (b"", b"", xml[opening.end() :]) if opening[2] else xml[opening.end() :].rpartition(closing)
        self.root = tree_of(b"%b<%bsheetData/>%b" % (xml[: opening.start()], prefix, rest), name)
        data = plain(data, prefix)
        if re.search(rb'<row(?![^>]*\sr=")', data):
            data = with_references(data, 0)
        self._rows, self._cells = (_rows_of(data), _cells_of(data)) if data else _nothing()
        if data:
            self._unshare_formulas()

    def clear(self, kept: list[Area]) -> None:
        is_kept = (
            pl.col("row").is_between(one.top, one.bottom) & pl.col("column").is_between(one.left, one.right)
            for one in kept
        )
        self._rows, self._cells = self._rows.clear(), self._cells.filter(pl.any_horizontal(False, *is_kept))
        etree.strip_elements(self.root, "{*}mergeCells", "{*}hyperlinks")

    def insert(self, insertion: Insertion) -> None:
        """Move this sheet's cells, if it is the one that grows, and its references to that one."""
        is_own, name = insertion.sheet == self.name, "column" if insertion.horizontal else "row"
        self._change_formulas(
            lambda cell: insertion.formula(
                cell["formula"], self.name, grow=not (is_own and insertion.is_copied(cell[name]))
            )
        )
        move_references(self.root, insertion, self.name)
        if not is_own:
            return
        self._cells = _inserted(self._cells, name, insertion)
        self._rows = self._rows if insertion.horizontal else _inserted(self._rows, name, insertion).drop("offset")
        self._change_formulas(lambda cell: insertion.copy(cell["formula"], cell["offset"]))
        self._cells = self._cells.drop("offset")
        self._move_arrays()
        move_places(self.root, insertion)

    def has_formula_with(self, text: str) -> bool:
        return self._cells["formula"].str.contains(text, literal=True).any()

    def pieces(self, filling: Filling | None, styles: Styles, *, is_stale: bool) -> Iterator[bytes]:
        """The sheet's XML. With `is_stale`, the saved results of its formulas may be wrong by now, and are left out."""
        windows = filling.windows() if filling else iter(())
        first = next(windows, (0, []))
        if self._cells.is_empty() and self.root.find("{*}cols") is None:
            self._set_widths(fitting_widths(first[1]))
        self._set_dimension(filling)
        head, tail = re.split(rb"<(?:\w+:)?sheetData/>", serialized(self.root))
        namespace = etree.QName(self.root).namespace or ""
        yield head + (f'<sheetData xmlns="{namespace}">'.encode() if self.root.prefix else b"<sheetData>")
        top = 0
        for end, runs in chain([first], windows, [(MOST_ROWS, [])]):
            within = pl.col("row").is_between(top, end, "left")
            old, old_rows = (one.filter(within) if one.height else one for one in (self._cells, self._rows))
            cells = [self._new_xml(run, old, styles) for run in runs]
            if old.height or old_rows.height:
                cells.insert(0, _old_xml(old, is_stale))
            if cells:
                yield _rows_xml(pl.concat(cells), old_rows)
            top = end
        yield b"</sheetData>" + tail

    def _change_formulas(self, change: Callable[..., str]) -> None:
        rows = self._cells["formula"].is_not_null().arg_true()
        changed = pl.Series([change(cell) for cell in self._cells[rows].iter_rows(named=True)], dtype=pl.String)
        self._cells = self._cells.with_columns(self._cells["formula"].clone().scatter(rows, changed))

    def _unshare_formulas(self) -> None:
        """A shared formula is written once for many cells, which would lose it if that one were written over."""
        firsts: dict[str, tuple[int, int, str]] = {}

        def own(cell: dict[str, str]) -> str:
            formula, row, column = unescaped(cell["formula"]), int(cell["row"]), int(cell["column"])
            if attribute(cell["formula_tag"], "t") != "shared":
                return formula
            top, left, formula = firsts.setdefault(attribute(cell["formula_tag"], "si"), (row, column, formula))
            return copied_formula(formula, row - top, column - left)

        self._change_formulas(own)
        self._cells = self._cells.with_columns(pl.col("formula_tag").str.replace(r"(?s).*\st=.shared.*", ""))

    def _move_arrays(self) -> None:
        """Array formulas name the cells that they fill."""
        tags = self._cells.with_row_index().filter(pl.col("formula_tag").str.contains(r'\sref="'))
        moved_tags = self._cells["formula_tag"].clone()
        for index, row, column, tag in tags.select("index", *_PLACE, "formula_tag").iter_rows():
            top, left, *_ = area(reference := attribute(tag, "ref"))
            moved_tags[index] = tag.replace(reference, copied_formula(reference, row - top, column - left))
        self._cells = self._cells.with_columns(moved_tags)

    def _set_widths(self, widths: dict[int, int]) -> None:
        place = self.root.index(child(self.root, "sheetData"))
        for column, width in sorted(widths.items()):
            sizes = {"min": str(column + 1), "max": str(column + 1), "width": str(width), "customWidth": "1"}
            child(self.root, "cols", place).append(element(self.root, "col", **sizes))

    def _set_dimension(self, filling: Filling | None) -> None:
        ends = zip(self._cells.select(pl.max(*_PLACE)).row(0), filling.area[2:] if filling else (0, 0), strict=True)
        for dimension in self.root.iterfind("{*}dimension"):
            dimension.set("ref", f"A1:{address(*(max(old or 0, new) for old, new in ends))}")

    def _style_at(self, row: int, column: int) -> int:
        """That of a cell, or else of its row, or else of its column."""
        if self._cells.height and len(found := self._cells.filter(row=row, column=column)["style"]):
            return int(found[0])
        for tag in self._rows.filter(row=row)["tag"] if self._rows.height else ():
            if attribute(tag, "customFormat") in ("1", "true"):
                return int(attribute(tag, "s") or 0)
        for one in self.root.iterfind("{*}cols/{*}col[@style]"):
            if int(one.get("min", 0)) <= column + 1 <= int(one.get("max", 0)):
                return int(one.get("style", 0))
        return 0

    def _new_xml(self, run: Run, old: pl.DataFrame, styles: Styles) -> pl.DataFrame:
        cells, base = run.cells, self._style_at(*run.model) if run.model else 0
        if old.is_empty() and len(run.formats) == 1:
            style: pl.Series | int = styles.of(run, base, run.formats[0])
        else:
            bases = cells.join(old, on=_PLACE, how="left", maintain_order="left")["style"].fill_null(base)
            wanted = bases.to_frame().with_columns(
                format=run.formats if len(run.formats) > 1 else pl.lit(run.formats[0], pl.String)
            )
            distinct = wanted.unique(maintain_order=True)
            distinct = distinct.with_columns(id=pl.Series([styles.of(run, *one) for one in distinct.iter_rows()]))
            style = wanted.join(distinct, on=wanted.columns, nulls_equal=True, maintain_order="left")["id"]
        values, texts = cells["value"], cells["text"]
        start = [
            _reference(cells),
            *((pl.lit(' s="'), pl.lit(style), pl.lit('"')) if isinstance(style, pl.Series) or style else ()),
        ]
        choices = []
        if values.null_count() < len(values):
            kind, values = (' t="b"', values.cast(pl.Int8)) if values.dtype == pl.Boolean else ("", values)
            choices.append(pl.concat_str(*start, pl.lit(f"{kind}><v>"), pl.lit(values), pl.lit("</v></c>")))
        if texts.null_count() < len(texts):
            space = ' xml:space="preserve"' if texts.str.contains(r"^\s|\s$|\n").any() else ""
            opening, closing = pl.lit(f' t="inlineStr"><is><t{space}>'), pl.lit("</t></is></c>")
            choices.append(pl.concat_str(*start, opening, pl.lit(escaped(texts)), closing))
        if values.null_count() + texts.null_count() > len(values):
            choices.append(pl.concat_str(*start, pl.lit("/>")))
        return cells.select(*_PLACE, xml=pl.coalesce(choices))


@cache
def _nothing() -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows and cells of a new sheet, which are slow to work out for a small workbook."""
    return _rows_of(b""), _cells_of(b"")


def _rows_of(data: bytes) -> pl.DataFrame:
    tags = pl.Series([data.decode()]).str.extract_all(r"<row\s[^>]*").explode().drop_nulls()
    rows = tags.str.extract(r'\sr="([0-9]+)"').cast(pl.Int64) - 1
    return pl.DataFrame({"row": rows, "tag": tags.str.replace_all(r"""^<row|\s(r|spans)=["'][^"']*.|/$""", "")})


def _cells_of(data: bytes) -> pl.DataFrame:
    cells = cell_pieces(data, 0).str.extract_groups(_CELL).struct.unnest()
    if cells["row"].has_nulls():
        raise damaged("a cell has no proper address or no end")
    return cells.with_columns(
        pl.col("tag").str.replace(_STYLE, ""),
        pl.col("body").fill_null(""),
        row=pl.col("row").cast(pl.Int64) - 1,
        column=tabulated(cells["column"], column_number, pl.Int64),
        style=pl.col("tag").str.extract(_STYLE).cast(pl.Int64).fill_null(0),
        formula=pl.when(pl.col("formula_tag").is_not_null()).then(pl.col("formula").fill_null("")),
    )


def _inserted(items: pl.DataFrame, name: str, insertion: Insertion) -> pl.DataFrame:
    """Rows or cells after the insertion. Copies have an `offset` from their original."""
    line, offsets = pl.col(name), pl.Series("offset", insertion.offsets, dtype=pl.Int64).to_frame()
    copies = items.filter(line.is_between(insertion.at - insertion.copied, insertion.at, "left")).join(
        offsets, how="cross"
    )
    moved = items.with_columns(
        line + (line >= insertion.at).cast(pl.Int64) * insertion.count, offset=pl.lit(0, pl.Int64)
    )
    kept = line < (MOST_COLUMNS if insertion.horizontal else MOST_ROWS)
    return pl.concat([moved.filter(kept), copies.with_columns(line + pl.col("offset"))])


def _reference(cells: pl.DataFrame) -> pl.Expr:
    def opening(column: int) -> str:
        return f'<c r="{column_letters(column)}'

    first, last = span(cells["column"])
    openings = opening(first) if first == last else tabulated(cells["column"], opening, pl.String)
    return pl.concat_str(pl.lit(openings), pl.col("row") + 1, pl.lit('"'))


def _old_xml(cells: pl.DataFrame, is_stale: bool) -> pl.DataFrame:
    formulas = tabulated(cells["formula"], escape, pl.String)
    formula = pl.format("<f{}>{}</f>", "formula_tag", pl.lit(formulas)).fill_null("")
    is_kept = pl.col("formula").is_null() | (not is_stale)
    tag = pl.when(is_kept).then("tag").otherwise(pl.col("tag").str.replace(r"""\st=["'][^"']*.""", ""))
    body = pl.when(is_kept).then("body").otherwise(pl.lit(""))
    return cells.select(*_PLACE, xml=pl.format('{} s="{}"{}>{}{}</c>', _reference(cells), "style", tag, formula, body))


def _rows_xml(cells: pl.DataFrame, old_rows: pl.DataFrame) -> bytes:
    """Of two cells in one place, the later is written."""
    rows = pl.concat([cells["row"].unique(), old_rows["row"]]).unique().to_frame().join(old_rows, on="row", how="left")
    opening = pl.format('</row><row r="{}"{}>', pl.col("row") + 1, pl.col("tag").fill_null(""))
    items = pl.concat([rows.select("row", column=pl.lit(-1, pl.Int64), xml=opening), cells])
    if items.is_empty():
        return b""
    items = items.select("xml", place=pl.col("row") * (MOST_COLUMNS + 1) + pl.col("column"))
    items = items.sort("place", maintain_order=True).filter(pl.col("place").ne_missing(pl.col("place").shift(-1)))
    xml: bytes = items["xml"].str.join("").cast(pl.Binary)[0]
    return xml.removeprefix(b"</row>") + b"</row>"
