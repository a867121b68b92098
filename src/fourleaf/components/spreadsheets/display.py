"""Numbers and dates as a spreadsheet displays them under a number format, with English marks and names."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from fourleaf.components.spreadsheets.cells import LAST_SERIAL, SHIFT_1904

BUILT_IN_FORMATS = {
    **dict(enumerate(["General", "0", "0.00", "#,##0", "#,##0.00", "$#,##0_);($#,##0)", "$#,##0_);($#,##0)"])),
    **dict.fromkeys((7, 8), "$#,##0.00_);($#,##0.00)"),
    **dict(enumerate(["0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??", "m/d/yy", "d-mmm-yy", "d-mmm", "mmm-yy"], 9)),
    **dict(enumerate(["h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss", "m/d/yy h:mm"], 18)),
    **dict.fromkeys((*range(27, 32), 36, *range(50, 59)), "yyyy/m/d"),  # East Asian dates
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    **dict.fromkeys((37, 38), "#,##0_);(#,##0)"),
    **dict.fromkeys((39, 40), "#,##0.00_);(#,##0.00)"),
    **dict(enumerate(['#,##0;(#,##0);"-"', '$#,##0;$(#,##0);$"-"'], 41)),
    **dict(enumerate(['#,##0.00;(#,##0.00);"-"', '$#,##0.00;$(#,##0.00);$"-"'], 43)),
    **dict(enumerate(["mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0", "@"], 45)),
}

_TOKEN = re.compile(r'"[^"]*"?|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|\[(?:h+|m+|s+)\]|am/pm|a/p")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?[0-9]+\.?[0-9]*)\]")
_TESTS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "=": "eq", "<>": "ne"}
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DIGIT = ("0", "#", "?")
_EXACT = Context(prec=800, rounding=ROUND_HALF_UP)

Token = tuple[str, str]  # its meaning, which is "" for literal text, and its text


@dataclass(frozen=True)
class _Section:
    tokens: tuple[Token, ...]
    condition: tuple[str, float] | None

    @property
    def is_date(self) -> bool:
        """Letters beside a number's digits are a unit that was not put in quotes, as in `0.00 USD`."""
        codes = [code for code, _ in self.tokens if code in _DIGIT or _DATE_PART.fullmatch(code)]
        return bool(codes) and codes[0] not in _DIGIT and "#" not in codes


def is_date_format(format: str) -> bool:
    return _sections(format)[0].is_date


def general(number: float) -> str:
    """All the 15 digits that a spreadsheet works with, whatever the width of the column."""
    if number.is_integer() and abs(number) < 2**53:
        return str(int(number))
    rounded = Decimal(f"{number:.15g}")
    return f"{rounded:f}" if -10 < rounded.adjusted() < 21 else f"{number:.15G}"


def displayed(number: float, format: str, is_1904: bool = False) -> str:
    """Without the spaces that only align it."""
    section, signed = _section_for(number, _sections(format))
    if section.is_date:
        in_range = 0 <= number < LAST_SERIAL - SHIFT_1904 * is_1904
        return _date(number, section.tokens, is_1904).strip() if in_range else general(number)
    text = _number(Decimal(f"{abs(number):.15g}"), list(section.tokens)).strip()
    return f"-{text}" if signed and number < 0 and re.search("[1-9]", text) else text


@lru_cache(maxsize=1024)
def _sections(format: str) -> list[_Section]:
    sections: list[_Section] = []
    tokens: list[Token] = []
    condition = None
    for text in [*_TOKEN.findall(format or "General"), ";"]:
        code = text.lower()
        if text == ";":
            sections.append(_Section(tuple(tokens), condition))
            tokens, condition = [], None
        elif match := _CONDITION.fullmatch(text):
            condition = _TESTS[match[1]], float(match[2])
        elif text.startswith("[$"):
            tokens.append(("", text[2:-1].partition("-")[0]))
        elif text[0] in '"\\':
            tokens.append(("", text[1:].removesuffix('"') if text[0] == '"' else text[1:]))
        elif text[0] not in "_*[" or _DATE_PART.fullmatch(code):
            tokens.append(("general" if text == "@" else code, text))
    return sections


def _section_for(number: float, sections: list[_Section]) -> tuple[_Section, bool]:
    """The section that applies, and whether it leaves the minus sign to be added."""
    sections = [one for one in sections[:3] if ("general", "@") not in one.tokens] or sections[:1]
    if any(one.condition for one in sections):
        for one in sections:
            if not one.condition or getattr(operator, one.condition[0])(number, one.condition[1]):
                return one, one.condition != ("lt", 0)
        return _sections("General")[0], True
    place = 1 if number < 0 else 2 if number == 0 else 0
    return (sections[place], False) if place < len(sections) else (sections[0], True)


def _date(serial: float, tokens: tuple[Token, ...], is_1904: bool) -> str:
    codes = [code for code, _ in tokens]
    places = min(codes.count("0"), 3)
    milliseconds = int(round(round(serial * 86_400_000) + 0.1, places - 3))
    start = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 31 if serial < 60 else 30)
    moment = start + min(timedelta(milliseconds=milliseconds), datetime.max - start)
    parts = [code.strip("[]")[0] for code in codes if _DATE_PART.fullmatch(code)]
    hour = (moment.hour % 12 or 12) if "a" in parts else moment.hour
    fraction = iter(f"{milliseconds % 1000:03}")
    texts, seen = [], 0
    for code, text in tokens:
        if code == "0":
            text = next(fraction, "0")
        elif _DATE_PART.fullmatch(code):
            size, letter = len(code), parts[seen]
            is_minute = (seen and parts[seen - 1] == "h") or parts[seen + 1 : seen + 2] == ["s"]
            seen += 1
            if code[0] == "[":
                text = f"{milliseconds // {'h': 3_600_000, 'm': 60_000, 's': 1000}[letter]:0{size - 2}}"
            elif letter == "a":
                text = (code.upper() if size > 3 else text).split("/")[moment.hour >= 12]
            elif letter == "y":
                text = str(moment.year)[-2 if size < 3 else 0 :]
            elif letter in "md" and size > 2:
                name = _MONTHS[moment.month - 1] if letter == "m" else _WEEKDAYS[moment.weekday()]
                text = name[0] if code == "mmmmm" else name[:3] if size == 3 else name
            else:
                values = {"m": moment.minute if is_minute else moment.month, "d": moment.day, "h": hour}
                text = f"{values.get(letter, moment.second):0{min(size, 2)}}"
        texts.append(text)
    return "".join(texts)


def _number(value: Decimal, tokens: list[Token]) -> str:
    codes = [code for code, _ in tokens]
    if "general" in codes:
        return "".join(general(float(value)) if code == "general" else text for code, text in tokens)
    value = value.scaleb(2 * codes.count("%"))
    if "/" in codes and (slash := codes.index("/")) and codes[slash - 1] in _DIGIT:
        return _fraction(value, tokens, slash)
    if (mark := next((place for place, code in enumerate(codes) if code in ("e+", "e-")), None)) is None:
        return _decimal(value, tokens)
    point = codes.index(".") if "." in codes[:mark] else mark
    whole, decimals = (sum(code in _DIGIT for code in part) for part in (codes[:point], codes[point:mark]))
    whole = max(whole, 1)
    exponent = value.adjusted() // whole * whole if value else 0
    if _rounded(value.scaleb(-exponent), decimals) >= 10**whole:
        exponent += whole
    sign = "-" if exponent < 0 else "+" if codes[mark] == "e+" else ""
    power = _decimal(Decimal(abs(exponent)), tokens[mark + 1 :])
    return f"{_decimal(value.scaleb(-exponent), tokens[:mark])}{tokens[mark][1][0]}{sign}{power}"


def _rounded(value: Decimal, decimals: int) -> Decimal:
    return _EXACT.quantize(value, Decimal(1).scaleb(-decimals))


def _decimal(value: Decimal, tokens: list[Token]) -> str:
    codes, texts = [code for code, _ in tokens], [text for _, text in tokens]
    if not (slots := [place for place, code in enumerate(codes) if code in _DIGIT]):
        return "".join(texts)
    point = codes.index(".") if "." in codes else len(codes)
    before, after = [slot for slot in slots if slot < point], [slot for slot in slots if slot > point]
    grouped = False
    for place, code in enumerate(codes):
        if code == "," and place > slots[0] and (codes[place - 1] in _DIGIT or not texts[place - 1]):
            texts[place] = ""
            if before and place < before[-1]:
                grouped = True
            else:
                value = value.scaleb(-3)
    whole, _, fraction = f"{_rounded(value, len(after)):f}".partition(".")
    needed = next((len(before) - number for number, slot in enumerate(before) if codes[slot] == "0"), 0)
    whole = whole.lstrip("0").zfill(needed)
    digits = [digit + "," * (grouped and place > 0 and place % 3 == 0) for place, digit in enumerate(reversed(whole))]
    for number, slot in enumerate(reversed(before)):
        texts[slot] = "".join(reversed(digits[number : None if slot == before[0] else number + 1]))
    if not before:
        texts[point] = f"{whole}."
    for number, slot in enumerate(after):
        texts[slot] = fraction[number] if codes[slot] == "0" or fraction[number:].strip("0") else ""
    return "".join(texts)


def _fraction(value: Decimal, tokens: list[Token], slash: int) -> str:
    start, end = slash, slash + 1
    while start and tokens[start - 1][0] in _DIGIT:
        start -= 1
    while end < len(tokens) and (tokens[end][0] in _DIGIT or tokens[end][0].isdecimal()):
        end += 1
    below = "".join(text for _, text in tokens[slash + 1 : end]) or "?"
    fixed = int(below) if below.isdecimal() else 0
    denominator = fixed or Fraction(value).limit_denominator(10 ** len(below) - 1).denominator
    whole, numerator = 0, int(_rounded(value * denominator, 0))
    if any(code in _DIGIT for code, _ in tokens[:start]):
        whole, numerator = divmod(numerator, denominator)
    part = f"{numerator}/{denominator}" if numerator else "" if whole else "0"
    return _decimal(Decimal(whole), tokens[:start]) + part + "".join(text for _, text in tokens[end:])
