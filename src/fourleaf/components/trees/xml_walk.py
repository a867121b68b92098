"""Goes through a stream of XML, and applies XML_EXTRACT's rules to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, NamedTuple, TypeVar

from lxml import etree

from fourleaf.components.trees.documents import MAX_DEPTH, too_deep
from fourleaf.components.trees.records import Collector, Job, Scope
from fourleaf.components.trees.rules import INVOLVED, WITH_TAGS, Action, Reach, Rule, Target
from fourleaf.components.trees.xml_input import CHUNK_BYTES, GrowingTree

if TYPE_CHECKING:
    from fourleaf.components.trees.shapes import Read
    from fourleaf.components.trees.xml_runs import XmlRuns

State = TypeVar("State")

_WORTH_A_RUN = 1 << 18  # bytes still to come
_has_depth = etree.XPath("boolean(*/*/*) or boolean(*/*/@*)")


def extract_xml(
    stream: BinaryIO, rules: Rule, collector: Collector, charset: str | None = None, chunk: int = CHUNK_BYTES
) -> Iterator[Job | None]:
    """Put a document's records into `collector`, pausing now and then so that they can be taken out."""
    top = _Within(rules.near, Scope(None, [""]), None)
    return _Walk(GrowingTree(stream, charset, chunk), collector, top).document()


class XmlWalk(ABC, Generic[State]):
    """Elements are read once they are complete. Only those too large for a chunk are entered before that.

    A state tells what becomes of the children of an element, or with `top` of the root.
    """

    def __init__(self, tree: GrowingTree, collector: Collector, top: State) -> None:
        self._tree, self._collector, self._top = tree, collector, top
        self._unfinished: list[tuple[Any, State]] = []
        self._stand_in: Any = None  # the empty element that the tree has in place of the last run
        self._next_run = 0  # the position from which it is worth looking for one

    @abstractmethod
    def _begin(self, element: Any, state: State) -> State | None:
        """Enter an element that is still being parsed, unless it is needed whole."""

    def _end(self, state: State) -> None:
        """Leave one that has been entered."""

    @abstractmethod
    def _complete(self, children: list[Any], state: State, depth: int) -> Iterable[None]:
        """Read some complete elements that follow each other."""

    @abstractmethod
    def _reader(self, element: Any, state: State, depth: int) -> tuple[Hashable, Read] | None:
        """If a run may start with this element: its place in the mapping, and what reads one like it."""

    def document(self) -> Iterator[Job | None]:
        tree = self._tree
        while not tree.is_finished:
            if self._unfinished or self._try_to_enter(tree.root, self._top):
                yield from self._advance(0, False)
            while self._may_run:
                yield from self._run()
            tree.grow()
        yield from self._advance(0, True) if self._unfinished else self._complete([tree.root], self._top, 1)

    def _try_to_enter(self, element: Any, outer: State) -> bool:
        if element is self._stand_in or (state := self._begin(element, outer)) is None:
            return False
        self._unfinished.append((element, state))
        return True

    def _advance(self, level: int, finished: bool) -> Iterator[None]:
        """Read and delete the complete children of an unfinished element: all but the last."""
        element, state = self._unfinished[level]
        if level + 1 < len(self._unfinished):
            is_over = finished or len(element) > 1
            yield from self._advance(level + 1, is_over)
            if not is_over:
                return
            del element[0]
        complete = slice(None if finished else -1)
        is_stuck = len(element) == 1
        children = element[complete]
        if children and children[0] is self._stand_in:
            self._stand_in, children = None, children[1:]
        yield from self._complete(children, state, level + 2)
        children.clear()  # lxml frees an element at once only if nothing refers to it
        del element[complete]
        if finished:
            self._end(self._unfinished.pop()[1])
        elif is_stuck and level + 1 < MAX_DEPTH and self._try_to_enter(element[0], state):
            yield from self._advance(level + 1, False)
        yield

    @property
    def _may_run(self) -> bool:
        tree, collector = self._tree, self._collector
        is_due = tree.is_plain and tree.bytes.position >= self._next_run and collector.parallel is not None
        has_child = bool(self._unfinished and len(self._unfinished[-1][0]))
        return is_due and has_child and not collector.to_skip and tree.bytes.has(_WORTH_A_RUN)

    @cached_property
    def _runs(self) -> XmlRuns:
        from fourleaf.components.trees.xml_runs import XmlRuns

        return XmlRuns(self._tree, self._collector)

    def _run(self) -> Iterator[Job | None]:
        """Try for a run of elements that are named like the one that is being parsed."""
        source = self._tree.bytes
        start = self._runs.next_start(self._unfinished[-1][0][0])
        position = source.position
        yield from self._advance(0, False)
        parent, state = self._unfinished[-1]
        if start and start.element.getparent() is parent and self._collector.settle():
            if reader := self._reader(start.element, state, len(self._unfinished) + 1):
                yield from self._runs.take(start, *reader)
            if source.position > position:
                self._stand_in = start.element
        self._next_run = source.position + self._runs.runs.delay_after(source.position - position)


class _Within(NamedTuple):
    reach: Reach
    scope: Scope
    rule: Rule | None  # that the element has started


class _Walk(XmlWalk[_Within]):
    def _begin(self, element: Any, state: _Within) -> _Within | None:
        action = state.reach.action(element.tag)
        if action.outer or action.own or action.markup:
            return None
        return _Within(action.inside, self._enter(element, state.scope, action), action.rule)

    def _end(self, state: _Within) -> None:
        if state.rule:
            self._collector.close(state.rule, state.scope)

    def _complete(self, children: list[Any], state: _Within, depth: int) -> Iterable[None]:
        if depth == 1:
            self.visit(children[0], state.scope, state.reach.action(children[0].tag), depth)
        elif not self._flat_records(children, state.scope, state.reach):
            self._children(children, state.scope, state.reach, depth)
        return ()

    def _reader(self, element: Any, state: _Within, depth: int) -> tuple[Hashable, Read] | None:
        action = state.reach.action(element.tag)
        if not (state.scope.is_kept and action.rule) or action.outer or depth > MAX_DEPTH:
            return None

        def read(specimen: Any, scope: Scope, collector: Collector) -> None:
            _Walk(self._tree, collector, state).visit(specimen, scope, action, depth)

        return (action.rule, depth), read

    def visit(self, element: Any, outer: Scope, action: Action, depth: int) -> None:
        scope = self._enter(element, outer, action)
        if has_children := len(element):
            self._children(element.getchildren(), scope, action.inside, depth + 1)
        if action.outer or action.own:
            text = element.text or ""
            if not has_children or text.strip():
                _give(action.outer, outer, text)
                _give(action.own, scope, text)
        if action.rule:
            for mark, target in action.markup:
                target.give(scope, _markup(element, mark))
            self._collector.close(action.rule, scope)

    def _enter(self, element: Any, outer: Scope, action: Action) -> Scope:
        scope = self._collector.open(action.rule, outer) if action.rule else outer
        row, reach = scope.row, action.attributes
        for name, text in element.items():
            if (place := reach[name]) == INVOLVED:
                _give(reach.action(name).outer, scope, text)
            elif not row[place]:
                row[place] = text
        return scope

    def _children(self, children: Iterable[Any], scope: Scope, reach: Reach, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise too_deep()
        row = scope.row
        for child in children:
            place = reach[child.tag]
            if place == INVOLVED or len(child) or child.keys():
                self.visit(child, scope, reach.action(child.tag), depth)
            elif not row[place]:
                row[place] = child.text or ""

    def _flat_records(self, children: list[Any], scope: Scope, reach: Reach) -> bool:
        """Take the children, if all are plain records of simple elements. The hottest loop outside runs."""
        tags = {child.tag for child in children}
        if len(tags) != 1 or not scope.is_kept or self._collector.to_skip:
            return False
        action = reach.action(*tags)
        if not (table := action.plain_table) or _has_depth(children[0].getparent()):
            return False
        rows, blank, attributes, inside = [], table.blank, action.attributes, action.inside
        for child in children:
            rows.append(row := blank.copy())
            for name, text in child.items():
                if (place := attributes[name]) == INVOLVED:
                    return False
                if not row[place]:
                    row[place] = text
            for leaf in child.getchildren():  # far cheaper than an iterator
                if (place := inside[leaf.tag]) == INVOLVED:
                    return False
                if not row[place]:
                    row[place] = leaf.text or ""
        self._collector.add(table, rows)
        return True


def _give(targets: tuple[Target, ...], scope: Scope, text: str) -> None:
    """An empty text gives way to a later one."""
    for target in targets:
        if not target.noted and scope.row[target.place] == "":
            scope.row[target.place] = text
        elif target.field.container != "map":
            target.give(scope, text)


def _markup(element: Any, mark: str) -> str:
    whole: str = etree.tostring(element, encoding="unicode", with_tail=False)
    if mark == WITH_TAGS:
        return whole
    text = (element.text or "").replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return "".join([text, *(etree.tostring(child, encoding="unicode") for child in element)])
