"""URLs, sequences and marks as a graph uses them."""

import gzip
import struct

import pytest
from storage.helpers import put, zipped
from support.graphs import GraphBuilder

from fourleaf.components import sources
from fourleaf.model.settings import Tuning


def reading(root, url, carried=None, field="payload", **attributes):
    graph = GraphBuilder(root)
    graph.node("READ", "DATA_READER", fileURL=url, **attributes)
    if carried is not None:
        graph.feed("READ", graph.record(["tag", field], fieldDelimiter=":", recordDelimiter="~"), carried)
    graph.capture("READ", graph.record("id:integer name"))
    return graph


@pytest.mark.parametrize("most_held", [4, 1000])
@pytest.mark.parametrize("charset", ["UTF-8", "UTF-16"])
def test_a_null_ends_one_file_of_a_stream(root, monkeypatch, most_held, charset):
    monkeypatch.setattr(sources, "_MOST_HELD", most_held)
    carried = "a:id|name\n1|bo~b:lt\n~c:~d:id|name\n2|~e:nüt\n~"
    graph = reading(root, "port:$0.payload:stream", carried, skipSourceRows=1, charset=charset)
    assert graph.run(tuning=Tuning(batch_rows=2)).lines("READ") == ["1|bolt", "2|nüt"]


def test_archives_named_through_a_port_among_other_files(root):
    put(root, {"first": b"1|bolt\n", "p.zip": zipped({"a": b"2|nut\n"}), "p.gz": gzip.compress(b"3|pin\n")})
    graph = reading(root, "first;zip:(port:$0.payload:source)#a;gzip:(p.gz)", "a:p.zip~")
    assert graph.run().lines("READ") == ["1|bolt", "2|nut", "3|pin"]


def test_a_url_in_the_dictionary(root):
    put(root, {"a.txt": b"1|bolt\n"})
    graph = reading(root, "dict:where:source")
    graph.declare('<Dictionary><Entry name="where" type="string" dictval.value="*.txt"/></Dictionary>')
    assert graph.run().lines("READ") == ["1|bolt"]


def test_a_null_is_no_file(root):
    assert "is null" in str(reading(root, "port:$0.payload:discrete", "a:~").failure())


@pytest.mark.parametrize(
    ("url", "carried", "field", "message"),
    [
        ("port:$0.payload", None, "payload", "not connected"),
        ("port:$0.paylod", "", "payload", "did you mean payload"),
        ("port:$0.payload", "", "payload:integer", "must be a string or bytes"),
    ],
)
def test_check_finds_a_port_that_does_not_fit(root, url, carried, field, message):
    assert message in str(reading(root, url, carried, field).problems()[0])


def test_incremental_runs_append_each_record_once(root):
    graph = GraphBuilder(root)
    graph.node("READ", "DATA_READER", fileURL="in", incrementalFile="marks", incrementalKey="in")
    graph.capture("READ", graph.record("id:integer name"), append=True)
    put(root, {"in": b"1|bolt\n"})
    graph.run()
    put(root, {"in": b"1|bolt\n2|nut\nbad|pin\n"})
    graph.failure()
    put(root, {"in": b"1|bolt\n2|nut\n3|pin\n"})
    assert graph.run().lines("READ") == graph.run().lines("READ") == ["1|bolt", "2|nut", "3|pin"]


def numbering(root, *declarations):
    graph = GraphBuilder(root)
    for name, attributes in zip("AB", declarations, strict=False):
        graph.declare(f'<Sequence id="{name}" name="{name}" {attributes}/>')
    calls = " + '/' + ".join(f"sequence({name}).next()" for name in "AB"[: len(declarations)]).replace("'", '"')
    code = f'//#CTL2\nfunction integer transform() {{ $out.0.ids = "" + {calls}; return ALL; }}'
    graph.node("NUMBER", "REFORMAT", transform=code)
    graph.feed("NUMBER", graph.record("name"), ["bolt", "nut"])
    graph.capture("NUMBER", graph.record("ids"))
    return graph


def test_two_sequences_in_one_file_share_its_values(root):
    graph = numbering(root, *['type="SIMPLE_SEQUENCE" fileURL="a.seq" start="1" step="1" cached="5"'] * 2)
    values = [int(value) for _ in range(2) for line in graph.run().lines("NUMBER") for value in line.split("/")]
    assert values == [1, 2, 3, 4, 5, 6, 7, 8]
    assert (root / "a.seq").read_bytes() == struct.pack(">q", 9)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('type="SIMPLE_SEQUENCE"', "fileURL is missing"),
        ('type="SIMPLE_SEQUENCE" fileURL="gzip:(a)"', "plain local file"),
        ('type="PRIMITIVE_SEQUENCE" step="0"', "step cannot be 0"),
        ('type="PRIMITIVE_SEQUENCE" strat="1"', "did you mean start"),
        ('type="DB_SEQUENCE"', "its type must be"),
    ],
)
def test_check_finds_a_bad_sequence(root, attributes, message):
    assert message in str(numbering(root, attributes).problems()[0])


def test_a_packed_file_under_a_plain_url_says_how_to_unpack_it(root):
    put(root, {"in.gz": gzip.compress(b"1|bolt\n")})
    assert "write its URL as gzip:(FILE)" in reading(root, "in.gz").failure().message
