"""A bound on the results that a process holds. Neighbouring modules need much the same ones, and others need others."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import _lru_cache_wrapper, lru_cache
from typing import Protocol, TypeVar

from depcheck import limits

Result = TypeVar("Result")
_GROWTH = 1.25


class _Holder(Protocol):
    def clear(self) -> None: ...


class Memory:
    """Frames and values are told apart by their identity, so all that holds one must be emptied together."""

    def __init__(self) -> None:
        self._clears: list[Callable[[], None]] = []
        self._modules, self._floor = 0, sys.getallocatedblocks()
        self._quick_refills = 0

    def holds(self, *holders: _Holder) -> None:
        self._clears += [holder.clear for holder in holders]

    def cache(self, work: Callable[..., Result], size: int | None = None) -> _lru_cache_wrapper[Result]:
        """For what follows from one module's own files, and so rests on no further input."""
        cached = lru_cache(size)(work)
        self._clears.append(cached.cache_clear)
        return cached

    def limit(self) -> None:
        """Call it between modules. The limit grows while a few suffice to reach it, or work would only repeat."""
        self._modules += 1
        allowed = limits.HELD_OBJECTS * _GROWTH ** max(self._quick_refills - 1, 0)
        if self._modules % limits.MODULES_BETWEEN_COUNTS == 0 and sys.getallocatedblocks() - self._floor > allowed:
            self._quick_refills = max(self._quick_refills + (1 if self._modules < limits.MODULES_TO_REFILL else -1), 0)
            self.free()

    def free(self) -> None:
        for clear in self._clears:
            clear()
        gc.collect(0)  # the collector rests during a scan, so this is all that was made since the last time
        trim_heap()
        self.accept()

    def accept(self) -> None:
        """Count from here on: what is held now is not held against the limit."""
        self._modules, self._floor = 0, sys.getallocatedblocks()


def trim_heap() -> None:
    """glibc keeps what is freed in the middle of its heap, and a fork would copy those pages as it reuses them."""
    with suppress(ImportError, OSError, AttributeError, TypeError):
        import ctypes

        ctypes.CDLL(None).malloc_trim(0)
