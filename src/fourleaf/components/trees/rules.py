"""The mappings of XML_EXTRACT and JSON_EXTRACT: what is to be done with an element of each name."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from fourleaf.components.trees.documents import MAX_DEPTH, MAX_MAPPED, Settings
from fourleaf.components.trees.records import RECORD_SETTINGS, Copy, Plan, Recipe, Scope
from fourleaf.components.trees.tables import IGNORED, Table
from fourleaf.errors import FourleafError, suggestion
from fourleaf.graphfile.xml import XmlElement
from fourleaf.model.metadata import Field, FieldType

TEXT, WITH_TAGS, CONTENT = ".", "+", "-"
INVOLVED = -1  # in place of a place in the row: the element needs its whole Action

_SETTINGS = (
    *RECORD_SETTINGS,
    *("element", "xmlFields", "cloverFields", "useParentRecord", "implicit"),
    *("templateId", "templateRef", "nestedDepth"),
)
_NO_NAMESPACE = "{}"
_MOST_NAMES_KEPT = 10_000  # JSON's keys may be data, and so without number
_NAMES = re.compile(r"(?:\{[^}]*\}|[^;])+")  # a namespace may hold a semicolon


class Target(NamedTuple):
    place: int
    field: Field
    noted: bool = False

    def give(self, scope: Scope, value: Any) -> None:
        """A list takes every value, and any other field the first."""
        held = scope.notes if self.noted else scope.row
        if self.field.container != "list":
            if held[self.place] is None:
                held[self.place] = value
        elif held[self.place] is None:
            held[self.place] = [value]
        else:
            held[self.place].append(value)

    @property
    def is_structured(self) -> bool:
        return self.field.type is FieldType.VARIANT or self.field.container == "map"


@dataclass(frozen=True, slots=True)
class Action:
    """What becomes of an element."""

    outer: tuple[Target, ...]  # its text goes to these, of the enclosing mapping
    rule: Rule | None  # the mapping that it starts
    own: tuple[Target, ...]  # its text goes to these, of that mapping
    markup: tuple[tuple[str, Target], ...]
    inside: Reach  # for its children
    attributes: Reach

    @property
    def plain_table(self) -> Table | None:
        """Where the element goes, if it is a record made of its attributes and children alone."""
        is_plain = self.rule and self.rule.is_plain and not (self.outer or self.own or self.markup)
        return self.rule.table if self.rule and is_plain else None


class Reach(dict[str, int]):
    """For each name that occurs at some place in a mapping, the one place in the row that its text goes to."""

    def __init__(self, rule: Rule, *, direct: bool, elements: bool) -> None:
        self.rule, self._direct, self._elements = rule, direct, elements
        self.is_blind = not (direct or rule.nested)
        self._actions: dict[str, Action] = {}

    def __missing__(self, tag: str) -> int:
        action = self.action(tag)
        place = INVOLVED if action.rule or action.outer else IGNORED
        if action.rule is None and len(action.outer) == 1:
            target = action.outer[0]
            if not (target.noted or target.field.container or target.is_structured):
                place = target.place
        self[tag] = place
        return place

    def action(self, tag: str) -> Action:
        if (action := self._actions.get(tag)) is None:
            if len(self._actions) > _MOST_NAMES_KEPT:
                self._actions.clear()
                self.clear()
            action = self._actions[tag] = self._decide(self.rule.naming.of_tag(tag))
        return action

    def _decide(self, name: str) -> Action:
        rule = self.rule
        outer = () if self.is_blind else rule.targets(name, self._direct)
        inner = _named(rule.children, name) if self._elements and not self.is_blind else None
        if inner is None:
            return Action(outer, None, (), (), rule.far, rule.far_attributes)
        if inner.table is rule.table and not inner.starts_record:
            outer = tuple(one for one in outer if one.noted or one.field.name not in inner.explicit)
        own = inner.targets(TEXT, True) or tuple(one for one in inner.targets(name, False) if one not in outer)
        markup = tuple((mark, one) for mark in (WITH_TAGS, CONTENT) for one in inner.targets(mark, True))
        return Action(outer, inner, own, markup, inner.near, inner.near_attributes)


@dataclass(frozen=True)
class Naming:
    """Brings names to lxml's form, `{namespace}name`. One without a namespace matches that name in any."""

    namespaces: Mapping[str, str]
    of_tag: Callable[[str], str] = str

    def of_mapped(self, written: str, *, element: bool = False) -> str:
        if written.removeprefix(_NO_NAMESPACE) in (TEXT, WITH_TAGS, CONTENT):
            return written[-1]
        if written.startswith("{"):
            return self.of_tag(written.removeprefix(_NO_NAMESPACE))
        if self.of_tag is not str:
            return self.of_tag(written)
        prefix, _, local = written.rpartition(":")
        namespace = self.namespaces.get(prefix) if prefix or element else None
        return f"{{{namespace}}}{local}" if namespace else local


class Rule(Recipe):
    def __init__(
        self, plan: Plan, parent: Rule | None, naming: Naming, nested: bool, *, templated: bool = False
    ) -> None:
        super().__init__(plan, parent)
        self.naming, self.nested = naming, nested
        self.is_template: bool = templated or bool(parent and parent.is_template)
        self.children: dict[str, Rule] = {}
        self.explicit: set[str] = set()
        self._mapped: dict[str, list[Target]] = {}
        self._implicit: dict[str, Target] = {}
        self._noted: dict[str, list[Target]] = {}
        self.near, self.far = (Reach(self, direct=direct, elements=True) for direct in (True, False))
        self.near_attributes = Reach(self, direct=True, elements=False)
        self.far_attributes = Reach(self, direct=False, elements=False)

    def targets(self, name: str, direct: bool) -> tuple[Target, ...]:
        found = _fed(self._mapped, name)
        if not found and (implicit := self._implicit.get(_local(name))):
            found = [implicit]
        return (*found, *(_fed(self._noted, name) if direct else ()))

    def map_fields(self, name: str, settings: Settings) -> None:
        if self.table is None:
            return
        sources, fields = _NAMES.findall(settings.get("xmlFields") or ""), settings.names("cloverFields")
        if len(sources) != len(fields):
            raise FourleafError(f"in the mapping of {name}, xmlFields and cloverFields differ in their number of names")
        for source, field in zip(sources, fields, strict=True):
            self._map(name, source.strip(), self._target(field))
        self.explicit.update(fields, settings.names("sequenceField"))
        if settings.flag("implicit", True):
            free = [one.name for one in self.table.metadata.fields if not one.auto_filling]
            self._implicit = {self.naming.of_tag(one): self._target(one) for one in free if one not in self.explicit}

    def _target(self, name: str) -> Target:
        assert self.table
        return Target(self.table.place(self.table.slot(name)), self.table.metadata[name])

    def _map(self, own_name: str, source: str, target: Target) -> None:
        levels = 0
        while source.partition("/")[0] == "..":
            levels, source = levels + 1, source.partition("/")[2] or TEXT
        name = self.naming.of_mapped(source)
        _doubt_path(name, self.plan)
        if levels == 1 and name == own_name:
            levels, name = 0, TEXT
        # `{}link` is not atom:link. But Clover fills a field of the same name from any namespace.
        if source == _NO_NAMESPACE + name and name not in (TEXT, WITH_TAGS, CONTENT, target.field.name):
            name = source
        if target.field.container == "map" and not self.plan.reading.json:
            raise FourleafError(f"XML cannot be read into the map {target.field.name}")
        if not levels:
            self._mapped.setdefault(name, []).append(target)
            return
        ancestors = list(self.lineage())[:-1]
        if levels >= len(ancestors):
            if self.is_template:  # it is meant for the copies further down
                return
            raise FourleafError(f"{'../' * levels}{source} reaches above the outermost mapping")
        giver: Any = ancestors[levels]
        giver._noted.setdefault(name, []).append(Target(giver.notes, target.field, noted=True))
        self.copies.append(Copy(levels, True, giver.notes, target.place))
        giver.notes += 1


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _doubt_path(name: str, plan: Plan) -> None:
    if re.search("[/@]", local := _local(name)):
        plan.doubts.append(f"{local} matches nothing: the mapping takes plain names, without / or @")


def _named(table: Mapping[str, Any], name: str) -> Any:
    return table.get(name) or table.get(_local(name))


def _fed(table: Mapping[str, list[Target]], name: str) -> list[Target]:
    return [*table.get(_NO_NAMESPACE + name, ()), *(_named(table, name) or ())]


def compile_rules(mapping: XmlElement, plan: Plan, naming: Naming, *, nested: bool) -> Rule:
    """The rule for a document as a whole. The outermost mappings match at any depth."""
    top = Rule(plan, None, naming, nested=True)
    compiler = _Compiler(nested)
    for element in [mapping] if mapping.tag == "Mapping" else mapping:
        compiler.add(element, top, 0)
    if not top.children:
        raise FourleafError('the mapping must hold at least one <Mapping element="NAME" outPort="0"/>')
    return top


class _Definition(NamedTuple):
    """A Mapping element with its template filled in."""

    values: dict[str, str]
    children: list[XmlElement]


class _Compiler:
    def __init__(self, nested: bool) -> None:
        self._nested = nested
        self._templates: dict[str, _Definition] = {}
        self._definitions: dict[XmlElement, _Definition] = {}
        self._size = 0

    def add(self, element: XmlElement, parent: Rule, depth: int) -> None:
        if element.tag == "FieldMapping":
            settings = Settings.of(element, ("inputField", "outputField"))
            parent.carry(settings.required("inputField"), settings.required("outputField"))
        elif element.tag == "Mapping":
            self._add_mapping(element, parent, depth)
        elif element.tag != "TypeOverride":  # which only the designer's editor reads
            raise FourleafError(f"a mapping holds Mapping and FieldMapping elements, not {element.tag}")

    def _add_mapping(self, element: XmlElement, parent: Rule, depth: int) -> None:
        values, children = self._defined(element)
        settings = Settings("Mapping", values, _SETTINGS)
        name = parent.naming.of_mapped(settings.required("element"), element=True)
        _doubt_path(name, parent.plan)
        if (earlier := parent.children.get(name)) and earlier.port not in (None, settings.number("outPort")):
            parent.plan.doubts.append(f"{_local(name)} is mapped twice in one place, and only the last mapping counts")
        templated = "templateRef" in values or "templateId" in values
        copies = settings.number("nestedDepth") if "templateRef" in values else None
        for level in range(1 + (copies or 0)):
            self._size += 1
            if depth + level > MAX_DEPTH or self._size > MAX_MAPPED:
                raise FourleafError(f"a mapping may be {MAX_DEPTH} levels deep and have {MAX_MAPPED:,} elements")
            rule = parent.children[name] = Rule(parent.plan, parent, parent.naming, self._nested, templated=templated)
            rule.configure(settings, continues=settings.flag("useParentRecord"), keys_optional=templated)
            rule.map_fields(name, settings)
            for child in sorted(children, key=lambda child: child.tag == "Mapping"):  # input fields may be keys
                self.add(child, rule, depth + level + 1)
            parent = rule

    def _defined(self, element: XmlElement) -> _Definition:
        """A template that is used within itself gives the children that are complete by then."""
        if element in self._definitions:
            return self._definitions[element]
        id = element.get("templateRef")
        if id is not None and id not in self._templates:
            raise FourleafError(f"the template {id} is not declared before its use{suggestion(id, self._templates)}")
        inherited = _Definition({}, []) if id is None else self._templates[id]
        values = inherited.values | {str(name): str(value) for name, value in element.items()}
        definition = self._definitions[element] = _Definition(values, list(inherited.children))
        if id := element.get("templateId"):
            self._templates[id] = definition
        for child in element:
            self._defined(child)
            definition.children.append(child)
        return definition
