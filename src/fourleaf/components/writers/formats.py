"""What a file format gives `FileWriter`: how a batch is encoded, and how a file is begun, filled and ended."""

from __future__ import annotations

import codecs
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

from fourleaf.components.writers.targets import Output
from fourleaf.errors import FourleafError
from fourleaf.flatfile.formatting.encoding import Encoded, Encoder

T = TypeVar("T")
_WIDE_CHARSETS = {codecs.BOM_UTF16_LE: "UTF-16LE", codecs.BOM_UTF16_BE: "UTF-16BE"}


class Document(ABC, Generic[T]):
    """One file in the making. Thousands may be unfinished at once, and each gets its records in order."""

    @abstractmethod
    def write(self, batch: T, start: int, stop: int) -> None:
        """Add these records of an encoded batch."""

    @abstractmethod
    def finish(self) -> None:
        """Write what is left. The writer closes the output."""


class Format(ABC, Generic[T]):
    """A format that a library writes to a whole stream, such as Parquet, encodes a batch as a frame, and its
    `Document` hands slices of that to the library. Formats of plain text need only `TextFormat`.
    """

    @abstractmethod
    def encode(self, frame: pl.DataFrame, *, cut: bool) -> T:
        """The work that needs no state; it runs on the thread pool. Unless `cut`, the batch goes whole to one file."""

    @abstractmethod
    def begin(self, output: Output) -> Document[T]:
        """Start a file."""

    def fitting(self, batch: T, start: int, room: int) -> int:
        """How many records from `start` to write, at least one, before looking whether `room` bytes are used up."""
        return 1


@dataclass(frozen=True)
class Framing:
    """What surrounds the records of each file."""

    header: bytes = b""
    footer: bytes = b""
    header_on_append: bool = False
    dropped_last: bytes = b""  # each record ends with this, but a file's last one is written without it
    line_end: bytes = b""  # added to a file that is appended to, if its last line is open


class TextFormat(Format[Encoded]):
    """A header, the records one after another, and a footer."""

    def __init__(self, encode: Callable[..., Encoded], encoder: Encoder, framing: Framing) -> None:
        self._encode, self._encoder, self._framing = encode, encoder, framing

    def encode(self, frame: pl.DataFrame, *, cut: bool) -> Encoded:
        return self._encode(frame, cut=cut)

    def begin(self, output: Output) -> Document[Encoded]:
        return _TextDocument(output, self._encoder, self._framing)

    def fitting(self, batch: Encoded, start: int, room: int) -> int:
        assert batch.offsets is not None
        return bisect_left(batch.offsets, batch.offsets[start] + room, start + 1) - start


class _TextDocument(Document[Encoded]):
    def __init__(self, output: Output, encoder: Encoder, framing: Framing) -> None:
        self._output, self._framing = output, framing
        self._owed = b""  # written only if another record follows
        if not output.continues:
            output.write(encoder.mark + framing.header)
        elif framing.header_on_append:
            output.write(framing.header)
        elif framing.line_end:
            _check_byte_order(output, encoder)
            if output.lacks_ending((framing.line_end, encoder.text("\n"))):
                self._owed = framing.line_end

    def write(self, batch: Encoded, start: int, stop: int) -> None:
        blocks, dropped = batch.between(start, stop), self._framing.dropped_last
        if self._owed or dropped:
            blocks = [self._owed, b"".join(map(bytes, blocks)).removesuffix(dropped)]
            self._owed = dropped
        for block in blocks:
            self._output.write(block)

    def finish(self) -> None:
        self._output.write(self._framing.footer)


def _check_byte_order(output: Output, encoder: Encoder) -> None:
    """Windows saves UTF-16 with the low byte first, and Java's UTF-16 has it last."""
    mark = output.old_ends[0][:2]
    if (charset := _WIDE_CHARSETS.get(mark)) and not "\ufeff".encode(encoder.codec, "ignore").startswith(mark):
        raise FourleafError(f'its text is in {charset}: to append to it, set charset="{charset}"', file=output.name)
