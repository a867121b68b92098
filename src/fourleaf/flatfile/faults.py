"""What users are told of records that have the wrong shape: the cause, and the option that settles it."""

from __future__ import annotations

import polars as pl

from fourleaf.errors import FourleafError
from fourleaf.flatfile import splitter
from fourleaf.flatfile.layout import Layout


def misshapen(faults: list[int], layout: Layout) -> pl.DataFrame:
    """The splitter's faults as `batch.REJECTS`, but for `raw`."""
    noted = pl.Series(faults, dtype=pl.Int64)
    names, messages = pl.Series([field.name for field in layout.fields]), _messages(layout)
    return pl.DataFrame(
        {
            "row": noted // (1 << 32),
            "field": names.gather(noted % (1 << 32) // 256),
            "value": pl.Series(dtype=pl.String).clear(len(noted)),
            "message": pl.Series([messages.get(fault) for fault in range(splitter.BLANK)]).gather(noted % 256),
        }
    )


def overlong(layout: Layout) -> FourleafError:
    causes = "its delimiter is not the metadata's" + ", or a quote is not closed" * bool(layout.dialect.quotes)
    limit = layout.dialect.longest_record
    return FourleafError(f"a record is longer than {limit:,} bytes: probably {causes}; if not, raise maxRecordBytes")


def undecodable(layout: Layout) -> FourleafError:
    charset = layout.dialect.charset
    example = "UTF-8" if "1252" in charset else "windows-1252"
    return FourleafError(f"the text is not valid {charset}: set charset to the file's own, such as {example}")


def _messages(layout: Layout) -> dict[int, str]:
    quotes = layout.dialect.quotes
    pad = 'to read the missing fields as null, set missingColumnHandling="fillWithNull"'
    quote = "" if quotes else 'if values are in quotes, set quotedStrings="true"; '
    if quotes and not layout.dialect.trim_leading:
        quote = 'if blanks come before a quote, set skipLeadingBlanks="true"; '
    quoted = "" if quotes else 'quotedStrings="true" if they are in quotes, or else '
    breaks = f'; if values hold line breaks, set {quoted}lineBreaksInFields="true"'
    apostrophes = '; if values may start with an apostrophe, set quoteCharacter to "' * (len(quotes) > 1)
    messages = {
        splitter.TOO_FEW: f"the record has too few fields, and ends in this one: {pad}{breaks}",
        splitter.TOO_MANY: f"the record has too many fields: {quote}"
        'to keep the rest in the last field, set extraColumnHandling="addToLast"',
        splitter.TEXT_AFTER_QUOTE: "text follows the closing quote: a quote in a quoted value, such as an inch mark, "
        f'must be doubled; to take single ones as they are, set looseQuotes="true"{apostrophes}',
        splitter.OPEN_QUOTE: f'the quote is never closed: if it is text, set quotedStrings="false"{apostrophes}',
        splitter.CUT_OFF: f"the file ends in the middle of the record, and may have been cut off: {pad}",
    }
    if layout.size_of(layout.fields[-1]):
        messages[splitter.TOO_FEW] = f"the record is too short, and ends in this field: {pad}"
        messages[splitter.TOO_MANY] = (
            'the record is too long: correct the sizes in the metadata, or set extraColumnHandling="addToLast"'
        )
    return messages
