import random
import re
import time

import pytest
from ctl.columns.support import Transform, assert_by_columns, metadata, sample
from ctl.functions.support import text_of

from fourleaf.errors import FourleafError
from fourleaf.model.settings import Defaults

UNITS = ["year", "month", "week", "day", "hour", "millisec"]
DATE_FORMS = [
    *((f"dateAdd(at, n, {unit})", "date") for unit in UNITS),
    *((f"dateDiff(at, to, {unit})", "long") for unit in UNITS),
    *((f"date2num(at, {unit})", "integer") for unit in UNITS),
    *((f"get{field}(at)", "integer") for field in ["Year", "Month", "Day", "DayOfWeek", "Minute", "Second"]),
    ('getHour(at, "Asia/Kolkata") + getMillisecond(at) + date2num(at, week, "de.DE")', "integer"),
    ("dateAdd(2020-01-31, n, month)", "date"),
    ("dateAdd(at, k, day)", "date"),
    ("dateDiff(2020-02-29, at, year)", "long"),
    ("extractDate(at)", "date"),
    ("extractTime(at)", "date"),
    ("createDate(2021, n, m)", "date"),
    ('createDate(2021, 10, 31, n, m, 0, 5, "Europe/Prague")', "date"),
    ('date2str(at, "EEE d MMM yyyy HH:mm z")', "string"),
]
CONVERSIONS = r"""
date: str2date(s, "yyyy-MM-dd") | str2date(s, "yyyy-MM-dd", true) | str2date(s, null, "de.DE", "CET") | long2date(k)
boolean: isDate(s, "yyyy-MM-dd") | isDate(s, "yyyy-MM-dd", true) | isNumber(s) | isInteger(s) | isLong(s) | str2bool(s)
boolean: isDecimal(s) | isDecimal(s, "#,##0") | num2bool(n) | num2bool(x) | num2bool(d)
boolean: isInteger(s, "#,##0") | isLong(s, null, "de.DE") | isNumber(s, "0.#%") | isNumber(s, "")
integer: str2integer(s) | str2integer(s, "#,##0") | long2integer(k) | double2integer(x) | decimal2integer(d)
integer: decimal2integer(d / 7) | bool2num(on)
long: str2long(s) | double2long(x) | decimal2long(d) | date2long(at)
number: str2double(s) | str2double(s, "#,##0.0", "de.DE") | decimal2double(d)
decimal(30,12): str2decimal(s) | str2decimal(s, "#,##0.0") | str2decimal(s, "0%")
string: num2str(n) | num2str(x) | num2str(d) | num2str(k, "#,##0") | num2str(x, "0.00") | num2str(d, null, "de.DE")
string: num2str(d / 7, "0.0%") | byte2hex(b) | byte2hex(hex2byte(s)) | byte2hex(str2byte(s, "UTF-8"))
string: byte2base64(b) | byte2base64(b, false)
"""
CONVERSION_FORMS = [
    (expression, type)
    for type, _, expressions in (line.partition(": ") for line in CONVERSIONS.strip().split("\n"))
    for expression in expressions.split(" | ")
]
FIELDS = "s n:integer m:integer k:long x:number d:decimal(20,3) on:boolean at:date to:date b:byte"
TEXTS = [
    "2021-3-4",
    "2021-02-30",
    "1,234",
    "1.234,5",
    "12.5%",
    "0.123456789012",
    "NaN",
    "∞",
    "-0.0",
    "١٢",
    "\U00010d41",  # a digit since Unicode 16
    "0aFF",
    "5\n",
]
LONG_EXPONENTS = ["0e9999999999", "1E0000000001", "1e-9999999999", "1e9999999999", "0E" + "9" * 30, "-1E-" + "9" * 5000]
CLOCK_CHANGES = [1_616_893_200_000, 1_635_642_000_000, 1_541_300_400_000, 1_582_934_400_000]


def value(chance, field):
    if chance.random() < 0.3:
        return sample(chance, field)
    if field.type == "date":
        days = chance.choice([0, 0, 1, -1, 7, -31, 366, chance.randint(-60_000, 60_000)])
        return chance.choice(CLOCK_CHANGES) + days * 86_400_000 + chance.randint(-4, 4) * 1_800_000
    others = {
        "string": chance.choice(TEXTS),
        "byte": bytes(chance.choice([56, 57, 58, 114])),
        "integer": chance.randint(-2, 3),
    }
    return others[field.type] if field.type in others and chance.random() < 0.6 else sample(chance, field)


def assert_forms_equal(expression, type, zone="UTC", by_rows=0.4):
    names = re.compile(r'"[^"]*"|\b([a-z]+)\b(?!\()')
    used = {match[1] for match in names.finditer(expression)}
    fields = " ".join(field for field in FIELDS.split() if field.partition(":")[0] in used)
    record = metadata(fields)
    code = names.sub(lambda match: f"$in.0.{match[0]}" if match[0] in record else match[0], expression)
    chance = random.Random(expression)
    rows = [tuple(value(chance, field) for field in record.fields) for _ in range(250)]
    assert_by_columns(code, fields, type, rows, by_rows=by_rows, defaults=Defaults(time_zone=zone))


@pytest.mark.parametrize("zone", ["UTC", "Europe/Prague", "America/Sao_Paulo"])
@pytest.mark.parametrize(("expression", "type"), DATE_FORMS)
def test_date_forms_equal_their_bodies(expression, type, zone):
    assert_forms_equal(expression, type, zone, by_rows=0.1)


@pytest.mark.parametrize(("expression", "type"), CONVERSION_FORMS)
def test_conversion_forms_equal_their_bodies(expression, type):
    assert_forms_equal(expression, type)


@pytest.mark.parametrize(
    "call", ["str2double({})", 'str2double({}, "0%")', 'str2long({}, "0")', "str2decimal({})", "isNumber({})"]
)
def test_an_exponent_of_any_length_converts_alike(call):
    type = {"str2decimal({})": "decimal", "isNumber({})": "boolean"}.get(call, "number")
    assert_by_columns(call.format("$in.0.s"), "s", type, [(text,) for text in LONG_EXPONENTS], by_rows=1)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("dateAdd(2014-03-30 00:00:00, 1, day)", "2014-03-31 00:00:00"),
        ("dateAdd(2014-03-30 00:00:00, 24, hour)", "2014-03-31 01:00:00"),
        ("dateAdd(2014-03-29 02:30:00, 1, day)", "2014-03-30 01:30:00"),
        ("dateAdd(2020-02-29, 1, year)", "2021-02-28 00:00:00"),
        ("dateAdd(1582-10-04, 1, day)", "1582-10-05 00:00:00"),
        ("dateDiff(2014-03-31, 2014-03-30, day)", "1"),
        ("dateDiff(2014-03-31, 2014-03-30, hour)", "23"),
        ("dateDiff(2024-02-28, 2020-02-29, year)", "3"),
        ("dateDiff(2020-01-31, 2020-02-29, month)", "-1"),
        ("dateDiff(2100-01-01, 2000-01-01, second)", "3155760000"),
        ("getHour(dateAdd(2150-01-01 12:00:00, 4344, hour))", "13"),
    ],
)
def test_dates_follow_the_runs_zone(expression, expected):
    text = f'date2str({expression}, "yyyy-MM-dd HH:mm:ss")' if ":" in expected else f"num2str({expression})"
    code = f"function integer transform() {{ $out.0.r = {text}; return ALL; }}"
    transform = Transform(code, "s", "r", defaults=Defaults(time_zone="Europe/Prague"))
    assert transform.run([("",)], "rows").rows[0][1] == {0: repr((expected,))}


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("num2str(77, 99)", "radix"),
        ("double2integer(0.0 / 0.0)", "NaN"),
        ("double2long(9.223372036854776E18)", "out of the range"),
        ('str2double("1e400")', "out of the range"),
        ('str2decimal("1e999999999")', "exponent"),
        ('base64byte("S*k=")', "Base64"),
        ('byte2str(hex2byte("ff41"), "UTF-8")', "not valid UTF-8"),
        ('packDecimal2long(hex2byte("12c3"))', "packed decimal"),
        ('date2num(2009-02-13, year, "th.TH")', "Buddhist"),
        ("dateAdd(zeroDate(), 9223372036854775807L, year)", "range of dates"),
        ('str2timeUnit("fortnight")', "unit of time"),
    ],
)
def test_what_would_be_wrong_is_an_error(expression, words):
    with pytest.raises(FourleafError, match=words):
        text_of(expression)


def test_base64_needs_no_padding():
    assert text_of('byte2hex(base64byte("SGk"))') == "4869"


def test_today_runs_by_columns_and_reads_the_clock_for_each_batch(monkeypatch):
    transform = Transform("function integer transform() { $out.0.at = today(); return ALL; }", "s", "at:date")
    assert transform.explain() == ["transform() runs by columns"]
    ticks = iter(range(0, 10**12, 10**6))
    monkeypatch.setattr(time, "time_ns", lambda: next(ticks))
    first, second = transform.run([("a",), ("b",)], "columns", batch_rows=1).rows
    assert first != second
