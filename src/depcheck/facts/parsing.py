"""From a file's bytes to a syntax tree, whichever Python it was written for."""

from __future__ import annotations

import ast
import io
import tokenize
import warnings

from depcheck import limits

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Unparsable(Exception):
    """The source cannot be decoded or parsed. The message says why."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


class Undecodable(Unparsable):
    """The bytes are not text in the file's own encoding."""


def decode_source(data: bytes) -> str:
    """The text as CPython reads it: by its BOM or coding line, with universal newlines."""
    try:
        head = data[: data.find(b"\n", data.find(b"\n") + 1) % (len(data) + 1)]  # two lines
        plain = b"coding" not in head and not head.startswith(b"\xef\xbb\xbf")
        encoding = "utf-8" if plain else _declared_encoding(data)
        text = data.decode(encoding)
    except UnicodeDecodeError as problem:
        text = data.decode(encoding, "replace")
        if not encoding.startswith("utf-8") or not _is_replaced_only_in_comments(text):
            line = data.count(b"\n", 0, problem.start) + 1
            raise Undecodable(f"is not {encoding.removesuffix('-sig').upper()} text", line) from problem
    except (SyntaxError, UnicodeError, LookupError) as problem:
        raise Unparsable(f"cannot be decoded: {problem}") from None
    if "\0" in text:
        raise Unparsable("holds null bytes")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _declared_encoding(data: bytes) -> str:
    # `detect_encoding` refuses a stray byte in the first two lines, which the compiler accepts in a comment.
    lines = (line.decode(errors="ignore").encode() for line in io.BytesIO(data))
    return tokenize.detect_encoding(lines.__next__)[0]


def _is_replaced_only_in_comments(text: str) -> bool:
    """Before 3.15, CPython does not decode the comments of a UTF-8 file."""
    try:
        tokens = tokenize.generate_tokens(io.StringIO(text, newline=None).readline)
        return all(token.type == tokenize.COMMENT for token in tokens if "\N{REPLACEMENT CHARACTER}" in token.string)
    except (tokenize.TokenError, SyntaxError, ValueError):
        return False


def parse(text: str) -> ast.Module:
    return parse_lowered(text)[0]


def parse_lowered(text: str) -> tuple[ast.Module, str]:
    """The tree, and the text that its positions refer to. Syntax newer than this Python is lowered first."""
    try:
        return parse_native(text), text
    except Unparsable:
        if len(text) > limits.LOWERED_SOURCE_BYTES:
            raise
        from depcheck.facts.lowering import lower

        lowered, changed, laziness = lower(text)
        if not changed:
            raise
    tree = parse_native(lowered)
    if any(laziness):
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        imports.sort(key=lambda node: (node.lineno, node.col_offset))
        for node, is_lazy in zip(imports, laziness, strict=True):
            node.__dict__["is_lazy"] = int(is_lazy)  # as the parser of Python 3.15 marks it
    return tree, lowered


def parse_native(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # odd escapes and literals are the scanned code's own business
            return ast.parse(text)
    except SyntaxError as problem:
        raise Unparsable(f"cannot be parsed: {problem.msg}, line {problem.lineno}", problem.lineno or 1) from None
    except (RecursionError, MemoryError):
        raise Unparsable("is nested too deeply to be parsed") from None
    except ValueError as problem:
        raise Unparsable(f"cannot be parsed: {problem}") from None


def parse_expression(text: str) -> ast.expr | None:
    try:
        statement = parse(f"({text}\n)").body[0]
    except Unparsable:
        return None
    return statement.value if isinstance(statement, ast.Expr) else None


def parse_statement(text: str, line: int = 1) -> tuple[ast.stmt, str]:
    """One statement cut out of a file with its indentation, numbered from `line`, and the text as parsed."""
    indented = text[:1] in " \t"
    tree, parsed = parse_lowered("if 1:" + "\n" * max(line - 1, 1) + text if indented else "\n" * (line - 1) + text)
    if not tree.body:
        raise Unparsable("holds no statement")
    first = tree.body[0]
    return (first.body[0] if indented and isinstance(first, ast.If) else first), parsed


def dotted_name(node: ast.AST) -> str | None:
    """The text of `a.b.c`; None for any other expression."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None
