"""Records in the making: what a mapping puts into one beside the document's text, and where they gather."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

from fourleaf.components.trees.documents import Settings
from fourleaf.components.trees.tables import Reading, Row, Slot, Table, has_own_spelling
from fourleaf.errors import FourleafError
from fourleaf.flatfile.batch import Batch
from fourleaf.model.metadata import Field, FieldType, Metadata

# Work for the thread pool, which gives a port and its records.
Job = Callable[[], tuple[int, Batch]]

RECORD_SETTINGS = ("outPort", "parentKey", "generatedKey", "sequenceField", "sequenceId", "skipRows", "numRecords")
_SEQUENCE_VALUE = Field("", FieldType.LONG)


class Plan:
    """All that a reader's mapping needs and makes."""

    def __init__(self, outputs: Mapping[int, Metadata], carrier: Metadata | None, reading: Reading) -> None:
        self.tables = {port: Table(port, metadata, reading) for port, metadata in outputs.items()}
        self.carrier, self.reading = carrier, reading
        self.carried: set[str] = set()  # the input fields that are passed on
        self.sequences: set[str] = set()
        self.ports: set[int] = set()
        self.doubts: list[str] = []  # what Clover accepts in a mapping, though it cannot be meant
        self.counts_together = False  # all fields without a sequenceId share one count from 1; else each counts from 0
        self.most_outermost: int | None = None  # records, each with all that it holds

    @property
    def needs_json_types(self) -> bool:
        """Whether any field treats a number and a string of the same text differently."""
        fields = (slot.via for table in self.tables.values() for slot in table.slots)
        return any(field.type is FieldType.VARIANT or has_own_spelling(field) for field in fields)


class Copy(NamedTuple):
    """A value that an enclosing element hands down."""

    levels: int
    noted: bool  # it is among that element's notes, not in its record
    source: int
    place: int


class Recipe:
    """One element of a mapping. With a port it starts a record; without, it may go on with its parent's."""

    def __init__(self, plan: Plan, parent: Recipe | None) -> None:
        self.plan, self.parent = plan, parent
        self.port: int | None = None
        self.table: Table | None = None
        self.starts_record = False
        self.is_outermost: bool = parent is None or (parent.is_outermost and not parent.starts_record)
        self.feeds: dict[str, list[Slot]] = {}  # for the fields that do not come from the element's own text
        self.copies: list[Copy] = []
        self.carried: list[tuple[int, str]] = []
        self.sequence: tuple[int, str | None] | None = None
        self.notes = 0  # how many texts it keeps for the elements within
        self.skip = 0
        self.limit: int | None = None

    def configure(self, settings: Settings, *, continues: bool, keys_optional: bool = False) -> None:
        holder = next((one for one in self.lineage() if one.table or one.port is not None), None)
        if (port := settings.number("outPort")) is not None and not (continues and holder):
            self.port, self.table = port, self.plan.tables.get(port)
            self.starts_record = self.table is not None
            self.plan.ports.add(port)
        elif continues and holder:
            self.table, self.feeds = holder.table, holder.feeds
        self.skip, self.limit = settings.number("skipRows") or 0, settings.number("numRecords")
        if self.table is None:
            return
        if name := settings.get("sequenceField"):
            id = settings.get("sequenceId")
            self.sequence = self._feed(self.table.slot(name, _SEQUENCE_VALUE, typed=True)), id
            self.plan.sequences.update([id] if id else [])
        keys = settings.names("parentKey"), settings.names("generatedKey")
        if any(keys) and not (keys_optional and self.is_outermost):
            self._hand_down(self.table, *keys)

    @property
    def is_plain(self) -> bool:
        """Whether each element is a record, made of its own texts alone."""
        return self.starts_record and not (self.copies or self.depends_on_run)

    @property
    def depends_on_run(self) -> bool:
        """Whether it counts its elements, or takes values from the input port."""
        return bool(self.carried or self.sequence or self.skip or self.limit is not None)

    def lineage(self) -> Iterator[Recipe]:
        recipe: Recipe | None = self
        while recipe:
            yield recipe
            recipe = recipe.parent

    def carry(self, source: str, target: str, *, as_fallback: bool = False) -> None:
        """Fill a field from the input record that brought the document."""
        if self.plan.carrier is None:
            raise FourleafError(f"the mapping uses the input field {source}, but the input port is not connected")
        if self.table:
            slot = replace(self.table.slot(target, self.plan.carrier[source], typed=True), is_fallback=as_fallback)
            if as_fallback:
                self._feed(self.table.slot(target))
            self.carried.append((self._feed(slot), source))
            self.plan.carried.add(source)

    def _feed(self, slot: Slot) -> int:
        assert self.table
        self.feeds.setdefault(slot.via.name, []).append(slot)
        return self.table.place(slot)

    def _hand_down(self, table: Table, sources: list[str], targets: list[str]) -> None:
        joined = len(targets) == 1 < len(sources)
        if len(sources) != len(targets) and not joined:
            raise FourleafError("generatedKey must name as many fields as parentKey, or one string field")
        if joined and (table.metadata[targets[0]].type is not FieldType.STRING or table.metadata[targets[0]].container):
            raise FourleafError(f"the field {targets[0]} must be a string, as several keys are joined in it")
        above = [(levels, one) for levels, one in enumerate(self.lineage()) if levels and one.table]
        if not above:
            raise FourleafError("parentKey needs an enclosing mapping whose outPort is connected")
        levels, parent = above[0]
        assert parent.table
        for position, name in enumerate(sources):
            for source in list(parent.feeds.get(name) or [parent.table.slot(name)]):
                part = (position, *source.part) if joined else source.part
                slot = table.slot(targets[0 if joined else position], source.via, typed=source.typed, part=part)
                slot = replace(slot, is_fallback=source.is_fallback)
                self.copies.append(Copy(levels, False, parent.table.place(source), self._feed(slot)))


class Scope:
    """An element that a recipe has matched."""

    __slots__ = ("is_kept", "is_open", "notes", "parent", "row", "seen")

    def __init__(self, parent: Scope | None, row: Row, notes: int = 0) -> None:
        self.parent, self.row = parent, row
        self.notes: Row = [None] * notes
        self.is_open = True
        self.is_kept: bool = parent is None or parent.is_kept
        self.seen: Counter[Recipe] | None = None


class Collector:
    """The finished rows of all ports. One serves all the documents of a run, so that counters go on."""

    def __init__(self, plan: Plan, sequences: Mapping[str, Callable[[], int]]) -> None:
        self.carried: Mapping[str, Any] = {}  # the values of the input record that brought this document
        self.to_skip = 0  # outermost records, each with all that it holds
        self.is_limited = False  # only the first so many records of all ports together are wanted
        # Does work on the thread pool. Without it there are no runs, whose records go past the collector.
        self.parallel: Callable[[Iterable[Callable[[], Any]]], Iterator[Any]] | None = None
        self.plan, self._sequences = plan, sequences
        self._counters: dict[Recipe | None, Callable[[], int]] = {}
        self._room = plan.most_outermost
        self._rows: dict[int, list[Row]] = {port: [] for port in plan.tables}
        # Settled rows are laid end to end, so that the garbage collector has no lists to go through.
        self._cells: dict[int, Row] = {port: [] for port in plan.tables}
        self._order: list[int] = []
        self._late: deque[tuple[Row, int, Scope, Row, int]] = deque()

    def __len__(self) -> int:
        return len(self._order)

    def open(self, recipe: Recipe, parent: Scope) -> Scope:
        if recipe.table is None:
            row: Row = [""]
        elif recipe.starts_record:
            row = recipe.table.blank.copy()
        else:
            row = _record_around(recipe, parent)
        scope = Scope(parent, row, recipe.notes)
        if recipe.skip or recipe.limit is not None:
            parent.seen = seen = parent.seen or Counter()
            seen[recipe] += 1
            number = seen[recipe] - recipe.skip
            scope.is_kept &= number > 0 and (recipe.limit is None or number <= recipe.limit)
        if recipe.starts_record and recipe.is_outermost and scope.is_kept:
            if self.to_skip:
                self.to_skip -= 1
                scope.is_kept = False
            elif self._room is not None:
                scope.is_kept = self._room > 0
                self._room -= 1
        if recipe.sequence:
            place, id = recipe.sequence
            row[place] = self._sequences[id]() if id else self._counted(recipe)
        for place, name in recipe.carried:
            row[place] = self.carried.get(name)
        for levels, noted, source, place in recipe.copies:
            giver: Any = parent
            for _ in range(1, levels):
                giver = giver.parent
            held = giver.notes if noted else giver.row
            if held[source] is None:
                self._late.append((row, place, giver, held, source))
            else:
                row[place] = held[source]
        return scope

    def _counted(self, recipe: Recipe) -> int:
        owner, first = (None, 1) if self.plan.counts_together else (recipe, 0)
        return self._counters.setdefault(owner, count(first).__next__)()

    def close(self, recipe: Recipe, scope: Scope) -> None:
        scope.is_open = False
        if recipe.starts_record and scope.is_kept and (table := recipe.table):
            self._rows[table.port].append(scope.row)
            self._order.append(table.port)

    def add(self, table: Table, rows: list[Row]) -> None:
        """Take the records of a plain recipe, which need no scopes."""
        self._rows[table.port] += rows
        self._order += [table.port] * len(rows)

    def settle(self) -> bool:
        """Hand down the keys that came after the records that need them. False if some may still come."""
        while self._late:
            row, place, giver, held, source = self._late[0]
            if held[source] is None and giver.is_open:
                return False
            if row[place] is None:
                row[place] = held[source]
            self._late.popleft()
        for port, rows in self._rows.items():
            self._cells[port] += chain.from_iterable(rows)
            rows.clear()
        return True

    def jobs(self, most: int | None = None) -> list[Job]:
        """Give up the first rows, or all, once they are settled."""
        taken = Counter(self._order[:most])
        del self._order[:most]
        jobs: list[Job] = []
        for port, number in taken.items():
            table = self.plan.tables[port]
            cells = slice(number * len(table.blank))
            jobs.append(partial(_batch, table, self._cells[port][cells]))
            del self._cells[port][cells]
        return jobs


def _record_around(recipe: Recipe, parent: Scope) -> Row:
    scope: Any = parent
    for above in recipe.parent.lineage() if recipe.parent else ():
        if above.table:
            break
        scope = scope.parent
    row: Row = scope.row
    return row


def _batch(table: Table, cells: Row) -> tuple[int, Batch]:
    return table.port, table.batch(cells)
