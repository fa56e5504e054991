"""The three ways in which an image's blobs arrive: in a folder, in a tar file that can seek, or in a stream."""

from __future__ import annotations

import io
import itertools
import os
import posixpath
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.trees.image.budget import Damaged
from depcheck.trees.image.layer import Layer, LayerReader
from depcheck.trees.image.spool import Content
from depcheck.trees.image.streams import FromOffset, Part, Stream, Tap, buffered, decompressed, drain
from depcheck.trees.image.tar import BLOCK, Member, is_tar, members
from depcheck.trees.rooted import RootedTree

_IMAGE_MEMBER = re.compile(r"(blobs|index\.json|manifest\.json|oci-layout|repositories|(sha256:)?[0-9a-f]{64}.*)(/|$)")


class Archive(ABC):
    @abstractmethod
    def size(self, name: str) -> int | None:
        """None when there is no such blob."""

    @abstractmethod
    def layer(self, name: str) -> Layer: ...

    @abstractmethod
    def _read(self, name: str, size: int) -> bytes: ...

    def document(self, name: str) -> bytes:
        """A manifest or a config."""
        size = self.size(name)
        if size is None:
            raise Damaged(f"it lacks {name}")
        if size > limits.IMAGE_MANIFEST_BYTES:
            raise Damaged(f"{name} is larger than the limit of {limits.IMAGE_MANIFEST_BYTES // limits.MEBIBYTE} MiB")
        return self._read(name, size)


class FolderArchive(Archive):
    def __init__(self, folder: str, reader: LayerReader) -> None:
        self._tree = RootedTree(folder)  # so that no manifest or link can name a file of the host
        self._reader = reader

    def size(self, name: str) -> int | None:
        info = self._tree.info(name)
        return info.size if info else None

    def layer(self, name: str) -> Layer:
        with self._tree.open(name) as file:
            return self._reader.read(Tap(file, self._reader.budget.read))

    def _read(self, name: str, size: int) -> bytes:
        return self._tree.read(name)


def read_tar(file: BinaryIO, reader: LayerReader) -> Archive | Layer:
    """An image's archive, or else the one layer of a flat file system, such as `docker export` writes."""
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode):
        start = file.tell()
        reader.budget.total = status.st_size - start
        if is_tar(FromOffset(file.fileno(), start).read(BLOCK)):
            is_image, listed = _sorted_out(_seeking_members(file.fileno(), start, status.st_size, reader))
            if is_image:
                return _SeekableArchive(file.fileno(), listed, reader)
    stream = decompressed(buffered(Tap(file, reader.budget.read)), reader.budget)
    if not is_tar(head := stream.peek(BLOCK)):
        raise CannotCheck("it is no Python environment, interpreter or image archive" if head else "it is empty")
    is_image, listed = _sorted_out((member, 0) for member in members(stream, reader.budget, has_end=True))
    streamed = (member for member, _ in listed)
    found = _StreamedArchive(streamed, reader) if is_image else Layer(reader.changes(streamed), os.urandom(16).hex())
    drain(stream)  # a compressor's checksum comes last, and a writer left with output dies of SIGPIPE
    return found


def _seeking_members(descriptor: int, start: int, end: int, reader: LayerReader) -> Iterator[tuple[Member, int]]:
    """Each member with the offset of its content, which is stepped over."""
    cursor = FromOffset(descriptor, start)

    def step_over(content: Part) -> None:
        cursor.offset += content.remaining
        if cursor.offset > end:
            raise Damaged("it is cut short")

    return ((member, cursor.offset) for member in members(cursor, reader.budget, has_end=True, skip=step_over))


def _sorted_out(listed: Iterator[tuple[Member, int]]) -> tuple[bool, Iterator[tuple[Member, int]]]:
    """Whether a tar file is an image's archive, which its first member tells."""
    first = next((pair for pair in listed if _normal(pair[0].name)), None)
    if first is None:
        raise Damaged("it is empty")
    return _IMAGE_MEMBER.match(_normal(first[0].name)) is not None, itertools.chain([first], listed)


class _TarArchive(Archive):
    """`docker save` writes a repeated layer once, and links to it."""

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._links: dict[str, str] = {}
        self._count = 0

    def size(self, name: str) -> int | None:
        return self._sizes.get(self._real(name))

    def _note(self, member: Member) -> str:
        self._count += 1
        if self._count > limits.IMAGE_BLOBS:
            raise CannotCheck(f"it has more than {limits.IMAGE_BLOBS:,} blobs")
        name = _normal(member.name)
        if member.kind == "file":
            self._sizes[name] = member.size
        elif member.kind in ("symlink", "hardlink"):
            folder = posixpath.dirname(name) if member.kind == "symlink" else ""
            self._links[name] = _normal(posixpath.join(folder, member.link))
        return name

    def _real(self, name: str) -> str:
        name = _normal(name)
        for _ in range(limits.LINK_DEPTH):
            name = self._links.get(name, name)
        return name


class _SeekableArchive(_TarArchive):
    def __init__(self, descriptor: int, listed: Iterable[tuple[Member, int]], reader: LayerReader) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._reader = reader
        self._offsets = {self._note(member): offset for member, offset in listed}

    def layer(self, name: str) -> Layer:
        return self._reader.read(Tap(self._blob(name), self._reader.budget.read))

    def _read(self, name: str, size: int) -> bytes:
        return self._blob(name).read(size)

    def _blob(self, name: str) -> Stream:
        real = self._real(name)
        return Part(FromOffset(self._descriptor, self._offsets[real]), self._sizes[real])


class _StreamedArchive(_TarArchive):
    """The manifest comes last, so each blob is read as it passes: as a document if it is JSON, or else as a layer."""

    def __init__(self, listed: Iterable[Member], reader: LayerReader) -> None:
        super().__init__()
        self._spool = reader.spool
        self._documents: dict[str, Content] = {}
        self._layers: dict[str, Layer | Damaged] = {}
        for member in listed:
            name = self._note(member)
            if member.kind == "file":
                self._take(name, member, reader)

    def layer(self, name: str) -> Layer:
        layer = self._layers.get(self._real(name), Damaged("it is no tar file"))
        if isinstance(layer, Damaged):
            raise layer
        return layer

    def _read(self, name: str, size: int) -> bytes:
        content = self._documents.get(self._real(name))
        return self._spool.open(content).read() if content else b""

    def _take(self, name: str, member: Member, reader: LayerReader) -> None:
        blob = buffered(member.content)
        head = blob.peek(BLOCK)
        if head.lstrip().startswith((b"{", b"[")) and not is_tar(head):
            if member.size <= limits.IMAGE_MANIFEST_BYTES:
                self._documents[name] = self._spool.keep(io.BytesIO(blob.read()), member.size, [(0, member.size)])
            return
        try:
            self._layers[name] = reader.read(blob, may_block=True)
        except Damaged as problem:  # it matters only if a manifest names this as a layer
            self._layers[name] = problem.with_traceback(None)


def _normal(name: str) -> str:
    return posixpath.normpath("/" + name).lstrip("/")
