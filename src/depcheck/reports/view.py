"""How the user wants a report shown, and the verdict that follows from it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from depcheck.model import Finding, Report, Unchecked

# `depcheck fix` changes packages. These faults are in the user's script or deployment.
_NOT_ABOUT_PACKAGES = ("gpu-count", "broken-script")


@dataclass(frozen=True, kw_only=True)
class View:
    fail_on: str = "error"
    fail_on_unchecked: str = "essential"
    notes: bool = False
    verbose: bool = False
    fix_command: str | None = None  # the `depcheck fix` that matches this scan
    anchor: str | None = None  # a file of the user's project, for formats that must point at one
    project_files: Mapping[str, str] = field(default_factory=dict)  # a file as findings name it -> its path there

    def fails(self, finding: Finding) -> bool:
        return self.fail_on != "never" and finding.severity in ("error", self.fail_on)

    def fix_for(self, findings: Iterable[Finding]) -> str | None:
        """The fix command, if it may cure one of these that is an error or fails the scan."""
        serious = (each for each in findings if each.severity == "error" or self.fails(each))
        return self.fix_command if any(each.rule not in _NOT_ABOUT_PACKAGES for each in serious) else None

    def blocks(self, unchecked: Unchecked) -> bool:
        return self.fail_on_unchecked == "any" or (unchecked.essential and self.fail_on_unchecked == "essential")

    def blocking(self, unchecked: Iterable[Unchecked]) -> list[Unchecked]:
        return list(filter(self.blocks, unchecked))

    def exit_code(self, report: Report) -> int:
        return 1 if any(map(self.fails, report.findings)) else 2 if self.blocking(report.unchecked) else 0

    def passes(self, report: Report) -> bool:
        return self.exit_code(report) == 0

    def shown(self, report: Report) -> tuple[Finding, ...]:
        return tuple(finding for finding in report.findings if self.notes or finding.severity != "note")

    def project_place(self, finding: Finding) -> tuple[str | None, int | None]:
        """Where in the user's project a finding belongs: its own code, or the line that requires the provider."""
        if finding.file and finding.file in self.project_files:
            return self.project_files[finding.file], finding.line
        origin = re.match(r"(.+?):(\d+)\b", finding.origin or "")
        if origin and origin[1] in self.project_files:
            return self.project_files[origin[1]], int(origin[2])
        return None, None
