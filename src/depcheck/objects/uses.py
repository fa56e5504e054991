"""What a package does with a class or a name: whether it instantiates it, offers it to others, or reads it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from depcheck.facts.summary import string_of
from depcheck.modules.module import Module
from depcheck.objects.kinds import Basis, Kind, Method, Object
from depcheck.objects.linked import Exposure, ModuleValue
from depcheck.objects.scopes import Class, Function, Scope, Variable
from depcheck.objects.syntax import last_name, root_of, sources_of

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_SAYS_IT_IS_A_BASE = re.compile("(?:Base|Abstract|Mixin|Interface|Protocol|ABC)(?![a-z])")


class Instantiation(NamedTuple):
    scope: Scope
    call: ast.Call
    exposure: Exposure

    @property
    def place(self) -> str:
        return f"{self.scope.module.file}:{self.call.lineno}"


class Uses:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked, self._spelling = objects, objects.linked, objects.spelling

    def instantiation(self, cls: Class, exception: str | None = None) -> Instantiation | None:
        """The least guarded call of a class in its own package. One that runs on import comes first."""
        linked, home = self._linked, self._linked.home(cls)
        found = [
            Instantiation(scope, call, linked.exposure(scope, call, exception, with_route=True))
            for scope in self._scopes(home, cls.name)
            for call in scope.flow.calls
            if last_name(call.func) == cls.name and self._is(scope, call.func, cls)
        ]
        live = (one for one in found if one.exposure < Exposure.GUARDED)
        return min(live, key=lambda one: (one.exposure, one.scope.function is not None), default=None)

    def offer(self, cls: Class) -> str | None:
        """How a class that nothing derives from is given to others, who will instantiate it."""
        linked, home = self._linked, self._linked.home(cls)
        if _SAYS_IT_IS_A_BASE.search(cls.name) or not linked.methods(cls):
            return None
        users = list(linked.search.modules_with(home, cls.name))
        others = (one for module in users for one in linked.classes(module) if one is not cls)
        if any(self._objects.hierarchy.derives(one, cls) for one in others):
            return None
        points = home.owner.entry_points if home.owner else ()
        if any("register" in name for name in self._objects.decorators.names(cls)) or any(
            one.attribute == cls.name and cls in self._objects.names.exported(one.module, cls.name) for one in points
        ):
            return "is registered, and fails when something instantiates it"
        for scope in self._scopes(home, cls.name):
            calls = (call for call in scope.flow.calls if last_name(call.func) not in ("isinstance", "issubclass"))
            given = [*scope.flow.returns, *(one for call in calls for one in call.args)]
            texts = (string_of(one) or "" for one in given)
            if any(self._is(scope, one, cls) for one in given) or f"{home.name}.{cls.name}" in texts:
                return "is handed on, and fails when something instantiates it"
        packages = (module for module in users if module.locations or "." not in module.name)
        is_exported = not cls.name.startswith("_") and any(
            cls in self._objects.names.global_(one, cls.name) for one in packages
        )
        return "is exported, and fails when someone instantiates it" if is_exported else None

    def calls_method(self, cls: Class, method: Function) -> bool:
        """Whether a class's own module calls an inherited method, unguarded, on an object of that very class."""
        linked, inference = self._linked, self._objects.inference
        if method.name == "__init__":
            made = (
                self.instantiation(cls, "TypeError")
                if self._objects.members.function(cls, "__init__") is method
                else None
            )
            return made is not None and made.exposure is Exposure.OPEN
        return any(
            last_name(call.func) == method.name
            and inference.of(scope, call.func) == (Method(method, Object(cls, Basis.MADE)),)
            and linked.exposure(scope, call, "TypeError", with_route=True) is Exposure.OPEN
            for scope in self._spelling.scopes_with(linked.home(cls), [method.name])
            for call in scope.flow.calls
        )

    def is_untouched(self, scope: Scope, receiver: ast.expr) -> bool:
        """Whether no code can have had an object, or run a method of it, before this use."""
        if isinstance(receiver, ast.Call):
            return True
        root, flow = root_of(receiver), scope.flow
        if root is None or (scope.function and root not in flow.reaching):
            return False
        if isinstance(receiver, ast.Attribute) and not self._objects.inference.is_static(scope, receiver.value):
            return False
        where, value = self._objects.inference.value_of(scope, receiver)
        name = last_name(receiver)
        reads = [node for node in (*flow.names, *flow.attributes) if last_name(node) == name and node is not receiver]
        is_looped = where.function is not None and not self._linked.is_straight(scope, receiver)
        earlier = (node for node in reads if (node.lineno, node.col_offset) < (receiver.lineno, receiver.col_offset))
        if not isinstance(value, ast.Call) or any(reads if is_looped else earlier):
            return False
        if where.function:
            return True
        scopes = (one for home in {where.module, scope.module} for one in self._scopes(home, name) if one != scope)
        return not any(last_name(node) == name for one in scopes for node in (*one.flow.names, *one.flow.attributes))

    def doubt_at(self, scope: Scope, node: ast.expr, doubt: str | None) -> str | None:
        """None where an earlier check of the arguments is in doubt already. That a function may refuse some arguments
        says nothing about the lines after it, so the two doubts count as one."""
        tests = scope.flow.tests.get(node, ())
        branches = (one for one in scope.flow.root.body if isinstance(one, ast.If) and node not in ast.walk(one))
        checks = {one.test for one in branches if isinstance(one.body[-1], ast.Raise)} if doubt and tests else set()
        if not (doubt and tests and checks.issuperset(tests)):
            return doubt
        names = (last_name(inner).lower() for test in tests for inner in sources_of(scope.flow, test))
        if not any("version" in name for name in names):
            return None if self._linked.exposure(scope, node, None) is Exposure.UNSURE else doubt
        return doubt

    def is_lent(self, method: Function) -> bool:
        """Whether `Other.name = Class.name` may run its class's methods on another class's objects."""
        scopes = self._spelling.scopes_with(self._linked.home(method), [method.owner.name] if method.owner else [])
        values = (store.definition.node for scope in scopes for store in scope.flow.stores)
        return any(
            isinstance(value, ast.Attribute) and method.owner and last_name(value.value) == method.owner.name
            for value in values
        )

    def is_reassigned(self, scope: Scope, receiver: ast.expr) -> bool:
        """Whether it is a module's variable, which that module's package may give another value from outside."""
        linked, inference, name = self._linked, self._objects.inference, last_name(receiver)
        homes = (one.scope.module for one in inference.meanings(scope, receiver) if isinstance(one, Variable))
        return any(
            store.target.attr == name and inference.of(user, store.target.value) in ((), (ModuleValue(home.name),))
            for home in homes
            for module in linked.search.modules_with(home, name)
            for user in self._spelling.scopes_setting(module, name)
            for store in user.flow.stores
        )

    def is_read(self, member: Module, name: str) -> bool:
        """Whether a package reads an attribute of this name on anything, or imports such a name."""
        linked = self._linked
        return any(node.attr == name for scope in self._scopes(member, name) for node in scope.flow.attributes) or any(
            self._spelling.imports_name(module, name) for module in linked.search.modules_with(member, name)
        )

    def is_read_on(self, member: Module, owner: ModuleValue | Object, name: str) -> bool:
        """Whether a package may look a name up on its own module or class."""
        for scope in self._scopes(member, name):
            flow, is_home = scope.flow, owner == ModuleValue(scope.module.name)
            is_global = is_home and any(one.id == name and one not in flow.reaching for one in flow.names)
            receivers = (self._objects.inference.of(scope, node.value) for node in flow.attributes if node.attr == name)
            if is_global or any(one.value == name for one in flow.strings):
                return True
            if any(not kinds or any(self._is_related(kind, owner) for kind in kinds) for kinds in receivers):
                return True
        return False

    def _is_related(self, first: Kind, second: Kind) -> bool:
        derives = self._objects.hierarchy.derives
        if isinstance(first, Object) and isinstance(second, Object):
            return derives(first.cls, second.cls) or derives(second.cls, first.cls)
        return first == second

    def _scopes(self, member: Module, word: str) -> Iterator[Scope]:
        linked = self._linked
        return (
            scope
            for module in linked.search.modules_with(member, word)
            for scope in self._spelling.scopes_with(module, [word])
        )

    def _is(self, scope: Scope, node: ast.expr | None, cls: Class) -> bool:
        is_named = isinstance(node, ast.Name | ast.Attribute) and last_name(node) == cls.name
        return is_named and self._objects.inference.of(scope, node) == (Object(cls, Basis.MADE, True),)
