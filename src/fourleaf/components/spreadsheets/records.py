"""Finds the records of a sheet: which cell of each goes to which field."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from typing import NamedTuple

import polars as pl

from fourleaf.components.spreadsheets.cell_values import shown_texts
from fourleaf.components.spreadsheets.cells import CELLS, Area, Parallel, Workbook
from fourleaf.components.spreadsheets.mapping import Lead, Mapping, mismatch
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field
from fourleaf.values.column_names import loose_name
from fourleaf.values.foreign import Warn
from fourleaf.values.vectors import span

HEADER_SEARCH = 50  # lines in which a header is looked for, where no mapping says where it is


class Records(NamedTuple):
    numbers: pl.Series  # the place of each in the sheet, from 0, with blank records counted
    cells: dict[Lead, pl.DataFrame]  # CELLS, a row for each record: of nulls where the cell is empty


class SheetRecords:
    def __init__(
        self, book: Workbook, sheet: str, mapping: Mapping, fields: Sequence[Field], parallel: Parallel, *, fill: bool
    ) -> None:
        """Reads as far as the header. With `fill`, each cell of a merged area has the value of its first."""
        self._book, self._sheet, self._mapping, self._fields = book, sheet, mapping, fields
        self._line, self._lane = map(pl.col, ("column", "row") if mapping.horizontal else ("row", "column"))
        self._blocks = book.blocks(sheet, parallel)
        # Only where each record is one row can a sheet be taken a block at a time.
        whole = fill or mapping.horizontal or mapping.step > 1 or len({lead.start for lead in mapping.leads}) > 1
        last_lead = max((lead.line for lead in mapping.leads), default=HEADER_SEARCH)
        head = [CELLS.to_frame()]
        for block in self._blocks:
            head.append(block)
            if not whole and block.height and span(block["row"])[1] >= last_lead:
                break
        self._head = _merges_filled(pl.concat(head), book.merged(sheet)) if fill else pl.concat(head)
        self.leads = self._bound(self._head.filter(self._line <= last_lead)) if self._head.height else []

    def blocks(self, first: int, stop: int | None, *, keep_blank: bool) -> Iterator[Records]:
        """The records from number `first` up to `stop`."""
        for block in chain([self._head], self._blocks) if self.leads else ():
            lanes = _lanes(block, "row" if self._mapping.horizontal else "column")
            cells = {lead: self._of(lead, lanes.get(lead.lane, block.clear()), first) for lead in self.leads}
            numbers, *others = (one["record"] for one in cells.values())
            if not all(map(numbers.equals, others)) or not (numbers[1:] > numbers[:-1]).all():
                numbers = pl.concat([numbers, *others]).unique().sort()
            if numbers.is_empty():
                continue
            end = numbers[-1] + 1
            if keep_blank:
                numbers = pl.int_range(first, end, eager=True).alias("record")
            numbers = numbers if stop is None else numbers.filter(numbers < stop)
            yield Records(numbers, {lead: _aligned(one, numbers) for lead, one in cells.items()})
            first = end
            if stop is not None and end >= stop:
                return

    def address(self, lead: Lead, record: int) -> str:
        return self._mapping.address(lead.start + record * self._mapping.step, lead.lane)

    def warn_of_missing(self, warn: Warn) -> None:
        taken = {name for lead in self.leads for name in (lead.field, lead.format_field)}
        by_name = not self._mapping.leads or any(lead.mode == "NAME" for lead in self._mapping.leads)
        if self.leads and by_name and (missing := [field.name for field in self._fields if field.name not in taken]):
            warn(f"sheet {self._sheet} has no column for {', '.join(missing)}; to match one, set the field's label")

    def warn_of_merges(self, warn: Warn) -> None:
        for top, left, bottom, right in self._book.merged(self._sheet):
            line, last, lane = (left, right, top) if self._mapping.horizontal else (top, bottom, left)
            if last - line >= self._mapping.step and any(one.lane == lane and one.start <= line for one in self.leads):
                warn(
                    f"sheet {self._sheet}: the merged cells at {self._mapping.address(line, lane)} span several "
                    'records, and only the first has their value; to repeat it, set fillMergedCells="true"'
                )
                return

    def _texts(self, cells: pl.DataFrame) -> dict[tuple[int, int], str]:
        texts = shown_texts(cells, self._book.is_1904)
        found = zip(cells.select(self._line, self._lane).iter_rows(), texts, strict=True)
        return {place: text for place, text in found if text}

    def _bound(self, top: pl.DataFrame) -> list[Lead]:
        mapping = self._mapping
        if not mapping.leads and mapping.default_skip:
            # A first line that names all the fields is the header, which spares displaying the lines below it.
            self._headings = self._texts(top.filter(self._line == self._line.min()))
            with suppress(FourleafError):
                if len(leads := self._under_header()) == len(self._fields):
                    return leads
        self._headings = self._texts(top)
        if mapping.leads:
            leads = mapping.bound(self._fields, self._headings)
        elif not mapping.default_skip:
            leads = mapping.whole_line(0, "ORDER", len(self._fields)).bound(self._fields, {})
        else:
            leads = self._under_header()
        if not leads and self._fields:
            first = min(self._headings, default=(0, 0))[0] if not mapping.leads else mapping.leads[0].line
            seen = [text for (line, _), text in self._headings.items() if line == first]
            found = ", ".join(seen[:20]) or "nothing"
            raise FourleafError(
                f"sheet {self._sheet}: no heading is the name or label of a field (the header has {found}); "
                "set the fields' labels, choose another sheet or header row, or map the columns by order"
            )
        return leads

    def _under_header(self) -> list[Lead]:
        """The header is the first of the lines that name the most fields, so titles above it do no harm."""
        names = {loose_name(name) for field in self._fields for name in (field.name, field.title)}
        lines: dict[int, list[Lead]] = {}
        for (line, lane), text in sorted(self._headings.items()):
            if loose_name(text) in names:
                lines.setdefault(line, []).append(Lead(line, lane, self._mapping.default_skip, "NAME"))
        # In a header of two lines, a heading that spans both is in the upper one.
        for line in sorted(lines.keys() & {line + 1 for line in lines}):
            for upper in lines[line - 1]:
                if (line, upper.lane) not in self._headings:
                    self._headings[line, upper.lane] = self._headings[upper.line, upper.lane]
                    lines[line].append(Lead(line, upper.lane, self._mapping.default_skip, "NAME"))
        choices = (Mapping(tuple(leads)).bound(self._fields, self._headings) for leads in lines.values())
        leads: list[Lead] = max(choices, key=len, default=[])
        taken = {lead.lane for lead in leads}
        for spare in lines[leads[0].line] if leads else ():
            if spare.lane not in taken:
                self._refuse_rival(spare, leads)
        return leads

    def _refuse_rival(self, spare: Lead, leads: list[Lead]) -> None:
        """A heading that no field took must not name one as well as the heading that it did take."""
        fields = {field.name: field for field in self._fields}
        for lead in leads:
            texts = [self._headings[one.line, one.lane].strip() for one in (lead, spare)]
            if mismatch(texts[0], field := fields[lead.field or ""]) == mismatch(texts[1], field):
                places = " and ".join(self._mapping.address(one.line, one.lane) for one in (lead, spare))
                raise FourleafError(
                    f"sheet {self._sheet}: both {places} are headed {' or '.join(dict.fromkeys(texts))}; "
                    "choose one in the mapping",
                    field=field.name,
                )

    def _of(self, lead: Lead, lane: pl.DataFrame, first: int) -> pl.DataFrame:
        step = self._mapping.step
        records = lane["column" if self._mapping.horizontal else "row"] - lead.start
        if step == 1 and span(records)[0] >= first:
            return lane.hstack([records.alias("record")])
        if step == 1 and records.is_sorted():
            return lane.hstack([records.alias("record")])[records.search_sorted(first) :]
        offset = self._line - lead.start
        return lane.filter(offset >= first * step, offset % step == 0).with_columns(record=offset // step)


def _lanes(cells: pl.DataFrame, name: str) -> dict[int, pl.DataFrame]:
    if not cells[name].is_sorted():
        return {lane: part for (lane,), part in cells.partition_by(name, as_dict=True).items()}
    lengths, lanes = (one.to_list() for one in cells[name].rle().struct.unnest())
    starts = accumulate(lengths, initial=0)
    return {lane: cells.slice(start, length) for lane, start, length in zip(lanes, starts, lengths, strict=False)}


def _aligned(cells: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    if cells["record"].equals(numbers):
        return cells
    unique = cells.unique("record", keep="last")
    return numbers.to_frame().join(unique, on="record", how="left", maintain_order="left")


def _merges_filled(cells: pl.DataFrame, merged: list[Area]) -> pl.DataFrame:
    if not merged or cells.is_empty():
        return cells
    areas = pl.DataFrame(merged, ["row", "column", "bottom", "right"], orient="row")
    ends = {"row": "bottom", "column": "right"}
    spans = [
        pl.int_ranges(name, pl.col(end).clip(upper_bound=cells.select(pl.max(name)).item()) + 1)
        for name, end in ends.items()
    ]
    spread = cells.join(areas, on=list(ends)).with_columns(spans).explode("row").explode("column")
    return pl.concat([spread.select(cells.columns), cells]).unique(list(ends), keep="first").sort(list(ends))
