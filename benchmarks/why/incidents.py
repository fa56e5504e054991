"""The logs in fixtures/logs, with no target and an empty cache: the answer, the time and the bytes fetched."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import IO
from unittest import mock

import depcheck
from benchmarks.environments import FIXTURES
from depcheck.index.http import Client, Reply
from depcheck.reports.diagnosis import lines
from depcheck.reports.lines import plain_text


def run() -> int:
    sizes: list[int] = []
    real = Client.get

    def counted(client: Client, url: str, headers: Mapping[str, str], body: IO[bytes], *limits: int) -> Reply:
        reply = real(client, url, headers, body, *limits)
        sizes.append(body.tell())
        return reply

    for log in sorted((FIXTURES / "logs").glob("incident-*.log")):
        sizes.clear()
        start = time.perf_counter()
        with mock.patch.object(Client, "get", counted):
            found = depcheck.why(log, no_cache=True)
        print(plain_text(lines(found)))
        print(f"{log.name}: {time.perf_counter() - start:.1f} s, {sum(sizes) / 1e6:.1f} MB in {len(sizes)} requests\n")
    return 0
