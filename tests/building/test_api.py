import difflib
import os
import runpy
import sqlite3
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal as D
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from lxml import etree

import fourleaf
from fourleaf import FourleafError, Graph, Tuning, nodes
from fourleaf.building.diagram import Arrow, laid_out
from fourleaf.building.node import Node, class_name
from fourleaf.engine import registry

ROOT = Path(__file__).parents[2]
ORDERS = "id,customer,quantity,unit price\n1,007,3,19.90\n2,010,1,250.00\n3,007,0,7.25\n4,099,2,4.10\n5,007,1,0.05\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text(ORDERS)
    Path("customers.csv").write_text('customer;city\n007;"Leeds, West"\n010;Brno\n')


@pytest.fixture
def graph():
    return Graph()


@pytest.mark.parametrize("tuning", [Tuning(), Tuning(batch_rows=1, block_bytes=16)])
def test_a_pipeline_gives_the_same_from_python_and_from_its_file(graph, tuning):
    orders = graph.read("orders.csv").filter("$quantity > 0").join(graph.read("customers.csv"), on="customer")
    totals = orders.with_columns(total="$quantity * $unit_price").group_by("city").agg(n="count()", sum="sum($total)")
    totals.sort("sum", descending=True).write("out/totals.csv")
    for run in (graph.run, lambda **settings: fourleaf.run(graph.save("sales.grf"), **settings)):
        run(tuning=tuning)
        assert Path("out/totals.csv").read_text() == 'city,n,sum\nBrno,1,250.00\n"Leeds, West",2,59.75\n'
        os.remove("out/totals.csv")
    places = [(node["guiX"], node["guiY"]) for node in Graph.load("sales.grf")]
    assert len(set(places)) == len(places) == 8


@pytest.mark.parametrize("how", ["inner", "left", "full"])
def test_joins_are_those_of_polars(graph, how):
    left = pl.DataFrame({"k": [1, 2, None, 2], "v": ["a", "b", "c", "d"]})
    right = pl.DataFrame({"key": [2, 2, 3, None], "v": [1.5, 2.5, 3.5, 4.5]})
    keys = {"left_on": "k", "right_on": "key", "how": how}
    expected = left.join(right, coalesce=True, **keys)
    joined = graph.from_frame(left).join(graph.from_frame(right), **keys).collect()
    assert joined.sort(pl.all()).equals(expected.sort(pl.all()))


def test_a_stream_may_be_used_again_and_collecting_writes_nothing(graph):
    orders = graph.read("orders.csv")
    some = orders.filter("$quantity > 1")
    orders.write("all.csv")
    some.out(1).select("id", "unit price").write("few.tsv")
    orders.filter("this is never used")
    assert some.collect()["id"].to_list() == [1, 4]
    assert orders.unique("customer", keep="last").collect()["id"].sort().to_list() == [2, 4, 5]
    assert orders.head(1).concat(orders).agg(n="count()").collect().item() == 6
    assert not Path("all.csv").exists()
    graph.run()
    assert Path("all.csv").read_text() == ORDERS
    assert Path("few.tsv").read_text() == "id\tunit price\n2\t250.00\n3\t7.25\n5\t0.05\n"


FRAME = pl.DataFrame(
    {
        "a b": [2**60 + 1, None],
        "text": ["", "é\n"],
        "price": [D("1.10"), None],
        "day": [date(2024, 3, 31), None],
        "at": pl.Series([datetime(2024, 1, 1, 12, tzinfo=UTC), None], dtype=pl.Datetime("ms", "UTC")),
        "list": [[1.5], []],
    }
)


@pytest.mark.parametrize("frame", [FRAME, FRAME.clear()])
def test_frames_come_out_as_they_went_in(graph, frame):
    pandas = frame.to_pandas(use_pyarrow_extension_array=True)
    for given in (frame, frame.lazy(), frame.to_arrow(), pandas):
        found = graph.from_frame(given).collect(time_zone="Europe/Prague")
        assert found.schema == frame.schema and found.equals(frame)
    assert graph.from_frame(frame).to_arrow().equals(frame.to_arrow())
    assert graph.from_frame(frame).to_pandas().equals(pandas)


def test_a_value_that_would_be_cut_is_refused(graph):
    with pytest.raises(FourleafError, match=r"record 2.*milliseconds"):
        graph.from_frame({"at": [datetime(2024, 1, 1), datetime(2024, 1, 1, microsecond=1)]}).collect()


@pytest.mark.parametrize("name", ["x.parquet", "x.xlsx", "x.arrow", "x.tsv"])
def test_what_is_written_is_read_back(name):
    expected = Graph().read("orders.csv").collect()
    Graph().read("orders.csv").write(name).run()
    assert Graph().read(name).collect().rows() == expected.rows()


def test_databases_and_their_passwords(graph):
    graph.read("orders.csv").write_database("orders", "sqlite:///shop.db").run()
    assert sqlite3.connect("shop.db").execute("select customer from orders where id = 4").fetchall() == [("099",)]
    assert graph.read_database("select id from orders", "sqlite:///shop.db").collect().height == 5
    graph.connection("postgresql://ann:s3cret@localhost/shop")
    graph.connection("jdbc:postgresql://localhost/shop?password=s3cret&ssl=true")
    graph.connection("jdbc:oracle:thin:ann/s3cret@localhost:1521:shop")
    plain = "postgresql://localhost:5432/shop?user=ann@home"
    assert graph.document.item("connection", graph.connection(plain)).get("dbURL") == plain
    assert b'thin:@localhost:1521:shop" user="ann"' in bytes(graph)
    assert b"s3cret" not in bytes(graph) and b'/shop?ssl=true"' in bytes(graph) and b"//ann@localhost" in bytes(graph)


def test_one_option_is_one_line():
    before = (ROOT / "examples/scd2/graph/load-customers.grf").read_bytes()
    Path("g.grf").write_bytes(before)
    graph = Graph.load("g.grf")
    assert graph.save().read_bytes() == before
    next(node for node in graph if isinstance(node, nodes.ExtSort)).locale = "cs.CZ"
    lines = difflib.ndiff(before.decode().split("\n"), graph.save().read_text().split("\n"))
    assert [line[0] for line in lines if line[0] in "+-"] == ["-", "+"]
    assert sorted(os.listdir()) == ["customers.csv", "g.grf", "orders.csv"]


def test_options_are_python_values(graph):
    first = graph.add(nodes.Dedup(count=graph.parameter("N", 2), is_sorted=False), graph.read("orders.csv"), id="TOP")
    assert (first.count, first.is_sorted, first.keep, first["sorted"]) == ("${N}", False, None, "false")
    first.node_id, first.phase = "FIRST", 3
    writer = graph.add(nodes.FlatFileWriter(file_url=Path("o.txt"), delimiter="\\n`"), graph["FIRST"].out())
    assert (writer.delimiter, writer.phase) == ("\\n`", 3)
    graph.run({"N": 1})
    assert Path("o.txt").read_text() == "1\\n`007\\n`3\\n`19.90\n"


@pytest.mark.parametrize(
    "mistake, error, words",
    [
        (lambda: nodes.ExtSrot, AttributeError, "did you mean ExtSort"),
        (lambda: nodes.ExtSort(sortkey="a"), TypeError, "did you mean sort_key"),
        (lambda: nodes.ExtSort(), TypeError, "needs the option sort_key"),
        (lambda: nodes.Dedup(keep="most"), FourleafError, "keep: 'most' is not valid"),
        (lambda: setattr(nodes.Dedup(), "kep", "last"), AttributeError, "did you mean keep"),
        (lambda: Graph().read("orders.csv").concat(Graph().read("orders.csv")), FourleafError, "different graphs"),
        (lambda: Graph().read("orders.csv").select(x="$pirce").collect(), FourleafError, "no field pirce"),
        (lambda: Graph().read("orders.csv").filter(pl.col("id") > 1), TypeError, "CTL"),
        (lambda: Graph.load("orders.csv"), FourleafError, "orders.csv.*not well-formed"),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_the_picture_holds_names_as_text(graph):
    graph.read("orders.csv").node["guiName"] = '<script>"&'
    picture = etree.fromstring(graph._repr_svg_())
    assert '<script>"&' in picture.itertext() and not picture.findall(".//{*}script")


def test_arrows_lead_to_the_right_unless_they_close_a_circle():
    places = laid_out("dcba", [Arrow(*pair) for pair in ("ab", "bc", "cb", "cd", "ad")])
    assert len(set(places.values())) == 4 and places["a"] < places["b"] < places["c"] < places["d"]


def test_the_stub_is_current():
    tool = runpy.run_path(str(ROOT / "tools" / "node_stub.py"))
    assert tool["STUB"].read_text("utf-8") == tool["stub"](), "run `make docs`"


def test_each_component_has_a_class_whose_options_hide_nothing():
    components = registry.everything()
    assert len(set(map(class_name, components))) == len(components)
    assert [(one.title, name) for one in components for name in one.options if hasattr(Node, name)] == []


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_is_light():
    assert python("import sys, fourleaf; print({'polars', 'lxml', 'numpy'} & set(sys.modules))") == "set()\n"


THREADS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import fourleaf

sys.setswitchinterval(1e-5)
start = threading.Barrier(8)

def work(n):
    start.wait()
    graph = fourleaf.Graph()
    graph.read("orders.csv").filter("$id == 1 && 1 / (${N} - 5) < 9").select(
        value="round($unit_price * ${N} / 3, 1)",
        hour='date2str(long2date(0L), "H")',
        text='substring(upperCase("abcdefgh"), ${N}) + num2str(${N})',
    ).write(f"out{n}.csv", header=False)
    try:
        return graph.run({"N": n}, time_zone=f"GMT+{n}").run_id
    except fourleaf.FourleafError as error:
        return error.message

with ThreadPoolExecutor(8) as pool:
    results = list(pool.map(work, range(8)))
print(results[5], len(set(results)))
"""


def test_runs_in_threads_keep_to_themselves():
    """In a new process, so that they also race to import and to fill caches."""
    assert python(THREADS).lower().endswith("by zero 8\n")
    for n, value in enumerate(["0.0", "6.6", "13.3", "19.9", "26.5", None, "39.8", "46.4"]):
        written = Path(f"out{n}.csv").read_text() if Path(f"out{n}.csv").exists() else None
        assert written == (value and f"{value},{n},{'ABCDEFGH'[n:]}{n}\n")


@pytest.mark.parametrize(
    "name, start",
    [("a.csv.gz", b"\x1f\x8b"), ("a.tsv.GZ", b"\x1f\x8b"), ("a.csv.zip", b"PK"), ("a.parquet.zip", b"PK")],
)
def test_a_name_says_that_a_file_is_packed(graph, name, start):
    orders = graph.read("orders.csv")
    orders.write(name).run()
    assert Path(name).read_bytes().startswith(start)
    assert Graph().read(name).collect().equals(orders.collect())
    assert fourleaf.infer(name).names == fourleaf.infer("orders.csv").names


def test_a_packing_that_is_not_supported_is_refused(graph):
    with pytest.raises(FourleafError, match=r"use \.gz or \.zip"):
        graph.read("orders.csv").write("orders.csv.bz2")


def test_xml_needs_no_mapping(graph):
    graph.from_frame(pl.DataFrame({"a": [1, None, 3], "b": ["<x>", None, None]})).write("a.xml").run()
    records = [{field.tag: field.text for field in record} for record in etree.parse("a.xml").getroot()]
    assert records == [{"a": "1", "b": "<x>"}, {}, {"a": "3"}]


def test_verbs_take_lists_of_names(graph):
    orders = graph.read("orders.csv").select(["customer", "id"]).sort(["customer", "id"], descending=True)
    assert orders.unique(["customer"]).collect().rows() == [("099", 4), ("010", 2), ("007", 5)]
    assert orders.group_by(["customer"]).agg(n="count()").collect()["n"].to_list() == [1, 1, 3]
    assert orders.head(0).collect().shape == (0, 2)


def test_a_parameter_that_is_none_is_not_given(graph):
    graph.parameter("NAME", "usual")
    assert graph.read("orders.csv").head(1).select(name='"${NAME}"').collect({"NAME": None}).item() == "usual"


def test_collecting_fills_the_lookup_table_that_the_stream_uses(graph):
    cities = fourleaf.infer("customers.csv")
    graph.document.add("lookup", "T", {"type": "simpleLookup", "key": "customer", "metadata": graph.declare(cities)})
    customers = graph.read("customers.csv", cities)
    graph.add(nodes.LookupTableReaderWriter(table_id="T"), customers)
    customers.write("copy.csv")
    orders = graph.read("orders.csv")
    orders.node.phase = 1
    assert orders.select(n="lookup(T).count($customer)").collect()["n"].to_list() == [1, 1, 1, 0, 1]
    assert not Path("copy.csv").exists()


def test_a_frame_may_be_in_a_zone_of_half_hours():
    table = pa.table({"at": pa.array([0], pa.timestamp("ms", "+05:30"))})
    assert Graph().from_frame(table).collect()["at"].to_list() == [datetime(1970, 1, 1, tzinfo=UTC)]
