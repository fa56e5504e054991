"""Files known by their content, so that what was learnt of one serves every copy. A stamp saves hashing it again."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from depcheck import limits
from depcheck.facts.elf import Span
from depcheck.queries.store import Store
from depcheck.trees.base import FileInfo, Tree, is_settled

_LIBRARY = re.compile(r"\.so(\.\d[\w.]*)?$(?<!\.py)(?<!\.pyi)")


def is_library(path: str) -> bool:
    return ".so" in path and _LIBRARY.search(path) is not None


class Digests:
    """That of an unreadable file is empty."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def known(self, path: str, info: FileInfo) -> bytes | None:
        return self._store.get(_key(path, info))

    def of_data(self, tree: Tree, path: str, info: FileInfo, data: bytes) -> bytes:
        return self._noted(tree, path, info, hashlib.sha256(data).digest())

    def of_file(self, tree: Tree, path: str, info: FileInfo) -> bytes:
        return self.known(path, info) or self._read(tree, path, info)

    def learn(self, tree: Tree, files: Mapping[str, FileInfo]) -> None:
        """Put into the store those that it lacks."""
        paths = {_key(path, info): path for path, info in files.items()}
        for path in map(paths.__getitem__, self._store.absent(list(paths))):
            self._read(tree, path, files[path])

    def _read(self, tree: Tree, path: str, info: FileInfo) -> bytes:
        try:
            digest = self._of_library(tree, path, info) if is_library(path) else tree.digest(path)
        except OSError:
            return b""
        return self._noted(tree, path, info, digest)

    def _of_library(self, tree: Tree, path: str, info: FileInfo) -> bytes:
        """Of the parts that depcheck ever reads, which in a GPU library are a hundredth of the file."""
        likeness = f"ranges {path.rpartition('/')[2]} {info.size}"
        spans, digest = self._store.decoded(likeness, tuple[list[Span], bytes]) or ([], b"")
        with tree.open(path) as file:
            # The same bytes lead to the same ranges, so a copy need not be parsed.
            if not spans or _parts(file, info.size, spans) != digest:
                from depcheck.facts.elf_ranges import ranges_read

                digest = _parts(file, info.size, spans := ranges_read(file))
                self._store.encode(likeness, (spans, digest))
        return digest

    def _noted(self, tree: Tree, path: str, info: FileInfo, digest: bytes) -> bytes:
        if is_settled(info.stamp) and tree.info(path) == info:  # or else another file may have taken its place
            self._store.put(_key(path, info), digest)
        return digest


def _key(path: str, info: FileInfo) -> str:
    return f"{'parts' if is_library(path) else 'digest'} {info.stamp}"


def _parts(file: BinaryIO, size: int, spans: Sequence[Span]) -> bytes:
    hashed = hashlib.sha256(repr((size, spans)).encode())
    for offset, length in spans:
        file.seek(offset)
        for start in range(0, length, limits.MEBIBYTE):
            hashed.update(file.read(min(limits.MEBIBYTE, length - start)))
    return hashed.digest()
