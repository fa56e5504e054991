"""This machine's own file system as a tree."""

from __future__ import annotations

import errno
import hashlib
import os
import stat
import struct
import sys
from collections.abc import Mapping
from importlib.util import MAGIC_NUMBER
from typing import BinaryIO

from depcheck import limits
from depcheck.trees.base import ABSENT_ERRNOS, FileInfo, Kind, Tree

_BYTECODE_HEADER = struct.Struct("<H2sIII")  # PEP 552: the magic number, flags, and the source's time and size
_MAGIC_NUMBERS = {(3, 8): 3413, (3, 9): 3425, (3, 10): 3439, (3, 11): 3495, (3, 12): 3531, (3, 13): 3571}
_MAGIC_NUMBERS[sys.version_info[:2]] = int.from_bytes(MAGIC_NUMBER[:2], "little")


class LocalTree(Tree):
    def __init__(self) -> None:
        self._listings: dict[str, dict[str, Kind]] = {}
        self._real_folders: dict[str, str] = {}
        self._infos: dict[str, tuple[int, str]] = {}

    def entries(self, path: str) -> Mapping[str, Kind]:
        listing = self._listings.get(path)
        if listing is None:
            listing = self._listings[path] = _list(path)
        return listing

    def take_over(self, listings: dict[str, dict[str, Kind]], infos: dict[str, tuple[int, str]]) -> None:
        """What another process has just read. An info serves once, so that a later look still shows a change."""
        self._listings, self._infos = listings | self._listings, infos

    def open(self, path: str) -> BinaryIO:
        return os.fdopen(_open_regular(path)[0], "rb")

    def read(self, path: str, limit: int = limits.METADATA_FILE_BYTES) -> bytes:
        """With four system calls, where a file object makes ten."""
        descriptor, size = _open_regular(path)
        try:
            data = os.read(descriptor, size) if size <= limit else b""
        finally:
            os.close(descriptor)
        return data if len(data) == size else super().read(path, limit)

    def digest(self, path: str, algorithm: str = "sha256") -> bytes:
        hashed, (descriptor, size) = hashlib.new(algorithm), _open_regular(path)
        try:
            while chunk := os.read(descriptor, min(size + 1, limits.MEBIBYTE)):
                hashed.update(chunk)
        finally:
            os.close(descriptor)
        return hashed.digest()

    def info(self, path: str) -> FileInfo | None:
        if taken := self._infos.pop(path, None):
            return FileInfo(*taken)
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        # ctime catches an edit that keeps the size and restores mtime.
        stamp = f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        return FileInfo(status.st_size, stamp)

    def has_bytecode(self, path: str, python: tuple[int, int]) -> bool:
        folder, _, name = path.removesuffix(".py").rpartition("/")
        try:
            source = os.stat(path)
            with self.open("{}/__pycache__/{}.cpython-{}{}.pyc".format(folder, name, *python)) as file:
                header = file.read(_BYTECODE_HEADER.size)
        except (OSError, ValueError):
            return False
        stated = (_MAGIC_NUMBERS.get(python, 0), b"\r\n", 0, int(source.st_mtime) % 2**32, source.st_size % 2**32)
        return header == _BYTECODE_HEADER.pack(*stated)

    def resolve(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        if name in ("", ".", "..") or not folder.startswith("/"):
            return os.path.realpath(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder).rstrip("/")
        path = f"{self._real_folders[folder]}/{name}"
        return os.path.realpath(path) if os.path.islink(path) else path


def _open_regular(path: str) -> tuple[int, int]:
    """A descriptor, and the file's size."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # or else opening a FIFO waits for a writer
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", path)
    return descriptor, status.st_size


def _list(path: str) -> dict[str, Kind]:
    try:
        with os.scandir(path) as entries:
            return {entry.name: kind for entry in entries if (kind := _kind(entry))}
    except ValueError:
        return {}
    except OSError as problem:
        if problem.errno in ABSENT_ERRNOS:
            return {}
        raise


def _kind(entry: os.DirEntry[str]) -> Kind | None:
    try:
        return "file" if entry.is_file() else "directory" if entry.is_dir() else None
    except OSError:
        return None
