"""Removal recall: take names away from their providers, and count those that depcheck reports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.accuracy.renaming import without
from benchmarks.accuracy.sampling import Name, origins, sample_names
from benchmarks.environments import STACK_PYTHON, private_environment, stack_pins
from depcheck import pipeline
from depcheck.request import Request

_LEAST_RECALL = 0.95
_NAMES_AT_ONCE = 12


def measure(stacks: Sequence[str], size: int, seed: int) -> bool:
    tallies: dict[str, Counter[str]] = {"pure Python": Counter(), "compiled": Counter()}
    for stack in stacks:
        here: Counter[str] = Counter()
        for name, verdict in _verdicts(stack, size, seed):
            kind = "compiled" if name.compiled else "pure Python"
            tallies[kind][verdict] += 1
            here[verdict] += 1
            if verdict != "error":
                print(f"  {verdict:12} {kind:12} {name}, imported at {name.used_at}")
        print(f"{stack}: {_summary(here)}")
    for kind, tally in tallies.items():
        print(f"{kind}: {_summary(tally)}")
    false_reports = sum(tally["false report"] for tally in tallies.values())
    return not false_reports and _recall(tallies["pure Python"]) >= _LEAST_RECALL


def _verdicts(stack: str, size: int, seed: int) -> Iterator[tuple[Name, str]]:
    with private_environment(STACK_PYTHON, stack_pins(stack)) as venv:
        names = sample_names(venv, pipeline.scan(Request(target=str(venv))).target.roots, size, seed)
        if not names:
            raise RuntimeError(f"the interpreter of {stack} could import none of the sampled names")
        for start in range(0, len(names), _NAMES_AT_ONCE):
            for name, verdict in _remove(venv, names[start : start + _NAMES_AT_ONCE]).items():
                # One removal can hide another, so a miss is judged again on its own.
                yield name, _remove(venv, [name])[name] if verdict == "missed" and not name.compiled else verdict


def _remove(venv: Path, names: Sequence[Name]) -> dict[Name, str]:
    with without(names):
        report = pipeline.scan(Request(target=str(venv)))
        survivors = origins(venv, [(name.module, name.name) for name in names])
    levels = {(f.module, f.symbol): f.severity for f in (*report.warnings, *report.errors) if f.rule == "missing-name"}
    verdicts = {}
    for name, survives in zip(names, survivors, strict=True):
        level = levels.get((name.module, name.name))
        if survives:
            verdicts[name] = "false report" if level == "error" else "not removed"
        else:
            verdicts[name] = level or "missed"
    return verdicts


def _recall(tally: Counter[str]) -> float:
    reported = tally["error"] + tally["warning"]
    return reported / max(reported + tally["missed"], 1)


def _summary(tally: Counter[str]) -> str:
    reported = tally["error"] + tally["warning"]
    return (
        f"{reported} of {reported + tally['missed']} reported ({_recall(tally):.1%}), {tally['error']} as errors; "
        f"{tally['not removed']} could not be removed; {tally['false report']} false reports"
    )
