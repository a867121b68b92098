"""Stylesheets. libxslt runs those of XSLT 1.0, and Saxon the later ones. Neither writes files or uses the network."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from lxml import etree

from fourleaf.components.trees.xml_input import SAFE, whole_tree
from fourleaf.components.trees.xpaths import later_calls
from fourleaf.errors import FourleafError, require_extra
from fourleaf.graphfile.xml import XmlElement, inside
from fourleaf.values.charsets import codec_of

if TYPE_CHECKING:
    from fourleaf.storage.files import Files

# Saxon ends the process if its objects are freed by another thread, as the garbage collector may do.
_KEPT: list[Any] = []
_XSL = "{http://www.w3.org/1999/XSL/Transform}"
_DENIED: Any = dict.fromkeys(("read_network", "write_network", "write_file", "create_dir"), False)
_DECLARED_CHARSET = re.compile(r'(^<\?xml [^>]*encoding="|<meta [^>]*charset="?)UTF-8', re.IGNORECASE)
_LATER_VERSION = 'if it uses XSLT 2.0, set its version to "2.0"'
_LATER_ELEMENTS = re.compile(
    "for-each-group|analyze-string|function|sequence|next-match|perform-sort|namespace|character-map|result-document"
)
_OWN_FUNCTIONS = re.compile(
    "document|key|format-number|current|unparsed-entity-uri|generate-id|system-property|(element|function)-available"
)
_CDATA = re.compile(r"<!\[CDATA\[.*?\]\]>", re.DOTALL)


class Stylesheet:
    def __init__(self, root: XmlElement, url: str | None, files: Files, charset: str) -> None:
        self._charset = charset
        outputs = root.findall(f"{_XSL}output")
        self._is_text = any(output.get("method") == "text" for output in outputs)
        if root.tag in (f"{_XSL}stylesheet", f"{_XSL}transform"):
            # Results come as UTF-8, and are encoded afterwards.
            for output in outputs or [etree.SubElement(root, f"{_XSL}output")]:
                output.set("encoding", "UTF-8")
                output.set("indent", next(filter(None, (one.get("indent") for one in outputs)), "yes"))
        version = root.get("version", root.get(f"{_XSL}version", "1"))
        is_first_version = version.strip().startswith("1") and not any(map(_is_later, root.iter("*")))
        self._apply = _by_libxslt(root, url, files) if is_first_version else _by_saxon(root)

    def text(self, document: XmlElement) -> str:
        result = self._apply(document)
        return result if self._is_text else _DECLARED_CHARSET.sub(lambda found: found[1] + self._charset, result, 2)

    def encoded(self, document: XmlElement) -> bytes:
        text, codec = self.text(document), codec_of(self._charset)
        if not (self._is_text or codec.startswith("utf")):  # within CDATA, a character reference would be plain text
            text = _CDATA.sub(
                lambda found: "".join(one if one.encode(codec, "ignore") else f"]]>{one}<![CDATA[" for one in found[0]),
                text,
            )
        try:
            return text.encode(codec, "strict" if self._is_text else "xmlcharrefreplace")
        except UnicodeEncodeError as error:
            raise FourleafError(f"{self._charset} has no {error.object[error.start]!r}: set charset to UTF-8") from None


def _is_later(element: XmlElement) -> bool:
    """Whether it uses XSLT 2.0, which Clover allows under any version, and libxslt may pass over in silence."""
    name = element.tag.removeprefix(_XSL)
    if name == element.tag:
        xpaths = [
            xpath for value in element.values() for xpath in re.findall(r"\{([^{}]+)\}", str(value).replace("{{", ""))
        ]
    elif (
        _LATER_ELEMENTS.fullmatch(name)
        or "separator" in element.attrib
        or (name == "attribute" and element.get("select"))
    ):
        return True
    else:
        xpaths = [element.get(attribute, "") for attribute in ("select", "test", "match", "use")]
    return any(not _OWN_FUNCTIONS.fullmatch(call) for xpath in xpaths for call in later_calls(xpath))


def parsed_text(text: str) -> XmlElement:
    return whole_tree(io.BytesIO(text.encode()), "UTF-8")


class _LocalFiles(etree.Resolver):
    """Serves xsl:include, xsl:import and document(), parsed as safely as any other XML."""

    def __init__(self, files: Files) -> None:
        self._files = files

    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        path = unquote(url.removeprefix("file://"))
        if "://" in path or self._files.local_path(path) is None:
            raise FourleafError("a stylesheet can refer only to local files")
        with inside(path):
            content = etree.tostring(whole_tree(io.BytesIO(self._files.read_bytes(path)), None))
        return self.resolve_string(content, context, base_url=url)


def _by_libxslt(root: XmlElement, url: str | None, files: Files) -> Callable[[XmlElement], str]:
    parser = etree.XMLParser(**SAFE)
    parser.resolvers.add(_LocalFiles(files))
    path = (files.local_path(url) if url else None) or files.root / "stylesheet.xsl"
    try:
        source = etree.fromstring(etree.tostring(root), parser, base_url=path.absolute().as_uri())
        transform = etree.XSLT(source, access_control=etree.XSLTAccessControl(**_DENIED))
    except etree.XSLTError as error:
        raise FourleafError(f"the stylesheet is not valid XSLT 1.0: {error}; {_LATER_VERSION}") from None

    def apply(document: XmlElement) -> str:
        try:
            return bytes(transform(document.getroottree())).decode()
        except etree.XSLTError as error:
            reasons = "; ".join(dict.fromkeys(entry.message.strip() for entry in transform.error_log)) or str(error)  # type: ignore[attr-defined]
            advice = f"; {_LATER_VERSION}" if "Unregistered function" in reasons else ""
            raise FourleafError(f"the stylesheet fails: {reasons[:500]}{advice}") from None

    return apply


def _by_saxon(root: XmlElement) -> Callable[[XmlElement], str]:
    for name in ("result-document", "include", "import"):
        if next(root.iter(_XSL + name), None) is not None:
            raise FourleafError(f"a stylesheet of XSLT 2.0 or later can use no other file, so xsl:{name} is refused")
    require_extra("saxonche", "xslt")
    from saxonche import PySaxonApiError, PySaxonProcessor

    _KEPT.append(processor := PySaxonProcessor(license=False))
    processor.set_configuration_property("http://saxon.sf.net/feature/allowedProtocols", "none")
    try:
        compiled = processor.new_xslt30_processor().compile_stylesheet(
            stylesheet_text=etree.tostring(root, encoding="unicode"), encoding="UTF-8"
        )
    except PySaxonApiError as error:
        raise FourleafError(f"the stylesheet is not valid: {' '.join(str(error).split())}") from None
    _KEPT.append(compiled)

    def apply(document: XmlElement) -> str:
        try:
            # Saxon gets it without a DOCTYPE, and with its entities filled in.
            parts = *reversed(list(document.itersiblings(preceding=True))), document, *document.itersiblings()
            text = "".join(etree.tostring(part, encoding="unicode") for part in parts)
            node = processor.parse_xml(xml_text=text, encoding="UTF-8")
            compiled.set_global_context_item(xdm_item=node)
            return compiled.transform_to_string(xdm_node=node) or ""
        except PySaxonApiError as error:
            node = None  # or the error's traceback would hold it, for any thread to free
            raise FourleafError(f"the stylesheet fails: {' '.join(str(error).split())}") from None

    return apply
