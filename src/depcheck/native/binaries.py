"""The target's binaries, each parsed at most once and remembered by its digest."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import msgspec

from depcheck.facts.digests import Digests
from depcheck.facts.elf import ElfFacts, NeededVersion
from depcheck.facts.elf_reader import MalformedBinary, Reader, UnloadableBinary
from depcheck.queries.store import Store
from depcheck.trees.base import FileInfo, NotFetched, Tree

_ELF_HEADER_BYTES = 64


class Damage(msgspec.Struct, frozen=True, array_like=True):
    """Why no loader can load a file."""

    problem: str
    refusal: str | None  # in the loader's words. None when the process is killed instead


@dataclass(frozen=True, eq=False)
class Binary:
    """One file, whatever links lead to it."""

    path: str  # as first found, since $ORIGIN is that path's folder
    digest: str  # or its stamp, where there is no cache
    elf: ElfFacts | None = None  # None when it could not be read, or is not ELF
    other_system: str | None = None
    damage: Damage | None = None
    is_left_out: bool = False  # it was not fetched, as the user chose

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class _Parsed(msgspec.Struct, frozen=True, array_like=True):
    elf: ElfFacts | None = None
    other_system: str | None = None
    problem: str | None = None
    damage: Damage | None = None


class Binaries:
    def __init__(self, tree: Tree, store: Store) -> None:
        self.tree, self.store, self._digests = tree, store, Digests(store)
        self.problems: dict[str, str] = {}  # why a file could not be read, by its path
        self.definers: dict[tuple[bytes, NeededVersion | None], Binary] = {}  # a library found to define each symbol
        self.at = cache(self._find)
        self._by_stamp: dict[str, str] = {}
        self._by_real_path: dict[str, Binary] = {}

    @contextmanager
    def reading(self, binary: Binary) -> Iterator[tuple[Reader, ElfFacts]]:
        """Raises MalformedBinary when the file cannot be read, having noted the problem."""
        assert binary.elf is not None
        try:
            with self._opened(binary.path, binary.digest) as reader:
                yield reader, binary.elf
        except (OSError, MalformedBinary) as problem:
            self.problems[binary.path] = _described(problem)
            raise MalformedBinary(str(problem)) from problem

    @contextmanager
    def _opened(self, path: str, digest: str) -> Iterator[Reader]:
        """What is read from a file that an installer has since replaced must not be kept under the old digest."""
        try:
            with self.tree.open(path) as file:
                yield Reader(file)
        finally:
            if self.store.is_open and not ((info := self.tree.info(path)) and self._digest(path, info) == digest):
                raise OSError("it changed during the scan")

    def _digest(self, path: str, info: FileInfo) -> str:
        """A new hard link gives a file another stamp, but no other digest."""
        if info.stamp not in self._by_stamp:
            digest = self._digests.of_file(self.tree, path, info) if self.store.is_open else b""
            self._by_stamp[info.stamp] = digest.hex() or info.stamp
        return self._by_stamp[info.stamp]

    def _find(self, path: str) -> Binary | None:
        """None when there is no such file."""
        info = self.tree.info(path)
        if info is None:
            return None
        real = self.tree.resolve(path)
        if real not in self._by_real_path:
            digest, is_left_out = self._digest(path, info), False
            try:
                parsed = self.store.memo("elf", (digest,), _Parsed, lambda: self._parse(path, digest))
            except OSError as problem:
                parsed = _Parsed(problem=_described(problem))
                is_left_out = isinstance(problem, NotFetched)
            if parsed.problem:
                self.problems[path] = parsed.problem
            binary = Binary(path, digest, parsed.elf, parsed.other_system, parsed.damage, is_left_out)
            self._by_real_path[real] = binary
        return self._by_real_path[real]

    def _parse(self, path: str, digest: str) -> _Parsed:
        from depcheck.facts.elf_headers import read_facts

        try:
            with self._opened(path, digest) as reader:
                facts = read_facts(reader)
        except UnloadableBinary as problem:
            return _Parsed(damage=Damage(str(problem), problem.refusal))
        except MalformedBinary as problem:
            return _Parsed(problem=_described(problem))
        if isinstance(facts, ElfFacts):
            return _Parsed(elf=facts)
        if facts.system:
            return _Parsed(other_system=facts.system)
        kind = "a Git LFS pointer" if facts.is_lfs_pointer else "not a binary" if reader.size else "empty"
        refusal = "file too short" if reader.size < _ELF_HEADER_BYTES else "invalid ELF header"
        return _Parsed(damage=Damage(f"it is {kind}", refusal))


def _described(problem: OSError | MalformedBinary) -> str:
    if isinstance(problem, OSError):
        return f"cannot be read: {problem.strerror or problem}"
    return f"malformed binary: {problem}"
