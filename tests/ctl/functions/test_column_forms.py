"""Each Polars form gives what the Python body does, errors included, on seeded values chosen to be awkward."""

import math
import random
import re
import sys

import polars as pl
import pytest
from ctl.columns.support import assert_by_columns, metadata, sample

from fourleaf.ctl.functions import characters, registry

FIELDS = "s t n:integer m:integer k:long x:number y:number d:decimal(8,3) e:decimal(20,8) on:boolean at:date b:byte"
FIELDS += " words:string[] sizes:integer[]"
PIECES = [*"aaAb1 ,.-$\\_<&", "ab", "  ", "é", "Ž", "東京", "12"]
AWKWARD_PIECES = [*"\t\n\r\x00\x1c\x85\xa0\u2007\u2028\u3000\u200b\u0301ßİΣ٣²😀ɤ", "\r\n", "e\u0301"]

# Each line: the result's type, and expressions that have it. A name is the input field of that name.
FORMS = r"""
string: trim(s) | upperCase(s) | lowerCase(s) | left(s, 3) | left(s, n) | left(s, n, on) | left("abc", n, true)
string: properCase(s) | properCase(s + "'" + t + "x", "de")
string: right(s, 0) | right(s, 2) | right(s, n) | right(s, n, on) | substring(s, 2) | substring(s, n, m)
string: substring(s, 1, 2147483647) | charAt(s, n) | charAt("abc", n) | lpad(s, 6) | lpad(s, n, "0") | rpad(s, n, "é")
string: removeBlankSpace(s) | removeDiacritic(s) | removeNonAscii(s) | removeNonPrintable(s) | escapeXML(s)
string: getAlphanumericChars(s) | getAlphanumericChars(s, true, false) | getAlphanumericChars(s, false, true)
string: translate(s, "aab,é", "bcaX") | translate(s, "a", "") | normalizeWhitespaces(s) | unicodeNormalize(s, "nfkc")
string: concat(s, "-", t) | concatWithSeparator("; ", s, t, "z") | concatWithSeparator("", s) | join(s, words)
string: join("-", sizes) | toString(n) | toString(k) | toString(x) | toString(d) | toString(e) | toString(on)
string: toString(at) | toString(words) | toString(sizes) | chop(s) | chop(s, "a+") | replace(s, " +", "_")
string: replace(s, "a", "\\$1") | replace(s, "(a)(b)?", "$2\\$\\\\$1$10") | replace(s, "(?i)\\bA|.$", "<$0>")
string: replace(s, "^\\s+|[^\\p{L}\\d&&[^,]]", "") | replace(s, "a", "$0$0") | replace(s, "\\.", "\\\\")
string: replace(s, "^a*", "") | replace(s, "\\s*$|b??", "") | chop(s, "|a") | chop(s, "a*|b") | chop(s, "\\b|,")
string: toString(abs(d)) | toString(round(d, 1)) | toString(floor(d)) | toString(ceil(e)) | toString(round(e))
string: toString(roundHalfToEven(d, 2)) | toString(min(d, -d)) | toString(floor(x)) | toString(ceil(x))
string: toString(min(x, y)) | toString(max(-0.0 * x, 0.0 * y)) | toString(signum(-x)) | toString(round(x, 2))
string: toString(round(x, -1)) | toString(round(x, 0)) | toString(abs(x)) | toString(sqrt(x)) | toString(sqrt(d))
string: toString(exp(x)) | toString(log(x)) | toString(sin(x)) | toString(cos(x)) | toString(tan(x))
string: toString(asin(x)) | toString(acos(x)) | toString(atan(x)) | toString(toDegrees(x)) | toString(toRadians(x))
string: toString(pow(x, y)) | toString(pow(x, 3)) | toString(pow(x, 0.5)) | toString(pow(2, y))
string[]: split(s, ",") | split(s, ",", -1) | split(s, "[ ,]+") | split(s, "(a|b)") | split(s, "\\.") | find(s, "a+b?")
string[]: matchGroups(s, "(a*)(b)?(.*?)\\d?") | matchGroups(s, ".+") | sort(split(s, "a")) | cut(s, [0, 1, 1, 2])
boolean: contains(s, "a") | contains(s, t) | contains("a.b", t) | startsWith(s, t) | endsWith(s, "a") | isAscii(s)
boolean: matches(s, "a|ab|.*1") | matches(s, "\\w*") | containsMatch(s, "a$") | containsMatch(s, "(?m)a$")
boolean: isEmpty(s) | isEmpty(words) | isBlank(s) | isBlank(d) | isBlank(at) | bitIsSet(n, m) | bitIsSet(k, m)
boolean: in(s, ["a", "é", null]) | in(n, [1, 2]) | in(k, [1, 2]) | in(s, words) | in("a", words) | in(s, {"a" -> 1})
boolean: in(at, [1970-01-01]) | containsValue(sizes, n) | containsKey({1 -> 2}, n) | in(on, [true])
integer: length(s) | length(words) | length(b) | indexOf(s, "a") | indexOf(s, t) | indexOf(s, "", n) | indexOf(s, t, n)
integer: indexOf("aéb", t) | lastIndexOf(s, ".") | lastIndexOf(s, "ab") | countChar(s, "a") | abs(n) | signum(n)
integer: signum(d) | min(n, m) | max(n, 3) | min(sizes) | max(sizes) | bitAnd(n, m) | bitOr(n, 6) | bitXor(n, m)
integer: bitNegate(n) | bitLShift(n, m) | bitRShift(n, m) | bitSet(n, m, on) | bitLShift(1, m)
integer: editDistance(s, t) | editDistance(s, "ab", 2) | editDistance(s, t, 1, 9) | editDistance(s, "Žb", 2, "cs", 4)
long: round(x) | round(k) | round(n)
long: abs(k) | signum(k) | max(k, n) | bitLShift(k, m) | bitRShift(k, k) | bitSet(k, m, on)
decimal(24,8): max(d, e) | min(d, 1)
"""
CASES = [
    (expression, type)
    for line in FORMS.strip().split("\n")
    for type, _, expressions in [line.partition(": ")]
    for expression in expressions.split(" | ")
]


def value(chance, field):
    if field.type == "string" and not field.container and chance.random() < 0.9:
        pieces = PIECES + AWKWARD_PIECES * (chance.random() < 0.25)
        return "".join(chance.choices(pieces, k=chance.randint(0, 7 if field.name == "s" else 1)))
    if field.type == "integer" and not field.container and chance.random() < 0.8:
        return chance.randint(-1, 8)
    if field.type == "number" and chance.random() < 0.5:
        return chance.choice([chance.uniform(-3, 3), chance.randint(-9999, 9999) / 200, math.nextafter(0.5, 0)])
    return sample(chance, field)


@pytest.mark.parametrize(("expression", "type"), CASES, ids=[expression for expression, _ in CASES])
def test_form_equals_body(expression, type):
    names = re.compile(r'"(?:\\.|[^"])*"|\b([a-z]+)\b(?!\()')
    used = {match[1] for match in names.finditer(expression)}
    fields = " ".join(field for field in FIELDS.split() if field.partition(":")[0] in used)
    record = metadata(fields)
    code = names.sub(lambda match: f"$in.0.{match[0]}" if match[0] in record else match[0], expression)
    chance = random.Random(expression)
    rows = [tuple(value(chance, field) for field in record.fields) for _ in range(300)]
    if "pad(" in expression or "true)" in expression or ", on)" in expression:  # not to two billion characters
        rows = [row for row in rows if 65536 not in row]
    assert_by_columns(code, fields, type, rows, by_rows=0.25)


def test_every_form_of_these_families_is_tried():
    tried = set(re.findall(r"(\w+)\(", FORMS))
    families = {one.body.__module__ for name in tried for one in registry.find(name)}
    with_forms = {
        name
        for name, group in registry.everything().items()
        for one in group
        if one.column_form and one.body.__module__ in families
    }
    assert with_forms <= tried


def test_a_column_of_few_values_is_replaced_like_any_other():
    rows = [("REG AIR",), ("SHIP",), (None,)] * 200 + [("by  sea",), (None,)]
    assert_by_columns('replace($in.0.s, " +", "_")', "s", "string", rows, by_rows=0)


@pytest.mark.parametrize("call", ["byte2hex(md5({}))", "sha1HexString({})", 'sha256HexString(str2byte({}, "UTF-8"))'])
def test_digests_by_columns(call):
    rows = [("abc",), ("",), ("Žluť 😀",)] * 5 + [(None,)]
    assert_by_columns(call.format("$in.0.s"), "s", "string", rows, by_rows=0.1)


@pytest.mark.parametrize("call", ["upperCase({})", "left({}, 4)", "removeDiacritic({})", 'replace({}, "\\\\b.", "")'])
def test_ordinary_foreign_text_stays_in_columns(call):
    rows = [("Žluťoučký kůň",), ("Straße",), ("東京タワー",), ("Αθήνα",), ("Москва",)]
    assert_by_columns(call.format("$in.0.s"), "s", "string", rows, by_rows=0)


def test_python_and_polars_agree_on_every_settled_character():
    everything = pl.Series([chr(code) for code in range(sys.maxunicode // 8) if not 0xD800 <= code < 0xE000])
    settled = everything.filter(~everything.str.contains(characters.NEWER_THAN_PYTHON))
    texts = settled.to_list()
    assert settled.str.to_uppercase().to_list() == list(map(str.upper, texts))
    assert settled.str.to_lowercase().to_list() == list(map(str.lower, texts))
    assert settled.str.contains(r"\p{L}").to_list() == list(map(str.isalpha, texts))
    assert settled.str.contains(r"\p{Nd}").to_list() == list(map(str.isdecimal, texts))
