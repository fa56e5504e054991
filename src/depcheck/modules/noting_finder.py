"""A finder whose answers are inputs, and that does not search again within a package that is unchanged."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from depcheck.environment.model import Environment
from depcheck.modules.finder import Finder
from depcheck.modules.module import Module
from depcheck.modules.packages import Packages
from depcheck.modules.projects import Project
from depcheck.queries.ledger import Key, Ledger, Witness, unchanged
from depcheck.trees.base import Tree
from depcheck.trees.watched import WatchedTree


class NotingFinder(Finder):
    def __init__(
        self, environment: Environment, projects: Sequence[Project], ledger: Ledger, packages: Packages
    ) -> None:
        super().__init__(environment, projects)
        self._ledger, self._packages = ledger, packages
        self._noted: dict[str, tuple[Module | None, int]] = {}
        self.roles_in: Callable[[str], object] = lambda top: None  # what the scan's roots make of a package
        ledger.watch("package", self._watch)

    def find(self, name: str) -> Module | None:
        """Its top-level package becomes an input of the work in hand."""
        try:
            module, bit = self._noted[name]
        except KeyError:
            module, bit = self._noted[name] = self.locate(name), self._ledger.bit(("package", name.partition(".")[0]))
        self._ledger.used |= bit
        return module

    def note(self, module: Module) -> None:
        """For a module that the work in hand got by other means than `find`."""
        self.find(module.name)

    def _find(self, name: str) -> Module | None:
        top, dot, _ = name.partition(".")
        if not dot:
            return self._packages.introduce(name, super()._find(name))
        self.locate(top)
        recalled = self._packages.recall(top, name)
        return recalled[0] if recalled else super()._find(name)

    def _tree_for(self, name: str) -> Tree:
        top, dot, _ = name.partition(".")
        return self._packages.tree(top) if dot else super()._tree_for(name)

    def _beneath(self, tree: Tree) -> Tree:
        return tree.watched if isinstance(tree, WatchedTree) and tree is not self._environment.tree else tree

    def _watch(self, key: Key, earlier: bytes | None) -> Witness | None:
        self.locate(key[1])
        if earlier is not None and not self._packages.is_unchanged(key[1]):
            return None
        return unchanged(self.roles_in(key[1]), earlier)
