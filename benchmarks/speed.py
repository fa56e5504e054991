"""python -m benchmarks.speed [PART]... [--rounds N]

depcheck against ty and `pip check`, taking turns in one run. Exits 1 when a figure misses its target.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.environments import pip_check, site_packages, tools
from benchmarks.measuring import Run, machine, measure, median_seconds, peak_megabytes, scan_command
from benchmarks.real_cases import load_case

_LARGE_CASE = "vllm-xgrammar-normalize-tool-choice"
_SMALL_CASE = "flask-werkzeug-url-quote"
_TY = "ty 1.5.0"
_MOST_MEGABYTES = 1000
_SMALL_RUNS_A_ROUND = 7
_TARGETS = {"--package vllm --no-cache": 1.0, "--no-cache": 2.0, "cached": 0.15, "healed twin, that cache": 0.3}


def large(rounds: int) -> bool:
    case = load_case(_LARGE_CASE)
    broken, healed = case.broken(), case.healed()
    ty = [str(tools(_TY.replace(" ", "==")) / "bin/ty"), "check", "--python", str(broken), "--output-format", "concise"]
    runs: defaultdict[str, list[Run]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        shutil.copytree(site_packages(broken) / "vllm", project / "vllm", ignore=shutil.ignore_patterns("*.so"))
        for number in range(rounds):
            cache = ("--cache-dir", f"{scratch}/cache-{number}")
            runs["filling the cache"].append(measure(scan_command(broken, *cache)))  # warms the disk for all
            runs["cached"].append(measure(scan_command(broken, *cache)))
            _warm(healed)
            runs["healed twin, that cache"].append(measure(scan_command(healed, *cache)))
            runs[_TY].append(measure([*ty, "vllm"], project))
            runs["--package vllm --no-cache"].append(measure(scan_command(broken, "--package", "vllm", "--no-cache")))
            runs["--no-cache"].append(measure(scan_command(broken, "--no-cache")))
            runs["pip check"].append(measure(pip_check(broken)))
    holds = _print_table(runs, _TY, _TARGETS)
    for label in (_TY, "--package vllm --no-cache", "--no-cache"):
        holds &= _say(f"{label} reports {case.symbol}", all(case.symbol in run.output for run in runs[label]))
    print(f"{_TY} prints {runs[_TY][0].output.splitlines()[-1]!r}")
    same = [*runs["--no-cache"], *runs["filling the cache"], *runs["cached"]]
    same.append(measure(scan_command(broken, "--no-cache", "--jobs", "1")))
    holds &= _say("cold, cached and one-job scans agree", all(run.findings == same[0].findings for run in same))
    uncached_twin = measure(scan_command(healed, "--no-cache")).findings
    twins = runs["healed twin, that cache"]
    holds &= _say("the twin's scans agree with an uncached one", all(run.findings == uncached_twin for run in twins))
    ours = [run for label in (*_TARGETS, "filling the cache") for run in runs[label]]
    return holds & _say(f"peak memory is under {_MOST_MEGABYTES} MB", peak_megabytes(ours) < _MOST_MEGABYTES)


def _warm(venv: Path) -> None:
    """The twin shares its files with the broken environment, but not its folders and records."""
    for folder, _, names in os.walk(venv):
        for path in (Path(folder, name) for name in names):
            path.read_bytes() if folder.endswith(".dist-info") else path.lstat()


def small(rounds: int) -> bool:
    venv = load_case(_SMALL_CASE).broken()
    runs: defaultdict[str, list[Run]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as cache:
        commands = {
            "pip check": pip_check(venv),
            "cached": scan_command(venv, "--cache-dir", cache),
            "--no-cache": scan_command(venv, "--no-cache"),
        }
        for command in commands.values():
            measure(command)
        for _ in range(rounds * _SMALL_RUNS_A_ROUND):
            for label, command in commands.items():
                runs[label].append(measure(command))
    return _print_table(runs, "pip check", {"cached": 1.0})


def _print_table(runs: dict[str, list[Run]], yardstick: str, targets: dict[str, float]) -> bool:
    print(f"| Command | Median time | Ratio to {yardstick} | Target | Peak memory |\n|---|--:|--:|--:|--:|")
    holds = True
    for label, its_runs in runs.items():
        ratio = median(run.seconds / other.seconds for run, other in zip(its_runs, runs[yardstick], strict=True))
        missed = ratio > targets.get(label, ratio)
        holds &= not missed
        target = f"{targets.get(label, '')}{' (missed)' if missed else ''}"
        seconds, megabytes = median_seconds(its_runs), peak_megabytes(its_runs)
        print(f"| {label} | {seconds:.2f} s | {ratio:.2f} | {target} | {megabytes:.0f} MB |")
    return holds


def _say(claim: str, holds: bool) -> bool:
    print(f"{claim}: {'yes' if holds else 'NO'}")
    return holds


def main() -> int:
    parts = {"large": large, "small": small}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="large (the vLLM stack) or small (Flask)")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if set(options.parts) - set(parts) or options.rounds < 1:
        parser.error("the parts are large and small, and there must be at least one round")
    print(machine())
    holds = True
    for part in options.parts or parts:
        print(f"\n== {part}", flush=True)
        holds &= parts[part](options.rounds)
    return not holds


if __name__ == "__main__":
    sys.exit(main())
