"""Scan an environment as it is, with the sieve off, and in another layout. Exits 1 if the findings differ.

python -m benchmarks.layouts VENV [--seed N] [--rate R] [--only sieve|layout]
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.layouts.comparing import layout_differences, sieve_differences
from benchmarks.layouts.copying import rewritten_copy
from benchmarks.layouts.rewriting import DEFAULT_RATE
from depcheck import pipeline
from depcheck.model import Finding
from depcheck.request import Request


def findings(venv: Path, *, sieve: bool = True) -> tuple[Finding, ...]:
    return pipeline.scan(Request(target=str(venv), jobs=1, no_cache=True, sieve=sieve)).findings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("venv", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=float, default=DEFAULT_RATE, help="the share of places that get an oddity")
    parser.add_argument("--only", choices=("sieve", "layout"))
    options = parser.parse_args()
    venv = options.venv.resolve()
    expected, differences = findings(venv), []
    if options.only != "layout":
        differences += sieve_differences(expected, findings(venv, sieve=False))
    if options.only != "sieve":
        with tempfile.TemporaryDirectory(dir=venv.parent) as folder:  # hard links need the same file system
            print(rewritten_copy(venv, Path(folder, "venv"), options.seed, options.rate))
            differences += layout_differences(expected, findings(Path(folder, "venv")))
    print(*differences, f"{len(expected)} findings, {len(differences)} differences", sep="\n")
    return bool(differences)


if __name__ == "__main__":
    sys.exit(main())
