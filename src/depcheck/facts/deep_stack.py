"""Room to recurse: import chains and syntax trees go deeper than a default stack."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from depcheck import limits

Result = TypeVar("Result")
_FROZEN_BY_PYTHON = 2000  # Python 3.12 counts a few hundred immortal objects as frozen
_THREAD_NAME = "depcheck-deep-stack"
_SWITCH_SECONDS = 0.0002  # a worker is idle for as long as the thread that feeds it waits for its turn


def with_deep_stack(work: Callable[[], Result]) -> Result:
    """Also rests the garbage collector, which would only walk millions of facts that hold no cycles."""
    if threading.current_thread().name == _THREAD_NAME:
        return work()
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as problem:
            outcome.set_exception(problem)

    thread = threading.Thread(target=run, name=_THREAD_NAME, daemon=True)
    recursion_limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    switch_interval = sys.getswitchinterval()
    sys.setrecursionlimit(limits.RECURSION_DEPTH)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()
    try:
        _start(thread)
        return outcome.result()
    except KeyboardInterrupt:
        _interrupt(thread)
        raise
    finally:
        sys.setrecursionlimit(recursion_limit)
        sys.setswitchinterval(switch_interval)
        if collecting:
            # Count the survivors as old, or the next allocation would walk all of them.
            if gc.get_freeze_count() < _FROZEN_BY_PYTHON:  # or else the caller has frozen its own
                gc.freeze()
                gc.unfreeze()
            gc.enable()


def _start(thread: threading.Thread) -> None:
    usual = threading.stack_size(limits.STACK_BYTES)
    try:
        thread.start()
    finally:
        threading.stack_size(usual)


def _interrupt(thread: threading.Thread) -> None:
    """Signals reach only the main thread. Pass Ctrl-C on, so that the work cleans up after itself."""
    with suppress(ImportError, AttributeError):
        import ctypes

        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident or 0), ctypes.py_object(KeyboardInterrupt)
        )
        thread.join(2)
