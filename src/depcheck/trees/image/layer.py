"""Read one layer into a list of changes, keeping only the content that a scan may ask for."""

from __future__ import annotations

import hashlib
import io
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, NamedTuple

from depcheck import limits
from depcheck.trees.image.budget import Budget
from depcheck.trees.image.spool import Content, Span, Spool
from depcheck.trees.image.streams import (
    CHUNK_BYTES,
    Stream,
    Tap,
    buffered,
    decompressed,
    drain,
    is_compressed,
    read_ahead,
)
from depcheck.trees.image.tar import Member, MemberKind, members

_HEAD_BYTES = 64
_IN_MEMORY_BYTES = 32 * limits.MEBIBYTE


class Incoming:
    """A file as it streams past."""

    def __init__(self, member: Member) -> None:
        self.path = "/" + member.name.removeprefix("./").lstrip("/")
        self.size = member.size
        self.head = member.content.read(_HEAD_BYTES)
        self._rest = member.content

    @cached_property
    def file(self) -> BinaryIO:
        """All of it, seekable. Asking for this costs a copy."""
        if self.size <= _IN_MEMORY_BYTES:
            return io.BytesIO(self.head + self._rest.read(self.size))
        file = tempfile.TemporaryFile(prefix="depcheck-")  # noqa: SIM115 - `close` does it
        file.write(self.head)
        while chunk := self._rest.read(CHUNK_BYTES):
            file.write(chunk)
        return file

    def close(self) -> None:
        if "file" in self.__dict__:
            self.file.close()


# Says which parts of a file to keep.
Selector = Callable[[Incoming], Sequence[Span]]


class Change(NamedTuple):
    name: str
    kind: MemberKind
    link: str
    content: Content | None


@dataclass(frozen=True)
class Layer:
    changes: list[Change]
    digest: str  # of the bytes that were read, as "sha256:…"
    was_compressed: bool = False


@dataclass(frozen=True)
class LayerReader:
    spool: Spool
    select: Selector
    budget: Budget

    def read(self, blob: Stream, *, may_block: bool = False) -> Layer:
        """A blob that `may_block`, as a pipe does, is read by this thread alone, so that Ctrl-C can end the wait."""
        digest = hashlib.sha256()
        stored = buffered(Tap(blob, digest.update))
        was_compressed = is_compressed(stored.peek(10))
        with (nullcontext if may_block else read_ahead)(decompressed(stored, self.budget)) as stream:
            changes = self.changes(members(stream, self.budget, has_end=False))
            drain(stream)  # a compressor's checksum comes last
        drain(stored)
        return Layer(changes, "sha256:" + digest.hexdigest(), was_compressed)

    def changes(self, listed: Iterable[Member]) -> list[Change]:
        return [Change(member.name, member.kind, member.link, self._content(member)) for member in listed]

    def _content(self, member: Member) -> Content | None:
        if member.kind != "file":
            return Content(member.size) if member.kind == "sparse" else None
        incoming = Incoming(member)
        try:
            spans = self.select(incoming)
            if not spans:
                return Content(member.size)
            in_head = sum(spans[-1]) <= len(incoming.head)
            return self.spool.keep(io.BytesIO(incoming.head) if in_head else incoming.file, member.size, spans)
        finally:
            incoming.close()
