"""Operations on the bits of integers, longs and bytes."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall
from fourleaf.ctl.functions.arguments import given, position_in
from fourleaf.ctl.functions.registry import Body, CallSite, function
from fourleaf.ctl.types import BYTE, INTEGER


def signed(value: int, width: int) -> int:
    """The lowest `width` bits, read as two's complement."""
    half = 1 << width - 1
    return (value + half) % (2 * half) - half


def _width(site: CallSite) -> int:
    return 32 if site.types[0] == INTEGER else 64


def _combination(name: str, summary: str, example: tuple[str, str], combine: Callable[[Any, Any], Any]) -> None:
    def body(a: Any, b: Any) -> Any:
        if a is None or b is None:
            given(None, f"an argument of {name}")
        return bytes(map(combine, a, b)) if isinstance(a, bytes) else combine(a, b)

    def form(call: ColumnCall, a: Column, b: Column) -> Column | None:
        if a.type == BYTE:
            return None
        call.require(a, b)
        return call.result(combine(a.expr, b.expr), nullable=False)

    body.__doc__ = f"{summary} Of two byte values, the result is as long as the shorter."
    signatures = (f"{type} {name}({type} a, {type} b)" for type in ("integer", "long", "byte"))
    function(*signatures, example=example)(body).columns(form)


_combination("bitAnd", "The bits that are set in both values.", ("bitAnd(12, 10)", "8"), operator.and_)
_combination("bitOr", "The bits that are set in either value.", ("bitOr(12, 10)", "14"), operator.or_)
_combination("bitXor", "The bits that are set in just one of the values.", ("bitXor(12, 10)", "6"), operator.xor)


@function(
    "integer bitNegate(integer value)",
    "long bitNegate(long value)",
    "byte bitNegate(byte value)",
    example=("bitNegate(5)", "-6"),
)
def bit_negate(value: int | bytes | None) -> int | bytes:
    """The value with every bit flipped."""
    value = given(value, "the argument of bitNegate")
    return bytes(byte ^ 0xFF for byte in value) if isinstance(value, bytes) else ~value


@bit_negate.columns
def _(call: ColumnCall, value: Column) -> Column | None:
    if value.type == BYTE:
        return None
    call.require(value)
    return call.result(~value.expr, nullable=False)


def _at_bit(site: CallSite, compute: Callable[..., Any]) -> Body:
    """As in Java, a bit's number wraps at the width of the type."""
    width = _width(site)

    def body(value: int | None, bit: int | None, *more: Any) -> Any:
        result = compute(given(value, "the value"), given(bit, "the number of the bit") % width, *more)
        return result if isinstance(result, bool) else signed(result, width)

    return body


def _mask(call: ColumnCall, value: Column, bit: Column) -> pl.Expr:
    """The value of one bit, in the type of `value`."""
    call.require(value, bit)
    width = _width(call.site)
    masks = pl.Series([signed(1 << place, width) for place in range(width)], dtype=value.dtype)
    return call.temporary(pl.lit(masks).gather((bit.expr % width).fill_null(0)))


@function(
    "integer bitLShift(integer value, integer count)",
    "long bitLShift(long value, long count)",
    example=("bitLShift(3, 4)", "48"),
    per_site=True,
)
def shift_left(site: CallSite) -> Body:
    """The value with its bits moved `count` places to the left. Those that no longer fit are lost."""
    return _at_bit(site, operator.lshift)


@shift_left.columns
def _(call: ColumnCall, value: Column, count: Column) -> Column:
    return call.result(value.expr * _mask(call, value, count), nullable=False)


@function(
    "integer bitRShift(integer value, integer count)",
    "long bitRShift(long value, long count)",
    example=("bitRShift(-48, 4)", "-3"),
    per_site=True,
)
def shift_right(site: CallSite) -> Body:
    """The value with its bits moved `count` places to the right. It keeps its sign."""
    return _at_bit(site, operator.rshift)


@shift_right.columns
def _(call: ColumnCall, value: Column, count: Column) -> Column:
    return call.result(value.expr.cast(pl.Int128) // _mask(call, value, count).cast(pl.Int128).abs(), nullable=False)


@function(
    "boolean bitIsSet(integer value, integer bit)",
    "boolean bitIsSet(long value, integer bit)",
    example=("bitIsSet(4, 2)", "true"),
    per_site=True,
)
def bit_is_set(site: CallSite) -> Body:
    """Whether a bit is 1. The lowest bit has the number 0, and none above the type's highest is set."""
    width, is_set = _width(site), _at_bit(site, lambda value, bit: bool(value >> bit & 1))
    return lambda value, bit: is_set(value, bit) and bit < width


@bit_is_set.columns
def _(call: ColumnCall, value: Column, bit: Column) -> Column:
    is_set = (value.expr & _mask(call, value, bit)) != 0
    return call.result(is_set & (bit.expr < _width(call.site)), nullable=False)


@function(
    "integer bitSet(integer value, integer bit, boolean on)",
    "long bitSet(long value, integer bit, boolean on)",
    example=("bitSet(4, 0, true)", "5"),
    per_site=True,
)
def bit_set(site: CallSite) -> Body:
    """The value with one bit turned on or off. The lowest bit has the number 0."""
    return _at_bit(site, lambda value, bit, on: value & ~(1 << bit) | given(on, "the state of the bit") << bit)


@bit_set.columns
def _(call: ColumnCall, value: Column, bit: Column, on: Column) -> Column:
    call.require(on)
    mask = _mask(call, value, bit)
    return call.result(pl.when(on.expr).then(value.expr | mask).otherwise(value.expr & ~mask), nullable=False)


@function("integer byteAt(byte bytes, integer position)", example=('byteAt(hex2byte("0aff"), 1)', "255"))
def byte_at(value: bytes | None, position: int | None) -> int:
    """The byte at a position, counted from 0, as a number from 0 to 255."""
    value = given(value, "the bytes of byteAt")
    return value[position_in(len(value), position, "the position of byteAt")]
