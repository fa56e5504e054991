"""python -m benchmarks.speed [PART]... [--rounds N]

depcheck against ty and `pip check`, taking turns in one run. Exits 1 when a figure misses its target.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.environments import pip_check, site_packages, tools
from benchmarks.measuring import Run, fix_command, machine, measure, median_seconds, peak_megabytes, scan_command
from benchmarks.real_cases import load_case

_LARGE_CASE = "vllm-xgrammar-normalize-tool-choice"
_SMALL_CASE = "flask-werkzeug-url-quote"
_TY = "ty 1.5.0"
_MOST_MEGABYTES = 1000
_SMALL_RUNS_A_ROUND = 7
_MOST_SERIAL = 0.25
_LAUNCH = "vllm serve {model} --enable-auto-tool-choice --tool-call-parser qwen3_coder"
_MODEL = {"architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3"}
_TRAVELLED = "--launch, with another copy's cache"
_TARGETS = {
    "--launch --no-cache": 1.0,
    _TRAVELLED: 0.3,
    "--no-cache": 2.0,
    "cached": 0.1,
    "healed twin, that cache": 0.3,
    "fix, after a scan": 3.0,
}


def large(rounds: int) -> bool:
    case = load_case(_LARGE_CASE)
    broken, healed = case.broken(), case.healed()
    ty = [str(tools(_TY.replace(" ", "==")) / "bin/ty"), "check", "--python", str(broken), "--output-format", "concise"]
    runs: defaultdict[str, list[Run]] = defaultdict(list)
    with tempfile.TemporaryDirectory(dir=broken.parent) as folder:  # hard links need the same file system
        scratch = Path(folder)
        project = scratch / "project"
        shutil.copytree(site_packages(broken) / "vllm", project / "vllm", ignore=shutil.ignore_patterns("*.so"))
        (scratch / "config.json").write_text(json.dumps(_MODEL))
        launch = ("--launch", _LAUNCH.format(model=scratch))
        for number in range(rounds):
            cache = ("--cache-dir", f"{scratch}/cache-{number}")
            runs["filling the cache"].append(measure(scan_command(broken, *cache)))  # warms the disk for all
            runs["cached"].append(measure(scan_command(broken, *cache)))
            runs["fix, after a scan"].append(measure(fix_command(broken, *cache)))
            _warm(healed)
            runs["healed twin, that cache"].append(measure(scan_command(healed, *cache)))
            runs[_TY].append(measure([*ty, "vllm"], project))
            runs["--launch --no-cache"].append(measure(scan_command(broken, *launch, "--no-cache")))
            runs["--no-cache"].append(measure(scan_command(broken, "--no-cache")))
            runs["pip check"].append(measure(pip_check(broken)))
            runs[_TRAVELLED].append(_travelled(broken, scratch / f"copy-{number}", launch))
    holds = _print_table(runs, _TY, _TARGETS)
    holds &= _say(f"{_TY} reports {case.symbol}", all(case.symbol in run.output for run in runs[_TY]))
    for label in ("--launch --no-cache", "--no-cache"):
        errors = [{one["symbol"] for one in run.findings if one["severity"] == "error"} for run in runs[label]]
        holds &= _say(f"{label} has that error", all(case.symbol in symbols for symbols in errors))
    print(f"{_TY} prints {runs[_TY][0].output.splitlines()[-1]!r}")
    ours = [run for label in (*_TARGETS, "filling the cache") for run in runs[label]]
    holds &= _say(f"peak memory is under {_MOST_MEGABYTES} MB", peak_megabytes(ours) < _MOST_MEGABYTES)
    return holds & _scans_agree(runs, broken, healed)


def _travelled(venv: Path, copy: Path, launch: tuple[str, ...]) -> Run:
    """A new hard link changes a file's ctime, so that the copy's stamps are all new, as in a fresh container."""
    cache = Path(f"{copy}-cache")
    measure(scan_command(venv, *launch, "--cache-dir", str(cache)))
    shutil.copytree(venv, copy, symlinks=True, copy_function=os.link)
    for path in (*cache.iterdir(), cache):
        path.chmod(0o555)
    return measure(scan_command(copy, *launch, "--cache-dir", str(cache)))


def _scans_agree(runs: dict[str, list[Run]], broken: Path, healed: Path) -> bool:
    def verdicts(run: Run) -> list[str]:
        return [f"{finding['id']} {finding['severity']}" for finding in run.findings]

    cold, *others = *runs["--no-cache"], *runs["filling the cache"], *runs["cached"]
    serial, *by_one_job = measure([sys.executable, "-m", "benchmarks.serial_share", str(broken)]).output.splitlines()
    twin, launched = measure(scan_command(healed, "--no-cache")), runs["--launch --no-cache"][0]
    claims = {
        "cold and cached scans agree": all(run.findings == cold.findings for run in others),
        "a one-job scan agrees": by_one_job == verdicts(cold),
        "the twin's scans agree": all(run.findings == twin.findings for run in runs["healed twin, that cache"]),
        "the launch checks agree": all(verdicts(run) == verdicts(launched) for run in runs[_TRAVELLED]),
        f"the serial share, {float(serial):.0%}, is under {_MOST_SERIAL:.0%}": float(serial) < _MOST_SERIAL,
    }
    said = [_say(claim, holds) for claim, holds in claims.items()]
    return all(said)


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
