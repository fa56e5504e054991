"""Every error on real environments, put to the interpreter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from benchmarks.environments import FIXTURES, stack
from benchmarks.real_cases import Case
from depcheck import pipeline
from depcheck.confirm import confirm
from depcheck.model import Finding, Report
from depcheck.request import Request

MOST_WARNING_CAUSES = 30
MOST_UNKNOWN_SHARE = 0.10


class Reading(msgspec.Struct, frozen=True):
    """A model-labelled verdict on errors that no import can settle, from reading their guards and callers."""

    file: str
    names: list[str]  # each error's symbol, or else its module
    true: bool
    why: str


def judge_stacks(names: Sequence[str]) -> bool:
    tally: Counter[str] = Counter()
    quiet = True
    for name in names:
        report, verdicts = _judge(stack(name))
        causes, seen = len({finding.cause for finding in report.warnings}), report.coverage
        quiet &= causes <= MOST_WARNING_CAUSES
        tally += verdicts + Counter(
            edges=seen.names_checked,
            unknown=seen.names_unknown,
            source_edges=seen.names_checked_in_source,
            source_unknown=seen.names_unknown_in_source,
        )
        print(
            f"{name}: {seen.distributions} distributions; {_errors(verdicts)}; {causes} warning causes; "
            f"{_share(seen.names_unknown, seen.names_checked)} edges unknown, "
            f"{_share(seen.names_unknown_in_source, seen.names_checked_in_source)} into pure Python"
        )
    print(
        f"all: {_errors(tally)}; {_share(tally['unknown'], tally['edges'])} edges unknown, "
        f"{_share(tally['source_unknown'], tally['source_edges'])} into pure Python"
    )
    known = tally["source_unknown"] <= MOST_UNKNOWN_SHARE * tally["source_edges"]
    return quiet and known and not tally["false"] and not tally["unjudged"]


def judge_twins(cases: Sequence[Case]) -> bool:
    """A healed twin is cured of one fault, and may have others."""
    tally: Counter[str] = Counter()
    for case in cases:
        verdicts = _judge(case.healed())[1]
        tally += verdicts
        print(f"{case.name}: {_errors(verdicts)}")
    print(f"all: {_errors(tally)}")
    return not tally["false"] and not tally["unjudged"]


def _judge(venv: Path) -> tuple[Report, Counter[str]]:
    request = Request(target=str(venv))
    report = pipeline.scan(request)
    readings = msgspec.toml.decode((FIXTURES / "readings.toml").read_bytes(), type=dict[str, list[Reading]])["error"]
    tally: Counter[str] = Counter()
    for finding in confirm(pipeline.open_target(request), replace(report, findings=report.errors)).findings:
        verdict, why = _verdict(finding, readings)
        tally[verdict] += 1
        print(f"  {verdict:9} {finding.rule} {finding.file}:{finding.line} {finding.symbol or finding.module}: {why}")
    return report, tally


def _verdict(finding: Finding, readings: Sequence[Reading]) -> tuple[str, str]:
    said = finding.confirmation
    assert said
    if said.verdict == "refuted":
        return "false", said.detail
    if said.verdict == "confirmed" and finding.function is None:
        return "confirmed", said.detail
    for reading in readings:
        if reading.file == finding.file and (finding.symbol or finding.module) in reading.names:
            return "read" if reading.true else "false", reading.why
    return "unjudged", said.detail


def _errors(tally: Counter[str]) -> str:
    counts = {verdict: tally[verdict] for verdict in ("confirmed", "read", "false", "unjudged")}
    return f"{sum(counts.values())} errors ({', '.join(f'{count} {verdict}' for verdict, count in counts.items())})"


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"
