"""One scan's results in the cache, for the next scan of an environment with the same roots."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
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


class Fresh(NamedTuple):
    """The results that one process has worked out, by kind and key."""

    inputs: list[Input | None]
    results: dict[str, dict[str, Entry[Any]]]


class Archive:
    def __init__(self, store: Store, setting: str | None = None, likeness: tuple[str, ...] = ()) -> None:
        """`setting` is all that results rest on and that is no input; with none, nothing is kept.

        `likeness` only helps to find a useful earlier scan, the best sign first.
        """
        self._store = store
        signs = likeness if setting and store.is_open else ()
        self._keys = [f"results {hashlib.sha256(ascii((setting, sign)).encode()).hexdigest()}" for sign in signs]
        self._earlier = self._load()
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
        self._store.put(self._keys[0], msgspec.msgpack.encode(contents))
        for key in self._keys[1:]:
            self._store.put(key, self._keys[0].encode())

    def _load(self) -> _Contents:
        for key in self._keys:
            data = self._store.view(key)
            if data and key != self._keys[0]:
                data = self._store.view(str(data, "ascii", "replace"))
            with suppress(msgspec.DecodeError):
                if data:
                    return msgspec.msgpack.decode(data, type=_Contents)
        return _Contents()


def _is_utf8(found: Input | None) -> bool:
    try:
        msgspec.msgpack.encode(found)
    except UnicodeEncodeError:
        return False
    return True
