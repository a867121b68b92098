import json
import random
import re
from decimal import Decimal

import pytest
from lxml import etree
from support.graphs import GraphBuilder
from support.trees import CLOVER, writer, written

from fourleaf.model.settings import Tuning

ORDERS = "id:integer who", ["1|Ann", "2|", "|Cy"]
LINES = "order:long name price:decimal(6,2)", ["2|nut|0.10", "1|bolt|", "|stray|1.00", "2|pin|3.00"]
COMPACT = {"omitNewLines": True, "omitXMLDeclaration": True}
BATCHES = pytest.mark.parametrize("tuning", [Tuning(), Tuning(batch_rows=1)], ids=["whole", "single"])


def xml(folder, body, *inputs, tuning=None, **options):
    graph = writer(folder, "EXT_XML_WRITER", f"<r CLOVER>{body}</r>", *inputs, **COMPACT | options)
    return written(graph, tuning=tuning or Tuning())


@BATCHES
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            '<o clover:inPort="0" id="$0.id"><ls><l clover:inPort="1" clover:key="order" clover:parentKey="id">'
            "$1.name/{$0.id}$$</l></ls></o>",
            '<o id="1"><ls><l>bolt/1$</l></ls></o><o id="2"><ls><l>nut/2$</l><l>pin/2$</l></ls></o>',
        ),
        (
            '<a><o clover:inPort="0" clover:filter="$0.id == 9">x</o></a><l clover:inPort="1" clover:hide="true">'
            '<clover:elements clover:include="$1.*" clover:exclude="$1.*r;$1.name"/></l>',
            "<price>0.10</price><price>1.00</price><price>3.00</price>",
        ),
        (
            '<o clover:inPort="0" clover:include="$0.*" clover:writeNullAttribute="$0.who">'
            '<l clover:inPort="1" clover:filter="$in.1.name == &quot;pin&quot; and $in.0.id == 1">y</l></o>',
            '<o id="1" who="Ann"><l>y</l></o><o id="2" who=""/><o who="Cy"/>',
        ),
        (
            '<o clover:inPort="0" id="$0.id" clover:writeNullElement="false - exclude if inner content is null">'
            "$0.who</o>",
            '<o id="1">Ann</o><o>Cy</o>',
        ),
        ('<o clover:inPort="0" clover:writeNullElement="true">$0.who</o>', "<o>Ann</o><o></o><o>Cy</o>"),
        (
            '<clover:element clover:inPort="1" clover:name="$1.name"><clover:attribute clover:name="n{$1.order}" '
            'clover:value="v"/></clover:element>',
            '<nut n2="v"/><bolt n1="v"/><stray n="v"/><pin n2="v"/>',
        ),
        (
            '<!-- no --><!-- clover:write yes --><o clover:inPort="0"><![CDATA[<$0.who>]]></o>',
            "<!-- yes --><o><![CDATA[<Ann>]]></o><o><![CDATA[<>]]></o><o><![CDATA[<Cy>]]></o>",
        ),
        (
            '<o clover:inPort="0"><x clover:inPort="1">.</x></o>',
            "<o><x>.</x><x>.</x><x>.</x><x>.</x></o>" * 3,
        ),
        (
            '<s:head xmlns:s="urn:s"><s:none/></s:head><o clover:inPort="0" clover:include="$0.id;$0.extra*"/>',
            '<s:head xmlns:s="urn:s"/><o id="1"/><o id="2"/>',
        ),
        (
            '<o clover:inPort="0"><clover:attribute clover:name="$0.who" clover:value="$0.who"/>'
            '<clover:element clover:name="$0.who">$0.who</clover:element></o>',
            '<o Ann="Ann"><Ann>Ann</Ann></o><o Cy="Cy"><Cy>Cy</Cy></o>',
        ),
    ],
)
def test_xml_directives(tmp_path, body, expected, tuning):
    assert xml(tmp_path, body, ORDERS, LINES, tuning=tuning) == f"<r>{expected}</r>"


TREE = """<clover:template clover:name="t"><n clover:inPort="0" clover:key="up" clover:parentKey="id" id="$0.id">
  <clover:insertTemplate clover:name="t"/></n></clover:template>
  <n clover:inPort="0" clover:filter="$0.id == &quot;a&quot;" id="$0.id"><clover:insertTemplate clover:name="t"/></n>"""


@BATCHES
def test_a_recursive_template(tmp_path, tuning):
    text = xml(tmp_path, TREE, ("id up", ["d|b", "a|", "b|a", "c|a"]), tuning=tuning)
    assert text == '<r><n id="a"><n id="b"><n id="d"/></n><n id="c"/></n></r>'


def test_a_cycle_of_keys_is_refused(tmp_path):
    graph = writer(tmp_path, "EXT_XML_WRITER", f"<r CLOVER>{TREE}</r>", ("id up", ["a|b", "b|a", "b|a"]))
    assert "cycle" in str(graph.failure())


def test_partitions_follow_the_marked_element(tmp_path):
    body = '<w clover:inPort="0">$0.who</w><l clover:inPort="1" clover:partition="true">$1.name</l>'
    options = {"fileURL": "#.xml", "partitionKey": "order", "recordCount": 2, "partitionFileTag": "keyNameFileTag"}
    writer(tmp_path, "EXT_XML_WRITER", f"<r CLOVER>{body}</r>", ORDERS, LINES, **COMPACT | options).run()
    assert {path.name: path.read_text() for path in tmp_path.glob("*.xml")} == {
        "1.xml": "<r><w>Ann</w><w>Cy</w><l>bolt</l></r>",
        "2.xml": "<r><w>Ann</w><w>Cy</w><l>nut</l></r>",
    }


def test_namespaces_and_no_records(tmp_path):
    mapping = '<r CLOVER xmlns="urn:r"><p:o xmlns:p="urn:p" clover:inPort="0" p:a="$0.a" xml:lang="en"/></r>'
    text = written(writer(tmp_path, "EXT_XML_WRITER", mapping, ("a", ["1"]), omitXMLDeclaration=True))
    assert text == '<r xmlns="urn:r">\n  <p:o xmlns:p="urn:p" p:a="1" xml:lang="en"/>\n</r>'
    text = written(writer(tmp_path, "EXT_XML_WRITER", mapping, ("a", [])))
    assert text == '<?xml version="1.0" encoding="UTF-8"?>\n<r xmlns="urn:r"/>'


@pytest.mark.parametrize(
    ("mapping", "value", "words"),
    [
        ('<r CLOVER><o clover:inPort="0">$0.a</o></r>', "bell\x07", "control character"),
        ('<r CLOVER><o clover:inPort="0" clover:rawValue="true">$0.a</o></r>', "<b>", "well-formed"),
        ('<r CLOVER><clover:element clover:inPort="0" clover:name="$0.a">x</clover:element></r>', "a b", "no name"),
        ('<o CLOVER clover:inPort="0">$0.a</o>', "two", "second root"),
    ],
)
def test_what_is_not_xml_is_never_written(tmp_path, mapping, value, words):
    assert words in str(writer(tmp_path, "EXT_XML_WRITER", mapping, ("a", ["fine", value])).failure())
    assert not (tmp_path / "out.txt").exists()


@pytest.mark.parametrize(
    ("type", "body", "words"),
    [
        ("EXT_XML_WRITER", "<o>x</o>", "must bind"),
        ("EXT_XML_WRITER", '<o clover:inPort="0">$0.whom</o>', "did you mean who"),
        ("EXT_XML_WRITER", '<o clover:inPort="0"/><p>$0.who</p>', "not bound"),
        ("EXT_XML_WRITER", '<o clover:inPort="4"/>', "not connected"),
        ("EXT_XML_WRITER", '<clover:collection clover:name="c" clover:inPort="0"/>', "for JSON"),
        ("JSON_WRITER", '<o clover:inPort="0" a="$0.who"/>', "no attributes"),
        ("JSON_WRITER", '<o clover:inPort="0">$0.who<b>x</b></o>', "either one text"),
    ],
)
def test_check_finds_a_bad_mapping(tmp_path, type, body, words):
    [problem] = writer(tmp_path, type, f"<r CLOVER>{body}</r>", ORDERS).problems()
    assert words in str(problem)


def test_the_old_xml_writer(tmp_path):
    mapping = """<Mapping inPort="0" element="o" fieldsAs="attributes" fieldsAsExcept="who">
      <Mapping inPort="1" element="l" key="order" parentKey="id" fieldsIgnore="order"/></Mapping>"""
    text = written(writer(tmp_path, "XML_WRITER", mapping, ORDERS, LINES, rootElement="all", singleRow=True))
    assert re.sub(r'created="\w+ \w+ \d\d [\d:]+ UTC \d+"', "NOW", text) == (
        '<?xml version="1.0" encoding="UTF-8"?><all component="WRITE" graph="test" NOW>'
        '<o id="1"><who>Ann</who><l><name>bolt</name><price/></l></o>'
        '<o id="2"><who/><l><name>nut</name><price>0.10</price></l><l><name>pin</name><price>3.00</price></l></o>'
        '<o id=""><who>Cy</who></o></all>'
    )


NESTED = """<root CLOVER><kind>all</kind><clover:collection clover:name="orders"><o clover:inPort="0">
  <who clover:writeNullElement="true">$0.who</who>
  <clover:collection clover:name="prices" clover:inPort="1" clover:key="order" clover:parentKey="id">
    <p>$1.price</p></clover:collection></o></clover:collection></root>"""


@BATCHES
def test_json_layout(tmp_path, tuning):
    assert written(writer(tmp_path, "JSON_WRITER", NESTED, ORDERS, LINES), tuning=tuning) == (
        '{\n  "kind" : "all",\n  "orders" : [ {\n    "who" : "Ann"\n  }, {\n    "who" : null,\n'
        '    "prices" : [ 0.10, 3.00 ]\n  }, {\n    "who" : "Cy"\n  } ]\n}'
    )


@BATCHES
def test_a_member_needs_a_name_only_if_it_is_written(tmp_path, tuning):
    mapping = '<r CLOVER><clover:element clover:inPort="0" clover:name="$0.who">$0.who</clover:element></r>'
    graph = writer(tmp_path, "JSON_WRITER", mapping, ORDERS)
    assert json.loads(written(graph, tuning=tuning)) == {"Ann": "Ann", "Cy": "Cy"}
    error = writer(tmp_path, "JSON_WRITER", mapping.replace(">$0.who", ">$0.id"), ORDERS).failure(tuning=tuning)
    assert "record 2" in str(error)
    assert "name cannot be null" in str(error)


def test_json_without_a_mapping(tmp_path):
    objects = '{"id":1,"who":"Ann"}', '{"id":2,"who":null}', '{"id":null,"who":"Cy"}'
    assert written(writer(tmp_path, "JSON_WRITER", None, ORDERS, omitNewLines=True)) == f"[{','.join(objects)}]"
    assert written(writer(tmp_path, "JSON_WRITER", None, ("a", []))) == "[ ]"
    (tmp_path / "out.jsonl").write_text("{}")
    writer(tmp_path, "JSON_WRITER", None, ORDERS, fileURL="out.jsonl", append=True).run()
    assert (tmp_path / "out.jsonl").read_text() == "\n".join(["{}", *objects, ""])
    assert "only JSON Lines" in str(writer(tmp_path, "JSON_WRITER", None, ORDERS, append=True).problems()[0])


def test_a_document_for_each_record_on_a_port(tmp_path):
    mapping = '<o CLOVER clover:inPort="0"><clover:elements clover:include="$0.*"/></o>'
    options = {"fileURL": "port:$0.json:discrete", "recordsPerFile": 1, "omitNewLines": True}
    graph = writer(tmp_path, "JSON_WRITER", mapping, ORDERS, **options)
    graph.capture("WRITE", graph.record("json"), writeAsIs=True)
    assert graph.run().lines("WRITE") == ['{"id":1,"who":"Ann"}', '{"id":2}', '{"who":"Cy"}']


def converted(folder, records, fields, type, mapping=None, **options):
    """JSON Lines in, and the bytes of what the writer makes of them."""
    (folder / "in.jsonl").write_text(records if isinstance(records, str) else "\n".join(map(json.dumps, records)))
    graph = GraphBuilder(folder)
    top = '<Mapping element="json_object" outPort="0"/>'
    graph.node("READ", "JSON_EXTRACT", sourceUri="in.jsonl", mapping=top, trim=False, useNestedNodes=False)
    graph.node("WRITE", type, fileURL="out", **options | ({"mapping": mapping} if mapping else {}))
    graph.edge("READ", "WRITE", graph.record(fields))
    graph.run()
    return (folder / "out").read_bytes()


def test_json_types_come_back_unchanged(tmp_path):
    lines = (
        '{"l":-9223372036854775807,"d":12345678901234567890.123456789,"n":1.0E-7,"b":true,"t":"2024-02-29",'
        '"ts":["2024-02-29",null],"m":{"k":1},"v":{"a":[1,0.12345678901234567890123,{},"x"]}}\n'
        '{"l":null,"d":0.000000001,"n":"Infinity","b":null,"t":null,"ts":[],"m":{},"v":null}\n'
    )
    fields = "l:long d:decimal(32,9) n:number b:boolean t:date ts:date[] m:integer{} v:variant"
    assert converted(tmp_path, lines, fields, "JSON_WRITER", jsonLines=True).decode() == lines
    pretty = json.loads(converted(tmp_path, lines, fields, "JSON_WRITER"), parse_float=Decimal)
    assert pretty == [json.loads(line, parse_float=Decimal) for line in lines.splitlines()]


def test_lists(tmp_path):
    records = [{"k": 1, "v": ["a<", None, "b"]}, {"k": 2, "v": []}, {"k": 3}]
    mapping = f'<r {CLOVER}><v clover:inPort="0" k="$0.k">$0.v</v></r>'
    text = converted(tmp_path, records, "k v:string[]", "EXT_XML_WRITER", mapping, **COMPACT)
    assert text == b'<r><v k="1">a&lt;</v><v k="1"></v><v k="1">b</v><v k="2"></v><v k="3"></v></r>'
    mapping = f'<r {CLOVER} clover:inPort="0"><clover:collection clover:name="c"><i>$0.v</i></clover:collection></r>'
    text = converted(tmp_path, records, "v:string[]", "JSON_WRITER", mapping, omitNewLines=True)
    assert text == b'{"c":["a<",null,"b"]}\n{"c":[]}\n{}'
    mapping = mapping.replace("<i>", '<first>x</first><i clover:writeNullElement="true">')
    text = converted(tmp_path, records[1:], "v:string[]", "JSON_WRITER", mapping, omitNewLines=True)
    assert text == b'{"c":["x"]}\n{"c":["x",null]}'


@pytest.mark.parametrize("charset", ["UTF-8", "ISO-8859-1", "UTF-16"])
def test_any_text_is_read_back_as_it_was(tmp_path, charset):
    pick = random.Random(1)
    alphabet = [*"a <>&\"'\\/\t\r\n,$é€😀\x7f\x85\u2028", "]]>", "--", "&amp;"]
    texts = ["".join(pick.choices(alphabet, k=pick.randrange(8))) for _ in range(300)]
    records = [{"s": text} for text in texts]
    assert json.loads(converted(tmp_path, records, "s", "JSON_WRITER", charset=charset).decode(charset)) == records
    body = "<t>$0.s</t><c><![CDATA[$0.s]]></c><!-- clover:write $0.s -->"
    mapping = f'<r {CLOVER}><o clover:inPort="0" a="$0.s">{body}</o></r>'
    root = etree.fromstring(converted(tmp_path, records, "s", "EXT_XML_WRITER", mapping, charset=charset))
    assert [(one.get("a"), one.findtext("t"), one.findtext("c")) for one in root] == [(text,) * 3 for text in texts]


def test_documents_go_round_a_loop_one_at_a_time(tmp_path):
    graph = GraphBuilder(tmp_path)
    token = graph.record("page:integer")
    graph.node("LOOP", "LOOP", whileCondition="$in.0.page < 100")
    mapping = f'<o {CLOVER} clover:inPort="0"><page>{{$0.page}}0</page></o>'
    graph.node("WRITE", "JSON_WRITER", fileURL="port:$0.json:discrete", mapping=mapping, recordsPerFile=1)
    top = '<Mapping element="json_object" outPort="0"/>'
    graph.node("READ", "JSON_EXTRACT", sourceUri="port:$0.json:discrete", mapping=top)
    graph.feed("LOOP", token, ["1", "25"])
    graph.edge("LOOP:1", "WRITE", token)
    graph.edge("WRITE", "READ", graph.record("json"))
    graph.edge("READ", "LOOP:1", token)
    graph.capture("LOOP")
    assert graph.run().lines("LOOP") == ["100", "250"]


def test_a_bad_name_in_the_mapping_is_blamed_on_no_record(tmp_path):
    mapping = '<r CLOVER><clover:element clover:name="a b" clover:inPort="0">$0.id</clover:element></r>'
    error = writer(tmp_path, "EXT_XML_WRITER", mapping, ORDERS).failure()
    assert (error.value, error.field, error.record) == ("a b", None, None)
