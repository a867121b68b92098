"""Rounding to whole numbers and to places."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall, only_rounds
from fourleaf.ctl.columns.decimals import unabridged
from fourleaf.ctl.functions.arguments import given
from fourleaf.ctl.functions.registry import Body, CallSite, function
from fourleaf.ctl.types import INTEGER
from fourleaf.errors import FourleafError
from fourleaf.values.number_patterns import EXACT

MOST_PLACES = 1000
_LONG_LIMIT = 2.0**63
_EXACT_POWERS = 22  # of ten, as doubles
_COLUMN_PLACES = 18


def _to_places(value: Decimal | None, places: int | None, mode: str) -> Decimal:
    if abs(places := given(places, "the number of places")) > MOST_PLACES:
        raise FourleafError(f"cannot round to {places} places; the limit is {MOST_PLACES}")
    rounded = given(value, "the value to round").quantize(Decimal((0, (1,), -places)), mode, EXACT)
    return rounded or rounded.copy_abs()


def _column_to_places(call: ColumnCall, value: Column, places: Column | None, mode: str) -> Column | None:
    count = 0 if places is None else places.value
    if count is None or not 0 <= count <= _COLUMN_PLACES:
        return None
    call.require(value)
    return call.rounded(value, count, mode)


def _half_up(value: float) -> int:
    """Adding a half first would itself round, for values just below one."""
    below = math.floor(value)
    return below + (value - below >= 0.5)


def _column_half_up(call: ColumnCall, value: pl.Expr) -> pl.Expr:
    call.suspect(~(value.abs() < _LONG_LIMIT))
    below = call.temporary(value.floor())
    return call.temporary(below + (value - below >= 0.5).cast(pl.Float64))


@function("long round(number value)", example=("round(-2.5)", "-2"))
def round_to_long(value: float | None) -> int:
    """The nearest long. A half goes up, so -2.5 gives -2."""
    if not -_LONG_LIMIT <= (value := given(value, "the value to round")) < _LONG_LIMIT:
        raise FourleafError("the number is out of the range of the type long", value=str(value))
    return _half_up(value)


@round_to_long.columns
def _(call: ColumnCall, value: Column) -> Column:
    call.require(value)
    return call.result(_column_half_up(call, value.expr), nullable=False)


@function("long round(long value)", example=("round(9007199254740993L)", "9007199254740993"))
def round_long(value: int | None) -> int:
    """The value itself, which may have more digits than a number holds."""
    return given(value, "the value to round")


@round_long.columns
def _(call: ColumnCall, value: Column) -> Column:
    call.require(value)
    return call.result(value.expr, nullable=False)


@function(
    "integer round(integer value, integer places)",
    "long round(long value, integer places)",
    example=("round(1250, -2)", "1300"),
    per_site=True,
)
def round_whole(site: CallSite) -> Body:
    """With -1 places, the nearest ten; with -2, the nearest hundred, and so on. A half goes away from zero."""
    limit = 2**31 if site.result == INTEGER else 2**63

    def rounded(value: int | None, places: int | None) -> int:
        value = given(value, "the value to round")
        step = 10 ** min(max(-given(places, "the number of places"), 0), 20)
        result: int = (abs(value) + step // 2) // step * (step if value > 0 else -step)
        if not -limit <= result < limit:
            raise FourleafError(f"rounding gives {result}, which is out of the range of the type {site.result}")
        return result

    return rounded


@function("number round(number value, integer places)", example=("round(3.14159, 2)", "3.14"))
def round_number(value: float | None, places: int | None) -> float:
    """The nearest number with so many places after the point, or before it if they are negative. A half goes up."""
    value, places = given(value, "the value to round"), given(places, "the number of places")
    factor = float(10 ** min(abs(places), 308))
    scaled = value * factor if places > 0 else value / factor
    if not abs(scaled) < _LONG_LIMIT:  # it has no digits that far down
        return value
    return _half_up(scaled) / factor if places > 0 else _half_up(scaled) * factor


@round_number.columns
def _(call: ColumnCall, value: Column, places: Column) -> Column | None:
    if places.value is None or abs(places.value) > _EXACT_POWERS:
        return None
    call.require(value)
    factor = float(10 ** abs(places.value))
    divisor = unabridged(pl.lit(factor))
    scaled = call.temporary(value.expr * factor if places.value > 0 else value.expr / divisor)
    whole = _column_half_up(call, scaled)
    return call.result(whole / divisor if places.value > 0 else whole * factor, nullable=False)


@function("decimal round(decimal value, integer places?)", example=("round(2.345D, 2)", "2.35"))
def round_decimal(value: Decimal | None, places: int | None = 0) -> Decimal:
    """The nearest decimal with so many places, or none. A half goes away from zero."""
    return _to_places(value, places, ROUND_HALF_UP)


@round_decimal.columns
@only_rounds
def _(call: ColumnCall, value: Column, places: Column | None = None) -> Column | None:
    return _column_to_places(call, value, places, ROUND_HALF_UP)


@function("decimal roundHalfToEven(decimal value, integer places?)", example=("roundHalfToEven(2.345D, 2)", "2.34"))
def round_half_to_even(value: Decimal | None, places: int | None = 0) -> Decimal:
    """The nearest decimal with so many places, or none. A half goes to the even digit, as bankers round."""
    return _to_places(value, places, ROUND_HALF_EVEN)


@round_half_to_even.columns
@only_rounds
def _(call: ColumnCall, value: Column, places: Column | None = None) -> Column | None:
    return _column_to_places(call, value, places, ROUND_HALF_EVEN)


@function("number floor(number value)", example=("floor(-1.2)", "-2.0"))
def floor(value: float | None) -> float:
    """The nearest whole number that is not greater."""
    value = given(value, "the argument of floor")
    return math.copysign(math.floor(value), value) if math.isfinite(value) else value


@floor.columns
def _(call: ColumnCall, value: Column) -> Column:
    call.require(value)
    return call.result(value.expr.floor(), nullable=False)


@function("decimal floor(decimal value)", example=("floor(1.8D)", "1"))
def floor_decimal(value: Decimal | None) -> Decimal:
    """The nearest whole decimal that is not greater."""
    return _to_places(value, 0, ROUND_FLOOR)


@floor_decimal.columns
@only_rounds
def _(call: ColumnCall, value: Column) -> Column | None:
    return _column_to_places(call, value, None, ROUND_FLOOR)


@function("number ceil(number value)", example=("ceil(1.2)", "2.0"))
def ceil(value: float | None) -> float:
    """The nearest whole number that is not smaller."""
    value = given(value, "the argument of ceil")
    return math.copysign(math.ceil(value), value) if math.isfinite(value) else value


@ceil.columns
def _(call: ColumnCall, value: Column) -> Column:
    call.require(value)
    return call.result(value.expr.ceil(), nullable=False)


@function("decimal ceil(decimal value)", example=("ceil(-1.8D)", "-1"))
def ceil_decimal(value: Decimal | None) -> Decimal:
    """The nearest whole decimal that is not smaller."""
    return _to_places(value, 0, ROUND_CEILING)


@ceil_decimal.columns
@only_rounds
def _(call: ColumnCall, value: Column) -> Column | None:
    return _column_to_places(call, value, None, ROUND_CEILING)
