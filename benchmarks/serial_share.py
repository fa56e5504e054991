"""python -m benchmarks.serial_share TARGET

Prints the share of a one-job, uncached scan that more cores cannot take: all but reading the reached files and
checking the modules.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from depcheck import pipeline
from depcheck.checks import run
from depcheck.facts import workers
from depcheck.request import Request


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds, self._is_running = 0.0, False

    def timed(self, work: Callable[..., Any], counts: Callable[..., bool] = lambda *_: True) -> Callable[..., Any]:
        def timing(*arguments: Any) -> Any:
            if self._is_running or not counts(*arguments):
                return work(*arguments)
            self._is_running, start = True, time.process_time()
            try:
                return work(*arguments)
            finally:
                self._is_running = False
                self.seconds += time.process_time() - start

        return timing


def main() -> None:
    shared = _Stopwatch()
    reading = shared.timed(workers.encoded_facts, lambda _, task: bool(getattr(task, "depth", 0)))
    with (
        patch.object(workers, "encoded_facts", reading),
        patch.object(run, "_check_module", shared.timed(run._check_module)),
        patch.object(run, "_compile", shared.timed(run._compile)),
    ):
        report = pipeline.scan(Request(target=sys.argv[1], jobs=1, no_cache=True))
    print(f"{1 - shared.seconds / time.process_time():.3f}")
    print(*(f"{finding.id} {finding.severity}" for finding in report.findings), sep="\n")


if __name__ == "__main__":
    main()
