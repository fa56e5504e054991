"""Finding the nearest release that passes a costly test, with few tests."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Rung = TypeVar("Rung")

_ONE_BY_ONE = 4


def first_passing(
    rungs: Sequence[Rung], passes: Callable[[Rung], bool], expect: Callable[[list[Rung]], None] = lambda rungs: None
) -> int | None:
    """The place of a rung that passes while the one before it fails.

    Strides grow, so a short run of passing rungs far out can be missed. What is returned was itself tested.
    Before each test, `expect` is given its rung, and then those that come next for as long as each fails.
    """
    failed, passed = -1, None
    while places := list(_next_places(failed, passed, len(rungs))):
        expect([rungs[place] for place in places])
        failed, passed = (failed, places[0]) if passes(rungs[places[0]]) else (places[0], passed)
    return passed


def _next_places(place: int, passed: int | None, count: int) -> Iterator[int]:
    while place + 1 < (count if passed is None else passed):
        stride = min(place + 1 if place < _ONE_BY_ONE else place * 3 // 2 + 1, count - 1)
        place = stride if passed is None else (place + passed) // 2
        yield place
