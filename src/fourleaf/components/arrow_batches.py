"""Between frames and the record batches of Arrow files. Text is where the time goes, so kernels take it over."""

from __future__ import annotations

from typing import Any

import polars as pl
import pyarrow as pa

from fourleaf.engine.spilling import packed
from fourleaf.errors import FourleafError
from fourleaf.flatfile.machine import PADDING, Ints, address_of, ints
from fourleaf.flatfile.packing import Packing
from fourleaf.values.vectors import where

_VIEWS = pl.CompatLevel.newest()
_LARGEST_HEAP = 1 << 31
_MOST_GUESSED = 128  # bytes of heap for each row


def frame_of(batch: Any, packing: Packing) -> pl.DataFrame:
    """Polars trusts what it is handed, and would crash on a damaged file."""
    try:
        batch.validate()
        is_large = packing.is_worth(batch.get_total_buffer_size())
        for column in batch.columns:
            if not (is_large and column.type == pa.string_view() and _is_sound_ascii(column, packing)):
                column.validate(full=True)
        return pl.DataFrame(batch)
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise FourleafError(f"the file is damaged, or has an unusual type of column: {error}") from error


def table_of(frame: pl.DataFrame, packing: Packing) -> Any:
    """With its strings as views. Those of a frame may bring along texts that were filtered out, which must go."""
    is_large = packing.is_worth(8 * frame.height * frame.width)
    # In one call, as each gives up the interpreter's lock.
    [batch] = pa.RecordBatchReader.from_stream(frame := frame.rechunk())
    arrays = batch.columns
    for place, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pl.String):
            arrays[place] = _compact_views(arrays[place], is_large and packing.kernels)
        elif isinstance(dtype, pl.Binary | pl.List | pl.Map):
            arrays[place] = frame.to_series(place).to_arrow()  # which lays their bytes end to end
    return pa.Table.from_arrays(arrays, frame.columns)


def _is_sound_ascii(column: Any, packing: Packing) -> bool:
    valid, views, *heaps = column.buffers()
    if any(one is None for one in (views, *heaps)) or (valid is not None and not _counts_its_nulls(column, valid)):
        return False
    table = ints([*(number for heap in heaps for number in (heap.address, heap.size)), 0])
    return bool(packing.kernels.is_sound_ascii(views.address + 16 * column.offset, len(column), table, len(heaps)))


def _counts_its_nulls(column: Any, valid: Any) -> bool:
    bits = pa.Array.from_buffers(pa.bool_(), len(column), [None, valid], offset=column.offset)
    return bool(bits.false_count == column.null_count)


def _compact_views(array: Any, kernels: Any) -> Any:
    (valid, views, *heaps), nulls = array.buffers(), array.null_count
    if not (heaps or nulls):
        return array
    if kernels and (rows := len(array)):
        addresses = ints([*(heap.address if heap else 0 for heap in heaps), 0])
        sizes = ints([*(heap.size if heap else 0 for heap in heaps), 0])
        column = ints([valid.address if valid else 0, views.address, address_of(addresses), array.offset])
        if (end := kernels.compact_end(column, rows, sizes)) >= 0:
            last, used = divmod(end, 1 << 32)
            buffers = [valid, views, *heaps[:last], *([heaps[last][:used]] if used else ())]
            return pa.Array.from_buffers(array.type, rows, buffers, nulls, array.offset)
        # Counting the bytes takes a pass. The heaps' size is enough, unless views share their texts.
        copies = _copies(column, rows, sum(sizes), kernels) if sum(sizes) <= _MOST_GUESSED * rows else None
        if copies := copies or _copies(column, rows, kernels.text_bytes(column, rows), kernels):
            valid = pa.concat_arrays([pl.Series(array).is_not_null().to_arrow()]).buffers()[1] if nulls else None
            return pa.Array.from_buffers(array.type, rows, [valid, *copies], nulls)
    texts = pl.Series(array)
    end_to_end = pl.read_ipc_stream(packed(texts.fill_null("").to_frame()).getvalue()).to_series()
    return where(texts.is_not_null(), end_to_end).rechunk().to_arrow(compat_level=_VIEWS)


def _copies(column: Ints, rows: int, room: int, kernels: Any) -> tuple[Any, Any] | None:
    """New views and their heap, if that can have so much room and needs no more."""
    if room >= _LARGEST_HEAP:
        return None
    views, heap = pa.allocate_buffer(16 * rows), pa.allocate_buffer(room + PADDING)
    size = kernels.compact(column, rows, views.address, heap.address, room)
    return (views, heap[:size]) if size >= 0 else None
