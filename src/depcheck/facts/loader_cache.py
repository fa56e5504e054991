"""glibc's /etc/ld.so.cache, which ldconfig writes and the loader reads in place of /etc/ld.so.conf."""

from __future__ import annotations

import struct

from depcheck.facts.elf_reader import text

_MAGIC = b"glibc-ld.so.cache1.1"
_HEADER_BYTES = 48
_BIG_ENDIAN = 3
_LONGEST_PATH = 4096
_MOST_ENTRIES = 50_000


def parse_loader_cache(data: bytes) -> dict[str, list[str]] | None:
    """Each library's paths by its name, in the loader's order. None when the file is not such a cache."""
    start = data.find(_MAGIC)  # before glibc 2.32, a table in an older format comes first
    if start < 0 or len(data) < start + _HEADER_BYTES:
        return None
    data = data[start:]
    order = ">" if data[28] & 3 == _BIG_ENDIAN else "<"
    entry = struct.Struct(order + "4xII12x")
    (count,) = struct.unpack_from(order + "I", data, len(_MAGIC))
    end = _HEADER_BYTES + count * entry.size
    if count > _MOST_ENTRIES or end > len(data):
        return None

    def string(offset: int) -> str:
        return text(data[offset : max(offset, data.find(b"\0", offset, offset + _LONGEST_PATH))])

    paths: dict[str, list[str]] = {}
    for name, path in entry.iter_unpack(data[_HEADER_BYTES:end]):
        paths.setdefault(string(name), []).append(string(path))
    return paths
