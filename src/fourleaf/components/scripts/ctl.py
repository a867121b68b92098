"""Scripts written in CTL."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import polars as pl

from fourleaf.components.lookups import declared_lookup
from fourleaf.components.scripts.codes import ordinary_results
from fourleaf.components.scripts.script import Contract, Running, Script
from fourleaf.components.sequences import check_sequence, open_sequence
from fourleaf.ctl import tree as t
from fourleaf.ctl.analysis import Usage, bodies
from fourleaf.ctl.backends import Backend
from fourleaf.ctl.batch import Entry, Mapped, Tuples
from fourleaf.ctl.compiler import Environment, compile_expression, compile_program
from fourleaf.ctl.environment import VOID_METADATA
from fourleaf.ctl.functions.registry import Effect
from fourleaf.ctl.host import Host
from fourleaf.ctl.rows.mapper import frame_of, records_in
from fourleaf.ctl.rows.runtime import Runtime
from fourleaf.ctl.templates import checked_template, on_error_of
from fourleaf.ctl.types import BOOLEAN
from fourleaf.engine.component import Shared, Wanted, Wiring
from fourleaf.errors import FourleafError
from fourleaf.graphfile.metadata import read_metadata
from fourleaf.values.record import Record, copied

if TYPE_CHECKING:
    from fourleaf.components.lookups.table import LookupTable
    from fourleaf.engine.io import Io

_ASKS_THE_PROCESS = re.compile(
    r"get(Raw)?ParamValues?|resolveParams|getComponentProperty|getEnvironmentVariables|getJavaProperties"
)


def environment_of(wiring: Wiring, contract: Contract, lookup: Callable[[str], LookupTable]) -> Environment:
    resolve = wiring.graph.parameters.resolve
    return Environment(
        contract.inputs,
        contract.outputs,
        wiring.defaults,
        wiring.graph,
        contract.accumulator or VOID_METADATA,
        read_code=lambda url: resolve(wiring.files.read_text(resolve(url, strict=True), contract.charset)),
        read_metadata=lambda url: read_metadata(wiring.files.read_bytes(resolve(url, strict=True)), resolve),
        lookup=lambda id: lookup(id).shape,
    )


def _ids(usage: Usage, kind: str) -> list[str]:
    return sorted(name.removeprefix(kind) for name in usage.reads | usage.writes if name.startswith(kind))


class CtlScript(Script):
    def __init__(self, wiring: Wiring, code: str, contract: Contract, file: str | None) -> None:
        self.contract, self._node = contract, wiring.node
        self._lookup = cache(partial(declared_lookup, wiring))
        environment = environment_of(wiring, contract, self._lookup)
        if contract.is_condition:
            self.program = program = compile_expression(code, environment, contract.entry, BOOLEAN)
        else:
            self.program = program = compile_program(code, environment, file)
        self.functions = checked_template(program, (contract.entry, *contract.required), environment.accumulator)
        self._usage = Usage(*program.setup, *bodies(program.functions))
        for id in _ids(self._usage, "sequence:"):
            check_sequence(wiring, id)
        self.shared = Shared(frozenset(self._usage.reads), frozenset(self._usage.writes))
        for id in _ids(self._usage, "lookup:"):
            self.shared |= self._lookup(id).shared()

        function = self.functions[contract.entry.partition("(")[0]]
        self.entry = Entry(function, on_error_of(program, function), ordinary_results(contract))
        self.backend = Backend(program, self.entry, wiring.tuning)
        self.idle_host = Host(wiring.defaults, wiring.graph.parameters, lambda *_: None, wiring.graph, wiring.node.id)
        calls = Usage(*bodies([function, self.entry.on_error, program.function("getMessage")]))
        self.may_not_end = calls.may_not_end
        # What postExecute() or the error log does must come after the calls, and Ctrl-C cannot reach the thread pool.
        self.stateless = (
            calls.stateless
            and not calls.may_not_end
            and not any(bodies([program.function("postExecute")]))
            and not any(contract.error_actions.continues.values())
        )

    @property
    def portable(self) -> bool:
        start = Usage(*self.program.setup, *bodies(map(self.program.function, ("init", "preExecute"))))
        if not self.stateless or start.is_ordered or start.writes:
            return False
        if any(isinstance(node, t.Call) and node.function.effect is Effect.CLOCK for node in start.nodes):
            return False
        return not any(isinstance(node, t.Call) and self._depends_on_process(node) for node in self._usage.nodes)

    def keeps_no_state_in(self, *functions: str) -> bool:
        named = (one for one in self.program.functions if one.name in functions)
        return self.stateless and Usage(*bodies(named)).stateless

    def _depends_on_process(self, call: t.Call) -> bool:
        if call.function.name == "getParamValue" and isinstance(name := call.arguments[0], t.Constant):
            with suppress(FourleafError):  # a value that has been worked out travels with the graph
                return self.idle_host.parameters.value(str(name.value)) is None
        return bool(_ASKS_THE_PROCESS.fullmatch(call.function.name))

    def defines(self, function: str) -> bool:
        return function in self.functions

    def fields_read(self, port: int, wanted: Wanted) -> Set[str] | None:
        return self._usage.fields_read(port, wanted)

    def explain(self) -> list[str]:
        return self.backend.explain(self.idle_host)

    @contextmanager
    def started(self, io: Io, wanted: Wanted | None = None) -> Iterator[Running]:
        run = io.run
        host = Host(run.defaults, run.graph.parameters, io.log, run.graph, self._node.id, run.dictionary, run.cancelled)
        host.sequences = {id: open_sequence(io, id) for id in _ids(self._usage, "sequence:")}
        host.lookups = {id: self._lookup(id).opened(io) for id in _ids(self._usage, "lookup:")}
        running = CtlRunning(self, io, host, self.wanted_by(io) if wanted is None else wanted)
        running.runtime.start(len(self.contract.ports or ()))
        yield running
        running.runtime.finish()


class CtlRunning(Running):
    script: CtlScript

    def __init__(self, script: CtlScript, io: Io, host: Host, wanted: Wanted) -> None:
        super().__init__(script, io)
        self.runtime = Runtime(script.program, host, wanted, self.referee)
        self._state = state = self.runtime.state
        self._mapper = script.backend.mapper(self.runtime)
        self._starters = [(record, state.starter(record.metadata)) for record in state.outputs.values()]
        self._rechecks = {port: state.rechecks(record.metadata).items() for port, record in state.outputs.items()}
        self._functions: dict[str, Callable[..., Any]] = {}

    def call_each(self, tuples: Tuples) -> Mapped:
        return self._mapper(tuples)

    def prepared(self, tuples: Tuples) -> Tuples:
        return tuples if self.script.may_not_end else self._mapper.prepared(tuples)

    def function(self, name: str) -> Callable[..., Any] | None:
        function: t.Function | None = self.script.functions.get(name)
        if function and name not in self._functions:
            self._functions[name] = self.runtime.callable(function, on_error_of(self.script.program, function))
        return self._functions.get(name)

    def accumulators(self) -> Callable[[], Record]:
        metadata = self.script.contract.accumulator or VOID_METADATA
        start = self._state.starter(metadata)
        return lambda: Record(metadata, start())

    def records(self, port: int, frame: pl.DataFrame) -> Iterator[Sequence[Any]]:
        return iter(records_in(frame, self._state.inputs[port].metadata, frame.height))

    def set_input(self, port: int, values: Sequence[Any] | None) -> None:
        record = self._state.inputs[port]
        record.values = [None] * len(record.values) if values is None else list(values)
        self._state.present[port] = values is not None

    def advancing(self, port: int, frame: pl.DataFrame) -> Iterator[None]:
        self._state.present[port] = True
        return self.runtime.advancing(port, frame)

    def set_output(self, port: int, values: Sequence[Any]) -> None:
        self._state.outputs[port].values = list(map(copied, values))

    def reset_outputs(self) -> None:
        for record, start in self._starters:
            record.values = start()

    def output(self, port: int) -> list[Any]:
        values = self._state.outputs[port].values
        for position, store in self._rechecks[port]:
            values[position] = store(values[position])
        return values

    def frame(self, port: int, records: Iterable[Sequence[Any]]) -> pl.DataFrame:
        metadata = self._state.outputs[port].metadata
        return frame_of(list(records), metadata, self.runtime.wanted[port], self.runtime.host.defaults)
