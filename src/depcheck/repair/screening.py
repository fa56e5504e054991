"""Whether some moves look like a cure, by a check of the modules at fault. Only a whole scan proves it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.index.releases import Release
from depcheck.model import Finding
from depcheck.repair.faults import NAME_RULES, Breakage, Fault, Signature, signature, signatures
from depcheck.repair.glances import Glance, Glances
from depcheck.repair.standing import Standing
from depcheck.repair.workbench import Workbench
from depcheck.request import Focus

_SMALL_WHEEL = 32 * limits.MEBIBYTE


class Screen:
    """For one fault of the environment at `standing`."""

    def __init__(self, fault: Fault, standing: Standing, workbench: Workbench) -> None:
        self._standing = standing
        self._workbench = workbench
        self.glances = Glances(fault, standing, workbench)
        self._wanted = signatures(fault.findings)
        self._binaries_up_to = _binaries_up_to(fault)
        self._foci = _foci(fault)
        self._shown: set[Signature] = set()  # what scans with the first focus have shown of the fault
        self._passed: set[object] = set()  # the moves that a scan has passed
        self._harm: list[Finding] = []  # the errors that finalists brought
        self._worse: list[Finding] = []  # those that were warnings before
        self._lacks: dict[object, Finding | None] = {}
        self._ready: set[tuple[Release, bool]] = set()  # scanned ahead of time, and whether for harm too

    def expect(self, releases: Sequence[Release], outcome: Callable[[Release], object], as_finalists: bool) -> None:
        """As `Glances.expect`, with the narrow scans that follow. A wider one would take too much memory."""
        for_harm = as_finalists and bool(self._harm or self._worse)

        def is_due(release: Release) -> bool:
            glance = self.glances.known.get(release)
            needs_a_scan = glance is not Glance.FAILS and (for_harm or glance is not Glance.CURES)
            return needs_a_scan and (release, for_harm) not in self._ready

        def fails(release: Release, glance: Glance) -> bool:
            if glance is Glance.FAILS or not isinstance(moved := outcome(release), Standing):
                return glance is not Glance.CURES
            return self._fails_narrowly(moved, glance.takes_a_scan and moved.key not in self._passed, for_harm)

        self.glances.expect(releases, [Glance.FAILS])
        if is_due(releases[0]):
            done = self.glances.at_once(list(filter(is_due, releases)), fails, may_scan=True)
            self._ready.update((release, for_harm) for release in done)

    def scan(self, moved: Standing) -> bool:
        """Whether the fault is gone from the narrowest scan that can show all of it."""
        try:
            while not (left := self._left(moved)):
                if self._can_show_all():
                    self._shown = set(self._wanted)
                    self._passed.add(moved.key)
                    return True
                self._foci, self._shown = self._foci[1:], set()
        except CannotCheck:  # an entry was renamed, and the whole scan will judge
            return True
        self._shown |= left
        return False

    def watch_for(self, breakage: Breakage) -> None:
        """A finalist's. Later scans check its modules too, which spares `still_breaks` a scan of its own."""
        (self._worse if breakage.were_warnings else self._harm).extend(breakage.errors)
        more, self._binaries_up_to = _modules_of(breakage.errors), max(self._binaries_up_to, _SMALL_WHEEL)
        self._foci = [one and replace(one, modules=tuple(sorted({*one.modules, *more}))) for one in self._foci]
        self._lacks.clear()
        self._ready.clear()

    def still_lacks(self, moved: Standing) -> Finding | None:
        """One of another finalist's new errors, about a name that this one lacks too. That seldom takes a scan."""
        if (errors := _by_way_of(moved, self._harm)) and moved.key not in self._lacks:
            statuses = self._workbench.statuses(self._workbench.environment(moved, sparse=True), errors)
            lacked = [one for one in errors if statuses.get(signature(one)) == "missing"]
            certain = next((one for one in lacked if self.glances.is_always_run(moved, one)), None)
            self._lacks[moved.key] = certain or self._repeated(moved, lacked)
        return self._lacks.get(moved.key)

    def still_breaks(self, moved: Standing) -> Breakage | None:
        """An error of another finalist that this one has too."""
        for errors, were_warnings in ((self._harm, False), (self._worse, True)):
            if again := self._repeated(moved, _by_way_of(moved, errors)):
                return Breakage([again], were_warnings)
        return None

    def _fails_narrowly(self, moved: Standing, for_fault: bool, for_harm: bool) -> bool:
        """Make the scans that the search would ask for. Only their reports count, and not this guess."""
        if for_harm and self.still_lacks(moved):
            return True
        if for_fault and not (self._foci[0] and self._foci[0].is_code_only):
            return False
        return bool((for_fault and self._left(moved)) or (for_harm and self.still_breaks(moved)))

    def _repeated(self, moved: Standing, errors: list[Finding]) -> Finding | None:
        """One of another finalist's errors that this one has too, by a check of just the modules that have them."""
        modules = _modules_of(errors)
        try:
            found = self._workbench.focused(moved, Focus(modules=modules), _SMALL_WHEEL).errors if modules else ()
        except CannotCheck:
            return None
        return next((one for one in found if signature(one) in signatures(errors)), None)

    def _can_show_all(self) -> bool:
        """Whether the focus in use can. Releases that failed have often shown that already."""
        return self._foci[0] is None or self._shown == self._wanted or self._left(self._standing) == self._wanted

    def _left(self, standing: Standing) -> set[Signature]:
        report = self._workbench.focused(standing, self._foci[0], self._binaries_up_to)
        return self._wanted & signatures(report.findings)


def _by_way_of(moved: Standing, errors: list[Finding]) -> list[Finding]:
    """Those in an importer that these moves leave alone, about a provider that they move."""
    moves = moved.moves
    return [one for one in errors if signature(one).provider in moves and signature(one).importer not in moves]


def _binaries_up_to(fault: Fault) -> int:
    if fault.is_native:
        return limits.WHEEL_BYTES
    return _SMALL_WHEEL if any(finding.rule in NAME_RULES for finding in fault.findings) else 0


def _foci(fault: Fault) -> list[Focus | None]:
    """The narrowest first. None is a whole scan."""
    modules = _modules_of(fault.findings)
    narrow = [Focus(modules=modules)] if modules and not fault.is_native else []
    return [*narrow, Focus(modules=modules, is_code_only=False), None]


def _modules_of(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(sorted(set(filter(None, map(_module_of, findings)))))


def _module_of(finding: Finding) -> str | None:
    if finding.file and finding.file.endswith(".py"):
        return finding.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return finding.file.partition("/")[0].partition(".")[0] if finding.file else finding.module
