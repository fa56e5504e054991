"""What this layer asks of the linked program. With `names`, `spelling` and `search`, it hides how facts are stored."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from packaging.utils import canonicalize_name

from depcheck.environment.distribution import Distribution
from depcheck.facts.model import Shape, finish, position, start
from depcheck.graph.program import Program
from depcheck.graph.sites import Site, site_of_use
from depcheck.modules.module import Module
from depcheck.objects.flow import Def, Flow
from depcheck.objects.scopes import Class, Function, Header, Scope, Variable, has_one, variable_of
from depcheck.objects.search import Search
from depcheck.queries.ledger import Table
from depcheck.resolve.answers import Exposure
from depcheck.resolve.classes import Ancestry
from depcheck.resolve.frame import Frame
from depcheck.resolve.signatures import Mismatch, Signature
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue, lineage_of

__all__ = ["Exposure", "Mismatch", "ModuleValue", "Shape", "Signature", "lineage_of"]

Result = TypeVar("Result")
_FUNCTIONS_KEPT = 1500


class Linked:
    def __init__(self, program: Program, sieve: bool) -> None:
        self._program, self._linker = program, program.linker
        self._sources = program.linker.sources
        self.cache = cache = program.linker.memory.cache
        self.header = cache(self._header)
        self.scope_of = cache(self._scope_of)
        self.top_level = cache(self._top_level)
        self.methods = cache(self._methods)
        self.keywords = cache(self._keywords)
        self.classes = cache(self._classes)
        self.functions = cache(self._functions)
        self.function_names = cache(lambda module: {one.name for one in self.functions(module)})
        self.search = Search(program, sieve)
        self._tables: list[Table] = []

    def memo(self, work: Callable[..., Result], *stand_in: Any) -> Callable[..., Result]:
        return self._linker.ledger.memo(work, *stand_in)

    def memo_of_trees(self, work: Callable[..., Result], *stand_in: Any) -> Callable[..., Result]:
        """For work whose arguments or results hold on to a function's syntax tree. Those are large."""
        self._tables.append(self._linker.ledger.table())
        return self._linker.ledger.memo(work, *stand_in, table=self._tables[-1])

    def limit_memory(self) -> None:
        """Call it between modules."""
        if self.scope_of.cache_info().currsize + 4 * self.top_level.cache_info().currsize > _FUNCTIONS_KEPT:
            for table in self._tables:
                table.clear()
            for parsed in (self.scope_of, self.top_level):
                parsed.cache_clear()
            self._sources.drop_trees()
        self._linker.memory.limit()

    # Modules and distributions

    def module(self, name: str) -> Module | None:
        return self._linker.finder.find(name)

    def is_root(self, module: Module) -> bool:
        return self._program.is_root(module)

    def is_a_collection(self, module: Module) -> bool:
        """Whether its package is empty, so that users import the modules within it by name."""
        package = self.module(module.name.rpartition(".")[0])
        names = self._sources.frame(package).scope.bindings if package else ()
        return all(name.startswith("__") for name in names)

    def variable(self, name: str) -> str | None:
        return self._linker.variables.get(name)

    def is_pinned(self, owner: Distribution | None, other: Distribution | None) -> bool:
        """Whether a released distribution asks for exactly the version of another that is installed."""
        if owner is None or owner.editable or other is None or other.editable:
            return False
        environment = self._linker.environment
        return environment.installed.get(other.name) is other and any(
            one.operator == "==" and one.version == other.version
            for requirement in environment.requirements.get(owner.name, ())
            if canonicalize_name(requirement.name) == other.name
            for one in requirement.specifier
        )

    # Classes and functions

    def home(self, definition: Class | Function) -> Module:
        return definition.frame.module

    def line(self, definition: Class | Function) -> int:
        return definition.binding.line if definition.binding else 0

    def place_of(self, definition: Class | Function) -> str:
        return f"{definition.frame.module.file}:{self.line(definition)}"

    def ancestry(self, cls: Class) -> Ancestry:
        return self._linker.classes.ancestry(cls)

    def has_bases(self, cls: Class) -> bool:
        return bool(cls.binding.bases)

    def surely_lacks(self, cls: Class, name: str) -> bool:
        """Of the class itself, whose body, decorators and module may add names in many ways."""
        values = (
            one.value
            for base in self.ancestry(cls).classes
            for bindings in self._sources.members(base).values()
            for one in bindings
        )
        # A descriptor's `__set_name__` may add any.
        return self._linker.classes.member(cls, name).status == "missing" and not any(value.callee for value in values)

    def has_conditional_fields(self, cls: Class) -> bool:
        members = self._sources.members(cls).values()
        return any(one.annotation and one.block != cls.binding.block for bindings in members for one in bindings)

    def is_patched(self, cls: Class, name: str) -> bool:
        return self._linker.classes.is_patched(cls, name)

    def is_filled_from_outside(self, cls: Class) -> bool:
        """Whether code beside a class sets computed names on it."""
        return self._linker.patches.touches(cls.frame.module, f"{cls.name}.*")

    def is_swapped(self, cls: Class) -> bool:
        """Whether some code puts another class under its name."""
        return self._linker.patches.touches(cls.frame.module, cls.name)

    def is_handed_out(self, cls: Class) -> bool:
        return self._linker.patches.hands_out(cls)

    def member_names(self, cls: Class) -> Collection[str]:
        return self._sources.members(cls)

    def members(self, cls: Class, name: str) -> list[Class | Function | Variable]:
        """What the class's own body makes of a name, latest first."""
        written = self._sources.members(cls).get(name)
        if not written:
            return []
        bindings = [*self._linker.classes.own_bindings(cls, name), *(one for one in written if one.kind == "declare")]
        if any(one.head.startswith(f"{name}.") for one in written[-1].decorators):
            bindings = [one for one in written if one.kind != "declare"][:1]  # a property's setter
        return [
            self._sources.definition(cls.frame, name, one, cls) if one.line else variable_of(cls.frame.module, one)
            for one in bindings
        ]

    def is_class_helper(self, function: Function) -> bool:
        """Whether its class's body calls it, so that it is no method."""
        members = self._sources.members(function.owner).values() if function.owner else ()
        return any(one.value.callee == function.name for bindings in members for one in bindings)

    def variables(self, cls: Class, name: str) -> list[Variable]:
        return [one for one in self.members(cls, name) if isinstance(one, Variable)]

    def members_mentioning(self, cls: Class, words: Collection[str]) -> list[str]:
        return [
            name
            for name, bindings in self._sources.members(cls).items()
            if any(has_one(code, words) for one in bindings for code in (one.value, one.annotation) if code)
        ]

    def _methods(self, cls: Class) -> list[Function]:
        return [one for one in self._within(cls.frame, cls) if isinstance(one, FunctionValue)]

    def _classes(self, module: Module) -> list[Class]:
        """Those that no function holds."""
        frame = self._sources.frame(module)
        found = [one for one in self._within(frame, None) if isinstance(one, ClassValue)]
        for cls in found:
            found += [one for one in self._within(frame, cls) if isinstance(one, ClassValue)]
        return found

    def _functions(self, module: Module) -> list[Function]:
        """Those that no other function holds, in order."""
        found = [one for one in self._within(self._sources.frame(module), None) if isinstance(one, FunctionValue)]
        return sorted([*found, *(one for cls in self.classes(module) for one in self.methods(cls))], key=self.line)

    def _within(self, frame: Frame, owner: Class | None) -> Iterator[Class | Function]:
        for name, bindings in (self._sources.members(owner) if owner else frame.scope.bindings).items():
            yield from (self._sources.definition(frame, name, one, owner) for one in bindings if one.line)

    def _header(self, definition: Class | Function) -> Header:
        binding = definition.binding
        assert binding
        decorators, bases = (
            tuple(code.node or ast.Constant(...) for code in codes) for codes in (binding.decorators, binding.bases)
        )
        return Header(Scope(definition.frame.module, at=binding.at - 1), decorators, bases, binding.metaclass.node)

    def _keywords(self, cls: Class) -> list[ast.keyword]:
        """Those of a class statement."""
        found = self._sources.file(cls.frame.module).spelling(cls.name) if cls.binding.bases else ()
        return next(
            (one.keywords for one in found if isinstance(one, ast.ClassDef) and one.lineno == self.line(cls)), []
        )

    def node(self, function: Function) -> Def | None:
        return self._sources.node(function)

    # Scopes

    def _scope_of(self, function: Function) -> Scope | None:
        node = self.node(function)
        with suppress(RecursionError):
            return Scope(function.frame.module, function, Flow(node)) if node else None
        return None

    def _top_level(self, module: Module) -> Scope:
        with suppress(RecursionError):
            return Scope(module, None, Flow(self._sources.file(module).tree_with()))
        return Scope(module)

    # Calls

    def signature(self, callee: object) -> Signature | None:
        """Where the linker is certain of it."""
        return self._linker.signatures.of(callee)

    def mismatch(self, signature: Signature, call: Shape) -> Mismatch | None:
        """With that of a function to which it hands its `**kwargs`."""
        return self._linker.signatures.mismatch(signature, call)

    def own_mismatch(self, signature: Signature, call: Shape) -> Mismatch | None:
        found = self.mismatch(signature, call)
        return found if found and found.callee is signature else None

    def is_replaced(self, signature: Signature) -> bool:
        linker, function = self._linker, signature.function
        spelt = self._sources.file(signature.module).named(function.name) if function and function.owner else ()
        if any(isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Del) for node in spelt):
            return True
        if not linker.signatures.is_replaced(signature):
            return False
        if function is None or (owner := function.owner) is None or linker.classes.defines(owner, "__init_subclass__"):
            return True
        # A patch of a base leaves the class's own method in place.
        return (
            self.is_filled_from_outside(owner)
            or self.is_handed_out(owner)
            or linker.patches.touches(signature.module, f"{owner.name}.{function.name}")
            or bool(self._sources.file(signature.module).stores(function.name))
        )

    # Places

    def site(self, scope: Scope, node: ast.expr) -> Site:
        site, first = self._program.sites.at(scope.module, start(node)), start(node)
        uses = (use for use in self._sources.with_uses(site.frame).uses if first <= use.at < finish(node))
        use = min(uses, key=lambda use: use.at, default=None)
        return (site_of_use(site.frame, use) if use else site)._replace(at=first)

    def site_of(self, definition: Class | Function, is_later: bool = False) -> Site:
        """A `def` or a `class` statement. With `is_later`, it fails when it is used, and not when it is made."""
        binding = definition.binding
        assert binding
        return Site(definition.frame, binding.block, position(binding.line), deferred=is_later)

    def exposure(self, scope: Scope, node: ast.expr, exception: str | None, with_route: bool = False) -> Exposure:
        """How its own scope guards a node; `with_route`, also its callers and the imports that lead to it."""
        site, failure = self.site(scope, node), lineage_of(exception) if exception else None
        if not with_route:
            return self._program.sites.verdict(site, failure).exposure
        route = self._program.route_to(site, failure or ())
        return Exposure[route.exposure.upper()] if route else Exposure.DEAD

    def is_straight(self, scope: Scope, node: ast.expr) -> bool:
        """Whether it runs whenever its scope does."""
        site = self.site(scope, node)
        is_plain = all(block.kind in ("with", "try") for _, block in site.frame.enclosing(site.block))
        loops = (one for one in ast.walk(scope.flow.root) if isinstance(one, ast.ListComp | ast.SetComp | ast.DictComp))
        is_plain = is_plain and not any(node in ast.walk(loop) for loop in loops)
        return is_plain and site.frame.function is scope.function and not (site.tests or site.deferred)
