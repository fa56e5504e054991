"""The installed code of engines and their plugins, as modules and syntax trees."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterable, Iterator
from functools import cache

from depcheck import limits
from depcheck.engines.places import Place
from depcheck.environment.model import Environment
from depcheck.facts.parsing import Unparsable, decode_source, parse
from depcheck.modules.module import Module
from depcheck.modules.projects import Project
from depcheck.queries.store import Store
from depcheck.resolve.interpreter.definitions import DefinitionLinker


class Unreadable(Exception):
    """The source is absent, or is not in a shape that is recognised. The answer is then "cannot tell"."""


class InstalledCode:
    def __init__(self, environment: Environment, store: Store | None = None) -> None:
        self.environment = environment
        self.linker = DefinitionLinker(environment, store or Store(None))
        self.finder = self.linker.finder
        self.modules = cache(self.finder.below)
        self.tree = cache(lambda name: self._parse(self.module(name)))
        self._content = cache(self._read)

    def exists(self, name: str) -> bool:
        return self.finder.find(name) is not None

    def module(self, name: str) -> Module:
        found = self.finder.find(name)
        if found is None or found.kind != "source":
            raise Unreadable(f"{name} is not installed as source")
        return found

    def add_file(self, place: Place) -> str:
        """Make a file that the command names a module, whose name is its path."""
        return self.finder.adopt(place.path, Project(place.tree, posixpath.dirname(place.path), ()), place.path).name

    def has_compiled_modules(self, package: str) -> bool:
        """Whether some module directly in the package comes without its source."""
        return any(module.is_stubbed for module in self.modules(package, False))

    def nominated(self, packages: Iterable[str], *texts: str, deep: bool = True) -> Iterator[str]:
        """The modules that are worth parsing, because they hold all of these texts. Only their trees decide."""
        needles = [text.encode("utf-8", "replace") for text in texts]
        for module in (module for package in packages for module in self.modules(package, deep)):
            if module.kind == "source" and all(needle in self._content(module) for needle in needles):
                yield module.name

    def nodes(self, packages: Iterable[str], *texts: str) -> Iterator[tuple[str, ast.AST]]:
        return ((name, node) for name in self.nominated(packages, *texts) for node in ast.walk(self.tree(name)))

    def mentions(self, packages: Iterable[str], text: str, any_case: bool = False) -> str | None:
        """The first module in these packages that has the text as a string literal."""
        even = str.lower if any_case else str
        for name in self.nominated(packages, "" if any_case else text):
            if not any_case or even(text).encode("utf-8", "replace") in self._content(self.module(name)).lower():
                literals = (node.value for node in ast.walk(self.tree(name)) if isinstance(node, ast.Constant))
                if even(text) in (even(each) for each in literals if isinstance(each, str)):
                    return name
        return None

    def _read(self, module: Module) -> bytes:
        try:
            return module.tree.read(module.path, limits.SOURCE_FILE_BYTES)
        except OSError as problem:
            raise Unreadable(f"{module.name} cannot be read: {problem.strerror or problem}") from problem

    def _parse(self, module: Module) -> ast.Module:
        try:
            return parse(decode_source(self._content(module)))
        except Unparsable as problem:
            raise Unreadable(f"{module.name} cannot be parsed") from problem
