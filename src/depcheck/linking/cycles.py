"""Modules that outlive a failed import cycle.

When a module fails under a `try`, those that it had imported stay in sys.modules, even if they import it back.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from depcheck.linking.linker import Linker
from depcheck.linking.module import Module
from depcheck.linking.reach import Edge, Reach, Way


class Cycles:
    def __init__(self, linker: Linker, reach: Reach, is_caught: Callable[[Edge], bool]) -> None:
        self._linker, self._reach, self._is_caught = linker, reach, is_caught
        self._finished_by = cache(self._find_finished)
        self._is_tried = cache(self._find_try)

    def may_have_loaded(self, edge: Edge) -> bool:
        """Whether the importer may be loaded already, although what it imports fails."""
        failing = edge.imported
        return edge.way is Way.TOP_LEVEL and edge.importer in self._finished_by(failing) and self._is_tried(failing)

    def _find_finished(self, failing: Module) -> set[Module]:
        """What it imports before it fails. Its own packages are under way by then, and are not run again."""
        failed_at = self._linker.failures.of_module(failing).failed_at
        imports, finished = self._reach.imports, {failing}
        pending = [edge for edge in imports[failing] if edge.way is Way.TOP_LEVEL and edge.step.at <= failed_at]
        while pending:
            edge = pending.pop()
            module = edge.imported
            if edge.way > Way.TOP_LEVEL or module in finished or failing.name.startswith(f"{module.name}."):
                continue
            finished.add(module)
            if module.home == failing.home:
                pending += imports[module]
        return finished

    def _find_try(self, failing: Module) -> bool:
        """Whether a `try` can enter the cycle at this module."""
        seen, pending = set(self._finished_by(failing)), [failing]
        while pending:
            for edge in self._reach.importers[pending.pop()]:
                if edge.way is not Way.TOP_LEVEL:
                    continue
                if edge.step.block and self._is_caught(edge):
                    return True
                if edge.importer not in seen:
                    seen.add(edge.importer)
                    pending.append(edge.importer)
        return False
