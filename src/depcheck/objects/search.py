"""Find the modules of a package that may spell a word. Reached or not, any of them may subclass or patch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

from depcheck import limits
from depcheck.facts.source_file import words_in
from depcheck.graph.program import Program
from depcheck.modules.module import Module
from depcheck.queries.results import Kept
from depcheck.resolve.values import ClassValue
from depcheck.trees.base import Tree

Result = TypeVar("Result")
_CHUNK_BYTES = 1 << 22
_LIBRARIES = (".so", ".pyd")


class Search:
    def __init__(self, program: Program, sieve: bool) -> None:
        self._program, self._linker, self._sieve = program, program.linker, sieve
        self._representatives: dict[tuple[str, str], Module] = {}
        self._package_files = cache(self._list_package)
        self._package_words = cache(self._read_package)
        self._nominees: Kept[list[str]] = program.linker.archive.kept("nominees", list[str])
        self._root_names = program.linker.ledger.asked("root names", lambda: sorted(program.roots))
        self._is_in_a_library = program.linker.ledger.asked("in a library", self._search_libraries)

    def representative(self, module: Module) -> Module:
        """The same one for all modules of one distribution and top-level package. A namespace has no files."""
        if module.kind == "namespace":
            return module
        return self._representatives.setdefault(_package_key(module), module)

    def kept(self, kind: str, shape: Any, work: Callable[..., Result]) -> Callable[..., Result]:
        """For a search of a package about a class, with plain data for a result. To repeat one may take a minute."""
        results: Kept[Result] = self._linker.archive.kept(kind, shape)

        def search(member: Module, cls: ClassValue, *more: str | bool) -> Result:
            def noting() -> Result:
                self._linker.finder.note(cls.frame.module)
                return work(member, cls, *more)

            key = (*_package_key(member), cls.frame.module.name, cls.binding.at, *more)
            return results.get(ascii(key), noting)

        return search

    def root_packages(self) -> list[Module]:
        modules = (
            module for name in self._root_names() for module in self._reached_in(name) if module.kind != "namespace"
        )
        return list(dict.fromkeys(map(self.representative, modules)))

    def modules_with(self, member: Module, word: str) -> Iterator[Module]:
        """Nominates the modules that may spell a word, in the distribution and top-level package of one."""
        self._linker.finder.note(member)
        if member.is_stdlib:
            return iter(())
        if self._package_files(member := self.representative(member), ".py"):
            return filter(None, map(self._linker.finder.find, self._nominated(member, word)))
        modules = (module for module in self._reached_in(member.dist_name) if not module.is_stubbed)
        return (module for module in modules if _may_spell(self._words(module, module.path), word))

    def modules_in_use(self, member: Module, beside: Module, word: str) -> Iterator[Module]:
        """As `modules_with`, of those that are reached, that `beside` imports, or that lie in its folder."""
        member = self.representative(member)
        if member.is_stdlib or not self._package_files(member, ".py"):
            return self.modules_with(member, word)
        self._linker.finder.note(member)
        reached, folder = set(self._program.reach.names_in(member.dist_name)), beside.name.rpartition(".")[0]
        reached.update(step.module for step in self._linker.sources.facts(beside).inner_imports)
        names = (name for name in self._nominated(member, word) if name in reached or name.rpartition(".")[0] == folder)
        return filter(None, map(self._linker.finder.find, names))

    def may_be_compiled_in(self, member: Module, word: str) -> bool:
        """Whether a word may stand in a library or a C++ source that comes with a package."""
        member = self.representative(member)
        sources = self._package_files(member, (".cpp", ".cc", ".cu", ".h", ".yaml"))
        if any(word.encode() in self._read(member, path) for path in sources):
            return True
        libraries = self._package_files(member, _LIBRARIES)
        if not self._linker.environment.has_binaries or not self._package_files(member, ".py"):
            return bool(libraries) or member.owner is None or member.owner.editable
        return self._is_in_a_library(member.name, word)

    def _search_libraries(self, name: str, word: str) -> bool:
        """Each scan asks this again, since a package's record knows a library by a few of its parts alone."""
        member, tree = self._linker.finder.locate(name), self._linker.environment.tree

        def holds(path: str) -> bool:
            info, search = tree.info(path), partial(_holds, tree, path, word.encode())
            return info is None or self._linker.store.memo("holds", (info.stamp, word), bool, search)

        try:
            return any(map(holds, self._package_files(member, _LIBRARIES) if member else ()))
        except OSError:
            return True

    def _reached_in(self, dist_name: str) -> Iterator[Module]:
        return filter(None, map(self._linker.finder.find, self._program.reach.names_in(dist_name)))

    def _list_package(self, member: Module, endings: str | tuple[str, ...]) -> list[str]:
        top = member.path.removesuffix(member.file) + member.name.partition(".")[0]
        paths = (path for path in member.owner.files if path.endswith(endings)) if member.owner else ()
        return sorted(
            path for path in paths if path.startswith((f"{top}/", f"{top}.")) and "/tests/" not in path[len(top) :]
        )

    def _read_package(self, member: Module) -> list[tuple[str, bytes]]:
        skipped = len(member.path) - len(member.file)
        return [
            (path[skipped:-3].removesuffix("/__init__").replace("/", "."), self._words(member, path))
            for path in self._package_files(member, ".py")
        ]

    def _read(self, member: Module, path: str) -> bytes:
        with suppress(OSError):
            return member.tree.read(path, limits.SOURCE_FILE_BYTES)
        return b""

    def _words(self, member: Module, path: str) -> bytes:
        return words_in(self._read(member, path), self._sieve)

    def _nominated(self, member: Module, word: str) -> list[str]:
        """They are kept, so that a later scan need not read all of an unchanged package."""

        def nominate() -> list[str]:
            self._linker.finder.note(member)
            return [name for name, words in self._package_words(member) if _may_spell(words, word)]

        return self._nominees.get(ascii((*_package_key(member), word)), nominate)


def _package_key(member: Module) -> tuple[str, str]:
    return member.dist_name, member.name if member.kind == "namespace" else member.name.partition(".")[0]


def _may_spell(words: bytes, word: str) -> bool:
    return not (word.isascii() and word.isidentifier()) or word.encode() in words


def _holds(tree: Tree, path: str, word: bytes) -> bool:
    """Raises OSError."""
    with tree.open(path) as file:
        tail = b""
        while chunk := file.read(_CHUNK_BYTES):
            if word in tail + chunk:
                return True
            tail = chunk[-len(word) :]
    return False
