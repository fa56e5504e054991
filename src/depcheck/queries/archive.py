"""A scan's results in the cache, for a later scan of an environment with the same roots."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, NamedTuple

import msgspec

from depcheck.queries.ledger import Entry, Input, Ledger
from depcheck.queries.results import Kept, Stored
from depcheck.queries.store import Store

_WORTH_STORING = 0.05  # the share of results that are new


class _Contents(msgspec.Struct, array_like=True):
    inputs: list[Input | None] = []
    masks: list[bytes] = []
    results: dict[str, Stored] = {}
    packages: dict[str, msgspec.Raw] = {}


class _Place(msgspec.Struct, array_like=True):
    """Where the results of one scan lie. Two are kept, so that a change that is only tried does not cost the others."""

    key: str
    marks: set[int]


class Fresh(NamedTuple):
    """The results that one process has worked out, by kind and key."""

    inputs: list[Input | None]
    results: dict[str, dict[str, Entry[Any]]]


class Archive:
    def __init__(
        self, store: Store, setting: str | None = None, likeness: tuple[str, ...] = (), marks: Collection[str] = ()
    ) -> None:
        """`setting` holds the Python version and the options. Only scans with the same one share results.

        With no setting, nothing is kept. Earlier scans are looked for under each text of `likeness` in turn, such as
        the names of the roots. Of those that are found, the one with the most similar `marks` (versions) is used.
        """
        self._store, self._marks = store, {zlib.crc32(ascii(mark).encode()) for mark in marks}
        signs = likeness if setting and store.is_open else ()
        self._keys = [f"results {hashlib.sha256(ascii((setting, sign)).encode()).hexdigest()}" for sign in signs]
        self._loaded, self._earlier = self._load()
        self._masks = [int.from_bytes(mask, "little") for mask in self._earlier.masks]
        self._kept: dict[str, Kept[Any]] = {}
        self.is_saved = False
        self.ledger = Ledger(self._earlier.inputs)
        self.packages = self._earlier.packages

    def kept(self, kind: str, shape: Any) -> Kept[Any]:
        if kind not in self._kept:
            self._kept[kind] = Kept(self.ledger, shape, self._earlier.results.get(kind, {}), self._masks)
        return self._kept[kind]

    def set_aside(self) -> None:
        """In a forked process: its parent has the results so far."""
        for kept in self._kept.values():
            kept.fresh = {}

    def fresh(self) -> Fresh:
        results = {kind: kept.valid() for kind, kept in self._kept.items()}
        return Fresh(self.ledger.inputs(), results)

    def adopt(self, fresh: Fresh) -> None:
        bits_of = self.ledger.adopt(fresh.inputs)
        for kind, kept in self._kept.items():
            for key, entry in fresh.results.get(kind, {}).items():
                if key not in kept.table:
                    kept.table[key] = kept.fresh[key] = Entry(entry.value, bits_of(entry.inputs))

    def save(self, packages: Callable[[], dict[str, msgspec.Raw]]) -> None:
        """Only when enough is new."""
        fresh = sum(len(kept.fresh) for kept in self._kept.values())
        earlier = sum(map(len, self._earlier.results.values()))
        if not self._keys or not self._store.is_writable or fresh <= _WORTH_STORING * earlier:
            return
        self.is_saved = True
        contents = _Contents([found if _is_utf8(found) else None for found in self.ledger.inputs()])
        watched = sum(1 << slot for slot, found in enumerate(contents.inputs) if found)

        @cache
        def number_of(inputs: int) -> int | None:
            if inputs & watched != inputs:
                return None
            contents.masks.append(inputs.to_bytes((inputs.bit_length() + 7) // 8, "little"))
            return len(contents.masks) - 1

        contents.results = {kind: kept.stored(number_of) for kind, kept in self._kept.items()}
        contents.packages = packages()
        first, second = (f"{self._keys[0]} {number}" for number in (1, 2))
        place = _Place(second if self._loaded and self._loaded.key == first else first, self._marks)
        self._store.put(place.key, msgspec.msgpack.encode(contents))
        for key in self._keys:
            self._store.encode(key, [place, *filter(None, [self._loaded])])

    def _load(self) -> tuple[_Place | None, _Contents]:
        for key in self._keys:
            for place in self._nearest_first(self._store.decoded(key, list[_Place]) or []):
                if contents := self._store.decoded(place.key, _Contents):
                    return place, contents
        return None, _Contents()

    def _nearest_first(self, newest_first: list[_Place]) -> list[_Place]:
        """Of two that differ as much, the older serves and so stays: one release after another may be tried on it."""

        def order(age: int) -> tuple[int, int]:
            distance = len(newest_first[age].marks ^ self._marks)
            return distance, -age if distance else age

        return [newest_first[age] for age in sorted(range(len(newest_first)), key=order)]


def _is_utf8(found: Input | None) -> bool:
    try:
        msgspec.msgpack.encode(found)
    except UnicodeEncodeError:
        return False
    return True
