"""What would help where no plan can: another image, or another Python."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.index.releases import Release
from depcheck.model import STDLIB, Finding
from depcheck.repair.consequences import is_preferred, sides, unmet_needs
from depcheck.repair.faults import LAUNCH_RULES, NAME_RULES, Fault, dotted_name, signature, signatures, subject
from depcheck.repair.glances import Glance, Glances
from depcheck.repair.ladder import first_passing
from depcheck.repair.protection import Protection
from depcheck.repair.rejections import Journal
from depcheck.repair.standing import Standing
from depcheck.repair.workbench import GaveUp, Workbench

_FAULTS = 6  # those that are looked into, since each costs downloads
_PYTHONS = range(6, 16)
_FORCED_SHOWN = 4


def advise(
    remaining: Sequence[Finding], standing: Standing, workbench: Workbench, protection: Protection, journal: Journal
) -> tuple[str, ...]:
    groups: dict[object, list[Finding]] = {}
    for finding in sorted(remaining, key=lambda finding: finding.rule not in LAUNCH_RULES):
        groups.setdefault(signature(finding)[: 5 if finding.rule in LAUNCH_RULES else 4], []).append(finding)
    adviser = _Adviser(standing, workbench, protection, journal)
    sentences: list[str] = []
    try:
        for group in islice(groups.values(), _FAULTS):
            sentences += islice(adviser.sentences(Fault(tuple(group))), 1)
    except GaveUp as bound:
        sentences.append(str(bound))
    return tuple(dict.fromkeys(sentences))


class _Adviser:
    def __init__(self, standing: Standing, workbench: Workbench, protection: Protection, journal: Journal) -> None:
        self._standing = standing
        self._workbench = workbench
        self._protection = protection
        self._journal = journal

    def sentences(self, fault: Fault) -> Iterator[str]:
        """The most useful first."""
        what = subject(fault.findings[0])
        glances = Glances(fault, self._standing, self._workbench)
        if fault.provider == STDLIB and not fault.is_native:
            yield from self._other_python(Fault(tuple(glances.first_choices)), subject(glances.first_choices[0]))
        for other, tempting, blocked in self._journal.blocked:
            if blocked.protected and signatures(other.findings) & signatures(fault.findings):
                yield f"{tempting} cures {what}, but it {blocked.reason}. {self._new_image(blocked.protected)}"
        kept = [
            name
            for name in dict.fromkeys((fault.provider, fault.importer))
            if name and self._standing.version(name) and self._protection.reason(name)
        ]
        if fault.provider in kept and not fault.is_damage:
            yield from self._other_provider(fault, what, glances)
        if fault.findings[0].rule in LAUNCH_RULES:
            return
        if fault.importer in kept and all(finding.rule in NAME_RULES for finding in fault.findings):
            release = self._first(fault.importer, 0, lambda release: not glances.still_mentions(release))
            if release:
                yield f"{release} no longer names {what} there{self._forces(release)}. {self._new_image(release.name)}"
        if kept:
            yield f"No change that is allowed cures {what}. {self._new_image(kept[0], 'may need')}"

    def _other_provider(self, fault: Fault, what: str, glances: Glances) -> Iterator[str]:
        def has_it(release: Release) -> bool:
            return glances.at(release) is Glance.CURES

        name = fault.provider
        assert name is not None
        if not all(finding.rule in (*NAME_RULES, *LAUNCH_RULES) for finding in fault.findings):
            return
        if release := self._first(name, 0, has_it, glances.expect):
            yield f"{release} is the first release that has {what}{self._forces(release)}. {self._new_image(name)}"
        elif release := self._first(name, 1, has_it, glances.expect):
            image = self._new_image(name, age="an older")
            yield f"{release} is the last release that has {what}{self._forces(release)}. {image}"
        elif fault.findings[0].rule in LAUNCH_RULES:
            yield f"None of the releases of {name} that were read has {what}: check its spelling, and the plugins."

    def _first(
        self,
        name: str,
        side: int,
        passes: Callable[[Release], bool],
        expect: Callable[[list[Release]], None] = lambda releases: None,
    ) -> Release | None:
        rungs = [release for release in sides(self._standing, name)[side] if is_preferred(release)]
        if side == 0 and rungs:
            expect([rungs[-1], *rungs[:-1]])
            if not passes(rungs[-1]):
                rungs = rungs[:3]  # it is not in the newest, so a long climb would most likely be wasted
        rungs = rungs[:16] if side else rungs
        place = first_passing(rungs, passes, expect)
        return None if place is None else rungs[place]

    def _forces(self, release: Release) -> str:
        needs = unmet_needs(self._standing.moved(release.name, release), release.name)
        needs.sort(
            key=lambda need: (
                not self._protection.is_foundation(need.provider),
                not self._standing.version(need.provider),
            )
        )
        shown = [
            f"{need.text} ({version} is installed)" if (version := self._standing.version(need.provider)) else need.text
            for need in needs[:_FORCED_SHOWN]
        ]
        more = f" and {len(needs) - len(shown)} more" if len(needs) > len(shown) else ""
        return f"; it needs {', '.join(shown)}{more}" if shown else ""

    def _new_image(self, name: str, verb: str = "needs", age: str = "a newer") -> str:
        reason = self._protection.reason(name)
        return f"As {name} {reason}, this {verb} {age} image, or else --allow-change {name}."

    def _other_python(self, fault: Fault, what: str) -> Iterator[str]:
        environment = self._workbench.environment(self._standing)
        current = environment.python.version[1]
        for minor in sorted(set(_PYTHONS) - {current}, key=lambda minor: (abs(minor - current), -minor))[:8]:
            if self._works_on(fault, environment, minor):
                yield f"Only another Python would cure {what}: the nearest is Python 3.{minor}."
                return
        yield f"No release cures {what} on this Python. It needs another one."

    def _works_on(self, fault: Fault, environment: Environment, minor: int) -> bool:
        stdlib = environment.python.stdlib or "\0"
        other = replace(
            environment,
            python=replace(environment.python, version=(3, minor), micro=None, stdlib=None, executable=None),
            search_path=tuple(entry for entry in environment.search_path if not _is_stdlib(entry, stdlib)),
            has_binaries=False,
        )
        if all(map(dotted_name, fault.findings)):
            # That a scan stays silent proves little here: with no standard library at hand, much is unknown.
            return set(self._workbench.statuses(other, fault.findings).values()) == {"present"}
        if fault.findings[0].rule == "syntax-error" and minor < environment.python.version[1]:
            return False
        try:
            report = self._workbench.check(other, self._workbench.request)
        except CannotCheck:
            return False
        return signature(fault.findings[0])[:3] not in {left[:3] for left in signatures(report.findings)}


def _is_stdlib(entry: str, stdlib: str) -> bool:
    return entry in (stdlib, f"{stdlib}/lib-dynload")
