"""One release's sources, read just far enough to compare a class or a function with another release's.

This is a light reading: classes are found by their bare name. It is enough here, because the log has already proved
that the line fails. The question is only who changed.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from depcheck import limits
from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.model import Package

Function = ast.FunctionDef | ast.AsyncFunctionDef

_HOPS = 8  # through a distribution's own imports and assignments
_NAMESAKES = 12  # files that are parsed for one name
_LINEAGE = 40


class Origin(NamedTuple):
    """Where a name enters a distribution: `from module import name`, or `import module`."""

    module: str
    name: str | None = None


def module_of(file: str) -> str:
    return file.partition(".")[0].removesuffix("/__init__").replace("/", ".")


def last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Subscript):
        return last_name(node.value)
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def first_name(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


class Code:
    """Nothing is fetched or read until it is asked for."""

    def __init__(self, package: Package, open_environment: Callable[[], Environment]) -> None:
        self.package = package
        self._open = open_environment
        self._trees: dict[str, ast.Module | None] = {}
        self._indexes: dict[str, dict[str, list[str]]] = {}

    @cached_property
    def environment(self) -> Environment:
        return self._open()

    @property
    def distribution(self) -> Distribution:
        return self.environment.installed[self.package.name]

    @cached_property
    def files(self) -> dict[str, str]:
        """The path of each source file, by the name that findings give it."""
        tree, owned = self.environment.tree, self.distribution.owned_paths
        paths = [*self.distribution.files, *owned, *(path for folder in owned for path in tree.walk(folder))]
        entries = sorted(self.environment.search_path, key=len)
        return {
            path[len(entry) + 1 :]: path
            for entry in entries
            for path in paths
            if path.endswith(".py") and path.startswith(f"{entry}/") and "-packages/" not in path[len(entry) :]
        }

    def source(self, file: str) -> bytes:
        try:
            return self.environment.tree.read(self.files[file], limits.SOURCE_FILE_BYTES)
        except (KeyError, OSError):
            return b""

    def tree(self, file: str) -> ast.Module | None:
        if file not in self._trees:
            source = self.source(file)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    self._trees[file] = ast.parse(source) if 0 < len(source) <= limits.LOWERED_SOURCE_BYTES else None
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                self._trees[file] = None
        return self._trees[file]

    def around(self, file: str, line: int) -> list[ast.stmt]:
        """The statements that hold a line, the outermost first."""
        tree = self.tree(file)
        statements = (node for node in ast.walk(tree) if isinstance(node, ast.stmt)) if tree else ()
        return [node for node in statements if _first_line(node) <= line <= (node.end_lineno or 0)]

    def classes(self, name: str) -> list[tuple[str, ast.ClassDef]]:
        return [(file, node) for file, node in self._named("class", name) if isinstance(node, ast.ClassDef)]

    def functions(self, name: str, owner: str = "") -> list[Function]:
        """With an owner, the methods that such a class has or inherits."""
        if not owner:
            return [node for _, node in self._named("def", name) if isinstance(node, Function)]
        for node in self.lineage([owner]):
            if found := [one for one in node.body if isinstance(one, Function) and one.name == name]:
                return found
        return []

    def lineage(self, names: Iterable[str]) -> list[ast.ClassDef]:
        """The classes of these names and their bases, as far as this distribution defines them. The nearest first."""
        pending, found = list(dict.fromkeys(names)), []
        for name in pending:
            for _, node in self.classes(name):
                found.append(node)
                pending += [base for base in map(last_name, node.bases) if base not in pending][: _LINEAGE - len(found)]
            if len(found) >= _LINEAGE:
                break
        return found

    def imports(self, file: str) -> dict[str, Origin]:
        """By the name that each binds, wherever in the file it stands."""
        tree, found = self.tree(file), dict[str, Origin]()
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, ast.Import):
                for alias in node.names:
                    found.setdefault(alias.asname or alias.name.partition(".")[0], Origin(alias.name))
            elif isinstance(node, ast.ImportFrom):
                package = file.split("/")[: -node.level] if node.level else []
                module = ".".join([*package, *filter(None, [node.module])])
                for alias in node.names:
                    found.setdefault(alias.asname or alias.name, Origin(module, alias.name))
        return found

    def origins(self, file: str, name: str, hops: int = _HOPS) -> Iterator[Origin]:
        """The other distributions' modules from which a name of this file, or its bases, may come."""
        tree = self.tree(file)
        if tree is None or not hops or not name:
            return
        if origin := self.imports(file).get(name):
            if (home := self._file_of(origin.module)) is None:
                yield origin
            elif origin.name:
                yield from self.origins(home, origin.name, hops - 1)
            return
        values: list[ast.expr] = []
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and node.name == name:
                values += node.bases
            elif isinstance(node, ast.Assign) and node.col_offset == 0 and name in map(last_name, node.targets):
                values.append(node.value)
        for other in list(dict.fromkeys(map(first_name, values)))[:3]:
            yield from self.origins(file, other, hops - 1)

    def _file_of(self, module: str) -> str | None:
        stem = module.replace(".", "/")
        return next((file for file in (f"{stem}/__init__.py", f"{stem}.py") if file in self.files), None)

    def _named(self, keyword: str, name: str) -> Iterator[tuple[str, ast.AST]]:
        if keyword not in self._indexes:
            index = self._indexes[keyword] = {}
            pattern = re.compile(keyword.encode() + rb" (\w+)[(:\[]")
            for file in sorted(self.files, key=lambda file: (file.count("/"), file)):
                if not re.search(r"(^|/)(tests?|_?vendor(ed)?)/", file):
                    for found in set(pattern.findall(self.source(file))):
                        index.setdefault(found.decode(), []).append(file)
        for file in self._indexes[keyword].get(name, [])[:_NAMESAKES]:
            tree = self.tree(file)
            yield from ((file, node) for node in (ast.walk(tree) if tree else ()) if getattr(node, "name", "") == name)


def _first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(one.lineno for one in getattr(node, "decorator_list", ()))])
