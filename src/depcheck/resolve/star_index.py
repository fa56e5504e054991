"""A short cut through long chains of star imports, for a module that is asked for many names."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from depcheck.modules.module import Module

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_QUESTIONS_BEFORE_INDEXING = 4


class _Index(NamedTuple):
    definers: dict[str, Module | None]
    packages: list[Module]  # those in the chain, whose submodules a star import may take too


class StarIndex:
    """It must agree with the long way round, since a scan that reuses results asks fewer questions."""

    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._asked: Counter[Module] = Counter()
        self._indexes = linker.ledger.memo(self._index, _Index({}, []))

    def definer(self, module: Module, name: str) -> Module | None:
        """The one module in the chain that binds a public name, if that settles the matter."""
        self._asked[module] += 1
        if self._asked[module] < _QUESTIONS_BEFORE_INDEXING:
            return None
        definers, packages = self._indexes(module)
        definer: Module | None = definers.get(name)
        if definer and any(self._linker.finder.find(f"{package.name}.{name}") for package in packages):
            return None
        return definer

    def _index(self, start: Module) -> _Index:
        """Empty unless every link is unconditional, and leads to a plain module."""
        linker, index = self._linker, _Index({}, [])
        definers, seen, pending = index.definers, {start}, [start]
        while pending:
            module = pending.pop()
            facts = linker.sources.facts(module)
            if module is not start:
                if not self._is_plain(module):
                    return _Index({}, [])
                index.packages.extend([module] if module.locations else [])
            for name, bindings in facts.scope.bindings.items():
                is_plain = len(bindings) == 1 and bindings[0].kind in ("def", "class") and not bindings[0].block
                definers[name] = module if is_plain and name[0] != "_" and name not in definers else None
            definers.update(dict.fromkeys(facts.tampering.rebinds))
            for star in facts.scope.stars:
                origin = linker.finder.find(star.module)
                if origin is None or star.block:
                    return _Index({}, [])
                if origin not in seen:
                    seen.add(origin)
                    pending.append(origin)
        return index

    def _is_plain(self, module: Module) -> bool:
        """Whether a star import takes just the public names that its statements bind."""
        linker = self._linker
        facts = linker.sources.facts(module)
        return not (
            module.is_stubbed
            or facts.problem
            or "__all__" in facts.scope.bindings
            or module.name in facts.tampering.aliases
            or linker.patches.replaces_any(module.name)
            or linker.writes.adds_names(module)
        )
