"""The facts of any file: from the cache, from the workers, or read on the spot."""

from __future__ import annotations

import hashlib
import os
from concurrent.futures import Future
from typing import NamedTuple

import msgspec

from depcheck import limits
from depcheck.facts.extract import Depth, Reading
from depcheck.facts.model import ModuleFacts, unreadable
from depcheck.facts.store import Store
from depcheck.facts.workers import WORKER_DIED, Job, Pool, encoded_facts
from depcheck.trees.base import Tree, is_settled

_DECODER = msgspec.msgpack.Decoder(ModuleFacts)
_WORTH_A_POOL_BYTES = 1_500_000  # starting workers costs as much as reading this much


class _Waiting(NamedTuple):
    key: str
    job: Job


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Library:
    def __init__(self, store: Store, jobs: int | None = None) -> None:
        self._store = store
        self._jobs = jobs or min(usable_cores(), limits.DEFAULT_WORKERS)
        self._pool: Pool | None = None
        self._waiting: dict[tuple[str, Reading], _Waiting | ModuleFacts] = {}
        self._backlog: list[Job] = []
        self._backlog_bytes = 0

    def request(self, tree: Tree, path: str, reading: Reading) -> None:
        """Start on a file that will be asked for."""
        if (path, reading) in self._waiting:
            return
        found = self._waiting[path, reading] = self._find(tree, path, reading)
        if isinstance(found, ModuleFacts) or self._jobs == 1:
            return
        self._backlog.append(found.job)
        self._backlog_bytes += len(found.job.data)
        if self._backlog_bytes > _WORTH_A_POOL_BYTES:
            self._pool = self._pool or Pool(self._jobs)
            for job in self._backlog:
                self._pool.submit(job)
            self._backlog.clear()

    def facts(self, tree: Tree, path: str, reading: Reading) -> ModuleFacts:
        found = self._waiting.pop((path, reading), None) or self._find(tree, path, reading)
        if isinstance(found, ModuleFacts):
            return found
        job = found.job
        encoded = encoded_facts(job.data, reading) if job.result.cancel() else job.result.result()
        if encoded != WORKER_DIED:
            self._store.put(found.key, encoded)
        return _DECODER.decode(encoded)

    def digest(self, tree: Tree, path: str, stamp: str) -> bytes:
        """Of a file's content while it had this stamp. Empty when that cannot be told."""
        if known := self._store.get(f"digest {stamp}"):
            return known
        try:
            digest = hashlib.sha256(tree.read(path, limits.SOURCE_FILE_BYTES)).digest()
        except OSError:
            return b""
        info = tree.info(path)
        if info is None or info.stamp != stamp:
            return b""
        self._keep_digest(stamp, digest)
        return digest

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool, self._backlog_bytes = None, 0

    def _find(self, tree: Tree, path: str, reading: Reading) -> _Waiting | ModuleFacts:
        store = self._store
        info = tree.info(path) if store.is_open else None
        digest = store.get(f"digest {info.stamp}") if info else None
        if digest and (known := self._cached(digest, reading)):
            return known
        try:
            data = tree.read(path, limits.SOURCE_FILE_BYTES)
        except OSError as problem:
            return unreadable(f"cannot be read: {problem.strerror or problem}")
        digest = hashlib.sha256(data).digest() if info else b""
        if info:
            self._keep_digest(info.stamp, digest)
        known = self._cached(digest, reading) if info else None
        return known or _Waiting(_key(digest, reading), Job(data, reading, Future()))

    def _keep_digest(self, stamp: str, digest: bytes) -> None:
        if is_settled(stamp):
            self._store.put(f"digest {stamp}", digest)

    def _cached(self, digest: bytes, reading: Reading) -> ModuleFacts | None:
        # The checks follow every use that the facts hold, so deeper ones would make a report differ.
        depths = [reading.depth] if reading.depth else reversed(Depth)
        keys = (_key(digest, reading._replace(depth=depth)) for depth in depths)
        encoded = next(filter(None, map(self._store.get, keys)), None)
        try:
            return _DECODER.decode(encoded) if encoded else None
        except msgspec.DecodeError:
            return None


def _key(digest: bytes, reading: Reading) -> str:
    return f"facts {digest.hex()} {reading.module} {reading.is_package:d}{reading.depth:d}"
