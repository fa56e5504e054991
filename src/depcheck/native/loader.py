"""Follow NEEDED entries in ld.so's order, to the libraries that one `dlopen` brings into the process."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from depcheck.environment.model import Environment
from depcheck.native.binaries import Binaries, Binary
from depcheck.native.glibc import Glibc
from depcheck.native.system import SystemFolders
from depcheck.settings.native import is_driver

_IN_MUSL = re.compile(r"lib(c|pthread|rt|m|dl|util|xnet)\.")  # musl answers to all of these names itself
_CPU_BUILDS = "glibc-hwcaps"
_MACHINE_ALIASES = {"amd64": "x86_64", "arm64": "aarch64", "i386": "i686", "armv7l": "arm", "armv6l": "arm"}


@dataclass(frozen=True)
class ProcessStart:
    variables: Mapping[str, str]
    folders: tuple[str, ...]  # the likely working folders, the likeliest first


@dataclass(frozen=True, eq=False)
class LinkMap:
    """The result of one load. Drivers are never looked for, and so are always absent."""

    binaries: list[Binary] = field(default_factory=list)  # new to the process, in the order of symbol search
    by_name: dict[str, Binary] = field(default_factory=dict)  # those that the process had are included
    absent: list[str] = field(default_factory=list)

    def first_to_need(self, name: str) -> Binary:
        return next(binary for binary in self.binaries if binary.elf and name in binary.elf.needed)

    def reach(self, start: Binary) -> list[Binary]:
        """A binary with all that it needs, breadth first."""
        found, seen = [start], {start}
        for binary in found:
            for library in map(self.by_name.get, binary.elf.needed if binary.elf else ()):
                if library and library not in seen:
                    seen.add(library)
                    found.append(library)
        return found


class Loader:
    def __init__(self, environment: Environment, binaries: Binaries, start: ProcessStart) -> None:
        self._environment, self._binaries, self._variables = environment, binaries, start.variables
        self._working_folders = start.folders
        listed = start.variables.get("LD_LIBRARY_PATH")
        self._library_path = re.split("[:;]", listed) if listed else []
        self.system = SystemFolders(environment)
        self.machine = _MACHINE_ALIASES.get(environment.python.machine.lower(), environment.python.machine)
        self._is_musl = environment.python.libc == "musl"
        self._folders: dict[tuple[str, str], list[str]] = {}

    @cached_property
    def process(self) -> LinkMap:
        """What is loaded before any import, and visible to all: the interpreter, preloads, and what they need."""
        preloads = [*re.split(r"[:\s]+", self._variables.get("LD_PRELOAD", "")), *self.system.preloaded]
        if self.interpreter is None:
            preloads += ["libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "libutil.so.1"]
        roots = [self.interpreter, *(self.find(name) for name in preloads if name)]
        return self._follow([root for root in roots if root], {}, None)

    @cached_property
    def interpreter(self) -> Binary | None:
        executable = self._environment.python.executable
        binary = self._binaries.at(self._environment.tree.resolve(executable)) if executable else None
        if binary and not binary.elf:  # a wrapper script, or a static program
            self._binaries.problems.pop(binary.path, None)
        return binary if binary and binary.elf else None

    @property
    def knows_system(self) -> bool:
        """False also when the interpreter could not start by our search: then its loader has folders of its own."""
        return self._environment.has_system_libraries and bool(self.process.binaries) and not self.process.absent

    @cached_property
    def glibc(self) -> Glibc:
        return Glibc(self._binaries, self.process.binaries, self._variables)

    @property
    def relative_folder(self) -> str | None:
        """An entry of LD_LIBRARY_PATH whose meaning depends on where the process starts."""
        return next((entry for entry in self._library_path if entry and not entry.startswith(("/", "$"))), None)

    def load(self, root: Binary, loaded_earlier: Callable[[str], Binary | None] | None = None) -> LinkMap:
        """`loaded_earlier` is asked for each name that the search does not find."""
        return self._follow([root], self.process.by_name, loaded_earlier)

    def find(self, name: str, requesters: tuple[Binary, ...] = ()) -> Binary | None:
        """`requesters` is the binary that needs the name, then the one that needed that one, and so on."""
        paths = self.candidates(name, requesters)
        return self.first_usable(paths if self._is_musl or "/" in name else self._with_cpu_builds(paths))

    def first_usable(self, paths: Iterable[str]) -> Binary | None:
        """The loader passes over a file for another machine."""
        for path in paths:
            folder, name = posixpath.split(path)
            if self._has_file(folder, name) and (binary := self._binaries.at(path)) and not self.is_foreign(binary):
                return binary
        return None

    def is_foreign(self, binary: Binary) -> bool:
        return binary.elf.machine != self.machine if binary.elf else binary.other_system is not None

    def _follow(
        self, roots: list[Binary], present: dict[str, Binary], loaded_earlier: Callable[[str], Binary | None] | None
    ) -> LinkMap:
        result = LinkMap(by_name=dict(present))
        requesters: dict[Binary, tuple[Binary, ...]] = dict.fromkeys(present.values(), ())

        def add(binary: Binary, through: tuple[Binary, ...]) -> None:
            if binary not in requesters:
                requesters[binary] = (binary, *through)
                result.binaries.append(binary)
                if binary.elf and binary.elf.soname:
                    result.by_name.setdefault(binary.elf.soname, binary)

        for root in roots:
            add(root, ())
        for binary in result.binaries:
            for name in binary.elf.needed if binary.elf else ():
                if name in result.by_name or name in result.absent:
                    continue
                found = None
                if not is_driver(name):
                    found = self.find(name, requesters[binary])
                    if not found and loaded_earlier:
                        found = self._in_old_cpu_folders(name, requesters[binary]) or loaded_earlier(name)
                if found:
                    result.by_name[name] = found
                    add(found, requesters[binary])
                else:
                    result.absent.append(name)
        return result

    def _with_cpu_builds(self, paths: Iterable[str]) -> Iterator[str]:
        """glibc tries a folder's builds for newer CPUs first. The CPU is not known, so it is taken to suit any."""
        for path in paths:
            folder, name = posixpath.split(path)
            if _CPU_BUILDS in self._environment.tree.listing(folder):
                listed = sorted(self._environment.tree.listing(f"{folder}/{_CPU_BUILDS}"), reverse=True)
                levels = (level for level in listed if level.startswith("x86-64") == (self.machine == "x86_64"))
                yield from (f"{folder}/{_CPU_BUILDS}/{level}/{name}" for level in levels)
            yield path

    def _in_old_cpu_folders(self, name: str, requesters: tuple[Binary, ...]) -> Binary | None:
        if "/" in name or not self.glibc.searches_old_cpu_folders:
            return None
        folders = map(posixpath.dirname, self.candidates(name, requesters))
        inner = ("tls", self.machine, "haswell")
        return self.first_usable(f"{folder}/{each}/{name}" for folder in folders for each in inner)

    def candidates(self, name: str, requesters: tuple[Binary, ...]) -> Iterator[str]:
        """The paths that the loader tries, in its order."""
        if "/" in name:
            yield from self._expanded(name, requesters[0].path if requesters else "")
            return
        if self._is_musl and _IN_MUSL.match(name):
            yield f"/lib/ld-musl-{self.machine}.so.1"
        yield from (f"{folder}/{name}" for folder in self._search_folders(requesters))
        skips_defaults = bool(requesters and requesters[0].elf and requesters[0].elf.skips_default_folders)
        yield from self.system.candidates(name, skips_defaults)

    def _search_folders(self, requesters: tuple[Binary, ...]) -> Iterator[str]:
        chain = [(binary.path, binary.elf) for binary in (*requesters, self.interpreter) if binary and binary.elf]
        variable = [(entry, "") for entry in self._library_path]
        if self._is_musl:  # it inherits RUNPATH like RPATH, and puts both after the variable
            entries = variable + [(entry, path) for path, elf in chain for entry in elf.runpath or elf.rpath]
        elif requesters and chain and chain[0][1].runpath is not None:
            entries = variable + [(entry, chain[0][0]) for entry in chain[0][1].runpath]
        else:
            entries = [(entry, path) for path, elf in chain for entry in elf.rpath] + variable
        for key in entries:
            if key not in self._folders:
                self._folders[key] = self._expanded(*key)
            yield from self._folders[key]

    def _expanded(self, entry: str, holder: str) -> list[str]:
        """A relative entry starts at the working folder, and so does an empty one."""
        entry = re.sub(r"\$\{(ORIGIN|LIB|PLATFORM)\}", r"$\1", entry).replace("$PLATFORM", self.machine)
        if holder:
            entry = entry.replace("$ORIGIN", posixpath.dirname(holder))
        entries = {entry.replace("$LIB", name): None for name in self.system.library_folder_names}
        paths = (posixpath.join(folder, entry) for entry in entries for folder in self._working_folders or [""])
        return [self._without_parents(path) for path in dict.fromkeys(paths) if path.startswith("/")]

    def _without_parents(self, path: str) -> str:
        """Spelt as RECORD files spell it, unless a link on the way makes ".." lead elsewhere."""
        plain, resolve = "/" + posixpath.normpath(path).lstrip("/"), self._environment.tree.resolve
        return plain if ".." not in path or resolve(plain) == resolve(path) else resolve(path)

    def _has_file(self, folder: str, name: str) -> bool:
        try:
            return self._environment.tree.entries(folder).get(name) == "file"
        except OSError:  # a folder may be searchable though it cannot be listed
            return True
