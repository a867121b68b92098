"""Lists and maps, typed or inside a variant."""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import Decimal
from types import NoneType
from typing import Any

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall
from fourleaf.ctl.functions.arguments import nested_too_deeply, position_in, wrong_type
from fourleaf.ctl.functions.characters import whole
from fourleaf.ctl.functions.registry import Body, CallSite, Effect, function
from fourleaf.ctl.rows.variants import as_key
from fourleaf.ctl.types import NUMERIC, VARIANT
from fourleaf.errors import FourleafError

_EXACTLY_COMPARED = ("string", "integer", "long", "date", "boolean")  # by Polars as by Python


def _list(value: Any, name: str) -> list[Any]:
    if type(value) is not list:
        raise wrong_type(name, "a list", value)
    return value


def _map(value: Any, name: str) -> dict[Any, Any]:
    if type(value) is not dict:
        raise wrong_type(name, "a map", value)
    return value


def _either(value: Any, name: str) -> list[Any] | dict[Any, Any]:
    if not isinstance(value, list | dict):
        raise wrong_type(name, "a list or a map", value)
    return value


def _holds(items: Iterable[Any], item: Any, of_variants: bool) -> bool:
    """Among variants the type counts too: 1 is neither 1.0 nor true. Among decimals, so do the places."""
    if type(item) is float and (math.isnan(item) or not item):  # as in Java, NaN is NaN, and -0.0 is not 0.0
        return any(type(one) is float and repr(one) == repr(item) for one in items)
    if type(item) is Decimal:
        return any(type(one) is Decimal and one == item and one.same_quantum(item) for one in items)
    return any(type(one) is type(item) and one == item for one in items) if of_variants else item in items


@function(
    "T[] append(T[] items, T item)",
    "variant append(variant items, variant item)",
    example=("append([1, 2], 3)", "[1, 2, 3]"),
    effect=Effect.MUTATES,
)
def append(items: Any, item: Any) -> Any:
    """Adds the item to the end of the list, and returns the list."""
    _list(items, "append").append(item)
    return items


@function(
    "T[] push(T[] items, T item)",
    "variant push(variant items, variant item)",
    example=("push([1, 2], 3)", "[1, 2, 3]"),
    effect=Effect.MUTATES,
)
def push(items: Any, item: Any) -> Any:
    """The same as `append`."""
    _list(items, "push").append(item)
    return items


@function(
    "T[] appendAll(T[] target, T[] source)",
    "map[K, V] appendAll(map[K, V] target, map[K, V] source)",
    "variant appendAll(variant target, variant source)",
    example=('appendAll({"a" -> 1}, {"a" -> 5, "b" -> 2})', "{a=1, b=2}"),
    effect=Effect.MUTATES,
)
def append_all(target: Any, source: Any) -> Any:
    """Adds the second list or map to the first, and returns the first. A key that it already has keeps its value."""
    if isinstance(_either(target, "appendAll"), dict):
        target.update({key: value for key, value in _map(source, "appendAll").items() if key not in target})
    elif source is not None:
        target.extend(_list(source, "appendAll"))
    return target


@function(
    "T[] copy(T[] target, T[] source)",
    "map[K, V] copy(map[K, V] target, map[K, V] source)",
    example=('copy({"a" -> 1}, {"a" -> 5, "b" -> 2})', "{a=5, b=2}"),
    effect=Effect.MUTATES,
)
def copy(target: Any, source: Any) -> Any:
    """Adds the second list or map to the first, and returns the first. A key that it already has gets the new value."""
    if isinstance(_either(target, "copy"), dict):
        target.update(_map(source, "copy"))
    else:
        target.extend(_list(source, "copy"))
    return target


def _insert(items: Any, position: int | None, new: Iterable[Any]) -> Any:
    position = position_in(len(_list(items, "insert")) + 1, position, "the position of insert")
    items[position:position] = new
    return items


@function(
    "T[] insert(T[] items, integer position, T... more)",
    "variant insert(variant items, integer position, variant... more)",
    example=("insert([1, 4], 1, 2, 3)", "[1, 2, 3, 4]"),
    effect=Effect.MUTATES,
)
def insert(items: Any, position: int | None, *more: Any) -> Any:
    """Puts items into the list, the first of them at the position, and returns the list."""
    return _insert(items, position, more)


@function(
    "T[] insert(T[] items, integer position, T[] more)",
    example=("insert([3], 0, [1, 2])", "[1, 2, 3]"),
    effect=Effect.MUTATES,
)
def insert_list(items: Any, position: int | None, more: Any) -> Any:
    """Puts all the items of another list into the list, from the position on, and returns the list."""
    return _insert(items, position, _list(more, "insert"))


@function("T pop(T[] items)", "variant pop(variant items)", example=("pop([1, 2, 3])", "3"), effect=Effect.MUTATES)
def pop(items: Any) -> Any:
    """Takes the last item out of the list and returns it; null if the list is empty."""
    return items.pop() if _list(items, "pop") else None


@function("T poll(T[] items)", "variant poll(variant items)", example=("poll([1, 2, 3])", "1"), effect=Effect.MUTATES)
def poll(items: Any) -> Any:
    """Takes the first item out of the list and returns it; null if the list is empty."""
    return items.pop(0) if _list(items, "poll") else None


@function(
    "T remove(T[] items, integer position)",
    "V remove(map[K, V] entries, K key)",
    "variant remove(variant container, variant key)",
    example=('remove(["a", "b", "c"], 1)', "b"),
    effect=Effect.MUTATES,
)
def remove(container: Any, key: Any) -> Any:
    """Takes the item at a position out of a list, or the entry with a key out of a map, and returns its value."""
    if isinstance(_either(container, "remove"), dict):
        return container.pop(as_key(key), None)
    if type(key) is not int:
        raise wrong_type("remove", "an integer for the position in a list", key)
    return container.pop(position_in(len(container), key, "the position of remove"))


@function(
    "void clear(T[] items)",
    "void clear(map[K, V] entries)",
    "void clear(variant container)",
    example=("integer[] sizes = [1, 2]; clear(sizes); sizes", "[]"),
    effect=Effect.MUTATES,
)
def clear(container: Any) -> None:
    """Empties the list or map."""
    _either(container, "clear").clear()


@function("string reverse(string text)", example=('reverse("leaf")', "fael"))
def reverse_text(text: str | None) -> str | None:
    """The text backwards."""
    return text and whole(text)[::-1]


@function(
    "T[] reverse(T[] items)",
    "variant reverse(variant items)",
    example=("reverse([1, 2, 3])", "[3, 2, 1]"),
    effect=Effect.MUTATES,
)
def reverse(items: Any) -> Any:
    """Turns the list's order round, and returns the list."""
    _list(items, "reverse").reverse()
    return items


def _membership(call: ColumnCall, item: Column, container: Column) -> Column | None:
    if item.type.name not in _EXACTLY_COMPARED or container.type == VARIANT:
        return None
    if container.constant and container.value is not None:
        members = list(container.value)
        known = pl.Series([member for member in members if member is not None], dtype=item.dtype)
        return call.result(item.expr.is_in(known.implode()).fill_null(None in members), nullable=False)
    if container.type.name != "list" or container.constant:
        return None
    call.require(container)
    return call.result(container.expr.list.contains(item.expr, nulls_equal=True), nullable=False)


@function(
    "boolean in(T item, T[] items)",
    "boolean in(K key, map[K, V] entries)",
    *(f"boolean in({type} item, {type}[] items)" for type in NUMERIC[1:]),
    "boolean in(variant item, variant container)",
    example=('"CZ".in(["CZ", "SK"])', "true"),
    per_site=True,
)
def is_in(site: CallSite) -> Body:
    """Whether a list holds the item, or a map has it as a key. In a list, 2.5D and 2.50D are different items."""
    of_variants = site.types[0] == VARIANT
    if site.types[0].name in _EXACTLY_COMPARED and site.constants.get(1) is not None:
        members = frozenset(site.constants[1])
        return lambda item, _container: item in members

    def test(item: Any, container: Any) -> bool:
        if isinstance(_either(container, "in"), dict):
            return as_key(item) in container
        return _holds(container, item, of_variants)

    return test


@is_in.columns
def _(call: ColumnCall, item: Column, container: Column) -> Column | None:
    return _membership(call, item, container)


@function(
    "boolean containsValue(T[] items, T item)",
    "boolean containsValue(map[K, V] entries, V value)",
    *(f"boolean containsValue({type}[] items, {type} item)" for type in NUMERIC[1:]),
    "boolean containsValue(variant container, variant value)",
    example=('containsValue({"a" -> 1}, 1)', "true"),
    per_site=True,
)
def contains_value(site: CallSite) -> Body:
    """Whether the value is among the items of a list, or the values of a map. 2.5D and 2.50D are different values."""
    of_variants = site.types[1] == VARIANT

    def test(container: Any, item: Any) -> bool:
        items = container.values() if isinstance(_either(container, "containsValue"), dict) else container
        return _holds(items, item, of_variants)

    return test


@contains_value.columns
def _(call: ColumnCall, container: Column, item: Column) -> Column | None:
    return _membership(call, item, container) if container.type.name == "list" else None


@function(
    "boolean containsKey(map[K, V] entries, K key)",
    "boolean containsKey(variant entries, variant key)",
    example=('containsKey({"a" -> 1}, "b")', "false"),
)
def contains_key(entries: Any, key: Any) -> bool:
    """Whether the map has an entry with the key."""
    return as_key(key) in _map(entries, "containsKey")


@contains_key.columns
def _(call: ColumnCall, entries: Column, key: Column) -> Column | None:
    return _membership(call, key, entries)


@function("boolean containsAll(T[] items, T[] wanted)", example=("containsAll([1, 2, 3], [3, 1])", "true"))
def contains_all(items: Any, wanted: Any) -> bool:
    """Whether the first list holds every item of the second."""
    items, wanted = _list(items, "containsAll"), _list(wanted, "containsAll")
    if set(map(type, items + wanted)) - {NoneType} in ({str}, {int}):
        return set(wanted) <= set(items)
    return all(_holds(items, item, of_variants=True) for item in wanted)


@function(
    "K[] getKeys(map[K, V] entries)",
    "variant getKeys(variant entries)",
    example=('getKeys({"b" -> 1, "a" -> 2})', "[b, a]"),
)
def get_keys(entries: Any) -> list[Any]:
    """The map's keys, in the order in which they were added."""
    return list(_map(entries, "getKeys"))


@function(
    "V[] getValues(map[K, V] entries)",
    "variant getValues(variant entries)",
    example=('getValues({"b" -> 1, "a" -> 2})', "[1, 2]"),
)
def get_values(entries: Any) -> list[Any]:
    """The map's values, in the order in which their keys were added."""
    return list(_map(entries, "getValues").values())


@function("map[K, V] toMap(K[] keys, V[] values)", example=('toMap(["a", "b"], [1, 2])', "{a=1, b=2}"))
def to_map(keys: Any, values: Any) -> dict[Any, Any]:
    """A map from two equally long lists."""
    if len(_list(keys, "toMap")) != len(_list(values, "toMap")):
        raise FourleafError(f"toMap was given {len(keys)} keys but {len(values)} values")
    return dict(zip(map(as_key, keys), values, strict=True))


@function("map[K, V] toMap(K[] keys, V value)", example=('toMap(["a", "b"], 0)', "{a=0, b=0}"))
def to_map_of_one(keys: Any, value: Any) -> dict[Any, Any]:
    """A map that has the same value for every key."""
    return dict.fromkeys(map(as_key, _list(keys, "toMap")), value)


@function(
    "variant findAllValues(variant container, variant key)",
    example=("""findAllValues(parseJson('[{"id": 1, "part": {"id": 2}}]'), "id")""", "[1, 2]"),
)
def find_all_values(container: Any, key: Any) -> list[Any]:
    """A list of the values that the key has in all the maps inside a variant, at any depth."""
    found = []

    def search(value: Any) -> None:
        if isinstance(value, dict):
            for name, item in value.items():
                if type(name) is type(key) and name == key:
                    found.append(item)
                search(item)
        elif isinstance(value, list):
            for item in value:
                search(item)

    as_key(key)
    try:
        search(container)
    except RecursionError:
        raise nested_too_deeply() from None
    return found
