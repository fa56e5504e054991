"""Finding the nearest release that passes a costly test, with few tests."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Rung = TypeVar("Rung")

_ONE_BY_ONE = 4


def first_passing(
    rungs: Sequence[Rung],
    passes: Callable[[Rung], bool],
    expect: Callable[[list[Rung]], None] = lambda rungs: None,
    skip_to: int = 0,
) -> int | None:
    """The place of a rung that passes while the one before it fails.

    Strides grow, so a short run of passing rungs far out can be missed. What is returned was itself tested.
    Those between the first and `skip_to` are tested only if that one passes.
    Before each test, `expect` is given its rung, and then those that come next for as long as each fails.
    """
    failed, passed = -1, None
    while places := list(_next_places(failed, passed, len(rungs), skip_to)):
        expect([rungs[place] for place in places])
        failed, passed = (failed, places[0]) if passes(rungs[places[0]]) else (places[0], passed)
    return passed


def _next_places(place: int, passed: int | None, count: int, skip_to: int) -> Iterator[int]:
    while place + 1 < (count if passed is None else passed):
        if passed is not None:
            place = (place + passed) // 2
        elif place < skip_to:
            place = 0 if place < 0 else skip_to
        else:
            past = place - skip_to
            place = min(skip_to + 1 + (past if past < _ONE_BY_ONE else past * 3 // 2), count - 1)
        yield place
