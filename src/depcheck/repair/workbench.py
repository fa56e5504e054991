"""Scans of environments that do not exist, within the bounds of one search."""

from __future__ import annotations

import gc
import os
import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from importlib import import_module
from typing import TypeVar

from depcheck import limits, pipeline
from depcheck.environment.model import Environment
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.index.installing import Arrival, fetch, install
from depcheck.index.parallel import in_parallel
from depcheck.index.releases import Release
from depcheck.model import Finding, Report, Unchecked
from depcheck.modules.claimants import Claimants
from depcheck.pipeline.read_ahead import ReadAhead
from depcheck.progress import Progress
from depcheck.queries.forks import Forks, can_fork, in_a_fork, usable_cores
from depcheck.queries.memory import trim_heap
from depcheck.queries.store import Store
from depcheck.repair.faults import Signature, dotted_name, signature
from depcheck.repair.standing import Standing, Start
from depcheck.request import Focus, Request
from depcheck.resolve.answers import Answer
from depcheck.resolve.linker import Linker
from depcheck.settings.locations import cache_folder

Result = TypeVar("Result")
Review = Callable[[Report], Report]
_Screened = tuple[object, int, Focus | None]  # the moves, the largest wheel whose binaries are read, and the focus
_RELEASES_KEPT = 4  # the others are read from the download cache again. Each may take tens of megabytes


class GaveUp(Exception):
    """The search met one of its bounds. The message is a sentence."""


class Workbench:
    def __init__(self, start: Start, request: Request, progress: Progress, review: Review, first: Report) -> None:
        # Every fork needs these. They stay with the distributions, and so are worked out only once.
        import_module("depcheck.pipeline.analysis")
        _ = start.environment.requirements, start.environment.shared_files, Claimants(start.environment)
        self.request = request
        self._progress = progress
        self._review = review
        with closing(Store(folder := cache_folder(request))) as store:
            self._cache_folder = folder if store.is_open else None  # one that is locked is waited for only once
            with closing(ReadAhead(store, start.environment, request)) as ahead:
                ahead.take()  # each fork inherits what it read
        self._fetch = lru_cache(_RELEASES_KEPT if self._cache_folder else None)(fetch)
        self._reports: dict[object, Report] = {(): first}
        self._focused: dict[_Screened, Report] = {}
        # Those of forks wait apart until they are asked for, or else the plan could depend on the number of cores.
        self._expected: dict[_Screened, Report] = {}
        self._is_a_fork = False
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

    def environment(self, standing: Standing, binaries_up_to: int = 0, *, sparse: bool = False) -> Environment:
        """Binaries are fetched from wheels of at most that size, where the scan reads binaries at all."""
        base = standing.start.environment
        if not standing.moves:
            return base
        arrivals = self.arrivals(standing, binaries_up_to, sparse=sparse)
        after = install(base, arrivals, standing.moves.keys())
        reason = "its wheel is large, so native checks did not run on it; pass --fetch-native"
        skipped = [Unchecked(one.name, reason) for one in arrivals if one.lacks_binaries and base.has_binaries]
        return replace(after, unchecked=(*after.unchecked, *skipped))

    def arrivals(self, standing: Standing, binaries_up_to: int = 0, *, sparse: bool = False) -> list[Arrival]:
        releases = [release for release in standing.moves.values() if release]
        return in_parallel(lambda release: self.arrival(standing, release, binaries_up_to, sparse=sparse), releases)

    def arrival(
        self, standing: Standing, release: Release, binaries_up_to: int = 0, *, sparse: bool = False
    ) -> Arrival:
        start, size = standing.start, (release.file.size or 0) if release.file else 0
        binaries = start.environment.has_binaries and size < binaries_up_to
        return self._fetch(release, start.catalogue, binaries=binaries, sparse=sparse)

    def statuses(self, environment: Environment, findings: Iterable[Finding]) -> dict[Signature, str]:
        """Whether what each finding misses is present, missing or unknown. Those not about a name are left out."""
        wanted = {signature(finding): finding for finding in findings if dotted_name(finding)}

        def resolve() -> dict[Signature, str]:
            with closing(Store(self._cache_folder)) as store:
                linker = Linker(environment, store)
                return with_deep_stack(lambda: {key: _look_up(linker, one).status for key, one in wanted.items()})

        return self._apart(resolve) if wanted else {}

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
            if self._cache_folder:  # a whole scan needs the memory, and the others can be read again
                self._fetch.cache_clear()
            self._reports[standing.key] = self.check(environment, self.request)
        return self._reports[standing.key]

    def focused(self, standing: Standing, focus: Focus | None, binaries_up_to: int) -> Report:
        """A scan of some modules. An earlier one of more modules will do, as when a fault is split into parts."""
        for (key, size, earlier), report in self._focused.items():
            if (key, size) == (standing.key, binaries_up_to) and (earlier.covers(focus) if earlier else not focus):
                return report
        asked = standing.key, binaries_up_to, focus
        if asked not in self._expected:
            environment = self.environment(standing, binaries_up_to)
            self._expected[asked] = self.check(environment, replace(self.request, focus=focus))
        return self._focused.setdefault(asked, self._expected.pop(asked))

    def check(self, environment: Environment, request: Request) -> Report:
        return self._review(self._apart(lambda: pipeline.check_environment(environment, request)))

    def at_once(
        self, work: Callable[[Release], Result], releases: Sequence[Release], *, may_scan: bool
    ) -> Generator[tuple[Release, Result]]:
        """In order, for the first few, each from a fork. The caller does whatever has no result."""
        jobs = self.request.jobs or usable_cores()
        # Without a scan, the work takes little memory, and half of its time is spent waiting for the index.
        most = min(jobs, limits.SCANS_AT_ONCE) if may_scan or jobs == 1 else min(2 * jobs, limits.GLANCES_AT_ONCE)
        count = min(len(releases), most)
        # A fork's downloads are lost without a cache, and its builds always are.
        if count < 2 or not self._cache_folder or self.request.allow_build or not can_fork():
            return

        def in_the_fork(place: int) -> tuple[int, Result, dict[_Screened, Report]]:
            gc.disable()
            os.nice(2 * place)  # a later one may prove needless
            tempfile.tempdir = folder  # a fork ends without cleaning up
            self.request, self._is_a_fork, earlier = replace(self.request, jobs=1), True, set(self._focused)
            result = work(releases[place])
            return place, result, {key: report for key, report in self._focused.items() if key not in earlier}

        try:
            scratch = tempfile.TemporaryDirectory(prefix="depcheck-", ignore_cleanup_errors=True)
        except OSError:
            return
        with scratch as folder, closing(Forks()) as forks:
            for place in range(count):
                forks.start(partial(in_the_fork, place))
            for place, result, reports in forks.results():
                self._expected |= reports
                yield releases[place], result

    def _apart(self, work: Callable[[], Result]) -> Result:
        """In a fork, since Python would keep most of the memory."""
        if self._is_a_fork:
            return work()
        trim_heap()
        return in_a_fork(work)


def _look_up(linker: Linker, finding: Finding) -> Answer:
    """An import reaches a module that is no attribute of its package, such as an alias in `sys.modules`."""
    if finding.rule == "missing-name" and finding.module and finding.symbol and finding.symbol.isidentifier():
        answer = linker.names.lookup(finding.module, finding.symbol)
        if answer.status != "unknown":
            return answer
    return linker.names.qualified(dotted_name(finding) or "")
