"""Read a log once, in bounded memory, and fold what repeats."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable

from depcheck import limits
from depcheck.logs.model import Crash, Log, Raised
from depcheck.logs.stated import StatedVersions, python_in
from depcheck.logs.symptoms import symptom_of
from depcheck.logs.tracebacks import Tracebacks, is_warning

_LAST_LINE = re.compile(r"(?<![\w.])((?:\w{1,60}\.){0,8}[A-Z]\w{0,60}(?:Error|Exception)): (.+)")
# What a loader, an option parser or a driver prints, with no exception.
_PLAIN_ERROR = re.compile(
    r"(?<!\S)(?:\S{1,200}(?: serve)?: (?:error: |symbol lookup error|error while loading)|CUDA error: ).*"
    r"|(?<!\S)\S{1,200}: version .(?:GLIBC|CXXABI).*"
)
_SWALLOWED = re.compile(r"[Ii]mport error.{0,200}?: ((?:cannot import name|No module named) .+)")
_NUMBER = re.compile(r"\b(?:0x[0-9a-f]+|[0-9a-f-]{16,}|\d+)\b")


def read_log(lines: Iterable[str]) -> Log:
    folder, stated = _Folder(), StatedVersions()
    tracebacks = Tracebacks(folder.add)
    for line in lines:
        if tracebacks.take(line):
            continue
        stated.take(line)
        if ("rror" in line or "Exception" in line or "not found" in line) and (crash := _without_frames(line)):
            folder.add(crash)
    tracebacks.close()
    crashes = folder.crashes()
    paths = (
        path
        for crash in crashes
        for raised in crash.chain
        for path in (*(frame.path for frame in reversed(raised.frames)), raised.message)
    )
    listed = ".".join(stated.versions.pop("python", "").split(".")[:2])
    return Log(crashes, stated.versions, next(filter(None, map(python_in, paths)), listed or None), folder.dropped)


def _without_frames(line: str) -> Crash | None:
    if found := _LAST_LINE.search(line):
        return Crash((Raised(found[1], found[2].rstrip("` ")),), is_warning=is_warning(line[: found.start()]))
    if found := _SWALLOWED.search(line):
        return Crash((Raised("ImportError", found[1]),), is_warning=True)
    if (found := _PLAIN_ERROR.search(line)) and symptom_of(raised := Raised("", found[0])):
        return Crash((raised,), is_warning=is_warning(line[: found.start()]))
    return None


class _Folder:
    """Failures that differ only in numbers, such as a rank or an address, are one."""

    def __init__(self) -> None:
        self.dropped = 0
        self._crashes: dict[Hashable, Crash] = {}

    def add(self, crash: Crash) -> None:
        first = crash.chain[0]
        key = (_gist(first), first.frames[-1:], crash.chain[-1].exception)
        if known := self._crashes.get(key):
            is_mild = known.is_warning and crash.is_warning
            self._crashes[key] = Crash(known.chain, known.count + 1, is_mild)
        elif len(self._crashes) < limits.LOG_FAILURES * (2 if self._is_full() and _may_be_conflict(crash) else 1):
            self._crashes[key] = crash
        else:
            self.dropped += 1

    def crashes(self) -> tuple[Crash, ...]:
        """Servers repeat a traceback's last line on its own, and that adds nothing."""
        traced = {_gist(raised) for crash in self._crashes.values() for raised in crash.chain if raised.frames}
        return tuple(
            crash
            for crash in self._crashes.values()
            if any(raised.frames for raised in crash.chain) or _gist(crash.chain[0]) not in traced
        )

    def _is_full(self) -> bool:
        return len(self._crashes) >= limits.LOG_FAILURES


def _gist(raised: Raised) -> tuple[str, str]:
    return raised.exception.rpartition(".")[2], _NUMBER.sub("0", raised.message[:300])


def _may_be_conflict(crash: Crash) -> bool:
    """Room is kept for these, so that a flood of other errors cannot hide one."""
    return any((found := symptom_of(raised)) and found.kind not in ("other", "aftermath") for raised in crash.chain)
