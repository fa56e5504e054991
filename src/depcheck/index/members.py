"""Some members of a remote wheel, fetched without the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.index.parallel import in_parallel
from depcheck.index.remote_file import RemoteFile, Unavailable
from depcheck.trees import zip_directory
from depcheck.trees.wheel import Member, Pack, content
from depcheck.trees.zip_directory import BadArchive, Directory, Entry

# One more request costs about as much as this many unwanted bytes.
_GAP = 96 * 1024
_LONGEST_READ = 8 * limits.MEBIBYTE
_READS_AT_ONCE = 3


class MemberReader:
    """A `SparseWheel`. A reader of many members gets the rest together, which takes fewer requests."""

    def __init__(
        self, directory: Directory, stamp: str, one: Callable[[Entry], bytes], rest: Callable[[], Pack]
    ) -> None:
        self.stamp = stamp
        self.paths_read: set[str] = set()
        self._entries = {entry.path: entry for entry in directory.entries}
        self._one, self._rest = one, rest
        self._fetched: dict[str, bytes] = {}
        self._members: dict[str, Member] = {}

    def read(self, path: str) -> bytes:
        try:
            if path not in self._fetched and len(self.paths_read) >= limits.SPARSE_WHEEL_READS:
                self._members = self._members or {member.path: member for member in self._rest().members}
                return content(self._members[path])
            self._fetch(path)
        except Unavailable as problem:
            raise BadArchive(f"could not be read: {problem}") from problem
        except KeyError as problem:
            raise BadArchive("changed while it was read") from problem
        self.paths_read.add(path)
        return self._fetched[path]

    def fetch_ahead(self, paths: Iterable[str]) -> None:
        with suppress(BadArchive, Unavailable, CannotCheck):
            for path in filter(self._entries.__contains__, paths):
                self._fetch(path)

    def _fetch(self, path: str) -> None:
        if path not in self._fetched:
            self._fetched[path] = self._one(self._entries[path])


def expanded_member(remote: RemoteFile, entry: Entry) -> bytes:
    packed = packed_members(remote, [entry])[entry.path]
    return b"".join(zip_directory.expand([packed], entry.method, entry.size, entry.crc))


def packed_members(remote: RemoteFile, entries: list[Entry]) -> dict[str, bytes]:
    """Each member's data, still compressed."""

    def fetch_run(run: list[Entry]) -> dict[str, bytes]:
        start, last = run[0].start, run[-1]
        # A header's name and extra field take at most 128 KiB, whatever padding follows the member.
        data = remote.read(start, min(last.end, last.start + last.packed_size + 129 * 1024))
        found = {}
        for entry in run:
            header = data[entry.start - start : entry.start - start + zip_directory.LOCAL_HEADER_BYTES]
            offset = zip_directory.data_offset(entry, header) - start
            found[entry.path] = data[offset : offset + entry.packed_size]
        return found

    runs = zip_directory.merged_spans(entries, _GAP, _LONGEST_READ)
    fetched = map(fetch_run, runs) if remote.whole else in_parallel(fetch_run, runs, threads=_READS_AT_ONCE)
    return {path: data for found in fetched for path, data in found.items()}
