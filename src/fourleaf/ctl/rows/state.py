"""What the generated functions of one running program share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fourleaf.ctl import tree as t
from fourleaf.ctl.analysis import Usage, bodies
from fourleaf.ctl.batch import Wanted
from fourleaf.ctl.environment import EXCEPTION
from fourleaf.ctl.functions.characters import CUTTING
from fourleaf.ctl.host import Host, Lookup
from fourleaf.ctl.rows.source import Namespace
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import FieldType, Metadata
from fourleaf.values.record import Record, copied
from fourleaf.values.storing import initial_value, storer


class Cursor:
    """A program's place among the matches of its last search in a lookup table."""

    def __init__(self, table: Lookup) -> None:
        self._table = table
        self._rest = iter(list[Record]())

    def count(self, *key: Any) -> int:
        found = self._table.matches(key)
        self._rest = iter(found)
        return len(found)

    def get(self, *key: Any) -> Record | None:
        self._rest = rest = iter(self._table.matches(key))
        return next(rest, None)

    def next(self) -> Record | None:
        return next(self._rest, None)

    def put(self, record: Record) -> bool:
        return self._table.put(record.copy())


class State:
    def __init__(self, program: t.Program, host: Host, wanted: Wanted) -> None:
        self.program, self.host = program, host
        self.namespace = Namespace()
        usage = Usage(*program.setup, *bodies(program.functions))
        self.idle_copies = usage.idle_copies(wanted)
        self.cuts_characters = any(isinstance(node, t.Call) and node.function.name in CUTTING for node in usage.nodes)
        self.cursors = {id: Cursor(table) for id, table in host.lookups.items()}
        # The current records. Each stays the same object, and is given other values.
        self.inputs = {port: Record(metadata) for port, metadata in program.inputs.items()}
        self.outputs = {port: Record(metadata, self.starter(metadata)()) for port, metadata in program.outputs.items()}
        self.present = dict.fromkeys(program.inputs, True)
        self.called: list[t.Function] = []  # those that generated code names, and that may not be compiled yet

    def starter(self, metadata: Metadata) -> Callable[[], list[Any]]:
        """Gives the values of a fresh record."""
        values = [initial_value(field, self.host.defaults) for field in metadata.fields]
        if any(isinstance(value, list | dict) for value in values):
            return lambda: list(map(copied, values))
        return values.copy

    def rechecks(self, metadata: Metadata) -> dict[int, Callable[[Any], Any]]:
        """By position, what stores again each list or map into which a function may have put what does not fit."""
        return {
            position: storer(field, self.host.defaults)
            for position, field in enumerate(metadata.fields)
            if field.container == "map" or (field.container and field.type is FieldType.DECIMAL)
        }

    def lasting(self, record: Record | None) -> Record | None:
        """A record for a list to keep: not a port's own, which is about to get the values of the next."""
        for current in (*self.inputs.values(), *self.outputs.values()):
            if record is current:
                return current.copy()
        return record

    def stack_trace(self, error: FourleafError) -> list[str]:
        return [
            f"{function}(), line {line}" + (f" of {file}" if file else "")
            for (line, file), function, _ in self.namespace.trace(error)
        ]

    def on_error_arguments(self, error: FourleafError) -> tuple[str, str]:
        return message_of(error), "\n".join([message_of(error), *(f"\tat {call}" for call in self.stack_trace(error))])

    def exception(self, error: FourleafError) -> Record:
        """What `catch` is given."""
        line, kind = self.namespace.located(error).code_line, EXCEPTION.name
        return Record(EXCEPTION, [line, None, message_of(error), kind, self.stack_trace(error), [kind]])


def message_of(error: FourleafError) -> str:
    """For the program's own handlers."""
    if error.value is None or str(error.value) in error.message:
        return error.message
    return f'{error.message}: "{error.value}"'
