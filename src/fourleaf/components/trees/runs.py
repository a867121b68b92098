"""Reads long runs of JSON objects or XML elements that share a shape, a column at a time.

The few that do not are left in the text.
"""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from types import ModuleType
from typing import TYPE_CHECKING, Any

import polars as pl

from fourleaf.components.trees import scanning
from fourleaf.components.trees.lookahead import Lookahead
from fourleaf.components.trees.records import Collector, Job
from fourleaf.components.trees.shapes import Irregular, Node, Read, Route, routes_of
from fourleaf.components.trees.tables import BLANKS, Converted, Slot
from fourleaf.flatfile.arrow import Column
from fourleaf.flatfile.batch import Batch
from fourleaf.flatfile.buffers import Buffers
from fourleaf.flatfile.conversions import Grid, plain_values, texts_of
from fourleaf.flatfile.machine import PADDING, address_of, ints
from fourleaf.flatfile.reading import kernels_for

if TYPE_CHECKING:
    from fourleaf.components.trees.json_paths import Condition

_RUN_BYTES = 4 << 20
_SHORTEST_RUN = 512 << 10  # bytes; a shorter one does not pay for its batches, so the next try is put off
_STEP = 64 << 10  # bytes
_MOST_CELLS = 1 << 20  # of a grid
_WRONG_GUESS = 4  # runs that were scanned in vain
_OPENING = rb"""[ \t\r\n]*)(\{[ \t\r\n]*"[^"]*"|<[^\s/>]+)"""
_NEXT_ITEM = {False: re.compile(b"(" + _OPENING), True: re.compile(rb"([ \t\r\n]*," + _OPENING)}  # True: with commas


@dataclass
class _Site:
    """A place in the mapping where runs may start."""

    shape: Node = field(default_factory=Node)
    layout: _Layout | None = None
    is_irregular: bool = False
    credit: int = 2 * _WRONG_GUESS  # for guessing where items start


class Runs:
    def __init__(self, collector: Collector, scanner: ModuleType, spelled: Callable[[str], bytes]) -> None:
        """`spelled` gives a key as the scanner is to find it."""
        self._collector, self._scanner, self._spelled = collector, scanner, spelled
        self._sites: dict[Hashable, _Site] = {}
        self._buffers = Buffers()
        self._kernels: list[Any] = []
        self._failures = 0
        self._size = _RUN_BYTES  # to read for the next try: little after a short run, as the rest is put back

    def take(
        self,
        place: Hashable,
        learn: Callable[[Node], bool],
        read: Read,
        source: Lookahead,
        condition: Condition | None = None,
        *,
        listed: bool = False,
    ) -> Iterator[Run]:
        """Pass over the regular items that come next. `learn` widens a shape by a sample, and says if it changed."""
        site = self._sites.setdefault(place, _Site())
        try:
            if not site.is_irregular and learn(site.shape):
                routes = routes_of(site.shape, self._collector.plan, read)
                if not routes or (len(routes) > 1 and self._collector.is_limited):  # a limit counts in the file's order
                    raise Irregular
                site.layout = _Layout(site.shape, routes, condition, self._spelled)
        except Irregular:
            site.is_irregular, site.layout = True, None
        if site.layout is None:
            return
        run = Run(site.layout, self._buffers, source, self._size, listed)
        self._kernels = self._kernels or kernels_for(run.size, scanning, self._scanner)
        if self._kernels:
            run.scan(0, *self._kernels)
            self._size = min(4 * max(run.length, _STEP), _RUN_BYTES)
        source.unread(run.data[run.length : run.size])
        if run.length:
            yield run
        if run.length >= _RUN_BYTES // 3 and site.credit > 0:
            yield from self._following(site, run, source)

    def _following(self, site: _Site, first: Run, source: Lookahead) -> Iterator[Run]:
        """Scans ahead on all cores, from places that look like the end of the first run.

        Such a guess is right if the run before it ends just there.
        """
        if not (following := _NEXT_ITEM[first.listed].match(source.peek(_STEP))):
            return
        mark = first.data[first.length - 1 : first.length] + following[0]
        layout, size, listed = first.layout, first.length - first.length // 8, first.listed
        is_right = True

        def scans() -> Iterator[Callable[[], Run]]:
            while is_right and source.peek(len(mark) - 1) == mark[1:]:
                run = Run(layout, self._buffers, source, size, listed)
                cut = run.data.rfind(mark, 0, run.size) + 1 or run.size
                source.unread(run.data[cut : run.size])
                run.size = cut
                yield partial(run.scan, len(following[1]), *self._kernels)

        assert self._collector.parallel
        rest = []
        for run in self._collector.parallel(scans()):
            taken = run.length if is_right else 0
            is_right &= taken == run.size
            rest.append(run.data[taken : run.size])
            site.credit += is_right
            if taken:
                yield run
        source.unread(b"".join(rest))
        site.credit -= _WRONG_GUESS * (not is_right)

    def delay_after(self, length: int) -> int:
        """How many bytes to leave to the ordinary parser after a try that took so many."""
        self._failures = 0 if length >= _SHORTEST_RUN else self._failures + 1
        return _STEP << min(self._failures, 10) if self._failures else 0


class _Layout:
    """What the scanner is told of a shape."""

    def __init__(
        self, shape: Node, routes: list[Route], condition: Condition | None, spelled: Callable[[str], bytes]
    ) -> None:
        self.shape, self.routes, self.condition = shape, routes, condition
        self.tested = [node for key, node in shape.children.items() if condition and condition.reads(key)]
        for node in self.tested:
            if node.kind != scanning.SCALAR:
                raise Irregular
            node.may_be_null = node.may_be_absent = False  # a cell cannot tell them apart, but XPath can
        wanted = {*self.tested, *(source.node for route in routes for source in route.sources.values())}
        nodes = list(shape.descent())
        self.grids = [node for node in nodes if node.starts_row]
        self.columns = {grid: [one for one in nodes if one in wanted and one.grids[-1] is grid] for grid in self.grids}
        keys = [spelled(node.key) for node in nodes]
        self.keys = bytearray(b"".join(keys) + bytes(PADDING))
        self.places = {node: number * scanning.NODE_SLOTS for number, node in enumerate(nodes)}
        starts = accumulate(map(len, keys), initial=0)
        self.nodes = _table(map(self._slots, nodes, starts, map(len, keys)), scanning.NODE_SLOTS)

    def place_of(self, grid: Node) -> int:
        return self.grids.index(grid) * scanning.GRID_SLOTS

    def _slots(self, node: Node, key: int, key_length: int) -> dict[int, int]:
        siblings = list(node.parent.children.values()) if node.parent else [node]
        columns, children = self.columns[node.grids[-1]], node.children.values()
        return {
            scanning.KIND: node.kind,
            scanning.PARENT: self.places[node.parent or node],
            scanning.FIRST: next(map(self.places.__getitem__, children), 0),
            scanning.NEXT: self.places[siblings[(siblings.index(node) + 1) % len(siblings)]],
            scanning.KEY: key,
            scanning.KEY_LENGTH: key_length,
            scanning.GRID: self.place_of(node.grids[-1]),
            scanning.COLUMN: columns.index(node) if node in columns else -1,
            scanning.STARTS_ROW: node.starts_row,
            scanning.MAY_BE_NULL: node.may_be_null,
            scanning.IS_NEEDED: not node.may_be_absent,
            scanning.KEEPS_ORDER: node.keeps_order,
            scanning.NEEDED_MEMBERS: sum(not (child.may_be_absent or child.starts_row) for child in children),
        }


def _table(entries: Iterable[dict[int, int]], width: int) -> list[int]:
    return list(chain.from_iterable([entry.get(slot, 0) for slot in range(width)] for entry in entries))


class Run:
    """The cells of the items in the first `length` bytes of `data`. Any thread may call `batch`."""

    def __init__(self, layout: _Layout, buffers: Buffers, source: Lookahead, size: int, listed: bool) -> None:
        self.layout, self._buffers, self.listed = layout, buffers, listed
        self._memory: list[mmap.mmap] = []
        self.data = self._allocated(2 * _RUN_BYTES + 2 * PADDING)
        self.size, self.length = source.read_into(memoryview(self.data)[:size]), 0

    def scan(self, start: int, kernels: Any, scanner: Any) -> Run:
        layout, data = self.layout, self.data
        end = min(kernels.valid_utf8(data, 0, self.size), self.size)
        cells, owners, entries = {}, {}, []
        for grid, columns in layout.columns.items():
            room = _MOST_CELLS // max(len(columns), 1)
            cells[grid], owners[grid] = self._allocated(8 * _MOST_CELLS), Column(kernels, "l", room, 64)
            entries.append(
                {
                    scanning.CELLS: address_of(cells[grid]),
                    scanning.OWNERS: owners[grid].values,
                    scanning.WIDTH: len(columns),
                    scanning.ROOM: room,
                    scanning.OUTER: layout.place_of((grid.parent or grid).grids[-1]),
                }
            )
        grids = ints(_table(entries, scanning.GRID_SLOTS))
        nodes, heap = ints(layout.nodes), self.size + PADDING
        self.length = scanner.scan(data, start, end, heap, self.listed, nodes, layout.keys, grids, len(entries))
        self.line_feeds: int = scanner.line_feeds(data, self.length)
        self.grids, self._owners = {}, {}
        for grid, columns in layout.columns.items():
            rows = grids[layout.place_of(grid) + scanning.ROWS]
            self.grids[grid] = Grid(kernels, data, memoryview(cells[grid]).cast("q"), len(columns), rows)
            self._owners[grid] = owners[grid].series()[:rows]
        self._padded = {node for node, place in layout.places.items() if nodes[place + scanning.IS_PADDED]}
        self._meets = self._meeting(layout.condition) if layout.condition and self.length else None
        return self

    def last_line(self, start: int) -> bytes:
        return self.data[max(self.data.rfind(b"\n", start, self.length) + 1, start) : self.length]

    def jobs(self) -> list[Job]:
        return [partial(self.batch, route) for route in self.layout.routes]

    def __del__(self) -> None:
        self._buffers.give_back(*self._memory)

    def _allocated(self, size: int) -> mmap.mmap:
        self._memory.append(self._buffers.take(size))
        return self._memory[-1]

    def batch(self, route: Route) -> tuple[int, Batch]:
        table, rows = route.table, dict(self._rows(route.grid))
        if not self.grids[route.grid].rows:
            return table.port, table.finish({}, 0)
        if self._meets is not None:
            rows[route.grid] = pl.int_range(self.grids[route.grid].rows, eager=True)
            kept = self._meets.gather(rows[self.layout.shape])
            rows = {grid: numbers.filter(kept) for grid, numbers in rows.items()}

        def picked(values: pl.Series, node: Node) -> pl.Series:
            return values if (numbers := rows.get(node.grids[-1])) is None else values.gather(numbers)

        columns: dict[Slot, Converted] = {}
        for slot, (node, is_trimmed) in route.sources.items():
            if (values := plain_values(*self._cells(node), slot.via, table.reading.defaults)) is not None:
                columns[slot] = picked(values, node), []
            else:
                texts, is_padded = picked(self._texts(node), node), node in self._padded
                texts = texts.str.strip_chars(BLANKS) if is_trimmed and is_padded else texts
                columns[slot] = table.parsed(texts, slot.via, is_padded=is_padded)
        return table.port, table.finish(columns, len(rows.get(route.grid, self._owners[route.grid])))

    def _rows(self, grid: Node) -> Iterator[tuple[Node, pl.Series]]:
        """For each grid around this one, the row there that each row here is within."""
        numbers: Any = None
        for outer, inner in zip(grid.grids[-2::-1], grid.grids[::-1], strict=False):
            numbers = self._owners[inner] if numbers is None else self._owners[inner].gather(numbers)
            yield outer, numbers

    def _cells(self, node: Node) -> tuple[Grid, int]:
        grid = node.grids[-1]
        return self.grids[grid], self.layout.columns[grid].index(node)

    def _texts(self, node: Node) -> pl.Series:
        return texts_of(*self._cells(node), None, False)

    def _meeting(self, condition: Condition) -> pl.Series:
        """Whether each outermost object meets the condition, which is tried once for each distinct set of values."""
        tested = self.layout.tested
        columns = list(map(self._texts, tested)) or [pl.repeat("", self.grids[self.layout.shape].rows, eager=True)]
        texts = pl.DataFrame(columns, list(map(str, range(len(columns)))))
        distinct, keys = texts.unique(), [node.key for node in tested]
        objects: Sequence[Any] = [tuple(zip(keys, row, strict=False)) for row in distinct.rows()]
        verdicts = distinct.with_columns(meets=pl.Series(condition.met_by("item", objects)))
        return texts.join(verdicts, on=texts.columns, how="left", maintain_order="left")["meets"]
