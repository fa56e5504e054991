"""How the user wants a report shown, and the verdict that follows from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from depcheck.model import Finding, Report


@dataclass(frozen=True, kw_only=True)
class View:
    fail_on: str = "error"
    notes: bool = False
    verbose: bool = False
    fix_command: str | None = None  # the `depcheck fix` that matches this scan
    anchor: str | None = None  # a file of the user's project, for formats that must point at one
    project_files: Mapping[str, str] = field(default_factory=dict)  # a finding's file -> its path in that project

    def fails(self, finding: Finding) -> bool:
        return self.fail_on != "never" and finding.severity in ("error", self.fail_on)

    def passes(self, report: Report) -> bool:
        return not any(map(self.fails, report.findings))

    def shown(self, report: Report) -> tuple[Finding, ...]:
        return tuple(finding for finding in report.findings if self.notes or finding.severity != "note")
