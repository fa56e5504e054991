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
import zlib
from pathlib import Path
from typing import IO, Literal, TypeAlias

import msgspec

from depcheck.facts.compiling import refusal
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.facts.extract import Reading, extract
from depcheck.facts.library_loads import load_facts

_BATCH_BYTES = 256 * 1024
_LENGTH_BYTES = 8
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from depcheck.facts.workers import serve; serve()"


# What to make of a file: its facts and mentions, its calls that may open a library, or why it does not compile.
Task: TypeAlias = Reading | Literal["loads", "all loads", "refusal"]


class Job:
    """Whoever claims it first does it."""

    __slots__ = ("_claimed", "data", "result", "task")

    def __init__(self, data: bytes, task: Task) -> None:
        self.data, self.task, self._claimed = data, task, threading.Lock()
        self.result: bytes | None = None  # empty when the file stopped its worker

    def claim(self) -> bool:
        return self._claimed.acquire(blocking=False)

    def finish(self, result: bytes) -> None:
        self.result, self.data = result, b""

    def run(self) -> None:
        result = b""
        try:
            result = encoded_facts(self.data, self.task)
        finally:  # or else whoever wants it would wait for ever
            self.finish(result)


def encoded_facts(data: bytes, task: Task) -> bytes:
    if isinstance(task, Reading):
        # Those of all files are held throughout a scan.
        return msgspec.msgpack.encode([zlib.compress(msgspec.msgpack.encode(part), 1) for part in extract(data, task)])
    if task == "refusal":
        return msgspec.msgpack.encode(refusal(data))
    return msgspec.msgpack.encode(load_facts(data, sieve=task == "loads"))


class Pool:
    def __init__(self, size: int) -> None:
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._closed = False
        self._progress = threading.Condition()
        self._feeders = [threading.Thread(target=self._feed, daemon=True) for _ in range(size)]
        for feeder in self._feeders:
            feeder.start()

    def submit(self, job: Job | None) -> None:
        """A job that is claimed before its turn is dropped. None stops a feeder."""
        self._jobs.put(job)

    def wait_for(self, wanted: Job) -> None:
        """The caller takes other jobs meanwhile, so that its core is not idle."""
        with contextlib.suppress(queue.Empty):
            while wanted.result is None:
                job = self._jobs.get_nowait()
                if job and job.claim():
                    job.run()
        with self._progress:
            self._progress.wait_for(lambda: wanted.result is not None)

    def close(self) -> None:
        self._closed = True
        for _ in self._feeders:
            self.submit(None)
        for feeder in self._feeders:
            feeder.join(2)

    def _feed(self) -> None:
        worker = _Worker()
        try:
            while (batch := self._take()) is not None:
                self._run(worker, batch)
        finally:
            worker.stop()

    def _run(self, worker: _Worker, batch: list[Job]) -> None:
        try:
            results = worker.run(batch) if batch else []
            for index, job in enumerate(batch):
                # After a death each file is tried alone, so that only the one to blame is lost.
                job.finish(results[index] if results else (worker.run([job]) or [b""])[0])
        finally:
            for job in batch:
                job.finish(job.result or b"")
            with self._progress:
                self._progress.notify()

    def _take(self) -> list[Job] | None:
        batch: list[Job] = []
        size = 0
        with contextlib.suppress(queue.Empty):
            while size < _BATCH_BYTES:
                job = self._jobs.get(block=not batch)
                if job is None or self._closed:
                    return None
                if job.claim():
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
            return [encoded_facts(job.data, job.task) for job in batch]
        assert process.stdin and process.stdout
        try:
            _send(process.stdin, [(job.data, job.task) for job in batch])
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
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with contextlib.suppress(PermissionError):  # the kernel rations large pipes
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=null, pipesize=2 * _BATCH_BYTES)
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=null)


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
        batch = msgspec.msgpack.decode(message, type=list[tuple[bytes, Task]])
        _send(sys.stdout.buffer, [encoded_facts(data, task) for data, task in batch])
