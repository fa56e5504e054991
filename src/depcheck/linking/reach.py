"""The modules that the roots may lead to, and the imports between them.

Guards are not evaluated here. Few modules hold a fault, and only the ways to those are worth weighing.
"""

from __future__ import annotations

from collections import defaultdict, deque
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from depcheck.facts.extract import Depth
from depcheck.facts.model import ModuleFacts, Step, position
from depcheck.linking.finder import Module
from depcheck.linking.linker import Linker
from depcheck.linking.modules import ancestors
from depcheck.linking.roots import Roots
from depcheck.progress import Progress


class Way(IntEnum):
    PARENT = 0  # importing a module imports its package
    TOP_LEVEL = 1
    LATER = 2  # in a function, or through a lazy loader
    REGISTRY = 3  # a "module:Class" string
    MENTION = 4  # a string that merely spells a module's name


class Edge(NamedTuple):
    importer: Module
    imported: Module
    way: Way
    step: Step


_IMPLICIT = Step("import", 0, 0)


class Reach:
    def __init__(self, linker: Linker, roots: Roots, ruled_out: frozenset[str]) -> None:
        self._linker, self._roots, self._ruled_out = linker, roots, ruled_out
        self.modules: dict[str, Module] = {}
        self.imports: dict[Module, list[Edge]] = {}
        self.importers: dict[Module, list[Edge]] = defaultdict(list)
        self._providers: dict[str, None] = {}  # of functions that are checked but not followed
        self._pending: deque[Module] = deque()
        self._unsettled: list[tuple[Module, Module | None, Way, Step]] = []

    def explore(self, progress: Progress) -> None:
        for module in self._roots.modules:
            self._add(module)
        # Lazy providers are asked last, when all that modules do to each other is known.
        while self._pending:
            while self._pending:
                self._follow(self._pending.popleft())
                if len(self.imports) % 64 == 0:
                    progress("Reading modules", len(self.imports), len(self.modules))
            unsettled, self._unsettled = self._unsettled, []
            for waiting in unsettled:
                self._settle(*waiting)
        for provider in filter(None, map(self._linker.finder.find, self._providers)):
            self._linker.sources.request(provider, Depth.NONE)

    @cached_property
    def always_loaded(self) -> set[Module]:
        """What start-up imports under no condition at all."""
        found = set(self._roots.startup).difference(self._roots.scripts)
        pending = list(found)
        while pending:
            for edge in self.imports[pending.pop()]:
                if edge.way <= Way.TOP_LEVEL and not edge.step.block and edge.imported not in found:
                    found.add(edge.imported)
                    pending.append(edge.imported)
        return found

    def _add(self, module: Module) -> None:
        if module.name not in self.modules:
            self.modules[module.name] = module
            self._pending.append(module)
            depth = Depth.FUNCTIONS if self._roots.checks_functions_of(module) else Depth.TOP_LEVEL
            self._linker.sources.request(module, Depth.NONE if module.is_stdlib else depth)

    def _link(self, importer: Module, imported: Module, way: Way, step: Step) -> None:
        if imported is importer or (way > Way.TOP_LEVEL and self._ruled_out and self.is_ruled_out(imported.name)):
            return
        edge = Edge(importer, imported, way, step)
        self.imports[importer].append(edge)
        self.importers[imported].append(edge)
        if imported.name not in self.modules:
            self._add(imported)

    def is_ruled_out(self, name: str) -> bool:
        return not self._ruled_out.isdisjoint((name, *ancestors(name)))

    def _follow(self, module: Module) -> None:
        linker = self._linker
        self.imports[module] = []
        if parent := linker.finder.find(module.name.partition(":")[0].rpartition(".")[0]):
            self._link(module, parent, Way.PARENT, _IMPLICIT)
        if module.is_stdlib or module.is_stubbed:
            return
        facts = linker.sources.facts(module)
        linker.patches.add(module, facts.tampering)
        is_root, blocks = module.home in self._roots.homes, facts.scope.blocks
        for step in facts.scope.steps:
            if step.kind == "import" and not blocks[step.block].inert:
                self._import(module, Way.TOP_LEVEL, step)
            elif step.kind == "lazy" and is_root and not blocks[step.block].inert:
                self._import(module, Way.LATER, step)
        if is_root:
            self._follow_later(module, facts)
        elif self._roots.are_default:
            self._providers.update(dict.fromkeys(step.text for step in facts.mentions.imports))

    def _follow_later(self, module: Module, facts: ModuleFacts) -> None:
        for step in facts.mentions.imports:
            self._import(module, Way.LATER, step)
        for text, line in facts.mentions.strings:
            name, colon, _ = text.partition(":")
            target = self._linker.finder.find(name) or (
                None if colon else self._linker.finder.find(name.rpartition(".")[0])
            )
            if target and not target.is_stdlib and (colon or target.home == module.home):
                self._link(
                    module, target, Way.REGISTRY if colon else Way.MENTION, Step("lazy", position(line), 0, name)
                )

    def _import(self, importer: Module, way: Way, step: Step) -> None:
        find = self._linker.finder.find
        target = find(step.text)
        if target is None:
            if nearest := next(filter(None, map(find, ancestors(step.text))), None):
                self._link(importer, nearest, way, step)
                self._unsettled.append((importer, None, way, step))
            return
        self._link(importer, target, way, step)
        if target.locations:
            for name in step.names:
                if submodule := find(f"{step.text}.{name}"):
                    self._link(importer, submodule, way, step)
        if step.names and not target.is_stdlib:
            self._unsettled.append((importer, target, way, step))

    def _settle(self, importer: Module, target: Module | None, way: Way, step: Step) -> None:
        """Follow an import into what a lazy module or an alias really loads."""
        linker = self._linker
        if target is None:
            loaded = [*filter(None, [linker.replacements.alias_target(step.text)])]
        elif linker.dynamic.is_lazy(target):
            loaded = [name for symbol in step.names for name in linker.names.lookup(target.name, symbol).loads]
        else:
            return
        for module in filter(None, map(linker.finder.find, dict.fromkeys(loaded))):
            self._link(importer, module, way, step)
