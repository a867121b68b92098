"""Takes runs of regular elements out of a document's bytes before its parser sees them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from fourleaf.components.trees import xml_scanner
from fourleaf.components.trees.names import written_name
from fourleaf.components.trees.records import Collector, Job, Scope
from fourleaf.components.trees.runs import Runs
from fourleaf.components.trees.shapes import TEXT, Irregular, Node, Read
from fourleaf.components.trees.xml_input import GrowingTree
from fourleaf.components.trees.xml_shapes import coming_elements, element_of, learn

_SAMPLE, _SAMPLE_BYTES = 50, 1 << 14  # elements; and bytes, unless there are too few elements in them
_FARTHEST = 1 << 17  # bytes to the next start tag


class Start(NamedTuple):
    """The element that the parser has only just begun."""

    element: Any
    name: str  # as it is written
    tag: bytes


class XmlRuns:
    def __init__(self, tree: GrowingTree, collector: Collector) -> None:
        self._tree = tree
        self.runs = Runs(collector, xml_scanner, lambda key: b"" if key == TEXT else key.encode())

    def next_start(self, like: Any) -> Start | None:
        """Parse up to the end of the next start tag of this name. A new element shows that it is in no comment."""
        tree, name = self._tree, written_name(like)
        ahead = tree.bytes.peek(_FARTHEST)
        if not (found := re.search(rb"<%b(\s[^<>]*|/?)>" % re.escape(name.encode()), ahead)):
            return None
        tree.feed(tree.bytes.read(found.start()))
        before = _newest(tree.root)
        tree.feed(tree.bytes.read(len(found[0])))
        return None if (element := _newest(tree.root)) is before else Start(element, name, found[0])

    def take(self, start: Start, place: Hashable, read: Read) -> Iterator[Job]:
        """The work of reading the regular elements from `start` on, if any. The parser gets blanks in their place."""
        tree, namespaces = self._tree, start.element.getparent().nsmap

        def learn_ahead(shape: Node) -> bool:
            sample = coming_elements(tree.bytes.peek(_SAMPLE_BYTES))
            if len(sample) < _SAMPLE // 10:
                sample = coming_elements(tree.bytes.peek(_FARTHEST))
            try:
                return any([learn(shape, one) for one in sample[:-1][:_SAMPLE] if one.tag == start.name])  # noqa: C419
            except RecursionError:
                raise Irregular from None

        def read_specimen(specimen: Any, scope: Scope, collector: Collector) -> None:
            read(element_of(start.name, specimen, namespaces), scope, collector)

        tree.bytes.unread(start.tag)
        parsed, end = start.tag, "" if start.tag.endswith(b"/>") else f"</{start.name}>"
        for run in self.runs.take((place, start.name, *namespaces.items()), learn_ahead, read_specimen, tree.bytes):
            # Lines and columns stay as they are in the file, for the parser's errors.
            lines, columns = run.line_feeds - parsed.count(b"\n"), len(run.last_line(len(parsed)).decode())
            tree.feed(end.encode() + _blanks(lines, columns - len(end) * (not lines)))
            parsed, end = b"", ""
            yield from run.jobs()
        tree.bytes.read(len(parsed))


def _blanks(lines: int, columns: int) -> bytes:
    """Within comments, of which the tree keeps nothing."""
    above = b"<!--%b-->\n" % (b"\n" * (lines - 1)) if lines else b""
    return above + (b"<!--%b-->" % (b" " * (columns - 7)) if columns >= 7 else b" " * columns)


def _newest(element: Any) -> Any:
    while len(element):
        element = element[-1]
    return element
