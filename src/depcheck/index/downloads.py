"""From a release's file to its sources and metadata, through the cache."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.index import addresses
from depcheck.index.download_cache import DownloadCache
from depcheck.index.http import Client, TooLarge
from depcheck.index.members import MemberReader, expanded_member, packed_members
from depcheck.index.pages import IndexFile
from depcheck.index.remote_file import RemoteFile, Unavailable, sha256_of
from depcheck.index.source_files import read_archive
from depcheck.index.source_project import pack_of_sources
from depcheck.trees import zip_directory
from depcheck.trees.wheel import Pack, SparseWheel, WholeWheel, entries_to_keep, metadata_path, pack_of_zip
from depcheck.trees.zip_directory import BadArchive, Directory, Entry


class _Opened(NamedTuple):
    remote: RemoteFile
    directory: Directory


class Downloads:
    """Raises Unavailable for a file that cannot be had or read, and CannotCheck when its server is out of reach."""

    def __init__(self, client: Client, cache: DownloadCache, *, offline: bool) -> None:
        self._client = client
        self._cache = cache
        self._offline = offline
        self._opened: dict[str, _Opened] = {}  # directories that were read for their metadata alone
        self._packs: dict[str, Pack] = {}  # what came whole while only its metadata was wanted

    def metadata(self, file: IndexFile) -> bytes:
        """A wheel's METADATA."""
        key = f"metadata:{file.identity}"
        found = self._cache.get(key, bytes) if self._trusts_cache(file) else None
        if found is None:
            with _as_unavailable("wheel"):
                pack = self._cached_pack(file)
                found = pack.metadata() if pack else self._served_metadata(file) or self._metadata_in_wheel(file)
            if not addresses.is_local(file.url):
                self._cache.put(key, found)
        return found

    def wheel(self, file: IndexFile) -> Pack:
        if pack := self._packs.pop(file.identity, None) or self._cached_pack(file):
            return pack
        with _as_unavailable("wheel"):
            opened = self._opened.pop(file.identity, None) or self._open(file)
            with closing(opened.remote):
                return self._pack(file, opened)

    def sparse_wheel(self, file: IndexFile, small: int) -> tuple[Pack, SparseWheel | None]:
        """For a look at a few files. One that is cached, not served by ranges or under `small` has all its sources."""
        if pack := self._packs.pop(file.identity, None) or self._cached_pack(file):
            return pack, None
        key = f"sparse:{file.identity}"
        found = self._cache.get(key, tuple[Pack, Directory]) if self._trusts_cache(file) else None
        if found is None:
            with _as_unavailable("wheel"):
                opened = self._opened.pop(file.identity, None) or self._open(file)
                with closing(opened.remote):
                    kept = entries_to_keep(opened.directory)
                    if opened.remote.whole or sum(entry.packed_size for entry in kept) < small:
                        return self._pack(file, opened), None
                    metadata = [entry for entry in kept if entry.path.partition("/")[0].endswith(".dist-info")]
                    found = pack_of_zip(opened.directory, packed_members(opened.remote, metadata)), opened.directory
            self._cache.put(key, found)
        pack, directory = found
        stamp = f"{file.identity}:{directory.digest}"
        return pack, MemberReader(directory, stamp, partial(self._member, file, stamp), partial(self.wheel, file))

    def whole_wheel(self, file: IndexFile) -> WholeWheel:
        key = f"whole:{file.identity}"
        remote = RemoteFile(file, self._client, self._cache)
        cached = self._cache.open(key) if self._trusts_cache(file) else None
        is_cached = cached is not None and remote.use(cached)
        if not is_cached:
            self._require_network(file)
        body = remote.download(limits.WHEEL_BYTES)
        if addresses.is_local(file.url):
            status = os.fstat(body.fileno())
            stamp = f"{status.st_dev}:{status.st_ino}:{status.st_ctime_ns}"
        else:
            stamp = file.sha256 or sha256_of(body)
            if not is_cached:
                self._cache.keep(key, body)
        with _as_unavailable("wheel"), closing(remote):
            directory = zip_directory.read_directory(remote.read, remote.size)
            # It outlives the temporary name, which a fork would otherwise remove too soon, or never.
            return WholeWheel(os.fdopen(os.dup(body.fileno()), "rb"), directory, stamp)

    def sdist(self, file: IndexFile, subdirectory: str | None) -> Pack:
        key = f"sdist:{file.identity}:{subdirectory}"
        pack = self._cache.get(key, Pack) if self._trusts_cache(file) else None
        if pack is None:
            with self.whole_sdist(file) as remote, _as_unavailable("sdist"):
                pack = pack_of_sources(read_archive(remote.download(limits.SDIST_BYTES), subdirectory))
            if not addresses.is_local(file.url):
                self._cache.put(key, pack)
        return pack

    def whole_sdist(self, file: IndexFile) -> closing[RemoteFile]:
        self._require_network(file)
        return closing(RemoteFile(file, self._client, self._cache))

    def _member(self, file: IndexFile, stamp: str, entry: Entry) -> bytes:
        key = f"member:{stamp}:{entry.path}"
        data = self._cache.get(key, bytes)
        if data is None:
            self._require_network(file)
            with closing(RemoteFile(file, self._client, self._cache)) as remote:
                self._cache.put(key, data := expanded_member(remote, entry))
        return data

    def _trusts_cache(self, file: IndexFile) -> bool:
        """A file with no hash may have been replaced."""
        return not addresses.is_local(file.url) and (file.sha256 is not None or self._offline)

    def _cached_pack(self, file: IndexFile) -> Pack | None:
        if not self._trusts_cache(file):
            return None
        digest = "" if file.sha256 else self._cache.get(f"directory:{file.identity}", str)
        return self._cache.get(f"wheel:{file.identity}:{digest}", Pack)

    def _require_network(self, file: IndexFile) -> None:
        if self._offline and not addresses.is_local(file.url):
            raise CannotCheck(f"{file.filename} is not cached, and --offline is set")

    def _open(self, file: IndexFile) -> _Opened:
        self._require_network(file)
        remote = RemoteFile(file, self._client, self._cache)
        try:
            remote.begin()
            return _Opened(remote, zip_directory.read_directory(remote.read, remote.size))
        except BaseException:
            remote.close()
            raise

    def _served_metadata(self, file: IndexFile) -> bytes | None:
        if not file.has_metadata or not addresses.is_remote(file.url) or self._offline:
            return None
        address, mark, query = file.url.partition("?")
        body = io.BytesIO()
        try:
            reply = self._client.get(f"{address}.metadata{mark}{query}", {}, body, limits.SOURCE_FILE_BYTES)
        except TooLarge:
            return None
        # Some mirrors copy the page's promise and not the file, and answer with an error page.
        return body.getvalue() if reply.status == 200 and b"metadata-version:" in body.getvalue().lower() else None

    def _metadata_in_wheel(self, file: IndexFile) -> bytes:
        opened = self._open(file)
        if opened.remote.whole is not None and not addresses.is_local(file.url):
            with closing(opened.remote):
                self._packs[file.identity] = pack = self._pack(file, opened)
            return pack.metadata()
        path = metadata_path(entry.path for entry in opened.directory.entries)
        wanted = [entry for entry in entries_to_keep(opened.directory) if entry.path == path]
        with closing(opened.remote):
            found = pack_of_zip(opened.directory, packed_members(opened.remote, wanted)).metadata()
        if opened.remote.whole is None:
            self._opened[file.identity] = opened
        return found

    def _pack(self, file: IndexFile, opened: _Opened) -> Pack:
        if addresses.is_local(file.url):
            return pack_of_zip(opened.directory, packed_members(opened.remote, entries_to_keep(opened.directory)))
        key = f"wheel:{file.identity}:{'' if file.sha256 else opened.directory.digest}"
        pack = None if file.sha256 else self._cache.get(key, Pack)
        if pack is None:
            pack = pack_of_zip(opened.directory, packed_members(opened.remote, entries_to_keep(opened.directory)))
            self._cache.put(key, pack)
        if not file.sha256:
            self._cache.put(f"directory:{file.identity}", opened.directory.digest)
        return pack


@contextmanager
def _as_unavailable(kind: str) -> Iterator[None]:
    try:
        yield
    except BadArchive as problem:
        raise Unavailable(f"its {kind} {problem}") from problem
