"""What a team has decided about findings: a level for each rule, and ignores."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase

from depcheck.model import SEVERITIES, Finding, Report, Severity, Stale, Suppressed

SELECTORS = ("id", "rule", "importer", "provider", "module", "symbol", "file")


@dataclass(frozen=True, kw_only=True)
class Ignore:
    """Matches a finding when every selector's shell-style pattern does."""

    selectors: tuple[tuple[str, str], ...]
    reason: str
    expires: date | None = None  # the last day on which it applies

    def __str__(self) -> str:
        return ", ".join(f"{key} = {pattern}" for key, pattern in self.selectors)

    def matches(self, finding: Finding) -> bool:
        return all(_selects(finding, key, pattern) for key, pattern in self.selectors)


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The default one changes nothing."""

    levels: tuple[tuple[str, Severity], ...] = ()
    ignores: tuple[Ignore, ...] = ()

    def apply(self, report: Report, today: date | None = None) -> Report:
        """The report with its rules at their levels, and with the ignored findings moved to `suppressed`."""
        if not self.levels and not self.ignores:
            return report
        today = today or date.today()
        live = [ignore for ignore in self.ignores if not ignore.expires or today <= ignore.expires]
        kept, suppressed, used = [], list(report.suppressed), set()
        for finding in map(self._levelled, report.findings):
            if matching := [ignore for ignore in live if ignore.matches(finding)]:
                suppressed.append(Suppressed(finding, "ignore", matching[0].reason))
                used.update(matching)
            else:
                kept.append(finding)
        stale = [
            Stale("unused-ignore", f"{ignore} matches nothing")
            if ignore in live
            else Stale("expired-ignore", f"{ignore} expired on {ignore.expires}")
            for ignore in self.ignores
            if ignore not in used
        ]
        kept.sort(key=lambda finding: SEVERITIES.index(finding.severity))
        return replace(report, findings=tuple(kept), suppressed=tuple(suppressed), stale=(*report.stale, *stale))

    def _levelled(self, finding: Finding) -> Finding:
        level = dict(self.levels).get(finding.rule, finding.severity)
        # A note is guarded or optional, and a stack has thousands: no level makes it a fault.
        if finding.severity in (level, "note"):
            return finding
        reason = None if level == "error" else f"the config makes {finding.rule} a {level}"
        return replace(finding, severity=level, reason=reason)


def _selects(finding: Finding, key: str, pattern: str) -> bool:
    value = getattr(finding, key)
    if value is None:
        return False
    if key in ("importer", "provider"):
        return fnmatchcase(value.name, re.sub(r"[-_.]+", "-", pattern).lower())
    return value == pattern or fnmatchcase(value, pattern)
