"""The kinds that an annotation allows."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from depcheck.facts.parsing import parse_expression
from depcheck.objects.kinds import NONE, Basis, Kinds, Object, Plain, union
from depcheck.objects.names import builtin
from depcheck.objects.scopes import Scope, Variable
from depcheck.objects.syntax import last_name
from depcheck.settings.object_rules import object_rules

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_WRAPPERS = ("Optional", "Annotated", "Final", "ClassVar", "InitVar")
# What has no built-in type of its own stands as `object`: only its items are known.
_COLLECTIONS: dict[str, type] = {
    **dict.fromkeys(("Sequence", "Iterable", "Iterator", "Collection", "MutableSequence", "deque"), object),
    **dict.fromkeys(("Mapping", "MutableMapping", "OrderedDict", "defaultdict", "dict", "Dict"), dict),
    **dict.fromkeys(("list", "List"), list),
    **dict.fromkeys(("set", "Set"), set),
}
_PLAIN = (str, bytes, int, float, bool, list, dict, set, tuple)
_ALIAS_DEPTH = 4


class Annotations:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def read(self, scope: Scope, node: ast.expr | None, depth: int = 0) -> Kinds:
        match node:
            case ast.Constant(value=None):
                return (NONE,)
            case ast.Constant(value=str(quoted)):
                return self.read(scope, parse_expression(quoted), depth)
            case ast.BinOp(op=ast.BitOr()):
                return union(self.read(scope, side, depth) for side in (node.left, node.right))
            case ast.Tuple():  # of `isinstance` or `except`
                return union(self.read(scope, item, depth) for item in node.elts)
            case ast.Subscript():
                return self._generic(scope, node, depth)
            case ast.Name() | ast.Attribute():
                return self._named(scope, node, depth)
        return ()

    def _named(self, scope: Scope, node: ast.Name | ast.Attribute, depth: int) -> Kinds:
        inference = self._objects.inference
        if last_name(node) == "Self" and scope.function and scope.function.owner:
            return (Object(scope.function.owner, Basis.SELF),)
        if inference.spelling(scope, node).startswith("builtins."):
            return tuple(Plain(one) for one in _PLAIN if one is builtin(last_name(node)))
        match inference.of(scope, node):
            case [Object(cls, _, True)]:
                is_typing = self._objects.linked.home(cls).name in ("typing", "typing_extensions")
                return () if is_typing else (Object(cls, Basis.DECLARED),)
        match inference.meanings(scope, node):
            case [Variable(where, ast.BinOp() | ast.Subscript() | ast.Constant(value=str()) as alias, _, _)]:
                return self.read(where, alias, depth + 1) if depth < _ALIAS_DEPTH else ()
        return ()

    def _generic(self, scope: Scope, node: ast.Subscript, depth: int) -> Kinds:
        named, name = self.read(scope, node.value, depth), last_name(node.value)
        linked, is_wrapper = self._objects.linked, name in object_rules().wrappers
        classes = [one.cls for one in named if isinstance(one, Object) and not linked.home(one.cls).is_stdlib]
        if classes and not is_wrapper:
            return () if any("__class_getitem__" in linked.member_names(cls) for cls in classes) else named
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if not items:
            return ()
        if is_wrapper or name in _WRAPPERS:
            return self.read(scope, items[0], depth)
        if name == "Union":
            return union(self.read(scope, item, depth) for item in items)
        if name in ("type", "Type"):
            inner = self.read(scope, items[0], depth)
            return union((Object(one.cls, one.basis, True),) if isinstance(one, Object) else () for one in inner)
        if name in ("tuple", "Tuple"):
            if isinstance(items[-1], ast.Constant) and items[-1].value is ...:
                return (Plain(tuple, self.read(scope, items[0], depth)),)
            is_fixed = not any(isinstance(item, ast.Starred) or last_name(item) == "Unpack" for item in items)
            return (Plain(tuple, (), tuple(self.read(scope, item, depth) for item in items) if is_fixed else None),)
        return (Plain(_COLLECTIONS[name], self.read(scope, items[-1], depth)),) if name in _COLLECTIONS else ()
