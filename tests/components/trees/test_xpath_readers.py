import pytest
from support.graphs import GraphBuilder
from support.trees import read, reader

SHOP = """<shop><order id="1" day="2024-03-01"><who> Ann <!-- new --><b>Lee</b></who><n>2</n><n>3</n></order>
<order id="2" day="2023-12-31"><who>Bo</who><div>8</div></order></shop>"""


def one_field(context, xpath, more=""):
    return f'<Context xpath="{context}" outPort="0" {more}><Mapping xpath="{xpath}" cloverField="v"/></Context>'


@pytest.mark.parametrize(
    ("context", "xpath", "expected"),
    [
        ("shop/order", "who", ["Ann Lee", "Bo"]),
        ("(shop/order)[2] | shop/order[n]", "@id", ["1", "2"]),
        ("/", "shop/order[1]/@id", ["1"]),
        ("//order", "count(n) * 100000000000", ["200000000000", "0"]),
        ("//order", "div div 2", ["", "4"]),
        ("//order", "boolean(n)", ["true", "false"]),
        ("//order[@day > '2024-01-01']", "@id", ["1"]),
        ("//order[@id > 1]", "upper-case(who)", ["BO"]),
        ("//order", "if (n) then string-join(n, '+') else 'none'", ["2+3", "none"]),
        ("//order/@day", "concat(../@id, ':', .)", ["1:2024-03-01", "2:2023-12-31"]),
        ("//n/text()", ".", ["2", "3"]),
        ("//*:order[matches(who, '^B')]", "who", ["Bo"]),
        ("//order", "position()", ["1", "1"]),
        ("//order", "concat(position(), '/', last(), n[last()])", ["1/13", "1/1"]),
        ("/", "last()", ["1"]),
        ("//order/@id", "position() = last()", ["true", "true"]),
        ("//order", "string-join(n/string(position()), ',')", ["1,2", ""]),
        ("//order", "count(preceding-sibling::order) + 1", ["1", "2"]),
        ("//order", "year-from-date(@day)", ["2024", "2023"]),
        ("//order", "month-from-date(none)", ["", ""]),
        ("//order[@day &lt; ../order[1]/@day]", "@id", ["2"]),
        ("//comment()", "concat(../b, .)", ["Lee new"]),
        ("/shop/namespace::xml", ".", ["http://www.w3.org/XML/1998/namespace"]),
    ],
)
def test_xpath(tmp_path, context, xpath, expected):
    assert read(tmp_path, "XML_READER", SHOP, one_field(context, xpath), "v") == expected


@pytest.mark.parametrize("test", ["n > 4", "@n = 5", "4 &lt; n", "* > 4", "n[. > 4]", "n * 2 > 8 and n > -1"])
def test_a_number_may_have_a_plus(tmp_path, test):
    text = '<all><one id="a" n="+5"><n> +5</n></one><one id="b" n="3"><n>3</n></one></all>'
    assert read(tmp_path, "XML_READER", text, one_field(f"/all/one[{test}]", "@id"), "v") == ["a"]


def test_a_number_in_a_json_string_may_have_a_plus(tmp_path):
    text = '[{"id": "a", "n": "+5"}, {"id": "b", "n": "3"}]'
    assert read(tmp_path, "JSON_READER", text, one_field("/root/array[n > 4]", "id"), "v") == ["a"]


@pytest.mark.parametrize(("context", "xpath"), [("/a/b", "/"), ("/", ".")])
def test_the_document_gives_all_its_text(tmp_path, context, xpath):
    assert read(tmp_path, "XML_READER", "<a>x<b>y</b></a>", one_field(context, xpath), "v") == ["xy"]


@pytest.mark.parametrize(
    ("type", "path", "content"),
    [
        ("XML_READER", "/r/o", "<r><o><n>1</n><ok>true</ok></o><o><n>2</n><ok>false</ok></o></r>"),
        ("JSON_READER", "/root/array", '[{"n": 1, "ok": true}, {"n": 2, "ok": false}]'),
    ],
)
@pytest.mark.parametrize(("test", "expected"), [("ok = true()", "1"), ("false() = ok", "2"), ("ok != true()", "2")])
def test_a_boolean_is_compared_with_the_text_of_a_node(tmp_path, type, path, content, test, expected):
    assert read(tmp_path, type, content, one_field(f"{path}[{test}]", "n"), "v") == [expected]


def test_texts_are_compared_alike_under_every_locale(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "locale.setlocale", lambda category, name=None: "C.UTF-8" if name is None else pytest.fail(name)
    )
    assert read(tmp_path, "XML_READER", SHOP, one_field("/shop", "max(('a', 'B'))"), "v") == ["a"]


@pytest.mark.parametrize("xpath", ["who", "./who[../@id and not(n)]", "child::who/text()", "lower-case(who)"])
def test_a_default_namespace(tmp_path, xpath):
    content = '<shop xmlns="urn:s"><order id="1"><who>bo</who></order></shop>'
    mapping = one_field("shop/order[attribute::id]", xpath, "namespacePaths='\"urn:s\"'")
    assert read(tmp_path, "XML_XPATH_READER", content, mapping, "v") == ["bo"]


@pytest.mark.parametrize(("xpath", "words"), [("a[", "fails"), ("x:a", "prefix x"), ("nothing(a)", "nothing")])
def test_check_finds_a_bad_xpath(tmp_path, xpath, words):
    [problem] = reader(tmp_path, "XML_READER", SHOP, one_field("//order", xpath), "v").problems()
    assert words in str(problem)


def test_several_values_need_a_list(tmp_path):
    mapping = one_field("//order", "n")
    assert read(tmp_path, "XML_READER", SHOP, mapping, "v:integer[]") == ["[2, 3]", ""]
    assert "more than one value" in str(reader(tmp_path, "XML_READER", SHOP, mapping, "v").failure())


NESTED = """<Context xpath="/shop"><Context xpath="order" outPort="0" sequenceField="no">
  <Mapping xpath="@id" cloverField="id"/><Context xpath="who"><Mapping xpath="b" cloverField="last"/></Context>
  <Context xpath="n" outPort="1" parentKey="id:last" generatedKey="key" sequenceField="no">
    <Mapping xpath="." cloverField="n"/></Context></Context></Context>"""
PORTS = "no:integer id:integer last", "no:integer key n:integer"


def test_nested_contexts_and_their_counts(tmp_path):
    assert read(tmp_path, "XML_READER", SHOP, NESTED, *PORTS) == [["1|1|Lee", "4|2|"], ["2|1Lee|2", "3|1Lee|3"]]
    assert read(tmp_path, "XML_XPATH_READER", SHOP, NESTED, *PORTS) == [["0|1|Lee", "1|2|"], ["0|1Lee|2", "1|1Lee|3"]]


def test_the_old_reader_limits_outermost_records_and_uses_defaults(tmp_path):
    assert read(tmp_path, "XML_XPATH_READER", SHOP, NESTED, *PORTS, numRecords=1)[1] == ["0|1Lee|2", "1|1Lee|3"]
    fields = [{"name": "div", "type": "integer", "default": "-1"}]
    assert read(tmp_path, "XML_XPATH_READER", SHOP, '<Context xpath="//order" outPort="0"/>', fields) == ["-1", "8"]


@pytest.mark.parametrize("context", ["//s:item", "//s:item[1]"], ids=["streamed", "whole"])
def test_the_old_reader_takes_children_as_they_are_written(tmp_path, context):
    content = '<r xmlns="urn:s" xmlns:dc="urn:dc"><item><!-- --><dc:who>Ann</dc:who><who>Bo</who></item></r>'
    mapping = f"""<Context xpath="{context}" outPort="0" namespacePaths='s="urn:s"'>
      <Mapping nodeName="dc:who" cloverField="author"/></Context>"""
    assert read(tmp_path, "XML_XPATH_READER", content, mapping, "who author notes:string{}") == ["Bo|Ann|"]


def test_an_input_field_stands_in_for_a_missing_node(tmp_path):
    graph = GraphBuilder(tmp_path)
    mapping = '<Context xpath="/o" outPort="0"><Mapping xpath="@n" inputField="id" cloverField="v"/></Context>'
    graph.node("READ", "XML_READER", fileURL="port:$0.xml:discrete", mapping=mapping)
    graph.feed("READ", graph.record("id:integer xml"), ['1|<o n="9"/>', "2|<o/>"])
    graph.capture("READ", graph.record("v:integer"))
    assert graph.run().lines("READ") == ["9", "2"]


def test_errors_name_their_port(tmp_path):
    graph = reader(tmp_path, "XML_READER", SHOP, one_field("//order", "who"), "v:integer", dataPolicy="controlled")
    graph.capture("READ:1", writeAsIs=True)
    assert [line[:14] for line in graph.run().lines("READ:1")] == ["0|1|1|v|Ann Le", "0|2|1|v|Bo|not"]


def test_implicit_mapping_prefers_the_document_to_the_input(tmp_path):
    graph = GraphBuilder(tmp_path)
    mapping = '<Context xpath="/root/object" outPort="0"><Mapping inputField="id" cloverField="source"/></Context>'
    graph.node("READ", "JSON_READER", fileURL="port:$0.json:discrete", mapping=mapping, implicitMapping=True)
    graph.feed("READ", graph.record("id:integer json"), ['1|{"id": 9}', "2|{}"])
    graph.capture("READ", graph.record("id:integer source"))
    assert graph.run().lines("READ") == ["9|1", "2|2"]


FUNCTIONS = "namespacePaths='f=\"http://www.cloveretl.com/ns/TagNameEncoder\"'"
DOCUMENT = (
    '{"a_b": 1.10, "odd key": {"0": "x<&\\u0001", "7": null}, "rows": [[1, 2], [], [3]], "e": {"p": 1, "q": "2"}}'
)


@pytest.mark.parametrize(
    ("context", "xpath", "type", "expected"),
    [
        ("/root/object", "a_x005fb", "string", ["1.10"]),
        ("root/object", "a_b", "decimal(5,2)", ["1.10"]),
        ("//odd_x0020key/*", "f:decode(name())", "string", ["0", "7"]),
        ("//odd_x0020key/*", "upper-case(f:decode(name()))", "string", ["0", "7"]),
        ("//odd_x0020key/*", ".", "string", ["x<&\x01", ""]),
        ("//e/*", "../../a_b", "string", ["1.10", "1.10"]),
        ("//e/*/..", ".", "string", ["12"]),
        ("//e", "/root/object/e/q", "string", ["2"]),
        ("//rows/rows", ".", "integer", ["1", "2", "3"]),
        ("/root/object/rows", "rows", "long[]", ["[1, 2]", "", "[3]"]),
        ("//e", "f:toJSON(*)", "string", ['{"ROOT_GROUP":{"p":1,"q":"2"}}']),
        ("//e", "if (p) then f:toJSON(p) else ''", "string", ['{"p":1}']),
        ("//e", "lower-case(f:toJSON(*))", "string", ['{"root_group":{"p":1,"q":"2"}}']),
        ("//e", "concat(position(), last(), @n)", "string", ["11"]),
        ("/root/object", "e", "integer{}", ["{p=1, q=2}"]),
        ("/root/object", "e", "variant", ["{p=1, q=2}"]),
    ],
)
@pytest.mark.parametrize("start", ["/root/object/", "//"], ids=["plain", "as-xml"])
def test_json_as_a_tree(tmp_path, start, context, xpath, type, expected):
    mapping = one_field(context.replace("//", start), xpath, FUNCTIONS)
    assert read(tmp_path, "JSON_READER", DOCUMENT, mapping, f"v:{type}", charset="Auto") == expected


def test_json_arrays_and_lines(tmp_path):
    assert read(tmp_path, "JSON_READER", '[{"a": 1}, {"a": 2}]', one_field("/root/array", "a"), "v") == ["1", "2"]
    assert read(tmp_path, "JSON_READER", '{"a": 1}\r\n\r\n{"a": 2}', one_field("/root/object", "a"), "v") == ["1", "2"]


@pytest.mark.parametrize("name", ["název", "n_x00e1zev"])
def test_keys_outside_ascii_go_by_either_spelling(tmp_path, name):
    content = '{"zboží": [{"název": "šroub"}, {"název": "nýt"}]}'
    assert read(tmp_path, "JSON_READER", content, one_field("/root/object/zboží", name), "v") == ["šroub", "nýt"]
    assert read(tmp_path, "JSON_READER", content, one_field(f"//zboží[{name} = 'nýt']", name), "v") == ["nýt"]
