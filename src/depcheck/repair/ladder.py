"""Finding the nearest release that passes a costly test, with few tests."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

Rung = TypeVar("Rung")

_ONE_BY_ONE = 4


def first_passing(rungs: Sequence[Rung], passes: Callable[[Rung], bool]) -> int | None:
    """The place of a rung that passes while the one before it fails.

    Strides grow, so a short run of passing rungs far out can be missed. What is returned was itself tested.
    """
    failed, place = -1, 0
    while failed < len(rungs) - 1:
        if passes(rungs[place]):
            while place - failed > 1:
                middle = (failed + place) // 2
                failed, place = (failed, middle) if passes(rungs[middle]) else (middle, place)
            return place
        failed, place = place, min(place + 1 if place < _ONE_BY_ONE else place * 3 // 2 + 1, len(rungs) - 1)
    return None
