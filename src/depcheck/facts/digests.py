"""Files known by their content, so that what was learnt of one serves every copy. A stamp saves hashing it again."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from typing import BinaryIO

from depcheck import limits
from depcheck.facts.elf import Span
from depcheck.queries.store import Store
from depcheck.trees.base import FileInfo, Tree, is_settled

_LIBRARY = re.compile(r"\.so(\.\d[\w.]*)?$")


def is_library(path: str) -> bool:
    return ".so" in path and _LIBRARY.search(path) is not None


class Digests:
    """That of an unreadable file is empty. One that changes as it is read never has its old stamp again."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def known(self, info: FileInfo) -> bytes | None:
        return self._store.get(f"digest {info.stamp}")

    def of_data(self, data: bytes, info: FileInfo) -> bytes:
        return self._noted("digest", hashlib.sha256(data).digest(), info)

    def of_file(self, tree: Tree, path: str, info: FileInfo) -> bytes:
        if is_library(path):
            return self.of_binary(tree, path, info)
        if known := self.known(info):
            return known
        try:
            return self._noted("digest", tree.digest(path), info)
        except OSError:
            return b""

    def of_binary(self, tree: Tree, path: str, info: FileInfo) -> bytes:
        """Of the parts that depcheck ever reads, which in a GPU library are a hundredth of the file."""
        if known := self._store.get(f"parts {info.stamp}"):
            return known
        likeness = f"ranges {path.rpartition('/')[2]} {info.size}"
        spans, digest = self._store.decoded(likeness, tuple[list[Span], bytes]) or ([], b"")
        try:
            with tree.open(path) as file:
                # The same bytes lead to the same ranges, so a copy need not be parsed.
                if not spans or _parts(file, info.size, spans) != digest:
                    from depcheck.facts.elf_ranges import ranges_read

                    digest = _parts(file, info.size, spans := ranges_read(file))
                    self._store.encode(likeness, (spans, digest))
        except OSError:
            return b""
        return self._noted("parts", digest, info)

    def _noted(self, kind: str, digest: bytes, info: FileInfo) -> bytes:
        if is_settled(info.stamp):
            self._store.put(f"{kind} {info.stamp}", digest)
        return digest


def _parts(file: BinaryIO, size: int, spans: Sequence[Span]) -> bytes:
    hashed = hashlib.sha256(repr((size, spans)).encode())
    for offset, length in spans:
        file.seek(offset)
        for start in range(0, length, limits.MEBIBYTE):
            hashed.update(file.read(min(limits.MEBIBYTE, length - start)))
    return hashed.digest()
