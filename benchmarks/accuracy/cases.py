"""Real breakages found, false alarms on their healed twins, and what other checks find."""

from __future__ import annotations

import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.environments import pip_check, run_code
from benchmarks.real_cases import Case
from depcheck import pipeline
from depcheck.request import Request

_SHARE_TO_FIND = 34 / 41
FOUND = ("error", "warning")


def verdict(case: Case) -> str:
    """One of FOUND; or "too quiet", "missed" or "false alarm"."""
    if _levels(case, case.healed()) - {"note"}:
        return "false alarm"
    levels = _levels(case, case.broken())
    if "error" in levels:
        return "error"
    if "warning" in levels and case.warning_is_enough:
        return "warning"
    return "too quiet" if levels else "missed"


def score(cases: Sequence[Case]) -> bool:
    tally: Counter[str] = Counter()
    found_by_kind: Counter[str] = Counter()
    for case in cases:
        result = verdict(case)
        tally[result] += 1
        found_by_kind[case.kind] += result in FOUND
        print(f"{result:12} {case.kind:18} {case.name}")
    for kind, count in Counter(case.kind for case in cases).most_common():
        print(f"{kind:18} {found_by_kind[kind]} of {count}")
    found = found_by_kind.total()
    print(f"found {found} of {len(cases)}, {tally['error']} as errors; {tally['false alarm']} false alarms")
    return found >= _SHARE_TO_FIND * len(cases) and not tally["false alarm"]


def score_rivals(cases: Sequence[Case]) -> bool:
    """Each gets the credit when it complains of the broken environment, and not so of the healed one."""
    tally: Counter[str] = Counter()
    for case in cases:
        broken, healed = case.broken(), case.healed()
        smoke_test = f"import {case.file.partition('/')[0].removesuffix('.py')}"
        found = {
            "pip check": bool(_complaints(broken) - _complaints(healed)),
            "import": run_code(broken, smoke_test).returncode != 0 and run_code(healed, smoke_test).returncode == 0,
        }
        finders = [rival for rival, did in found.items() if did]
        tally.update([*finders, *(["either"] if finders else [])])
        print(f"{', '.join(finders) or '-':18} {case.name}")
    print(f"of {len(cases)}: pip check {tally['pip check']}, import {tally['import']}, either {tally['either']}")
    return True


def _levels(case: Case, venv: Path) -> set[str]:
    return {
        finding.severity for finding in pipeline.scan(Request(target=str(venv))).findings if case.is_shown_by(finding)
    }


def _complaints(venv: Path) -> set[str]:
    result = subprocess.run(pip_check(venv), capture_output=True, text=True)
    if "Traceback" in result.stderr or not result.stdout:
        raise RuntimeError(f"pip check did not run: {result.stderr[-400:]}")
    return set(result.stdout.splitlines()) if result.returncode else set()
