"""CTL counts text in UTF-16 units, where Python and Polars count characters. The two differ only beyond U+FFFF."""

from __future__ import annotations

import re
from functools import lru_cache

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall

_BEYOND_BMP = r"[\x{10000}-\x{10FFFF}]"
# What Python's and Polars' Unicode tables may disagree on: new characters, and old ones that have gained a capital.
NEWER_THAN_PYTHON = r"[\P{Age=14.0}\u019b\u0264\ua7d3\ua7d5]"
CUTTING = frozenset(["charAt", "codePointToChar", "cut", "left", "right", "substring"])  # may give half of a pair
_WIDE = re.compile("[\U00010000-\U0010ffff]")
_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def units(text: str) -> str:
    """The text with one character for each UTF-16 unit."""
    return text if text.isascii() else _split(text)


@lru_cache(maxsize=8)  # a loop over a long text asks for it once for each character
def _split(text: str) -> str:
    return _WIDE.sub(_halves, text)


def whole(text: str) -> str:
    """The reverse of `units`. Half of a pair stays, as it may meet its other half later."""
    return text if text.isascii() else _PAIR.sub(_joined, text)


def starts_midway(text: str) -> bool:
    """Whether it starts with the second half of a pair."""
    return "\udc00" <= text[:1] <= "\udfff"


def concatenated(*parts: str) -> str:
    """Halves that meet become a character again. Only the seams are looked at, as a part may be very long."""
    text = "".join(parts)
    return text if text.isascii() or not any(map(starts_midway, parts)) else whole(text)


def _halves(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _joined(match: re.Match[str]) -> str:
    return match[0].encode("utf-16", "surrogatepass").decode("utf-16")


def unless_ascii(text: pl.Expr) -> pl.Expr:
    """Null for ASCII text, which is far cheaper to recognise than to search."""
    return pl.when(text.str.len_bytes() != text.str.len_chars()).then(text)


def unit_count(text: pl.Expr) -> pl.Expr:
    return text.str.len_chars() + unless_ascii(text).str.count_matches(_BEYOND_BMP).fill_null(0)


def has_unsettled_characters(text: pl.Expr) -> pl.Expr:
    return unless_ascii(text).str.contains(NEWER_THAN_PYTHON)


def require_settled_characters(call: ColumnCall, text: Column) -> None:
    """For a form that depends on the case or the category of characters."""
    call.suspect(has_unsettled_characters(text.expr))
