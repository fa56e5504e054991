"""The class of a parameter that nothing declares, told by the attributes that its function reads on it."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import TYPE_CHECKING

from depcheck.objects.flow import Definition
from depcheck.objects.kinds import Basis, Kinds, Object
from depcheck.objects.scopes import Class, Scope

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_FEWEST_SHARED = 5  # names, of which only one more may be lacking


class Likeness:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        self._in_scope = objects.linked.memo_of_trees(self._read_scope)

    def of(self, scope: Scope, node: ast.expr) -> Kinds:
        found = scope.flow.reaching.get(node, ()) if isinstance(node, ast.Name) else ()
        is_bare = len(found) == 1 and found[0].how == "parameter" and not found[0].annotation
        return self._in_scope(scope).get(found[0], ()) if is_bare else ()

    def _read_scope(self, scope: Scope) -> dict[Definition, Kinds]:
        read: dict[Definition, set[str]] = defaultdict(set)
        for node in scope.flow.attributes:
            found = scope.flow.reaching.get(node.value, ()) if isinstance(node.value, ast.Name) else ()
            if len(found) == 1 and found[0].how == "parameter" and not found[0].annotation:
                read[found[0]].add(node.attr)
        return {one: self._only_match(scope, names) for one, names in read.items() if len(names) > _FEWEST_SHARED}

    def _only_match(self, scope: Scope, names: set[str]) -> Kinds:
        """Among the other distributions' classes that the module imports."""
        linked, module = self._linked, scope.module
        imported = dict.fromkeys(
            one for name, _ in self._objects.names.imports(module) for one in self._objects.names.global_(module, name)
        )
        matches = [
            cls
            for cls in imported
            if isinstance(cls, Class) and self._objects.crossing.is_foreign(module, linked.home(cls))
            if sum(not self._objects.members.has(cls, name) for name in names) <= 1
        ]
        return (Object(matches[0], Basis.LIKELY),) if len(matches) == 1 else ()
