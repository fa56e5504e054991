"""Source text as logical lines of tokens, without its comments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

Token: TypeAlias = tuple[bytes, bytes]  # the space before it, and its text
OPENING, CLOSING = frozenset((b"(", b"[", b"{")), frozenset((b")", b"]", b"}"))

_TOKEN = re.compile(
    rb"""((?:[ \t\f]|\\\n)*) (?:\#[^\n]*)? (
        [rRbBuU]{0,2} (?: "{3} [^"\\]* (?:(?:\\.|"(?!"")) [^"\\]*)* "{3} | " [^"\\\n]* (?:\\. [^"\\\n]*)* "
                        | '{3} [^'\\]* (?:(?:\\.|'(?!'')) [^'\\]*)* '{3} | ' [^'\\\n]* (?:\\. [^'\\\n]*)* ' )
        | \.?\d (?:[eE][-+]|[\w.])* | [\w\x80-\xff]+ | \0\d+\0
        | \.\.\. | -> | (?:\*\*|//|<<|>>|[-+*/%&|^<>=!:@])=? | . )""",
    re.VERBOSE | re.DOTALL,
)
_COMPOUND = frozenset(b"if elif else for while try except finally with def class async".split())
_UNJOINABLE = frozenset((b"@", b"case"))


class Line(NamedTuple):
    level: int
    kind: Literal["header", "simple", "other"]  # only a simple statement may share its line
    tokens: list[Token]


def logical_lines(text: bytes) -> list[Line]:
    """One for each statement: semicolons and one-line suites are taken apart."""
    lines: list[Line] = []
    widths = [0]
    for tokens in _token_lines(text):
        width = len(tokens[0][0].partition(b"\\")[0].rpartition(b"\f")[2].expandtabs())
        while width < widths[-1]:
            widths.pop()
        if width > widths[-1]:
            widths.append(width)
        lines += _statements(tokens, len(widths) - 1)
    return lines


def _token_lines(text: bytes) -> Iterator[list[Token]]:
    tokens: list[Token] = []
    depth, is_broken = 0, False
    for token in _TOKEN.findall(text + b"\n"):
        word = token[1]
        if word == b"\n":
            is_broken = depth > 0
            if tokens and not depth:
                yield tokens
                tokens = []
            continue
        if word in OPENING:
            depth += 1
        elif word in CLOSING:
            depth -= 1
        tokens.append((b"\n" + token[0], word) if is_broken else token)
        is_broken = False


def _statements(tokens: list[Token], level: int) -> Iterator[Line]:
    first = tokens[0][1]
    if tokens[-1][1] == b":":
        yield Line(level, "header", tokens)
    elif first in _UNJOINABLE:
        yield Line(level, "other", tokens)
    elif first in _COMPOUND:
        end = _header_length(tokens)
        yield Line(level, "header", tokens[:end])
        yield from _simple_statements(tokens[end:], level + 1)
    else:
        yield from _simple_statements(tokens, level)


def _simple_statements(tokens: list[Token], level: int) -> Iterator[Line]:
    start = 0
    for end in [*(at for at, token in enumerate(tokens) if token[1] == b";"), len(tokens)]:
        if end > start:
            yield Line(level, "simple", tokens[start:end])
        start = end + 1


def _header_length(tokens: list[Token]) -> int:
    depth = lambdas = 0
    for length, (_, word) in enumerate(tokens, 1):
        depth += (word in OPENING) - (word in CLOSING)
        if not depth:
            lambdas += (word == b"lambda") - (word == b":")
            if lambdas < 0:
                return length
    return len(tokens)
