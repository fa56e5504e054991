"""Whether a release looks like a cure, told as cheaply as the fault allows. Only a whole scan proves it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from depcheck import limits
from depcheck.engines.knowledge import knows_subject
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck
from depcheck.index.releases import Release, parse_version
from depcheck.model import STDLIB, Finding
from depcheck.repair.faults import LAUNCH_RULES, NAME_RULES, Fault, dotted_name, first_choice, signature, signatures
from depcheck.repair.standing import Standing
from depcheck.repair.workbench import Workbench
from depcheck.request import Focus

_SMALL_WHEEL = 32 * limits.MEBIBYTE


class Screen:
    """For one fault of the environment at `standing`."""

    def __init__(self, fault: Fault, standing: Standing, workbench: Workbench) -> None:
        self._fault = fault
        self._standing = standing
        self._workbench = workbench
        self._glances: dict[Release, bool | None] = {}

    def glance(self, release: Release) -> bool | None:
        """What the one release says by itself. None when it takes a scan to tell."""
        if release not in self._glances:
            self._workbench.count_candidate(release)
            self._glances[release] = self._glance(release)
        return self._glances[release]

    def scan(self, moved: Standing) -> bool:
        """Whether the fault is gone from a scan of just the modules that have it."""
        focus = self._focus
        if focus and focus.within:  # any module of a new release may hold the cure, as a patch
            focus = replace(focus, within=tuple(sorted({*focus.within, *moved.moves})))
        try:
            report = self._workbench.focused(moved, focus, self._binaries_up_to)
        except CannotCheck:  # a module was renamed, and the whole scan will judge
            return True
        return not signatures(report.findings) & signatures(self._fault.findings)

    def still_fails(self, moved: Standing, errors: list[Finding]) -> Finding | None:
        """One of another finalist's errors that this one has too, by a check of just the modules that have them.

        The roots stay, since the way to such a module may differ with the release.
        """
        modules = _modules_of(errors)
        try:
            found = self._workbench.focused(moved, Focus(modules=modules), _SMALL_WHEEL).errors if modules else ()
        except CannotCheck:
            return None
        return next((one for one in found if signature(one) in signatures(errors)), None)

    @cached_property
    def first_choices(self) -> list[Finding]:
        """The fault's findings, each fallback replaced by the import that it stands in for."""
        findings = self._workbench.scan(self._standing).findings
        return [first_choice(finding, findings) for finding in self._fault.findings]

    def still_mentions(self, release: Release) -> bool:
        """Whether a release of the importer names what is missing, in the file that named it."""
        environment = self._workbench.environment(self._standing.moved(release.name, release))
        for finding in self._fault.findings:
            word = (dotted_name(finding) or finding.symbol or "").rpartition(".")[2]
            if re.search(rf"\b{re.escape(word)}\b".encode(), _source(environment, finding) or b""):
                return True
        return False

    def _glance(self, release: Release) -> bool | None:
        moved = self._standing.moved(release.name, release)
        if all(finding.rule == "unmet-requirement" for finding in self._fault.findings):
            return all(_is_met(moved, finding) for finding in self._fault.findings)
        environment = self._workbench.environment(moved)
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

    @cached_property
    def _environment(self) -> Environment:
        return self._workbench.environment(self._standing)

    @cached_property
    def _provably_missing(self) -> set[str]:
        statuses = self._workbench.statuses(self._environment, map(dotted_name, self._fault.findings))
        return {name for name, status in statuses.items() if status == "missing"}

    @cached_property
    def _binaries_up_to(self) -> int:
        if self._fault.is_native:
            return limits.WHEEL_BYTES
        return _SMALL_WHEEL if any(finding.rule in NAME_RULES for finding in self._fault.findings) else 0

    @cached_property
    def _focus(self) -> Focus | None:
        """The narrowest that shows the fault before any change. A library may be loaded by any module on the way."""
        modules = _modules_of(self._fault.findings)
        sides = tuple(sorted({side for finding in self._fault.findings for side in signature(finding)[1:3]}))
        near = Focus(modules=modules, are_roots=True, within=sides)
        far = Focus(modules=modules, are_roots=True, is_code_only=False)
        for focus in () if not modules else (far,) if self._fault.is_native else (near, far):
            try:
                report = self._workbench.focused(self._standing, focus, self._binaries_up_to)
            except CannotCheck:
                break
            if signatures(self._fault.findings) <= signatures(report.findings):
                return focus
        return None


def _modules_of(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(sorted(set(filter(None, map(_module_of, findings)))))


def _is_met(standing: Standing, finding: Finding) -> bool:
    _, importer, provider, _, _ = signature(finding)
    if provider == STDLIB:
        return importer in standing.moves  # only releases for this Python are candidates
    return all(standing.is_met(demand) for demand in standing.needs(importer) if demand.provider == provider)


def _module_of(finding: Finding) -> str | None:
    if finding.file and finding.file.endswith(".py"):
        return finding.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return finding.file.partition("/")[0].partition(".")[0] if finding.file else finding.module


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
