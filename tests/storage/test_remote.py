import gzip
import socket
import ssl
import traceback
import urllib.request
from contextlib import ExitStack
from types import SimpleNamespace

import paramiko
import pytest
import trustme
from storage import servers
from storage.helpers import put, read, tree, write, zipped
from storage.servers import HOST, PASSWORD, USER
from support.graphs import GraphBuilder

from fourleaf.errors import FourleafError
from fourleaf.storage.commit import Transaction, recover
from fourleaf.storage.files import Files, MissingFile
from fourleaf.storage.remote import s3
from fourleaf.storage.remote.servers import Upload
from fourleaf.storage.urls import parse, redacted

LOGIN = f"{USER}:{PASSWORD}"
WITH_FOLDERS = ["http", "https", "ftp", "ftps", "sftp"]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("keys"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.pem")
    return SimpleNamespace(folder=folder, tls=tls, host=paramiko.ECDSAKey.generate(), user=paramiko.ECDSAKey.generate())


@pytest.fixture(scope="module")
def moto_port():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(HOST, 0, verbose=False)
    server.start()
    yield server.get_host_and_port()[1]
    server.stop()


@pytest.fixture
def served(tmp_path):
    (tmp_path / "served").mkdir()
    return tmp_path / "served"


def trust(root, port, key):
    put(root, {"ssh-keys/known_hosts": f"[{HOST}]:{port} {key.get_name()} {key.get_base64()}\n".encode()})


@pytest.fixture
def serve(request, root, served, keys, monkeypatch):
    """Starts a trusted server for a scheme, and gives the URL of its folder."""

    def start(scheme, **options):
        if scheme == "s3":
            port, bucket = request.getfixturevalue("moto_port"), served.parent.name.replace("_", "-").lower()
            urllib.request.urlopen(urllib.request.Request(f"http://{HOST}:{port}/{bucket}", method="PUT")).close()
            return f"s3://{LOGIN}/+x@{HOST}:{port}/{bucket}"
        server = {
            "http": lambda: servers.webdav(served),
            "https": lambda: servers.webdav(served, keys.tls),
            "ftp": lambda: servers.ftp(served, **options),
            "ftps": lambda: servers.ftp(served, keys.folder / "server.pem"),
            "sftp": lambda: servers.sftp(served, keys.host, keys.user, **options),
        }[scheme]()
        port = running.enter_context(server)
        trust(root, port, keys.host)
        return f"{scheme}://{LOGIN}@{HOST}:{port}"

    monkeypatch.setenv("SSL_CERT_FILE", str(keys.folder / "ca.pem"))
    monkeypatch.setenv("FOURLEAF_TIMEOUT", "20")
    with ExitStack() as running:
        yield start


def failure(files, url):
    with pytest.raises(FourleafError) as caught:
        read(files, url)
    shown = "".join(traceback.format_exception(caught.value))
    assert PASSWORD not in shown
    return str(caught.value)


@pytest.mark.parametrize("scheme", [*WITH_FOLDERS, "s3"])
def test_writing_appending_and_reading(files, serve, scheme):
    base = serve(scheme)
    contents = {"b [1] é.csv": b"old", "a.csv": b"1", "p.zip": zipped({"e": b"Z"}), "sub.csv/c": b"", "empty": b""}
    transaction = Transaction(files)
    for name, data in contents.items():
        transaction.open(f"{base}/in/{name}", make_dirs=True).write(data)
    assert transaction.commit()[1] == f"{scheme}://{base.partition('@')[2]}/in/a.csv"

    assert [transaction.size(f"{base}/in/{name}") for name in ("a.csv", "new.gz")] == [1, 0]
    transaction.open(f"{base}/in/b [1] é.csv").write(b"B")
    for url in (f"{base}/in/a.csv", f"gzip:({base}/in/new.gz)", f"zip:({base}/in/p.zip)#f"):
        transaction.open(url, append=True).write(b"2")
    transaction.commit()

    assert read(files, f"{base}/i*/*.csv;{base}/in/empty;{base}/none/*") == [b"12", b"B", b""]
    assert read(files, f"{base}/in/b%20[1]*é.csv") == [b"B"]
    assert read(files, f"zip:({base}/in/*.zip)#*") == [b"Z", b"2"]
    assert gzip.decompress(files.read_bytes(f"{base}/in/new.gz")) == b"2"
    with pytest.raises(MissingFile, match=r"lost\.csv"):
        read(files, f"{base}/in/lost.csv")


def test_an_ftp_path_starts_in_the_folder_of_the_login_or_after_a_second_slash_at_the_root(files, serve, served):
    put(served, {"in/a.csv": b"root", "home/etl/in/a.csv": b"home"})
    base = serve("ftp", home="/home/etl")
    assert read(files, f"{base}/in/a.csv;{base}/i*/*;{base}/%2Fin/a.csv;{base}//i*/*") == [b"home"] * 2 + [b"root"] * 2
    transaction = Transaction(files)
    for path in ("/out/b", "/%2Fout/c"):
        transaction.open(base + path, make_dirs=True).write(b"new")
    transaction.commit()
    assert [(served / path).read_bytes() for path in ("home/etl/out/b", "out/c")] == [b"new", b"new"]


class Refusing:
    def commit(self):
        raise FourleafError("refused")

    def rollback(self):
        pass


@pytest.mark.parametrize("scheme", ["http", "ftp", "sftp", "s3"])
def test_a_failed_phase_leaves_the_server_as_it_was(files, serve, served, scheme):
    base = serve(scheme)
    write(files, f"{base}/a", b"old")
    before, transaction = tree(served), Transaction(files)
    transaction.open(f"{base}/a").write(b"new")
    transaction.open(f"{base}/{'' if scheme == 'http' else 'made/'}b", make_dirs=True).write(b"new")
    transaction.enlist(Refusing())
    with pytest.raises(FourleafError, match="refused"):
        transaction.commit()
    assert (read(files, f"{base}/*"), tree(served)) == ([b"old"], before)


def test_the_upload_of_a_killed_run_is_deleted_and_its_journal_holds_no_password(root, serve, served, monkeypatch):
    base, left = serve("ftp"), {}

    def snapshot(upload):
        left.update(project=tree(root), server=tree(served))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Upload, "commit", snapshot)
        write(Files(root), f"{base}/a", b"new")
    put(root, {name: data for name, data in left["project"].items() if data})
    put(served, left["server"])
    assert list(left["server"].values()) == [b"new"] and PASSWORD not in str(left)
    files = Files(root)
    assert "in doubt" in recover(files)[0]
    write(files, f"{base}/a", b"again")
    assert tree(served) == {"a": b"again"}


def test_a_broken_link_on_an_sftp_server_hides_no_other_file(files, serve, served):
    put(served, {"a.csv": b"A"})
    (served / "latest").symlink_to("gone")
    assert read(files, f"{serve('sftp')}/*.csv") == [b"A"]


@pytest.mark.parametrize("posix_rename", [True, False])
def test_sftp_replaces_a_file_and_keeps_its_permissions(files, serve, served, posix_rename):
    put(served, {"a": b"old"})
    (served / "a").chmod(0o640)
    write(files, f"{serve('sftp', posix_rename=posix_rename)}/a", b"new")
    assert (tree(served), (served / "a").stat().st_mode & 0o777) == ({"a": b"new"}, 0o640)


@pytest.mark.parametrize("scheme", ["http", "ftp", "sftp"])
def test_a_wrong_password_is_not_shown(files, serve, scheme):
    message = failure(files, serve(scheme).replace(PASSWORD, PASSWORD + "x") + "/a?token=" + PASSWORD)
    assert "401" in message or "Authentication failed" in message


@pytest.mark.parametrize("scheme", ["https", "ftps"])
def test_certificates_are_verified(files, serve, monkeypatch, scheme):
    url = f"{serve(scheme)}/a"
    assert "mismatch" in failure(files, url.replace(HOST, "localhost"))
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "SSL_CERT_FILE" in failure(files, url)


def test_host_keys_are_verified_and_the_error_says_how_to_trust_one(root, files, serve, served, keys):
    put(served, {"a": b"A"})
    url = f"{serve('sftp')}/a"
    trust(root, parse(url).server.port, keys.user)
    assert "does not match" in failure(files, url)
    (root / "ssh-keys/known_hosts").unlink()
    (root / "ssh-keys/known_hosts").write_text(failure(files, url).partition("in the project: ")[2])
    keys.user.write_private_key_file(str(root / "ssh-keys/mine.key"))
    assert read(files, url.replace(LOGIN, USER)) == [b"A"]


@pytest.mark.parametrize("scheme", [*WITH_FOLDERS, "s3"])
def test_through_a_proxy(files, serve, scheme):
    url, reached = f"{serve(scheme)}/a", []
    with servers.proxy(reached) as port:
        proxied = url.replace("://", f":(proxy://{LOGIN}@{HOST}:{port})//")
        write(files, proxied, b"A")
        assert read(files, proxied) == [b"A"]
        assert "407" in failure(files, url.replace("://", f":(proxy://{USER}:wrong@{HOST}:{port})//"))
    assert parse(url).server.port in reached
    assert len(set(reached)) > 1 or "ftp" not in scheme[:3]  # FTP's data connections go through it too


def test_through_a_socks_proxy_or_that_of_the_environment(files, serve, served, monkeypatch):
    put(served, {"a": b"A"})
    url, reached = f"{serve('http')}/a", []
    with servers.socks_proxy(reached) as socks, servers.proxy(reached) as port:
        monkeypatch.setenv("http_proxy", f"http://{LOGIN}@{HOST}:{port}")
        assert (read(files, url.replace("://", ":(direct:)//")), len(reached)) == ([b"A"], 0)
        assert (read(files, url), len(reached)) == ([b"A"], 1)
        assert (read(files, url.replace("://", f":(proxysocks://{HOST}:{socks})//")), len(reached)) == ([b"A"], 2)


@pytest.mark.parametrize("scheme", ["http", "ftp", "sftp"])
def test_a_silent_server_times_out(files, monkeypatch, scheme):
    monkeypatch.setenv("FOURLEAF_TIMEOUT", "0.1")
    with socket.create_server((HOST, 0)) as silent:
        assert "FOURLEAF_TIMEOUT" in failure(files, f"{scheme}://{LOGIN}@{HOST}:{silent.getsockname()[1]}/a")


def test_redirects_and_broken_transfers(files):
    class Handler(servers.Web):
        def do_GET(self):
            if self.path == "/cut":
                return self.reply(200, b"half", **{"Content-Length": 8})
            if self.path == "/echo":
                return self.reply(200, str(self.headers["Authorization"]).encode())
            targets = {"/here": "/echo", "/there": f"http://{HOST}:{other}/echo", "/loop": "/loop", "/file": "file:/a"}
            return self.reply(302, Location=targets[self.path])

    with servers.serving(Handler) as port, servers.serving(Handler) as other:
        base = f"http://{LOGIN}@{HOST}:{port}"
        assert read(files, f"{base}/here;{base}/there") == [servers.BASIC.encode(), b"None"]
        assert "4 bytes before the end" in failure(files, f"{base}/cut")
        assert "more than 10 times" in failure(files, f"{base}/loop")
        assert "not http" in failure(files, f"{base}/file")


def test_headers_go_to_their_own_server_only_and_are_never_shown(files):
    seen = []

    class Handler(servers.Web):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append((self.command, self.headers["X-Key"], self.headers.get_all("User-Agent")))
            if self.path == "/refused":
                self.send_response(403, f"{self.headers['X-Key']} is wrong")
                return self.end_headers()
            return self.reply(302, Location=f"http://{HOST}:{other}/") if self.path == "/away" else self.reply(200)

        do_GET = do_PUT = answer

    with servers.serving(Handler) as port, servers.serving(Handler) as other:
        base = f"http:(direct:)(header:X-Key=s3cret;(a)b/c%25)(header:user-agent=our job)//{HOST}:{port}"
        read(files, f"{base}/away")
        assert write(files, f"{base}/new", b"data") == [f"http://{HOST}:{port}/new"]
        ours = ("s3cret;(a)b/c%", ["our job"])
        assert seen == [("GET", *ours), ("GET", None, ["fourleaf"]), ("PUT", *ours)]
        assert "403 *** is wrong" in failure(files, f"{base}/refused")
    assert redacted(base) == f"http:(direct:)(header:X-Key=***)(header:user-agent=***)//{HOST}:{port}"
    assert "s3cret" not in repr(parse(f"zip:({base}/a.zip)#a"))


@pytest.mark.parametrize(
    "start",
    ["http:(header:s3cret)", "http:(header:A=s3cret%0AB: c)", "http:(header:A=s3cret\n)", "ftp:(header:A=s3cret)"],
)
def test_a_header_that_is_not_valid(start):
    with pytest.raises(FourleafError, match="header") as refusal:
        parse(url := f"{start}//{HOST}/a")
    assert "s3cret" not in str(refusal.value) + redacted(url)


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("s3.amazonaws.com", {"region_name": None}),
        ("s3.eu-central-1.amazonaws.com", {"region_name": "eu-central-1"}),
        ("store.example:9000", {"endpoint_url": "https://store.example:9000"}),
        ("plain.example:9000", {"endpoint_url": "http://plain.example:9000"}),
    ],
)
def test_the_endpoint_that_an_s3_url_means(monkeypatch, host, expected):
    """This only works out the options: it connects to nothing."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://plain.example:9000")
    assert s3.connection_options(parse(f"s3://key:secret@{host}/bucket/a").server)["client_kwargs"] == expected


@pytest.mark.parametrize("scheme", ["http", "ftp", "sftp", "s3"])
def test_file_operations_work_on_every_server(serve, root, scheme):
    url = serve(scheme)
    put(root, {"in/a b.txt": b"a", "in/deep/c.txt": b"c"})
    graph = GraphBuilder(root)
    graph.node("UP", "COPY_FILES", 0, sourceURL="in", targetURL=f"{url}/x/first", recursive=True, makeParentDirs=True)
    graph.node("RENAME", "MOVE_FILES", 1, sourceURL=f"{url}/x/first", targetURL=f"{url}/x/second")
    graph.node("LIST", "LIST_FILES", 2, fileURL=f"{url}/x", recursive=True)
    graph.node("DOWN", "MOVE_FILES", 3, sourceURL=f"{url}/x/second/*.txt", targetURL="back/", makeParentDirs=True)
    graph.node("DELETE", "DELETE_FILES", 4, fileURL=f"{url}/x", recursive=True)
    graph.node("LEFT", "LIST_FILES", 5, fileURL=f"{url}/")
    for node in ("LIST", "LEFT"):
        graph.capture(node, graph.record("name"))
    result = graph.run()
    assert (result.lines("LIST"), result.lines("LEFT")) == (["second", "a b.txt", "deep", "c.txt"], [])
    assert (root / "back" / "a b.txt").read_bytes() == b"a"


@pytest.mark.parametrize("scheme", ["http", "ftp", "sftp", "s3"])
def test_appended_records_start_on_a_new_line_in_the_same_charset(files, serve, root, scheme):
    def appending(url):
        graph = GraphBuilder(root)
        graph.node("WRITE", "FLAT_FILE_WRITER", fileURL=url, append=True)
        graph.feed("WRITE", graph.record("id name"), ["2|b"])
        return graph

    base = serve(scheme)
    transaction = Transaction(files)
    transaction.open(f"{base}/open").write(b"1|a\n" * 100_000 + b"1|a")
    transaction.open(f"{base}/wide").write("1|a\n".encode("utf-16"))
    transaction.commit()
    appending(f"{base}/open").run()
    assert files.read_bytes(f"{base}/open") == b"1|a\n" * 100_001 + b"2|b\n"
    error = str(appending(f"{base}/wide").failure())
    assert ("its text is in UTF-16" in error, PASSWORD in error) == (True, False)
