"""A second core lists the folders and hashes the files that a like scan read, while the first is still starting."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import replace

import msgspec

from depcheck import limits
from depcheck.environment.model import Environment
from depcheck.facts.digests import Digests, is_library
from depcheck.queries.forks import Forks, can_fork, usable_cores
from depcheck.queries.store import Store
from depcheck.request import Request
from depcheck.trees.base import Kind, is_settled
from depcheck.trees.local import LocalTree
from depcheck.trees.watched import Observations


class _Paths(msgspec.Struct, array_like=True):
    """Within the prefix, and relative to it."""

    folders: list[str]
    stamps: dict[str, str]


class ReadAhead:
    """The earlier scan only says where to look. All that is handed over was read from this target, just now."""

    def __init__(self, store: Store, environment: Environment, request: Request) -> None:
        self._store, self._forks = store, Forks()
        self._tree = environment.tree if isinstance(environment.tree, LocalTree) else None
        self._prefix = f"{(environment.prefix or '').rstrip('/')}/"
        likeness = sorted(environment.installed), replace(request, target=None, jobs=None, cache_dir=None)
        self._key = f"paths {hashlib.sha256(ascii(likeness).encode()).hexdigest()}"
        if self._tree and (request.jobs or usable_cores()) > 1 and can_fork() and store.view(self._key):
            with store.closed():
                self._forks.start(self._read)

    def take(self) -> None:
        for listings, infos, digests in self._forks.results():
            assert self._tree
            self._tree.take_over(listings, infos)
            for key, digest in digests.items():
                self._store.put(key, digest)

    def keep(self, seen: Observations) -> None:
        def short(path: str) -> str:
            return path[len(self._prefix) :]

        if self._tree and len(seen.stamps) >= limits.FILES_WORTH_READING_AHEAD:
            folders = [short(path) for path in seen.listings if path.startswith(self._prefix)]
            code = (path for path in seen.stamps if path.endswith((".py", ".pyi")) or is_library(path))
            stamps = {short(path): seen.stamps[path] for path in code if path.startswith(self._prefix)}
            self._store.encode(self._key, _Paths(folders, stamps))

    def close(self) -> None:
        self._forks.close()

    def _read(self) -> tuple[dict[str, dict[str, Kind]], dict[str, tuple[int, str]], dict[str, bytes]]:
        self._store.reopen()
        tree, listings = LocalTree(), {}
        paths = self._store.decoded(self._key, _Paths) or _Paths([], {})
        for folder in (self._prefix + short for short in paths.folders):
            with suppress(OSError):
                listings[folder] = dict(tree.entries(folder))
        infos, changed = {}, {}
        for short, old in paths.stamps.items():
            if (info := tree.info(path := self._prefix + short)) and is_settled(info.stamp):
                infos[path] = info.size, info.stamp  # a plain tuple is quicker to hand over
                if info.stamp != old:
                    changed[path] = info
        Digests(self._store).learn(tree, changed)
        return listings, infos, self._store.pending
