"""Writes the Python that reads and assigns variables, fields and items."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Set
from dataclasses import replace
from typing import Any

from fourleaf.ctl import tree as t
from fourleaf.ctl.analysis import has_parts, needs_storing
from fourleaf.ctl.check.assignments import describe
from fourleaf.ctl.check.conversions import initial
from fourleaf.ctl.rows import operations, variants
from fourleaf.ctl.rows.source import Site, Source
from fourleaf.ctl.rows.state import State
from fourleaf.ctl.types import DECIMAL, NUMBER, VARIANT, is_container
from fourleaf.values.frames import element_of
from fourleaf.values.record import copied
from fourleaf.values.storing import storer

_NEVER_NULL = (
    *(t.Arithmetic, t.Negate, t.Concatenate, t.Compare, t.IsNull, t.Not, t.TypeTest, t.SequenceCall),
    *(t.ListOf, t.MapOf, t.NewRecord, t.InputRecord, t.OutputRecord),
)
PortKey = tuple[str, int]  # "in" or "out", and its number


def may_be_null(node: t.Expression) -> bool:
    match node:
        case t.Constant():
            return node.value is None
        case t.Convert():
            return may_be_null(node.operand)
        case t.Logical():
            return may_be_null(node.operands[-1])
        case t.Coalesce():
            return may_be_null(node.otherwise)
    return not isinstance(node, _NEVER_NULL)


class Access(ABC):
    """The fields of `local_ports` are Python variables; those of other ports are in the state's records."""

    def __init__(self, state: State, site: Site, local_ports: Set[PortKey]) -> None:
        self.state, self.local_ports = state, local_ports
        self.source = Source(state.namespace, site)
        self.constant = state.namespace.constant
        self.local_fields: dict[tuple[PortKey, str], str] = {}
        self.globals: set[str] = set()
        self.assigned: list[str] = []  # the names that expressions assign to, in order
        self.temporaries = 0  # in the statement being written

    @abstractmethod
    def value(self, node: t.Expression) -> str:
        """Python that needs no brackets around it."""

    def reusable(self, node: t.Expression) -> tuple[str, str]:
        """Python for the first use of a value, and for those after it."""
        code = self.value(node)
        if isinstance(node, t.Constant | t.VariableRef | t.InputField | t.OutputField) and code.isidentifier():
            return code, code
        name = self.temporary()
        return f"({name} := {code})", name

    def temporary(self) -> str:
        self.temporaries += 1
        return f"t{self.temporaries}"

    def required(self, node: t.Expression, use: str) -> str:
        """A value that fails if it is null."""
        if not may_be_null(node):
            return self.value(node)
        first, again = self.reusable(node)
        message = self.constant(f"{describe(node)} is null, and cannot be {use}")
        failure = self.source.call(node.place, operations.fail, message, field=field_in(node))
        return f"({again} if {first} is not None else {failure})"

    def unless_null(self, node: t.Expression, function: Any) -> str:
        """`function` of a value, if there is such a function and the value is not null."""
        if function is None:
            return self.value(node)
        if not may_be_null(node):
            return self.source.call(node.place, function, self.value(node))
        first, again = self.reusable(node)
        return f"(None if {first} is None else {self.source.call(node.place, function, again, field=field_in(node))})"

    def variable(self, variable: t.Variable) -> str:
        name = self.state.namespace.name_of(variable, "v")
        if variable.is_global:
            self.globals.add(name)
            self.state.namespace.values.setdefault(name, None)
        return name

    def local_field(self, port: PortKey, name: str) -> str:
        return self.local_fields.setdefault((port, name), f"field{len(self.local_fields)}")

    def slot(self, node: t.Expression, creating: bool = False) -> str | tuple[str, str]:
        """A Python name, or a Python container and its key."""
        match node:
            case t.VariableRef():
                return self.variable(node.variable)
            case t.InputField() | t.OutputField():
                is_input = isinstance(node, t.InputField)
                if (port := ("in" if is_input else "out", node.port)) in self.local_ports:
                    return self.local_field(port, node.field.name)
                record = (self.state.inputs if is_input else self.state.outputs)[node.port]
                return f"{self.constant(record)}.values", str(record.metadata.positions[node.field.name])
            case t.Member():
                use = f"asked for the field {node.field.name}"
                owner = self.existing(node.record, use) if creating else self.required(node.record, use)
                return f"{owner}.values", str(node.position)
        assert isinstance(node, t.DictionaryEntry)
        return self.constant(self.state.host.dictionary), self.constant(node.name)

    def read(self, node: t.Expression) -> str:
        if isinstance(node, t.Item):
            container, key = self.required(node.container, "asked for an item"), self.key(node)
            if node.container.type.name == "map":
                return f"{container}.get({key})"
            function = variants.item if node.container.type == VARIANT else operations.list_item
            return self.source.call(node.place, function, container, key)
        if isinstance(slot := self.slot(node), str):
            return slot
        return "{}.get({})".format(*slot) if isinstance(node, t.DictionaryEntry) else "{}[{}]".format(*slot)

    def key(self, node: t.Item) -> str:
        if node.container.type.name == "list":
            return self.required(node.key, "an index")
        return self.unless_null(node.key, variants.as_key if node.container.type.key == VARIANT else None)

    def existing(self, container: t.Expression, use: str) -> str:
        """A list, map or record that is about to be changed. Where there is none yet, one is made."""
        if container.type == VARIANT or not isinstance(container, t.Target):
            return self.required(container, use)
        made = self.assignment(t.Assign(container.place, container, initial(container.type, container.place)))
        first, again = self.reusable(container)
        return f"({again} if {first} is not None else ({made}, {self.value(container)})[1])"

    def assignment(self, node: t.Assign, as_statement: bool = False) -> str:
        if node in self.state.idle_copies:
            return "None"
        if isinstance(target := node.target, t.Item):
            setters: dict[str, Any] = {"list": operations.set_list_item, "variant": variants.set_item}
            setter = setters.get(target.container.type.name, operator.setitem)
            container = self.existing(target.container, "given an item")
            key, value = self.key(target), self.fitted(target.container, node.value, self._stored(node))
            return self.source.call(node.place, setter, container, key, value)
        slot, value = self.slot(target, creating=True), self._stored(node)
        if isinstance(slot, str):
            self.assigned.append(slot)
            return f"{slot} = {value}" if as_statement else f"({slot} := {value})"
        if as_statement:
            return f"{slot[0]}[{slot[1]}] = {value}"
        return f"{self.constant(operator.setitem)}({slot[0]}, {slot[1]}, {value})"

    def fitted(self, container: t.Expression, added: t.Expression, code: str) -> str:
        """An item, or a list or map of them, as the container holds it if that is a field."""
        if not isinstance(container, t.OutputField | t.Member) or container.type.element not in (DECIMAL, NUMBER):
            return code
        if added.type not in (container.type, container.type.element):
            return code
        field = replace(container.field, nullable=True) if has_parts(added) else element_of(container.field)
        return self.source.call(added.place, storer(field, self.state.host.defaults), code)

    def _stored(self, node: t.Assign) -> str:
        target, value = node.target, node.value
        if isinstance(target, t.OutputField | t.InputField | t.Member):
            is_made_up = isinstance(target, t.OutputField) and target.port not in self.state.program.outputs
            if needs_storing(node) and not is_made_up:
                store = storer(target.field, self.state.host.defaults)
                return self.source.call(node.place, store, self.value(value))
        is_fresh = isinstance(value, t.NewRecord | t.LookupCall) or (
            isinstance(value, t.ListOf | t.MapOf) and not any(map(has_parts, _parts(value)))
        )
        if node.shares or is_fresh or not has_parts(value):
            return self.value(value)
        is_flat = value.type.element and not is_container(value.type.element)
        return self.unless_null(value, {"list": list, "map": dict}[value.type.name] if is_flat else copied)


def _parts(literal: t.ListOf | t.MapOf) -> tuple[t.Expression, ...]:
    return literal.items if isinstance(literal, t.ListOf) else literal.values


def field_in(node: t.Expression) -> str | None:
    """The input field that a value is, if it is one."""
    node = node.operand if isinstance(node, t.Convert) else node
    return node.field.name if isinstance(node, t.InputField) else None
