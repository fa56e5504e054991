"""Whether code outside a class gives its objects an attribute: a subclass, a sibling mixin, or a plain assignment."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from depcheck.facts.summary import string_of
from depcheck.modules.module import Module
from depcheck.objects.kinds import Basis, Kinds, Method, Object, Plain, present
from depcheck.objects.linked import Shape
from depcheck.objects.openness import Level
from depcheck.objects.scopes import Class, Scope
from depcheck.objects.syntax import last_name

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects


class Absence(NamedTuple):
    doubt: str | None = None


class Suppliers:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked, self._spelling = objects, objects.linked, objects.spelling
        self._has_hooked_subclass = objects.linked.search.kept("hooked subclasses", bool, self._find_hooked_subclass)
        self._in_package = objects.linked.search.kept("suppliers", Absence | None, self._search_package)

    def absence(self, user: Module, owner: Object, name: str, skip: int = 0) -> Absence | None:
        """None when the object may have the attribute."""
        objects, cls = self._objects, owner.cls
        if name.startswith("__") or objects.members.has(cls, name, skip) or self._is_from_metaclass(owner, name):
            return None
        if (level := objects.openness.of(cls)) is Level.OPEN or self._is_added_by_python(cls, name):
            return None
        # Where the class is only a guess, or strings name attributes, any definition of the name may be the one.
        is_strict = level is Level.BY_NAME or owner.basis is Basis.LIKELY
        doubt = owner.basis.doubt or ("other code may add to the object" if level else None)
        if self.is_asked_for(user, name) or self._supplies(user, cls, name, True):
            return None
        for package in self._packages(user, cls):
            found = self._in_package(package, cls, name, level is Level.BY_NAME, is_strict, bool(skip))
            if found is None or (owner.basis and not skip and self._has_hooked_subclass(package, cls)):
                return None
            doubt = doubt or found.doubt
        return Absence(doubt)

    def has_other_method(self, user: Module, method: Method, shape: Shape | None = None) -> bool:
        """Whether a subclass has a method of its own in this one's place; with `shape`, one that may take that call."""
        linked, objects, name = self._linked, self._objects, method.function.name
        # An annotation with another distribution's class allows for that distribution's own objects.
        is_theirs = method.receiver.basis > Basis.SELF and linked.home(method.receiver.cls).dist_name != user.dist_name
        for package in self._packages(user, method.receiver.cls)[is_theirs:]:
            for module in linked.search.modules_with(package, name):
                for other in linked.classes(module):
                    if name not in linked.member_names(other) or objects.hierarchy.derives(method.receiver.cls, other):
                        continue
                    if objects.hierarchy.derives(other, method.receiver.cls) or self._are_combined(
                        module, other, method.receiver.cls
                    ):
                        own = objects.members.function(other, name)
                        callee = objects.calls.callee(Method(own, Object(other, Basis.MADE))) if own else None
                        if not (shape and callee and linked.own_mismatch(callee.signature, shape)):
                            return True
        return False

    def has_subclass(self, member: Module, cls: Class) -> bool:
        linked, derives = self._linked, self._objects.hierarchy.derives
        modules = linked.search.modules_with(member, cls.name)
        return any(one is not cls and derives(one, cls) for module in modules for one in linked.classes(module))

    def lacks_special(self, user: Module, owner: Object, names: tuple[str, ...]) -> bool:
        """Whether neither a class nor any subclass has one of some special methods, which no hook can supply."""
        linked, hierarchy, cls = self._linked, self._objects.hierarchy, owner.cls
        ancestry = linked.ancestry(cls)
        if not hierarchy.is_known(cls) or ancestry.is_enum or any(self._objects.members.has(cls, one) for one in names):
            return False
        if any(map(hierarchy.is_decorated, ancestry.classes)) or hierarchy.is_rebuilt(cls) or self._is_interface(owner):
            return False
        if any(map(hierarchy.is_tuple, ancestry.classes)) or any(linked.is_patched(cls, name) for name in names):
            return False
        return not (owner.basis and any(self.has_subclass(package, cls) for package in self._packages(user, cls)))

    def _packages(self, user: Module, cls: Class) -> list[Module]:
        """One module of each."""
        homes = (user, *map(self._linked.home, self._linked.ancestry(cls).classes))
        return list(dict.fromkeys(map(self._linked.search.representative, homes)))

    def _is_from_metaclass(self, owner: Object, name: str) -> bool:
        metaclasses = self._objects.hierarchy.metaclasses(owner.cls) or ()
        is_there = hasattr(type, name) or any(self._objects.members.has(one, name) for one in metaclasses)
        return owner.is_class and is_there

    def _is_added_by_python(self, cls: Class, name: str) -> bool:
        is_tuple = any(map(self._objects.hierarchy.is_tuple, self._linked.ancestry(cls).classes))
        return (name.startswith("_") and "__" in name) or (is_tuple and (name[0] == "_" or hasattr(tuple, name)))

    def is_asked_for(self, user: Module, name: str) -> bool:
        """Whether the file tests for the attribute anywhere."""
        return any(
            last_name(call.func) in ("hasattr", "getattr") and string_of(call.args[1]) == name
            for scope in self._spelling.scopes_with(user, [name])
            for call in scope.flow.calls
            if len(call.args) == 2 + (last_name(call.func) == "getattr")
        )

    def _search_package(
        self, member: Module, cls: Class, name: str, by_name: bool, is_strict: bool, is_super: bool
    ) -> Absence | None:
        linked, doubt = self._linked, None
        lineage = [one.name for one in linked.ancestry(cls).classes]
        for module in linked.search.modules_with(member, name):
            if self._is_mixed_in(module, cls, name, is_strict, is_super):
                return None
            if by_name and not is_super and self._spelling.spells_as_data(module, name):
                return None
            if self._supplies(module, cls, name, False):
                return None
            if self._supplies(module, cls, name, True):
                if is_strict or by_name or self._spelling.mentions(module, *lineage):
                    return None
                doubt = f"{module.file} sets that name on something"
        return Absence(doubt)

    def _find_hooked_subclass(self, member: Module, cls: Class) -> bool:
        """Whether a subclass has a `__getattr__` that the class itself lacks."""
        linked = self._linked
        modules = (
            ()
            if self._objects.members.definer(cls, "__getattr__")
            else linked.search.modules_with(member, "__getattr__")
        )
        hooked = (
            one for module in modules for one in linked.classes(module) if "__getattr__" in linked.member_names(one)
        )
        return any(self._objects.hierarchy.derives(one, cls) for one in hooked)

    def _supplies(self, module: Module, cls: Class, name: str, counts_unknown: bool) -> bool:
        """Whether a module assigns the attribute on such an object, from outside."""
        for scope in self._spelling.scopes_setting(module, name):
            for receiver in _receivers(scope, name):
                kinds = present(self._objects.inference.of(scope, receiver))
                if self._may_be(kinds, cls) if kinds else counts_unknown:
                    return True
        return False

    def _may_be(self, kinds: Kinds, cls: Class) -> bool:
        derives = self._objects.hierarchy.derives
        return any(
            (derives(one.cls, cls) or derives(cls, one.cls) or self._is_interface(one))
            if isinstance(one, Object)
            else isinstance(one, Plain) and one.type is object
            for one in kinds
        )

    def _is_interface(self, one: Object) -> bool:
        bases = self._objects.hierarchy.bases(one.cls)
        return one.basis > Basis.SELF and any(last_name(base.node) == "Protocol" for base in bases)

    def _is_mixed_in(self, module: Module, cls: Class, name: str, is_strict: bool, is_super: bool) -> bool:
        """Whether a class of this module defines the name, and some object may be of both classes."""
        linked, objects = self._linked, self._objects
        for other in linked.classes(module):
            if is_super and (other is cls or name not in linked.member_names(other)):
                continue
            if name in linked.member_names(other) or objects.members.stores(other, name):
                if objects.hierarchy.derives(other, cls) or self._may_derive(module, other, cls):
                    return True
                if is_strict or self._are_combined(module, other, cls):
                    return True
        return self._spelling.has_inner_method(module, name)  # whose bases are not followed

    def _may_derive(self, module: Module, other: Class, cls: Class) -> bool:
        """Through a base that is not known, in a file that names the class."""
        return not self._objects.hierarchy.is_known(other, by_typeshed=True) and self._spelling.mentions(
            module, cls.name
        )

    def _are_combined(self, module: Module, first: Class, second: Class) -> bool:
        linked, derives = self._linked, self._objects.hierarchy.derives
        return any(
            derives(one, first) and derives(one, second) and self._spelling.mentions(user, first.name)
            for user in linked.search.modules_with(module, first.name)
            for one in linked.classes(user)
        )


def _receivers(scope: Scope, name: str) -> Iterator[ast.expr]:
    """The objects that a scope gives an attribute of this name."""
    flow = scope.flow
    yield from (store.target.value for store in flow.stores if store.target.attr == name)
    for call in flow.calls:
        if last_name(call.func) in ("setattr", "__setattr__") and len(call.args) == 3:
            yield from call.args[:1] if string_of(call.args[1]) == name else ()
    for node in flow.subscripts:
        is_stored = isinstance(node.ctx, ast.Store) and string_of(node.slice) == name
        if is_stored and isinstance(node.value, ast.Attribute) and node.value.attr == "__dict__":
            yield node.value.value
