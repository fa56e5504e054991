"""The least guarded way from a root to a module. The search runs backwards, and weighs an import only on meeting it."""

from __future__ import annotations

import ast
import heapq
from collections import deque
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, groupby
from typing import Literal, NamedTuple

from depcheck.facts.model import END, Step, line_of
from depcheck.graph.callers import Callers
from depcheck.graph.cycles import Replay
from depcheck.graph.imports import Import
from depcheck.graph.reach import Edge, Reach, Way
from depcheck.graph.roots import SCRIPT_GROUPS, Roots
from depcheck.graph.sites import Site, Sites
from depcheck.model import Location, When
from depcheck.modules.module import Module
from depcheck.queries.results import Kept
from depcheck.resolve.answers import OPEN, Exposure, Verdict, worst
from depcheck.resolve.linker import Linker
from depcheck.resolve.values import Lineage, one_line

_FAR = 1 << 40
_RANK_COST = 1 << 12
_LATER_COST = 1 << 20  # one import in a function outweighs any chain at module level


@dataclass(frozen=True)
class Route:
    when: When
    exposure: Literal["open", "unsure", "guarded"]
    chain: tuple[Location, ...]
    reason: str | None
    root: Module
    last_importer: Module | None = None
    is_direct: bool = False  # loading the root is enough to get there
    is_eager: bool = False  # that, or calling a function that runs as it starts
    rethrown: tuple[str, str] | None = None  # the class and the message that a handler on the way raises instead


class _Trail(NamedTuple):
    """A way from a module to the one that is sought."""

    module: Module
    failure: Lineage | None  # None once the way has passed through a function: a `try` further out cannot catch it
    verdict: Verdict
    edge: Edge | None = None
    rest: _Trail | None = None
    is_start: bool = False  # the way is complete: `module` is loaded at start-up


class Routes:
    def __init__(self, linker: Linker, roots: Roots, reach: Reach) -> None:
        self._linker, self._roots, self._reach = linker, roots, reach
        self.sites = Sites(linker, reach)
        self.callers = Callers(linker, reach, self.sites)
        self._edges: Kept[Verdict] = linker.archive.kept("edges", Verdict)
        self._accidents: Kept[bool] = linker.archive.kept("accidents", bool)
        self._functions: Kept[str | None] = linker.archive.kept("functions", str | None)
        # The graph changes with any package, and few routes with it.
        self._routes = linker.ledger.asked("route", self._find_route, _described)
        self._sketches = linker.ledger.asked("sketch", self._draw)

    def to_module(self, module: Module, failure: Lineage | None) -> Route | None:
        """None when every way is ruled out in this environment."""
        route = self._routes(module.name, *(failure or ()))
        for named in filter(None, (route.root, route.last_importer)) if route else ():
            self._linker.finder.note(named)
        return route

    def could_start(self, module: Module) -> bool:
        """Whether imports at module level, guarded or not, lead to it from start-up."""
        return self._sketches(module.name)[0]

    def sketch(self, module: Module) -> tuple[Location, ...]:
        """A short chain to a module, with no guard weighed."""
        return self._sketches(module.name)[1]

    def runs_at_start(self, module: Module, function: str | None) -> bool:
        """Whether a console script starts with this function, or its module always calls it as it loads."""
        self._linker.finder.note(module)
        scripts = (one for one in module.owner.entry_points if one.group in SCRIPT_GROUPS) if module.owner else ()
        steps = self._linker.sources.facts(module).scope.steps
        return function is not None and (
            any((one.module, one.attribute) == (module.name, function) for one in scripts)
            or any(not step.block and step.code.callee == function and _takes_nothing(step) for step in steps)
        )

    def _find_route(self, name: str, *failure: str) -> Route | None:
        module = self._linker.finder.find(name)
        return self._route(self._search(module, failure or None), failure) if module else None

    def _draw(self, name: str) -> tuple[bool, tuple[Location, ...]]:
        (distances, arrivals), module = self._distances, self._reach.modules.get(name)
        if module is None:
            return False, ()
        starts, chain = distances.get(module, _FAR) < _LATER_COST, []
        while edge := arrivals.get(module):
            module = edge.importer
            chain += [Location(module.file, line_of(edge.step.at))] if edge.way is not Way.PARENT else []
        return starts, tuple(reversed(chain))

    def within_module(self, site: Site, failure: Lineage | None) -> Verdict:
        result = self.sites.verdict(site, failure)
        if site.deferred and failure and result.exposure is Exposure.OPEN:
            result = self.callers.as_a_value(site, failure)
        if site.frame.function and result.exposure < Exposure.GUARDED:
            return worst(result, self.callers.verdict(site.frame.function, None if site.deferred else failure))
        return result

    def of_edge(self, edge: Edge, failure: Lineage | None) -> Verdict:
        if edge.way is Way.PARENT:
            return OPEN
        return self._edges.get(f"{_key(edge)} {failure}", lambda: self._weigh(edge, failure))

    def _weigh(self, edge: Edge, failure: Lineage | None) -> Verdict:
        verdict = Verdict(Exposure.DEAD) if self._is_hidden(edge) else self.within_module(self._site(edge), failure)
        if edge.way is Way.MENTION:
            verdict = worst(verdict, Verdict(Exposure.UNSURE, "only a string names it"))
        where = f"the import at {edge.importer.file}:{line_of(edge.step.at)} is guarded"
        return verdict._replace(reason=f"{where}: {verdict.reason}") if verdict.reason else verdict

    def _is_hidden(self, edge: Edge) -> bool:
        """`from package import name` loads no submodule of that name when the package binds the name itself."""
        self._linker.finder.note(edge.importer)
        package, _, name = edge.imported.name.rpartition(".")
        if package != edge.step.module or name not in edge.step.names or edge.importer.name == package:
            return False
        answer = self._linker.names.lookup(package, name)
        return answer.certain and not answer.loads

    def _site(self, edge: Edge) -> Site:
        self._linker.finder.note(edge.importer)
        step, steps = edge.step, self._linker.sources.facts(edge.importer).scope.steps
        is_top_level = edge.way is Way.TOP_LEVEL or (step.kind == "lazy" and step in steps)
        return self.sites.of_import(Import(edge.importer, step, "top level" if is_top_level else "function"))

    @cached_property
    def _distances(self) -> tuple[dict[Module, int], dict[Module, Edge]]:
        """How far each module is from start-up, and the edge by which a short way arrives."""
        distances: dict[Module, int] = {}
        arrivals: dict[Module, Edge] = {}
        later: list[Edge] = []

        def spread(current: deque[Module]) -> None:
            while current:
                for edge in self._reach.imports[current.popleft()]:
                    if edge.imported in distances:
                        continue
                    if edge.way > Way.TOP_LEVEL:
                        later.append(edge)
                    else:
                        distances[edge.imported], arrivals[edge.imported] = distances[edge.importer] + 1, edge
                        current.append(edge.imported)

        for rank, starts in groupby(sorted(self._roots.startup, key=self._roots.rank), self._roots.rank):
            fresh = deque(module for module in starts if module not in distances)
            distances.update(dict.fromkeys(fresh, rank * _RANK_COST))
            spread(fresh)
        while later:
            firsts = {edge.imported: edge for edge in reversed(later) if edge.imported not in distances}
            later.clear()
            arrivals.update(firsts)
            distances.update((module, distances[edge.importer] + _LATER_COST) for module, edge in firsts.items())
            spread(deque(reversed(firsts)))
        return distances, arrivals

    def _search(self, target: Module, failure: Lineage | None) -> _Trail | None:
        """Best first: the least guarded, then the nearest to start-up."""
        distances, order = self._distances[0], count()
        heap: list[tuple[Exposure, int, int, int, bool, _Trail]] = []
        seen: set[tuple[Module, bool, bool]] = set()
        doubted: set[tuple[Module, bool, bool]] = set()  # seen, but another way through it may fare better
        fallback: _Trail | None = None  # a way that starts at a root, but not at start-up
        public: _Trail | None = None  # a root that a user may import, though its own package guards it
        met_guard = OPEN

        def push(trail: _Trail, later: int, weighed: bool) -> None:
            own = self._roots.rank(trail.module) * _RANK_COST if trail.is_start else distances.get(trail.module, _FAR)
            distance = min(own + later * _LATER_COST, _FAR)
            heapq.heappush(heap, (trail.verdict.exposure, distance, next(order), later, weighed, trail))

        push(_Trail(target, failure, OPEN), 0, True)
        while heap:
            exposure, distance, _, later, weighed, trail = heapq.heappop(heap)
            if fallback and (exposure, distance) >= (fallback.verdict.exposure, _FAR):
                return fallback
            if trail.is_start:
                return _prefer(trail, public)
            key = (trail.module, trail.failure is None, later > 0)
            if key in seen and key not in doubted:
                continue
            if not weighed:
                assert trail.edge and trail.rest
                verdict = worst(trail.verdict, self.of_edge(trail.edge, trail.rest.failure))
                met_guard = verdict if verdict.exposure and not met_guard.exposure else met_guard
                if verdict.exposure is not Exposure.DEAD:
                    push(trail._replace(verdict=verdict), later, True)
                continue
            replayed = trail
            if trail.module in self._roots.startup:
                replayed = self._replayed(trail, failure)
                push(replayed._replace(is_start=True), later, True)
            elif trail.module in self._roots.modules:
                if self._stands_alone(trail.module):
                    if fallback is None or exposure < fallback.verdict.exposure:
                        replayed = self._replayed(trail, failure)
                        fallback = _prefer(replayed, public)
                elif public is None and not exposure and "._" not in trail.module.name:
                    public = trail
            (doubted.discard if replayed is trail else doubted.add)(key)
            if key in seen:
                continue
            seen.add(key)
            for edge in self._reach.importers.get(trail.module, ()):
                if edge.way is Way.PARENT or not _is_descendant_import(edge):
                    is_later = edge.way > Way.TOP_LEVEL
                    longer = _Trail(edge.importer, None if is_later else trail.failure, trail.verdict, edge, trail)
                    push(longer, later + is_later, False)
        if fallback or not met_guard.exposure:
            return fallback or public or (_Trail(target, failure, OPEN) if target in self._roots.modules else None)
        return public._replace(verdict=met_guard._replace(exposure=Exposure.GUARDED)) if public else None

    def _replayed(self, trail: _Trail, failure: Lineage | None) -> _Trail:
        """An open way is in doubt when an earlier `try` leaves part of it loaded."""
        if failure is None or trail.verdict.exposure or trail.edge is None:
            return trail
        calls: list[Edge] = []
        last = trail
        while last.edge and last.rest:
            calls += [last.edge] if last.edge.way > Way.TOP_LEVEL else []
            last = last.rest
        failed_at = 0 if "SyntaxError" in failure else self._linker.failures.of_module(last.module).failed_at
        replay = Replay(self._reach, last.module, failed_at, lambda edge: self.of_edge(edge, failure))
        if not replay.escapes(trail.module, calls, self._function_of):
            return trail
        reason = "what imports it may have loaded already, in a cycle under a `try`"
        return trail._replace(verdict=Verdict(Exposure.UNSURE, reason))

    def _stands_alone(self, module: Module) -> bool:
        """A root that its own distribution imports is as guarded as those imports are."""
        return module in self._roots.named or not any(
            edge.importer.dist_name == module.dist_name
            and edge.way in (Way.TOP_LEVEL, Way.LATER)
            and not _is_descendant_import(edge)
            and not self._accidents.get(_key(edge), partial(self._is_accidental, edge))
            for edge in self._reach.importers.get(module, ())
        )

    def _is_accidental(self, edge: Edge) -> bool:
        """Whether an import never runs because its module lacks an optional package."""
        self._linker.finder.note(edge.importer)
        later = Site(self._linker.sources.frame(edge.importer), 0, END, deferred=True)
        return self.sites.verdict(self._site(edge) if edge.way is Way.TOP_LEVEL else later, None).is_accident

    def _function_of(self, edge: Edge) -> str | None:
        return self._functions.get(_key(edge), lambda: self._site(edge).frame.function_name)

    def _route(self, start: _Trail | None, failure: Lineage) -> Route | None:
        if start is None:
            return None
        chain: list[Location] = []
        is_direct, is_eager, last_importer = True, True, None
        trail: _Trail | None = start
        under_try: list[Edge] = []
        while trail and (edge := trail.edge):
            if edge.way is not Way.PARENT:
                function = self._function_of(edge) if edge.way > Way.TOP_LEVEL else None
                chain.append(Location(edge.importer.file, line_of(edge.step.at), function))
                is_direct, last_importer = is_direct and edge.way is Way.TOP_LEVEL, edge.importer
                is_eager &= edge.way is Way.TOP_LEVEL or (
                    edge.way is Way.LATER and self.runs_at_start(edge.importer, function)
                )
                under_try = [*under_try, edge] if edge.way is Way.TOP_LEVEL and edge.step.block else under_try
                under_try = [] if edge.way > Way.TOP_LEVEL else under_try
            trail = trail.rest
        rethrown = None
        for edge in reversed(under_try) if failure else ():
            frame = self._linker.sources.frame(edge.importer)
            if found := self._linker.guards.rethrown(frame, edge.step.block, failure):
                failure, rethrown = found.lineage, (found.lineage[0], one_line(found.message))
        exposure, reason = EXPOSURES[start.verdict.exposure], start.verdict.reason
        when: When = "startup" if is_direct and start.is_start else "first-use"
        return Route(when, exposure, tuple(chain), reason, start.module, last_importer, is_direct, is_eager, rethrown)


def _prefer(trail: _Trail, public: _Trail | None) -> _Trail:
    is_doubted = public and trail.verdict.is_caught
    return trail._replace(verdict=trail.verdict._replace(exposure=Exposure.UNSURE)) if is_doubted else trail


def _is_descendant_import(edge: Edge) -> bool:
    return edge.importer.name.startswith(f"{edge.imported.name}.")


def _key(edge: Edge) -> str:
    step = edge.step
    return f"{edge.importer.name} {edge.imported.name} {edge.way:d} {step.at} {step.kind} {step.module} {step.names}"


def _described(route: Route | None) -> object:
    if route is None:
        return None
    names = route.root.name, route.last_importer and route.last_importer.name
    return route.when, route.exposure, route.chain, route.reason, names, route.is_direct, route.is_eager, route.rethrown


def _takes_nothing(step: Step) -> bool:
    return step.kind == "evaluate" and isinstance(call := step.code.node, ast.Call) and not (call.args or call.keywords)


EXPOSURES: tuple[Literal["open", "unsure", "guarded"], ...] = ("open", "unsure", "guarded")
