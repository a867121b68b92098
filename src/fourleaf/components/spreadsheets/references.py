"""The references in formulas and ranges, and what becomes of them when lines are inserted or cells are copied."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from fourleaf.components.spreadsheets.cells import MOST_COLUMNS, MOST_ROWS, area, column_letters, column_number

# The last column is XFD, so YTD2024 is a name.
_COLUMN, _ROW = r"\$?(?:[A-W]?[A-Z]{1,2}|X[A-E][A-Z]|XF[A-D])", r"\$?[0-9]{1,7}"
_CELL = _COLUMN + _ROW
_TOKEN = re.compile(
    r"(?<![\w.$])(?:(?P<sheet>'(?:[^']|'')+'|(?:\[[0-9]+\])?[\w.]+)!)?"
    rf"(?P<range>{_CELL}(?::{_CELL})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?![\w(!\[])"
    r"""|"[^"]*"|'[^']*'|\[[^\]]*\]"""  # texts and the columns of tables only look like references
)
_ROW_PART, _COLUMN_PART = re.compile(r"(\$?)([0-9]+)"), re.compile(r"(\$?)([A-Z]+)")


@dataclass(frozen=True)
class Insertion:
    """`count` new lines from line `at` on. They are copies of the `copied` lines before them, if any."""

    sheet: str
    horizontal: bool
    at: int
    count: int
    copied: int = 0

    def line(self, line: int) -> int:
        return line + self.count if line >= self.at else line

    def is_copied(self, line: int) -> bool:
        return self.at - self.copied <= line < self.at

    @property
    def offsets(self) -> range:
        """From a copied line to each of its copies."""
        return range(self.copied, self.count + 1, self.copied) if self.copied else range(0)

    def starts_in_copied(self, ranges: str) -> bool:
        return self.is_copied(area(ranges.split()[0])[self.horizontal])

    def formula(self, formula: str, home: str | None, *, grow: bool = True) -> str:
        """A formula of the sheet `home`. A range that ends in the copied lines takes in their copies.

        Without `grow`, as in those lines themselves, it does so only if a $ fixes its end.
        """

        def shifted(sheet: str | None, corners: list[str]) -> list[str]:
            if (sheet or home or "").casefold() != self.sheet.casefold():
                return corners
            is_fixed = re.search(r"\$[A-Z]" if self.horizontal else r"\$[0-9]", corners[-1])
            last = self._end if grow or is_fixed else self.line
            return [_changed(one, self.horizontal, move) for one, move in zip(corners, (self.line, last), strict=False)]

        return _rewritten(formula, shifted)

    def copy(self, formula: str, offset: int) -> str:
        """A formula of a copied line, as the copy at this offset gets it."""
        return copied_formula(formula, *((0, offset) if self.horizontal else (offset, 0)))

    def ranges(self, ranges: str) -> str:
        """The cells that a rule covers, such as "A1 B2:C3"."""
        moved = self.formula(widened(ranges), self.sheet).split()
        return " ".join(re.sub(r"^(.*):\1$", r"\1", one) for one in moved)

    def _end(self, line: int) -> int:
        return line + self.count if line >= self.at - self.copied else line


def widened(formula: str) -> str:
    """With ranges for its single cells, so that they can grow."""
    return _rewritten(formula, lambda _, corners: [corners[0], corners[-1]])


def copied_formula(formula: str, down: int, right: int) -> str:
    """The formula as a cell so far away gets it."""

    def moved(_: str | None, corners: list[str]) -> list[str]:
        lowered = (_changed(one, False, lambda row: row + down, absolute=False) for one in corners)
        return [_changed(one, True, lambda column: column + right, absolute=False) for one in lowered]

    return _rewritten(formula, moved)


def _rewritten(formula: str, change: Callable[[str | None, list[str]], list[str]]) -> str:
    def token(match: re.Match[str]) -> str:
        if not match["range"]:
            return match[0]
        sheet = match["sheet"] and match["sheet"].strip("'").replace("''", "'")
        return match[0].removesuffix(match["range"]) + ":".join(change(sheet, match["range"].split(":")))

    return _TOKEN.sub(token, formula)


def _changed(corner: str, of_column: bool, move: Callable[[int], int], *, absolute: bool = True) -> str:
    def part(match: re.Match[str]) -> str:
        if match[1] and not absolute:
            return match[0]
        if of_column:
            return match[1] + column_letters(min(max(move(column_number(match[2])), 0), MOST_COLUMNS - 1))
        return f"{match[1]}{min(max(move(int(match[2]) - 1), 0), MOST_ROWS - 1) + 1}"

    return (_COLUMN_PART if of_column else _ROW_PART).sub(part, corner)
