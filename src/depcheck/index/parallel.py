"""Many downloads at once."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, as_completed
from typing import TypeVar

from depcheck.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = 12


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    activity: str = "",
    progress: Progress = silent,
    threads: int = _THREADS,
) -> list[Result]:
    """Results in the order of the items. After a failure, nothing more is started and nothing is waited for."""
    if not items:
        return []
    progress(activity, 0, len(items))
    if len(items) == 1:
        return [work(items[0])]
    futures: list[Future[Result]] = [Future() for _ in items]
    pending = deque(zip(items, futures, strict=True))
    # An executor's threads are joined at exit, so Ctrl-C would wait for every silent server to time out.
    workers = [threading.Thread(target=_drain, args=(work, pending), daemon=True) for _ in items[:threads]]
    try:
        for worker in workers:
            worker.start()
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(activity, done, len(items))
    finally:
        pending.clear()
    for worker in workers:
        worker.join()
    return [future.result() for future in futures]


def _drain(work: Callable[[Item], Result], pending: deque[tuple[Item, Future[Result]]]) -> None:
    while True:
        try:
            item, future = pending.popleft()
        except IndexError:
            return
        try:
            future.set_result(work(item))
        except BaseException as problem:
            future.set_exception(problem)
