"""python -m benchmarks.native [STACK]...

The time that the three native checks add to a scan, with an empty cache and with a full one. The default is vllm.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.environments import stack, stack_names
from benchmarks.measuring import machine
from depcheck import pipeline
from depcheck.checks import missing_library, missing_native_symbol, native_abi
from depcheck.checks.context import Context
from depcheck.engines.selection import select
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.graph.program import Program
from depcheck.queries.store import Store
from depcheck.request import Request

_MEGABYTE = 1_000_000


def timed_checks(venv: Path, cache: Path) -> tuple[float, Context]:
    request = Request(target=str(venv))
    environment = pipeline.open_target(request)
    with closing(Store(cache)) as store:
        program = Program(environment, select(request, environment, None), store, None)
        with closing(program.linker.fact_cache):
            program.link()
            start = time.perf_counter()
            context = Context(environment, request, program)
            for module in (missing_library, missing_native_symbol, native_abi):
                context.found.extend(list(module.check(context)))
            return time.perf_counter() - start, context


def report(name: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        cold, context = timed_checks(stack(name), Path(cache))
        warm, _ = timed_checks(stack(name), Path(cache))
    loads = context.native.loads
    sizes = (context.environment.tree.info(path) for path in {path for load in loads for path in load.paths})
    megabytes = sum(info.size for info in sizes if info) / _MEGABYTE
    print(f"| {name} | {len(loads)} | {megabytes:,.0f} MB | {cold:.2f} s | {warm:.2f} s |")


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("stacks", nargs="*", default=[name for name in stack_names() if name.startswith("vllm")])
    names = parser.parse_args().stacks
    print(machine())
    print("| Stack | Loads | Size of the files loaded directly | Empty cache | Full cache |\n|---|--:|--:|--:|--:|")
    for name in names:
        with_deep_stack(lambda name=name: report(name))
    return 0


if __name__ == "__main__":
    sys.exit(main())
