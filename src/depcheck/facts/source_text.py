"""The text of syntax nodes."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from itertools import accumulate

from depcheck import limits
from depcheck.facts.code import NO_CODE, Code
from depcheck.facts.parsing import dotted_name


class SourceText:
    """Columns count UTF-8 bytes, so the lines are kept as bytes."""

    def __init__(self, source: bytes) -> None:
        self.lines = source.split(b"\n")

    def of(self, node: ast.expr | ast.stmt) -> str:
        """Empty for a node too long to be worth keeping, which then has no known value."""
        return self.between(node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)

    def code(self, node: ast.expr | None) -> Code:
        if node is None:
            return NO_CODE
        if name := dotted_name(node):
            return Code(name)
        return Code("", (isinstance(node, ast.Call) and dotted_name(node.func)) or "", self.of(node))

    def between(self, line: int, column: int, end_line: int, end_column: int) -> str:
        lines = self.lines
        if line == end_line:
            text = lines[line - 1][column:end_column]
        else:
            text = b"\n".join([lines[line - 1][column:], *lines[line : end_line - 1], lines[end_line - 1][:end_column]])
        return text.decode("utf-8", "replace") if len(text) <= limits.EXPRESSION_BYTES else ""

    def statement(self, node: ast.stmt) -> Code:
        """With its indentation, so that the lines after the first still fit."""
        before = self.lines[node.lineno - 1][: node.col_offset]
        text = self.of(node) and (before.decode() if before.isspace() else "") + self.of(node)
        return Code(_text=text, is_statement=not isinstance(node, ast.Expr))

    def without(self, strings: Sequence[ast.expr]) -> bytes:
        """The whole text with these strings emptied, and every line where it was."""
        text, starts = b"\n".join(self.lines), [0, 0, *accumulate(len(line) + 1 for line in self.lines)]
        pieces, done = [], 0
        for node in sorted(strings, key=lambda node: (node.lineno, node.col_offset)):
            start, last = starts[node.lineno] + node.col_offset, node.end_lineno or node.lineno
            if start >= done:
                pieces += [text[done:start], b'""', b" \\\n" * (last - node.lineno), b" "]
                done = starts[last] + (node.end_col_offset or 0)
        return b"".join([*pieces, text[done:]])
