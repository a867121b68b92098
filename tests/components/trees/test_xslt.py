import subprocess
import sys

import pytest
from lxml import etree
from support.graphs import GraphBuilder


def stylesheet(body, version="1.0", top='<xsl:output method="text"/>'):
    return (
        f'<xsl:stylesheet version="{version}" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">{top}'
        f'<xsl:template match="/">{body}</xsl:template></xsl:stylesheet>'
    )


def value_of(xpath):
    return f'<xsl:value-of select="{xpath}"/>'


def on_files(folder, document="<a><b>é</b><b>€</b></a>", **options):
    (folder / "in.xml").write_text(document, "utf-8")
    graph = GraphBuilder(folder)
    graph.node("XSL", "XSL_TRANSFORMER", **{"xmlInputFile": "in.xml", "xmlOutputFile": "out"} | options)
    return graph


@pytest.fixture(params=["1.0", "2.0"])
def version(request):
    if request.param != "1.0":
        pytest.importorskip("saxonche")
    return request.param


def test_each_version_has_its_own_rules(tmp_path, version):
    on_files(tmp_path, xslt=stylesheet(value_of("a/b"), version)).run()
    assert (tmp_path / "out").read_text("utf-8") == {"1.0": "é", "2.0": "é €"}[version]


def test_the_charset_of_the_result(tmp_path, version):
    on_files(tmp_path, xslt=stylesheet(f"<c>{value_of('a')}</c>", version, ""), charset="ISO-8859-1").run()
    assert (tmp_path / "out").read_bytes() == b'<?xml version="1.0" encoding="ISO-8859-1"?>\n<c>\xe9&#8364;</c>\n'


def test_no_entity_comes_from_outside(tmp_path, version):
    (tmp_path / "other.txt").write_text("private")
    document = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]><a>&e;</a>'
    assert "never read" in str(on_files(tmp_path, document, xslt=stylesheet(value_of("a"), version)).failure())
    (tmp_path / "linked.xml").write_text(document)
    xslt = stylesheet(value_of(f"document('{(tmp_path / 'linked.xml').as_uri()}')"), version)
    assert "private" not in str(on_files(tmp_path, xslt=xslt).failure())


def test_a_stylesheet_writes_no_files(tmp_path):
    target = tmp_path / "written"
    extension = ' xmlns:e="http://exslt.org/common" extension-element-prefixes="e" version'
    xslt = stylesheet(f'<e:document href="{target}"/>').replace(" version", extension)
    assert "refused" in str(on_files(tmp_path, xslt=xslt).failure())
    error = on_files(tmp_path, xslt=stylesheet(f'<xsl:result-document href="{target}"/>', "2.0")).failure()
    assert "result-document" in str(error)
    assert not target.exists()


def test_includes_are_found_beside_the_stylesheet(tmp_path):
    (folder := tmp_path / "my styles").mkdir()
    (folder / "base.xsl").write_text(stylesheet("", top='<xsl:variable name="v" select="7"/>'))
    (folder / "data.xml").write_text("<d>8</d>")
    top = '<xsl:import href="base.xsl"/><xsl:output method="text"/>'
    (folder / "main.xsl").write_text(stylesheet(value_of("$v + document('data.xml')"), top=top))
    on_files(tmp_path, xsltFile="my styles/main.xsl").run()
    assert (tmp_path / "out").read_text() == "15"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (value_of("upper-case(a/b)"), "É"),
        ('<xsl:for-each-group select="a/b" group-by=".">g</xsl:for-each-group>', "gg"),
        ('<xsl:value-of select="a/b" separator=","/>', "é,€"),
        ('<c d="{upper-case(a)}">c</c>', "c"),
    ],
)
def test_later_features_under_the_first_version(tmp_path, body, expected):
    pytest.importorskip("saxonche")
    on_files(tmp_path, xslt=stylesheet(body)).run()
    assert (tmp_path / "out").read_text("utf-8") == expected


def test_the_first_version_needs_no_saxon(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "saxonche", None)
    xpath = "format-number(count(current()/a/node()) div (1), '0.0 f(')"
    on_files(tmp_path, xslt=stylesheet('<c d="{{f(1)}}"/>' + value_of(xpath))).run()
    assert (tmp_path / "out").read_text("utf-8") == "2.0 f("


def test_a_copy_loses_nothing(tmp_path, version):
    xslt = stylesheet('<xsl:copy-of select="node()"/>', version, '<xsl:output cdata-section-elements="a"/>')
    on_files(tmp_path, "<?first?><?second?><a>é€</a><!--last-->", xslt=xslt, charset="ISO-8859-1").run()
    assert (
        etree.tostring(etree.parse(tmp_path / "out"), encoding="unicode") == "<?first?><?second?><a>é€</a><!--last-->"
    )


def test_several_documents_need_numbered_results(tmp_path):
    options = {"xslt": stylesheet("x"), "xmlInputFile": "in.xml;in.xml"}
    assert "put $" in str(on_files(tmp_path, **options).failure())
    on_files(tmp_path, **options, xmlOutputFile="out$").run()
    assert sorted(path.name for path in tmp_path.glob("out*")) == ["out0", "out1"]


def on_fields(folder, **options):
    graph = GraphBuilder(folder)
    graph.node("XSL", "XSL_TRANSFORMER", xslt=stylesheet(value_of("a")), **options)
    graph.feed("XSL", graph.record("id:integer xml"), ["1|<a>x</a>", "2|<a>", "3|"])
    graph.capture("XSL", graph.record("no:long text spare"))
    return graph


def test_a_mapping_and_its_rejects(tmp_path):
    graph = on_fields(tmp_path, mapping="$0.text:=transform($0.xml); $0.no:=$0.id;")
    assert (graph.failure().record, graph.failure().field) == (2, "xml")
    graph.capture("XSL:1", graph.record("id:integer rejectedField errorMessage"))
    result = graph.run()
    assert result.lines("XSL") == ["1|x|", "3||"]
    [reject] = result.lines("XSL:1")
    assert reject.startswith("2|xml|this is not well-formed XML")


def test_from_port_to_port(tmp_path):
    graph = GraphBuilder(tmp_path)
    urls = {"xmlInputFile": "port:$0.xml:discrete", "xmlOutputFile": "port:$0.text:discrete"}
    graph.node("XSL", "XSL_TRANSFORMER", xslt=stylesheet(value_of("a")), **urls)
    graph.feed("XSL", graph.record("xml"), ["<a>x</a>", "<a>é</a>"])
    graph.capture("XSL", graph.record("text"))
    assert graph.run().lines("XSL") == ["x", "é"]


def test_any_thread_may_drop_a_stylesheet_that_saxon_compiled():
    program = """
from threading import Thread
from lxml import etree
from fourleaf.components.trees.xslt import _by_saxon
sheet = '<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"/>'
held = [_by_saxon(etree.fromstring(sheet))]
held[0](etree.fromstring("<a/>"))
Thread(target=held.clear).start()
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).returncode == 0
