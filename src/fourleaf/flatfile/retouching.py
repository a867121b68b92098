"""Trims and recases columns of text with the kernels of `retoucher`, several times as fast as Polars does."""

from __future__ import annotations

from typing import Literal

import polars as pl

Edit = Literal["trim", "upper", "lower"]

_WORTH_LOADING = 200_000  # rows so far
_WORTH_CALLING = 4_000


class Retouching:
    """One edit at one place in a job. Threads may race on it, which changes no result."""

    def __init__(self, edit: Edit) -> None:
        self._edit, self._rows = edit, 0

    def __call__(self, texts: pl.Series) -> pl.Series | None:
        """None if the work is too small, or depends on more than ASCII."""
        self._rows += len(texts)
        return retouched(texts, self._edit) if self._rows >= _WORTH_LOADING and len(texts) >= _WORTH_CALLING else None


def retouched(texts: pl.Series, edit: Edit) -> pl.Series | None:
    from fourleaf.flatfile import arrow, compiled, packer, packing, releaser, retoucher

    copying, editing, rows = compiled.load(packer), compiled.load(retoucher, releaser), len(texts)
    with packing.described([texts]) as [given]:
        column = arrow.Column(editing, "vu", rows, 128, room := copying.text_bytes(given, rows))
        size = copying.compact(given, rows, column.values, column.heap, room)
    if edit == "trim":
        is_done = editing.trim(column.values, rows, column.heap)
    else:
        is_done = editing.recase(column.values, rows, column.heap, size, ord("a" if edit == "upper" else "A"))
    if not is_done:
        return None
    edited = column.series(0, size)
    return edited.zip_with(texts.is_not_null(), texts) if texts.has_nulls() else edited
