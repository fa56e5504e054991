"""python -m benchmarks.accuracy [PART]... [--only NAME]...

Exits 1 when a part falls short of its bar.
"""

from __future__ import annotations

import argparse
import sys
from fnmatch import fnmatch

from benchmarks.accuracy import cases, fresh, removals, repairs, verdicts
from benchmarks.environments import CannotBuild, stack_names
from benchmarks.real_cases import case_names, load_case

PARTS = ("cases", "rivals", "twins", "stacks", "fresh", "removals", "repairs")


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--only", action="append", metavar="NAME", help="cases and stacks whose name starts so")
    parser.add_argument("--seed", type=int, default=2, help="of the sample of names to remove")
    parser.add_argument("--sample", type=int, default=40, help="pure-Python names to remove from each stack")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    def is_wanted(name: str) -> bool:
        return any(fnmatch(name, f"{pattern}*") for pattern in options.only or [""])

    chosen_cases = [load_case(name) for name in case_names() if is_wanted(name)]
    chosen_stacks = list(filter(is_wanted, stack_names()))
    chosen_fresh = list(filter(is_wanted, fresh.names()))
    if not (chosen_cases or chosen_stacks or chosen_fresh):
        parser.error("no case or stack has such a name")
    runs = {
        "cases": lambda: cases.score(chosen_cases),
        "rivals": lambda: cases.score_rivals(chosen_cases),
        "twins": lambda: verdicts.judge_twins(chosen_cases),
        "stacks": lambda: verdicts.judge_stacks(chosen_stacks),
        "fresh": lambda: fresh.measure(chosen_fresh),
        "removals": lambda: removals.measure(chosen_stacks, options.sample, options.seed),
        "repairs": lambda: repairs.score(chosen_cases),
    }
    short = []
    for part in options.parts or PARTS:
        print(f"\n== {part}", flush=True)
        if not runs[part]():
            short.append(part)
    print(f"\nshort of the bar: {', '.join(short)}" if short else "\nevery part meets its bar")
    return bool(short)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    try:
        sys.exit(main())
    except CannotBuild as problem:
        sys.exit(f"cannot build an environment: {problem}")
