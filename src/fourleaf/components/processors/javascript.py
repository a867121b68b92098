from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from importlib.resources import files
from typing import Any

from fourleaf.components.scripts.one_by_one import Outbox, Sent, for_each_record
from fourleaf.engine.component import Component, Port, Wiring
from fourleaf.engine.io import Io
from fourleaf.engine.options import CODE, FILE_URL, INTEGER, NAME, NUMBER, option
from fourleaf.errors import FourleafError, require_extra
from fourleaf.model.metadata import Field, FieldType, Metadata, kind_of
from fourleaf.values.frames import whole_characters
from fourleaf.values.record import Record
from fourleaf.values.storing import storer

_SURE_DIGITS = Context(prec=15)  # of a double
_WIDE = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)
_THROWS = re.compile(r"\bthrow\b(?!\s+new\b)")  # what may be null
_NO_STACK = "\nundefined"  # follows a thrown value that is not an Error


class JavaScript(Component):
    """Runs a JavaScript function for each record. It needs the extra `javascript`.

    The script defines `transform(record)`, and may define `start()` and `end()`. Each returns a record, an array of
    records, or null for none; if `transform` returns nothing, its record goes on as it has left it. The output has the
    metadata of its edge, or else of the input. `log(...)` writes to the log. The script runs in QuickJS, and can reach
    no file, network or process.
    """

    types = ("JAVASCRIPT",)
    title = "JavaScript"
    inputs = (Port("The records."),)
    outputs = (Port("The records that the script returns.", required=False),)

    script: str | None = option("script", CODE.edited_as("JavaScript"), "The script.", default=None)
    script_url: str | None = option("scriptURL", FILE_URL, "A file that holds it, instead.", default=None)
    charset: str | None = option("charset", NAME, "The charset of that file.", default=None)
    time_limit: float = option("timeLimit", NUMBER, "The most seconds of CPU time for one call.", default=10.0)
    memory_limit: int = option("memoryLimit", INTEGER, "The most megabytes for the script.", default=256)

    def output_metadata(self, port: int, wiring: Wiring) -> Metadata | None:
        return wiring.inputs.get(0)

    def prepare(self, wiring: Wiring) -> None:
        require_extra("quickjs", "javascript")
        self._given, self._made = wiring.inputs[0], wiring.outputs.get(0, wiring.inputs[0])
        for field in (*self._given.fields, *self._made.fields):
            if field.type in (FieldType.BYTE, FieldType.VARIANT):
                raise FourleafError(f"{field.name} is {kind_of(field)}: make it a string for JavaScript")
        if not (self.time_limit > 0 and 0 < self.memory_limit < 2048):
            raise FourleafError("timeLimit must be above 0, and memoryLimit from 1 to 2047")
        if not (self.script or self.script_url):
            raise FourleafError("it needs a script or a scriptURL")
        with wiring.checking("script"), self._explained():
            self._code = self.script or wiring.graph.parameters.resolve(
                wiring.files.read_text(self.script_url or "", self.charset)
            )
            self._context().eval(f"if (false) {{ {self._code}\n}}")  # its syntax is checked, and nothing runs

    def _context(self) -> Any:
        import quickjs  # type: ignore[import-untyped]

        context = quickjs.Context()
        context.set_memory_limit(self.memory_limit << 20)
        context.set_time_limit(self.time_limit)
        return context

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import quickjs

        try:
            yield
        except quickjs.JSException as error:
            raise self._problem(str(error)) from None

    def _problem(self, said: str) -> FourleafError:
        message, _, stack = said.rstrip("\n").partition("\n    at ")
        too_much = f"more than {self.memory_limit} MB, which is memoryLimit"
        if message == "InternalError: interrupted":
            message = f"the script ran for more than {self.time_limit:g} s in one call, which is timeLimit"
        elif message == "InternalError: out of memory" or (message == "null" and not _THROWS.search(self._code)):
            message = f"the script needs {too_much}"
        elif message == "null":  # which QuickJS also throws, when it has no room left for an Error
            message = f"the script threw null; if its own code did not, it needs {too_much}"
        elif message.endswith(_NO_STACK) or message == "undefined":
            message = f"the script threw {message.removesuffix(_NO_STACK) or 'an empty text'}"
        lines = [int(line) for line in re.findall(r"<input>:([0-9]+)", stack)]
        line = next((line for line in lines if line <= self._code.count("\n") + 1), None)
        return FourleafError(message, code_line=line, code_file=line and self.script_url, code_language="JavaScript")

    async def run(self, io: Io) -> None:
        with self._explained():
            context = self._context()
            # Below the script's own lines, so that a stack tells the two apart.
            bridge = "\n" * (self._code.count("\n") + 1) + files(__package__).joinpath("javascript.js").read_text()
            sides = ([[one.name, one.type, one.container] for one in side.fields] for side in (self._given, self._made))
            call = context.eval(bridge)(*(context.parse_json(json.dumps(side)) for side in sides))

        def log(lines: list[str]) -> None:
            for line in lines:
                io.log("info", whole_characters(line))

        def attempt(action: Callable[..., Any], *arguments: str) -> Any:
            try:
                with self._explained():
                    return action(*arguments)
            except FourleafError:
                context.set_memory_limit(-1)  # the script may have used it all, and runs no more
                with self._explained():
                    log(json.loads(call("lines")))
                raise

        attempt(context.eval, self._code + "\n;undefined")
        with self._explained():
            if context.eval("typeof transform") != "function":
                raise FourleafError("the script must define the function transform(record)")
        stores = [(field, storer(field, io.run.defaults)) for field in self._made.fields]

        def called(hook: str, record: Record | None = None) -> Sent:
            values = record and [_each(*pair, _sent) for pair in zip(record.values, self._given.fields, strict=True)]
            rows, lines = json.loads(attempt(call, hook, json.dumps(values)))
            log(lines)
            for row in rows:
                pairs = zip(row, stores, strict=True)
                yield 0, Record(self._made, [store(_each(value, field, _received)) for value, (field, store) in pairs])

        outbox = Outbox(io)
        await outbox.put(called("start"))
        await outbox.flush()
        await for_each_record(io, lambda record: called("transform", record))
        await outbox.put(called("end"))
        await outbox.flush()


def _each(value: Any, field: Field, convert: Callable[[Any, Field], Any]) -> Any:
    if value is None or not field.type.is_numeric:
        return value
    if field.container == "list":
        return [None if item is None else convert(item, field) for item in value]
    if field.container:
        return {key: None if item is None else convert(item, field) for key, item in value.items()}
    return convert(value, field)


def _sent(number: Any, field: Field) -> int | str:
    if field.type is FieldType.INTEGER:
        return int(number)
    return json.dumps(number) if field.type is FieldType.NUMBER else f"{Decimal(number):f}"


def _received(text: str, field: Field) -> Any:
    """A double's last digits are noise: 1.15 * 100 is 114.99999999999999, and must not be cut to 114."""
    if field.type is FieldType.NUMBER:
        return float(text)
    if not (number := Decimal(text)).is_finite():
        raise FourleafError("the field cannot hold it", field=field.name, value=text)
    if field.type is FieldType.DECIMAL:
        return number.quantize(Decimal(1).scaleb(-field.scale), context=_WIDE)
    if number != int(number) and (number := _SURE_DIGITS.plus(number)) != int(number):
        raise FourleafError("it is not a whole number", field=field.name, value=text)
    return int(number)
