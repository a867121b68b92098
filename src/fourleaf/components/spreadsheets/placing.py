"""Works out which cells of a sheet the records go to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import polars as pl

from fourleaf.components.spreadsheets.cell_values import shown_texts
from fourleaf.components.spreadsheets.cells import Area
from fourleaf.components.spreadsheets.drafts import Draft, Filling, Run
from fourleaf.components.spreadsheets.mapping import Lead, Mapping, mismatch
from fourleaf.components.spreadsheets.references import Insertion
from fourleaf.components.spreadsheets.typed_cells import date_format, own_format, values_and_texts
from fourleaf.components.writers.spooling import Records
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import FieldType, Metadata
from fourleaf.model.settings import Defaults
from fourleaf.values.foreign import Warn

WINDOW_CELLS = 1 << 18


@dataclass(frozen=True)
class Placing:
    mapping: Mapping
    metadata: Metadata
    defaults: Defaults
    mode: str  # overwrite, append or insert
    has_template: bool
    is_1904: bool
    warn: Warn

    def write(self, draft: Draft, sheet: str, records: Records, present: pl.DataFrame, merged: list[Area]) -> None:
        """`present` has the sheet's CELLS so far, and `merged` its merged areas."""
        text_bytes = pl.selectors.string().str.len_bytes().cast(pl.Int64).sum()
        count, *sizes = records.select(pl.len().alias(" "), text_bytes).sum().row(0)
        line, lane = self._axes
        present = present.with_columns(line=line, lane=lane)
        texts = (
            self._texts(present.filter(line <= max(lead.line for lead in self.mapping.leads))) if present.height else {}
        )
        if not (leads := self.mapping.bound(self.metadata.fields, texts)):
            raise FourleafError("no cell of the mapping has the name or label of a field: map them by order")
        headed = [lead for lead in leads if self.mapping.write_header and lead.skip and lead.mode != "NAME"]
        step, first = self.mapping.step, min(lead.start for lead in leads)
        below = present.filter(pl.col("lane").is_in([lead.lane for lead in leads]), line >= first)["line"]
        offset = model = 0
        keeps_header = self.has_template or self.mode in ("append", "insert")
        if keeps_header and any((lead.line, lead.lane) in texts for lead in headed):
            self._check_headings(headed, texts)
            headed = []
        if self.mode == "append":
            offset = ((self._last_line(below, merged, leads) - first) // step + 1) * step if len(below) else 0
            model = offset - step if offset > step else 0
        placed = [replace(lead, skip=lead.skip + offset) for lead in leads]
        self._check_overlaps(placed, count)
        last = max(lead.start for lead in placed) + (count - 1) * step
        lanes = [lead.lane for lead in leads]
        corners = (min((first, *(lead.line for lead in headed))), min(lanes)), (max(last, first), max(lanes))
        area = Area(*self._place(*corners[0]), *self._place(*corners[1]))
        _check_room(draft, area.bottom, area.right)
        if self.mode == "insert" and count and present.height + self.has_template:
            copied = step * self.has_template
            insertion = Insertion(sheet, self.mapping.horizontal, first + copied, count * step - copied, copied)
            _check_room(draft, *self._place(insertion.line(present.select(line.max()).item() or 0), 0))
            draft.insert(insertion)
            model = 0 if copied else insertion.count
        elif self.mode == "overwrite" and not self.has_template and last + step in below:
            self.warn(
                f"sheet {sheet} still has older rows after those just written; "
                'to remove them, set existingSheetsActions="CLEAR_SHEETS"'
            )
        headings = {self._place(lead.line, lead.lane): self.metadata[lead.field or ""].title for lead in headed}
        models = {lead: self._place(lead.start - offset + model, lead.lane) for lead in placed}

        def has_value(row: int, column: int) -> bool:
            line, lane = self._place(row, column)
            return any(lead.lane == lane and line - lead.start in range(0, count * step, step) for lead in placed)

        windows = partial(self._windows, records, count, models, headings, area)
        draft.fill(sheet, Filling(area, headings, has_value, windows, sum(sizes)))

    @property
    def _axes(self) -> tuple[pl.Expr, pl.Expr]:
        return (pl.col("column"), pl.col("row")) if self.mapping.horizontal else (pl.col("row"), pl.col("column"))

    def _place(self, line: int, lane: int) -> tuple[int, int]:
        return (lane, line) if self.mapping.horizontal else (line, lane)

    def _last_line(self, lines: pl.Series, merged: list[Area], leads: list[Lead]) -> int:
        """Of those that hold a value. A merged area hides whatever is written into the rest of it."""
        last: int = lines[lines.arg_max() or 0]
        ends = [last]
        for one in merged:
            (start, first_lane), (end, last_lane) = self._place(*one[:2]), self._place(*one[2:])
            if start <= last < end and any(first_lane <= lead.lane <= last_lane for lead in leads):
                ends.append(end)
        return max(ends)

    def _texts(self, cells: pl.DataFrame) -> dict[tuple[int, int], str]:
        return dict(zip(cells.select("line", "lane").iter_rows(), shown_texts(cells, self.is_1904), strict=True))

    def _check_headings(self, leads: list[Lead], texts: dict[tuple[int, int], str]) -> None:
        """Fields are not to be written under each other's headings."""
        fields = [self.metadata[lead.field or ""] for lead in leads]
        for lead in (lead for lead in leads if lead.mode != "EXPLICIT" or self.mode == "append"):
            text = texts.get((lead.line, lead.lane)) or ""
            own = mismatch(text, self.metadata[lead.field or ""])
            if own and any(mismatch(text, field) < own for field in fields):
                place = self.mapping.address(lead.line, lead.lane)
                raise FourleafError(
                    f"the field would go under {text}, in {place}: map the cells by name", field=lead.field
                )

    def _check_overlaps(self, leads: list[Lead], count: int) -> None:
        step = self.mapping.step
        if len({lead.lane for lead in leads}) == len(leads):
            return
        for one, other in combinations(leads, 2):
            if one.lane == other.lane and abs(one.start - other.start) in range(0, count * step, step):
                place = self.mapping.address(max(one.start, other.start), one.lane)
                raise FourleafError(
                    f"both {one.field} and {other.field} would be written to {place}: "
                    "give the mapping a larger step, or write each record to a file of its own"
                )

    def _windows(
        self,
        records: Records,
        count: int,
        models: dict[Lead, tuple[int, int]],
        headings: dict[tuple[int, int], str],
        area: Area,
    ) -> Iterator[tuple[int, list[Run]]]:
        dates = {
            field.name: date_format(records.select(field.name).to_series(), field, self.defaults)
            for field in self.metadata.fields
            if field.type is FieldType.DATE and not field.container
        }
        step = self.mapping.step
        height = area.bottom + 1 if self.mapping.horizontal else max(WINDOW_CELLS // len(models), 1) * step
        for top in range(area.top, area.bottom + 1, height):
            end = top + height
            titles = [(*place, None, text) for place, text in headings.items() if top <= place[0] < end]
            schema = {"row": pl.Int64, "column": pl.Int64, "value": pl.Float64, "text": pl.String}
            runs = [Run(pl.DataFrame(titles, schema, orient="row"), pl.Series([None], dtype=pl.String))] * bool(titles)
            slices: dict[tuple[int, ...], pl.DataFrame] = {}
            for lead, model in models.items():
                span = tuple(min(max(-((lead.start - line) // step), 0), count) for line in (top, end))
                first, stop = span = (0, count) if self.mapping.horizontal else span
                if first < stop:
                    if span not in slices:
                        slices[span] = records.between(first, stop)
                    runs.append(Run(*self._cells(lead, slices[span], first), model, dates.get(lead.field or "")))
            yield end, runs

    def _cells(self, lead: Lead, records: pl.DataFrame, first: int) -> tuple[pl.DataFrame, pl.Series]:
        """A field's cells from record `first` on, and their formats."""
        field = self.metadata[lead.field or ""]
        values, texts = values_and_texts(records[field.name], field, self.defaults, self.is_1904)
        lines = records.with_row_index(" ", first)[" "].cast(pl.Int64) * self.mapping.step + lead.start
        lanes = pl.Series([lead.lane]).new_from_index(0, len(lines))
        rows, columns = (lanes, lines) if self.mapping.horizontal else (lines, lanes)
        cells = pl.DataFrame({"row": rows, "column": columns, "value": values, "text": texts})
        formats = pl.Series([own_format(field)], dtype=pl.String)
        if lead.format_field:
            given = records[lead.format_field].str.strip_prefix("excel:").replace("", None)
            formats = given.fill_null(formats[0]) if formats[0] else given
        return cells, formats


def _check_room(draft: Draft, row: int, column: int) -> None:
    for last, most, name in ((row, draft.most_rows, "rows"), (column, draft.most_columns, "columns")):
        if last >= most:
            advice = (
                "write xlsx"
                if draft.kind == "xls"
                else "split the records with recordsPerFile, or write Parquet or text"
            )
            raise FourleafError(f"{last + 1:,} {name} are needed, and an {draft.kind} sheet has {most:,}: {advice}")
