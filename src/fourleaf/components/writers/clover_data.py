from __future__ import annotations

from collections.abc import Set
from typing import TYPE_CHECKING, Any

import polars as pl

from fourleaf.components.arrow_files import STREAM_END, schema_notes
from fourleaf.components.writers.base import FileWriter
from fourleaf.components.writers.formats import Document, Format
from fourleaf.engine.options import FIELD_NAMES, INTEGER, option
from fourleaf.errors import FourleafError, require_extra
from fourleaf.flatfile.packing import Packing
from fourleaf.model.metadata import Metadata
from fourleaf.values.frames import schema_of

if TYPE_CHECKING:
    from fourleaf.components.writers.targets import Output
    from fourleaf.engine.component import Wiring
    from fourleaf.engine.io import Io


class CloverDataWriter(FileWriter):
    """Writes records and their metadata without any loss, for CLOVER_READER to read.

    The file is an Arrow IPC stream, which Polars and other programs read too. CloverETL and CloverDX do not.
    """

    types = ("CLOVER_WRITER",)
    title = "CloverDataWriter"
    ignored = ("saveIndex", "saveMetadata")

    compress_level: int = option("compressLevel", INTEGER, "From 1 to 9 to pack the data with Zstandard.", default=0)
    excluded: tuple[str, ...] = option("excludeFields", FIELD_NAMES, "Fields that are not written.", default=())

    def prepare_format(self, wiring: Wiring) -> Set[str]:
        require_extra("pyarrow", "arrow")
        with wiring.checking():
            if self.bytes_per_file:
                raise FourleafError("these files cannot be cut by size: use recordsPerFile")
        self._metadata = wiring.inputs[0].without(self.excluded)
        if not self._metadata.fields:
            raise FourleafError("excludeFields leaves no field to write")
        return set(self._metadata.names)

    async def run(self, io: Io) -> None:
        await io.until(ports=[0])  # so that the readers are at work while pyarrow loads
        await super().run(io)

    async def format(self, io: Io) -> Format[Any]:
        return _ArrowFormat(self._metadata, self.compress_level, cut=self._division.cuts)


class _ArrowFormat(Format[Any]):
    """Strings are written as views, as edges carry them, unless batches are cut: a part would keep all their texts."""

    def __init__(self, metadata: Metadata, level: int, *, cut: bool) -> None:
        import pyarrow as pa

        self._names, self._packing = metadata.names, Packing()
        self._schema = self.encode(schema_of(metadata).to_frame(), cut=cut).schema.with_metadata(schema_notes(metadata))
        self._options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", min(level, 9)) if level > 0 else None)

    def encode(self, frame: pl.DataFrame, *, cut: bool) -> Any:
        from fourleaf.components.arrow_batches import table_of

        frame = frame if tuple(frame.columns) == self._names else frame.select(self._names)
        return frame.rechunk().to_arrow() if cut else table_of(frame, self._packing)

    def begin(self, output: Output) -> Document[Any]:
        import pyarrow as pa

        if output.lacks_ending((STREAM_END,)):
            raise FourleafError(
                "it cannot be appended to: it is not a whole file of this CLOVER_WRITER", file=output.name
            )
        return _ArrowStream(pa.ipc.new_stream(output, self._schema, options=self._options))


class _ArrowStream(Document[Any]):
    def __init__(self, writer: Any) -> None:
        self._writer = writer

    def write(self, batch: Any, start: int, stop: int) -> None:
        import pyarrow as pa

        if stop - start < batch.num_rows:  # a mere slice would be padded with its neighbours' bytes
            parts = batch.slice(start, stop - start).columns
            batch = pa.Table.from_arrays([pa.concat_arrays(one.chunks) for one in parts], schema=batch.schema)
        self._writer.write_table(batch)

    def finish(self) -> None:
        self._writer.close()
