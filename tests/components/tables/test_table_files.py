import shutil
import struct
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dbfread import DBF
from pyarrow import feather
from support.graphs import GraphBuilder
from support.tables import AT, read, reading, writing

from fourleaf.components import arrow_mapping
from fourleaf.components.arrow_batches import table_of
from fourleaf.flatfile import packing
from fourleaf.model.settings import Tuning

FORMATS = {
    "parquet": ("PARQUET_WRITER", "PARQUET_READER"),
    "clv": ("CLOVER_WRITER", "CLOVER_READER"),
    "dbf": ("DBF_DATA_WRITER", "DBF_DATA_READER"),
}
DAY = {"name": "day", "type": "date", "format": "yyyy-MM-dd"}
FIELDS = ["id:integer", "big:long", "price:decimal(8,2)", "ratio:number", "ok:boolean", DAY, "name"]
LINES = ["1|9007199254740993|-0.10|1.25E-7|true|2024-02-29|žluť", "||||||x", "3|0|12.00|2.5|false|1899-12-31|"]
EACH = pytest.mark.parametrize("kind", FORMATS)


@EACH
@pytest.mark.parametrize("lines", [LINES, []])
def test_what_is_written_is_read_back(tmp_path, kind, lines):
    writer, reader = FORMATS[kind]
    tuning = Tuning(batch_rows=1, block_bytes=20, memory=1000)
    writing(tmp_path, writer, "zip:(all.zip)#table", FIELDS, lines).run(tuning=tuning)
    assert reading(tmp_path, reader, "zip:(all.zip)#table", FIELDS).run(tuning=tuning).lines("READ") == lines


@EACH
@pytest.mark.parametrize(
    ("writer", "reader"),
    [*FORMATS.values(), ("SPREADSHEET_WRITER", "SPREADSHEET_READER"), ("XLS_WRITER", "XLS_READER")],
)
def test_files_are_converted_with_no_metadata_in_the_graph(tmp_path, kind, writer, reader):
    writing(tmp_path, FORMATS[kind][0], "first", FIELDS, LINES).run()
    graph = GraphBuilder(tmp_path)
    graph.node("READ", FORMATS[kind][1], fileURL="first")
    graph.node("WRITE", writer, fileURL="second")
    graph.edge("READ", "WRITE")
    graph.run()
    assert read(tmp_path, reader, "second", FIELDS) == LINES


@EACH
def test_fields_are_matched_by_name(tmp_path, kind):
    writer, reader = FORMATS[kind]
    writing(tmp_path, writer, "table", "first second third", ["a|b|c", "d|e|f"]).run()
    assert read(tmp_path, reader, "table", "third second first", skipRows=1) == ["f|e|d"]
    assert read(tmp_path, reader, "table", "second", numRecords=1) == ["b"]
    assert "no column secnd" in reading(tmp_path, reader, "table", "first secnd").failure().message


@EACH
@pytest.mark.parametrize(
    ("fields", "line", "words"),
    [("n:decimal(8,3)", "1.256", "more places"), ("n:number", "1.256", "more places"), ("n:long m", "1|x", "column m")],
)
def test_without_metadata_nothing_of_a_later_file_is_dropped(tmp_path, kind, fields, line, words):
    writer, reader = FORMATS[kind]
    writing(tmp_path, writer, "table1", "n:decimal(8,1)", ["1.5"]).run()
    writing(tmp_path, writer, "table2", fields, [line]).run()
    assert words in reading(tmp_path, reader, "table?").failure().message


def test_without_metadata_a_later_file_keeps_its_times_of_day(tmp_path):
    for name, value in {"a1": date(2024, 1, 2), "b2": datetime(2024, 1, 2, 3)}.items():
        pl.DataFrame({"at": [value]}).write_parquet(tmp_path / name)
    assert "other dates" in reading(tmp_path, "PARQUET_READER", "a1;b2").failure().message
    assert reading(tmp_path, "PARQUET_READER", "b2;a1").run().lines("READ") == [
        "2024-01-02 03:00:00.000",
        "2024-01-02 00:00:00.000",
    ]


@EACH
def test_values_that_do_not_fit_are_rejected_and_counted(tmp_path, kind):
    writer, reader = FORMATS[kind]
    writing(tmp_path, writer, "table", "n:decimal(14,1)", ["1", "1.5", "3000000000", "4"]).run()
    assert reading(tmp_path, reader, "table", "n:integer").failure().record == 2
    result = reading(tmp_path, reader, "table", "n:integer", dataPolicy="lenient").run()
    notes = next(one.notes for one in result.report.components if one.id == "READ")
    assert (result.lines("READ"), notes) == (["1", "4"], {"read": 4, "accepted": 2, "rejected": 2, "dropped": 2})


def test_parquet_files_that_are_read_ahead_keep_their_order_and_their_errors(tmp_path):
    (folder := tmp_path / "n=[1]").mkdir()
    for number in range(4):
        pl.DataFrame({"n": [number]}).write_parquet(folder / f"{number}.parquet")
    assert read(tmp_path, "PARQUET_READER", "n*/*.parquet", "n:long") == ["0", "1", "2", "3"]
    (folder / "2.parquet").write_bytes(b"PAR1")
    assert reading(tmp_path, "PARQUET_READER", "n*/*.parquet", "n:long").failure().file.endswith("2.parquet")
    pl.DataFrame({"n": [1.5]}).write_parquet(folder / "1.parquet")
    assert reading(tmp_path, "PARQUET_READER", "n*/*.parquet", "n:long").failure().file.endswith("1.parquet")


def test_parquet_files_may_differ_in_the_order_and_the_types_of_their_columns(tmp_path):
    first = pl.DataFrame({"a": [1.5, float("nan")], "b": ["x", "y"]})
    second = pl.DataFrame({"b": [7], "extra": [0], "a": ["2.5"]})
    for name, frame in enumerate([first, second, first.clear(), first.select("b", "a"), first]):
        frame.write_parquet(tmp_path / f"t{name}")
    both = ["1.5|x", "|y"]
    assert read(tmp_path, "PARQUET_READER", "t?", "a:number b") == [*both, "2.5|7", *both, *both]


@pytest.mark.parametrize("url", ["t", "zip:(t.zip)#t"])
def test_timestamps_as_spark_writes_them_keep_far_years(tmp_path, url):
    times = [datetime(9999, 12, 31, 23, 59, 59), datetime(1, 1, 1)]
    table = pa.table({"at": times, "all": [times[:1], []], "held": [{"at": times[0]}, None]})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    shutil.make_archive(tmp_path / "t", "zip", tmp_path, "t")
    last, first = "9999-12-31", "0001-01-01"
    fields = ["at:date", {"name": "all", "type": "date", "containerType": "list"}, "held:variant"]
    assert read(tmp_path, "PARQUET_READER", url, fields) == [f"{last}|[{last}]|{{at={last} 23:59:59}}", f"{first}|[]|"]


def test_timestamps_in_nanoseconds_keep_them(tmp_path):
    pq.write_table(pa.table({"at": pa.array([1], pa.timestamp("ns"))}), tmp_path / "t", store_schema=False)
    assert read(tmp_path, "PARQUET_READER", "t", "at") == ["1970-01-01 00:00:00.000000001"]


def from_pyarrow(tmp_path, kind, column):
    (pq.write_table if kind == "parquet" else feather.write_feather)(pa.table({"value": column}), tmp_path / "t")
    return FORMATS[kind][1]


@pytest.mark.parametrize("kind", ["parquet", "clv"])
@pytest.mark.parametrize(
    ("column", "field", "line"),
    [
        (pa.array(['{"a": 1}'], pa.json_()), "value", '{"a": 1}'),
        (pa.array([1], pa.bool8()), "value:integer", "1"),
        (pa.array([0], pa.timestamp("ms", "+05:30")), "value:date", "1970-01-01"),
        (pa.array([0], pa.timestamp("ms", "-03:30")), "value", "1970-01-01 00:00:00.000+00:00"),
    ],
)
def test_other_programs_types_are_read(tmp_path, kind, column, field, line):
    assert read(tmp_path, from_pyarrow(tmp_path, kind, column), "t", field) == [line]


@pytest.mark.parametrize("kind", ["parquet", "clv"])
def test_a_type_that_cannot_be_read_is_no_fault_of_ours(tmp_path, kind):
    reader = from_pyarrow(tmp_path, kind, pa.array([Decimal(1)], pa.decimal256(50, 2)))
    assert "unusual type of column" in reading(tmp_path, reader, "t", "value").failure().message


def test_parquet_checks_the_columns_that_nothing_wants(tmp_path):
    pl.DataFrame({"n": [1.0, 1.5], "text": ["a", "b"]}).write_parquet(tmp_path / "t")
    graph = GraphBuilder(tmp_path)
    graph.node("READ", "PARQUET_READER", fileURL="t")
    graph.node("DROP", "TRASH")
    graph.edge("READ", "DROP", graph.record("n:integer text"))
    graph.capture("READ:1", writeAsIs=True)
    assert [line[:4] for line in graph.run().lines("READ:1")] == ["2|1|"]


@pytest.mark.parametrize("kind", ["clv", "dbf"])
def test_each_output_gets_every_record(tmp_path, kind):
    writer, reader = FORMATS[kind]
    writing(tmp_path, writer, "table", "id:integer name", ["1|a", "2|b"]).run()
    graph = reading(tmp_path, reader, "table", "id:integer name", numRecords=1)
    graph.capture("READ:1", graph.record("number:integer id"))
    result = graph.run()
    assert result.lines("READ") == result.lines("READ:1") == ["1|a"]


@EACH
def test_damaged_files_are_refused(tmp_path, kind):
    writer, reader = FORMATS[kind]
    writing(tmp_path, writer, "table", FIELDS, LINES).run()
    content = (tmp_path / "table").read_bytes()
    for damaged in (b"", b"id,name\n1,a\n" * 9, content[:40], content[:-20]):
        (tmp_path / "table").write_bytes(damaged)
        assert reading(tmp_path, reader, "table", FIELDS).failure().file == "table"


@pytest.mark.parametrize("kind", ["clv", "dbf"])
def test_appending(tmp_path, kind):
    writer, reader = FORMATS[kind]
    for lines in (LINES, [], LINES[1:]):
        writing(tmp_path, writer, "table", FIELDS, lines, append=True).run()
    assert read(tmp_path, reader, "table", FIELDS) == LINES + LINES[1:]
    (tmp_path / "table").write_bytes(b"something else")
    writing(tmp_path, writer, "table", FIELDS, LINES, append=True).failure()
    assert (tmp_path / "table").read_bytes() == b"something else"


def test_parquet_as_another_library_reads_it(tmp_path):
    schema = '[{"cloverField": "day", "parquetType": "DATE"}, {"cloverField": "id", "parquetType": "STRING"}]'
    writing(tmp_path, "PARQUET_WRITER", "t", FIELDS, LINES, parquetSchema=schema, excludeFields="ratio").run()
    row = pq.read_table(tmp_path / "t").to_pylist()[0]
    assert list(row.values()) == ["1", 9007199254740993, Decimal("-0.10"), True, date(2024, 2, 29), "žluť"]


def test_parquet_of_other_types(tmp_path):
    columns = {
        "Local time": [datetime(2024, 7, 1, 12)],
        "instant": [datetime(2024, 7, 1, 12, tzinfo=UTC)],
        "huge": pl.Series([2**64 - 1], dtype=pl.UInt64),
        "tags": [[1, None]],
        "point": [{"x": 1}],
    }
    pl.DataFrame(columns).write_parquet(tmp_path / "t")
    graph = GraphBuilder(tmp_path)
    graph.node("READ", "PARQUET_READER", fileURL="t")
    graph.node("WRITE", "PARQUET_WRITER", fileURL="copy")
    graph.edge("READ", "WRITE")
    graph.run(time_zone="Europe/Prague")
    assert pl.read_parquet(tmp_path / "copy").row(0, named=True) == {
        "Local time": datetime(2024, 7, 1, 10, tzinfo=UTC),
        "instant": datetime(2024, 7, 1, 12, tzinfo=UTC),
        "huge": Decimal(2**64 - 1),
        "tags": [1, None],
        "point": '{"x":1}',
    }


@pytest.mark.parametrize("kind", ["clv", "parquet"])
def test_lists_maps_and_bytes(tmp_path, kind):
    writer, reader = FORMATS[kind]
    graph = GraphBuilder(tmp_path)
    code = """//#CTL2
    function integer generate() { $out.0.l = [1, 2]; $out.0.m["k"] = "v"; $out.0.b = hex2byte("41"); return ALL; }"""
    graph.node("MAKE", "DATA_GENERATOR", generate=code, recordsNumber=1)
    graph.node("WRITE", writer, fileURL="t")
    graph.edge("MAKE", "WRITE", graph.record("l:integer[] m:string{} b:byte"))
    graph.run()
    assert read(tmp_path, reader, "t") == ["[1, 2]|{k=v}|A"]


def test_arrow_files_of_others_and_the_originals_binary_files(tmp_path):
    writing(tmp_path, "CLOVER_WRITER", "own", "id:integer", ["7"], compressLevel=5).run()
    pl.read_ipc_stream(tmp_path / "own").write_ipc(tmp_path / "other")
    assert (
        read(tmp_path, "CLOVER_READER", "other") == read(tmp_path, "CLOVER_READER", "own", "renamed:integer") == ["7"]
    )
    (tmp_path / "old").write_bytes(bytes(range(64)))
    assert "binary files of CloverETL" in reading(tmp_path, "CLOVER_READER", "old").failure().message


def dbf(path, columns, records, version=3, code_page=0):
    """Columns are a name, a type, a size, decimals and flags."""
    listing = b"".join(struct.pack("<11sc4xBBB13x", *column) for column in columns) + b"\r"
    start = struct.pack("<B3xIHH17xB2x", version, len(records), 32 + len(listing), len(records[0]), code_page)
    path.write_bytes(start + listing + b"".join(records) + b"\x1a")


@pytest.fixture(params=["libraries", "kernels"])
def either_way(request, monkeypatch):
    if request.param == "kernels":
        monkeypatch.setattr(packing, "_WORTH_LOADING", 0)
        monkeypatch.setattr(arrow_mapping, "_WORTH_MAPPING", 0)
        monkeypatch.setattr(arrow_mapping, "_MOST_RESIDENT", 0)


TEXTS = [None if size % 7 == 3 else f"{size}abcdefghij"[:size].ljust(size, "z") for size in range(80)]


@pytest.mark.parametrize("texts", [TEXTS, [*TEXTS, "žluť", "ž" * 20], [None, None], ["x" * 3000] * 30])
@pytest.mark.parametrize("rows", [11, 1000])
def test_arrow_keeps_every_text(tmp_path, either_way, texts, rows):
    pl.DataFrame({"text": texts}, {"text": pl.String}).write_ipc(tmp_path / "in")
    for source, target in (("in", "between"), ("between", "out")):
        graph = GraphBuilder(tmp_path)
        graph.node("READ", "CLOVER_READER", fileURL=source)
        graph.node("WRITE", "CLOVER_WRITER", fileURL=target)
        graph.edge("READ", "WRITE")
        graph.run(tuning=Tuning(batch_rows=rows))
        table = pa.ipc.open_stream(tmp_path / target).read_all()
        table.validate(full=True)
        assert table["text"].to_pylist() == texts


@pytest.mark.parametrize("others", ["kept", "a text that is kept"])
@pytest.mark.parametrize("secret", ["SECRET", "a rather long SECRET"])
def test_arrow_holds_no_trace_of_what_was_left_out(either_way, secret, others):
    texts = pl.Series("text", [others, secret, f"{others} too"])
    masked = pl.select(pl.when(texts != secret).then(texts)).to_series()
    for kept in (texts.filter(texts != secret), texts[:1], texts[2:], texts.gather([0, 0, 2]), masked):
        table, stream = table_of(kept.to_frame(), packing.Packing()), pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        assert table["text"].to_pylist() == kept.to_list()
        assert b"SECRET" not in stream.getvalue().to_pybytes()


def test_arrow_takes_columns_in_several_pieces(either_way):
    part = pl.DataFrame({"n": [1, None], "text": ["a text that is long", None], "bytes": [b"SECRET" * 3, b"kept" * 5]})
    frame = pl.concat([part[1:], part[1:]], rechunk=False).with_columns(all=pl.concat_list("text"))
    table = table_of(frame, packing.Packing())
    assert table.to_pylist() == frame.to_dicts()
    assert not any(b"SECRET" in one.to_pybytes() for one in table["bytes"].chunk(0).buffers() if one)


def test_arrow_writes_out_a_text_that_many_records_share(either_way):
    texts = pl.Series("text", ["one text for all the records", "and one more for a few"]).gather([0] * 500 + [1, 0])
    table = table_of(texts.to_frame(), packing.Packing())
    table.validate(full=True)
    assert table["text"].to_pylist() == texts.to_list()


def test_arrow_needs_a_field_to_write(tmp_path):
    [problem] = writing(tmp_path, "CLOVER_WRITER", "t", "a b", ["1|2"], excludeFields="a;b").problems()
    assert "no field" in problem.message


def test_a_partition_in_arrow_holds_no_trace_of_the_others(tmp_path, either_way):
    lines = ["a|a text for the first", "b|a text for the second"]
    writing(tmp_path, "CLOVER_WRITER", "part#", "key text", lines, partitionKey="key").run()
    assert b"second" not in (tmp_path / "part0").read_bytes()
    assert read(tmp_path, "CLOVER_READER", "part*", "key text") == lines


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        (b"\x11\0\0\0seve\0\0\0\0\0\0\0\0", b"\x11\0\0\0seve\0\0\0\0\0\0\0\x40"),
        (b"\x11\0\0\0seve\0\0\0\0\0\0\0\0", b"\x11\0\0\0seve\0\0\0\0\xff\xff\xff\xff"),
        (b"\x11\0\0\0seve\0", b"\x11\0\0\0seve\x01"),
        (b"\x11\0\0\0seve", b"\x12\0\0\0seve"),
        (b"\x11\0\0\0seve", b"\x11\0\0\x80seve"),
        (b"\x11\0\0\0seve", b"\x11\0\0\0Seve"),
        (b"letters", b"lette\xffs"),
        (b"short\0", b"shor\xff\0"),
        (b"short\0", b"short!"),
        (b"ab\0", b"ab!"),
    ],
)
def test_damaged_texts_in_arrow_are_refused(tmp_path, either_way, sound, damaged):
    pl.DataFrame({"text": ["seventeen letters", "short", "ab"]}).write_ipc(path := tmp_path / "in")
    assert path.read_bytes().count(sound) == 1
    path.write_bytes(path.read_bytes().replace(sound, damaged))
    assert "the file is damaged" in reading(tmp_path, "CLOVER_READER", "in", "text").failure().message


@pytest.mark.parametrize(
    ("writer", "reader"), [FORMATS["parquet"], FORMATS["dbf"], ("SPREADSHEET_WRITER", "SPREADSHEET_READER")]
)
def test_waiting_records_keep_to_the_memory_and_the_temporary_folder_of_the_run(tmp_path, writer, reader):
    fields, lines = "key id:integer ratio:number", [f"{'ab'[id // 150]}|{id}|{id / 8}" for id in range(300)]
    graph = writing(tmp_path, writer, "part#", fields, lines, partitionKey="key")
    assert graph.run().report.spilled_bytes == 0
    tight = Tuning(batch_rows=40, memory=20_000, temp_dirs=(str(tmp_path / "temp"),))
    (tmp_path / "temp").mkdir()
    assert graph.run(tuning=tight).report.spilled_bytes > 0
    assert read(tmp_path, reader, "part*", fields) == lines
    (tmp_path / "temp").rmdir()
    assert "temp" in str(graph.failure(tuning=tight))


def test_dbf_as_another_library_reads_it(tmp_path):
    fields = [*FIELDS[:-1], {"name": "long_name_one", "size": 6}, "long_name_two"]
    writing(tmp_path, "DBF_DATA_WRITER", "t.dbf", fields, [LINES[0] + "|b"], charset="windows-1250").run()
    table = DBF(tmp_path / "t.dbf")
    assert table.field_names[-2:] == ["long_name_", "long_nam_1"]
    assert list(next(iter(table)).values()) == [
        1,
        9007199254740993,
        -0.1,
        1.25e-7,
        True,
        date(2024, 2, 29),
        "žluť",
        "b",
    ]
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf", fields) == [LINES[0] + "|b"]


@pytest.mark.parametrize(
    ("field", "line", "message"),
    [("text", "é" * 128, "255 bytes"), ([AT], "2024-01-31 12:00:00", "no time of day")],
)
def test_dbf_cuts_no_value(tmp_path, field, line, message):
    assert message in writing(tmp_path, "DBF_DATA_WRITER", "t.dbf", field, [line]).failure().message


def test_dbf_deleted_records_charsets_and_marks(tmp_path):
    columns, records = (
        [(b"N", b"N", 5, 2, 0), (b"CITY", b"C", 4, 0, 0)],
        [b"  1.00K\x94ln", b"* 2.00Ulm ", b" 1.2.3    "],
    )
    dbf(tmp_path / "t.dbf", columns, records[:2])
    assert "set charset" in reading(tmp_path, "DBF_DATA_READER", "t.dbf").failure().message
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf", "gone count:integer town", charset="IBM850") == [
        " |1|Köln",
        "*|2|Ulm",
    ]
    options = {"incrementalFile": "marks", "incrementalKey": "k", "charset": "IBM850"}
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf", **options) == ["1.00|Köln"]
    dbf(tmp_path / "t.dbf", columns, [*records[:2], b"  3.50Bonn"])
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf", **options) == ["3.50|Bonn"]
    dbf(tmp_path / "t.dbf", columns, records, code_page=2)
    assert reading(tmp_path, "DBF_DATA_READER", "t.dbf").failure().value == "1.2.3"


def test_a_dbf_number_of_asterisks_is_null(tmp_path):
    dbf(tmp_path / "t.dbf", [(b"N", b"N", 5, 0, 0), (b"D", b"N", 5, 2, 0)], [b" *****" + b"**.**", b"     7 1.50"])
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf") == ["|", "7|1.50"]


def test_a_dbf_number_with_a_decimal_comma(tmp_path):
    dbf(tmp_path / "t.dbf", [(b"N", b"N", 6, 2, 0)], [b"  -1,50"])
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf") == ["-1.50"]


def test_dbase_memos(tmp_path):
    dbf(tmp_path / "t.dbf", [(b"NOTE", b"M", 10, 0, 0)], [b"          1", b" " * 11], version=0x83)
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf", [{"name": "NOTE", "type": "byte", "size": 10}])[0].strip() == "1"
    (tmp_path / "t.DBT").write_bytes(bytes(512) + b"long text\x1a\x1a")
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf") == ["long text", ""]


def test_visual_foxpro(tmp_path):
    columns = [
        (b"I", b"I", 4, 0, 2),
        (b"Y", b"Y", 8, 4, 0),
        (b"T", b"T", 8, 0, 0),
        (b"M", b"M", 4, 0, 0),
        (b"_NullFlags", b"0", 1, 0, 5),
    ]
    records = [
        struct.pack("<ciqiiiB", b" ", -5, 12345, 2460341, 3_600_000, 8, 0),
        struct.pack("<ciqiiiB", b" ", 0, 0, 0, 0, 0, 1),
    ]
    dbf(tmp_path / "t.dbf", columns, records, version=0x30)
    assert ".fpt" in reading(tmp_path, "DBF_DATA_READER", "t.dbf").failure().message
    (tmp_path / "t.fpt").write_bytes(struct.pack(">6xH504xII4s", 64, 1, 4, b"memo"))
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf") == ["-5|1.2345|2024-01-31 01:00:00|memo", "|0.0000||"]


@pytest.mark.parametrize("fields", [None, "population_1990 population_2000 town"])
def test_dbf_columns_of_one_name_stay_apart(tmp_path, fields):
    columns = [(b"POPULATION", b"C", 1, 0, 0), (b"POPULATION", b"C", 1, 0, 0), (b"TOWN", b"C", 1, 0, 0)]
    dbf(tmp_path / "t.dbf", columns, [b" abc"])
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf", fields) == ["a|b|c"]


def test_dbf_blanks_and_code_pages_of_other_programs(tmp_path):
    columns = [(b"PRICE", b"N", 5, 2, 0), (b"COUNT", b"N", 4, 0, 0), (b"DAY", b"D", 8, 0, 0), (b"TOWN", b"C", 5, 0, 0)]
    dbf(tmp_path / "t.dbf", columns, ["   .  7.00       0Plzeň".encode("cp852")], code_page=0x1F)
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf") == ["|7||Plzeň"]


def test_check_finds_a_parquet_precision_that_is_no_number(tmp_path):
    schema = '[{"cloverField": "n", "parquetType": "DECIMAL", "precision": ""}]'
    [problem] = writing(tmp_path, "PARQUET_WRITER", "t.parquet", "n:long", [], parquetSchema=schema).problems()
    assert problem.message == "precision and scale must be whole numbers"


@pytest.mark.parametrize("field", ["n:number", "n:decimal(8,3)"])
def test_dbf_is_not_appended_more_decimals_than_its_column_has(tmp_path, field):
    writing(tmp_path, "DBF_DATA_WRITER", "t.dbf", "n:decimal(8,1)", ["1000.5"]).run()
    error = writing(tmp_path, "DBF_DATA_WRITER", "t.dbf", field, ["1.25"], append=True).failure()
    assert error.message == "a value needs 2 decimals, and the table's column has 1"
    writing(tmp_path, "DBF_DATA_WRITER", "t.dbf", field, ["1.5"], append=True).run()
    assert read(tmp_path, "DBF_DATA_READER", "t.dbf") == ["1000.5", "1.5"]


@pytest.mark.parametrize("type", [b"N", b"F"])
@pytest.mark.parametrize(("field", "value"), [("n:integer", "100"), ("n:decimal(4,1)", "120.5")])
def test_dbf_is_appended_the_numbers_that_its_column_holds(tmp_path, type, field, value):
    writing(tmp_path, "DBF_DATA_WRITER", "t.dbf", field, [value]).run()
    table = (tmp_path / "t.dbf").read_bytes()
    (tmp_path / "t.dbf").write_bytes(table[:43] + type + table[44:])
    writing(tmp_path, "DBF_DATA_WRITER", "t.dbf", "n:decimal(10,4)", [value], append=True).run()
    assert (tmp_path / "t.dbf").read_bytes().endswith(f" {value} {value}\x1a".encode())
    error = writing(tmp_path, "DBF_DATA_WRITER", "t.dbf", "n:decimal(10,4)", ["123456"], append=True).failure()
    assert "write the table anew" in error.message
