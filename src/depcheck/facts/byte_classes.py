"""Character classes for the patterns that run over whole files.

`re` tests a class of three or more ranges with one look-up in a bitmap. `[^…]` takes two to three times as long.
"""

from __future__ import annotations

WORD = b"A-Za-z0-9_"


def none_of(excluded: bytes) -> bytes:
    return b"[%s]" % b"".join(b"\\x%02x" % byte for byte in range(256) if byte not in excluded)
