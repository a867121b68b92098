"""Removing, swapping and normalising characters."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, get_args

from fourleaf.ctl.columns.call import Column, ColumnCall
from fourleaf.ctl.functions.arguments import given
from fourleaf.ctl.functions.characters import require_settled_characters, unless_ascii
from fourleaf.ctl.functions.printing import INVISIBLE
from fourleaf.ctl.functions.registry import function
from fourleaf.errors import FourleafError
from fourleaf.values.text import BLANKS

NormalForm = Literal["NFC", "NFD", "NFKC", "NFKD"]

# From the first digit to the last. A point after a letter ends an abbreviation, as in "Rs.100".
_AMOUNT = (
    r"(?P<digits>(?:(?<![^\W\d])[.,])?[0-9](?:[^0-9]*+[0-9])*?)"
    r"(?:(?P<exponent>[eE][-+]?[0-9]+)|(?P<no_cents>[.,][-\u2013\u2014]+))?(?=[^0-9]*+\Z)"
)

_WITHOUT_BLANKS = dict.fromkeys(map(ord, BLANKS))
_ACCENTS = r"[\u0300-\u036f]+"
_WITHOUT_ACCENTS = dict.fromkeys(range(0x300, 0x370))


def without_accents(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFD", text).translate(_WITHOUT_ACCENTS)


def _without(call: ColumnCall, text: Column, pattern: str) -> Column:
    return call.result(text.expr.str.replace_all(pattern, ""), nullable=text.nullable)


@function("string removeBlankSpace(string text)", example=('removeBlankSpace("602 123 456")', "602123456"))
def remove_blank_space(text: str | None) -> str | None:
    """The text without any of its spaces, tabs and line ends. No-break spaces stay."""
    return text and text.translate(_WITHOUT_BLANKS)


@remove_blank_space.columns
def _(call: ColumnCall, text: Column) -> Column:
    return _without(call, text, f"[{BLANKS}]+")


@function("string removeDiacritic(string text)", example=('removeDiacritic("Žofie Müller")', "Zofie Muller"))
def remove_diacritic(text: str | None) -> str | None:
    """The text with the accents taken off its letters. Letters of their own, such as ł and ø, stay. The result is in
    the normal form NFD."""
    return text and without_accents(text)


@remove_diacritic.columns
def _(call: ColumnCall, text: Column) -> Column:
    require_settled_characters(call, text)
    bare = unless_ascii(text.expr).str.normalize("NFD").str.replace_all(_ACCENTS, "")
    return call.result(bare.fill_null(text.expr), nullable=text.nullable)


@function("string removeNonAscii(string text)", example=('removeNonAscii("5 €!")', "5 !"))
def remove_non_ascii(text: str | None) -> str | None:
    """The text with only its ASCII characters."""
    return text and text.encode("ascii", "ignore").decode()


@remove_non_ascii.columns
def _(call: ColumnCall, text: Column) -> Column:
    return _without(call, text, r"[^\x00-\x7f]+")


@function("string removeNonPrintable(string text)", example=(r'removeNonPrintable("a\tb c")', "ab c"))
def remove_non_printable(text: str | None) -> str | None:
    """The text without control, formatting, private-use and unassigned characters. Tabs and line ends go too."""
    if text is None or text.isprintable():
        return text
    return "".join([character for character in text if unicodedata.category(character)[0] != "C"])


@remove_non_printable.columns
def _(call: ColumnCall, text: Column) -> Column:
    require_settled_characters(call, text)
    return _without(call, text, r"\p{C}+")


_KEPT: dict[tuple[bool, bool], tuple[Callable[[str], bool], str]] = {
    (True, True): (lambda character: character.isalpha() or character.isdecimal(), r"\p{L}\p{Nd}"),
    (True, False): (str.isalpha, r"\p{L}"),
    (False, True): (str.isdecimal, r"\p{Nd}"),
}


@function(
    "string getAlphanumericChars(string text)",
    "string getAlphanumericChars(string text, boolean letters, boolean digits)",
    example=('getAlphanumericChars("Tel. 12-34", false, true)', "1234"),
)
def get_alphanumeric_chars(text: str | None, letters: bool | None = True, digits: bool | None = True) -> str | None:
    """Only the letters and digits of the text, or only one kind. Asking for neither leaves the text as it is."""
    kinds = given(letters, "the choice of letters"), given(digits, "the choice of digits")
    return "".join(filter(_KEPT[kinds][0], text)) if text and kinds in _KEPT else text


@get_alphanumeric_chars.columns
def _(call: ColumnCall, text: Column, *choices: Column) -> Column | None:
    kinds = (choices[0].value, choices[1].value) if choices else (True, True)
    if kinds not in _KEPT:
        return None
    require_settled_characters(call, text)
    return _without(call, text, f"[^{_KEPT[kinds][1]}]+")


@function("boolean isAscii(string text)", example=('isAscii("café")', "false"))
def is_ascii(text: str | None) -> bool:
    """Whether the text has only ASCII characters. True for null."""
    return text is None or text.isascii()


@is_ascii.columns
def _(call: ColumnCall, text: Column) -> Column:
    return call.result((text.expr.str.len_bytes() == text.expr.str.len_chars()).fill_null(True), nullable=False)


@lru_cache(maxsize=256)
def _swaps(old: str, new: str) -> dict[int, str | None]:
    """Where a character is listed twice, its first place counts."""
    return {ord(character): new[place : place + 1] or None for place, character in reversed(list(enumerate(old)))}


@function(
    "string translate(string text, string characters, string replacements)",
    example=('translate("1.234,50", ",.", ".")', "1234.50"),
)
def translate(text: str | None, old: str | None, new: str | None) -> str | None:
    """The text with each of `characters` swapped for the one in the same place of `replacements`, or dropped if that
    is shorter."""
    swaps = _swaps(given(old, "the characters to translate"), given(new, "the replacements of translate"))
    return text and text.translate(swaps)


@translate.columns
def _(call: ColumnCall, text: Column, old: Column, new: Column) -> Column | None:
    if not old.value or new.value is None:
        return None
    swaps = _swaps(old.value, new.value)
    swapped = text.expr.str.replace_many(list(map(chr, swaps)), [swap or "" for swap in swaps.values()])
    return call.result(swapped, nullable=text.nullable)


@function("string normalizeWhitespaces(string text)", example=(r'normalizeWhitespaces(" a \t b ")', "a b"))
def normalize_whitespaces(text: str | None) -> str | None:
    """The text with one space for each run of spaces and control characters, and none at either end."""
    return text and re.sub(f"[{INVISIBLE}]+", " ", text).strip(" ")


@normalize_whitespaces.columns
def _(call: ColumnCall, text: Column) -> Column:
    return call.result(text.expr.str.replace_all(f"[{INVISIBLE}]+", " ").str.strip_chars(" "), nullable=text.nullable)


@function("string normalizeDecimal(string text)", example=('normalizeDecimal("-1 234,50 €")', "-1234.50"))
def normalize_decimal(text: str | None) -> str | None:
    """Only the digits of a number and its minus sign, with a point for its last comma or point. So "1,000" is one,
    not a thousand. An exponent stays, "5,-" is five, and brackets are no sign."""
    if not text or not (found := re.search(_AMOUNT, text)):
        return text and ""
    sign = "-" if re.search("[-−]", text[: found.start()] + text[found.end() :]) else ""
    number = re.sub(r"[^0-9.,]", "", found["digits"]).replace(",", ".")
    units, point, fraction = (number, "", "") if found["no_cents"] else number.rpartition(".")
    return sign + units.replace(".", "") + point + fraction + (found["exponent"] or "")


def _normal_form(name: str | None) -> NormalForm:
    forms: dict[str, NormalForm] = {form: form for form in get_args(NormalForm)}
    if (form := forms.get(given(name, "the normalization form").upper())) is None:
        raise FourleafError(f"unknown normalization form {name!r}; use one of {', '.join(forms)}")
    return form


@function("string unicodeNormalize(string text, string form)", example=('unicodeNormalize("ﬁn²", "NFKC")', "fin2"))
def unicode_normalize(text: str | None, form: str | None) -> str | None:
    """The text in one of Unicode's normal forms: NFC, NFD, NFKC or NFKD."""
    normal = _normal_form(form)
    return text and unicodedata.normalize(normal, text)


@unicode_normalize.columns
def _(call: ColumnCall, text: Column, form: Column) -> Column | None:
    if (form.value or "").upper() not in get_args(NormalForm):
        return None
    require_settled_characters(call, text)
    return call.result(text.expr.str.normalize(_normal_form(form.value)), nullable=text.nullable)


@function("boolean isUnicodeNormalized(string text, string form)", example=('isUnicodeNormalized("é", "NFD")', "false"))
def is_unicode_normalized(text: str | None, form: str | None) -> bool:
    """Whether the text is already in a normal form: NFC, NFD, NFKC or NFKD. True for null."""
    return unicodedata.is_normalized(_normal_form(form), text or "")
