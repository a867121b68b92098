"""Large, mostly regular XML is streamed and read by columns. That must never show in the result."""

import random

import pytest
from support.trees import read, reader

from fourleaf.components.trees import xml_paths, xml_walk

PADDING = "x" * 600  # so that few elements make a file large enough
ORDER, LINE = "id:long who city note", "id:long sku n:integer price:decimal(9,2)"
EXTRACT = """<Mapping element="order" outPort="0"><Mapping element="line" outPort="1" parentKey="id"
  generatedKey="id"/></Mapping>"""
CONTEXT = """<Context xpath="{}" outPort="0" namespacePaths='"urn:a";b="urn:b"'><Mapping xpath="@id" cloverField="id"/>
  <Mapping xpath="to/b:city" cloverField="city" trim="false"/><Mapping xpath="to/@note" cloverField="note"/>
  <Context xpath="line" outPort="1"><Mapping xpath="../@id" cloverField="id"/></Context></Context>"""
VALUES = [
    "",
    " a ",
    "Zürich",
    "😀€ߧ\ufffd" * 4,
    "&amp;&lt;&gt;&quot;&apos;",
    "&#13;&#x1F600;&#xe9;",
    "a\r\n\tb\n",
    "]] >",
]
TEXTS = [*VALUES, "<![CDATA[<&]]]>", "a<![CDATA[]]>b", "\"'"]
ODD = [
    '<order id="1"><who>a<!-- <order id="2"> -->b</who></order>',
    '<order id="x"><line><n>1.5</n></line><line><price>1e2</price><n> 3 </n></line></order>',
    '<!-- <order id="3"/> <order id="4"/> -->',
    '<![CDATA[<order id="3"/>]]>',
    '<order xmlns="urn:other" id="5"><who>w</who></order>',
    '<order id="6"><to><who>inner</who></to><who>outer</who></order>',
    '<order id="7"><who>a\rb</who><order id="8"/></order>',
    "<order/>",
    '<orders id="9"/>',
    '<order id = "10" ><who >w</who\n><?pi?></order >',
]


def orders(seed, count=2000):
    chance = random.Random(seed)

    def some(*parts):
        kept = [part for part in parts if chance.random() < 0.9]
        return chance.choice(["", "\r\n  "]).join(kept if chance.random() < 0.9 else reversed(kept))

    def leaf(name, text):
        return f"<{name}>{text}</{name}>" if text != "" or chance.random() < 0.5 else f"<{name} />"

    def line():
        numbers = leaf("n", chance.choice([-9, 12, ""])), leaf("price", chance.randrange(9999) / 100)
        return f"<line>{some(leaf('sku', chance.choice(TEXTS)), *numbers)}</line>"

    for id in range(count):
        to = f"<to note='{chance.choice(VALUES)}'>{some(leaf('b:city', chance.choice(TEXTS)))}</to>"
        parts = some(leaf("who", chance.choice(TEXTS)), to, *(line() for _ in range(chance.randrange(4))))
        yield f'<order id="{id}">{parts}<pad>{PADDING}</pad></order>'
        if id % 170 == 169:
            yield ODD[(id // 170 + seed) % len(ODD)]


def without_runs(monkeypatch):
    monkeypatch.setattr(xml_walk.XmlWalk, "_may_run", False)
    monkeypatch.setattr(xml_paths.Descent, "to", lambda context: None)


@pytest.mark.parametrize(
    ("type", "mapping", "ports", "options", "has_runs"),
    [
        ("XML_EXTRACT", EXTRACT, [ORDER, LINE], {}, True),
        ("XML_EXTRACT", EXTRACT, [ORDER, LINE], {"trim": False, "useNestedNodes": False, "skipRows": 9}, True),
        ("XML_EXTRACT", EXTRACT, [ORDER, LINE], {"numRecords": 3000}, False),
        ("XML_EXTRACT", '<Mapping element="order" outPort="0"/>', [ORDER], {"numRecords": 1500}, True),
        ("XML_EXTRACT", '<Mapping element="order" outPort="0"/>', ["id sku"], {}, False),  # the first line's
        ("XML_EXTRACT", '<Mapping element="order" outPort="0"/>', ["id to"], {}, False),
        ("XML_EXTRACT", '<Mapping element="order" outPort="0" xmlFields="-" cloverFields="x"/>', ["id x"], {}, False),
        ("XML_READER", CONTEXT.format("/shop/day/order"), [ORDER, LINE], {"implicitMapping": True}, True),
        ("XML_XPATH_READER", CONTEXT.format("//order"), [ORDER, LINE], {}, True),
        ("XML_XPATH_READER", CONTEXT.format("//order"), [ORDER, LINE], {"numRecords": 1500}, False),
        ("XML_READER", CONTEXT.format("//order").replace("to/b:city", "to"), [ORDER, LINE], {}, False),
        ("XML_READER", CONTEXT.format("//order").replace("../@id", "../../@id"), [ORDER, LINE], {}, False),
    ],
)
def test_runs_change_nothing(tmp_path, monkeypatch, scanned, type, mapping, ports, options, has_runs):
    texts = list(orders(len(mapping)))
    days = "".join(f'<day id="{n}">{"".join(part)}</day>' for n, part in enumerate([texts[:1200], texts[1200:]]))
    content = f'<shop xmlns="urn:a" xmlns:b="urn:b">{days}<order id="0"/></shop>'
    quick = read(tmp_path, type, content, mapping, *ports, dataPolicy="lenient", **options)
    assert (sum(scanned) > 100_000) == has_runs
    without_runs(monkeypatch)
    assert quick == read(tmp_path, type, content, mapping, *ports, dataPolicy="lenient", **options)
    assert all(quick)


def document_with(odd, between="", start=""):
    regular = [f'<r n="{n}"><s>é&#233;</s><in><s>second</s></in><pad>{PADDING}</pad></r>' for n in range(600)]
    return f"{start}<all>{between.join([*regular, odd, *regular])}</all>"


@pytest.mark.parametrize("between", ["", "\n "])
@pytest.mark.parametrize(
    "odd",
    [
        *(f"<r><s>{text}</s></r>" for text in ("\x01", "\uffff", "\udce9", "]]>", "&", "&e;", "<![CDATA[\x01]]>")),
        *(f"<r><s>&#{code};</s></r>" for code in ("", "0", "xD800", "xFFFE", "x110000", "X41", "4a")),
        *(f"<r{tag}><s/></r>" for tag in (' n="1" n="1"', ' n="<"', " n=1", " n", 'n="1"', " n='1\"", " <s")),
        *("<r><s></r></s>", "<r><s></ss></r>", "<r><s/ ></r>", "<r><s/></r n>", '<r n="x"><s/></r>'),
    ],
)
def test_a_mistake_within_a_run_is_found_at_its_place(tmp_path, monkeypatch, scanned, odd, between):
    content = document_with(odd, between).encode(errors="surrogateescape")
    graph = reader(tmp_path, "XML_EXTRACT", content, '<Mapping element="r" outPort="0"/>', "n:integer s")
    error = graph.failure()
    assert sum(scanned) > 300_000
    without_runs(monkeypatch)
    assert str(error) == str(graph.failure())


def test_elements_that_vie_for_a_field_count_in_their_order(tmp_path, scanned):
    content = document_with("<r><in><s>second</s></in><s>first</s></r>")
    found = read(tmp_path, "XML_EXTRACT", content, '<Mapping element="r" outPort="0"/>', "s")
    assert found == ["éé"] * 600 + ["second"] + ["éé"] * 600
    assert sum(scanned) > 300_000


@pytest.mark.parametrize("first", ["<s/>", "<s><![CDATA[]]></s>"])
def test_an_empty_element_gives_way_within_a_run(tmp_path, scanned, first):
    content = document_with(f"<r>{first}<in><s>second</s></in></r>")
    found = read(tmp_path, "XML_EXTRACT", content, '<Mapping element="r" outPort="0"/>', "s")
    assert found == ["éé"] * 600 + ["second"] + ["éé"] * 600
    assert sum(scanned) > 300_000


@pytest.mark.parametrize(
    ("start", "charset", "options", "has_runs"),
    [
        ('<?xml version="1.0" encoding="utf-8"?><!DOCTYPE all SYSTEM "all.dtd">', "utf-8-sig", {}, True),
        ("", "latin-1", {"charset": "ISO-8859-1"}, True),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1", {}, False),
        ("", "utf-16", {}, False),
        ("<!DOCTYPE all [<!ATTLIST r n NMTOKEN #IMPLIED>]>", "utf-8", {}, False),
    ],
)
def test_charsets_and_document_types(tmp_path, scanned, start, charset, options, has_runs):
    content = document_with("", start=start).encode(charset)
    found = read(tmp_path, "XML_EXTRACT", content, '<Mapping element="r" outPort="0"/>', "n:integer s", **options)
    assert found == [f"{n}|éé" for n in range(600)] * 2
    assert bool(scanned) == has_runs


def test_runs_follow_each_other_where_elements_are_empty(tmp_path, scanned):
    content = "<all>" + "".join(f'<r n="{n}"\n pad="{PADDING}"/>' for n in range(2000)) + "</all>"
    found = read(
        tmp_path,
        "XML_READER",
        content,
        '<Context xpath="all/r" outPort="0"><Mapping xpath="@n" cloverField="n"/></Context>',
        "n",
    )
    assert found == list(map(str, range(2000)))
    assert len(scanned) > 2
