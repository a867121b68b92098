"""Whatever a graph gives on one machine, it gives on two local nodes with small parts."""

import gzip
import json
import logging
import random
import re
import shutil
import signal
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from threading import Event, main_thread

import polars as pl
import pytest
import test_conformance as conformance
from support.graphs import GraphBuilder
from support.server import serving

import fourleaf
from fourleaf import FourleafError, Tuning
from fourleaf.api import Job
from fourleaf.cli.main import execute
from fourleaf.cluster.connection import connected
from fourleaf.errors import Cancelled, InternalError
from fourleaf.model.secrets import variable_for

ray, psutil = pytest.importorskip("ray"), pytest.importorskip("psutil")
pytestmark = pytest.mark.xdist_group("cluster")

CLUSTER = "local:2"
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SMALL = Tuning(part_bytes=700, batch_rows=20, block_bytes=256)
SETTINGS = {"time_zone": "UTC", "locale": "en.US"}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with connected(CLUSTER):
        yield


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def outcome(graph, params=None, **settings):
    """All that a run shows, and its report. What it has written is then taken away."""
    folder = settings.setdefault("project", graph.parent)
    before, shown = files_in(folder), {}
    try:
        report = fourleaf.run(graph, params, **SETTINGS, **settings)
        shown["edges"] = {edge.id: edge.records for edge in report.edges}
        counts = ("read", "accepted", "rejected", "skipped", "dropped")
        shown["notes"] = {one.id: [one.notes.get(name) for name in counts] for one in report.components}
    except InternalError:
        raise
    except FourleafError as error:
        report, shown["error"] = error.report, str(error)
        shutil.rmtree(report.run_folder)
    shown["files"] = {name: data for name, data in files_in(folder).items() if before.get(name) != data}
    for name in shown["files"]:
        (folder / name).write_bytes(before[name]) if name in before else (folder / name).unlink()
    return shown, report


def alike(graph, spread, tuning=SMALL, params=None):
    """Both ways give the same, and just the components `spread` have run in several parts."""
    path = graph.save() if isinstance(graph, GraphBuilder) else graph
    alone, _ = outcome(path, params)
    together, report = outcome(path, params, cluster=CLUSTER, tuning=tuning)
    assert together == alone
    assert {one.id for one in report.components if one.notes.get("parts", 0) > 1} >= set(spread.split())
    return together, report


@pytest.fixture
def graph(tmp_path):
    return GraphBuilder(tmp_path)


def numbered(count=300, bad=()):
    return [f"{'x' if n in bad else n}|name {n % 7}|{n * 0.1}" for n in range(1, count + 1)]


def mapping(graph, body="$out.0.* = $in.0.*;", before="", lines=None, **reader):
    record = graph.record("id:integer name amount:number", id="Row")
    graph.node("MAP", "REFORMAT", transform=f"//#CTL2\n{before}\nfunction integer transform() {{ {body} return ALL; }}")
    graph.feed("MAP", record, numbered() if lines is None else lines, **reader)
    return record


@dataclass
class OnCluster:
    def run(self, folder, graph, params):
        largest = max(path.stat().st_size for path in folder.rglob("*") if path.is_file() and path.suffix != ".grf")
        tuning = Tuning(part_bytes=max(40, largest // 20))
        try:
            fourleaf.run(folder / graph, params, project=folder, tuning=tuning, cluster=CLUSTER, **SETTINGS)
        except InternalError:
            raise
        except FourleafError as error:
            return "failed", str(error).replace(str(folder), "")
        return "ok", ""


@pytest.mark.parametrize("folder", [conformance.case(*item) for item in conformance.GRAPHS.items()])
def test_conformance(folder):
    [(_, problem)] = conformance.runner.run_graph_case(OnCluster(), folder, record=False)
    assert problem is None


@pytest.fixture(scope="module")
def benchmark_project(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("benchmarks"), random.Random(1)
    shutil.copytree(BENCHMARKS / "meta", folder / "meta")
    shutil.copytree(BENCHMARKS / "graph", folder, dirs_exist_ok=True)

    def day():
        return date(1995, 1, 1) + timedelta(draw.randrange(200))

    def money():
        return f"{draw.randrange(1, 9_000_000) / 100:.2f}"

    lines = [
        f"{n // 4 + 1}|{draw.randrange(50)}|{draw.randrange(20)}|{n % 4 + 1}|{draw.randrange(1, 50)}|{money()}|"
        f"0.0{n % 10}|0.0{n % 7}|{draw.choice('ANR')}|{draw.choice('FO')}|{day()}|{day()}|{day()}|NONE|"
        f"{draw.choice(['REG AIR', 'MAIL'])}| note {n}|"
        for n in range(2000)
    ]
    orders = [f"{n}|{n % 40 + 1}|O|{money()}|{day()}|5-LOW|Clerk|0|note {n}|" for n in range(1, 501)]
    tables = {
        "lineitem": lines,
        "dirty": [line if n % 97 else line.replace("|1995-", "|1995/") for n, line in enumerate(lines, 1)],
        "orders": orders,
        "orders-today": [line if n % 9 else line.replace("|O|", "|X|") for n, line in enumerate(orders[10:])]
        + [f"9{orders[-1]}"],
        "customer": [f"{n}|C|A|1|555|{money()}|{'BUILDING' if n % 2 else 'AUTO'}|note|" for n in range(1, 41)],
    }
    for name in ("data", "out"):
        (folder / name).mkdir()
    for name, records in tables.items():
        (folder / "data" / f"{name}.tbl").write_text("".join(f"{record}\n" for record in records))
    return folder


@pytest.mark.parametrize(
    ("job", "spread"),
    {
        "q1": "READ SHIPPED PRICE SUM",
        "cleanse": "READ CLEAN WRITE",
        "dirty": "READ COUNT",
        "q3": "LINES JOIN_CUSTOMER JOIN_ORDER SUM",
        "sort": "READ SORT WRITE",
        "scd2": "SORT_STORED SORT_TODAY",
        "rollup": "READ",
        "stateful": "READ",
    }.items(),
)
def test_benchmark_jobs(benchmark_project, job, spread):
    shown, _ = alike(benchmark_project / f"{job}.grf", spread, Tuning(part_bytes=20_000))
    assert shown["files"]
    assert all(shown["files"].values())


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\n".join(numbered()).encode(), {}),
        (("\ufeff" + "\r\n".join(["id|name|amount", *numbered(), ""])).encode(), {"skipSourceRows": 1}),
        ("\n\n\n".join(numbered()).encode(), {"dataPolicy": "lenient"}),
        ("\r".join(numbered()).encode(), {}),
        ("\n".join(numbered()).encode(), {"skipSourceRows": 120}),
        ("\n".join(numbered()).encode(), {"skipSourceRows": 999}),
        ("\n".join(numbered()).replace("name", "žluť").encode("cp1250"), {"charset": "windows-1250"}),
        ("\n".join(["amount|id|name", *(f"0.5|{n}|x" for n in range(400))]).encode(), {"header": "byName"}),
        ("\n".join([*numbered(), f"1|{'long' * 40_000}|1", *numbered(3)]).encode(), {}),
    ],
    ids=[
        "open end",
        "mark and header",
        "blank lines",
        "CR",
        "long heading",
        "all heading",
        "recoded",
        "by name",
        "long",
    ],
)
def test_a_file_is_cut_only_between_records(graph, content, options):
    graph.capture("MAP", mapping(graph, lines=content, **options))
    alike(graph, "READ_MAP_0 MAP WRITE_MAP_0", replace(SMALL, part_bytes=len(content) // 7))


@pytest.mark.parametrize("policy", ["strict", "controlled"])
def test_a_quoted_file_is_cut_only_between_records(graph, policy):
    lines = [f'{"x" if n == 250 else n}|"a\n{n}|""b""|1\n"|1' + "\n" * (n % 5 == 0 and n > 270) for n in range(300)]
    options = {"quotedStrings": True, "skipSourceRows": 1, "dataPolicy": policy}
    graph.capture("MAP", mapping(graph, lines=["id|name|amount", *lines], **options), quotedStrings=True)
    shown, _ = alike(graph, "READ_MAP_0", replace(SMALL, part_bytes=200))
    assert "record 251" in shown["error"] if policy == "strict" else shown["edges"]["Edge1"] == 299


def test_parquet_is_read_in_parts(graph):
    ids = [str(n) if n % 400 else "x" for n in range(1, 1001)]
    pl.DataFrame({"id": ids}).write_parquet(graph.folder / "ids.parquet", row_group_size=300)
    graph.node("READ", "PARQUET_READER", fileURL="ids.parquet")
    graph.capture("READ:0", graph.record("id:integer"))
    graph.capture("READ:1", writeAsIs=True)
    shown, _ = alike(graph, "READ WRITE_READ_0", replace(SMALL, part_bytes=2000))
    assert re.findall(rb"^([0-9]+)\|", shown["files"]["READ_1.out"], re.M) == [b"400", b"800"]


def test_lists_of_files_keep_their_order_and_their_own_numbers(graph):
    record = graph.record(["id:integer", "name", "amount:number", {"name": "file", "auto_filling": "source_name"}])
    for n in range(9):
        text = "\n".join(["id|name|amount", *numbered(3 if n % 3 else 90, bad={2})]).encode()
        (graph.folder / f"{n}.txt").write_bytes(text)
        (graph.folder / f"{n}.gz").write_bytes(gzip.compress(text))
    graph.node("READ", "DATA_READER", fileURL="*.txt;gzip:(*.gz)", skipSourceRows=1, dataPolicy="controlled")
    graph.capture("READ:0", record)
    graph.capture("READ:1", writeAsIs=True)
    shown, _ = alike(graph, "READ WRITE_READ_0")
    assert re.findall(rb"^([0-9]+)\|", shown["files"]["READ_1.out"], re.M) == [b"2"] * 18


def test_objects_in_s3_are_read_in_ranges(graph):
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        address = f"127.0.0.1:{server.get_host_and_port()[1]}"
        for path, data in (("bucket", None), ("bucket/rows.txt", "\n".join(numbered()).encode())):
            kind = {"Content-Type": "text/plain"}
            urllib.request.urlopen(urllib.request.Request(f"http://{address}/{path}", data, kind, method="PUT")).close()
        graph.node("READ", "DATA_READER", fileURL=f"s3://key:secret@{address}/bucket/rows.txt")
        graph.capture("READ", graph.record("id:integer name amount:number"))
        shown, _ = alike(graph, "READ", replace(SMALL, part_bytes=2500))
        assert shown["files"]["READ_0.out"].count(b"\n") == 300
    finally:
        server.stop()


def test_rejects_have_global_numbers(graph, caplog):
    graph.capture("MAP", mapping(graph, lines=numbered(bad={3, 150, 299}), dataPolicy="controlled"))
    with caplog.at_level(logging.WARNING, "fourleaf"):
        alike(graph, "READ_MAP_0")
    assert caplog.messages[:4] == caplog.messages[4:]
    graph.capture("READ_MAP_0:1", writeAsIs=True)
    shown, _ = alike(graph, "READ_MAP_0")
    assert re.findall(rb"^([0-9]+)\|", shown["files"]["READ_MAP_0_1.out"], re.M) == [b"3", b"150", b"299"]


def test_workers_write_sorted_rejects_as_they_are(graph):
    graph.capture("MAP", mapping(graph, lines=numbered(bad=range(0, 300, 9)), dataPolicy="controlled"))
    graph.node("SORT", "EXT_SORT", sortKey="recordNo(d)")
    graph.edge("READ_MAP_0:1", "SORT")
    graph.capture("SORT")
    assert alike(graph, "WRITE_SORT_0")[0]["files"]["SORT_0.out"].startswith(b"297|1|x|name 3|")


@pytest.mark.parametrize(
    ("bad", "reader", "failing", "place"),
    [
        ({200, 280}, {}, 250, "READ_MAP_0: MAP_0.in, record 200"),
        ({200}, {}, 199, "MAP: record 199"),
        ({290}, {}, 110, "MAP: record 110"),
        ({5, 100, 200}, {"dataPolicy": "controlled", "maxErrorCount": 2}, 201, "READ_MAP_0: MAP_0.in, record 200"),
        ({5, 100}, {"dataPolicy": "controlled"}, 201, "MAP: record 199"),
    ],
)
def test_the_earliest_error_wins_and_nothing_is_left(graph, bad, reader, failing, place):
    body = f"$out.0.id = 1 / ($in.0.id - {failing});"
    graph.capture("MAP", mapping(graph, body, lines=numbered(bad=bad), **reader))
    shown, _ = alike(graph, "READ_MAP_0")
    assert shown["error"].startswith(place)
    assert not shown["files"]


def test_a_writer_names_the_record_that_it_refuses(graph):
    graph.capture("MAP", mapping(graph, '$out.0.name = $in.0.id == 222 ? "a|b" : "a";'))
    assert alike(graph, "WRITE_MAP_0")[0]["error"].startswith("WRITE_MAP_0: record 222")


@pytest.mark.parametrize(
    "options",
    [
        {"fileURL": "old.txt", "append": True, "skipLastRecordDelimiter": True},
        {"fileURL": "new/#-$.txt", "makeDirs": True, "partitionKey": "name", "recordsPerFile": 25},
        {"fileURL": "size-$$.txt", "bytesPerFile": 1000, "outputFieldNames": True, "charset": "UTF-16"},
    ],
    ids=["append", "by key and count", "by size"],
)
def test_writers_divide_and_frame_staged_parts(graph, options):
    (graph.folder / "old.txt").write_text("0|old|0")
    record = mapping(graph)
    graph.node("WRITE", "DATA_WRITER", **options)
    graph.edge("MAP", "WRITE", record)
    assert alike(graph, "WRITE")[0]["files"]


@pytest.mark.parametrize("url", ["big.txt", "gzip:(big.gz)"])
def test_large_parts_are_copied_whole(graph, url):
    record = mapping(graph, lines=numbered(40_000))
    graph.node("WRITE", "DATA_WRITER", fileURL=url, outputFieldNames=True)
    graph.edge("MAP", "WRITE", record)
    graph.run(cluster=CLUSTER, tuning=Tuning(part_bytes=250_000))
    [written] = graph.folder.glob("big.*")
    data = gzip.decompress(written.read_bytes()) if "gzip" in url else written.read_bytes()
    assert data.decode().splitlines() == ["id|name|amount", *numbered(40_000)]


@pytest.mark.parametrize(
    "options",
    [
        {"fileURL": "old.txt", "append": True},
        {"fileURL": "new/#.txt", "makeDirs": True, "partitionKey": "name"},
        {"fileURL": "size-$$.txt", "bytesPerFile": 300_000, "outputFieldNames": True},
    ],
    ids=["append", "by key", "by size"],
)
def test_workers_fill_the_gaps_in_divided_files(graph, options):
    (graph.folder / "old.txt").write_text("0|old|0")
    record = mapping(graph, "$out.0.* = $in.0.*; $out.0.name = toString($in.0.id % 2);", lines=numbered(80_000))
    graph.node("WRITE", "DATA_WRITER", **options)
    graph.edge("MAP", "WRITE", record)
    assert alike(graph, "WRITE", Tuning(part_bytes=700_000))[0]["files"]


def test_totals_of_doubles_fold_in_record_order(graph):
    record = mapping(graph, "$out.0.* = $in.0.*; $out.0.amount = pow(-1.7, $in.0.id % 61);")
    functions = ["sum", "avg", "stddev", "median", "first", "last", "countunique", "md5", "modus"]
    assignments = "$name:=$name;" + "".join(f"${name}_:={name}($amount);" for name in functions)
    graph.node("SUM", "AGGREGATE", aggregateKey="name", sorted=False, mapping=assignments)
    graph.edge("MAP", "SUM", record)
    graph.capture("SUM")
    assert alike(graph, "SUM")[0]["files"]["SUM_0.out"].count(b"\n") == 7


def test_profiles_merge(graph):
    record = mapping(graph)
    functions = "".join(f'<function name="{name}"/>' for name in ("min", "avg", "uniques", "median", "first_not_null"))
    metrics = f'<listOfFunctions><metadataField name="amount">{functions}</metadataField></listOfFunctions>'
    graph.node("PROBE", "PROFILER_PROBE", metrics=metrics, persistResults=False)
    graph.edge("MAP", "PROBE", record)
    graph.capture("PROBE:0")
    graph.capture("PROBE:1")
    assert b"|300|" in alike(graph, "PROBE WRITE_PROBE_0")[0]["files"]["PROBE_1.out"]


@pytest.mark.parametrize("key", ["name(d)", "amount(d);name(a)"])
def test_a_sort_is_stable_however_common_a_key_is(graph, key):
    amounts = ["NaN", "", "-0.0", "0.0", "-1.5", "1.5"]
    lines = [f"{n}|{'same' if n % 5 else ['', 'Á', 'a'][n % 3]}|{amounts[n % 6]}" for n in range(300)]
    graph.node("SORT", "EXT_SORT", sortKey=key, locale="cs.CZ")
    graph.feed("SORT", graph.record("id:integer name amount:number"), lines)
    graph.capture("SORT")
    alike(graph, "SORT WRITE_SORT_0", replace(SMALL, part_bytes=1500))


@pytest.mark.parametrize(("key", "spread"), [("name(d);id(d)", "SUM ONE"), ("id;name", ""), ("name(a);id", "SUM")])
def test_groups_after_a_sort_stay_whole(graph, key, spread):
    graph.node("SORT", "EXT_SORT", sortKey=key)
    graph.node("SUM", "AGGREGATE", aggregateKey="name", mapping="$name:=$name;$total:=sum($amount);")
    graph.node("ONE", "DEDUP", dedupKey="name(d)" if spread == "SUM ONE" else "amount", keep="last")
    graph.feed("SORT", graph.record("id:integer name amount:number"), numbered())
    graph.edge("SORT:0", "SUM")
    graph.edge("SORT:1", "ONE")
    for end in ("SUM", "ONE:0", "ONE:1"):
        graph.capture(end)
    shown, _ = alike(graph, f"READ_SORT_0 {spread}")
    assert shown["edges"]["Edge3"] == 7 if spread else "is not sorted by name" in shown["error"]


@pytest.mark.parametrize(("slaves", "way"), [(9, "broadcast"), (250, "shuffled")])
@pytest.mark.parametrize("options", [{"slaveDuplicates": True}, {"joinType": "leftOuter", "ignoreCase": True}])
def test_joins_keep_the_order_of_masters_and_of_slaves(graph, slaves, way, options):
    graph.node("JOIN", "EXT_HASH_JOIN", joinKey="$id=$key;$name=$word#$name=$text", **options)
    graph.feed("JOIN:0", graph.record("id:integer name"), [f"{n % 50 or ''}|{'aAb'[n % 3]}" for n in range(400)])
    lines = [f"{n % 40 or ''}|{'ab'[n % 3 % 2]}|{n}" for n in range(slaves)]
    graph.feed("JOIN:1", graph.record("key:long word slave:integer"), lines)
    graph.feed("JOIN:2", graph.record("text other"), ["a|1", "b|2", "a|3"], numRecords=3)  # read in one place
    graph.capture("JOIN:0")
    graph.capture("JOIN:1")
    shown, report = alike(graph, "JOIN WRITE_JOIN_0", replace(SMALL, part_bytes=900))
    assert report.component("JOIN").notes["slaves"] == way
    assert shown["files"]["JOIN_0.out"]


def test_an_error_in_a_join_names_its_master(graph):
    record = graph.record("id:integer name amount:number")
    code = "//#CTL2\nfunction integer transform() { $out.0.id = 1 / ($in.1.id - 250); return ALL; }"
    graph.node("JOIN", "EXT_HASH_JOIN", joinKey="$id=$id", transform=code)
    graph.feed("JOIN:0", record, numbered(bad={280}))
    graph.feed("JOIN:1", record, numbered())
    graph.capture("JOIN", record)
    assert alike(graph, "JOIN", replace(SMALL, part_bytes=1500))[0]["error"].startswith("JOIN: record 250")


def test_cluster_components_stay_on_the_workers(graph):
    record = graph.record("id:integer name amount:number")
    graph.node("SPREAD", "CLUSTER_PARTITION", partitionKey="name", allocation="number:4")
    graph.node("AGAIN", "CLUSTER_REPARTITION", partitionKey="id")
    graph.node("COPY", "CLUSTER_SIMPLE_COPY")
    graph.node("ONE", "CLUSTER_SIMPLE_GATHER")
    graph.node("BOTH", "CONCATENATE")
    graph.node("MERGE", "CLUSTER_MERGE", mergeKey="id")
    graph.feed("SPREAD", record, numbered(100))
    graph.feed("BOTH:1", record, numbered(200)[100:])
    for source, target in zip(
        ["SPREAD", "AGAIN", "COPY", "ONE", "BOTH"], ["AGAIN", "COPY", "ONE", "BOTH", "MERGE"], strict=True
    ):
        graph.edge(source, target)
    graph.capture("MERGE")
    shown, _ = alike(graph, "SPREAD AGAIN COPY ONE BOTH")
    assert shown["files"]["MERGE_0.out"].decode().splitlines() == numbered(200)


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("string once = randomUUID();", "once"),
        ("date once; function boolean init() { once = today(); return true; }", "toString(date2long(once))"),
        ("", '"${DYNAMIC}" + getParamValue("OTHER") + "${RUN_ID}" + dictionary.entry'),
    ],
)
def test_what_is_worked_out_once_is_the_same_in_every_part(graph, before, value):
    code = '<attr name="dynamicValue">//#CTL2\nfunction string getValue() { return randomUUID(); }</attr>'
    dynamic = "".join(f'<GraphParameter name="{name}">{code}</GraphParameter>' for name in ("DYNAMIC", "OTHER"))
    graph.declare(f"<GraphParameters>{dynamic}</GraphParameters>")
    graph.declare('<Dictionary><Entry name="entry" type="string" dictval.value="held"/></Dictionary>')
    graph.capture("MAP", mapping(graph, f"$out.0.name = {value};", before))
    result = graph.run(cluster=CLUSTER, tuning=SMALL)
    [line] = set(result.lines("MAP"))
    assert ("parts" in result.report.component("MAP").notes) == (not before)
    assert before or line.endswith(f"{result.report.run_id}held|")


def test_subgraphs_run_on_the_workers_with_their_own_parameters(graph):
    inner = GraphBuilder(graph.folder)
    inner.declare('<GraphParameters><GraphParameter name="MARK" value="" public="true"/></GraphParameters>')
    code = '//#CTL2\nfunction integer transform() { $out.0.name = $in.0.name + getParamValue("MARK"); return ALL; }'
    inner.node("IN", "SUBGRAPH_INPUT")
    inner.node("MARK", "REFORMAT", transform=code)
    inner.node("OUT", "SUBGRAPH_OUTPUT")
    inner.edge("IN", "MARK", record := inner.record("id:integer name amount:number"))
    inner.edge("MARK", "OUT", record)
    inner.save("mark.sgrf")
    for id in "AB":
        graph.node(id, "SUBGRAPH", jobURL="mark.sgrf", __MARK=id)
    graph.feed("A", graph.record("id:integer name amount:number"), numbered())
    graph.edge("A", "B")
    graph.capture("B")
    assert alike(graph, "A/MARK B/MARK")[0]["files"]["B_0.out"].startswith(b"|name 1AB|\n")


def test_sequences_run_in_one_place_and_explain_says_so(graph, capsys):
    graph.declare('<Sequence id="Ids" name="Ids" type="PRIMITIVE_SEQUENCE" start="1" step="1"/>')
    graph.capture("MAP", mapping(graph, "$out.0.id = sequence(Ids).next();"))
    assert alike(graph, "READ_MAP_0")[0]["files"]["MAP_0.out"].splitlines()[-1] == b"300||"
    execute(["explain", str(graph.save()), "--project", str(graph.folder), "--cluster", CLUSTER])
    assert re.findall(r"^ +(runs .*)", capsys.readouterr().out, re.M) == [
        "runs on the workers, which read its files in parts",
        "runs in one place, as it uses sequence:Ids",
        "runs in one place, as its records come from there",
    ]


COUNTING = {"before": "integer seen = 0;", "body": "$out.0.* = $in.0.*; $out.0.id = ++seen;"}


def first_line_of_explain(graph, capsys):
    execute(["explain", str(graph.save()), "--project", str(graph.folder), "--cluster", CLUSTER])
    return capsys.readouterr().out.splitlines()[0]


@pytest.mark.parametrize(("failing", "bad"), [(0, ()), (150, {200}), (250, {200})])
def test_work_after_one_place_goes_back_to_the_workers(graph, failing, bad):
    record = mapping(graph, **COUNTING, lines=numbered(bad=bad))
    body = f"$out.0.* = $in.0.*; $out.0.amount = 600 / ($in.0.id - {failing});"
    graph.node("AFTER", "REFORMAT", transform=f"//#CTL2\nfunction integer transform() {{ {body} return ALL; }}")
    graph.edge("MAP", "AFTER", record)
    graph.capture("AFTER", record)
    shown, report = alike(graph, "READ_MAP_0 AFTER WRITE_AFTER_0")
    assert "parts" not in report.component("MAP").notes
    assert f"record {min(failing, 200)}" in shown["error"] if failing else shown["files"]


@pytest.mark.parametrize(("value", "is_spread"), [("n", True), ("made++", False), ("9 / ($in.0.id - 200)", True)])
def test_a_normalizer_without_state_runs_on_the_workers(graph, value, is_spread):
    code = "//#CTL2\ninteger made = 0;\nfunction integer count() { return $in.0.id % 3; }"
    code += f"function integer transform(integer n) {{ $out.0.id = {value}; return OK; }}"
    graph.node("MANY", "NORMALIZER", normalize=code)
    graph.feed("MANY", record := graph.record("id:integer name amount:number"), numbered())
    graph.capture("MANY", record)
    assert ("parts" in alike(graph, "READ_MANY_0")[1].component("MANY").notes) == is_spread


def test_one_place_is_a_worker_node_with_the_callers_surroundings(graph, capsys, caplog, monkeypatch, tmp_path):
    code = """//#PYTHON
import os, ray
def transform(inputs, outputs):
    print("printed", inputs[0].id)
    outputs[0].name = f"{ray.get_runtime_context().get_node_id()} {os.getcwd()} {os.environ.get('LATE')}"
    return ALL
"""
    record = mapping(graph, '$out.0.* = $in.0.*; printLog(warn, "${KEY}"); dictionary.n++;', lines=numbered(1))
    graph.declare('<GraphParameters><GraphParameter name="KEY" secure="true"/></GraphParameters>')
    graph.declare('<Dictionary><Entry name="n" type="integer" input="true" output="true"/></Dictionary>')
    graph.node("ASK", "REFORMAT", transform=code)
    graph.edge("MAP", "ASK", record)
    graph.capture("ASK", record)
    monkeypatch.setenv(variable_for("KEY"), "hush hush")
    monkeypatch.setenv("LATE", "set")
    monkeypatch.chdir(tmp_path)
    assert first_line_of_explain(graph, capsys).startswith("A worker node leads")
    result = graph.run(cluster=CLUSTER, dictionary={"n": 41})
    [other] = {node["NodeID"] for node in ray.nodes()} - {ray.get_runtime_context().get_node_id()}
    assert result.lines("ASK") == [f"|{other} {tmp_path} set|"]
    assert result.report.dictionary == {"n": 42}
    assert capsys.readouterr().out == "printed 1\n"
    assert [message for message in caplog.messages if not message.startswith("cluster: ")] == ["MAP: ***"]
    monkeypatch.delenv("LATE")
    assert graph.run(cluster=CLUSTER, dictionary={"n": 0}).lines("ASK")[0].endswith(" None|")


def test_a_run_that_writes_to_standard_output_stays_in_its_process(graph, capfd):
    graph.node("WRITE", "DATA_WRITER", fileURL="-")
    graph.edge("MAP", "WRITE", mapping(graph, **COUNTING))
    assert first_line_of_explain(graph, capfd).endswith("as WRITE uses a stream or a pipe of that process.")
    graph.run(cluster=CLUSTER, tuning=SMALL)
    assert capfd.readouterr().out.splitlines() == numbered()


@pytest.mark.parametrize("end", ["READ", "WRITE"])
def test_a_stream_that_only_data_names_is_refused(graph, end):
    (graph.folder / "in.txt").write_text("1\n")
    graph.declare('<Dictionary><Entry name="url" type="string" dictval.value="-"/></Dictionary>')
    graph.node("READ", "DATA_READER", fileURL="dict:url:source" if end == "READ" else "in.txt")
    graph.node("WRITE", "DATA_WRITER", fileURL="dict:url:source" if end == "WRITE" else "out.txt")
    graph.edge("READ", "WRITE", graph.record("id:integer"))
    error = graph.failure(cluster=CLUSTER)
    assert (error.component, "must be named in the graph" in error.message) == (end, True)


def test_frames_stay_in_their_process(tmp_path):
    built = fourleaf.Graph("frames")
    stream = built.from_frame(pl.DataFrame({"n": range(300)})).filter("$n % 2 == 0")
    [frame] = built.collect(stream, project=tmp_path, cluster=CLUSTER, tuning=SMALL)
    assert frame["n"].to_list() == list(range(0, 300, 2))


def waiting_run(graph, phase=0):
    """It counts its records in one place, says so in the log, and then goes on until it is cancelled."""
    graph.capture("MAP", mapping(graph, **COUNTING))
    code = '//#CTL2\nfunction integer generate() { printLog(warn, "waiting"); while (true) sleep(10L); return OK; }'
    graph.node("WAIT", "DATA_GENERATOR", phase, generate=code, recordsNumber=1)
    graph.capture("WAIT", graph.record("id:integer"))
    return Job.of(graph.save(), None, project=graph.folder, cluster=CLUSTER, tuning=SMALL).prepare()


@contextmanager
def on_log(text, act):
    handler = logging.Handler()
    handler.emit = lambda record: text in record.getMessage() and act()
    logging.getLogger("fourleaf").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("fourleaf").removeHandler(handler)


@pytest.mark.parametrize("ending", [Cancelled, KeyboardInterrupt])
def test_a_run_on_a_worker_node_can_be_stopped(graph, ending):
    run = waiting_run(graph)
    stop = run.cancel if ending is Cancelled else partial(signal.pthread_kill, main_thread().ident, signal.SIGINT)
    with on_log("waiting", stop), pytest.raises(ending):
        run.execute()
    assert (run.report().status, bool(run.report().run_folder)) == ("cancelled", True)
    assert {path.name for path in graph.folder.iterdir()} == {"graph.grf", "MAP_0.in", ".fourleaf"}


def descendants():
    return psutil.Process().children(recursive=True)


def kill_leaders():
    for process in descendants():
        with suppress(psutil.NoSuchProcess):
            if process.name().startswith("ray::Host"):
                process.kill()


def test_a_db_join_reads_its_code_during_the_run(graph):
    graph.declare('<Connection id="DB" type="JDBC" dbURL="jdbc:sqlite::memory:"/>')
    code = "//#CTL2\nfunction integer transform() { $out.0.id = $in.0.id; $out.0.name = $in.1.word; return ALL; }"
    query = "select 'found' as word where coalesce(?, 2) = 2"
    graph.node("JOIN", "DBJOIN", dbConnection="DB", sqlQuery=query, joinKey="id", transform=code)
    graph.feed("JOIN", record := graph.record("id:integer name amount:number"), numbered())
    graph.capture("JOIN", record)
    assert alike(graph, "READ_JOIN_0")[0]["files"] == {"JOIN_0.out": b"2|found|\n"}


def test_a_leader_lost_after_changing_a_database_is_not_replaced(graph):
    graph.declare('<Connection id="DB" type="JDBC" dbURL="jdbc:sqlite:made.db"/>')
    graph.node("MAKE", "DB_EXECUTE", dbConnection="DB", sqlQuery="create table t (n integer)", inTransaction="ALL")
    with on_log("waiting", kill_leaders), pytest.raises(FourleafError, match="MAKE changes a database"):
        waiting_run(graph, phase=1).execute()


def test_a_leader_lost_after_a_commit_is_not_replaced(graph):
    with on_log("waiting", kill_leaders), pytest.raises(FourleafError, match="its first commit had begun") as caught:
        waiting_run(graph, phase=1).execute()
    assert [phase.status for phase in caught.value.report.phases] == ["committed", "failed"]
    assert {path.name for path in graph.folder.iterdir()} == {"graph.grf", "MAP_0.in", "MAP_0.out"}


def test_a_leader_lost_after_a_side_effect_is_not_replaced(graph):
    graph.node("ONCE", "SYS_EXECUTE", command="echo once >> calls; kill -9 $PPID", interpreter="sh ${}")
    assert "ONCE runs a command" in str(graph.failure(cluster=CLUSTER))
    assert (graph.folder / "calls").read_text() == "once\n"


def test_the_command_reports_parts_and_refuses_a_wrong_address(graph, capsys):
    graph.capture("MAP", mapping(graph))
    command = ["run", str(graph.save()), "--project", str(graph.folder), "--report", str(graph.folder / "report.json")]
    assert execute([*command, "--cluster", CLUSTER]) == 0
    assert [one["notes"]["parts"] for one in json.loads((graph.folder / "report.json").read_text())["components"]] == [
        1
    ] * 3
    assert execute([*command, "--cluster", "local:0"]) == 2
    assert "is no cluster" in capsys.readouterr().err


def test_the_server_sends_its_runs_to_a_cluster(tmp_path):
    pytest.importorskip("fastapi")
    (tmp_path / "shop").mkdir()
    graph = GraphBuilder(tmp_path / "shop")
    graph.capture("MAP", mapping(graph))
    graph.save()
    with serving(tmp_path, "--workers=1", "--cluster", ray.get_runtime_context().gcs_address) as server:
        for _ in range(2):  # its worker connects anew
            run = server.run("shop", "graph.grf")
            assert [one["notes"]["parts"] for one in run["report"]["components"]] == [1, 1, 1], run["error"]
    assert (graph.folder / "MAP_0.out").read_text().splitlines() == numbered()


def test_a_run_resumes_with_the_records_that_workers_made(graph):
    record = mapping(graph)
    graph.node("WRITE", "DATA_WRITER", phase=1, fileURL="missing/out.txt")
    graph.edge("MAP", "WRITE", record)
    assert "folder does not exist" in str(graph.failure(cluster=CLUSTER, tuning=SMALL))
    (graph.folder / "missing").mkdir()
    report = graph.run(cluster=CLUSTER, tuning=SMALL, resume=True).report
    assert not any("parts" in one.notes for one in report.components)
    assert (graph.folder / "missing" / "out.txt").read_text().splitlines() == numbered()


def test_a_cancelled_run_leaves_nothing(graph):
    graph.node("COPY", "SIMPLE_COPY")
    graph.edge("MAP", "COPY", mapping(graph, lines=numbered(3000)))
    graph.capture("COPY:0")
    graph.node("WATCH", "TRASH")
    watched = graph.edge("COPY:1", "WATCH")
    run = Job.of(graph.save(), None, project=graph.folder, cluster=CLUSTER, tuning=SMALL).prepare()
    run.tap(watched, lambda frame, metadata: run.cancel())
    with pytest.raises(Cancelled):
        run.execute()
    assert {path.name for path in graph.folder.iterdir()} == {"graph.grf", "MAP_0.in", ".fourleaf"}


def test_killing_a_node_changes_nothing(graph, tmp_path_factory, monkeypatch):
    """The last test, as it leaves one node. That which dies works for one run, and leads another.

    The parts are large enough to be kept by the node that makes them.
    """
    [node] = [one for one in ray.nodes() if "node:__internal_head__" not in one["Resources"]]
    [raylet] = [
        one for one in descendants() if one.name() == "raylet" and f"--node_id={node['NodeID']}" in one.cmdline()
    ]
    lines, settings = numbered(300_000), {"cluster": CLUSTER, "tuning": Tuning(part_bytes=500_000)}
    graph.node("COPY", "SIMPLE_COPY")
    graph.node("SORT", "EXT_SORT", sortKey="name(d)")
    graph.edge("MAP", "COPY", mapping(graph, lines=lines))
    unsorted = graph.edge("COPY:0", "SORT")
    graph.capture("COPY:1")
    graph.capture("SORT")

    led = GraphBuilder(tmp_path_factory.mktemp("led"))
    pause = 'if (seen == 2000 && !containsKey(getEnvironmentVariables(), "RESTARTED"))'
    pause += '{ printLog(warn, "waiting"); while (true) sleep(10L); }'
    led.capture("MAP", mapping(led, COUNTING["body"] + pause, COUNTING["before"], numbered(3000)))
    is_waiting = Event()

    def is_at_work(run):
        is_under_way = any(edge.id == unsorted and edge.records > 100_000 for edge in run.report().edges)
        with suppress(psutil.NoSuchProcess):
            return is_under_way and any(one.name() == "ray::run_part" for one in raylet.children())

    def caught_at_work(pool):
        """On a busy machine a run may end before it is seen at work."""
        for _ in range(10):
            run = Job.of(graph.save(), None, project=graph.folder, **settings).prepare()
            running = pool.submit(run.execute)
            while not wait([running], 0.002).done:
                if is_at_work(run):
                    return running
            running.result()
            for output in graph.folder.glob("*.out"):
                output.unlink()
        pytest.fail("the node was never seen at work")

    with ThreadPoolExecutor() as pool, on_log("waiting", is_waiting.set):
        leading = pool.submit(led.run, cluster=CLUSTER, tuning=Tuning(part_bytes=10_000))
        while not is_waiting.wait(0.01):
            assert not leading.done(), leading.result()
        monkeypatch.setenv("RESTARTED", "yes")
        try:
            running = caught_at_work(pool)
        finally:  # or the other run would wait for ever
            for process in [raylet, *raylet.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        report, restarted = running.result(), leading.result()
    assert restarted.lines("MAP") == numbered(3000)
    assert "starts again" in restarted.report.warnings[0]
    assert {path.name for path in led.folder.iterdir()} == {"graph.grf", "MAP_0.in", "MAP_0.out"}
    assert (graph.folder / "COPY_1.out").read_text().splitlines() == lines
    lines.sort(key=lambda line: line.split("|")[1], reverse=True)
    assert (graph.folder / "SORT_0.out").read_text().splitlines() == lines
    assert {edge.records for edge in report.edges} == {300_000}
    assert {path.name for path in graph.folder.iterdir()} == {"graph.grf", "MAP_0.in", "COPY_1.out", "SORT_0.out"}
