"""The field that holds a column of texts. A type is chosen only if every value fits it, and in one way only."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import polars as pl

from fourleaf.model.metadata import Field, FieldType
from fourleaf.model.settings import Defaults
from fourleaf.values.frames import MAX_DIGITS
from fourleaf.values.text import BLANKS, read_column
from fourleaf.values.vectors import span

NULL_MARKERS = ("NULL", "null", "NA", "N/A", "n/a", "#N/A", "None", "NaN", "nan", "\\N", "-")
_IP_ADDRESS = re.compile(r"\.".join(["(?:1?[0-9]{1,2}|2[0-4][0-9]|25[0-5])"] * 4))  # not German thousands
_USUAL_DIGITS = 18  # of a decimal, so that the next file may hold larger values
_MOST_EXACT_PLACES = 9  # values with more were printed from doubles
_DOUBLE_DIGITS = 17
_FIRST_FEW = 5  # values that suggest readings: the very first may be the odd one
_FEW, _MOST_REFUSED = 0.02, 10_000
_MOST_REMEMBERED = 20_000
_WHOLE = "(?:0|[1-9][0-9]*)"  # a leading zero or plus sign marks a code
_AFFIXES = re.compile(r"-?([$€£¥]?)[-0-9.,' \xa0\u202f]*[0-9]( ?[$€£%]|)")
# The locale, its decimal mark, and what groups its digits.
_STYLES = (("en.US", ".", ","), ("de.DE", ",", r"\."), ("fr.FR", ",", "[ \xa0]"), ("de.CH", ".", "'"))
_DAYS = {
    None: ("yyyy-MM-dd", "yyyy/MM/dd", "yyyy.MM.dd", "d MMM yyyy", "dd-MMM-yyyy", "MMM d, yyyy"),
    "day": ("dd/MM/yyyy", "dd.MM.yyyy", "dd-MM-yyyy", "d. M. yyyy"),
    "month": ("MM/dd/yyyy", "MM.dd.yyyy", "MM-dd-yyyy"),
}
_CLOCKS = ("HH:mm", "HH:mm:ss", "HH:mm:ss.SSS")
_TIMES = (
    "",
    *map("".join, product((" ", "'T'"), _CLOCKS, ("", "XXX"))),
    " h:mm a",
    " h:mm:ss a",
)
_LETTERS = {
    "yyyy": "[12][0-9]{3}|9999",
    "MMM": "[A-Za-z]{3,9}",
    "SSS": "[0-9]{1,3}",
    "XXX": "Z|[-+][0-9]{2}:[0-9]{2}",
    "a": "[AaPp][Mm]",
    "'T'": "T",
    ".": r"\.",
}
_SHORT_DATE = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2}")


@dataclass(frozen=True)
class _Reading:
    """One way to read a column."""

    field: Field
    shape: str  # a regular expression that is stricter than the field's parser, which cuts off and drops zeros
    point: str = ""  # of a number
    order: str | None = None  # of a date


def looks_typed(text: str) -> bool:
    """Whether a text could be a number, a date or a truth value."""
    return any(_readings(text.strip(BLANKS)))


def decimal_field(name: str, places: int, length: int = MAX_DIGITS) -> Field:
    field = Field(name, FieldType.DECIMAL, length=length, scale=places)
    # Past six places, small values would be written as 0E-10.
    return replace(field, format="0." + "0" * places, locale="en.US") if places > 6 else field


class Evidence:
    """What the values of a column have shown so far."""

    def __init__(self, name: str, defaults: Defaults, *, tolerant: bool = False) -> None:
        """If `tolerant`, a type may do although a few values do not fit, provided that it refuses them."""
        self.name, self._defaults, self._tolerant = name, defaults, tolerant
        self._refused: Counter[_Reading] = Counter()
        self._readings: list[_Reading] | None = None  # None until there is a value
        self._markers: set[str] = set()
        self._digits = dict.fromkeys(".,", (0, 0, 0))  # by decimal mark: the most before it, after it, and in all
        self._fitting = pl.Series(dtype=pl.String)  # values that every reading has taken: dates come again and again
        self._count = 0
        self._note: str | None = None

    @property
    def is_text(self) -> bool:
        """No further value can change the result."""
        return self._readings == []

    @property
    def has_decimal_commas(self) -> bool:
        return {one.point for one in self._readings or ()} == {","}

    def add(self, texts: pl.Series) -> None:
        if self.is_text:
            return
        texts = texts.drop_nulls()
        if not self._add_plain_numbers(texts):
            self._add_any(texts)

    def _add_plain_numbers(self, texts: pl.Series) -> bool:
        """If the texts are all numbers of a shape that every reading takes, only their digits are news."""
        if not self._readings or not all(one.point and re.fullmatch(one.shape, "1") for one in self._readings):
            return False
        points = {one.point for one in self._readings}
        if texts.str.contains(self._shape_so_far(points)).all():
            self._count += len(texts)
            return True
        fraction = r"(?:\.[0-9]+)?" * (points == {"."})
        if not texts.str.contains(f"^-?{_WHOLE}{fraction}$").all():
            return False
        self._count += len(texts)
        if not fraction:
            texts = texts.gather([texts.str.strip_prefix("-").str.len_bytes().arg_max() or 0])
        for point in points:
            self._note_digits(texts, point)
        return True

    def _shape_so_far(self, points: set[str]) -> str:
        """Of plain numbers that have no more digits than earlier ones, and no more than a double holds."""
        before, after, _ = map(min, zip(*(self._digits[point] for point in points), strict=True))
        after = min(after, _DOUBLE_DIGITS - 1) * (points == {"."})
        before = min(before, _DOUBLE_DIGITS - after)
        fraction = rf"(?:\.[0-9]{{1,{after}}})?" * bool(after)
        return f"^-?(?:0|[1-9][0-9]{{0,{before - 1}}}){fraction}$" if before else r"[^\s\S]"

    def _note_digits(self, texts: pl.Series, point: str) -> None:
        before, after, in_all = map(max, zip(_most_digits(texts, point), self._digits[point], strict=True))
        self._digits[point] = before, after, in_all

    def _values(self, texts: pl.Series) -> pl.Series:
        """Without blanks around them, and without those that stand for null."""
        texts = texts.str.strip_chars(BLANKS)
        is_marker = texts.is_in(["", *NULL_MARKERS])
        self._markers.update(texts.filter(is_marker).unique())
        return texts.filter(~is_marker)

    def _add_any(self, texts: pl.Series) -> None:
        distinct = texts.unique(maintain_order=True)
        if not (values := self._values(distinct)).equals(distinct):
            texts, distinct = self._values(texts), values.unique(maintain_order=True)
        if texts.is_empty():
            return
        if self._readings is None:
            self._readings = list(dict.fromkeys(one for text in texts[:_FIRST_FEW] for one in _readings(text)))
            if _SHORT_DATE.fullmatch(texts[0]):
                self._note = f"{texts[0]!r} may be a date, but its year has two digits: set a date format with yy"
        self._count += len(texts)
        distinct = distinct.filter(~distinct.is_in(self._fitting.implode()))
        misfits = {reading: self._misfits(distinct, reading) for reading in self._readings}
        counts = {one: int(texts.is_in(found.implode()).sum()) for one, found in misfits.items() if len(found)}
        self._refused.update(counts)
        self._readings = [one for one, found in misfits.items() if one not in counts or self._may_refuse(found, one)]
        if not counts and len(self._fitting) + len(distinct) <= _MOST_REMEMBERED:
            self._fitting = pl.concat([self._fitting, distinct.shrink_to_fit()])
        if counts and len(counts) == len(misfits) and not self._note:
            nearest = min(counts, key=counts.__getitem__)
            if counts[nearest] * 2 < self._count:
                kind = "numbers" if nearest.point else f"{nearest.field.type}s"
                self._note = f"most of its values are {kind}, but {misfits[nearest][0][:40]!r} is not like them"
        for point in {reading.point for reading in self._readings} - {""}:
            unread = min((misfits[one] for one in self._readings if one.point == point), key=len)
            self._note_digits(distinct.filter(~distinct.is_in(unread.implode())) if len(unread) else distinct, point)

    def verdict(self, order: str | None = None, *, commas_likely: bool = False) -> tuple[Field, str | None]:
        """The field and, if there is something to say of it, a remark to follow its name.

        `order` is "day" or "month": which comes first in dates.
        `commas_likely`: the file is of a kind in which a point may well separate thousands.
        """
        fewest = min((self._refused[one] for one in self._readings or ()), default=0)
        is_few = fewest <= max(self._count * _FEW, self._count >= 5)
        readings = [one for one in self._readings or () if self._refused[one] == fewest and is_few]
        text = Field(self.name)
        if not readings:
            return text, self._note and f"is text, as {self._note}"
        best = next((one for one in readings if order and one.order == order), readings[0])
        if len({one.order for one in readings}) > 1 and not order:
            formats = " or ".join(f'"{one.field.format}"' for one in readings)
            return (
                text,
                f"is text, as its dates could be day-first or month-first: make it a date with the format {formats}",
            )
        is_plain = not best.field.format and not commas_likely
        if len({self._digits[one.point][1] for one in readings if one.point}) > 1 and not is_plain:
            advice = 'make it a decimal with the locale "en.US" or "de.DE"'
            return text, f"is text, as the mark in its numbers could separate thousands or decimals: {advice}"
        field = self._sized(best) if best.point else best.field
        if field is None:
            return text, None
        return replace(field, name=self.name, null_values=("", *sorted(self._markers - {""}))), (
            f"is a {field.type} that refuses {fewest:,} of {self._count:,} values, as {self._note}" if fewest else None
        )

    def _may_refuse(self, misfits: pl.Series, reading: _Reading) -> bool:
        if not self._tolerant or self._refused[reading] > _MOST_REFUSED:
            return False
        return len(read_column(misfits, reading.field, self._defaults)[1]) == len(misfits)

    def _misfits(self, texts: pl.Series, reading: _Reading) -> pl.Series:
        fits = texts.str.contains(f"^(?:{reading.shape})$")
        misshapen, shaped = texts.filter(~fits), texts.filter(fits)
        if (len(misshapen) and not self._tolerant) or not reading.field.format:
            return misshapen
        if reading.point:  # a number with nothing to interpret needs no trial
            shaped = shaped.filter(shaped.str.contains(f"[^-0-9{reading.point}]"))
        errors = read_column(shaped, reading.field, self._defaults)[1]
        return pl.concat([misshapen, shaped.gather([error.row or 0 for error in errors])])

    def _sized(self, reading: _Reading) -> Field | None:
        field, (before, places, in_all) = reading.field, self._digits[reading.point]
        pattern = field.format and field.format.replace("0.#", "0" + "." * bool(places) + "0" * places)
        places += 2 * (field.format or "").endswith("%")
        if field.type is FieldType.NUMBER or (places > _MOST_EXACT_PLACES and in_all <= _DOUBLE_DIGITS):
            return replace(field, type=FieldType.NUMBER, format=pattern) if in_all <= _DOUBLE_DIGITS else None
        if not places:  # longer ones are identifiers
            return Field("", FieldType.LONG, format=pattern, locale=field.locale) if before <= _USUAL_DIGITS else None
        sized = decimal_field("", places, max(before + places, _USUAL_DIGITS))
        sized = replace(sized, format=pattern, locale=field.locale) if pattern else sized
        return sized if before + places <= MAX_DIGITS else None


def _most_digits(texts: pl.Series, point: str) -> tuple[int, int, int]:
    """Before the point, after it, and in all. The last is counted only where a double might not hold them."""
    if texts.str.contains(f"[^-0-9{point}]").any():
        texts = texts.str.replace_all(f"[eE].*|[^0-9{point}]", "")
    texts = texts.str.strip_prefix("-")
    sizes, marks = texts.str.len_bytes(), texts.str.find(point, literal=True)
    significant = texts.filter(sizes > _DOUBLE_DIGITS).str.strip_chars_start(f"0{point}")
    in_all = significant.str.len_bytes() - significant.str.contains(point, literal=True).cast(pl.UInt32)
    return span(marks.fill_null(sizes))[1], span(sizes - marks - 1)[1], span(in_all)[1]


def _readings(first: str) -> Iterator[_Reading]:
    """Those that a column with this value may have, the plainest first."""
    if len(first) > 80:
        return
    yield from (reading for reading in (*_truths(), *_numbers(first)) if re.fullmatch(reading.shape, first))
    yield from _dates(first)


def _truths() -> Iterator[_Reading]:
    yield _Reading(Field("", FieldType.BOOLEAN), "true|false|TRUE|FALSE")
    true, false = "true|True|TRUE", "false|False|FALSE"
    yield _Reading(Field("", FieldType.BOOLEAN, format=f"/{true}/{false}/"), f"{true}|{false}")


def _numbers(first: str) -> Iterator[_Reading]:
    wide = Field("", FieldType.DECIMAL, length=MAX_DIGITS, scale=0)
    yield _Reading(wide, rf"-?(?:{_WHOLE}(?:\.[0-9]+)?|\.[0-9]+)", ".")
    # 12E3 is as likely a code, so an exponent needs a point before it or a sign.
    exponent = rf"-?{_WHOLE}(?:\.[0-9]+(?:[eE][-+]?[0-9]{{1,2}})?|[eE][-+][0-9]{{1,2}})?"
    yield _Reading(Field("", FieldType.NUMBER), exponent, ".")
    if _IP_ADDRESS.fullmatch(first) or not (affixes := _AFFIXES.fullmatch(first)):
        return
    prefix, suffix = affixes.groups()
    for (locale, point, group), is_grouped in product(_STYLES, (False, True)):
        if is_grouped or (locale == "de.DE" or (locale == "en.US" and (prefix or suffix))):
            whole = f"(?:{_WHOLE}|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)" if is_grouped else _WHOLE
            if is_grouped and locale == "fr.FR":  # 602 123 456 is a telephone number
                whole = f"(?:{_WHOLE}|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+,[0-9]+)"
            shape = f"-?{'[$]' if prefix == '$' else prefix}{whole}(?:[{point}][0-9]+)?{suffix.replace('$', '[$]')}"
            pattern = f"{prefix}{'#,##' * is_grouped}0.#{suffix}"
            yield _Reading(replace(wide, format=pattern, locale=locale), shape, point)


def _dates(first: str) -> Iterator[_Reading]:
    for order, days in _DAYS.items():
        begun = (day for day in days if re.match(_date_shape(day), first))
        for pattern in map("".join, product(begun, _TIMES)):
            if re.fullmatch(shape := _date_shape(pattern), first):
                locale = "en.US" if "MMM" in pattern or "a" in pattern else None
                yield _Reading(Field("", FieldType.DATE, format=pattern, locale=locale), shape, order=order)


@cache
def _date_shape(pattern: str) -> str:
    return re.sub(r"'T'|\.|([A-Za-z])\1*", lambda one: f"(?:{_LETTERS.get(one[0], '[0-9]{1,2}')})", pattern)
