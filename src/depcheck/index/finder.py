"""Every file that the configured indexes hold for a project."""

from __future__ import annotations

import io
import os
import threading
from pathlib import Path

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.index import addresses
from depcheck.index.configuration import Sources
from depcheck.index.download_cache import DownloadCache
from depcheck.index.http import Client, TooLarge
from depcheck.index.pages import ACCEPT, IndexFile, file_at, parse_page
from depcheck.index.uv import default_index


class _Forbidden(CannotCheck):
    """Also what an index in a storage bucket answers for a project that it lacks."""


class FileFinder:
    def __init__(self, sources: Sources, client: Client, cache: DownloadCache, *, offline: bool) -> None:
        self._sources = sources
        self._client = client
        self._cache = cache
        self._offline = offline
        self._lock = threading.Lock()
        self._main = sources.index_url
        self._linked: list[IndexFile] | None = None

    def files(self, project: str) -> list[IndexFile]:
        """Those of `--find-links` may belong to any project."""
        sources = self._sources
        if tied := sources.project_urls.get(project):
            return self._project_page(tied, project)
        linked = self._linked_files()
        if sources.no_index:
            return linked
        for index in sources.first_urls:
            if found := self._optional_page(index, project):
                return linked + found
        extra = [file for index in sources.extra_urls for file in self._optional_page(index, project)]
        main = self._optional_page if extra else self._project_page
        return linked + main(self._main_index(), project) + extra

    def _main_index(self) -> str:
        with self._lock:
            self._main = self._main or default_index()
            return self._main

    def _optional_page(self, index: str, project: str) -> list[IndexFile]:
        try:
            return self._project_page(index, project)
        except _Forbidden:
            return []

    def _project_page(self, index: str, project: str) -> list[IndexFile]:
        if addresses.is_local(index) and index == self._main and not os.path.isdir(addresses.local_path(index)):
            raise CannotCheck(f"the index {addresses.shown_path(index)} is neither a URL nor a folder")
        address, mark, query = index.partition("?")
        return self._page(f"{address.rstrip('/')}/{project}/{mark}{query}", project)

    def _linked_files(self) -> list[IndexFile]:
        with self._lock:
            if self._linked is None:
                self._linked = [
                    file
                    for link in self._sources.find_links
                    for file in ([file_at(link)] if link.endswith(".whl") else self._page(link, "--find-links"))
                ]
            return self._linked

    def _page(self, url: str, subject: str) -> list[IndexFile]:
        try:
            if addresses.is_local(url):
                return _local_page(url)
            key = f"page:{addresses.without_credentials(url)}"
            if not self._offline:
                files = self._remote_page(url, subject, key)
                self._cache.put(key, [file.without_address() for file in files])
                return files
        except ValueError as problem:
            raise CannotCheck(f"the page of {addresses.host(url)} for {subject} {problem}") from None
        cached = self._cache.get(key, list[IndexFile])
        if cached is None:
            raise CannotCheck(f"the page of {addresses.host(url)} for {subject} is not cached, and --offline is set")
        return cached

    def _remote_page(self, url: str, subject: str, key: str) -> list[IndexFile]:
        body, host = io.BytesIO(), addresses.host(url)
        try:
            reply = self._client.get(url, {"Accept": ACCEPT, "Accept-Encoding": "gzip"}, body, limits.INDEX_PAGE_BYTES)
        except TooLarge:
            raise ValueError(f"is over the limit of {limits.INDEX_PAGE_BYTES // limits.MEBIBYTE} MiB") from None
        if reply.status in (404, 410):
            return []
        if reply.status == 403:
            self._cache.put(key, [])
        if reply.status in (401, 403):
            refusal = _Forbidden if reply.status == 403 else CannotCheck
            raise refusal(f"{host} refuses the page for {subject} (HTTP {reply.status}): check its credentials")
        if reply.status != 200:
            raise CannotCheck(f"{host} answers HTTP {reply.status} for {subject}")
        return parse_page(body.getvalue(), reply.headers.get("content-type", ""), reply.url)


def _local_page(url: str) -> list[IndexFile]:
    path = Path(addresses.local_path(url))
    page = path / "index.html" if path.is_dir() else path
    try:
        if page.is_file():
            return parse_page(page.read_bytes(), "text/html", page.as_uri())
        return [file_at(file.as_uri()) for file in sorted(path.iterdir())] if path.is_dir() else []
    except OSError as problem:
        raise CannotCheck(f"cannot read {path}: {problem.strerror}") from problem
