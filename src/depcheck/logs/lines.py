"""A log of any size, as plain lines: no colour codes, and the text inside JSON records."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from depcheck import limits
from depcheck.errors import CannotCheck

# Pasting often drops or spells out the escape character, and leaves the rest of the code.
_COLOUR = re.compile(r"(?:\x1b|\^\[|\ufffd|\u241b|#033|\\u001b|\\x1b|\\033)\[[\d;?]*[A-Za-z]|\[\d{1,2}(?:;\d{1,3})*m")
_TYPOGRAPHY = str.maketrans(
    "\u201c\u201d\u2018\u2019\u00a0\u202f\u3000\u2502", "\"\"''   |", "\ufeff\u200b\u2060\u200e"
)
_MESSAGE_KEYS = frozenset(("log", "message", "msg", "MESSAGE", "text", "textPayload", "line", "error", "exception"))
_JSON_DEPTH = 4
_LAST_WORDS = re.compile(r"Traceback \(most recent call last\)|^\w+Error: ", re.MULTILINE)


def read_lines(name: str) -> Iterator[str]:
    """`-` is standard input. The file may be compressed with gzip."""
    try:
        with ExitStack() as stack:
            source: Any = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
            if source.peek(2).startswith(b"\x1f\x8b"):
                source = stack.enter_context(gzip.open(source))
            text = io.TextIOWrapper(source, _encoding(source.peek(4)), errors="replace")
            stack.callback(text.detach)
            while line := text.readline(limits.LOG_RECORD_CHARACTERS):
                yield from plain_lines(line)
    except (OSError, EOFError, zlib.error) as problem:
        raise CannotCheck(f"cannot read {name}: {getattr(problem, 'strerror', None) or problem}") from problem


def looks_like_log(path: str) -> bool:
    """By its name, or by a traceback near its start."""
    try:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            start = file.read(limits.MEBIBYTE)
    except OSError:
        return False
    text = start.decode(_encoding(start), "replace")
    return "\0" not in text and (path.endswith(".log") or _LAST_WORDS.search(text) is not None)


def split_lines(text: str) -> Iterator[str]:
    return (row for line in text.splitlines() for row in plain_lines(line))


def plain_lines(line: str, depth: int = 0) -> Iterator[str]:
    start = line.find('{"', 0, 200) if depth < _JSON_DEPTH else -1
    if start >= 0 and "Error: " not in line[:start] and (texts := _texts_of_record(line[start:])):
        for row in (row for text in texts for row in text.splitlines()):
            yield from plain_lines(line[:start] + row, depth + 1)
        return
    # A traceback that was printed with repr(), or by a collector that escapes line ends.
    is_escaped = '", line ' in line and ("\\n " in line or "#012" in line)
    for row in re.split(r"\\n|#012", line.replace('\\"', '"').replace("\\'", "'")) if is_escaped else (line,):
        row = _COLOUR.sub("", row[: limits.LOG_LINE_CHARACTERS])
        yield (row if row.isascii() else row.translate(_TYPOGRAPHY)).rstrip()


def _encoding(start: bytes) -> str:
    """PowerShell redirects to UTF-16. All that matters in a log is ASCII, so any 8-bit encoding reads as UTF-8."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return {(False, True): "utf-16-le", (True, False): "utf-16-be"}.get(
        (start[:3:2] == b"\0\0", start[1:4:2] == b"\0\0"), "utf-8-sig"
    )


def _texts_of_record(text: str) -> list[str]:
    try:
        return list(_texts(json.loads(text), ""))
    except (ValueError, RecursionError):
        return []


def _texts(value: object, key: str) -> Iterator[str]:
    if isinstance(value, str) and (key in _MESSAGE_KEYS or "\n" in value):
        yield value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, key)
