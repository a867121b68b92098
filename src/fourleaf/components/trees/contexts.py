"""The mappings of the readers that use XPath: each Context selects nodes, and each Mapping fills a field from one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from fourleaf.components.trees.documents import Settings
from fourleaf.components.trees.names import XML_NAME
from fourleaf.components.trees.records import RECORD_SETTINGS, Collector, Plan, Recipe, Scope
from fourleaf.components.trees.tables import BLANKS, Row
from fourleaf.components.trees.xpaths import Expression, Names, Tree, namespace_paths
from fourleaf.errors import FourleafError
from fourleaf.graphfile.xml import XmlElement
from fourleaf.model.metadata import Field

_CONTEXT_SETTINGS = (*RECORD_SETTINGS, "xpath", "namespacePaths")
_MAPPING_SETTINGS = ("xpath", "nodeName", "cloverField", "inputField", "trim", "namespacePaths")
_RECORDS_BETWEEN_PAUSES = 512


@dataclass(frozen=True)
class Dialect:
    """How the readers differ."""

    implicit: bool  # fields that nothing else fills take the child element of their name
    is_old: bool = False  # a missing value is the field's default, and a child goes by its name as written
    name_of: Callable[[str], str] = str  # the element for a field's name
    spelled: Callable[[str], str] = str  # brings an expression to the tree's names
    functions: Mapping[str, Callable[..., str]] = field(default_factory=dict)


class _Fill(NamedTuple):
    path: str
    place: int
    field: Field
    trim: bool
    takes_first: bool

    def put(self, cell: Any, row: Row) -> None:
        path, place, target, trim, takes_first = self
        if trim and type(cell) is str:
            cell = cell.strip(BLANKS)
        if target.container == "list":
            if row[place] is None:
                row[place] = []
            row[place].append(cell)
        elif row[place] is None:
            row[place] = cell
        elif not takes_first:
            advice = f"make the field a list, or choose one as in ({path})[1]"
            raise FourleafError(f"the XPath {path} gives more than one value: {advice}", field=target.name)


class Context(Recipe):
    def __init__(
        self, element: XmlElement, plan: Plan, parent: Context | None, dialect: Dialect, bound: Mapping[str, str]
    ) -> None:
        super().__init__(plan, parent)
        if element.tag != "Context":
            raise FourleafError(f"the mapping must be made of Context and Mapping elements, not of {element.tag}")
        settings = Settings.of(element, _CONTEXT_SETTINGS)
        self._dialect, self._namespaces = dialect, {**bound, **namespace_paths(settings.get("namespacePaths"))}
        self.selects = self._expression(settings.required("xpath"))
        self.configure(settings, continues=settings.number("outPort") is None)
        self._by_name: dict[Names, dict[str, list[_Fill]]] = {}
        self._by_xpath: list[tuple[Expression, _Fill]] = []
        self._defaults: list[tuple[int, str]] = []
        for child in element.iterchildren("Mapping"):
            self._map(Settings.of(child, _MAPPING_SETTINGS))
        if self.starts_record:
            self._map_the_rest({*_fields_mapped(element), *settings.names("generatedKey")})
        others = (child for child in element if child.tag != "Mapping")
        self._children = [Context(child, plan, self, dialect, self._namespaces) for child in others]

    def read(self, tree: Tree, node: Any, outer: Scope, collector: Collector) -> Iterator[None]:
        """Put the records under a node into `collector`, pausing now and then."""
        return self.read_nodes(tree, tree.nodes(self.selects, node), outer, collector)

    def read_nodes(self, tree: Tree, nodes: list[Any], outer: Scope, collector: Collector) -> Iterator[None]:
        for count, selected in enumerate(nodes, 1):
            scope = collector.open(self, outer)
            if scope.is_kept:
                self._fill(tree, selected, scope.row)
                for child in self._children:
                    yield from child.read(tree, selected, scope, collector)
                for place, default in self._defaults:
                    if scope.row[place] is None:
                        scope.row[place] = default
            collector.close(self, scope)
            if not count % _RECORDS_BETWEEN_PAUSES:
                yield

    def expressions(self) -> Iterator[Expression]:
        yield self.selects
        yield from (expression for expression, _ in self._by_xpath)
        for child in self._children:
            yield from child.expressions()

    @property
    def only_leads_to(self) -> Context | None:
        """The one context within, if this one does nothing but give it a place to start from."""
        if self.table or len(self._children) != 1:
            return None
        return None if any(one.skip or one.limit is not None for one in (self, *self._children)) else self._children[0]

    def stays_within(self, level: int) -> bool:
        """Whether all within are plain paths that never leave the node `level` above, with no attribute as context."""
        inner = [(child, child.selects.level_reached(level)) for child in self._children]
        return all(expression.level_reached(level) is not None for expression, _ in self._by_xpath) and all(
            reached is not None and "@" not in child.selects.text and child.stays_within(reached)
            for child, reached in inner
        )

    def _fill(self, tree: Tree, node: Any, row: Row) -> None:
        for expression, fill in self._by_xpath:
            for item in tree.items(expression, node):
                fill.put(tree.cell(item, fill.field), row)
        for names, by_name in self._by_name.items():
            texts = self._trimmed_texts[names]
            for name, item in tree.named(node, names):
                if type(item) is str and (place := texts.get(name)) and row[place] is None:  # the hottest loop
                    row[place] = item.strip(BLANKS)
                elif name in by_name:
                    for fill in by_name[name]:
                        fill.put(tree.cell(item, fill.field), row)

    @cached_property
    def _trimmed_texts(self) -> dict[Names, dict[str, int]]:
        """For each name that fills just one plain field, its place."""
        return {
            names: {
                name: one.place
                for name, (one, *more) in by_name.items()
                if one.trim and not (more or one.field.container)
            }
            for names, by_name in self._by_name.items()
        }

    def _expression(self, text: str, namespaces: str | None = None) -> Expression:
        bound = self._namespaces | namespace_paths(namespaces)
        return Expression(self._dialect.spelled(text), bound, self._dialect.functions)

    def _map(self, settings: Settings) -> None:
        name, path = settings.required("cloverField"), settings.get("xpath") or settings.get("nodeName")
        source = settings.get("inputField")
        if self.table is None:
            if not any(one.port is not None for one in self.lineage()):
                raise FourleafError(f"the Mapping of {name} must be within a Context that has an outPort")
            return
        if not (path or source):
            raise FourleafError(f"the Mapping of {name} needs xpath, nodeName or inputField")
        if path and self._dialect.is_old and not settings.get("xpath"):
            self._add_written(path, name, trim=settings.flag("trim", True))
        elif path:
            expression = self._expression(path, settings.get("namespacePaths"))
            self._add(expression, name, trim=settings.flag("trim", True), takes_first=False)
        if source and (self.plan.carrier or not path):
            self.carry(source, name, as_fallback=bool(path))

    def _map_the_rest(self, mapped: set[str]) -> None:
        assert self.table
        dialect, carrier = self._dialect, self.plan.carrier
        for one in self.table.metadata.fields:
            if one.auto_filling or one.name in self.feeds:
                continue
            is_implicit = dialect.implicit and one.name not in mapped and self._can_fill(one)
            if is_implicit and dialect.is_old:
                self._add_written(one.name, one.name, trim=True)
            elif is_implicit:
                self._add(self._expression(dialect.name_of(one.name)), one.name, trim=True, takes_first=True)
                if carrier and one.name in carrier:
                    self.carry(one.name, one.name, as_fallback=True)
            if dialect.is_old and one.default is not None and not one.container:
                self._defaults.append((self.table.place(self.table.slot(one.name)), one.default))

    def _add(self, expression: Expression, name: str, *, trim: bool, takes_first: bool) -> None:
        fill = self._new_fill(expression.text, name, trim, takes_first)
        if step := expression.step:
            self._by_name.setdefault(step[0], {}).setdefault(step[1], []).append(fill)
        else:
            self._by_xpath.append((expression, fill))

    def _add_written(self, child: str, name: str, *, trim: bool) -> None:
        """The first child that the file spells so, whatever namespace that stands for."""
        if re.fullmatch(f"({XML_NAME}:)?{XML_NAME}", child):
            self._by_name.setdefault("written", {}).setdefault(child, []).append(
                self._new_fill(child, name, trim, True)
            )
        else:
            self._add(self._expression(child), name, trim=trim, takes_first=True)

    def _new_fill(self, path: str, name: str, trim: bool, takes_first: bool) -> _Fill:
        assert self.table
        if not self._can_fill(target := self.table.metadata[name]):
            raise FourleafError(f"XML cannot be read into the map {name}")
        return _Fill(path, self.table.place(self.table.slot(name)), target, trim, takes_first)

    def _can_fill(self, target: Field) -> bool:
        return target.container != "map" or self.plan.reading.json


def _fields_mapped(context: XmlElement) -> Iterator[str]:
    """Those of a Context's record, which a Context within that has no port goes on filling."""
    for child in context:
        if child.tag == "Mapping":
            yield child.get("cloverField", "").strip()
        elif not child.get("outPort"):
            yield from _fields_mapped(child)
