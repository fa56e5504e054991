"""Small questions about syntax trees."""

from __future__ import annotations

import ast

from depcheck.facts.summary import last_name


def inner_statements(statement: ast.stmt) -> list[ast.stmt]:
    blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
    blocks += [arm.body for name in ("handlers", "cases") for arm in getattr(statement, name, [])]
    return [inner for block in blocks for inner in block]


def assigned(node: ast.AST, name: str) -> ast.expr | None:
    """The value in `name = value`."""
    match node:
        case ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=value):
            return value if last_name(target) == name else None
    return None


def keywords(call: ast.Call) -> dict[str, ast.expr]:
    return {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
