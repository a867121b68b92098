"""What the readers of typed tables share: Parquet, Arrow, dBase and workbooks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from fourleaf.components.readers.base import ERROR_PORT, IncrementalReader, RecordReader
from fourleaf.components.readers.intake import Intake
from fourleaf.engine.component import Port, Wiring
from fourleaf.engine.options import choice, option
from fourleaf.errors import FourleafError
from fourleaf.flatfile.batch import Batch
from fourleaf.model.metadata import Field, FieldType, Metadata
from fourleaf.values.foreign import INSTANT_PATTERN, Column, import_column
from fourleaf.values.frames import dtype_of

if TYPE_CHECKING:
    from fourleaf.engine.io import Io
    from fourleaf.storage.incremental import FileMarks
    from fourleaf.storage.source import Source

COPIES = Port("The same records again.", required=False, repeats=True)
SELF_DESCRIBED = Port("The records. Without metadata, they are as the first file describes them.", late=True)


class TableReader(RecordReader):
    """A subclass with no `error_port` sends its records to each of its outputs."""

    policy: str = option(
        "dataPolicy",
        choice("strict", "controlled", "lenient"),
        "A bad record stops the run (strict), goes to the error port or else the log (controlled), or is dropped "
        "(lenient). By default it is controlled if an error port is connected, and else strict.",
        default="",
    )

    def prepare(self, wiring: Wiring) -> None:
        super().prepare(wiring)
        self.policy = self.policy or ("controlled" if self.error_port in wiring.outputs else "strict")
        self._told: set[str] = set()
        self.copies = [port for port in wiring.outputs if port not in (0, self.error_port)]
        for port in self.copies:
            if 0 not in wiring.outputs or _shape(wiring.outputs[port]) != _shape(wiring.outputs[0]):
                raise FourleafError(f"output {port} gets the records of output 0, so both need the same metadata")

    async def read(self, source: Source, io: Io, intake: Intake) -> None:
        intake.copies = self.copies
        await super().read(source, io, intake)

    @property
    def fields(self) -> list[Field]:
        """Those that come from the file."""
        return [field for field in self.declared[0].fields if not field.auto_filling]

    def has_fixed_sources(self, io: Io) -> bool:
        """Whether they are all known at the start, so that it may read ahead."""
        return not io.inputs and not self.shared.reads

    def warn(self, io: Io, *messages: str) -> None:
        """Log each message once in a run."""
        for message in messages:
            if message not in self._told:
                self._told.add(message)
                io.log("warn", message)


class FrameReader(TableReader):
    """A reader of files that say what their columns are, so that the graph need not."""

    outputs = (SELF_DESCRIBED, ERROR_PORT)

    def prepare(self, wiring: Wiring) -> None:
        super().prepare(wiring)
        self._is_open = 0 not in self.declared

    def settle(self, io: Io, metadata: Metadata) -> None:
        """Take a file's own metadata, if the graph gives none."""
        if 0 not in self.declared:
            self.declared[0] = replace(metadata, fields=tuple(replace(f, auto_filling=None) for f in metadata.fields))
            io.announce(0, self.declared[0])
        elif self._is_open:
            for field in metadata.fields:
                _require_room(self.declared[0], field)

    def converted(
        self,
        frames: Iterable[Callable[[], pl.DataFrame]],
        columns: Mapping[str, str],
        io: Io,
        settled: Set[str],
        *,
        at_once: bool = False,
    ) -> Iterator[Batch]:
        """The batches of the frames that some jobs read. `columns` gives each field's; `settled` need no conversion.

        `at_once` is for work that is less than handing it to the thread pool would be.
        """
        fields = [field for field in self.fields if field.name in columns]
        names, taken = [field.name for field in fields], [columns[field.name] for field in fields]
        unsettled = [(place, field) for place, field in enumerate(fields) if field.name not in settled]

        def batch(read: Callable[[], pl.DataFrame]) -> tuple[Batch, list[str]]:
            frame = read()
            if not frame.columns == taken == names:
                frame = pl.DataFrame([frame[columns[name]].alias(name) for name in names], height=frame.height)
            errors: list[FourleafError] = []
            warnings: list[str] = []
            for place, field in unsettled:
                values, refused = import_column(frame.to_series(place), field, io.run.defaults, warnings.append)
                frame.replace_column(place, values)
                errors += refused
            return Batch.of(frame, errors) if errors else Batch(frame), warnings

        for result, warnings in map(batch, frames) if at_once else io.parallel(partial(batch, one) for one in frames):
            self.warn(io, *warnings)
            yield result

    async def run(self, io: Io) -> None:
        await super().run(io)
        if 0 not in self.declared:
            raise FourleafError("no file was found to take the metadata from: give the edge metadata")


def unreadable(format: str, error: BaseException) -> FourleafError:
    reason = str(error).partition("\n")[0]
    return FourleafError(f"this is no {format} file, or it is damaged or has an unusual type of column: {reason}")


def _require_room(first: Metadata, field: Field) -> None:
    """What the first file's metadata would drop of a later file's column is refused."""
    if field.name not in first:
        raise FourleafError(f"it has the column {field.name}, which the first file lacks: give the edge metadata")
    held = first[field.name]
    is_finer = field.type is FieldType.NUMBER or (field.type is FieldType.DECIMAL and field.scale > held.scale)
    if held.type is FieldType.DECIMAL and is_finer:
        raise FourleafError(f"its column {field.name} has more places than the first file's: give the edge metadata")
    if held.type is field.type is FieldType.DATE and held.format not in (field.format, INSTANT_PATTERN):
        raise FourleafError(f"its column {field.name} has other dates than the first file's: give the edge metadata")


def _shape(metadata: Metadata) -> list[tuple[object, bool]]:
    return [(dtype_of(field), bool(field.auto_filling)) for field in metadata.fields]


def batch_of(columns: Sequence[Column], height: int, raw: pl.Series | None = None) -> Batch:
    frame = pl.DataFrame([values for values, _ in columns], height=height)
    errors = [error for _, refused in columns for error in refused]
    return Batch.of(frame, errors, raw) if errors else Batch(frame)


class IncrementalTableReader(TableReader, IncrementalReader):
    """A reader of tables that grow at their end."""

    async def run(self, io: Io) -> None:
        self.marks: FileMarks | None = None
        if self.incremental_file and self.incremental_key:
            from fourleaf.storage.incremental import FileMarks

            self.marks = FileMarks(io.transaction, self.incremental_file, self.incremental_key)
        await super().run(io)

    def resume(self, table: Source, intake: Intake) -> int:
        """Where earlier runs stopped in a table, or 0."""
        if mark := self.marks.position(table) if self.marks else 0:
            intake.resume()
        return mark

    def advance(self, table: Source, batch: Batch, ends: pl.Series, intake: Intake) -> None:
        """Move the mark past what `intake` will take of its next batch. `ends` has the mark after each record."""
        if self.marks and batch.size:
            skipped = min(intake.to_skip, batch.size)
            rest, room = batch.after(skipped), intake.room
            taken = rest.through_accepted(room) if room is not None and room <= rest.records.height else rest
            if count := skipped + taken.size:
                self.marks.advance(table, ends[count - 1])
