"""The modules that the roots may lead to, and the imports between them.

Guards are not evaluated here. Few modules hold a fault, and only the ways to those are worth weighing.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Raw, Struct, msgpack

from depcheck.facts.extract import Depth
from depcheck.facts.model import Fact, ModuleFacts, Step, Tampering, line_of
from depcheck.graph.roots import Roots
from depcheck.graph.selection import Selection
from depcheck.modules.module import Module, ancestors
from depcheck.progress import Progress
from depcheck.resolve.linker import Linker

# A link's step. One from an earlier scan stays encoded, since few are ever looked at.
if TYPE_CHECKING:
    _Held: TypeAlias = Step | Raw
else:
    _Held = Raw
_STEP = msgpack.Decoder(Step)


class Way(IntEnum):
    PARENT = 0  # a submodule brings in its package
    TOP_LEVEL = 1
    LATER = 2  # in a function, or through a lazy loader
    REGISTRY = 3  # a "module:Class" string
    MENTION = 4  # a string that merely spells a module's name


class Edge(Struct, frozen=True, gc=False):
    importer: Module
    imported: Module
    way: Way
    held: _Held

    @property
    def step(self) -> Step:
        return _step(self.held)


class _Link(Fact):
    imported: str
    way: Way
    held: _Held


class _Links(Fact):
    links: list[_Link]
    tampering: Tampering | None = None


_IMPLICIT = Step("import", 0, 0, 0)
_NO_TAMPERING = Tampering()


def _step(held: _Held) -> Step:
    return held if isinstance(held, Step) else _STEP.decode(held)


class Reach:
    def __init__(self, linker: Linker, roots: Roots, selection: Selection) -> None:
        self._linker, self._roots, self._ruled_out = linker, roots, selection.ruled_out
        self._idle_imports = frozenset(selection.idle_imports)
        self._is_selective = bool(selection.ruled_out or selection.idle_imports)
        self.modules: dict[str, Module] = {}
        self.imports: dict[Module, list[Edge]] = {}
        self.importers: dict[Module, list[Edge]] = defaultdict(list)
        self._pending: deque[Module] = deque()
        self._links = linker.archive.kept("links", _Links)
        self._lazy_links = linker.archive.kept("lazy links", list[_Link])
        self.leading_to = lru_cache(4)(self._leading_to)  # once the graph is whole
        # Work that is kept sees the graph through these alone.
        asked = linker.ledger.asked
        self.is_always_loaded = asked("always loaded", lambda name: self.modules.get(name) in self._always_loaded)
        self.own_importers = asked("own importers", self._own_importers)
        self.names_in = asked("reached", lambda dist_name: self._by_dist_name.get(dist_name, []))

    def explore(self, progress: Progress) -> None:
        for module in self._roots.modules:
            self._add(module)
        while self._pending:
            followed = []
            while self._pending:
                followed.append(self._pending.popleft())
                self._follow(followed[-1])
                if len(self.imports) % 64 == 0:
                    progress("Reading modules", len(self.imports), len(self.modules))
            # Lazy providers are asked last, when all that these modules do to each other is known.
            self._linker.patches.next_round()
            for module in followed:
                self._connect(module, self._lazy_links.get(module.name, partial(self._read_lazy_links, module)))

    def is_idle(self, module: Module, at: int) -> bool:
        return (module.file, line_of(at)) in self._idle_imports

    def is_ruled_out(self, name: str) -> bool:
        return not self._ruled_out.isdisjoint((name, *ancestors(name)))

    @cached_property
    def _always_loaded(self) -> set[Module]:
        """What start-up imports under no condition at all."""
        found = set(self._roots.startup).difference(self._roots.scripts)
        pending = list(found)
        while pending:
            for edge in self.imports[pending.pop()]:
                if edge.imported not in found and edge.way <= Way.TOP_LEVEL and not edge.step.block:
                    found.add(edge.imported)
                    pending.append(edge.imported)
        return found

    @cached_property
    def _by_dist_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in sorted(self.modules):
            names[self.modules[name].dist_name].append(name)
        return names

    def _leading_to(self, module: Module) -> set[Module]:
        """Those whose import can run it."""
        found, pending, top_level = {module}, [module], Way.TOP_LEVEL
        while pending:
            for edge in self.importers[pending.pop()]:
                if edge.importer not in found and edge.way <= top_level:
                    found.add(edge.importer)
                    pending.append(edge.importer)
        return found

    def _own_importers(self, name: str) -> list[str]:
        """The modules of its own distribution that import one."""
        module = self.modules.get(name)
        edges = (edge for edge in self.importers.get(module, ()) if edge.way is not Way.PARENT) if module else ()
        return sorted({edge.importer.name for edge in edges if edge.importer.dist_name == edge.imported.dist_name})

    def _add(self, module: Module) -> None:
        if module.name not in self.modules:
            self.modules[module.name] = module
            self._pending.append(module)
            if not module.is_stdlib:
                depth = Depth.FUNCTIONS if self._roots.checks_functions_of(module) else Depth.TOP_LEVEL
                self._linker.sources.deepen(module, depth)
            if not self._links.recall(module.name):
                self._linker.sources.request(module)

    def _follow(self, module: Module) -> None:
        found = self._links.get(module.name, lambda: self._read_links(module))
        self.imports[module] = []
        if found.tampering:
            self._linker.patches.add(module, found.tampering)
        self._connect(module, found.links)

    def _connect(self, importer: Module, links: list[_Link]) -> None:
        edges, reached, importers = self.imports[importer], self.modules, self.importers
        for link in filter(partial(self._is_followed, importer), links) if self._is_selective else links:
            imported = reached.get(link.imported)
            if imported is None:
                imported = self._linker.finder.locate(link.imported)
                if imported is None:
                    continue
                self._add(imported)
            if imported is not importer:
                edges.append(edge := Edge(importer, imported, link.way, link.held))
                importers[imported].append(edge)

    def _is_followed(self, importer: Module, link: _Link) -> bool:
        return link.way <= Way.TOP_LEVEL or not (
            self.is_ruled_out(link.imported) or (link.way is Way.LATER and self.is_idle(importer, _step(link.held).at))
        )

    def _read_links(self, module: Module) -> _Links:
        linker = self._linker
        linker.finder.note(module)
        parent = linker.finder.find(module.name.partition(":")[0].rpartition(".")[0])
        links = [_Link(parent.name, Way.PARENT, _IMPLICIT)] if parent else []
        if module.is_stdlib or module.is_stubbed:
            return _Links(links)
        facts = linker.sources.glance(module)
        is_root, blocks = module.dist_name in self._roots.dist_names, facts.scope.blocks
        for step in facts.scope.steps:
            if step.kind == "import" and not blocks[step.block].inert:
                links += self._import(Way.TOP_LEVEL, step)
            elif step.kind == "lazy" and is_root and not blocks[step.block].inert:
                links += self._import(Way.LATER, step)
        if is_root:
            links += self._later(module, facts)
        return _Links(links, None if facts.tampering == _NO_TAMPERING else facts.tampering)

    def _later(self, module: Module, facts: ModuleFacts) -> Iterator[_Link]:
        find = self._linker.finder.find
        for step in facts.inner_imports:
            yield from self._import(Way.LATER, step)
        for text, at in facts.strings:
            name, colon, _ = text.partition(":")
            target = find(name) or (None if colon else find(name.rpartition(".")[0]))
            if target and not target.is_stdlib and (colon or target.dist_name == module.dist_name):
                yield _Link(target.name, Way.REGISTRY if colon else Way.MENTION, Step("lazy", at, at, 0, name))

    def _import(self, way: Way, step: Step) -> list[_Link]:
        find = self._linker.finder.find
        target = find(step.module)
        if target is None:
            nearest = next(filter(None, map(find, ancestors(step.module))), None)
            return [_Link(nearest.name, way, step)] if nearest else []
        submodules = filter(None, (find(f"{step.module}.{name}") for name in step.names)) if target.locations else ()
        return [_Link(module.name, way, step) for module in (target, *submodules)]

    def _read_lazy_links(self, importer: Module) -> list[_Link]:
        """Follow its imports into what a lazy module or an alias really loads."""
        linker, found = self._linker, []
        linker.memory.limit()
        for link in self._links.get(importer.name, lambda: self._read_links(importer)).links:
            if link.way not in (Way.TOP_LEVEL, Way.LATER):
                continue
            step = _step(link.held)
            target = linker.finder.find(step.module)
            if target is None:
                loaded = [*filter(None, [linker.replacements.alias_target(step.module)])]
            elif (
                link.imported == step.module and step.names and not target.is_stdlib and linker.dynamic.is_lazy(target)
            ):
                loaded = [name for symbol in step.names for name in linker.names.lookup(target.name, symbol).loads]
            else:
                continue
            modules = filter(None, map(linker.finder.find, dict.fromkeys(loaded)))
            found += [_Link(module.name, link.way, step) for module in modules]
        return found
