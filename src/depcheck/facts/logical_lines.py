"""Parse single statements out of a file, by the number of any line of theirs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from depcheck.facts.outline import Outline
from depcheck.facts.parsing import Unparsable, parse_lowered

_FIRST_WORD = re.compile(rb"[ \t]*(@|\w*)")
# What must stand before and after a clause, for it to parse alone.
_BEFORE = {b"elif": "if 1:0", b"else": "if 1:0", b"except": "try:0", b"finally": "try:0"}
_AFTER = {b"try": "finally:0", b"@": "def f():0"}


class LogicalLines:
    def __init__(self, outline: Outline) -> None:
        self._outline, self._source = outline, outline.source.split(b"\n")
        self._masked = outline.masked.split(b"\n")  # the first is empty, so a line's number is its index
        self._depths = outline.depths()
        self._done: set[int] = set()

    def parse(self, lines: Iterable[int]) -> list[ast.stmt] | None:
        """The statements on these lines that were not parsed before. Of a compound one, only that line's part.

        None when some cannot be parsed alone, and so the whole file must be.
        """
        if self._outline.has_unusual_f_string:
            return None
        statements = []
        for line in sorted(lines):
            if line not in self._done and line < len(self._masked):
                first, last = self._bounds(line)
                self._done.update(range(first, last + 1))
                try:
                    statements += self._statements(first, last)
                except Unparsable:
                    return None
        return statements

    def _goes_on(self, line: int) -> bool:
        return self._depths[line] > 0 or self._masked[line].endswith(b"\\")

    def _bounds(self, line: int) -> tuple[int, int]:
        first = last = line
        while self._goes_on(first - 1):
            first -= 1
        while self._goes_on(last) and last + 1 < len(self._masked):
            last += 1
        return first, last

    def _statements(self, first: int, last: int) -> list[ast.stmt]:
        """They keep their own lines and columns."""
        start = _FIRST_WORD.match(self._masked[first])
        if start is None or not self._masked[first].strip():
            return []
        word, indent = start[1], start[0].removesuffix(start[1]).decode()
        text = b"\n".join(self._source[first - 1 : last]).decode()
        opens_a_block = self._masked[last].rstrip().endswith(b":")
        head, tail = ["if 1:"] if indent else [], []
        if word == b"case" and opens_a_block and indent:
            head = ["match 1:"]
        elif word in _BEFORE:
            head.append(indent + _BEFORE[word])
        if opens_a_block:
            tail.append(f"{indent} {'case 1:0' if word == b'match' else '0'}")
        if word in _AFTER:
            tail.append(indent + _AFTER[word])
        skipped = first - 1 - len(head)
        body = parse_lowered("\n" * skipped + "\n".join([*head, text, *tail]))[0].body
        body = body[0].body if indent and isinstance(body[0], ast.If) else body
        return body if skipped >= 0 else [ast.increment_lineno(statement, skipped) for statement in body]
