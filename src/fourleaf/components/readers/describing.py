"""Metadata for delimited files that come with none. Every value is looked at, so none is misread later."""

from __future__ import annotations

import operator
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from fourleaf.errors import FourleafError
from fourleaf.flatfile.layout import Dialect, Layout
from fourleaf.flatfile.reading import LARGE_FILE, Reading
from fourleaf.flatfile.sniffing import Head, delimiter_of, head_of, rows_of
from fourleaf.flatfile.stream import Text
from fourleaf.model.metadata import Field, Metadata
from fourleaf.model.settings import Defaults, Tuning
from fourleaf.storage.source import Source, explained
from fourleaf.values.column_names import loose_name, record_of
from fourleaf.values.inference import Evidence

Results = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]  # of jobs, in their order

_IN_TURN: Results = partial(map, operator.call)
_HEAD_BYTES = 1 << 18
HEADED = Metadata("", (), quoted_strings=True, quote_char='"')  # what is assumed of a file without metadata


@dataclass(frozen=True)
class Hints:
    """What the user has said, and so need not be found out."""

    delimiter: str | None = None
    skipped: int | None = None  # the lines before the first record, of which the last is the header
    date_order: str | None = None  # "day" or "month": which comes first
    limit: int | None = None  # only so many records will be read
    by_name: bool = False  # each file may have its columns in another order
    tolerant: bool = False  # a few values may be left for the reader to refuse, rather than make their column text


@dataclass
class Description:
    metadata: Metadata
    notes: list[str] = field(default_factory=list)  # what was assumed, and what was left undecided
    has_quotes: bool = False


def described(name: str, head: Head, verdicts: Iterable[tuple[Field, str | None]]) -> Description:
    fields, reasons = zip(*verdicts, strict=True)
    titled = (replace(one, name=title) for one, title in zip(fields, head.names, strict=True))
    metadata = replace(record_of(name, titled), skip_source_rows=head.skipped)
    notes = [f"{name} {reason}" for name, reason in zip(metadata.names, reasons, strict=True) if reason]
    return Description(metadata, head.notes + notes)


def rereadable(source: Source, closing: ExitStack) -> Source:
    """A pipe or a remote file is copied, so that it is fetched once and both passes see the same."""
    if source.path:
        return source
    copy = Path(closing.enter_context(TemporaryDirectory(prefix="fourleaf-"))) / "copy"
    with explained("keep a temporary copy of", source.name), source.open() as stream, copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    return replace(source, opener=lambda: copy.open("rb"), size=copy.stat().st_size)


def record_name(source: Source) -> str:
    stem = re.split(r"[/\\#]", source.name)[-1].partition(".")[0]
    return record_of("", [Field(stem or "record")]).names[0]


def describe_text(
    sources: Sequence[Source],
    dialect: Dialect,
    hints: Hints,
    defaults: Defaults,
    tuning: Tuning,
    results: Results = _IN_TURN,
) -> Description:
    """Each source is opened twice."""
    if not sources:
        raise FourleafError("no file was found to take the metadata from: give the edge metadata")
    name, quote = record_name(sources[0]), dialect.quotes[:1]
    starts = ((source, text) for source in sources if (text := _start_of(source, dialect.charset)).strip())
    source, text = first = next(starts, (sources[0], ""))
    delimiter = hints.delimiter or delimiter_of(text, quote)

    def head_in(text: str, skipped: int | None) -> Head | None:
        # The library takes delimiters of one character only.
        return head_of(rows_of(text.replace(delimiter, "\x1f"), "\x1f", quote), skipped)

    if not (head := head_in(text, hints.skipped)):
        raise FourleafError("there is no header to take the fields from, and no metadata", file=source.name)
    laid_out = replace(
        record_of(name, map(Field, head.names)),
        field_delimiters=(delimiter,),
        quoted_strings=bool(quote),
        quote_char=quote or None,
        skip_source_rows=head.skipped,
    )
    layout = Layout(laid_out, dialect)
    columns = [Evidence(one, defaults, tolerant=hints.tolerant) for one in laid_out.names]
    room, reading = hints.limit, Reading(layout, set(laid_out.names), defaults, tuning)
    for source, start in chain([first], starts):
        _require_same_header(head, head_in(start, head.skipped), source, hints.by_name)
        for frame in _records(source, layout, reading, hints.by_name, results):
            list(results(partial(column.add, frame[column.name][:room]) for column in columns if not column.is_text))
            if room is not None and (room := max(room - frame.height, 0)) == 0:
                break
            if all(column.is_text for column in columns):
                break
    commas_likely = delimiter == ";" or any(one.has_decimal_commas for one in columns)
    found = described(name, head, (one.verdict(hints.date_order, commas_likely=commas_likely) for one in columns))
    notes = found.notes if hints.skipped is None else found.notes[len(head.notes) :]
    return Description(replace(laid_out, fields=found.metadata.fields), notes, bool(quote) and quote in text)


def _start_of(source: Source, charset: str) -> str:
    try:
        with explained("read", source.name), source.open() as stream:
            start = Text(stream, charset, has_bytes=False, kernels=lambda: None).peek(_HEAD_BYTES)
    except FourleafError as error:
        raise error.at(file=source.name) from None
    text = start.decode(errors="replace")
    if text[:100].count("\0") * 5 > len(text[:100]):
        raise FourleafError(f"this is not {charset} text: if it is text, set the charset", file=source.name)
    return text.rpartition("\n")[0] or text if len(start) == _HEAD_BYTES else text


def _require_same_header(first: Head, own: Head | None, source: Source, by_name: bool) -> None:
    arranged: Callable[[Iterable[str]], list[str]] = sorted if by_name else list
    if own and first.has_header and arranged(map(loose_name, own.names)) != arranged(map(loose_name, first.names)):
        advice = 'if only the order differs, set header="byName"; else give the edge metadata'
        raise FourleafError(f"its header is not that of the first file: {advice}", file=source.name)


def _records(
    source: Source, layout: Layout, reading: Reading, by_name: bool, results: Results
) -> Iterator[pl.DataFrame]:
    """Those that can be split. The others are for whoever reads the file to report."""
    skipped = layout.metadata.skip_source_rows
    try:
        with explained("read", source.name), source.open() as stream:
            text = reading.text(stream, source.size)
            heading = reading.heading(text, skipped)
            file = stream if source.path and (source.size or 0) > LARGE_FILE else None
            blocks = reading.blocks(text, heading.by_name() if by_name else heading.layout, file, is_growing=False)
            blocks.skip(skipped)
            for batch in chain.from_iterable(results(blocks.jobs(lambda: None))):
                yield batch.records
    except FourleafError as error:
        raise error.at(file=source.name) from None
