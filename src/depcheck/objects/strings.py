"""The strings that expressions are worth, for each turn of a loop over a table that is written out."""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from depcheck.objects.scopes import Scope
from depcheck.objects.syntax import sources_of

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_Turn: TypeAlias = dict[ast.AST | None, Any]  # the item at hand, by what the loop runs over
_OTHER = object()  # an item of a table that is no plain data
_DEEPEST = 12


class _NotKnown(Exception):
    pass


class Strings:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def of(self, scope: Scope, *nodes: ast.expr) -> list[tuple[str, ...]]:
        names = (inner for node in nodes for inner in sources_of(scope.flow, node) if isinstance(inner, ast.Name))
        loops = {one.node for name in names for one in scope.flow.reaching.get(name, ()) if one.how == "element"}
        turns: list[_Turn] = [] if loops else [{}]
        if len(loops) == 1:
            with suppress(_NotKnown):
                table = self._value(scope, loop := loops.pop(), {}, 0)
                turns = [{loop: item} for item in table] if isinstance(table, list) else []
        found = []
        for turn in turns:
            with suppress(_NotKnown):
                found.append(tuple(self._string(scope, node, turn, 0) for node in nodes))
        return found

    def _string(self, scope: Scope, node: ast.expr, turn: _Turn, depth: int) -> str:
        if isinstance(value := self._value(scope, node, turn, depth), str):
            return value
        raise _NotKnown

    def _item(self, scope: Scope, node: ast.expr, turn: _Turn, depth: int) -> object:
        try:
            return self._value(scope, node, turn, depth)
        except _NotKnown:
            return _OTHER

    def _value(self, scope: Scope, node: ast.AST | None, turn: _Turn, depth: int) -> object:
        if (depth := depth + 1) > _DEEPEST:
            raise _NotKnown
        match node:
            case ast.Constant():
                return node.value
            case ast.JoinedStr():
                return "".join(self._string(scope, part, turn, depth) for part in node.values)
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return self._string(scope, node.value, turn, depth)
            case ast.List() | ast.Tuple() if not any(isinstance(item, ast.Starred) for item in node.elts):
                return [self._item(scope, item, turn, depth) for item in node.elts]
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                return {k.value: self._item(scope, v, turn, depth) for k, v in pairs if isinstance(k, ast.Constant)}
            case ast.BinOp(op=ast.Add()):
                left, right = (self._value(scope, side, turn, depth) for side in (node.left, node.right))
                if isinstance(left, str | list) and type(left) is type(right):
                    return left + right  # type: ignore[operator]
            case ast.Subscript(table, ast.Constant(key)) | ast.Call(
                ast.Attribute(table, "get"), [ast.Constant(key), *_]
            ):
                return _part(self._value(scope, table, turn, depth), key)
            case ast.Name() if len(found := scope.flow.reaching.get(node, ())) == 1 and found[0].node in turn:
                value = turn[found[0].node]
                for index in found[0].path:
                    value = _part(value, index)
                return value
            case ast.Name() | ast.Attribute():
                where, given = self._objects.inference.value_of(scope, node)
                if given is not node:
                    return self._value(where, given, turn, depth)
        raise _NotKnown


def _part(table: Any, key: object) -> object:
    try:
        return table[key]
    except (LookupError, TypeError):
        raise _NotKnown from None
