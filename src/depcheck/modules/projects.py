"""The user's own code, which is not installed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.trees.base import Tree
from depcheck.trees.local import LocalTree

_NOT_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages", "dist-packages"})
_BUILD_OUTPUT = frozenset({"build", "dist"})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class Project:
    """Its modules come before the installed ones."""

    tree: Tree
    folder: str  # what paths in the report are relative to
    search_path: tuple[str, ...]
    only: str | None = None  # one file, when the rest of the folder counts only as far as that imports it

    @property
    def label(self) -> str:
        return (self.only or self.folder).rpartition("/")[2]

    def modules(self) -> Iterator[tuple[str, str]]:
        """The name and the path of each Python file."""
        for path in [self.only] if self.only else self._files(self.folder, frozenset()):
            entry = next(entry for entry in self.search_path if path.startswith(f"{entry}/"))
            yield path[len(entry) + 1 :].removesuffix(".py").removesuffix("/__init__").replace("/", "."), path

    def _files(self, folder: str, above: frozenset[str]) -> Iterator[str]:
        real = self.tree.resolve(folder)
        try:
            entries = self.tree.entries(folder)
        except OSError:
            return
        if real in above or (above and any(mark in entries for mark in _ENVIRONMENT_MARKS)):
            return
        for name, kind in sorted(entries.items()):
            if kind == "file" and name.endswith(".py") and not (name == "setup.py" and not above):
                yield f"{folder}/{name}"
            elif kind == "directory" and name[0] != "." and name not in _NOT_SOURCE:
                is_output = name in _BUILD_OUTPUT and self.tree.kind(f"{folder}/{name}/__init__.py") is None
                yield from () if is_output else self._files(f"{folder}/{name}", above | {real})


def open_project(path: str, environment: Environment) -> Project:
    """A folder or one file: in the target where that has it, or else on this machine."""
    tree = environment.tree if environment.tree.kind(path) else LocalTree()
    kind = tree.kind(path)
    if kind is None:
        raise CannotCheck(f"--source: {path} does not exist")
    folder = path.rpartition("/")[0] if kind == "file" else path.rstrip("/")
    if kind == "file":
        # Relative imports find its neighbours through the folder's name, and plain ones through the folder.
        parent, _, name = folder.rpartition("/")
        return Project(tree, folder, (parent, folder) if "." not in name else (folder,), path)
    if tree.kind(f"{folder}/__init__.py"):
        return Project(tree, folder, (_above_packages(tree, folder),))
    has_src = tree.kind(f"{folder}/src") == "directory" and not tree.kind(f"{folder}/src/__init__.py")
    project = Project(tree, folder, (f"{folder}/src", folder) if has_src else (folder,))
    if next(project.modules(), None) is None:
        raise CannotCheck(f"--source: {path} holds no Python files")
    return project


def _above_packages(tree: Tree, folder: str) -> str:
    while folder and tree.kind(f"{folder}/__init__.py"):
        folder = folder.rpartition("/")[0]
    return folder
