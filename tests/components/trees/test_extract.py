import gzip
import json
import random
import zipfile

import pytest
from support.graphs import GraphBuilder
from support.trees import read, reader

ITEMS = '<Mappings><Mapping element="item" outPort="0"/></Mappings>'
TOP = '<Mappings><Mapping element="json_object" outPort="0"/></Mappings>'
ORDERS = """<Mappings><Mapping element="order" outPort="0" sequenceField="no" sequenceId="S">
  <Mapping element="line" outPort="1" parentKey="no;id" generatedKey="no;order" xmlFields=".;../note"
           cloverFields="name;note"/></Mapping></Mappings>"""


def notes(result):
    return next(one.notes for one in result.report.components if one.id == "READ")


@pytest.mark.parametrize("type", ["XML_EXTRACT", "JSON_EXTRACT"])
@pytest.mark.parametrize("count", [2, 40_000])
def test_keys_reach_children_even_if_they_come_after_them(tmp_path, type, count):
    names = [f"n{number}" for number in range(count)]
    if type == "XML_EXTRACT":
        lines = "".join(f"<line>{name}</line>" for name in names)
        content = f"<r><order>{lines}<id>7</id><note>a</note></order><order id='8'><line>z</line></order></r>"
    else:
        content = json.dumps({"order": [{"line": names, "id": 7, "note": "a"}, {"id": 8, "line": ["z"]}]})
    graph = reader(tmp_path, type, content, ORDERS, "no:long id:integer", "no:long order:integer name note")
    graph.declare('<Sequence id="S" name="S" type="PRIMITIVE_SEQUENCE" start="10" step="5"/>')
    result = graph.run()
    assert result.lines("READ") == ["10|7", "15|8"]
    assert result.lines("READ:1") == [*(f"10|7|{name}|a" for name in names), "15|8|z|"]


@pytest.mark.parametrize("type", ["XML_EXTRACT", "JSON_EXTRACT"])
@pytest.mark.parametrize("policy", ["controlled", "lenient"])
def test_every_record_is_accepted_or_rejected(tmp_path, type, policy):
    values = [*range(30_000), "many", 5, 1.5]
    if type == "XML_EXTRACT":
        content = "<r>" + "".join(f"<item><n>{value}</n></item>" for value in values) + "</r>"
    else:
        content = json.dumps({"item": [{"n": value} for value in values]})
    graph = reader(tmp_path, type, content, ITEMS, "n:integer", dataPolicy=policy)
    if policy == "controlled":
        graph.capture("READ:1", writeAsIs=True)
    result = graph.run()
    assert result.lines("READ") == [*map(str, range(30_000)), "5"]
    assert [notes(result)[name] for name in ("read", "accepted", "rejected")] == [30_003, 30_001, 2]
    if policy == "controlled":
        assert [line.split("|")[:5] for line in result.lines("READ:1")] == [
            ["0", "30001", "1", "n", "many"],
            ["0", "30003", "1", "n", "1.5"],
        ]


def test_irregular_elements_among_regular_ones(tmp_path):
    odd = {
        "<item><s>b</s><n>2</n><n>3</n></item>": "2|b",
        "<item n='4'><n>5</n><s><![CDATA[<]]>&amp;<!-- c -->x</s></item>": "4|<&x",
        "<item><more><n>6</n></more></item>": "6|",
        "<item><more n='7'/><s/></item>": "7|",
        "<other><item n='8'/></other>": "8|",
    }
    pairs = []
    for pair in odd.items():
        pairs += [(f"<item><n>{n}</n><s>name</s></item>", f"{n}|name") for n in range(5000)] + [pair]
    content = "<r>" + "\n".join(text for text, _ in pairs) + "</r>"
    assert read(tmp_path, "XML_EXTRACT", content, ITEMS, "n:integer s") == [line for _, line in pairs]


def test_strict_names_the_record(tmp_path):
    error = reader(tmp_path, "XML_EXTRACT", "<r><item n='1'/><item n='x'/></r>", ITEMS, "n:integer").failure()
    assert (error.file, error.record, error.field, error.value) == ("in.txt", 2, "n", "x")


def test_skip_and_limit(tmp_path):
    content = "<r>" + "".join(f"<item n='{number}'/>" for number in range(9)) + "</r>"
    assert read(tmp_path, "XML_EXTRACT", content, ITEMS, "n", skipRows=2, numRecords=3) == ["2", "3", "4"]


def test_archives_lists_and_the_dictionary(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"<item n='1'/>"))
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("b.xml", "<item n='2'/>")
    graph = reader(tmp_path, "XML_EXTRACT", "", ITEMS, "n", fileURL="gzip:(a.gz);zip:(b.zip)#*.xml;dict:d:discrete")
    graph.declare("""<Dictionary><Entry name="d" type="string" dictval.value="&lt;item n='é'/>"/></Dictionary>""")
    assert graph.run().lines("READ") == ["1", "2", "é"]


def test_text_from_a_port_is_not_decoded_again_and_brings_its_fields(tmp_path):
    graph = GraphBuilder(tmp_path)
    mapping = '<Mapping element="item" outPort="0"><FieldMapping inputField="id" outputField="id"/></Mapping>'
    graph.node("READ", "XML_EXTRACT", sourceUri="port:$0.xml:discrete", mapping=mapping)
    document = '<?xml version="1.0" encoding="ISO-8859-2"?><item n="ž"/>'
    graph.feed("READ", graph.record("id:integer xml"), [f"1|{document}", "2|<item n='b'/>"])
    graph.capture("READ", graph.record("id:long n"))
    assert graph.run().lines("READ") == ["1|ž", "2|b"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_byte_order_marks(tmp_path, codec):
    assert read(tmp_path, "XML_EXTRACT", "<item n='ž'/>".encode(codec), ITEMS, "n") == ["ž"]
    assert read(tmp_path, "JSON_EXTRACT", '{"n": "ž"}'.encode(codec), TOP, "n") == ["ž"]


CONTEXT = '<Context xpath="//item" outPort="0"><Mapping xpath="n" cloverField="n"/></Context>'
XML_READERS = [("XML_EXTRACT", ITEMS), ("XML_READER", CONTEXT)]


@pytest.mark.parametrize(("type", "mapping"), XML_READERS)
@pytest.mark.parametrize("padding", [0, 200_000])
def test_entities_are_taken_only_from_the_document(tmp_path, type, mapping, padding):
    (tmp_path / "other.txt").write_text("private")
    body = f"<r>{' ' * padding}<item><n>&e;</n></item></r>"
    assert read(tmp_path, type, f'<!DOCTYPE r SYSTEM "no.dtd" [<!ENTITY e "own">]>{body}', mapping, "n") == ["own"]
    content = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>{body}'
    assert "never read" in str(reader(tmp_path, type, content, mapping, "n").failure())


@pytest.mark.parametrize(("type", "mapping"), XML_READERS)
def test_entities_may_not_expand_without_bound(tmp_path, type, mapping):
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    content = f'<!DOCTYPE r [<!ENTITY e0 "text">{entities}]><r><item><n>&e9;</n></item></r>'
    assert "entities expand" in str(reader(tmp_path, type, content, mapping, "n").failure())


@pytest.mark.parametrize(("type", "mapping"), [*XML_READERS, ("JSON_EXTRACT", ITEMS), ("JSON_READER", CONTEXT)])
def test_nesting_is_limited(tmp_path, type, mapping):
    opening, closing = ("<a>", "</a>") if type.startswith("XML") else ('{"a":[', "]}")
    assert read(tmp_path, type, opening * 190 + closing * 190, mapping, "n") == []
    for depth in (3000, 200_000):
        error = reader(tmp_path, type, opening * depth + closing * depth, mapping, "n").failure()
        assert "more than 200 levels" in str(error)


@pytest.mark.parametrize("count", [1, 9000])
def test_json_numbers_keep_their_digits(tmp_path, count):
    line = '{"a": 9007199254740993, "b": 12345678901234567890.123456789, "c": 1.10, "d": 0.07}\n'
    lines = read(tmp_path, "JSON_EXTRACT", line * count, TOP, "a:long b:decimal(32,9) c d:decimal(8,2)")
    assert lines == ["9007199254740993|12345678901234567890.123456789|1.10|0.07"] * count


def test_long_runs_of_decimals_are_exact(tmp_path):
    pick = random.Random(2)
    texts = [f"{pick.randrange(-(10**11) + 1, 10**11)}.{pick.randrange(10_000):04}" for _ in range(40_000)]
    assert (
        read(tmp_path, "JSON_EXTRACT", "".join(f'{{"d": {text}}}\n' for text in texts), TOP, "d:decimal(15,4)") == texts
    )


def test_a_format_applies_to_json_strings_but_not_to_numbers(tmp_path):
    price = {"name": "p", "type": "decimal", "length": 9, "scale": 3, "format": "#,##0.000", "locale": "de.DE"}
    flag = {"name": "f", "type": "boolean", "format": "/J/N/"}
    content = '{"p": 1.234, "f": true}\n{"p": "1.234", "f": "N"}'
    context = '<Context xpath="/root/object" outPort="0"/>'
    assert read(tmp_path, "JSON_EXTRACT", content, TOP, [price, flag]) == ["1,234|J", "1.234,000|N"]
    assert read(tmp_path, "JSON_READER", content, context, [price, flag], implicitMapping=True)[0] == "1,234|J"


@pytest.mark.parametrize("as_lines", [True, False])
def test_irregular_objects_among_regular_ones(tmp_path, as_lines):
    odd = {
        '{"s": "b", "n": 2}': "2|b",
        '{"n": "3", "s": 4.50}': "3|4.50",
        '{"n": null}': "|",
        '{"n": 5, "n": 6, "s": "\\u00e9\\"\\ud83d\\ude00"}': '5|é"😀',
        '{"more": {"n": 7}, "s": " x "}': "7|x",
    }
    pairs = []
    for position, pair in enumerate(odd.items()):
        pairs += [(f'{{"n": {n}, "s": "name {position}"}}', f"{n}|name {position}") for n in range(12_000)] + [pair]
    objects = [text for text, _ in pairs]
    content, mapping = ("\n".join(objects), TOP) if as_lines else (f'{{"item": [{",".join(objects)}]}}', ITEMS)
    assert read(tmp_path, "JSON_EXTRACT", content, mapping, "n:integer s") == [line for _, line in pairs]


@pytest.mark.parametrize("content", ['{"n": 1}\n{"n": 2,}', '{"n": 1}\n{"n": ', '{"n": 1}\nnonsense'])
def test_malformed_json_names_its_line(tmp_path, content):
    error = reader(tmp_path, "JSON_EXTRACT", content, TOP, "n", dataPolicy="lenient").failure()
    assert "not valid JSON" in error.message
    assert error.line == 2


@pytest.mark.parametrize(
    ("type", "mapping"),
    [
        ("XML_EXTRACT", ITEMS),
        *(
            ("XML_READER", f'<Context xpath="{path}" outPort="0"><Mapping xpath="@n" cloverField="n"/></Context>')
            for path in ("/r/item", "/r/item[true()]")
        ),
    ],
)
@pytest.mark.parametrize("padding", [0, 200_000])
def test_attributes_get_defaults_only_from_the_documents_own_dtd(tmp_path, type, mapping, padding):
    (tmp_path / "outer.dtd").write_text('<!ATTLIST item n CDATA "outer">')
    outer, body = (tmp_path / "outer.dtd").as_uri(), f'<r>{" " * padding}<item/><item n="given"/></r>'
    own = f'<!DOCTYPE r SYSTEM "{outer}" [<!ATTLIST item n CDATA "own">]>'
    assert read(tmp_path, type, own + body, mapping, "n") == ["own", "given"]
    assert read(tmp_path, type, f'<!DOCTYPE r SYSTEM "{outer}">{body}', mapping, "n") == ["", "given"]
    undeclared = f'<!DOCTYPE r SYSTEM "{outer}">{body.replace("given", "&uuml;")}'
    assert "never read" in str(reader(tmp_path, type, undeclared, mapping, "n").failure())


def test_utf8_that_declares_utf16_needs_its_charset(tmp_path):
    content = '<?xml version="1.0" encoding="utf-16"?><r><item n="ž"/></r>'
    assert "set charset" in str(reader(tmp_path, "XML_EXTRACT", content, ITEMS, "n").failure())
    assert read(tmp_path, "XML_EXTRACT", content, ITEMS, "n", charset="UTF-8") == ["ž"]


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        ('<Mapping element="item" outPort="0"/><Mapping element="r" outPort="1"/>', None),
        ('<Mapping element="item" outPort="0"/>', "output 1 gets no records"),
        ('<Mapping element="item" outPort="0"/><Mapping element="item" outPort="1"/>', "item is mapped twice"),
        ('<Mapping element="r/item" outPort="0"/><Mapping element="r" outPort="1"/>', "r/item matches nothing"),
        (
            '<Mapping element="item" outPort="0" xmlFields="@n" cloverFields="n"/><Mapping element="r" outPort="1"/>',
            "@n matches nothing",
        ),
        ('<Mapping element="Item" outPort="0"/><Mapping element="R" outPort="1"/>', "matches no record"),
    ],
)
def test_a_mapping_that_cannot_be_meant_is_warned_of(tmp_path, caplog, mapping, words):
    read(tmp_path, "XML_EXTRACT", '<r><item n="1"/></r>', f"<Mappings>{mapping}</Mappings>", "n", "n")
    assert [words in record.message for record in caplog.records if record.levelname == "WARNING"] == [True] * bool(
        words
    )


def test_a_whole_number_in_json_may_have_a_point(tmp_path):
    content = '{"n": 7.0} {"n": 7.5} {"n": "7.000"} {"n": -9007199254740993.0}'
    assert read(tmp_path, "JSON_EXTRACT", content, TOP, "n:long", dataPolicy="lenient") == ["7", "-9007199254740993"]


def fields(element, sources, targets, more='outPort="0"', within=""):
    return f'<Mapping element="{element}" xmlFields="{sources}" cloverFields="{targets}" {more}>{within}</Mapping>'


FEED = """<channel xmlns:m="urn:m">News<m:link href="h"/><link>L</link><n/><n>5</n>
  <item><m:title>M</m:title><title>T</title><body>up to<br/>here</body></item></channel>"""


@pytest.mark.parametrize(
    ("mapping", "names", "expected"),
    [
        ('<Mapping element="channel" outPort="0"/>', "link n:integer", "L|5"),
        (fields("item", "{}title;{urn:m}title", "own;media"), "own media", "T|M"),
        (fields("item", "title", "any"), "any", "M"),
        (fields("body", ".", "text"), "text", "up to"),
        (f'<Mapping element="channel">{fields("item", "..;../", "a;b")}</Mapping>', "a b", "News|News"),
        (
            fields("channel", "link", "a", within=fields("item", "body", "b", 'outPort="0" useParentRecord="true"')),
            "a b",
            "L|up to",
        ),
    ],
)
def test_which_text_a_field_takes(tmp_path, mapping, names, expected):
    assert read(tmp_path, "XML_EXTRACT", FEED, mapping, names) == [expected]


def test_a_template_within_itself(tmp_path):
    content = '<c n="1"><c n="2"><c n="3"><t>x</t><c n="4"><c n="5"/></c></c></c></c>'
    within = fields("t", "../n;.", "n;t", 'outPort="1"') + '<Mapping templateRef="T" nestedDepth="2"/>'
    mapping = fields("c", "../n", "up", 'outPort="0" templateId="T"', within)
    found = read(tmp_path, "XML_EXTRACT", content, mapping, "n up", "n t")
    assert found == [["4|3", "3|2", "2|1", "1|"], ["3|x"]]


def test_identifiers_are_not_validated(tmp_path):
    assert read(tmp_path, "XML_EXTRACT", '<r><item xml:id="1"/><item xml:id="1"/></r>', ITEMS, "id") == ["1", "1"]


def test_an_offset_may_have_a_colon(tmp_path):
    content = '<r><item at="2024-03-01 10:00+01:00"/><item at="2024-03-01 10:00-0230"/></r>'
    found = read(
        tmp_path, "XML_EXTRACT", content, ITEMS, [{"name": "at", "type": "date", "format": "yyyy-MM-dd HH:mmZ"}]
    )
    assert found == ["2024-03-01 09:00+0000", "2024-03-01 12:30+0000"]
