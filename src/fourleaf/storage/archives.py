"""Reading what is packed in zip, gzip and tar files."""

from __future__ import annotations

import gzip
import io
import lzma
import shutil
import tarfile
import tempfile
import threading
import unicodedata
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import IO, Any, BinaryIO

from fourleaf.errors import FourleafError, suggestion
from fourleaf.storage.environment import number_setting
from fourleaf.storage.source import COPY_BYTES, MissingFile, Source
from fourleaf.storage.urls import MAX_NESTING, Packed
from fourleaf.storage.wildcards import has_wildcards, matcher

DEFAULT_ENTRY = "default_output"  # Clover's name for a zip entry that a writer's URL does not name
FREE_EXPANSION = 256 << 20  # up to this many bytes, any ratio is accepted
MAX_EXPANSION = 700
_UTF8_NAME = 0x800  # a flag of a zip entry
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


@contextmanager
def unpacking(format: str, name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        hint = "; if it is compressed, write tar:(gzip:(FILE))" if format == "tar" else ""
        raise FourleafError(f"cannot unpack it as {format}: {error}{hint}", file=name) from error


def _check_expansion(unpacked: int, packed: int, name: str) -> None:
    if unpacked > FREE_EXPANSION and unpacked > packed * (most := number_setting("MAX_EXPANSION", MAX_EXPANSION)):
        raise FourleafError(
            f"it unpacks to more than {most:g} times its size; if that is right, raise FOURLEAF_MAX_EXPANSION",
            file=name,
        )


def _outermost(source: Source) -> Source:
    return _outermost(source.container) if source.container else source


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    modified: datetime | None
    info: Any


class _OpenArchive:
    """A zip or tar file. It stays open for as long as the cache or the stream of a member holds it."""

    def __init__(self, format: str, source: Source) -> None:
        closing = ExitStack()
        weakref.finalize(self, closing.close)
        self.lock = threading.Lock()  # the members share one position in the file
        self.open: Callable[[Any], Any]
        stream = seekable(source, closing)
        with unpacking(format, source.name):
            self.size = stream.seek(0, io.SEEK_END)
            stream.seek(0)
            if format == "zip":
                zipped = closing.enter_context(open_zip(stream))
                self.open = zipped.open
                self.members = [
                    _Member(info.filename, info.file_size, _zip_time(info), info)
                    for info in zipped.infolist()
                    if not info.is_dir()
                ]
            else:
                tarred = closing.enter_context(tarfile.TarFile(fileobj=stream))
                self.open = tarred.extractfile
                self.members = list(_tar_members(tarred))
                stream.seek(tarred.offset)
                if stream.read(1) != b"\0":  # tarfile takes a damaged or missing header for the end
                    raise EOFError("it is cut short or damaged")
        self._by_name = {entry_name(member.name): member for member in self.members}  # the last of a name counts

    def chosen(self, entry: str, exact: bool, archive: str) -> list[_Member]:
        entry = entry_name(entry)
        if (member := self._by_name.get(entry or DEFAULT_ENTRY)) and (exact or not has_wildcards(entry)):
            return [member]
        if entry and (exact or not has_wildcards(entry)):
            close = "" if exact else suggestion(entry, list(self._by_name)[:1000])
            raise MissingFile(f"it has no entry {entry}{close}", file=archive)
        # Archives made on a Mac carry a file of attributes beside each real one.
        names = [name for name in self._by_name if not name.rpartition("/")[2].startswith(("._", ".DS_Store"))]
        if not entry and not names:
            raise MissingFile("it holds no file", file=archive)
        return [self._by_name[name] for name in (sorted(filter(matcher(entry), names)) if entry else names[:1])]


def seekable(source: Source, closing: ExitStack) -> IO[bytes]:
    """The bytes of a source in a stream that can seek, which `closing` closes."""
    stream = closing.enter_context(source.open())
    if stream.seekable():
        return stream
    copy = closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy, COPY_BYTES)
    copy.seek(0)
    return copy


def open_zip(stream: IO[bytes]) -> zipfile.ZipFile:
    """A Mac writes names in UTF-8 without saying so. Windows writes them in its code page, which is no UTF-8."""
    archive = zipfile.ZipFile(stream)
    for info in archive.infolist():
        if not info.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):
                info.filename = info.filename.encode("cp437").decode()
    return archive


def _tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    """A file with several names is stored once, under the first."""
    stored: dict[str, tarfile.TarInfo] = {}
    for info in archive:
        if content := info if info.isfile() else stored.get(info.linkname) if info.islnk() else None:
            stored[info.name] = content
            yield _Member(info.name, content.size, datetime.fromtimestamp(info.mtime, UTC), content)


def _zip_time(info: zipfile.ZipInfo) -> datetime | None:
    with suppress(ValueError):
        return datetime(*info.date_time, tzinfo=UTC)
    return None


class _Unpacked(io.RawIOBase):
    """The bytes of a packed file. Damage is reported as an error for users."""

    def __init__(self, read: Callable[[int], bytes], closing: ExitStack, format: str, name: str) -> None:
        self._read, self._closing, self._format, self.name = read, closing, format, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with unpacking(self._format, self.name):
            data = self._read(min(len(buffer), COPY_BYTES))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(partial(self.read, COPY_BYTES), b""))

    def close(self) -> None:
        self._closing.close()
        super().close()


class _Counted:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.count = stream, 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.count += len(data)
        return data


def _gunzip(source: Source) -> BinaryIO:
    closing = ExitStack()
    packed: Any = _Counted(closing.enter_context(source.open()))
    stream = closing.enter_context(gzip.GzipFile(fileobj=packed, mode="rb"))
    stored, unpacked = _outermost(source).size, 0

    def read(size: int) -> bytes:
        nonlocal unpacked
        data = stream.read(size)
        if not packed.count:
            raise EOFError("it is empty")
        unpacked += len(data)
        _check_expansion(unpacked, min(packed.count, stored or packed.count), source.name)
        return data

    return io.BufferedReader(_Unpacked(read, closing, "gzip", source.name), 1 << 16)


class Archives:
    """Keeps the last few archives open, so that reading each of many entries does not open one again."""

    def __init__(self) -> None:
        self._opened = lru_cache(maxsize=MAX_NESTING)(_OpenArchive)
        self._seen: dict[tuple[object, ...], Source] = {}

    def close(self) -> None:
        self._opened.cache_clear()
        self._seen.clear()

    def unpacked(self, location: Packed, archives: list[Source], exact: bool) -> list[Source]:
        """The entries that `location` names in each of `archives`."""
        format = location.format
        if format == "gzip":
            return [_inside(one, format, "", partial(_gunzip, one), None, one.modified) for one in archives]
        found = []
        unpacked: dict[Source, int] = {}
        for archive in map(self._first_seen, archives):
            opened, outermost = self._opened(format, archive), _outermost(archive)
            members = opened.chosen(location.entry, exact, archive.name)
            unpacked[outermost] = unpacked.get(outermost, 0) + sum(member.size for member in members)
            _check_expansion(unpacked[outermost], outermost.size or opened.size, archive.name)
            for member in members:
                opener = partial(self._open_member, format, archive, member)
                found.append(_inside(archive, format, f"#{member.name}", opener, member.size, member.modified))
        return found

    def _first_seen(self, archive: Source) -> Source:
        """One object for an archive that several URLs name, unless it has changed meanwhile."""
        file = _outermost(archive)
        if file.path is None:
            return archive
        return self._seen.setdefault((archive.name, file.size, file.modified), archive)

    def _open_member(self, format: str, archive: Source, member: _Member) -> BinaryIO:
        opened, closing = self._opened(format, archive), ExitStack()
        name = f"{format}:({archive.name})#{member.name}"
        if format == "zip" and member.info.flag_bits & 1:
            raise FourleafError("it is encrypted, which is not supported", file=name)
        with unpacking(format, name):
            stream: BinaryIO = closing.enter_context(opened.open(member.info))

        def read(size: int) -> bytes:
            with opened.lock:
                return stream.read(size)

        return io.BufferedReader(_Unpacked(read, closing, format, name), 1 << 16)


def _inside(
    archive: Source, format: str, entry: str, opener: Callable[[], BinaryIO], size: int | None, time: datetime | None
) -> Source:
    name, full_name = (f"{format}:({outer}){entry}" for outer in (archive.name, archive.full_name))
    return Source(name, opener, size, time, absolute_name=full_name, container=archive)


def entry_name(name: str) -> str:
    """One spelling for the name of an entry, whichever tool packed it."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./").lstrip("/")
