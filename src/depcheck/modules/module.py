"""A module that has been found."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from depcheck.environment.distribution import Distribution
from depcheck.model import Package
from depcheck.trees.base import Tree, as_recorded

# "stub": a standard module known from typeshed alone. "foreign": an extension module built for another Python or CPU.
ModuleKind = Literal["source", "extension", "bytecode", "namespace", "builtin", "stub", "foreign"]


@dataclass(eq=False, slots=True)  # never changed, but a frozen one takes four times as long to make
class Module:
    name: str
    kind: ModuleKind
    path: str
    file: str  # relative to its search-path entry
    tree: Tree
    locations: tuple[str, ...] = ()  # `__path__`
    owner: Distribution | None = None
    is_stdlib: bool = False
    source: str | None = None  # the Python text that describes it: its own, or what it was compiled from, or a stub
    dist_name: str = ""  # the name of its distribution, or what stands for one; a boundary lies between two dist_names
    is_stubbed: bool = field(init=False)  # it has no Python source

    def __post_init__(self) -> None:
        self.is_stubbed = self.source is None or self.source.endswith(".pyi")

    @property
    def is_altered(self) -> bool:
        """Whether it is the user's own file, or has another size than its installer recorded."""
        if self.owner is None or self.owner.editable:
            return self.kind != "namespace" and not self.is_stdlib
        recorded = self.owner.files.get(self.path)
        info = self.tree.info(self.path) if recorded and recorded.size is not None else None
        return recorded is not None and info is not None and info.size != recorded.size

    def is_known_to_compile(self, python: tuple[int, int]) -> bool:
        """It has current bytecode, and is as it was released: an edit may have kept its size and time."""
        recorded = self.owner.files.get(self.path) if self.owner else None
        with suppress(OSError):
            if recorded and self.tree.has_bytecode(self.path, python):
                return recorded.digest == f"sha256={as_recorded(self.tree.digest(self.path))}"
        return False

    @property
    def package(self) -> Package:
        return self.owner.package if self.owner else Package(self.dist_name)


def ancestors(name: str) -> Iterator[str]:
    """From the nearest outwards."""
    while name := name.rpartition(".")[0]:
        yield name
