"""XPath expressions. libxml2 evaluates those that mean the same in XPath 1.0, and elementpath the rest, as 2.0."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Protocol

from lxml import etree

from fourleaf.components.trees.names import XML_NAME, decoded, encoded, written_name
from fourleaf.errors import FourleafError
from fourleaf.graphfile.xml import XmlElement
from fourleaf.model.metadata import Field

FUNCTIONS = "http://www.cloveretl.com/ns/TagNameEncoder"

Names = Literal["attributes", "children", "written"]  # the last: children, with prefixes in place of namespaces

_NAME = rf"{XML_NAME}(?::(?:{XML_NAME}|\*))?"
_TOKEN = re.compile(rf"""'[^']*'|"[^"]*"|{_NAME}|[0-9]+\.?[0-9]*|\.[0-9]+|::|\.\.|//|[<>!]=|\S""")
_STEP = re.compile(rf"(@?)({XML_NAME}(?::{XML_NAME})?)")
_BINDING = re.compile(r"""\s*(?:([^\s=;"']+)\s*=\s*)?(["'])(.*?)\2[\s;]*""")
_NODE_TESTS = ("node", "text", "comment", "processing-instruction")
_FIRST_FUNCTIONS = re.compile(
    "last|position|count|id|(local-)?name|namespace-uri|string(-length)?|concat|starts-with|contains|translate|"
    "substring(-before|-after)?|normalize-space|boolean|not|true|false|lang|number|sum|floor|ceiling|round"
)
_OF_THE_FOCUS = ("position", "last")  # libxml2 knows them only within a predicate
_PART_OF_A_MOMENT = re.compile(r"\w+-from-(date|time|dateTime)")
_BOOLEANS = ("true", "false")  # 1.0 would compare them with whether a node exists, not with its text
_BEFORE_OPERAND = ("", "@", "::", "(", "[", ",", "/", "//", "|", "+", "-", "=", "!=", "<", "<=", ">", ">=")
_DEFAULT_PREFIX = "default.namespace"
_BY_CODE_POINT = "http://www.w3.org/2005/xpath-functions/collation/codepoint"  # not by the locale of the process
_text_within: Any = etree.XPath("string()", smart_strings=False)
_PLUS = "[contains(., '+')][starts-with(normalize-space(), '+')]"
_starting_with_plus: Any = etree.XPath(f"//text(){_PLUS} | //@*{_PLUS}")


def namespace_paths(text: str | None) -> dict[str, str]:
    """From `a="urn:a";"urn:default"`. The default namespace has the empty prefix."""
    if _BINDING.sub("", text or ""):
        raise FourleafError(f'namespaces must be written as prefix="URI";prefix="URI", not as {text}')
    return {prefix: uri for prefix, _, uri in _BINDING.findall(text or "")}


class Tree(Protocol):
    """A document that expressions are applied to. It is its own outermost node."""

    def nodes(self, expression: Expression, node: Any) -> list[Any]:
        """What is selected, in a form that other expressions can start from."""

    def items(self, expression: Expression, node: Any) -> list[Any]:
        """What is selected or computed."""

    def named(self, node: Any, names: Names) -> Iterable[tuple[str, Any]]:
        """A node's children, or its attributes, with their names. One that is nothing but a text may be just that."""

    def cell(self, item: Any, field: Field) -> Any:
        """What an item gives for a field."""


class XmlTree:
    """Its nodes are lxml's elements, and elementpath's nodes for attributes and texts."""

    def __init__(self, root: XmlElement) -> None:
        self.root = root

    @cached_property
    def wrapped(self) -> Any:
        from elementpath import get_node_tree

        return get_node_tree(self.root.getroottree())

    @cached_property
    def plus_signed(self) -> set[str]:
        """The ways to name the values that start with a plus, which libxml2 does not read as numbers."""
        found = _starting_with_plus(self.root)
        names = {etree.QName(one.attrname or one.getparent()).localname for one in found if not one.is_tail}
        return {*names, ".", "*", "text", "node"} if found else set()

    def nodes(self, expression: Expression, node: Any) -> list[Any]:
        if (step := expression.step) and step[0] == "children" and _is_element(node):
            return list(node.iterchildren(step[1]))
        found = expression.items(self, node)
        return expression.second_items(self, node) if str in map(type, found) else found

    def items(self, expression: Expression, node: Any) -> list[Any]:
        return expression.items(self, node)

    def named(self, node: Any, names: Names) -> Iterable[tuple[str, Any]]:
        if names == "attributes":
            return node.items() if _is_element(node) else ()
        children = node.getchildren() if _is_element(node) else [self.root] * (node is self)
        named = self._named(children)
        if names == "children":
            return named
        return [
            (written_name(child), one[1]) if type(one[0]) is str and one[0][0] == "{" else one
            for child, one in zip(children, named, strict=True)
        ]

    def _named(self, children: list[Any]) -> list[tuple[str, Any]]:
        return [(child.tag, child if len(child) else child.text or "") for child in children]

    def cell(self, item: Any, field: Field) -> Any:
        if isinstance(item, etree._Element):
            return _text_within(item) if len(item) else item.text or ""
        if isinstance(item, bool):
            return str(item).lower()
        if isinstance(item, float | Decimal):
            return format(Decimal(str(item)), "f").removesuffix(".0")
        return _text_within(self.root) if item is self else str(getattr(item, "string_value", item))


class Expression:
    """`functions` are further ones in Clover's namespace; they get what their argument selects."""

    def __init__(self, text: str, namespaces: Mapping[str, str], functions: Mapping[str, Callable[..., str]]) -> None:
        self.text, self._namespaces = text, {"xml": "http://www.w3.org/XML/1998/namespace", **namespaces}
        self._tokens: list[str] = _TOKEN.findall(text)
        own = {"decode": lambda items: decoded(_first(items)), "encode": lambda items: encoded(_first(items))}
        self._functions = {**own, **functions}
        self._is_first_version = True
        self._from_element, self._from_document = self._compiled(rooted=False), self._compiled(rooted=True)
        if not self._is_first_version:
            self._second_version  # noqa: B018  # so that a mistake in it is found now

    @cached_property
    def step(self) -> tuple[Names, str] | None:
        """If it only names a child or an attribute: which of them, and the name in lxml's form."""
        if not (found := _STEP.fullmatch(self.text)):
            return None
        return "attributes" if found[1] else "children", self._full_name(found[2], is_attribute=bool(found[1]))

    @cached_property
    def _compared_with_numbers(self) -> set[str]:
        """Its tokens without their prefixes, if it compares anything with a number."""
        compares = re.search(r"[<>=][\s-]*\.?[0-9]|[0-9]\s*[<>!=]", self.text)
        return {token.rpartition(":")[2] for token in self._tokens} if compares else set()

    def tag_of(self, step: str) -> str | None:
        """In lxml's form, if the step only names a child."""
        found = _STEP.fullmatch(step)
        return self._full_name(step, is_attribute=False) if found and not found[1] else None

    def _full_name(self, written: str, *, is_attribute: bool) -> str:
        prefix, _, local = written.rpartition(":")
        namespace = self._namespaces.get(prefix) if prefix or not is_attribute else None
        return f"{{{namespace}}}{local}" if namespace else local

    @cached_property
    def path(self) -> list[str] | None:
        """If each step is a name, `@name`, `*`, `.` or `..`: those steps, after "" if it starts from the top."""
        steps = self.text.split("/")
        is_plain = all(re.fullmatch(rf"{_STEP.pattern}|\*|\.\.?", step) for step in steps[not steps[0] :])
        return steps if is_plain else None

    def level_reached(self, level: int) -> int | None:
        """From `level` below some node, how far below it this ends. None unless it is a `path` that stays within."""
        for step in self.path or [""]:
            level += {".": 0, "..": -1}.get(step, 1)
            if not step or level < 0:
                return None
        return level

    def items(self, tree: XmlTree, node: Any) -> list[Any]:
        """What it selects or computes."""
        if self.text == "/" or (node is tree and self.text == "."):  # lxml has no node for the document
            return [tree]
        misreads = self._compared_with_numbers and not self._compared_with_numbers.isdisjoint(tree.plus_signed)
        if self._is_first_version and not misreads and (node is tree or _is_element(node)):
            try:
                result = self._from_document(tree.root) if node is tree else self._from_element(node)
            except etree.XPathError as error:
                raise self._refusal(error) from None
            if isinstance(result, list):
                return result
            if not (isinstance(result, float) and math.isnan(result)):  # 2.0 tells a missing value from a bad one
                return [result]
        return self.second_items(tree, node)

    def second_items(self, tree: XmlTree, node: Any) -> list[Any]:
        from elementpath import ElementNode, ElementPathError, XPathContext

        try:
            found = self._second_version.select(XPathContext(tree.wrapped, item=tree.wrapped if node is tree else node))
            return [item.value if isinstance(item, ElementNode) else item for item in found]
        except ElementPathError as error:
            raise self._refusal(error) from None

    @cached_property
    def _second_version(self) -> Any:
        from elementpath import ElementPathError, XPath2Parser

        parser = XPath2Parser(self._namespaces, default_collation=_BY_CODE_POINT)
        for prefix in (prefix for prefix, uri in self._namespaces.items() if uri == FUNCTIONS):
            for name, function in self._functions.items():
                parser.external_function(_for_elementpath(function), name, prefix, ("item()*", "xs:string"))
        try:
            root = parser.parse(self.text)
        except ElementPathError as error:
            raise self._refusal(error) from None
        for token in list(root.iter()):
            _convert_nodes(token)
        return root

    def _compiled(self, *, rooted: bool) -> Any:
        namespaces = {prefix or _DEFAULT_PREFIX: uri for prefix, uri in self._namespaces.items() if uri}
        extensions = {(FUNCTIONS, name): _for_lxml(function) for name, function in self._functions.items()}
        try:
            return etree.XPath(
                self._rewritten(rooted), namespaces=namespaces, extensions=extensions, regexp=False, smart_strings=False
            )
        except etree.XPathSyntaxError:
            self._is_first_version = False
            return None

    def _rewritten(self, rooted: bool) -> str:
        """For libxml2, which knows no default namespace and cannot start from the document itself."""
        written, predicates, is_operand = [], 0, True
        tokens = ["", "", *self._tokens, ""]
        for axis, before, token, after in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False):
            predicates += (token == "[") - (token == "]")
            is_name = is_operand and re.fullmatch(_NAME, token) is not None
            is_call = is_name and after == "(" and token not in _NODE_TESTS
            prefix, _, local = token.rpartition(":") if is_name else ("", "", token)
            if prefix and prefix not in self._namespaces and not is_call:
                raise FourleafError(f"the prefix {prefix} in the XPath {self.text} is not bound in namespacePaths")
            if is_call:
                is_own = self._namespaces.get(prefix) == FUNCTIONS and local in self._functions
                self._is_first_version &= is_own or _FIRST_FUNCTIONS.fullmatch(token) is not None
                self._is_first_version &= token not in _BOOLEANS and (predicates > 0 or token not in _OF_THE_FOCUS)
            elif (token, after) == ("namespace", "::"):  # lxml gives pairs for these nodes
                self._is_first_version = False
            elif token[0] in "<>":  # 1.0 would compare texts, such as dates, as numbers
                self._is_first_version &= before[:1].isdigit() or after[:1].isdigit()
            starts_step = is_operand and not is_call and (is_name or token in ("*", ".", "@"))
            if rooted and starts_step and not predicates and before not in ("/", "//", "@", "::"):
                written.append("/")
            is_element = after not in ("(", "::") and before != "@" and (axis, before) != ("attribute", "::")
            needs_prefix = is_name and is_element and not prefix and self._namespaces.get("")
            written.append(f"{_DEFAULT_PREFIX}:{token}" if needs_prefix else token)
            is_operand = token in _BEFORE_OPERAND or (not is_operand and token not in (")", "]"))
        return " ".join(written)

    def _refusal(self, error: Exception) -> FourleafError:
        return FourleafError(f"the XPath {self.text} fails: {error}")


def children_tested(predicate: str) -> set[str] | None:
    """The names in a predicate, if it looks at no more than children by name: not at the node's text or position."""
    tokens = _TOKEN.findall(predicate)
    takes_context = any(pair in (("(", ")"), ("id", "("), ("lang", "(")) for pair in pairwise(tokens))
    if takes_context or any(re.fullmatch(r"[][./*@$]+|[^'\"]*:.*", token) for token in tokens):
        return None
    expression = Expression(predicate, {}, {})
    try:
        is_position = not expression._is_first_version or type(expression._from_element(etree.Element("any"))) is float
    except etree.XPathError:
        return None
    return None if is_position else {token for token in tokens if re.fullmatch(XML_NAME, token)}


def later_calls(xpath: str) -> set[str]:
    """The functions without a prefix that it calls and XPath 1.0 lacks. `if` counts as one."""
    calls = {name for name, after in pairwise(_TOKEN.findall(xpath)) if after == "(" and re.fullmatch(XML_NAME, name)}
    return {name for name in calls - {*_NODE_TESTS, "and", "or", "div", "mod"} if not _FIRST_FUNCTIONS.fullmatch(name)}


def _convert_nodes(token: Any) -> None:
    """As XPath 2.0 has it, where elementpath refuses a node as a date, or compares two nodes as numbers."""
    from elementpath import XPath2Parser
    from elementpath.datatypes import UntypedAtomic

    if part := _PART_OF_A_MOMENT.fullmatch(token.symbol):
        cast = XPath2Parser().parse(f". cast as xs:{part[1]}?")
        cast[0], token[0] = token[0], cast
    elif token.symbol in ("<", "<=", ">", ">="):
        pairs = token.iter_comparison_data
        token.iter_comparison_data = lambda context: (
            map(str, pair) if all(isinstance(one, UntypedAtomic) for one in pair) else pair for pair in pairs(context)
        )


def _is_element(node: Any) -> bool:
    """lxml's comments and processing instructions are of subclasses."""
    return type(node) is etree._Element


def _first(items: Any) -> str:
    item = (items[0] if items else "") if isinstance(items, list) else items
    return _text_within(item) if isinstance(item, etree._Element) else str(getattr(item, "string_value", item))


def _for_lxml(function: Callable[..., str]) -> Callable[..., str]:
    return lambda context, items="": function(items)


def _for_elementpath(function: Callable[..., str]) -> Callable[[Any], str]:
    return lambda items: function(
        [getattr(item, "value", item) for item in (items if isinstance(items, list) else [items])]
    )
