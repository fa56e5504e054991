"""Modules that outlive a failed import cycle.

When a module fails under a `try`, those that it had imported stay in sys.modules, even if they import it back. A later
import of one of them works. Only the order of the imports can tell, so they are replayed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from depcheck.linking.answers import OPEN, Exposure, Verdict
from depcheck.linking.module import Module
from depcheck.linking.reach import Edge, Reach, Way


def escapes(
    reach: Reach, entries: Sequence[Module], failing: Module, failed_at: int, weigh: Callable[[Edge], Verdict]
) -> bool:
    """Whether the last of these imports works, because a `try` has met the failure before it."""
    leading = _leading_to(reach, failing)
    loaded: set[Module] = set()
    catches = 0

    def load(module: Module) -> bool:
        nonlocal catches
        if module in loaded or module not in leading:
            return True
        edges = reach.imports[module]
        if edges and edges[0].way is Way.PARENT and not load(edges[0].imported):
            return False
        if module in loaded:  # by its package
            return True
        loaded.add(module)
        for edge in edges:
            if edge.way is not Way.TOP_LEVEL or edge.imported not in leading:
                continue
            verdict = weigh(edge) if edge.step.block else OPEN
            if verdict.exposure is Exposure.DEAD or (module is failing and edge.step.at > failed_at):
                continue
            if not load(edge.imported):
                if not verdict.is_caught:
                    break
                catches += 1
        else:
            if module is not failing:
                return True
        loaded.remove(module)
        return False

    try:
        return [load(entry) for entry in entries][-1] and catches > 0
    except RecursionError:
        return False


def _leading_to(reach: Reach, failing: Module) -> set[Module]:
    """The modules whose import can run this one."""
    found, pending = {failing}, [failing]
    while pending:
        for edge in reach.importers[pending.pop()]:
            if edge.way <= Way.TOP_LEVEL and edge.importer not in found:
                found.add(edge.importer)
                pending.append(edge.importer)
    return found
