"""Numbers to text and back."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_EVEN, Decimal
from functools import lru_cache, partial
from typing import Any

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall, only_rounds
from fourleaf.ctl.columns.decimals import EXACT_DIGITS, FREE_SCALE
from fourleaf.ctl.functions.arguments import given
from fourleaf.ctl.functions.registry import Body, CallSite, function
from fourleaf.ctl.types import DECIMAL, INTEGER, LONG, NUMBER, NUMERIC, Type
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType
from fourleaf.values import numeric
from fourleaf.values.formats import escaped
from fourleaf.values.number_text import double_text
from fourleaf.values.numbers import (
    FRACTIONAL,
    NumberFormat,
    PatternedNumberFormat,
    PlainNumberFormat,
    number_format,
)
from fourleaf.values.vectors import left_over, or_none, where

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_LARGEST_EXPONENT = 10_000  # of a decimal read from text; its digits may all have to be written out
_FORMATTED = "string text, string format?, string locale?"
_is_fractional = re.compile(FRACTIONAL).fullmatch


def _field(type: Type) -> Field:
    return Field("", FieldType(type.name), length=EXACT_DIGITS, scale=FREE_SCALE)


def _formats(site: CallSite, type: Type) -> Callable[..., NumberFormat]:
    """From a call's format and locale."""

    @lru_cache(maxsize=256)
    def of(pattern: str | None = None, locale: str | None = None) -> NumberFormat:
        return number_format(_field(type), pattern or "", locale, site.host.defaults, forgiving=False)

    return of


def _constant_format(call: ColumnCall, type: Type, settings: tuple[Column, ...]) -> NumberFormat | None:
    if not all(one.constant for one in settings):
        return None
    return _formats(call.site, type)(*(one.value for one in settings))


@function(
    *(f"string num2str({type} value, string format?, string locale?)" for type in NUMERIC),
    example=('num2str(1234.5, "#,##0.00", "de.DE")', "1.234,50"),
    per_site=True,
)
def number_to_text(site: CallSite) -> Body:
    """A number as text, plain or under a pattern. A pattern rounds half to even. Null gives null."""
    formats = _formats(site, site.types[0])
    return lambda value, *settings: None if value is None else formats(*settings).write(value)


@number_to_text.columns
@only_rounds
def _(call: ColumnCall, value: Column, *settings: Column) -> Column | None:
    if not (format := _constant_format(call, value.type, settings)):
        return None
    if value.type != DECIMAL:
        return call.result(call.over_series(format.format_column, value.expr))
    pattern = format.pattern if isinstance(format, PatternedNumberFormat) else None
    if value.slack is not None:
        if not pattern or pattern.exponent_digits:
            return None
        rounded = call.rounded(value, pattern.most_fraction + pattern.shift, ROUND_HALF_EVEN)
        call.suspect((rounded.expr == 0) & (value.expr < value.slack))  # may be written with a minus
        value = rounded
    if not pattern and not value.uniform:
        return None
    return call.result(call.over_series(format.format_column, call.as_decimal(value)))


@function(
    *(f"string num2str({type} value, integer radix)" for type in ("integer", "long", "number")),
    example=("num2str(255, 16)", "ff"),
)
def number_in_radix(value: int | float | None, radix: int | None) -> str | None:
    """A whole number in a radix from 2 to 36, or a number in radix 10 or 16."""
    if value is None:
        return None
    radix = _radix(radix)
    if isinstance(value, float):
        return _double_in_radix(value, radix)
    digits, rest = "", abs(value)
    while rest:
        rest, digit = divmod(rest, radix)
        digits = _DIGITS[digit] + digits
    return "-" * (value < 0) + (digits or "0")


def _radix(radix: int | None) -> int:
    if not 2 <= (radix := given(radix, "the radix")) <= len(_DIGITS):
        raise FourleafError(f"the radix, {radix}, is not between 2 and {len(_DIGITS)}")
    return radix


def _double_in_radix(value: float, radix: int) -> str:
    if radix not in (10, 16):
        raise FourleafError(f"a value of type number can be written in radix 10 or 16, not {radix}")
    if radix == 10 or not math.isfinite(value):
        return double_text(value)
    return re.sub(r"(?<=[0-9a-f])0*p\+?", "p", value.hex())


def _define_parser(name: str, type: str, example: tuple[str, str], help: str) -> None:
    def bind(site: CallSite) -> Body:
        formats = _formats(site, site.result)

        def parse(text: str | None, *settings: Any) -> Any:
            if text is None:
                return None
            value = formats(*settings).read(text)
            return math.nan if value is None else value  # a field has no NaN, but a variable does

        return parse

    bind.__doc__ = f"{help} All of the text must fit, and it is not trimmed. Null gives null."

    @function(f"{type} {name}({_FORMATTED})", example=example, per_site=True)(bind).columns
    def _(call: ColumnCall, text: Column, *settings: Column) -> Column | None:
        if not (format := _constant_format(call, call.site.result, settings)):
            return None
        return call.result(call.settled(format.parse_column, text.expr))


_define_parser("str2integer", "integer", ('str2integer("1,234", "#,##0")', "1234"), "The integer in a text.")
_define_parser("str2long", "long", ('str2long("-5000000000")', "-5000000000"), "The long in a text.")
_define_parser("str2double", "number", ('str2double("12.5%", "0.#%")', "0.125"), "The number in a text.")


def _define_radix_parser(name: str, type: str) -> None:
    fit = numeric.converter(_field(Type(type)))

    def parse(text: str | None, radix: int | None) -> int | None:
        """The whole number in a text, in a radix from 2 to 36."""
        if text is None:
            return None
        radix = _radix(radix)
        if not (parts := re.fullmatch(f"([+-]?)0*([{_DIGITS[:radix]}]{{1,64}})", text, re.IGNORECASE | re.ASCII)):
            raise FourleafError(f"not a valid {type} in radix {radix}", value=text)
        value: int = fit(int(parts[1] + parts[2], radix))
        return value

    function(f"{type} {name}(string text, integer radix)", example=(f'{name}("ff", 16)', "255"))(parse)


_define_radix_parser("str2integer", "integer")
_define_radix_parser("str2long", "long")


def _decimal_in(text: str, format: NumberFormat) -> Decimal:
    value = format.exact(text)
    if abs(value.adjusted()) > _LARGEST_EXPONENT:
        raise FourleafError(f"the exponent of a decimal must be within ±{_LARGEST_EXPONENT}", value=text)
    return value or value.copy_abs()


def _exact_decimals(texts: pl.Series, format: NumberFormat) -> tuple[pl.Series, pl.Series]:
    """The values that FREE_SCALE holds in full, and the rows that are left."""
    pattern = format.pattern if isinstance(format, PatternedNumberFormat) else None
    point, places = (pattern.marks.decimal, FREE_SCALE - pattern.shift) if pattern else (".", FREE_SCALE)
    short = ~texts.str.contains(f"{escaped(point)}[0-9]{{{places + 1}}}")
    values = format.read_ordinary(where(short, texts))
    return values, left_over(texts, values)


@function(
    f"decimal str2decimal({_FORMATTED})", example=('str2decimal("1.234,50", null, "de.DE")', "1234.50"), per_site=True
)
def text_to_decimal(site: CallSite) -> Body:
    """The decimal in a text, with all its places. All of the text must fit, and it is not trimmed. Null gives null."""
    formats = _formats(site, DECIMAL)
    return lambda text, *settings: None if text is None else _decimal_in(text, formats(*settings))


@text_to_decimal.columns
def _(call: ColumnCall, text: Column, *settings: Column) -> Column | None:
    if not (format := _constant_format(call, DECIMAL, settings)):
        return None
    values = call.settled(partial(_exact_decimals, format=format), text.expr)
    return call.from_decimal(values, EXACT_DIGITS, FREE_SCALE, uniform=False)


@function("boolean isNumber(string text)", example=('isNumber("1.5e3")', "true"))
def is_number(text: str | None) -> bool:
    """Whether the text is digits with an optional sign, point and exponent."""
    return text is not None and bool(_is_fractional(text))


@is_number.columns
def _(call: ColumnCall, text: Column) -> Column:
    return call.result(text.expr.str.contains(f"^{FRACTIONAL}$").fill_null(False), nullable=False)


@function(f"boolean isDecimal({_FORMATTED})", example=('isDecimal("12abc", "#,##0.00")', "false"), per_site=True)
def is_decimal(site: CallSite) -> Body:
    """Whether the text is a decimal, plain or under a pattern."""
    formats = _formats(site, DECIMAL)
    return lambda text, *settings: text is not None and or_none(formats(*settings).exact)(text) is not None


@is_decimal.columns
def _(call: ColumnCall, text: Column, *settings: Column) -> Column | None:
    if not (format := _constant_format(call, DECIMAL, settings)):
        return None
    return call.result(call.over_series(format.well_formed, text.expr).is_not_null(), nullable=False)


def _define_whole_test(name: str, type: str) -> None:
    format = PlainNumberFormat(_field(Type(type)))

    def test(text: str | None) -> bool:
        return text is not None and not text.startswith("+") and or_none(format.read)(text) is not None

    test.__doc__ = f"Whether the text is digits, with or without a minus, that fit the type {type}."

    @function(f"boolean {name}(string text)", example=(f'{name}("+5")', "false"))(test).columns
    def _(call: ColumnCall, text: Column) -> Column:
        parsed = call.over_series(format.parse_or_null, text.expr)
        return call.result(parsed.is_not_null() & ~text.expr.str.starts_with("+"), nullable=False)


_define_whole_test("isInteger", "integer")
_define_whole_test("isLong", "long")


def _define_formatted_test(name: str, type: Type) -> None:
    def bind(site: CallSite) -> Body:
        formats = _formats(site, type)
        return lambda text, *settings: or_none(formats(*settings).parse)(text) is not None

    bind.__doc__ = f"Whether the text is a value of the type {type} under a pattern."
    signature = f"boolean {name}(string text, string format, string locale?)"

    @function(signature, example=(f'{name}("1,234", "#,##0")', "true"), per_site=True)(bind).columns
    def _(call: ColumnCall, text: Column, *settings: Column) -> Column | None:
        if not (format := _constant_format(call, type, settings)):
            return None
        return call.result(call.over_series(format.parse_or_null, text.expr).is_not_null(), nullable=False)


_define_formatted_test("isInteger", INTEGER)
_define_formatted_test("isLong", LONG)
_define_formatted_test("isNumber", NUMBER)
