"""Answers that are worked out once, though the questions may lead back to themselves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from depcheck.queries.ledger import Entry, Ledger
from depcheck.resolve.answers import Answer, unknown

Key = tuple[Any, str]
_NO_CYCLE = 1 << 30


class Memo:
    """A question that meets itself gets a stand-in. What rests on that is kept only if the stand-in proves right."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.settled: dict[Key, Entry[Answer]] = ledger.table()
        self._open: dict[Key, tuple[Entry[Answer], int]] = {}  # with how many were open before each
        self._provisional: dict[Key, tuple[Entry[Answer], int]] = {}
        self._rests_on = _NO_CYCLE  # the outermost open question that the current one has met

    def is_open(self, key: Key) -> bool:
        if found := self._open.get(key):
            self._meet(*found)
        return found is not None

    def answer(self, key: Key, work: Callable[[Any, str], Answer], stand_in: Answer) -> Answer:
        if key in self.settled:
            return self._ledger.use(self.settled[key])
        if found := self._open.get(key) or self._provisional.get(key):
            return self._meet(*found)
        entry, depth = self._ledger.begin(stand_in), len(self._open)
        self._open[key] = entry, depth
        outer, earlier, self._rests_on = self._rests_on, len(self._provisional), _NO_CYCLE
        try:
            answer = work(key[0], key[1])  # a call with `*` would use the C stack, which is shallow
        except RecursionError:
            answer = unknown("its definition is nested too deeply")
        finally:
            self._ledger.end(entry, self.settled, key)
            del self._open[key]
            rests_on = self._rests_on
            self._rests_on = min(outer, rests_on) if rests_on < depth else outer
        entry.value = answer
        if rests_on < depth and answer.status != "present":
            self._provisional[key] = entry, rests_on
            return answer
        while len(self._provisional) > earlier:
            inner, (rested, _) = self._provisional.popitem()
            if answer.status == "missing":
                self.settled[inner] = rested
        self.settled[key] = entry
        return answer

    def _meet(self, entry: Entry[Answer], rests_on: int) -> Answer:
        self._rests_on = min(self._rests_on, rests_on)
        return self._ledger.use(entry)
