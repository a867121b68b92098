"""FlatFileReader, and the older readers that it has replaced."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, ClassVar

from fourleaf.components.readers.base import ERROR_PORT, IncrementalReader, RecordReader
from fourleaf.components.readers.text_options import SWITCH, TextOptions
from fourleaf.components.sources import runs_of_small
from fourleaf.engine.component import Port
from fourleaf.engine.options import BOOLEAN, INTEGER, TEXT, choice, option
from fourleaf.errors import FourleafError
from fourleaf.flatfile.blocks import MappedBlocks
from fourleaf.flatfile.layout import LONGEST_RECORD, LONGEST_RECORD_ALLOWED, Dialect, Layout, binary_format
from fourleaf.flatfile.reading import LARGE_FILE, Reading
from fourleaf.flatfile.spans import can_divide, record_span
from fourleaf.flatfile.splitter import KEPT, REFUSED
from fourleaf.flatfile.stream import codec_to_cut
from fourleaf.model.metadata import FieldType, Metadata
from fourleaf.values.charsets import codec_of

if TYPE_CHECKING:
    from fourleaf.components.readers.intake import Intake, Selection
    from fourleaf.engine.component import Wiring
    from fourleaf.engine.io import Io
    from fourleaf.flatfile.batch import Batch
    from fourleaf.flatfile.heading import Heading
    from fourleaf.storage.incremental import FileMarks
    from fourleaf.storage.source import Source

_FILL = dict.fromkeys(("FILL_WITH_NULL", "fill with null"), "fillWithNull")
_REFUSE = dict.fromkeys(("TREAT_AS_ERROR", "treatAsError", "treat as error"), "error")


class FlatFileReader(TextOptions, IncrementalReader):
    """Reads delimited, fixed-length and mixed text files, as the metadata of its output lays them out.

    Every field is checked, whether or not the graph uses it. Large files are read in parallel, and keep their order.

    Without metadata, a delimited file gives its own: the header names the fields, and each gets the type that all its
    values fit. That takes a first pass over the files.
    """

    types: ClassVar[tuple[str, ...]] = ("FLAT_FILE_READER", "DATA_READER", "PARALLEL_READER")
    title = "FlatFileReader"
    outputs = (Port("The records. Without metadata, they are as the header says.", late=True), ERROR_PORT)
    expansion = 1
    ignored: ClassVar[tuple[str, ...]] = (
        *("verbose", "parser", "levelOfParallelism", "segmentReading"),
        # Left over in graphs from before 2.0. Clover's own reader passes them over too.
        *("DataPolicy", "OneRecordPerLine", "startRecord", "finalRecord", "byteMode", "enableIncomplete"),
    )

    delimiter: str | None = option(
        "fieldDelimiter", TEXT, "Without metadata: the delimiter, if it is not to be found out.", default=None
    )
    date_order: str | None = option(
        "dateOrder",
        choice("day", "month"),
        "Without metadata: which comes first in dates such as 01/02/2024, where their values do not tell.",
        default=None,
    )
    loose_quotes: bool = option(
        "looseQuotes", BOOLEAN, "In a quoted value, a quote that no delimiter follows is text.", default=False
    )
    skip_first_line: bool = option("skipFirstLine", BOOLEAN, "The older form of skipSourceRows=1.", default=False)
    header: str = option(
        "header",
        choice("check", "byName", "ignore"),
        "A skipped line that names the fields must have them in order (check), gives their order (byName), "
        "or is not looked at (ignore).",
        default="check",
    )
    missing_columns: str = option(
        "missingColumnHandling",
        choice("error", "fillWithNull", aliases=_FILL | _REFUSE),
        "A record that leaves off its last fields is bad (error), or has nulls in them (fillWithNull).",
        default="error",
    )
    extra_columns: str = option(
        "extraColumnHandling",
        choice("error", "addToLast", aliases=_REFUSE),
        "A record with too many fields is bad (error), or its last field takes the rest (addToLast).",
        default="error",
    )
    line_breaks_in_fields: bool = option(
        "lineBreaksInFields", BOOLEAN, "A field may span lines even without quotes.", default=False
    )
    longest_record: int = option("maxRecordBytes", INTEGER, "A longer record ends the run.", default=LONGEST_RECORD)

    def prepare(self, wiring: Wiring) -> None:
        super().prepare(wiring)
        with wiring.checking("maxRecordBytes"):
            if not 0 < self.longest_record <= LONGEST_RECORD_ALLOWED:
                raise FourleafError(f"maxRecordBytes must be from 1 to {LONGEST_RECORD_ALLOWED}")
        self._described: list[Source] | None = None  # the files, where they have given the metadata
        if 0 not in wiring.outputs:
            if self.incremental_file:
                raise FourleafError("reading incrementally needs metadata, so that each run has the same fields")
        elif self.delimiter or self.date_order:
            raise FourleafError("fieldDelimiter and dateOrder are for a reader without metadata: set them there")
        elif not wiring.problems:
            self._lay_out(self.as_in_file(wiring.outputs[0]), self.charset or wiring.defaults.charset)

    def _lay_out(self, metadata: Metadata, charset: str) -> None:
        layout = Layout(metadata, self.dialect(metadata, charset))
        self._layout = replace(layout, codec=codec_to_cut(layout.dialect.charset, layout.has_bytes))
        self._layout.plan  # noqa: B018 - making it finds the last problems
        for field in filter(binary_format, layout.fields):
            from fourleaf.flatfile.binary import check_binary_format

            check_binary_format(field, layout.size_of(field))
        if self.header == "byName" and (metadata.layout != "delimited" or any(one.delimiters for one in layout.fields)):
            raise FourleafError('header="byName" needs a delimited record whose fields have no delimiters of their own')

    def as_in_file(self, metadata: Metadata) -> Metadata:
        return metadata

    def dialect(self, metadata: Metadata, charset: str) -> Dialect:
        return replace(
            super().dialect(metadata, charset),
            loose_quotes=self.loose_quotes,
            pads_short_records=self.missing_columns == "fillWithNull",
            surplus=KEPT if self.extra_columns == "addToLast" else REFUSED,
            line_breaks_in_fields=self.line_breaks_in_fields,
            longest_record=self.longest_record,
        )

    def selection(self) -> Selection:
        skip = self.source_skip if self.source_skip >= 0 else self.declared[0].skip_source_rows
        return replace(super().selection(), source_skip=max(skip, self.skip_first_line or self.header == "byName"))

    async def sources(self, io: Io) -> AsyncIterator[Source]:
        if self._described is None:
            async for source in super().sources(io):
                yield source
        for source in self._described or ():
            yield source

    async def _describe(self, io: Io) -> None:
        from fourleaf.components.readers.describing import HEADED, Hints, describe_text, rereadable

        self._described = [rereadable(source, io.run.closing) async for source in self.sources(io)]
        charset = self.charset or io.run.defaults.charset
        skipped = self.source_skip if self.source_skip >= 0 else 1 if self.skip_first_line else None
        limit = max(self.skip, 0) + self.limit if self.limit > 0 and self.source_limit <= 0 else None
        hints = Hints(self.delimiter, skipped, self.date_order, limit, by_name=self.header == "byName")
        dialect = self.dialect(HEADED, charset)
        found = describe_text(self._described, dialect, hints, io.run.defaults, io.run.tuning, io.parallel)
        for note in found.notes:
            io.log("warn", note)
        self._lay_out(found.metadata, charset)
        self.declared[0] = replace(found.metadata, quoted_strings=found.has_quotes)  # writers quote as the file does
        io.announce(0, self.declared[0])

    async def run(self, io: Io) -> None:
        if 0 not in self.declared:
            await self._describe(io)
        await super().run(io)

    def divides(self, source: Source) -> bool:
        if can_divide(self._layout):
            return source.is_divisible
        return bool(source.path) and codec_of(self._layout.dialect.charset).removesuffix("-sig") == self._layout.codec

    def cuts(self, source: Source, part_bytes: int, wiring: Wiring) -> list[int]:
        """Where a line break may be inside a record, only cutting the file from its start tells."""
        if can_divide(self._layout):
            return super().cuts(source, part_bytes, wiring)
        reading, skip = Reading(self._layout, set(), wiring.defaults, wiring.tuning), self.selection().source_skip
        self._settled: tuple[Heading, Layout] | None = None  # for the last file
        with suppress(FourleafError), source.open() as stream:  # reading it will say what is wrong
            text = reading.text(stream, source.size)
            layout = self._layout_under(reading.heading(text, skip), skip)
            blocks = reading.blocks(text, layout, stream, is_growing=False)
            if isinstance(blocks, MappedBlocks) and blocks.skip(skip) == skip:
                return list(blocks.record_starts(part_bytes))
        return []

    def diagnosis(self, source: Source, io: Io, record: int) -> str | None:
        reading = Reading(self._layout, set(), io.run.defaults, io.run.tuning)
        with source.between(0, source.size or 0) if source.fetch else source.open() as stream:
            return reading.heading(reading.text(stream, 0), self.selection().source_skip).diagnosis(record)

    async def read_all(self, io: Io, sources: AsyncIterator[Source], intake: Intake) -> None:
        self._reading = Reading(self._layout, set(io.outputs[0].names), io.run.defaults, io.run.tuning)
        self._settled = None
        self._marks: FileMarks | None = None
        if self.incremental_file and self.incremental_key:
            from fourleaf.storage.incremental import FileMarks

            self._marks = FileMarks(io.transaction, self.incremental_file, self.incremental_key)
        self._ready: dict[Source, Batch] = {}
        if not (io.inputs or self._marks or self.skip > 0 or self.limit > 0 or self.source_limit > 0):
            sources = self._read_ahead(sources, io.run.tuning.block_bytes // 2)
        try:
            await super().read_all(io, sources, intake)
        finally:
            del self._reading, self._ready  # with the buffers

    async def _read_ahead(self, sources: AsyncIterator[Source], most_bytes: int) -> AsyncIterator[Source]:
        """The sources, with runs of small ones `_ready` beforehand, for as long as that meets no bad record."""
        is_clean = True
        async for run in runs_of_small(sources, most_bytes):
            if is_clean and len(run) > 1:
                self._ready = dict(zip(run, self._read_together(run), strict=False))
                is_clean = bool(self._ready)
            for source in run:
                yield source

    def _read_together(self, sources: list[Source]) -> list[Batch]:
        """A batch for each of the first few, or all."""
        skip, gathering = self.selection().source_skip, None
        with suppress(FourleafError, OSError):  # reading that file alone will say what is wrong
            for source in sources:
                with source.open() as stream:
                    text = self._reading.text(stream, source.size)
                    layout = self._layout_under(self._reading.heading(text, skip), skip)
                    gathering = gathering or self._reading.gathering(layout, sum(one.size or 0 for one in sources))
                    if layout is not gathering.layout or not gathering.add(text, skip):
                        break
        return gathering.batches() if gathering else []

    def batches(self, source: Source, io: Io, intake: Intake) -> Iterator[Batch]:
        if ready := self._ready.pop(source, None):
            intake.skipped(intake.to_skip)
            yield ready
            return
        with ExitStack() as streams:
            is_fetched = source.span and source.fetch
            stream = streams.enter_context(source.between(0, source.size or 0) if is_fetched else source.open())
            text = self._reading.text(stream, source.size)
            heading = self._reading.heading(text, intake.to_skip)
            layout, intake.diagnosis = self._layout_under(heading, intake.to_skip), heading.diagnosis
            if self._marks and (position := self._marks.position(source)):
                text.resume(streams.enter_context(self._marks.open(source)), position)
                intake.resume()
            if span := source.span:
                if can_divide(self._layout):
                    span = record_span(source.between, source.size or 0, span, layout, intake.to_skip)
                text.narrow(source.between, *span)
                if source.span[0]:
                    intake.resume()
            is_large = (source.size or 0) > min(io.run.tuning.block_bytes, LARGE_FILE)
            file = stream if source.path and is_large else None
            scale = _block_scale(source, io)
            blocks = self._reading.blocks(text, layout, file, is_growing=self._marks is not None, scale=scale)
            intake.skipped(blocks.skip(intake.to_skip))
            if intake.is_in_heading:
                return  # with no mark, so that the next run skips the header once it is whole
            # A mark must stand just after the last record taken, so under a limit nothing is read ahead.
            jobs = blocks.jobs(lambda: intake.room if self._marks else None)
            in_turn = (source.size is not None and not is_large) or (self._marks and intake.room is not None)
            try:
                yield from chain.from_iterable((job() for job in jobs) if in_turn else io.parallel(jobs))
            finally:
                if self._marks:
                    self._marks.advance(source, text.position)
            if self._marks and intake.room != 0 and text.peek(1):
                io.log("warn", f"{source.name}: the last record has no end yet, and is left for the next run")

    def _layout_under(self, heading: Heading, skipped: int) -> Layout:
        heading.check_line_breaks()
        if self.header == "ignore" or not skipped:
            return heading.layout
        if self._settled and heading.repeats(self._settled[0]):
            return self._settled[1]
        # Under the other policies, a header is rejected as any bad record is, unless it would pass for a good one.
        would_pass = all(field.type is FieldType.STRING for field in self._layout.fields)
        if (self.policy == "strict" or would_pass or self.header == "byName") and (error := heading.late_header()):
            raise error
        if self.header == "check":
            heading.check_order()
        self._settled = heading, heading.by_name() if self.header == "byName" else heading.layout
        return self._settled[1]


def _block_scale(source: Source, io: Io) -> int:
    """Each batch costs some milliseconds, so blocks are larger where every thread gets several and memory allows."""
    start, stop = source.span or (0, source.size or 0)
    one_each = io.run.tuning.threads * io.run.tuning.block_bytes
    return max(min((stop - start) // (4 * one_each), io.run.memory.budget // (16 * one_each), 3), 1)


class DelimitedDataReader(FlatFileReader):
    """The older reader of delimited files. It is FlatFileReader, but takes values out of their quotes unasked."""

    types = ("DELIMITED_DATA_READER", "DELIMITED_DATA_READER_NIO")
    title = "DelimitedDataReader"

    quoted: bool | None = option("quotedStrings", SWITCH, "Values may be enclosed in quotes.", default=True)


class FixLenDataReader(FlatFileReader):
    """The older reader of fixed-length files. It trims and unquotes values, and takes short lines."""

    types = ("FIXLEN_DATA_READER", "FIXLEN_DATA_READER_NIO")
    title = "FixLenDataReader"
    outputs = RecordReader.outputs
    ignored = ("LineSeparatorSize",)

    trim: bool | None = option("trim", SWITCH, "Drop the blanks around values.", default=True)
    byte_mode: bool = option("byteMode", BOOLEAN, "Sizes count bytes rather than characters.", default=False)
    incomplete: bool = option("enableIncomplete", BOOLEAN, "A line may end before its last fields.", default=True)
    skip_empty: bool = option("skipEmpty", BOOLEAN, "Empty lines are passed over.", default=True)
    one_per_line: bool = option(
        "OneRecordPerLine", BOOLEAN, "Records end with a line break that the metadata does not name.", default=False
    )

    def as_in_file(self, metadata: Metadata) -> Metadata:
        if metadata.layout != "fixed":
            raise FourleafError(f"record {metadata.name} is not of fixed length: read it with FLAT_FILE_READER")
        return replace(metadata, record_delimiters=metadata.record_delimiters or ("\n",) * self.one_per_line)

    def dialect(self, metadata: Metadata, charset: str) -> Dialect:
        dialect = super().dialect(metadata, charset)
        return replace(
            dialect,
            pads_short_records=dialect.pads_short_records or (self.incomplete and not self.byte_mode),
            skips_blank_lines=self.skip_empty,
            sizes_in_bytes=self.byte_mode,
            fills_record_size=True,
            unquotes_fixed=not self.byte_mode,
        )
