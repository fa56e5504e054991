"""The facts of any file: from the cache, from the workers, or read on the spot."""

from __future__ import annotations

import zlib
from contextlib import suppress
from typing import Literal, TypeAlias

import msgspec

from depcheck import limits
from depcheck.facts.compiling import Refusal
from depcheck.facts.digests import Digests
from depcheck.facts.extract import Reading
from depcheck.facts.library_loads import LoadFacts
from depcheck.facts.mentions import Mentions
from depcheck.facts.model import ModuleFacts, unreadable
from depcheck.facts.workers import Job, Pool, Task
from depcheck.queries.forks import usable_cores
from depcheck.queries.store import Store
from depcheck.trees.base import Tree

_FACTS = msgspec.msgpack.Decoder(ModuleFacts)
_MENTIONS = msgspec.msgpack.Decoder(Mentions)
_LOADS = msgspec.msgpack.Decoder(LoadFacts)
_REFUSAL: msgspec.msgpack.Decoder[Refusal | None] = msgspec.msgpack.Decoder(Refusal | None)
_FACTS_AND_MENTIONS = msgspec.msgpack.Decoder(tuple[bytes, bytes])
_NO_MENTIONS = zlib.compress(msgspec.msgpack.encode(Mentions()))
_WORTH_A_POOL_BYTES = 1_500_000  # starting workers costs as much as reading this much

_Kind: TypeAlias = Literal["facts", "mentions", "loads", "all loads", "refusal"]


class _Found(msgspec.Struct):
    digest: bytes  # of the file; empty with no cache
    result: bytes | Job
    mentions: bytes = b""  # beside facts from the cache


class FactCache:
    def __init__(self, store: Store, jobs: int | None = None) -> None:
        self._store, self.digests = store, Digests(store)
        self.jobs = jobs or min(usable_cores(), limits.DEFAULT_WORKERS)
        self._reads_ahead = self.jobs > 1
        self._pool: Pool | None = None
        self._requested: dict[tuple[str, Reading], _Found] = {}
        self._known: dict[tuple[str, Reading], tuple[bytes, bytes]] = {}  # facts and mentions, still encoded
        self._backlog: list[Job] = []
        self._backlog_bytes = 0
        self._fatal: set[str] = set()  # files that stopped a worker, and must not be parsed in this process
        self.keeps_facts = store.is_open
        self.has_lost_work = False  # a worker died, perhaps through no fault of the file

    def request(self, tree: Tree, path: str, asked: Reading) -> None:
        """Start on a file that will be asked for."""
        if self._reads_ahead and (path, asked) not in self._requested and (path, asked) not in self._known:
            with suppress(OSError):  # it is met again then
                found = self._requested[path, asked] = self._find(tree, path, asked)
                if isinstance(found.result, Job):
                    self._submit(found.result)

    def facts(self, tree: Tree, path: str, reading: Reading) -> ModuleFacts:
        """A fresh copy each time."""
        try:
            encoded = self._read(tree, path, reading)[0]
        except OSError as problem:
            return unreadable(f"cannot be read: {problem.strerror or problem}")
        if not encoded:
            return unreadable("stopped the process that was reading it")
        return _FACTS.decode(zlib.decompress(encoded))

    def mentions(self, tree: Tree, path: str, reading: Reading) -> Mentions | None:
        """None when the file cannot be read."""
        with suppress(OSError):
            if encoded := self._read(tree, path, reading)[1]:
                return _MENTIONS.decode(zlib.decompress(encoded))
        return None

    def loads(self, tree: Tree, path: str, sieve: bool = True) -> LoadFacts | None:
        kind: Literal["loads", "all loads"] = "loads" if sieve else "all loads"
        with suppress(OSError):
            if encoded := self._result(self._find(tree, path, kind), kind):
                return _LOADS.decode(encoded)
        return None

    def refusal(self, tree: Tree, path: str) -> Refusal | None:
        """Raises OSError."""
        if path not in self._fatal and (encoded := self._result(self._find(tree, path, "refusal"), "refusal")):
            return _REFUSAL.decode(encoded)
        raise OSError("it stopped the process that was reading it")

    def close(self) -> None:
        """Stop the workers. From now on, a file is read by whoever asks for it."""
        if self._pool:
            self._pool.close()
        self._pool, self._reads_ahead = None, False

    def _submit(self, job: Job) -> None:
        self._backlog.append(job)
        self._backlog_bytes += len(job.data)
        if self._backlog_bytes > _WORTH_A_POOL_BYTES:
            self._pool = self._pool or Pool(self.jobs - 1)
            for waiting in self._backlog:
                self._pool.submit(waiting)
            self._backlog.clear()

    def _read(self, tree: Tree, path: str, reading: Reading) -> tuple[bytes, bytes]:
        """Raises OSError."""
        if (path, reading) not in self._known and path not in self._fatal:
            found = self._requested.pop((path, reading), None) or self._find(tree, path, reading)
            if isinstance(found.result, bytes):
                self._known[path, reading] = found.result, found.mentions
            elif both := self._finish(found.result):
                facts, mentions = _FACTS_AND_MENTIONS.decode(both)
                self._known[path, reading] = facts, mentions
                self._keep(facts, "facts", found.digest, reading)
                if reading.depth:
                    self._keep(mentions, "mentions", found.digest, reading)
            else:
                self._fatal.add(path)
        return self._known.get((path, reading), (b"", b""))

    def _result(self, found: _Found, kind: _Kind) -> bytes:
        if isinstance(found.result, bytes):
            return found.result
        if encoded := self._finish(found.result):
            self._keep(encoded, kind, found.digest, None)
        return encoded

    def _keep(self, encoded: bytes, kind: _Kind, digest: bytes, reading: Reading | None) -> None:
        if digest:
            self._store.put(_key(kind, digest, reading), encoded)

    def _finish(self, job: Job) -> bytes:
        if job.result is None and (job.claim() or not self._pool):
            job.run()
        elif job.result is None and self._pool:
            self._pool.wait_for(job)
        self.has_lost_work |= not job.result
        return job.result or b""

    def _find(self, tree: Tree, path: str, asked: Task) -> _Found:
        """Raises OSError."""
        info = tree.info(path) if self._store.is_open else None
        digest = self.digests.known(path, info) if info else None
        if digest and (known := self._cached(digest, asked)):
            return known
        data = tree.read(path, limits.SOURCE_FILE_BYTES)
        digest = self.digests.of_data(tree, path, info, data) if info else b""
        known = self._cached(digest, asked) if info else None
        return known or _Found(digest, Job(data, asked))

    def _cached(self, digest: bytes, asked: Task) -> _Found | None:
        get = self._store.get
        if isinstance(asked, str):
            known = get(_key(asked, digest))
            return _Found(digest, known) if known else None
        mentions = get(_key("mentions", digest, asked)) if asked.depth else _NO_MENTIONS
        known = get(_key("facts", digest, asked)) if mentions else None
        return _Found(digest, known, mentions) if known and mentions else None


def _key(kind: _Kind, digest: bytes, reading: Reading | None = None) -> str:
    how = f"{reading.module} {reading.is_package:d}{reading.sieve:d}" if reading else ""
    return f"{kind} {digest.hex()} {how}{int(reading.depth) if reading and kind == 'mentions' else ''}"
