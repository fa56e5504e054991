"""The cache: a bounded table of bytes by key, which any failure only makes empty."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from depcheck import limits
from depcheck.settings.locations import shipped_rules

if TYPE_CHECKING:
    import sqlite3

Result = TypeVar("Result")
_FILE = "facts.sqlite"
_CHECKSUM_BYTES = 4
_KEYS_A_QUERY = 500
_PENDING_BYTES = 8 * limits.MEBIBYTE


@cache
def code_version(*folders: Path) -> str:
    """A digest of our own code and data, so that no entry outlives the code that made it."""
    digest = hashlib.sha256(sys.version.encode())
    for folder in folders:
        paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
        for path in sorted(path for path in paths if path.endswith((".py", ".toml"))):
            with open(path, "rb", buffering=0) as file:
                digest.update(file.read())
    return digest.hexdigest()[:12]


@cache
def whole_code_version() -> str:
    return code_version(Path(__file__).parents[1], shipped_rules())


class Store:
    """SQLite gives atomic writes and locking; a checksum over each key and value catches what it would not notice."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / _FILE if folder else None
        self._prefix = code_version(Path(__file__).parents[1] / "facts") if folder else ""
        self.pending: dict[str, bytes] = {}  # not yet written
        self._pending_bytes = 0
        self._database = self._connect()
        self.is_writable = self._path is not None and self.is_open and _may_write(self._path)

    @property
    def is_open(self) -> bool:
        return self._database is not None

    def get(self, key: str) -> bytes | None:
        found = self.view(key)
        return None if found is None else bytes(found)

    def view(self, key: str) -> bytes | memoryview | None:
        """As `get`, without a copy."""
        if self._database is None:
            return None
        if key in self.pending:
            return self.pending[key]
        name = self._name(key)
        try:
            row = self._database.execute("SELECT value FROM entries WHERE key = ?", (name,)).fetchone()
        except self._database.Error as problem:
            self._give_up(problem)
            return None
        if not row or not isinstance(row[0], bytes):
            return None
        data = memoryview(row[0])[_CHECKSUM_BYTES:]
        return data if row[0][:_CHECKSUM_BYTES] == _checksum(name, data) else None

    def absent(self, keys: Sequence[str]) -> list[str]:
        """Those that have not been written. One query for many takes the file's lock only once."""
        if self._database is None:
            return list(keys)
        names, present = list(map(self._name, keys)), set[bytes]()
        for some in (names[at : at + _KEYS_A_QUERY] for at in range(0, len(names), _KEYS_A_QUERY)):
            with suppress(self._database.Error):
                query = f"SELECT key FROM entries WHERE key IN ({','.join('?' * len(some))})"
                present.update(row[0] for row in self._database.execute(query, some))
        return [key for key, name in zip(keys, names, strict=True) if name not in present]

    def put(self, key: str, data: bytes) -> None:
        if self._database is not None:
            self.pending[key] = data
            self._pending_bytes += len(data)
            if self._pending_bytes > _PENDING_BYTES:
                self.flush()

    def decoded(self, key: str, shape: type[Result]) -> Result | None:
        with suppress(msgspec.DecodeError):
            if (data := self.view(key)) is not None:
                return msgspec.msgpack.decode(data, type=shape)
        return None

    def encode(self, key: str, value: object) -> None:
        with suppress(UnicodeEncodeError):  # a name that is not UTF-8
            self.put(key, msgspec.msgpack.encode(value))

    def memo(self, kind: str, inputs: Iterable[str], shape: type[Result], compute: Callable[[], Result]) -> Result:
        """A result that rests only on `inputs`, such as the digests of some files, and so serves any later scan."""
        key = "\0".join(("memo", whole_code_version() if self.is_open else "", kind, *inputs))
        if (result := self.decoded(key, shape)) is None:
            self.encode(key, result := compute())
        return result

    def flush(self) -> None:
        database, pending = self._database, self.pending
        self.pending, self._pending_bytes = {}, 0
        if database is None or not pending or not self.is_writable:
            return
        rows = ((name, _checksum(name, data) + data) for name, data in zip(map(self._name, pending), pending.values()))  # noqa: B905
        try:
            with database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
                _shrink(database)
        except database.Error as problem:
            self._give_up(problem)

    def close(self) -> None:
        self.flush()
        if self._database is not None:
            self._database.close()
            self._database = None

    @contextmanager
    def closed(self) -> Iterator[None]:
        """A connection must not be carried across a fork. The fork calls `reopen`."""
        self.close()
        try:
            yield
        finally:
            self.reopen()

    def reopen(self) -> None:
        self._database = self._database or self._connect()

    def _name(self, key: str) -> bytes:
        return hashlib.blake2b((self._prefix + key).encode("utf-8", "backslashreplace"), digest_size=16).digest()

    def _connect(self) -> sqlite3.Connection | None:
        if self._path is None:
            return None
        try:
            import sqlite3
        except ImportError:  # some Pythons are built without it
            return None
        for _ in range(2):
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                database = sqlite3.connect(self._path, timeout=5, check_same_thread=False)
                database.execute("PRAGMA synchronous = OFF")
                database.execute("PRAGMA page_size = 16384")  # a scan's results are one entry of tens of megabytes
                database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, value BLOB)")
            except (OSError, sqlite3.OperationalError):
                return None
            except (sqlite3.Error, ValueError):
                self._discard()
            else:
                return database
        return None

    def _give_up(self, problem: Exception) -> None:
        """A full, busy or read-only database may still be read. A damaged one is started afresh."""
        assert self._database is not None
        if not isinstance(problem, self._database.OperationalError) or "no such" in str(problem):
            self._database.close()
            self._discard()
            self._database = self._connect()

    def _discard(self) -> None:
        for suffix in ("", "-journal"):
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()


def _may_write(path: Path) -> bool:
    """The mode counts too, since it would not stop root, as whom containers run."""
    try:
        return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
    except OSError:
        return False


def _checksum(name: bytes, data: bytes | memoryview) -> bytes:
    return zlib.crc32(data, zlib.crc32(name)).to_bytes(_CHECKSUM_BYTES, "big")


def _shrink(database: sqlite3.Connection) -> None:
    """Drop the oldest entries. Their pages are reused, so the file stops growing."""

    def pragma(name: str) -> int:
        return int(database.execute(f"PRAGMA {name}").fetchone()[0])

    while (pragma("page_count") - pragma("freelist_count")) * pragma("page_size") > limits.CACHE_BYTES:
        oldest = "SELECT rowid FROM entries ORDER BY rowid LIMIT (SELECT count(*) / 4 + 1 FROM entries)"
        if not database.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount:
            return


def usage(folder: Path) -> int:
    """The bytes that the caches hold."""
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):
            total += path.stat().st_size if path.is_file() else 0
    return total


def clear(folder: Path, *subfolders: str) -> None:
    """Remove what depcheck wrote, and nothing else: the user may have named a folder that holds other things."""
    for suffix in ("", "-journal"):
        (folder / f"{_FILE}{suffix}").unlink(missing_ok=True)
    for name in subfolders:
        shutil.rmtree(folder / name, ignore_errors=True)
