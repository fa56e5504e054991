"""Layers, applied in order, as one tree."""

from __future__ import annotations

import errno
import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.trees.base import FileInfo, Kind, Tree
from depcheck.trees.image.layer import Change, Layer
from depcheck.trees.image.spool import Content, Spool
from depcheck.trees.links import Link, follow

_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
_DEEPEST = limits.PATH_STEPS // 4


@dataclass(slots=True)
class _Leaf:
    layer: int  # the last that wrote it
    origin: int  # the one that gave it this content: `chown -R` copies files up unchanged
    content: Content | None = None
    link: Link | None = None  # with neither, it is a device or a FIFO


@dataclass(slots=True)
class _Folder:
    layer: int  # the last that wrote in it
    children: dict[str, _Leaf | _Folder] = field(default_factory=dict)
    emptied: int = -1  # the last layer that hid all that lower ones have in it


class ImageTree(Tree):
    def __init__(self, spool: Spool) -> None:
        self.refused: dict[str, str] = {}  # members that no runtime would unpack, and why
        self._spool = spool
        self._root: _Leaf | _Folder = _Folder(0)
        self._digests: list[str] = []
        self._folders = self._steps = 0
        self._listings: dict[str, dict[str, Kind]] = {}

    def apply(self, layer: Layer) -> None:
        self._digests.append(layer.digest)
        self._listings.clear()
        last_parent, folder = None, None
        for change in layer.changes:
            path = posixpath.normpath(change.name.lstrip("/"))
            parent, _, name = path.rpartition("/")
            if path == "." or f"/{_WHITEOUT}" in f"/{parent}":  # aufs kept its own files in .wh..wh.plnk
                continue
            if path == ".." or path.startswith("../"):
                self.refused[change.name] = "its path leads out of the image"
                continue
            if parent != last_parent:
                last_parent, folder = parent, self._folder_for(parent)
            if folder is None:
                self.refused[change.name] = "its folder is too deep, or is a file or a link that leads nowhere"
            elif name.startswith(_WHITEOUT):
                self._hide(folder, self._all_once(folder) if name == _OPAQUE else [name.removeprefix(_WHITEOUT)])
            else:
                self._add(folder, name, change)

    def entries(self, path: str) -> Mapping[str, Kind]:
        if path not in self._listings:
            folder = self._node(path)
            children = folder.children.items() if isinstance(folder, _Folder) else ()
            self._listings[path] = {name: kind for name, node in children if (kind := self._kind(path, name, node))}
        return self._listings[path]

    def open(self, path: str) -> BinaryIO:
        node = self._node(path)
        if not isinstance(node, _Leaf) or node.content is None:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return self._spool.open(node.content)

    def info(self, path: str) -> FileInfo | None:
        real, node = follow(self._root, path, _child) or ("", None)
        if not isinstance(node, _Leaf) or node.content is None:
            return None
        return FileInfo(node.content.size, node.content.stamp or f"{self._digests[node.layer]}:{real!a}")

    def resolve(self, path: str) -> str:
        found = follow(self._root, path, _child)
        return found[0] if found else posixpath.normpath(path)

    def origin(self, path: str) -> int | None:
        """The index of the layer that gave a file its content."""
        node = self._node(path)
        return node.origin if isinstance(node, _Leaf) else None

    def close(self) -> None:
        self._spool.close()

    @property
    def _current(self) -> int:
        return len(self._digests) - 1

    def _node(self, path: str, *, counted: bool = False) -> _Leaf | _Folder | None:
        found = follow(self._root, path, self._child_counted if counted else _child)
        return found[1] if found else None

    def _kind(self, folder: str, name: str, node: _Leaf | _Folder | None) -> Kind | None:
        if isinstance(node, _Leaf) and node.link:
            node = self._node(f"{folder}/{name}", counted=True)
        return "directory" if isinstance(node, _Folder) else "file" if node and node.content else None

    def _folder_for(self, path: str) -> _Folder | None:
        """A layer need not list the folders that it writes into."""
        found = follow(self._root, path, self._child_made)
        return found[1] if found and isinstance(found[1], _Folder) and found[0].count("/") < _DEEPEST else None

    def _child_made(self, node: _Leaf | _Folder, name: str) -> _Leaf | _Folder | Link | None:
        if isinstance(node, _Folder) and name not in node.children:
            self._folders += 1
            if self._folders > limits.IMAGE_MEMBERS:
                raise CannotCheck(f"it has more than {limits.IMAGE_MEMBERS:,} members")
            node.children[name] = _Folder(self._current)
        found = self._child_counted(node, name)
        if isinstance(found, _Folder):
            found.layer = self._current
        return found

    def _child_counted(self, node: _Leaf | _Folder, name: str) -> _Leaf | _Folder | Link | None:
        """For the look-ups whose number the image decides: a million long links would take minutes."""
        found = _child(node, name)
        self._steps += 1 + found.target.count("/") if isinstance(found, Link) else 1
        if self._steps > limits.IMAGE_PATH_STEPS:
            raise CannotCheck(f"the image's paths and links take more than {limits.IMAGE_PATH_STEPS:,} steps to follow")
        return found

    def _add(self, folder: _Folder, name: str, change: Change) -> None:
        old = folder.children.get(name)
        if change.kind == "directory":
            if isinstance(old, _Folder):
                old.layer = self._current
            else:
                folder.children[name] = _Folder(self._current)
            return
        new = _Leaf(
            self._current, self._current, change.content, Link(change.link) if change.kind == "symlink" else None
        )
        if change.kind == "hardlink":
            parent, target = posixpath.split(posixpath.normpath(change.link))
            holder = self._node(parent, counted=True)
            linked = holder.children.get(target) if isinstance(holder, _Folder) else None
            if not isinstance(linked, _Leaf):
                self.refused[change.name] = f"it is a hard link to {change.link}, which is no file of the image"
                return
            new.content, new.link = linked.content, linked.link
        if isinstance(old, _Leaf) and (old.content, old.link) == (new.content, new.link):
            new.origin = old.origin
        folder.children[name] = new

    def _hide(self, folder: _Folder, names: list[str]) -> None:
        """A whiteout hides what lower layers hold, and nothing of its own layer, wherever in the layer it comes."""
        pending = [(folder, names)]
        while pending:
            folder, names = pending.pop()
            for name in names:
                node = folder.children.get(name)
                if node and node.layer < self._current:
                    del folder.children[name]
                elif isinstance(node, _Folder):
                    pending.append((node, self._all_once(node)))

    def _all_once(self, folder: _Folder) -> list[str]:
        """Its names, the first time in a layer: a million repeated whiteouts must not each walk the tree."""
        names = [] if folder.emptied == self._current else list(folder.children)
        folder.emptied = self._current
        return names


def _child(node: _Leaf | _Folder, name: str) -> _Leaf | _Folder | Link | None:
    found = node.children.get(name) if isinstance(node, _Folder) else None
    return found.link if isinstance(found, _Leaf) and found.link else found
