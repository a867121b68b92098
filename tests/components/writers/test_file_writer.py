"""What all file writers share, through DATA_WRITER."""

import gzip
import resource
import zipfile

import pytest
from support.graphs import GraphBuilder

from fourleaf.components.writers.file_names import FileNames, Place
from fourleaf.errors import FourleafError
from fourleaf.model.settings import Tuning

BY_NAME = {"partitionKey": "key", "partitionFileTag": "keyNameFileTag"}
MIXED = ["b|1", "a|2", "b|3", "b|4", "a|5"]
batches = pytest.mark.parametrize("tuning", [Tuning(), Tuning(batch_rows=1), Tuning(batch_rows=3)])


def writing(folder, lines, url, fields="key value", **options):
    (folder / "out").mkdir(exist_ok=True)
    graph = GraphBuilder(folder)
    graph.node("WRITE", "DATA_WRITER", fileURL=url, **options)
    graph.feed("WRITE", graph.record(fields), lines)
    return graph


def files(folder):
    out = folder / "out"
    return {path.relative_to(out).as_posix(): path.read_text() for path in out.rglob("*") if path.is_file()}


DIVIDED = {
    "by number": ("##", {"partitionKey": "key"}, {"00": "134", "01": "25"}),
    "by name": ("x#.txt", BY_NAME, {"xb.txt": "134", "xa.txt": "25"}),
    "tag at the end": ("x", BY_NAME, {"xb": "134", "xa": "25"}),
    "in folders": ("#/$", BY_NAME | {"makeDirs": True, "recordsPerFile": 2}, {"b/0": "13", "b/1": "4", "a/0": "25"}),
    "in runs": ("#", {"partitionKey": "key", "sortedInput": True}, {"0": "1", "1": "2", "2": "34", "3": "5"}),
    "by size": ("$", {"bytesPerFile": 3}, {"0": "12", "1": "34", "2": "5"}),
    "by exact size": ("$", {"bytesPerFile": 6}, {"0": "123", "1": "45"}),
    "no empty last file": ("$", {"recordsPerFile": 5}, {"0": "12345"}),
    "range first": ("#", BY_NAME | {"recordSkip": 1, "recordCount": 3}, {"a": "2", "b": "34"}),
}


@batches
@pytest.mark.parametrize(("name", "options", "expected"), DIVIDED.values(), ids=DIVIDED)
def test_records_are_divided(tmp_path, name, options, expected, tuning):
    writing(tmp_path, MIXED, f"out/{name}", excludeFields="key", **options).run(tuning=tuning)
    assert {name: text.replace("\n", "") for name, text in files(tmp_path).items()} == expected


@batches
def test_each_file_has_its_header_and_lacks_its_last_delimiter(tmp_path, tuning):
    options = {"outputFieldNames": True, "skipLastRecordDelimiter": True}
    writing(tmp_path, MIXED, "out/#", **BY_NAME, **options).run(tuning=tuning)
    assert files(tmp_path) == {"b": "key|value\nb|1\nb|3\nb|4", "a": "key|value\na|2\na|5"}


@pytest.mark.parametrize("key", ["..", "../up", "/root", "a//b", "a/./b", "a\\b", "a\tb\x01", "", "é" * 128])
def test_a_key_cannot_leave_the_folder(tmp_path, key):
    error = writing(tmp_path, ["ok|1", f"{key}|2"], "out/#", makeDirs=True, **BY_NAME).failure()
    assert (error.record, error.field) == (2, "key")
    assert "partitionUnassignedFileName" in error.message
    assert files(tmp_path) == {}


@batches
@pytest.mark.parametrize("sorted_input", [False, True])
def test_unusable_keys_share_the_unassigned_file(tmp_path, tuning, sorted_input):
    options = {"partitionUnassignedFileName": "rest", "sortedInput": sorted_input}
    writing(tmp_path, ["../x|1", "|2", "a|3", "../x|4"], "out/#.txt", **BY_NAME, **options).run(tuning=tuning)
    assert files(tmp_path) == {"rest.txt": "../x|1\n|2\n../x|4\n", "a.txt": "a|3\n"}


def test_signs_in_a_key_are_part_of_the_name(tmp_path):
    keys = ["a (1)", "a;b", "$", "#", "*", "%41", "zip:x"]
    writing(tmp_path, [f"{key}|1" for key in keys], "out/#.txt", **BY_NAME).run()
    assert files(tmp_path) == {f"{key}.txt": f"{key}|1\n" for key in keys}


@pytest.mark.parametrize(
    ("url", "key", "expected"),
    [
        ("file:out/#.txt", "%2e%2e x", "file:out/%252e%252e%20x.txt"),
        ("sftp://me:a$#b@files.invalid/#_$", "a?b", "sftp://me:a$#b@files.invalid/a%3Fb_0"),
        ("zip:(out/#.zip)#all", "a", "zip:(out/a.zip)#all"),
        ("zip:(out/all.zip)##.txt", "a#b", "zip:(out/all.zip)#a#b.txt"),
        ("gzip:(out/$$.#.gz)", "a", "gzip:(out/00.a.gz)"),
        ("out$/#", "a", "out$/a"),
        ("#.txt", "dict:a", None),
        ("#", "-", None),
        ("out/#", "a;", None),
        ("out/.#", ".", None),
        ("out/(#)", "x/../../y", None),
        ("zip:(out/#.zip)#all", "a)#b", None),
    ],
)
def test_a_key_is_never_url_syntax(url, key, expected):
    names = FileNames(url, ["key"], by_value=True)
    if expected:
        assert names.claim(Place((key,))) == expected
    else:
        with pytest.raises(FourleafError, match="cannot be part of"):
            names.claim(Place((key,)))


def test_keys_that_join_to_the_same_text(tmp_path):
    lines, key = ["1|11", "11|1"], {"partitionKey": "key;value"}
    error = writing(tmp_path, lines, "out/#", **BY_NAME | key).failure()
    assert error.record == 2
    assert "same file name as the key '1; 11'" in error.message
    writing(tmp_path, lines, "out/#", **key).run()
    assert files(tmp_path) == {"0": "1|11\n", "1": "11|1\n"}


def test_unsorted_input_overwrites_nothing(tmp_path):
    error = writing(tmp_path, MIXED, "out/#", sortedInput=True, **BY_NAME).failure()
    assert error.record == 3
    assert "not sorted" in error.message


def test_a_second_file_needs_a_number(tmp_path):
    assert "put $" in writing(tmp_path, MIXED, "out/all", recordsPerFile=2).failure().message


def test_more_keys_than_file_handles(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    graph = writing(tmp_path, [f"{number % 400}|{number}" for number in range(800)], "out/#", **BY_NAME)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        graph.run(tuning=Tuning(batch_rows=300))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert files(tmp_path) == {str(key): f"{key}|{key}\n{key}|{key + 400}\n" for key in range(400)}


def test_partitions_in_archives(tmp_path):
    writing(tmp_path, MIXED, "zip:(out/all.zip)##.txt", **BY_NAME).run()
    writing(tmp_path, MIXED, "gzip:(out/#.gz)", **BY_NAME).run()
    with zipfile.ZipFile(tmp_path / "out/all.zip") as archive:
        assert sorted(archive.namelist()) == ["a.txt", "b.txt"]
        assert archive.read("a.txt") == gzip.decompress((tmp_path / "out/a.gz").read_bytes()) == b"a|2\na|5\n"


@batches
@pytest.mark.parametrize("options", [{}, BY_NAME, {"recordSkip": 1}])
def test_the_earliest_bad_record_is_named(tmp_path, options, tuning):
    lines = ["a|1", "b|2", "a|3", "b|€", "€|5", "a|€€"]
    error = writing(tmp_path, lines, "out/#", charset="US-ASCII", **options).failure(tuning=tuning)
    assert (error.component, error.record, error.field, error.value) == ("WRITE", 4, "value", "€")


def test_records_outside_the_range_are_not_refused(tmp_path):
    writing(tmp_path, ["€|1", "a|2", "€|3"], "out/x", charset="US-ASCII", recordSkip=1, recordCount=1).run()
    assert files(tmp_path) == {"x": "a|2\n"}


@pytest.mark.parametrize("old", ["z|0", "z|0\n"])
def test_appending_starts_on_a_new_line(tmp_path, old):
    graph = writing(tmp_path, ["a|1"], "out/x", append=True, outputFieldNames=True)
    (tmp_path / "out/x").write_text(old)
    graph.run()
    assert files(tmp_path) == {"x": "z|0\na|1\n"}


@pytest.mark.parametrize("old", [b"z|0", b"z|0\n"])
def test_appending_to_a_packed_file_starts_on_a_new_line(tmp_path, old):
    graphs = [writing(tmp_path, ["a|1"], url, append=True) for url in ("gzip:(out/x.gz)", "zip:(out/x.zip)#x")]
    (tmp_path / "out/x.gz").write_bytes(gzip.compress(old))
    with zipfile.ZipFile(tmp_path / "out/x.zip", "w") as archive:
        archive.writestr("x", old)
    for graph in graphs:
        graph.run()
    with zipfile.ZipFile(tmp_path / "out/x.zip") as archive:
        assert archive.read("x") == gzip.decompress((tmp_path / "out/x.gz").read_bytes()) == b"z|0\na|1\n"


@pytest.mark.parametrize("charset", ["UTF-8", "UTF-16"])
def test_a_file_in_utf16_is_not_continued_in_another_charset(tmp_path, charset):
    graph = writing(tmp_path, ["a|1"], "out/x", append=True, charset=charset)
    (tmp_path / "out/x").write_bytes("\ufeffz|0\n".encode("utf-16-le"))
    assert 'set charset="UTF-16LE"' in graph.failure().message
    writing(tmp_path, ["a|1"], "out/x", append=True, charset="UTF-16LE").run()
    assert (tmp_path / "out/x").read_text("utf-16") == "z|0\na|1\n"


def test_appending_adds_no_second_byte_order_mark(tmp_path):
    graph = writing(tmp_path, ["a|1"], "out/x", append=True, charset="UTF-16")
    graph.run()
    graph.run()
    assert (tmp_path / "out/x").read_bytes() == "\ufeffa|1\na|1\n".encode("utf-16-be")


def test_standard_output(tmp_path, capfd):
    writing(tmp_path, MIXED[:2], "-").run()
    assert capfd.readouterr().out == "b|1\na|2\n"


@batches
def test_a_port_gets_a_record_for_each_file(tmp_path, tuning):
    graph = writing(tmp_path, MIXED, "port:$0.file:discrete", partitionKey="key", recordsPerFile=1)
    graph.capture("WRITE", graph.record("id:integer file", recordDelimiter=";"), writeAsIs=True)
    assert graph.run(tuning=tuning).text("WRITE") == "|b|1\n;|b|3\n;|b|4\n;|a|2\n;|a|5\n;"


def test_a_stream_comes_in_pieces_and_ends_in_null(tmp_path):
    graph = writing(tmp_path, ["x" * 3000], "port:$0.file:stream", "key", skipLastRecordDelimiter=True)
    graph.capture("WRITE", graph.record("file:byte", nullValue="END"))
    assert graph.run().lines("WRITE") == ["x" * 2048, "x" * 952, "END"]


@pytest.mark.parametrize("entry", ["", '<Entry name="held" type="string"/>', '<Entry name="held" type="object"/>'])
def test_a_later_phase_reads_the_dictionary(tmp_path, entry):
    graph = writing(tmp_path, MIXED, "dict:held", recordsPerFile=2)
    graph.declare(f"<Dictionary>{entry}</Dictionary>")
    graph.node("READ", "DATA_READER", 1, fileURL="dict:held")
    graph.capture("READ", graph.record("key value"))
    assert graph.run().lines("READ") == MIXED


def test_the_dictionary_may_hold_the_url(tmp_path):
    graph = writing(tmp_path, ["a|1"], "dict:where:source")
    graph.declare('<Dictionary><Entry name="where" type="string" dictval.value="out/x$"/></Dictionary>')
    graph.run()
    assert files(tmp_path) == {"x0": "a|1\n"}


def test_check_shows_every_problem(tmp_path):
    options = {"charset": "nope", "partitionKey": "kye", "excludeFields": "valeu", "partition": "Table"}
    problems = str(list(map(str, writing(tmp_path, [], "port:$0.file", **options).problems())))
    for words in ("unknown charset", "no field kye", "no field valeu", "partition is not supported", "not connected"):
        assert words in problems
