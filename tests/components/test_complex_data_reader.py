import re

import pytest
from support.graphs import GraphBuilder

from fourleaf.model.settings import Tuning

ORDERS = "H|7|Ann\nL|bolt|1.50\nL|nut|0.25\nH|8|Bo\nL|é|3\n"
LINES = ["7|1|bolt|1.50", "7|2|nut|0.25", "8|1|é|3.00"]
MACHINE = """//#CTL2
integer line = 0; decimal total = 0;
function integer initialState() { return ALL; }
function integer finalState(integer last) { return 2; }
function integer nextState(integer state) {
    if (state == 0) line = 0; else { line++; total += $in.1.price; }
    return line > 2 ? -1 : ALL;
}
function integer nextOutput(integer state, integer seq) {
    if (seq > 0) return STOP;
    if (state == 0) { $out.0.text = $in.0.name; return 0; }
    if (state == 2) { $out.0.text = "total " + total; return 0; }
    $out.1.* = $in.1.*; $out.1.id = $in.0.id; $out.1.line = line;
    return 1;
}"""


def reading(folder, content, selector="*H\\||0_=0\n*L\\||1_=1\n", end="\\n", **attributes):
    (folder / "in.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    graph = GraphBuilder(folder)
    kind = "" if "consume" in selector else "kind "
    head, line = (
        graph.record(kind + one, recordDelimiter=end) for one in ("id:integer name", "part price:decimal(5,2)")
    )
    states = f"{head}:head\n{line}:line\n:end"
    graph.node(
        "R",
        "COMPLEX_DATA_READER",
        fileURL="in.txt",
        stateMetadata=states,
        transformCode=MACHINE,
        selectorProperties=selector,
        **attributes,
    )
    graph.capture("R", graph.record("text"))
    graph.capture(
        "R:1",
        graph.record(
            [{"name": "id", "type": "integer", "auto_filling": "true"}, "line:integer", "part", "price:decimal(5,2)"]
        ),
        writeAsIs=True,
    )
    return graph


@pytest.mark.parametrize(
    ("content", "attributes"),
    [
        (ORDERS, {}),
        ("\ufeff" + ORDERS.replace("\n", "\r\n").rstrip(), {}),
        (ORDERS.replace("\n", "\r"), {}),
        (ORDERS.replace("\n", "\r") + "\n", {}),
        (ORDERS.replace("\n", "\r\r\n"), {}),
        ("Orders\r\r\nof May\r\r\n" + ORDERS.replace("\n", "\r\r\n"), {"skipSourceRows": 2}),
        ("Orders\r\r" + ORDERS.replace("\n", "\r"), {"skipSourceRows": 2}),
        ("\n" + ORDERS.replace("\n", "\n \n"), {}),
        ("Orders\r\nof May\r\n" + ORDERS, {"skipSourceRows": 2}),
        (re.sub(r"[^|\n]+", r'"\g<0>"', ORDERS), {"quotedStrings": True}),
        (ORDERS.encode("cp1252"), {"charset": "windows-1252"}),
        (ORDERS.encode("utf-16"), {"charset": "UTF-16"}),
        (ORDERS.replace("nut|", '"nut"| '), {"quotedStrings": True}),
        (ORDERS.replace("0.25", "0.25|more|still"), {"dataPolicy": "lenient"}),
        (ORDERS, {"selector": "~[G-H].|0_=0\n%4c7c|1_=1\nconsumePrefix=true\n"}),
        (ORDERS, {"selector": "*|9_=0\n*L|2_0=1\n*L|3_1=1\n"}),
    ],
)
@pytest.mark.parametrize("splitter", ["plain", "compiled"])
def test_states_read_their_own_records(tmp_path, content, attributes, splitter):
    result = reading(tmp_path, content, **attributes).run(tuning=Tuning(splitter=splitter))
    assert result.lines("R") == ["Ann", "Bo", "total 4.75"]
    assert result.lines("R:1") == LINES


@pytest.mark.parametrize("splitter", ["plain", "compiled"])
def test_records_across_the_ends_of_blocks(tmp_path, splitter):
    content = f"H|7|{'n' * 300_000}\n" + f"H|8|{'m' * 997}\nL|a|1\n" * 400
    result = reading(tmp_path, content).run(tuning=Tuning(block_bytes=1, splitter=splitter))
    assert result.lines("R") == ["n" * 300_000, *["m" * 997] * 400, "total 400.00"]


def test_reading_ahead_changes_no_value(tmp_path):
    names, prices = ["Ann", "", " ", " é ", "7", '"a""b"'], ["1.5", " 2 ", "-0", "1e1", "+3", "0.129", ".5"]
    content = "".join(f"H|{n}|{names[n % 6]}\n" + "\n" * (n % 3) + f"L|{n}|{prices[n % 7]}\n" for n in range(42))
    graph, outputs = reading(tmp_path, content, quotedStrings=True), []
    for splitter in ("plain", "compiled"):
        result = graph.run(tuning=Tuning(splitter=splitter))
        outputs.append((result.lines("R"), result.lines("R:1")))
    assert outputs[0] == outputs[1]
    assert len(outputs[0][1]) == 42


@pytest.mark.parametrize("splitter", ["plain", "compiled"])
def test_lenient_reading_drops_only_the_surplus(tmp_path, splitter):
    graph = reading(tmp_path, 'H|7|"A|n"\nH|8|"Bo"|"x\nH|9|y"\n', quotedStrings=True, dataPolicy="lenient")
    assert graph.run(tuning=Tuning(splitter=splitter)).lines("R") == ["A|n", "Bo", "total 0"]


@pytest.mark.parametrize(("named", "own"), [("\\r\\n", "\r\n"), ("\\r", "\r")])
def test_a_line_feed_is_text_where_lines_end_otherwise(tmp_path, named, own):
    graph = reading(tmp_path, ORDERS.replace("\n", own).replace("Ann", "A\nn"), end=named)
    assert graph.run().lines("R:1") == LINES


def test_a_limit_counts_across_the_ports_in_the_order_of_the_file(tmp_path):
    result = reading(tmp_path, ORDERS, numRecords=3).run()
    assert (result.lines("R"), result.lines("R:1")) == (["Ann"], LINES[:2])


def test_fixed_records_that_share_a_line(tmp_path):
    (tmp_path / "in.txt").write_text("S01P1éP22\nS02\nS03P33\n")
    graph = GraphBuilder(tmp_path)
    fixed = graph.record([{"name": "kind", "size": 1}, {"name": "id", "size": 2}], type="fixed", recordDelimiter=None)
    code = """function integer initialState() { return 0; }
        function integer nextState(integer state) { return state == 2 ? 0 : ALL; }
        function integer nextOutput(integer state, integer seq) {
            $out.0.pair = $in.0.id + "-" + $in.1.id; return state == 1 && seq == 0 ? 0 : STOP; }"""
    states = f"{fixed}:ship\n{fixed}:piece\n{graph.record('rest')}:end"
    graph.node(
        "R",
        "COMPLEX_DATA_READER",
        fileURL="in.txt",
        stateMetadata=states,
        transformCode=code,
        selectorProperties="*P|0_=1\n*|1_=2",
    )
    graph.capture("R", graph.record("pair"))
    assert graph.run().lines("R") == ["01-1é", "01-22", "03-33"]


@pytest.mark.parametrize(
    ("content", "record", "message"),
    [
        ("H|7|Ann\nX|1\n", 2, "no rule of the selector fits"),
        ("H|7|Ann\nL|a|1x\n", 2, "field price"),
        ("H|7\nL|a|1\n", 1, "too few fields"),
        ("H|7|Ann|more\n", 1, 'too many fields: to drop the surplus, set dataPolicy="lenient"'),
        (b"H|7|Ann\nL|\xe9|1\n", 2, "not valid UTF-8"),
        ("H|7|Ann\n" + "L|a|1\n" * 3, 4, "failed in state 1"),
    ],
)
@pytest.mark.parametrize("splitter", ["plain", "compiled"])
def test_a_bad_file_stops_the_run_at_its_record(tmp_path, content, record, message, splitter):
    error = reading(tmp_path, content).failure(tuning=Tuning(splitter=splitter))
    assert message in str(error)
    assert (error.record, error.file) == (record, "in.txt")
