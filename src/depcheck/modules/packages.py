"""Each top-level package as an input: the files of it that a scan looks at, and the distributions that claim it."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import msgspec

from depcheck.environment.declared import Declared
from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment
from depcheck.facts.cache import FactCache
from depcheck.modules.claimants import Claimants
from depcheck.modules.module import Module, ModuleKind
from depcheck.trees.base import Tree, is_settled
from depcheck.trees.watched import Observations, WatchedTree

# A module less its name and its tree. Its owner is the path of its metadata; its source is empty when that is itself.
_Found: TypeAlias = tuple[ModuleKind, str, str, tuple[str, ...], str, bool, str | None, str]


class _Record(msgspec.Struct, array_like=True):
    """Paths within the prefix are relative, so that it serves a copy in another folder."""

    description: bytes
    seen: Observations = msgspec.field(default_factory=Observations)
    digests: dict[str, bytes] = {}
    found: dict[str, _Found | None] = {}


class Packages:
    def __init__(
        self,
        environment: Environment,
        fact_cache: FactCache,
        earlier: Mapping[str, msgspec.Raw],
        unkept: Collection[str],
    ) -> None:
        self._environment, self._fact_cache, self._earlier, self._unkept = environment, fact_cache, earlier, unkept
        self._prefix = f"{(environment.prefix or '').rstrip('/')}/"
        self._real_prefix = f"{environment.tree.resolve(self._prefix).rstrip('/')}/"
        self._owners = {self._short(owner.metadata_path): owner for owner in environment.distributions}
        self._trees: dict[str, WatchedTree] = {}
        self._tops: dict[str, Module | None] = {}
        self._records: dict[str, _Record | None] = {}
        self._descriptions: dict[Distribution, bytes] = {}

    def tree(self, top: str) -> Tree:
        """The one through which a package's files are read."""
        if not self._fact_cache.keeps_facts:
            return self._environment.tree
        if top not in self._trees:
            self._trees[top] = WatchedTree(self._environment.tree)
        return self._trees[top]

    def introduce(self, top: str, module: Module | None) -> Module | None:
        """Every scan searches for a top-level name afresh. The module comes back with the package's own tree."""
        if module and module.tree is self._environment.tree and self._fact_cache.keeps_facts:
            module = replace(module, tree=self.tree(top))
        self._tops[top] = module
        return module

    def seen(self) -> dict[str | None, Observations]:
        """What was looked at in each package, and under None in the whole target."""
        return {top: tree.seen for top, tree in self._watched_trees().items()}

    def set_aside(self) -> None:
        """In a forked process: its parent has what was looked at so far."""
        for tree in self._watched_trees().values():
            tree.seen = Observations()

    def add_seen(self, seen: Mapping[str | None, Observations]) -> None:
        for top, observations in seen.items():
            if isinstance(tree := self._environment.tree if top is None else self.tree(top), WatchedTree):
                tree.seen.add(observations)

    def is_unchanged(self, top: str) -> bool:
        return self._record(top) is not None

    def recall(self, top: str, name: str) -> tuple[Module | None] | None:
        """What an earlier search for a submodule gave."""
        record = self._record(top)
        if record is None or name not in record.found:
            return None
        if (found := record.found[name]) is None:
            return (None,)
        kind, path, file, locations, owner, is_stdlib, source, dist_name = found
        long, tree = self._long, self._trees.get(top) or self.tree(top)
        path, locations = long(path), locations and tuple(map(long, locations))
        source = long(source) if source else None if source is None else path
        return (Module(name, kind, path, file, tree, locations, self._owners.get(owner), is_stdlib, source, dist_name),)

    def dist_names(self, top: str) -> list[str]:
        """Every distribution name that a module of the package may have."""
        module = self._tops.get(top)
        return [top, *([module.dist_name] if module else []), *(owner.name for owner in self._owners_of(top))]

    def records(self, found: Mapping[str, Module | None]) -> dict[str, msgspec.Raw]:
        records = {
            top: self._record(top) or _Record(self._description(top)) for top in self._tops if self._is_kept(top)
        }
        for name, module in found.items():
            top, dot, _ = name.partition(".")
            if dot and top in records and (module is None or module.tree is self._trees.get(top)):
                records[top].found[name] = self._shortened(module) if module else None
        encoded = {}
        for top, record in records.items():
            with suppress(UnicodeEncodeError):  # a name that is not UTF-8
                if self._add_observations(record, self._trees.get(top)):
                    encoded[top.encode().decode()] = msgspec.Raw(msgspec.msgpack.encode(record))
        return encoded

    def _watched_trees(self) -> dict[str | None, WatchedTree]:
        trees = [(None, self._environment.tree), *self._trees.items()]
        return {top: tree for top, tree in trees if isinstance(tree, WatchedTree)}

    def _is_kept(self, top: str) -> bool:
        module = self._tops.get(top)
        is_in_target = module is None or module.is_stdlib or module.tree is self._trees.get(top)
        return top in self._tops and is_in_target and top not in self._unkept and ":" not in top

    def _record(self, top: str) -> _Record | None:
        if top not in self._records:
            stored = self._earlier.get(top) if self._is_kept(top) else None
            record = msgspec.msgpack.decode(stored, type=_Record) if stored else None
            holds = record and record.description == self._description(top) and self._still_holds(record)
            self._records[top] = record if holds else None
        return self._records[top]

    def _still_holds(self, record: _Record) -> bool:
        """A copy of a file has another stamp, and is then known by its content."""
        tree, long, seen = self._environment.tree, self._long, record.seen
        listings = {long(path): digest for path, digest in seen.listings.items()}
        links = {long(path): posixpath.join(self._real_prefix, real) for path, real in seen.links.items()}
        if not Observations(listings=listings, links=links).still_hold(tree):
            return False
        for short, stamp in seen.stamps.items():
            info = tree.info(path := long(short))
            if (info.stamp if info else "") != stamp:
                digest = record.digests.get(short)
                if not (info and digest and self._fact_cache.digests.of_file(tree, path, info) == digest):
                    return False
                seen.stamps[short] = info.stamp if is_settled(info.stamp) else stamp
        return True

    def _add_observations(self, record: _Record, tree: WatchedTree | None) -> bool:
        """False when they cannot be relied on."""
        seen, short, target = tree.seen if tree else Observations(), self._short, self._environment.tree
        record.seen.listings.update((short(path), digest) for path, digest in seen.listings.items())
        record.seen.links.update(
            (short(path), real.removeprefix(self._real_prefix)) for path, real in seen.links.items()
        )
        for path, stamp in seen.stamps.items():
            if short(path) not in record.seen.stamps:
                record.seen.stamps[short(path)] = stamp
                if info := target.info(path):
                    record.digests[short(path)] = self._fact_cache.digests.of_file(target, path, info)
            elif record.seen.stamps[short(path)] != stamp:
                return False
        # A file is read more than once, and so must have stayed the same throughout.
        return not seen.met_trouble and Observations(stamps=seen.stamps).still_hold(target)

    def _description(self, top: str) -> bytes:
        module = self._tops[top]
        owners = [self.describe(owner) for owner in self._owners_of(top)]
        return _digest(ascii((module and self._shortened(module), owners)))

    def describe(self, owner: Distribution) -> bytes:
        if owner not in self._descriptions:
            needs = owner.requirements.lines if isinstance(owner.requirements, Declared) else owner.requirements
            # Of several that claim a file, the recorded sizes tell whose it is.
            sizes = [owner.files[path].size for path in sorted(self._environment.shared_files & owner.files.keys())]
            said = owner.name, owner.version, owner.requires_python, owner.unreadable, owner.entry_points, needs, sizes
            self._descriptions[owner] = _digest(ascii((said, self._claimants.digest(owner))))
        return self._descriptions[owner]

    def _owners_of(self, top: str) -> list[Distribution]:
        mapped = (path for name, path in self._environment.mapped_modules.items() if name.partition(".")[0] == top)
        module = self._tops.get(top)
        if any(mapped) or (module and not module.is_stdlib and not module.path.startswith(self._claimants.entries)):
            return list(self._environment.distributions)
        return self._claimants.on(top)

    @cached_property
    def _claimants(self) -> Claimants:
        return Claimants(self._environment)

    def _shortened(self, module: Module) -> _Found:
        short, owner = self._short, self._short(module.owner.metadata_path) if module.owner else ""
        path, locations = short(module.path), tuple(map(short, module.locations))
        source = "" if module.source == module.path else module.source and short(module.source)
        return module.kind, path, module.file, locations, owner, module.is_stdlib, source, module.dist_name

    def _short(self, path: str) -> str:
        return path.removeprefix(self._prefix)

    def _long(self, path: str) -> str:
        return path if path[:1] == "/" else self._prefix + path


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()[:12]
