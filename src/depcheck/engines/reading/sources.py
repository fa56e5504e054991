"""The installed source of engines and their plugins: found, searched and parsed once."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from depcheck import limits
from depcheck.environment.model import Environment
from depcheck.facts.parsing import Unparsable, decode_source, parse
from depcheck.modules.finder import Finder


class Unreadable(Exception):
    """The source is absent, or is not in a shape that is recognised. The answer is then "cannot tell"."""


class Sources:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.finder = Finder(environment)
        self._paths: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}
        self._trees: dict[str, ast.Module] = {}
        self._listings: dict[tuple[str, bool], list[str]] = {}

    def exists(self, module: str) -> bool:
        return module in self._paths or (_is_dotted_name(module) and self.finder.find(module) is not None)

    def is_package(self, module: str) -> bool:
        return self.path(module).endswith("/__init__.py")

    def path(self, module: str) -> str:
        if module not in self._paths:
            found = self.finder.find(module) if _is_dotted_name(module) else None
            if found is None or found.kind != "source" or found.path is None:
                raise Unreadable(f"{module} is not installed as source")
            self._paths[module] = found.path
        return self._paths[module]

    def add_file(self, path: str, data: bytes) -> str:
        """Make a file that the command names readable as a module, whose name is its path."""
        self._paths[path], self._contents[path] = path, data
        return path

    def content(self, module: str) -> bytes:
        if module not in self._contents:
            try:
                self._contents[module] = self.environment.tree.read(self.path(module), limits.SOURCE_FILE_BYTES)
            except OSError as problem:
                raise Unreadable(f"{module} cannot be read: {problem.strerror or problem}") from problem
        return self._contents[module]

    def tree(self, module: str) -> ast.Module:
        if module not in self._trees:
            try:
                self._trees[module] = parse(decode_source(self.content(module)))
            except Unparsable as problem:
                raise Unreadable(f"{module} cannot be parsed") from problem
        return self._trees[module]

    def modules(self, package: str, deep: bool = True) -> list[str]:
        """The source modules in a package, itself included. None when it is not installed."""
        if (package, deep) not in self._listings:
            self._listings[package, deep] = list(self._list(package, deep))
        return self._listings[package, deep]

    def _list(self, package: str, deep: bool) -> Iterator[str]:
        found = self.finder.find(package) if _is_dotted_name(package) else None
        if package in self._paths or (found and found.kind == "source"):
            yield package
        tree = self.environment.tree
        for folder in (found.locations or ()) if found else ():
            files = tree.walk(folder) if deep else (f"{folder}/{name}" for name in self._names_in(folder))
            for path in files:
                if path.endswith(".py") and path != f"{folder}/__init__.py":
                    name = package + path[len(folder) : -3].removesuffix("/__init__").replace("/", ".")
                    self._paths.setdefault(name, path)
                    yield name

    def _names_in(self, folder: str) -> list[str]:
        try:
            return sorted(self.environment.tree.entries(folder))
        except OSError as problem:
            raise Unreadable(f"{folder} cannot be listed") from problem

    def has_compiled_modules(self, package: str) -> bool:
        """Whether some module directly in the package comes without its source."""
        found = self.finder.find(package)
        names = [name for folder in (found.locations or () if found else ()) for name in self._names_in(folder)]
        return any(name.endswith((".so", ".pyd", ".pyc")) and f"{name.split('.')[0]}.py" not in names for name in names)

    def containing(self, packages: Iterable[str], text: str, pattern: str | None = None) -> Iterator[str]:
        """The modules in these packages that hold a text, and also match a pattern when one is given."""
        needle = text.encode("utf-8", "replace")
        compiled = re.compile(pattern.encode("utf-8", "replace"), re.MULTILINE) if pattern else None
        for package in packages:
            for module in self.modules(package):
                content = self.content(module)
                if needle in content and (compiled is None or compiled.search(content)):
                    yield module

    def mentions(self, packages: Iterable[str], text: str, any_case: bool = False) -> str | None:
        """The first module in these packages that has the text as a string literal."""
        pattern = f"""{"(?i)" if any_case else ""}["']{re.escape(text)}["']"""
        return next(self.containing(packages, "" if any_case else text, pattern), None)


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))
