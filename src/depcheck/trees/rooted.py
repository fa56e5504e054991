"""A folder as the root of a file system: absolute links and `..` stay inside it."""

from __future__ import annotations

import errno
import os
import posixpath
import stat
from collections.abc import Mapping
from typing import BinaryIO

from depcheck.trees.base import FileInfo, Kind, Tree
from depcheck.trees.links import Link, follow
from depcheck.trees.local import LocalTree


class RootedTree(Tree):
    def __init__(self, folder: str) -> None:
        self._root = os.path.realpath(folder).rstrip("/")
        self._host = LocalTree()
        self._children: dict[str, str | Link | None] = {}
        self._listings: dict[str, dict[str, Kind]] = {}

    def entries(self, path: str) -> Mapping[str, Kind]:
        if path not in self._listings:
            self._listings[path] = self._list(path)
        return self._listings[path]

    def open(self, path: str) -> BinaryIO:
        if (on_host := self._on_host(path)) is None:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return self._host.open(on_host)

    def info(self, path: str) -> FileInfo | None:
        on_host = self._on_host(path)
        return None if on_host is None else self._host.info(on_host)

    def resolve(self, path: str) -> str:
        found = follow(self._root, path, self._child)
        return found[0] if found else posixpath.normpath(path)

    def _on_host(self, path: str) -> str | None:
        found = follow(self._root, path, self._child)
        return None if found is None else found[1] or "/"

    def _child(self, folder: str, name: str) -> str | Link | None:
        path = f"{folder}/{name}"
        if path not in self._children:
            try:
                self._children[path] = Link(os.readlink(path))
            except OSError as problem:  # EINVAL says that it is no link; EACCES is for the reader to report
                self._children[path] = path if problem.errno in (errno.EINVAL, errno.EACCES) else None
            except ValueError:
                self._children[path] = None
        return self._children[path]

    def _list(self, path: str) -> dict[str, Kind]:
        folder = self._on_host(path)
        if folder is None:
            return {}
        try:
            with os.scandir(folder) as entries:
                return {entry.name: kind for entry in entries if (kind := self._kind(path, entry))}
        except (NotADirectoryError, FileNotFoundError):
            return {}

    def _kind(self, folder: str, entry: os.DirEntry[str]) -> Kind | None:
        if not entry.is_symlink():
            return "file" if entry.is_file() else "directory" if entry.is_dir() else None
        target = self._on_host(f"{folder}/{entry.name}")
        try:
            mode = 0 if target is None else os.lstat(target).st_mode
        except OSError:
            return None
        return "file" if stat.S_ISREG(mode) else "directory" if stat.S_ISDIR(mode) else None
