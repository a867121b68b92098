"""XML's names, and the names that JSON's keys go by in mappings."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

_FIRST = (
    "A-Z_a-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02ff\u0370-\u037d\u037f-\u1fff\u2070-\u218f\u2c00-\u2fef"
    "\u3001-\ud7ff\uf900-\ufdcf\ufdf0-\ufffd"
)
XML_NAME = f"[{_FIRST}][{_FIRST}0-9.\u00b7\u0300-\u036f-]*"  # without a prefix
NOT_XML = "\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff"  # the characters that XML 1.0 cannot hold, even escaped

_UNSAFE = re.compile(r"^[0-9.-]|[^A-Za-z0-9_.-]|_(?=x[0-9a-fA-F]{4})")
_ESCAPE = re.compile(r"_x([0-9a-fA-F]{4})")


def _escape(found: re.Match[str]) -> str:
    units = found[0].encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"_x{units[start : start + 4]}" for start in range(0, len(units), 4))


@lru_cache(maxsize=4096)
def encoded(key: str) -> str:
    """The key as an element's name: what a name cannot hold becomes `_x` and four hexadecimal digits."""
    return _UNSAFE.sub(_escape, key) or "UNNAMED"


def decoded(name: str) -> str:
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), name)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def written_name(element: Any) -> str:
    """With the prefix that the document has for its namespace."""
    return f"{element.prefix or ''}:{element.tag.rpartition('}')[2]}".removeprefix(":")


def extract_name(key: str) -> str:
    """JSON_EXTRACT's name for a key. A mapping may give either the key itself or this."""
    return encoded(decoded(key).replace(" ", "_") if key.strip() else "")
