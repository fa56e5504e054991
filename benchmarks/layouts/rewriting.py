"""Give a Python file another layout and the very same syntax tree.

The tree says where brackets may be added. The rest is done on tokens, which one regular expression finds:
`tokenize` is slower, and splits f-strings differently in each Python.
"""

from __future__ import annotations

import ast
import importlib.util
import random
import re
import warnings
import zlib
from collections.abc import Iterator
from itertools import accumulate

from benchmarks.layouts.lines import logical_lines
from benchmarks.layouts.writing import Writer

DEFAULT_RATE = 0.15
_BRACKETED = (ast.Name, ast.Attribute, ast.Call, ast.Constant, ast.Subscript)
_PLACEHOLDER = re.compile(rb"\0(\d+)\0")
_PLAIN_F_STRING = re.compile(rb"""f(["'])([^"'\\\n]+)\1""")
_PLAIN_FIELD = re.compile(rb"(?<=[^{]\{)([A-Za-z_]\w*)([\w.]*)(?=[}!])")
_CLOSING, _COMMA, _OPENING, _F_STRING = range(4)  # the order of edits at one offset


class Unparsable(Exception):
    """This Python cannot parse the file."""


class ChangedTree(AssertionError):
    """The rewriter is at fault."""


def rewrite(source: bytes, seed: int, rate: float = DEFAULT_RATE) -> bytes:
    """Drop the comments, and add an oddity at about `rate` of the places that allow one.

    Equal files get equal layouts. The result is UTF-8.
    """
    try:
        text = importlib.util.decode_source(source).encode()
        tree = _parse(source)
        expected = ast.dump(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as problem:
        raise Unparsable(str(problem)) from problem
    dice = random.Random(seed << 32 | zlib.crc32(source))
    text, f_strings, names = _with_brackets(text, tree, dice, rate)
    text = Writer(dice, rate, names).write(logical_lines(text))
    text = _PLACEHOLDER.sub(lambda found: _respelt(f_strings[int(found[1])], dice, rate), text)
    if dice.random() < rate:
        text = text.replace(b"\n", b"\r\n")
    try:
        actual = ast.dump(_parse(text))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as problem:
        raise ChangedTree(f"the new layout does not parse: {problem}") from problem
    if actual != expected:
        raise ChangedTree("the new layout has another syntax tree")
    return text


def _parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def _with_brackets(
    text: bytes, tree: ast.Module, dice: random.Random, rate: float
) -> tuple[bytes, list[bytes], list[tuple[str, str]]]:
    """The text with redundant brackets and commas, and with a placeholder for each f-string.

    Also those f-strings, and the file's names in pairs of an owner and an attribute.
    """
    starts = [0, 0, *accumulate(len(line) + 1 for line in text.split(b"\n"))]
    edits: list[tuple[int, int, int, bytes]] = []
    f_strings: list[bytes] = []
    names: dict[tuple[str, str], None] = {}
    chance = dice.random
    for node in _nodes(tree):
        kind = type(node)
        if kind is ast.Attribute and type(node.value) is ast.Name:
            names[node.value.id, node.attr] = None
        elif kind is ast.ImportFrom and node.module:
            names.update({(node.module, alias.name): None for alias in node.names})
        elif kind is ast.FunctionDef or kind is ast.ClassDef:
            names["self", node.name] = None
        elif kind is ast.JoinedStr:
            start, end = _span(node, starts)
            edits.append((start, _F_STRING, end, b"\0%d\0" % len(f_strings)))
            f_strings.append(text[start:end])
        if kind in _BRACKETED and chance() < rate / 2:
            start, end = _span(node, starts)
            edits += [(start, _OPENING, start, b"("), (end, _CLOSING, end, b")")]
        if kind is ast.Call and (arguments := node.keywords or node.args) and chance() < rate:
            end = _span(arguments[-1], starts)[1]
            if end == _span(node, starts)[1] - 1:
                edits.append((end, _COMMA, end, b","))
    pieces, done = [], 0
    for start, _, end, new in sorted(edits):
        pieces += (text[done:start], new)
        done = end
    return b"".join([*pieces, text[done:]]), f_strings, list(names)


def _nodes(tree: ast.Module) -> Iterator[ast.AST]:
    """Leaves out the insides of f-strings, and the places where brackets are forbidden or change the tree."""
    pending: list[object] = list(tree.body)
    for node in pending:
        if not isinstance(node, ast.AST):
            continue
        yield node
        for field in _FIELDS.get(type(node), node._fields):
            child = getattr(node, field)
            if type(child) is list:
                pending += child
            elif child is not None:
                pending.append(child)


_FIELDS = {
    ast.Name: (),
    ast.Constant: (),
    ast.JoinedStr: (),
    ast.Attribute: ("value",),
    ast.NamedExpr: ("value",),
    ast.AnnAssign: ("annotation", "value"),
    ast.match_case: ("guard", "body"),
    getattr(ast, "TypeAlias", None): ("value",),
}


def _span(node: ast.expr | ast.keyword, starts: list[int]) -> tuple[int, int]:
    return starts[node.lineno] + node.col_offset, starts[node.end_lineno] + node.end_col_offset


def _respelt(f_string: bytes, dice: random.Random, rate: float) -> bytes:
    if dice.random() >= 2 * rate or not (plain := _PLAIN_F_STRING.fullmatch(f_string)):
        return f_string
    quote = dice.choice((b"'", b'"', b"'''", b'"""'))
    body = quote + plain[2] + quote
    if b"=" not in body:  # `{x=}` puts its own spelling into the string
        body = _PLAIN_FIELD.sub(dice.choice((rb"(\1)\2", rb" \1 \2", rb"\1\2")), body)
    return dice.choice((b"f", b"F", b"rf", b"fR")) + body
