"""Looking for one text in another."""

from __future__ import annotations

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall
from fourleaf.ctl.functions.arguments import given
from fourleaf.ctl.functions.characters import unit_count, units
from fourleaf.ctl.functions.registry import function
from fourleaf.errors import FourleafError


def _test(call: ColumnCall, part: Column, found: pl.Expr) -> Column:
    call.require(part)
    return call.result(found.fill_null(False), nullable=False)


@function("boolean contains(string text, string part)", example=('contains("clover", "love")', "true"))
def contains(text: str | None, part: str | None) -> bool:
    """Whether `part` occurs in the text. False for a null text."""
    part = given(part, "the part that contains looks for")
    return text is not None and (part in text if part.isascii() else units(part) in units(text))


@contains.columns
def _(call: ColumnCall, text: Column, part: Column) -> Column:
    return _test(call, part, text.expr.str.contains(part.expr, literal=True))


@function("boolean startsWith(string text, string prefix)", example=('startsWith("clover", "cl")', "true"))
def starts_with(text: str | None, prefix: str | None) -> bool:
    """Whether the text begins with the prefix. False for a null text."""
    prefix = given(prefix, "the prefix of startsWith")
    return text is not None and (text.startswith(prefix) if prefix.isascii() else units(text).startswith(units(prefix)))


@starts_with.columns
def _(call: ColumnCall, text: Column, prefix: Column) -> Column:
    return _test(call, prefix, text.expr.str.starts_with(prefix.expr))


@function("boolean endsWith(string text, string suffix)", example=('endsWith("orders.csv", ".txt")', "false"))
def ends_with(text: str | None, suffix: str | None) -> bool:
    """Whether the text ends with the suffix. False for a null text."""
    suffix = given(suffix, "the suffix of endsWith")
    return text is not None and (text.endswith(suffix) if suffix.isascii() else units(text).endswith(units(suffix)))


@ends_with.columns
def _(call: ColumnCall, text: Column, suffix: Column) -> Column:
    return _test(call, suffix, text.expr.str.ends_with(suffix.expr))


@function("integer indexOf(string text, string part, integer start?)", example=('indexOf("banana", "an", 2)', "3"))
def index_of(text: str | None, part: str | None, start: int | None = 0) -> int:
    """Where `part` first occurs, at `start` or later, counted from 0. -1 if it does not, or if the text is null."""
    part = given(part, "the part that indexOf looks for")
    if text is None:
        return -1
    text = units(text)
    return text.find(units(part), min(max(given(start, "the start of indexOf"), 0), len(text)))


@index_of.columns
def _(call: ColumnCall, text: Column, part: Column, start: Column | None = None) -> Column:
    call.require(part)
    call.require_bmp(text)
    if start is None:
        return call.result(text.expr.str.find(part.expr, literal=True).cast(pl.Int32).fill_null(-1), nullable=False)
    call.require(start)
    skipped = call.temporary(pl.min_horizontal(start.expr.clip(0), text.expr.str.len_chars()))
    position = skipped + text.expr.str.slice(skipped).str.find(part.expr, literal=True)
    return call.result(position.fill_null(-1), nullable=False)


@function("integer lastIndexOf(string text, string part, integer start?)", example=('lastIndexOf("a.b.csv", ".")', "3"))
def last_index_of(text: str | None, part: str | None, start: int | None = 2**31) -> int:
    """Where `part` last occurs, at `start` or earlier, counted from 0. -1 if it does not, or if the text is null."""
    part = units(given(part, "the part that lastIndexOf looks for"))
    if text is None:
        return -1
    return units(text).rfind(part, 0, max(given(start, "the start of lastIndexOf"), 0) + len(part))


@last_index_of.columns
def _(call: ColumnCall, text: Column, part: Column, start: Column | None = None) -> Column | None:
    # Splitting finds the last occurrence only of a part that cannot overlap itself.
    if start is not None or not part.constant or not part.value or part.value[0] in part.value[1:]:
        return None
    after = call.temporary(text.expr.str.split(part.value).list.last())
    position = unit_count(text.expr).cast(pl.Int32) - unit_count(after).cast(pl.Int32) - len(units(part.value))
    return call.result(position.clip(-1).fill_null(-1), nullable=False)


@function("integer countChar(string text, string character)", example=('countChar("banana", "a")', "3"))
def count_char(text: str | None, character: str | None) -> int:
    """How often a character occurs in the text. Of a longer `character`, only the first counts."""
    if not character:
        raise FourleafError("countChar was given no character to count")
    return given(text, "the text of countChar").count(character[0])


@count_char.columns
def _(call: ColumnCall, text: Column, character: Column) -> Column | None:
    if not character.constant or not character.value:
        return None
    call.require(text)
    return call.result(text.expr.str.count_matches(character.value[0], literal=True), nullable=False)
