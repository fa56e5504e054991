"""The real calls of a method or a function, in the package that defines it or in the roots."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from depcheck.modules.module import Module
from depcheck.objects.flow import Def
from depcheck.objects.kinds import Basis, Method, Object, only, present
from depcheck.objects.linked import Exposure, Mismatch, Shape, Signature
from depcheck.objects.scopes import Class, Function, Scope
from depcheck.objects.syntax import arguments, is_parameter, is_probed, last_name

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects


class Call(NamedTuple):
    scope: Scope
    node: ast.Call
    shape: Shape
    receiver: Object | None = None  # None for a function, or where only the method's name is known
    holder: Function | None = None  # the function that looks the method up, and may hand it to `scope`
    receiver_name: str = ""

    @property
    def place(self) -> str:
        return f"{self.scope.module.file}:{self.node.lineno}"


class Callers:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        self._by_name = objects.linked.memo_of_trees(self._read_by_name)
        self._definers = objects.linked.memo(self._read_definers)

    def of_method(self, cls: Class, base: Function, is_patch: bool = False) -> Iterator[Call]:
        """The calls in the packages of its foreign bases that may reach the method of `cls`. The surest come first."""
        linked, user = self._linked, self._linked.home(cls)
        homes = (linked.home(one) for one in linked.ancestry(cls).classes)
        foreign = (home for home in homes if home is linked.home(base) or self._objects.crossing.is_foreign(user, home))
        calls = [
            call
            for member in dict.fromkeys(map(linked.search.representative, foreign))
            for call in self._by_name(member, linked.home(base), base.name)
            if self._may_reach(call, cls, base, member, is_patch)
        ]
        yield from sorted(calls, key=lambda call: call.receiver.basis if call.receiver else len(Basis))

    def of_function(self, function: Function | Object, packages: Iterable[Module], name: str) -> Iterator[Call]:
        """Through the name `name`, and through any other that a module of those packages gives it."""
        linked, inference = self._linked, self._objects.inference
        for member in packages:
            names, seen = [name], {name}
            for word in names:
                for module in linked.search.modules_with(member, word):
                    for alias in self._objects.names.aliases(module, word):
                        if alias not in seen and function in inference.of(
                            Scope(module), ast.Name(alias, lineno=0, col_offset=0)
                        ):
                            seen.add(alias)
                            names.append(alias)
                    for scope in self._objects.spelling.scopes_with(module, [word]):
                        for node in scope.flow.calls:
                            if last_name(node.func) == word and inference.of(scope, node.func) == (function,):
                                yield Call(scope, node, self._objects.calls.shape(scope, node))

    def first_misfit(
        self, calls: Iterable[Call], original: Signature, replacement: Signature
    ) -> tuple[Call, Mismatch] | None:
        """A call that the original takes, that the replacement refuses, and that nothing guards."""
        linked = self._linked
        for call in calls:
            found = linked.own_mismatch(replacement, call.shape)
            if found and not linked.own_mismatch(original, call.shape):
                is_guarded = is_probed(call.scope.flow, call.node, call.node.func) or (
                    linked.exposure(call.scope, call.node, "TypeError") is not Exposure.OPEN
                )
                if not is_guarded:
                    return call, found
        return None

    def _read_by_name(self, member: Module, home: Module, name: str) -> list[Call]:
        """In the modules that the program loads, and in those near the base's own."""
        found: list[Call] = []
        for module in self._linked.search.modules_in_use(member, home, name):
            for scope in self._objects.spelling.scopes_reading(module, name):
                for node in scope.flow.attributes:
                    if node.attr == name:
                        found += self._through(scope, node)
        return found

    def _through(self, scope: Scope, method: ast.Attribute) -> Iterator[Call]:
        inference, shape = self._objects.inference, self._objects.calls.shape
        kinds = present(inference.of(scope, method.value))
        receivers = [one for one in kinds if isinstance(one, Object)] if kinds else [None]
        for where, node in self._calls_of_value(scope, method):
            yield from (
                Call(where, node, shape(where, node), one, scope.function, last_name(method.value)) for one in receivers
            )

    def _calls_of_value(self, scope: Scope, value: ast.expr) -> Iterator[tuple[Scope, ast.Call]]:
        """At once, through a local name, or by a function that is given it."""
        flow = scope.flow
        for call in flow.calls:
            local = flow.reaching.get(call.func, ()) if isinstance(call.func, ast.Name) else ()
            if call.func is value or any(one.node is value and one.how == "value" for one in local):
                yield scope, call
            elif value in call.args or any(one.value is value for one in call.keywords):
                callee = only(self._objects.inference.of(scope, call.func))
                function = callee.function if isinstance(callee, Method) else callee
                inner = self._linked.scope_of(function) if isinstance(function, Function) else None
                if inner and isinstance(inner.flow.root, Def):
                    skip = self._objects.calls.given_already(callee) if isinstance(callee, Method) else 0
                    for parameter, given in arguments(call, inner.flow.root, skip).items():
                        calls = inner.flow.calls if given is value else ()
                        yield from ((inner, one) for one in calls if is_parameter(inner.flow, one.func, parameter))

    def _may_reach(self, call: Call, cls: Class, base: Function, member: Module, is_patch: bool) -> bool:
        objects, receiver = self._objects, call.receiver
        if receiver is None:  # the object must then be named after the class, or the method's name be unique
            owner = base.owner
            assert owner
            roots = self._linked.ancestry(owner).classes
            top = [one for one in roots if base.name in self._linked.member_names(one)][-1]
            if call.receiver_name.replace("_", "").lower() in (one.name.lower() for one in roots):
                beside = (one.owner for one in self._linked.functions(call.scope.module) if one.name == base.name)
                caller = call.holder and call.holder.owner  # it may hand its own method's work on
                return all(objects.hierarchy.derives(one, top) for one in beside if one and one is not caller)
            is_distinct = "_" in base.name.strip("_") or base.name != base.name.lower()
            return is_distinct and all(
                one is not None and objects.hierarchy.derives(one, top) for one in self._definers(member, base.name)
            )
        if is_patch and objects.members.function(receiver.cls, base.name) is base:
            pass
        elif receiver.basis is Basis.MADE or not objects.hierarchy.derives(cls, receiver.cls):
            return False
        own = objects.parameters.own_object(base)
        if receiver.is_class and own and not own.is_class:
            return False  # `Base.method(self)`
        return receiver.basis is not Basis.SELF or call.holder is None or self.runs_for(cls, call.holder)

    def runs_for(self, cls: Class, method: Function, depth: int = 0) -> bool:
        """Whether an inherited method may run on objects of a class, which may have replaced it or its callers."""
        linked, members = self._linked, self._objects.members
        classes = linked.ancestry(cls).classes
        if method.owner not in classes:
            return True
        for one in classes[: classes.index(method.owner)]:
            if method.name in linked.member_names(one):
                own = members.function(one, method.name)
                scope = linked.scope_of(own) if own else None
                if scope is None or not any(node.attr == method.name for node in scope.flow.attributes):
                    return False
        if depth > 3 or not method.name.startswith("_") or method.name.startswith("__"):
            return True
        scopes = (scope for one in classes for scope in self._objects.spelling.methods_with(one, method.name))
        users = [
            scope.function
            for scope in scopes
            if scope.function and scope.function.name != method.name
            if any(node.attr == method.name for node in scope.flow.attributes)
        ]
        return not users or any(self.runs_for(cls, user, depth + 1) for user in users)

    def _read_definers(self, member: Module, name: str) -> list[Class | None]:
        """None stands for a function outside any class."""
        linked = self._linked
        found = (
            one for module in linked.search.modules_in_use(member, member, name) for one in linked.functions(module)
        )
        return [one.owner for one in found if one.name == name]


def takes_all(replacement: Signature, original: Signature) -> bool:
    """Whether every call that fits the original fits the replacement too."""
    count = len(original.positional)
    if (original.takes_more or count > len(replacement.positional)) and not replacement.takes_more:
        return False
    if not replacement.takes_any and (original.takes_any or not set(original.keywords) <= set(replacement.keywords)):
        return False
    shared = zip(original.positional, replacement.positional, strict=False)
    given = {ours for theirs, ours in shared if theirs in original.required and theirs == ours}
    return replacement.required <= given | original.required.intersection(replacement.keyword_only)
