"""A pool of processes that turn files into encoded facts.

They are plain child interpreters on pipes. `multiprocessing` would import the caller's main module again, or fork a
process that has threads.
"""

from __future__ import annotations

import contextlib
import queue
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from depcheck.facts.deep_stack import with_deep_stack
from depcheck.facts.extract import Reading, extract
from depcheck.facts.model import unreadable

_BATCH_BYTES = 256 * 1024
_LENGTH_BYTES = 8
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from depcheck.facts.workers import serve; serve()"

WORKER_DIED = msgspec.msgpack.encode(unreadable("stopped the process that was reading it"))


class Job(NamedTuple):
    data: bytes
    reading: Reading
    result: Future[bytes]


def encoded_facts(data: bytes, reading: Reading) -> bytes:
    return msgspec.msgpack.encode(extract(data, reading))


class Pool:
    def __init__(self, size: int) -> None:
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._closed = False
        self._feeders = [threading.Thread(target=self._feed, daemon=True) for _ in range(size)]
        for feeder in self._feeders:
            feeder.start()

    def submit(self, job: Job) -> None:
        """A job whose result is cancelled before its turn is dropped."""
        self._jobs.put(job)

    def close(self) -> None:
        self._closed = True
        for _ in self._feeders:
            self._jobs.put(None)
        for feeder in self._feeders:
            feeder.join(2)

    def _feed(self) -> None:
        worker = _Worker()
        try:
            while (batch := self._take()) is not None:
                results = worker.run(batch) if batch else []
                for index, job in enumerate(batch):
                    # After a death each file is tried alone, so that only the one to blame is lost.
                    job.result.set_result(results[index] if results else (worker.run([job]) or [WORKER_DIED])[0])
        finally:
            worker.stop()

    def _take(self) -> list[Job] | None:
        batch: list[Job] = []
        size = 0
        with contextlib.suppress(queue.Empty):
            while size < _BATCH_BYTES:
                job = self._jobs.get(block=not batch)
                if job is None or self._closed:
                    return None
                if job.result.set_running_or_notify_cancel():
                    batch.append(job)
                    size += len(job.data) + 1000
        return batch


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, batch: list[Job]) -> list[bytes] | None:
        """None when the process died."""
        try:
            process = self._process = self._process or _spawn()
        except OSError:  # no process can be started here
            return [encoded_facts(job.data, job.reading) for job in batch]
        assert process.stdin and process.stdout
        try:
            _send(process.stdin, [(job.data, job.reading) for job in batch])
            return msgspec.msgpack.decode(_receive(process.stdout), type=list[bytes])
        except (OSError, msgspec.DecodeError):
            self.stop()
            return None

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with contextlib.suppress(OSError), process:
                pass


def _spawn() -> subprocess.Popen[bytes]:
    # -I and -S keep the working directory and every .pth file out: either may belong to the target.
    path = [*filter(None, sys.path), str(Path(__file__).parents[2])]
    command = [sys.executable, "-I", "-S", *(["-B"] if sys.dont_write_bytecode else []), "-c", _BOOTSTRAP, *path]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _send(stream: IO[bytes], value: object) -> None:
    data = msgspec.msgpack.encode(value)
    stream.write(len(data).to_bytes(_LENGTH_BYTES, "big") + data)
    stream.flush()


def _receive(stream: IO[bytes]) -> bytes:
    return stream.read(int.from_bytes(stream.read(_LENGTH_BYTES), "big"))


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops us
    with_deep_stack(_serve)


def _serve() -> None:
    while message := _receive(sys.stdin.buffer):
        batch = msgspec.msgpack.decode(message, type=list[tuple[bytes, Reading]])
        _send(sys.stdout.buffer, [encoded_facts(data, reading) for data, reading in batch])
