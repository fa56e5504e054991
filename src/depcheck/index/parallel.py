"""Many downloads at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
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
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(work, item) for item in items]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(activity, done, len(items))
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()  # no thread may be alive when the scan forks its workers
    return [future.result() for future in futures]
