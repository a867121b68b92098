import sqlite3
from contextlib import closing
from xml.sax.saxutils import quoteattr

import pytest
from support.graphs import GraphBuilder

from fourleaf.model.settings import Tuning


def processing(folder, type, fields, lines, output=None, /, **attributes):
    graph = GraphBuilder(folder)
    graph.node("P", type, **attributes)
    graph.feed("P", graph.record(fields), lines)
    graph.capture("P", output and graph.record(output))
    return graph


def test_trim(tmp_path):
    graph = processing(tmp_path, "TRIM", "a n:integer b", [" x y\t|1|\u00a0z ", "|2|"])
    assert graph.run().lines("P") == ["x y|1|z", "|2|"]


def test_debug_logs_up_to_its_limit_and_passes_everything(tmp_path, caplog):
    caplog.set_level("INFO", "fourleaf")
    graph = processing(tmp_path, "DEBUG", "a n:integer", ['say "é"|1', "|2", "c|3"], limit=2)
    result = graph.run(tuning=Tuning(batch_rows=1))
    assert [line.removeprefix("P: ") for line in caplog.messages if "record " in line] == [
        'record 1: a="say \\"é\\"", n="1"',
        'record 2: a=null, n="2"',
    ]
    assert len(result.lines("P")) == 3


def mapping(folder, others, **attributes):
    graph = processing(folder, "MAP_FIELD", "id:integer name", ["2|Bo", "|Cy", "1|Al"], **attributes)
    graph.feed("P:1", graph.record("key:long name city"), others)
    return graph


def test_map_field_by_key_and_by_position(tmp_path):
    others = ["1|x|Rome", "|y|Bern", "1|z|Oslo"]
    by_key = mapping(tmp_path, others, fields="city;alias:=name", joinKey="$id=$key")
    assert by_key.run().lines("P") == ["2|Bo||", "|Cy||", "1|Al|Rome|x"]
    in_order = mapping(tmp_path, others, fields="city").run(tuning=Tuning(batch_rows=2))
    assert in_order.lines("P") == ["2|Bo|Rome", "|Cy|Bern", "1|Al|Oslo"]
    assert "3 and 2 records" in mapping(tmp_path, others[:2], fields="city").failure().message
    assert "rename it" in str(mapping(tmp_path, others, fields="name").problems()[0])


def test_sql_runs_around_the_records_and_commits_with_the_phase(tmp_path):
    def running(lines):
        graph = processing(
            tmp_path,
            "SQL",
            "id:integer name",
            lines,
            dbConnection="DB",
            startSql="create table if not exists t (id integer unique, name text);insert into t values (null, 'start')",
            recordSql="insert into t values ($id, $name); update t set name = name || '$id' where id = $id",
            endSql="insert into t select null, count(*) from t",
        )
        graph.declare('<Connection id="DB" type="JDBC" dbURL="jdbc:sqlite:a.db"/>')
        return graph

    lines = ["1|O'Neil'); drop table t", "2|"]
    assert running(lines).run().lines("P") == lines
    assert running(["3|x", "1|y"]).failure().record == 2
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        rows = database.execute("select * from t order by rowid").fetchall()
    assert rows == [(None, "start"), (1, "O'Neil'); drop table t$id"), (2, None), (None, "3")]


# The type of the field x, a value, an operation on it, and the result.
OPERATIONS = [
    ("integer", "2147483647", '<add value="1"/>', "2147483648"),
    ("integer", "7", '<subtract value="-0.25"/>', "7.25"),
    ("decimal(5,2)", "1.25", '<multiply value="0.35"/>', "0.4375"),
    ("integer", "2", '<divide value="3"/>', "0.6666666667"),
    ("number", "1.5", '<multiply otherField="two"/>', "3.0"),
    ("decimal(5,3)", "-2.345", '<round places="2"/>', "-2.35"),
    ("number", "2.5", "<round/>", "3.0"),
    ("date", "2024-01-31", '<compare operator="GE" value="2024-02-01"/>', "false"),
    ("integer", "3", '<compare operator="G" otherField="two"/>', "true"),
    ("boolean", "true", '<compare value="true"/>', "true"),
    ("string", "émile ZOLA", '<case to="proper"/>', "Émile Zola"),
    ("string", "a.b_c", '<replace find="." with="$1\\"/>', "a$1\\b_c"),
    ("string", "ab12", '<replace find="([a-z]+)(\\d+)" with="$2$1" regexp="true"/>', "12ab"),
    ("string", "abcd", '<substring start="1" length="2"/>', "bc"),
    ("string", "a", '<append value="b"/>', "ab"),
    ("string", " 1.234,5 ", '<convert to="decimal" locale="de.DE"/>', "1234.50"),
    ("string", "12", '<convert to="integer"/>', "12"),
    ("string", "31.1.2024", '<convert to="date" format="dd.MM.yyyy"/>', "31.01.2024"),
    ("date", "2024-01-31", '<convert to="string" format="MMM yy"/>', "Jan 24"),
    ("decimal(5,2)", "1.50", '<convert to="number"/>', "1.5"),
    ("integer", "5", '<convert to="string" format="000"/>', "005"),
]


@pytest.mark.parametrize("backend", ["rows", "columns"])
def test_each_operation_and_that_null_stays_null(tmp_path, backend):
    fields = " ".join(f"x{n}:{case[0]}" for n, case in enumerate(OPERATIONS))
    operations = "".join(case[2].replace("/>", f' field="x{n}"/>') for n, case in enumerate(OPERATIONS))
    lines = ["|".join(["2", *(case[1] for case in OPERATIONS)]), "2" + "|" * len(OPERATIONS)]
    graph = processing(tmp_path, "TRANSFORM", f"two:integer {fields}", lines, operations=operations)
    first, nulls = graph.run(tuning=Tuning(ctl=backend)).lines("P")
    assert first.split("|")[1:] == [case[3] for case in OPERATIONS]
    assert nulls == lines[1]


@pytest.mark.parametrize("backend", ["rows", "columns"])
@pytest.mark.parametrize("type", ["string", "number", "decimal(6,3)"])
def test_later_operations_see_a_converted_value_without_its_surplus_places(tmp_path, backend, type):
    operations = '<convert field="x" to="decimal"/><multiply field="x" value="100" into="cents"/>'
    graph = processing(tmp_path, "TRANSFORM", f"n x:{type}", ["a|1.239", "b|-1.239", "c|"], operations=operations)
    assert graph.run(tuning=Tuning(ctl=backend)).lines("P") == ["a|1.23|123.00", "b|-1.23|-123.00", "c||"]


def test_an_operation_takes_any_field_name_and_refuses_a_scale_that_it_cannot_keep(tmp_path):
    graph = processing(tmp_path, "TRANSFORM", "größe", ["xl"], operations='<case field="größe" to="upper"/>')
    assert graph.run().lines("P") == ["XL"]
    graph = processing(tmp_path, "TRANSFORM", "x", ["1"], operations='<convert field="x" to="decimal" scale="20"/>')
    assert "scale must be from 0 to 16" in str(graph.problems()[0])


def test_a_new_field_leaves_the_records_quoted(tmp_path):
    graph = GraphBuilder(tmp_path)
    graph.node("P", "TRANSFORM", operations='<case field="name" to="upper" into="loud"/>')
    graph.feed("P", graph.record("id name", fieldDelimiter=",", quotedStrings=True), ['1,"Doe, Jo"'])
    graph.capture("P")
    assert graph.run().lines("P") == ['"1","Doe, Jo","DOE, JO"']


def test_operations_follow_each_other_and_users_text_stays_text(tmp_path):
    text = '"; raiseError("x"); // \\u0022 \\n */ `1` $in.0.n 😀'
    operations = (
        f'<fill field="n" value="4"/><add field="n" value="1" into="m"/><fill field="s" value={quoteattr(text)}/>'
    )
    graph = processing(tmp_path, "TRANSFORM", "n:integer s", ["|", "1|a"], operations=operations)
    assert graph.run().lines("P") == [f"4|{text}|5", "1|a|2"]


@pytest.mark.parametrize(
    ("type", "value", "operation"),
    [
        ("long", "9223372036854775807", '<add field="x" value="1"/>'),
        ("long", "3000000000", '<convert field="x" to="integer"/>'),
        ("string", "12 kg", '<convert field="x" to="integer"/>'),
    ],
)
def test_a_value_that_an_operation_cannot_take_fails_the_run(tmp_path, type, value, operation):
    error = processing(tmp_path, "TRANSFORM", f"x:{type}", ["1", value], operations=operation).failure()
    assert (error.record, error.field, error.message[:12]) == (2, "x", "operation 1:")


def test_javascript_with_hooks_and_its_own_metadata(tmp_path):
    script = """let total;
        function start() { total = 0; }
        function transform(r) {
          if (r.price === null) return null;
          total += r.price;
          return r.tags.split(",").map(tag => ({ tag, cents: r.price * 100, due: new Date(+r.day + 864e5) }));
        }
        function end() { return { tag: "all", sum: total }; }"""
    lines = ["a,b|1.15|2024-02-28", "c||", "d|0.29|2024-12-31"]
    graph = processing(
        tmp_path,
        "JAVASCRIPT",
        "tags price:decimal(5,2) day:date",
        lines,
        "tag cents:integer due:date sum:decimal(5,2)",
        script=script,
    )
    assert graph.run().lines("P") == ["a|115|2024-02-29|", "b|115|2024-02-29|", "d|29|2025-01-01|", "all|||1.44"]


def test_javascript_passes_on_what_its_numbers_cannot_hold(tmp_path):
    line = "9007199254740993|12345678901234567890.12|1.0E-7|é😀"
    fields = "id:long sum:decimal(30,2) n:number s"
    script = "function transform(r) { r.s += !['require', 'std', 'os', 'fetch'].some(name => name in globalThis); }"
    assert processing(tmp_path, "JAVASCRIPT", fields, [line], script=script).run().lines("P") == [f"{line}true"]
    error = processing(tmp_path, "JAVASCRIPT", fields, [line], script="function transform(r) { r.sum += 1; }").failure()
    assert "too many digits" in error.message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("for (;;) { try { while (true); } catch (e) {} }", "which is timeLimit"),
        ("/(a+)+b/.test('a'.repeat(60));", "which is timeLimit"),
        ("const held = []; for (;;) held.push(new Array(1e5).fill(1));", "which is memoryLimit"),
        ("const held = []; for (;;) held.push({ n: held.length });", "the script needs more than 8 MB"),
        ("throw null;", "the script threw null; if"),
        ("throw undefined;", "the script threw undefined"),
        ("throw 'InternalError: interrupted';", "the script threw InternalError: interrupted"),
        ("throw { code: 7 };", 'the script threw {"code":7}'),
        ("throw Symbol('odd');", "the script threw Symbol(odd)"),
        ("\nthrow new Error('one\\ntwo');", "JavaScript line 2: Error: one\ntwo"),
        ("return new Map([['n', 1]]);", "must return a record"),
        ("transform(r);", "stack"),
        ("r.nn = 1;", "the output has no field nn"),
        ("r.n = 1.5;", "not a whole number"),
        ("r.n = 0 / 0;", "field n: it is NaN"),
        ("r.n = '1';", "takes no string"),
        ("\nnothing();", "JavaScript line 2: ReferenceError"),
    ],
)
def test_javascript_failures_name_the_record(tmp_path, body, message):
    script = f"function transform(r) {{ if (r.n == 1) return; {body} }}"
    error = processing(
        tmp_path, "JAVASCRIPT", "n:integer", ["1", "2"], script=script, timeLimit=0.2, memoryLimit=8
    ).failure()
    assert message in str(error)
    assert error.record == 2


@pytest.mark.parametrize(
    "script",
    [
        "log('seen', 7); throw new Error('early');",
        "function transform(r) { log('seen', r.n); throw new Error('late'); }",
        "function transform(r) { log('seen', r.n); return { other: 1 }; }",
        "function transform(r) { log('seen', r.n); for (;;); }",
        "const held = []; function transform(r) { log('seen', r.n); for (;;) held.push({ n: held.length }); }",
    ],
)
def test_javascript_keeps_what_it_logged_before_a_failure(tmp_path, caplog, script):
    caplog.set_level("INFO", "fourleaf")
    processing(tmp_path, "JAVASCRIPT", "n:integer", ["7"], script=script, timeLimit=0.2, memoryLimit=8).failure()
    assert [line for line in caplog.messages if "seen" in line] == ["P: seen 7"]


@pytest.mark.parametrize(
    ("body", "message"),
    [("r.m = new Map([['a', 'b']]);", "a map takes an Object, but no Map"), ("r.d = 10n ** 500n;", "too many digits")],
)
def test_javascript_refuses_what_a_field_would_lose(tmp_path, body, message):
    made = ["d:decimal(5,2)", {"name": "m", "containerType": "map"}]
    graph = processing(tmp_path, "JAVASCRIPT", "n", ["1"], made, script=f"function transform(r) {{ {body} }}")
    assert message in graph.failure().message


def test_check_finds_a_syntax_error_in_javascript(tmp_path):
    graph = processing(tmp_path, "JAVASCRIPT", "n", [], script="function transform(r) {\n  return (;\n}")
    assert "JavaScript line 2: SyntaxError" in str(graph.problems()[0])
