"""The time and memory that reading takes, as a log grows."""

from __future__ import annotations

import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import measure
from benchmarks.why.server_log import in_server_log

_MEGABYTES = (10, 100, 1000)
_REQUEST = (
    "server-1  | (APIServer pid=1) INFO 03-05 10:01:02 [loggers.py:123] Engine 000: Avg prompt throughput: "
    "{0}.0 tokens/s, Running: {0} reqs, GPU KV cache usage: 3.1%\n"
)
_CRASH = """\
Traceback (most recent call last):
  File "/srv/app.py", line {0}, in handle
    return table[name]
KeyError: 'user-{0}x'
"""


def run() -> int:
    """Every 200 lines bring a traceback that was not seen before, which is the worst case for folding."""
    with tempfile.TemporaryDirectory() as folder:
        log, block = Path(folder, "server.log"), 0
        for megabytes in _MEGABYTES:
            with log.open("a", encoding="utf-8") as file:
                while file.tell() < megabytes * 1_000_000:
                    block += 1
                    file.write("".join(map(_REQUEST.format, range(200))) + in_server_log(_CRASH.format(block)))
            before = _processor_seconds()
            read = measure([sys.executable, "-m", "depcheck", "why", str(log), "--offline"])
            times = f"{read.seconds:.1f} s, of which {_processor_seconds() - before:.1f} s on a processor"
            print(f"{megabytes:5} MB: {times}; {read.megabytes:.0f} MB of memory", flush=True)
    return 0


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
