"""Picking a result by a value."""

from __future__ import annotations

from typing import Any

from fourleaf.ctl.functions.arguments import wrong_type
from fourleaf.ctl.functions.printing import printer
from fourleaf.ctl.functions.registry import Body, CallSite, function
from fourleaf.ctl.rows.variants import equal
from fourleaf.ctl.types import STRING, VARIANT


def _picked(value: Any, cases: tuple[Any, ...]) -> Any:
    if value is not None and value != "":
        for wanted, result in zip(cases[::2], cases[1::2], strict=False):
            if equal(value, wanted):
                return result
    return cases[-1] if len(cases) % 2 else None


def _integer(result: Any) -> int:
    if type(result) is not int:
        raise wrong_type("decode", "an integer for each result, as its first is one", result)
    return result


@function(
    *(
        f"{type} decode(variant value, variant wanted, {type} result, variant... more?)"
        for type in ("string", "integer")
    ),
    example=('decode("M", "S", "small", "M", "medium", "other")', "medium"),
    per_site=True,
)
def decode(site: CallSite) -> Body:
    """The result that follows the first `wanted` that equals the value. More such pairs may follow, and then a default,
    without which no match gives null. Null and the empty text match nothing."""
    as_result = printer(VARIANT, site.host.defaults) if site.result == STRING else _integer
    return lambda value, *cases: None if (result := _picked(value, cases)) is None else as_result(result)
