"""A tree that notes all that is asked of it, so that a result can be shown to still hold."""

from __future__ import annotations

import errno
import hashlib
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, TypeVar

import msgspec

from depcheck import limits
from depcheck.trees.base import ABSENT_ERRNOS, FileInfo, Kind, Tree, is_settled

Content = TypeVar("Content")
_LASTING = (errno.EFBIG, errno.EINVAL, errno.EISDIR, errno.ENODATA)  # too large, no regular file, or never kept


class Observations(msgspec.Struct, array_like=True):
    listings: dict[str, bytes] = {}
    stamps: dict[str, str] = {}  # empty for a file that is not there
    links: dict[str, str] = {}
    met_trouble: bool = False  # a file was unreadable, changed, or had only just been written: no stamp is enough

    def add(self, other: Observations) -> None:
        """What another process saw. If that differs, the tree changed in between."""
        pairs: tuple[tuple[dict[str, Any], dict[str, Any]], ...] = (
            (self.listings, other.listings),
            (self.stamps, other.stamps),
            (self.links, other.links),
        )
        changed = [
            path for ours, theirs in pairs for path, seen in theirs.items() if ours.setdefault(path, seen) != seen
        ]
        self.met_trouble |= other.met_trouble or bool(changed)

    def still_hold(self, tree: Tree) -> bool:
        try:
            return (
                all(_stamp(tree.info(path)) == stamp for path, stamp in self.stamps.items())
                and all(_digest(tree.entries(path)) == digest for path, digest in self.listings.items())
                and all(tree.resolve(path) == real for path, real in self.links.items())
            )
        except OSError:
            return False


class WatchedTree(Tree):
    def __init__(self, tree: Tree) -> None:
        self.watched = tree
        self.seen = Observations()

    def entries(self, path: str) -> Mapping[str, Kind]:
        try:
            entries = self.watched.entries(path)
        except OSError:
            self.seen.met_trouble = True
            raise
        if path not in self.seen.listings:
            self.seen.listings[path] = _digest(entries)
        return entries

    def open(self, path: str) -> BinaryIO:
        return self._reading(path, self.watched.open)

    def read(self, path: str, limit: int = limits.METADATA_FILE_BYTES) -> bytes:
        return self._reading(path, lambda path: self.watched.read(path, limit))

    def digest(self, path: str, algorithm: str = "sha256") -> bytes:
        return self._reading(path, lambda path: self.watched.digest(path, algorithm))

    def info(self, path: str) -> FileInfo | None:
        info = self.watched.info(path)
        if path not in self.seen.stamps:
            stamp = self.seen.stamps[path] = _stamp(info)
            self.seen.met_trouble |= not is_settled(stamp)
        elif self.seen.stamps[path] != _stamp(info):
            self.seen.met_trouble = True
        return info

    def has_bytecode(self, path: str, python: tuple[int, int]) -> bool:
        """It is not noted, since it only spares work, and running the environment changes it."""
        return self.watched.has_bytecode(path, python)

    def resolve(self, path: str) -> str:
        real = self.seen.links[path] = self.watched.resolve(path)
        return real

    def _reading(self, path: str, read: Callable[[str], Content]) -> Content:
        if path not in self.seen.stamps:
            self.info(path)
        try:
            content = read(path)
        except OSError as problem:
            was_absent = problem.errno in ABSENT_ERRNOS and not self.seen.stamps[path]
            self.seen.met_trouble |= not was_absent and problem.errno not in _LASTING
            raise
        self.info(path)  # another file may have taken its place since it was first seen
        return content


def _stamp(info: FileInfo | None) -> str:
    return info.stamp if info else ""


def _digest(entries: Mapping[str, Kind]) -> bytes:
    """Running the environment adds `__pycache__`, which changes nothing for a scan."""
    listed = "/".join(sorted(name + kind for name, kind in entries.items() if name != "__pycache__"))
    return hashlib.blake2b(listed.encode("utf-8", "surrogatepass"), digest_size=8).digest()
