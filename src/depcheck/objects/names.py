"""What the top level of a module binds, imports and patches."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Collection, Iterator

from depcheck.facts.literal_imports import absolute_name
from depcheck.facts.model import END, Binding, line_of, start
from depcheck.facts.parsing import dotted_name
from depcheck.facts.summary import string_of
from depcheck.graph.sites import Site
from depcheck.modules.module import Module
from depcheck.objects.linked import Linked
from depcheck.objects.scopes import NO_FLOW, Named, Scope, Star, Variable, has_one, variable_of
from depcheck.resolve.answers import Answer
from depcheck.resolve.frame import Frame
from depcheck.resolve.linker import Linker

# Built-in names of other Pythons and platforms, and those that `site`, gettext or IPython add.
_SOMETIMES_BUILT_IN = frozenset(
    "unicode basestring long xrange unichr raw_input file buffer cmp reduce reload execfile intern apply "  # noqa: SIM905
    "StandardError WindowsError ExceptionGroup BaseExceptionGroup PythonFinalizationError frozendict sentinel "
    "exit quit help copyright credits license get_ipython display _".split()
)


class ModuleNames:
    def __init__(self, linked: Linked, linker: Linker) -> None:
        self._linked, self._linker = linked, linker
        self._sources, self._names = linker.sources, linker.names
        self.exported = linked.memo(self._exported, ())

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
            return {dotted_name(call.func) or "" for call in self._linked.top_level(module).flow.calls}
        calling = (code for code in codes if not code.name and has_one(code, names))
        return {dotted_name(call.func) or "" for code in calling for call in code.summary.of(ast.Call)}

    def has(self, module_name: str, name: str) -> Answer:
        return self._names.lookup(module_name, name)

    def is_definition(self, module_name: str, name: str) -> bool:
        return isinstance(self.has(module_name, name).value, Named)

    def dotted(self, name: str) -> Answer:
        return self._names.qualified(name)

    def lacks_module(self, user: Module, name: str) -> bool:
        """Whether a submodule is gone, and is no part of a package that is not installed."""
        modules = self._linker.modules
        return modules.status(name, user).status == "missing" and not modules.is_absence(name)

    def fails_to_load(self, module: Module) -> bool:
        return self._linker.failures.load_failure(module.name) is not None

    def lacks_natively(self, module: Module, name: str) -> bool:
        """Whether a module has no such name until other code puts it there."""
        facts, frame = self._sources.facts(module), self._sources.frame(module)
        if (
            module.is_stubbed
            or facts.problem
            or name in frame.scope.bindings
            or self._linked.module(f"{module.name}.{name}")
        ):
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
        found = ((self._linked.module(step.module), Site(frame, step.block, step.at)) for step in frame.scope.stars)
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
        return scope.at if scope.function or scope.flow is NO_FLOW else start(node)

    def global_(self, module: Module, name: str, at: int = END) -> tuple[Named | Variable, ...]:
        """All that a name of the top level may be, patches aside. Empty when that is not known."""
        frame = self._sources.frame(module)
        written = frame.scope.bindings.get(name, [])
        if name in self._sources.facts(module).tampering.rebinds:
            return tuple(variable_of(module, one)._replace(value=None) for one in written if one.annotation)[:1]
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
        module = self._linked.module(module_name)
        if module is None or answer.status == "missing" or module.is_stubbed:
            return ()
        scope = self._sources.frame(module).scope
        others = () if name in scope.bindings else (*answer.loads, *(star.module for star in reversed(scope.stars)))
        found = (self.exported(other, name) for other in others if self.has(other, name).status == "present")
        return self.global_(module, name) or next(found, ())

    def _meaning(self, frame: Frame, name: str, binding: Binding) -> tuple[Named | Variable, ...]:
        if binding.kind in ("assign", "declare"):
            return (variable_of(frame.module, binding),)
        if isinstance(value := self._names.bound(frame, name, binding).value, Named):
            return (value,)
        return self.exported(binding.module, binding.symbol) if binding.kind == "from" else ()


def builtin(name: str) -> object:
    return getattr(builtins, name, None)


def _origin(binding: Binding) -> str:
    return f"{binding.module}.{binding.symbol}" if binding.symbol else binding.module
