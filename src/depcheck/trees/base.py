"""The interface of a read-only file tree."""

from __future__ import annotations

import errno
import hashlib
import posixpath
import time
from abc import ABC, abstractmethod
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping
from typing import BinaryIO, Literal

from msgspec import Struct

from depcheck import limits

Kind = Literal["file", "directory"]
ABSENT_ERRNOS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


class FileInfo(Struct, frozen=True):
    size: int
    stamp: str  # differs whenever the content may; equal stamps mean equal content, in any tree


class NotFetched(OSError):
    """A file of a wheel whose content the scan was not asked to download."""


class Tree(ABC):
    """Paths are absolute and POSIX. Links are followed inside the tree; devices, FIFOs and dead links do not exist."""

    @abstractmethod
    def entries(self, path: str) -> Mapping[str, Kind]:
        """What a directory holds: nothing when it is absent. Raises OSError when it cannot be listed."""

    @abstractmethod
    def open(self, path: str) -> BinaryIO:
        """A seekable reader. Raises OSError, also for a file that is listed but whose content was not kept."""

    @abstractmethod
    def info(self, path: str) -> FileInfo | None:
        """The size and stamp of a file, or None when there is no such file."""

    def resolve(self, path: str) -> str:
        """The path with every link followed."""
        return posixpath.normpath(path)

    def has_bytecode(self, path: str, python: tuple[int, int]) -> bool:
        """Whether CPython has compiled a source file as it now is, and so will not compile it again."""
        return False

    def listing(self, path: str) -> Mapping[str, Kind]:
        """As `entries`, but nothing for a directory that cannot be listed."""
        try:
            return self.entries(path)
        except OSError:
            return {}

    def text(self, path: str) -> str:
        """A small file that may well be absent, decoded as file names are. Empty when it cannot be read."""
        try:
            return self.read(path).decode("utf-8-sig", "surrogateescape")
        except (OSError, ValueError):
            return ""

    def kind(self, path: str) -> Kind | None:
        parent, name = posixpath.split(posixpath.normpath(path))
        if not name:
            return "directory"
        return self.listing(parent).get(name)

    def read(self, path: str, limit: int = limits.METADATA_FILE_BYTES) -> bytes:
        """The whole file. Raises OSError, also when it is larger than `limit`."""
        with self.open(path) as file:
            size = file.seek(0, 2)
            if size > limit:
                raise OSError(errno.EFBIG, f"larger than the limit of {limit // limits.MEBIBYTE} MiB")
            file.seek(0)
            return file.read(size)

    def digest(self, path: str, algorithm: str = "sha256") -> bytes:
        """Of a file of any size. Raises OSError."""
        hashed = hashlib.new(algorithm)
        with self.open(path) as file:
            while chunk := file.read(limits.MEBIBYTE):
                hashed.update(chunk)
        return hashed.digest()

    def walk(self, path: str) -> Iterator[str]:
        """Every file below a directory, in a stable order. A link back to an ancestor is not entered."""
        pending = [(path.rstrip("/"), frozenset[str]())]
        while pending:
            folder, ancestors = pending.pop()
            real = self.resolve(folder or "/")
            if real in ancestors:
                continue
            try:
                entries = sorted(self.entries(folder or "/").items())
            except OSError:
                continue
            yield from (f"{folder}/{name}" for name, kind in entries if kind == "file")
            below = ancestors | {real}
            pending += [(f"{folder}/{name}", below) for name, kind in reversed(entries) if kind == "directory"]

    def close(self) -> None:  # noqa: B027 - most trees hold nothing
        """Release temporary files."""


def as_recorded(digest: bytes) -> str:
    """A digest as RECORD spells it, after the name of its algorithm."""
    return urlsafe_b64encode(digest).decode().rstrip("=")


def is_settled(stamp: str) -> bool:
    """Whether a local file changed long enough ago that another change would give it another stamp."""
    changed = stamp.rpartition(":")[2]
    return not (changed.isdigit() and 0 <= time.time_ns() - int(changed) < limits.CLOCK_GRAIN_NS)
