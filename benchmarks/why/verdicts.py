"""Whom `why` blames: for the real cases, and for crashes that are no dependency's fault."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

import depcheck
from benchmarks.environments import FIXTURES, CannotBuild, private_environment, run_code, stack, uv
from benchmarks.real_cases import Case
from benchmarks.why.server_log import in_server_log, traceback_of, traceback_of_script
from depcheck.model import Change


def cases(files: Sequence[Path], *, alone: bool, cure: bool) -> int:
    """A case is right when the first failure names its provider. One that cannot be run is a miss."""
    tally: Counter[str] = Counter()
    cures: Counter[str] = Counter()
    for file in files:
        case = msgspec.toml.decode(file.read_bytes(), type=Case)
        try:
            log = in_server_log(traceback_of(case.broken(), case.trigger))
            start = time.perf_counter()
            found = depcheck.why(text=log, target=None if alone else case.broken(), plan=cure, jobs=1)
        except (CannotBuild, RuntimeError, depcheck.CannotCheck) as problem:
            verdict, detail = "not run", str(problem)
        else:
            first = found.failures[0]
            named = first.provider.name if first.provider else None
            verdict = "right" if named == canonicalize_name(case.provider) else "wrong" if named else "no answer"
            detail = f"{time.perf_counter() - start:.1f} s, {first.certainty}: {first.explanation}"
            if cure:
                outcome = _tried(case, found.plan.changes if found.plan else ())
                cures[outcome] += 1
                detail += f" [{outcome}]"
        tally[verdict] += 1
        print(f"{verdict:10} {file.stem}  {detail}", flush=True)
    print(f"{len(files)} cases:", ", ".join(f"{count} {name}" for name, count in (tally + cures).most_common()))
    return 0


def ordinary(*, alone: bool) -> int:
    crashes = msgspec.toml.decode((FIXTURES / "ordinary-crashes.toml").read_bytes())["crash"]
    blamed = 0
    for crash in crashes:
        venv = stack(crash["stack"])
        log = in_server_log(traceback_of_script(venv, crash["code"]))
        found = depcheck.why(text=log, target=None if alone else venv, plan=False, jobs=1)
        blamed += bool(found.dependency_faults)
        first = found.failures[0]
        label = "BLAMED" if found.dependency_faults else "right"
        print(f"{label:7} {crash['name']}  {first.exception}: {first.message[:70]} -> {first.explanation}", flush=True)
    print(f"{len(crashes)} ordinary crashes: a dependency was blamed for {blamed}")
    return int(blamed > 0)


def _tried(case: Case, changes: Sequence[Change]) -> str:
    if not changes:
        return "without a plan"
    with private_environment(case.python, *case.steps) as venv:
        try:
            if removed := [change.name for change in changes if not change.after]:
                uv("uninstall", "--python", str(venv), *removed)
            if pins := [f"{change.name}=={change.after}" for change in changes if change.after]:
                uv("install", "--python", str(venv), "--no-deps", "--reinstall", *pins)
        except CannotBuild:
            return "not cured"
        return "not cured" if run_code(venv, case.trigger).returncode else "cured"
