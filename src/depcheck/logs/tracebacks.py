"""Put tracebacks together from lines that have prefixes, and that several workers write at once.

No list of log formats is needed. Whatever stands before `File "…"` is the prefix of one *writer*, and each later line
with that prefix, its times aside, belongs to that writer's traceback. Indentation is never relied on.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from depcheck import limits
from depcheck.logs.model import Crash, Frame, Raised

_FRAMES = (
    re.compile(r'File "(?P<path>[^"]{1,500})", line (?P<line>\d{1,7})(?:, in ?(?P<function>[\w<>. ]*))?'),
    re.compile(r"File (?P<path>\S{1,500}\.py):(?P<line>\d{1,7})(?:, in (?:\w+\.)*(?P<function>[\w<>]+))?"),  # IPython
    re.compile(r"(?<!\S)(?P<path>\S{1,500}\.py):(?P<line>\d{1,7}):? in (?P<function>[\w<>]+)[ |]*$"),  # pytest, rich
)
_MARKED_SOURCE = re.compile(r"(?:-+>|\u2771) *\d+ [ |]*(.*?)[ |]*$")  # IPython and rich quote several numbered lines
_NOT_SOURCE = re.compile(r"[\s~^]*$|\d+(?: |$)|\[Previous line|\.\.\.<\d+ lines>|\(\.\.\.|```|[\u2500-\u257f]")
_EXCEPTION = re.compile(r"(?:E +)?(?P<name>(?:[A-Za-z_][\w<>]*\.)*[A-Za-z_]\w*)(?:: ?(?P<message>.*))?")
_USUAL_NAME = re.compile(r"(?:Error|Exception|Interrupt|SystemExit|ExceptionGroup)$")
_OTHER_NAME = re.compile(r"(?:.*\.)?_?[A-Z]+[a-z]\w*|.+\.\w*(?:error|timeout)")
_TIME = re.compile(r"\d+(?:[-:./,T]\d+)+|\d{9,}|^\s*\d+")
_OTHER_RECORD = re.compile(r"\W{0,2}(?:\d\d\d*[-:/]\d\d|(?:INFO|DEBUG|WARNING|ERROR|CRITICAL)\b)|\(\S+ pid=|\[rank\d")
_WARNING = re.compile(r"\b(?:WARN|WARNING|INFO|DEBUG)\b")
_MARGIN = " \t|+"  # exception groups and rich draw one

_PATIENCE = 2000  # lines of others, after which a writer is taken to have finished
_MESSAGE_LINES = 30


def is_warning(prefix: str) -> bool:
    return _WARNING.search(prefix) is not None


class Tracebacks:
    """Feed it lines. It calls `found` with each traceback that ends."""

    def __init__(self, found: Callable[[Crash], None]) -> None:
        self._found = found
        self._writers: dict[str, _Writer] = {}  # the longest prefix first
        self._number = 0
        self._warned_at = -_PATIENCE  # the last header that was logged as a warning

    def take(self, line: str) -> bool:
        """Whether the line is a part of a traceback."""
        self._number += 1
        if self._writers and self._number % _PATIENCE == 0:
            self._end([key for key, one in self._writers.items() if self._number - one.last_line > _PATIENCE])
        if "File " in line or " in " in line:
            for pattern in _FRAMES:
                if match := pattern.search(line):
                    frame = Frame(match["path"], int(match["line"]), (match["function"] or "").strip())
                    self._writer(line[: match.start()]).add(frame, self._number)
                    return True
        if "Traceback (most" in line and is_warning(line):
            self._warned_at = self._number
        for key, writer in self._writers.items():
            if prefix := writer.prefix.match(line):
                is_taken = writer.take(line[prefix.end() :].lstrip(_MARGIN), self._number)
                if writer.has_ended:
                    self._end([key])
                return is_taken
        return False

    def close(self) -> None:
        self._end(list(self._writers))

    def _writer(self, prefix: str) -> _Writer:
        key = " ".join(_TIME.sub("\0", prefix[:300].rstrip(_MARGIN).removesuffix("E")).split())
        if key in self._writers and self._writers[key].is_complete:
            self._end([key])
        if key not in self._writers:
            if len(self._writers) >= limits.LOG_WRITERS:
                self._end([min(self._writers, key=lambda key: self._writers[key].last_line)])
            writer = _Writer(_pattern(key), is_warning(key) or self._warned_at == self._number - 1)
            self._writers = dict(sorted([*self._writers.items(), (key, writer)], key=lambda item: -len(item[0])))
        return self._writers[key]

    def _end(self, keys: list[str]) -> None:
        for writer in sorted(map(self._writers.pop, keys), key=lambda writer: writer.last_line):
            if writer.chain:
                self._found(Crash(tuple(writer.chain), is_warning=writer.is_warning))


@lru_cache(maxsize=256)
def _pattern(key: str) -> re.Pattern[str]:
    words = (r"\d[-\d:./,T]{0,40}".join(map(re.escape, word.split("\0"))) for word in key.split())
    # Or else the prefix of worker 1 would match the lines of worker 10.
    return re.compile(r"\s*" + r"\s*".join(words) + (r"(?!\w)" if key[-1:].isalnum() else ""))


class _Writer:
    """One chain of exceptions, as far as it has been written."""

    def __init__(self, prefix: re.Pattern[str], is_warning: bool) -> None:
        self.prefix = prefix
        self.is_warning = is_warning
        self.chain: deque[Raised] = deque(maxlen=limits.LOG_CHAIN)
        self.last_line = 0
        self.has_ended = False
        self._frames: deque[Frame] = deque(maxlen=limits.LOG_FRAMES)
        self._is_linked = False  # a sentence has announced the next exception of the chain
        self._is_direct = False
        self._lines_after = 0
        self._message_is_open = False

    @property
    def is_complete(self) -> bool:
        return bool(self.chain) and not self._frames and not self._is_linked

    def add(self, frame: Frame, number: int) -> None:
        self._frames.append(frame)
        self.last_line = number

    def take(self, text: str, number: int) -> bool:
        if text.startswith(("During handling of the above", "The above exception was the direct")):
            self._is_linked, self._is_direct = True, text.startswith("The")
        elif "Traceback (most recent call" in text:
            self._frames.clear()  # those of a stack dump, or of a traceback that was cut short
            self.has_ended = not self._is_linked
        elif self.is_complete:
            return self._continue_message(text)
        elif _OTHER_RECORD.match(text):
            return False
        elif (match := _EXCEPTION.fullmatch(text)) and self._is_exception(match["name"]):
            message = (match["message"] or "").strip()
            self.chain.append(Raised(match["name"], message, tuple(self._frames), is_from_previous=self._is_direct))
            self._frames.clear()
            self._is_linked = self._is_direct = False
            self._lines_after, self._message_is_open = 0, True
        elif not self._quote(text):
            return False
        self.last_line = number
        return True

    def _is_exception(self, name: str) -> bool:
        is_due = not self._frames or bool(self._frames[-1].text) or self._frames[-1].path.startswith("<")
        return bool(_USUAL_NAME.search(name) or (is_due and _OTHER_NAME.fullmatch(name)))

    def _quote(self, text: str) -> bool:
        if not self._frames or self._frames[-1].text:
            return False
        marked = _MARKED_SOURCE.match(text)
        if marked or not _NOT_SOURCE.match(text):
            source = (marked[1] if marked else text)[: limits.QUOTED_LINE_CHARACTERS]
            self._frames[-1] = replace(self._frames[-1], text=source)
        return True

    def _continue_message(self, text: str) -> bool:
        """Nothing marks the end of a message. Only import errors are known to have empty lines in theirs."""
        last = self.chain[-1]
        self._lines_after += 1
        self.has_ended = self._lines_after > _MESSAGE_LINES
        if _OTHER_RECORD.match(text) or (not text and last.exception != "ImportError"):
            self._message_is_open = False
        if self._message_is_open and text:
            self.chain[-1] = replace(last, more=f"{last.more}\n{text}"[: limits.LOG_LINE_CHARACTERS])
        return False
