"""DATA_WRITER and its older forms."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Set
from dataclasses import replace

from fourleaf.components.readers.intake import ERRORS
from fourleaf.components.writers.base import FileWriter
from fourleaf.components.writers.formats import Framing, TextFormat
from fourleaf.components.writers.partitioning import Group
from fourleaf.engine import registry
from fourleaf.engine.component import Merging, Wiring, port_at
from fourleaf.engine.io import Io
from fourleaf.engine.options import BOOLEAN, FIELD_NAMES, TEXT, OptionType, option
from fourleaf.flatfile.formatting.encoding import Encoded
from fourleaf.flatfile.formatting.records import RecordFormatter
from fourleaf.flatfile.formatting.slots import Style
from fourleaf.flatfile.layout import binary_format
from fourleaf.model.metadata import Field, Metadata
from fourleaf.model.parameters import unescape
from fourleaf.storage.urls import Local, Remote, innermost, parse

EncodedPart = list[tuple[Encoded, list[Group]]]


def _quote(text: str) -> str:
    if text != "both" and len(text := unescape(text)) != 1:
        raise ValueError("it must be one character")
    return '"' if text == "both" else text


def _is_error_log(wiring: Wiring) -> bool:
    """Whether the input has the metadata of a reader's error port, whose raw records cannot but hold delimiters."""
    graph, metadata = wiring.graph, wiring.inputs[0]
    return metadata == ERRORS or any(
        (source := registry.find(graph.nodes[edge.source].type))
        and (port := port_at(source.outputs, edge.source_port))
        and port.template is ERRORS
        for edge in graph.edges.values()
        if graph.metadata.get(edge.metadata_id or "") is metadata and edge.source in graph.nodes
    )


def _as_delimited(field: Field) -> Field:
    return replace(field, delimiters=(), size=0, shift=0, format=None if binary_format(field) else field.format)


class FlatFileWriter(FileWriter, Merging):
    """Writes delimited, fixed-length or mixed text, laid out as the input's metadata says.

    It writes nothing that would be misread. A value that holds a delimiter or a line break, one that is longer than its
    fixed size, or one with a character that the charset lacks stops the run, unless `quotedStrings`, `quoteWhenNeeded`
    or `writeAsIs` settles it. A record of one field is free text, and may hold any delimiter. So may the records of a
    reader's error port.
    """

    types = ("FLAT_FILE_WRITER", "DATA_WRITER", "DELIMITED_DATA_WRITER", "DELIMITED_DATA_WRITER_NIO")
    title = "FlatFileWriter"
    ignored = ("OneRecordPerLine", "dataPolicy")

    header: bool = option(
        "outputFieldNames", BOOLEAN, "Start each new file with the fields' labels, or else their names.", default=False
    )
    delimiter: str | None = option(
        "fieldDelimiter", TEXT, "Write lines with this between the fields, whatever the metadata says.", default=None
    )
    excluded: tuple[str, ...] = option("excludeFields", FIELD_NAMES, "Fields that are not written.", default=())
    quoted_strings: bool | None = option(
        "quotedStrings", BOOLEAN, "Quote every value but bytes; by default, as the metadata says.", default=None
    )
    quote: str | None = option(
        "quoteCharacter", OptionType("character", _quote), "The quote, which is doubled inside a value.", default=None
    )
    quote_when_needed: bool = option(
        "quoteWhenNeeded",
        BOOLEAN,
        "Quote only values that hold a delimiter, a line break or a quote. Read the file with quotedStrings.",
        default=False,
    )
    as_is: bool = option(
        "writeAsIs",
        BOOLEAN,
        "Write values whatever delimiters they hold, and cut them off at a fixed size. The file may not read back.",
        default=False,
    )
    skip_last_delimiter: bool = option(
        "skipLastRecordDelimiter", BOOLEAN, "Write no record delimiter after a file's last record.", default=False
    )

    def style(self, metadata: Metadata) -> Style:
        inherits = self.quoted_strings is None
        quoted = metadata.quoted_strings if inherits else bool(self.quoted_strings)
        return Style(
            quote=self.quote or (metadata.quote_char if inherits else None) or '"',
            quote_all=quoted and not self.quote_when_needed,
            quote_when_needed=self.quote_when_needed,
            as_is=self.as_is,
        )

    def prepare_format(self, wiring: Wiring) -> Set[str]:
        metadata, encoder = wiring.inputs[0], self.encoder
        if self.delimiter:
            fields = tuple(map(_as_delimited, metadata.fields))
            metadata = Metadata(metadata.name, fields, field_delimiters=(self.delimiter,), record_delimiters=("\n",))
        with wiring.checking("excludeFields"):
            for name in self.excluded:
                metadata[name]
        style = self.style(metadata)
        if metadata.layout == "delimited" and _is_error_log(wiring):
            style = replace(style, as_is=True)
        formatter = RecordFormatter(metadata, wiring.defaults, encoder, style, self.excluded)
        header = b""
        with wiring.checking("outputFieldNames"):
            header = formatter.header() if self.header else b""
        delimiter = "".join(metadata.record_delimiters[:1])
        closes_line = formatter.is_checked or (self.skip_last_delimiter and not self.as_is)
        framing = Framing(
            header,
            dropped_last=encoder.text(delimiter * self.skip_last_delimiter),
            line_end=encoder.text(delimiter * closes_line),
        )
        self._format = TextFormat(formatter.encode, encoder, framing)
        return {slot.field.name for slot in formatter.slots}

    async def format(self, io: Io) -> TextFormat:
        return self._format

    @property
    def merges(self) -> bool:
        is_stored = isinstance(target := innermost(parse(self.file_url)), Local | Remote)
        is_device = isinstance(target, Local) and re.match(r"/dev/(?!shm/)|/proc/", target.path)
        return is_stored and not is_device and self.record_skip <= 0 and self.record_count <= 0

    async def partial(self, io: Io) -> EncodedPart:
        part, before = [], 0
        async for batch, groups in self.batches(io, (await self.partitioner(io)).encode):
            part.append((batch, [group._replace(first_row=before + group.first_row) for group in groups]))
            before += sum(group.height for group in groups)
        if part and not self._division.cuts:
            return [(Encoded([block for batch, _ in part for block in batch.blocks]), [Group((), before, 0)])]
        return part

    async def merge(self, io: Io, partials: AsyncIterator[EncodedPart]) -> None:
        await self.write(io, (batch async for part in partials for batch in part))
