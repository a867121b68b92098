"""Parses XML that nobody vouches for: nothing outside the document is ever fetched."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from lxml import etree

from fourleaf.components.trees.documents import too_deep
from fourleaf.components.trees.lookahead import Lookahead
from fourleaf.errors import FourleafError
from fourleaf.graphfile.xml import XmlElement
from fourleaf.values.charsets import codec_of

CHUNK_BYTES = 1 << 15  # little enough for its tree to stay in the processor's cache
MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)

# huge_tree allows texts of over 10 MB. The limit on the expansion of entities still holds.
SAFE: dict[str, Any] = {"resolve_entities": "internal", "no_network": True, "load_dtd": False, "huge_tree": True}
_DATA_ONLY: dict[str, Any] = {"remove_comments": True, "remove_pis": True, "collect_ids": False}
_DECLARED = re.compile(rb"""(?:\xef\xbb\xbf)?<\?xml[^>]*?encoding\s*=\s*["']([^"']*)""")


def misencoded(charset: str) -> FourleafError:
    return FourleafError(f"it holds bytes that are not valid {charset}: set charset to the file's real encoding")


def recoder(codec: str, charset: str) -> Callable[[bytes], bytes]:
    """To UTF-8, a part at a time. The last part is empty."""
    decoder = codecs.getincrementaldecoder(codec)()

    def recoded(data: bytes) -> bytes:
        try:
            return decoder.decode(data, not data).encode()
        except UnicodeError:
            raise misencoded(charset) from None

    return recoded


@contextmanager
def well_formed() -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        reason = " ".join(str(error.msg).split())
        if "Excessive depth" in reason:
            raise too_deep() from None
        if "amplification" in reason:
            reason = "its entities expand to more than five times its size, which is the limit"
        elif reason.startswith("Entity '"):
            reason += "; entities from outside the document are never read"
        elif "encoding" in reason.lower():
            reason += "; set charset to the file's real encoding"
        raise FourleafError(f"this is not well-formed XML: {reason}", line=error.lineno or None) from None


class _NothingOutside(etree.Resolver):
    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        return self.resolve_string("", context, base_url=None)


def _parser(kind: Callable[..., Any], **options: Any) -> Any:
    """It gives attributes their defaults from the document's own DTD. For that it asks for an outer one too."""
    parser = kind(attribute_defaults=True, **SAFE, **options)
    parser.resolvers.add(_NothingOutside())
    return parser


def _opened(stream: BinaryIO, charset: str | None) -> tuple[Lookahead, str | None]:
    """The bytes, and the encoding for the parser. A byte order mark beats `charset`, which beats the XML's own."""
    head = stream.read(CHUNK_BYTES)
    if charset is None or head.startswith(MARKS):
        if (declared := _DECLARED.match(head)) and declared[1].lower() == b"utf-16" and not head.startswith(MARKS):
            raise misencoded("UTF-16, which it declares")
        return Lookahead(head.lstrip() if b"\0" not in head[:4] else head, stream), None
    codec = codec_of(charset)
    source = Lookahead(head, stream, None if codec == "utf-8" else recoder(codec, charset))
    source.unread(source.read(CHUNK_BYTES).lstrip())
    return source, "UTF-8"


def whole_tree(stream: BinaryIO, charset: str | None) -> XmlElement:
    source, encoding = _opened(stream, charset)
    parser = _parser(etree.XMLParser, encoding=encoding)
    with well_formed():
        parser.feed(source.read(1 << 20))
        while chunk := source.read(1 << 20):
            parser.feed(chunk)
        root: XmlElement = parser.close()
    return root


class GrowingTree:
    """A document as far as it has been parsed. All but the last child of an unfinished element may be deleted."""

    def __init__(self, stream: BinaryIO, charset: str | None, chunk: int = CHUNK_BYTES) -> None:
        self.bytes, encoding = _opened(stream, charset)
        self.root: Any = None
        self.is_finished = False
        self.is_plain = False  # the bytes are UTF-8, and no DTD gives them another meaning
        self._chunk, options = chunk, {"encoding": encoding, **_DATA_ONLY}
        with well_formed():
            if not self.bytes.has(chunk + 1):
                self.root = etree.fromstring(self.bytes.read(chunk), _parser(etree.XMLParser, **options))
                self.is_finished = True
                return
            # Only an event gives the unfinished root. Knowing its name spares an event for every other element.
            scout, seen = _parser(etree.XMLPullParser, events=("start",), **options), []
            while not (event := next(iter(scout.read_events()), None)):
                if not (data := self.bytes.read(chunk)):
                    self.root, self.is_finished = scout.close(), True
                    return
                seen.append(data)
                scout.feed(data)
        first: Any = event[1]
        self._parser = _parser(etree.XMLPullParser, events=("start",), tag=first.tag, **options)
        self.feed(head := b"".join(seen))
        declared = None if encoding else _DECLARED.match(head)
        is_utf8 = b"\0" not in head and b"<" in head[:4] and (not declared or declared[1].lower() == b"utf-8")
        self.is_plain = is_utf8 and not re.search(rb"<!(ENTITY|ATTLIST|ELEMENT)", head)

    def grow(self) -> None:
        if data := self.bytes.read(self._chunk):
            self.feed(data)
        else:
            with well_formed():
                self.root, self.is_finished = self._parser.close(), True

    def feed(self, data: bytes) -> None:
        with well_formed():
            self._parser.feed(data)
        for _, element in self._parser.read_events():
            self.root = element if self.root is None else self.root
