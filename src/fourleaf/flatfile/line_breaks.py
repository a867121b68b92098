"""Which line break a file has, where that is not the one that its metadata names."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from fourleaf.flatfile.cuts import Cut, cut_head
from fourleaf.flatfile.layout import Layout

_LINES_TRIED = 20


def with_own_line_break(
    layout: Layout, head: bytes, cut_lines: Callable[[Layout, bytes, int], Cut], *, has_header: bool
) -> Layout:
    """The layout for a file that starts with `head`."""

    def cut(tried: Layout) -> Cut:
        return cut_lines(tried, head, _LINES_TRIED)

    declared, last = layout.declared_record_ends, layout.fields[-1]
    if layout.has_bytes and (layout.size_of(last) or "\n".encode(layout.codec) != b"\n"):
        return layout
    pairs, feeds = head.count(b"\r\n"), head.count(b"\n")
    returns = head.removesuffix(b"\r").count(b"\r") - pairs  # those that no LF follows
    # One field that may end with the file can be meant to take all of it.
    is_table = has_header or len(layout.fields) > 1 or not (last.eof_as_delimiter or layout.metadata.eof_as_delimiter)
    either = layout.with_line_break("\n")
    if not any(end.endswith("\n") for end in declared):
        return either if declared == ("\r",) and feeds and head.count(b"\r") == pairs and is_table else layout
    if 2 * head.count(b"\r\r\n") > feeds:  # CRLF, written on Windows to a file that was opened for text
        return layout.with_line_break("\r\r\n")
    if returns > feeds and is_table:
        by_returns = layout.with_line_break("\r")
        if not feeds or _is_better(cut(by_returns), cut(either), fewest=1 + has_header):
            return by_returns
    if not pairs or not all(end.endswith("\r\n") for end in declared):
        return either
    # The metadata says CRLF, and the file has it. An LF alone is text, unless the records come out better if it is not.
    return either if feeds > pairs and _is_better(cut(either), cut(layout), fewest=2) else layout


def best_cut(layouts: Collection[Layout], tried: Layout, head: bytes, lines: int) -> Cut:
    """For a file with several kinds of record: the cut by the one that fits best, under the line break of `tried`."""
    cuts = (cut_head(replace(one, line_break=tried.line_break), head, lines) for one in layouts)
    return max(cuts, key=lambda cut: cut.sound_rows)


def _is_better(other: Cut, usual: Cut, fewest: int) -> bool:
    """The usual way stands if it gives at least the `fewest` lines, all sound."""
    is_in_doubt = usual.rows < fewest or bool(usual.faults)
    return is_in_doubt and other.sound_rows > usual.sound_rows
