"""Reads the files of one reader, one after another."""

from __future__ import annotations

from collections.abc import Set
from functools import partial
from types import ModuleType
from typing import Any, BinaryIO

from fourleaf.flatfile.blocks import Blocks, MappedBlocks, StreamBlocks
from fourleaf.flatfile.buffers import Buffers
from fourleaf.flatfile.columns import Columns
from fourleaf.flatfile.cuts import HEAD_BYTES, Cutter, cut_head
from fourleaf.flatfile.gathering import Gathering
from fourleaf.flatfile.heading import Heading
from fourleaf.flatfile.layout import Layout
from fourleaf.flatfile.stream import Text
from fourleaf.model.settings import Defaults, Tuning

LARGE_FILE = 1 << 20  # bytes: a smaller one is not worth mapping, or handing to another thread
_WORTH_LOADING = 256 << 10  # bytes
_WORTH_COMPILING = 2 << 20  # which is done once, and takes some seconds
_WORK_OF_A_FILE = 16 << 10  # however small it is


def kernels_for(work: int, *scanners: ModuleType) -> list[Any]:
    """The splitter's and converter's kernels, then the scanners'; or none, if so many bytes are not worth them."""
    if work < _WORTH_LOADING:
        return []
    from fourleaf.flatfile import compiled, converter, recoder, releaser, splitter

    groups = [(splitter, converter, recoder, releaser), *[scanners] * bool(scanners)]
    is_worth = work >= _WORTH_COMPILING or all(compiled.is_cached(*modules) for modules in groups)
    return [compiled.load(*modules) for modules in groups] if is_worth else []


def splitting_kernels(work: int, tuning: Tuning) -> Any:
    """The splitter's and converter's, or None, as the size or the tuning has it."""
    if tuning.splitter == "plain":
        return None
    return next(iter(kernels_for(_WORTH_COMPILING if tuning.splitter == "compiled" else work)), None)


class Reading:
    def __init__(self, layout: Layout, wanted: Set[str], defaults: Defaults, tuning: Tuning) -> None:
        self._layout, self._wanted, self._defaults, self._tuning = layout, wanted, defaults, tuning
        self._buffers = Buffers()
        self._columns: dict[Layout, Columns] = {}
        self._kernels: Any = None
        self._work = 0

    def text(self, stream: BinaryIO, size: int | None) -> Text:
        self._expect(_WORK_OF_A_FILE, size or 0)
        return Text(stream, self._layout.dialect.charset, self._layout.has_bytes, lambda: self._kernels)

    def heading(self, text: Text, skipped: int) -> Heading:
        return Heading(text.peek(HEAD_BYTES), self._layout, skipped, partial(cut_head, kernels=self._kernels))

    def blocks(self, text: Text, layout: Layout, file: BinaryIO | None, *, is_growing: bool, scale: int = 1) -> Blocks:
        """`file` is the text's own, if it is a plain local one that is worth mapping. `scale` enlarges its blocks."""
        cutter, convert = partial(self._cutter, layout), self._columns_of(layout).batch
        if file and not text.is_recoded and not is_growing:
            return MappedBlocks(file, text.position, cutter, convert, scale * self._tuning.block_bytes, text.end)
        return StreamBlocks(text, cutter, convert, self._tuning.block_bytes, is_growing=is_growing)

    def gathering(self, layout: Layout, size: int) -> Gathering:
        """For files of `size` bytes in all, which may grow as UTF-8."""
        return Gathering(self._cutter(layout, size), self._columns_of(layout).batch, 4 * size + 1)

    def _columns_of(self, layout: Layout) -> Columns:
        if layout not in self._columns:
            self._columns[layout] = Columns(layout, self._wanted, self._defaults)
        return self._columns[layout]

    def _cutter(self, layout: Layout, size: int) -> Cutter:
        self._expect(size)
        return Cutter(layout, self._buffers, self._kernels)

    def _expect(self, done: int, coming: int = 0) -> None:
        """Go over to the compiled kernels once the work, in bytes, is worth loading them."""
        self._work += done
        self._kernels = self._kernels or splitting_kernels(self._work + coming, self._tuning)
