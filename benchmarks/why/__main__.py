"""python -m benchmarks.why cases|ordinary|incidents|large. docs/why.md has the figures."""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks.environments import FIXTURES
from benchmarks.measuring import machine
from benchmarks.why import incidents, large, verdicts


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.why", description=__doc__)
    parser.add_argument("what", choices=("cases", "ordinary", "incidents", "large"))
    parser.add_argument("--alone", action="store_true", help="give no target")
    parser.add_argument("--cure", action="store_true", help="also install each plan, and run the trigger again")
    parser.add_argument("--cases", type=Path, default=FIXTURES / "cases", help="a folder of cases, at any depth")
    parser.add_argument("--only", action="append", default=[], metavar="TEXT", help="cases with this in their name")
    options = parser.parse_args()
    print(machine())
    if options.what == "cases":
        files = [
            file for file in options.cases.rglob("*.toml") if any(one in file.stem for one in options.only or [""])
        ]
        return verdicts.cases(sorted(files), alone=options.alone, cure=options.cure)
    if options.what == "ordinary":
        return verdicts.ordinary(alone=options.alone)
    return incidents.run() if options.what == "incidents" else large.run()


if __name__ == "__main__":
    raise SystemExit(main())
