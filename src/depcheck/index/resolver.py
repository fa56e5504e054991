"""Resolution by uv, against a small index on loopback that answers from the catalogue.

uv thus makes no request of its own, sees no credential, builds nothing, and can be offered what no index holds:
installed distributions, sdists' static metadata, and stand-ins for packages that cannot be had.
"""

from __future__ import annotations

import json
import re
import secrets
import socketserver
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import quote, unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from depcheck.errors import CannotCheck
from depcheck.index.catalogue import Catalogue, Metadata
from depcheck.index.releases import Release
from depcheck.index.remote_file import Unavailable
from depcheck.index.uv import run_uv, scratch_folder
from depcheck.index.wanted import applies
from depcheck.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Problem:
    requirements: Sequence[Requirement]
    constraints: Sequence[Requirement] = ()
    overrides: Sequence[Requirement] = ()
    settled: Mapping[str, Release] = field(default_factory=dict)  # projects with just one candidate
    installed: Mapping[str, Metadata] = field(default_factory=dict)  # kept wherever they satisfy
    ignored: Collection[str] = ()  # projects whose version is not known, so that no range on them can be judged


@dataclass(frozen=True)
class Solution:
    versions: Mapping[str, str]
    by_url: Mapping[str, str]  # projects that a package requires from a URL, each with that package


def resolve(problem: Problem, catalogue: Catalogue, progress: Progress) -> Solution:
    offers = _Offers(problem, catalogue, progress)
    with scratch_folder() as folder, _serving(offers) as url:
        _write(folder, "wanted.txt", (one for one in problem.requirements if one.name not in problem.ignored))
        _write(folder, "constraints.txt", problem.constraints)
        _write(folder, "overrides.txt", problem.overrides)
        # uv keeps the versions in an existing output file wherever it can.
        _write(folder, "solution.txt", (f"{name}=={one.version}" for name, one in problem.installed.items()))
        arguments = ["pip", "compile", "wanted.txt", "-c", "constraints.txt", "-o", "solution.txt", "--no-build"]
        arguments += ["--no-header", "--no-annotate", "--default-index", url]
        arguments += ["--python-version", catalogue.platform.python_version]
        arguments += ["--overrides", "overrides.txt"] * bool(problem.overrides)
        arguments += ["--prerelease", "allow"] * catalogue.sources.prereleases
        result = run_uv(arguments, folder)
    if result.returncode:
        raise offers.failures[0] if offers.failures else CannotCheck(_explanation(result.stderr, url, offers))
    versions = dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", result.stdout))
    by_url = {name: requirer for (requirer, version), name in offers.by_url if versions.get(requirer) == version}
    return Solution(versions, by_url)


class _Offers:
    """Markers and tags are settled here, so that uv needs to know nothing of the target's platform."""

    def __init__(self, problem: Problem, catalogue: Catalogue, progress: Progress) -> None:
        self.failures: list[Exception] = []
        self.by_url: list[tuple[tuple[str, str], str]] = []
        self.left_out: dict[str, list[Release]] = {}
        self._problem = problem
        self._catalogue = catalogue
        self._progress = progress

    def page(self, name: str) -> bytes:
        settled = self._problem.settled.get(name)
        releases = [settled] if settled else self._catalogue.releases(name)
        self.left_out[name] = [release for release in releases if release.file is None and not settled]
        yanked = {release.number: release.is_yanked for release in releases if release.file or settled}
        if not settled and (installed := self._problem.installed.get(name)):
            yanked[Version(installed.version)] = False
        self._progress("Resolving", len(self.left_out), None)
        filenames = {f"{name.replace('-', '_')}-{version}-py3-none-any.whl": gone for version, gone in yanked.items()}
        files = [
            {"filename": filename, "url": quote(filename), "hashes": {}, "yanked": gone, "core-metadata": True}
            for filename, gone in filenames.items()
        ]
        return json.dumps({"meta": {"api-version": "1.0"}, "name": name, "files": files}).encode()

    def metadata(self, name: str, version: str) -> bytes:
        metadata = self._metadata(name, version)
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        if not self._catalogue.platform.meets(metadata.requires_python) and name not in self._problem.installed:
            lines.append(f"Requires-Python: {metadata.requires_python}")
        extras = sorted({canonicalize_name(extra) for extra in metadata.extras if re.fullmatch(r"\w[\w.-]*", extra)})
        lines += [f"Provides-Extra: {extra}" for extra in extras]
        for requirement in metadata.requirements:
            needed = canonicalize_name(requirement.name)
            is_always = applies(requirement.marker, self._catalogue.platform)
            if requirement.url and needed not in self._problem.settled:
                self.by_url += [((name, version), needed)] * is_always
            elif needed not in self._problem.ignored:
                plain = f"Requires-Dist: {needed}[{','.join(requirement.extras)}]{requirement.specifier}"
                lines += (
                    [plain]
                    if is_always
                    else [
                        f'{plain} ; extra == "{extra}"'
                        for extra in extras
                        if applies(requirement.marker, self._catalogue.platform, extra)
                    ]
                )
        return "\n".join(lines).encode()

    def _metadata(self, name: str, version: str) -> Metadata:
        release = self._problem.settled.get(name)
        installed = self._problem.installed.get(name)
        if release is None and installed and Version(installed.version) == Version(version):
            return installed
        try:
            release = release or self._catalogue.release(name, version)
            return self._catalogue.metadata(release) if release else Metadata(name, version)
        except Unavailable:  # it is listed as unchecked when its turn comes to be read
            return Metadata(name, version)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def handle_error(self, request: object, client_address: object) -> None:
        """uv drops the connections of prefetches that it no longer needs."""


@contextmanager
def _serving(offers: _Offers) -> Iterator[str]:
    token = secrets.token_hex(16)  # other users of this machine must not read a private index through us

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked = re.fullmatch(
                rf"/{token}/([\w-]+)/(?:[^-]+-([^-]+)-py3-none-any\.whl\.metadata)?", unquote(self.path)
            )
            status, body = 404, b""
            try:
                if asked:
                    status, body = 200, offers.metadata(asked[1], asked[2]) if asked[2] else offers.page(asked[1])
            except Exception as problem:  # raised again in the caller's thread
                offers.failures.append(problem)
                status = 400
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = _Server(("127.0.0.1", 0), Handler)
    except OSError as problem:
        raise CannotCheck(f"resolving needs a port on loopback ({problem.strerror}); try --no-deps") from problem
    with server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/{token}"
        finally:
            server.shutdown()
            thread.join()


def _write(folder: str, name: str, lines: Iterable[object]) -> None:
    try:
        Path(folder, name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    except OSError as problem:
        raise CannotCheck(f"cannot write to the temporary folder: {problem.strerror}") from problem


def _explanation(output: str, url: str, offers: _Offers) -> str:
    lines = [line.strip(" \u00d7╰─▶│") for line in output.replace(url, "the index").splitlines()]
    said = " ".join(line for line in lines if line and not line.startswith(("warning:", "hint:")))
    reason = re.sub(r"^.*?No solution found when resolving dependencies:?\s*(cause:)?\s*", "", said)
    named = dict(re.findall(r"([\w.-]+)(?:\[[^\]]*\])?((?:[<>=!~]=?[\w.*+!]*\w\*?,?)*)", reason)[::-1])
    notes = [
        f"{release} {release.obstacle}."
        for name, releases in offers.left_out.items()
        if name in named
        for release in [
            one for one in releases if Requirement(name + named[name].strip(",")).specifier.contains(one.number)
        ][-1:]
    ]
    hint = "To check the pins as they are, without their dependencies, try --no-deps."
    return "\n".join([f"the requirements cannot be resolved: {reason}", *notes[:5], hint])
