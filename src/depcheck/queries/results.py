"""Results that are plain data, and so can serve a later scan whose inputs are the same."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeAlias, TypeVar

import msgspec

from depcheck.queries.ledger import Entry, Ledger

Result = TypeVar("Result")
Stored: TypeAlias = dict[str, tuple[int, msgspec.Raw]]  # by key: which set of inputs, and the value


class Kept(Generic[Result]):
    """The results of one kind, by a string."""

    def __init__(self, ledger: Ledger, shape: Any, earlier: Stored, masks: list[int]) -> None:
        self._ledger, self._earlier, self._masks = ledger, earlier, masks
        self._decode = msgspec.msgpack.Decoder(shape).decode
        self.table: dict[str, Entry[Result]] = ledger.table(is_plain_data=True)
        self.fresh: dict[str, Entry[Result]] = {}

    def recall(self, key: str) -> Entry[Result] | None:
        entry = self.table.get(key)
        if (
            entry is None
            and (stored := self._earlier.get(key))
            and self._ledger.holds(inputs := self._masks[stored[0]])
        ):
            entry = self.table[key] = Entry(self._decode(stored[1]), inputs)
        return entry

    def is_stale(self, key: str) -> bool:
        """Whether it is plain that `recall` would fail. This asks no question again."""
        stored = self._earlier.get(key)
        return key not in self.table and (stored is None or not self._ledger.may_hold(self._masks[stored[0]]))

    def get(self, key: str, work: Callable[[], Result], *stand_in: Result) -> Result:
        """As `Ledger.remember`."""
        if entry := self.recall(key):
            return self._ledger.use(entry)
        result = self._ledger.remember(self.table, key, work, *stand_in)
        self.fresh[key] = self.table[key]
        return result

    def valid(self) -> dict[str, Entry[Result]]:
        """The fresh results, less those that were taken back."""
        return {key: entry for key, entry in self.fresh.items() if self.table.get(key) is entry}

    def stored(self, number_of: Callable[[int], int | None]) -> Stored:
        """`number_of` gives None for inputs that are not stored."""
        numbers = ((key, number_of(self._masks[stored[0]]), stored[1]) for key, stored in self._earlier.items())
        found = {key: (number, value) for key, number, value in numbers if number is not None}
        for key, entry in self.fresh.items():
            found.pop(key, None)
            with suppress(UnicodeEncodeError):  # a name that is not UTF-8
                if (number := number_of(entry.inputs)) is not None:
                    found[key.encode().decode()] = number, msgspec.Raw(msgspec.msgpack.encode(entry.value))
        return found
