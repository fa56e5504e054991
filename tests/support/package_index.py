"""A real simple index on loopback, with wheels and sdists written in memory.

index.add("lib 2.0", {"lib.py": "new = 1"}, requires=["other>=1"])
depcheck("scan", "-r", file, "--index-url", index.url)
"""

import base64
import hashlib
import html
import io
import json
import os
import re
import tarfile
import textwrap
import threading
import zipfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote


def wheel(label, files, *, requires=(), metadata=(), tag="py3-none-any"):
    """The file name and the bytes of a wheel."""
    project, version = label.split()
    stem = f"{re.sub(r'[-_.]+', '_', project)}-{version}"
    extras = sorted({extra for line in requires for extra in re.findall(r"""extra\s*==\s*['"]([^'"]+)""", line)})
    headers = ["Metadata-Version: 2.1", f"Name: {project}", f"Version: {version}", *metadata]
    headers += [*(f"Provides-Extra: {extra}" for extra in extras), *(f"Requires-Dist: {line}" for line in requires)]
    contents = {path: _bytes(content) for path, content in files.items()}
    contents[f"{stem}.dist-info/METADATA"] = _bytes("\n".join(headers) + "\n")
    contents[f"{stem}.dist-info/WHEEL"] = _bytes(f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
    rows = "".join(f"{path},{_record_digest(data)},{len(data)}\n" for path, data in contents.items())
    contents[f"{stem}.dist-info/RECORD"] = _bytes(f"{rows}{stem}.dist-info/RECORD,,\n")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in contents.items():
            archive.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED, 1)
    return f"{stem}-{tag}.whl", buffer.getvalue()


def sdist(label, files):
    stem = label.replace(" ", "-")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(f"{stem}/{path}")
            member.size = len(_bytes(content))
            archive.addfile(member, io.BytesIO(_bytes(content)))
    return f"{stem}.tar.gz", buffer.getvalue()


@dataclass
class Served:
    project: str
    data: bytes
    yanked: bool = False
    requires_python: str | None = None
    sha256: str | None = None


@dataclass
class Seen:
    path: str
    headers: dict
    sent: int = 0


@dataclass
class PackageIndex:
    """Change the fields to change how it answers."""

    address: str = ""
    files: dict = field(default_factory=dict)
    seen: list = field(default_factory=list)
    as_json: bool = True
    ranges: bool = True
    metadata_files: bool = False
    hashes: bool = True
    login: str | None = None  # "user:password"
    files_at: str = ""  # another server that the links point to
    interfere: object = None  # called with the handler; a true result means that it has answered

    @property
    def url(self):
        return f"{self.address}/simple"

    def add(self, label, files, *, yanked=False, requires_python=None, **options):
        return self.put(
            label.split()[0], *wheel(label, files, **options), yanked=yanked, requires_python=requires_python
        )

    def put(self, project, filename, data, **options):
        self.files[filename] = Served(re.sub(r"[-_.]+", "-", project).lower(), data, **options)
        return filename

    def digest(self, filename):
        return self.files[filename].sha256 or hashlib.sha256(self.files[filename].data).hexdigest()

    @property
    def downloads(self):
        return [seen for seen in self.seen if seen.path.startswith("/files/")]

    def page(self, project):
        listed = {name: served for name, served in self.files.items() if served.project == project}
        links = [
            {
                "filename": name,
                "url": f"{self.files_at or '../..'}/files/{quote(name)}",
                "hashes": {"sha256": self.digest(name)} if self.hashes else {},
                "size": len(served.data),
                "yanked": served.yanked,
                "requires-python": served.requires_python,
                "core-metadata": self.metadata_files and name.endswith(".whl"),
            }
            for name, served in listed.items()
        ]
        if not links:
            return 404, "text/plain", b"no such project"
        if self.as_json:
            page = {"meta": {"api-version": "1.1"}, "name": project, "files": links}
            return 200, "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()
        return 200, "text/html", "\n".join(map(_anchor, links)).encode()


def _anchor(link):
    fragment = "".join(f"#sha256={digest}" for digest in link["hashes"].values())
    attributes = " data-yanked" * link["yanked"] + ' data-core-metadata="true"' * link["core-metadata"]
    if link["requires-python"]:
        attributes += f' data-requires-python="{html.escape(link["requires-python"])}"'
    return f'<a href="{link["url"]}{fragment}"{attributes}>{link["filename"]}</a><br>'


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        index = self.server.index
        self.seen = Seen(unquote(self.path), dict(self.headers))
        index.seen.append(self.seen)
        if index.interfere and index.interfere(self):
            return
        if index.login and self.headers["Authorization"] != "Basic " + base64.b64encode(index.login.encode()).decode():
            self.reply(401)
        elif page := re.search(r"/simple/([^/]+)/(\?.*)?$", self.seen.path):
            status, kind, body = index.page(page[1])
            self.reply(status, body, {"Content-Type": kind})
        else:
            self._file(index, self.seen.path.rpartition("/files/")[2])

    def _file(self, index, name):
        served = index.files.get(name.removesuffix(".metadata"))
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if served is None or (name.endswith(".metadata") and not index.metadata_files):
            self.reply(404)
        elif name.endswith(".metadata"):
            with zipfile.ZipFile(io.BytesIO(served.data)) as archive:
                self.reply(200, archive.read(next(path for path in archive.namelist() if path.endswith("/METADATA"))))
        elif asked and index.ranges:
            start, end = int(asked[1]), min(int(asked[2]) + 1, len(served.data))
            self.reply(206, served.data[start:end], {"Content-Range": f"bytes {start}-{end - 1}/{len(served.data)}"})
        else:
            self.reply(200, served.data)

    def reply(self, status, body=b"", headers=None):
        self.seen.sent = len(body)
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        return True

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.handle_error = lambda *arguments: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.index = PackageIndex(f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server.index
        finally:
            server.shutdown()


def use_only(index, monkeypatch, folder):
    """Hide this machine's pip and uv settings, and make `index` the one that is configured."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("NETRC", str(folder / "netrc"))
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    monkeypatch.setenv("PIP_RETRIES", "1")


def _bytes(content):
    return content if isinstance(content, bytes) else textwrap.dedent(content).encode()


def _record_digest(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
