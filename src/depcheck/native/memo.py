"""Results that depend only on some files' content, kept in the store."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

import msgspec

from depcheck.queries.store import Store

Result = TypeVar("Result")


def remembered(
    store: Store, kind: str, inputs: Iterable[str], shape: type[Result], compute: Callable[[], Result]
) -> Result:
    """`inputs` are the stamps of the files, and whatever else the result depends on."""
    digest = hashlib.sha256("\0".join(inputs).encode("utf-8", "surrogatepass")).hexdigest()
    key = f"native:{kind}:{digest}"
    if (data := store.get(key)) is not None:
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(data, type=shape)
    result = compute()
    with suppress(UnicodeEncodeError):  # a name that is not UTF-8
        store.put(key, msgspec.msgpack.encode(result))
    return result
