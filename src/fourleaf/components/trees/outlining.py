"""Turns the mapping of EXT_XML_WRITER or JSON_WRITER, a sample document with directives, into an outline."""

from __future__ import annotations

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from html import escape
from typing import NamedTuple

from lxml import etree

from fourleaf.components.keys.key import comparable, key_of
from fourleaf.components.keys.options import KeyField
from fourleaf.components.trees.documents import Settings, parse_mapping
from fourleaf.components.trees.names import decoded
from fourleaf.components.trees.outline import Attribute, Binding, Element, Outline, Reference, Template, Text
from fourleaf.components.trees.tables import BLANKS
from fourleaf.engine.component import Wiring
from fourleaf.errors import FourleafError, suggestion
from fourleaf.graphfile.xml import XmlElement

CLOVER = "http://www.cloveretl.com/ns/xmlmapping"

_DIRECTIVES = (
    *("inPort", "key", "parentKey", "filter", "partition", "hide", "name", "value", "index", "include", "exclude"),
    *("writeNullElement", "omitNullElement", "writeNullAttribute", "omitNullAttribute", "rawValue", "dataType"),
)
_BY_LOWER_CASE = {name.lower(): name for name in _DIRECTIVES}
_FIELD = r"\$(\w+)\.([^\W\d]\w*)"
_REFERENCE = re.compile(rf"\$\$|\{{{_FIELD}\}}|{_FIELD}")
_WILDCARD = re.compile(r"(.*:)?\$(\w+)\.([\w*]+)")
_CDATA = re.compile(r"<!--.*?-->|<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_WRITTEN_COMMENT = "clover:write"
_NEEDS_CONTENT = "false - exclude if inner content is null"


class _Place(NamedTuple):
    ports: tuple[int, ...] = ()  # those that are bound, the nearest last
    templates: tuple[str, ...] = ()  # those entered since the nearest binding


def parse_sample(text: str) -> XmlElement:
    def marked(found: re.Match[str]) -> str:  # lxml does not tell CDATA from other text
        return found[0] if found[1] is None else f'<c:cdata xmlns:c="{CLOVER}">{escape(found[1])}</c:cdata>'

    return parse_mapping(_CDATA.sub(marked, text), comments=True)


def outline_of(sample: XmlElement, wiring: Wiring) -> Outline:
    compiler = _Compiler(sample, wiring)
    root = compiler.element(sample, _Place())
    if not (outermost := list(root.outermost_bound())):
        raise FourleafError('the mapping must bind an element to an input, as in <item clover:inPort="0">')
    marked = [binding for binding in compiler.bindings if binding.divides_files]
    main = next((one for one in outermost if one.binding in marked), outermost[0])
    if marked not in ([], [main.binding]):
        raise FourleafError("clover:partition belongs on one bound element, which is within no other")
    if outermost.count(main) > 1:
        raise FourleafError("a template with the mapping's first bound element can be inserted only once")
    return Outline(root, main, compiler.bindings, compiler.fields)


class _Compiler:
    def __init__(self, sample: XmlElement, wiring: Wiring) -> None:
        self._wiring = wiring
        self._templates = {_directives(one).required("name"): one for one in sample.iter(f"{{{CLOVER}}}template")}
        self._inserted: dict[tuple[str, tuple[int, ...]], Element] = {}
        self.bindings: list[Binding] = []
        self.fields: dict[int, set[str]] = defaultdict(set)

    def element(self, source: XmlElement, place: _Place) -> Element:
        settings, keyword = _directives(source), _keyword(source)
        if keyword not in (None, "element", "collection"):
            raise FourleafError(f"the mapping cannot have clover:{keyword} here")
        binding = self._binding(settings, place)
        inner = _Place((*(port for port in place.ports if port != binding.port), binding.port)) if binding else place
        name = settings.required("name") if keyword else decoded(_prefixed(source.tag, source, source.prefix))
        needs_content = (settings.get("writeNullElement") or "").lower() == _NEEDS_CONTENT
        element = Element(
            () if settings.flag("hide") else self._template(name, place if keyword == "collection" else inner),
            self._children(source, inner, raw=settings.flag("rawValue")),
            self._attributes(source, settings, inner),
            {prefix: uri for prefix, uri in source.nsmap.items() if uri.lower() != CLOVER},
            binding,
            is_array=keyword == "collection",
            write_null=_declares_namespace(source) or (not needs_content and settings.flag("writeNullElement")),
            needs_content=needs_content,
        )
        if element.is_array and binding:  # the items repeat, not the array
            element.children, element.binding = [Element(children=element.children, binding=binding)], None
        return element

    def _children(self, source: XmlElement, place: _Place, *, raw: bool = False) -> list[Element | Text]:
        def text(written: str | None) -> list[Text]:
            template = self._template(written or "", place)
            return [Text(template, "raw" if raw else "text")] if template else []

        children: list[Element | Text] = [*text(source.text)]
        for child in source:
            children += [*self._child(child, place), *text(child.tail)]
        return children

    def _child(self, source: XmlElement, place: _Place) -> list[Element | Text]:
        if isinstance(source, etree._Comment):
            before, marker, text = (source.text or "").strip().partition(_WRITTEN_COMMENT)
            return [Text(self._template(text, place), "comment")] if marker and not before else []
        match _keyword(source):
            case "template" | "attribute":
                return []
            case "cdata":
                return [Text(self._template(source.text or "", place), "cdata")]
            case "insertTemplate":
                return [self._inserted_template(_directives(source).required("name"), place)]
            case "elements":
                settings = _directives(source)
                kept = self._kept_if_null(settings.get("writeNullElement"), settings.get("omitNullElement"), place)
                is_raw = settings.flag("rawValue")
                return [
                    Element((name,), [Text((field,), "raw" if is_raw else "text")], write_null=field in kept)
                    for field, name in self._wildcard(settings, place).items()
                ]
        return [self.element(source, place)]

    def _inserted_template(self, name: str, place: _Place) -> Element:
        if name not in self._templates:
            raise FourleafError(f"the mapping has no template {name}{suggestion(name, self._templates)}")
        if name in place.templates:
            raise FourleafError(f"the template {name} inserts itself without end: do so within a bound element")
        if (name, place.ports) not in self._inserted:
            element = self._inserted[name, place.ports] = Element()
            element.children = self._children(self._templates[name], _Place(place.ports, (*place.templates, name)))
        return self._inserted[name, place.ports]

    def _attributes(self, source: XmlElement, settings: Settings, place: _Place) -> list[Attribute]:
        own = ((str(name), str(value)) for name, value in source.items() if not _is_directive(str(name)))
        written = [(_prefixed(name, source), value) for name, value in own]
        for child in map(_directives, source.iterchildren(f"{{{CLOVER}}}attribute")):
            index = child.number("index")
            written.insert(len(written) if index is None else index, (child.required("name"), child.get("value") or ""))
        write, omit = settings.get("writeNullAttribute"), settings.get("omitNullAttribute")
        attributes = []
        if settings.get("include") or settings.get("exclude"):
            kept, fields = self._kept_if_null(write, omit, place), self._wildcard(settings, place)
            attributes = [Attribute((name,), (field,), field in kept) for field, name in fields.items()]
        for name, value in written:
            is_kept = (name in _listed(write) if write else bool(omit)) and name not in _listed(omit)
            attributes.append(Attribute(self._template(name, place), self._template(value, place), is_kept))
        names = [attribute.name for attribute in attributes]
        if twice := [name for name in names if names.count(name) > 1]:
            raise FourleafError(f"the mapping gives an element the attribute {twice[0][0]} twice")
        return attributes

    def _binding(self, settings: Settings, place: _Place) -> Binding | None:
        own, parents = settings.names("key"), settings.names("parentKey")
        if not (own or parents or settings.get("inPort") or settings.get("filter")):
            return None
        inputs = self._wiring.inputs
        port = self._port(settings.required("inPort"), tuple(inputs), "is not connected")
        binding = Binding(port, place.ports[-1] if place.ports else None, divides_files=settings.flag("partition"))
        if own or parents:
            if binding.parent_port is None or len(own) != len(parents):
                raise FourleafError("clover:key and clover:parentKey need as many fields, and an enclosing binding")
            keys = {}
            for side, (names, of) in enumerate([(own, port), (parents, binding.parent_port)]):
                keys[side] = key_of(map(KeyField, names), inputs[of], None, equal_nulls=False)
                self.fields[of].update(names)
            keys = comparable(keys)
            binding.keys = keys[0], keys[1]
        if code := settings.get("filter"):
            self._filter(binding, code, (*place.ports, port))
        self.bindings.append(binding)
        return binding

    def _filter(self, binding: Binding, code: str, ports: tuple[int, ...]) -> None:
        from fourleaf.components.scripts.script import Contract
        from fourleaf.components.scripts.scripted import make_script

        inputs = {port: self._wiring.inputs[port] for port in sorted(ports)}
        binding.filter = make_script(self._wiring, code, Contract("condition", inputs, {}, is_condition=True))
        if not binding.filter.stateless:
            raise FourleafError("clover:filter may depend on the records alone: use a Filter before the writer")
        for port, metadata in inputs.items():
            read = binding.filter.fields_read(port, {})
            self.fields[port].update(metadata.names if read is None else read)

    def _port(self, name: str, among: tuple[int, ...], otherwise: str = "is not bound to an enclosing element") -> int:
        for port in reversed(among):
            if name in (str(port), self._wiring.inputs[port].name):
                return port
        raise FourleafError(f"the mapping uses the input {name}, which {otherwise}")

    def _template(self, written: str, place: _Place) -> Template:
        parts: list[str | Reference] = []
        text, done = written.strip(BLANKS), 0
        for found in _REFERENCE.finditer(text):
            parts.append(text[done : found.start()])
            done = found.end()
            if found[0] == "$$":
                parts.append("$")
                continue
            port, name = self._port(found[1] or found[3], place.ports), found[2] or found[4]
            parts.append(Reference(port, self._wiring.inputs[port][name]))
            self.fields[port].add(name)
        return tuple(part for part in (*parts, text[done:]) if part)

    def _wildcard(self, settings: Settings, place: _Place) -> dict[Reference, str]:
        """The fields, each with the name to write it under."""
        for pattern in _listed(settings.get("include")):
            if not (self._matching(pattern, place) or (_WILDCARD.fullmatch(pattern) and "*" in pattern)):
                raise FourleafError(f"in the mapping, clover:include has {pattern}, which matches no field")
        excluded = self._matching(settings.get("exclude") or "", place)
        fields = {
            one: name for one, name in self._matching(settings.get("include"), place).items() if one not in excluded
        }
        for port, field in fields:
            self.fields[port].add(field.name)
        return fields

    def _kept_if_null(self, write: str | None, omit: str | None, place: _Place) -> set[Reference]:
        if not (write or omit):
            return set()
        return self._matching(write, place).keys() - self._matching(omit or "", place).keys()

    def _matching(self, patterns: str | None, place: _Place) -> dict[Reference, str]:
        """None matches every field at hand."""
        matching = {}
        for pattern in [f"${port}.*" for port in place.ports] if patterns is None else _listed(patterns):
            if found := _WILDCARD.fullmatch(pattern):
                port = self._port(found[2], place.ports)
                for field in self._wiring.inputs[port].fields:
                    if fnmatchcase(field.name, found[3]):
                        matching[Reference(port, field)] = (found[1] or "") + field.name
        return matching


def _listed(text: str | None) -> list[str]:
    return [word for part in (text or "").split(";") if (word := part.strip())]


def _is_directive(name: str) -> bool:
    return name.lower().startswith(f"{{{CLOVER}}}")


def _keyword(source: XmlElement) -> str | None:
    return etree.QName(source).localname if _is_directive(source.tag) else None


def _declares_namespace(source: XmlElement) -> bool:
    outer = {} if (parent := source.getparent()) is None else parent.nsmap
    return any(outer.get(prefix, "") != uri and uri.lower() != CLOVER for prefix, uri in source.nsmap.items())


def _directives(source: XmlElement) -> Settings:
    """A template's name needs no prefix."""
    is_template = _keyword(source) in ("template", "insertTemplate")
    given = {
        etree.QName(name).localname: value for name, value in source.items() if is_template or _is_directive(str(name))
    }
    values = {_BY_LOWER_CASE.get(name.lower(), name): str(value) for name, value in given.items()}
    return Settings(etree.QName(source).localname, values, _DIRECTIVES)


def _prefixed(name: str, source: XmlElement, prefix: str | None = "") -> str:
    """A name as it was written. An attribute's prefix is not known, and is looked up."""
    qualified = etree.QName(name)
    if prefix == "" and qualified.namespace:
        prefix = next((one for one, uri in source.nsmap.items() if one and uri == qualified.namespace), "xml")
    return f"{prefix}:{qualified.localname}" if prefix else qualified.localname
