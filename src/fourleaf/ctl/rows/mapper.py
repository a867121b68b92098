"""Calls a function once for each row of a batch, in a generated loop that has the function's body inside it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

import polars as pl

from fourleaf.ctl import tree as t
from fourleaf.ctl.analysis import Usage, bodies
from fourleaf.ctl.batch import Entry, Referee, Tuples, Wanted
from fourleaf.ctl.rows.access import PortKey
from fourleaf.ctl.rows.state import State
from fourleaf.ctl.rows.statements import Writer
from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, Metadata
from fourleaf.model.settings import Defaults
from fourleaf.values.frames import from_values, to_values
from fourleaf.values.record import Record
from fourleaf.values.storing import storer

# What gives the loop one value for each row.
Feed = Callable[[Tuples], Iterable[Any]]


def values_in(frame: pl.DataFrame | None, field: Field, height: int) -> Iterable[Any]:
    if frame is None or (column := frame.get_column(field.name, default=None)) is None:
        return repeat(None, height)
    return to_values(column, field)


def column_of(values: Sequence[Any], field: Field, defaults: Defaults) -> pl.Series:
    if field.container:  # its items may have been changed in place since it was stored
        values = list(map(storer(field, defaults), values))
    return from_values(values, field)


def frame_of(
    records: Sequence[Sequence[Any]], metadata: Metadata, names: Iterable[str], defaults: Defaults
) -> pl.DataFrame:
    columns = [
        column_of(list(map(itemgetter(metadata.positions[field.name]), records)), field, defaults)
        for field in metadata.only(names).fields
    ]
    return pl.DataFrame(columns or None, height=len(records))


def _ports_in(usage: Usage) -> set[PortKey]:
    outputs = (*usage.outputs_read, *usage.outputs_assigned, *usage.whole_outputs)
    return {("in", port) for port in (*usage.inputs, *usage.whole_inputs)} | {("out", port) for port in outputs}


class RowLoop:
    """The fields of a port are local variables of the loop, unless its record is used whole or by another function."""

    def __init__(self, state: State, entry: Entry, wanted: Wanted, referee: Referee) -> None:
        self._state, self._entry, self._wanted = state, entry, wanted
        called = [node.function for node in t.walk(*entry.function.body) if isinstance(node, t.UserCall)]
        others = list(bodies([*called, entry.on_error, state.program.function("getMessage")]))
        self._usage = usage = Usage(*entry.function.body, *others)
        self._add_made_up_ports()
        whole = {("in", port) for port in usage.whole_inputs} | {("out", port) for port in usage.whole_outputs}
        self._shared = _ports_in(Usage(*others)) | whole
        self._writer = Writer(state, entry.function, _ports_in(usage) - self._shared)
        self._feeds: dict[str, Feed] = {}  # by the Python that each value is assigned to
        self._kept: dict[tuple[int, str | None], str] = {}  # Python for each output field, or for a whole record
        self._loop = self._written(referee)

    def _add_made_up_ports(self) -> None:
        """Ports that the program does not have carry values between the two back ends."""
        program, state = self._state.program, self._state
        for kind, real, records in (
            (t.InputField, program.inputs, state.inputs),
            (t.OutputField, program.outputs, state.outputs),
        ):
            fields: dict[int, dict[str, Field]] = {}
            for node in self._usage.nodes:
                if isinstance(node, kind) and node.port not in real:
                    fields.setdefault(node.port, {})[node.field.name] = node.field
            records |= {port: Record(Metadata("", tuple(found.values()))) for port, found in fields.items()}
        self._inputs, self._outputs = dict(state.inputs), dict(state.outputs)

    def _written(self, referee: Referee) -> Any:
        writer, source, entry = self._writer, self._writer.source, self._entry
        self._plan_inputs()
        with source.block(f"for {''.join(f'{target}, ' for target in self._feeds)} in rows"):
            self._start_outputs()
            if entry.on_error:
                with source.block("try"):
                    writer.inline(entry.function.body)
                with source.block(f"except {writer.constant(FourleafError)} as error"):
                    self._state.called.append(entry.on_error)
                    arguments = f"*{writer.constant(self._state.on_error_arguments)}(error)"
                    source.line(f"result = {source.namespace.name_of(entry.on_error, 'function')}({arguments})")
            else:
                writer.inline(entry.function.body)
            self._recheck_outputs()
            if entry.ordinary is not None and not _only_returns(entry):
                with source.block(f"if result not in {writer.constant(entry.ordinary)}"):
                    source.line(f"result = {writer.constant(referee)}(result, len(results))")
            for position, value in enumerate(self._kept.values()):
                source.line(f"kept{position}.append({value})")
            source.line("results.append(result)")
        kept = (f"kept{position}" for position in range(len(self._kept)))
        return writer.define(source.namespace.fresh("loop"), "rows", "results", *kept)

    def _plan_inputs(self) -> None:
        idle = {assign.value for assign in self._state.idle_copies}
        read = {
            (node.port, node.field.name)
            for node in self._usage.nodes
            if isinstance(node, t.InputField) and node not in idle
        }
        for port, record in self._inputs.items():
            is_whole = port in self._usage.whole_inputs
            fields = [field for field in record.metadata.fields if is_whole or (port, field.name) in read]
            if ("in", port) in self._shared:
                self._feeds[f"{self._writer.constant(record)}.values"] = _record_feed(port, record.metadata, fields)
                continue
            for field in fields:
                self._feeds[self._writer.local_field(("in", port), field.name)] = _field_feed(port, field)
        for node in self._usage.nodes:
            if isinstance(node, t.IsNull) and isinstance(node.operand, t.InputRecord):
                target = f"{self._writer.constant(self._state.present)}[{node.operand.port}]"
                self._feeds[target] = _presence_feed(node.operand.port)
        if not self._feeds:
            self._feeds["_"] = lambda tuples: range(tuples.height)

    def _start_outputs(self) -> None:
        writer, usage = self._writer, self._usage
        for port, record in self._outputs.items():
            start = self._state.starter(record.metadata)
            if ("out", port) in self._shared:
                self._kept[port, None] = values = f"{writer.constant(record)}.values"
                writer.source.line(f"{values} = {writer.constant(start)}()")
                continue
            wanted, read = self._wanted.get(port, ()), usage.outputs_read.get(port, ())
            for field, value in zip(record.metadata.fields, start(), strict=True):
                if field.name in read or (field.name in wanted and field.name in usage.outputs_assigned.get(port, ())):
                    name = writer.local_field(("out", port), field.name)
                    writer.source.line(f"{name} = {writer.literal(value)}{'.copy()' * isinstance(value, list | dict)}")
                    if field.name in wanted:
                        self._kept[port, field.name] = name

    def _recheck_outputs(self) -> None:
        """In the record's turn, so that a failure names it."""
        for port in self._state.program.outputs:
            metadata = self._outputs[port].metadata
            for position, store in self._state.rechecks(metadata).items():
                whole = self._kept.get((port, None))
                if slot := f"{whole}[{position}]" if whole else self._kept.get((port, metadata.names[position])):
                    self._writer.source.line(f"{slot} = {self._writer.constant(store)}({slot})")

    def rows(self, tuples: Tuples) -> Iterable[tuple[Any, ...]]:
        return zip(*(feed(tuples) for feed in self._feeds.values()), strict=True)

    def run(self, rows: Iterable[tuple[Any, ...]], results: list[Any], kept: list[list[Any]]) -> None:
        """The lists keep what was done before a failure."""
        kept += ([] for _ in self._kept)
        self._loop(rows, results, *kept)

    def outputs(self, kept: list[list[Any]], height: int) -> dict[int, pl.DataFrame]:
        values, defaults, frames = dict(zip(self._kept, kept, strict=True)), self._state.host.defaults, {}
        for port, names in self._wanted.items():
            metadata = self._outputs[port].metadata
            if (port, None) in values:
                frames[port] = frame_of(values[port, None], metadata, names, defaults)
                continue
            columns = [
                column_of(values[port, field.name], field, defaults)
                if (port, field.name) in values
                else from_values([start], field).new_from_index(0, height)
                for field, start in zip(metadata.fields, self._state.starter(metadata)(), strict=True)
                if field.name in names
            ]
            frames[port] = pl.DataFrame(columns or None, height=height)
        return frames


def _only_returns(entry: Entry) -> bool:
    """Whether the text alone shows that every result is ordinary."""
    results = (node.value for node in t.walk(*bodies([entry.function, entry.on_error])) if isinstance(node, t.Return))
    return all(isinstance(result, t.Constant) and result.value in (entry.ordinary or ()) for result in results)


def _field_feed(port: int, field: Field) -> Feed:
    return lambda tuples: values_in(tuples.frames.get(port), field, tuples.height)


def _record_feed(port: int, metadata: Metadata, read: list[Field]) -> Feed:
    names = {field.name for field in read}

    def feed(tuples: Tuples) -> Iterable[list[Any]]:
        frame = tuples.frames.get(port)
        return records_in(frame if frame is None else frame.select(names & {*frame.columns}), metadata, tuples.height)

    return feed


def records_in(frame: pl.DataFrame | None, metadata: Metadata, height: int) -> Iterable[list[Any]]:
    """The values of each row, with null for the fields that the frame lacks."""
    columns = [values_in(frame, field, height) for field in metadata.fields]
    return map(list, zip(*columns, strict=True) if columns else repeat((), height))


def _presence_feed(port: int) -> Feed:
    return lambda tuples: (
        tuples.present[port].to_list() if port in tuples.present else repeat(port in tuples.frames, tuples.height)
    )
