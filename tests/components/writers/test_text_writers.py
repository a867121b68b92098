import subprocess
import sys

import pytest
from support.graphs import GraphBuilder

from fourleaf.errors import FourleafError
from fourleaf.model.settings import Tuning

RISKY = "<b>\"&'"
ESCAPED = "&lt;b&gt;&quot;&amp;&#39;"


def written(folder, type, lines, fields="a b", name="out.txt", layout=None, tuning=None, **options):
    graph = GraphBuilder(folder)
    graph.node("WRITE", type, **{"debugFilename" if type == "TRASH" else "fileURL": name}, **options)
    graph.feed("WRITE", graph.record(fields, **layout or {}), lines)
    graph.run(tuning=tuning or Tuning())
    return (folder / name).read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("out.txt", {}, RISKY),
        ("out.HTML", {}, ESCAPED),
        ("out.xml", {}, ESCAPED),
        ("out.xml", {"escapeValues": False}, RISKY),
        ("out.txt", {"escapeValues": True}, ESCAPED),
    ],
)
def test_values_are_escaped_in_markup(tmp_path, name, options, expected):
    text = written(tmp_path, "STRUCTURE_WRITER", [f"{RISKY}|"], name=name, mask="<p>$a$b</p>", **options)
    assert text == f"<p>{expected}</p>"


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        ("<![CDATA[$a]]>$a", "<![CDATA[& ]]]]><![CDATA[>]]>&amp; ]]&gt;"),
        ("<p id=$a>", "<p id=&amp;&#32;]]&gt;>"),
        ('<p id="$a">', '<p id="&amp; ]]&gt;">'),
    ],
)
def test_escaping_suits_its_place(tmp_path, mask, expected):
    assert written(tmp_path, "STRUCTURE_WRITER", ["& ]]>|"], name="out.html", mask=mask) == expected


@pytest.mark.parametrize(("content_type", "expected"), [("text/html; charset=UTF-8", ESCAPED), ("text/plain", RISKY)])
def test_a_dictionary_entry_is_escaped_by_its_content_type(tmp_path, content_type, expected):
    graph = GraphBuilder(tmp_path)
    graph.declare(f'<Dictionary><Entry name="page" type="writable.channel" contentType="{content_type}"/></Dictionary>')
    graph.node("WRITE", "STRUCTURE_WRITER", fileURL="dict:page", mask="$a\\n", header="$a\\n")
    graph.feed("WRITE", graph.record("a"), [RISKY])
    graph.feed("WRITE:1", graph.record("a"), [RISKY])
    graph.node("READ", "DATA_READER", 1, fileURL="dict:page")
    graph.capture("READ", graph.record("a"))
    assert graph.run().lines("READ") == [expected, expected]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"mask": "é $$a $ab $b.", "header": "$a[", "footer": "]"}, "$a[é $1 $ab 2.é $3 $ab 4.]"),
        ({"mask": "x"}, "xx"),
        ({"recordCount": 1}, "<Pair>\n\t<a>1</a>\n\t<b>2</b>\n</Pair>\n"),
    ],
)
def test_masks(tmp_path, options, expected):
    assert written(tmp_path, "STRUCTURE_WRITER", ["1|2", "3|4"], layout={"id": "Pair"}, **options) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "=é  7  ==\n"),
        ({"leftAlign": False, "fieldFiller": "0", "recordFiller": "."}, ".00é007..\n"),
        ({"leftAlign": False, "byteMode": True, "outputFieldNames": True}, " a  cou==\n= é  7==\n"),
    ],
)
def test_fixed_length_padding(tmp_path, options, expected):
    fields = [{"name": "a", "size": 3, "shift": 1}, {"name": "count", "type": "integer", "size": 3}]
    layout = {"type": "fixed", "fieldDelimiter": None, "recordSize": 9}
    assert written(tmp_path, "FIXLEN_DATA_WRITER_NIO", [" é  7    "], fields, layout=layout, **options) == expected


def test_binary_numbers_are_spelled_out_in_delimited_lines(tmp_path):
    fields = [{"name": "sum", "type": "decimal", "size": 2, "format": "BINARY:PACKED_DECIMAL"}]
    assert (
        written(tmp_path, "DATA_WRITER", b"\x12\x3d\n", fields, layout={"type": "fixed"}, fieldDelimiter=",")
        == "-1.23\n"
    )


def test_a_label_that_holds_the_delimiter(tmp_path):
    fields, options = [{"name": "a", "label": "x|y"}, "b"], {"outputFieldNames": True}
    assert written(tmp_path, "DELIMITED_DATA_WRITER", [], fields, quoteWhenNeeded=True, **options) == '"x|y"|b\n'
    with pytest.raises(FourleafError, match="quotedStrings"):
        written(tmp_path, "DELIMITED_DATA_WRITER", [], fields, **options)


@pytest.mark.parametrize("tuning", [Tuning(), Tuning(batch_rows=7)])
def test_the_first_records_set_a_tables_widths(tmp_path, tuning):
    lines = ["x|{}"] * 20 + ["x|a long one"]
    text = written(tmp_path, "TEXT_TABLE_WRITER", lines, mask="b", tuning=tuning)
    assert text == "+-----+\n|b    |\n+-----+\n" + "|{}   |\n" * 20 + "|a long one|\n+-----+\n"


def test_a_table_without_labels_has_no_frame(tmp_path):
    assert written(tmp_path, "TEXT_TABLE_WRITER", ["x|"], outputFieldNames=False) == "|x   |   |\n"


def test_trash_prints_to_a_file(tmp_path):
    rule = "+---------+-------+-------+\n"
    text = written(tmp_path, "TRASH", b"\xff\n", "a:byte", debugPrint=True, printTrashID=True)
    assert text == f"{rule}|Trash ID |Record |a      |\n{rule}|WRITE    |# 1    |\\xff   |\n{rule}"


def test_trash_prints_to_the_log(tmp_path):
    graph = GraphBuilder(tmp_path)
    graph.node("DROP", "TRASH", debugPrint=True)
    graph.feed("DROP", graph.record("a"), ["bolt"])
    command = [sys.executable, "-m", "fourleaf", "run", graph.save()]
    assert "|# 1    |bolt   |" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr


def test_trash_takes_all_of_every_input(tmp_path):
    graph = GraphBuilder(tmp_path)
    graph.node("DROP", "TRASH")
    graph.feed("DROP", graph.record("a"), ["x"])
    graph.feed("DROP:2", graph.record("a:integer"), ["1", "2", "three"])
    assert graph.failure(tuning=Tuning(batch_rows=1)).value == "three"
