"""The code in which a module deals with another distribution's objects. Nothing else is looked at.

It starts from *words*: the names under which the module has another distribution's classes, functions and objects. A
function that has one of them *crosses*. What it stores, returns or passes on gives further words.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import string_of
from depcheck.modules.module import Module, ancestors
from depcheck.objects.flow import Flow
from depcheck.objects.kinds import Awaitable, Kind, Kinds, Method, Object, Plain, only
from depcheck.objects.linked import ModuleValue
from depcheck.objects.scopes import Class, Function, Scope, Star
from depcheck.objects.syntax import last_name
from depcheck.settings.object_rules import object_rules

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_DOTTED = re.compile(r"[\w.]+")


class Crossing:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked, self._spelling = objects, objects.linked, objects.spelling
        memo = objects.linked.memo
        self.scopes, self.subclasses = objects.linked.memo_of_trees(self._scopes), memo(self._subclasses)
        self.provider, self._is_pinned = memo(self._provider), memo(objects.linked.is_pinned)
        self._named, self._says_something = memo(self._read_named), memo(self._read_says_something, True)
        self._is_a_bag = objects.linked.cache(objects.openness.holds_any_keyword)
        self._helpers = [f"{callee}." for patcher in object_rules().patchers for callee in patcher.callees]

    def is_foreign(self, user: Module, provider: Module) -> bool:
        """A release that pins another was made for it, so that the two count as one."""
        if provider.is_stdlib or provider.dist_name == user.dist_name or provider.kind == "namespace":
            return False
        return not self._is_pinned(user.owner, provider.owner)

    def names_foreign(self, module: Module, dotted: str) -> bool:
        parts = dotted.split(".")
        for count in range(1, len(parts) + 1):
            found = self._linked.module(".".join(parts[:count]))
            if found is None or found.kind != "namespace":
                return found is not None and self.is_foreign(module, found)
        return True  # a namespace may hold any distribution's packages

    def stars(self, module: Module) -> list[Star]:
        return [star for star in self._objects.names.stars(module) if self.is_foreign(module, star.provider)]

    def namespaces(self, module: Module, root: str) -> list[str]:
        """The words that follow a dotted root in a module, and that name another distribution's package."""
        bases = (
            (name, origin)
            for name, origin in self._objects.names.imports(module)
            if f"{root}.".startswith(f"{origin}.")
        )
        chains = (origin + chain for name, origin in bases for chain in self._spelling.chains(module, name))
        words = {chain[len(root) + 1 :].partition(".")[0] for chain in chains if chain.startswith(f"{root}.")}
        return sorted(word for word in words if self.names_foreign(module, word))

    def _provider(self, user: Module, cls: Class) -> Class | None:
        """The nearest class of another distribution, among a class and its bases."""
        linked = self._linked
        return next((one for one in linked.ancestry(cls).classes if self.is_foreign(user, linked.home(one))), None)

    def _subclasses(self, module: Module) -> list[Class]:
        """The module's classes that derive from another distribution's."""
        linked = self._linked
        return [one for one in linked.classes(module) if linked.has_bases(one) and self.provider(module, one)]

    def _scopes(self, module: Module) -> list[Scope]:
        """Outside the roots, only what runs on import."""
        linked = self._linked
        if not linked.is_root(module):
            return [linked.top_level(module)] if self._calls_across_on_import(module) else []
        words, functions, modules = self._first_words(module)
        if self.stars(module):  # any name may be theirs
            return [linked.top_level(module), *filter(None, map(linked.scope_of, linked.functions(module)))]
        found = dict.fromkeys([*self._first_scopes(module, modules), *self._calling_indirectly(module, functions)])
        words.update(
            self._patching_words(module), self._foreign_fields(module, {word.partition(".")[0] for word in words})
        )
        words.update(cls.name for cls in self.subclasses(module) if self._is_telling(module, cls))
        known: set[str] = set()
        followed: set[Scope] = set()
        while True:
            words.update(word for scope in found if scope not in followed for word in self._spread(scope))
            followed.update(found)
            if not (fresh := words - known):
                return sorted(found, key=lambda scope: linked.line(scope.function) if scope.function else 0)
            known |= fresh
            nominated = (
                scope
                for scope in self._spelling.scopes_with(module, {word.rpartition(".")[2] for word in fresh})
                if scope not in found
            )
            found.update(dict.fromkeys([scope for scope in nominated if not fresh.isdisjoint(_words(scope.flow))]))

    def _calls_across_on_import(self, module: Module) -> bool:
        origins = {
            name: origin for name, origin in self._objects.names.imports(module) if self.names_foreign(module, origin)
        }
        for callee in sorted(self._objects.names.callees_on_import(module, origins)):
            root, dot, rest = callee.partition(".")
            dotted = origins[root] + dot + rest if root in origins else ""
            kinds = (self._named(one, False) for one in (dotted, dotted.rpartition(".")[0]) if one)
            if any(isinstance(kind, Object | Function) and self._is_foreign_object(module, kind) for kind in kinds):
                return True
        return False

    def _first_words(self, module: Module) -> tuple[set[str], set[str], set[str]]:
        """The dotted names of what it imports or reaches through modules; those of the functions whose plain calls
        the linker judges well enough; and the last names of the modules."""
        words: set[str] = set()
        functions: set[str] = set()
        modules: set[str] = set()
        for name, origin in self._objects.names.imports(module):
            # A file of its own may hand another distribution's names on.
            kind = None if self._is_standard(origin) else self._named(origin, self.names_foreign(module, origin))
            if kind is None or not self._is_foreign_object(module, kind):
                continue
            chains = self._spelling.chains(module, name) if isinstance(kind, ModuleValue) else ()
            for chain in sorted({"", *chains, *(one for whole in chains for one in ancestors(whole))}):
                kind = self._named(origin + chain, True)
                if isinstance(kind, ModuleValue):
                    modules.update([(name + chain).rpartition(".")[2]] if self.names_foreign(module, kind.name) else ())
                elif kind is not None and self._is_foreign_object(module, kind):
                    is_plain = isinstance(kind, Function) and not self._says_something(kind)
                    (functions if is_plain else words).add(name + chain)
        return words, functions, modules

    def _calling_indirectly(self, module: Module, functions: set[str]) -> Iterator[Scope]:
        """The scopes that call one of these functions with `**`, or give it to `partial`."""
        last = {name.rpartition(".")[2] for name in functions}
        for scope in self._spelling.scopes_with(
            module, {*self._spelling.called_with_tables(module, last), "partial"} if last else ()
        ):
            calls = scope.flow.calls
            callees = [call.func for call in calls if any(not one.arg for one in call.keywords)]
            callees += [call.args[0] for call in calls if call.args and last_name(call) == "partial"]
            if any(dotted_name(callee) in functions for callee in callees):
                yield scope

    def _read_named(self, dotted: str, with_variables: bool) -> Kind | None:
        """What a dotted name stands for, unless nothing could be said about its use."""
        objects, (parent, _, name) = self._objects, dotted.rpartition(".")
        if self._linked.module(dotted):
            return ModuleValue(dotted)
        owner = self._named(parent, with_variables) if parent else None
        if not isinstance(owner, ModuleValue) or not (
            with_variables or self._objects.names.is_definition(owner.name, name)
        ):
            return None
        kind = only(objects.inference.attribute(owner, name))
        return None if isinstance(kind, Function) and not objects.decorators.keep_the_parameters(kind) else kind

    def _first_scopes(self, module: Module, modules: set[str]) -> Iterator[Scope]:
        """Methods of its subclasses, functions that import, and those that use a module as a value."""
        linked = self._linked
        for cls in self.subclasses(module):
            yield from filter(None, map(linked.scope_of, linked.methods(cls) if self._is_telling(module, cls) else ()))
        later = [line for name, line in self._objects.names.later_imports(module) if self.names_foreign(module, name)]
        yield from filter(self._imports_foreign, self._spelling.scopes_at(module, later))
        for scope in self._spelling.scopes_with_bare(module, modules):
            owners = {node.value for node in (*scope.flow.attributes, *(one.target for one in scope.flow.stores))}
            if any(
                last_name(node) in modules for node in (*scope.flow.names, *scope.flow.attributes) if node not in owners
            ):
                yield scope

    def _is_telling(self, module: Module, cls: Class) -> bool:
        provider = self.provider(module, cls)
        return provider is not None and self._says_something(provider)

    def _read_says_something(self, definition: Class | Function) -> bool:
        """Whether a rule could find more in a use of it than the linker does. The classes and functions of an array
        library stand in nearly every function, and most are compiled, or layers that take any attribute."""
        objects, linked, home = self._objects, self._linked, self._linked.home(definition)
        if isinstance(definition, Class):
            bases = [one for one in linked.ancestry(definition).classes if linked.home(one).dist_name == home.dist_name]
            if any(linked.home(one).is_stubbed or objects.openness.is_catch_all(one) for one in bases):
                return False
            if len(bases) == 1 and not objects.hierarchy.is_known(definition, by_typeshed=True):
                return False  # it is a thin cover for a compiled class
            return not any(map(self._is_a_bag, reversed(bases)))
        if linked.signature(definition) is None or objects.preconditions.may_refuse(definition):
            return True
        results = (one.result if isinstance(one, Awaitable) else (one,) for one in objects.inference.result(definition))
        return any(
            self._says_something(one.cls)
            if isinstance(one, Object)
            else getattr(one, "type", None) in (tuple, list, dict)
            for kinds in results
            for one in kinds
        )

    def _patching_words(self, module: Module) -> Iterator[str]:
        """The standard library has callers in other distributions, and helpers that patch by a string."""
        for target in self._objects.names.patched_names(module):
            if self._is_standard(target) or self.names_foreign(module, target):
                yield target.rpartition(".")[2]
        for name, origin in self._objects.names.imports(module):
            if any(helper.startswith(f"{origin}.") for helper in self._helpers):
                yield name

    def _is_standard(self, dotted: str) -> bool:
        top = self._linked.module(dotted.partition(".")[0])
        return top is not None and top.is_stdlib

    def _imports_foreign(self, scope: Scope) -> bool:
        for statement in scope.flow.imports:
            prefix = (
                f"{self._objects.names.absolute(scope.module, statement)}."
                if isinstance(statement, ast.ImportFrom)
                else ""
            )
            if any(self.names_foreign(scope.module, prefix + alias.name) for alias in statement.names):
                return True
        return False

    def _foreign_fields(self, module: Module, words: set[str]) -> list[str]:
        linked, inference = self._linked, self._objects.inference
        return [
            name
            for cls in (linked.classes(module) if words else ())
            for name in linked.members_mentioning(cls, words)
            if any(self._holds_foreign(module, inference.variable(one)) for one in linked.variables(cls, name))
        ]

    def _spread(self, scope: Scope) -> Iterator[str]:
        """The names under which a scope hands another distribution's objects to the rest of its module."""
        inference, module, flow = self._objects.inference, scope.module, scope.flow
        for store in flow.stores:
            value = store.definition.node
            if self._holds_foreign(module, inference.defined(scope, store.definition)):
                yield store.target.attr
            elif isinstance(value, ast.Name) and value not in flow.reaching:  # a replacement for a method
                yield from [value.id] if self._holds_foreign(module, inference.of(scope, store.target.value)) else ()
        for target, value in flow.globals:
            yield from [target.id] if self._holds_foreign(module, inference.of(scope, value)) else ()
        function = scope.function
        if function and not function.name.startswith("__") and self._holds_foreign(module, inference.result(function)):
            yield function.name
        own = self._linked.function_names(module)
        for call in flow.calls:
            if (name := last_name(call.func)) in own and name.startswith("_") and not name.endswith("__"):
                given = (*call.args, *(one.value for one in call.keywords))
                if any(self._holds_foreign(module, inference.of(scope, one)) for one in given):
                    yield name

    def _holds_foreign(self, module: Module, kinds: Kinds) -> bool:
        return any(self._is_foreign_object(module, kind) for kind in kinds)

    def _is_foreign_object(self, module: Module, kind: Kind) -> bool:
        if isinstance(kind, Object):
            provider = self.provider(module, kind.cls)
            return (
                provider is not None
                and self._is_telling(module, kind.cls)
                and not self._linked.home(provider).is_stubbed
            )
        if isinstance(kind, Plain | Awaitable):
            return self._holds_foreign(module, kind.items if isinstance(kind, Plain) else kind.result)
        if isinstance(kind, ModuleValue):
            return self.names_foreign(module, kind.name)
        function = kind.function if isinstance(kind, Method) else kind
        home = self._linked.home(function) if isinstance(function, Function) else None
        return home is not None and not home.is_stubbed and self.is_foreign(module, home)


def _words(flow: Flow) -> Iterator[str]:
    """The names that a scope reads or stores, its own name, and those in its annotations."""
    yield from (name.id for name in flow.names)
    yield from (word for node in flow.attributes for word in (node.attr, dotted_name(node) or ""))
    yield from (store.target.attr for store in flow.stores)
    yield getattr(flow.root, "name", "")
    notes = (getattr(flow.root, "returns", None), *flow.annotations)
    for node in (inner for note in filter(None, notes) for inner in ast.walk(note)):
        if quoted := string_of(node):
            yield from (word for one in _DOTTED.findall(quoted) for word in (one, *ancestors(one)))
        else:
            yield dotted_name(node) or ""
