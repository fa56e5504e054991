"""A short cut through long chains of star imports, for a module that is asked for many names."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from depcheck.linking.module import Module

if TYPE_CHECKING:
    from depcheck.linking.linker import Linker

_QUESTIONS_BEFORE_INDEXING = 4


class StarIndex:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._asked: Counter[Module] = Counter()
        self._definers = linker.ledger.memo(self._index)

    def definer(self, module: Module, name: str) -> Module | None:
        """The one module in the chain that binds a public name, if that settles the matter."""
        self._asked[module] += 1
        return self._definers(module).get(name) if self._asked[module] >= _QUESTIONS_BEFORE_INDEXING else None

    def _index(self, start: Module) -> dict[str, Module | None]:
        """Empty unless every link is plain: unconditional, to source that has no `__all__`."""
        linker = self._linker
        definers: dict[str, Module | None] = {}
        seen, pending = {start}, [start]
        while pending:
            module = pending.pop()
            scope = linker.sources.facts(module).scope
            if module is not start and (module.is_stubbed or "__all__" in scope.bindings):
                return {}
            for name, bindings in scope.bindings.items():
                is_plain = len(bindings) == 1 and bindings[0].kind in ("def", "class") and not bindings[0].block
                definers[name] = module if is_plain and name[0] != "_" and name not in definers else None
            for star in scope.stars:
                origin = linker.finder.find(star.text)
                if origin is None or star.block:
                    return {}
                if origin not in seen:
                    seen.add(origin)
                    pending.append(origin)
        return definers
