"""Writing gzip and zip files."""

from __future__ import annotations

import copy
import gzip
import io
import shutil
import time
import zipfile
from contextlib import ExitStack
from typing import TYPE_CHECKING, BinaryIO, cast

from fourleaf.storage.archives import entry_name, open_zip, seekable, unpacking
from fourleaf.storage.source import COPY_BYTES, Source

if TYPE_CHECKING:
    from fourleaf.storage.outputs import Output

DEFAULT_LEVEL = 6


class _Gzip(gzip.GzipFile):
    def __init__(self, stream: BinaryIO, level: int) -> None:
        self._stream = stream
        super().__init__("", "wb", level, stream, mtime=0)  # no name and no time: equal data gives equal files

    def close(self) -> None:
        with self._stream:
            super().close()


def gzipped(stream: BinaryIO, level: int | None) -> BinaryIO:
    """A stream that adds one gzip member to `stream`, and closes it. Readers join a file's members."""
    return io.BufferedWriter(cast(io.RawIOBase, _Gzip(stream, DEFAULT_LEVEL if level is None else level)), 1 << 16)


def write_zip(output: Output, old: Source | None, stream: BinaryIO) -> None:
    """The old archive with the entries of `output` added to it, or put in the place of their namesakes."""
    with ExitStack() as closing:
        before = _old_archive(old, closing)
        archive = closing.enter_context(zipfile.ZipFile(stream, "w"))
        waiting = dict(output.entries)
        if before:
            archive.comment = before.comment
            for info in {entry_name(info.filename): info for info in before.infolist()}.values():
                with unpacking("zip", output.name):
                    if entry := waiting.pop(entry_name(info.filename), None):
                        _add(archive, info.filename, entry, _member(before, info, entry.name))
                    else:
                        with before.open(info) as kept, archive.open(copy.copy(info), "w") as again:
                            shutil.copyfileobj(kept, again, COPY_BYTES)
        for name, entry in waiting.items():
            _add(archive, name, entry, None)


def _old_archive(old: Source | None, closing: ExitStack) -> zipfile.ZipFile | None:
    if old is None or old.size == 0:
        return None
    with unpacking("zip", old.name):
        return closing.enter_context(open_zip(seekable(old, closing)))


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> Source:
    return Source(name, lambda: cast(BinaryIO, archive.open(info)), info.file_size)


def _add(archive: zipfile.ZipFile, name: str, entry: Output, old: Source | None) -> None:
    info = zipfile.ZipInfo(name, time.localtime()[:6])
    info.compress_type = zipfile.ZIP_DEFLATED
    info.external_attr = 0o644 << 16
    # The size decides whether the entry needs Zip64, which some older tools cannot read.
    info.file_size = _size_bound(entry) + (old.size or 0 if old and entry.builds_on_old else 0)
    with archive.open(info, "w") as stream:
        entry.write_content(old, cast(BinaryIO, stream))


def _size_bound(output: Output) -> int:
    return sum(part.size() for part in output.parts.values()) + sum(map(_size_bound, output.entries.values()))
