"""Code in graphs: Map, Filter, DataGenerator and parameters."""

import pytest
from support.graphs import GraphBuilder

from fourleaf import Tuning

TUNINGS = [Tuning(ctl="rows"), Tuning(ctl="rows", batch_rows=2, threads=3)]


@pytest.fixture
def graph(tmp_path):
    return GraphBuilder(tmp_path)


def mapping(graph, code, lines=("1|a", "2|b", "0|c", "4|d"), out="n:integer s", **attributes):
    graph.node("MAP", "REFORMAT", **({"transform": code} if code else {}), **attributes)
    graph.feed("MAP", graph.record("n:integer s", "In"), list(lines))
    graph.capture("MAP", graph.record(out, "Out"))
    return graph


def transform(body):
    return f"function integer transform() {{\n{body}\nreturn ALL; }}"


@pytest.mark.parametrize("tuning", TUNINGS)
def test_an_error_names_the_record_field_value_and_line(graph, tuning):
    mapping(graph, transform("\n$out.0.n = str2integer($in.0.s);"), ["1|1", "2|2", "3|x3"])
    error = graph.failure(tuning=tuning)
    assert (error.component, error.record, error.field, error.value, error.code_line) == ("MAP", 3, "s", "x3", 3)


def test_a_value_that_nothing_reads_can_still_fail(graph):
    graph.node("MAP", "REFORMAT", transform=transform("$out.0.* = $in.0.*; $out.0.n = 4 / $in.0.n;"))
    graph.node("BIN", "TRASH")
    graph.feed("MAP", record := graph.record("n:integer s"), ["1|a", "0|b"])
    graph.edge("MAP", "BIN", record)
    assert graph.failure().record == 2


@pytest.mark.parametrize("tuning", TUNINGS)
def test_on_error_is_given_the_message_and_what_was_assigned(graph, tuning):
    code = transform("$out.0.n = 9; $out.0.n = 4 / $in.0.n;")
    code += "function integer transformOnError(string m, string t) { $out.0.s = $in.0.s + m; return 0; }"
    assert mapping(graph, code).run(tuning=tuning).lines("MAP") == ["4|", "2|", "9|cdivision by zero", "1|"]


def test_a_return_leaves_loops_and_switches(graph):
    body = """for (integer i = 0; ; i++) { foreach (integer k : [1, 2]) { switch (i + k - $in.0.n) {
        case 0: $out.0.n = i; return OK; case 3: return SKIP; } } }"""
    assert mapping(graph, transform(body)).run().lines("MAP") == ["0|", "0|", "2|"]


@pytest.mark.parametrize("tuning", [*TUNINGS, Tuning(ctl="columns")])
@pytest.mark.parametrize("keeping", ["append(seen, $in.0);", "keep($in.0);", "insert(seen, length(seen), $in.0.*);"])
def test_a_list_keeps_a_record_of_a_port_as_it_was(graph, keeping, tuning):
    code = "In[] seen; function void keep(In one) { push(seen, one); }"
    code += transform(keeping + "foreach (In one : seen) $out.0.s += one.s;")
    assert mapping(graph, code).run(tuning=tuning).lines("MAP") == ["|a", "|ab", "|abc", "|abcd"]


def test_a_default_list_is_not_shared_between_records(graph):
    out = [{"name": "l", "containerType": "list", "nullable": False}, "size:integer"]
    mapping(graph, transform("append($out.0.l, $in.0.s); $out.0.size = length($out.0.l);"), out=out)
    assert [line[-1] for line in graph.run().lines("MAP")] == ["1"] * 4


PRICES = [
    {"name": name, "type": "decimal", "length": 3, "scale": 1, "containerType": container, "nullable": False}
    for name, container in (("l", "list"), ("m", "map"))
]
ADD = "function void add(decimal[] items, decimal item) { append(items, item); }"
ADDING = [
    "append($out.0.l, price);",
    "insert($out.0.l, 0, price, 1D);",
    "copy($out.0.l, [price]);",
    "$out.0.l[0] = price;",
    '$out.0.m["a"] = price; $out.0.l = getValues($out.0.m);',
    "Out made; push(made.l, price); $out.0.l = made.l;",
]


@pytest.mark.parametrize("tuning", [*TUNINGS, Tuning(ctl="columns")])
@pytest.mark.parametrize(
    "adding",
    [*ADDING, "add($out.0.l, price);", "resetRecord($out.0); add($out.0.l, price);", "$out.0.m[key] = 1;"],
)
def test_an_item_that_does_not_fit_its_field_names_the_record(graph, adding, tuning):
    code = transform(f"decimal price = $in.0.n * 25; string key = price < 100 ? $in.0.s : null; {adding}")
    error = mapping(graph, ADD + code, out=PRICES).failure(tuning=tuning)
    assert (error.record, error.field) == (4, "m" if "$out.0.m" in adding else "l")


@pytest.mark.parametrize("tuning", [TUNINGS[0], Tuning(ctl="columns")])
@pytest.mark.parametrize("adding", ADDING)
def test_an_item_is_cut_or_refused_as_it_is_added_to_a_field(graph, adding, tuning):
    body = f'try {{ {adding} $out.0.s = "" + $out.0.l[0]; }} catch (CTLException e) {{ $out.0.s = "no"; }}'
    mapping(graph, transform(f"decimal price = $in.0.n * 25.04D; {body}"), out=["s", *PRICES])
    assert [line.partition("|")[0] for line in graph.run(tuning=tuning).lines("MAP")] == ["25.0", "50.0", "0.0", "no"]


def test_an_item_that_does_not_fit_names_the_record_of_a_normalizer(graph):
    code = "function integer count() { return 3; }"
    code += "function integer transform(integer index) { add($out.0.l, $in.0.n * 1D); return OK; }"
    graph.node("SPLIT", "NORMALIZER", normalize=ADD + code)
    graph.feed("SPLIT", graph.record("n:integer"), ["1", "100", "2"])
    graph.capture("SPLIT", graph.record(PRICES))
    assert graph.failure().record == 2


@pytest.mark.parametrize("tuning", TUNINGS)
def test_error_actions_log_each_dropped_record(graph, tuning):
    code = transform("if ($in.0.n % 4 == 0) return -5; $out.0.* = $in.0.*;")
    code += 'function string getMessage() { return "bad " + $in.0.s; }'
    mapping(graph, code, errorActions="-5=CONTINUE", errorLog="log.txt")
    assert graph.run(tuning=tuning).lines("MAP") == ["1|a", "2|b"]
    assert (graph.folder / "log.txt").read_text() == "2;-5;bad c;\n3;-5;bad d;\n"


@pytest.mark.parametrize(
    "counting",
    [
        "append(seen, 1);",
        "add(seen);",
        "add(same());",
        "foreach (integer[] one : nested) add(one); seen = nested[0];",
    ],
)
def test_a_global_changed_in_place_keeps_the_order(graph, counting):
    code = """integer[] seen; list[integer[]] nested = [[]];
        function void add(integer[] to) { to[length(to)] = 1; }
        function integer[] same() { return seen; }"""
    mapping(graph, code + transform(f"{counting} $out.0.n = length(seen);"), ["1|a"] * 40)
    lines = graph.run(tuning=Tuning(batch_rows=1, threads=4)).lines("MAP")
    assert lines == [f"{n}|" for n in range(1, 41)]


def test_imports_take_parameters_and_may_be_circular(graph):
    (graph.folder / "a.ctl").write_text('import "b.ctl"; function string a() { return b() + "${WORD}"; }')
    (graph.folder / "b.ctl").write_text('import "./a.ctl"; function string b() { Box x; x.v = "b"; return x.v; }')
    (graph.folder / "m.fmt").write_text(
        '<Record name="M" type="delimited" fieldDelimiter="|"><Field name="v" type="string"/></Record>'
    )
    mapping(graph, 'import metadata "m.fmt" Box; import "a.ctl";' + transform("$out.0.s = a();"), ["1|"])
    assert graph.run({"WORD": "!"}).lines("MAP") == ["|b!"]


def test_a_failure_in_an_import_names_its_file(graph):
    (graph.folder / "lib.ctl").write_text("\nfunction integer f(integer n) { return 1 / n; }")
    error = mapping(graph, "import 'lib.ctl';" + transform("f($in.0.n);")).failure()
    assert (error.code_file, error.code_line, error.record) == ("lib.ctl", 2, 3)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"transform": "import org.jetel.component.*;\npublic class T extends X {}"}, "docs/python-transforms.md"),
        ({"transformClass": "com.example.T"}, "docs/python-transforms.md"),
        ({"transform": "integer n;"}, "must define function integer transform()"),
        (
            {"transform": "function integer transform(integer i) { return 0; }"},
            "must define function integer transform()",
        ),
        ({"transform": "function string transform() { return ''; }"}, "must return integer"),
        ({"transform": "import 'nowhere.ctl';"}, "nowhere.ctl"),
        ({"transform": transform("sequence(S).next();")}, "no sequence named S"),
        ({"transform": transform(""), "errorActions": "GO"}, "STOP, CONTINUE"),
        ({}, "transform is missing"),
    ],
)
def test_check_finds(graph, attributes, words):
    [problem] = mapping(graph, None, **attributes).problems()
    assert words in str(problem)


def test_init_can_refuse(graph):
    code = transform("") + 'function boolean init() { return false; } function string getMessage() { return "why"; }'
    assert mapping(graph, code).failure().message == "init() returned false: why"


def test_a_filter_passes_fields_by_position(graph):
    graph.node("PICK", "FILTER", filterExpression="$in.0.n > 1;")
    graph.feed("PICK", graph.record("n:integer s"), ["1|a", "2|b"])
    graph.capture("PICK:1", graph.record("s:integer n"))
    assert graph.run().lines("PICK:1") == ["1|a"]


def generator(graph, fields, **attributes):
    graph.node("MAKE", "DATA_GENERATOR", **attributes)
    graph.capture("MAKE", graph.record(fields))
    return graph


COUNTING = "integer n; function integer generate() { if (++n > 200) return STOP; $out.0.n = n; return ALL; }"


@pytest.mark.parametrize("tuning", [*TUNINGS, Tuning(ctl="columns")])
def test_a_generator_runs_until_stop_and_no_further(graph, tuning):
    code = COUNTING + 'function void postExecute() { if (n != 201) raiseError("" + n); }'
    generator(graph, "n:integer", generate=code, recordsNumber=-1)
    assert graph.run(tuning=tuning).lines("MAKE") == [str(n) for n in range(1, 201)]


def test_stop_fails_a_generator_with_a_set_number(graph):
    error = generator(graph, "n:integer", generate=COUNTING, recordsNumber=300).failure(tuning=Tuning(batch_rows=64))
    assert (error.record, error.message) == (201, "generate() returned STOP")


def test_a_generator_without_code(graph):
    graph.declare('<Sequence id="S" name="S" type="PRIMITIVE_SEQUENCE" start="1" step="1"/>')
    day = {"name": "day", "type": "date", "format": "dd.MM.yyyy"}
    fields = [
        "a:long",
        "b",
        "k",
        "n:integer",
        day,
        "w",
        {"name": "row", "type": "long", "auto_filling": "global_row_count"},
    ]
    randoms = '$n:=random("3","5");$day:=random("01.11.2008","30.11.2008");$w:=random(4,4)'
    generator(
        graph, fields, recordsNumber=50, pattern="x", randomFields=randoms, sequenceFields="$a:=S;b", randomSeed=7
    )
    lines = graph.run().lines("MAKE")
    assert lines == graph.run(tuning=Tuning(batch_rows=7)).lines("MAKE")
    rows = [line.split("|") for line in lines]
    assert [(a, b, k, row) for a, b, k, *_, row in rows] == [
        (str(2 * n + 1), str(2 * n + 2), "x", str(n)) for n in range(50)
    ]
    assert {(n, day[2:], len(w)) for _, _, _, n, day, w, _ in rows} == {(n, ".11.2008", 4) for n in "345"}


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"pattern": "1"}, "no value for the field s"),
        ({"pattern": "1|a|b"}, "more values"),
        ({"randomFields": "$n:=random(5,1)"}, "ends before it starts"),
        ({"randomFields": "$m:=random(1,5)"}, "no field m"),
        ({"recordsNumber": -1}, "negative only with code"),
    ],
)
def test_check_finds_in_a_generator(graph, attributes, words):
    [problem] = generator(graph, "n:integer s", **attributes).problems()
    assert words in str(problem)


@pytest.mark.parametrize("separator", ";:|")
def test_a_generators_lists_take_any_of_clovers_separators(tmp_path, separator):
    graph = GraphBuilder(tmp_path)
    graph.node("MAKE", "DATA_GENERATOR", randomFields=f"a=random(1,1){separator}b=random(2,2)")
    graph.capture("MAKE", graph.record("a:integer b:integer"))
    assert graph.run().lines("MAKE") == ["1|2"]
