"""Where a writer's files go: to storage (which includes standard output), a port, the dictionary or a response."""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

import polars as pl

from fourleaf.components.writers.file_names import FileNames, Place
from fourleaf.engine.component import Shared
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType
from fourleaf.storage.source import COPY_BYTES, Source
from fourleaf.storage.stretches import Stretch
from fourleaf.storage.urls import DictionaryValue, Packed, PortField, ResponseBody, innermost, parse, redacted
from fourleaf.values.charsets import codec_of
from fourleaf.values.frames import from_values
from fourleaf.values.storing import initial_value

if TYPE_CHECKING:
    from fourleaf.engine.component import Wiring
    from fourleaf.engine.io import Io

# Small writes are gathered up to this, so that a file of many is seldom opened.
_GATHERED_BYTES = 16 << 10
_STREAMED_LENGTH = 2048  # of the values that port:...:stream cuts a file into
_END_BYTES = 64


class Output(io.RawIOBase):
    """One file's bytes, as a stream that cannot seek. It holds no handle of its own.

    `deliver` may get any buffer, and must not keep it.
    """

    def __init__(
        self, deliver: Callable[[bytes], object], *, continues: bool = False, old: Source | None = None
    ) -> None:
        self.continues = continues  # it is appended to a file that holds something
        self.url: str | None = None  # of a stored file, for formats that build on what is there
        self.copy: Callable[[Stretch], object] = lambda stretch: deliver(bytes(stretch))
        self._deliver, self._old = deliver, old
        self._gathered = bytearray()
        self._size = 0

    @property
    def name(self) -> str | None:
        """For messages."""
        return self.url and redacted(self.url)

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        if isinstance(data, Stretch):
            return self._add(data)
        size = memoryview(data).nbytes
        self._size += size
        if size >= _GATHERED_BYTES:
            if self._gathered:
                self.deliver()
            self._deliver(data)
        else:
            self._gathered.extend(data)
            if len(self._gathered) >= _GATHERED_BYTES:
                self.deliver()
        return size

    def _add(self, stretch: Stretch) -> int:
        if len(stretch) < _GATHERED_BYTES:
            return self.write(bytes(stretch))
        self.deliver()
        self.copy(stretch)
        self._size += len(stretch)
        return len(stretch)

    def deliver(self) -> None:
        """Hand on what is gathered. Closing does not, so that an abandoned output leaves nothing behind."""
        self._deliver(bytes(self._gathered))
        self._gathered.clear()

    def lacks_ending(self, endings: tuple[bytes, ...]) -> bool:
        """Whether the file that is continued is known to end in none of these."""
        end = self.old_ends[1]
        return bool(end) and not end.endswith(endings)

    @cached_property
    def old_ends(self) -> tuple[bytes, bytes]:
        """The first and the last bytes of the file that is continued, if they are known."""
        return _ends_of(self._old) if self._old else (b"", b"")


def _ends_of(source: Source) -> tuple[bytes, bytes]:
    """One that is packed, or on most servers, has to be read through."""
    if (size := source.size) and source.is_divisible:
        with source.between(0, min(_END_BYTES, size)) as start, source.between(max(size - _END_BYTES, 0), size) as end:
            return start.read(), end.read()
    with source.open() as stream:
        first = last = stream.read(_END_BYTES)
        while data := stream.read(COPY_BYTES):
            last = (last + data[-_END_BYTES:])[-_END_BYTES:]
    return first, last


class Target(ABC):
    @abstractmethod
    def open(self, place: Place) -> Output: ...

    def close(self, place: Place, output: Output) -> None:
        output.deliver()

    async def pass_on(self) -> None:  # noqa: B027
        """Send on the files that have been closed, if the target is a port."""

    def finish(self) -> None:  # noqa: B027
        """Called once all files are closed. After a failure it is not: the phase's abort lets go of what is open."""


def check_target(wiring: Wiring, url: str) -> None:
    """Raise unless the URL is well formed and fits the writer's output port. No file is touched."""
    location = parse(url)
    if isinstance(location, Packed) and isinstance(innermost(location), PortField | DictionaryValue):
        raise FourleafError("an archive cannot be written to a port: or dict: URL")
    if isinstance(location, PortField):
        if (metadata := wiring.outputs.get(location.port)) is None:
            raise FourleafError(f"the file URL writes to output port {location.port}, which is not connected")
        if not _holds_a_file(field := metadata[location.field]) or field.container:
            raise FourleafError(f"the field {field.name} must be a string or bytes to hold a file")
    elif wiring.outputs:
        raise FourleafError("the output port is connected, so the file URL must be port:$0.FIELD:discrete or :stream")
    elif isinstance(location, DictionaryValue) and (entry := wiring.graph.dictionary.get(location.name)):
        field = entry.field
        if field.container == "map" or not (_holds_a_file(field) or field.type is FieldType.VARIANT):
            raise FourleafError(
                f"the dictionary entry {location.name} must be a string, bytes or a list to hold a file"
            )


def target_shared(url: str) -> Shared:
    """The dictionary entry that the URL uses, for `Component.shared`."""
    if url == "response:body":
        return Shared(writes=frozenset([url]))
    if not url.startswith("dict:") or not isinstance(location := parse(url), DictionaryValue):
        return Shared()
    entry = frozenset([f"dictionary:{location.name}"])
    return Shared(reads=entry) if location.mode == "source" else Shared(writes=entry)


def resolved_url(io: Io, url: str) -> str:
    """The URL itself, or for dict:NAME:source the one that the entry holds. With no server, a response is printed."""
    location = parse(url)
    if isinstance(location, ResponseBody) and not io.run.files.exchange.is_served:
        return "-"
    if not isinstance(location, DictionaryValue) or location.mode != "source":
        return url
    if not isinstance(held := io.run.dictionary.get(location.name), str):
        raise FourleafError(f"the dictionary entry {location.name} must hold the file URL, as a string")
    return io.run.graph.parameters.pasting.checked(held, "url")


def open_target(io: Io, names: FileNames, charset: str, *, append: bool, make_dirs: bool) -> Target:
    match location := parse(names.url):
        case PortField():
            return _ToPort(io, location, charset)
        case DictionaryValue():
            return _ToDictionary(io, location.name, charset)
        case ResponseBody():
            return _ToResponse(io, charset)
    return _Stored(io, names, append, make_dirs)


def _holds_a_file(field: Field) -> bool:
    return field.type in (FieldType.STRING, FieldType.BYTE)


class _Stored(Target):
    """Files that appear when the phase succeeds. However many are being written, one is open at a time."""

    def __init__(self, io: Io, names: FileNames, append: bool, make_dirs: bool) -> None:
        self._io, self._names, self._append, self._make_dirs = io, names, append, make_dirs
        self._url: str | None = None
        self._stream: BinaryIO | None = None

    def open(self, place: Place) -> Output:
        url = self._names.claim(place)
        old_size = self._io.transaction.size(url) if self._append else 0
        self._stream_of(url)  # a file that cannot be made fails now, not after all the records
        old = self._continued(url, old_size) if old_size else None
        output = Output(lambda data: self._stream_of(url).write(data), continues=old_size > 0, old=old)
        output.url, output.copy = url, lambda stretch: stretch.copy_to(self._stream_of(url))
        return output

    def finish(self) -> None:
        stream, self._stream, self._url = self._stream, None, None
        if stream:
            stream.close()

    def _stream_of(self, url: str) -> BinaryIO:
        if self._stream is None or url != self._url:
            self.finish()
            self._stream = self._io.transaction.open(url, append=self._append, make_dirs=self._make_dirs)
            self._url = url
        return self._stream

    def _continued(self, url: str, size: int) -> Source | None:
        """The old file, unless it cannot be read or another writer of this phase is known to have added to it."""
        old = self._io.run.files.existing(parse(url))
        if old is None or old.size not in (None, size) or (old.path and not os.access(old.path, os.R_OK)):
            return None
        return None if old.container and old.container.size == 0 else old


class _ToResponse(Target):
    def __init__(self, io: Io, charset: str) -> None:
        self._response = io.run.files.exchange.response
        self._response.encoding, self._response.is_written = charset, True

    def open(self, place: Place) -> Output:
        if place.partition or place.part:
            raise FourleafError("a response is one file: it cannot be partitioned")
        return Output(self._response.body.write)


class _Held(Target):
    """Files that become values."""

    def __init__(self, io: Io, charset: str) -> None:
        self._io, self._charset = io, charset
        self._blocks: dict[Place, list[bytes]] = {}
        self._closed: list[tuple[int, int, bytes]] = []

    def open(self, place: Place) -> Output:
        blocks = self._blocks.setdefault(place, [])
        return Output(lambda data: blocks.append(bytes(data)))

    def close(self, place: Place, output: Output) -> None:
        output.deliver()
        self._closed.append((place.partition, place.part, b"".join(self._blocks.pop(place))))

    def _take(self, field: Field | None) -> list[Any]:
        """The closed files in the order of their keys and parts, as text if the field is a string."""
        contents, self._closed = [content for _, _, content in sorted(self._closed)], []
        if field is None or field.type is not FieldType.STRING:
            return contents
        try:
            return [content.decode(codec_of(self._charset)) for content in contents]
        except UnicodeError:
            raise FourleafError(
                f"what is written is not {self._charset} text: make {field.name} of type byte"
            ) from None


class _ToPort(_Held):
    def __init__(self, io: Io, port: PortField, charset: str) -> None:
        super().__init__(io, charset)
        self._port = port

    async def pass_on(self) -> None:
        metadata, name = self._io.outputs[self._port.port], self._port.field
        # Where nothing downstream reads the field, only the number of records matters.
        values = list(filter(None, self._take(next(iter(metadata.only([name]).fields), None))))
        if self._port.mode == "stream":
            values = [piece for value in values for piece in _streamed(value)]
        columns = {
            field.name: from_values(
                values if field.name == name else [initial_value(field, self._io.run.defaults)] * len(values), field
            )
            for field in metadata.fields
        }
        await self._io.send(self._port.port, pl.DataFrame({name: values} | columns))


def _streamed(content: str | bytes) -> list[str | bytes | None]:
    """A file in pieces, and the null that ends it."""
    return [*(content[start : start + _STREAMED_LENGTH] for start in range(0, len(content), _STREAMED_LENGTH)), None]


class _ToDictionary(_Held):
    """An entry of type string or byte gets all that is written. Any other gets a list, with an item for each file."""

    def __init__(self, io: Io, name: str, charset: str) -> None:
        super().__init__(io, charset)
        self._name = name
        io.run.files.exchange.charsets[name] = charset
        self._field = entry.field if (entry := io.run.graph.dictionary.get(name)) else None

    def finish(self) -> None:
        field, contents = self._field, self._take(self._field)
        if field and _holds_a_file(field) and not field.container:
            self._io.run.dictionary[self._name] = ("" if field.type is FieldType.STRING else b"").join(contents)
        else:
            self._io.run.dictionary[self._name] = contents
