"""The moves that may cure one fault, best first."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from packaging.utils import canonicalize_name

from depcheck.index.releases import Release, parse_version
from depcheck.model import STDLIB, Finding
from depcheck.repair.consequences import Blocked, is_preferred, read_ahead, sides, unmet_needs, with_consequences
from depcheck.repair.faults import Fault, signature
from depcheck.repair.glances import Glance
from depcheck.repair.ladder import first_passing
from depcheck.repair.protection import Protection
from depcheck.repair.screening import Screen
from depcheck.repair.standing import Standing
from depcheck.settings.package_rules import package_rules
from depcheck.settings.version_ranges import admits

_WINDOW = 6  # releases past the nearest cure, in case one of them needs less
_NEARBY = 30  # releases on one side that may be looked at one by one
_IMPORTER_RETREAT = 10  # going back further loses features that no scan would miss


@dataclass(frozen=True, eq=False)
class Option:
    standing: Standing
    release: Release | None = None  # the move that cures; the others follow from it
    distance: int = 0
    is_retreat: bool = False

    @property
    def route(self) -> tuple[str | None, bool]:
        return self.release.name if self.release else None, self.is_retreat

    @property
    def rank(self) -> tuple[int, int, int, bool, int]:
        violations = self.standing.violations
        new = sum(violation.new for violation in violations)
        return len(self.standing.moves), new, len(violations), self.is_retreat, self.distance


@dataclass(frozen=True)
class _Route:
    """One distribution's releases in one direction, nearest first."""

    name: str
    releases: Sequence[Release]
    is_retreat: bool = False


class Options:
    def __init__(
        self, fault: Fault, standing: Standing, screen: Screen, protection: Protection, frozen: Collection[str]
    ) -> None:
        self.blocked: dict[Release, Blocked] = {}  # releases that look like a cure, but cannot be taken
        self.lacking: dict[Option, Finding] = {}  # those that lack a name for which a finalist was refused
        self.useless: list[Release] = []
        self.spent: set[tuple[str | None, bool]] = set()  # the routes of which no further option is wanted
        self._fault = fault
        self._standing = standing
        self._screen = screen
        self._protection = protection
        self._frozen = frozen
        self._verdicts: dict[Release, bool] = {}
        self._outcomes: dict[Release, Standing | Blocked] = {}

    def __iter__(self) -> Iterator[Option]:
        """Each round looks at releases that break more declared ranges, so a single move need not wait for the next."""
        every_route = list(self._routes())
        pool: dict[Release, Option] = {}
        offered: set[Release] = set()

        def routes() -> list[_Route]:
            return [route for route in every_route if (route.name, route.is_retreat) not in self.spent]

        def offer(wanted: Callable[[Option], bool]) -> Iterator[Option]:
            ranked = sorted(pool, key=lambda release: pool[release].rank)
            due = [release for release in ranked if release not in offered and wanted(pool[release])]
            while due := [release for release in due if pool[release].route not in self.spent]:
                offered.add(release := due.pop(0))
                if self._verdicts.get(release) is False:
                    continue
                if lack := self._screen.still_lacks(pool[release].standing):
                    self.lacking[pool[release]] = lack
                    continue
                hopeful = [one for one in (release, *due) if self._verdicts.get(one) is not False]
                self._screen.expect(hopeful, self._outcome, as_finalists=True)
                if self._cures(release):
                    yield pool[release]

        # For several providers at once, only a newer importer that breaks nothing beats curing them one by one.
        is_speculative = self._fault.provider is None and len(self._fault.findings) > 1
        for allows in (self._meets_every_range, self._breaks_no_range, is_preferred)[: 2 if is_speculative else 3]:
            nearest = None
            for route in routes():
                rungs = [release for release in route.releases if is_preferred(release)]
                if nearest is None or not route.is_retreat:
                    found = self._climb(route, rungs[:nearest], allows)
                    pool |= {release: option for release, option in found.items() if release not in pool}
                    single = [
                        one.distance for key, one in found.items() if self._is_single(one) and self._verdicts.get(key)
                    ]
                    nearest = min(single, default=nearest)
            yield from offer(self._is_single)
        if is_speculative:
            return
        yield from offer(lambda option: True)
        # Nothing so far has stood a whole scan, so the routes that a nearer cure cut short get their turn.
        for route in routes():
            pool |= self._climb(route, list(filter(is_preferred, route.releases)), bool)
        yield from offer(lambda option: True)
        # A name can come, go and come back between two strides. Then come the releases that nobody prefers.
        for route in routes():
            rungs = [one for one in route.releases if is_preferred(one)][:_NEARBY]
            if self._is_cheap(route, rungs):
                pool |= self._options(route, rungs, [one for one in rungs if self._cures(one)][:_WINDOW])
        yield from offer(lambda option: True)
        for route in routes():
            pool |= self._climb(route, [one for one in route.releases if one.file and not is_preferred(one)], bool)
        yield from offer(lambda option: True)

    def _routes(self) -> Iterator[_Route]:
        provider, importer = self._fault.provider, self._fault.importer
        if provider and provider != STDLIB and self._standing.version(provider) and self._may_move(provider):
            newer, older = sides(self._standing, provider)
            yield _Route(provider, newer)
            if provider != importer:
                yield _Route(provider, older)
        if (absent := self._absent()) and self._may_move(absent):
            yield _Route(absent, sides(self._standing, absent)[1])
        if importer and self._standing.version(importer) and self._may_move(importer):
            newer, older = sides(self._standing, importer)
            if importer != provider:
                yield _Route(importer, newer)
            if provider and (provider != importer or not self._fault.is_mere_warning):
                yield _Route(importer, _same_series(older, self._standing.version(importer)), is_retreat=True)

    def _may_move(self, name: str) -> bool:
        return name not in self._frozen and self._protection.reason(name) is None

    def _absent(self) -> str | None:
        """A distribution to add: one that some metadata declares, or that the rules give for the module."""
        provider = self._fault.provider
        if provider and provider != STDLIB and not self._standing.version(provider):
            environment = self._standing.start.environment
            declared = {
                canonicalize_name(one.name) for owner in environment.distributions for one in owner.requirements
            }
            if self._standing.demands(provider) or provider in declared or self._fault.is_native:
                return provider
        listed = {
            package_rules().distribution_of(finding.module or "") if finding.rule == "missing-module" else None
            for finding in (*self._fault.findings, *self._screen.glances.first_choices)
        } - {None}
        name = listed.pop() if len(listed) == 1 else None
        return None if name is None or self._standing.version(name) else name

    def _meets_every_range(self, release: Release) -> bool:
        """The importer's optional ranges count too, where the provider is being added for it."""
        ranges = [demand.requirement for demand in self._standing.demands(release.name)]
        importer = self._standing.start.environment.installed.get(self._fault.importer or "")
        if importer and not self._standing.version(release.name):
            ranges += [one for one in importer.requirements if canonicalize_name(one.name) == release.name]
        return all(admits(one.specifier, release.version) for one in ranges)

    def _breaks_no_range(self, release: Release) -> bool:
        demands = self._standing.demands(release.name)
        return all(demand.admits(release.version) for demand in demands if self._standing.is_met(demand))

    def _climb(
        self, route: _Route, rungs: Sequence[Release], allows: Callable[[Release], bool]
    ) -> dict[Release, Option]:
        allowed = list(filter(allows, rungs))
        installer = self._standing.start.catalogue.installer
        fitting = self._fitting_foundations(route.name, [one for one in allowed if not installer.limit_against(one)])
        place = first_passing(fitting, self._cures, self._expect, self._last_alike(route, fitting))
        if place is None and self._is_cheap(route, allowed):
            first_passing(allowed, self._cures, self._expect)  # to be able to say what stands in the way
        return {} if place is None else self._options(route, rungs, fitting[place : place + _WINDOW])

    def _last_alike(self, route: _Route, rungs: Sequence[Release]) -> int:
        """Where the run of releases that keep the failing code ends. A cure in other code likely lasts to there."""
        if all(signature(finding).importer != route.name for finding in self._fault.findings):
            return 0
        glances = self._screen.glances
        expect = partial(glances.expect, failures=[Glance.ALIKE])
        unlike = first_passing(rungs, lambda release: glances.at(release) is not Glance.ALIKE, expect)
        run = range(len(rungs) if unlike is None else unlike)
        # One that cannot be installed is not scanned, and so says nothing of the others.
        return next((place for place in reversed(run) if isinstance(self._outcome(rungs[place]), Standing)), 0)

    def _options(self, route: _Route, rungs: Sequence[Release], chosen: Sequence[Release]) -> dict[Release, Option]:
        read_ahead(self._standing, chosen)
        found = {}
        for release in chosen:
            if isinstance(outcome := self._outcome(release), Standing):
                found[release] = Option(outcome, release, rungs.index(release), route.is_retreat)
        return found

    def _fitting_foundations(self, name: str, releases: Sequence[Release]) -> Sequence[Release]:
        """A companion of a foundation often fits in one release only, which strides would miss."""
        is_foundation = self._protection.is_foundation
        if not any(is_foundation(demand.provider) for demand in self._standing.needs(name)):
            return releases
        read_ahead(self._standing, releases[:_NEARBY])
        fitting = [
            release
            for release in releases[:_NEARBY]
            if not any(is_foundation(need.provider) for need in unmet_needs(self._standing.moved(name, release), name))
        ]
        return [*fitting, *releases[_NEARBY:]]

    def _is_cheap(self, route: _Route, rungs: Sequence[Release]) -> bool:
        """Whether a glance tells, as for a provider's names."""
        return bool(rungs) and route.name == self._fault.provider and not self._screen.glances.at(rungs[0]).takes_a_scan

    def _is_single(self, option: Option) -> bool:
        return sum(self._standing.moves.get(name) is not one for name, one in option.standing.moves.items()) == 1

    def _outcome(self, release: Release) -> Standing | Blocked:
        if release not in self._outcomes:
            self._outcomes[release] = with_consequences(self._standing, release, self._protection, self._frozen)
        return self._outcomes[release]

    def _expect(self, releases: Sequence[Release]) -> None:
        if releases[0] not in self._verdicts:
            untested = [release for release in releases if release not in self._verdicts]
            self._screen.expect(untested, self._outcome, as_finalists=False)

    def _cures(self, release: Release) -> bool:
        if release not in self._verdicts:
            glance = self._screen.glances.at(release)
            verdict = None if glance.takes_a_scan else glance is Glance.CURES
            outcome = None if verdict is False else self._outcome(release)
            if verdict is None and isinstance(outcome, Standing):
                verdict = self._screen.scan(outcome)
            if verdict and isinstance(outcome, Blocked):
                self.blocked[release] = outcome
            if verdict is False:
                self.useless.append(release)
            self._verdicts[release] = bool(verdict)
        return self._verdicts[release]


def _same_series(older: Sequence[Release], version: str | None) -> list[Release]:
    current = parse_version(version or "")
    return [release for release in older if current and release.number.major == current.major][:_IMPORTER_RETREAT]
