"""Install what `depcheck fix` proposes, and run the case's real trigger."""

from __future__ import annotations

import time
from collections.abc import Sequence
from statistics import median

from benchmarks.environments import CannotBuild, private_environment, run_code, uv
from benchmarks.real_cases import Case
from depcheck import pipeline
from depcheck.errors import CannotCheck
from depcheck.model import Change
from depcheck.progress import silent
from depcheck.repair.search import fix
from depcheck.request import Request

_SHARE_TO_CURE = 33 / 41


def score(cases: Sequence[Case]) -> bool:
    sizes, times = [], []
    for case in cases:
        try:
            changes, seconds = _plan(case)
            verdict = "no plan" if not changes else "cured" if _cures(case, changes) else "still broken"
        except (CannotCheck, CannotBuild) as problem:
            print(f"could not run {case.name}: {problem}")
            continue
        times.append(seconds)
        if verdict == "cured":
            sizes.append(len(changes))
        moves = ", ".join(f"{change.name} {change.before or '-'} to {change.after or '-'}" for change in changes)
        print(f"{verdict:12} {seconds:5.1f} s  {case.name}  {moves}")
    print(f"cured {len(sizes)} of {len(cases)}")
    if sizes:
        print(f"packages changed by a cure: median {median(sizes):g}, most {max(sizes)}")
        print(f"time to a plan, after a first scan: median {median(times):.1f} s, longest {max(times):.1f} s")
    return len(sizes) >= _SHARE_TO_CURE * len(cases)


def _plan(case: Case) -> tuple[Sequence[Change], float]:
    request = Request(target=str(case.broken()))
    pipeline.scan(request)
    start = time.perf_counter()
    changes = fix(request, silent, "error").changes or fix(request, silent, "warning").changes
    return changes, time.perf_counter() - start


def _cures(case: Case, changes: Sequence[Change]) -> bool:
    # The changes go onto a broken copy, since an uninstall also takes the files that two packages share.
    with private_environment(case.python, *case.steps) as venv:
        if removed := [change.name for change in changes if not change.after]:
            uv("uninstall", "--python", str(venv), *removed)
        if pins := [f"{change.name}=={change.after}" for change in changes if change.after]:
            uv("install", "--python", str(venv), "--no-deps", "--reinstall", *pins)
        return run_code(venv, case.trigger).returncode == 0
