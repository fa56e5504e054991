"""Whether one release looks like a cure by its own metadata and sources, with no scan."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property

from depcheck import limits
from depcheck.engines.knowledge import knows_subject
from depcheck.environment.model import Environment
from depcheck.index.installing import install
from depcheck.index.releases import Release, parse_version
from depcheck.model import STDLIB, Finding
from depcheck.repair.faults import LAUNCH_RULES, NAME_RULES, Fault, dotted_name, first_choice, signature
from depcheck.repair.standing import Standing
from depcheck.repair.workbench import Workbench


class Glances:
    """For one fault of the environment at `standing`."""

    def __init__(self, fault: Fault, standing: Standing, workbench: Workbench) -> None:
        self._fault = fault
        self._standing = standing
        self._workbench = workbench
        self._verdicts: dict[Release, bool | None] = {}
        self._counted: set[Release] = set()

    def at(self, release: Release) -> bool | None:
        """None when it takes a scan to tell."""
        if release not in self._counted:
            self._workbench.count_candidate(release)
            self._counted.add(release)
        if release not in self._verdicts:
            self._verdicts[release] = self._glance(release)
        return self._verdicts[release]

    def expect(self, releases: Sequence[Release], fails: Callable[[Release], bool] = lambda release: False) -> None:
        """The first is about to be asked for, and each of the others if those before it fail. Idle cores start on them.

        `fails` goes on with a release of which a glance cannot tell.
        """

        def glance(release: Release) -> tuple[bool | None, bool]:
            verdict = self._glance(release)
            return verdict, fails(release) if verdict is None else not verdict

        if releases[0] not in self._verdicts and not self._is_about_metadata:
            _ = self._provably_missing  # or else each fork would work it out
            unseen = [release for release in releases if release not in self._verdicts]
            with closing(self._workbench.at_once(glance, unseen)) as results:
                for release, (verdict, has_failed) in results:
                    self._verdicts[release] = verdict
                    if not has_failed:
                        break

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
            if re.search(rf"\b{re.escape(word)}\b".encode(), _source(environment, finding) or b""):
                return True
        return False

    def _glance(self, release: Release) -> bool | None:
        moved = self._standing.moved(release.name, release)
        if self._is_about_metadata:
            return all(_is_met(moved, finding) for finding in self._fault.findings)
        environment = self._with(release)
        if environment.installed[release.name].unreadable:
            return False
        is_older = release.number < (parse_version(self._standing.version(release.name) or "") or release.number)
        answers: set[bool | None] = set()
        for finding in self._fault.findings:
            if finding.rule == "unmet-requirement":
                answers.add(_is_met(moved, finding))
            elif finding.rule in LAUNCH_RULES and signature(finding).provider == release.name:
                answers.add(knows_subject(environment, finding) is True)
            elif signature(finding).importer == release.name:
                answers.add(self._as_importer(environment, finding, is_older))
            else:
                answers.add(self._as_provider(environment, finding))
            if False in answers:
                return False
        return None if None in answers else True

    def _as_provider(self, environment: Environment, finding: Finding) -> bool | None:
        name = dotted_name(finding)
        if name is None or signature(finding).provider == STDLIB or name not in self._provably_missing:
            return None
        status = self._workbench.statuses(environment, [name])[name]
        if status == "missing" and "." in (finding.symbol or ""):
            return None  # the class's instances may have it
        return {"present": True, "missing": False}.get(status)

    def _as_importer(self, environment: Environment, finding: Finding, is_older: bool) -> bool | None:
        before, after = _source(self._environment, finding), _source(environment, finding)
        if before is not None and after is None:
            # A release from before the feature cures nothing. Nor, for a mere warning, does one that drops it.
            is_dropped = finding.severity == "warning" and not _has_folder(environment, finding)
            return False if is_older or is_dropped else None
        rule, importer, provider, _, _ = signature(finding)
        # The cure for these may lie in another of the importer's files, such as a vendored finder.
        may_be_elsewhere = provider == importer or (provider == STDLIB and rule == "missing-module")
        is_in_this_file = rule in (*NAME_RULES, "call-mismatch", "syntax-error") and not may_be_elsewhere
        return False if is_in_this_file and before is not None and before == after else None

    def _with(self, release: Release) -> Environment:
        return install(self._environment, [self._workbench.arrival(self._standing, release)])

    @cached_property
    def _is_about_metadata(self) -> bool:
        return all(finding.rule == "unmet-requirement" for finding in self._fault.findings)

    @cached_property
    def _environment(self) -> Environment:
        return self._workbench.environment(self._standing)

    @cached_property
    def _provably_missing(self) -> set[str]:
        statuses = self._workbench.statuses(self._environment, map(dotted_name, self._fault.findings))
        return {name for name, status in statuses.items() if status == "missing"}


def _is_met(standing: Standing, finding: Finding) -> bool:
    _, importer, provider, _, _ = signature(finding)
    if provider == STDLIB:
        return importer in standing.moves  # only releases for this Python are candidates
    return all(standing.is_met(demand) for demand in standing.needs(importer) if demand.provider == provider)


def _has_folder(environment: Environment, finding: Finding) -> bool:
    folder = (finding.file or "").rpartition("/")[0]
    return any(environment.tree.listing(f"{entry}/{folder}") for entry in environment.search_path)


def _source(environment: Environment, finding: Finding) -> bytes | None:
    for entry in reversed(environment.search_path) if finding.file and finding.file.endswith(".py") else ():
        try:
            return environment.tree.read(f"{entry}/{finding.file}", limits.SOURCE_FILE_BYTES)
        except OSError:
            continue
    return None
