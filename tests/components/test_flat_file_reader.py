"""Each case runs on both splitters, with large blocks and with tiny ones."""

# ruff: noqa: E501 - a case to a line

import gzip
import struct
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial

import pytest
from support.graphs import GraphBuilder
from support.reading import TUNINGS, read

PARTS = "code:integer part"
QUOTED = {"quotedStrings": True, "quoteCharacter": '"'}
KEEP = {"extraColumnHandling": "addToLast"}
BOLT_NUT = [(1, "bolt"), (2, "nut")]
FIXED = {"type": "fixed", "fieldDelimiter": None}
LEGACY = {"fieldDelimiter": None, "recordDelimiter": None}
OLD_FIELDS = [{"name": name, "delimiter": delimiter} for name, delimiter in zip("abc", [";", ";", "\\n"], strict=True)]


def sized(**sizes):
    return [{"name": name, "size": size} for name, size in sizes.items()]


@pytest.fixture(params=TUNINGS)
def reader(request, tmp_path, monkeypatch):
    return partial(read, tmp_path, monkeypatch, tuning=TUNINGS[request.param])


# The file, its fields, its record, the reader's options, and the rows.
READABLE = {
    "CR alone": ("1,bolt\r2,nut\r", PARTS, {}, {}, BOLT_NUT),
    "CR alone in one column": ("part\rbolt\rnut\r", "part", {"eofAsDelimiter": True}, {"skipSourceRows": 1}, [("bolt",), ("nut",)]),
    "CR alone in a whole text": ("a\rb", "text", {"eofAsDelimiter": True}, {}, [("a\rb",)]),
    "CR alone, and LF in a value": ('code,part\r1,"a\nb"\r2,c\r', PARTS, {}, QUOTED | {"skipSourceRows": 1}, [(1, "a\nb"), (2, "c")]),
    "CR alone, and a last CRLF": ("code,part\r1,bolt\r2,nut\r\n", PARTS, {}, {"skipSourceRows": 1}, BOLT_NUT),
    "CR in values": ("1,a\rb\rc\rd\n2,e\n", PARTS, {}, {"missingColumnHandling": "fillWithNull"}, [(1, "a\rb\rc\rd"), (2, "e")]),
    "CR in the values of one line": ("1,a\rb\rc\n", PARTS, {}, {}, [(1, "a\rb\rc")]),
    "CR in one line of one field": ("a\rb\rc\n", "text", {}, {}, [("a\rb\rc",)]),
    "CR doubled": ("1,bolt\r\r\n2,nut\r\r\n", PARTS, {}, {}, BOLT_NUT),
    "CRLF where CR is named": ("a,b\r\nc,d\r\n", "a b", {"recordDelimiter": "\\r"}, {}, [("a", "b"), ("c", "d")]),
    "LF where CR is named": ("no,name\n1,bolt\n2,nut\n", PARTS, {"recordDelimiter": "\\r"}, {"skipSourceRows": 1}, BOLT_NUT),
    "LF in a value where CR is named": ("1,a\nb\r2,c\r", PARTS, {"recordDelimiter": "\\r"}, {}, [(1, "a\nb"), (2, "c")]),
    "lines of blanks": ("1,bolt\n  \t\r\n2,nut\n ", PARTS, {}, {}, BOLT_NUT),
    "DOS end mark": ("1,bolt\r\n2,nut\r\n\x1a", PARTS, {}, {"missingColumnHandling": "fillWithNull"}, BOLT_NUT),
    "DOS end mark after fixed records": ("abcdef\x1a", sized(a=2, b=1), FIXED | {"recordDelimiter": None}, {}, [("ab", "c"), ("de", "f")]),
    "short rows filled": ("1\n2,nut\n3", PARTS, {}, {"missingColumnHandling": "fillWithNull"}, [(1, None), (2, "nut"), (3, None)]),
    "missing is null under any marker": ("1\n2,\n", PARTS, {"nullValue": "-"}, {"missingColumnHandling": "fillWithNull"}, [(1, None), (2, "")]),
    "surplus kept": ("1,a,b,c\n", PARTS, {}, KEEP, [(1, "a,b,c")]),
    "surplus after a quoted value": ('1,"a",b\n2,"c,d"\n3,"e","f"', PARTS, {}, QUOTED | KEEP, [(1, '"a",b'), (2, "c,d"), (3, '"e","f"')]),
    "surplus that spans lines": ('1,a,"b\n7,c",d\r\n2,nut\n', PARTS, {}, QUOTED | KEEP, [(1, 'a,"b\n7,c",d'), (2, "nut")]),
    "stray quotes in the surplus": ('1,a,"b" c\n2,d,"e\n3,f\n', PARTS, {}, QUOTED | KEEP, [(1, 'a,"b" c'), (2, 'd,"e'), (3, "f")]),
    "surplus after the only field": ('"a",b\n"c"\n', "part", {}, QUOTED | KEEP, [('"a",b',), ("c",)]),
    "surplus under old metadata": ('a;b;"c";d\n', OLD_FIELDS, LEGACY, QUOTED | KEEP, [("a", "b", '"c";d')]),
    "inch mark unquoted": ('1,5" nail\n2,"6"" nail"\n', PARTS, {}, QUOTED, [(1, '5" nail'), (2, '6" nail')]),
    "loose quotes": ('1,"5" nail"\n2,"nail 6""\n', PARTS, {}, QUOTED | {"looseQuotes": True}, [(1, '5" nail'), (2, 'nail 6"')]),
    "blanks around a quoted number": (' "1" ,bolt\n', PARTS, {}, QUOTED, [(1, "bolt")]),
    "title above the header": ('Parts, "all\n\ncode,part\n1,bolt\n2,nut\n', PARTS, {}, QUOTED | {"skipSourceRows": 3}, BOLT_NUT),
    "header with a line break": ('"the\ncode",part\n1,bolt\n2,nut\n', PARTS, {}, QUOTED | {"skipSourceRows": 1}, BOLT_NUT),
    "line break in a surplus heading": ('x,y,"z\n3,pin"\n1,bolt\n2,nut\n', PARTS, {}, QUOTED | {"skipSourceRows": 1}, BOLT_NUT),
    "empty line skipped among collapsed delimiters": ("code,,part\n\n1,,bolt\n\n2,nut\n", PARTS, {}, {"treatMultipleDelimitersAsOne": True, "skipSourceRows": 2}, BOLT_NUT),
    "header of other names": ("no,name\n1,bolt\n2,nut\n", PARTS, {}, {"skipSourceRows": 1}, BOLT_NUT),
    "by name": ({"a": "Part,x,CODE\nbolt,,1\n", "b": "", "c": "code,part\n2,nut\n"}, PARTS, {}, {"header": "byName"}, BOLT_NUT),
    "by name, far down": ("part,code\n" + "x,0\n" * 150 + "bolt,1\nnut,2\n", PARTS, {}, {"header": "byName", "skipRows": 150}, BOLT_NUT),
    "by names that are alike": ("net %,net,%\n1,2,3\n", [{"name": "share", "label": "%"}, "net", {"name": "net__", "label": "net %"}], {}, {"header": "byName"}, [("3", "2", "1")]),
    "one field by name": ("code,part\n1,bolt\n", "part", {}, {"header": "byName"}, [("bolt",)]),
    "one field for whole lines": ("code,part\npart\n1,bolt\n", "part", {}, {"skipSourceRows": 1}, [("part",), ("1,bolt",)]),
    "missing by name": ("part\nbolt\n", PARTS, {}, {"header": "byName", "missingColumnHandling": "fillWithNull"}, [(None, "bolt")]),
    "header ignored": ("b,a\n1,2\n", "a b", {}, {"skipSourceRows": 1, "header": "ignore"}, [("1", "2")]),
    "header read as data on purpose": ("a,b\n1,2\n", "a b", {}, {}, [("a", "b"), ("1", "2")]),
    "LF file with CRLF in quotes": ('1,"a\r\nb"\n2,c\n', PARTS, {"recordDelimiter": "\\r\\n"}, QUOTED, [(1, "a\r\nb"), (2, "c")]),
    "CRLF file that starts with an LF": ("1,a\nb\r\n2,c\r\n", PARTS, {"recordDelimiter": "\\r\\n"}, {}, [(1, "a\nb"), (2, "c")]),
    "CRLF file that ends with an LF": ("1,bolt\r\n2,nut\n", PARTS, {"recordDelimiter": "\\r\\n"}, {}, BOLT_NUT),
    "delimiter after the last field": ("1,bolt,\r\n2,nut,", ["code:integer", {"name": "part", "delimiter": ","}], {}, {}, BOLT_NUT),
    "a line for each field": ("\nb\nc\nd\n", "a b", {"fieldDelimiter": "\\n", "recordDelimiter": None}, {}, [(None, "b"), ("c", "d")]),
    "many alternatives": ("a1b2c\nd4e5f\n", "a b c", {"fieldDelimiter": "1\\\\|2\\\\|3\\\\|4\\\\|5"}, {}, [tuple("abc"), tuple("def")]),
    "line breaks in fields": ("a\nb,c\n", "a b", {}, {"lineBreaksInFields": True}, [("a\nb", "c")]),
    "old metadata spans lines": ("a\n;b\nc;d\n\ne;f;g;h\n\n", OLD_FIELDS, LEGACY, {}, [("a\n", "b\nc", "d"), ("e", "f", "g;h")]),
    "old metadata and a title": ("Title\n1;2;3\n", OLD_FIELDS, LEGACY, {"skipRows": 1}, [("1", "2", "3")]),
    "old metadata keeps neighbours": ("a;b\nc;d;e\n", OLD_FIELDS, LEGACY, {"dataPolicy": "lenient"}, [("c", "d", "e")]),
    "UTF-16 without a mark": ("1,bolt\n2,nut\n".encode("utf-16-be"), PARTS, {}, {"charset": "UTF-16"}, BOLT_NUT),
    "EBCDIC": ("1,bolt\n2,nut\n".encode("cp037"), PARTS, {}, {"charset": "IBM037"}, BOLT_NUT),
    "EBCDIC with NL": ("1,bolt\x852,nut\x85".encode("cp037"), PARTS, {}, {"charset": "IBM037"}, BOLT_NUT),
    "EBCDIC with bytes and either line feed": (b"\x81\x01\x15\x82\x02\x25", [*sized(a=1), {"name": "b", "type": "byte", "size": 1}], FIXED, {"charset": "Cp500"}, [("a", b"\1"), ("b", b"\2")]),
    "delimiter as half a character": ("1|ポ\n".encode("sjis"), PARTS, {"fieldDelimiter": "|"}, {"charset": "Shift_JIS"}, [(1, "ポ")]),
    "gzip": ({"a.gz": gzip.compress(b"1,bolt\n2,nut\n")}, PARTS, {}, {"fileURL": "gzip:(a.gz)"}, BOLT_NUT),
    "null marker that is a number": ("-1,a\n-2,b\n", PARTS, {"nullValue": "-1"}, {}, [(None, "a"), (-2, "b")]),
    "default": (",a\n", [{"name": "n", "type": "long", "nullable": False, "default": "7"}, "s"], {}, {}, [(7, "a")]),
    "bad rows past the limit": (b"1,bolt\n2,nut\nx\n\xff\n", PARTS, {}, {"numRecords": 2}, BOLT_NUT),
    "the limit counts good rows": ("x\n1,bolt\ny\n2,nut\n3,pin\n", PARTS, {}, {"numRecords": 2, "dataPolicy": "lenient"}, BOLT_NUT),
    "fixed with shifts": ("ab-čd\nef-gh\n", [*sized(a=2), {"name": "b", "size": 2, "shift": 1}, {"name": "c", "size": 1, "shift": -4}], FIXED, {}, [("ab", "čd", "b"), ("ef", "gh", "f")]),
    "surplus of a fixed line": ("abcde\n", sized(a=2, b=1), FIXED, KEEP, [("ab", "cde")]),
    "bytes among text": (b"\xff,\xc3\xa9\n,b\n", "a:byte b", {}, {}, [(b"\xff", "é"), (None, "b")]),
    "fixed with CRLF and padding": ("abč  \r\n\r\ndef", sized(a=2, b=1), FIXED, {}, [("ab", "č"), ("de", "f")]),
    "fixed and a last newline": ("abcdef\n", sized(a=2, b=1), FIXED | {"recordDelimiter": None}, {}, [("ab", "c"), ("de", "f")]),
    "a binary file": (b"\xff\xfe\0\n\r\n", [{"name": "all", "type": "byte", "eofAsDelimiter": True}], LEGACY, {}, [(b"\xff\xfe\0\n\r\n",)]),
    "binary numbers": (
        "é".encode() + b"\x12\x3d\xff\x0a" + struct.pack("<d", 2.5) + b"\n",
        [
            *sized(s=1),
            {"name": "p", "type": "decimal", "size": 2, "format": "BINARY:PACKED_DECIMAL"},
            {"name": "i", "type": "integer", "size": 2, "format": "BINARY:BIG_ENDIAN"},
            {"name": "d", "type": "number", "size": 8, "format": "BINARY:DOUBLE_LITTLE_ENDIAN"},
        ],
        FIXED, {}, [("é", Decimal("-1.23"), -246, 2.5)],
    ),
    "binary null": (b"\x80\0\0\0\n", [{"name": "i", "type": "integer", "size": 4, "format": "BINARY:BIG_ENDIAN"}], FIXED, {}, [(None,)]),
    "sizes in bytes": ("éab\n", sized(a=2, b=2), FIXED, {"type": "FIXLEN_DATA_READER_NIO", "byteMode": True}, [("é", "ab")]),
    "quotes in the older reader": ("'a' \"b'\n", sized(a=4, b=3), FIXED, {"type": "FIXLEN_DATA_READER"}, [("a", "\"b'")]),
    "summer time": (
        "31.10.2021 02:30\n01.07.2021 12:00\n", [{"name": "d", "type": "date", "format": "dd.MM.yyyy HH:mm", "timeZone": "Europe/Prague"}], {}, {},
        [(datetime(2021, 10, 31, 1, 30, tzinfo=UTC),), (datetime(2021, 7, 1, 10, tzinfo=UTC),)],
    ),
}  # fmt: skip

# As above, with the words that the error must have instead of the rows.
REFUSED = {
    "short row": ("1,bolt\n2\n", PARTS, {}, {}, ["in.txt", "record 2", "missingColumnHandling"]),
    "long row": ("1,bolt,x\n", PARTS, {}, {}, ["extraColumnHandling", "quotedStrings"]),
    "inch mark in quotes": ('1,"5" nail"\n', PARTS, {}, QUOTED, ["part", "looseQuotes"]),
    "apostrophe": ("1,'t Hooft\n", PARTS, {}, {"quotedStrings": True}, ["never closed", "quoteCharacter"]),
    "title": ("Parts\ncode,part\n1,bolt\n", PARTS, {}, {"skipSourceRows": 1}, ['skipSourceRows="2"']),
    "title over strings": ("Parts\n\na,b\n1,2\n", "a b", {}, {"skipSourceRows": 1, "dataPolicy": "lenient"}, ['skipSourceRows="3"']),
    "header not skipped": ("code,part\n1,bolt\n", PARTS, {}, {}, ['skipSourceRows="1"']),
    "other order": ("Last Name,first\nx,y\n", "first last_name", {}, {"skipSourceRows": 1}, ["'Last Name'", "byName"]),
    "other order, far down": ("b,a\n" + "2,1\n" * 151, "a b", {}, {"skipSourceRows": 1, "skipRows": 150}, ["byName"]),
    "other order in the second file": ({"a": "a,b\n1,2\n", "b": "b,a\n2,1\n"}, "a b", {"skipSourceRows": 1}, {}, ["b: the header"]),
    "column missing by name": ("code,x\n1,2\n", PARTS, {}, {"header": "byName"}, ["part", "no column"]),
    "one more column": ("code,part,\n1,bolt,\n", PARTS, {}, {"skipSourceRows": 1}, ["3 columns", "byName"]),
    "other delimiter": ("code;part\n1;bolt\n", PARTS, {}, {"skipSourceRows": 1}, ["';'", "fieldDelimiter"]),
    "mark of UTF-16": ("1,bolt\n".encode("utf-16"), PARTS, {}, {}, ['charset="UTF-16"']),
    "mark of UTF-8": ("\ufeffa,b\n", "a b", {}, {"charset": "ISO-8859-1"}, ['charset="UTF-8"']),
    "byte outside the charset": (b"1,a\n2,\x81\n", PARTS, {}, {"charset": "windows-1252"}, ["record 2", "windows-1252"]),
    "half a character": (b"1,a\n2,\xc3", PARTS, {}, {}, ["record 2", "UTF-8"]),
    "the earlier error wins": (b"x,a\n2,\xff\n", PARTS, {}, {}, ["record 1", "'x'"]),
    "text among bytes": (b"\xff,a\n,\xff\n", "a:byte b", {}, {}, ["record 2", "UTF-8"]),
    "skipped hour": ("2021-03-28 02:30\n", [{"name": "d", "type": "date", "format": "yyyy-MM-dd HH:mm", "timeZone": "CET"}], {}, {}, ["02:30"]),
    "gzip cut short": ({"a.gz": gzip.compress(b"1,bolt\n" * 99)[:-12]}, PARTS, {}, {"fileURL": "gzip:(a.gz)"}, ["a.gz"]),
    "long record": ("1,a\n2," + "b" * 99 + "\n", PARTS, {}, {"maxRecordBytes": 50, "dataPolicy": "lenient"}, ["record 2", "maxRecordBytes"]),
    "too many errors": ("x,a\n2,b\ny,c\n", PARTS, {}, {"dataPolicy": "controlled", "maxErrorCount": 1}, ["record 3", "maxErrorCount"]),
    "short row in old metadata": ("1;2\n3;4;5\n", OLD_FIELDS, LEGACY, {}, ["record 1", "field b", "lineBreaksInFields"]),
    "fixed records on lines": ("abc\r\ndéf\r\nghi\r\n", sized(a=2, b=1), FIXED | {"recordDelimiter": None}, {}, ["recordDelimiter"]),
    "numbers in quotes": ('"1","bolt"\n', PARTS, {}, {}, ["quotedStrings"]),
    "blank before a quote": ('1, "a,b"\n', PARTS, {}, QUOTED, ["skipLeadingBlanks"]),
    "long fixed line": ("abcd\n", sized(a=2, b=1), FIXED, {}, ["too long"]),
    "cut off fixed record": ("abcde", sized(a=2, b=1), FIXED | {"recordDelimiter": None}, {}, ["record 2", "cut off"]),
}  # fmt: skip


@pytest.mark.parametrize("name", READABLE)
def test_reads(reader, name):
    content, fields, record, options, rows = READABLE[name]
    result = reader(content, fields, record, **options)
    assert (result.error, result.rows) == (None, rows)


@pytest.mark.parametrize("name", REFUSED)
def test_refuses(reader, name):
    content, fields, record, options, words = REFUSED[name]
    message = str(reader(content, fields, record, **options).error)
    assert [word for word in words if word not in message] == [], message


def test_a_stray_quote_costs_only_its_own_line(reader):
    result = reader('1,"open\n2,nut\n3,"pin"\nx,"a\nb"\n5,"last\n', PARTS, dataPolicy="controlled", **QUOTED)
    assert result.rows == [(2, "nut"), (3, "pin")]
    assert [reject[:3] for reject in result.rejects] == [(1, 2, '1,"open\n'), (4, 1, 'x,"a\nb"\n'), (5, 2, '5,"last\n')]
    assert result.rejects[1][3].startswith("field code, value 'x': ")


def test_no_line_of_a_surplus_value_becomes_a_record(reader):
    long, stray = '1,a,x,"b\n7,c"\n', '3,d,"e\n'
    result = reader(f'{long}2,nut\n{stray}4,"pin"\n', PARTS, dataPolicy="controlled", **QUOTED)
    assert result.rows == [(2, "nut"), (4, "pin")]
    assert [reject[2] for reject in result.rejects] == [long, stray]


def test_records_read_are_accepted_or_rejected(reader):
    result = reader({"a": "h\n1,a\nx,b\n", "b": "h\n3\n\n4,d\n"}, PARTS, dataPolicy="lenient", skipSourceRows=1)
    assert result.notes == {"read": 4, "accepted": 2, "rejected": 2, "dropped": 2, "skipped": 2}


def test_auto_filled_times(reader, tmp_path):
    times = ["source_timestamp", "reader_timestamp", "row_timestamp"]
    [(_, modified, started, row)] = reader(
        "a\n", ["a", *({"name": one, "type": "date", "auto_filling": one} for one in times)]
    ).rows
    assert modified.timestamp() == pytest.approx((tmp_path / "in.txt").stat().st_mtime, abs=0.002)
    assert started <= row <= datetime.now(UTC)


def test_records_before_an_error_flow_on(reader):
    assert reader("1,bolt\n2,nut\nx,pin\n4,clip\n", PARTS).rows == BOLT_NUT


@pytest.mark.parametrize("charset", ["utf-8-sig", "utf-16", "cp1250"])
def test_incremental_reading_takes_each_whole_record_once(reader, charset):
    text = "code,part\n1,žlab\n2,nut\n3,čep\n4,pin\n"
    options = {"incrementalFile": "marks", "incrementalKey": "k", "skipSourceRows": 1}
    options["charset"] = charset.removesuffix("-sig")

    def codes(length, **more):
        result = reader(text[:length].encode(charset), PARTS, **options, **more)
        assert result.error is None
        return [row[0] for row in result.rows]

    assert codes(4) == []
    assert codes(text.index("ut")) == [1]
    assert codes(None, numRecords=2) == [2, 3]
    assert codes(None) == [4]
    assert codes(None) == []


@pytest.mark.parametrize(
    ("fields", "record", "options", "word"),
    [
        ("a b", {"fieldDelimiter": None}, {}, "no delimiter"),
        ("a", {"type": "fixed"}, {}, "size"),
        ([{"name": "a", "auto_filling": "source_name"}], {}, {}, "nothing to read"),
        (["a", {"name": "b", "type": "date", "auto_filling": "source_name"}], {}, {}, "cannot be auto-filled"),
        ("a", {}, {"incrementalKey": "k"}, "incrementalFile"),
        ("a:byte", {}, {"charset": "UTF-16LE"}, "byte fields"),
        ("a", {}, {"charset": "klingon"}, "klingon"),
        ([{"name": "a", "size": 2, "format": "BINARY:BIG_ENDIAN"}], FIXED, {}, "numeric"),
    ],
)
def test_check_finds(tmp_path, fields, record, options, word):
    graph = GraphBuilder(tmp_path)
    graph.node("READ", "DATA_READER", fileURL="in.txt", **options)
    graph.node("TRASH", "TRASH")
    graph.edge("READ", "TRASH", graph.record(fields, **record))
    assert word in str(graph.problems()[0])
