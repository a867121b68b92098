"""Variants, and JSON as their text."""

from __future__ import annotations

import json
import math
import re
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any, NoReturn

from fourleaf.ctl.functions.arguments import given, nested_too_deeply
from fourleaf.ctl.functions.characters import whole
from fourleaf.ctl.functions.registry import Body, CallSite, find, function
from fourleaf.ctl.types import DECIMAL, STRING
from fourleaf.errors import FourleafError
from fourleaf.values import variant
from fourleaf.values.record import Record
from fourleaf.values.variant_json import json_of

_LONG_DIGITS = 20  # with a sign


@function("string getType(variant value)", example=('getType(parseJson("[1]"))', "list"))
def get_type(value: Any) -> str:
    """The name of the type that a variant holds, such as "integer", "map" or "null"."""
    return variant.type_name(value)


def whole_number(text: str) -> int | Decimal:
    if len(text) > _LONG_DIGITS or not -(2**63) <= (value := int(text)) < 2**63:
        return Decimal(text)
    return value if -(2**31) <= value < 2**31 else variant.Long(value)


def _fractional(text: str) -> float:
    if math.isinf(value := float(text)):
        raise FourleafError("a number in the JSON is too large", value=text)
    return value


def _long_or_decimal(text: str) -> int | Decimal:
    return variant.Long(value) if isinstance(value := whole_number(text), int) else value


def _refuse(word: str) -> NoReturn:
    raise FourleafError(f"this is not valid JSON: {word} is not a value")


_AS_VARIANTS = json.JSONDecoder(parse_int=whole_number, parse_float=_fractional)
NUMBERS_AS_TEXT = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_refuse)


def decoded(text: str, decoder: json.JSONDecoder) -> Any:
    try:
        return decoder.decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise FourleafError(f"this is not valid JSON at {place}: {error.msg.lower()}", value=text) from None
    except RecursionError:
        raise FourleafError("the JSON is nested too deeply") from None


@function("variant parseJson(string json)", example=("""parseJson('{"sizes": [1, 2.5]}')["sizes"][1]""", "2.5"))
def parse_json(text: str | None) -> Any:
    """The maps, lists and values that a JSON text describes. A whole number becomes an integer, a long or a decimal,
    whichever holds it, and any other a number. Null for null."""
    return None if text is None else decoded(text, _AS_VARIANTS)


@function(
    "variant parseJson(string json, boolean normalize)",
    example=('getType(parseJson("2.50", true))', "decimal"),
    per_site=True,
)
def parse_json_normalized(site: CallSite) -> Body:
    """With `normalize`, a long stands in place of an integer, and a decimal in place of a finite number."""
    to_decimal = find("str2decimal")[0].bind(CallSite((STRING,), DECIMAL, {}, site.host))
    normalizing = json.JSONDecoder(parse_int=_long_or_decimal, parse_float=to_decimal)

    def parse(text: str | None, normalize: bool | None) -> Any:
        decoder = normalizing if given(normalize, "the second argument of parseJson") else _AS_VARIANTS
        return None if text is None else decoded(text, decoder)

    return parse


@function("string writeJson(variant value)", example=('writeJson({"sizes" -> [1, 2]})', '{"sizes":[1,2]}'))
def write_json(value: Any) -> str | None:
    """The value as JSON. Dates are written in ISO 8601 in UTC, bytes in Base64 and records as objects. Null stays
    null."""
    try:
        return None if value is None else json_of(value)
    except RecursionError:
        raise nested_too_deeply() from None


@function("string escapeJson(string text)", example=(r"""escapeJson('6" nail')""", r"6\" nail"))
def escape_json(text: str | None) -> str | None:
    """The text as it stands between the quotes of a JSON string. Null for null."""
    return text and encode_basestring(text)[1:-1]


@function("string unescapeJson(string text)", example=(r"""unescapeJson('6\" nail')""", '6" nail'))
def unescape_json(text: str | None) -> str | None:
    """The reverse of `escapeJson`. A backslash that starts none of JSON's escapes fails."""
    try:
        return text and whole(re.sub(r"(?s)\\(?:u.{4}|.?)", lambda escape: json.loads(f'"{escape[0]}"'), text))
    except json.JSONDecodeError:
        raise FourleafError("a backslash starts none of JSON's escapes", value=text) from None


@function("variant record2map(record fields)", example=('record2map($in.0)["age"]', "36"))
def record_to_map(record: Record | None) -> dict[str, Any] | None:
    """A map from the names of the record's fields to their values. Null for null."""
    return None if record is None else variant.as_map(record.copy())
