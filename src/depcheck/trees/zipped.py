"""A tree in which some zip files are folders, as they are to `zipimport`."""

from __future__ import annotations

import errno
import io
import os
import posixpath
import zipfile
import zlib
from collections.abc import Mapping
from typing import BinaryIO

from depcheck import limits
from depcheck.trees.base import FileInfo, Kind, Tree

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class ZipAsFolder(Tree):
    """`base`, with the zip file at `path` opened up. Raises OSError when that is no readable zip file."""

    def __init__(self, base: Tree, path: str) -> None:
        self._base = base
        self._path = path
        info = base.info(path)
        self._stamp = info.stamp if info else ""
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(base.read(path, limits.ZIPPED_EGG_BYTES)))
        except _DAMAGE as problem:
            raise OSError(errno.EINVAL, f"not a readable zip file ({problem})") from problem
        self._files: dict[str, zipfile.ZipInfo] = {}
        self._folders: dict[str, dict[str, Kind]] = {path: {}}
        for member in self._zip.infolist():
            self._add(member)

    def entries(self, path: str) -> Mapping[str, Kind]:
        path = posixpath.normpath(path)
        parent, name = posixpath.split(self._path)
        if path == parent:
            return {**self._base.entries(path), name: "directory"}
        return self._folders[path] if path in self._folders else self._base.entries(path)

    def open(self, path: str) -> BinaryIO:
        member = self._files.get(posixpath.normpath(path))
        if member is None:
            return self._base.open(path)
        if member.file_size > limits.METADATA_FILE_BYTES:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG), path)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise OSError(errno.EINVAL, "compressed in a way that Python cannot import", path)
        try:
            with self._zip.open(member) as file:
                return io.BytesIO(file.read(member.file_size))
        except _DAMAGE as problem:
            raise OSError(errno.EIO, f"damaged in its zip file ({problem})", path) from problem

    def info(self, path: str) -> FileInfo | None:
        member = self._files.get(posixpath.normpath(path))
        if member is None:
            return self._base.info(path)
        return FileInfo(member.file_size, f"{self._stamp}@{member.header_offset}")

    def resolve(self, path: str) -> str:
        return self._base.resolve(path)

    def close(self) -> None:
        self._base.close()

    def _add(self, member: zipfile.ZipInfo) -> None:
        names = member.filename.rstrip("/").split("/")
        if len(names) > limits.LINK_DEPTH or {"", ".", ".."} & set(names):
            return
        path = self._path
        for name in names:
            self._folders.setdefault(path, {})[name] = "directory"
            path = f"{path}/{name}"
        if not member.is_dir():
            self._folders[posixpath.dirname(path)][names[-1]] = "file"
            self._files[path] = member
