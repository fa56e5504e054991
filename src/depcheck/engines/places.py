"""Where a path in a launch command leads: into the target, or to this machine."""

from __future__ import annotations

import os
import posixpath
from dataclasses import dataclass
from typing import NamedTuple

from depcheck.engines.containers import Gpus
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.settings.text import decode_as_saved
from depcheck.trees.base import Kind, Tree
from depcheck.trees.local import LocalTree


class NotAtHand(CannotCheck):
    """A file that the real launch may have, and we do not. Unlike a malformed one, it need not stop the scan."""


class Place(NamedTuple):
    tree: Tree
    path: str

    def child(self, name: str) -> Place:
        return Place(self.tree, posixpath.join(self.path, name))

    @property
    def kind(self) -> Kind | None:
        return self.tree.kind(self.path)

    def data(self, limit: int) -> bytes:
        try:
            return self.tree.read(self.path, limit)
        except OSError as problem:
            raise NotAtHand(f"cannot read {self.path}: {problem.strerror or problem}") from problem

    def text(self, limit: int) -> str:
        return decode_as_saved(self.data(limit), self.path)


@dataclass(frozen=True, kw_only=True)
class Places:
    environment: Environment
    host: Tree | None  # None for an image's own command, which may not make us read this machine's files
    folders: tuple[str, ...] = ()  # where a relative path is tried
    mounts: tuple[tuple[str, str], ...] = ()  # a folder in the container, and the one on this machine
    in_container: bool = False
    held_files: Tree | None = None  # those that a deployment gives its container
    gpus: Gpus | None = None  # the container's

    @property
    def target_is_image(self) -> bool:
        return self.environment.kind in ("image", "rootfs")

    def find(self, path: str, kind: Kind, folder: str | None = None) -> Place | None:
        for base in self.folders if folder is None else (folder, *self.folders):
            full = posixpath.normpath(posixpath.join(base, path))
            if UNKNOWN in full or not full.startswith("/"):
                continue
            if self.held_files and kind == self.held_files.kind(full) == "file":
                return Place(self.held_files, full)
            mounted = self._mounted(full)
            for place in (
                (self.on_host(mounted),) if mounted else (Place(self.environment.tree, full), self.on_host(full))
            ):
                if place and place.kind == kind:
                    return place
        return None

    def on_host(self, path: str) -> Place | None:
        if self.host is None or UNKNOWN in path:
            return None
        own = Place(self.environment.tree, os.path.abspath(path))
        return own if not self.target_is_image and own.kind else Place(self.host, own.path)

    def in_target(self, place: Place) -> bool:
        return place.tree is self.environment.tree

    def _mounted(self, path: str) -> str | None:
        for inside, outside in sorted(self.mounts, reverse=True):
            if f"{path}/".startswith(f"{inside.rstrip('/')}/"):
                return outside + path[len(inside.rstrip("/")) :]
        return None


def for_user(environment: Environment, *folders: str) -> Places:
    """For a command that the user gave."""
    return Places(environment=environment, host=LocalTree(), folders=folders)
