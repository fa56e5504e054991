"""The options that an engine may change between parsing them and checking them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress

from depcheck.engines.reading.code import InstalledCode, Unreadable
from depcheck.facts.summary import last_name, string_of


def rewritten_options(code: InstalledCode, packages: Iterable[str], plugins: Iterable[str]) -> dict[str, bool]:
    """By name, whether a value that was given may change too. Otherwise only None is filled in."""
    found: dict[str, bool] = {}
    with suppress(Unreadable):
        modules = [*code.nominated(packages), *code.nominated(plugins, "args")]
        for name, is_forced in (each for module in modules for each in _changes(code.tree(module), frozenset())):
            found[name] = found.get(name, False) or is_forced
    return found


def _changes(node: ast.AST, unset: frozenset[str]) -> Iterator[tuple[str, bool]]:
    match node:
        case ast.If(test=test, body=body, orelse=otherwise):
            yield from (each for inner in body for each in _changes(inner, unset | _unset_by(test)))
            yield from (each for inner in otherwise for each in _changes(inner, unset))
            return
        case ast.Attribute(attr=name, ctx=ast.Store()):
            yield name, name not in unset
        case ast.Call(func=ast.Name(id="setattr"), args=[_, name, _]) if string_of(name):
            yield string_of(name) or "", True
        case ast.Call(func=callee, keywords=given) if last_name(callee).endswith("Config"):
            for each in given:
                if each.arg and not (isinstance(each.value, ast.Attribute) and each.value.attr == each.arg):
                    yield each.arg, True
    for child in ast.iter_child_nodes(node):
        yield from _changes(child, unset)


def _unset_by(test: ast.expr) -> frozenset[str]:
    """The attributes that are None when the test holds."""
    match test:
        case ast.BoolOp(op=ast.And(), values=parts):
            return frozenset().union(*map(_unset_by, parts))
        case ast.Compare(left=ast.Attribute(attr=name), ops=[ast.Is()], comparators=[ast.Constant(value=None)]):
            return frozenset([name])
    return frozenset()
