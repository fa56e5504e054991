"""The members of a class and its bases: what their bodies bind, and what their methods store on the object."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from depcheck.facts.summary import string_of
from depcheck.objects.flow import Store
from depcheck.objects.kinds import Basis, Kind, Kinds, Method, Object, Plain, present, union, weakened
from depcheck.objects.scopes import Class, Function, Scope, Variable
from depcheck.objects.syntax import body_of, is_constant, is_own_object

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects


class Members:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        self._kinds = objects.linked.memo(self._read_kinds, ())
        self.stores = objects.linked.memo_of_trees(self._stores)

    def kinds(self, owner: Object, name: str, skip: int) -> Kinds:
        """Of `owner.name`, looked up after the first `skip` classes."""
        found: Kinds = self._kinds(owner, name, skip)
        return found

    def definer(self, cls: Class, name: str, skip: int = 0) -> Class | None:
        """The first class whose body binds a name."""
        linked = self._linked
        return next((base for base in linked.ancestry(cls).classes[skip:] if name in linked.member_names(base)), None)

    def function(self, cls: Class, name: str, skip: int = 0) -> Function | None:
        """The method that a look-up finds, where that is certain."""
        ancestry = self._linked.ancestry(cls)
        for base in ancestry.classes[skip : ancestry.known]:
            found = [one for one in self._linked.members(base, name) if not isinstance(one, Variable) or one.is_bound]
            if found:
                return found[0] if len(found) == 1 and isinstance(found[0], Function) else None
        return None

    def overridden(self, function: Function) -> Function | None:
        return self.function(function.owner, function.name, 1) if function.owner else None

    def has(self, cls: Class, name: str, skip: int = 0) -> bool:
        """Whether a class or its instances may have a name by the class's own code."""
        linked = self._linked
        ancestry = linked.ancestry(cls)
        if self.definer(cls, name, skip) or any(hasattr(one, name) for one in (object, *ancestry.builtins)):
            return True
        if any(self.has_slot(base, name) or (not skip and self.stores(base, name)) for base in ancestry.classes):
            return True
        return not skip and any(self._stores_in_any_way(base, name) for base in ancestry.classes)

    def _stores_in_any_way(self, cls: Class, name: str) -> bool:
        """By unpacking, or as the target of `for` or `with`, too."""
        scopes = self._objects.spelling.scopes_setting(self._linked.home(cls), name)
        return any(
            store.target.attr == name and is_own_object(scope.flow, store.target.value)
            for scope in scopes
            if scope.function and scope.function.owner is cls
            for store in scope.flow.stores
        )

    def has_slot(self, cls: Class, name: str) -> bool:
        for slots in self._linked.members(cls, "__slots__"):
            nodes = list(ast.walk(slots.value)) if isinstance(slots, Variable) and slots.value else []
            if any(string_of(node) == name or isinstance(node, ast.Name) for node in nodes):
                return True
        return False

    def _stores(self, cls: Class, name: str) -> list[tuple[Scope, Store]]:
        return [
            (scope, store)
            for scope in self._objects.spelling.methods_storing(cls, name)
            if scope.function and self._objects.parameters.own_object(scope.function)
            for store in scope.flow.stores
            if store.target.attr == name and store.is_plain and is_own_object(scope.flow, store.target.value)
        ]

    def _read_kinds(self, owner: Object, name: str, skip: int) -> Kinds:
        ancestry = self._linked.ancestry(owner.cls)
        for base in ancestry.classes[skip : ancestry.known]:
            written = self._linked.members(base, name)
            if len(written) == 1 and isinstance(written[0], Function):
                if self._only_declares(written[0]):
                    continue
                is_stored = not skip and any(self.stores(one, name) for one in ancestry.classes)
                is_property = self._objects.decorators.is_property(written[0])
                return () if is_stored and not is_property else self._method(owner, written[0])
            stores = [] if skip or owner.is_class else self.stores(base, name)
            if written or stores:
                found = union(self._values(base, written, stores))
                if present(found) or not found:
                    return weakened(found, max(owner.basis, Basis.DECLARED))
        return ()

    def _only_declares(self, function: Function) -> bool:
        """A subclass whose every method is `...` describes another distribution's class to type checkers."""
        base = self.overridden(function)
        if base is None or self._linked.home(base).dist_name == self._linked.home(function).dist_name:
            return False
        nodes = map(self._linked.node, self._linked.methods(function.owner))
        return all(
            node and not body_of(node) and is_constant(getattr(node.body[-1], "value", None), ...) for node in nodes
        )

    def _method(self, owner: Object, function: Function) -> Kinds:
        method = Method(function, owner)
        if not self._objects.decorators.is_property(function):
            return (method,)
        return () if owner.is_class else self._objects.inference.result(method)

    def _values(
        self, base: Class, written: list[Class | Function | Variable], stores: list[tuple[Scope, Store]]
    ) -> Iterator[Kinds]:
        """An annotation speaks for every assignment."""
        inference = self._objects.inference
        declared = [one for one in written if isinstance(one, Variable) and one.annotation]
        annotated = [(scope, store) for scope, store in stores if store.definition.annotation]
        if declared or annotated:
            written, stores = list(declared[:1]), [] if declared else annotated[:1]
        for one in written:
            if isinstance(one, Variable):
                yield union(map(self._through_class, self._in_body(base, one)))
            else:
                yield (Object(one, Basis.MADE, True),) if isinstance(one, Class) else ()
        yield from (inference.defined(scope, store.definition) for scope, store in stores)

    def _in_body(self, cls: Class, variable: Variable) -> Kinds:
        """A name in a class's body may be another member, which the module's scope does not show."""
        nodes = ast.walk(variable.value) if variable.value and not variable.annotation else ()
        if any(isinstance(node, ast.Name) and node.id in self._linked.member_names(cls) for node in nodes):
            return ()
        return self._objects.inference.variable(variable)

    def _through_class(self, kind: Kind) -> Kinds:
        """A descriptor or a function that a class holds gives something else when it is looked up."""
        if isinstance(kind, Object):
            is_descriptor = self.definer(kind.cls, "__get__") or not self._linked.ancestry(kind.cls).is_complete
            return () if is_descriptor and not kind.is_class else (kind,)
        return (kind,) if isinstance(kind, Plain) else ()
