"""Find a file's functions without parsing them.

Parsing is the main cost of a scan, and most text is function bodies. With strings and comments masked, indentation and
brackets are enough to cut those out. What remains, the skeleton, goes to the real parser.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from depcheck.facts.byte_classes import WORD, none_of


def _quoted(quote: bytes) -> bytes:
    parts = {b"q": quote, b"long": none_of(quote + b"\\"), b"short": none_of(quote + b"\\\n")}
    return (
        rb"%(q)s%(q)s%(q)s%(long)s*(?:(?:\\.|%(q)s(?!%(q)s%(q)s))%(long)s*)*%(q)s%(q)s%(q)s"
        rb"|%(q)s%(short)s*(?:\\.%(short)s*)*%(q)s"
    ) % parts


# Code, in which name-like strings stay, and then one other string or a comment. It matches at every position.
_CODE_THEN_TEXT = re.compile(
    rb"""(%(code)s*(?:(?:"%(name)s+"|'%(name)s+')%(code)s*){0,200})(#[^\n]*|%(double)s|%(single)s|["'][^\n]*|\Z)"""
    % {
        b"code": none_of(b"\"'#"),
        b"name": b"[%s.:<>=-]" % WORD,
        b"double": _quoted(b'"'),
        b"single": _quoted(b"'"),
    },
    re.DOTALL,
)
_FIELD = re.compile(rb"\{((?:[^{}]|\{[^{}]*\})*)\}")
_INNER_STRING = re.compile(rb"""(?<![fF])'[^']*'|(?<![fF])"[^"]*\"""")
_FIELD_NOISE = bytes.maketrans(b"'\"#\n", b"    ")
_LONG_NAME = re.compile(rb"""(?:"{3}|'{3})([%s.:<>=-]+)(?:"{3}|'{3})""" % WORD)
_UNUSUAL_FIELD = re.compile(rb"\{[^{}]*(?:\\|\Z)")
_DEF = re.compile(rb"\n([ \t]*)(?=[ad])(async(?:[ \t]|\\\n)+)?def(?:[ \t]|\\\n)+([\w\x80-\xff]+)")
_HEADER_END = re.compile(rb":[ \t]*\n")
_DEDENT = rb"\n(?![ \t]{%d})(?<!\\\n)[ \t]*\S"
_ONE_BRACKET = bytes.maketrans(b"[]{}", b"()()")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"()[]{}"))
_HASH, _BRACE, _NEWLINE = b"#{\n"  # `in` finds a number much sooner than a string of one byte
_F_PREFIXES = (b"f", b"F", b"fr", b"Fr", b"fR", b"FR", b"t", b"T", b"tr")


def _balanced(depth: int, flat: bytes = none_of(b"()\f")) -> bytes:
    """The mask holds no form feed; leaving that out too makes the class a bitmap."""
    return rb"\(%s*\)" % flat if depth == 0 else rb"\(%s*(?:%s%s*)*\)" % (flat, _balanced(depth - 1), flat)


BALANCED = re.compile(_balanced(8))


class Span(NamedTuple):
    """A function that no other function holds."""

    line: int
    end: int
    start_offset: int  # in the masked text
    end_offset: int
    parameters: str  # with the parentheses; empty when they could not be made out
    head: bytes  # the line that stands for it in the skeleton


_START, _LINE = attrgetter("start_offset"), attrgetter("line")


class Masked:
    """A file with no comments and few strings. It starts with a newline, so those before an offset count its line."""

    def __init__(self, masked: bytes, functions: list[Span]) -> None:
        self.masked, self.functions = masked, functions
        self.joined = masked.replace(b"\\\n", b"  ")  # with the same offsets, and no line that a backslash continues
        self.flat = self.joined.translate(_ONE_BRACKET)

    def lines_at(self, offsets: Iterable[int]) -> list[int]:
        lines, line, done = [], 0, 0
        for offset in sorted(offsets):
            line, done = line + self.masked.count(b"\n", done, offset), offset
            lines.append(line)
        return lines

    def depths(self) -> list[int]:
        """How many brackets are open at the end of each line."""
        lines = self.masked.translate(_ONE_BRACKET, _NOT_BRACKETS.replace(b"\n", b"")).replace(b"()", b"").split(b"\n")
        return list(accumulate([2 * line.count(b"(") - len(line) if line else 0 for line in lines]))

    def function_at(self, offset: int) -> Span | None:
        index = bisect_right(self.functions, offset, key=_START)
        return self.functions[index - 1] if index and offset < self.functions[index - 1].end_offset else None

    def is_in_a_function(self, line: int) -> bool:
        index = bisect_right(self.functions, line, key=_LINE)
        return bool(index) and line <= self.functions[index - 1].end

    def without_bodies(self) -> bytes:
        """Of each function, only what is evaluated when it is defined."""
        pieces, done = [], 0
        for span in self.functions:
            found = BALANCED.search(self.flat, span.start_offset, span.end_offset)
            colon = _HEADER_END.search(self.joined, found.end(), span.end_offset) if found else None
            end = (
                colon.start()
                if colon and _is_balanced(self.flat[span.start_offset : colon.start()])
                else span.end_offset
            )
            pieces += [self.masked[done:end], b"\n" * self.masked.count(b"\n", end, span.end_offset)]
            done = span.end_offset
        return b"".join([*pieces, self.masked[done:]])


class Outline(Masked):
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.has_unusual_f_string = False
        super().__init__(self._mask(source), [])

    def cut_functions(self) -> None:
        masked, flat = self.masked, self.flat
        dedents: dict[int, re.Pattern[bytes]] = {}
        offset = line = 0
        while found := _DEF.search(masked, offset):
            start, width = found.start(), len(found[1])
            dedent = dedents.get(width) or dedents.setdefault(width, re.compile(_DEDENT % (width + 1)))
            end, depth = found.end(), 0
            while True:
                following = dedent.search(masked, end + 1)
                counted, end = end, following.start() if following else len(masked)
                depth += flat.count(b"(", counted, end) - flat.count(b")", counted, end)
                if depth <= 0 or not following:
                    break
            if depth:  # the mask went wrong, or the file is not Python: leave it all to the parser
                self.functions.clear()
                return
            first = line + masked.count(b"\n", offset, start) + 1
            line = first - 1 + masked.count(b"\n", start, end)
            head = b"%sdef %s():pass" % (found[1] + (b"async " if found[2] else b""), found[3])
            self.functions.append(Span(first, line, start, end, self._parameters(found.end()), head))
            offset = end

    def take_functions(self, tree: ast.Module) -> None:
        """Find the functions in a whole tree, for a file that could not be cut."""
        starts = [0, *accumulate(len(line) + 1 for line in self.masked.split(b"\n")[1:])]
        self.functions.clear()
        pending: list[ast.AST] = [tree]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                end = min(node.end_lineno or node.lineno, len(starts) - 1)
                line = min(node.lineno, end)
                self.functions.append(Span(line, end, starts[line - 1], starts[end], "", b""))
            elif not isinstance(node, ast.expr):
                pending += ast.iter_child_nodes(node)
        self.functions.sort()

    def skeleton(self) -> bytes:
        """The source with each function reduced to one line, and every other line where it was."""
        lines = self.source.split(b"\n")
        kept: list[bytes] = []
        done = 0
        for span in self.functions:
            kept += lines[done : span.line - 1]
            kept.append(span.head + b"\n" * (span.end - span.line))
            done = span.end
        return b"\n".join(kept + lines[done:])

    def _parameters(self, offset: int) -> str:
        found = BALANCED.match(self.flat, offset)
        if found and self.masked[offset] == ord("["):  # type parameters
            found = BALANCED.match(self.flat, found.end())
        return self.joined[found.start() : found.end()].decode("utf-8", "replace") if found else ""

    def _mask(self, source: bytes) -> bytes:
        pieces = [b"\n"]
        for code, text in _CODE_THEN_TEXT.findall(source):
            pieces.append(code)
            if not text or text[0] == _HASH:
                continue
            if _BRACE in text and code.endswith(_F_PREFIXES):
                pieces.append(self._fields(text.replace(b"{{", b"")))
            elif len(text) < 200 and (name := _LONG_NAME.fullmatch(text)):
                pieces.append(b'"%s"' % name[1])
            else:
                pieces.append(b'""')
            if _NEWLINE in text:
                pieces.append(b"\\\n" * text.count(b"\n") + b" ")
        return b"".join(pieces).replace(b"\f", b"")

    def _fields(self, f_string: bytes) -> bytes:
        """The code in an f-string's braces, as `""[a, b]`."""
        fields = b", ".join(_FIELD.findall(f_string))
        fields = _INNER_STRING.sub(b"_", fields).translate(_FIELD_NOISE)
        if _UNUSUAL_FIELD.search(f_string) or not _is_balanced(fields.translate(_ONE_BRACKET)):
            self.has_unusual_f_string = True
            return b'""'
        return b'""[%s]' % fields


def _is_balanced(flat: bytes) -> bool:
    return flat.count(b"(") == flat.count(b")")


def deepest_nesting(text: str) -> int:
    """A bound on how deep a parser recurses: open brackets, plus the operators of the longest line."""
    masked = Outline(text.encode("utf-8", "replace")).masked
    brackets = masked.translate(_ONE_BRACKET, _NOT_BRACKETS)
    depth = max(accumulate(1 if bracket == ord("(") else -1 for bracket in brackets), default=0)
    joined = re.sub(rb"\\?\n\s*(?=[-+*/|&^%@.~])|(?<=[-+*/|&^%@.~])\s*\\?\n", b" ", masked)
    operators = max(len(re.findall(rb"[-+*/|&^%@.~(\[]|\b(?:not|and|or|if)\b", line)) for line in joined.split(b"\n"))
    return depth * 10 + operators
