"""JSON as a tree of elements, for XPath: `/root/object` or `/root/array`, and below it an element for each value."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from lxml import etree

from fourleaf.components.trees.documents import MAX_DEPTH, too_deep
from fourleaf.components.trees.json_input import Literal, as_json, cell_of, scalar_text, xml_content
from fourleaf.components.trees.names import NOT_XML, decoded, encoded
from fourleaf.components.trees.xml_input import SAFE
from fourleaf.components.trees.xpaths import Expression, Names, XmlTree
from fourleaf.model.metadata import Field, FieldType

_NUMBER = "_x"  # an attribute that no mapping would ask for
_UNFIT = re.compile(f"[{NOT_XML}\ud800-\udfff]")
_TEXT_OR_LETTERS = re.compile(r"""'[^']*'|"[^"]*"|([^\x00-\x7f\s]+)""")
_ESCAPED_UNDERSCORE = re.compile("_x005[fF](?!x[0-9a-fA-F]{4})")


class PlainJsonTree:
    """For expressions that all have a `path`, which need no XML. A node is a value, its key and its parent."""

    def __init__(self, document: Any, *, typed: bool) -> None:
        self._is_typed = typed
        self._top = (("root", _within_root(document)),), "", None

    def nodes(self, expression: Expression, node: Any) -> list[Any]:
        return self.along(expression.path or (), self._top if node is self else node)

    def along(self, steps: Iterable[str], node: Any) -> list[Any]:
        nodes = [node]
        for step in steps:
            if step == "..":
                nodes = list({id(parent): parent for _, _, parent in nodes if parent}.values())
            elif not step:
                nodes = [self._top]
            elif step != ".":
                nodes = [child for one in nodes for _, child in self.named(one, "children", step)]
        return nodes

    items = nodes

    def named(self, node: Any, names: Names, only: str = "*") -> Iterable[tuple[str, Any]]:
        if names == "attributes":
            return ()
        return [
            (name, (value, key, node))
            for key, member in _members(node[0], node[1])
            if only in (name := encoded(key), "*")
            for value in (member if type(member) is list else (member,))
        ]

    def cell(self, item: Any, field: Field) -> Any:
        value = item[0]
        return value if type(value) is str and not self._is_typed and not field.container else _cell(value, field)


class JsonTree(XmlTree):
    """Each element has the number of its value, since XML keeps neither types nor every character."""

    def __init__(self, document: Any) -> None:
        self._values: list[Any] = []
        self._parts = ["<root>"]
        self._add(_within_root(document), 1)
        markup = _UNFIT.sub("\ufffd", "".join(self._parts)) + "</root>"
        self._parts.clear()
        super().__init__(etree.fromstring(markup, etree.XMLParser(**SAFE)))

    def cell(self, item: Any, field: Field) -> Any:
        if isinstance(item, etree._Element) and (number := item.get(_NUMBER)):
            return _cell(self._values[int(number)], field)
        text = super().cell(item, field)
        return cell_of(Literal(text) if isinstance(item, int | float) else text, field)

    def _named(self, children: list[Any]) -> list[tuple[str, Any]]:
        return [(child.tag, child) for child in children]

    def to_json(self, elements: Any) -> str:
        """Clover's toJSON: one element as an object with that member, and several within ROOT_GROUP."""
        members: dict[str, list[Any]] = {}
        for element in elements:
            if isinstance(element, etree._Element) and (number := element.get(_NUMBER)):
                members.setdefault(decoded(element.tag), []).append(self._values[int(number)])
        value = tuple((key, values if len(values) > 1 else values[0]) for key, values in members.items())
        return as_json((("ROOT_GROUP", value),) if len(elements) > 1 else value)

    def _add(self, members: Any, depth: int) -> None:
        if depth > MAX_DEPTH + 1:
            raise too_deep()
        parts, values = self._parts, self._values
        for key, member in members:
            name = encoded(key)
            for value in member if type(member) is list else (member,):
                values.append(value)
                if type(value) is tuple or type(value) is list:
                    parts.append(f'<{name} {_NUMBER}="{len(values) - 1}">')
                    self._add(_members(value, key), depth + 1)
                    parts.append(f"</{name}>")
                else:
                    parts.append(f'<{name} {_NUMBER}="{len(values) - 1}">{xml_content(key, value)}</{name}>')


def _within_root(document: Any) -> Any:
    return (("array" if type(document) is list else "object", document),)


def _members(value: Any, key: str) -> Any:
    """An array within an array repeats its name."""
    return value if type(value) is tuple else ((key, value),) if type(value) is list else ()


def _cell(value: Any, field: Field) -> Any:
    if field.type is FieldType.VARIANT or field.container == "map":
        return cell_of(value, field)
    return value if value is None or isinstance(value, str) else _all_text(value, 0)


def _all_text(value: Any, depth: int) -> str:
    """As XPath has it for an element."""
    if depth > MAX_DEPTH:
        raise too_deep()
    if type(value) is tuple:
        return "".join([_all_text(member, depth + 1) for _, member in value])
    return (
        "".join([_all_text(item, depth + (type(item) is list)) for item in value])
        if type(value) is list
        else scalar_text(value) or ""
    )


def with_tree_names(xpath: str) -> str:
    """Clover's mappings escape underscores and letters outside ASCII. Either spelling of each is understood."""
    escaped = _TEXT_OR_LETTERS.sub(lambda found: encoded(found[1]) if found[1] else found[0], xpath)
    return _ESCAPED_UNDERSCORE.sub("_", escaped)
