"""An environment linked from its roots: what is reached, and how exposed each place in it is."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from depcheck.environment.model import Environment
from depcheck.facts.model import Use
from depcheck.graph.imports import Import, imports_of
from depcheck.graph.reach import Reach, Way
from depcheck.graph.roots import SCRIPT_GROUPS, choose_distributions, choose_roots
from depcheck.graph.routes import EXPOSURES, Route, Routes
from depcheck.graph.selection import Selection
from depcheck.graph.setting import setting_of
from depcheck.graph.sites import Site
from depcheck.graph.usage import Usage
from depcheck.model import Impact
from depcheck.modules.module import Module
from depcheck.modules.projects import open_project
from depcheck.progress import Progress, silent
from depcheck.queries.archive import Archive
from depcheck.queries.store import Store
from depcheck.resolve.answers import Exposure
from depcheck.resolve.frame import Frame
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import NO_MODULE, Lineage, lineage_of, one_line


class Program:
    def __init__(
        self,
        environment: Environment,
        selection: Selection,
        store: Store,
        jobs: int | None = 1,
        variables: Mapping[str, str] | None = None,
        sieve: bool = True,
    ) -> None:
        projects = [open_project(path, environment) for path in selection.sources]
        choice = choose_distributions(environment, selection)
        chosen = choice.is_default, sorted(selection.ruled_out), selection.idle_imports, selection.startup_groups
        setting = setting_of(environment, (*chosen, sieve), variables, projects)
        place = environment.prefix or environment.path  # the same, however the user spells it
        likeness = (" ".join(sorted(root.name for root in choice.distributions)), place)
        archive = Archive(store, setting, likeness, [str(one.package) for one in environment.distributions])
        linker = self.linker = Linker(environment, store, jobs, projects, variables, archive, sieve)
        self.starts = choose_roots(environment, linker.finder, choice, selection, projects)
        roles, dist_names = self.starts.roles(), self.starts.dist_names
        linker.finder.roles_in = lambda top: (
            roles.get(top),
            [(name in dist_names, name in self.starts.wholly_used) for name in linker.packages.dist_names(top)],
        )
        own = (module for module in self.starts.modules if module.owner is None or module.name.endswith(".__main__"))
        self.linker.sources.scripts.update(own, self.starts.asked_for.intersection(self.starts.startup))
        self.reach = Reach(self.linker, self.starts, selection)
        self.routes = Routes(self.linker, self.starts, self.reach)
        self.sites = self.routes.sites
        self.usage = Usage(linker, self.starts, self.reach, self.routes)
        self.imports = linker.ledger.memo(self._imports)
        self.absent_packages = linker.ledger.memo(self._absent_packages)
        self.reads_only_the_target = all(project.tree is environment.tree for project in projects)
        self._startup_groups = selection.startup_groups
        self.checked: list[Module] = []  # the reached modules whose own code is checked
        self.checks_functions_of = self.starts.checks_functions_of
        self._impacts = linker.ledger.asked("impact", self._spread)
        self._needed = linker.ledger.asked("needed by roots", self._is_imported_by_a_root)
        self.has_named_entries = linker.ledger.asked("named entries", lambda: bool(self.starts.asked_for))

    def link(self, progress: Progress = silent) -> None:
        linker = self.linker
        for module in linker.finders.run_at_startup():
            linker.patches.add(module, linker.sources.facts(module).tampering)
        self.reach.explore(progress)
        self.checked = [module for module in self.reached.values() if not module.is_stdlib and not module.is_stubbed]

    def keep_results(self) -> None:
        if not self.linker.fact_cache.has_lost_work:
            self.linker.archive.save(lambda: self.linker.packages.records(self.linker.finder.found))

    @property
    def reached(self) -> Mapping[str, Module]:
        """All that the roots may lead to. `route` tells whether they do so in this environment."""
        return self.reach.modules

    @property
    def roots(self) -> frozenset[str]:
        return frozenset(self.starts.dist_names)

    @cached_property
    def startup_path(self) -> set[Module]:
        """What imports at module level may load from start-up, or from a module that the user names."""
        return self.closure([*self.starts.startup, *self.starts.asked_for])

    def is_root(self, module: Module) -> bool:
        return module.dist_name in self.starts.dist_names

    def is_the_users(self, module: Module) -> bool:
        return module.owner is None and module in self.starts.modules and module not in self.starts.side

    def uses(self, module: Module, words: Collection[str]) -> Iterator[tuple[Frame, Use]]:
        """The checked uses that have one of these words, and all those that the sieve cannot vouch for."""
        unusual = self.linker.sources.mentions(module).unusual
        return self.sites.uses(module, words, self.checks_functions_of(module), unusual)

    def _imports(self, module: Module) -> list[Import]:
        return imports_of(self.linker, module, self.is_root(module), self.checks_functions_of(module))

    def _absent_packages(self, importer: Module) -> list[str]:
        tops = {statement.step.module.partition(".")[0] for statement in self.imports(importer)}
        return sorted(top for top in tops if not self.linker.finder.find(top))

    def route(self, module_name: str, exception: str = "ImportError", line: int | None = None) -> Route | None:
        """How an exception, raised as a module loads or on one of its lines, would strike. None when it cannot."""
        module = self.reached.get(module_name)
        if module is None:
            return None
        if line and not module.is_stubbed:
            return self.route_to(self.sites.on_line(module, line), lineage_of(exception))
        return self.routes.to_module(module, lineage_of(exception))

    def route_to(self, site: Site, failure: Lineage) -> Route | None:
        local = self.routes.within_module(site, failure)
        if local.exposure is Exposure.DEAD:
            return None
        module = site.frame.module
        if local.exposure is Exposure.GUARDED:  # nothing further out can change that
            starts = site.runs_on_import and self.routes.could_start(module)
            return Route(
                "startup" if starts else "first-use", "guarded", self.routes.sketch(module), local.reason, module
            )
        thrown = None if site.deferred else self.linker.guards.rethrown(site.frame, site.block, failure)
        route = self.routes.to_module(module, (thrown.lineage if thrown else failure) if site.runs_on_import else None)
        if route and thrown and not route.rethrown:
            route = replace(route, rethrown=(thrown.lineage[0], one_line(thrown.message)))
        if route and not site.runs_on_import:
            is_called = not site.deferred and site.frame.function_name in self._startup_plugins(module)
            route = replace(route, when="startup" if is_called else "first-use")
        elif route and route.is_direct and self._startup_plugins(route.root):
            route = replace(route, when="startup")
        if route and local.exposure > EXPOSURES.index(route.exposure):
            route = replace(route, exposure=EXPOSURES[local.exposure], reason=local.reason)
        return route

    def _startup_plugins(self, module: Module) -> list[str]:
        """The functions of a module that an engine loads and calls as it starts."""
        points = (one for one in module.owner.entry_points if one.module == module.name) if module.owner else ()
        return [one.attribute or "" for one in points if one.group in self._startup_groups]

    def closure(self, modules: Iterable[Module], loaded: Collection[str] = ()) -> set[Module]:
        """The modules that importing these may load, themselves included."""
        found = {module for module in modules if module in self.reach.imports and module.name not in loaded}
        pending = list(found)
        while pending:
            for edge in self.reach.imports[pending.pop()]:
                if edge.way <= Way.TOP_LEVEL and edge.imported not in found and edge.imported.name not in loaded:
                    found.add(edge.imported)
                    pending.append(edge.imported)
        return found

    def impact(self, module: Module, failure: Lineage) -> Impact:
        """What cannot load when a module cannot."""
        return self._impacts(module.name, *failure)

    def is_needed_by_roots(self, module: Module) -> bool:
        """Whether it is a root module that another root module imports as it loads."""
        return module in self.starts.modules and self._needed(module.name)

    def _is_imported_by_a_root(self, name: str) -> bool:
        module = self.reached.get(name)
        return any(
            edge.way is Way.TOP_LEVEL
            and edge.importer in self.starts.modules
            and not edge.importer.name.startswith(f"{name}.")
            and self.routes.of_edge(edge, NO_MODULE).exposure is Exposure.OPEN
            for edge in (self.reach.importers.get(module, ()) if module else ())
        )

    def _spread(self, name: str, *failure: str) -> Impact:
        pending = [*filter(None, [self.reached.get(name)])]
        fallen = set(pending)
        while pending:
            for edge in self.reach.importers.get(pending.pop(), ()):
                spreads = edge.way <= Way.TOP_LEVEL and edge.importer not in fallen
                if spreads and self.routes.of_edge(edge, failure).exposure is Exposure.OPEN:
                    fallen.add(edge.importer)
                    pending.append(edge.importer)
        return self._impact_of({name, *(item.name for item in fallen)})

    def _impact_of(self, names: set[str]) -> Impact:
        def is_fallen(name: str) -> bool:
            return name in names or (name not in self.reached and "." in name and is_fallen(name.rpartition(".")[0]))

        installed = self.linker.environment.installed.values()
        hit = [point for owner in installed for point in owner.entry_points if is_fallen(point.module)]
        return Impact(
            _ordered(names),
            _ordered(point.name for point in hit if point.group in SCRIPT_GROUPS),
            _ordered(f"{point.group}:{point.name}" for point in hit if point.group not in SCRIPT_GROUPS),
        )


def _ordered(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
