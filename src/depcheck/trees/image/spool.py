"""Where the kept parts of an image's files wait: one temporary file that has no name, so nothing can be left behind."""

from __future__ import annotations

import errno
import hashlib
import io
import os
import tempfile
import threading
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple, cast

from depcheck import limits
from depcheck.errors import CannotCheck

Span = tuple[int, int]  # offset and length


class Content(NamedTuple):
    size: int  # of the whole file
    spans: tuple[Span, ...] = ()  # the parts that were kept, in order
    position: int = 0  # where they start in the spool, end to end
    stamp: str | None = None  # a hash of all the above but the position; None when nothing was kept


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="depcheck-", buffering=0)  # noqa: SIM115 - `close` does it
        self._lock = threading.Lock()
        self._size = 0
        self._by_stamp: dict[str, Content] = {}

    def keep(self, source: BinaryIO, size: int, spans: Sequence[Span]) -> Content:
        """Copy parts of a file. The stamp depends on content alone, so facts carry over between images."""
        digest = hashlib.sha256(repr((size, *spans)).encode())
        pieces = []
        for offset, length in spans:
            source.seek(offset)
            pieces.append(source.read(length))
            digest.update(pieces[-1])
        stamp = "kept:" + digest.hexdigest()[:40]
        with self._lock:
            if stamp not in self._by_stamp:
                self._by_stamp[stamp] = Content(size, tuple(spans), self._size, stamp)
                for piece in pieces:
                    self._append(piece)
            return self._by_stamp[stamp]

    def open(self, content: Content) -> BinaryIO:
        if content.stamp is None:
            raise _not_kept()
        return cast(BinaryIO, _KeptFile(self._file.fileno(), content))

    def close(self) -> None:
        self._file.close()

    def _append(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > limits.IMAGE_KEPT_BYTES:
            raise CannotCheck(f"its code and metadata pass {limits.IMAGE_KEPT_BYTES // limits.GIBIBYTE} GiB")
        unwritten = memoryview(data)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]


class _KeptFile(io.RawIOBase):
    """Reads with `pread`, since every open file shares the descriptor."""

    def __init__(self, descriptor: int, content: Content) -> None:
        self._descriptor = descriptor
        self._content = content
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._offset = offset + (0, self._offset, self._content.size)[whence]
        return self._offset

    def read(self, size: int | None = -1, /) -> bytes:
        left = self._content.size - self._offset
        wanted = left if size is None or size < 0 else min(size, left)
        if wanted <= 0:
            return b""
        position = self._content.position
        for start, length in self._content.spans:
            if start <= self._offset and self._offset + wanted <= start + length:
                data = os.pread(self._descriptor, wanted, position + self._offset - start)
                self._offset += len(data)
                return data
            position += length
        raise _not_kept()

    def readinto(self, buffer: memoryview, /) -> int:  # type: ignore[override]
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _not_kept() -> OSError:
    return OSError(errno.ENODATA, "not among what is kept of an image")
