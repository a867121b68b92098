"""The text of any value: toString, and the functions that join such texts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall
from fourleaf.ctl.functions.arguments import given, nested_too_deeply
from fourleaf.ctl.functions.characters import concatenated
from fourleaf.ctl.functions.registry import Body, CallSite, function
from fourleaf.ctl.types import DECIMAL, VARIANT, Type, list_of, map_of
from fourleaf.model.metadata import Field, FieldType
from fourleaf.model.settings import Defaults
from fourleaf.values.number_text import decimal_text, decimal_texts
from fourleaf.values.record import Record
from fourleaf.values.text import TextFormat, text_format
from fourleaf.values.variant import type_name

Printer = Callable[[Any], str]

INVISIBLE = "".join(map(chr, (*range(0x21), *range(0x7F, 0xA1), 0x1680, *range(0x2000, 0x200B))))
INVISIBLE += "\u2028\u2029\u202f\u205f\u3000"  # Unicode's controls and separators

_FORMATTED = {
    "number": Field("", FieldType.NUMBER),
    "date": Field("", FieldType.DATE, format="EEE MMM dd HH:mm:ss zzz yyyy", locale="en.US"),
}
_TYPE_LETTERS = dict(zip(FieldType, "SilNdDbBv", strict=True))


@lru_cache(maxsize=1024)
def printer(type: Type, defaults: Defaults) -> Printer:
    """What toString does to a value of this type. Null gives "null"."""
    write = _writer(type, defaults)
    return lambda value: "null" if value is None else write(value)


def _format(type: Type, defaults: Defaults) -> TextFormat:
    return text_format(_FORMATTED[type.name], Defaults(defaults.time_zone))


def _writer(type: Type, defaults: Defaults) -> Printer:
    match type.name:
        case "number" | "date":
            return _format(type, defaults).write
        case "decimal":
            return decimal_text
        case "boolean":
            return lambda value: "true" if value else "false"
        case "byte":
            return lambda value: value.decode("latin-1")
        case "list":
            parts = _parts(type, defaults)
            return lambda items: f"[{', '.join(parts(items))}]"
        case "map":
            parts = _parts(type, defaults)
            return lambda entries: f"{{{', '.join(parts(entries))}}}"
        case "record":
            return lambda record: _record_text(record, defaults)
        case "variant":
            return lambda value: _variant_text(value, defaults)
    return str


def _parts(type: Type, defaults: Defaults) -> Callable[[Any], Iterable[str]]:
    """The texts of a list's items, or of a map's entries."""
    item = printer(type.element or VARIANT, defaults)
    if type.name == "list":
        return lambda items: map(item, items)
    key = printer(type.key or VARIANT, defaults)
    return lambda entries: (f"{key(name)}={item(value)}" for name, value in entries.items())


def _record_text(record: Record, defaults: Defaults) -> str:
    return "".join(
        f"#{position}|{field.name}|{_TYPE_LETTERS[field.type]}->{text_format(field, defaults).format(value) or ''}\n"
        for position, (field, value) in enumerate(zip(record.metadata.fields, record.values, strict=True))
    )


def _variant_text(value: Any, defaults: Defaults) -> str:
    name = type_name(value)
    type = list_of(VARIANT) if name == "list" else map_of(VARIANT, VARIANT) if name == "map" else Type(name)
    try:
        return printer(type, defaults)(value)
    except RecursionError:
        raise nested_too_deeply() from None


@function("string toString(T value)", example=("toString([1.5, 20000000.0])", "[1.5, 2.0E7]"), per_site=True)
def to_string(site: CallSite) -> Body:
    """The text of a value of any type, as `+` appends it to a string. Null gives the word "null"."""
    return printer(site.types[0], site.host.defaults)


@to_string.columns
def _(call: ColumnCall, value: Column) -> Column | None:
    text = _text_column(call, value)
    return None if text is None else call.result(text.fill_null("null") if value.nullable else text, nullable=False)


def _text_column(call: ColumnCall, value: Column) -> pl.Expr | None:
    if value.type.name in ("string", "integer", "long", "boolean"):
        return value.expr.cast(pl.String)
    if value.type.name in _FORMATTED:
        return call.over_series(_format(value.type, call.site.host.defaults).format_column, value.expr)
    if value.type == DECIMAL and value.uniform:
        return call.over_series(decimal_texts, call.as_decimal(value))
    joined = _joined_column(value, pl.lit(", "))
    return None if joined is None else pl.concat_str(pl.lit("["), joined, pl.lit("]"))


def _joined_column(items: Column, separator: pl.Expr) -> pl.Expr | None:
    if items.constant or str(items.type) not in ("string[]", "integer[]", "long[]", "boolean[]"):
        return None
    return items.expr.list.eval(pl.element().cast(pl.String).fill_null("null")).list.join(separator)


@function("string concat(string... parts)", example=('concat("four", "-", "leaf")', "four-leaf"))
def concat(*parts: str | None) -> str:
    """The parts, one after another. A null part is written as "null"."""
    return concatenated(*["null" if part is None else part for part in parts])


@concat.columns
def _(call: ColumnCall, *parts: Column) -> Column:
    return call.result(pl.concat_str([part.expr.fill_null("null") for part in parts]), nullable=False)


@function(
    "string concatWithSeparator(string separator, string... parts)",
    example=('concatWithSeparator(", ", "Brno", " ", "CZ")', "Brno, CZ"),
)
def concat_with_separator(separator: str | None, *parts: str | None) -> str:
    """The parts with the separator between them. Parts that are null or blank are left out."""
    kept = [part for part in parts if part and part.strip(INVISIBLE)]
    return _separated(given(separator, "the separator of concatWithSeparator"), kept)


def _separated(separator: str | None, parts: Iterable[str]) -> str:
    return separator.join(parts) if separator else concatenated(*parts)


@concat_with_separator.columns
def _(call: ColumnCall, separator: Column, *parts: Column) -> Column | None:
    if not separator.constant or separator.value is None:
        return None
    kept = [pl.when(part.expr.str.strip_chars_start(INVISIBLE) != "").then(part.expr) for part in parts]
    return call.result(pl.concat_str(kept, separator=separator.value, ignore_nulls=True), nullable=False)


@function(
    "string join(string separator, T[] items)",
    "string join(string separator, map[K, V] entries)",
    example=('join("-", [2024, 12, 31])', "2024-12-31"),
    per_site=True,
)
def join(site: CallSite) -> Body:
    """The items of a list, or the `key=value` entries of a map, with the separator between them."""
    parts = _parts(site.types[1], site.host.defaults)
    return lambda separator, items: _separated(separator, parts(given(items, "the list or map to join")))


@join.columns
def _(call: ColumnCall, separator: Column, items: Column) -> Column | None:
    joined = _joined_column(items, separator.expr.fill_null(""))
    if joined is None:
        return None
    call.require(items)
    return call.result(joined, nullable=False)
