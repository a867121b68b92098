"""The shape that many JSON objects or XML elements share, and what a mapping makes of items of that shape.

Nothing here knows the rules of a mapping. A specimen with a mark for each value is read the ordinary way, and the
records show where each value goes. It is read again without each member, to see which of them may be missing, and
with members moved, to see which must keep their order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any, NamedTuple

from fourleaf.components.trees.records import Collector, Plan, Recipe, Scope
from fourleaf.components.trees.scanning import ARRAY, OBJECT, SCALAR
from fourleaf.components.trees.tables import Row, Slot, Table, has_own_spelling
from fourleaf.errors import FourleafError

# Reads one value into a collector, within a scope.
Read = Callable[[Any, Scope, Collector], object]

TEXT = "."  # in XML, the key of an element's text, which is always there

_MOST_NODES, _MOST_LEVELS, _MOST_ARRAYS = 300, 16, 4
_COPIES = range(2)  # of an item in a specimen's array
_LEFT_OUT, _FIRST, _LAST, _REVERSED = (object() for _ in range(4))  # what a trial does to a specimen


class Irregular(Exception):
    """These records cannot be made a column at a time."""


@dataclass(eq=False)
class Node:
    parent: Node | None = None
    key: str = ""
    kind: int = SCALAR
    is_known: bool = False  # something other than null has been seen
    children: dict[str, Node] = field(default_factory=dict)  # an array has one, for its items
    may_be_null: bool = False  # in XML, empty
    may_be_absent: bool = False
    keeps_order: bool = False  # it vies with another member for a field, which takes the first

    def member(self, key: str) -> Node:
        if key not in self.children:
            if len(self.children) >= _MOST_NODES or self.level >= _MOST_LEVELS:
                raise Irregular
            self.children[key] = Node(self, key)
        return self.children[key]

    @property
    def level(self) -> int:
        return self.parent.level + 1 if self.parent else 0

    def learn(self, value: Any) -> bool:
        """Widen the shape to take in a JSON value, unless that is of another kind. Whether anything changed."""
        kind = OBJECT if type(value) is tuple else ARRAY if type(value) is list else SCALAR
        if has_changed := value is not None and not self.is_known:
            self.kind, self.is_known = kind, True
        if kind != self.kind or kind == SCALAR:
            return has_changed
        for key, member in value if kind == OBJECT else (("", item) for item in value):
            has_changed |= key not in self.children
            has_changed |= self.member(key).learn(member)
        return has_changed

    def descent(self) -> Iterator[Node]:
        yield self
        for child in self.children.values():
            yield from child.descent()

    @property
    def starts_row(self) -> bool:
        return self.parent is None or self.parent.kind == ARRAY

    @property
    def grids(self) -> tuple[Node, ...]:
        """The nodes that start a row, from the outermost to the one whose row this is in."""
        return (*(self.parent.grids if self.parent else ()), *[self] * self.starts_row)


class Source(NamedTuple):
    node: Node
    is_trimmed: bool


class Route(NamedTuple):
    """A record for each row of a grid."""

    table: Table
    grid: Node
    sources: dict[Slot, Source]


def routes_of(shape: Node, plan: Plan, read: Read) -> list[Route]:
    """It also notes in each node whether it may be null, absent or out of order."""
    nodes = list(shape.descent())
    if len(nodes) > _MOST_NODES or any(len(node.grids) > _MOST_ARRAYS + 1 for node in nodes):
        raise Irregular
    marks = {_mark(node, (0,) * (len(node.grids) - 1)): node for node in nodes if node.kind == SCALAR}
    sources = {mark: Source(node, False) for mark, node in marks.items()}
    sources |= {mark.strip(): Source(node, True) for mark, node in marks.items()}

    def traced(changed: Node | None = None, value: Any = None) -> dict[int, list[Row]]:
        tracer = _Tracer(plan, {})
        try:
            read(_specimen(shape, (), changed, value), Scope(None, [""]), tracer)
        except FourleafError:
            raise Irregular from None
        return tracer.rows()

    def allows(node: Node | None, value: Any) -> bool:
        gone = set(node.descent() if node and value not in (_FIRST, _LAST) else ())
        rest = "" if value == "" else None
        return traced(node, value) == {one.table.port: _rows(one, gone, rest) for one in routes if one.grid not in gone}

    routes = [_route(plan.tables[port], rows[0], sources) for port, rows in traced().items()]
    if not allows(None, None) or not all(allows(node, []) for node in nodes if node.kind == ARRAY):
        raise Irregular
    has_order = not allows(None, _REVERSED)
    for node in nodes:
        if not node.starts_row and (plan.reading.json or node.key != TEXT):
            node.may_be_absent = allows(node, _LEFT_OUT)
            node.may_be_null = plan.reading.json and allows(node, None)
            node.keeps_order = has_order and not (allows(node, _FIRST) and allows(node, _LAST))
        elif not node.starts_row:
            node.may_be_absent = True  # it need not be looked for
    if not plan.reading.json:
        read_from = {source.node for route in routes for source in route.sources.values()}
        for node in marks.values():
            node.may_be_null = node not in read_from or allows(node, "")
    return routes


def _mark(node: Node, copies: tuple[int, ...]) -> str:
    """Trimming it shows, and so does escaping it."""
    return f" &{id(node)}{copies} "


def _specimen(node: Node, copies: tuple[int, ...], changed: Node | None, value: Any) -> Any:
    if node is changed and value not in (_FIRST, _LAST):
        return value
    if node.kind == ARRAY:
        return [_specimen(item, (*copies, n), changed, value) for item in node.children.values() for n in _COPIES]
    if node.kind == SCALAR:
        return _mark(node, copies)
    children = list(node.children.values())[:: -1 if value is _REVERSED else 1]
    if value in (_FIRST, _LAST):
        children.sort(key=lambda child: (child is changed) == (value is _LAST))
    members = ((child.key, _specimen(child, copies, changed, value)) for child in children)
    return tuple(member for member in members if member[1] is not _LEFT_OUT)


def _route(table: Table, first: Row, sources: dict[str, Source]) -> Route:
    cells = {slot: first[place] for slot, place in table.slots.items() if first[place] is not None}
    if not cells or any(type(cell) is not str or cell not in sources for cell in cells.values()):
        raise Irregular
    if table.reading.json and any(has_own_spelling(slot.via) for slot in cells):
        raise Irregular
    grids = [sources[cell].node.grids for cell in cells.values()]
    deepest = max(grids, key=len)
    if any(one[-1] not in deepest for one in grids):
        raise Irregular
    return Route(table, deepest[-1], {slot: sources[cell] for slot, cell in cells.items()})


def _rows(route: Route, gone: set[Node], rest: str | None) -> list[Row]:
    """What the route makes of the specimen, in which `rest` is left of the nodes that are gone."""
    rows = []
    for copies in product(_COPIES, repeat=len(route.grid.grids) - 1):
        rows.append(row := route.table.blank.copy())
        for slot, (node, is_trimmed) in route.sources.items():
            mark = _mark(node, copies[: len(node.grids) - 1])
            row[route.table.slots[slot]] = rest if node in gone else mark.strip() if is_trimmed else mark
    return rows


class _Tracer(Collector):
    """Refuses the records that depend on anything outside the specimen."""

    def open(self, recipe: Recipe, parent: Scope) -> Scope:
        levels, scope = 0, parent
        while scope.parent:
            levels, scope = levels + 1, scope.parent
        has_record = recipe.table is None or any(one.starts_record for one in islice(recipe.lineage(), levels + 1))
        reaches_out = not has_record or any(copy.levels > levels for copy in recipe.copies)
        if reaches_out or recipe.depends_on_run or self._room is not None:
            raise Irregular
        return super().open(recipe, parent)

    def rows(self) -> dict[int, list[Row]]:
        rows = {port: list(self._rows[port]) for port in dict.fromkeys(self._order)}
        self.settle()
        return rows
