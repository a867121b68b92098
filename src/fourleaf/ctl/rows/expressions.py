"""Writes the Python for an expression."""

from __future__ import annotations

import math
from collections.abc import Sequence, Set
from itertools import pairwise
from typing import Any

from fourleaf.ctl import tree as t
from fourleaf.ctl.analysis import has_parts
from fourleaf.ctl.functions.characters import concatenated
from fourleaf.ctl.functions.printing import printer
from fourleaf.ctl.functions.registry import CallSite, Effect
from fourleaf.ctl.rows import operations, variants
from fourleaf.ctl.rows.access import Access, PortKey, field_in, may_be_null
from fourleaf.ctl.rows.source import Site
from fourleaf.ctl.rows.state import State
from fourleaf.ctl.types import DATE, DECIMAL, INTEGER, LONG, NUMBER, STRING, VARIANT, Type
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType
from fourleaf.values.record import Record, copied
from fourleaf.values.variant import boxed

_LEVELS_IN_A_PIECE = 12
_WHOLE = {INTEGER: (2**31, operations.wrap_integer), LONG: (2**63, operations.wrap_long)}


class Expressions(Access):
    def __init__(self, state: State, site: Site, local_ports: Set[PortKey]) -> None:
        super().__init__(state, site, local_ports)
        self._depth = 0
        self._only_read: set[t.Expression] = set()

    def value(self, node: t.Expression) -> str:
        self._depth += 1
        code = self._value(node)
        self._depth -= 1
        is_deep = self._depth and self._depth % _LEVELS_IN_A_PIECE == 0 and "(" in code
        return self.source.set_aside(code) if is_deep else code

    def _value(self, node: t.Expression) -> str:
        match node:
            case t.Constant():
                return self.literal(node.value)
            case t.InputRecord():
                return self.constant(self.state.inputs[node.port])
            case t.OutputRecord():
                return self.constant(self.state.outputs[node.port])
            case t.ListOf():
                return f"[{', '.join(map(self.value, node.items))}]"
            case t.MapOf():
                keys = [self.unless_null(key, variants.as_key if has_parts(key) else None) for key in node.keys]
                return "{" + ", ".join(map("{}: {}".format, keys, map(self.value, node.values))) + "}"
            case t.NewRecord(type=Type(metadata=metadata)) if metadata:
                values = self.constant(self.state.starter(metadata))
                return f"{self.constant(Record)}({self.constant(metadata)}, {values}())"
            case t.Convert():
                return self.unless_null(node.operand, variants.conversion(node.operand.type, node.type))
            case t.Cast():
                return self.unless_null(node.operand, variants.caster(node.type))
            case t.TypeTest():
                return f"{self.constant(variants.is_of_type)}({self.value(node.operand)}, {self.constant(node.tested)})"
            case t.Arithmetic():
                return self._arithmetic(node)
            case t.Negate():
                operand = self.required(node.operand, "negated")
                if node.type == DECIMAL:
                    return f"{self.constant(operations.negate_decimal)}({operand})"
                return self._wrapped(f"-{operand}", node.type)
            case t.Concatenate():
                return self._concatenation(node)
            case t.Compare():
                return self._comparison(node)
            case t.IsNull(operand=t.InputRecord(port=port)):
                return f"(not {self.constant(self.state.present)}[{port}])"
            case t.IsNull(operand=t.Constant(value=value)):
                return repr(value is None)
            case t.IsNull():
                return f"({self.reusable(node.operand)[0]} is None)"
            case t.Not():
                return f"(not {self.condition(node.operand)})"
            case t.Logical():
                operands = [*map(self.condition, node.operands[:-1]), self.value(node.operands[-1])]
                return f"({f' {node.operator} '.join(operands)})"
            case t.Conditional():
                condition = self.condition(node.condition)
                return f"({self.value(node.then)} if {condition} else {self.value(node.otherwise)})"
            case t.Coalesce():
                return self._coalesced(node.operand, self.value(node.otherwise))
            case t.Fallback():
                return (
                    f"{self.constant(operations.attempt)}({self._thunk(node.attempt)}, {self._thunk(node.otherwise)})"
                )
            case t.Call():
                return self._call(node)
            case t.UserCall():
                self.state.called.append(node.function)
                name = self.state.namespace.name_of(node.function, "function")
                return self.source.call(node.place, name, *map(self.value, node.arguments))
            case t.SequenceCall():
                return self._sequence_call(node)
            case t.Member(record=t.LookupCall() as search) if not has_parts(node):
                self._only_read.add(search)
            case t.LookupCall():
                return self._lookup_call(node)
            case t.Effects():
                return (
                    f"({''.join(f'{self.assignment(one)}, ' for one in node.assignments)}{self.value(node.value)},)[-1]"
                )
        return self.read(node)

    def literal(self, value: Any) -> str:
        if value is None or type(value) in (bool, int) or (type(value) is float and math.isfinite(value)):
            return f"({value!r})"
        return self.constant(value)

    def condition(self, node: t.Expression) -> str:
        if isinstance(node, t.Logical):
            return f"({f' {node.operator} '.join(map(self.condition, node.operands))})"
        return self.required(node, "a condition")

    def _coalesced(self, node: t.Expression, otherwise: str) -> str:
        if not may_be_null(node):
            return self.value(node)
        first, again = self.reusable(node)
        return f"({again} if {first} is not None else {otherwise})"

    def _arithmetic(self, node: t.Arithmetic) -> str:
        operator, type = node.operator, node.type
        left, right = (self.required(operand, f"an operand of {operator}") for operand in (node.left, node.right))
        divisor = node.right.value if isinstance(node.right, t.Constant) else None
        if type != DECIMAL and (operator in "+-*" or (type == NUMBER and operator == "/" and divisor)):
            return self._wrapped(f"{left} {operator} {right}", type)
        if type in _WHOLE and divisor and divisor > 0:
            held, floored = self.temporary(), "//" if operator == "/" else "%"
            return f"({held} {floored} {right} if ({held} := {left}) >= 0 else -(-{held} {floored} {right}))"
        return self._wrapped(self.source.call(node.place, operations.ARITHMETIC[type][operator], left, right), type)

    def _wrapped(self, code: str, type: Type) -> str:
        if type not in _WHOLE:
            return f"({code})"
        (limit, wrap), held = _WHOLE[type], self.temporary()
        return f"({held} if {-limit} <= ({held} := {code}) < {limit} else {self.constant(wrap)}({held}))"

    def _concatenation(self, node: t.Concatenate) -> str:
        if node.type != STRING:
            join = operations.joined_lists if node.type.name == "list" else operations.joined_maps
            return (
                f"{self.constant(join)}([{', '.join(self.required(part, 'an operand of +') for part in node.parts)}])"
            )
        return self.text_of(node.parts)

    def text_of(self, nodes: Sequence[t.Expression]) -> str:
        parts = [
            self._coalesced(part, "'null'")
            if part.type == STRING
            else self.source.call(part.place, printer(part.type, self.state.host.defaults), self.value(part))
            for part in nodes
        ]
        may_be_halves = (part.type == STRING and not isinstance(part, t.Constant) for part in nodes)
        if self.state.cuts_characters and any(map(all, pairwise(may_be_halves))):
            return f"{self.constant(concatenated)}({', '.join(parts)})"
        return f"({' + '.join(parts)})" if len(parts) <= 3 else f"''.join(({', '.join(parts)}))"

    def _comparison(self, node: t.Compare) -> str:
        type, operator, operands = node.left.type, node.operator, (node.left, node.right)
        if operator in ("==", "!="):
            left, right = map(self.value, operands)
            if type == VARIANT:
                return f"({self.constant(variants.equal)}({left}, {right}) {operator} True)"
            return f"({left} {operator} {right})"
        left, right = (self.required(operand, f"compared with {operator}") for operand in operands)
        if type == STRING and not any(isinstance(one, t.Constant) and (one.value or "").isascii() for one in operands):
            return f"({self.constant(operations.compare_strings)}({left}, {right}) {operator} 0)"
        return f"({left} {operator} {right})"

    def _thunk(self, node: t.Expression) -> str:
        """The name of a local function that gives the value."""
        before, name = len(self.assigned), self.state.namespace.fresh("thunk")
        code = self.value(node)
        assigned = sorted(set(self.assigned[before:]))
        shared = [f"{'global' if one in self.globals else 'nonlocal'} {one}; " for one in assigned]
        self.source.preamble += [f"{one}: object" for one in assigned if one not in self.globals]
        self.source.preamble.append(f"def {name}(): {''.join(shared)}return {code}")
        return name

    def _call(self, node: t.Call) -> str:
        known = dict(enumerate(map(_known_value, node.arguments)))
        constants = {position: value[0] for position, value in known.items() if value}
        site = CallSite(tuple(one.type for one in node.arguments), node.type, constants, self.state.host)
        try:
            body = node.function.bind(site)
        except FourleafError as error:  # a bad pattern, say, which counts only if the call is reached
            return self.source.call(node.place, operations.fail, self.constant(error.message))
        keeps_none = node.function.effect is Effect.PURE and not has_parts(node)
        arguments = [
            self.literal(constants[position]) if keeps_none and position in constants else self.value(argument)
            for position, argument in enumerate(node.arguments)
        ]
        if node.function.effect is Effect.MUTATES and node.arguments[0].type.name != "record":
            for position, argument in enumerate(node.arguments[1:], 1):
                if (argument.operand if isinstance(argument, t.Convert) else argument).type.name == "record":
                    arguments[position] = f"{self.constant(self.state.lasting)}({arguments[position]})"
                arguments[position] = self.fitted(node.arguments[0], argument, arguments[position])
        field = field_in(node.arguments[0]) if node.arguments and node.function.effect is Effect.PURE else None
        return self.source.call(node.place, body, *arguments, field=field)

    def _lookup_call(self, node: t.LookupCall) -> str:
        """A record is the table's own, so the program gets a copy of any that it could change."""
        method = getattr(self.state.cursors[node.lookup], node.operation)
        code = self.source.call(node.place, method, *map(self._lookup_argument, node.arguments))
        return f"{self.constant(copied)}({code})" if has_parts(node) and node not in self._only_read else code

    def _lookup_argument(self, node: t.Expression) -> str:
        if node.type == DATE:  # boxed, so that a database's table can tell it from a long
            return f"{self.constant(boxed)}({self.value(node)}, {self.constant(Field('key', FieldType.DATE))})"
        return self.required(node, "stored") if has_parts(node) else self.value(node)

    def _sequence_call(self, node: t.SequenceCall) -> str:
        sequence, call = self.state.host.sequences[node.sequence], self.source.call
        code = call(node.place, sequence.next if node.operation == "next" else sequence.current)
        if node.operation == "reset":
            code = f"({call(node.place, sequence.reset)}, {code})[1]"
        return (
            code
            if node.type == LONG
            else call(node.place, str if node.type == STRING else operations.sequence_integer, code)
        )


def _known_value(node: t.Expression) -> tuple[Any] | None:
    if isinstance(node, t.Constant):
        return (node.value,)
    if isinstance(node, t.ListOf):
        items = [item.value for item in node.items if isinstance(item, t.Constant)]
        return (items,) if len(items) == len(node.items) else None
    return None
