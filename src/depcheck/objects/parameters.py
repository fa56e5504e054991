"""The kinds of a parameter: from its annotation, from the method that is overridden, or from what callers pass."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from depcheck.objects.flow import Def, Definition
from depcheck.objects.kinds import Basis, Inner, Kind, Kinds, Method, Object, only, present, union, weakened
from depcheck.objects.scopes import Function, Scope
from depcheck.objects.syntax import arguments, last_name, positional

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_GIVEN_THE_CLASS = ("__new__", "__init_subclass__", "__class_getitem__")


class Parameters:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        self.own_object = objects.linked.cache(self._own_object)

    def _own_object(self, function: Function) -> Object | None:
        """What a method gets first."""
        marks = self._objects.decorators.names(function)
        is_static = "staticmethod" in marks and function.name != "__new__"
        if function.owner is None or is_static or self._linked.is_class_helper(function):
            return None
        return Object(function.owner, Basis.SELF, "classmethod" in marks or function.name in _GIVEN_THE_CLASS)

    def kinds(self, scope: Scope, definition: Definition) -> Kinds:
        parameter, holder = definition.node, definition.holder
        assert isinstance(parameter, ast.arg) and isinstance(holder, Def | ast.Lambda)
        function = scope.function if holder is scope.flow.root else None
        if function and positional(holder)[:1] == [parameter] and (own := self.own_object(function)):
            return (own,)
        if parameter.annotation:
            return self._objects.annotations.read(scope, parameter.annotation)
        if function and function.owner and (found := self._inherited(function, holder, parameter)):
            return found
        if function and not self._has_all_its_callers_here(function, positional(holder)[:1] == [parameter]):
            return ()
        if function:
            word = function.name
            scopes, callee = list(self._objects.spelling.scopes_with(scope.module, [word])), function
        else:
            scopes, word, callee = [scope], getattr(holder, "name", ""), Inner(holder)  # type: ignore[assignment]
        passed = (kinds for one in scopes for kinds in self._passed(one, word, callee, holder, parameter))
        return weakened(present(union(passed)), Basis.PASSED)

    def _has_all_its_callers_here(self, function: Function, is_first: bool) -> bool:
        """A private function; or for the first parameter, one that a patch may make a method."""
        is_private = function.name.startswith("_") and not function.name.endswith("__")
        return is_private or (is_first and bool(self._objects.names.patched_names(self._linked.home(function))))

    def _inherited(self, function: Function, node: Def | ast.Lambda, parameter: ast.arg) -> Kinds:
        base = self._objects.members.overridden(function)
        scope = self._linked.scope_of(base) if base and not function.name.startswith("__") else None
        if scope is None or not isinstance(scope.flow.root, Def):
            return ()
        ours, theirs = positional(node), positional(scope.flow.root)
        same = [one for one in (*theirs, *scope.flow.root.args.kwonlyargs) if one.arg == parameter.arg]
        if not same and parameter in ours and len(ours) == len(theirs):
            same = [theirs[ours.index(parameter)]]
        found = self._objects.inference.defined(scope, scope.flow.parameters[same[0]]) if same else ()
        return weakened(found, Basis.DECLARED)

    def _passed(
        self, scope: Scope, word: str, callee: Kind, node: Def | ast.Lambda, parameter: ast.arg
    ) -> Iterator[Kinds]:
        inference = self._objects.inference
        for call in scope.flow.calls:
            if word and last_name(call.func) == word:
                skip = self._given_already(only(inference.of(scope, call.func)), callee)
                if skip is not None and (value := arguments(call, node, skip).get(parameter)):
                    yield inference.of(scope, value)
        for store in scope.flow.stores if positional(node)[:1] == [parameter] else ():
            given = store.definition.node  # `Class.method = function`
            if (given is node or (isinstance(given, ast.Name) and given.id == word)) and (
                only(inference.of(scope, given)) == callee
            ):
                owner = only(inference.of(scope, store.target.value))
                if isinstance(owner, Object) and owner.is_class:
                    yield (Object(owner.cls, Basis.PASSED),) if self._is_method(owner, store.target.attr) else ()

    def _is_method(self, owner: Object, name: str) -> bool:
        original = self._objects.members.function(owner.cls, name)
        own = self.own_object(original) if original else Object(owner.cls, Basis.SELF)
        return own is not None and not own.is_class

    def _given_already(self, called: Kind | None, callee: Kind) -> int | None:
        """How many parameters a call leaves out. None when it calls something else."""
        if isinstance(called, Method):
            return self._objects.calls.given_already(called) if called.function is callee else None
        return 0 if called == callee else None
