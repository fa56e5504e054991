"""A tar reader for untrusted streams.

`tarfile` takes a cut or corrupt header for the end of the archive, reads an extended header of any size into memory,
and keeps every member that it has seen. A gate can afford none of these.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from depcheck import limits
from depcheck.trees.image.budget import Budget, Damaged
from depcheck.trees.image.streams import Part, Stream, drain

BLOCK = 512

MemberKind = Literal["file", "sparse", "directory", "symlink", "hardlink", "special"]

_HEADER = struct.Struct("100s24x12s12x8sc100s8s80x155s12x")  # name, size, checksum, type, link, magic, prefix
_END = bytes(BLOCK)
_POSIX_MAGIC = b"ustar\x0000"
_EXTENSIONS = (b"x", b"X", b"g", b"L", b"K")
_KEYS = (b"path", b"linkpath", b"size", b"GNU.sparse.name", b"GNU.sparse.size", b"GNU.sparse.realsize")
_WITHOUT_CONTENT: dict[bytes, MemberKind] = {
    b"1": "hardlink",
    b"2": "symlink",
    b"3": "special",
    b"4": "special",
    b"5": "directory",
    b"6": "special",
}


class Member(NamedTuple):
    name: str
    kind: MemberKind
    size: int
    link: str
    content: Part  # readable until the next member is asked for


def is_tar(head: bytes) -> bool:
    return len(head) >= BLOCK and (head[:BLOCK] == _END or _checksum_holds(head[:BLOCK]))


def members(stream: Stream, budget: Budget, *, has_end: bool, skip: Callable[[Part], None] = drain) -> Iterator[Member]:
    """With `has_end`, the archive must close with its end mark. Some tools leave it off layers, which have digests."""
    extended: dict[bytes, bytes] = {}
    while (block := stream.read(BLOCK)) != _END:
        if len(block) < BLOCK:
            if has_end or extended or block.strip(b"\0"):
                raise Damaged("it is cut short")
            return
        if not _checksum_holds(block):
            raise Damaged("a tar header is corrupt")
        name, size_field, _, flag, link, magic, prefix = _HEADER.unpack(block)
        size = _number(size_field)
        if flag in _EXTENSIONS:
            if size > limits.IMAGE_HEADER_BYTES:
                raise Damaged("a tar header is larger than the limit of 1 MiB")
            budget.header(size)
            extended |= _extension(flag, Part(stream, size).read(size))
        else:
            if magic == _POSIX_MAGIC and prefix[0]:
                name = prefix.partition(b"\0")[0] + b"/" + name
            member = _member(stream, block, flag, extended.get(b"path") or name, link, size, extended)
            budget.member(len(member.name) + len(member.link))
            size, extended = member.content.remaining, {}
            yield member
            skip(member.content)
        stream.read(-size % BLOCK)
    if extended or stream.read(BLOCK).strip(b"\0"):
        raise Damaged("a tar header is corrupt")


def _member(
    stream: Stream, block: bytes, flag: bytes, name: bytes, link: bytes, size: int, extended: dict[bytes, bytes]
) -> Member:
    path = _text(extended.get(b"GNU.sparse.name") or name)
    if kind := _WITHOUT_CONTENT.get(flag):
        return Member(path, kind, 0, _text(extended.get(b"linkpath") or link), Part(stream, 0))
    stored = _decimal(extended[b"size"]) if extended.get(b"size") else size
    if flag == b"S":
        continues = block[482]
        while continues:  # further blocks of the map of holes
            continues = Part(stream, BLOCK).read(BLOCK)[504]
        return Member(path, "sparse", _number(block[483:495]), "", Part(stream, stored))
    if full_size := extended.get(b"GNU.sparse.realsize") or extended.get(b"GNU.sparse.size"):
        return Member(path, "sparse", _decimal(full_size), "", Part(stream, stored))
    kind = "directory" if path.endswith("/") else "special" if flag == b"V" else "file"
    return Member(path, kind, stored, "", Part(stream, stored))


def _extension(flag: bytes, data: bytes) -> dict[bytes, bytes]:
    if flag in (b"L", b"K"):
        return {b"path" if flag == b"L" else b"linkpath": data}
    records = {}
    start = 0
    while start < len(data) and data[start]:  # each is "LENGTH key=value\n", and LENGTH counts all of it
        digits = data[start : start + 20].partition(b" ")[0]
        end = start + _decimal(digits)
        key, equals, value = data[start + len(digits) + 1 : end].partition(b"=")
        if not equals or end > len(data) or not value.endswith(b"\n"):
            raise Damaged("a tar header is corrupt")
        if key in _KEYS:
            records[key] = value[:-1]
        start = end
    return {} if flag == b"g" else records


def _checksum_holds(block: bytes) -> bool:
    # The low half of Adler-32 is one more than the sum of the bytes, up to 65,521, and so exact for 256 of them.
    total = (zlib.adler32(block[:256]) & 0xFFFF) + (zlib.adler32(block[256:]) & 0xFFFF) - 2
    field = block[148:156]
    try:
        return int(field.partition(b"\0")[0], 8) == total - sum(field) + 8 * ord(" ")
    except ValueError:
        return False


def _number(field: bytes) -> int:
    if field[0] == 0x80:  # GNU's base 256, for 8 GiB and more
        return int.from_bytes(field[1:], "big")
    digits = field.partition(b"\0")[0].strip()
    if digits.strip(b"01234567"):
        raise Damaged("a tar header is corrupt")
    return int(digits or b"0", 8)


def _decimal(digits: bytes) -> int:
    if not digits.isdigit() or len(digits) > 19:
        raise Damaged("a tar header is corrupt")
    return int(digits)


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("utf-8", "surrogateescape")
