"""Scan an environment as it is, with the sieve off, and in another layout. Exits 1 if the findings differ.

python -m benchmarks.layouts VENV [--seed N] [--rate R] [--only sieve|layout]
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.layouts.comparing import layout_differences, sieve_differences
from benchmarks.layouts.copying import rewritten_copy
from benchmarks.layouts.rewriting import DEFAULT_RATE
from depcheck import pipeline
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.model import Finding
from depcheck.request import Request


def findings(venv: Path, *, sieve: bool = True) -> tuple[Finding, ...]:
    return pipeline.scan(Request(target=str(venv), jobs=1, no_cache=True, sieve=sieve)).findings


def _report(what: str, differences: list[str], expected: tuple[Finding, ...]) -> int:
    print(*differences, f"{what}: {len(differences)} differences in {len(expected)} findings", sep="\n", flush=True)
    return len(differences)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("venv", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=float, default=DEFAULT_RATE, help="the share of places that get an oddity")
    parser.add_argument("--only", choices=("sieve", "layout"))
    options = parser.parse_args()
    venv = options.venv.resolve()
    opened: set[str] = set()  # only these are rewritten, which spares most of the time
    sys.addaudithook(lambda event, given: opened.add(str(given[0])) if event == "open" else None)
    expected, differences = findings(venv), 0
    if options.only != "layout":
        differences += _report("sieve off", sieve_differences(expected, findings(venv, sieve=False)), expected)
    if options.only != "sieve":
        with tempfile.TemporaryDirectory(dir=venv.parent) as folder:  # hard links need the same file system
            copy = partial(rewritten_copy, venv, Path(folder, "venv"), [*map(Path, opened)], options.seed, options.rate)
            print(with_deep_stack(copy), flush=True)
            differences += _report("layout", layout_differences(expected, findings(Path(folder, "venv"))), expected)
    return bool(differences)


if __name__ == "__main__":
    sys.exit(main())
