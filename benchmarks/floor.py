"""python -m benchmarks.floor TARGET [LAUNCH]

What checking less would gain and lose. Each row is a one-job, uncached scan in a process of its own.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

from depcheck import pipeline
from depcheck.facts.extract import Depth
from depcheck.graph.program import Program
from depcheck.modules.module import Module
from depcheck.progress import Progress
from depcheck.request import Request

_CHECKED: dict[str, Callable[[Program, Module], bool]] = {
    "Every module": lambda program, module: True,
    "The roots' modules alone": Program.is_root,
    "No module": lambda program, module: False,
}


def _scan(label: str, request: Request) -> tuple[float, set[str]]:
    """The processor time, and the ids of the errors and warnings."""
    is_checked, link = _CHECKED[label], Program.link

    def link_less(program: Program, progress: Progress) -> None:
        deepen = program.linker.sources.deepen

        def deepen_checked(module: Module, depth: Depth) -> None:
            deepen(module, depth if is_checked(program, module) else Depth.NONE)

        with patch.object(program.linker.sources, "deepen", deepen_checked):
            link(program, progress)
        program.checked = [module for module in program.checked if is_checked(program, module)]

    with patch.object(Program, "link", link_less):
        report = pipeline.scan(request)
    return time.process_time(), {finding.id for finding in (*report.errors, *report.warnings)}


def main() -> None:
    request = Request(target=sys.argv[1], launch=next(iter(sys.argv[2:]), None), jobs=1, no_cache=True)
    rows = {}
    for label in _CHECKED:
        with ProcessPoolExecutor(1) as process:
            rows[label] = process.submit(_scan, label, request).result()
    whole, found = rows["Every module"]
    print("| Checked | Processor time | Share | Errors and warnings lost |\n|---|--:|--:|--:|")
    for label, (seconds, its_own) in rows.items():
        print(f"| {label} | {seconds:.0f} s | {seconds / whole:.0%} | {len(found - its_own)} of {len(found)} |")


if __name__ == "__main__":
    main()
