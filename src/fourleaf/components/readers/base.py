"""What all readers of files share: where the files come from, which records are taken, and what becomes of bad ones."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Set
from contextlib import closing
from typing import TYPE_CHECKING, ClassVar

from fourleaf.components.readers.auto_filling import check_auto_filling
from fourleaf.components.readers.intake import ERRORS, Intake, Selection, check_error_metadata
from fourleaf.components.sources import check_sources, source_fields, source_shared, sources
from fourleaf.engine.component import Component, Kind, Port, Shared, Wanted, Wiring
from fourleaf.engine.options import FILE_URL, INTEGER, NAME, choice, option
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Metadata
from fourleaf.storage.source import Source, explained
from fourleaf.values.charsets import codec_of
from fourleaf.values.text import default_value, text_format

if TYPE_CHECKING:
    from collections.abc import Generator

    from fourleaf.engine.io import Io
    from fourleaf.flatfile.batch import Batch

ERROR_PORT = Port("The bad records, under the controlled policy.", required=False, template=ERRORS, rejects=True)
_UNPACKED = {"gz": "gzip:(FILE)", "zip": "zip:(FILE)#*", "tar": "tar:(FILE)#*", "tgz": "tgz:(FILE)#*"}


class FileReader(Component):
    """A subclass declares its outputs, and gives the `batches` of one file. The rest is done here."""

    inputs = (Port("The files or their URLs, for a `port:` file URL.", required=False),)
    error_port: ClassVar[int | None] = None
    # If a cluster's workers may share out its files: about how many times larger their records are than they.
    expansion: ClassVar[int | None] = None

    url: str = option("fileURL", FILE_URL, "The files to read: a list, wildcards, archives, port: or dict:.")
    charset: str | None = option("charset", NAME, "The charset of the files; by default the project's.", default=None)
    policy: str = option(
        "dataPolicy",
        choice("strict", "controlled", "lenient"),
        "A bad record stops the run (strict), goes to the error port (controlled) or is dropped (lenient).",
        default="strict",
    )
    max_errors: int = option(
        "maxErrorCount", INTEGER, "How many bad records the controlled policy bears; by default any number.", default=-1
    )
    skip: int = option(("skipRows", "skipRecords"), INTEGER, "Records to skip, counted across all files.", default=0)
    limit: int = option("numRecords", INTEGER, "The most records to send, across all files; 0 for all.", default=0)
    source_skip: int = option(
        ("skipSourceRows", "skipSourceRecords"), INTEGER, "Records to skip at the start of each file.", default=-1
    )
    source_limit: int = option(
        "numSourceRecords", INTEGER, "The most records to take from each file; 0 for all.", default=0
    )

    @property
    def kind(self) -> Kind:
        return Kind.SOURCE

    @property
    def shared(self) -> Shared:
        return source_shared(self.url)

    def fields_read(self, port: int, wanted: Wanted) -> Set[str] | None:
        return source_fields(self.url)

    def prepare(self, wiring: Wiring) -> None:
        self.declared = dict(wiring.outputs)  # with all their fields, wanted downstream or not
        with wiring.checking("fileURL"):
            check_sources(wiring, self.url)
        with wiring.checking("charset"):
            codec_of(self.charset or wiring.defaults.charset)
        for port, metadata in wiring.outputs.items():
            with wiring.checking():
                if port == self.error_port:
                    self.check_error_port(metadata)
                    continue
                check_auto_filling(metadata, wiring.defaults)
            for field in metadata.fields:
                with wiring.checking():
                    if field.format or field.locale or field.time_zone:
                        text_format(field, wiring.defaults)
                    if not field.nullable:
                        default_value(field, wiring.defaults)

    def check_error_port(self, metadata: Metadata) -> None:
        """A reader whose error records differ overrides this, and sets `intake.error_records`."""
        check_error_metadata(metadata)

    def selection(self) -> Selection:
        return Selection(max(self.skip, 0), max(self.limit, 0), max(self.source_skip, 0), max(self.source_limit, 0))

    def sources(self, io: Io) -> AsyncIterator[Source]:
        return sources(io, self.url, self.charset)

    def batches(self, source: Source, io: Io, intake: Intake) -> Iterable[Batch]:
        """The records of one file, in order. A reader that can skip them unparsed asks `intake.to_skip`."""
        raise NotImplementedError

    async def read(self, source: Source, io: Io, intake: Intake) -> None:
        """Readers of several ports override this, and call `intake.take` with each batch and its port."""

        def all_batches() -> Generator[Batch]:
            yield from self.batches(source, io, intake)

        with closing(all_batches()) as batches:
            for batch in batches:
                await intake.take(batch)
                if intake.room == 0:
                    break

    async def run(self, io: Io) -> None:
        await self.read_all(io, self.sources(io), self.intake(io))

    def divides(self, source: Source) -> bool:
        """Whether it can read just a `span` of the source."""
        return False

    def cuts(self, source: Source, part_bytes: int, wiring: Wiring) -> list[int]:
        """Where the spans of a source that it `divides` meet. This may take a pass over it."""
        size = source.size or 0
        count = -(-size // part_bytes)
        return [size * number // count for number in range(1, count)]

    def diagnosis(self, source: Source, io: Io, record: int) -> str | None:
        """As `Intake.diagnosis`, for a file that has been read elsewhere."""
        return None

    def intake(self, io: Io) -> Intake:
        return Intake(io, self.declared, self.selection(), self.policy, self.max_errors, self.error_port)

    async def read_all(self, io: Io, sources: AsyncIterator[Source], intake: Intake) -> None:
        try:
            async for source in sources:
                if intake.is_full:
                    break
                intake.begin(source)
                try:
                    with explained("read", source.name):
                        await self.read(source, io, intake)
                except FourleafError as error:
                    unpacked = _UNPACKED.get(source.name.rpartition(".")[2].lower())
                    if unpacked and not isinstance(error.__cause__, OSError):
                        error.message = f"if the file is packed, write its URL as {unpacked}; as it is, {error.message}"
                    raise error.at(file=source.name) from error.__cause__
                if io.prompt:
                    await intake.flush()
        except FourleafError:
            await intake.flush()  # the records before the error flow on, so that the earliest error wins
            raise
        finally:
            intake.report()
        await intake.flush()


class RecordReader(FileReader):
    """A reader with one output for its records, and an error port."""

    outputs = (Port("The records."), ERROR_PORT)
    error_port = 1


class IncrementalReader(RecordReader):
    """A reader that can go on from where the last run stopped."""

    incremental_file: str | None = option(
        "incrementalFile", FILE_URL, "Where to note how far each file has been read, for the next run.", default=None
    )
    incremental_key: str | None = option("incrementalKey", NAME, "The name of that note in its file.", default=None)

    def prepare(self, wiring: Wiring) -> None:
        super().prepare(wiring)
        with wiring.checking("incrementalFile"):
            if bool(self.incremental_file) != bool(self.incremental_key):
                raise FourleafError("incrementalFile and incrementalKey go together: set both or neither")
