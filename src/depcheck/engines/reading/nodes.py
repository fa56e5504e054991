"""Small questions about syntax trees."""

from __future__ import annotations

import ast

from depcheck.facts.summary import last_name


def assigned(node: ast.AST, name: str) -> ast.expr | None:
    """The value in `name = value`."""
    match node:
        case ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=value):
            return value if last_name(target) == name else None
    return None


def keywords(call: ast.Call) -> dict[str, ast.expr]:
    return {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
