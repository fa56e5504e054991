"""What a scan of a stack's pins moves and how long it takes, beside installing them with uv. Both caches start empty.

    python -m benchmarks.remote [--stack vllm-0.25.0] [--no-install]

Both tools use the one index that UV_DEFAULT_INDEX or PIP_INDEX_URL names, or else uv's default. The install needs
room for the whole stack in the temporary folder: about 10 GB for vLLM.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import IO
from unittest import mock

from uv import find_uv_bin

from benchmarks.environments import FIXTURES, STACK_PYTHON, interpreter, stack_names, stack_pins
from benchmarks.measuring import machine, measure
from depcheck import pipeline
from depcheck.index.catalogue import open_catalogue
from depcheck.index.http import Client
from depcheck.index.platforms import choose_platform
from depcheck.index.uv import default_index
from depcheck.request import Request

_MOST_MEGABYTES = 300


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--stack", default="vllm-0.25.0", choices=stack_names())
    parser.add_argument("--no-install", action="store_true", help="leave out uv's side")
    parser.add_argument("--counted-scan", metavar="CACHE", help=argparse.SUPPRESS)
    options = parser.parse_args()
    pins = FIXTURES / "stacks" / f"{options.stack}.txt"
    if options.counted_scan:
        print(json.dumps(counted_scan(request_for(pins, options.counted_scan))))
        return 0
    use_one_index()
    print(machine())
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "benchmarks.remote", "--stack", options.stack, "--counted-scan", cache]
        runs = [measure(command), measure(command)]
        print(f"the stack's wheels: {wheel_bytes(options.stack, request_for(pins, cache)) / 1e6:,.0f} MB")
    first, second = counts = [Counter(json.loads(run.output)) for run in runs]
    for label, run, count in zip(("first scan", "second scan"), runs, counts, strict=True):
        print(
            f"{label}: {run.seconds:.1f} s, {run.megabytes:.0f} MB of memory, {count['errors']} errors; "
            f"{count['file bytes'] / 1e6:.0f} MB of files in {count['file requests']} requests, "
            f"{count['page bytes'] / 1e6:.0f} MB of index pages in {count['page requests']}"
        )
    if not options.no_install:
        print(f"uv pip install: {install_seconds(pins):.1f} s")
    return int(first["file bytes"] + first["page bytes"] >= _MOST_MEGABYTES * 1e6 or second["file requests"] > 0)


def request_for(pins: Path, cache: str) -> Request:
    return Request(requirements=(str(pins),), no_deps=True, python_version=STACK_PYTHON, cache_dir=cache)


def use_one_index() -> None:
    """An extra index on this machine's disk would hide part of the traffic."""
    index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("PIP_INDEX_URL") or default_index()
    for name in ("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"):
        os.environ.pop(name, None)
    os.environ.update(PIP_CONFIG_FILE=os.devnull, UV_NO_CONFIG="1", UV_DEFAULT_INDEX=index)


def counted_scan(request: Request) -> Mapping[str, int]:
    """Bodies are counted as they cross the wire, before any decompression."""
    replies = []
    copy = Client._copy

    def counting(client: Client, response: object, body: IO[bytes], limit: int) -> None:
        try:
            copy(client, response, body, limit)
        finally:
            replies.append(("page" if response.url.endswith("/") else "file", response.raw.tell()))

    with mock.patch.object(Client, "_copy", counting):
        count = Counter(errors=len(pipeline.scan(request).errors))
    for kind, size in replies:
        count.update({f"{kind} bytes": size, f"{kind} requests": 1})
    return count


def wheel_bytes(stack: str, request: Request) -> int:
    with open_catalogue(request, choose_platform(request, None)[0]) as catalogue:
        releases = (catalogue.release(*pin.split("==")) for pin in stack_pins(stack))
        return sum(release.file.size or 0 for release in releases if release and release.file)


def install_seconds(pins: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [find_uv_bin(), "pip", "install", "-q", "--no-deps", "-r", str(pins)]
        command += ["--python", interpreter(STACK_PYTHON), "--target", f"{folder}/site", "--cache-dir", f"{folder}/uv"]
        start = time.perf_counter()
        subprocess.run(command, check=True)
        return time.perf_counter() - start


if __name__ == "__main__":
    sys.exit(main())
