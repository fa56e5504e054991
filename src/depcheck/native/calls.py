"""Follow a module's calls, through the helpers that they use, to the places where a library is opened."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from depcheck import limits
from depcheck.facts.library_loads import OPENERS, Call, Flow, Function, LoadFacts
from depcheck.facts.literal_imports import absolute_name
from depcheck.model import Location, Unchecked
from depcheck.modules.module import Module
from depcheck.resolve.linker import Linker

_DEEPEST_CALL = 4


@dataclass(frozen=True)
class Opening:
    """A call that opens a library, with what the calls on the way to it contribute."""

    hops: tuple[Location, ...] = ()
    opener: str = ""
    words: frozenset[str] = frozenset()
    results_of: frozenset[tuple[str, str]] = frozenset()  # a module, and a function by its name there
    literal: str | None = None
    conditional: bool = False  # inside a function; the module's own conditions are the linker's to judge
    caught: bool = False


class Calls:
    def __init__(self, linker: Linker, sieve: bool) -> None:
        self._linker, self._sieve = linker, sieve
        self.facts = cache(self._read)

    def _read(self, module: Module) -> LoadFacts:
        if module.kind != "source":
            return LoadFacts()
        found = self._linker.fact_cache.loads(module.tree, module.path, self._sieve)
        if found is None and not self._linker.sources.facts(module).problem:
            self._linker.ledger.remark(Unchecked(module.file, "the libraries that it opens could not be read"))
        return found or LoadFacts()

    def on_import(self, module: Module) -> Iterator[Opening]:
        budget = iter(range(limits.LIBRARY_CALLS))
        for call in self.facts(module).calls:
            yield from self._follow(module, None, call, Opening(), budget)

    def in_functions(self, module: Module) -> Iterator[Opening]:
        budget = iter(range(limits.LIBRARY_CALLS))
        for name, function in self.facts(module).functions.items():
            for call in function.calls:
                yield from self._follow(module, name, call, Opening(), budget)

    def returned_words(self, opening: Opening, wanted: Callable[[frozenset[str]], bool]) -> frozenset[str]:
        """The strings of the nearest helpers that compute the path, as `CDLL(find_library_path())` has them."""
        pending = opening.results_of
        for _ in range(_DEEPEST_CALL):
            owners = ((self._linker.finder.find(name), callee) for name, callee in sorted(pending))
            found = [self._function(module, callee, within=module) for module, callee in owners if module]
            flows = [(module, function.returns) for module, _, function in filter(None, found)]
            if wanted(words := frozenset().union(*(flow.words for _, flow in flows))):
                return words
            pending = frozenset().union(*(_results(module, flow) for module, flow in flows))
        return frozenset()

    def _follow(
        self, module: Module, function: str | None, call: Call, outer: Opening, budget: Iterator[int]
    ) -> Iterator[Opening]:
        if next(budget, None) is None:
            return
        passed = outer if call.arguments.parameters else Opening()
        here = Opening(
            hops=(*outer.hops, Location(module.file, call.line, function)),
            opener=call.callee.rpartition(".")[2],
            words=call.arguments.words | passed.words,
            results_of=_results(module, call.arguments) | passed.results_of,
            literal=call.literal,
            conditional=outer.conditional or (call.conditional and function is not None),
            caught=outer.caught or call.caught,
        )
        inner: list[Opening] = []
        if len(here.hops) <= _DEEPEST_CALL and (found := self._function(module, call.callee)):
            dist_name, name, callee = found
            inner = [opening for step in callee.calls for opening in self._follow(dist_name, name, step, here, budget)]
        if inner:
            yield from inner
        elif here.opener in OPENERS:
            yield here
        elif here.opener == "import_module" and call.literal == module.name:
            # A package that imports its own name has put the folder of a namesake extension on sys.path.
            yield replace(here, words=frozenset({module.name.rpartition(".")[2]}))

    def _function(
        self, module: Module, dotted: str, within: Module | None = None
    ) -> tuple[Module, str, Function] | None:
        """The definition behind a name, through re-exports. `within` keeps the search to one distribution."""
        for _ in range(_DEEPEST_CALL):
            facts = self.facts(module)
            if dotted in facts.functions:
                return module, dotted, facts.functions[dotted]
            found = self._split(_imported(module, facts, dotted))
            if found is None or found[0].is_stdlib or (within and found[0].owner is not within.owner):
                return None
            module, dotted = found
        return None

    def _split(self, dotted: str) -> tuple[Module, str] | None:
        """The innermost module of a dotted name, and the rest."""
        parts = dotted.split(".")
        for length in range(len(parts) - 1, 0, -1):
            if module := self._linker.finder.find(".".join(parts[:length])):
                return module, ".".join(parts[length:])
        return None


def _results(module: Module, flow: Flow) -> frozenset[tuple[str, str]]:
    return frozenset((module.name, callee) for callee in flow.results_of)


def _imported(module: Module, facts: LoadFacts, dotted: str) -> str:
    """The absolute name of something that a module imported. Empty when it did not."""
    head, dot, rest = dotted.partition(".")
    if head not in facts.imported:
        return ""
    origin = facts.imported[head]
    name = origin.lstrip(".")
    package = module.name if module.locations else module.name.rpartition(".")[0]
    return absolute_name(name, len(origin) - len(name), package) + dot + rest
