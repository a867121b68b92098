"""A workbook that is being written, whatever kind of file it becomes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, ClassVar

import polars as pl

from fourleaf.components.spreadsheets.cells import Area
from fourleaf.components.spreadsheets.display import is_date_format
from fourleaf.components.spreadsheets.references import Insertion


@dataclass(frozen=True)
class Run:
    """Cells of one field, or its heading."""

    cells: pl.DataFrame  # row, column, value (a number or a boolean) and text; a cell with neither is emptied
    formats: pl.Series  # the number format of each, or one for all; null where the graph sets none
    model: tuple[int, int] | None = None  # the cell whose style they take if they are new; a heading has none
    date_format: str | None = None

    def number_format(self, wanted: str | None, present: str) -> str:
        """The graph's format comes first, then that of the cell that is there."""
        return wanted or (present if is_date_format(present) else self.date_format or present)


@dataclass(frozen=True)
class Filling:
    """What goes into a sheet."""

    area: Area
    headings: dict[tuple[int, int], str]  # those that are written, by row and column
    has_value: Callable[[int, int], bool]  # whether a record goes to this row and column
    windows: Callable[[], Iterator[tuple[int, list[Run]]]]  # all the cells above a row that have not come yet
    text_bytes: int


class Draft(ABC):
    kind: ClassVar[str]
    most_rows: ClassVar[int]
    most_columns: ClassVar[int]
    names: list[str]  # of its worksheets

    @abstractmethod
    def add(self, sheet: str) -> None:
        """Put an empty sheet after the others."""

    @abstractmethod
    def clear(self, sheet: str) -> None: ...

    @abstractmethod
    def insert(self, insertion: Insertion) -> None: ...

    @abstractmethod
    def fill(self, sheet: str, filling: Filling) -> None: ...

    @abstractmethod
    def save(self, output: IO[bytes]) -> None: ...


def fitting_widths(runs: list[Run]) -> dict[int, int]:
    """For each column, how many characters its longest cell needs."""
    widths: dict[int, int] = {}
    for run in runs:
        format = run.formats[0] or run.date_format or ""
        cells = run.cells.head(1000)
        values, texts = cells["value"].cast(pl.String).to_list(), cells["text"].to_list()
        for column, value, text in zip(cells["column"].to_list(), values, texts, strict=True):
            digits = 0 if value is None else min(len(value), 12) * 4 // 3 + len(format) // 2  # with room for separators
            needed = max(len(text or ""), len(format) if run.date_format else digits)
            widths[column] = min(max(widths.get(column, 9), needed + 2), 80)
    return widths
