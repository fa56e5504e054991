"""What the shape of statements says about which of them run."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Literal

from depcheck.facts.parsing import dotted_name
from depcheck.facts.source_text import SourceText

TYPE_CHECKING_NAMES = ("TYPE_CHECKING", "MYPY", "_TYPE_CHECKING", "MYPY_CHECK_RUNNING")
_EXITING_CALLS = ("exit", "sys.exit", "os._exit", "pytest.skip")
_JUMPS = (ast.Return, ast.Raise, ast.Continue, ast.Break)

UNKNOWN_MATCH = "__matches__"


def fixed_truth(test: ast.expr) -> bool | None:
    """The value that a condition has on import, whatever the target; None for all other conditions."""
    match test:
        case ast.Name(id=name) | ast.Attribute(attr=name) if name in TYPE_CHECKING_NAMES:
            return False
        case ast.Constant(value=value):
            return bool(value)
        case ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()], comparators=[ast.Constant(value="__main__")]):
            return False
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return None if (truth := fixed_truth(operand)) is None else not truth
        case ast.BoolOp(op=ast.And(), values=values) if any(fixed_truth(value) is False for value in values):
            return False
    return None


def blocks_of(statement: ast.stmt) -> list[list[ast.stmt]]:
    parts = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    return [block for part in parts for name in ("body", "orelse", "finalbody") if (block := getattr(part, name, None))]


def inner_statements(statement: ast.stmt) -> list[ast.stmt]:
    return [inner for block in blocks_of(statement) for inner in block]


def exits(body: Sequence[ast.stmt]) -> bool:
    """Whether control never falls off the end."""
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return bool(last.orelse) and exits(last.body) and exits(last.orelse)
    if isinstance(last, ast.Expr):
        return isinstance(last.value, ast.Call) and dotted_name(last.value.func) in _EXITING_CALLS
    return exits(last.body) if isinstance(last, ast.With) else isinstance(last, _JUMPS)


def exit_condition(body: Sequence[ast.stmt], source: SourceText) -> str | None:
    """The text of a condition under which these statements leave early."""
    if exits(body):
        return "True"
    ways = []
    for statement in body:
        if isinstance(statement, ast.If):
            test = source.of(statement.test)
            for branch, prefix in ((statement.body, ""), (statement.orelse, "not ")):
                if inner := exit_condition(branch, source):
                    ways.append(f"{prefix}({test})" if inner == "True" else f"{prefix}({test}) and ({inner})")
    return " or ".join(ways) or None


def rethrows(body: Sequence[ast.stmt]) -> Literal["never", "maybe", "always"]:
    """Whether a handler ends in an exception of its own, or in the one that it caught."""
    if _always_raises(body):
        return "always"
    pending = list(body)
    while pending:
        statement = pending.pop()
        if isinstance(statement, ast.Raise):
            return "maybe"
        if isinstance(statement, ast.If | ast.With):
            pending += [*statement.body, *getattr(statement, "orelse", ())]
    return "never"


def _always_raises(body: Sequence[ast.stmt]) -> bool:
    if any(isinstance(node, ast.Return | ast.Continue | ast.Break) for item in body for node in ast.walk(item)):
        return False
    match body[-1] if body else None:
        case ast.Raise():
            return True
        case ast.If(body=first, orelse=second):
            return _always_raises(first) and _always_raises(second)
    return exits(body)


def case_condition(subject: str, case: ast.match_case) -> str:
    """A condition that holds when a `case` is taken. For anything but values it is as unknown as the subject."""
    patterns = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
    values = [ast.unparse(pattern.value) for pattern in patterns if isinstance(pattern, ast.MatchValue)]
    test = f"({subject}) in ({', '.join(values)},)" if len(values) == len(patterns) else f"{UNKNOWN_MATCH}({subject})"
    return f"{test} and ({ast.unparse(case.guard)})" if case.guard else test


def certain_calls(node: ast.expr) -> Iterator[ast.Call]:
    """The calls that evaluating an expression always makes."""
    pending = [node]
    while pending:
        match item := pending.pop():
            case ast.Call():
                yield item
                pending += [item.func, *item.args]
            case ast.Attribute(value=value) | ast.Subscript(value=value) | ast.Await(value=value):
                pending.append(value)
