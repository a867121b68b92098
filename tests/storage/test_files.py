import gzip
import tarfile
import unicodedata
import zipfile

import pytest
from storage.helpers import put, read, tarred, unzipped, write, zipped

from fourleaf.errors import FourleafError
from fourleaf.storage import archives
from fourleaf.storage.commit import Transaction
from fourleaf.storage.files import MissingFile
from fourleaf.storage.urls import Remote, Server, parse, redacted

ENTRIES = {"in/b.csv": b"B", "in/a.csv": b"A", "note.txt": b"N"}


@pytest.fixture
def project(root):
    put(
        root,
        {
            "d1/b.csv": b"1b",
            "d1/a.csv": b"1a",
            "d2/a.csv": b"2a",
            "d2/sub.csv/inner": b"",
            "odd [1] (x.csv": b"odd",
            "100%20.csv": b"percent",
            "p.zip": zipped({"__MACOSX/in/._a.csv": b"junk", "in/": b"", **ENTRIES}),
            "p (1);.zip": zipped({"a (2).csv": b"bracket", "dos\\a.csv": b"dos"}),
            "p.gz": gzip.compress(b"G") + gzip.compress(b"Z"),
            "p.tar": tarred({"./a.csv": b"dot"}),
            "p.tgz": gzip.compress(tarred(ENTRIES)),
            "outer.zip": zipped({"x.zip": zipped(ENTRIES), "y.zip": zipped({"in/c.csv": b"C"})}),
            "../other/a.csv": b"sandbox",
        },
    )


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("d1/*.csv", "1a 1b"),
        ("d?/*.csv", "1a 1b 2a"),
        ("d2/a.csv; d1/?.csv;", "2a 1a 1b"),
        ("none/*.csv;d1/*.txt", ""),
        ("odd [1]*;d1/a.csv", "odd 1a"),
        ("odd [1] (x.csv;d1/a.csv", "odd 1a"),
        ("d1\\a.csv;d1\\b*", "1a 1b"),
        ("100%20.csv;odd%20[1]%20(x.csv", "percent odd"),
        ("{root}/d1/a*;file:{root}/d1/b.csv;file://{root}/d2/a.csv;file:d1/%61.csv", "1a 1b 2a 1a"),
        ("sandbox://project/d1/a.csv;sandbox://other/*.csv", "1a sandbox"),
        ("zip:(p.zip)", "B"),
        ("zip:(p.zip)#in/a.csv;zip:(p.zip)!/note.txt;zip:p.zip#in/b.csv", "A N B"),
        ("zip:(p.z?p)#*.csv", "A B"),
        ("zip:(p (1);.zip)#a (2).csv;zip:(p (1);.zip)#dos/a.csv", "bracket dos"),
        ("gzip:(*.gz);gzip:p.gz", "GZ GZ"),
        ("tar:(p.tar)#a.csv", "dot"),
        ("tar:(gzip:(p.tgz))#in/*;tar:(gzip:p.tgz)!note.txt;tgz:(p.tgz)", "A B N B"),
        ("zip:(zip:(outer.zip)#*.zip)#in/?.csv", "A B C"),
    ],
)
def test_urls(root, files, project, url, expected):
    assert b" ".join(read(files, url.format(root=root))).decode() == expected


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("d1/c.csv", "d1/c.csv: cannot read it: No such file"),
        ("d1", r"add /\*"),
        ("zip:(p.zip)#in/c.csv", "p.zip: it has no entry in/c.csv; did you mean"),
        ("zip:(p.gz)", "p.gz: cannot unpack it as zip"),
        ("gzip:(p.zip)", "p.zip: cannot unpack it as gzip"),
        ("tar:(p.tgz)", r"tar:\(gzip:\(FILE\)\)"),
        ("zip:(p.zip", "is not valid"),
        ("gzip:(" * 5000 + "p.gz" + ")" * 5000, "at most 16"),
        ("hdfs://cluster/a", "hdfs:// URLs are not supported"),
        ("sandbox://lost/a", "FOURLEAF_SANDBOX_LOST"),
        ("port:$0.a:discreet", "is not valid"),
        ("dict:a", "cannot be used here"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_urls(files, project, url, message):
    with pytest.raises(FourleafError, match=message):
        read(files, url)


def test_a_source_describes_its_file(root, files, project, monkeypatch):
    monkeypatch.setenv("FOURLEAF_SANDBOX_MY_DATA", "d1")
    plain, entry = files.expand("sandbox://my-data/../d1/a.csv;zip:(p.zip)#note.txt")
    assert (plain.name, plain.full_name, plain.size) == ("d1/a.csv", f"{files.root}/d1/a.csv", 2)
    assert plain.modified.timestamp() == pytest.approx((root / "d1/a.csv").stat().st_mtime, abs=0.001)
    assert (entry.name, entry.size, entry.path) == ("zip:(p.zip)#note.txt", 1, None)


def test_text(root, files):
    put(root, {"bom": b"\xef\xbb\xbfa", "latin": b"\xe9"})
    assert (files.read_text("bom"), files.read_text("latin", "ISO-8859-1")) == ("a", "é")
    with pytest.raises(FourleafError, match="latin: it is not UTF-8"):
        files.read_text("latin")
    with pytest.raises(MissingFile):
        files.read_text("lost")


@pytest.mark.parametrize("format", ["gzip", "zip", "tar"])
def test_an_archive_cut_anywhere_is_an_error_and_never_less_data(root, files, format):
    entries = {"a": b"a" * 700, "b": b"b" * 700}
    whole = {"gzip": gzip.compress(b"a" * 700), "zip": zipped(entries), "tar": tarred(entries)[:3073]}[format]
    for length in range(0, len(whole), 64 if format == "tar" else 1):
        put(root, {"cut": whole[:length]})
        with pytest.raises(FourleafError, match="cannot unpack"):
            read(files, f"{format}:(cut)#*")


def test_each_name_of_a_file_in_a_tar_is_an_entry(root, files):
    put(root, {"a.csv": b"A"})
    (root / "b.csv").hardlink_to(root / "a.csv")
    with tarfile.open(root / "p.tar", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.add(root / name, name)
        assert archive.getmember("b.csv").islnk()
    assert read(files, "tar:(p.tar)#*.csv") == [b"A", b"A"]


@pytest.mark.parametrize("stored", ["ü".encode(), "u\N{COMBINING DIAERESIS}".encode(), "ü".encode("cp437")])
def test_names_in_a_zip_from_a_mac_or_windows_are_found_and_kept(root, files, stored):
    filler = "~" * len(stored)
    put(root, {"p.zip": zipped({f"m{filler}ller.csv": b"M"}).replace(f"m{filler}l".encode(), b"m" + stored + b"l")})
    assert read(files, "zip:(p.zip)#müller.csv") == [b"M"]
    write(files, "zip:(p.zip)#other.csv", b"O")
    names = unzipped((root / "p.zip").read_bytes())
    assert [unicodedata.normalize("NFC", name) for name in names] == ["müller.csv", "other.csv"]


def test_many_entries_open_their_archive_once(root, files, monkeypatch):
    put(root, {"p.zip": zipped({f"{number:03}": b"x" for number in range(200)})})
    opened, real = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda stream: opened.append(stream) or real(stream))
    assert (read(files, "zip:(p.zip)#*;zip:(p.zip)#007"), len(opened)) == ([b"x"] * 201, 1)


@pytest.mark.parametrize("url", ["gzip:(a.gz)", "zip:(a.zip)", "zip:(zip:(nested.zip)#*)#*"])
def test_expansion_past_the_limit_is_refused_until_it_is_raised(root, files, monkeypatch, url):
    monkeypatch.setattr(archives, "FREE_EXPANSION", 1 << 20)
    zeros, quarter = bytes(4 << 20), zipped({"a": bytes(1 << 20)})
    put(root, {"a.gz": gzip.compress(zeros), "a.zip": zipped({"a": zeros})})
    put(root, {"nested.zip": zipped(dict.fromkeys("abcd", quarter))})
    with pytest.raises(FourleafError, match="FOURLEAF_MAX_EXPANSION"):
        read(files, url)
    monkeypatch.setenv("FOURLEAF_MAX_EXPANSION", "1e6")
    assert b"".join(read(files, url)) == zeros


def test_remote_urls():
    assert parse("sftp:(proxy://p:q@gate:81)//me%40x:a@b%2F@[::1]:22/a%20b") == Remote(
        Server("sftp", "::1", 22, "me@x", "a@b/", Server("proxy", "gate", 81, "p", "q")), "/a b"
    )
    assert parse("s3://KEY:se/cr+et@host/bucket/a@b") == Remote(
        Server("s3", "host", None, "KEY", "se/cr+et"), "/bucket/a@b"
    )
    assert parse("http:(direct:)//host/a%20b?c=d").path == "/a%20b?c=d"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at ftp://me:hunter2@host/a now", "at ftp://***@host/a now"),
        ("ftp://me:hun ter/2@host", "ftp://***@host"),
        ("ftp://me@corp:hun@ter2@host/a", "ftp://***@host/a"),
        ("ftp://me:12345@host", "ftp://***@host"),
        ("https://TOKEN@host", "https://***@host"),
        ("zip:(s3:(proxy://a:b@gate:1)//K:s/e+c@host/b)#c", "zip:(s3:(proxy://***@gate:1)//***@host/b)#c"),
        (
            "https://host/a?page=1&X-Amz-Signature=abc&api_key=d",
            "https://host/a?page=1&X-Amz-Signature=***&api_key=***",
        ),
        ("jdbc:sqlserver://host;user=a;password=b", "jdbc:sqlserver://host;user=a;password=***"),
        ("http://host:80/a failed; mail a@b.org", "http://host:80/a failed; mail a@b.org"),
    ],
)
def test_redacted(text, expected):
    assert redacted(text) == expected


@pytest.mark.parametrize("url", ["ftp://me:hunter/2@host/a", "ftp://me:hunter;2@host/a", "ftp://me:hunter2/a"])
def test_a_malformed_url_is_not_quoted(files, url):
    with pytest.raises(FourleafError, match="%3B") as caught:
        files.expand(url)
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize("url", ["my out\\a.csv", "my%20out/a.csv", "gzip:(my out\\a.csv)"])
def test_a_writer_takes_a_path_as_a_reader_does(root, files, url):
    (root / "my out").mkdir()
    for _ in range(2):
        transaction = Transaction(files)
        transaction.open(url, append=True, make_dirs=True).write(b"1")
        assert transaction.commit() == ["my out/a.csv"]
    assert read(files, url) == [b"11"]
