"""The distributions that a plan leaves as they are."""

from __future__ import annotations

from collections.abc import Iterable

from packaging.utils import canonicalize_name

from depcheck.repair.standing import Start
from depcheck.settings.engines import load_engines
from depcheck.settings.package_rules import package_rules


class Protection:
    def __init__(self, start: Start, allowed: Iterable[str]) -> None:
        self._start = start
        self._allowed = set(map(canonicalize_name, allowed))
        self._foundations = {*package_rules().never_change, *(engine.distribution for engine in load_engines())}

    def is_foundation(self, name: str) -> bool:
        """Whether it is one that an image is built around. Unlike `reason`, this asks no index."""
        return name in self._foundations and name not in self._allowed

    def reason(self, name: str) -> str | None:
        """Why it must stay as it is, completing "name …"."""
        if name in self._allowed:
            return None
        if name in self._foundations:
            return "is what an image is built around"
        return "is a vendor's or a local build" if self.is_irreplaceable(name) else None

    def is_irreplaceable(self, name: str) -> bool:
        """Whether the index could not give back what is installed."""
        installed = self._start.environment.installed.get(name)
        if installed is None:
            return False
        if installed.editable or "+" in installed.version:
            return True
        return self._start.catalogue.release(name, installed.version) is None
