"""Whether anything is seen to use some code. With the default roots, a package's whole content is read, used or not."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from depcheck.facts.model import start
from depcheck.facts.tampering import module_key
from depcheck.graph.reach import Reach, Way
from depcheck.graph.roots import Roots
from depcheck.graph.routes import Routes
from depcheck.graph.sites import Site
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.classes import PLAIN_DECORATORS, decorator_name
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue


class Usage:
    def __init__(self, linker: Linker, roots: Roots, reach: Reach, routes: Routes) -> None:
        self._linker, self._roots, self._reach = linker, roots, reach
        self._callers, self._sites = routes.callers, routes.sites
        self.is_used = linker.ledger.asked("used", self._find_use)
        self._has_importers = linker.ledger.asked("has importers", self._find_importers)
        self._is_imported = linker.ledger.asked("imported", self._find_import)

    def lacks(self, site: Site) -> list[str]:
        """Why the code at a site is not seen to be used. Empty when it is."""
        frame, module = site.frame, site.frame.module
        importers = self._has_importers(module.name)
        if not importers and (chosen := self._chosen_by_package(module)) and chosen != module.name:
            return [f"its package imports {chosen} in its place"]
        if self._roots.uses_all_of(module):
            return []
        if not self.is_used(module.name):
            # A module that cannot load takes down those that import it, and they are the interface of its package.
            return [] if site.runs_on_import and importers else ["nothing is seen to import this module"]
        while frame.parent and frame.parent.function:
            frame = frame.parent
        subject = frame.function and (frame.function.owner or frame.function)
        return [f"nothing is seen to use {subject.name}"] if subject and not self._is_named(subject) else []

    def is_data(self, module: Module) -> bool:
        """An unused package inside a plain folder of another package is, as a rule, a copy of some other project."""
        if self._roots.uses_all_of(module):
            return False
        lineage = [module, *filter(None, map(self._linker.finder.find, ancestors(module.name)))]
        pairs = pairwise(one for one in lineage if one.locations)
        folders = (outer for inner, outer in pairs if outer.kind == "namespace" and inner.kind != "namespace")
        return any(not self._linker.modules.is_shared_namespace(one) and not self.is_used(one.name) for one in folders)

    def _find_importers(self, name: str) -> bool:
        edges = self._reach.importers.get(self._reach.modules[name], ()) if name in self._reach.modules else ()
        return any(edge.way in (Way.TOP_LEVEL, Way.LATER) for edge in edges)

    def _find_use(self, name: str) -> bool:
        """Whether imports, in functions and strings too, and exports lead to it from a module that people load."""
        pending = [*filter(None, [self._reach.modules.get(name)])]
        seen = set(pending)
        while pending:
            module = pending.pop()
            if module in self._roots.startup or module in self._roots.named or self._roots.uses_all_of(module):
                return True
            users = [*self._exporters(module), *(edge.importer for edge in self._reach.importers.get(module, ()))]
            pending += [user for user in dict.fromkeys(users) if user not in seen]
            seen.update(users)
        return False

    def _exporters(self, module: Module) -> Iterator[Module]:
        """The packages above it that name it: in `__all__`, in a lazy loader's table, or in a computed import."""
        linker = self._linker
        for package in filter(None, map(linker.finder.find, ancestors(module.name))):
            below, scope = module.name.removeprefix(package.name), linker.sources.facts(package).scope
            is_lazy, file = linker.dynamic.is_lazy(package), linker.sources.file(package)
            is_listed = (is_lazy or "__all__" in scope.bindings) and any(
                map(file.quotes, (below, below[1:], module.name))
            )
            is_declared = is_lazy and module.name in linker.dynamic.declared_modules(package)
            if is_listed or is_declared or self._computed_import(package, module) in ("", module.name):
                yield package

    def _chosen_by_package(self, module: Module) -> str | None:
        packages = filter(None, map(self._linker.finder.find, ancestors(module.name)))
        return next(filter(None, (self._computed_import(package, module) for package in packages)), None)

    def _computed_import(self, package: Module, module: Module) -> str | None:
        """For an `import_module(f"package.v{major}")` that fits a module: what it imports. Empty when unknown."""
        for call in self._linker.sources.file(package).calls("import_module"):
            key = module_key(call.args[0] if call.args else None, package.name)
            prefix = (package.name if key.startswith(".") else "") + key[:-1]
            if key.endswith("*") and prefix.startswith(f"{package.name}.") and module.name.startswith(prefix):
                site = self._sites.at(package, start(call))
                value = self._linker.evaluator.evaluate(site.frame, call, site.block, site.at)
                chosen = value.name if isinstance(value, ModuleValue) and site.runs_on_import else ""
                is_below = "." in module.name[len(prefix) :]
                return None if is_below and (not chosen or module.name.startswith(f"{chosen}.")) else chosen
        return None

    def _is_named(self, subject: FunctionValue | ClassValue) -> bool:
        module, name, binding = subject.frame.module, subject.name, subject.binding
        is_registered = binding and any(decorator_name(code) not in PLAIN_DECORATORS for code in binding.decorators)
        is_public = not name.startswith("_") or name.endswith("__")
        return bool(
            is_registered
            or (is_public and (module.locations or module in self._roots.startup or module in self._roots.named))
            or self._linker.sources.file(module).quotes(name)
            or self._is_imported(module.name, name)
            or next(self._callers.references(subject), None)
        )

    def _find_import(self, module_name: str, name: str) -> bool:
        """By that name or by a star, in a string, or by a package that offers the whole module."""
        module, (package, _, last) = self._reach.modules[module_name], module_name.rpartition(".")
        for edge in self._reach.importers.get(module, ()):
            step = edge.step
            if edge.way >= Way.REGISTRY or (step.module == module_name and not {name, "*"}.isdisjoint(step.names)):
                return True
            is_whole = (step.module == package and last in step.names) or not step.names
            if is_whole and edge.way is not Way.PARENT and not name.startswith("_"):
                is_elsewhere = edge.importer.dist_name != module.dist_name
                if edge.importer.locations or (
                    is_elsewhere and self._linker.sources.file(edge.importer).mentions(name)
                ):
                    return True
        return any(self._exporters(module)) and not name.startswith("_")
