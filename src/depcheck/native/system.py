"""Where the target's loader looks for a library when the binary itself does not say."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from depcheck import limits
from depcheck.environment.model import Environment
from depcheck.facts.loader_cache import parse_loader_cache
from depcheck.settings.native import native_rules

_MULTIARCH = {"i686": "i386", "ppc64le": "powerpc64le"}


class SystemFolders:
    def __init__(self, environment: Environment) -> None:
        self._environment, self._tree = environment, environment.tree
        self._machine = environment.python.machine

    def candidates(self, name: str, skip_defaults: bool) -> Iterator[str]:
        """The paths that the loader tries last: its cache, then its default folders."""
        if not self._environment.has_system_libraries:
            return
        if self._environment.python.libc == "musl":
            yield from (f"{folder}/{name}" for folder in self._musl_folders)
            return
        cached = (
            [f"{folder}/{name}" for folder in self._configured] if self._cache is None else self._cache.get(name, [])
        )
        paths = [*cached, *(f"{folder}/{name}" for folder in self._defaults)]
        yield from (path for path in paths if not (skip_defaults and posixpath.dirname(path) in self._defaults))

    @cached_property
    def nearby(self) -> list[str]:
        """Folders that the loader does not search now, but that ldconfig or a start script may add."""
        prefix = [f"{self._environment.prefix}/lib"] if self._environment.prefix else []
        if not self._environment.has_system_libraries:
            return prefix
        toolkits = [folder for pattern in native_rules().toolkit_folders for folder in self.glob(pattern)]
        return [*prefix, *self._configured, *toolkits]

    @cached_property
    def preloaded(self) -> list[str]:
        return self._text("/etc/ld.so.preload").split() if self._environment.has_system_libraries else []

    @cached_property
    def library_folder_names(self) -> tuple[str, ...]:
        """What `$LIB` may stand for. It is fixed when glibc is built, and differs between distributions."""
        return f"lib/{_MULTIARCH.get(self._machine, self._machine)}-linux-gnu", "lib64", "lib"

    @cached_property
    def _defaults(self) -> list[str]:
        return [f"{top}/{name}" for name in self.library_folder_names for top in ("", "/usr")]

    @cached_property
    def _cache(self) -> dict[str, list[str]] | None:
        try:
            return parse_loader_cache(self._tree.read("/etc/ld.so.cache"))
        except OSError:
            return None

    @cached_property
    def _configured(self) -> list[str]:
        folders: list[str] = []
        files = ["/etc/ld.so.conf"]
        for file in files:
            for line in self._text(file).splitlines():
                words = line.partition("#")[0].split()
                if words[:1] == ["include"] and len(files) < limits.ELF_ENTRIES:
                    patterns = (posixpath.join(posixpath.dirname(file), pattern) for pattern in words[1:])
                    files += [path for pattern in patterns for path in self.glob(pattern) if path not in files]
                elif words and words[0].startswith("/"):
                    folders.append(" ".join(words).rstrip("/"))
        return list(dict.fromkeys(folders))

    @cached_property
    def _musl_folders(self) -> list[str]:
        listed = re.split(r"[:\n]", self._text(f"/etc/ld-musl-{self._machine}.path"))
        return [folder for folder in listed if folder.startswith("/")] or ["/lib", "/usr/local/lib", "/usr/lib"]

    def glob(self, pattern: str) -> list[str]:
        paths = [""]
        for part in filter(None, posixpath.normpath(pattern).split("/")):
            if re.search(r"[*?\[]", part):
                paths = [f"{path}/{name}" for path in paths for name in self._names(path) if fnmatchcase(name, part)]
            else:
                paths = [f"{path}/{part}" for path in paths if part in self._names(path)]
            del paths[limits.ELF_ENTRIES :]
        return paths

    def _names(self, folder: str) -> list[str]:
        try:
            return sorted(self._tree.entries(folder or "/"))
        except OSError:
            return []

    def _text(self, path: str) -> str:
        try:
            return self._tree.read(path, limits.MEBIBYTE).decode("utf-8", "surrogateescape")
        except OSError:
            return ""
