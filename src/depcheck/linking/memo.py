"""Answers that are worked out once, though the questions may lead back to themselves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from depcheck.linking.answers import Answer, unknown

Key = tuple[Any, str]
Result = TypeVar("Result")
_NO_CYCLE = 1 << 30


def once(work: Callable[..., Result], stand_in: Result) -> Callable[..., Result]:
    """As `functools.cache`, but a call that leads back to itself gets a stand-in, which must be safe to believe."""
    known: dict[tuple[object, ...], Result] = {}

    def cached(*key: object) -> Result:
        if key not in known:
            known[key] = stand_in
            known[key] = work(*key)
        return known[key]

    return cached


class Memo:
    """A question that meets itself gets a stand-in. What rests on that is kept only if the stand-in proves right."""

    def __init__(self) -> None:
        self.settled: dict[Key, Answer] = {}
        self._open: dict[Key, int] = {}  # with how many were open before each
        self._provisional: dict[Key, tuple[Answer, int]] = {}
        self._rests_on = _NO_CYCLE  # the outermost open question that the current one has met

    def is_open(self, key: Key) -> bool:
        if key in self._open:
            self._rests_on = min(self._rests_on, self._open[key])
        return key in self._open

    def answer(self, key: Key, work: Callable[[Any, str], Answer], stand_in: Answer) -> Answer:
        if key in self.settled:
            return self.settled[key]
        if self.is_open(key):
            return stand_in
        if key in self._provisional:
            answer, rests_on = self._provisional[key]
            self._rests_on = min(self._rests_on, rests_on)
            return answer
        depth = self._open[key] = len(self._open)
        outer, earlier, self._rests_on = self._rests_on, len(self._provisional), _NO_CYCLE
        try:
            answer = work(key[0], key[1])  # a call with `*` would use the C stack, which is shallow
        except RecursionError:
            answer = unknown("its definition is nested too deeply")
        finally:
            del self._open[key]
            rests_on = self._rests_on
            self._rests_on = min(outer, rests_on if rests_on < depth else _NO_CYCLE)
        if rests_on < depth and answer.status != "present":
            self._provisional[key] = answer, rests_on
            return answer
        while len(self._provisional) > earlier:
            inner, (rested, _) = self._provisional.popitem()
            if answer.status == "missing":
                self.settled[inner] = rested
        self.settled[key] = answer
        return answer
