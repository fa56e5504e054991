"""Which findings are new, cured and unchanged."""

from __future__ import annotations

from typing import NamedTuple

from depcheck.model import Finding, Report
from depcheck.repair.faults import signature


class Sorted(NamedTuple):
    introduced: tuple[Finding, ...]
    cured: tuple[Finding, ...]
    unchanged: tuple[Finding, ...]


def sort_findings(old: Report, new: Report) -> Sorted:
    before, after = ([one for one in report.findings if one.severity != "note"] for report in (old, new))
    by_id, ids = {one.id: one for one in before}, {one.id for one in after}
    gone = [one for one in before if one.id not in ids]
    introduced, unchanged = list[Finding](), list[Finding]()
    for finding in after:
        earlier = by_id.get(finding.id)
        # An id holds the file's name, and a release may have moved the very same fault to another file.
        if earlier is None and (earlier := next((one for one in gone if signature(one) == signature(finding)), None)):
            gone.remove(earlier)
        (introduced if earlier is None or _is_worse(finding, earlier) else unchanged).append(finding)
    return Sorted(tuple(introduced), tuple(gone), tuple(unchanged))


def _is_worse(finding: Finding, earlier: Finding) -> bool:
    if finding.severity != earlier.severity:
        return finding.severity == "error"
    return (earlier.when, finding.when) == ("first-use", "startup")
