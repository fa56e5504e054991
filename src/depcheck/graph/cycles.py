"""Modules that outlive a failed import cycle.

When a module fails under a `try`, those that it had imported stay in sys.modules, even if they import it back. A later
import of one of them works. Only the order of the imports can tell, so they are replayed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from depcheck.graph.reach import Edge, Reach, Way
from depcheck.modules.module import Module
from depcheck.resolve.answers import OPEN, Exposure, Verdict


class Replay:
    def __init__(self, reach: Reach, failing: Module, failed_at: int, weigh: Callable[[Edge], Verdict]) -> None:
        self._reach, self._failing, self._failed_at, self._weigh = reach, failing, failed_at, weigh
        self._leading = reach.leading_to(failing)
        self._loaded: set[Module] = set()
        self._has_survived = False

    def escapes(self, root: Module, calls: Sequence[Edge], function_of: Callable[[Edge], str | None]) -> bool:
        """Whether the last import works, of the root's and then the calls', because a `try` met the failure first."""
        try:
            works = self._load(root)
            for call in calls:
                function = function_of(call)
                earlier = (edge for edge in self._edges(call.importer, Way.LATER) if edge.step.at < call.step.at)
                self._run(edge for edge in earlier if function and function_of(edge) == function)
                works = self._load(call.imported)
        except RecursionError:
            return False
        return works and self._has_survived

    def _load(self, module: Module) -> bool:
        if module in self._loaded or module not in self._leading:
            return True
        for parent in self._edges(module, Way.PARENT):
            if not self._load(parent.imported):
                return False
        if module in self._loaded:  # by its package
            return True
        self._loaded.add(module)
        edges = self._edges(module, Way.TOP_LEVEL)
        if module is self._failing:
            self._run(edge for edge in edges if edge.step.at <= self._failed_at)
        elif self._run(edges):
            return True
        self._loaded.remove(module)
        return False

    def _run(self, edges: Iterable[Edge]) -> bool:
        """A failed import stops the scope only if it is sure to run, and sure not to be caught."""
        left_blocks: set[int] = set()
        for edge in edges:
            block = edge.step.block
            verdict = self._weigh(edge) if block or edge.way is Way.LATER else OPEN
            if verdict.exposure is Exposure.DEAD or block in left_blocks or self._load(edge.imported):
                continue
            if verdict.exposure is Exposure.OPEN:
                return False
            self._has_survived = True
            if block:  # imports in functions all have block 0
                left_blocks.add(block)
        return True

    def _edges(self, module: Module, way: Way) -> list[Edge]:
        edges = (edge for edge in self._reach.imports[module] if edge.way is way and edge.imported in self._leading)
        return sorted(edges, key=lambda edge: edge.step.at)
