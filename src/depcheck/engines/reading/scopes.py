"""The statements that give each name in a module, class or function its value."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class Scope:
    module: str
    statements: Mapping[str, list[ast.stmt]] = field(default_factory=dict)
    parent: Scope | None = None
    known: Mapping[str, object] = field(default_factory=dict)  # loop variables and arguments

    def knowing(self, known: Mapping[str, object]) -> Scope:
        return Scope(self.module, parent=self, known=known)

    def inner(self, body: Iterable[ast.stmt]) -> Scope:
        return Scope(self.module, index(body), self)


@dataclass(frozen=True)
class Definition:
    """A class or a function."""

    scope: Scope
    node: ast.ClassDef | ast.FunctionDef


@dataclass(frozen=True)
class Imported:
    """A name from another module, which is not read until its value is needed. With no name, the module itself."""

    module: str
    name: str | None = None


def index(body: Iterable[ast.stmt]) -> dict[str, list[ast.stmt]]:
    """For each name, what binds it or changes it in place, in order."""
    statements: dict[str, list[ast.stmt]] = {}
    for statement in flatten(body):
        for name in _touched(statement):
            statements.setdefault(name, []).append(statement)
    return statements


def flatten(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that may run, out of their blocks. Classes and functions are not entered."""
    for statement in body:
        if isinstance(statement, ast.If) and last_name(statement.test) == "TYPE_CHECKING":
            yield from flatten(statement.orelse)
        elif isinstance(statement, (ast.If, ast.For, ast.While, ast.With, ast.Try)):
            yield from flatten(inner_statements(statement))
        else:
            yield statement


def inner_statements(statement: ast.stmt) -> list[ast.stmt]:
    blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
    blocks += [arm.body for name in ("handlers", "cases") for arm in getattr(statement, name, [])]
    return [inner for block in blocks for inner in block]


def _touched(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            return [name]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name.partition(".")[0] for alias in aliases]
        case ast.Assign(targets=targets):
            bases = [target.value if isinstance(target, ast.Subscript) else target for target in targets]
            return [base.id for base in bases if isinstance(base, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr()) | ast.AugAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method))):
            return [name] if method in ("append", "add", "insert", "extend", "update", "setdefault") else []
    return []


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c`, and nothing for any other expression."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def dotted_name(node: ast.AST) -> str:
    return f"{dotted_name(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else last_name(node)


def keywords(call: ast.Call) -> dict[str, ast.expr]:
    return {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
