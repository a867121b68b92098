"""Shows Polars' columns to the kernels of `packer`, without a copy, through Arrow's C stream interface."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from fourleaf.flatfile import packer
from fourleaf.flatfile.buffers import Buffers
from fourleaf.flatfile.machine import PADDING, Ints, address_of, ints, ints_at

_WORTH_LOADING = 4 << 20  # bytes so far

_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_GetNext = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_Release = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_GET_NEXT = 1  # in an ArrowArrayStream; the rest are in an ArrowArray
_LENGTH, _OFFSET, _BUFFERS, _CHILDREN, _RELEASE, _ARRAY_SLOTS = 0, 2, 5, 6, 8, 10


class Packing:
    """The kernels, for one job once it has grown worth them. Threads may race on it, which changes no result."""

    def __init__(self) -> None:
        self._work = 0
        self._buffers = Buffers()
        self.kernels: Any = None

    def is_worth(self, work: int) -> bool:
        """Count some more bytes, and say whether `kernels` are there."""
        self._work += work
        if not self.kernels and self._work >= _WORTH_LOADING:
            from fourleaf.flatfile import compiled

            self.kernels = compiled.load(packer)
        return bool(self.kernels)

    def count(self, data: bytes, byte: int) -> int:
        return int(self.kernels.count_of(ctypes.cast(data, ctypes.c_void_p).value, len(data), byte))  # type: ignore[arg-type]

    def joined(
        self, columns: Sequence[pl.Series], widths: Sequence[int], suffixes: Sequence[bytes], filler: int
    ) -> bytes | None:
        """Records of texts and longs, each filled to its width, if any, and with its suffix. None if one is wider."""
        rows, constants = len(columns[0]), b"".join(suffixes)
        with described(columns) as descriptions:
            slots: list[int] = []
            most, start = rows * (sum(widths) + len(constants)) + PADDING, 0
            for column, width, suffix in zip(descriptions, widths, suffixes, strict=True):
                slots += (*column, width, start, len(suffix))
                start += len(suffix)
                most += self.kernels.text_bytes(column, rows) if column[packer.HEAPS] else rows * packer.LONGEST_NUMBER
            target = self._buffers.take(most)
            size = self.kernels.join(
                ints(slots), len(columns), rows, bytearray(constants + bytes(PADDING)), filler, address_of(target)
            )
        records = None if size < 0 else target[:size]
        self._buffers.give_back(target)
        return records


@contextmanager
def described(columns: Sequence[pl.Series]) -> Iterator[list[Ints]]:
    """Each column as `packer` takes it. They are of String or Int64, and not empty."""
    frame = pl.DataFrame({str(place): column.rechunk() for place, column in enumerate(columns)})
    capsule, array = frame.__arrow_c_stream__(), ints([0] * _ARRAY_SLOTS)
    stream = _pointer(capsule, b"arrow_array_stream")
    if _GetNext(ints_at(stream)[_GET_NEXT])(stream, address_of(array)) or not array[_RELEASE]:
        raise RuntimeError("Polars did not export the columns")
    try:
        assert array[_LENGTH] == frame.height
        children = (ints_at(ints_at(array[_CHILDREN])[place]) for place in range(frame.width))
        yield [_description(child, dtype == pl.String) for child, dtype in zip(children, frame.dtypes, strict=True)]
    finally:
        _Release(array[_RELEASE])(address_of(array))


def _description(array: Ints, is_text: bool) -> Ints:
    buffers = ints_at(array[_BUFFERS])
    return ints([buffers[0], buffers[1], array[_BUFFERS] + 16 if is_text else 0, array[_OFFSET]])
