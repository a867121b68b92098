"""Memory to use again and again: fresh pages cost more than reading a file into them."""

from __future__ import annotations

import mmap

from fourleaf.flatfile.machine import PADDING

_SMALLEST_BUFFER = 1 << 16


class _Buffer(mmap.mmap):
    """Memory that belongs to no file."""


class Buffers:
    def __init__(self) -> None:
        self._spare: dict[int, list[mmap.mmap]] = {}

    def take(self, size: int) -> mmap.mmap:
        size = max(1 << (size + PADDING - 1).bit_length(), _SMALLEST_BUFFER)  # untouched pages cost nothing
        try:
            return self._spare[size].pop()
        except (KeyError, IndexError):
            return _Buffer(-1, size, access=mmap.ACCESS_COPY)

    def give_back(self, *buffers: mmap.mmap) -> None:
        for buffer in buffers:
            if isinstance(buffer, _Buffer):
                self._spare.setdefault(len(buffer), []).append(buffer)
