"""Where a zip archive keeps each member, so that some can be read without the rest."""

from __future__ import annotations

import hashlib
import io
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from isal import isal_zlib  # three times as fast as zlib

from depcheck import limits

ReadRange = Callable[[int, int], bytes]  # the bytes from a start up to an end

LOCAL_HEADER_BYTES = 30
_CHUNK = limits.MEBIBYTE


class BadArchive(Exception):
    """The message completes "its wheel …"."""


class Entry(NamedTuple):
    path: str
    size: int
    crc: int
    method: int
    packed_size: int
    start: int  # of its local header
    end: int  # where the next member, or the directory, starts


class Directory(NamedTuple):
    entries: tuple[Entry, ...]  # files only, in the order of their data
    digest: str  # of every name, size and checksum


def read_directory(read: ReadRange, size: int) -> Directory:
    try:
        with zipfile.ZipFile(_RangeFile(read, size)) as archive:
            members = sorted(archive.infolist(), key=lambda member: member.header_offset)
            ends = [*(member.header_offset for member in members[1:]), archive.start_dir]
    except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error, OverflowError) as problem:
        raise BadArchive(f"is not a valid zip archive ({problem})") from problem
    entries = tuple(
        _entry(member, end) for member, end in zip(members, ends, strict=False) if member.filename[-1:] not in ("", "/")
    )
    return Directory(entries, hashlib.sha256(ascii(entries).encode()).hexdigest())


def _entry(member: zipfile.ZipInfo, end: int) -> Entry:
    path = member.filename.removeprefix("./")
    if any(part in ("", ".", "..") for part in path.split("/")):
        raise BadArchive(f"holds the unsafe path {path[:200]!r}")
    # Members that share their data are how a small archive expands without bound.
    if member.header_offset < 0 or member.header_offset + LOCAL_HEADER_BYTES + member.compress_size > end:
        raise BadArchive(f"has members that overlap, at {path[:200]!r}")
    if member.flag_bits & 1:
        raise BadArchive("is encrypted")
    return Entry(
        path, member.file_size, member.CRC, member.compress_type, member.compress_size, member.header_offset, end
    )


def merged_spans(entries: Iterable[Entry], gap: int, longest: int) -> list[list[Entry]]:
    """Runs of members that are worth one read, though up to `gap` unwanted bytes lie between two of them."""
    runs: list[list[Entry]] = []
    for entry in entries:
        if runs and entry.start - runs[-1][-1].end <= gap and entry.end - runs[-1][0].start <= longest:
            runs[-1].append(entry)
        else:
            runs.append([entry])
    return runs


def data_offset(entry: Entry, header: bytes) -> int:
    """Where the member's data starts. The local header's own lengths count, as they may differ from the directory's."""
    if len(header) == LOCAL_HEADER_BYTES and header.startswith(b"PK\x03\x04"):
        offset: int = entry.start + LOCAL_HEADER_BYTES + sum(struct.unpack("<HH", header[26:]))
        if offset + entry.packed_size <= entry.end:
            return offset
    raise BadArchive(f"is damaged at {entry.path[:200]!r}")


def packed_chunks(read: ReadRange, entry: Entry) -> Iterator[bytes]:
    start = data_offset(entry, read(entry.start, entry.start + LOCAL_HEADER_BYTES))
    end = start + entry.packed_size
    return (read(offset, min(offset + _CHUNK, end)) for offset in range(start, end, _CHUNK))


def expand(chunks: Iterable[bytes], method: int, size: int, crc: int) -> Iterator[bytes]:
    """A member's content, which is never allowed to outgrow its stated size."""
    if method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadArchive(f"uses compression method {method}, which is not supported")
    length = checksum = 0
    for data in chunks if method == zipfile.ZIP_STORED else _inflate(chunks):
        length += len(data)
        if length > size:
            raise BadArchive("has a member that is larger than it claims")
        checksum = isal_zlib.crc32(data, checksum)
        yield data
    if (length, checksum) != (size, crc):
        raise BadArchive("has a member that fails its checksum")


def _inflate(chunks: Iterable[bytes]) -> Iterator[bytes]:
    stream = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS)
    try:
        for chunk in chunks:
            while chunk and not stream.eof:
                yield stream.decompress(chunk, _CHUNK)
                chunk = stream.unconsumed_tail
        yield stream.flush()
    except isal_zlib.error as problem:  # type: ignore[misc]  # its stub declares an instance
        raise BadArchive("has a member that cannot be expanded") from problem


class _RangeFile(io.RawIOBase):
    """What `zipfile` needs to find and read a directory."""

    def __init__(self, read: ReadRange, size: int) -> None:
        self._read = read
        self._size = size
        self._position = 0

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        end = self._size if size < 0 else min(start + size, self._size)
        if end - start > limits.WHEEL_DIRECTORY_BYTES:
            raise BadArchive(f"lists more members than fit in {limits.WHEEL_DIRECTORY_BYTES // limits.MEBIBYTE} MiB")
        self._position = max(start, end)
        return self._read(start, end) if end > start else b""
