"""Downloads kept between runs. Any entry may vanish or be damaged, and any write may fail: that costs a download."""

from __future__ import annotations

import contextlib
import hashlib
import mmap
import os
import re
import tempfile
import time
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from depcheck import limits

Value = TypeVar("Value")

_FORMAT = "1"
_PARTIAL = ".part"
_ABANDONED_SECONDS = 24 * 3600
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"  # backups skip such a folder, and `cache clear` may delete it
_OURS = re.compile(r"[0-9a-f]{64}|depcheck-\w+\.part")  # --cache-dir may name a folder that holds other things


class DownloadCache:
    def __init__(self, folder: Path | None, limit: int = limits.DOWNLOAD_CACHE_BYTES) -> None:
        self._folder = folder
        self._limit = limit
        self._has_grown = mmap.mmap(-1, 1)  # shared, since a fork may be the one that writes

    def get(self, key: str, shape: type[Value]) -> Value | None:
        file = self.open(key)
        if file is None:
            return None
        try:
            with file:
                digest, data = file.read(32), file.read()
            return msgspec.msgpack.decode(data, type=shape) if _digest(key, data) == digest else None
        except (OSError, msgspec.DecodeError):
            return None

    def put(self, key: str, value: object) -> None:
        if self._folder is None:
            return
        with contextlib.suppress(OSError, UnicodeError):
            data = msgspec.msgpack.encode(value)
            with self._partial(self._folder) as file:
                file.writelines([_digest(key, data), data])
                self.keep(key, file)

    def open(self, key: str) -> IO[bytes] | None:
        if self._folder is None:
            return None
        path = self._folder / _name(key)
        with contextlib.suppress(OSError):
            os.utime(path)  # the least recently used go first
        try:
            return path.open("rb")
        except OSError:
            return None

    def new_file(self) -> IO[bytes]:
        """A temporary file that `keep` can enter without a copy."""
        if self._folder is not None:
            with contextlib.suppress(OSError):
                return self._partial(self._folder)
        return tempfile.TemporaryFile()

    def keep(self, key: str, file: IO[bytes]) -> None:
        """A link appears whole or not at all, so readers need no lock."""
        if self._folder is None or not isinstance(file.name, str):
            return
        with contextlib.suppress(OSError):
            file.flush()
            path = self._folder / _name(key)
            path.unlink(missing_ok=True)
            os.link(file.name, path)
            self._has_grown[0] = 1

    def trim(self) -> None:
        if self._folder is None or not self._has_grown[0]:
            return
        entries = []
        with contextlib.suppress(OSError):
            for path in [path for path in self._folder.iterdir() if _OURS.fullmatch(path.name)]:
                with contextlib.suppress(OSError):
                    entries.append((path.stat(), path))
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            is_partial = path.suffix == _PARTIAL
            is_stale = time.time() - status.st_mtime > _ABANDONED_SECONDS
            if is_stale if is_partial else total + status.st_size > self._limit:
                with contextlib.suppress(OSError):
                    path.unlink()
            elif not is_partial:
                total += status.st_size

    @staticmethod
    def _partial(folder: Path) -> IO[bytes]:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "CACHEDIR.TAG").write_text(_TAG, encoding="ascii")
        return tempfile.NamedTemporaryFile(dir=folder, prefix="depcheck-", suffix=_PARTIAL)


def _name(key: str) -> str:
    return hashlib.sha256(f"{_FORMAT}\0{key}".encode("utf-8", "backslashreplace")).hexdigest()


def _digest(key: str, data: bytes) -> bytes:
    digest = hashlib.sha256(_name(key).encode())
    digest.update(data)
    return digest.digest()
