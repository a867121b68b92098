from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import IO, TYPE_CHECKING, Any

import polars as pl

from fourleaf.components.arrow_files import STREAM_END, STREAM_START, noted_metadata
from fourleaf.components.readers.intake import Intake, Selection
from fourleaf.components.readers.tabular import COPIES, SELF_DESCRIBED, FrameReader, unreadable
from fourleaf.components.seekable import seekable
from fourleaf.engine.options import INTEGER, option
from fourleaf.errors import FourleafError, require_extra
from fourleaf.flatfile.packing import Packing
from fourleaf.model.metadata import Field, Metadata
from fourleaf.values.column_names import columns_for
from fourleaf.values.foreign import metadata_of

if TYPE_CHECKING:
    from fourleaf.engine.component import Wiring
    from fourleaf.engine.io import Io
    from fourleaf.flatfile.batch import Batch
    from fourleaf.storage.source import Source


class CloverDataReader(FrameReader):
    """Reads what CLOVER_WRITER wrote, and other Arrow IPC files. It cannot read the files of CloverETL or CloverDX.

    Fields are matched by name or, if only the names differ, by position.
    """

    types = ("CLOVER_READER",)
    title = "CloverDataReader"
    outputs = (SELF_DESCRIBED, COPIES)
    error_port = None  # type: ignore[assignment]
    ignored = ("indexFileURL", "compressedData")

    start_record: int = option("startRecord", INTEGER, "The first record to read, from 0.", default=0)
    final_record: int = option("finalRecord", INTEGER, "The last record to read, from 1; 0 for all.", default=0)

    def prepare(self, wiring: Wiring) -> None:
        super().prepare(wiring)
        require_extra("pyarrow", "arrow")
        if 0 < self.final_record <= self.start_record:
            raise FourleafError("finalRecord comes before startRecord")

    def selection(self) -> Selection:
        usual, start = super().selection(), max(self.start_record, 0)
        limit = usual.limit or max(self.final_record - start, 0)
        return Selection(usual.skip or start, limit, usual.source_skip, usual.source_limit)

    @cached_property
    def _packing(self) -> Packing:
        return Packing()

    def batches(self, source: Source, io: Io, intake: Intake) -> Iterator[Batch]:
        import pyarrow as pa

        from fourleaf.components.arrow_mapping import MappedFile

        with seekable(source) as stream:
            try:
                mapped = MappedFile.of(source)
                for schema, parts in _tables(mapped.stream if mapped else stream):
                    yield from self._table(schema, mapped.passing(parts) if mapped else parts, io)
            except (pa.ArrowException, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                raise unreadable("Arrow", error) from error

    def _table(self, schema: Any, parts: Iterable[Any], io: Io) -> Iterator[Batch]:
        from fourleaf.components.arrow_batches import frame_of

        own = noted_metadata(schema.metadata)
        self.settle(io, own or metadata_of("arrow", pl.Schema(schema)))
        columns = self._matched(own) if own else columns_for(self.fields, schema.names)
        settled = {field.name for field in self.fields if own and _holds_all(field, own[columns[field.name]])}
        yield from self.converted((partial(frame_of, part, self._packing) for part in parts), columns, io, settled)

    def _matched(self, own: Metadata) -> dict[str, str]:
        fields = self.fields
        if all(field.name in own for field in fields):
            return {field.name: field.name for field in fields}
        for theirs in (fields, self.declared[0].fields):
            if len(theirs) == len(own.fields) and all(
                (mine.type, mine.container) == (one.type, one.container)
                and (mine.name not in own or mine.name == one.name)
                for mine, one in zip(theirs, own.fields, strict=True)
            ):
                return {mine.name: name for mine, name in zip(theirs, own.names, strict=True) if not mine.auto_filling}
        return columns_for(fields, own.names)


def _holds_all(field: Field, written: Field) -> bool:
    same = all(getattr(field, name) == getattr(written, name) for name in ("type", "container", "length", "scale"))
    return same and (field.nullable or not written.nullable)


def _tables(stream: IO[bytes]) -> Iterator[tuple[Any, Iterable[Any]]]:
    """The schema and the batches of each stream in the file."""
    import pyarrow as pa

    start = stream.read(6)
    if start == b"ARROW1":
        file = pa.ipc.open_file(stream)
        yield file.schema, map(file.get_batch, range(file.num_record_batches))
        return
    if not start.startswith(STREAM_START):
        raise FourleafError(
            "this is no Arrow file. The binary files of CloverETL and CloverDX cannot be read: "
            "run the graph that wrote it again with fourleaf, or have them write Parquet or text"
        )
    size = stream.seek(0, os.SEEK_END)
    stream.seek(max(size - len(STREAM_END), 0))
    if stream.read() != STREAM_END:
        raise FourleafError("the file is incomplete: its end is missing")
    stream.seek(0)
    while stream.tell() < size:
        reader = pa.ipc.open_stream(stream)
        yield reader.schema, reader
