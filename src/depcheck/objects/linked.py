"""What this layer asks of the linked program. Only this file, `spelling` and `search` know how facts are stored."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias, TypeVar

from packaging.utils import canonicalize_name

from depcheck.environment.distribution import Distribution
from depcheck.facts.code import Code
from depcheck.facts.literal_imports import absolute_name
from depcheck.facts.model import END, Binding, Shape, finish, line_of, position, start
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import string_of
from depcheck.graph.program import Program
from depcheck.graph.sites import Site, site_of_use
from depcheck.modules.module import Module
from depcheck.objects.flow import Def, Flow
from depcheck.objects.search import Search
from depcheck.queries.ledger import Table
from depcheck.resolve.answers import Answer, Exposure
from depcheck.resolve.classes import Ancestry
from depcheck.resolve.frame import Frame
from depcheck.resolve.signatures import Mismatch, Signature
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue, lineage_of

__all__ = ["Exposure", "Mismatch", "ModuleValue", "Shape", "Signature", "lineage_of"]

Result = TypeVar("Result")
Class: TypeAlias = ClassValue
Function: TypeAlias = FunctionValue
Named: TypeAlias = ModuleValue | ClassValue | FunctionValue

_NO_FLOW = Flow(ast.Module([], []))
# Built-in names of other Pythons and platforms, and those that `site`, gettext or IPython add.
_SOMETIMES_BUILT_IN = frozenset(
    "unicode basestring long xrange unichr raw_input file buffer cmp reduce reload execfile intern apply "  # noqa: SIM905
    "StandardError WindowsError ExceptionGroup BaseExceptionGroup PythonFinalizationError frozendict sentinel "
    "exit quit help copyright credits license get_ipython display _".split()
)
_FUNCTIONS_KEPT = 1500


class Scope(NamedTuple):
    """Where an expression stands: in a function that no other holds, or in a module's top level."""

    module: Module
    function: Function | None = None
    flow: Flow = _NO_FLOW
    at: int = END  # the place of an expression that is kept with the facts, and so has no position of its own


class Variable(NamedTuple):
    """One assignment or declaration, in a module or in the body of a class."""

    scope: Scope
    value: ast.expr | None = None
    annotation: ast.expr | None = None
    is_bound: bool = True  # False for a bare annotation


class Header(NamedTuple):
    scope: Scope
    decorators: tuple[ast.expr, ...]
    bases: tuple[ast.expr, ...]
    metaclass: ast.expr | None


class Star(NamedTuple):
    provider: Module
    site: Site


class Linked:
    def __init__(self, program: Program, sieve: bool) -> None:
        self._program, self._linker = program, program.linker
        self._sources, self._names = program.linker.sources, program.linker.names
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
        self.exported = self.memo(self._exported, ())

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

    # What a file does

    def class_strings(self, module: Module) -> list[tuple[str, int]]:
        return [(text, line_of(at)) for text, at in self._sources.facts(module).strings]

    def patched_names(self, module: Module) -> list[str]:
        """The dotted names that a module assigns in other modules."""
        return self._sources.facts(module).tampering.patches

    def later_imports(self, module: Module) -> list[tuple[str, int]]:
        return [(step.module, line_of(step.at)) for step in self._sources.facts(module).inner_imports]

    def callees_on_import(self, module: Module, names: Collection[str]) -> set[str]:
        """The dotted names that the top level calls in statements with one of these names."""
        scope = self._sources.frame(module).scope
        assigned = (one.value for bindings in scope.bindings.values() for one in bindings if one.kind == "assign")
        codes = (*(step.code for step in scope.steps if step.kind == "evaluate"), *assigned) if names else ()
        if not all(codes):  # one is too long to be kept with the facts
            return {dotted_name(call.func) or "" for call in self.top_level(module).flow.calls}
        calling = (code for code in codes if not code.name and _has_one(code, names))
        return {dotted_name(call.func) or "" for code in calling for call in code.summary.of(ast.Call)}

    # Names

    def has(self, module_name: str, name: str) -> Answer:
        return self._names.lookup(module_name, name)

    def is_definition(self, module_name: str, name: str) -> bool:
        return isinstance(self.has(module_name, name).value, Named)

    def dotted(self, name: str) -> Answer:
        return self._linker.resolve_dotted(name)

    def lacks_module(self, user: Module, name: str) -> bool:
        """Whether a submodule is gone, and is no part of a package that is not installed."""
        modules = self._linker.modules
        return modules.status(name, user).status == "missing" and not modules.is_absence(name)

    def fails_to_load(self, module: Module) -> bool:
        return self._linker.failures.load_failure(module.name) is not None

    def lacks_natively(self, module: Module, name: str) -> bool:
        """Whether a module has no such name until other code puts it there."""
        facts, frame = self._sources.facts(module), self._sources.frame(module)
        if module.is_stubbed or facts.problem or name in frame.scope.bindings or self.module(f"{module.name}.{name}"):
            return False
        if facts.tampering.aliases or name in facts.tampering.rebinds or self._linker.writes.lookup(module, name):
            return False
        return all(self._names.own(frame, one).status == "missing" for one in (name, "__getattr__"))

    def imports(self, module: Module) -> Iterator[tuple[str, str]]:
        """Each name that the top level imports, with the dotted name of what it stands for."""
        for name, bindings in self._sources.frame(module).scope.bindings.items():
            yield from ((name, _origin(one)) for one in bindings if one.module)

    def stars(self, module: Module) -> list[Star]:
        frame = self._sources.frame(module)
        found = ((self.module(step.module), Site(frame, step.block, step.at)) for step in frame.scope.stars)
        return [Star(provider, site) for provider, site in found if provider]

    def listed_names(self, module: Module) -> list[str]:
        """What `__all__` holds, where one plain list gives it."""
        bindings = self._sources.frame(module).scope.bindings.get("__all__", [])
        is_plain = len(bindings) == 1 and not bindings[0].block and not module.is_stubbed
        items = getattr(bindings[0].value.node, "elts", ()) if is_plain else ()
        is_kept = items and len(self._sources.file(module).spelling("__all__")) == 1
        return list(filter(None, map(string_of, items))) if is_kept else []

    def is_unbound(self, module: Module, name: str) -> bool:
        """Whether nothing gives a module's code this global name."""
        if (
            builtin(name) is not None
            or name.startswith("__")
            or name in _SOMETIMES_BUILT_IN
            or self.binds(module, name)
        ):
            return False
        answer = self.has(module.name, name)
        is_missing = answer.status == "missing" and answer.certain and not answer.only_with
        return is_missing and not self._linker.patches.replaces("builtins", name)

    def origins(self, module: Module, name: str) -> list[str]:
        return [_origin(one) for one in self._sources.frame(module).scope.bindings.get(name, ()) if one.module]

    def aliases(self, module: Module, word: str) -> list[str]:
        """The names that the top level gives to what has this last name."""
        return [
            name
            for name, bindings in self._sources.frame(module).scope.bindings.items()
            if any(word in (one.symbol, one.value.name.rpartition(".")[2]) for one in bindings)
        ]

    def binds(self, module: Module, name: str) -> bool:
        frame = self._sources.frame(module)
        return name in frame.scope.bindings or self._names.own(frame, name).status == "present"

    def absolute(self, module: Module, statement: ast.ImportFrom) -> str:
        return absolute_name(statement.module or "", statement.level, self._sources.frame(module).package)

    def place(self, scope: Scope, node: ast.expr) -> int:
        """From where a name is looked up in its module."""
        return scope.at if scope.function or scope.flow is _NO_FLOW else start(node)

    def global_(self, module: Module, name: str, at: int = END) -> tuple[Named | Variable, ...]:
        """All that a name of the top level may be, patches aside. Empty when that is not known."""
        frame = self._sources.frame(module)
        written = frame.scope.bindings.get(name, [])
        if name in self._sources.facts(module).tampering.rebinds:
            return tuple(_variable(module, one)._replace(value=None) for one in written if one.annotation)[:1]
        if isinstance(value := self._names.own(frame, name, 0, at).value, Named):
            return (value,)
        if self._linker.patches.replaces(module.name, name) and any(one.kind == "assign" for one in written):
            written = [one for one in written if one.annotation or one.kind != "assign"]  # a placeholder
        bindings = [one for one in self._names.reaching(frame, written, 0, at).bindings if one.kind != "mutate"]
        declared = [one for one in written if one.kind == "declare"]
        hidden = [one for one in written if frame.scope.blocks[one.block].inert and not one.value.callee]
        found = [self._meaning(frame, name, one) for one in bindings or declared[:1] or hidden[:1]]
        return tuple(one for meanings in found for one in meanings) if all(found) else ()

    def _exported(self, module_name: str, name: str) -> tuple[Named | Variable, ...]:
        answer = self.has(module_name, name)
        if isinstance(answer.value, Named):
            return (answer.value,)
        module = self.module(module_name)
        if module is None or answer.status == "missing" or module.is_stubbed:
            return ()
        scope = self._sources.frame(module).scope
        others = () if name in scope.bindings else (*answer.loads, *(star.module for star in reversed(scope.stars)))
        found = (self.exported(other, name) for other in others if self.has(other, name).status == "present")
        return self.global_(module, name) or next(found, ())

    def _meaning(self, frame: Frame, name: str, binding: Binding) -> tuple[Named | Variable, ...]:
        if binding.kind in ("assign", "declare"):
            return (_variable(frame.module, binding),)
        if isinstance(value := self._names.bound(frame, name, binding).value, Named):
            return (value,)
        return self.exported(binding.module, binding.symbol) if binding.kind == "from" else ()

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
            self._sources.definition(cls.frame, name, one, cls) if one.line else _variable(cls.frame.module, one)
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
            if any(_has_one(code, words) for one in bindings for code in (one.value, one.annotation) if code)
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


def builtin(name: str) -> object:
    return getattr(builtins, name, None)


def _has_one(code: Code, words: Collection[str]) -> bool:
    if code.name:
        return code.name.partition(".")[0] in words
    nominated = [word for word in words if word in code._text]
    if not nominated:
        return False
    summary = code.summary
    return summary.mentions(*nominated) or any(
        word in (string_of(one) or "") for one in summary.of(ast.Constant) for word in nominated
    )


def _origin(binding: Binding) -> str:
    return f"{binding.module}.{binding.symbol}" if binding.symbol else binding.module


def _variable(module: Module, binding: Binding) -> Variable:
    value = binding.value.node if binding.kind == "assign" else None
    return Variable(Scope(module, at=binding.at - 1), value, binding.annotation.node, binding.kind != "declare")
