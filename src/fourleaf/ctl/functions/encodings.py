"""Bytes to text and back, and digests."""

from __future__ import annotations

import binascii
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE, BOM_UTF32_LE
from decimal import Decimal
from functools import partial
from typing import Any

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall
from fourleaf.ctl.functions.arguments import given
from fourleaf.ctl.functions.registry import Body, CallSite, function
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType
from fourleaf.values import numeric
from fourleaf.values.charsets import codec_of, encoded
from fourleaf.values.frames import whole_characters

_BASE64_LINE = 76
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?")
_HEX = "(?:[0-9A-Fa-f]{2})*"
_PACKED = re.compile(r"((?:[0-9]{2})*[0-9])([a-f])")
_BYTE_ORDER_MARKS = {"utf-16": (BOM_UTF16_BE, BOM_UTF16_LE), "utf-32": (BOM_UTF32_BE, BOM_UTF32_LE)}
_to_long = numeric.converter(Field("", FieldType.LONG))


@function("byte str2byte(string text, string charset)", example=('byte2hex(str2byte("é", "UTF-8"))', "c3a9"))
def text_to_bytes(text: str | None, charset: str | None) -> bytes | None:
    """The bytes of a text in a charset. A character that the charset lacks fails. Null gives null."""
    codec = codec_of(charset := given(charset, "the charset"))
    if text is None:
        return None
    if not text.isascii():
        text = whole_characters(text)
    if codec in _BYTE_ORDER_MARKS:  # Java puts the high byte first, and marks only UTF-16
        return BOM_UTF16_BE * (codec == "utf-16" and text != "") + text.encode(f"{codec}-be")
    return encoded(text, charset)


@text_to_bytes.columns
def _(call: ColumnCall, text: Column, charset: Column) -> Column | None:
    return call.result(text.expr) if charset.value and codec_of(charset.value) == "utf-8" else None


@function("string byte2str(byte bytes, string charset)", example=('byte2str(hex2byte("c3a9"), "UTF-8")', "é"))
def bytes_to_text(data: bytes | None, charset: str | None) -> str | None:
    """The text that bytes encode in a charset. Bytes that are not valid in it fail. Null gives null."""
    codec = codec_of(given(charset, "the charset"))
    if data is None:
        return None
    if codec in _BYTE_ORDER_MARKS and not data.startswith(_BYTE_ORDER_MARKS[codec]):
        codec += "-be"
    try:
        return data.decode(codec)
    except UnicodeDecodeError:
        raise FourleafError(f"the bytes are not valid {charset}", value=data.hex()) from None


@function("string byte2hex(byte bytes, string prefix?)", example=('byte2hex(hex2byte("0AFF"), "%")', "%0a%ff"))
def bytes_to_hex(data: bytes | None, prefix: str | None = None) -> str | None:
    """Two hexadecimal digits for each byte, each pair after the prefix. Null gives null."""
    if data is None:
        return None
    return "".join(f"{prefix}{byte:02x}" for byte in data) if prefix else data.hex()


@bytes_to_hex.columns
def _(call: ColumnCall, data: Column, prefix: Column | None = None) -> Column | None:
    return None if prefix else call.result(data.expr.bin.encode("hex"))


@function("byte hex2byte(string text)", example=('byte2str(hex2byte("4869"), "UTF-8")', "Hi"))
def hex_to_bytes(text: str | None) -> bytes | None:
    """The bytes that pairs of hexadecimal digits stand for. Null gives null."""
    try:
        return None if text is None else binascii.unhexlify(text)
    except ValueError:
        raise FourleafError("not pairs of hexadecimal digits", value=text) from None


@hex_to_bytes.columns
def _(call: ColumnCall, text: Column) -> Column:
    call.suspect(~text.expr.str.contains(f"^{_HEX}$"))
    return call.result(text.expr.str.decode("hex", strict=False))


@function("string byte2base64(byte bytes, boolean wrap?)", example=('byte2base64(hex2byte("4869"))', "SGk="))
def bytes_to_base64(data: bytes | None, wrap: bool | None = True) -> str | None:
    """Bytes in Base64, in lines of 76 characters unless `wrap` is false. Null gives null."""
    if data is None:
        return None
    text = binascii.b2a_base64(data, newline=False).decode()
    return re.sub(f"(.{{{_BASE64_LINE}}})(?=.)", "\\1\n", text) if given(wrap, "wrap") else text


@bytes_to_base64.columns
def _(call: ColumnCall, data: Column, wrap: Column | None = None) -> Column | None:
    if wrap and wrap.value is None:
        return None
    text = data.expr.bin.encode("base64")
    if wrap is None or wrap.value:
        text = text.str.replace_all(f".{{{_BASE64_LINE}}}", "${0}\n").str.strip_suffix("\n")
    return call.result(text)


@function("byte base64byte(string text)", example=('byte2hex(base64byte("SGk="))', "4869"))
def base64_to_bytes(text: str | None) -> bytes | None:
    """The bytes of a text in Base64. White space is ignored, and the padding may be missing. Null gives null."""
    if text is None:
        return None
    if not _BASE64.fullmatch(packed := "".join(text.split())):
        raise FourleafError("not valid Base64", value=text)
    return binascii.a2b_base64(packed + "==")


@function("string bits2str(byte bytes)", example=('bits2str(hex2byte("05"))', "10100000"))
def bytes_to_bits(data: bytes | None) -> str | None:
    """Eight zeros and ones for each byte, the lowest bit first. Null gives null."""
    return None if data is None else "".join(f"{byte:08b}"[::-1] for byte in data)


@function("byte str2bits(string text)", example=('byte2hex(str2bits("101"))', "05"))
def bits_to_bytes(text: str | None) -> bytes | None:
    """The bytes of a text of zeros and ones, the lowest bit first. Null gives null."""
    if text is None:
        return None
    if text.strip("01"):
        raise FourleafError("not only zeros and ones", value=text)
    return int(text[::-1] or "0", 2).to_bytes(-(-len(text) // 8), "little")


@function("byte long2packDecimal(long value)", example=("byte2hex(long2packDecimal(-12L))", "012d"))
def long_to_packed(value: int | None) -> bytes | None:
    """A packed decimal: two digits to a byte, and the sign in the last half byte. Null gives null."""
    if value is None:
        return None
    halves = f"{abs(value)}{'d' if value < 0 else 'c'}"
    return bytes.fromhex("0" * (len(halves) % 2) + halves)


@function("long packDecimal2long(byte bytes)", example=('packDecimal2long(hex2byte("123d"))', "-123"))
def packed_to_long(data: bytes | None) -> int | None:
    """The value of a packed decimal, which ends at its sign. Null gives null."""
    if data is None:
        return None
    if not (parts := _PACKED.match(data.hex())):
        raise FourleafError("not a packed decimal", value=data.hex())
    value: int = _to_long(Decimal("-" * (parts[2] in "bd") + parts[1]))
    return value


def _define_digest(name: str, algorithm: str, title: str, of_abc: str) -> None:
    """`name` gives bytes, or their hexadecimal digits if it ends in HexString."""
    as_text = name.endswith("HexString")

    def bind(site: CallSite) -> Body:
        import hashlib

        start = getattr(hashlib, algorithm)

        def digest(data: str | bytes | None) -> Any:
            if data is None and as_text:
                return None
            data = given(data, "the value to digest")
            if isinstance(data, str):
                data = (data if data.isascii() else whole_characters(data)).encode()
            found = start(data, usedforsecurity=False)
            return found.hexdigest() if as_text else found.digest()

        return digest

    ending = ", in hexadecimal. Null gives null." if as_text else ". Null fails."
    bind.__doc__ = f"The {title} digest of bytes, or of a text in UTF-8{ending}"
    result, shown = ("string", f'{name}("abc")') if as_text else ("byte", f'byte2hex({name}("abc"))')
    signatures = (f"{result} {name}(string text)", f"{result} {name}(byte bytes)")

    @function(*signatures, example=(f"left({shown}, 8)", of_abc), per_site=True)(bind).columns
    def _(call: ColumnCall, data: Column) -> Column:
        if not as_text:
            call.require(data)
        digests = call.in_python(partial(_digests, algorithm), data.expr.cast(pl.Binary).fill_null(b""))
        if not as_text:
            return call.result(digests, nullable=False)
        return call.result(pl.when(data.expr.is_not_null()).then(digests.bin.encode("hex")), nullable=data.nullable)


def _digests(algorithm: str, values: list[bytes]) -> pl.Series:
    import hashlib

    fresh = getattr(hashlib, algorithm)(usedforsecurity=False).copy  # quicker than looking the algorithm up again
    digests = []
    for value in values:
        (state := fresh()).update(value)
        digests.append(state.digest())
    return pl.Series(digests, dtype=pl.Binary)


for _name in ("md5", "md5HexString"):
    _define_digest(_name, "md5", "MD5", "90015098")
for _name in ("sha", "sha1", "sha1HexString"):
    _define_digest(_name, "sha1", "SHA-1", "a9993e36")
for _name in ("sha256", "sha256HexString"):
    _define_digest(_name, "sha256", "SHA-256", "ba7816bf")
