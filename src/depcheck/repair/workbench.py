"""Scans of environments that do not exist, within the bounds of one search."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from depcheck import limits, pipeline
from depcheck.environment.model import Environment
from depcheck.index.installing import Arrival, fetch, install
from depcheck.index.parallel import in_parallel
from depcheck.index.releases import Release
from depcheck.model import Report, Unchecked
from depcheck.progress import Progress
from depcheck.queries.store import Store
from depcheck.repair.standing import Standing
from depcheck.request import Request
from depcheck.resolve.linker import Linker

Review = Callable[[Report], Report]
_RELEASES_KEPT = 10  # the others are read from the download cache again. Each may take tens of megabytes


class GaveUp(Exception):
    """The search met one of its bounds. The message is a sentence."""


class Workbench:
    def __init__(self, request: Request, progress: Progress, review: Review, store: Store, first: Report) -> None:
        self.request = request
        self._progress = progress
        self._review = review
        self._store = store
        self._fetch = lru_cache(None if request.no_cache else _RELEASES_KEPT)(fetch)
        self._reports: dict[object, Report] = {(): first}
        self._focused: dict[object, list[tuple[tuple[str, ...], Report]]] = {}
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

    def linker(self, environment: Environment) -> Linker:
        return Linker(environment, self._store)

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

    def focused(self, standing: Standing, request: Request, binaries_up_to: int) -> Report:
        """A scan of some modules. An earlier one of more modules will do, as when a fault is split into parts."""
        rest = replace(request, entries=(), focused=()), request.focused == request.entries
        earlier = self._focused.setdefault((standing.key, binaries_up_to, rest), [])
        for modules, report in earlier:
            if modules == request.focused or (request.focused and set(modules).issuperset(request.focused)):
                return report
        report = self.check(self.environment(standing, binaries_up_to), request)
        earlier.append((request.focused, report))
        return report

    def check(self, environment: Environment, request: Request) -> Report:
        self._store.flush()
        return self._review(pipeline.check_environment(environment, request))
