"""The time and memory of a command, with every process that it starts."""

from __future__ import annotations

import compileall
import contextlib
import json
import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

import psutil

import depcheck

_SECONDS_BETWEEN_LOOKS = 0.25  # a look at a large process takes milliseconds from it
_MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str

    @property
    def findings(self) -> list[dict[str, object]]:
        """Of a depcheck scan."""
        return json.loads(self.output)["findings"]


def scan_command(target: Path, *options: str) -> list[str]:
    _compile_as_an_installer_does()
    return [sys.executable, "-m", "depcheck", "scan", str(target), "--format", "json", *options]


def fix_command(target: Path, *options: str) -> list[str]:
    return [sys.executable, "-m", "depcheck", "fix", str(target), "--format", "json", *options]


@cache
def _compile_as_an_installer_does() -> None:
    """Under PYTHONDONTWRITEBYTECODE, a checkout would otherwise be compiled again in every run."""
    compileall.compile_dir(Path(depcheck.__file__).parent, quiet=1)


def measure(command: Sequence[str], folder: Path | None = None, most_seconds: float | None = None) -> Run:
    """Exit 1 is a verdict for each tool that we run; any other failure spoils the measurement."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, stderr=errors, cwd=folder)
        done, sizes = threading.Event(), [0]
        watcher = threading.Thread(target=_watch, args=(psutil.Process(child.pid), done, sizes))
        watcher.start()
        try:
            child.wait(most_seconds)
            seconds = time.perf_counter() - start
        finally:
            child.kill()
            done.set()
            watcher.join()
        output.seek(0)
        errors.seek(0)
        if child.returncode not in (0, 1):
            raise RuntimeError(f"{' '.join(command)} exited with {child.returncode}: {errors.read()[-400:]!r}")
        return Run(seconds, max(sizes) / _MEGABYTE, output.read().decode(errors="replace"))


def median_seconds(runs: Sequence[Run]) -> float:
    return median(run.seconds for run in runs)


def peak_megabytes(runs: Sequence[Run]) -> float:
    return max(run.megabytes for run in runs)


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}, "
        f"load {os.getloadavg()[0]:.1f}"
    )


def _watch(process: psutil.Process, done: threading.Event, sizes: list[int]) -> None:
    """Proportional set sizes, so that the pages which forks share count once."""
    while not done.wait(_SECONDS_BETWEEN_LOOKS):
        with contextlib.suppress(psutil.Error):
            sizes.append(sum(member.memory_full_info().pss for member in (process, *process.children(recursive=True))))
