"""Whether another release of a file still has one of its imports."""

from __future__ import annotations

import ast

from depcheck.facts.parsing import Unparsable, decode_source, parse


def keeps_import(first: bytes, second: bytes, line: int) -> bool:
    """The one on a line of the first file, at the top level and under the same handlers.

    Any other statement, and any condition, rests on names that the second file may bind otherwise.
    """
    try:
        return _keeps(parse(decode_source(first)).body, parse(decode_source(second)).body, line)
    except (Unparsable, RecursionError):
        return False


def is_plain_import(source: bytes, line: int) -> bool:
    """At the top level, perhaps in the body of a `try`."""
    return keeps_import(source, source, line)


def _keeps(ours: list[ast.stmt], theirs: list[ast.stmt], line: int) -> bool:
    held = next((one for one in ours if one.lineno <= line <= (one.end_lineno or 0)), None)
    if isinstance(held, ast.Try):
        same = (one for one in theirs if isinstance(one, ast.Try) and _handlers(one) == _handlers(held))
        return any(_keeps(held.body, one.body, line) for one in same)
    imports = (one for one in theirs if isinstance(one, ast.Import | ast.ImportFrom))
    return held is not None and ast.dump(held) in map(ast.dump, imports)


def _handlers(statement: ast.Try) -> list[str]:
    return list(map(ast.dump, statement.handlers))
