"""The parts of an xlsx file, which is a zip archive of XML."""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import partial

import polars as pl
from lxml import etree

from fourleaf.components.spreadsheets.cells import address, position
from fourleaf.components.spreadsheets.display import BUILT_IN_FORMATS
from fourleaf.errors import FourleafError
from fourleaf.values.vectors import tabulated, where

BLOCK_BYTES = 4 << 20
LARGEST_PIECE = 256 << 20  # bytes of one row, or of a part that is parsed whole
MOST_EXPANSION = 1000  # of a larger part; real ones pack to a twentieth

ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&apos;": "'", "\r\n": "\n"}
_UNWRITABLE = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}"
_ESCAPE = re.compile(r"&#x([0-9A-Fa-f]{1,5});|&#([0-9]{1,6});|_x([0-9A-Fa-f]{4})_|&[a-z]+;|\r\n")


def damaged(what: str) -> FourleafError:
    return FourleafError(f"the workbook is damaged: {what}")


def member_of(archive: zipfile.ZipFile, part: str) -> zipfile.ZipInfo:
    for member in archive.infolist():
        if member.filename.replace("\\", "/").lower() == part.lower():
            if member.file_size > max(LARGEST_PIECE, member.compress_size * MOST_EXPANSION):
                raise FourleafError(f"{part} would unpack to more than {MOST_EXPANSION} times its size")
            return member
    raise damaged(f"{part} is missing")


def parsed(archive: zipfile.ZipFile, part: str) -> etree._Element:
    if (member := member_of(archive, part)).file_size > LARGEST_PIECE:
        raise FourleafError(f"{part} is larger than the limit of {LARGEST_PIECE >> 20} MB")
    return tree_of(archive.read(member), part)


def serialized(tree: etree._Element) -> bytes:
    return etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=True)


def tree_of(xml: bytes, part: str) -> etree._Element:
    try:
        return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True))
    except etree.XMLSyntaxError as error:
        raise damaged(f"{part}: {error.msg}") from None


def relations_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def relations(archive: zipfile.ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the name of each part that `part` refers to."""
    folder = posixpath.dirname(part)
    if part and relations_part(part) not in archive.namelist():
        return {}
    return {
        one.get("Id", ""): (
            one.get("Type", "").rpartition("/")[2],
            posixpath.normpath(posixpath.join(folder, one.get("Target", ""))).lstrip("/"),
        )
        for one in parsed(archive, relations_part(part))
    }


def pieces_of(archive: zipfile.ZipFile, part: str, item: bytes, root: bytes) -> Iterator[bytes]:
    """A part's XML in pieces that end with a whole `item`, without namespace prefixes, comments or CDATA."""
    with archive.open(member_of(archive, part)) as stream:
        held = stream.read(BLOCK_BYTES) + stream.read(4096)
        if not (opening := re.search(rb"<(\w+:|)%b\b[^>]*?(/?)>" % root, held)):
            raise damaged(f"{part} is not what it should be, in UTF-8")
        prefix, held = opening[1], held[opening.end() :]
        end = b"</%b%b>" % (prefix, item)
        while more := stream.read(BLOCK_BYTES):
            if (cut := held.rfind(end)) >= 0 and not _is_in_cdata(held, cut):
                yield plain(held[: cut + len(end)], prefix)
                held = held[cut + len(end) :]
            elif len(held) > LARGEST_PIECE:
                raise FourleafError(f"a row of {part} is larger than the limit of {LARGEST_PIECE >> 20} MB")
            held += more
        if not opening[2] and b"</%b%b" % (prefix, root) not in held:
            raise damaged(f"{part} ends too early")
        yield plain(held, prefix)


def _is_in_cdata(xml: bytes, at: int) -> bool:
    """One byte is sought far faster than several."""
    return b"[" in xml and xml.rfind(b"<![CDATA[", 0, at) > xml.rfind(b"]]>", 0, at)


def plain(xml: bytes, prefix: bytes) -> bytes:
    def as_text(match: re.Match[bytes]) -> bytes:
        return (match[1] or b"").replace(b"&", b"&amp;").replace(b"<", b"&lt;")

    if b"!" in xml and b"<!" in xml:
        xml = re.sub(rb"(?s)<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)", as_text, xml)
    return xml.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</") if prefix else xml


def split(xml: bytes, tag: str) -> pl.Series:
    return pl.Series([_decoded(xml)]).str.split(tag).explode()


def _decoded(xml: bytes) -> str:
    try:
        return xml.decode()
    except UnicodeDecodeError:
        raise damaged("its text is not UTF-8") from None


def unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if not match.lastindex:
            return ENTITIES.get(match[0], match[0])
        return chr(int(match[match.lastindex], 10 if match[2] else 16))

    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def attribute(tag: str, name: str) -> str:
    match = re.search(rf"""(?:^|\s){name}\s*=\s*["']([^"']*)""", tag)
    return match[1] if match else ""


def with_references(xml: bytes, row: int) -> bytes:
    """Rows and cells may leave out their address, or give it after other attributes. Put it first in each."""
    column = -1

    def rewritten(match: re.Match[bytes]) -> bytes:
        nonlocal row, column
        reference = attribute(match[2].decode(), "r")
        others = re.sub(rb"""\sr\s*=\s*["'][^"']*.""", b"", match[2])
        if match[1] == b"row":
            row, column = int(reference) if reference.isdecimal() else row + 1, -1
            return b'<row r="%d"%b>' % (row, others)
        column = position(reference)[1] if reference else column + 1
        return b'<c r="%b"%b>' % (address(row - 1, column).encode(), others)

    return re.sub(rb"<(row|c)((?:[\s/][^>]*)?)>", rewritten, xml)


def cell_pieces(xml: bytes, last_row: int) -> pl.Series:
    """Rows of XML, cut so that each piece starts with a cell's address."""
    whole = pl.Series([_decoded(xml)])
    pieces = whole.str.split('<c r="').explode()[1:]
    if whole.str.count_matches(r"<c[\s>/]")[0] > len(pieces):
        return split(with_references(xml, last_row), '<c r="')[1:]
    return pieces


def number_formats(styles: etree._Element) -> dict[str, str]:
    """The format that each numFmtId stands for."""
    own = {one.get("numFmtId", ""): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
    return {str(number): code for number, code in BUILT_IN_FORMATS.items()} | own


def element(root: etree._Element, name: str, /, **attributes: str) -> etree._Element:
    """A new element in the namespace of `root`."""
    return etree.Element(f"{{{etree.QName(root).namespace}}}{name}", attributes)


def child(parent: etree._Element, name: str, place: int | None = None) -> etree._Element:
    """The child of this name. If there is none, it is made at `place`, or else at the end."""
    if (found := parent.find(f"{{*}}{name}")) is None:
        parent.insert(len(parent) if place is None else place, found := element(parent, name))
    return found


def escaped(texts: pl.Series) -> pl.Series:
    """Texts for XML. What XML cannot hold becomes _xHHHH_, and so does the _ of a text that looks like that."""
    if not texts.str.contains(f"[&<>\r]|{_UNWRITABLE}").any():
        return texts
    if texts.str.contains(_UNWRITABLE).any():
        coded = re.compile(_UNWRITABLE.replace("_x[0-9A-Fa-f]{4}", "_(?=x[0-9A-Fa-f]{4})"))
        special = where(texts.str.contains(_UNWRITABLE), texts)
        texts = tabulated(special, partial(coded.sub, lambda one: f"_x{ord(one[0]):04X}_"), pl.String).fill_null(texts)
    return texts.str.replace_many({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
