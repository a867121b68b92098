"""The text forms of dates: Java's SimpleDateFormat patterns, `joda:` patterns and `iso-8601:` formats."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

import polars as pl

from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType
from fourleaf.values.date_patterns import DatePattern, parts_of
from fourleaf.values.date_reading import DateReader, Impossible
from fourleaf.values.date_syntax import TIME_OF_DAY
from fourleaf.values.date_writing import DateWriter
from fourleaf.values.formats import Misshapen, TextFormat
from fourleaf.values.frames import DATE
from fourleaf.values.locales import Locale, locale_of
from fourleaf.values.vectors import filled, nulls, on_distinct, where
from fourleaf.values.zones import Zone, zone_of

DEFAULT_PATTERN = "yyyy-MM-dd"

_PREFIX = re.compile(r"(java|joda|iso-8601|excel):(.*)", re.IGNORECASE | re.DOTALL)
_EXAMPLE = 1_640_995_199_000  # a day late in a month and a time late in a day, so that no field can be mistaken
_WORTH_DEDUPLICATING = 256  # rows

_ISO_DAYS = ("yyyy-MM-dd", "yyyy-MM", "yyyy", "yyyy-DDD", "xxxx-'W'ww-e", "xxxx-'W'ww")
_ISO_TIMES = [
    time + offset
    for time in ("HH:mm:ss", "HH:mm:ss.SSSSSSSSS", "HH:mm", "HH:mm:ss,SSSSSSSSS", "HH")
    for offset in ("ZZ", "")
]
# For each ISO format: what is written, and what is read.
_ISO = {
    "date": ("yyyy-MM-dd", list(_ISO_DAYS)),
    "time": ("HH:mm:ss.SSSXXX", [start + time for start in ("", "'T'") for time in _ISO_TIMES]),
    "dateTime": ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", [*(f"yyyy-MM-dd'T'{time}" for time in _ISO_TIMES), *_ISO_DAYS]),
}


class DigitLayout(NamedTuple):
    """Text in which each field has its place. It is a wall time in `zone`, if each field is in its usual range.

    It holds from the year calendar.FIRST_ORDINARY_YEAR on. A field that it lacks is that of 1970-01-01 00:00:00.000.
    """

    template: str  # ASCII, with 0 for each digit: "00.00.0000"
    fields: dict[str, tuple[int, int]]  # start and width of year, month, day, hour, minute, second, milli
    zone: Zone


def require_gregorian_years(locale: str) -> None:
    if locale_of(locale) == Locale("th", "TH"):
        raise FourleafError("Buddhist years, as the locale th.TH has them, are not supported; th has Gregorian ones")


@lru_cache(maxsize=1024)
def date_format(pattern: str | None, locale: str, time_zone: str) -> DateFormat:
    prefixed = _PREFIX.fullmatch(pattern or "")
    kind, source = (prefixed[1].lower(), prefixed[2]) if prefixed else ("java", pattern)
    if kind == "excel" or not source:  # a spreadsheet's format says nothing about text
        kind, source = "java", DEFAULT_PATTERN
    joda = kind != "java"
    if not joda and "y" in source.lower():
        require_gregorian_years(locale)
    zone = zone_of(time_zone, "joda" if joda else "java")

    def compiled(text: str, joda_letters: bool = joda) -> DatePattern:
        return DatePattern(parts_of(text, joda_letters), locale_of(locale), zone, joda)

    if kind == "iso-8601":
        written, read = _ISO.get(source, _ISO["dateTime"])
        return DateFormat(f"{kind}:{source}", compiled(written, joda_letters=False), list(map(compiled, read)))
    return DateFormat(source, compiled(source), [compiled(source)])


class DateFormat(TextFormat):
    def __init__(self, source: str, written: DatePattern, read: list[DatePattern]) -> None:
        super().__init__(Field("", FieldType.DATE))
        self.source = source
        self.zone = written.zone
        self._writer = DateWriter(written)
        self._read = read
        # Few texts differ when they hold only the day, so each is read once.
        self._repeats = not any(part.kind in TIME_OF_DAY for part in written.parts)
        self._read_text = lru_cache(maxsize=1 << 16)(self._instant) if self._repeats else self._instant

    @cached_property
    def layout(self) -> DigitLayout | None:
        """For a splitter that converts plain dates by itself. Text of any other shape is left to `parse`."""
        syntax = self._readers[0].syntax
        fields = {slot.kind: (start, slot.width) for start, slot in zip(syntax.starts, syntax.slots, strict=True)}
        widths = {"year": 4, "month": 2, "day": 2, "hour": 2, "minute": 2, "second": 2, "milli": 3}
        usual = all(widths.get(kind) == width for kind, (_, width) in fields.items())
        if self._read[0].joda and self.zone.fixed_offset is None:
            return None  # a splitter reads a repeated hour as Java does
        if syntax.template and syntax.template.isascii() and usual and len(fields) == len(syntax.slots) > 0:
            return DigitLayout(syntax.template, fields, self.zone)
        return None

    def read(self, text: str) -> int:
        return self._read_text(text)

    def _instant(self, text: str) -> int:
        try:
            for reader in self._readers:
                if (instant := reader.read(text)) is not None:
                    return instant
        except Impossible as reason:
            raise FourleafError(f"not a valid date in the format {self.source!r}: {reason}", value=text) from None
        example = self.write(self.zone.instant(_EXAMPLE))
        raise Misshapen(f"not a date in the format {self.source!r}, such as {example}", value=text)

    def write(self, value: int) -> str:
        return self._writer.write(value)

    def read_ordinary(self, strings: pl.Series) -> pl.Series:
        many = self._repeats and len(strings) > _WORTH_DEDUPLICATING
        return on_distinct(strings, self._dates) if many else self._dates(strings)

    def _dates(self, strings: pl.Series) -> pl.Series:
        instants = nulls(strings, pl.Int64)
        for reader in self._readers:
            instants = filled(strings, instants, reader.read_column)
        return instants.cast(DATE)

    def write_ordinary(self, series: pl.Series) -> pl.Series:
        return self._writer.write_column(series.to_physical())

    def well_formed(self, strings: pl.Series) -> pl.Series:
        shapes = "|".join(reader.syntax.expression for reader in self._readers)
        return where(strings.str.contains(f"^(?:{shapes})$"), strings)

    def read_exactly(self, text: str) -> int:
        """As `read`, for text that is just what the format would write."""
        instant = self.read(text)
        if (written := self.write(instant)) != text:
            raise FourleafError(f"not exactly in the format {self.source!r}, which gives {written}", value=text)
        return instant

    def parse_exactly_or_null(self, strings: pl.Series) -> pl.Series:
        """`read_exactly` for every row, with null where it refuses."""
        dates = self.parse_or_null(strings)
        return where(self.format_column(dates) == strings, dates)

    @cached_property
    def _readers(self) -> list[DateReader]:
        return list(map(DateReader, self._read))
