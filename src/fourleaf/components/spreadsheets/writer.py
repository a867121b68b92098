"""What the two writers of workbooks share."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from contextlib import ExitStack
from functools import partial
from itertools import count
from typing import IO, TYPE_CHECKING, cast

import polars as pl

from fourleaf.components.spreadsheets.cells import CELLS, Workbook
from fourleaf.components.spreadsheets.mapping import Mapping
from fourleaf.components.spreadsheets.placing import Placing
from fourleaf.components.spreadsheets.typed_cells import storable
from fourleaf.components.spreadsheets.workbooks import opened
from fourleaf.components.spreadsheets.xlsx_reading import XlsxWorkbook
from fourleaf.components.spreadsheets.xlsx_writing import XlsxDraft
from fourleaf.components.writers.spooling import Records, SpooledFormat, SpooledWriter
from fourleaf.engine.options import choice, option
from fourleaf.errors import FourleafError, require_extra
from fourleaf.flatfile.formatting.cells import Cells
from fourleaf.storage.source import Source
from fourleaf.values.frames import dtype_of

if TYPE_CHECKING:
    from fourleaf.components.spreadsheets.drafts import Draft
    from fourleaf.components.writers.targets import Output
    from fourleaf.engine.component import Wiring
    from fourleaf.engine.io import Io

_KEY = " sheet"  # no field has this name
_LONGEST_NAME = 31
_MOST_SHEETS_BEFORE = 255


class WorkbookWriter(SpooledWriter):
    """A subclass sets the attributes below in `prepare_layout`."""

    formatter: str = option(
        ("formatterType", "formatter"),
        choice("auto", "XLS", "XLSX"),
        "The kind of file. By default it is xls if the file's name or else the template says so, and else xlsx.",
        default="auto",
    )

    if TYPE_CHECKING:
        layout: Mapping
        target_sheet: str | int | None  # a name, $field;$field, a position, or None for a new sheet
        mode: str  # create, clear, overwrite, append or insert
        template_url: str | None

    def prepare_layout(self, wiring: Wiring) -> None:
        raise NotImplementedError

    def prepare_format(self, wiring: Wiring) -> Set[str]:
        super().prepare_format(wiring)
        self._defaults = wiring.defaults
        self.prepare_layout(wiring)
        self._keys = []
        if isinstance(self.target_sheet, str) and self.target_sheet.startswith("$"):
            names = re.findall(r"[^\s$;:|]+", self.target_sheet)
            self._keys = [Cells(wiring.inputs[0][name], wiring.defaults) for name in names]
        if isinstance(self.target_sheet, int) and not 0 <= self.target_sheet <= _MOST_SHEETS_BEFORE:
            raise FourleafError(
                f"a sheet's position must be from 0 to {_MOST_SHEETS_BEFORE}; a name cannot be all digits"
            )
        suffixes = re.findall(r"\.(xl[st][xm]?|xlsb|ods)\b", self.file_url.rpartition("/")[2].lower())
        self._suffix = suffix = "".join(suffixes[-1:])
        if self.formatter == "auto":
            if suffix in ("ods", "xlsb"):
                raise FourleafError(f"{suffix} files are read but not written: name the file .xlsx")
            is_old = suffix in ("xls", "xlt") if suffix else (self.template_url or "").lower().endswith(".xls")
            self.formatter = "XLS" if is_old else "XLSX"
        if self.formatter == "XLS":
            require_extra("xlwt", "spreadsheets")
        if all(lead.field for lead in self.layout.leads):
            self.metadata = self.metadata.only(
                name or "" for one in self.layout.leads for name in (one.field, one.format_field)
            )
        return {*self.metadata.names, *(key.field.name for key in self._keys)}

    async def format(self, io: Io) -> SpooledFormat:
        template = None
        if self.template_url and self.mode != "create":
            template = Source.of_bytes(self.template_url.rpartition("/")[2], io.run.files.read_bytes(self.template_url))
        fields = [*self.metadata.fields, *(key.field for key in self._keys)]
        empty = pl.DataFrame(schema={field.name: dtype_of(field) for field in fields})
        return SpooledFormat(io.run.memory, self._encoded, self._encoded(empty), partial(self._write, io, template))

    def _encoded(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns = pl.DataFrame([storable(frame[field.name], field, self._defaults) for field in self.metadata.fields])
        if not self._keys:
            return columns
        return columns.with_columns(
            pl.concat_str([pl.lit(key.texts(frame)) for key in self._keys], separator=",").alias(_KEY)
        )

    def _write(self, io: Io, template: Source | None, records: Records, output: Output) -> None:
        source = template or (None if self.mode == "create" else self.old_file(io, output))
        with ExitStack() as files:
            try:
                old = files.enter_context(opened(source)) if source else None
                draft = self._draft(old)
            except FourleafError as error:
                raise error.at(file=source and source.name) from None
            is_1904, warn = bool(old and (old.xls.datemode if old.xls else old.is_1904)), partial(io.log, "warn")
            placing = Placing(self.layout, self.metadata, self._defaults, self.mode, bool(template), is_1904, warn)
            for sheet, part in self._sheets(draft, records):
                present, merged = CELLS.to_frame(), []
                if sheet not in draft.names:
                    draft.add(sheet)
                elif self.mode == "clear":
                    draft.clear(sheet)
                elif old and sheet in old.names:
                    present, merged = old.cells(sheet), old.merged(sheet)
                try:
                    placing.write(draft, sheet, part, present, merged)
                except FourleafError as error:
                    error.message = f"sheet {sheet}: {error.message}"
                    raise
            if not draft.names:
                draft.add("Sheet0")
            draft.save(cast(IO[bytes], output))

    def _draft(self, old: Workbook | None) -> Draft:
        if self.formatter == "XLSX" and (old is None or isinstance(old, XlsxWorkbook)):
            return XlsxDraft(old, self._suffix)
        if self.formatter == "XLS" and (old is None or old.xls):
            from fourleaf.components.spreadsheets.xls_writing import XlsDraft

            return XlsDraft(old and old.xls)
        raise FourleafError(f"it is no {self.formatter.lower()} file, and one is to be written: save it as one")

    def _sheets(self, draft: Draft, records: Records) -> Iterator[tuple[str, Records]]:
        wanted = self.target_sheet
        if self._keys:
            taken: set[str] = set()
            for (key,), part in pl.concat(records).partition_by(_KEY, as_dict=True, include_key=False).items():
                names = (_valid_name(key, f" ({number})" * (number > 1)) for number in count(1))
                name = next(name for name in names if name.casefold() not in taken)
                taken.add(name.casefold())
                yield _as_spelled(name, draft), Records.of(part)
        elif isinstance(wanted, str):
            yield _as_spelled(_valid_name(wanted), draft), records
        else:
            place = len(draft.names) if wanted is None else wanted
            while len(draft.names) <= place:
                names = (f"Sheet{number}" for number in count(len(draft.names)))
                draft.add(next(name for name in names if _as_spelled(name, draft) not in draft.names))
            yield draft.names[place], records


def _valid_name(text: str, suffix: str = "") -> str:
    units = re.sub(r"[\x00-\x1f\\/?*\[\]:\ufffe\uffff]", "_", text or "(blank)").encode("utf-16-le")
    return re.sub("^'|'$", "_", units[: 2 * (_LONGEST_NAME - len(suffix))].decode("utf-16-le", "ignore") + suffix)


def _as_spelled(name: str, draft: Draft) -> str:
    """Names of sheets that differ only in case are the same."""
    return next((one for one in draft.names if one.casefold() == name.casefold()), name)
