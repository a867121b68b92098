"""The text forms of integers, longs, numbers and decimals."""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from decimal import Decimal
from functools import lru_cache
from typing import Any

import polars as pl

from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType
from fourleaf.model.settings import Defaults
from fourleaf.values import numeric
from fourleaf.values.formats import Misshapen, TextFormat, escaped
from fourleaf.values.frames import MAX_DIGITS
from fourleaf.values.locales import NARROW_NO_BREAK_SPACE, NO_BREAK_SPACE, Locale, Marks, locale_of
from fourleaf.values.number_patterns import EXACT, NumberPattern, compile_pattern
from fourleaf.values.number_text import decimal_text, decimal_texts, double_text, double_texts, patterned_texts
from fourleaf.values.vectors import filled, where

_LOCALE_PATTERN = "#,##0.###"  # of a field that has a locale and no format
# As in Java, those of any script up to U+FFFF. Beyond it, Python and Polars know different ones.
_DIGIT = "[^\\D\U00010000-\U0010ffff]"
_WHOLE = f"[+-]?{_DIGIT}+"
FRACTIONAL = rf"[+-]?(?:{_DIGIT}+(?:\.{_DIGIT}*)?|\.{_DIGIT}+)(?:[eE]{_WHOLE})?"
_LONG_EXPONENT = re.compile(r"(?<=[eE])([+-]?)(\d{10,})")
_FARTHEST_EXPONENT = 999_999_999  # far beyond every type
_PLAIN_SYNTAX = {
    FieldType.INTEGER: re.compile(_WHOLE),
    FieldType.LONG: re.compile(_WHOLE),
    FieldType.NUMBER: re.compile(f"{FRACTIONAL}|NaN|[+-]?Infinity"),
    FieldType.DECIMAL: re.compile(FRACTIONAL),
}


@lru_cache(maxsize=1024)
def number_format(
    field: Field, pattern: str, locale: str | None, defaults: Defaults, *, forgiving: bool = True
) -> NumberFormat:
    """The format of a numeric field. `forgiving` takes an ordinary space where the locale groups by a no-break one."""
    if not pattern and not locale:
        return PlainNumberFormat(field)
    return PatternedNumberFormat(field, pattern or _LOCALE_PATTERN, locale_of(locale or defaults.locale), forgiving)


class NumberFormat(TextFormat):
    # If not None, text of digits, with or without a minus before them and `marks.decimal` among them, means what it
    # seems to; a splitter may convert it by itself. An integer or a long has no decimal mark.
    marks: Marks | None = None
    group_size: int = 0  # if not 0, `marks.grouping` may also stand between full groups, the first not starting with 0

    def __init__(self, field: Field) -> None:
        super().__init__(field)
        self._convert = numeric.converter(field)
        self._is_whole = field.type.is_whole

    @abstractmethod
    def exact(self, text: str) -> Decimal:
        """What the text says, before it is fitted to the field."""

    def read(self, text: str) -> Any:
        exact = self.exact(text)
        if self._is_whole and exact != exact.to_integral_value():
            raise FourleafError(f"not a whole number, which the type {self.field.type} needs", value=text)
        value = self._convert(exact)
        if type(value) is not float:
            return value
        if math.isinf(value) and exact.is_finite():
            raise FourleafError("the value is out of the range of the type number", value=text)
        return value or 0.0  # a zero loses its sign

    def _from_plain(self, texts: pl.Series) -> pl.Series:
        if isinstance(self.dtype, pl.Decimal):
            return numeric.decimals_from_text(texts, self.dtype)
        values = texts.cast(self.dtype, strict=False)
        if self._is_whole:
            return values
        # Polars takes more spellings of infinity than Java; and a zero loses its sign.
        return where(values.is_finite(), values.abs().zip_with(values == 0, values))


class PlainNumberFormat(NumberFormat):
    marks = Marks(".", "")

    def exact(self, text: str) -> Decimal:
        if not _PLAIN_SYNTAX[self.field.type].fullmatch(text):
            raise Misshapen(f"not a valid {self.field.type}", value=text)
        return _decimal_of(text)

    def write(self, value: Any) -> str:
        if isinstance(value, float):
            return double_text(value)
        return decimal_text(value) if isinstance(value, Decimal) else int.__repr__(value)

    def read_ordinary(self, strings: pl.Series) -> pl.Series:
        return self._from_plain(strings)

    def write_ordinary(self, series: pl.Series) -> pl.Series:
        return double_texts(series) if series.dtype.is_float() else decimal_texts(series)

    def well_formed(self, strings: pl.Series) -> pl.Series:
        return where(strings.str.contains(f"^(?:{_PLAIN_SYNTAX[self.field.type].pattern})$"), strings)


class PatternedNumberFormat(NumberFormat):
    """Reads any number of digits, but grouping marks only where they belong: "1.5" is never a German fifteen."""

    def __init__(self, field: Field, source: str, locale: Locale, forgiving: bool) -> None:
        super().__init__(field)
        self.source = source
        self.pattern = pattern = compile_pattern(source, locale)
        self._grouping = _grouping_marks(pattern, forgiving)
        self._whole = _whole_part(pattern, self._grouping)
        point = escaped(pattern.marks.decimal)
        self._syntax = re.compile(rf"(?:{self._whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:E[+-]?[0-9]+)?")
        self._to_plain = str.maketrans(pattern.marks.decimal, ".", self._grouping)
        if pattern.positive == ("", "") and pattern.negative == ("-", ""):
            self.marks = pattern.marks
            self.group_size = pattern.group_sizes[0] if pattern.group_sizes else 0

    def exact(self, text: str) -> Decimal:
        for sign, (before, after) in (("", self.pattern.positive), ("-", self.pattern.negative)):
            if text.startswith(before) and text.endswith(after):
                digits = text[len(before) : len(text) - len(after)]
                if self._syntax.fullmatch(digits):
                    return EXACT.scaleb(_decimal_of(sign + digits.translate(self._to_plain)), -self.pattern.shift)
                if digits == "∞" and self.field.type is FieldType.NUMBER:
                    return Decimal(f"{sign}Infinity")
        if text == "NaN" and self.field.type is FieldType.NUMBER:
            return Decimal(text)
        example = self.write(Decimal(1234) if self._is_whole else Decimal("1234.5"))
        raise Misshapen(f"not a valid {self.field.type} in the format {self.source!r}, such as {example}", value=text)

    def write(self, value: Any) -> str:
        return self.pattern.write(value)

    def read_ordinary(self, strings: pl.Series) -> pl.Series:
        texts = self._plain_texts(strings)
        shift = self.pattern.shift
        if shift and self.field.type is FieldType.NUMBER:
            return self._from_plain(texts + f"e-{shift}")
        if shift and isinstance(self.dtype, pl.Decimal) and self.dtype.scale + shift <= MAX_DIGITS:
            units = numeric.decimals_from_text(texts, pl.Decimal(MAX_DIGITS, self.dtype.scale)).to_physical()
            values = units.reinterpret(dtype=pl.Decimal(MAX_DIGITS, self.dtype.scale + shift))
            return numeric.convert_column(values, self.field)
        if shift:
            return super().read_ordinary(strings)
        values = self._from_plain(texts)
        if self._is_whole:
            return filled(texts, values, lambda rest: self._from_plain(_without_zero_fraction(rest)))
        return values

    def write_ordinary(self, series: pl.Series) -> pl.Series:
        return patterned_texts(series, self.pattern)

    def well_formed(self, strings: pl.Series) -> pl.Series:
        signs = (self.pattern.positive, self.pattern.negative)
        infinity, nan = ("|∞", "|NaN") if self.field.type is FieldType.NUMBER else ("", "")
        digits = f"(?:{self._syntax.pattern}{infinity})"
        shapes = "|".join(escaped(before) + digits + escaped(after) for before, after in signs)
        return where(strings.str.contains(f"^(?:{shapes}{nan})$"), strings)

    def _plain_texts(self, strings: pl.Series) -> pl.Series:
        """The ordinary texts as digits, minus and point, still multiplied as they are shown; null for the others."""
        point = self.pattern.marks.decimal
        digits = rf"(?:{self._whole}(?:{escaped(point)}[0-9]*)?|{escaped(point)}[0-9]+)"

        def between(texts: pl.Series, before: str, after: str) -> pl.Series:
            texts = where(texts.str.contains(f"^{escaped(before)}{digits}{escaped(after)}$"), texts)
            return texts.str.strip_prefix(before).str.strip_suffix(after)

        if self.marks:
            texts = where(strings.str.contains(f"^-?{digits}$"), strings)
        else:
            positive = between(strings, *self.pattern.positive)
            texts = filled(strings, positive, lambda rest: "-" + between(rest, *self.pattern.negative))
        if self._grouping:
            texts = texts.str.replace_many(list(self._grouping), [""] * len(self._grouping))
        return texts if point == "." else texts.str.replace(point, ".", literal=True)


def _decimal_of(text: str) -> Decimal:
    """An exponent may have any number of digits, but a Decimal's may not."""
    if "e" in text or "E" in text:
        text = _LONG_EXPONENT.sub(lambda found: f"{found[1]}{min(Decimal(found[2]), _FARTHEST_EXPONENT)}", text)
    return Decimal(text)


def _without_zero_fraction(texts: pl.Series) -> pl.Series:
    return texts.str.replace(r"\.0*$", "").str.pad_start(1, "0")


def _grouping_marks(pattern: NumberPattern, forgiving: bool) -> str:
    mark = pattern.marks.grouping
    alike = {NO_BREAK_SPACE: NARROW_NO_BREAK_SPACE + " " * forgiving, "'": "’"}
    return mark + alike.get(mark, "") if pattern.group_sizes else ""


def _whole_part(pattern: NumberPattern, marks: str) -> str:
    """A regular expression for the digits before the point."""
    if not marks:
        return "[0-9]+"
    mark = f"[{escaped(marks)}]"
    last = pattern.group_sizes[0]
    first = "[0-9]" if pattern.least_whole > last else "[1-9]"
    grouped = (
        f"{first}[0-9]{{0,{size - 1}}}(?:{mark}[0-9]{{{size}}})*{mark}[0-9]{{{last}}}"
        for size in sorted(set(pattern.group_sizes))
    )
    return f"(?:[0-9]+|{'|'.join(grouped)})"
