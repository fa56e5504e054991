"""Whether one release looks like a cure by its own metadata and sources, with no scan."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from enum import Enum, auto
from functools import cached_property

from depcheck import limits
from depcheck.engines.knowledge import knows_subject
from depcheck.environment.model import Environment
from depcheck.facts.alike import is_plain_import, keeps_import
from depcheck.index.installing import install
from depcheck.index.releases import Release, parse_version
from depcheck.model import STDLIB, Finding
from depcheck.repair.faults import LAUNCH_RULES, NAME_RULES, Fault, Signature, dotted_name, first_choice, signature
from depcheck.repair.standing import Standing
from depcheck.repair.workbench import Workbench


class Glance(Enum):
    FAILS = auto()
    ALIKE = auto()  # an importer's release keeps the failing file, or its failing import. Other code may still cure it
    OPEN = auto()
    CURES = auto()

    @property
    def takes_a_scan(self) -> bool:
        return self in (Glance.ALIKE, Glance.OPEN)


_NO_CURE = (Glance.FAILS, Glance.ALIKE, Glance.OPEN)  # the worst first
_RULES_OF_ONE_STATEMENT = (*NAME_RULES, "call-mismatch", "syntax-error")
_BY_STATUS = {"present": Glance.CURES, "missing": Glance.FAILS}


class Glances:
    """For one fault of the environment at `standing`."""

    def __init__(self, fault: Fault, standing: Standing, workbench: Workbench) -> None:
        self._fault = fault
        self._standing = standing
        self._workbench = workbench
        self.known: dict[Release, Glance] = {}
        self._counted: set[Release] = set()

    def at(self, release: Release) -> Glance:
        if release not in self._counted:
            self._workbench.count_candidate(release)
            self._counted.add(release)
        if release not in self.known:
            self.known[release] = self._glance(release)
        return self.known[release]

    def expect(self, releases: Sequence[Release], failures: Collection[Glance] = _NO_CURE) -> None:
        """The first is about to be asked for, and each of the others if those before it fail. Forks start on them."""
        if releases[0] not in self.known:
            unseen = [release for release in releases if release not in self.known]
            self.at_once(unseen, lambda _, glance: glance in failures, may_scan=False)

    def at_once(
        self, releases: Sequence[Release], fails: Callable[[Release, Glance], bool], *, may_scan: bool
    ) -> list[Release]:
        """Glance at the first few side by side, and go on with `fails`. It gives those that were waited for."""

        def work(release: Release) -> tuple[Glance, bool]:
            glance = self.known.get(release) or self._glance(release)
            return glance, fails(release, glance)

        done: list[Release] = []
        if not self._is_about_metadata:
            _ = self._provably_missing  # or else each fork would work it out
            with closing(self._workbench.at_once(work, releases, may_scan=may_scan)) as results:
                for release, (glance, has_failed) in results:
                    self.known[release] = glance
                    done.append(release)
                    if not has_failed:
                        break
        return done

    @cached_property
    def first_choices(self) -> list[Finding]:
        """The fault's findings, each fallback replaced by the import that it stands in for."""
        findings = self._workbench.scan(self._standing).findings
        return [first_choice(finding, findings) for finding in self._fault.findings]

    def still_mentions(self, release: Release) -> bool:
        """Whether a release of the importer names what is missing, in the file that named it."""
        environment = self._with(release)
        for finding in self._fault.findings:
            word = (dotted_name(finding) or finding.symbol or "").rpartition(".")[2]
            if re.search(rf"\b{re.escape(word)}\b".encode(), _source(environment, finding.file) or b""):
                return True
        return False

    def is_always_run(self, moved: Standing, finding: Finding) -> bool:
        """Whether plain imports lead to it, in files that the moves leave alone. No test of a version can avoid it."""
        lines = {(finding.file, finding.line or 0), *((link.file, link.line) for link in finding.chain)}
        leaving = [one for name, one in self._environment.installed.items() if name in moved.moves]
        if any(f"{one.location}/{file}" in one.files for one in leaving for file, _ in lines):
            return False
        return all(is_plain_import(_source(self._environment, file) or b"", line) for file, line in lines)

    def _glance(self, release: Release) -> Glance:
        moved = self._standing.moved(release.name, release)
        if self._is_about_metadata:
            return _decided(all(_is_met(moved, finding) for finding in self._fault.findings))
        environment = self._with(release)
        if environment.installed[release.name].unreadable:
            return Glance.FAILS
        is_older = release.number < (parse_version(self._standing.version(release.name) or "") or release.number)
        answers: set[Glance] = set()
        for finding in self._fault.findings:
            if finding.rule == "unmet-requirement":
                answers.add(_decided(_is_met(moved, finding)))
            elif finding.rule in LAUNCH_RULES and signature(finding).provider == release.name:
                answers.add(_decided(knows_subject(environment, finding) is True))
            elif signature(finding).importer == release.name:
                answers.add(self._as_importer(environment, finding, is_older))
            else:
                answers.add(self._as_provider(environment, finding))
            if Glance.FAILS in answers:
                break
        return next((glance for glance in _NO_CURE if glance in answers), Glance.CURES)

    def _as_provider(self, environment: Environment, finding: Finding) -> Glance:
        if signature(finding).provider == STDLIB or signature(finding) not in self._provably_missing:
            return Glance.OPEN
        status = self._workbench.statuses(environment, [finding])[signature(finding)]
        if status == "missing" and "." in (finding.symbol or ""):
            return Glance.OPEN  # the class's instances may have it
        return _BY_STATUS.get(status, Glance.OPEN)

    def _as_importer(self, environment: Environment, finding: Finding, is_older: bool) -> Glance:
        before, after = _source(self._environment, finding.file), _source(environment, finding.file)
        if before is not None and after is None:
            # A release from before the feature cures nothing. Nor, for a mere warning, does one that drops it.
            is_dropped = finding.severity == "warning" and not _has_folder(environment, finding)
            return Glance.FAILS if is_older or is_dropped else Glance.OPEN
        rule, importer, provider, _, _ = signature(finding)
        # The cure for these often lies in another of the importer's files, such as a vendored finder.
        is_elsewhere = provider == importer or (provider == STDLIB and rule == "missing-module")
        if before is None or after is None or is_elsewhere or rule not in _RULES_OF_ONE_STATEMENT:
            return Glance.OPEN
        return Glance.ALIKE if before == after or keeps_import(before, after, finding.line or 0) else Glance.OPEN

    def _with(self, release: Release) -> Environment:
        reads_few = all(finding.rule not in LAUNCH_RULES for finding in self._fault.findings)
        return install(self._environment, [self._workbench.arrival(self._standing, release, sparse=reads_few)])

    @cached_property
    def _is_about_metadata(self) -> bool:
        return all(finding.rule == "unmet-requirement" for finding in self._fault.findings)

    @cached_property
    def _environment(self) -> Environment:
        return self._workbench.environment(self._standing)

    @cached_property
    def _provably_missing(self) -> set[Signature]:
        statuses = self._workbench.statuses(self._environment, self._fault.findings)
        return {key for key, status in statuses.items() if status == "missing"}


def _decided(cures: bool) -> Glance:
    return Glance.CURES if cures else Glance.FAILS


def _is_met(standing: Standing, finding: Finding) -> bool:
    _, importer, provider, _, _ = signature(finding)
    if provider == STDLIB:
        return importer in standing.moves  # only releases for this Python are candidates
    return all(standing.is_met(demand) for demand in standing.needs(importer) if demand.provider == provider)


def _has_folder(environment: Environment, finding: Finding) -> bool:
    folder = (finding.file or "").rpartition("/")[0]
    return any(environment.tree.listing(f"{entry}/{folder}") for entry in environment.search_path)


def _source(environment: Environment, file: str | None) -> bytes | None:
    for entry in reversed(environment.search_path) if file and file.endswith(".py") else ():
        try:
            return environment.tree.read(f"{entry}/{file}", limits.SOURCE_FILE_BYTES)
        except OSError:
            continue
    return None
