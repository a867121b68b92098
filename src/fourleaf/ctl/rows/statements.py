"""Writes the Python for statements."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from fourleaf.ctl import tree as t
from fourleaf.ctl.functions.characters import starts_midway, whole
from fourleaf.ctl.rows import variants
from fourleaf.ctl.rows.access import PortKey
from fourleaf.ctl.rows.expressions import Expressions
from fourleaf.ctl.rows.source import Site
from fourleaf.ctl.rows.state import State
from fourleaf.ctl.types import STRING, VARIANT
from fourleaf.errors import FourleafError
from fourleaf.values.storing import stores_unchanged

_TEMPORARIES_CLEARED = 3  # an earlier statement, such as a test for null, may have left the text in one


@dataclass(eq=False)
class _PythonLoop:
    """What stands for a loop, a switch or an inlined function, as each can be left early."""

    node: t.Statement | None
    escapes: dict[tuple[_PythonLoop, str], int] = field(default_factory=dict)  # jumps to loops around it, numbered


def _appends(node: t.Assign, first: t.Expression) -> bool:
    """Whether a concatenation that starts with `first` adds to the text that its target holds."""
    match node.target, first.operand if isinstance(first, t.Coalesce) else first:  # `+=` takes null for ""
        case t.VariableRef(variable=one), t.VariableRef(variable=other):
            return one is other and one.type == STRING
        case (t.Member(record=t.VariableRef(), field=one), t.Member(field=other)) | (
            t.OutputField(field=one),
            t.OutputField(field=other),
        ):
            return one == other and node.target.type == STRING and stores_unchanged(one)
    return False


class Writer(Expressions):
    """Writes one Python function."""

    def __init__(self, state: State, function: t.Function, local_ports: Set[PortKey] = frozenset()) -> None:
        super().__init__(state, Site(function.place, function.name), local_ports)
        self._loops: list[_PythonLoop] = []
        self._escapes = 0

    def define(self, name: str, *parameters: str) -> Any:
        if self._escapes:
            self.source.preamble.insert(0, "jump = 0")
        if self.globals:
            self.source.preamble.insert(0, f"global {', '.join(sorted(self.globals))}")
        return self.source.define(name, *parameters)

    def inline(self, body: t.Block) -> None:
        """A function's body, which leaves what it returns in `result`."""
        returns = [node for node in t.walk(*body) if isinstance(node, t.Return)]
        if len(returns) == 1 and returns[0] is body[-1] and returns[0].value:
            self.block(body[:-1])
            self.source.line(f"result = {self.value(returns[0].value)}")
            return
        with self._loop("while True", None):
            self.block(body)
            self.source.line("result = None; break")

    def block(self, statements: t.Block) -> None:
        outer = self.source.site
        for node in statements:
            self.source.site, self.temporaries = Site(node.place, outer.function), 0
            self._statement(node)
        self.source.site = outer

    def _statement(self, node: t.Statement) -> None:
        line, block = self.source.line, self.source.block
        match node:
            case t.Assign(value=t.Concatenate(parts=parts)) if _appends(node, parts[0]):
                self._append(node.target, parts)
            case t.Assign():
                line(self.assignment(node, as_statement=True))
            case t.Evaluate():
                line(self.value(node.expression))
            case t.If():
                for position, (condition, branch) in enumerate(zip(node.conditions, node.branches, strict=True)):
                    with block(f"{'elif' if position else 'if'} {self.condition(condition)}"):
                        self.block(branch)
                if node.otherwise:
                    with block("else"):
                        self.block(node.otherwise)
            case t.Switch():
                self._switch(node)
            case t.Loop():
                with self._loop(f"while {self.condition(node.condition) if node.tests_first else True}", node) as loop:
                    self.block(node.body)
                    self._end_of_round(loop)
            case t.ForEach():
                with self._loop(f"for {self.variable(node.variable)} in {self._items(node.items)}", node):
                    self.block(node.body)
            case t.Break():
                self._jump(self._loops[-1], "break")
            case t.Continue():
                loop = next(loop for loop in reversed(self._loops) if not isinstance(loop.node, t.Switch))
                self._end_of_round(loop)
                self._jump(loop, "continue")
            case t.Return():
                value = self.value(node.value) if node.value else "None"
                if self._loops and self._loops[0].node is None:
                    line(f"result = {value}")
                    self._jump(self._loops[0], "break")
                else:
                    line(f"return {value}")
            case t.Try():
                with block("try"):
                    self.block(node.body)
                with block(f"except {self.constant(FourleafError)} as error"):
                    line(f"{self.variable(node.caught)} = {self.constant(self.state.exception)}(error)")
                    self.block(node.handler)

    def _append(self, target: t.Expression, parts: Sequence[t.Expression]) -> None:
        """Python lengthens a text in place, and does not copy it, only if a local variable alone holds it."""
        self.source.line(f"text = {self.text_of(parts[:1])}; more = {self.text_of(parts[1:])}")
        if isinstance(slot := self.slot(target, creating=True), str):
            self.assigned.append(slot)
        else:
            slot = "{}[{}]".format(*slot)
        holders = "".join(f"t{number + 1} = " for number in range(max(self.temporaries, _TEMPORARIES_CLEARED)))
        self.source.line(f"{slot} = {holders}None; text += more")
        if self.state.cuts_characters:
            with self.source.block(f"if not more.isascii() and {self.constant(starts_midway)}(more)"):
                self.source.line(f"text = {self.constant(whole)}(text)")
        self.source.line(f"{slot} = text; text = None")

    def _items(self, items: t.Expression) -> str:
        """As they are when the loop starts, whatever its body does to them."""
        container = self.required(items, "visited by foreach")
        if items.type == VARIANT:
            return self.source.call(items.place, variants.items, container)
        return f"[*{container}{'.values()' * (items.type.name == 'map')}]"

    def _switch(self, node: t.Switch) -> None:
        positions = {label.value: position for position, case in enumerate(node.cases) for label in case.labels}
        default = next((position for position, case in enumerate(node.cases) if case.is_default), len(node.cases))
        subject = self.unless_null(node.subject, variants.as_key if node.subject.type == VARIANT else None)
        start = self.state.namespace.fresh("start")
        self.source.line(f"{start} = {self.constant(positions)}.get({subject}, {default})")
        with self._loop("while True", node):
            for position, case in enumerate(node.cases):
                with self.source.block(f"if {start} <= {position}"):
                    self.block(case.body)
            self.source.line("break")

    def _end_of_round(self, loop: _PythonLoop) -> None:
        if isinstance(loop.node, t.Loop):
            self.block(loop.node.step)
            if not loop.node.tests_first:
                with self.source.block(f"if not {self.condition(loop.node.condition)}"):
                    self._jump(loop, "break")

    @contextmanager
    def _loop(self, head: str, node: t.Statement | None) -> Iterator[_PythonLoop]:
        self._loops.append(loop := _PythonLoop(node))
        with self.source.block(head):
            yield loop
        self._loops.pop()
        for (target, word), number in loop.escapes.items():
            with self.source.block(f"if jump == {number}"):
                self.source.line("jump = 0")
                self._jump(target, word)

    def _jump(self, target: _PythonLoop, word: str) -> None:
        """Python leaves one loop at a time, so the variable `jump` says what to do after it."""
        if target is (innermost := self._loops[-1]):
            self.source.line(word)
            return
        self._escapes += 1
        self.source.line(f"jump = {innermost.escapes.setdefault((target, word), self._escapes)}; break")
