"""What each result rests on.

An input is something about the target that may differ in another scan, such as one package's files. Each has a bit.
`used` gathers the bits that the work in hand has touched, and a memoised result hands its own on to whoever reuses it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from operator import or_
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from msgspec import Struct

from depcheck import limits
from depcheck.model import Unchecked
from depcheck.queries.memory import Memory

Result = TypeVar("Result")
Key: TypeAlias = tuple[str, ...]  # an input's kind, and then which one of that kind it is
# Gives an input's state, to be stored when the scan is over.
Witness: TypeAlias = Callable[[], bytes]
# Starts watching an input. Given a state that an earlier scan stored, it answers None unless that still holds.
Watch: TypeAlias = Callable[[Key, bytes | None], Witness | None]

_SETTLED = 1 << 60
_REMARK = "unchecked"
_RETRACTED = "retracted"  # an input that never holds


class Input(NamedTuple):
    key: Key
    state: bytes


class Entry(Struct, Generic[Result], eq=False):
    value: Result
    inputs: int = 0
    rests_on: int = _SETTLED  # the number of the outermost unfinished work that it has met


Table: TypeAlias = dict[Any, Entry[Any]]


class Ledger:
    def __init__(self, earlier: Sequence[Input | None] = ()) -> None:
        self.used = 0
        self._rests_on = _SETTLED
        self._earlier = earlier
        self._earlier_slots = {found.key: slot for slot, found in enumerate(earlier) if found}
        self._free = [slot for slot, found in reversed(list(enumerate(earlier))) if found is None]
        self._watched: list[tuple[Key, Witness] | None] = [None] * len(earlier)
        self._watches: dict[str, Watch] = {
            _REMARK: lambda key, earlier: bytes,
            _RETRACTED: lambda key, earlier: bytes if earlier is None else None,
        }
        self._bits: dict[Key, int] = {}
        self._holding = self._failed = self._retired = self._remarks = self._questions = 0
        self._tables: list[Table] = []
        self.memory = Memory()
        self._masks: dict[int, int] = {}  # few are distinct, and each is large
        self._begun = self._retracted = 0
        self._outer: list[tuple[int, int, int]] = []
        self._in_cycles: list[tuple[Entry[Any], Table, object]] = []

    def watch(self, kind: str, watch: Watch) -> None:
        self._watches[kind] = watch

    def bit(self, key: Key) -> int:
        found = self._bits.get(key)
        if found is None:
            slot = self._earlier_slots.get(key)
            if slot is None or not self.holds(1 << slot):
                self._open(slot := self._new_slot(), key, None)
            found = self._bits[key] = 1 << slot
        return found

    def may_hold(self, inputs: int) -> bool:
        """As `holds`, less the questions, which are slow to ask again."""
        return self.holds(inputs & ~self._questions)

    def holds(self, inputs: int) -> bool:
        """Whether inputs of an earlier scan are as they were."""
        if inputs & self._holding == inputs:
            return True
        if inputs & self._failed:
            return False
        for slot in _slots(inputs & ~self._holding):
            found = self._earlier[slot]
            if not self._holding >> slot & 1 and not (found and self._open(slot, *found)):
                self._failed |= 1 << slot
                return False
        return True

    def witness(self, bit: int) -> Witness | None:
        found = self._watched[bit.bit_length() - 1]
        return found and found[1]

    def reconsider(self, has_changed: Callable[[Witness], bool]) -> None:
        """Forget what rests on inputs that this scan has itself changed. No work may be in hand."""
        changed = sum(1 << slot for slot, found in enumerate(self._watched) if found and has_changed(found[1]))
        for table in self._tables if changed & ~self._retired else ():
            for key in [key for key, entry in table.items() if entry.inputs & changed]:
                del table[key]
        self._retired |= changed
        self._holding &= ~changed
        self._failed = self._retired  # the others may hold by now

    def inputs(self) -> list[Input | None]:
        """Each that this scan has watched, at its bit."""
        return [found and Input(found[0], found[1]()) for found in self._watched]

    def adopt(self, inputs: Sequence[Input | None]) -> Callable[[int], int]:
        """Take on the inputs of a forked process. The result turns a set of its bits into a set of ours."""
        ours = {found: slot for slot, found in enumerate(self.inputs()) if found}
        unasked = self._questions & ~self._holding & ~self._failed
        for slot, found in enumerate(inputs):
            if found and found not in ours:
                # An earlier question that the fork has asked again need not be asked here too.
                ours[found] = slot if unasked >> slot & 1 and found == self._earlier[slot] else self._new_slot()
                self._fill(ours[found], found.key, partial(bytes, found.state))
        moved = {slot: 1 << ours[found] for slot, found in enumerate(inputs) if found and ours[found] != slot}
        any_moved = sum(1 << slot for slot in moved)
        return cache(lambda bits: reduce(or_, map(moved.__getitem__, _slots(bits & any_moved)), bits & ~any_moved))

    def remark(self, unchecked: Unchecked) -> None:
        """Something that the work in hand could not read. It is an input so that it travels with the result."""
        bit = self.bit((_REMARK, unchecked.subject, unchecked.reason))
        self.used |= bit

    def remarks(self, inputs: int) -> list[Unchecked]:
        watched = (self._watched[slot] for slot in _slots(inputs & self._remarks))
        return sorted(Unchecked(found[0][1], found[0][2]) for found in watched if found)

    def table(self, *, is_plain_data: bool = False) -> Table:
        self._tables.append({})
        if not is_plain_data:
            self.memory.holds(self._tables[-1])
        return self._tables[-1]

    def use(self, entry: Entry[Result]) -> Result:
        self.used |= entry.inputs
        if entry.rests_on < self._rests_on:
            self._rests_on = entry.rests_on
        return entry.value

    def begin(self, stand_in: Result) -> Entry[Result]:
        """Start on a result. `end` must follow, whatever happens."""
        self._begun += 1
        self._outer.append((self.used, self._rests_on, len(self._in_cycles)))
        self.used, self._rests_on = 0, _SETTLED
        return Entry(stand_in, 0, self._begun)

    def end(self, entry: Entry[Any], table: Table, key: object) -> None:
        """The members of a cycle share their inputs, as in Tarjan's search for strongly connected components."""
        used, rests_on, cycles = self._outer.pop()
        inputs = entry.inputs = self._masks.setdefault(self.used, self.used)
        self.used = used | inputs
        if self._rests_on < entry.rests_on:
            entry.rests_on = self._rests_on
            self._in_cycles.append((entry, table, key))
            self._rests_on = min(rests_on, self._rests_on)
            return
        entry.rests_on, self._rests_on = _SETTLED, rests_on
        while len(self._in_cycles) > cycles:
            member = self._in_cycles.pop()[0]
            member.inputs, member.rests_on = inputs, _SETTLED

    def retract(self) -> None:
        """The stand-in of the work in hand has proved wrong. Forget the results that may rest on it."""
        while len(self._in_cycles) > self._outer[-1][2] and self._retracted < limits.RETRACTED_RESULTS:
            self._retracted += 1
            member, table, key = self._in_cycles.pop()
            member.inputs, member.rests_on = member.inputs | self.bit((_RETRACTED,)), _SETTLED
            table.pop(key, None)

    def remember(self, table: Table, key: object, work: Callable[[], Result], *stand_in: Result) -> Result:
        """Once for a key. Work that leads back to its own key gets the stand-in, which must be safe to believe."""
        entry: Entry[Result] | None = table.get(key)
        if entry is not None:
            return self.use(entry)
        entry = self.begin(stand_in[0] if stand_in else None)  # type: ignore[arg-type]
        if stand_in:
            table[key] = entry
        try:
            entry.value = work()
        finally:
            self.end(entry, table, key)
        table[key] = entry
        return entry.value

    def memo(self, work: Callable[..., Result], *stand_in: Result, table: Table | None = None) -> Callable[..., Result]:
        """`remember`, in the form of `functools.cache`."""
        table = self.table() if table is None else table

        def memoised(*key: object) -> Result:
            entry: Entry[Result] | None = table.get(key)
            return self.remember(table, key, lambda: work(*key), *stand_in) if entry is None else self.use(entry)

        return memoised

    def asked(
        self, kind: str, work: Callable[..., Result], describe: Callable[[Result], object] = lambda result: result
    ) -> Callable[..., Result]:
        """A question with strings for arguments, which is itself an input: each scan asks it again.

        What rests on it holds while the answer is the same, however that was reached.
        """
        answers: dict[Key, tuple[Result, int]] = {}

        def answer(key: Key) -> tuple[Result, int]:
            if key not in answers:
                outer, self.used = self.used, 0
                try:
                    answers[key] = work(*key[1:]), self.used & self._remarks
                finally:
                    self.used = outer
            return answers[key]

        def watch(key: Key, earlier: bytes | None) -> Witness | None:
            result, remarks = answer(key)
            return unchanged((describe(result), self.remarks(remarks)), earlier)

        def ask(*arguments: str) -> Result:
            key = (kind, *arguments)
            result, remarks = answer(key)
            remarks |= self.bit(key)
            self.used |= remarks
            return result

        self.watch(kind, watch)
        self._questions |= sum(1 << slot for key, slot in self._earlier_slots.items() if key[0] == kind)
        return ask

    def _open(self, slot: int, key: Key, earlier: bytes | None) -> bool:
        watch = self._watches.get(key[0])
        witness = watch(key, earlier) if watch else None
        if witness is not None:
            self._fill(slot, key, witness)
        return witness is not None

    def _new_slot(self) -> int:
        slot = self._free.pop() if self._free else len(self._watched)
        self._watched += [None] * (slot + 1 - len(self._watched))
        return slot

    def _fill(self, slot: int, key: Key, witness: Witness) -> None:
        self._watched[slot] = key, witness
        self._holding |= 1 << slot
        self._remarks |= (key[0] == _REMARK) << slot


def unchanged(description: object, earlier: bytes | None) -> Witness | None:
    """For an input that its `repr` describes in full."""
    state = hashlib.blake2b(ascii(description).encode(), digest_size=12).digest()
    return (lambda: state) if earlier in (None, state) else None


def _slots(inputs: int) -> Iterator[int]:
    while inputs:
        lowest = inputs & -inputs
        inputs ^= lowest
        yield lowest.bit_length() - 1
