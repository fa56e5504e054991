"""What is kept of one wheel: every member's name, and the sources and metadata, still compressed."""

from __future__ import annotations

import csv
import errno
import hashlib
import io
import os
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from typing import IO, BinaryIO, NamedTuple, Protocol

import msgspec

from depcheck import limits
from depcheck.trees.base import FileInfo, NotFetched, as_recorded
from depcheck.trees.zip_directory import BadArchive, Directory, Entry, expand, packed_chunks

_KEPT = re.compile(r"\.(py|pyi|pth)$|^[^/]+\.dist-info/(METADATA|WHEEL|RECORD|\w+\.txt)$")
_METADATA = re.compile(r"\w[^/]*\.dist-info/METADATA")
_BINARY = re.compile(r"\.(so(\.[\w.]+)?|pyd|dll|dylib)$")


class Member(msgspec.Struct, frozen=True, array_like=True, gc=False):
    path: str
    size: int
    crc: int
    digest: str = ""  # as RECORD has it
    method: int = zipfile.ZIP_STORED
    packed: bytes | None = None  # None when the content was not fetched


class Pack(msgspec.Struct, frozen=True, array_like=True):
    members: tuple[Member, ...]
    unreadable: str | None = None  # why it holds metadata only, as for an sdist that needs a build
    caveat: str | None = None  # what of its metadata is not certain

    @property
    def has_binaries(self) -> bool:
        return any(_BINARY.search(member.path) for member in self.members)

    def metadata(self) -> bytes:
        path = metadata_path(member.path for member in self.members)
        return content(next(member for member in self.members if member.path == path))


def is_kept(path: str, size: int) -> bool:
    return size <= limits.SOURCE_FILE_BYTES and _KEPT.search(path) is not None


def entries_to_keep(directory: Directory) -> list[Entry]:
    kept = [entry for entry in directory.entries if is_kept(entry.path, max(entry.size, entry.packed_size))]
    if sum(max(entry.size, entry.packed_size) for entry in kept) > limits.WHEEL_SOURCES_BYTES:
        raise BadArchive(f"holds more than {limits.WHEEL_SOURCES_BYTES // limits.MEBIBYTE} MiB of sources")
    return kept


def metadata_path(paths: Iterable[str]) -> str:
    found = {path for path in paths if _METADATA.fullmatch(path)}
    if len(found) != 1:
        raise BadArchive("has several .dist-info folders" if found else "has no METADATA")
    return found.pop()


def content(member: Member) -> bytes:
    if member.packed is None:
        raise BadArchive(f"has a {member.path[:200]} that is too large")
    return b"".join(expand([member.packed], member.method, member.size, member.crc))


def pack_of_zip(directory: Directory, packed: Mapping[str, bytes]) -> Pack:
    """Each fetched member is expanded once, so that a damaged download never enters the cache."""
    members = {
        entry.path: Member(entry.path, entry.size, entry.crc, "", entry.method, packed.get(entry.path))
        for entry in directory.entries
    }
    for member in members.values():
        if member.packed is not None:
            content(member)
    record = members.get(metadata_path(members).removesuffix("METADATA") + "RECORD")
    digests = _digests(content(record)) if record and record.packed is not None else {}
    return Pack(tuple(msgspec.structs.replace(one, digest=digests.get(path, "")) for path, one in members.items()))


def member_of(path: str, data: bytes) -> Member:
    digest = f"sha256={as_recorded(hashlib.sha256(data).digest())}"
    return Member(path, len(data), zlib.crc32(data), digest, packed=data)


def _digests(record: bytes) -> dict[str, str]:
    try:
        return {row[0]: row[1] for row in csv.reader(io.StringIO(record.decode("utf-8", "replace"))) if len(row) > 1}
    except csv.Error:
        return {}


class WholeWheel:
    """A wheel on disk, whose binaries are expanded into a temporary folder as they are asked for."""

    def __init__(self, file: IO[bytes], directory: Directory, stamp: str) -> None:
        self.stamp = stamp
        self._file = file
        self._entries = {entry.path: entry for entry in directory.entries}
        self._folder = tempfile.mkdtemp(prefix="depcheck-")
        weakref.finalize(self, _discard, file, self._folder, os.getpid())

    def open(self, path: str) -> BinaryIO:
        entry = self._entries[path]
        if entry.size > limits.WHEEL_BINARY_BYTES:
            raise OSError(errno.EFBIG, f"larger than the limit of {limits.WHEEL_BINARY_BYTES // limits.MEBIBYTE} MiB")
        expanded = os.path.join(self._folder, str(entry.start))
        if not os.path.exists(expanded):
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.writelines(expand(packed_chunks(self._read, entry), entry.method, entry.size, entry.crc))
            os.replace(file.name, expanded)
        return open(expanded, "rb")

    def _read(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), end - start, start)  # its readers share the file's position


def _discard(file: IO[bytes], folder: str, owner: int) -> None:
    file.close()
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class SparseWheel(Protocol):
    """A wheel whose sources are fetched as they are read."""

    stamp: str
    paths_read: set[str]

    def read(self, path: str) -> bytes:
        """Raises BadArchive."""

    def fetch_ahead(self, paths: Iterable[str]) -> None:
        """They may never be read, so a failure is left for `read` to report."""


class WheelFile(NamedTuple):
    """A member as a file of an overlay."""

    member: Member
    whole: WholeWheel | None = None
    sparse: SparseWheel | None = None

    def info(self) -> FileInfo:
        member = self.member
        if member.packed is not None:
            return FileInfo(member.size, f"zip{member.method}:{hashlib.sha256(member.packed).hexdigest()[:40]}")
        wheel = self.whole or self.sparse
        source = wheel.stamp if wheel else "unfetched"
        return FileInfo(member.size, f"wheel:{source}:{member.crc}:{member.size}:{member.path}")

    def open(self) -> BinaryIO:
        try:
            if self.member.packed is not None:
                return io.BytesIO(content(self.member))
            if self.whole:
                return self.whole.open(self.member.path)
            if self.sparse and is_kept(self.member.path, self.member.size):
                return io.BytesIO(self.sparse.read(self.member.path))
        except BadArchive as problem:
            raise OSError(errno.EIO, f"its wheel {problem}") from problem
        if _KEPT.search(self.member.path):
            raise OSError(errno.EFBIG, f"larger than the limit of {limits.SOURCE_FILE_BYTES // limits.MEBIBYTE} MiB")
        raise NotFetched(errno.ENODATA, "not fetched without --fetch-native")
