from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

import polars as pl

from fourleaf.components.readers.parquet_scans import scan_of
from fourleaf.components.readers.tabular import FrameReader, unreadable
from fourleaf.components.seekable import seekable
from fourleaf.errors import FourleafError
from fourleaf.values.column_names import columns_for
from fourleaf.values.foreign import metadata_of, takes_own_type_unseen
from fourleaf.values.frames import dtype_of

if TYPE_CHECKING:
    from fourleaf.components.readers.intake import Intake
    from fourleaf.engine.component import Wiring
    from fourleaf.engine.io import Io
    from fourleaf.flatfile.batch import Batch
    from fourleaf.storage.source import Source

_MOST_STARTED = 3  # files, if they are small
_SMALL_FILE = 32 << 20  # bytes


class _Plan(NamedTuple):
    """How files of one schema are read."""

    columns: dict[str, str]  # of each field that is read
    settled: set[str]  # the fields that take their columns unseen
    has_own_types: bool  # every column has the type of its field


_Started = tuple[_Plan, Iterator[pl.DataFrame]]


class ParquetReader(FrameReader):
    """Reads Parquet files. Each field takes the column of its label or name; other columns are not read.

    Dates and times that have no zone are in the field's. Structs and deeper nesting go to variant fields.
    """

    types = ("PARQUET_READER",)
    title = "ParquetReader"
    expansion = 4

    def prepare(self, wiring: Wiring) -> None:
        super().prepare(wiring)
        self._coming: list[Source] = []  # the source in hand, and the next ones
        self._started: dict[Source, _Started] = {}
        self._plans: dict[tuple[tuple[str, pl.DataType], ...], _Plan] = {}

    def divides(self, source: Source) -> bool:
        return source.path is not None

    async def sources(self, io: Io) -> AsyncIterator[Source]:
        if not self.has_fixed_sources(io):
            async for source in super().sources(io):
                yield source
            return
        found = [source async for source in super().sources(io)]
        try:
            for place, source in enumerate(found):
                self._coming = found[place : place + _MOST_STARTED]
                yield source
        finally:
            self._coming, self._started = [], {}

    async def read(self, source: Source, io: Io, intake: Intake) -> None:
        was_started = source in self._started
        if intake.room is None:
            self._read_ahead(io)
        if source in self._started and not was_started:
            await io.defer(dict)  # no records yet, but those downstream may get ready meanwhile
        await super().read(source, io, intake)

    def batches(self, source: Source, io: Io, intake: Intake) -> Iterator[Batch]:
        with nullcontext(source.path) if source.path else seekable(source) as file, _explained():
            started = self._started.pop(source, None)
            plan, frames = started or self._start(file, source, io)
            jobs = (frame.clone for frame in frames)
            yield from self.converted(jobs, plan.columns, io, plan.settled, at_once=plan.has_own_types)

    def _read_ahead(self, io: Io) -> None:
        """Polars decodes the first, and the start of the next ones meanwhile, or else a core would idle."""
        with suppress(FourleafError, OSError), _explained():  # it is told in its turn
            for place, source in enumerate(self._coming):
                if not source.path:
                    return
                if source not in self._started:
                    self._started[source] = self._start(source.path, source, io)
                if place and (source.size or 0) > _SMALL_FILE:
                    return

    def _start(self, file: Path | IO[bytes], source: Source, io: Io) -> _Started:
        scan = scan_of(file)
        schema = scan.collect_schema()
        if not (plan := self._plans.get(key := tuple(schema.items()))):
            plan = self._plans[key] = self._plan(schema, io)
        if source.span and source.size:
            rows = scan.select(pl.len()).collect().item()
            start, stop = (rows * end // source.size for end in source.span)
            scan = scan.slice(start, stop - start)
        if len(read := set(plan.columns.values())) < len(schema):
            scan = scan.select(pl.selectors.by_name(read or schema.names()[:1]))
        return plan, scan.collect_batches(maintain_order=True)

    def _plan(self, schema: pl.Schema, io: Io) -> _Plan:
        self.settle(io, metadata_of("parquet", schema))
        columns = columns_for(self.fields, schema)
        alike = [field for field in self.fields if schema[columns[field.name]] == dtype_of(field)]
        # A column that nothing downstream wants is read only if some value in it might not fit its field.
        unread = {field.name for field in alike if field.nullable and field.name not in io.outputs[0]}
        read = {name: column for name, column in columns.items() if name not in unread}
        return _Plan(read, {field.name for field in alike if takes_own_type_unseen(field)}, alike == self.fields)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise unreadable("Parquet", error) from error
