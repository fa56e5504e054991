"""Which distributions have files in each top-level package."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from typing import NamedTuple

from depcheck.environment.distribution import Distribution
from depcheck.environment.model import Environment

_EVERY_PACKAGE = ""


class _Paths(NamedTuple):
    tops: set[str]  # the top-level packages that they lie in
    digest: bytes


class Claimants:
    def __init__(self, environment: Environment) -> None:
        self._prefix = f"{(environment.prefix or '').rstrip('/')}/"
        self.entries = tuple(f"{entry.rstrip('/')}/" for entry in environment.search_path)
        self._by_top: defaultdict[str, list[Distribution]] = defaultdict(list)
        for owner in environment.distributions:
            for top in self._paths(owner).tops:
                self._by_top[top].append(owner)

    def on(self, top: str) -> list[Distribution]:
        return [*self._by_top.get(top, ()), *self._by_top.get(_EVERY_PACKAGE, ())]

    def digest(self, owner: Distribution) -> bytes:
        """Of the names of its files, less the prefix."""
        return self._paths(owner).digest

    def _paths(self, owner: Distribution) -> _Paths:
        return owner.once((self._prefix, self.entries), lambda: self._read_paths(owner))

    def _read_paths(self, owner: Distribution) -> _Paths:
        paths = "\n".join(["", *owner.files, "", *owner.owned_paths])
        inside = (entry for entry in self.entries if f"\n{entry}" in paths)
        tops = {top for entry in inside for top in re.findall(f"\n{re.escape(entry)}([^/.\n]+)", paths)}
        if any(entry.startswith(f"{path}/") for path in owner.owned_paths for entry in self.entries):
            tops.add(_EVERY_PACKAGE)
        relative = f"{paths}\n{owner.metadata_path}".replace(f"\n{self._prefix}", "\n")
        return _Paths(tops, hashlib.sha256(relative.encode("utf-8", "surrogatepass")).digest())
