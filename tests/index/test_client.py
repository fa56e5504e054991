"""The index client against real servers on loopback."""

import base64
import io
import os
import random
import ssl
import subprocess
import threading
from shutil import which

import pytest
from support.package_index import serving

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.index.configuration import Connection
from depcheck.index.http import Client

BINARY = random.Random(0).randbytes(2_000_000)
FILES = {"lib/__init__.py": "first = 1", "lib/_native.so": BINARY, "lib/zeta.py": "last = 1"}


@pytest.mark.parametrize("as_json", [True, False])
@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("metadata_files", [True, False])
def test_every_kind_of_index_gives_the_same_environment(index, opened, read, as_json, ranges, metadata_files):
    index.as_json, index.ranges, index.metadata_files = as_json, ranges, metadata_files
    index.add("app 1.0", {"app.py": ""}, requires=["lib"])
    index.add("lib 1.0", FILES)
    index.add("lib 2.0", FILES, yanked=True)
    index.add("lib 3.0", FILES, requires_python=">=3.13")
    environment = opened("app")
    assert environment.installed["lib"].version == "1.0"
    assert (read(environment, "lib/__init__.py"), read(environment, "lib/zeta.py")) == (b"first = 1", b"last = 1")
    moved = sum(seen.sent for seen in index.downloads)
    assert moved < len(BINARY) / 5 if ranges else len(BINARY) < moved < 1.1 * len(BINARY)


def test_binaries_are_listed_and_come_only_when_asked_for(index, opened, read):
    index.add("lib 1.0", FILES)
    without = opened("lib", no_deps=True)
    assert without.tree.info(f"{without.site_folders[0]}/lib/_native.so").size == len(BINARY)
    assert "--fetch-native" in without.unchecked[0].reason
    with pytest.raises(OSError, match="not fetched"):
        read(without, "lib/_native.so")
    whole = opened("lib", no_deps=True, fetch_native=True)
    assert (read(whole, "lib/_native.so"), whole.unchecked, whole.has_binaries) == (BINARY, (), True)
    assert read(opened("lib", no_deps=True, fetch_native=True, offline=True), "lib/_native.so") == BINARY


def test_neighbouring_sources_share_a_request(index, opened):
    index.add("lib 1.0", {**{f"lib/m{number}.py": "x = 1" for number in range(300)}, "lib/z.so": BINARY})
    opened("lib", no_deps=True)
    assert len(index.downloads) == 2


@pytest.mark.parametrize("as_json", [True, False])
def test_a_server_may_send_less_of_a_range_than_was_asked_for(index, opened, read, as_json):
    def halve(handler):
        if asked := handler.headers["Range"]:
            start, end = map(int, asked[6:].split("-"))
            handler.headers.replace_header("Range", f"bytes={start}-{min(end, start + 50_000)}")

    index.add("lib 1.0", {**FILES, "lib/big.py": BINARY[:200_000]})
    index.interfere, index.as_json = halve, as_json
    assert read(opened("lib", no_deps=True), "lib/big.py") == BINARY[:200_000]


@pytest.mark.parametrize(
    ("status", "headers"), [(416, {}), (501, {}), (206, {}), (206, {"Content-Range": "bytes 7-9/10"})]
)
def test_a_range_that_is_refused_or_garbled_leads_to_a_whole_download(index, opened, read, status, headers):
    index.add("lib 1.0", FILES)
    index.interfere = lambda handler: handler.headers["Range"] and handler.reply(status, b"abc", headers)
    assert read(opened("lib", no_deps=True), "lib/zeta.py") == b"last = 1"


def cut(handler):
    handler.close_connection = True
    return handler.reply(200, b"half", {"Content-Length": 1000})


def drop(handler):
    handler.close_connection = True
    return True


TROUBLES = {
    "429": lambda handler: handler.reply(429, headers={"Retry-After": "0"}),
    "503": lambda handler: handler.reply(503),
    "cut short": cut,
    "connection failed": drop,
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_passing_trouble_is_retried(index, pins, trouble):
    index.add("lib 1.0", {"lib.py": ""})
    index.interfere = lambda handler: len(index.seen) % 2 and TROUBLES[trouble](handler)
    assert pins("lib", no_deps=True) == {"lib": "1.0"}
    assert len(index.seen) == 4


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("where", ["/simple/lib", "/files/lib"])
def test_lasting_trouble_is_never_a_result(index, opened, trouble, where, monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "0")
    index.add("app 1.0", {"app.py": ""}, requires=["lib"])
    index.add("lib 1.0", {"lib.py": ""})
    index.interfere = lambda handler: handler.path.startswith(where) and TROUBLES[trouble](handler)
    with pytest.raises(CannotCheck, match=f"cannot reach 127.0.0.1.*{trouble}"):
        opened("app")


def test_a_silent_server_times_out(index, opened, monkeypatch):
    monkeypatch.setenv("PIP_TIMEOUT", "0.1")
    released = threading.Event()
    index.interfere = lambda handler: released.wait(10)
    with pytest.raises(CannotCheck, match=r"no answer in 0\.1 s"):
        opened("lib", no_deps=True)
    released.set()


@pytest.mark.parametrize(
    ("body", "headers", "message"),
    [
        (b"{", {"Content-Type": "application/json"}, "is not valid"),
        (b"[" * 100_000, {"Content-Type": "application/json"}, "is not valid"),
        (b'{"meta": {"api-version": "2.0"}, "files": []}', {"Content-Type": "application/json"}, "version '2.0'"),
        (b'<meta name="pypi:repository-version" content="2.0">', {"Content-Type": "text/html"}, "version '2.0'"),
        (b"\x89PNG", {"Content-Type": "image/png"}, "has the type"),
        (b"<p>Log in to the network", {"Content-Type": "text/html"}, "none of the requirements can be read"),
        (b"", {"Content-Length": 10**12}, "over the limit"),
        (b"x" * 300_000, {"Content-Length": None}, "over the limit"),
    ],
    ids=range(8),
)
def test_a_bad_page_is_refused(index, opened, monkeypatch, body, headers, message):
    monkeypatch.setattr(limits, "INDEX_PAGE_BYTES", 200_000)
    index.interfere = lambda handler: handler.reply(200, body, headers)
    with pytest.raises(CannotCheck, match=message):
        opened("lib", no_deps=True)


def test_a_remote_page_cannot_point_at_local_files(index, opened, tmp_path):
    name = index.add("lib 1.0", {"lib.py": ""})
    (tmp_path / name).write_bytes(index.files[name].data)
    index.interfere = lambda handler: handler.reply(200, f'<a href="{(tmp_path / name).as_uri()}">x</a>'.encode())
    with pytest.raises(CannotCheck, match="not on the index"):
        opened("lib", no_deps=True)


def test_a_redirect_loop_ends(index, opened):
    index.interfere = lambda handler: handler.reply(302, headers={"Location": handler.path})
    with pytest.raises(CannotCheck, match="redirects more than"):
        opened("lib", no_deps=True)


@pytest.mark.parametrize("route", ["link", "redirect"])
def test_credentials_reach_their_own_host_and_nothing_else(index, opened, tmp_path, monkeypatch, route):
    monkeypatch.setenv("TOKEN", "s3cr%40t")
    index.login = "me:s3cr@t"
    index.add("lib 1.0", FILES)
    with serving() as storage:
        storage.files = index.files
        if route == "link":
            index.files_at = storage.address
        else:
            index.interfere = lambda handler: (
                "/files/" in handler.path and handler.reply(302, headers={"Location": storage.address + handler.path})
            )
        environment = opened(f"-i {index.url.replace('://', '://me:${TOKEN}@')}\nlib")
    assert environment.installed["lib"].unreadable is None
    assert storage.downloads
    assert not any("Authorization" in seen.headers for seen in storage.seen)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file())
    assert b"lib/zeta.py" in stored
    assert b"s3cr" not in stored
    assert base64.b64encode(b"me:s3cr@t") not in stored


def test_wrong_credentials_are_named_and_not_shown(index, opened):
    index.login = "me:right"
    with pytest.raises(CannotCheck, match=r"401.*credentials") as refusal:
        opened("lib", index_url=index.url.replace("://", "://me:wr0ng@"))
    assert "wr0ng" not in str(refusal.value)


def test_netrc(index, pins, tmp_path):
    index.login = "me:pw"
    index.add("lib 1.0", {"lib.py": ""})
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password pw\n")
    assert pins("lib", no_deps=True) == {"lib": "1.0"}


@pytest.mark.parametrize("variable", ["PIP_PROXY", "http_proxy"])
def test_a_proxy_carries_the_requests(index, pins, monkeypatch, variable):
    with serving() as proxy:
        proxy.add("lib 1.0", {"lib.py": ""})
        monkeypatch.setenv(variable, proxy.address)
        assert pins("lib") == {"lib": "1.0"}
    assert not index.seen
    assert all(seen.path.startswith(index.address) for seen in proxy.seen)


@pytest.fixture
def secure(tmp_path):
    """An index over TLS, and the file of its certificate, which names only 127.0.0.1."""
    if not which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=index -days 2 -addext"
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serving(context) as served:
        served.add("lib 1.0", {"lib.py": ""})
        yield served, os.fspath(certificate)


def status(client, index, host="127.0.0.1"):
    return client.get(f"{index.url}/lib/".replace("127.0.0.1", host), {}, io.BytesIO(), 10_000).status


def test_certificates(index, secure, pins, monkeypatch):
    served, certificate = secure
    with pytest.raises(CannotCheck, match="certificate"):
        pins("lib", no_deps=True, index_url=served.url)
    assert pins("--trusted-host 127.0.0.1\nlib", no_deps=True, index_url=served.url) == {"lib": "1.0"}
    monkeypatch.setenv("PIP_CERT", certificate)
    assert pins("lib", no_deps=True, index_url=served.url) == {"lib": "1.0"}


def test_a_trusted_host_spares_no_other_its_check(index, secure):
    client = Client(Connection(), (), ["localhost"])
    for _ in range(2):
        assert status(client, secure[0], "localhost") == 200
        with pytest.raises(CannotCheck, match="certificate"):
            status(client, secure[0])


def test_certificates_load_once_and_each_host_s_name_is_compared(index, secure, monkeypatch):
    loads, load = [], ssl.SSLContext.load_verify_locations
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *given: loads.append(given) or load(*given))
    client = Client(Connection(certificates=secure[1]), (), ())
    assert status(client, secure[0]) == 200
    with pytest.raises(CannotCheck, match="certificate"):
        status(client, secure[0], "localhost")
    assert len(loads) == 1


@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")  # requests does not verify such a proxy
def test_a_plain_index_behind_a_secure_proxy(index, secure):
    proxy, certificate = secure
    assert status(Client(Connection(proxy=proxy.address, certificates=certificate), (), ()), index) == 200
    assert not index.seen
