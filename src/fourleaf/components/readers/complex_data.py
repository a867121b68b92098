from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from fourleaf.components.readers.base import FileReader
from fourleaf.components.readers.intake import Intake, Selection
from fourleaf.components.readers.prefix_selector import PrefixSelector
from fourleaf.components.readers.text_options import TextOptions
from fourleaf.components.scripts import Running, Scripted
from fourleaf.components.sources import source_fields, source_shared
from fourleaf.ctl.rows.mapper import frame_of
from fourleaf.ctl.tree import ALL, SKIP, STOP
from fourleaf.engine.component import Port, Shared, Wanted, Wiring
from fourleaf.engine.io import Io
from fourleaf.engine.options import CODE, INTEGER, option
from fourleaf.errors import FourleafError, suggestion
from fourleaf.flatfile import splitter
from fourleaf.flatfile.batch import Batch
from fourleaf.flatfile.cursor import Cursor, RecordParser
from fourleaf.flatfile.layout import Dialect, Layout
from fourleaf.flatfile.line_breaks import best_cut, with_own_line_break
from fourleaf.flatfile.reading import kernels_for, splitting_kernels
from fourleaf.flatfile.stream import Text, codec_to_cut
from fourleaf.model.metadata import Field, Metadata
from fourleaf.model.settings import Defaults
from fourleaf.storage.source import Source
from fourleaf.values.storing import initial_value

if TYPE_CHECKING:
    from fourleaf.components.readers.states.calls import Calls
    from fourleaf.components.readers.states.strides import Strides

_HELD = 1 << 13  # records
_MOST_IDLE_STEPS = 100_000
_EMPTY_LINE = re.compile(rb"[ \t]*(\r\n|\r|\n)")
_LINE = Metadata("line", (Field("text"),), record_delimiters=("\n",))
_IF_A_TITLE = "; if it is a title, set skipSourceRows"
_NO_JAVA = 'Java does not run here: use selectorProperties, where a last rule "*|99_=0" gives a default state'

Emitted = Iterator[tuple[int, list[Any] | pl.DataFrame]]  # a port, and one record or many


class ComplexDataReader(TextOptions, FileReader, Scripted):
    """Reads text files that mix several kinds of record, with a state machine.

    Each state reads one record of its metadata into `$in.N`, where N is its number; a state without metadata reads
    nothing. Then `nextState(state)` gives the next state: a number, ALL to let the selector choose by the text ahead,
    STOP to finish, or another negative number to fail. Then `nextOutput(state, seq)` is called with seq 0, 1 and so on:
    it fills `$out` and returns a port, until it returns STOP. Each file starts in `initialState()`, and ends with the
    output of `finalState(lastState)`, unless that is STOP. docs/flat-files.md describes the selector.
    """

    types = ("COMPLEX_DATA_READER",)
    title = "ComplexDataReader"
    outputs = (Port("The records that nextOutput() makes.", repeats=True),)
    deduces_fields = False
    ignored = ("verbose",)
    unsupported: ClassVar[dict[str, str]] = dict.fromkeys(("selectorCode", "selectorURL", "selectorClass"), _NO_JAVA)

    code: str | None = option(("transformCode", "transform"), CODE, "The state machine.", default=None)
    states: str = option("stateMetadata", CODE, "A line for each state: the id of its metadata, a colon and a label.")
    selector: str = option("selectorProperties", CODE, "The rules of the selector.", default="")
    source_skip: int = option("skipSourceRows", INTEGER, "Lines to skip at the start of each file.", default=0)

    def output_metadata(self, port: int, wiring: Wiring) -> Metadata | None:
        return None

    def prepare(self, wiring: Wiring) -> None:
        super().prepare(wiring)
        if self.policy == "controlled":
            raise FourleafError("dataPolicy cannot be controlled: after a bad record, the next state is not known")
        known, self._charset = wiring.graph.metadata, self.charset or wiring.defaults.charset
        ids = [line.partition(":")[0].strip() for line in self.states.strip().splitlines()]
        if unknown := [id for id in ids if id and id not in known]:
            raise FourleafError(f"stateMetadata: the graph has no metadata {unknown[0]}{suggestion(unknown[0], known)}")
        self._states, records = len(ids), {state: known[id] for state, id in enumerate(ids) if id}
        layouts = {state: Layout(one, self.dialect(one, self._charset)) for state, one in records.items()}
        self._has_bytes = any(layout.has_bytes for layout in layouts.values())
        codec = codec_to_cut(self._charset, self._has_bytes)
        surplus = splitter.DROPPED if self.policy == "lenient" else splitter.REFUSED
        changes = {"sizes_in_bytes": codec != "utf-8", "surplus": surplus}
        self._layouts = {
            state: replace(layout, codec=codec, dialect=replace(layout.dialect, **changes))  # type: ignore[arg-type]
            for state, layout in layouts.items()
        }
        self._title = Layout(_LINE, Dialect(self._charset, sizes_in_bytes=codec != "utf-8"), codec)
        with wiring.checking("selectorProperties"):
            quotes = "".join(layout.dialect.quotes for layout in layouts.values())
            self._selector = PrefixSelector(self.selector, self._states, codec, quotes)
        self.load_script(wiring, "initialState", records, required=("nextState", "nextOutput"), by_frame=False)

    @property
    def shared(self) -> Shared:
        return source_shared(self.url) | self.script.shared

    def fields_read(self, port: int, wanted: Wanted) -> Set[str] | None:
        return source_fields(self.url)

    def selection(self) -> Selection:
        return replace(super().selection(), source_skip=0)

    def explain(self) -> list[str]:
        return [
            "the state machine runs by rows, but by batches in large files where its code fixes what follows a state"
        ]

    async def run(self, io: Io) -> None:
        with self.script.started(io) as self._running:
            self._calls: Calls | None = None
            await super().run(io)

    async def read(self, source: Source, io: Io, intake: Intake) -> None:
        # Limits and counters go across the ports, so they must get the records in the order of the file.
        fields = [field for metadata in self.declared.values() for field in metadata.fields]
        counts = any((one.auto_filling or "").lower() in ("global_row_count", "source_row_count") for one in fields)
        in_order = counts or bool(intake.to_skip) or intake.room is not None
        held: dict[int, list[list[Any]]] = {}

        async def hand_over() -> None:
            for port in list(held):
                metadata, rows = self.declared[port], held.pop(port)
                if intake.room != 0:
                    await intake.take(Batch(frame_of(rows, metadata, metadata.names, io.run.defaults)), port)

        with source.open() as stream:
            kernels = splitting_kernels(source.size or 0, io.run.tuning)
            text = Text(stream, self._charset, self._has_bytes, lambda: kernels)
            cursor = Cursor(text, io.run.tuning.block_bytes, kernels)
            parsers = self._past_titles(cursor, io.run.defaults)
            machine = Machine(self._running, parsers, self._selector, self._states, io)
            strides = self._strides(parsers, source.size or 0, io) if kernels and not in_order else None
            try:
                for port, values in machine.read(cursor, strides):
                    if isinstance(values, pl.DataFrame):
                        await hand_over()
                        await intake.take(Batch(values), port)
                        continue
                    if in_order and port not in held:
                        await hand_over()
                    (rows := held.setdefault(port, [])).append(values)
                    if len(rows) >= _HELD or (in_order and len(rows) >= (intake.room or _HELD)):
                        await hand_over()
                    if in_order and intake.room == 0:
                        break
            except FourleafError:
                await hand_over()
                raise
        await hand_over()

    def _past_titles(self, cursor: Cursor, defaults: Defaults) -> dict[int, RecordParser]:
        """Skip the lines of a title, and give each state's parser for the file's line break."""
        cut, has_title = partial(best_cut, self._layouts.values() or [self._title]), self.source_skip > 0
        adapted = partial(with_own_line_break, head=cursor.peek(), cut_lines=cut, has_header=has_title)
        cursor.skip_records(adapted(self._title), self.source_skip)
        return {state: RecordParser(adapted(layout), defaults) for state, layout in self._layouts.items()}

    def _strides(self, parsers: dict[int, RecordParser], size: int, io: Io) -> Strides | None:
        from fourleaf.components.readers.states import follower
        from fourleaf.components.readers.states.calls import Calls
        from fourleaf.components.readers.states.strides import Strides
        from fourleaf.components.scripts.ctl import CtlRunning

        if not isinstance(self._running, CtlRunning):
            return None
        self._calls = calls = self._calls or Calls(self._running, self._states, io.run.tuning)
        kernels = kernels_for(size, splitter, follower) if calls.courses else []
        return Strides(self._running, calls, parsers, self._selector, kernels) if kernels else None


class Machine:
    """The way through one file."""

    def __init__(
        self, running: Running, parsers: dict[int, RecordParser], selector: PrefixSelector, states: int, io: Io
    ):
        self._running, self._parsers, self._selector, self._states = running, parsers, selector, states
        self._defaults, self._ports = io.run.defaults, list(running.script.contract.outputs)
        self._records, self._next_output = 0, self._function("nextOutput")
        self._targets = {ALL: self._ports, SKIP: [], **{port: [port] for port in self._ports}}

    def _function(self, name: str) -> Callable[..., Any]:
        return self._running.function(name) or (lambda *_: STOP)

    def read(self, cursor: Cursor, strides: Strides | None) -> Emitted:
        state: int | None = None
        idle, next_state = 0, self._function("nextState")
        try:
            wish = self._checked(self._function("initialState")(), None)
            while wish != STOP:
                is_due = strides is not None and self._records >= strides.due
                if strides and is_due and (stride := strides.take(cursor, state, wish, self._records)):
                    wish = yield from strides.outputs(stride, self._records, self._checked)
                    state, idle, self._records = stride.state, 0, self._records + stride.records
                    continue
                if (entered := self._enter(wish, state, cursor)) is None:
                    break
                state = entered
                if (idle := 0 if state in self._parsers else idle + 1) > _MOST_IDLE_STEPS:
                    raise FourleafError(f"state {state} comes round again and again without reading anything")
                wish = self._checked(next_state(state), state)
                yield from self._output(state)
            if state is not None and (last := self._function("finalState")(state)) != STOP:
                yield from self._output(self._checked(last, state))
        except FourleafError as error:
            raise error.at(record=self._records or None) from None

    def _checked(self, wish: int | None, state: int | None) -> int:
        if wish is not None and (wish in (ALL, STOP) or 0 <= wish < self._states):
            return wish
        where, message = "at its start" if state is None else f"in state {state}", self._running.message()
        raise FourleafError(f"the state machine failed {where}, with {wish}" + (f": {message}" if message else ""))

    def _enter(self, wish: int, state: int | None, cursor: Cursor) -> int | None:
        """Settle the next state, and read its record. None at the end of the file."""
        while ahead := cursor.peek(80):
            chosen = self._selector.select(state, cursor) if wish == ALL else (wish, 0)
            parser = self._parsers.get(chosen[0]) if chosen else None
            empty = _EMPTY_LINE.match(ahead) if cursor.starts_line else None
            if empty and not (parser and len(parser.layout.fields) == 1):
                cursor.skip(empty.end())
                continue
            if chosen is None:
                line = ahead.splitlines()[0].decode(errors="replace")
                message = "no rule of the selector fits this text" + _IF_A_TITLE * (not self._records)
                raise FourleafError(message, record=self._records + 1, value=line)
            cursor.skip(chosen[1])
            if parser:
                self._records += 1
                if (values := cursor.read(parser)) is None:
                    self._records -= 1
                    break
                self._set_input(chosen[0], parser.layout, values)
            return chosen[0]
        return None

    def _set_input(self, state: int, layout: Layout, values: list[Any]) -> None:
        if len(values) < len(fields := layout.metadata.fields):
            read = iter(values)
            values = [initial_value(one, self._defaults) if one.auto_filling else next(read) for one in fields]
        self._running.set_input(state, values)

    def _output(self, state: int) -> Emitted:
        running, next_output = self._running, self._next_output
        for seq in count():
            running.reset_outputs()
            if (port := next_output(state, seq)) == STOP:
                return
            if port not in self._targets:
                running.referee(port, function="nextOutput")
            elif seq > _MOST_IDLE_STEPS:
                raise FourleafError(f"nextOutput() has not returned STOP after {_MOST_IDLE_STEPS:,} calls")
            for one in self._targets.get(port, ()):
                yield one, running.output(one)
