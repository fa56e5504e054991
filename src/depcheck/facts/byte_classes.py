"""Character classes for the patterns that run over whole files.

`re` tests a class of three or more ranges with one look-up in a bitmap. `[^…]` takes two to three times as long.
"""

from __future__ import annotations

from itertools import pairwise

WORD = b"A-Za-z0-9_"


def none_of(excluded: bytes) -> bytes:
    gaps = pairwise([-1, *sorted(excluded), 256])
    return b"[%s]" % b"".join(b"\\x%02x-\\x%02x" % (low + 1, high - 1) for low, high in gaps if high - low > 1)
