"""Work on many modules with every core, and bring back what each process learnt."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from depcheck import limits
from depcheck.modules.module import Module
from depcheck.queries.archive import Fresh
from depcheck.queries.forks import Claims, Forks, can_fork
from depcheck.resolve.linker import Linker
from depcheck.trees.watched import Observations


class _Learnt(NamedTuple):
    fresh: Fresh
    searched: list[str]  # the names of modules
    seen: dict[str | None, Observations]
    has_lost_work: bool


def share_out(
    linker: Linker,
    modules: Sequence[Module],
    stale: int,
    work: Callable[[Module], object],
    meanwhile: Callable[[], object],
    progress: Callable[[int, int], None],
) -> None:
    """`work` must keep its results in the archive, where some may be missing afterwards.

    About `stale` of the modules have no result there yet. This process starts with `meanwhile`.
    """
    if not modules:
        meanwhile()
        return
    count, claims = _processes_for(linker, len(modules), stale), Claims(len(modules))
    # To free memory takes a tenth of a second, which counts where a scan only redoes a few modules.
    free_memory = linker.memory.free if stale > limits.MODULES_A_PROCESS else lambda: None

    def help_from(first: int) -> _Learnt:
        linker.archive.set_aside()
        linker.packages.set_aside()
        linker.memory.accept()
        known = len(linker.finder.found)
        with closing(linker.store):
            linker.store.reopen()
            for index in claims.take_from(first):
                work(modules[index])
        free_memory()
        searched, seen = list(linker.finder.found)[known:], linker.packages.seen()
        return _Learnt(linker.archive.fresh(), searched, seen, linker.fact_cache.has_lost_work)

    with closing(Forks()) as forks:
        if count > 1:
            free_memory()  # or else each process would copy those pages, only to free them
            with linker.store.closed():
                for number in range(1, count):
                    forks.start(partial(help_from, len(modules) * number // count))
        meanwhile()
        linker.memory.accept()
        for done, index in enumerate(claims.take_from(0)):
            if done % 64 == 0:
                progress(claims.count(), len(modules))
            work(modules[index])
        for learnt in forks.results():
            _adopt(linker, learnt)


def _processes_for(linker: Linker, count: int, stale: int) -> int:
    """In a large program, it is a process's work by itself to ask again what the earlier results rest on."""
    wanted = max(stale // limits.MODULES_A_PROCESS, 2 if count >= limits.LARGE_PROGRAM_MODULES else 1)
    return min(wanted, linker.fact_cache.jobs) if can_fork(waiting=1) else 1  # a scan runs on a thread of its own


def _adopt(linker: Linker, learnt: _Learnt) -> None:
    for name in learnt.searched:
        linker.finder.locate(name)
    linker.packages.add_seen(learnt.seen)
    linker.archive.adopt(learnt.fresh)
    linker.fact_cache.has_lost_work |= learnt.has_lost_work
