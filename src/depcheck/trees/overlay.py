"""Another tree with some files taken away and others laid over it: an install that never happened."""

from __future__ import annotations

import errno
import posixpath
from collections.abc import Collection, Iterable, Mapping
from typing import BinaryIO, Protocol

from depcheck.trees.base import FileInfo, Kind, Tree


class Content(Protocol):
    """One file of an overlay."""

    def info(self) -> FileInfo: ...
    def open(self) -> BinaryIO: ...


class OverlayTree(Tree):
    """`removed` holds files or folders. As pip does, a folder that is left with only bytecode caches goes too.

    `site` is the folder of the changes, which keeps that spelling even when it is reached through a link.
    """

    def __init__(self, base: Tree, added: Mapping[str, Content], removed: Collection[str], site: str) -> None:
        self._base = base
        self._added = added
        self._site = site
        self._real_site = base.resolve(site)
        self._new_entries = _entries_of(added)
        self._gone: dict[str, set[str]] = {}
        self._is_folder_gone: dict[str, bool] = {}
        self._listings: dict[str, dict[str, Kind]] = {}
        self._remove(removed)

    def entries(self, path: str) -> Mapping[str, Kind]:
        plain = _plain(path)
        if (listing := self._listings.get(plain)) is not None:
            return listing
        if self._is_gone(plain):
            return self._new_entries.get(plain, {})
        if plain not in self._new_entries and plain not in self._gone:
            return self._base.entries(path)
        gone = self._gone.get(plain, ())
        kept = {name: kind for name, kind in self._base.listing(plain).items() if name not in gone}
        listing = self._listings[plain] = kept | self._new_entries.get(plain, {})
        return listing

    def open(self, path: str) -> BinaryIO:
        plain = _plain(path)
        if content := self._added.get(plain):
            return content.open()
        if self._is_gone(plain):
            raise OSError(errno.ENOENT, "no such file", path)
        return self._base.open(path)

    def info(self, path: str) -> FileInfo | None:
        plain = _plain(path)
        if content := self._added.get(plain):
            return content.info()
        return None if self._is_gone(plain) else self._base.info(path)

    def has_bytecode(self, path: str, python: tuple[int, int]) -> bool:
        return _plain(path) not in self._added and self._base.has_bytecode(path, python)

    def resolve(self, path: str) -> str:
        plain = _plain(path)
        if plain in self._added or plain in self._new_entries:
            return plain
        real = self._base.resolve(path)
        return self._site + real.removeprefix(self._real_site) if real.startswith(f"{self._real_site}/") else real

    def close(self) -> None:
        self._base.close()

    def _remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            folder, name = posixpath.split(path)
            self._gone.setdefault(folder, set()).add(name)
        for folder in sorted(self._gone, key=len, reverse=True):
            while folder.startswith(f"{self._site}/") and self._is_emptied(folder):
                folder, name = posixpath.split(folder)
                self._gone.setdefault(folder, set()).add(name)

    def _is_emptied(self, folder: str) -> bool:
        return self._base.listing(folder).keys() - self._gone[folder] <= {"__pycache__"}

    def _is_gone(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if name in self._gone.get(folder or "/", ()):
            return True
        if folder not in self._is_folder_gone:
            self._is_folder_gone[folder] = self._lies_in_what_is_gone(folder)
        return self._is_folder_gone[folder]

    def _lies_in_what_is_gone(self, path: str) -> bool:
        while self._gone and len(path) > 1:
            path, _, name = path.rpartition("/")
            if name in self._gone.get(path or "/", ()):
                return True
        return False


def _plain(path: str) -> str:
    return posixpath.normpath(path) if "/." in path or "//" in path or path.endswith("/") else path


def _entries_of(files: Iterable[str]) -> dict[str, dict[str, Kind]]:
    folders: dict[str, dict[str, Kind]] = {}
    for path in files:
        kind: Kind = "file"
        while len(path) > 1:
            folder, _, name = path.rpartition("/")
            path = folder or "/"
            is_known = path in folders
            folders.setdefault(path, {})[name] = kind
            if is_known:
                break
            kind = "directory"
    return folders
