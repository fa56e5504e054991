"""Whether another release of a file still has one of its statements."""

from __future__ import annotations

import ast
from copy import copy

from depcheck.facts.parsing import Unparsable, decode_source, parse

_Compound = ast.Try | ast.If | ast.With | ast.ClassDef  # a function counts whole, since it may return early


def keeps_statement(first: bytes, second: bytes, line: int) -> bool:
    """The one on a line of the first file, under the same conditions and handlers."""
    try:
        return _keeps(parse(decode_source(first)).body, parse(decode_source(second)).body, line)
    except (Unparsable, RecursionError):
        return False


def _keeps(ours: list[ast.stmt], theirs: list[ast.stmt], line: int) -> bool:
    held = _on_line(ours, line)
    others = [one for one in theirs if type(one) is type(held)]
    if isinstance(held, _Compound) and _on_line(held.body, line):
        shell = _shell(held)
        same = (one for one in others if isinstance(one, _Compound) and _shell(one) == shell)
        return any(_keeps(held.body, one.body, line) for one in same)
    return held is not None and ast.dump(held) in map(ast.dump, others)


def _on_line(body: list[ast.stmt], line: int) -> ast.stmt | None:
    return next((one for one in body if one.lineno <= line <= (one.end_lineno or 0)), None)


def _shell(statement: _Compound) -> str:
    emptied = copy(statement)
    emptied.body = []
    return ast.dump(emptied)
