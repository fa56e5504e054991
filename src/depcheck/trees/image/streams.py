"""Streams that are read once, from start to end."""

from __future__ import annotations

import io
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol, cast

from depcheck import limits
from depcheck.trees.image.budget import Budget, Damaged

CHUNK_BYTES = limits.MEBIBYTE
_CHUNKS_AHEAD = 32


class Stream(Protocol):
    def read(self, size: int, /) -> bytes:
        """`size` bytes, or fewer only at the end."""


class Tap:
    """A stream that shows what passes through it to an observer."""

    def __init__(self, stream: Stream, observe: Callable[[bytes], object]) -> None:
        self._stream = stream
        self._observe = observe

    def read(self, size: int, /) -> bytes:
        data = self._stream.read(size)
        self._observe(data)
        return data


class Part:
    """The next `size` bytes of a stream, all of which must be there."""

    def __init__(self, stream: Stream, size: int) -> None:
        self._stream = stream
        self.remaining = size

    def read(self, size: int, /) -> bytes:
        wanted = min(size, self.remaining)
        data = self._stream.read(wanted) if wanted else b""
        if len(data) < wanted:
            raise Damaged("it is cut short")
        self.remaining -= wanted
        return data


class FromOffset:
    """An open file from an offset on. It keeps its own position, so threads can share the descriptor."""

    def __init__(self, descriptor: int, offset: int = 0) -> None:
        self._descriptor = descriptor
        self.offset = offset

    def read(self, size: int, /) -> bytes:
        data = os.pread(self._descriptor, size, self.offset)
        self.offset += len(data)
        return data


@contextmanager
def read_ahead(stream: Stream) -> Iterator[io.BufferedReader]:
    """Another thread hashes and decompresses while this one parses: one layer often holds most of an image."""
    pool = ThreadPoolExecutor(1)
    try:
        yield buffered(_Prefetched(stream, pool))
    finally:
        pool.shutdown(cancel_futures=True)


class _Prefetched:
    """Its reads may come short, so it is only for use under `buffered`."""

    def __init__(self, stream: Stream, pool: ThreadPoolExecutor) -> None:
        self._fetch: Callable[[], Future[bytes]] = lambda: pool.submit(stream.read, CHUNK_BYTES)
        self._chunks = deque([self._fetch()])
        self._left = b""

    def read(self, size: int, /) -> bytes:
        if not self._left:
            self._left = self._chunks[0].result()
            if self._left:
                self._chunks.popleft()
                self._chunks += [self._fetch() for _ in range(_CHUNKS_AHEAD - len(self._chunks))]
        data, self._left = self._left[:size], self._left[size:]
        return data


def buffered(stream: Stream) -> io.BufferedReader:
    return io.BufferedReader(_Raw(stream), CHUNK_BYTES)


def drain(stream: Stream) -> None:
    while stream.read(CHUNK_BYTES):
        pass


def is_compressed(head: bytes) -> bool:
    return _format(head) is not None


def decompressed(stream: io.BufferedReader, budget: Budget) -> io.BufferedReader:
    """The content, by its first bytes: media types are often wrong, and `docker save` gives none."""
    name = _format(stream.peek(10))
    return stream if name is None else buffered(Tap(_Decompressor(stream, name), budget.expanded))


def _format(head: bytes) -> str | None:
    if head.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    is_skippable_frame = head[1:4] == b"\x2a\x4d\x18" and head[0] >> 4 == 5
    if head.startswith(b"\x28\xb5\x2f\xfd") or is_skippable_frame:
        return "zstd"
    if head.startswith(b"\xfd7zXZ\0"):
        return "xz"
    return "bzip2" if head.startswith(b"BZh") and head[4:10] == b"1AY&SY" else None


class _Decompressor:
    def __init__(self, stream: io.BufferedReader, name: str) -> None:
        self._name = name
        try:
            self._stream, self._error = _reader(stream, name)
        except ImportError as problem:
            raise Damaged(f"it is compressed with {name}, which this Python was built without") from problem

    def read(self, size: int, /) -> bytes:
        try:
            return self._stream.read(size)
        except EOFError as problem:
            raise Damaged(f"its {self._name} data is cut short") from problem
        except (OSError, self._error) as problem:
            raise Damaged(f"its {self._name} data is corrupt ({problem})") from problem


def _reader(stream: io.BufferedReader, name: str) -> tuple[Stream, type[Exception]]:
    """A decompressing reader, and what it raises besides OSError."""
    if name == "gzip":
        from isal import igzip, igzip_lib  # three times as fast as zlib

        error = cast("type[Exception]", igzip_lib.IsalError)  # its stub declares an instance
        return igzip.IGzipFile(fileobj=stream, mode="rb"), error  # type: ignore[no-untyped-call]
    if name == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        return zstd.ZstdFile(stream), zstd.ZstdError
    if name == "xz":
        import lzma

        return lzma.LZMAFile(stream), lzma.LZMAError
    import bz2

    return bz2.BZ2File(stream), OSError


class _Raw(io.RawIOBase):
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview, /) -> int:  # type: ignore[override]
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
