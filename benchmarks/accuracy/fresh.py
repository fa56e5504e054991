"""What a scan says of healthy environments: one popular package each, with the newest of all that it needs."""

from __future__ import annotations

from collections.abc import Sequence

from benchmarks.environments import FIXTURES, stack
from depcheck import pipeline
from depcheck.request import Request

MOST_WARNINGS_EACH = 0.5  # on average


def names() -> list[str]:
    return sorted(file.stem for file in (FIXTURES / "stacks" / "fresh").glob("*.txt"))


def measure(chosen: Sequence[str]) -> bool:
    failing = warnings = 0
    for name in chosen:
        report = pipeline.scan(Request(target=str(stack(f"fresh/{name}"))))
        failing, warnings = failing + bool(report.errors), warnings + len(report.warnings)
        print(f"{name}: {len(report.errors)} errors, {len(report.warnings)} warnings")
        for finding in (*report.errors, *report.warnings):
            print(f"  {finding.severity} {finding.file}:{finding.line}: {finding.message} ({finding.reason})")
    print(f"all: {failing} of {len(chosen)} fail the gate; {warnings} warnings")
    return not failing and warnings <= MOST_WARNINGS_EACH * len(chosen)
