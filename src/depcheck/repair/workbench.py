"""Scans of environments that do not exist, within the bounds of one search."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import TypeVar

from depcheck import limits, pipeline
from depcheck.environment.model import Environment
from depcheck.index.installing import Arrival, fetch, install
from depcheck.index.parallel import in_parallel
from depcheck.index.releases import Release
from depcheck.model import Report, Unchecked
from depcheck.modules.claimants import Claimants
from depcheck.progress import Progress
from depcheck.queries.forks import in_a_fork
from depcheck.queries.memory import trim_heap
from depcheck.queries.store import Store
from depcheck.repair.standing import Standing
from depcheck.request import Focus, Request
from depcheck.resolve.linker import Linker
from depcheck.settings.locations import cache_folder

Result = TypeVar("Result")
Review = Callable[[Report], Report]
_RELEASES_KEPT = 4  # the others are read from the download cache again. Each may take tens of megabytes


class GaveUp(Exception):
    """The search met one of its bounds. The message is a sentence."""


class Workbench:
    def __init__(self, request: Request, progress: Progress, review: Review, first: Report) -> None:
        self.request = request
        self._progress = progress
        self._review = review
        self._fetch = lru_cache(None if request.no_cache else _RELEASES_KEPT)(fetch)
        with closing(Store(folder := cache_folder(request))) as store:
            self._cache_folder = folder if store.is_open else None  # one that is locked is waited for only once
        self._reports: dict[object, Report] = {(): first}
        self._focused: dict[object, list[tuple[set[str], Report]]] = {}
        self._tried = self._scans = 0
        self._all_binaries = request.fetch_native
        self._deadline = time.monotonic() + limits.SEARCH_SECONDS

    def count_candidate(self, release: Release) -> None:
        if self._tried >= limits.SEARCH_CANDIDATES:
            raise GaveUp(f"The search stopped after trying {self._tried} releases.")
        if time.monotonic() > self._deadline:
            raise GaveUp(f"The search stopped after {limits.SEARCH_SECONDS // 60} minutes.")
        self._tried += 1
        self._progress(f"Trying {release}", self._tried, None)

    def environment(self, standing: Standing, binaries_up_to: int = 0) -> Environment:
        """Binaries are fetched from wheels of at most that size, where the scan reads binaries at all."""
        base = standing.start.environment
        if not standing.moves:
            return base

        def arrival(release: Release) -> Arrival:
            size = (release.file.size or 0) if release.file else 0
            return self._fetch(release, standing.start.catalogue, binaries=base.has_binaries and size < binaries_up_to)

        arrivals = in_parallel(arrival, [release for release in standing.moves.values() if release])
        after = install(base, arrivals, standing.moves.keys())
        reason = "its wheel is large, so native checks did not run on it; pass --fetch-native"
        skipped = [Unchecked(one.name, reason) for one in arrivals if one.lacks_binaries and base.has_binaries]
        return replace(after, unchecked=(*after.unchecked, *skipped))

    def statuses(self, environment: Environment, names: Iterable[str | None]) -> dict[str, str]:
        """Whether each dotted name is present, missing or unknown."""
        wanted = list(filter(None, names))

        def resolve() -> dict[str, str]:
            with closing(Store(self._cache_folder)) as store:
                linker = Linker(environment, store)
                return {name: linker.resolve_dotted(name).status for name in wanted}

        return _apart(environment, resolve) if wanted else {}

    def scan(self, standing: Standing, *, all_binaries: bool = False) -> Report:
        """The scan that the user asked for, on the changed environment."""
        if standing.key not in self._reports:
            if self._scans >= limits.SEARCH_SCANS:
                raise GaveUp(f"The search stopped after scanning {self._scans} plans.")
            self._scans += 1
            pins = ", ".join(f"{name} {version or 'removed'}" for name, version in standing.key[-3:])
            self._progress(f"Scanning with {pins}", self._scans, None)
            # A wheel that an earlier step needed whole stays whole, or its fault would only seem cured.
            self._all_binaries |= all_binaries
            environment = self.environment(
                standing, limits.WHEEL_BYTES if self._all_binaries else limits.SEARCH_WHEEL_BYTES
            )
            self._reports[standing.key] = self.check(environment, self.request)
        return self._reports[standing.key]

    def focused(self, standing: Standing, focus: Focus | None, binaries_up_to: int) -> Report:
        """A scan of some modules. An earlier one of more modules will do, as when a fault is split into parts."""
        modules = set(focus.modules if focus else ())
        earlier = self._focused.setdefault((standing.key, binaries_up_to, focus and replace(focus, modules=())), [])
        report = next((report for checked, report in earlier if checked >= modules), None)
        if report is None:
            report = self.check(self.environment(standing, binaries_up_to), replace(self.request, focus=focus))
            earlier.append((modules, report))
        return report

    def check(self, environment: Environment, request: Request) -> Report:
        return self._review(_apart(environment, lambda: pipeline.check_environment(environment, request)))


def _apart(environment: Environment, work: Callable[[], Result]) -> Result:
    """In a fork, since Python would keep most of the memory."""
    # Every fork needs these. They stay with the distributions, and so are worked out only once.
    import_module("depcheck.pipeline.analysis")
    _ = environment.requirements, Claimants(environment)
    trim_heap()
    return in_a_fork(work)
