"""Share a list of items among this process and forked copies of it.

A fork has all that was worked out so far, at no cost. It only helps: if one dies, or none can be made, its items are
left undone, and the caller does them.
"""

from __future__ import annotations

import gc
import mmap
import os
import pickle
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from weakref import WeakSet

Result = TypeVar("Result")
_HARMLESS: WeakSet[threading.Thread] = WeakSet()
_SET_PARENT_DEATH_SIGNAL = 1
_FREE = re.compile(b"\0+")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork(waiting: int = 0) -> bool:
    """`waiting` threads only wait for this one. Any other could hold a lock for ever in the copy.

    On macOS, system libraries may crash after a fork.
    """
    return sys.platform == "linux" and len(set(threading.enumerate()).difference(_HARMLESS)) <= 1 + waiting


@contextmanager
def starting_harmless_threads() -> Iterator[None]:
    """Those that start here take no lock that a fork needs."""
    before = set(threading.enumerate())
    yield
    _HARMLESS.update(set(threading.enumerate()) - before)


class Claims:
    """Which items are taken. Two processes may take the same one at once, which only wastes some work."""

    def __init__(self, count: int) -> None:
        self._taken = mmap.mmap(-1, count)

    def count(self) -> int:
        return self._taken[:].count(1)

    def take_from(self, index: int) -> Iterator[int]:
        """One after another, and then from the middle of the longest run that is left."""
        while True:
            while index < len(self._taken) and not self._taken[index]:
                self._taken[index] = 1
                yield index
                index += 1
            longest = max(_FREE.finditer(self._taken[:]), key=lambda run: run.end() - run.start(), default=None)
            if longest is None:
                return
            index = (longest.start() + longest.end()) // 2


class Forks:
    def __init__(self) -> None:
        self._running: dict[int, BinaryIO] = {}

    def start(self, work: Callable[[], object]) -> None:
        with suppress(OSError):
            (reading, writing), parent = os.pipe(), os.getpid()
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", DeprecationWarning)  # see `can_fork`
                    child = os.fork()
                if not child:
                    os.close(reading)
                    _serve(work, writing, parent)
                self._running[child] = os.fdopen(os.dup(reading), "rb")
            finally:
                os.close(reading)
                os.close(writing)

    def results(self) -> Iterator[Any]:
        """Of those that came to an end."""
        for pipe in self._running.values():
            with suppress(EOFError, pickle.UnpicklingError):
                yield pickle.load(pipe)

    def close(self) -> None:
        for child, pipe in self._running.items():
            pipe.close()
            with suppress(ChildProcessError):  # a caller that ignores SIGCHLD has none to wait for
                if not os.waitpid(child, os.WNOHANG)[0]:
                    os.kill(child, signal.SIGKILL)
                    os.waitpid(child, 0)
        self._running.clear()


def in_a_fork(work: Callable[[], Result]) -> Result:
    """All its memory is given back at once. If the fork fails, or the work raises, it is done again here."""

    def uncollected() -> Result:
        gc.disable()
        return work()

    with closing(Forks()) as forks:
        if can_fork():
            forks.start(uncollected)
        results: list[Result] = list(forks.results())
    return results[0] if results else work()


def _serve(work: Callable[[], object], descriptor: int, parent: int) -> None:
    """It never returns, so that nothing of the parent's is cleaned up or printed twice."""
    try:
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, the kernel ends the forks first
        with suppress(ImportError, OSError):
            import ctypes

            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() == parent:
            with os.fdopen(descriptor, "wb") as pipe:
                pickle.dump(work(), pipe, pickle.HIGHEST_PROTOCOL)
    finally:
        os._exit(0)
